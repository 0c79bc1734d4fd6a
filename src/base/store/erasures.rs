//! The part of an erasure that lies outside the tables: the full-text indexes, the backups and the
//! write-ahead log.
//!
//! It is noted in the erasure's own transaction, so what a crash, a busy database or a read-only
//! folder prevents now is finished later.

use rusqlite::{Transaction, params};
use tokio::sync::Mutex;

use super::{Result, Store, StoreError, backups, column, empty_log};
use crate::base::blocking::blocking;

const NOTED_PEOPLE: &str = "SELECT DISTINCT person FROM unfinished_erasures WHERE id <= ?
    AND person != '' AND person NOT IN (SELECT name FROM pragma_table_list WHERE type = 'virtual')";

/// How far an erasure got.
#[must_use = "the person must be told of an unfinished erasure"]
#[derive(Clone, Debug, PartialEq)]
pub enum Erasure {
    Finished,
    /// The rows are gone, but some bytes are not, for this reason.
    Unfinished(String),
}

impl Erasure {
    pub fn and(self, other: Self) -> Self {
        if self == Self::Finished { other } else { self }
    }

    /// `sentence`, followed by what is left to do.
    pub fn report(&self, sentence: &str) -> String {
        match self {
            Self::Finished => sentence.to_owned(),
            Self::Unfinished(reason) => format!(
                "{sentence} Some of it is still on the disk, because {reason}. I will remove that as soon as I can."
            ),
        }
    }
}

/// Notes that `person`'s data was erased, and perhaps the original named `file` with it.
pub fn note_erasure(tx: &Transaction, person: &str, file: Option<&str>) -> Result<()> {
    let note = "INSERT INTO unfinished_erasures (person, file) VALUES (?, ?)";
    tx.execute(note, params![person, file])?;
    Ok(())
}

impl Store {
    /// Cleans the indexes, the backups and the log for every noted erasure. One whose file is still
    /// there stays noted, for the keepsakes to finish.
    pub async fn finish_erasures(&self) -> Erasure {
        match self.clean_backups_and_log().await {
            Ok(()) => Erasure::Finished,
            Err(StoreError::Locked) => {
                Erasure::Unfinished("another program is reading the database".to_owned())
            }
            Err(StoreError::Disk(cause)) => {
                Erasure::Unfinished(format!("a backup cannot be changed ({cause})"))
            }
            Err(other) => Erasure::Unfinished(other.to_string()),
        }
    }

    async fn clean_backups_and_log(&self) -> Result<()> {
        // One cleaning reads the database, which would keep another from emptying the log.
        static CLEANING: Mutex<()> = Mutex::const_new(());
        let _only_one = CLEANING.lock().await;
        let latest = "SELECT max(id) FROM unfinished_erasures WHERE file IS NULL";
        let latest =
            self.read(|db| Ok(db.prepare_cached(latest)?.query_row([], |row| row.get(0))?));
        let Some(latest): Option<i64> = latest.await? else {
            return Ok(());
        };
        self.compact_indexes(latest).await?;
        // Expiry notes only indexes, and must leave the copy from before an upgrade as it was.
        let people = self.read(move |db| column::<String>(db, NOTED_PEOPLE, [latest]));
        let data_folder = self.data_folder.clone();
        let cleaned = match people.await?.is_empty() {
            true => Ok(()),
            // It has a connection of its own, so no turn waits for a large backup.
            false => blocking(move || backups::erase(&data_folder)).await,
        };
        self.read(move |db| {
            empty_log(db).and(cleaned)?;
            let done = "DELETE FROM unfinished_erasures WHERE id <= ? AND file IS NULL";
            Ok(db.execute(done, [latest]).map(drop)?)
        })
        .await
    }
}
