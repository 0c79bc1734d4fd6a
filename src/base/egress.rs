//! The log of what was sent off the machine, and to whom. It holds no content.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::store::{self, Result, Store};

const ROWS_KEPT: i64 = 1000;
const ROWS_SHOWN: u32 = 10;

#[derive(Serialize)]
pub struct Egress {
    pub time: Timestamp,
    pub to: String,
    pub what: String,
}

impl Egress {
    /// All but its time, which each front end shows in its own way.
    pub fn in_words(&self) -> String {
        format!("{}: {}", self.to, self.what)
    }
}

/// Notes that something is about to be sent. `what` names its kind, never its content.
pub async fn record(store: &Store, host: String, what: String) -> Result<()> {
    store
        .write(move |tx| {
            let insert = "INSERT INTO egress (at, host, what) VALUES (?, ?, ?)";
            tx.prepare_cached(insert)?
                .execute(params![store::now(), host, what])?;
            tx.prepare_cached("DELETE FROM egress WHERE id <= ?")?
                .execute([tx.last_insert_rowid() - ROWS_KEPT])?;
            Ok(())
        })
        .await
}

pub async fn recent(store: &Store) -> Result<Vec<Egress>> {
    store
        .read(|db| {
            let mut query = db.prepare("SELECT * FROM egress ORDER BY id DESC LIMIT ?")?;
            let rows = query.query_map([ROWS_SHOWN], |row| {
                Ok(Egress {
                    time: store::time_in(row, "at")?,
                    to: row.get("host")?,
                    what: row.get("what")?,
                })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
        .await
}
