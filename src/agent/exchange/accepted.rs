//! One attempt on its way to an answer: admitted, queued, run, and perhaps moved to the DM.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender},
    oneshot,
};

use super::{
    conclusion::Conclusion,
    live::{AttemptHandle, CancelSignal, Exchange},
    queue::{Lane, Ticket},
    record::{Record, Standing},
    responder::{Relay, Responder},
};
use crate::{
    agent::{
        Agent, Attempt, Cancellation, Event, Events, Question, TurnError,
        question::reservation::Reservation,
        turn::{
            hooks::{Hooks, NoHooks},
            receipts::Steps,
            running::{Admission, Revisions, RunningTurn},
            steps,
        },
    },
    base::{access::Denied, priority::Priority, store},
    people::history::pictures::Originals,
};

const SERVER_OPENED: &str = "-# Friends in this server can now talk to me. /settings changes that.";
const SWITCHED_SINCE: &str = "That reached me late, and you may have switched screen pictures since, so I left them as they are. Say it again if you still want it.";

/// A guest's files may take this long before the owner's later messages go ahead of them.
const GUEST_HEAD_START: Duration = Duration::from_millis(200);
/// After this long, "in ten minutes" and the like no longer mean what they did.
const RESUMABLE_SECONDS: i64 = 15 * 60;

pub struct AcceptedTurn {
    agent: Arc<Agent>,
    handle: AttemptHandle,
    question: Question,
    attempt: Attempt,
    /// The first is its own. It holds up the others without waiting for them.
    tickets: Vec<Ticket>,
    signal: Option<CancelSignal>,
    revisions: Revisions,
    admission: Admission,
    reservation: Reservation,
    pub hooks: Arc<dyn Hooks>,
    /// It said "stop", and the attempts that it stopped say so.
    has_stopped_others: bool,
}

impl AcceptedTurn {
    /// Takes its place in line now, so that messages keep their order.
    pub(super) fn new(
        agent: &Arc<Agent>,
        exchange: &Arc<Exchange>,
        question: Question,
        has_stopped_others: bool,
    ) -> Self {
        let (record, revisions) = (exchange.record(), Revisions::default());
        let caller = question
            .caller_in_dm()
            .filter(|_| record.has_moved)
            .unwrap_or(question.caller);
        let (handle, signal) = exchange.open(caller, revisions.clone());
        if record.channel.is_some() {
            exchange.state().question = Some(question.clone());
            if record.lines.is_empty() {
                exchange.cancel(Cancellation::Deleted, |_| true);
            }
        }
        Self {
            agent: Arc::clone(agent),
            handle,
            attempt: record.attempt,
            tickets: agent.queue.join_all(&question, caller),
            // A switch is confirmed whatever is stopped or erased meanwhile.
            signal: question.screen_switch().is_none().then_some(signal),
            question,
            revisions,
            admission: Admission::default(),
            reservation: Reservation::default(),
            hooks: Arc::new(NoHooks),
            has_stopped_others,
        }
    }

    pub fn handle(&self) -> &AttemptHandle {
        &self.handle
    }

    /// Ends in one answer or one explanation, unless a later attempt takes its place.
    pub async fn answer(mut self, responder: &mut impl Responder) {
        let (handle, priority) = (
            self.handle.clone(),
            Priority::of(self.question.caller.asker),
        );
        let given_up = async {
            handle.until_replaced().await;
            handle.exchange.until_stuck().await;
        };
        let is_over = self.has_stopped_others
            || tokio::select! {
                biased;
                is_over = priority.scope(Box::pin(self.admit_and_run(responder))) => is_over,
                () = given_up => false,
            };
        if handle.is_current() {
            handle.exchange.state().question = None;
        }
        if is_over {
            handle.advance(Record::end);
        }
        let store = self.agent.services.store.clone();
        drop(self);
        // The process may be about to end.
        let _ = store.try_to_settle().await;
    }

    /// Answers by passing the events on.
    pub async fn relay(self, events: UnboundedSender<Event>) -> Result<(), TurnError> {
        let mut relay = Relay::new(events);
        self.answer(&mut relay).await;
        relay.ended
    }

