//! What a conversation remembers between turns: its mode, its words, and the day's pictures.
//!
//! A turn is stored as plain text, whole or not at all, so any model in any wire format can read
//! it.

pub mod documents;
mod index;
pub mod messages;
pub mod pictures;
pub mod unchecked;

pub use index::{Covered, INDEX};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, params};
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        access::{Asker, Caller, ChannelId, Conversation, MessageId, Mode, OwnerInPrivate},
        limits, store,
        store::{Result, Store},
    },
    engines::{
        document::Document,
        picture::{Jpeg, Picture},
    },
    people::{said::Said, settings::Settings},
};

pub const DAY: i64 = 86_400;
/// More turns than this are never sent, so no more are read.
pub const MOST_TURNS: u32 = 100;
/// A shared picture is shown to the model again for this many turns, for follow-up questions.
const TURNS_WITH_PICTURES: usize = 3;

/// The most that the model had been shown when it wrote an answer, which the answer may repeat.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    OwnWords,
    OutsideContent,
    /// The turn came with a file or with someone else's message, which the history shows again.
    Writing,
    PrivatePicture,
    WritingAndPrivatePicture,
}

pub struct PastTurn {
    pub id: i64,
    pub at: Timestamp,
    pub person: String,
    pub speaker: String,
    pub typed: String,
    pub enclosed: String,
    pub answer: String,
    pub basis: Basis,
    pub pictures: Vec<Jpeg>,
}

pub struct NewTurn {
    pub caller: Caller,
    pub speaker: String,
    pub lines: Vec<Said>,
    /// Where `lines` were sent.
    pub channel: Option<ChannelId>,
    /// The messages whose content is in `enclosed`.
    pub quoted: Vec<(ChannelId, MessageId)>,
    pub enclosed: String,
    pub answer: String,
    pub basis: Basis,
    pub pictures: Vec<Picture>,
    pub documents: Vec<Document>,
}

#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub turns: Vec<PastTurn>,
    /// Some turns are left out, since their messages are [`unchecked`].
    pub has_unchecked: bool,
}

/// The conversation's latest turns, but for those that answered the messages in `except`.
pub async fn load(
    store: &Store,
    conversation: Conversation,
    except: Vec<MessageId>,
) -> Result<History> {
    store
        .read(move |db| {
            let mut query = db.prepare_cached(
                "SELECT * FROM turns INDEXED BY turns_by_conversation
                 WHERE conversation = ? AND at > ? ORDER BY id DESC LIMIT ?",
            )?;
            let mut rows = query.query(params![
                conversation.key(),
                oldest_kept(db, store::now())?,
                MOST_TURNS
            ])?;
            let (mut turns, mut has_unchecked) = (Vec::<PastTurn>::new(), false);
            let (replaced, unchecked) = (messages::answers_to(db, &except)?, unchecked::turns(db)?);
            while let Some(row) = rows.next()? {
                let id = row.get("id")?;
                if replaced.contains(&id) || unchecked.contains(&id) {
                    has_unchecked |= !replaced.contains(&id);
                    continue;
                }
                let shows_pictures = turns.len() < TURNS_WITH_PICTURES
                    && turns.iter().all(|later| later.pictures.is_empty());
                turns.push(PastTurn {
                    id,
                    at: store::time_in(row, "at")?,
                    person: row.get("person")?,
                    speaker: row.get("speaker")?,
                    typed: row.get("typed")?,
                    enclosed: row.get("enclosed")?,
                    answer: row.get("answer")?,
                    basis: serde_json::from_value(row.get::<_, String>("basis")?.into())
                        .unwrap_or(Basis::PrivatePicture),
                    pictures: if shows_pictures {
                        pictures::of_turn(db, id)?
                    } else {
                        Vec::new()
                    },
                });
            }
            turns.reverse();
            Ok(History {
                turns,
                has_unchecked,
            })
        })
        .await
}

/// Returns the rows for [`pictures::Originals`].
pub fn append(tx: &Transaction, turn: &NewTurn) -> Result<Vec<(i64, Picture)>> {
    let (conversation, person) = (turn.caller.conversation.key(), turn.caller.asker.key());
    let now = store::now();
    tx.prepare_cached(
        "INSERT INTO turns (conversation, person, speaker, at, typed, enclosed, answer, circle, basis)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
        params![
            conversation,
            person,
            turn.speaker,
            now,
            Said::joined(&turn.lines),
            turn.enclosed,
            turn.answer,
            turn.caller.circle().key(),
            serde_json::json!(turn.basis).as_str()
        ],
    )?;
    let id = tx.last_insert_rowid();
    index::fold_words(tx, id)?;
    messages::append(tx, id, turn)?;
    documents::append(tx, id, turn.caller, &turn.documents)?;
    pictures::append(tx, id, turn.caller, &turn.pictures)
}

