//! The durable queue of what people said. Only a person's own words and photos ever enter it.

use jiff::{Timestamp, tz::TimeZone};
use rusqlite::{Connection, OptionalExtension, Transaction, params};

use super::{Memory, MemoryState, Photo, photos, summaries::Summary};
use crate::{
    base::{
        access::{Asker, Caller, Conversation, MessageId, OwnerInPrivate},
        jobs::{BEYOND_ANY_WAIT, JobFailure, QueueState},
        store::{self, Result},
        text::{counted, shorten},
    },
    people::{said::Said, time_zones},
};

/// The longest message that Discord allows anyone.
const MESSAGE_CHARACTERS: usize = 4000;
const BATCH: u32 = 10;
/// A message that has failed this often goes alone, so that it cannot fail others with it.
const ALONE_AFTER: u32 = 2;
/// The profile is written again after this many messages, or this long after the first of them.
const PROFILE_AFTER: (u32, i64) = (5, 6 * 3600);

const FRESH: &str = "attempts = 0, not_before = 0, is_set_aside = 0, failure = NULL";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    WriteBack,
    Profile,
}

/// Whose messages a run of the queue takes.
#[derive(Clone, Copy)]
pub struct Whose {
    pub owner: bool,
    pub guests: bool,
}

/// One person's waiting messages from one circle.
#[derive(Clone)]
pub struct Batch {
    pub stage: Stage,
    pub person: String,
    pub circle: String,
    pub zone: TimeZone,
    pub messages: Vec<QueuedMessage>,
}

#[derive(Clone)]
pub struct QueuedMessage {
    pub id: i64,
    pub at: Timestamp,
    /// It has no words if it stands for photos alone, or for a note.
    pub said: Said,
    /// An observation that has yet to be compared with the older ones.
    pub note: Option<i64>,
    /// It has outdated the profile.
    pub is_urgent: bool,
}

impl Memory {
    /// Part of the transaction that stores the turn. A message that is answered again waits once.
    pub fn enqueue(tx: &Transaction, caller: Caller, said: &Said, sent: &[Photo]) -> Result<()> {
        let person = caller.asker.key();
        let state = MemoryState::read(tx, &person)?;
        let sent = if state.learns_from_photos() {
            sent
        } else {
            &[]
        };
        if state.is_paused || (said.words.is_empty() && sent.is_empty()) {
            return Ok(());
        }
        let (circle, conversation) = (caller.circle().key(), caller.conversation.key());
        let text = shorten(&said.words, MESSAGE_CHARACTERS);
        let added = tx.prepare_cached("INSERT INTO sayings (person, circle, conversation, at, text, message) SELECT ?, ?, ?, ?, ?, ?6
             WHERE NOT EXISTS (SELECT 1 FROM sayings WHERE message = ?6)")?.execute(
            params![person, circle, conversation, store::now(), text, said.key()],
        )?;
        let waiting = "SELECT id FROM sayings WHERE message = ? AND NOT is_learned";
        let saying = match added {
            0 => store::column(tx, waiting, [said.key()])?.pop(),
            _ => Some(tx.last_insert_rowid()),
        };
        saying.map_or(Ok(()), |saying| {
            sent.iter()
                .try_for_each(|photo| photos::append(tx, saying, photo))
        })
    }

    /// Makes the messages that wait for a retry due now. Those that are set aside stay so.
    pub async fn retry_write_back_now(&self) -> Result<()> {
        let now = "UPDATE sayings SET not_before = 0 WHERE not_before > 0";
        self.store
            .write(move |tx| Ok(tx.execute(now, []).map(drop)?))
            .await
    }

    /// Gives each failed message a fresh start.
    pub async fn requeue_write_back(&self, _: OwnerInPrivate) -> Result<()> {
        let requeue = format!("UPDATE sayings SET {FRESH} WHERE failure NOT NULL");
        self.store
            .write(move |tx| Ok(tx.execute(&requeue, []).map(drop)?))
            .await
    }

    pub async fn write_back_queue(&self, _: OwnerInPrivate) -> Result<QueueState> {
        self.store
            .read(|db| QueueState::read(db, "SELECT * FROM sayings", ()))
            .await
    }
}

