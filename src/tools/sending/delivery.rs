//! How a file reaches the person: attached on Discord, and saved in the terminal.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::file_name::FileName;
use crate::{
    base::{blocking::blocking, disk::private_file, limits},
    tools::{Context, ToolError, Upload},
};

/// What one call hands over.
pub struct Sending {
    pub files: Vec<SentFile>,
    /// What the history says of it. It holds none of the file's words, which may be forgotten.
    pub receipt: String,
}

#[derive(Clone)]
pub enum SentFile {
    Attached(Upload),
    Saved(PathBuf),
}

#[derive(Default)]
struct FilesBegun(usize);

/// Counts one more file against the answer's limit.
pub fn begin_file(context: &Context) -> Result<(), ToolError> {
    let most = match context.caller.owner() {
        Ok(_) => limits::FILES_AN_ANSWER,
        Err(_) => limits::GUEST_FILES_AN_ANSWER,
    };
    let begun = context.slots.with(|FilesBegun(begun)| {
        *begun += 1;
        *begun
    });
    (begun <= most).then_some(()).ok_or_else(|| {
        ToolError::refused(format!(
            "one answer holds at most {most} files; they can ask again for the rest"
        ))
    })
}

/// Writes a new file in the Downloads folder, and never over another. The data folder is no place
/// for it, since it would outlast what she is told to forget.
pub async fn save<T: Send + 'static>(
    context: &Context,
    name: FileName,
    write: impl FnOnce(File) -> io::Result<T> + Send + 'static,
) -> Result<(SentFile, T), ToolError> {
    let folder = context.services.downloads_folder.clone();
    let saved = blocking(move || {
        let (path, file) = create(&folder.map_or_else(users_downloads, Ok)?, &name)?;
        let written = write(file).inspect_err(|_| drop(fs::remove_file(&path)))?;
        io::Result::Ok((SentFile::Saved(path), written))
    });
    saved.await.map_err(|error| {
        ToolError::Failed(format!(
            "it cannot be saved in the Downloads folder ({error}); check its free space and permissions"
        ))
    })
}

fn users_downloads() -> io::Result<PathBuf> {
    let user = directories::UserDirs::new().ok_or(io::Error::other("no home folder"))?;
    // A desktop with no such folder names the home folder, where programs look for settings.
    let named = user.download_dir().filter(|it| *it != user.home_dir());
    Ok(named.map_or_else(|| user.home_dir().join("Downloads"), Path::to_owned))
}

fn create(folder: &Path, name: &FileName) -> io::Result<(PathBuf, File)> {
    fs::create_dir_all(folder)?;
    let (mut path, mut number) = (folder.join(name.whole()), 1);
    loop {
        match private_file().create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            opened => return Ok((path, opened?)),
        }
        path = folder.join(name.numbered(number));
    }
}
