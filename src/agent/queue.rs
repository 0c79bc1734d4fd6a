//! Turns in one conversation run in the order that they arrived; conversations run side by side.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, MaybeDone, maybe_done},
};
use tokio::sync::{Mutex as Turnstile, OwnedMutexGuard};

use super::TurnRequest;
use crate::base::access::{Asker, Conversation};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Conversation(Conversation),
    /// Turning screen pictures on and off, which must not wait behind a turn that is looking.
    ScreenSwitch,
    /// Counting a person's messages against their limits, so that it is the later that is refused.
    Admission(Asker),
}

impl Lane {
    pub fn of(request: &TurnRequest) -> Self {
        match request.screen_switch() {
            Some(_) => Self::ScreenSwitch,
            None => Self::Conversation(request.caller.conversation),
        }
    }
}

#[derive(Default)]
pub struct Queue(Mutex<HashMap<Lane, Weak<Turnstile<()>>>>);

/// A place in line. Dropping it gives the place up.
pub struct Ticket(MaybeDone<BoxFuture<'static, OwnedMutexGuard<()>>>);

impl Queue {
    /// Takes a place now, so that slow work before [`Ticket::wait`] cannot change the order.
    pub fn join(&self, lane: Lane) -> Ticket {
        let mut lanes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lanes.retain(|_, turnstile| turnstile.strong_count() > 0);
        let turnstile: Arc<_> = lanes.get(&lane).and_then(Weak::upgrade).unwrap_or_default();
        lanes.insert(lane, Arc::downgrade(&turnstile));

        // Tokio's mutex serves waiters in the order of their first poll.
        let mut waiting = maybe_done(tokio::task::unconstrained(turnstile.lock_owned()).boxed());
        (&mut waiting).now_or_never();
        Ticket(waiting)
    }
}

impl Ticket {
    /// The lane is then the caller's until the ticket is dropped.
    pub async fn wait(&mut self) {
        (&mut self.0).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_later_ticket_waits_even_if_its_holder_is_ready_first() {
        let queue = Queue::default();
        let [mut first, abandoned, mut second, mut third] =
            [(); 4].map(|()| queue.join(Lane::ScreenSwitch));
        drop(abandoned);
        let mut third = third.wait().boxed();
        first.wait().await;
        drop(first);
        assert!((&mut third).now_or_never().is_none());
        second.wait().await;
        drop(second);
        assert!(third.now_or_never().is_some());
    }
}
