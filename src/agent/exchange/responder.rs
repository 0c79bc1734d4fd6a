//! A front end's side of one attempt: fetching what its messages hold, and drawing its answer.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::record::{Record, Shown};
use crate::{
    agent::{Event, Question, TurnError},
    people::persona::PersonaFiles,
};

pub enum Ending {
    Answered,
    /// There is no answer, for this reason.
    Stopped(TurnError),
    /// The answer comes in the DM, as this line says.
    Moved(&'static str),
    /// The question is gone, so its drafts go too.
    Withdrawn,
}

pub trait Responder: Sized {
    /// No earlier attempt is writing the answer's messages any more.
    fn start(&mut self) {}

    /// Sets the words of its recording, and returns whether it has one.
    async fn listen(&mut self, _: &mut Question, _: &PersonaFiles) -> Result<bool, TurnError> {
        Ok(false)
    }

    /// Its place has come. Sets the words of its messages, as they now stand.
    async fn read(&mut self, _: &mut Question) -> Result<(), TurnError> {
        Ok(())
    }

    /// Whether there is anything to download.
    fn has_files(&self) -> bool {
        false
    }

    /// Adds the files and quoted messages that the question does not hold yet.
    async fn enclose(
        &mut self,
        _: &mut Question,
        _answers_everything: bool,
    ) -> Result<(), TurnError> {
        Ok(())
    }

    /// Shows that she is busy until `work` ends.
    async fn while_listening(&mut self, work: impl Future<Output = ()>) {
        work.await;
    }

    /// The model has left a follow-up alone. Nothing is drawn.
    fn ignore(&self) {}

    /// Takes the Retry button off these earlier answers.
    fn retire(&self, _: Vec<Record>) {}

    /// Adds an event to the answer without drawing it.
    fn apply(&mut self, event: Event);

    /// Draws the turn until its events end.
    async fn follow(&mut self, _: &Question, mut events: UnboundedReceiver<Event>) {
        while let Some(event) = events.recv().await {
            self.apply(event);
        }
    }

    /// It is called once. Returns false if the answer did not arrive, and may if it is tried again.
    async fn finish(&mut self, question: &Question, ending: Ending) -> bool;

    /// A responder in the asker's DM, with the message that proved that DM open.
    async fn open_dm(&self, _: &Question) -> Option<(Self, Shown)> {
        None
    }
}

/// Passes the events on, for a front end that draws from a loop of its own.
pub struct Relay {
    events: UnboundedSender<Event>,
    pub ended: Result<(), TurnError>,
}

impl Relay {
    pub fn new(events: UnboundedSender<Event>) -> Self {
        Self {
            events,
            ended: Ok(()),
        }
    }
}

impl Responder for Relay {
    fn apply(&mut self, event: Event) {
        // A front end that has stopped listening does not stop the turn.
        let _ = self.events.send(event);
    }

    async fn finish(&mut self, _: &Question, ending: Ending) -> bool {
        if let Ending::Stopped(error) = ending {
            self.ended = Err(error);
        }
        true
    }
}
