//! File operations that several modules need.

use super::text;

use anyhow::{Context, anyhow};

use std::{
    fs,
    io::{
        self,
        ErrorKind::{NotADirectory, NotFound},
        Write,
    },
    path::{Path, PathBuf},
    time::Duration,
};

/// A temporary file this old belongs to a process that was killed.
const ABANDONED: Duration = Duration::from_secs(60);

/// Creates a folder that other users of the machine cannot enter.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// `false` if there was no such file.
pub fn remove_if_there(file: &Path) -> io::Result<bool> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == NotFound => Ok(false),
        result => result.map(|()| true),
    }
}

pub fn remove_folder_if_there(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(()),
        result => result,
    }
}

/// Removes the temporary files in `folder` that a killed process left, and counts them.
pub fn remove_abandoned(folder: &Path) -> io::Result<usize> {
    let mut removed = 0;
    for file in fs::read_dir(folder)?.flatten() {
        let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_temporary(&file.path()) && age().is_some_and(|age| age > ABANDONED) {
            removed += usize::from(remove_if_there(&file.path())?);
        }
    }
    Ok(removed)
}

/// Whether it is named as `tempfile` names its files.
pub fn is_temporary(file: &Path) -> bool {
    let name = file_name(file);
    name.strip_prefix(".tmp")
        .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|c| c.is_ascii_alphanumeric()))
}

/// Options for writing a file that other users cannot read.
pub fn private_file() -> fs::OpenOptions {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Takes away other users' access, and returns whether they had any. Windows has no such modes, and
/// a user's profile there is private already.
pub fn make_private(path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    if let Ok(metadata) = fs::metadata(path) {
        use std::os::unix::fs::PermissionsExt;
        const STICKY: u32 = 0o1000;
        let mode = metadata.permissions().mode();
        if mode & 0o077 != 0 {
            if mode & STICKY != 0 {
                return Err(io::Error::other("it is meant for all users, as /tmp is"));
            }
            return fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o077))
                .map(|()| true);
        }
    }
    #[cfg(not(unix))]
    let _ = path;
    Ok(false)
}

/// Makes a folder's new names outlast a power cut. Windows cannot open a folder to do so.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Writes a file whole or not at all, readable by this user alone.
pub fn replace(file: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

/// A typed path as an absolute one, with `~` for the home folder.
pub fn resolve(base: &Path, typed: &str) -> PathBuf {
    match (Path::new(typed).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(typed),
    }
}

/// A text file that the user may or may not have written.
pub fn read_or_empty(path: &Path) -> anyhow::Result<String> {
    match fs::read(path) {
        Ok(bytes) => text::from_bytes(&bytes)
            .with_context(|| format!("{} is not UTF-8 text; save it as UTF-8", path.display())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        // A data folder that is really a file is reported when the store is opened.
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(String::new()),
        Err(error) => Err(anyhow!("{} cannot be read: {error}", path.display())),
    }
}
