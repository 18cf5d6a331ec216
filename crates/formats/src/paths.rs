//! Resolving paths, and making them relative.

use std::path::{Component, Path, PathBuf};

/// The absolute path without links, `.` or `..`, as it will be once its missing folders are made.
pub fn resolved(path: &Path) -> PathBuf {
    let mut real = std::env::current_dir().unwrap_or_default();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            name => real.push(name),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    real
}

/// The folder that holds a file, which is empty for the current one.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// The relative path from one folder to another. It is absolute if they are on different drives.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let from = resolved(from);
    let to = resolved(to);
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_leads_between_folders_that_do_not_exist_yet() {
        let between = |from: &str, to: &str| relative(Path::new(from), Path::new(to));
        assert_eq!(between("new/out/baked", "new/rigs"), Path::new("../../rigs"));
        assert_eq!(between("new/./out/..", "new/rigs"), Path::new("rigs"));
        assert_eq!(between("new", "new"), Path::new(""));
    }
}
