//! The `keepsakes/` folder. A file appears there whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use tempfile::NamedTempFile;

use crate::disk::{create_private_folder, remove_if_there};

/// A staged file this old belongs to a process that was killed.
const ABANDONED: Duration = Duration::from_secs(60);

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
        for file in fs::read_dir(&staging)?.flatten() {
            let age = file
                .metadata()
                .and_then(|metadata| metadata.modified())
                .map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > ABANDONED) {
                remove_if_there(&file.path())?;
            }
        }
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
        #[cfg(unix)]
        fs::File::open(&self.folder)?.sync_all()?;
        Ok(())
    }

    pub fn remove(&self, file: &str) -> io::Result<()> {
        remove_if_there(&self.path(file)).map(drop)
    }
}
