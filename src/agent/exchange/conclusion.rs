//! The end of an attempt: its receipts, its Retry button, and its move to the DM.

use super::{
    live::AttemptHandle,
    responder::{Ending, Responder},
};
use crate::{
    agent::{
        Agent, Cancellation, Event, Question, TurnError,
        turn::{receipts::Steps, running::Admission},
    },
    base::{
        access::{Caller, Denied, ExchangeId},
        store::Weight,
    },
    people::writes,
};

const MOVED: &str = "That is private, so I am answering in your DM.";

/// What is left to do when a turn has stopped.
pub struct Conclusion<'a> {
    pub agent: &'a Agent,
    pub handle: &'a AttemptHandle,
    pub question: &'a Question,
    pub steps: &'a Steps,
    pub admission: Admission,
}

impl Conclusion<'_> {
    /// Has the answer or the explanation sent, and returns whether the exchange is over. The error is
    /// the responder and the caller with which it goes on in the DM.
    pub async fn conclude<R: Responder>(
        &self,
        mut result: Result<(), TurnError>,
        responder: &mut R,
    ) -> Result<bool, (R, Caller)> {
        let (record, store) = (self.handle.record(), &self.agent.services.store);
        if !self.handle.is_current() {
            if let (true, Some(counted)) = (record.lines.is_empty(), self.admission.guest_turn)
                && let Err(error) = counted.give_back(store).await
            {
                tracing::warn!("a guest's lines were counted as several turns: {error}");
            }
            return Ok(false);
        }
        if let Err(TurnError::Denied(Denied::NeedsPrivacy)) = result {
            responder.apply(Event::Restarted);
            self.move_to_dm(record.id, responder).await?;
            let outcome = if self.steps.has_written().await {
                "I went no further"
            } else {
                "I did nothing"
            };
            result = Err(TurnError::Plainly(format!(
                "That is private, and I could not DM you, so {outcome}. Allow DMs from this server, or use /ask."
            )));
        }
        if let Err(TurnError::Cancelled(_)) = result {
            self.agent.withdraw_offers(record.id);
        }
        // A refused attempt has changed nothing, and the earlier answer has the receipts.
        let is_refused = matches!(result, Err(TurnError::Guest(_))) && record.shown.whole > 0;
        let rows = if is_refused {
            Vec::new()
        } else {
            self.steps.events().await
        };
        let has_receipts = rows
            .iter()
            .any(|row| matches!(row, Event::Step(step) if step.done));
        rows.into_iter().for_each(|row| responder.apply(row));
        let can_retry = match &result {
            Ok(()) => !self.steps.has_offers(),
            Err(error) => matches!(
                error,
                TurnError::Model(_)
                    | TurnError::Store(_)
                    | TurnError::Interrupted
                    | TurnError::Cancelled(Cancellation::Asked)
            ),
        };
        if can_retry && self.question.order().is_none() && !record.lines.is_empty() {
            // It is stored with the answer that carries the button.
            self.handle
                .advance_in_memory(|record| record.can_retry = true);
            responder.apply(Event::Retry(record.id));
        }
        let ending = match result {
            Ok(()) => Ending::Answered,
            Err(TurnError::Cancelled(Cancellation::Deleted)) if !has_receipts => Ending::Withdrawn,
            Err(error) => Ending::Stopped(error),
        };
        Ok(responder.finish(self.question, ending).await)
    }

    /// Returns only if the DM is closed. It is proved open before anything private runs.
    async fn move_to_dm<R: Responder>(
        &self,
        id: ExchangeId,
        responder: &mut R,
    ) -> Result<(), (R, Caller)> {
        let Some(caller) = self.question.caller_in_dm() else {
            return Ok(());
        };
        let Some((in_dm, shown)) = responder.open_dm(self.question).await else {
            return Ok(());
        };
        // The channel has heard nothing of this attempt's writes, so they move with it.
        let after = self.steps.last_earlier_write;
        self.agent
            .services
            .store
            .write_when_possible(Weight::Protective, move |tx| {
                writes::make_private(tx, id, after)
            });
        responder.finish(self.question, Ending::Moved(MOVED)).await;
        self.handle.moved(caller, shown);
        Err((in_dm, caller))
    }
}
