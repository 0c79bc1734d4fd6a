//! What SQLite itself can check and mend, in whatever tables there are.

use std::io;

use rusqlite::Connection;

use super::{Result, Store, column, connect};
use crate::base::blocking::blocking;

/// A dangling row that would have gone with its parent holds nothing of its own.
const DANGLING: &str = r#"SELECT broken."table", broken.rowid, on_delete = 'CASCADE'
    FROM pragma_foreign_key_check AS broken, pragma_foreign_key_list(broken."table") AS key
    WHERE key.id = broken.fkid AND key.seq = 0"#;

pub struct Dangling {
    pub removed: usize,
    /// Each as its table and row.
    pub left: Vec<String>,
}

impl Store {
    /// SQLite's own verdict on the file: "ok", or the first fault.
    pub async fn check(&self) -> Result<String> {
        // FTS5 checks against what its connection last read, so another process's save would look
        // like damage. A new connection inside one snapshot has read nothing older.
        let data_folder = self.data_folder.clone();
        blocking(move || {
            let db = connect(&data_folder)?;
            db.execute_batch("BEGIN; SELECT count(*) FROM sqlite_schema;")?;
            verdict(&db)
        })
        .await
    }

    /// Makes every index again from its table, the full-text ones too. Unless that leaves the database
    /// sound it fails and changes nothing, since an index may be the last copy of a damaged row.
    pub async fn rebuild_indexes(&self) -> Result<()> {
        self.write_durably(|tx| {
            tx.execute_batch("REINDEX")?;
            let full_text = "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL%fts5%'";
            for table in column::<String>(tx, full_text, [])? {
                tx.execute_batch(&format!("INSERT INTO {table} ({table}) VALUES ('rebuild')"))?;
            }
            match verdict(tx)? {
                sound if sound == "ok" => Ok(()),
                fault => Err(io::Error::other(fault).into()),
            }
        })
        .await
    }

    /// Finds the rows that refer to a missing one, and removes those that should have gone with it.
    pub async fn remove_dangling_rows(&self) -> Result<Dangling> {
        self.write_durably(|tx| {
            let rows: Vec<(String, i64, bool)> = tx
                .prepare(DANGLING)?
                .query_map([], |row| row.try_into())?
                .collect::<rusqlite::Result<_>>()?;
            let (mut removed, mut left) = (0, Vec::new());
            for (table, row, follows_parent) in rows {
                if follows_parent {
                    removed +=
                        tx.execute(&format!("DELETE FROM {table} WHERE rowid = ?"), [row])?;
                } else {
                    left.push(format!("{table} #{row}"));
                }
            }
            Ok(Dangling { removed, left })
        })
        .await
    }
}

/// The tables that migrations made, without SQLite's own.
pub fn tables(db: &Connection) -> Result<Vec<String>> {
    let own = "SELECT name FROM pragma_table_list
               WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*'
               ORDER BY name";
    column(db, own, [])
}

fn verdict(db: &Connection) -> Result<String> {
    Ok(db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?)
}
