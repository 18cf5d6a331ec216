//! Reading files within a limit, and writing them whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::{fs, io};

use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Error, Limits, Result};

/// A file's bytes, refused if there are more than [`Limits::file_bytes`].
pub fn read_bytes(path: &Path, limits: &Limits) -> Result<Vec<u8>> {
    read_at_most(path, "file_bytes", limits.file_bytes)
}

pub(crate) fn read_at_most(path: &Path, limit_name: &str, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_rest(&open(path)?, path, (limit_name, limit), &mut bytes).map(|()| bytes)
}

pub(crate) fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| unreadable(path, error))
}

pub(crate) fn unreadable(path: &Path, error: io::Error) -> Error {
    Diagnostic::error(format!("cannot read the file: {error}")).in_file(path.display()).into()
}

/// Adds the rest of the file at `path` to `bytes`, unless that makes more than the limit of this name and value.
pub(crate) fn read_rest(file: &File, path: &Path, (name, limit): (&str, usize), bytes: &mut Vec<u8>) -> Result<()> {
    let failed = |error: io::Error| unreadable(path, error);
    let too_large = || exceeded("the file's size", name, limit).in_file(path.display()).into();
    let size = file.metadata().map_err(failed)?.len();
    if size > limit as u64 {
        return Err(too_large());
    }
    bytes.try_reserve_exact(size as usize).map_err(|error| failed(error.into()))?;
    // A pipe reports no size.
    file.take((limit as u64).saturating_add(1)).read_to_end(bytes).map_err(failed)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(()) }
}

/// Writes a file beside `path` and renames it into place, so that a failure leaves whatever was there before.
/// Missing folders are made, and removed again after a failure. A file that is replaced keeps its permissions, and a
/// read-only one is refused.
// `atomic-write-file` refuses a name of more than 247 bytes, and makes a file that replaces a link writable by all. Its
// temporary names cannot be told from a user's own, so a batch could not remove those that a killed run left.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let missing: Vec<&Path> = folder.ancestors().take_while(|folder| !folder.exists()).collect_vec();
    let attempt = || {
        let replaced = fs::metadata(path).ok();
        if replaced.as_ref().is_some_and(|file| file.is_file() && file.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        // NTFS would take it for a hidden stream of another file.
        if cfg!(windows) && path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b':')) {
            return Err(io::Error::new(io::ErrorKind::InvalidFilename, "on Windows a file's name cannot hold `:`"));
        }
        fs::create_dir_all(folder)?;
        let name: String = path.file_name().unwrap_or_default().to_string_lossy().chars().take(56).collect();
        let prefix = format!(".{name}.kinerig");
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix);
        let fill = |file: &File| {
            replaced.iter().for_each(|replaced| copy_access(replaced, file));
            let mut writer = BufWriter::new(file);
            write(&mut writer).and_then(|()| writer.flush()).and_then(|()| file.sync_all())
        };
        let temporary = match unnamed::create(folder) {
            Some(file) => {
                fill(&file).and_then(|()| builder.make_in(folder, |path| unnamed::link(&file, path)))?.into_temp_path()
            }
            None => {
                // Opened by hand, since a temporary file's default permissions would make the result private.
                let temporary = builder.make_in(folder, |path| File::create_new(path))?;
                fill(temporary.as_file()).map(|()| temporary.into_temp_path())?
            }
        };
        rename_into_place(temporary, path)
    };
    attempt()
        .inspect_err(|_| missing.iter().for_each(|folder| drop(fs::remove_dir(folder))))
        .map_err(|error| Diagnostic::error(format!("cannot write the file: {error}")).in_file(path.display()).into())
}

/// On Windows a file that is open elsewhere cannot be replaced or renamed. A virus scanner or an engine's importer has
/// it only for a moment, so this tries for a second.
fn rename_into_place(mut temporary: tempfile::TempPath, path: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for _ in 0..20 {
        let Err(failure) = temporary.persist(path) else { return Ok(()) };
        let is_denied = matches!(failure.error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION));
        if !(cfg!(windows) && is_denied) || path.is_dir() {
            return Err(failure.error);
        }
        temporary = failure.path;
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "another program has it open, or you may not replace it"))
}

/// Gives a new file the owner, group and permissions of the one that it replaces, as far as the system lets us.
fn copy_access(replaced: &fs::Metadata, file: &File) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file, None, Some(replaced.gid()));
        let _ = fchown(file, Some(replaced.uid()), None);
    }
    let _ = file.set_permissions(replaced.permissions());
}

/// A file that has no name until it is whole, so that a killed process leaves nothing (`O_TMPFILE`).
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn proc_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// `None` if the file system has no unnamed files.
    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666));
        file.ok().map(File::from).filter(|file| proc_path(file).exists())
    }

    pub fn link(file: &File, path: &Path) -> std::io::Result<()> {
        Ok(rustix::fs::linkat(CWD, proc_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
