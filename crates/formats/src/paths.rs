//! Resolving paths, and making them relative.

use std::path::{Component, Path, PathBuf};

use kinerig_anim::CollectVec;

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

/// How a file that is stored at `holder` names `target` without giving away where either is: by a relative path, or by
/// its name alone if that path would lead through the root of the file system.
pub fn portable_path(holder: &Path, target: &Path) -> String {
    let folder = resolved(folder_of(holder));
    let real_target = resolved(target);
    let shared = folder.ancestors().find(|ancestor| real_target.starts_with(ancestor));
    let is_near = shared.is_some_and(|shared| shared.parent().is_some());
    let path = if is_near { relative(&folder, target) } else { target.file_name().unwrap_or_default().into() };
    path.to_string_lossy().into_owned()
}

/// The first of the `candidates` that is a file in a model's `folder` or in an allowed one, also after links are
/// followed, since its bytes are copied into what is written.
pub(crate) fn find_allowed(candidates: &[PathBuf], folder: &Path, allowed: &[PathBuf]) -> Result<PathBuf, String> {
    let allowed: Vec<PathBuf> = allowed.iter().map(|path| resolved(path)).chain([resolved(folder)]).collect_vec();
    let is_allowed = |real: &Path| allowed.iter().any(|folder| real.starts_with(folder));
    // A pipe or a device would block.
    let is_usable = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| is_allowed(&real) && real.is_file());
    // The message is the same whether or not an outside file exists.
    candidates.iter().find(is_usable).cloned().ok_or_else(|| {
        match candidates.iter().all(|path| is_allowed(&resolved(path))) {
            true => "there is no such file".to_owned(),
            false => "that is outside the model's folder; if you trust the model, allow the other folder with \
                  `--allow-folder DIR` or `allowed_folders`"
                .to_owned(),
        }
    })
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

    #[test]
    #[cfg(unix)]
    fn a_stored_path_never_spells_out_an_absolute_one() {
        let stored = |holder: &str, target: &str| portable_path(Path::new(holder), Path::new(target));
        assert_eq!(stored("/game/out/a.krec", "/game/models/hero.glb"), "../models/hero.glb");
        assert_eq!(stored("/out/a.krec", "/users/me/game/hero.glb"), "hero.glb");
    }
}