/// For a turn that nobody asked for. It replaces those with the same answer, so that a frequent repeat
/// does not push the conversation out of the prompt.
pub fn append_in_place_of_like(tx: &Transaction, turn: &NewTurn) -> Result<()> {
    Covered::Unasked(turn.caller.conversation, turn.answer.clone()).erase(tx)?;
    append(tx, turn).map(drop)
}

/// The oldest files in `table` make way, so that neither one person nor all guests fill the disk.
/// `bytes` is the SQL for a row's size. `LIMIT -1` stops SQLite from copying the files to sum it.
fn keep_within(tx: &Transaction, table: &str, bytes: &str, asker: Asker) -> Result<()> {
    let trim = |whose: &str, person: &str, limit: usize| {
        let oldest = format!(
            "DELETE FROM {table} WHERE id IN (SELECT id FROM
             (SELECT id, sum(size) OVER (ORDER BY id DESC) AS total FROM
              (SELECT id, {bytes} AS size FROM {table} WHERE {whose} LIMIT -1))
             WHERE total > ?)"
        );
        tx.execute(&oldest, params![person, limit as i64])
    };
    if let Asker::Owner(_) = asker {
        trim("person = ?", &asker.key(), limits::STORED_FILE_BYTES)?;
    } else {
        trim("person = ?", &asker.key(), limits::GUEST_STORED_FILE_BYTES)?;
        trim(
            "person != ?",
            Asker::OWNER_KEY,
            limits::ALL_GUESTS_STORED_FILE_BYTES,
        )?;
    }
    Ok(())
}

/// How many turns a conversation holds and when the first was, if that is over a day ago.
pub async fn older_than_a_day(
    store: &Store,
    conversation: Conversation,
) -> Result<Option<(u32, Timestamp)>> {
    let span = "SELECT count(*), min(at) AS first FROM turns WHERE conversation = ?
                GROUP BY conversation HAVING first < ?";
    let keys = (conversation.key(), store::now() - DAY);
    let read = |row: &Row| Ok((row.get(0)?, store::time_in(row, "first")?));
    store
        .read(move |db| Ok(db.query_row(span, keys, read).optional()?))
        .await
}

/// The turns that are past the owner's limit.
pub fn expired(db: &Connection, now: i64) -> Result<Covered> {
    // A limit of no days keeps nothing, whatever the clock says.
    let oldest_kept = Some(oldest_kept(db, now)?).filter(|&oldest| oldest < now);
    Ok(Covered::Until(oldest_kept.unwrap_or(i64::MAX)))
}

/// Drops those turns, and shared pictures and documents after a day.
pub fn expire(tx: &Transaction, now: i64) -> Result<()> {
    expired(tx, now)?.erase(tx)?;
    tx.prepare_cached("DELETE FROM recent_pictures WHERE at <= ?")?
        .execute([now - DAY])?;
    documents::expire(tx, now)
}

pub fn has_discord_turns(db: &Connection) -> Result<bool> {
    let any = "SELECT EXISTS (SELECT 1 FROM turns WHERE conversation != ?)";
    Ok(db.query_row(any, [Conversation::Terminal.key()], |row| row.get(0))?)
}

pub async fn mode(store: &Store, conversation: Conversation) -> Result<Mode> {
    store
        .read(move |db| {
            let mut query =
                db.prepare_cached("SELECT 1 FROM work_conversations WHERE conversation = ?")?;
            Ok(if query.exists([conversation.key()])? {
                Mode::Work
            } else {
                Mode::Conversation
            })
        })
        .await
}

pub async fn set_mode(
    store: &Store,
    _: OwnerInPrivate,
    conversation: Conversation,
    mode: Mode,
) -> Result<()> {
    let change = match mode {
        Mode::Work => "INSERT OR IGNORE INTO work_conversations VALUES (?)",
        Mode::Conversation => "DELETE FROM work_conversations WHERE conversation = ?",
    };
    store
        .write(move |tx| Ok(tx.execute(change, [conversation.key()]).map(drop)?))
        .await
}

/// Turns from this time or before are past the owner's limit.
pub fn oldest_kept(db: &Connection, now: i64) -> Result<i64> {
    Ok(now - i64::from(Settings::read(db)?.history_days) * DAY)
}
