//! The durable queue of what people said. Only a person's own typed words ever enter it.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction, params};

use super::{Memory, MemoryState};
use crate::base::{
    access::{Asker, Caller, Conversation},
    store::{self, Result},
    text::shorten,
};

const MESSAGE_CHARACTERS: usize = 1500;
const BATCH: u32 = 10;
/// Malformed replies that a batch gets before it is passed over.
const MOST_ATTEMPTS: u32 = 3;
const RETRY_SECONDS: i64 = 300;
/// The profile is written again after this many messages, or this long after the first of them.
const PROFILE_AFTER: (u32, i64) = (5, 6 * 3600);

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    WriteBack,
    Profile,
}

/// One person's waiting messages from one circle.
#[derive(Clone)]
pub struct Batch {
    pub stage: Stage,
    pub person: String,
    pub circle: String,
    pub messages: Vec<QueuedMessage>,
}

#[derive(Clone)]
pub struct QueuedMessage {
    id: i64,
    pub at: Timestamp,
    pub text: String,
}

impl Memory {
    /// Part of the transaction that stores the turn.
    pub fn enqueue(tx: &Transaction, caller: Caller, typed: &str) -> Result<()> {
        let person = caller.asker.key();
        if !typed.is_empty() && !MemoryState::read(tx, &person)?.is_paused {
            tx.execute(
                "INSERT INTO sayings (person, circle, conversation, at, text) VALUES (?, ?, ?, ?, ?)",
                params![person, caller.circle().key(), caller.conversation.key(), store::now(), shorten(typed, MESSAGE_CHARACTERS)],
            )?;
        }
        Ok(())
    }
}

impl Batch {
    /// The oldest batch that is due. Messages wait `delay` seconds, so that a run of them is one
    /// job.
    pub fn next(db: &Connection, delay: i64, with_guests: bool) -> Result<Option<Self>> {
        let mut due = db.prepare_cached(
            "SELECT person, circle, is_learned FROM sayings WHERE ?1 OR person = 'owner' GROUP BY 1, 2, 3
             HAVING max(not_before) <= ?2 AND iif(is_learned, max(is_urgent) OR count(*) >= ?3 OR min(at) <= ?2 - ?4, min(at) <= ?2 - ?5)
             ORDER BY is_learned, min(id) LIMIT 1",
        )?;
        let limits = params![
            with_guests,
            store::now(),
            PROFILE_AFTER.0,
            PROFILE_AFTER.1,
            delay
        ];
        let found = due
            .query_row(limits, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
            .optional()?;
        let Some((person, circle, is_learned)): Option<(String, String, bool)> = found else {
            return Ok(None);
        };

        let mut waiting = db.prepare_cached("SELECT * FROM sayings WHERE (person, circle, is_learned) = (?, ?, ?) ORDER BY id LIMIT ?")?;
        let messages = waiting.query_map(params![person, circle, is_learned, BATCH], |row| {
            Ok(QueuedMessage {
                id: row.get("id")?,
                at: store::time_in(row, "at")?,
                text: row.get("text")?,
            })
        })?;
        let stage = if is_learned {
            Stage::Profile
        } else {
            Stage::WriteBack
        };
        Ok(Some(Self {
            stage,
            messages: messages.collect::<rusqlite::Result<_>>()?,
            person,
            circle,
        }))
    }

    /// Moves the batch on to its next stage. `false` if any of it was erased, or taken by another
    /// process, while the model worked: the job's results must then be dropped.
    pub fn finish(&self, tx: &Transaction) -> Result<bool> {
        let still_waiting: u32 = tx.query_row(
            &format!("SELECT count(*) FROM sayings WHERE {}", self.rows()),
            [],
            |row| row.get(0),
        )?;
        if still_waiting as usize != self.messages.len() {
            return Ok(false);
        }
        let advance = match self.stage {
            Stage::WriteBack => "UPDATE sayings SET is_learned = 1, attempts = 0, not_before = 0",
            Stage::Profile => "DELETE FROM sayings",
        };
        tx.execute(&format!("{advance} WHERE {}", self.rows()), [])?;
        Ok(true)
    }

    /// Has the profile, if there is one, written again at once.
    pub fn hasten_profile(&self, tx: &Transaction) -> Result<()> {
        let hasten =
            "UPDATE sayings SET is_urgent = 1 WHERE person = ?1 AND circle = ?2 AND is_learned
                      AND EXISTS (SELECT 1 FROM summaries WHERE person = ?1 AND kind = 'profile')";
        tx.execute(hasten, [&self.person, &self.circle])?;
        Ok(())
    }

    /// A model that is down uses up no attempt; one that answers nonsense does.
    pub fn postpone(&self, tx: &Transaction, is_attempt: bool) -> Result<()> {
        let later = format!(
            "UPDATE sayings SET not_before = ?, attempts = attempts + ? WHERE {}",
            self.rows()
        );
        tx.execute(&later, params![store::now() + RETRY_SECONDS, is_attempt])?;
        tx.execute(
            &format!(
                "DELETE FROM sayings WHERE attempts >= ? AND {}",
                self.rows()
            ),
            [MOST_ATTEMPTS],
        )?;
        Ok(())
    }

    fn rows(&self) -> String {
        let ids: Vec<_> = self
            .messages
            .iter()
            .map(|message| message.id.to_string())
            .collect();
        format!(
            "id IN ({}) AND is_learned = {}",
            ids.join(","),
            self.stage == Stage::Profile
        )
    }
}

/// Drops what waits from a conversation that is being reset: `only` one person's, or everyone's.
pub fn forget_conversation(
    tx: &Transaction,
    conversation: Conversation,
    only: Option<Asker>,
) -> Result<()> {
    tx.execute(
        "DELETE FROM sayings WHERE conversation = ?1 AND (?2 IS NULL OR person = ?2)",
        params![conversation.key(), only.map(Asker::key)],
    )?;
    Ok(())
}

/// A message that no model ever got to is kept no longer than its conversation, or else a day.
pub fn expire(tx: &Transaction, oldest_kept: i64) -> Result<()> {
    tx.execute(
        "DELETE FROM sayings WHERE at < ?",
        [oldest_kept.min(store::now() - 86_400)],
    )?;
    Ok(())
}
