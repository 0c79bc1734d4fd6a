//! One turn: match a phrase or talk with the model, then store what was said.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;

use super::{Event, Events, Narrator, TurnError, TurnRequest, prompt, rounds};
use crate::{
    app::services::Services,
    base::text,
    people::{
        history::{self, NewTurn},
        memory::{Memory, MemoryState},
        retention,
    },
};

/// Runs one turn. Even a bug in it ends in an explanation.
pub async fn run(
    services: &Arc<Services>,
    request: &TurnRequest,
    events: &Events,
) -> Result<(), TurnError> {
    let stopped = |reason: &str| Err(TurnError::Plainly(reason.to_owned()));
    tokio::select! {
        biased;
        () = services.activity.time_is_up() => {
            stopped("I am shutting down and could not finish; ask again when I am back")
        }
        ended = AssertUnwindSafe(turn(services, request, events)).catch_unwind() => {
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
                text::sentence(mistake)
            )));
        }
    }
    let state = services.memory.state(request.caller).await?;
    let narrator = Narrator::new(services, request, &persona, events).await;
    let phrase = request.phrase.clone();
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
        typed: request.text().to_owned(),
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
