//! What each exchange has stored. A write is noted in its own transaction, so no kill can part the two.

use rusqlite::{Connection, Transaction, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::{
    access::{Asker, Caller, ExchangeId, Place},
    store::{self, Json, Result},
};

/// As long as an exchange can be answered again.
pub const KEPT_SECONDS: i64 = 7 * 86_400;

/// One tool call in one exchange.
#[derive(Clone, Copy)]
pub struct WriteScope {
    pub exchange: ExchangeId,
    caller: Caller,
    pub call: CallDigest,
}

/// Two calls have the same one if their tool and arguments are the same.
#[derive(Clone, Copy, PartialEq)]
pub struct CallDigest(i64);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Written {
    Keepsake(i64),
    Fact {
        id: i64,
        is_new: bool,
    },
    Reminder {
        id: i64,
        effect: ReminderEffect,
    },
    TimeZone {
        before: Option<String>,
        chosen: Option<String>,
    },
    Capture,
    /// A change that added no row, in a sentence that holds nobody's words.
    Change(String),
}

/// A change holds the reminder as it was, for Undo.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReminderEffect {
    Set,
    SetAlready,
    Changed(serde_json::Value),
    Cancelled(serde_json::Value),
    CancelledForGood,
}

pub struct Write {
    pub id: i64,
    pub person: String,
    pub written: Written,
    /// `None` once the thing that it stored is gone.
    pub call: Option<CallDigest>,
    /// Other people could have steered its words.
    pub is_shared: bool,
}

impl Write {
    /// Whether it is all that its call had to do. A call may keep many pictures and stop halfway, so
    /// the keepsakes themselves see to it that an exchange keeps each picture once.
    pub fn is_whole(&self) -> bool {
        !matches!(self.written, Written::Keepsake(_))
    }
}

impl CallDigest {
    pub fn of(tool: &str, arguments: &str) -> Self {
        let digest = Sha256::digest(format!("{tool} {arguments}"));
        Self(i64::from_le_bytes(digest.as_chunks().0[0]))
    }
}

impl WriteScope {
    pub fn new(exchange: ExchangeId, caller: Caller, call: CallDigest) -> Self {
        Self {
            exchange,
            caller,
            call,
        }
    }

    pub fn note(self, tx: &Transaction, written: Written) -> Result<()> {
        // Repeating a change does no harm, and its arguments must not outlast an erasure.
        let is_a_change = matches!(
            written,
            Written::Change(_)
                | Written::TimeZone { .. }
                | Written::Reminder {
                    effect: ReminderEffect::Changed(_),
                    ..
                }
        );
        // The call that set a reminder would now set another one, so it is no longer a repeat.
        if let (true, Written::Reminder { id, .. }) = (is_a_change, &written) {
            tx.execute(
                "UPDATE writes SET call = NULL WHERE exchange = ? AND reminder = ?",
                params![self.exchange, id],
            )?;
        }
        let call = Some(self.call.0).filter(|_| !is_a_change);
        tx.execute(
            "INSERT INTO writes (exchange, person, at, is_shared, call, written) VALUES (?, ?, ?, ?, ?, ?)",
            params![
                self.exchange,
                self.caller.asker.key(),
                store::now(),
                self.caller.place() == Place::Shared,
                call,
                Json(written)
            ],
        )?;
        Ok(())
    }
}

/// Oldest first.
pub fn of_exchange(db: &Connection, exchange: ExchangeId) -> Result<Vec<Write>> {
    let mut query = db.prepare_cached("SELECT * FROM writes WHERE exchange = ? ORDER BY id")?;
    let rows = query.query_map([exchange], |row| {
        Ok(Write {
            id: row.get("id")?,
            person: row.get("person")?,
            written: row.get::<_, Json<_>>("written")?.0,
            call: row.get::<_, Option<i64>>("call")?.map(CallDigest),
            is_shared: row.get("is_shared")?,
        })
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

/// The exchange of one of this person's writes.
pub fn exchange_of(db: &Connection, write: i64, asker: Asker) -> Result<Option<ExchangeId>> {
    let own = "SELECT exchange FROM writes WHERE id = ? AND person = ?";
    let found: Vec<i64> = store::column(db, own, params![write, asker.key()])?;
    Ok(found.first().map(|id| ExchangeId(id.cast_unsigned())))
}

/// Makes private what an exchange has added since the write `after`, when it moves to the DM.
pub fn make_private(tx: &Transaction, exchange: ExchangeId, after: i64) -> Result<()> {
    let added = "FROM writes WHERE exchange = ? AND id > ?";
    for change in [
        format!("UPDATE keepsakes SET channel = NULL WHERE id IN (SELECT keepsake {added})"),
        format!(
            "UPDATE observations SET circle = 'private'
             WHERE id IN (SELECT fact {added} AND written ->> '$.fact.is_new')"
        ),
        format!(
            "UPDATE reminders SET is_private = 1, kind = iif(kind = 'channel', 'plain', kind)
             WHERE id IN (SELECT reminder {added})"
        ),
    ] {
        tx.execute(&change, params![exchange, after])?;
    }
    Ok(())
}

/// Whether a reminder has been changed or cancelled since this write.
pub fn has_changed_since(db: &Connection, reminder: i64, write: i64) -> Result<bool> {
    let later = "SELECT 1 FROM writes WHERE id > ? AND reminder = ? AND json_type(written, '$.reminder.effect') = 'object'";
    Ok(db.prepare_cached(later)?.exists([write, reminder])?)
}

/// For a write that has been undone.
pub fn remove(tx: &Transaction, id: i64) -> Result<()> {
    tx.execute("DELETE FROM writes WHERE id = ?", [id])?;
    Ok(())
}

pub fn erase_person(tx: &Transaction, asker: Asker) -> Result<()> {
    tx.execute("DELETE FROM writes WHERE person = ?", [asker.key()])?;
    Ok(())
}

/// A reminder's old words are kept for a day only.
pub fn expire(tx: &Transaction, now: i64) -> Result<()> {
    let mut old = tx.prepare_cached(
        "DELETE FROM writes WHERE at < ?1 - 86400
         AND (at < ?1 - ?2 OR json_type(written, '$.reminder.effect') = 'object')",
    )?;
    old.execute([now, KEPT_SECONDS])?;
    Ok(())
}
