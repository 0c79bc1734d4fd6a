//! Changing and cancelling a reminder, and putting it back as it was.

use anyhow::{bail, ensure};
use rusqlite::{Transaction, params};
use serde_json::Value;

use super::{Reminder, Repeat, in_reach, list};
use crate::{
    base::{
        access::Asker,
        store::{self, Json, Result, Store},
        text::quoted,
    },
    people::{
        audit::{self, Outcome},
        writes::{ReminderEffect, WriteScope, Written},
    },
};

/// What Undo needs of a row. How far its delivery had got no longer matters then.
const COLUMNS: [&str; 14] = [
    "id",
    "person",
    "at",
    "text",
    "due",
    "first",
    "every",
    "account",
    "server",
    "channel",
    "is_private",
    "kind",
    "came",
    "snoozed_as",
];

/// Cancels one that the person may cancel, by its number or by words of its text. Returns a sentence
/// that says so.
pub async fn cancel(store: &Store, asker: Asker, typed: &str) -> anyhow::Result<String> {
    let id = match typed.trim().trim_start_matches('#').parse() {
        Ok(id) => id,
        Err(_) => only_match(&list(store, asker).await?, typed)?,
    };
    let done = format!("Cancelled reminder #{id}.");
    let recorded = done.clone();
    let was_there = store.write_durably(move |tx| {
        let was_there = in_reach(tx, asker)?.iter().any(|it| it.id == id);
        if was_there {
            tx.execute("DELETE FROM reminders WHERE id = ?", [id])?;
            audit::record(tx, asker, "reminders", &recorded, Outcome::Done)?;
        }
        Ok(was_there)
    });
    ensure!(
        was_there.await?,
        "you have no reminder #{id}; it may have come or been cancelled already"
    );
    Ok(done)
}

fn only_match(all: &[Reminder], typed: &str) -> anyhow::Result<i64> {
    let words = typed.trim().to_lowercase();
    ensure!(
        !words.is_empty(),
        "give a reminder's number, or words of its text"
    );
    let matches = Vec::from_iter(
        all.iter()
            .filter(|it| it.text.to_lowercase().contains(&words)),
    );
    match matches[..] {
        [one] => Ok(one.id),
        [] => bail!(
            "no reminder of yours holds {}; the list of your reminders shows them",
            quoted(typed)
        ),
        _ => bail!(
            "{} reminders hold {}, so I cancelled none; give the number of one",
            matches.len(),
            quoted(typed)
        ),
    }
}

/// For the owner and a guest's reminder. It has no Undo, which would keep the guest's words out of their reach.
pub async fn cancel_anothers(store: &Store, id: i64, scope: Option<WriteScope>) -> Result<bool> {
    let cancel = move |tx: &Transaction| {
        let was_there = tx.execute("DELETE FROM reminders WHERE id = ? AND NOT is_over", [id])? > 0;
        if let (true, Some(scope)) = (was_there, scope) {
            let effect = ReminderEffect::CancelledForGood;
            scope.note(tx, Written::Reminder { id, effect })?;
        }
        Ok(was_there)
    };
    store.write_durably(cancel).await
}

/// Returns false if it has come or been cancelled meanwhile.
pub async fn cancel_in_exchange(store: &Store, id: i64, scope: Option<WriteScope>) -> Result<bool> {
    let cancel = move |tx: &Transaction| tx.execute("DELETE FROM reminders WHERE id = ?", [id]);
    let cancel = move |tx: &Transaction| undoably(tx, id, scope, ReminderEffect::Cancelled, cancel);
    store.write_durably(cancel).await
}

/// The text and the schedule must have passed `check`. Returns false as [`cancel_in_exchange`] does.
pub async fn change(store: &Store, new: Reminder, scope: Option<WriteScope>) -> Result<bool> {
    store
        .write_durably(move |tx| change_in(tx, &new, scope))
        .await
}

pub fn change_in(tx: &Transaction, new: &Reminder, scope: Option<WriteScope>) -> Result<bool> {
    let change = |tx: &Transaction| rewrite(tx, new);
    undoably(tx, new.id, scope, ReminderEffect::Changed, change)
}

/// A send that may have arrived stays noted while the time is the same, so that it is not made twice.
fn rewrite(tx: &Transaction, new: &Reminder) -> rusqlite::Result<usize> {
    let Reminder {
        id,
        text,
        schedule,
        is_private,
        ..
    } = new;
    let every = schedule.every.as_ref().map(Repeat::written);
    tx.execute(
        "UPDATE reminders SET text = ?1, due = ?2, first = ?3, every = ?4, is_private = ?5,
             sending_since = iif(due = ?2, sending_since, NULL), failure = NULL, not_before = 0
         WHERE id = ?6",
        params![
            text,
            schedule.due.as_second(),
            schedule.first,
            every,
            is_private,
            id
        ],
    )
}

fn undoably(
    tx: &Transaction,
    id: i64,
    scope: Option<WriteScope>,
    effect: fn(Value) -> ReminderEffect,
    change: impl FnOnce(&Transaction) -> rusqlite::Result<usize>,
) -> Result<bool> {
    let fields = COLUMNS.map(|name| format!("'{name}', {name}")).join(", ");
    let read = format!("SELECT json_object({fields}) FROM reminders WHERE id = ? AND NOT is_over");
    let Some(Json(before)) = store::column(tx, &read, [id])?.pop() else {
        return Ok(false);
    };
    change(tx)?;
    if let Some(scope) = scope {
        let effect = effect(before);
        scope.note(tx, Written::Reminder { id, effect })?;
    }
    Ok(true)
}

/// `before` comes from a [`ReminderEffect`]. A series that has come since keeps its progress, and
/// this returns false if its times would have to change too.
pub fn put_back(tx: &Transaction, before: &Value) -> Result<bool> {
    let has_come = "SELECT first = ?1 ->> 'first' AND every IS ?1 ->> 'every' FROM reminders
                    WHERE id = ?1 ->> 'id' AND came IS NOT ?1 ->> 'came'";
    if let Some(has_same_times) = store::column::<bool>(tx, has_come, [Json(before)])?.pop() {
        let reword = "UPDATE reminders SET text = ?1 ->> 'text', is_private = ?1 ->> 'is_private' WHERE id = ?1 ->> 'id' AND ?2";
        tx.execute(reword, params![Json(before), has_same_times])?;
        return Ok(has_same_times);
    }
    let (names, values) = (
        COLUMNS.join(", "),
        COLUMNS.map(|name| format!("?1 ->> '{name}'")).join(", "),
    );
    tx.execute(
        &format!("INSERT OR REPLACE INTO reminders ({names}) VALUES ({values})"),
        [Json(before)],
    )?;
    Ok(true)
}
