//! Which reminders are due, and how far the delivery of each has got.

use jiff::{Timestamp, tz::TimeZone};
use rusqlite::Transaction;

use super::{Reminder, select};
use crate::base::{
    access::Asker,
    store::{self, Result, Store, trusted_now},
};

const DAY: i64 = 86_400;
/// How long one that is over can be snoozed.
const KEPT_SECONDS: i64 = 7 * DAY;
/// A night's sleep must not delay a reminder, so only a longer leap of the clock than this waits
/// until it is borne out.
const BELIEVABLE_LEAP: i64 = 30 * DAY;
/// A repeat that arrived this far in the future was sent by a clock that has since been put right.
const CLOCK_SLACK: i64 = 2 * 3600;

/// A send that may have arrived.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub since: i64,
    /// It went to the channel where the reminder was set.
    pub is_in_channel: bool,
}

/// The reminders that a front end sends.
#[derive(Clone, Copy)]
pub enum Share {
    /// The bot's: all of them.
    Discord,
    /// A chat's while no bot runs: those that were set in the terminal.
    TerminalAlone,
    /// A chat's beside the bot: those of the owner's that Discord has refused.
    TerminalBesideBot,
}

impl Share {
    /// Only the bot can tell whether one of its own attempts arrived.
    fn condition(self) -> String {
        let unsent = format!("person = '{}' AND sending_since IS NULL", Asker::OWNER_KEY);
        match self {
            Self::Discord => "(not_before <= ?1 OR not_before > ?1 + 86400)".to_owned(),
            Self::TerminalAlone => unsent + " AND (account IS NULL OR failure IS NOT NULL)",
            Self::TerminalBesideBot => unsent + " AND failure IS NOT NULL",
        }
    }
}

/// Whether [`due`] has anything to do. It only reads, so it can be asked often.
pub async fn has_work(store: &Store, share: Share) -> Result<bool> {
    let query = format!(
        "SELECT 1 FROM reminders WHERE (NOT is_over AND due <= ?1 AND {})
         OR (is_over AND came < ?1 - {KEPT_SECONDS}) OR (NOT is_over AND came > ?1 + {CLOCK_SLACK} AND at <= ?1)",
        share.condition()
    );
    let exists = store.read(move |db| Ok(db.prepare_cached(&query)?.exists([store::now()])?));
    exists.await
}

/// The reminders to send now, the earliest first.
pub async fn due(store: &Store, share: Share) -> Result<Vec<Reminder>> {
    let due = store.write(move |tx| {
        let (now, trusted) = (store::now(), trusted_now(tx)?);
        tx.execute(
            "DELETE FROM reminders WHERE is_over AND came < ?",
            [now - KEPT_SECONDS],
        )?;
        undo_wrong_clock(tx, now)?;
        let now = if now - trusted > BELIEVABLE_LEAP {
            trusted
        } else {
            now
        };
        let rest = format!(
            "NOT is_over AND due <= ?1 AND {} ORDER BY due, id",
            share.condition()
        );
        select(tx, &rest, [now])
    });
    due.await
}

/// Brings back the repeats that a clock which ran ahead has pushed into the future.
fn undo_wrong_clock(tx: &Transaction, now: i64) -> Result<()> {
    let rest = "NOT is_over AND came > ? AND at <= ?";
    for reminder in select(tx, rest, [now + CLOCK_SLACK, now])? {
        let due = next_repeat(&reminder).unwrap_or(reminder.schedule.due);
        let reset = "UPDATE reminders SET due = ?, came = NULL WHERE id = ?";
        tx.execute(reset, [due.as_second(), reminder.id])?;
    }
    Ok(())
}

/// When it comes again after the time that is due.
pub fn following(reminder: &Reminder) -> Option<Timestamp> {
    let schedule = &reminder.schedule;
    schedule.next_after(Timestamp::now().max(schedule.due), &TimeZone::system())
}

fn next_repeat(reminder: &Reminder) -> Option<Timestamp> {
    let schedule = &reminder.schedule;
    schedule.next_after(Timestamp::now(), &TimeZone::system())
}

/// Notes a send before it is made. Returns false if the reminder has been changed or cancelled meanwhile.
pub async fn note_attempt(store: &Store, reminder: &Reminder, attempt: Attempt) -> Result<bool> {
    let note = "UPDATE reminders SET sending_since = ?, is_sending_in_channel = ?,
                    snoozed_as = iif(sending_since IS NULL, NULL, snoozed_as)
                WHERE id = ? AND due = ? AND text = ?";
    let (due, text) = (reminder.schedule.due.as_second(), reminder.text.clone());
    let values = (attempt.since, attempt.is_in_channel, reminder.id, due, text);
    store
        .write_durably(move |tx| Ok(tx.execute(note, values)? > 0))
        .await
}

/// Ends a reminder, or moves it to its next repeat. Those that were missed are passed over. One that
/// was given another time while it went out keeps that time. Otherwise `also` runs with it.
pub async fn note_arrival(
    store: &Store,
    reminder: &Reminder,
    also: impl FnOnce(&Transaction) -> Result<()> + Send + 'static,
) -> Result<()> {
    let note = "UPDATE reminders SET due = coalesce(?1, due), is_over = ?1 IS NULL, came = ?2,
                    snoozed_as = iif(sending_since IS NULL, NULL, snoozed_as),
                    sending_since = NULL, failure = NULL, not_before = 0
                WHERE id = ?3 AND due = ?4";
    let next = following(reminder).map(Timestamp::as_second);
    let values = (
        next,
        store::now(),
        reminder.id,
        reminder.schedule.due.as_second(),
    );
    let noted = store.write_durably(move |tx| match tx.execute(note, values)? {
        0 => Ok(()),
        _ => also(tx),
    });
    noted.await
}

/// Keeps a reminder that was refused, to be tried again ever more rarely. With `spare_channel`, the
/// person has been told there, and is not told again.
pub async fn note_failure(
    store: &Store,
    reminder: &Reminder,
    failure: String,
    spare_channel: bool,
) -> Result<()> {
    let now = store::now();
    let wait = (now - reminder.schedule.due.as_second()).clamp(60, DAY);
    let note = "UPDATE reminders SET failure = ?, not_before = ?, sending_since = NULL,
                    channel = iif(?, NULL, channel)
                WHERE id = ?";
    let values = (failure, now + wait, spare_channel, reminder.id);
    let noted = store.write_durably(move |tx| Ok(tx.execute(note, values)?));
    noted.await.map(drop)
}
