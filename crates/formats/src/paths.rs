//! Resolving paths, and making them relative.

use std::path::{Component, Path, PathBuf, Prefix};

use kinerig_anim::CollectVec;

/// The absolute path without links, `.` or `..`, as it will be once its missing folders are made.
pub fn resolved(path: &Path) -> PathBuf {
    // Windows reads `..` before links, keeps a current folder for each drive, and drops a name's final dots and spaces.
    let absolute = cfg!(windows).then(|| std::path::absolute(path).ok()).flatten();
    let mut real = std::env::current_dir().unwrap_or_default();
    for component in absolute.as_deref().unwrap_or(path).components() {
        match component {
            // A drive may stand for a folder of another, so it is followed only together with its root.
            Component::Prefix(drive) => {
                real = drive.as_os_str().into();
                continue;
            }
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            name => real.push(name),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    without_verbatim_prefix(&real)
}

/// The usual spelling of a Windows path that starts with `\\?\`, after which `/` and `..` have no meaning.
pub(crate) fn without_verbatim_prefix(path: &Path) -> PathBuf {
    let (Some(Component::Prefix(prefix)), Some(text)) = (path.components().next(), path.to_str()) else {
        return path.to_owned();
    };
    match prefix.kind() {
        Prefix::VerbatimDisk(_) => text[r"\\?\".len()..].into(),
        Prefix::VerbatimUNC(..) => format!(r"\{}", &text[r"\\?\UNC".len()..]).into(),
        _ => path.to_owned(),
    }
}

/// The network share or device that a Windows path starts with.
fn share_of(path: &Path) -> Option<String> {
    match without_verbatim_prefix(path).components().next()? {
        Component::Prefix(prefix) if !matches!(prefix.kind(), Prefix::Disk(_)) => {
            Some(prefix.as_os_str().to_string_lossy().to_lowercase().replace('/', r"\"))
        }
        _ => None,
    }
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
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The first of the `candidates` that is a file in a model's `folder` or in an allowed one, also after links are
/// followed, since its bytes are copied into what is written.
pub(crate) fn find_allowed(candidates: &[PathBuf], folder: &Path, allowed: &[PathBuf]) -> Result<PathBuf, String> {
    let given = allowed.iter().map(PathBuf::as_path).chain([folder]).collect_vec();
    let allowed = given.iter().map(|path| resolved(path)).collect_vec();
    let shares = given.into_iter().chain(allowed.iter().map(PathBuf::as_path)).filter_map(share_of).collect_vec();
    let is_allowed = |path: &Path| {
        // Merely resolving a path on another share would have Windows log in to its server.
        share_of(path).is_none_or(|share| shares.contains(&share)) && {
            let real = resolved(path);
            allowed.iter().any(|folder| real.starts_with(folder))
        }
    };
    // A pipe or a device would block.
    let is_usable = |path: &&PathBuf| is_allowed(path) && path.is_file();
    // The message is the same whether or not an outside file exists.
    candidates.iter().find(is_usable).cloned().ok_or_else(|| match candidates.iter().all(|path| is_allowed(path)) {
        true => "there is no such file".to_owned(),
        false => "that is outside the model's folder; if you trust the model, allow the other folder with \
                  `--allow-folder DIR` or `allowed_folders`"
            .to_owned(),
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
    #[cfg(windows)]
    fn drives_and_shares_are_known_in_each_spelling() {
        let plain = |path: &str| without_verbatim_prefix(Path::new(path)).into_os_string();
        assert_eq!(plain(r"\\?\C:\game\a.glb"), r"C:\game\a.glb");
        assert_eq!(plain(r"\\?\UNC\server\art\a.glb"), r"\\server\art\a.glb");
        for spelling in [r"\\server\art\a.png", "//Server/Art/b/c.png", r"\\?\UNC\server\art\a.png"] {
            assert_eq!(share_of(Path::new(spelling)).as_deref(), Some(r"\\server\art"));
        }
        assert_eq!([r"C:\a.png", r"\\?\C:\a.png", "a.png"].map(|path| share_of(Path::new(path))), [None, None, None]);
        assert_eq!(relative(Path::new(r"C:\new\out"), Path::new(r"Q:\rigs")).as_os_str(), r"Q:\rigs");
        assert_eq!(portable_path(Path::new(r"c:\new\out\a.krec"), Path::new("C:/new/art/b.glb")), "../art/b.glb");
    }

    #[test]
    #[cfg(unix)]
    fn a_stored_path_never_spells_out_an_absolute_one() {
        let stored = |holder: &str, target: &str| portable_path(Path::new(holder), Path::new(target));
        assert_eq!(stored("/game/out/a.krec", "/game/models/hero.glb"), "../models/hero.glb");
        assert_eq!(stored("/out/a.krec", "/users/me/game/hero.glb"), "hero.glb");
    }
}
