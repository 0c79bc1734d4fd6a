//! Short, dated facts about a person, each with its source and its earlier versions.

use jiff::{Timestamp, tz::TimeZone};
use rusqlite::{Connection, Row, Transaction, params};
use serde::Serialize;

use super::{IN_VIEW, Memory, MemoryState, Viewpoint, queue};
use crate::{
    base::{
        access::{Asker, Caller},
        limits::GUEST_MEMORY_BYTES,
        store::{self, Result},
        text::{one_line, shorten},
    },
    people::{
        said::Said,
        time_zones,
        writes::{WriteScope, Written},
    },
};

pub const SOURCE_CHARACTERS: usize = 300;
const MOST_TAGS: usize = 5;

#[derive(Clone, Serialize)]
pub struct Observation {
    pub id: i64,
    pub text: String,
    pub tags: Vec<String>,
    pub source: String,
    /// Where it was said.
    pub circle: String,
    pub time: Timestamp,
    /// Its person's.
    #[serde(skip)]
    pub zone: TimeZone,
}

pub struct Draft {
    pub text: String,
    pub tags: Vec<String>,
    pub source: Said,
}

pub struct Added {
    pub id: i64,
    /// False if the same words were already stored.
    pub is_new: bool,
}

impl Observation {
    /// As the model reads it.
    pub fn dated(&self) -> String {
        let day = self.zone.to_datetime(self.time).date();
        format!("{} ({day})", one_line(&self.text))
    }
}

