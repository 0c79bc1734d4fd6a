//! Turns in one conversation run in the order that they arrived; conversations run side by side.
//! The one exception is that the owner goes ahead of a guest whose files are slow to read.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

use crate::{
    agent::Question,
    base::access::{Asker, Caller, Conversation},
    tools::Action,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Conversation(Conversation),
    /// Turning screen pictures on and off, which must not wait behind a turn that is looking.
    ScreenSwitch,
    /// Orders for a picture of the screen, which mean the screen as it is now.
    Capture,
    /// Counting a person's messages against their limits, so that it is the later that is refused.
    Admission(Asker),
}

impl Lane {
    pub fn of(question: &Question, caller: Caller) -> Self {
        match question.order() {
            Some(Action::ScreenPictures(_)) => Self::ScreenSwitch,
            Some(
                Action::TakePicture
                | Action::RememberScreen { .. }
                | Action::SendScreenshot(_)
                | Action::SendMarked(_),
            ) => Self::Capture,
            _ => Self::Conversation(caller.conversation),
        }
    }
}

#[derive(Default)]
pub struct Queue(Mutex<HashMap<Lane, Weak<watch::Sender<Line>>>>);

/// The first place has the lane.
#[derive(Default)]
struct Line {
    places: Vec<Place>,
    issued: u64,
}

struct Place {
    number: u64,
    is_owners: bool,
    gives_way: bool,
}

/// A place in line. Dropping it gives the place up.
pub struct Ticket {
    line: Arc<watch::Sender<Line>>,
    number: u64,
}

impl Queue {
    /// The question's own place, and for a capture one more, since the next question may be about it.
    pub fn join_all(&self, question: &Question, caller: Caller) -> Vec<Ticket> {
        let own = Lane::of(question, caller);
        let held_up = (own == Lane::Capture).then_some(Lane::Conversation(caller.conversation));
        [own]
            .into_iter()
            .chain(held_up)
            .map(|lane| self.join(lane, caller.asker))
            .collect()
    }

    /// Takes a place now, so that slow work before [`Ticket::wait`] cannot change the order.
    pub fn join(&self, lane: Lane, asker: Asker) -> Ticket {
        let mut lanes = self.0.lock();
        lanes.retain(|_, line| line.strong_count() > 0);
        let line: Arc<_> = lanes.get(&lane).and_then(Weak::upgrade).unwrap_or_default();
        lanes.insert(lane, Arc::downgrade(&line));

        let mut number = 0;
        line.send_modify(|line| {
            line.issued += 1;
            number = line.issued;
            line.places.push(Place {
                number,
                is_owners: matches!(asker, Asker::Owner(_)),
                gives_way: false,
            });
            line.let_owner_pass();
        });
        Ticket { line, number }
    }
}

impl Line {
    /// Nothing behind a place that gives way has started, so all of it may be reordered.
    fn let_owner_pass(&mut self) {
        if let Some(at) = self.places.iter().position(|place| place.gives_way) {
            self.places[at..].sort_by_key(|place| !place.is_owners);
        }
    }
}

impl Ticket {
    /// The lane is then the caller's until the ticket is dropped or gives way.
    pub async fn wait(&mut self) {
        self.set_gives_way(false);
        let is_first = |line: &Line| line.places[0].number == self.number;
        let _ = self.line.subscribe().wait_for(is_first).await;
    }

    /// Runs `work`. If it outlasts `head_start`, the owner goes ahead until the next [`Self::wait`].
    pub async fn giving_way_after<T>(
        &mut self,
        head_start: Duration,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = pin!(work);
        if let Ok(done) = timeout(head_start, &mut work).await {
            return done;
        }
        self.set_gives_way(true);
        work.await
    }

    fn set_gives_way(&self, gives_way: bool) {
        self.line.send_if_modified(|line| {
            let own = line.places.iter_mut().find(|it| it.number == self.number);
            if let Some(own) = own {
                own.gives_way = gives_way;
            }
            line.let_owner_pass();
            gives_way
        });
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.line
            .send_modify(|line| line.places.retain(|place| place.number != self.number));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::base::access::UserId;

    #[tokio::test]
    async fn a_later_ticket_waits_even_if_its_holder_is_ready_first() {
        let queue = Queue::default();
        let [mut first, abandoned, mut second, mut third] =
            [(); 4].map(|()| queue.join(Lane::ScreenSwitch, Asker::Guest(UserId(1))));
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
