//! What a front end can ask of an exchange. None of these waits before it has taken effect, so they
//! take effect in the order in which they came.

use std::sync::Arc;

use super::{
    accepted::AcceptedTurn,
    live::Exchange,
    record::{AfterDeletion, AfterEdit, AskedLine, Record, Shown, Standing},
    table,
};
use crate::{
    agent::{
        Agent, Attempt, Cancellation, Question, ShownUndo, Task, TurnError, turn::receipts::undo_of,
    },
    app::receipts,
    base::{
        access::{Asker, Caller, ChannelId, Conversation, ExchangeId, MessageId, ServerId},
        store::{self, Erasure, Weight},
    },
    people::{
        memory::Edit,
        offers,
        retention::{self, Edited, Revision},
        writes,
    },
};

/// Discord's clock is known to the second.
const CLOCK_SLACK: i64 = 2;

impl Agent {
    /// For a command, a press or the terminal.
    pub fn accept(self: &Arc<Self>, question: Question) -> AcceptedTurn {
        let attempt = question
            .accepts
            .as_ref()
            .map_or(Attempt::First, |_| Attempt::Offered);
        self.open(question, None, attempt)
    }

    /// For a message that she [`Agent::hears`].
    pub fn ask(
        self: &Arc<Self>,
        question: Question,
        line: AskedLine,
        attempt: Attempt,
    ) -> AcceptedTurn {
        self.open(question, Some(line), attempt)
    }

    fn open(
        self: &Arc<Self>,
        mut question: Question,
        line: Option<AskedLine>,
        attempt: Attempt,
    ) -> AcceptedTurn {
        self.read_order(&mut question);
        let has_stopped_others = question.calls_off() && self.stop_those_of(question.caller);
        let id = question
            .arrival
            .id
            .map_or_else(|| u64::from(rand::random::<u32>()) << 16, |id| id.0);
        let record = Record::new(ExchangeId(id), &question, line, attempt);
        let follows = self.latest_beside(&record);
        let exchange = self.exchanges.load(record);
        exchange.state().follows = follows;
        exchange.change(|_| ());
        AcceptedTurn::new(self, &exchange, question, has_stopped_others)
    }

    /// For a message that gets no answer of its own. A stop in it holds all the same.
    pub fn heed(&self, mut question: Question) {
        if self.hears(&question) {
            self.read_order(&mut question);
        } else if question.calls_off() {
            self.stop_those_of(question.caller);
        }
    }

    /// `question` is the message as it now reads. `None` if it needs no new answer.
    pub fn edit(
        self: &Arc<Self>,
        mut question: Question,
        line: AskedLine,
        was_missed: bool,
    ) -> Option<AcceptedTurn> {
        let exchange = self.holding(line.message);
        let record = exchange.as_ref().map(|it| it.record());
        let old = record.as_ref().and_then(|it| it.line(line.message));
        if old.is_some_and(|old| old.version == line.version) {
            return None;
        }
        let standing = record.as_ref().map(|it| it.standing);
        if standing == Some(Standing::Overheard) && !self.hears(&question) {
            question = question.as_a_follow_up();
        }
        let is_for_her = self.hears(&question) || standing == Some(Standing::TakenUp);
        // Without a record, nothing says whether an old edit has been obeyed.
        if is_for_her && (old.is_some() || !question.arrival.is_late()) {
            self.read_order(&mut question);
        }
        let edited = Edited {
            message: line.message,
            caller: question.caller,
            words: question.text().to_owned(),
            is_news: question.is_news(),
            has_lost_files: old
                .and_then(|old| old.attachments)
                .is_none_or(|had| Some(had) > line.attachments),
            stale_until: question
                .arrival
                .written_at
                .filter(|_| was_missed)
                .map_or(i64::MAX, |at| at + CLOCK_SLACK),
        };
        self.revise(Revision::Edited(edited), record.as_ref());
        let (exchange, record) = exchange.zip(record)?;
        if record.lines.len() > 1 {
            question.task = Task::Talk;
        }
        // An answer that changed long after the edit would go unseen.
        let may_answer_again = !(was_missed && question.arrival.is_late())
            && record.account.is_some()
            && self.latest_beside(&record) == Some(record.id);
        match exchange.change(|record| record.edit(line, &question, is_for_her, may_answer_again)) {
            AfterEdit::AnswerAgain => {
                // The owner may have turned screen pictures off since an edit that she missed.
                let attempt = match was_missed && question.screen_switch() == Some(true) {
                    true => Attempt::Missed,
                    false => Attempt::Edited,
                };
                return Some(self.again(&exchange, question, attempt));
            }
            AfterEdit::Stop => drop(exchange.cancel(Cancellation::Asked, |_| true)),
            AfterEdit::Nothing => {}
        }
        None
    }

