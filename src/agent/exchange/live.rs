//! The exchanges in memory: those under way, and those with a change that is not stored yet. A
//! change holds from the moment that it is made here.

use std::{
    collections::BTreeMap,
    future::pending,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

use super::{
    record::{Record, Shown, Standing},
    table,
};
use crate::{
    agent::{Cancellation, Question, turn::running::Revisions},
    base::{
        access::{Caller, ExchangeId},
        store::{self, Store, Weight},
    },
};

/// Sending counts as stuck when nothing has gone out for this long. Discord's own limit of five
/// messages makes a long answer wait for up to five seconds.
const STUCK: Duration = Duration::from_secs(6);
/// An answer waits this long for its record to be stored.
const RECORD_PATIENCE: Duration = Duration::from_millis(250);

pub struct Exchanges {
    store: Store,
    live: Mutex<BTreeMap<ExchangeId, Weak<Exchange>>>,
}

pub struct Exchange {
    store: Store,
    state: Mutex<State>,
    /// Held by the attempt that is writing the answer's messages.
    pub(super) pen: Arc<tokio::sync::Mutex<()>>,
    /// The number of the attempt that counts.
    pub(super) current: watch::Sender<u32>,
    progress: Notify,
}

pub(super) struct State {
    pub record: Record,
    /// As its latest attempt took it, before any file was read.
    pub question: Option<Question>,
    /// Its author's previous exchange in that channel.
    pub follows: Option<ExchangeId>,
    /// The attempts that can still store something.
    attempts: Vec<OpenAttempt>,
}

struct OpenAttempt {
    caller: Caller,
    cancel: watch::Sender<Option<Cancellation>>,
    revisions: Revisions,
}

/// An attempt counts as open until this is dropped.
pub struct CancelSignal(watch::Receiver<Option<Cancellation>>);

/// A front end's view of the attempt that it draws.
#[derive(Clone)]
pub struct AttemptHandle {
    pub(super) exchange: Arc<Exchange>,
    pub(super) number: u32,
}

impl Exchanges {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            live: Mutex::default(),
        }
    }

    /// Oldest first.
    pub fn in_memory(&self) -> Vec<Arc<Exchange>> {
        let mut live = self.live.lock();
        live.retain(|_, exchange| exchange.strong_count() > 0);
        live.values().filter_map(Weak::upgrade).collect()
    }

    /// Brings a record into memory, unless a newer state of it is there.
    pub fn load(&self, record: Record) -> Arc<Exchange> {
        let mut live = self.live.lock();
        if let Some(known) = live.get(&record.id).and_then(Weak::upgrade) {
            return known;
        }
        let id = record.id;
        let exchange = Arc::new(Exchange {
            store: self.store.clone(),
            state: Mutex::new(State {
                record,
                question: None,
                follows: None,
                attempts: Vec::new(),
            }),
            pen: Arc::default(),
            current: watch::Sender::new(0),
            progress: Notify::new(),
        });
        live.insert(id, Arc::downgrade(&exchange));
        exchange
    }

    /// Those that `is_meant`, oldest first. `stored` finds the candidates that are not in memory.
    pub fn find(
        &self,
        stored: impl FnOnce(&Connection) -> store::Result<Vec<Record>>,
        is_meant: impl Fn(&Record) -> bool,
    ) -> Vec<Arc<Exchange>> {
        // Taken first, since one may be stored and leave the memory during the read.
        let _held = self.in_memory();
        let stored = self.store.glance(stored).unwrap_or_else(|error| {
            tracing::error!("earlier questions cannot be read: {error}");
            Vec::new()
        });
        let _loaded = Vec::from_iter(stored.into_iter().map(|record| self.load(record)));
        let mut all = self.in_memory();
        all.retain(|exchange| is_meant(&exchange.state().record));
        all
    }
}