    /// Returns false if the answer may still be wanted, and has not arrived.
    async fn admit_and_run(&mut self, responder: &mut impl Responder) -> bool {
        let admitted = self.agent.admit(&self.question).await;
        let _pen = Arc::clone(&self.handle.exchange.pen).lock_owned().await;
        responder.start();
        let prepared = match admitted {
            Ok(admission) => {
                self.admission = admission;
                self.handle.advance_in_memory(Record::admit);
                if admission.opened_server {
                    responder.apply(Event::Notice(SERVER_OPENED.to_owned()));
                }
                self.prepare(responder).await
            }
            Err(refusal) => Err(refusal),
        };
        if let (true, Some(caller)) = (self.handle.record().has_moved, self.question.caller_in_dm())
        {
            self.question = self.question.moved_to(caller);
        }
        let mut in_dm = match self.run(prepared, responder).await {
            Ok(is_over) => return is_over,
            Err(in_dm) => in_dm,
        };
        in_dm.start();
        self.run(Ok(()), &mut in_dm).await.unwrap_or(true)
    }

    /// Waits for its place, and only then reads its messages and fetches their files.
    async fn prepare(&mut self, responder: &mut impl Responder) -> Result<(), TurnError> {
        let (agent, mut signal) = (Arc::clone(&self.agent), self.signal.take());
        let prepared = tokio::select! {
            biased;
            // The turn itself then explains that she is shutting down.
            () = agent.services.activity.time_is_up() => Ok(()),
            reason = cancelled(&mut signal) => Err(reason.into()),
            prepared = self.read(responder) => prepared,
        };
        self.signal = signal;
        prepared
    }

    async fn read(&mut self, responder: &mut impl Responder) -> Result<(), TurnError> {
        if self.attempt == Attempt::Resumed
            && store::now() - self.handle.record().at > RESUMABLE_SECONDS
        {
            return Err(TurnError::Interrupted);
        }
        let (is_owners, persona) = (
            self.question.caller.owner().is_ok(),
            &self.agent.services.persona,
        );
        // The owner's recording is heard before the wait, since it may be an order that must not wait.
        let was_heard = is_owners && responder.listen(&mut self.question, persona).await?;
        if let Some(on) = self.question.screen_switch() {
            return self.check_switch(on, was_heard);
        }
        if was_heard {
            self.agent.obey_stop(&self.question);
        }
        self.tickets[0].wait().await;
        self.begin();
        responder.read(&mut self.question).await?;
        if is_owners {
            responder
                .enclose(&mut self.question, self.admission.answers_everything)
                .await?;
            play_media(&self.agent, &mut self.question, responder).await;
            return Ok(());
        }
        let Self {
            agent,
            question,
            tickets,
            reservation,
            admission,
            ..
        } = self;
        let fetch = async {
            let (store, has_files) = (&agent.services.store, responder.has_files());
            *reservation =
                Reservation::wait(store, question.caller.conversation, has_files).await?;
            responder.listen(question, &agent.services.persona).await?;
            responder
                .enclose(question, admission.answers_everything)
                .await?;
            reservation.settle(question.preview_bytes());
            play_media(agent, question, responder).await;
            Ok(())
        };
        tickets[0].giving_way_after(GUEST_HEAD_START, fetch).await
    }

    /// A switch that is read late must not undo one that was sent after it.
    fn check_switch(&mut self, on: bool, was_heard: bool) -> Result<(), TurnError> {
        let is_latest = self
            .question
            .arrival
            .id
            .is_none_or(|id| self.agent.is_latest_switch(id));
        if (on && self.attempt.was_missed()) || (!is_latest && (on || was_heard)) {
            return Err(TurnError::Plainly(SWITCHED_SINCE.to_owned()));
        }
        if was_heard {
            // Its lane is known only now that its words are.
            self.tickets = self
                .agent
                .queue
                .join_all(&self.question, self.question.caller);
        }
        Ok(())
    }

    /// Takes in the lines that its author has sent while it waited.
    fn begin(&self) {
        let (exchange, mut last) = (&self.handle.exchange, self.handle.record().id);
        self.handle.advance_in_memory(Record::begin);
        self.revisions.clear();
        for next in self.agent.exchanges.in_memory() {
            if next.state().follows != Some(last) {
                continue;
            }
            let waiting = next.record();
            if !exchange.record().can_take(&waiting) {
                break;
            }
            exchange.change(|record| record.lines.extend(waiting.lines));
            next.change(Record::merge_away);
            next.supersede();
            last = waiting.id;
        }
    }

