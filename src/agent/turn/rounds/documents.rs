//! Shares the model's context among the documents of one message.

use std::borrow::Cow;

use crate::{
    agent::{File, Question, turn::prompt::has_room},
    base::limits,
    engines::{document::Shelf, model::Capabilities},
};

/// What the history keeps of one turn's documents. More would push out the turns before it.
const TOKENS_IN_HISTORY: u32 = 4000;
const FRAMES_IN_SMALL_CONTEXT: usize = 4;

/// The request as this model is given it.
pub fn for_model(request: &Question, model: Capabilities) -> Cow<'_, Question> {
    let scans = match has_room(model) {
        true => limits::SCANNED_PAGES_AT_ONCE,
        false => 1,
    };
    // One frame stays for a model that cannot see, so that it and the asker are told so.
    let frames = match (model.vision, has_room(model)) {
        (true, true) => limits::CLIP_FRAMES,
        (true, false) => FRAMES_IN_SMALL_CONTEXT,
        (false, _) => 1,
    };
    fitted(
        request,
        Shelf::attached_tokens(model.context_tokens),
        scans,
        frames,
    )
}

/// The request as later turns are given it. `read_file` has the rest.
pub fn for_history(request: &Question, model: Capabilities) -> Cow<'_, Question> {
    let tokens = (model.context_tokens / 16).min(TOKENS_IN_HISTORY);
    fitted(request, tokens, limits::SCANNED_PAGES_AT_ONCE, 0)
}

pub fn shelf(request: &Question, model: Capabilities) -> Shelf {
    let mut shelf = Shelf::new(model.context_tokens);
    for file in request.all_files() {
        if let File::Document { excerpt, scans } = file {
            let document = excerpt.document.clone();
            if !excerpt.is_whole() || document.pages_to_see().len() > scans.len() {
                shelf.cut.push(document.name().to_owned());
            }
            shelf.documents.push(document);
        }
    }
    shelf
}

/// The shortest documents go in whole, and the others share what is left of `tokens` evenly.
fn fitted(
    request: &Question,
    mut tokens: u32,
    mut most_scans: usize,
    frames: usize,
) -> Cow<'_, Question> {
    let is_document = |file: &File| matches!(file, File::Document { .. });
    if !request.all_files().any(is_document) {
        return Cow::Borrowed(request);
    }
    let mut request = request.clone();
    let quoted = request.quotes.iter_mut().flat_map(|it| &mut it.files);
    let mut excerpts = Vec::new();
    for file in request.files.iter_mut().chain(quoted) {
        if let File::Document { excerpt, scans } = file {
            if excerpt.document.contents().clip.is_some() {
                let (all, kept) = (
                    scans.len(),
                    (scans.len() * frames).div_ceil(limits::CLIP_FRAMES),
                );
                let middle_of = |part: usize| scans[(2 * part + 1) * all / (2 * kept)].clone();
                *scans = (0..kept).map(middle_of).collect();
            } else {
                scans.truncate(most_scans);
                most_scans -= scans.len();
            }
            excerpts.push(excerpt);
        }
    }
    excerpts.sort_by_key(|excerpt| excerpt.document.text().len());
    for (left, excerpt) in (1..=excerpts.len() as u32).rev().zip(excerpts) {
        let share = tokens / left;
        excerpt.tokens = excerpt.document.tokens_within(share).unwrap_or(share);
        tokens -= excerpt.tokens;
    }
    Cow::Owned(request)
}