    /// Returns the attempts that answer what is left of their questions, and the answers that have
    /// lost their Retry.
    pub fn delete(self: &Arc<Self>, messages: &[MessageId]) -> (Vec<AcceptedTurn>, Vec<Record>) {
        let mut hit: Vec<Arc<Exchange>> = Vec::new();
        for &message in messages {
            let exchange = self.holding(message);
            self.revise(
                Revision::Deleted(message),
                exchange.as_ref().map(|it| it.record()).as_ref(),
            );
            hit.extend(exchange.filter(|new| !hit.iter().any(|it| Arc::ptr_eq(it, new))));
        }
        let (mut attempts, mut retired) = (Vec::new(), Vec::new());
        for exchange in hit {
            retired.extend(take_retry(&exchange));
            let question = exchange.state().question.clone();
            match (exchange.change(|record| record.delete(messages)), question) {
                (AfterDeletion::AnswerTheRest, Some(question)) => {
                    attempts.push(self.again(&exchange, question, Attempt::Resumed))
                }
                (AfterDeletion::Cancel, _) => {
                    drop(exchange.cancel(Cancellation::Deleted, |_| true))
                }
                _ => {}
            }
        }
        (attempts, retired)
    }

    /// `question` says who asks, and the attempt reads the words.
    pub fn retry(
        self: &Arc<Self>,
        id: ExchangeId,
        question: Question,
    ) -> Result<AcceptedTurn, TurnError> {
        let exchange = self.exchange(id).filter(|it| it.record().can_retry);
        let exchange = exchange.ok_or_else(|| {
            TurnError::Plainly("I can retry only my last answer here; ask me again".to_owned())
        })?;
        Ok(self.again(&exchange, question, Attempt::Retried))
    }

    /// Goes on with one of the [`Agent::unfinished`], over the messages that it has `shown`.
    pub fn resume(
        self: &Arc<Self>,
        id: ExchangeId,
        mut question: Question,
        shown: Shown,
    ) -> Option<AcceptedTurn> {
        let exchange = self.abandoned(id)?;
        question.match_phrase(&self.services.persona);
        if exchange.change(|record| {
            record.shown = shown;
            record.lines.len()
        }) > 1
        {
            question.task = Task::Talk;
        }
        Some(self.again(&exchange, question, Attempt::Resumed))
    }

    /// Ends one of the [`Agent::unfinished`], whose answer turns out to have arrived.
    pub fn note_arrived(&self, id: ExchangeId, shown: Shown) {
        if let Some(exchange) = self.abandoned(id) {
            exchange.change(|record| {
                record.shown = shown;
                record.end();
            });
        }
    }

    /// Notes messages that need no answer, or have had one.
    pub fn dismiss(&self, channel: ChannelId, server: Option<ServerId>, messages: &[MessageId]) {
        let line = |&message: &MessageId| AskedLine {
            message,
            version: None,
            attachments: None,
            files: 0,
            earlier: None,
            is_recording: false,
        };
        if let Some(first) = messages.first() {
            let record = Record::ended(
                ExchangeId(first.0),
                Some(channel),
                server,
                messages.iter().map(line).collect(),
            );
            self.exchanges.load(record).change(|_| ());
        }
    }

