//! Changing saves: their words, and the albums that they are in.

use rusqlite::{Transaction, params};

use super::{Keepsakes, by_id, finding::keywords::Index, saving::index_description};
use crate::{
    base::{
        access::{Asker, Owner},
        store::{Erasure, IndexErasure, Result, note_erasure},
        text::folded,
    },
    people::audit::{self, AuditId, Outcome},
};

/// What is `None` stays as it is.
#[derive(Clone, Default, PartialEq)]
pub struct Change {
    pub about: Option<String>,
    /// `Some(None)` removes the note.
    pub note: Option<Option<String>>,
    pub into_album: Option<String>,
    pub out_of_album: Option<String>,
}

impl Change {
    pub fn replaces_words(&self) -> bool {
        self.about.is_some() || self.note.is_some()
    }
}

impl Keepsakes {
    /// Changes these saves, and leaves no trace of their old words. `audit_row` is
    /// that of the tool call which asked for it.
    pub async fn change(
        &self,
        owner: Owner,
        ids: Vec<i64>,
        change: Change,
        audit_row: Option<AuditId>,
    ) -> Result<Erasure> {
        let (originals, replaces_words) = (self.originals.clone(), change.replaces_words());
        let change_one = move |tx: &Transaction, id: i64| {
            let Some(mut save) = by_id(tx, &originals, id)? else {
                return Ok(());
            };
            if let Some(name) = &change.out_of_album {
                tx.prepare_cached("DELETE FROM albums WHERE folded = ? AND keepsake = ?")?
                    .execute(params![folded(name), id])?;
            }
            if let Some(name) = &change.into_album {
                // An album keeps the spelling that it was made with.
                let add = "INSERT OR IGNORE INTO albums VALUES
                               (?1, ?2, coalesce((SELECT name FROM albums WHERE folded = ?1), ?3))";
                tx.prepare_cached(add)?
                    .execute(params![folded(name), id, name])?;
            }
            if replaces_words {
                let words = &mut save.description;
                words.about = change.about.clone().unwrap_or(words.about.clone());
                words.note = change.note.clone().unwrap_or(words.note.clone());
                tx.prepare_cached("UPDATE keepsakes SET about = ?, note = ? WHERE id = ?")?
                    .execute(params![words.about, words.note, id])?;
                index_description(tx, &save)?;
                audit::erase_arguments(tx, id)?;
                if audit_row.is_none() {
                    let asker = Asker::Owner(owner);
                    audit::record(tx, asker, "describe", &id.to_string(), Outcome::Done)?;
                }
            }
            Ok(())
        };
        let close = move |tx: &Transaction| {
            if replaces_words {
                audit::erase_edits(tx, audit_row)?;
                note_erasure(tx, Asker::OWNER_KEY, None)?;
            }
            Ok(())
        };
        let erasure = IndexErasure {
            indexes: Index::DESCRIBED_TABLES,
            rows: if replaces_words { ids.len() } else { 0 },
        };
        self.store
            .in_batches(ids, erasure, change_one, close)
            .await?;
        Ok(match replaces_words {
            true => self.store.finish_erasures().await,
            false => Erasure::Finished,
        })
    }
}