    /// Runs the turn and has it drawn. The error is the responder with which it goes on in the DM.
    async fn run<R: Responder>(
        &mut self,
        prepared: Result<(), TurnError>,
        responder: &mut R,
    ) -> Result<bool, R> {
        let (agent, handle, record) = (
            Arc::clone(&self.agent),
            self.handle.clone(),
            self.handle.record(),
        );
        // Even a refusal waits for its place, so that it does not come before an earlier answer.
        let prepared = tokio::select! {
            biased;
            reason = cancelled(&mut self.signal) => Err(reason.into()),
            () = self.tickets[0].wait() => prepared,
        };
        let will_run = prepared.is_ok();
        let exchange = self
            .question
            .accepts
            .as_ref()
            .and_then(|it| it.exchange)
            .unwrap_or(record.id);
        let (events, mut receiver) = Events::channel();
        let (steps, (end, ended)) = (
            Steps::new(&agent.services, exchange, &self.question, self.attempt),
            oneshot::channel(),
        );
        let Self {
            question,
            signal,
            tickets,
            revisions,
            attempt,
            admission,
            hooks,
            ..
        } = self;
        let question = &*question;
        let work = async {
            let turn = RunningTurn {
                agent: &agent,
                question,
                exchange,
                attempt: *attempt,
                admission: *admission,
                has_moved: record.has_moved,
                is_late: question.arrival.is_late(),
                revisions,
                events: &events,
                hooks: &**hooks,
                steps: &steps,
            };
            let mut originals = None;
            let result = match prepared {
                Ok(()) => (run_until_cancelled(&turn, signal).await).map(|it| originals = it),
                refused => refused,
            };
            revisions.store_again(&agent.services.store, question);
            if !matches!(result, Err(TurnError::Denied(Denied::NeedsPrivacy))) {
                *signal = None;
            }
            drop(events);
            let _ = end.send(result);
            let lane = Lane::of(question, question.caller);
            let is_going_out = lane == Lane::Conversation(question.caller.conversation)
                && handle.exchange.makes_progress().await;
            // They are stored while the answer travels, and before the next turn can want them.
            drop(originals);
            if is_going_out {
                handle.exchange.until_stuck().await;
            }
            tickets.clear();
            pending().await
        };
        let draw = async {
            if record.standing == Standing::Overheard {
                if !is_taken_up(&mut receiver, responder).await {
                    responder.ignore();
                    // Its tokens stay charged, but its author has asked nothing.
                    if let Some(counted) = admission.guest_turn {
                        counted.leave_uncounted(&agent.services.store);
                    }
                    return Ok(true);
                }
                handle.advance(Record::take_up);
            }
            if let (true, Some(channel)) = (will_run, record.shown.channel) {
                responder.retire(agent.take_retries(channel));
            }
            if will_run {
                responder.follow(question, receiver).await;
            }
            let result = ended.await.unwrap_or(Err(Cancellation::Replaced.into()));
            let attempt = Conclusion {
                agent: &agent,
                handle: &handle,
                question,
                steps: &steps,
                admission: *admission,
            };
            attempt.conclude(result, responder).await
        };
        let moved = tokio::select! {
            biased;
            never = work => never,
            drawn = draw => drawn,
        };
        moved.map_err(|(in_dm, caller)| {
            (self.question, self.attempt) = (self.question.moved_to(caller), Attempt::Moved);
            // The channel does not wait for the private answer.
            self.tickets = agent.queue.join_all(&self.question, caller);
            in_dm
        })
    }
}

/// A follow-up shows no sign of it, since it may not be meant for her.
async fn play_media(agent: &Agent, question: &mut Question, responder: &mut impl Responder) {
    if question.awaits_playing() {
        let is_a_follow_up = question.is_a_follow_up();
        let playing = Box::pin(question.play_media(&agent.services.voice));
        match is_a_follow_up {
            true => playing.await,
            false => responder.while_listening(playing).await,
        }
    }
}

/// Draws nothing until the model answers a follow-up, or calls a tool for it.
async fn is_taken_up(
    events: &mut UnboundedReceiver<Event>,
    responder: &mut impl Responder,
) -> bool {
    while let Some(event) = events.recv().await {
        let is_taken_up = match &event {
            Event::Text(text) => !text.is_empty(),
            other => matches!(
                other,
                Event::Status(_) | Event::Writing | Event::ToolUsed(_)
            ),
        };
        responder.apply(event);
        if is_taken_up {
            return true;
        }
    }
    false
}

/// A write under way is finished first, so that its receipt shows.
async fn run_until_cancelled(
    turn: &RunningTurn<'_>,
    signal: &mut Option<CancelSignal>,
) -> Result<Option<Originals>, TurnError> {
    let interrupted = async {
        let reason = cancelled(signal).await;
        turn.events.until_interruptible().await;
        reason
    };
    tokio::select! {
        biased;
        reason = interrupted => Err(reason.into()),
        result = Box::pin(steps::run(turn)) => result,
    }
}

async fn cancelled(signal: &mut Option<CancelSignal>) -> Cancellation {
    match signal {
        Some(signal) => signal.received().await,
        None => pending().await,
    }
}