impl Batch {
    /// The owner's oldest batch that was due before `now`, or else anyone's. Messages wait `delay`
    /// seconds, so that a run of them is one job. A new message brings forward the retry of those
    /// before it, so that they are learned in order. Times from a clock that ran ahead hold nothing back.
    pub fn next(db: &Connection, now: i64, delay: i64, whose: Whose) -> Result<Option<Self>> {
        let mut due = db.prepare_cached(
            "SELECT person, circle, is_learned, iif(attempts < ?6, 0, id) FROM sayings
             WHERE NOT is_set_aside AND iif(person = ?9, ?7, ?1)
               AND coalesce(message, '') NOT IN (SELECT message FROM unchecked)
             GROUP BY 1, 2, 3, 4
             HAVING (min(not_before) < ?2 OR min(not_before) > unixepoch() + ?8) AND (count(failure) OR min(at) > unixepoch() OR
                 iif(is_learned, max(is_urgent) OR count(*) >= ?3 OR min(at) <= ?2 - ?4, min(at) <= ?2 - ?5))
             ORDER BY is_learned, person != ?9, min(id) LIMIT 1",
        )?;
        let limits = params![
            whose.guests,
            now,
            PROFILE_AFTER.0,
            PROFILE_AFTER.1,
            delay,
            ALONE_AFTER,
            whose.owner,
            BEYOND_ANY_WAIT,
            Asker::OWNER_KEY
        ];
        let found = due.query_row(limits, |row| row.try_into()).optional()?;
        let Some((person, circle, is_learned, alone)): Option<(String, String, bool, i64)> = found
        else {
            return Ok(None);
        };

        let mut waiting = db.prepare_cached(
            "SELECT * FROM sayings WHERE (person, circle, is_learned, iif(attempts < ?, 0, id)) = (?, ?, ?, ?)
             AND NOT is_set_aside
               AND coalesce(message, '') NOT IN (SELECT message FROM unchecked)
             ORDER BY id LIMIT ?",
        )?;
        let group = params![ALONE_AFTER, person, circle, is_learned, alone, BATCH];
        let messages = waiting.query_map(group, |row| {
            Ok(QueuedMessage {
                id: row.get("id")?,
                at: store::time_in(row, "at")?,
                said: Said {
                    message: row
                        .get::<_, Option<String>>("message")?
                        .and_then(|id| id.parse().ok()),
                    words: row.get("text")?,
                },
                note: row.get("note")?,
                is_urgent: row.get("is_urgent")?,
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
            zone: time_zones::of(db, &person)?,
            person,
            circle,
        }))
    }

    /// Moves the batch on to its next stage. `false` if any of it was erased, or taken by another
    /// process, while the model worked: the job's results must then be dropped.
    pub fn finish(&self, tx: &Transaction) -> Result<bool> {
        if !self.is_waiting(tx)? {
            return Ok(false);
        }
        let advance = match self.stage {
            Stage::WriteBack => &format!("UPDATE sayings SET is_learned = 1, {FRESH}"),
            Stage::Profile => "DELETE FROM sayings",
        };
        tx.execute(&format!("{advance} WHERE {}", self.rows()), [])?;
        Ok(true)
    }

    /// Has the profile, if there is one, written again as soon as the batch has been read.
    pub fn hasten_profile(&self, tx: &Transaction) -> Result<()> {
        let mut profile =
            tx.prepare("SELECT 1 FROM summaries WHERE person = ? AND kind = 'profile'")?;
        match profile.exists([&self.person])? {
            true => self.demand_profile(tx),
            false => Ok(()),
        }
    }

    /// Likewise, even if there is none yet.
    pub fn demand_profile(&self, tx: &Transaction) -> Result<()> {
        let hasten = format!(
            "UPDATE sayings SET is_urgent = 1 WHERE id IN ({})",
            self.ids()
        );
        tx.execute(&hasten, [])?;
        Ok(())
    }

    /// Those of its messages that have words.
    pub fn worded(&self) -> Vec<&QueuedMessage> {
        let all = self.messages.iter();
        all.filter(|it| !it.said.words.is_empty()).collect()
    }

    pub fn is_waiting(&self, db: &Connection) -> Result<bool> {
        let count = format!("SELECT count(*) FROM sayings WHERE {}", self.rows());
        let waiting: u32 = db.query_row(&count, [], |row| row.get(0))?;
        Ok(waiting as usize == self.messages.len())
    }

    /// Keeps the earlier half of its messages, and returns the later half.
    pub fn split(&mut self) -> Self {
        let messages = self.messages.split_off(self.messages.len() / 2);
        Self {
            messages,
            ..self.clone()
        }
    }

    /// Counts an attempt against each message, and returns how many that set aside.
    pub fn fail(&self, tx: &Transaction, failure: &JobFailure) -> Result<u32> {
        let is_set_aside = |message: &QueuedMessage| failure.record_in(tx, "sayings", message.id);
        self.messages
            .iter()
            .map(|message| is_set_aside(message).map(u32::from))
            .sum()
    }

    /// Has all of this person's messages from this circle wait out an outage, at no attempt's cost.
    pub fn postpone(&self, tx: &Transaction, seconds: i64, cause: &str) -> Result<()> {
        tx.execute(
            "UPDATE sayings SET not_before = iif(not_before > unixepoch() + ?1, ?2, max(not_before, ?2)), failure = ?
             WHERE (person, circle, is_learned) = (?, ?, ?) AND NOT is_set_aside",
            params![
                BEYOND_ANY_WAIT,
                store::now() + seconds,
                cause,
                self.person,
                self.circle,
                self.stage == Stage::Profile
            ],
        )?;
        Ok(())
    }

    fn rows(&self) -> String {
        let is_learned = self.stage == Stage::Profile;
        format!("id IN ({}) AND is_learned = {is_learned}", self.ids())
    }

    fn ids(&self) -> String {
        Vec::from_iter(self.messages.iter().map(|it| it.id.to_string())).join(",")
    }
}

/// Has write-back compare a note with the older observations, if there are any. It belongs to no
/// conversation, since a reset leaves the note too.
pub fn enqueue_note(tx: &Transaction, person: &str, circle: &str, note: i64) -> Result<()> {
    tx.execute(
        "INSERT INTO sayings (person, circle, conversation, at, text, note) SELECT ?1, ?2, '', ?3, '', ?4
         WHERE EXISTS (SELECT 1 FROM observations WHERE person = ?1 AND id < ?4 AND NOT is_retired
                       AND ?2 IN ('private', circle))",
        params![person, circle, store::now(), note],
    )?;
    Ok(())
}

pub fn finish_note(tx: &Transaction, saying: i64) -> Result<()> {
    tx.execute("UPDATE sayings SET note = NULL WHERE id = ?", [saying])?;
    Ok(())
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

/// Takes a message out of the queue, unless it still reads as `now`. Returns whose it was, and
/// whether write-back had read it.
pub fn withdraw(
    tx: &Transaction,
    message: MessageId,
    now: Option<&str>,
) -> Result<Option<(String, bool)>> {
    let mut remove = tx.prepare_cached(
        "DELETE FROM sayings WHERE message = ? AND text IS NOT ? RETURNING person, is_learned",
    )?;
    let keys = params![
        message.to_string(),
        now.map(|words| shorten(words, MESSAGE_CHARACTERS))
    ];
    Ok(remove.query_row(keys, |row| row.try_into()).optional()?)
}

/// Erases the profile, which may repeat a fact that is gone, and has it written again at once from
/// what remains.
pub fn rebuild_profile(tx: &Transaction, person: &str) -> Result<()> {
    // New ids call off a job that has read the old profile, and its messages still wait.
    let waiting = "SELECT id FROM sayings WHERE person = ? AND is_learned ORDER BY id";
    for id in store::column::<i64>(tx, waiting, [person])? {
        let copied = "person, circle, conversation, at, text, message, is_learned, is_urgent";
        let renew =
            format!("INSERT INTO sayings ({copied}) SELECT {copied} FROM sayings WHERE id = ?");
        tx.execute(&renew, [id])?;
        tx.execute("DELETE FROM sayings WHERE id = ?", [id])?;
    }
    if !MemoryState::read(tx, person)?.is_paused {
        tx.execute(
            "INSERT INTO sayings (person, circle, conversation, at, text, is_learned, is_urgent)
             SELECT person, circle, '', ?, '', 1, 1 FROM summaries WHERE person = ? AND kind = 'profile'",
            params![store::now(), person],
        )?;
    }
    Summary::Profile.erase(tx, person)
}

/// A message that no model ever got to is kept no longer than its conversation, or else a day.
pub fn expire(tx: &Transaction, oldest_kept: i64) -> Result<()> {
    let were_learned: Vec<bool> = store::column(
        tx,
        "DELETE FROM sayings WHERE at < ? RETURNING is_learned",
        [oldest_kept.min(store::now() - 86_400)],
    )?;
    let unlearned = were_learned.iter().filter(|&&learned| !learned).count();
    if unlearned > 0 {
        tracing::warn!(
            "{} expired before write-back could run",
            counted(unlearned, "message")
        );
    }
    Ok(())
}
