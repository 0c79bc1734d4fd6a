//! The pictures of the last day's turns. Each hangs on its turn, and is erased with it.
//!
//! A tall picture has a row for each page, and its original is on the first.

use jiff::Timestamp;
use rusqlite::{Connection, Row, Transaction, params};

use super::{DAY, TURNS_WITH_PICTURES, keep_within};
use crate::{
    base::{
        access::{Asker, Caller, Conversation, Owner},
        store::{self, Result, Store, Weight},
    },
    engines::picture::{Jpeg, Picture},
};

const ROW_BYTES: &str = "length(preview) + coalesce(length(original), 0)";

#[derive(Clone)]
pub struct StoredPicture {
    pub turn: i64,
    pub person: String,
    pub hash: String,
    pub name: String,
    pub at: Timestamp,
}

/// The originals of a stored turn, each with the row that it belongs on. They are megabytes, for
/// which no answer should wait, so they are stored only when this is dropped.
pub struct Originals {
    store: Store,
    owner: Owner,
    rows: Vec<(i64, Picture)>,
}

/// Stores the previews, and returns each picture with its first row.
pub fn append(
    tx: &Transaction,
    turn: i64,
    caller: Caller,
    pictures: &[Picture],
) -> Result<Vec<(i64, Picture)>> {
    let (conversation, person) = (caller.conversation.key(), caller.asker.key());
    let mut rows = Vec::new();
    for picture in pictures {
        for (number, page) in picture.previews(true).iter().enumerate() {
            tx.execute(
                "INSERT INTO recent_pictures
                 (turn, conversation, person, at, name, hash, width, height, preview)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    turn,
                    conversation,
                    person,
                    store::now(),
                    picture.name(),
                    picture.hash(),
                    page.width,
                    page.height,
                    page.bytes
                ],
            )?;
            if number == 0 {
                rows.push((tx.last_insert_rowid(), picture.clone()));
            }
        }
    }
    if !rows.is_empty() {
        keep_within(tx, "recent_pictures", ROW_BYTES, caller.asker)?;
    }
    Ok(rows)
}

impl Originals {
    /// Only the owner can ask to keep one, so a guest's original is not stored.
    pub fn new(store: &Store, caller: Caller, rows: Vec<(i64, Picture)>) -> Option<Self> {
        let owner = caller.owner().ok().filter(|_| !rows.is_empty())?;
        Some(Self {
            store: store.clone(),
            owner,
            rows,
        })
    }
}

impl Drop for Originals {
    fn drop(&mut self) {
        let (owner, rows) = (Asker::Owner(self.owner), std::mem::take(&mut self.rows));
        self.store.write_when_possible(Weight::Routine, move |tx| {
            for (row, picture) in &rows {
                // The row may have been erased since, and its id given to another.
                tx.execute(
                    "UPDATE recent_pictures SET original = ? WHERE id = ? AND hash = ? AND person = ?",
                    params![picture.original(), row, picture.hash(), owner.key()],
                )?;
            }
            keep_within(tx, "recent_pictures", ROW_BYTES, owner)
        });
    }
}

/// At most how many bytes of pictures [`super::load`] returns.
pub async fn preview_bytes(store: &Store, conversation: Conversation) -> Result<u32> {
    let largest = "SELECT coalesce(max(bytes), 0) FROM
                   (SELECT sum(length(preview)) AS bytes FROM recent_pictures WHERE turn IN
                    (SELECT id FROM turns WHERE conversation = ? ORDER BY id DESC LIMIT ?) GROUP BY turn)";
    let keys = (conversation.key(), TURNS_WITH_PICTURES as u32);
    store
        .read(move |db| {
            Ok(db
                .prepare_cached(largest)?
                .query_row(keys, |row| row.get(0))?)
        })
        .await
}

/// The names and bytes of the pictures that the owner last shared in this conversation.
pub async fn latest_originals(
    store: &Store,
    owner: Owner,
    conversation: Conversation,
) -> Result<Vec<(String, Vec<u8>)>> {
    let latest = "SELECT name, original FROM recent_pictures
                  WHERE turn = (SELECT max(turn) FROM recent_pictures WHERE conversation = ? AND person = ?)
                  AND at > ? AND original IS NOT NULL ORDER BY id";
    let keys = (
        conversation.key(),
        Asker::Owner(owner).key(),
        store::now() - DAY,
    );
    store
        .read(move |db| rows(db, latest, keys, |row| row.try_into()))
        .await
}

/// The name and the bytes of a picture that came in one of the owner's turns.
pub async fn original_of(
    store: &Store,
    owner: Owner,
    hash: String,
) -> Result<Option<(String, Vec<u8>)>> {
    let find = "SELECT name, original FROM recent_pictures
                WHERE hash = ? AND person = ? AND original IS NOT NULL LIMIT 1";
    let keys = (hash, Asker::Owner(owner).key());
    store
        .read(move |db| Ok(rows(db, find, keys, |row| row.try_into())?.pop()))
        .await
}

/// Those of one conversation: the newest turn's first, and each turn's in their own order.
pub async fn list(store: &Store, conversation: Conversation) -> Result<Vec<StoredPicture>> {
    let all =
        "SELECT turn, person, hash, name, at FROM recent_pictures WHERE conversation = ? AND at > ?
               GROUP BY turn, hash ORDER BY turn DESC, min(id)";
    let keys = (conversation.key(), store::now() - DAY);
    let read = |row: &Row| {
        Ok(StoredPicture {
            turn: row.get("turn")?,
            person: row.get("person")?,
            hash: row.get("hash")?,
            name: row.get("name")?,
            at: store::time_in(row, "at")?,
        })
    };
    store.read(move |db| rows(db, all, keys, read)).await
}

impl StoredPicture {
    /// What the model was shown of it. It is empty if the picture was erased since it was listed.
    pub async fn previews(&self, store: &Store) -> Result<Vec<Jpeg>> {
        let pages = "SELECT preview, width, height FROM recent_pictures
                     WHERE turn = ? AND hash = ? ORDER BY id";
        let keys = (self.turn, self.hash.clone());
        store.read(move |db| rows(db, pages, keys, preview)).await
    }

    /// `None` for a picture that came in a guest's turn.
    pub async fn original(&self, store: &Store) -> Result<Option<Vec<u8>>> {
        let original = "SELECT original FROM recent_pictures
                        WHERE turn = ? AND hash = ? AND original IS NOT NULL LIMIT 1";
        let keys = (self.turn, self.hash.clone());
        store
            .read(move |db| Ok(store::column(db, original, keys)?.pop()))
            .await
    }
}

pub fn erase(tx: &Transaction, hash: &str) -> Result<()> {
    tx.prepare_cached("DELETE FROM recent_pictures WHERE hash = ?")?
        .execute([hash])?;
    Ok(())
}

pub(super) fn of_turn(db: &Connection, turn: i64) -> Result<Vec<Jpeg>> {
    let previews =
        "SELECT preview, width, height FROM recent_pictures WHERE turn = ? AND at > ? ORDER BY id";
    rows(db, previews, [turn, store::now() - DAY], preview)
}

fn preview(row: &Row) -> rusqlite::Result<Jpeg> {
    Ok(Jpeg {
        bytes: row.get(0)?,
        width: row.get(1)?,
        height: row.get(2)?,
    })
}

fn rows<T>(
    db: &Connection,
    query: &str,
    keys: impl rusqlite::Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    let mut query = db.prepare_cached(query)?;
    let rows = query.query_map(keys, read)?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}
