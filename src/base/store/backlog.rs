//! Changes that already hold in memory, and are stored as soon as the database allows.
//!
//! Every other write runs them first, so all changes reach the database in the order of their causes.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Transaction};

use super::{LOCK_PATIENCE, Result, Store, StoreError, durably, in_transaction};

const BETWEEN_TRIES: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Routine,
    /// It protects a person, so it must survive a power cut and leave no copy in the log.
    Protective,
}

type Change = Box<dyn Fn(&Transaction) -> Result<()> + Send>;

#[derive(Default)]
pub(super) struct Backlog(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    changes: VecDeque<(Weight, Change)>,
    has_a_task: bool,
    has_erased: bool,
    /// The changes that wait, and the one that is being stored.
    unstored: usize,
}

impl Backlog {
    /// Stops at the first change that may succeed later, and keeps it.
    pub(super) fn run(&self, connection: &mut Connection) -> Result<()> {
        loop {
            let Some((weight, change)) = self.0.lock().changes.pop_front() else {
                return Ok(());
            };
            let stored = match weight {
                Weight::Routine => in_transaction(connection, &change),
                Weight::Protective => durably(connection, &change),
            };
            match stored {
                Ok(()) => self.0.lock().has_erased |= weight == Weight::Protective,
                Err(error) if may_pass(&error) => {
                    self.0.lock().changes.push_front((weight, change));
                    return Err(error);
                }
                Err(error) => tracing::error!("a change cannot be stored: {error}"),
            }
            self.0.lock().unstored -= 1;
        }
    }
}

fn may_pass(error: &StoreError) -> bool {
    use ErrorCode::{CannotOpen, DiskFull, OutOfMemory, ReadOnly, SystemIoFailure};
    match error {
        StoreError::Sqlite(error) => matches!(
            error.sqlite_error_code(),
            Some(DiskFull | SystemIoFailure | ReadOnly | CannotOpen | OutOfMemory)
        ),
        other => matches!(other, StoreError::Locked),
    }
}

impl Store {
    /// Returns at once. `change` is dropped when it has been stored.
    pub fn write_when_possible(
        &self,
        weight: Weight,
        change: impl Fn(&Transaction) -> Result<()> + Send + 'static,
    ) {
        let mut waiting = self.backlog.0.lock();
        waiting.changes.push_back((weight, Box::new(change)));
        waiting.unstored += 1;
        if !std::mem::replace(&mut waiting.has_a_task, true) {
            tokio::spawn(self.clone().clear_backlog());
        }
    }

    /// Stores the backlog. Call it before reading anything that a model will be sent.
    pub async fn settle(&self) -> Result<()> {
        let backlog = self.backlog.clone();
        self.unless_settled(move |db| backlog.run(db)).await
    }

    /// As [`Self::settle`], but it fails at once if another program has locked the database.
    pub async fn try_to_settle(&self) -> Result<()> {
        let backlog = self.backlog.clone();
        self.unless_settled(move |connection| {
            connection.busy_timeout(Duration::ZERO)?;
            let stored = backlog.run(connection);
            connection.busy_timeout(LOCK_PATIENCE)?;
            stored
        })
        .await
    }

    async fn unless_settled(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if self.backlog.0.lock().unstored == 0 {
            return Ok(());
        }
        self.with_connection(work).await
    }

    async fn clear_backlog(self) {
        let mut failures = 0;
        loop {
            if let Err(error) = self.try_to_settle().await {
                failures += 1;
                if BETWEEN_TRIES * failures == LOCK_PATIENCE {
                    tracing::warn!("some changes hold, but are not stored yet: {error}");
                }
                tokio::time::sleep(BETWEEN_TRIES).await;
            } else if std::mem::take(&mut self.backlog.0.lock().has_erased) {
                // Nobody waits for word of this, and background work finishes what is left.
                let _ = self.finish_erasures().await;
            }
            let mut waiting = self.backlog.0.lock();
            if waiting.changes.is_empty() && !waiting.has_erased {
                waiting.has_a_task = false;
                return;
            }
        }
    }
}
