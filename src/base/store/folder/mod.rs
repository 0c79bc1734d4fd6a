//! Who has the data folder: any number of processes share it, or one restore has it alone.
//!
//! A restore unpacks into `restoring/`, and commits by renaming that to `restored/`. Whoever comes
//! after a kill throws the first away, and moves the second into place.

pub mod presence;
pub mod talk_orders;
pub mod watch_marker;

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{Result, StoreError};
use crate::base::disk::{
    create_private_folder, make_private, private_file, remove_folder_if_there, sync_folder,
};

pub const DATABASE: &str = "magpie.db";
const LOCK: &str = "magpie.lock";
const BOT_LOCK: &str = "serve.lock";
const BOT_LOCK_PATIENCE: Duration = Duration::from_secs(2);
const UNPACKING: &str = "restoring";
const COMMITTED: &str = "restored";

/// Takes a share in the folder, for as long as the returned file is open.
pub(super) fn enter(data_folder: &Path) -> Result<File> {
    create_private_folder(data_folder)?;
    if [UNPACKING, COMMITTED].map(|name| data_folder.join(name).exists()) != [false; 2] {
        drop(Alone::take(data_folder)?);
    }
    let lock = open_lock(&data_folder.join(LOCK))?;
    if !is_taken(lock.try_lock_shared())? {
        return Err(StoreError::Restoring);
    }
    // SQLite gives its other files this one's mode.
    match private_file()
        .create_new(true)
        .open(data_folder.join(DATABASE))
    {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    for path in private_paths(data_folder) {
        // Some disks have no modes. She works there too, and `doctor` says who can read them.
        let _ = make_private(&path);
    }
    Ok(lock)
}

/// Makes this process the folder's one bot while the file is open. `None` if another is.
pub fn claim_for_bot(data_folder: &Path) -> Result<Option<File>> {
    let lock = open_lock(&data_folder.join(BOT_LOCK))?;
    let began = Instant::now();
    // A worker that a killed bot had just forked shares the lock until it gets a turn to run.
    while !is_taken(lock.try_lock())? {
        if began.elapsed() > BOT_LOCK_PATIENCE {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(Some(lock))
}

/// The folder and the database's files, which are for their owner alone.
pub fn private_paths(data_folder: &Path) -> Vec<PathBuf> {
    let files = ["", "-wal", "-shm"].map(|suffix| data_folder.join(format!("{DATABASE}{suffix}")));
    [data_folder.to_owned()].into_iter().chain(files).collect()
}

/// The data folder, with no other process in it. What was not committed goes when this is dropped.
pub struct Alone {
    data_folder: PathBuf,
    _lock: File,
}

impl Alone {
    /// `None` if another process has the folder.
    pub fn take(data_folder: &Path) -> io::Result<Option<Self>> {
        create_private_folder(data_folder)?;
        let lock = open_lock(&data_folder.join(LOCK))?;
        if !is_taken(lock.try_lock())? {
            return Ok(None);
        }
        let alone = Self {
            data_folder: data_folder.to_owned(),
            _lock: lock,
        };
        remove_folder_if_there(&alone.unpacking())?;
        alone.finish()?;
        Ok(Some(alone))
    }

    /// Where the new contents are put together.
    pub fn unpacking(&self) -> PathBuf {
        self.data_folder.join(UNPACKING)
    }

    /// Makes these files and folders of [`Self::unpacking`] the data folder's own.
    pub fn commit(self, names: &[&str]) -> io::Result<()> {
        let chosen = self.unpacking().join(COMMITTED);
        create_private_folder(&chosen)?;
        for name in names {
            if self.unpacking().join(name).exists() {
                fs::rename(self.unpacking().join(name), chosen.join(name))?;
            }
        }
        sync_folder(&chosen)?;
        fs::rename(chosen, self.data_folder.join(COMMITTED))?;
        sync_folder(&self.data_folder)?;
        self.finish()
    }

    fn finish(&self) -> io::Result<()> {
        let committed = self.data_folder.join(COMMITTED);
        if committed.exists() {
            merge(&committed, &self.data_folder)?;
        }
        Ok(())
    }
}

impl Drop for Alone {
    fn drop(&mut self) {
        // The next process to come tries again.
        let _ = remove_folder_if_there(&self.unpacking());
    }
}

/// Moves what `from` holds into `to`. It can be cut short and run again.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let target = to.join(entry.file_name());
        if target.is_dir() {
            merge(&entry.path(), &target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    sync_folder(to)?;
    fs::remove_dir(from)
}

pub(super) fn open_lock(path: &Path) -> io::Result<File> {
    private_file()
        .read(true)
        .create(true)
        .truncate(false)
        .open(path)
}

pub(super) fn is_taken(attempt: std::result::Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