    /// Stops one attempt, for its asker or the owner. `false` if it is over or is not theirs to stop.
    pub fn stop(&self, id: ExchangeId, by: Asker) -> bool {
        let may_stop = |caller: Caller| caller.asker == by || matches!(by, Asker::Owner(_));
        self.exchange(id)
            .is_some_and(|it| !it.cancel(Cancellation::Asked, may_stop).is_empty())
    }

    /// Erases a conversation, after cancelling its turns. A guest does so for their own turns only.
    pub async fn reset(&self, asker: Asker, conversation: Conversation) -> store::Result<Erasure> {
        let only = retention::whose_turns(asker);
        let covers = |caller: Caller| {
            caller.conversation == conversation && only.is_none_or(|only| caller.asker == only)
        };
        self.cancel_all(Cancellation::Reset, &covers).await;
        retention::reset(&self.services.store, asker, conversation).await
    }

    /// Erases a person's memory, after cancelling their turns, and returns a sentence that says so.
    pub async fn erase_memory(&self, asker: Asker) -> anyhow::Result<String> {
        self.cancel_all(Cancellation::Erased, &|caller| caller.asker == asker)
            .await;
        self.services.memory.edit(asker, Edit::Erase).await
    }

    pub fn record(&self, id: ExchangeId) -> Option<Record> {
        self.exchange(id).map(|it| it.record())
    }

    /// What can still be undone of an exchange's writes.
    pub fn undos(&self, id: ExchangeId) -> Vec<ShownUndo> {
        let receipts = self.services.store.glance(|db| receipts::read(db, id));
        receipts
            .unwrap_or_default()
            .iter()
            .filter_map(undo_of)
            .collect()
    }

    pub fn may_undo(&self, write: i64, asker: Asker) -> bool {
        self.services
            .store
            .glance(|db| writes::exchange_of(db, write, asker))
            .is_ok_and(|it| it.is_some())
    }

    /// Whether one of this person's Undo buttons still has something to take back.
    pub fn is_still_undoable(&self, write: i64, asker: Asker) -> bool {
        let exchange = self
            .services
            .store
            .glance(|db| writes::exchange_of(db, write, asker));
        exchange
            .ok()
            .flatten()
            .is_some_and(|id| self.undos(id).iter().any(|it| it.write == write))
    }

    /// Of the exchange that a message is part of.
    pub fn record_of(&self, message: MessageId) -> Option<Record> {
        self.holding(message).map(|it| it.record())
    }

    /// The exchanges that have no whole answer yet, and whether an attempt is at work on each.
    pub fn unfinished(&self) -> Vec<(Record, bool)> {
        let open = self
            .exchanges
            .find(table::unfinished, |it| it.is_open() && it.channel.is_some());
        open.iter()
            .map(|it| (it.record(), it.state().question.is_some()))
            .collect()
    }

    /// The oldest and the newest exchange in each channel, among others, oldest first.
    pub fn bounds(&self) -> Vec<Record> {
        self.services
            .store
            .write_when_possible(Weight::Routine, table::expire);
        let found = self
            .exchanges
            .find(table::bounds, |it| it.channel.is_some());
        found.iter().map(|it| it.record()).collect()
    }

    /// Only a channel's last answer can be retried. Returns those that could be until now.
    pub(super) fn take_retries(&self, channel: ChannelId) -> Vec<Record> {
        let is_here = |it: &Record| it.can_retry && it.shown.channel == Some(channel);
        let holders = self
            .exchanges
            .find(|db| table::with_retry_in(db, channel), is_here);
        holders.iter().filter_map(take_retry).collect()
    }

    fn again(
        self: &Arc<Self>,
        exchange: &Arc<Exchange>,
        question: Question,
        attempt: Attempt,
    ) -> AcceptedTurn {
        let id = exchange.change(|record| {
            record.again(attempt, &question);
            record.id
        });
        self.withdraw_offers(id);
        AcceptedTurn::new(self, exchange, question, false)
    }

