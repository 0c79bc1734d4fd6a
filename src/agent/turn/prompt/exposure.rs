//! What a prompt holds besides the asker's own words, before any tool has run.

use super::Background;
use crate::{
    agent::{File, Question, Task},
    base::{marked_names, store},
    people::history::PastTurn,
    tools::Exposure,
};

const RECENT_SECONDS: i64 = 3600;

/// `sent` is the part of the history that fits in the prompt.
pub fn of(request: &Question, background: &Background, sent: &[PastTurn]) -> Exposure {
    let asker = request.caller.asker.key();
    let turns = sent.iter().map(|turn| match turn.person == asker {
        true => Exposure::of_earlier_turn(
            turn.basis,
            store::now() - turn.at.as_second() < RECENT_SECONDS,
        ),
        false => Exposure::WRITING,
    });
    let files = request.all_files().map(|file| match file {
        File::Picture(_) => Exposure::MATERIAL,
        File::Document { .. } | File::Media(_) | File::Text { .. } => Exposure::WRITING,
        File::Unread(_) => Exposure::BACKGROUND,
    });
    let quotes = || request.quotes.iter();
    let mut quoted_pictures = quotes()
        .flat_map(|quote| &quote.files)
        .flat_map(File::pictures);
    let others = [
        (
            quotes().any(|quote| !quote.is_askers || quote.is_preview),
            Exposure::WRITING,
        ),
        (!request.overheard.is_empty(), Exposure::WRITING),
        // It is a screenshot or a kept picture that she sent.
        (
            quoted_pictures.any(|it| it.has_her_mark()),
            Exposure::of_kept_pictures(request.caller),
        ),
        (
            marked_names::all(request.text()).next().is_some(),
            Exposure::BACKGROUND,
        ),
        // The turn that made the offer had seen one, and a press covers only the words that were shown.
        (
            matches!(request.task, Task::Send(_)),
            Exposure::PRIVATE_PICTURE,
        ),
        (
            !background.listed_pictures.is_empty(),
            Exposure::of_kept_pictures(request.caller),
        ),
        (!background.earlier_writes.is_empty(), Exposure::BACKGROUND),
        (!background.game_state.is_empty(), Exposure::BACKGROUND),
        (!background.library_names.is_empty(), Exposure::BACKGROUND),
        (
            !background.kept_pictures.is_empty(),
            Exposure::PRIVATE_RETOLD,
        ),
    ];
    let others = others
        .into_iter()
        .filter_map(|(is_there, it)| is_there.then_some(it));
    turns
        .chain(files)
        .chain(others)
        .fold(Exposure::NONE, Exposure::and)
}
