//! The documents of the last day's turns. Each hangs on its turn, and is erased with it.

use rusqlite::{OptionalExtension, Transaction, params};

use crate::{
    base::{
        access::{Caller, Conversation},
        store::{self, Result, Store},
    },
    engines::document::{Contents, Document, largest_pdf_held},
};

const KEPT_SECONDS: i64 = 86_400;

pub struct StoredDocument {
    pub id: i64,
    pub name: String,
    /// What [`load`] returns of it.
    pub bytes: usize,
}

pub fn append(tx: &Transaction, turn: i64, caller: Caller, documents: &[Document]) -> Result<()> {
    if documents.is_empty() {
        return Ok(());
    }
    let (conversation, person) = (caller.conversation.key(), caller.asker.key());
    for document in documents {
        let Contents {
            text,
            pages,
            pdf,
            clip,
        } = document.contents();
        let bytes = (text.len() + pdf.as_ref().map_or(0, Vec::len)) as i64;
        let pages = serde_json::to_string(pages).map_err(std::io::Error::other)?;
        let (at, name) = (store::now(), document.name());
        tx.execute(
            "INSERT INTO recent_documents (turn, conversation, person, at, name, bytes, pages, text, pdf, clip)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![turn, conversation, person, at, name, bytes, pages, text, pdf, clip],
        )?;
    }
    super::keep_within(tx, "recent_documents", "bytes", caller.asker)
}

/// Those of one conversation, newest first.
pub async fn list(store: &Store, conversation: Conversation) -> Result<Vec<StoredDocument>> {
    let largest = largest_pdf_held() as i64;
    store
        .read(move |db| {
            let mut query = db.prepare(
                "SELECT id, name, bytes - iif(length(pdf) > ?, length(pdf), 0) FROM recent_documents
                 WHERE conversation = ? AND at > ? ORDER BY id DESC",
            )?;
            let keys = params![largest, conversation.key(), store::now() - KEPT_SECONDS];
            let rows = query.query_map(keys, |row| {
                Ok(StoredDocument {
                    id: row.get(0)?,
                    name: row.get(1)?,
                    bytes: row.get::<_, u32>(2)? as usize,
                })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
        .await
}

/// `None` if it was erased since it was listed.
pub async fn load(store: &Store, document: &StoredDocument) -> Result<Option<Contents>> {
    let keys = [largest_pdf_held() as i64, document.id];
    store
        .read(move |db| {
            let query = "SELECT pages, text, iif(length(pdf) > ?, NULL, pdf), clip FROM recent_documents WHERE id = ?";
            let row = db.query_row(query, keys, |row| <(String, _, _, _)>::try_from(row));
            let Some((pages, text, pdf, clip)) = row.optional()? else {
                return Ok(None);
            };
            let pages = serde_json::from_str(&pages).map_err(std::io::Error::other)?;
            Ok(Some(Contents { text, pages, pdf, clip }))
        })
        .await
}

pub fn expire(tx: &Transaction, now: i64) -> Result<()> {
    let expired = "DELETE FROM recent_documents WHERE at <= ?";
    tx.prepare_cached(expired)?.execute([now - KEPT_SECONDS])?;
    Ok(())
}
