//! The `keepsakes/` folder. A file appears there whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::{
    base::disk::{create_private_folder, remove_abandoned, remove_if_there, sync_folder},
    engines::picture,
};

#[derive(Clone)]
pub struct Originals {
    folder: PathBuf,
    staging: PathBuf,
}

impl Originals {
    pub fn open(data_folder: &Path) -> io::Result<Self> {
        let folder = data_folder.join("keepsakes");
        let staging = folder.join("staging");
        create_private_folder(&staging)?;
        remove_abandoned(&staging)?;
        Ok(Self { folder, staging })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn stage(&self, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let mut staged = NamedTempFile::new_in(&self.staging)?;
        staged.write_all(bytes)?;
        staged.as_file().sync_all()?;
        Ok(staged)
    }

    /// Replaces a copy that is already there, which also mends one that was damaged.
    pub fn place(&self, staged: NamedTempFile, file: &str) -> io::Result<()> {
        staged.persist(self.path(file))?;
        sync_folder(&self.folder)
    }

    pub fn remove(&self, file: &str) -> io::Result<()> {
        remove_if_there(&self.strays().join(file))?;
        remove_if_there(&self.path(file)).map(drop)
    }

    /// The files that are named as originals are.
    pub fn files(&self) -> io::Result<Vec<String>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name().into_string().ok();
            files.extend(name.filter(|name| hash_in(name).is_some()));
        }
        Ok(files)
    }

    /// Whether it is there, with the bytes that its name stands for.
    pub fn is_whole(&self, file: &str) -> bool {
        fs::read(self.path(file)).is_ok_and(|bytes| hash_in(file) == Some(&picture::hash(&bytes)))
    }

    /// Where originals that no row names are set aside.
    pub fn strays(&self) -> PathBuf {
        self.folder.with_file_name("strays")
    }

    pub fn set_aside(&self, file: &str) -> io::Result<()> {
        create_private_folder(&self.strays())?;
        fs::rename(self.path(file), self.strays().join(file))
    }

    /// `false` unless it is missing here and was set aside.
    pub fn bring_back(&self, file: &str) -> bool {
        !self.path(file).exists() && fs::rename(self.strays().join(file), self.path(file)).is_ok()
    }
}

/// The SHA-256 in an original's file name. `None` for any other name.
pub fn hash_in(file: &str) -> Option<&str> {
    let (hash, extension) = file.split_once('.')?;
    let is_plain = |part: &str| part.bytes().all(|c| c.is_ascii_alphanumeric());
    (hash.len() == 64 && is_plain(hash) && is_plain(extension)).then_some(hash)
}
