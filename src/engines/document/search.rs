//! Finds words in a document, whatever their case and however a line breaks between them.

use std::ops::Range;

use super::Document;

/// How much is shown on each side of what was found.
const AROUND: usize = 160;
/// The text is searched a window at a time, so that a search takes no memory to speak of.
const WINDOW: usize = 32 << 10;
/// A window reaches this far into its neighbours, which is more than the longest search.
const OVERLAP: usize = 2 << 10;

pub struct Passage {
    /// Where the words are.
    pub place: usize,
    pub line: usize,
    /// The words with what surrounds them.
    pub span: Range<usize>,
}

impl Document {
    /// The passages that hold `words` in that order, or else all of them near each other, and how
    /// often the words stand in the text. It starts at `from`, and returns at most `most`.
    pub fn find(&self, words: &str, from: usize, most: usize) -> (Vec<Passage>, usize) {
        let words = Vec::from_iter(words.split_whitespace().map(in_lower_case));
        let (Some(first), Some(longest)) = (words.first(), words.iter().max_by_key(|it| it.len()))
        else {
            return (Vec::new(), 0);
        };
        let text = self.text();
        let in_order = places(text, first, |window, at| {
            let mut words = words.iter();
            let rest = words.try_fold(&window[at..], |rest, it| rest.trim_start().strip_prefix(it));
            rest.is_some()
        });
        let near = places(text, longest, |window, at| {
            let near = &window[around(window, at, longest)];
            words.iter().all(|word| near.contains(word))
        });
        match passages(text, first, in_order, from, most) {
            (_, 0) => passages(text, longest, near, from, most),
            found => found,
        }
    }
}

/// Where `word` stands in `text`, if `holds` agrees. It is given a window in lower case, and the
/// place in that.
fn places(
    text: &str,
    word: &str,
    holds: impl Fn(&str, usize) -> bool,
) -> impl Iterator<Item = usize> {
    (0..text.len()).step_by(WINDOW).flat_map(move |start| {
        let shift = text.floor_char_boundary(start.saturating_sub(OVERLAP));
        let window = in_lower_case(&text[shift..text.ceil_char_boundary(start + WINDOW + OVERLAP)]);
        let found = window.match_indices(word).map(|(at, _)| at + shift);
        let own = found.filter(|place| (start..start + WINDOW).contains(place));
        Vec::from_iter(own.filter(|place| holds(&window, place - shift)))
    })
}

fn passages(
    text: &str,
    word: &str,
    places: impl Iterator<Item = usize>,
    from: usize,
    most: usize,
) -> (Vec<Passage>, usize) {
    let (mut passages, mut count) = (Vec::<Passage>::new(), 0);
    for place in places {
        count += 1;
        let is_shown = |last: &Passage| place + word.len() <= last.span.end;
        if place < from || passages.len() == most || passages.last().is_some_and(is_shown) {
            continue;
        }
        let (counted_to, line) = passages.last().map_or((0, 1), |it| (it.place, it.line));
        let line = line + text[counted_to..place].matches('\n').count();
        let span = around(text, place, word);
        passages.push(Passage { place, line, span });
    }
    (passages, count)
}

fn around(text: &str, place: usize, word: &str) -> Range<usize> {
    let start = text.floor_char_boundary(place.saturating_sub(AROUND));
    start..text.ceil_char_boundary(place + word.len() + AROUND)
}

/// Each character keeps its length, so that a place in the result is the same place in `text`.
fn in_lower_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = |character: char| {
        let lower = character.to_lowercase().next();
        lower.filter(|it| it.len_utf8() == character.len_utf8())
    };
    text.chars().map(|it| lower(it).unwrap_or(it)).collect()
}
