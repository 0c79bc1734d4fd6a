//! One turn: obey an order or talk with the model, then store what was said.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use super::{
    narrator::Narrator,
    orders, own_photos, posting,
    rounds::{self, Answered},
    running::RunningTurn,
};
use crate::{
    agent::{Attempt, Event, TurnError},
    base::{
        access::MessageId,
        store::{self, note_erasure},
        text,
    },
    people::{
        history::{self, NewTurn, pictures::Originals},
        memory::{Memory, MemoryState, Photo},
        retention,
    },
};

const SCREEN_OFF: &str = "Screen pictures are off. \"Turn on screen pictures\" allows them again.";

/// Runs one turn. Even a bug in it ends in an explanation.
pub async fn run(turn: &RunningTurn<'_>) -> Result<Option<Originals>, TurnError> {
    let stopped = |reason: &str| Err(TurnError::Plainly(reason.to_owned()));
    tokio::select! {
        biased;
        () = turn.agent.services.activity.time_is_up() => {
            stopped("I am shutting down and could not finish; ask again when I am back")
        }
        ended = AssertUnwindSafe(answer(turn)).catch_unwind() => {
            ended.unwrap_or_else(|_| stopped("something broke inside me; the log has the details"))
        }
    }
}

async fn answer(turn: &RunningTurn<'_>) -> Result<Option<Originals>, TurnError> {
    let (services, request, events) = (&turn.agent.services, turn.question, turn.events);
    if request.order().is_none() && request.stops_looking() {
        if let Some(ended) = turn.agent.end_watches_for(request) {
            turn.steps.note_unstored(ended);
        } else if !services.settings().await?.screen {
            turn.steps.note_unstored(SCREEN_OFF.to_owned());
        }
    }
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
    let (mut answered, photos) = match request.order().cloned() {
        Some(action) => {
            let obeyed = orders::obey(action, turn, &persona, narrator);
            (Answered::new(request, obeyed.await?), Vec::new())
        }
        None => {
            let _answering = services.begin_answer();
            let (answered, photos) = tokio::join!(
                rounds::converse(turn, &persona, narrator),
                own_photos::gather(services, request, state)
            );
            (answered?, photos)
        }
    };
    let accepted = request
        .accepts
        .as_ref()
        .map(|it| format!("(They accepted: {})", it.described));
    let offered = turn
        .agent
        .make_offers(Vec::from_iter(posting::offer(turn)), turn)
        .await;
    answered.answer =
        text::paragraphs([answered.answer].into_iter().chain(accepted).chain(offered));

    // They still get their answer if this fails.
    let remembered = remember(turn, answered, photos, state).await;
    Ok(remembered.unwrap_or_else(|error| {
        tracing::error!("a turn was not added to the history: {error}");
        None
    }))
}

/// Stores the turn in the place of its earlier answer, and queues its write-back, unless the person
/// has erased something since `state`.
async fn remember(
    turn: &RunningTurn<'_>,
    answered: Answered,
    mut photos: Vec<(Option<MessageId>, Photo)>,
    state: MemoryState,
) -> store::Result<Option<Originals>> {
    let (question, store) = (turn.question, &turn.agent.services.store);
    if let (Some((_, photo)), Some(first)) = (photos.first_mut(), answered.pictures.first())
        && photo.hash == first.hash()
    {
        photo.labels = answered.labels;
    }
    let receipts = turn
        .steps
        .for_history()
        .await?
        .into_iter()
        .map(|it| format!("({it})"));
    let stored = NewTurn {
        caller: question.caller,
        speaker: question.speaker.clone(),
        lines: question.lines.clone(),
        channel: question.arrival.channel,
        quoted: answered.quoted,
        enclosed: answered.enclosed,
        answer: text::paragraphs([answered.answer].into_iter().chain(receipts)),
        basis: answered.basis,
        pictures: answered.pictures,
        documents: answered.documents,
    };
    let (is_news, replaced) = (question.is_news(), turn.replaced());
    let was_edited = turn.attempt == Attempt::Edited;
    let write = store.write(move |tx| {
        let person = stored.caller.asker.key();
        if MemoryState::read(tx, &person)?.erasures != state.erasures {
            return Ok((false, Vec::new()));
        }
        // Her earlier answer may repeat words that the edit took out.
        let has_erased = history::messages::erase_answers(tx, &replaced)? && was_edited;
        if has_erased {
            note_erasure(tx, &person, None)?;
        }
        let rows = history::append(tx, &stored)?;
        // With `history-days` at 0, this removes the turn at once.
        retention::expire(tx)?;
        for line in stored.lines.iter().filter(|_| is_news) {
            let sent = photos.extract_if(.., |(message, _)| {
                message.is_none() || *message == line.message
            });
            Memory::enqueue(
                tx,
                stored.caller,
                line,
                &Vec::from_iter(sent.map(|(_, photo)| photo)),
            )?;
        }
        Ok((has_erased, rows))
    });
    let (has_erased, rows) = write.await?;
    let originals = Originals::new(store, question.caller, rows);
    if has_erased {
        // Nobody waits for word of this, and background work finishes what is left.
        let _ = store.finish_erasures().await;
    }
    Ok(originals)
}