    /// Finds the phrase that a message is. An order to stop looking holds from now.
    fn read_order(&self, question: &mut Question) {
        question.match_phrase(&self.services.persona);
        self.obey_stop(question);
    }

    /// Turns screen pictures off if the message says so, however long its answer has to wait.
    pub fn obey_stop(&self, question: &Question) {
        let turns_off = question.stops_looking() && !self.means_only_watches(question);
        if let (true, Ok(owner)) = (turns_off, question.caller.owner()) {
            self.services.screen_switch.turn_off(owner);
            if let Some(id) = question.arrival.id {
                self.is_latest_switch(id);
            }
        }
    }

    /// Tells every attempt under way, since any of them may have read the message.
    fn revise(&self, revision: Revision, asked_in: Option<&Record>) {
        for exchange in self.exchanges.in_memory() {
            exchange
                .revisions()
                .iter()
                .for_each(|it| it.push(revision.clone()));
        }
        self.services
            .store
            .write_when_possible(Weight::Protective, move |tx| revision.apply(tx));
        if let Some(record) = asked_in {
            self.withdraw_offers(record.id);
        }
    }

    pub(super) fn withdraw_offers(&self, id: ExchangeId) {
        self.services
            .store
            .write_when_possible(Weight::Protective, move |tx| {
                offers::withdraw_of_exchange(tx, id)
            });
    }

    /// Stops the asker's own attempts in this conversation, and returns whether there were any.
    fn stop_those_of(&self, by: Caller) -> bool {
        let stop = |exchange: &Arc<Exchange>| {
            // One that has moved to the DM can be stopped where it was asked too.
            let asked_here =
                exchange.record().channel.map(Conversation::Channel) == Some(by.conversation);
            exchange.cancel(Cancellation::Asked, |caller| {
                caller.asker == by.asker && (asked_here || caller.conversation == by.conversation)
            })
        };
        self.exchanges.in_memory().iter().flat_map(stop).count() > 0
    }

    /// Ends when none of those attempts can store anything more.
    async fn cancel_all(&self, reason: Cancellation, is_covered: &(dyn Fn(Caller) -> bool + Sync)) {
        let all = self.exchanges.in_memory();
        for signal in Vec::from_iter(all.iter().flat_map(|it| it.cancel(reason, is_covered))) {
            signal.closed().await;
        }
    }

    fn exchange(&self, id: ExchangeId) -> Option<Arc<Exchange>> {
        self.exchanges
            .find(|db| table::by_id(db, id), |it| it.id == id)
            .pop()
    }

    fn abandoned(&self, id: ExchangeId) -> Option<Arc<Exchange>> {
        self.exchange(id)
            .filter(|it| it.record().is_open() && it.state().question.is_none())
    }

    fn holding(&self, message: MessageId) -> Option<Arc<Exchange>> {
        self.exchanges
            .find(
                |db| table::holding(db, message),
                |it| it.line(message).is_some(),
            )
            .pop()
    }

    /// Its author's latest exchange in its channel.
    fn latest_beside(&self, record: &Record) -> Option<ExchangeId> {
        self.latest_of(&record.person, record.channel?)
    }

    pub(super) fn latest_of(&self, person: &str, channel: ChannelId) -> Option<ExchangeId> {
        let is_beside = |it: &Record| {
            it.channel == Some(channel) && it.person == person && !it.lines.is_empty()
        };
        let found = self
            .exchanges
            .find(|db| table::latest(db, channel, person), is_beside);
        found.last().map(|it| it.record().id)
    }
}

fn take_retry(exchange: &Arc<Exchange>) -> Option<Record> {
    let record = Some(exchange.record()).filter(|it| it.can_retry)?;
    exchange.change(|record| record.can_retry = false);
    Some(record)
}
