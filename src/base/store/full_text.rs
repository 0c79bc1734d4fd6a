//! Erases many rows from the full-text indexes.
//!
//! An index overwrites a row's words in place, which takes milliseconds and grows with the index.
//! For many rows it only marks them as deleted, and the index is noted among the unfinished erasures,
//! in the place of a person. Finishing the erasure writes the index again without them.
//! The note then names nothing, and stays until the log has been emptied.

use std::time::Instant;

use rusqlite::{Connection, Transaction};

use super::{LONGEST_HOLD, PAUSE, Result, Store, column, tables};

/// For more rows than this, it is quicker to write an index again.
const MOST_OVERWRITTEN: usize = 100;
/// SQLite merges about this many pages before the clock is read again.
const PAGES_A_STEP: i32 = 50;
const NOTED: &str = "SELECT DISTINCT person FROM unfinished_erasures WHERE id <= ?
    AND person IN (SELECT name FROM pragma_table_list WHERE type = 'virtual')";

/// The indexes that a change erases from, and how many rows it erases in all its transactions.
#[derive(Clone, Copy, Default)]
pub struct IndexErasure {
    pub indexes: &'static [&'static str],
    pub rows: usize,
}

impl IndexErasure {
    pub fn is_large(self) -> bool {
        self.rows > MOST_OVERWRITTEN
    }

    /// Runs `erase` in the way that is quicker. Its words are gone once the store has finished its erasures.
    pub fn run<T>(self, tx: &Transaction, erase: impl FnOnce() -> Result<T>) -> Result<T> {
        let indexes = if self.is_large() { self.indexes } else { &[] };
        for index in indexes {
            command(tx, index, "secure-delete", Some(0))?;
        }
        let erased = erase()?;
        for index in indexes {
            command(tx, index, "secure-delete", Some(1))?;
            tx.prepare_cached("INSERT INTO unfinished_erasures (person) VALUES (?)")?
                .execute([index])?;
        }
        Ok(erased)
    }
}

impl Store {
    /// Writes each index again that was noted up to the note `latest`, in short transactions.
    pub(super) async fn compact_indexes(&self, latest: i64) -> Result<()> {
        let noted = self.read(move |db| column::<String>(db, NOTED, [latest]));
        let (mut rest, mut has_begun) = (noted.await?, false);
        while !rest.is_empty() {
            let step = self.write(move |tx| {
                let started = Instant::now();
                while let Some(index) = rest.last()
                    && started.elapsed() < LONGEST_HOLD
                {
                    has_begun = compact_some(tx, index, has_begun)?;
                    if !has_begun {
                        let done = "UPDATE unfinished_erasures SET person = '' WHERE id <= ? AND person = ?";
                        tx.execute(done, (latest, index))?;
                        rest.pop();
                    }
                }
                Ok((rest, has_begun))
            });
            (rest, has_begun) = step.await?;
            if !rest.is_empty() {
                tokio::time::sleep(PAUSE).await;
            }
        }
        Ok(())
    }
}

/// For a copy of the database, of any format, that was made during an erasure.
pub(super) fn compact_copy(db: &Connection) -> Result<()> {
    if tables(db)?.iter().any(|it| it == "unfinished_erasures") {
        db.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = ON;")?;
        for index in column::<String>(db, NOTED, [i64::MAX])? {
            command(db, &index, "rebuild", None)?;
        }
    }
    Ok(())
}

/// Returns whether there is more to do.
fn compact_some(tx: &Transaction, index: &str, has_begun: bool) -> Result<bool> {
    if !has_begun {
        // A negative count starts a merge of all segments. A positive one goes on with it, and
        // newer segments cannot stall that if any two of them may be merged.
        command(tx, index, "usermerge", Some(2))?;
        command(tx, index, "merge", Some(-PAGES_A_STEP))?;
        return Ok(true);
    }
    let before = tx.total_changes();
    command(tx, index, "merge", Some(PAGES_A_STEP))?;
    // The command itself counts as one change.
    if tx.total_changes() - before > 1 {
        return Ok(true);
    }
    // SQLite drops the marks, which hold the words, only in a merge into the index's last level.
    // That level is empty only if little is left. Its two counts end the structure record.
    let structure = format!("SELECT substr(block, -2) = x'0000' FROM {index}_data WHERE id = 10");
    if tx.query_row(&structure, [], |row| row.get(0))? {
        command(tx, index, "rebuild", None)?;
    }
    Ok(false)
}

fn command(db: &Connection, index: &str, name: &str, value: Option<i32>) -> Result<()> {
    let command = format!("INSERT INTO {index} ({index}, rank) VALUES (?, ?)");
    db.prepare_cached(&command)?.execute((name, value))?;
    Ok(())
}
