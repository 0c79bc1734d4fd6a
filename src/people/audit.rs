//! The record of every write: who asked for what, and how it ended.

use jiff::Timestamp;
use rusqlite::{Transaction, params};
use serde::Serialize;

use crate::base::{
    access::{Asker, OwnerInPrivate},
    store::{self, Result, Store},
};

const ARGUMENT_CHARACTERS: usize = 180;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Nothing ran.
    Refused,
    NotFound,
    /// It ran, and may have left bytes.
    Failed,
}

impl Outcome {
    /// As a model is told it.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Refused => "refused, and nothing ran",
            Self::NotFound => "nothing found",
            Self::Failed => "failed",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Refused => "refused",
            Self::NotFound => "not_found",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct AuditId(i64);

#[derive(Serialize)]
pub struct AuditEntry {
    pub time: Timestamp,
    pub who: String,
    pub tool: String,
    pub arguments: String,
    pub outcome: String,
}

pub fn record(
    tx: &Transaction,
    asker: Asker,
    tool: &str,
    arguments: &str,
    outcome: Outcome,
) -> Result<AuditId> {
    let arguments: String = arguments.chars().take(ARGUMENT_CHARACTERS).collect();
    tx.prepare_cached(
        "INSERT INTO audit (at, person, tool, arguments, outcome) VALUES (?, ?, ?, ?, ?)",
    )?
    .execute(params![
        store::now(),
        asker.key(),
        tool,
        arguments,
        outcome.name()
    ])?;
    Ok(AuditId(tx.last_insert_rowid()))
}

/// Opens a row as *failed*, which is what it should say if Magpie dies before [`finish`].
pub async fn begin(
    store: &Store,
    asker: Asker,
    tool: &'static str,
    arguments: String,
) -> Result<AuditId> {
    store
        .write(move |tx| record(tx, asker, tool, &arguments, Outcome::Failed))
        .await
}

pub async fn finish(store: &Store, row: AuditId, outcome: Outcome) -> Result<()> {
    let update = "UPDATE audit SET outcome = ? WHERE id = ? AND keepsake IS NULL";
    store
        .write(move |tx| {
            Ok(tx
                .execute(update, params![outcome.name(), row.0])
                .map(drop)?)
        })
        .await
}

/// Closes a row in the transaction that saves its keepsake, so that the two cannot disagree.
pub fn finish_with_keepsake(tx: &Transaction, row: AuditId, keepsake: i64) -> Result<()> {
    tx.execute(
        "UPDATE audit SET outcome = ?, keepsake = ? WHERE id = ?",
        params![Outcome::Done.name(), keepsake, row.0],
    )?;
    Ok(())
}

/// For a call that kept nothing new. No forgetting would find its arguments later.
pub fn drop_arguments(tx: &Transaction, row: AuditId) -> Result<()> {
    tx.execute("UPDATE audit SET arguments = '' WHERE id = ?", [row.0])?;
    Ok(())
}

pub fn erase_arguments(tx: &Transaction, keepsake: i64) -> Result<()> {
    tx.prepare_cached("UPDATE audit SET arguments = '' WHERE keepsake = ?")?
        .execute([keepsake])?;
    Ok(())
}

/// An edit can name many saves, so erasing the words of any save erases those of every edit.
pub fn erase_edits(tx: &Transaction, except: Option<AuditId>) -> Result<()> {
    let erase = "UPDATE audit SET arguments = '' WHERE tool = 'edit_pictures' AND id IS NOT ?";
    tx.execute(erase, [except.map(|row| row.0)])?;
    Ok(())
}

/// What a person asked to have noted or forgotten or, for `everything`, all that they ever asked for.
pub fn erase_arguments_of(tx: &Transaction, person: &str, everything: bool) -> Result<()> {
    let erase = "UPDATE audit SET arguments = '' WHERE person = ? AND (? OR tool IN ('memory_write', 'memory_forget'))";
    tx.execute(erase, params![person, everything])?;
    Ok(())
}

/// The newest rows, oldest first.
pub async fn latest(store: &Store, _: OwnerInPrivate, limit: u32) -> Result<Vec<AuditEntry>> {
    store
        .read(move |db| {
            let mut query = db.prepare(
                "SELECT * FROM (SELECT * FROM audit ORDER BY id DESC LIMIT ?) ORDER BY id",
            )?;
            let rows = query.query_map([limit], |row| {
                Ok(AuditEntry {
                    time: store::time_in(row, "at")?,
                    who: row.get("person")?,
                    tool: row.get("tool")?,
                    arguments: row.get("arguments")?,
                    outcome: row.get("outcome")?,
                })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
        .await
}
