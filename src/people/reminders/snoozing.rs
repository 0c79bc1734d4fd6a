//! Snooze and Done, for a reminder that has come. A snooze is a reminder of its own, so it cannot
//! touch the rest of a series.

use jiff::Timestamp;
use rusqlite::{Connection, Transaction, params};

use super::{OverLimit, Reminder, changing::change_in, insert, select};
use crate::{
    base::{
        access::Asker,
        store::{Result, Store},
    },
    people::writes::WriteScope,
};

#[derive(Debug, thiserror::Error)]
pub enum SnoozeError {
    #[error(
        "you have no such reminder to snooze: it must be yours, have come in the last week, and not be done"
    )]
    NotArrived,
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Store(#[from] crate::base::store::StoreError),
}

/// One that is being sent counts, since a press can come before its arrival is noted.
fn arrived(db: &Connection, asker: Asker, id: i64) -> Result<Option<Reminder>> {
    let rest = "id = ? AND person = ? AND text != '' AND coalesce(came, sending_since) NOT NULL";
    Ok(select(db, rest, params![id, asker.key()])?.pop())
}

/// The snooze of its latest arrival, or of that snooze in turn, if one is still to come.
pub fn waiting_snooze(db: &Connection, id: i64) -> Result<Option<Reminder>> {
    let rest = "NOT is_over AND id IN (
                    WITH RECURSIVE chain (next) AS (
                        SELECT snoozed_as FROM reminders WHERE id = ?
                        UNION SELECT snoozed_as FROM reminders JOIN chain ON id = next
                    ) SELECT next FROM chain
                )";
    Ok(select(db, rest, [id])?.pop())
}

/// Has it come once more, and returns the reminder that does so. A second snooze of the same arrival
/// moves the first.
pub async fn snooze(
    store: &Store,
    asker: Asker,
    id: i64,
    until: Timestamp,
    scope: Option<WriteScope>,
) -> std::result::Result<Reminder, SnoozeError> {
    let add = move |tx: &Transaction| {
        let Some(mut again) = arrived(tx, asker, id)? else {
            return Ok(Err(SnoozeError::NotArrived));
        };
        again.schedule = again.schedule.once_at(until);
        if let Some(mut waiting) = waiting_snooze(tx, id)? {
            waiting.schedule = again.schedule;
            change_in(tx, &waiting, scope)?;
            return Ok(Ok(waiting));
        }
        let added = insert(tx, asker, &again, scope)?;
        if let Ok(added) = &added {
            tx.execute(
                "UPDATE reminders SET snoozed_as = ? WHERE id = ?",
                [added.id, id],
            )?;
        }
        Ok(added.map_err(SnoozeError::from))
    };
    store.write_durably(add).await?
}

/// Ends its latest arrival, with any snooze of it. A series goes on. Returns false if it is another
/// person's.
pub async fn finish(store: &Store, asker: Asker, id: i64) -> Result<bool> {
    let finish = move |tx: &Transaction| {
        if super::by_id(tx, id)?.is_some_and(|it| it.person != asker.key()) {
            return Ok(false);
        }
        if let Some(waiting) = waiting_snooze(tx, id)? {
            tx.execute("DELETE FROM reminders WHERE id = ?", [waiting.id])?;
        }
        tx.execute(
            "UPDATE reminders SET text = '' WHERE id = ? AND is_over",
            [id],
        )?;
        Ok(true)
    };
    store.write_durably(finish).await
}
