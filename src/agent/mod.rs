//! A turn: a front end gives a [`TurnRequest`], and draws the [`Event`]s that come back.

mod audio_tags;
mod calls;
mod composition;
mod event;
mod fallback;
mod footer;
mod keep_request;
mod narrator;
mod phrase;
mod prompt;
mod queue;
mod request;
mod rounds;
mod trial;
pub mod visual_context;

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;

pub use composition::{Card, CardKind};
pub use event::{Answer, Event, Events, Step};
use narrator::Narrator;
use phrase::Phrase;
pub use queue::{Lane, Queue, Ticket};
pub use request::{File, Quote, TurnRequest};
pub use trial::{LeftOut, Trace, Trial};

use crate::{
    app::services::Services,
    base::{access::Place, store::StoreError},
    engines::model::ModelError,
    people::{
        guests::GuestRefusal,
        history::{self, NewTurn},
        memory::{Memory, MemoryState},
        retention,
    },
    tools::ToolError,
};

/// Why a turn has no answer.
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    /// The owner reached for something private in a shared place: start again in their DM.
    #[error("that is private, so it waits for the owner's DM")]
    NeedsPrivacy,
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Guest(#[from] GuestRefusal),
    #[error(
        "today's spending has reached its limit of ${0:.2}; my owner can raise it with `magpie settings set daily-spend`"
    )]
    Spent(f64),
    /// A reason that anyone may read.
    #[error("{0}")]
    Plainly(String),
}

impl From<ToolError> for TurnError {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::NeedsPrivacy => Self::NeedsPrivacy,
            other => Self::Plainly(other.to_string()),
        }
    }
}

impl TurnError {
    /// What to tell the asker. Hosts and a server's own words are for the owner, in private.
    pub fn explain(&self, request: &TurnRequest) -> String {
        let caller = request.caller;
        match self {
            Self::Model(error) if caller.owner().is_err() => error.for_guests().to_owned(),
            Self::Model(error) if caller.place() == Place::Shared => {
                format!("{} `magpie doctor` names the cause.", error.for_guests())
            }
            other => crate::base::text::sentence(&other.to_string()),
        }
    }
}

/// Runs one turn. Even a bug in it ends in an explanation.
pub async fn run(
    services: &Arc<Services>,
    request: &TurnRequest,
    events: Events,
) -> Result<(), TurnError> {
    let stopped = |reason: &str| Err(TurnError::Plainly(reason.to_owned()));
    tokio::select! {
        biased;
        () = services.activity.time_is_up() => {
            stopped("I am shutting down and could not finish; ask again when I am back")
        }
        ended = AssertUnwindSafe(turn(services, request, &events)).catch_unwind() => {
            ended.unwrap_or_else(|_| stopped("something broke inside me; the log has the details"))
        }
    }
}

async fn turn(
    services: &Arc<Services>,
    request: &TurnRequest,
    events: &Events,
) -> Result<(), TurnError> {
    request.check(events)?;
    let persona = services.persona.load().await;
    if let Some(mistake) = &persona.mistake {
        tracing::warn!("{mistake}");
        if request.caller.owner_in_private().is_ok() {
            events.send(Event::Notice(format!(
                "I am using my last good persona, because of {}",
                crate::base::text::sentence(mistake)
            )));
        }
    }
    let state = services.memory.state(request.caller).await?;
    let narrator = Narrator::new(services, request, &persona, events).await;
    let phrase = request.phrase();
    let is_an_order = phrase.is_some();
    let answer = match phrase {
        Some((owner, phrase)) => {
            phrase
                .obey(owner, services, request, &persona, events, narrator)
                .await?
        }
        None => rounds::converse(services, request, &persona, events, narrator).await?,
    };
    remember(services, request, answer, is_an_order, state).await;
    Ok(())
}

/// Stores the turn and queues its write-back, unless the person erased something since `state`.
/// They still get their answer if this fails.
async fn remember(
    services: &Services,
    request: &TurnRequest,
    answer: String,
    is_an_order: bool,
    state: MemoryState,
) {
    let turn = NewTurn {
        caller: request.caller,
        speaker: request.speaker.clone(),
        typed: request.text.clone(),
        enclosed: prompt::enclosures(request),
        answer,
        pictures: request.shared_pictures(),
    };
    let stored = services.store.write(move |tx| {
        if MemoryState::read(tx, &turn.caller.asker.key())?.erasures != state.erasures {
            return Ok(());
        }
        history::append(tx, &turn)?;
        // With `history-days` at 0, this removes the turn at once.
        retention::expire(tx)?;
        Memory::enqueue(tx, turn.caller, if is_an_order { "" } else { &turn.typed })
    });
    if let Err(error) = stored.await {
        tracing::error!("a turn was not added to the history: {error}");
    }
}
