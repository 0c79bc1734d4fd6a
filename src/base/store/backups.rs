//! Copies of the database inside the data folder. An erasure must not leave its bytes in one.

use std::{
    fs,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode};

use super::{
    Result, StoreError, connect,
    folder::{DATABASE, is_taken, open_lock},
    full_text, stale_rows,
};
use crate::base::disk::{create_private_folder, private_file, remove_if_there, sync_folder};

const BACKUPS: &str = "backups";
const SNAPSHOT: &str = "exporting.db";
const SNAPSHOT_LOCK: &str = "exporting.lock";
/// Old turns leave the database, and must not stay for ever in a copy of it.
const KEPT_SECONDS: i64 = 30 * 86_400;

/// The database as it was at one moment, until this is dropped.
pub struct Snapshot {
    path: PathBuf,
    _lock: File,
}

impl Snapshot {
    /// Holds up no writer. `None` while another process has a snapshot.
    pub fn take(data_folder: &Path) -> Result<Option<Self>> {
        let Some(snapshot) = Self::claim(data_folder)? else {
            return Ok(None);
        };
        copy(data_folder, &snapshot.path)?;
        Ok(Some(snapshot))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// It erases as thoroughly as the store does, and writes no other file.
    pub fn open(&self) -> Result<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.execute_batch(
            "PRAGMA journal_mode = MEMORY; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;",
        )?;
        Ok(connection)
    }

    fn claim(data_folder: &Path) -> io::Result<Option<Self>> {
        let lock = open_lock(&data_folder.join(SNAPSHOT_LOCK))?;
        Ok(is_taken(lock.try_lock())?.then(|| Self {
            path: data_folder.join(SNAPSHOT),
            _lock: lock,
        }))
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        // The next process to come tries again.
        let _ = remove_database(&self.path);
    }
}

/// The caller holds the write lock, so the copy is exactly what the migration starts from.
pub(super) fn before_migration(data_folder: &Path, format: usize) -> Result<()> {
    let folder = data_folder.join(BACKUPS);
    let backup = folder.join(format!("format-{format}.db"));
    let partial = backup.with_extension("partial");
    let back_up = || {
        create_private_folder(&folder)?;
        copy(data_folder, &partial)?;
        private_file().open(&partial)?.sync_all()?;
        fs::rename(&partial, &backup)?;
        Ok(sync_folder(&folder)?)
    };
    back_up().map_err(|error| {
        let _ = remove_database(&partial);
        let cause = match error {
            StoreError::Sqlite(cause) => cause.to_string(),
            StoreError::Disk(cause) => cause.to_string(),
            other => other.to_string(),
        };
        let folder = folder.clone();
        StoreError::NoBackup { folder, cause }
    })
}

/// Moves the database, which no process may have open, among the backups.
pub fn set_aside(data_folder: &Path) -> io::Result<()> {
    let (database, folder) = (data_folder.join(DATABASE), data_folder.join(BACKUPS));
    if database.exists() {
        create_private_folder(&folder)?;
        fs::rename(&database, folder.join("before-restore.db"))?;
    }
    remove_database(&database)
}

/// Takes out of each backup what has been erased from the database.
pub(super) fn erase(data_folder: &Path) -> Result<()> {
    remove_abandoned_snapshot(data_folder)?;
    for backup in backups(data_folder) {
        let extension = backup.extension().unwrap_or_default();
        if extension == "partial" {
            remove_if_there(&backup)?;
        } else if extension == "db" {
            let made = backup.metadata()?.modified()?;
            match stale_rows::remove(&backup, &data_folder.join(DATABASE)) {
                // Its age decides when it expires.
                Ok(()) => private_file().open(&backup)?.set_modified(made)?,
                // Rows cannot be picked out of a damaged file.
                Err(_) if is_damaged(&backup) => remove_database(&backup)?,
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}

fn is_damaged(backup: &Path) -> bool {
    let check =
        |db: Connection| db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    match Connection::open(backup).and_then(check) {
        Ok(verdict) => verdict != "ok",
        Err(error) => matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
        ),
    }
}

/// The next erasure reports what cannot be removed.
pub(super) fn expire(data_folder: &Path, now: i64) {
    let _ = remove_abandoned_snapshot(data_folder);
    for backup in backups(data_folder) {
        let made = || Timestamp::try_from(backup.metadata().ok()?.modified().ok()?).ok();
        if made().is_some_and(|made| now - made.as_second() > KEPT_SECONDS) {
            let _ = remove_if_there(&backup);
        }
    }
}

/// Only what she put in `backups/` is hers to change.
fn backups(data_folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(data_folder.join(BACKUPS))
        .into_iter()
        .flatten()
        .flatten();
    let own = entries.filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("format-") || name.starts_with("before-restore.")
    });
    own.map(|entry| entry.path())
}

fn remove_abandoned_snapshot(data_folder: &Path) -> io::Result<()> {
    if data_folder.join(SNAPSHOT).exists() {
        drop(Snapshot::claim(data_folder)?);
    }
    Ok(())
}

/// The copy holds the live rows alone, and none of the free pages.
fn copy(data_folder: &Path, target: &Path) -> Result<()> {
    remove_database(target)?;
    private_file().create_new(true).open(target)?;
    let name = target.as_os_str().as_encoded_bytes();
    connect(data_folder)?.execute("VACUUM INTO CAST(? AS TEXT)", [name])?;
    full_text::compact_copy(&Connection::open(target)?)
}

fn remove_database(database: &Path) -> io::Result<()> {
    for suffix in ["-journal", "-wal", "-shm", ""] {
        let mut file = database.as_os_str().to_owned();
        file.push(suffix);
        remove_if_there(file.as_ref())?;
    }
    Ok(())
}