impl Exchange {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.attempts.retain(|attempt| !attempt.cancel.is_closed());
        state
    }

    pub fn record(&self) -> Record {
        self.state().record.clone()
    }

    /// Applies a transition, and stores its result as soon as the database allows.
    pub(super) fn change<T>(self: &Arc<Self>, transition: impl FnOnce(&mut Record) -> T) -> T {
        let mut state = self.state();
        let result = transition(&mut state.record);
        if state.record.channel.is_some() && state.record.standing != Standing::Overheard {
            let (record, exchange) = (state.record.clone(), Arc::clone(self));
            self.store.write_when_possible(Weight::Routine, move |tx| {
                let _in_memory_until_stored = &exchange;
                table::save(tx, &record)
            });
        }
        result
    }

    /// Starts an attempt, which takes the place of any other.
    pub(super) fn open(
        self: &Arc<Self>,
        caller: Caller,
        revisions: Revisions,
    ) -> (AttemptHandle, CancelSignal) {
        self.supersede();
        let (cancel, signal) = watch::channel(None);
        self.state().attempts.push(OpenAttempt {
            caller,
            cancel,
            revisions,
        });
        let handle = AttemptHandle {
            exchange: Arc::clone(self),
            number: *self.current.borrow(),
        };
        (handle, CancelSignal(signal))
    }

    pub(super) fn supersede(&self) {
        self.cancel(Cancellation::Replaced, |_| true);
        self.current.send_modify(|number| *number += 1);
    }

    /// Signals its open attempts whose caller `is_covered`, and returns their signals.
    pub(super) fn cancel(
        &self,
        reason: Cancellation,
        is_covered: impl Fn(Caller) -> bool,
    ) -> Vec<watch::Sender<Option<Cancellation>>> {
        let state = self.state();
        let covered = state.attempts.iter().filter(|it| is_covered(it.caller));
        let signals = Vec::from_iter(covered.map(|it| it.cancel.clone()));
        for signal in &signals {
            signal.send_replace(Some(reason));
        }
        signals
    }

    pub(super) fn revisions(&self) -> Vec<Revisions> {
        self.state()
            .attempts
            .iter()
            .map(|it| it.revisions.clone())
            .collect()
    }

    /// Waits until a message goes out, or until sending is stuck.
    pub(super) async fn makes_progress(&self) -> bool {
        timeout(STUCK, self.progress.notified()).await.is_ok()
    }

    pub(super) async fn until_stuck(&self) {
        while self.makes_progress().await {}
    }
}

impl AttemptHandle {
    pub fn record(&self) -> Record {
        self.exchange.record()
    }

    /// Notes which messages now carry the answer.
    pub fn show(&self, shown: Shown) {
        self.exchange.change(|record| record.shown = shown);
        self.exchange.progress.notify_waiters();
    }

    /// Call this before the last message goes out, so that a restart can tell whether it arrived.
    pub async fn send(&self, digest: u64) {
        self.advance(|record| record.send(digest));
        let _ = timeout(RECORD_PATIENCE, self.exchange.store.try_to_settle()).await;
        self.exchange.progress.notify_waiters();
    }

    pub(super) fn is_current(&self) -> bool {
        *self.exchange.current.borrow() == self.number
    }

    /// An attempt that has been replaced moves its exchange no further.
    pub(super) fn advance(&self, transition: impl FnOnce(&mut Record)) {
        if self.is_current() {
            self.exchange.change(transition);
        }
    }

    /// For a transition that a restart need not know of.
    pub(super) fn advance_in_memory(&self, transition: impl FnOnce(&mut Record)) {
        if self.is_current() {
            transition(&mut self.exchange.state().record);
        }
    }

    pub(super) fn moved(&self, to: Caller, shown: Shown) {
        self.exchange.change(|record| record.move_to_dm(shown));
        self.exchange
            .state()
            .attempts
            .iter_mut()
            .for_each(|it| it.caller = to);
    }

    pub(super) async fn until_replaced(&self) {
        let _ = self
            .exchange
            .current
            .subscribe()
            .wait_for(|&now| now != self.number)
            .await;
    }
}

impl CancelSignal {
    pub async fn received(&mut self) -> Cancellation {
        let reason = self.0.wait_for(Option::is_some).await.map(|reason| *reason);
        match reason {
            Ok(Some(reason)) => reason,
            _ => pending().await,
        }
    }
}