impl Draft {
    fn stored_tags(&self) -> String {
        let tags = self
            .tags
            .iter()
            .map(|tag| shorten(&one_line(&tag.replace(',', " ")), 30).to_lowercase());
        tags.filter(|tag| !tag.is_empty())
            .take(MOST_TAGS)
            .collect::<Vec<_>>()
            .join(",")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum NoteError {
    #[error("this memory is paused; /memory or `magpie memory resume` resumes it")]
    Paused,
    #[error("a guest's memory holds {} KiB, and this one is full; forget some of it in /memory", GUEST_MEMORY_BYTES >> 10)]
    Full,
}

impl Memory {
    /// Stores an observation in the caller's circle. If it `may_replace` an older one, write-back
    /// compares them later.
    pub async fn add(
        &self,
        caller: Caller,
        draft: Draft,
        may_replace: bool,
        scope: Option<WriteScope>,
    ) -> Result<std::result::Result<Added, NoteError>> {
        self.store
            .write(move |tx| {
                let person = caller.asker.key();
                if MemoryState::read(tx, &person)?.is_paused {
                    return Ok(Err(NoteError::Paused));
                }
                if !has_room(tx, &person, &draft)? {
                    return Ok(Err(NoteError::Full));
                }
                let circle = caller.circle().key();
                let added = insert(tx, &person, &circle, &draft)?;
                if added.is_new && may_replace {
                    queue::enqueue_note(tx, &person, &circle, added.id)?;
                }
                if let Some(scope) = scope {
                    let Added { id, is_new } = added;
                    scope.note(tx, Written::Fact { id, is_new })?;
                }
                Ok(Ok(added))
            })
            .await
    }
}

/// The same words in the same circle are stored once, so a repeat or a retry doubles nothing.
pub fn insert(tx: &Transaction, person: &str, circle: &str, draft: &Draft) -> Result<Added> {
    let mut same = tx.prepare_cached("SELECT id FROM observations WHERE person = ? AND text = ? AND circle = ? AND NOT is_retired")?;
    if let Some(id) = same
        .query_map([person, &draft.text, circle], |row| row.get(0))?
        .next()
    {
        let id = id?;
        note_repeat(tx, id, &draft.source)?;
        return Ok(Added { id, is_new: false });
    }
    tx.execute(
        "INSERT INTO observations (person, circle, text, tags, source, message, at) VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![person, circle, draft.text, draft.stored_tags(), shorten(&draft.source.words, SOURCE_CHARACTERS), draft.source.key(), store::now()],
    )?;
    Ok(Added {
        id: tx.last_insert_rowid(),
        is_new: true,
    })
}

/// The new words belong to the circle that they were said in, wherever the old ones were.
pub fn rewrite(tx: &Transaction, id: i64, circle: &str, draft: &Draft) -> Result<()> {
    tx.execute(
        "INSERT INTO earlier_versions (observation, circle, text, tags, source, message, at)
         SELECT id, circle, text, tags, source, message, at FROM observations WHERE id = ?",
        [id],
    )?;
    tx.execute("DELETE FROM repeats WHERE observation = ?", [id])?;
    tx.execute(
        "UPDATE observations SET circle = ?, text = ?, tags = coalesce(nullif(?, ''), tags), source = ?, message = ?, at = ?,
         is_retired = 0, model = '', vector = NULL WHERE id = ?",
        params![circle, draft.text, draft.stored_tags(), shorten(&draft.source.words, SOURCE_CHARACTERS), draft.source.key(), store::now(), id],
    )?;
    Ok(())
}

/// Makes `old` the earlier version of `new`, which then reads as `text`.
pub fn replace(tx: &Transaction, old: i64, new: i64, text: &str) -> Result<()> {
    let moved = "UPDATE earlier_versions SET observation = ?2 WHERE observation = ?1";
    tx.execute(moved, [old, new])?;
    tx.execute(
        "INSERT INTO earlier_versions (observation, circle, text, tags, source, message, at)
         SELECT ?2, circle, text, tags, source, message, at FROM observations WHERE id = ?1",
        [old, new],
    )?;
    tx.execute("DELETE FROM observations WHERE id = ?", [old])?;
    tx.execute(
        "UPDATE observations SET text = ?1, model = '', vector = NULL WHERE id = ?2 AND text != ?1",
        params![text, new],
    )?;
    Ok(())
}

/// A fact's words, while it is in force.
pub fn text_of_fact(db: &Connection, id: i64) -> Result<Option<String>> {
    let text = "SELECT text FROM observations WHERE id = ? AND NOT is_retired";
    Ok(store::column(db, text, [id])?.pop())
}

pub fn is_private_fact(db: &Connection, id: i64) -> Result<bool> {
    let mut private =
        db.prepare_cached("SELECT 1 FROM observations WHERE id = ? AND circle = 'private'")?;
    Ok(private.exists([id])?)
}

pub fn is_of(db: &Connection, id: i64, person: &str) -> Result<bool> {
    let mut own = db.prepare("SELECT 1 FROM observations WHERE id = ? AND person = ?")?;
    Ok(own.exists(params![id, person])?)
}

/// Whether it is still in view and in force, with the same words.
pub fn is_unchanged(db: &Connection, viewpoint: &Viewpoint, old: &Observation) -> Result<bool> {
    let now = by_ids(db, viewpoint, &[old.id])?;
    Ok(now.iter().any(|now| now.text == old.text))
}

/// Notes that a fact which came from one message has been said somewhere else too.
pub fn note_repeat(tx: &Transaction, id: i64, said: &Said) -> Result<()> {
    tx.execute(
        "INSERT OR IGNORE INTO repeats SELECT id, ?2 FROM observations WHERE id = ?1 AND message != ?2",
        params![id, said.key().unwrap_or_default()],
    )?;
    Ok(())
}

pub fn retire(tx: &Transaction, id: i64) -> Result<()> {
    tx.execute("UPDATE observations SET is_retired = 1 WHERE id = ?", [id])?;
    Ok(())
}

/// Takes back the latest retirement or rewrite. `false` if there was none.
pub fn undo(tx: &Transaction, id: i64) -> Result<bool> {
    if tx.execute(
        "UPDATE observations SET is_retired = 0 WHERE id = ? AND is_retired",
        [id],
    )? > 0
    {
        return Ok(true);
    }
    restore_earlier(tx, id)
}

/// Puts the latest earlier version in force. `false` if there is none.
pub fn restore_earlier(tx: &Transaction, id: i64) -> Result<bool> {
    let latest = "(SELECT max(id) FROM earlier_versions WHERE observation = ?1)";
    tx.execute(
        &format!(
            "UPDATE observations SET (circle, text, tags, source, message, at, model, vector) =
             (SELECT circle, text, tags, source, message, at, '', NULL FROM earlier_versions WHERE id = {latest})
             WHERE id = ?1 AND {latest} IS NOT NULL"
        ),
        [id],
    )?;
    Ok(tx.execute(
        &format!("DELETE FROM earlier_versions WHERE id = {latest}"),
        [id],
    )? > 0)
}

/// How many are in view and in force.
pub fn count(db: &Connection, viewpoint: &Viewpoint) -> Result<u32> {
    let count = format!("SELECT count(*) FROM observations WHERE {IN_VIEW} AND NOT is_retired");
    let mut count = db.prepare_cached(&count)?;
    Ok(count.query_row(viewpoint.parameters(), |row| row.get(0))?)
}

/// The newest that are in view and in force.
pub fn newest(db: &Connection, viewpoint: &Viewpoint, limit: u32) -> Result<Vec<Observation>> {
    let (person, circles) = viewpoint.parameters();
    let zone = time_zones::of(db, person)?;
    let mut query = db.prepare_cached(&format!(
        "SELECT * FROM observations WHERE {IN_VIEW} AND NOT is_retired ORDER BY id DESC LIMIT ?3"
    ))?;
    Ok(query
        .query_map((person, circles, limit), |row| read_row(row, &zone))?
        .collect::<rusqlite::Result<_>>()?)
}

/// Those of these that are in view and in force, in the same order.
pub fn by_ids(db: &Connection, viewpoint: &Viewpoint, ids: &[i64]) -> Result<Vec<Observation>> {
    let (person, circles) = viewpoint.parameters();
    let zone = time_zones::of(db, person)?;
    let mut query = db.prepare_cached(&format!(
        "SELECT * FROM observations WHERE id = ?3 AND {IN_VIEW} AND NOT is_retired"
    ))?;
    let mut found = Vec::new();
    for id in ids {
        found.extend(
            query
                .query_map((person, circles, id), |row| read_row(row, &zone))?
                .next()
                .transpose()?,
        );
    }
    Ok(found)
}

pub fn read_row(row: &Row, zone: &TimeZone) -> rusqlite::Result<Observation> {
    Ok(Observation {
        id: row.get("id")?,
        text: row.get("text")?,
        tags: read_tags(row)?,
        source: row.get("source")?,
        circle: row.get("circle")?,
        time: store::time_in(row, "at")?,
        zone: zone.clone(),
    })
}

pub fn read_tags(row: &Row) -> rusqlite::Result<Vec<String>> {
    Ok(row
        .get_ref("tags")?
        .as_str()?
        .split_terminator(',')
        .map(str::to_owned)
        .collect())
}

/// A guest's facts, with their earlier versions, may take only so much of the owner's disk.
pub fn has_room(db: &Connection, person: &str, draft: &Draft) -> Result<bool> {
    if person == Asker::OWNER_KEY {
        return Ok(true);
    }
    let mut bytes = db.prepare_cached(
        "SELECT total(octet_length(text) + (
             SELECT total(octet_length(text)) FROM earlier_versions WHERE observation = observations.id
         )) FROM observations WHERE person = ?",
    )?;
    let stored: f64 = bytes.query_row([person], |row| row.get(0))?;
    Ok(stored as usize + draft.text.len() <= GUEST_MEMORY_BYTES)
}
