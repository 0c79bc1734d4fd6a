//! Cuts an answer into sentences to speak, while it is still being written.
//!
//! The whole text is cut afresh each time, by rules that never move an earlier cut, so the
//! sentences are the same however the stream was split.

use std::collections::HashMap;

use super::speakable;

/// Making a sentence takes time in step with its length, and nothing plays during the first.
const LONGEST_FIRST: usize = 70;
const LONGEST: usize = 250;
/// A shorter clause would be over before the rest was ready.
const SHORTEST_CLAUSE: usize = 16;
const ABBREVIATIONS: [&str; 22] = [
    "approx", "ca", "capt", "cf", "cmdr", "dept", "dr", "fig", "gen", "inc", "jr", "lt", "ltd",
    "mr", "mrs", "ms", "mt", "prof", "sr", "st", "vol", "vs",
];
const CLOSERS: [char; 7] = ['"', '\'', '”', '’', '»', ')', '」'];

#[derive(Default)]
pub struct Sentences {
    /// How often each sentence has been given out, by its letters alone.
    given: HashMap<String, usize>,
}

impl Sentences {
    /// Whether it stops at a sentence's end. A number's dot may yet be a decimal point.
    pub fn seems_whole(text: &str) -> bool {
        let last = text.split_whitespace().next_back().unwrap_or_default();
        let last = last.trim_end_matches(CLOSERS);
        ends_sentence(last) && !last.trim_end_matches('.').ends_with(char::is_numeric)
    }

    /// The whole sentences that were not given before. With `is_final`, the last one counts as
    /// whole; more text may still follow, as it does after a tool call.
    pub fn next_from(&mut self, all_text_so_far: &str, is_final: bool) -> Vec<String> {
        let mut seen = HashMap::new();
        let mut sentences = cut(all_text_so_far, is_final);
        sentences.retain(|sentence| {
            let letters: String = sentence.matches(char::is_alphanumeric).collect();
            let count: &mut usize = seen.entry(letters.clone()).or_default();
            *count += 1;
            let given = self.given.entry(letters).or_default();
            let is_new = *count > *given;
            *given = (*given).max(*count);
            is_new
        });
        sentences
    }
}

fn cut(markdown: &str, is_final: bool) -> Vec<String> {
    // The last word may yet grow into a decimal, an address or a mark. Some scripts have no spaces.
    let settled = match is_final {
        true => markdown,
        false => markdown.trim_end_matches(|c: char| !c.is_whitespace() && !is_wide_mark(c)),
    };
    let lines = speakable::lines(settled);
    let mut sentences = Vec::new();
    for (line, number) in lines.iter().zip(1..) {
        let is_whole = is_final || number < lines.len() || settled.ends_with('\n');
        let mut rest = line.as_str();
        while !rest.is_empty() {
            let end = next_cut(rest, sentences.is_empty());
            let Some(end) = end.or(is_whole.then_some(rest.len())) else {
                break;
            };
            if rest[..end].contains(char::is_alphanumeric) {
                sentences.push(rest[..end].trim().to_owned());
            }
            rest = rest[end..].trim_start();
        }
    }
    sentences
}

/// Where the first sentence of `text` ends, or where to break it if it is too long.
fn next_cut(text: &str, is_first: bool) -> Option<usize> {
    let (mut end, mut length) = (0, 0);
    let (mut first_clause, mut last_clause) = (None, None);
    for piece in text.split_inclusive(|c| c == ' ' || is_wide_mark(c)) {
        let word = piece.trim_end();
        let grown = length + word.chars().count();
        if is_first && grown > LONGEST_FIRST && first_clause.is_some() {
            return first_clause;
        }
        if grown > LONGEST {
            let inside_word = || text.char_indices().nth(LONGEST).map(|(at, _)| at);
            return last_clause
                .or(Some(end).filter(|&end| end > 0))
                .or_else(inside_word);
        }
        (end, length) = (end + piece.len(), grown + 1);
        let word = word.trim_end_matches(CLOSERS);
        if ends_sentence(word) {
            return Some(end);
        }
        if length > SHORTEST_CLAUSE && word.ends_with([',', ';', ':', '—', '–', '，', '、']) {
            last_clause = Some(end);
            first_clause = first_clause.or(last_clause);
        }
    }
    None
}

pub(super) fn ends_sentence(word: &str) -> bool {
    let Some(stem) = word.strip_suffix('.') else {
        return word.ends_with(['!', '?', '…', '。', '！', '？', '।', '؟']);
    };
    let stem = stem.trim_start_matches(|c: char| !c.is_alphanumeric());
    let is_initial =
        |part: &str| part.chars().count() == 1 && part.starts_with(char::is_alphabetic);
    let is_initials = stem != "I" && stem.split('.').all(is_initial);
    !is_initials && !ABBREVIATIONS.contains(&stem.to_lowercase().as_str())
}

/// Punctuation that no space follows.
fn is_wide_mark(character: char) -> bool {
    "。！？，、".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = "## Verdict 🎉\n\nDr. Osei paid **$3.50. Not more**, e.g. at [the U.S. shop. Really](https://a.example/b.c). \
        See https://a.example/x?y=1. Yes! Yes!\n```sh\nrm -rf build. now\n```\n1. Run `cargo test`\n2. Wait… then go\n\n\
        | Bird | Size |\n|---|---|\n| Wren | small |\n\n好的。再见";

    #[test]
    fn only_words_are_read_and_only_real_ends_end_a_sentence() {
        let sentences = [
            "Verdict",
            "Dr. Osei paid $3.50.",
            "Not more, e.g. at the U.S. shop.",
            "Really.",
            "See.",
            "Yes!",
            "Yes!",
            "Run cargo test",
            "Wait…",
            "then go",
            "Bird, Size,",
            "Wren, small,",
            "好的。",
            "再见",
        ];
        assert_eq!(Sentences::default().next_from(ANSWER, true), sentences);
    }

    #[test]
    fn the_same_words_are_spoken_once_however_the_stream_is_cut() {
        let letters = |sentences: Vec<String>| -> Vec<String> {
            let letters = |sentence: &String| sentence.matches(char::is_alphanumeric).collect();
            sentences.iter().map(letters).collect()
        };
        for step in 1..12 {
            let mut sentences = Sentences::default();
            let ends = ANSWER.char_indices().step_by(step).map(|(at, _)| at);
            let mut spoken: Vec<_> = ends
                .flat_map(|end| sentences.next_from(&ANSWER[..end], false))
                .collect();
            spoken.extend(sentences.next_from(ANSWER, true));
            assert_eq!(letters(spoken), letters(cut(ANSWER, true)), "{step}");
        }
    }

    #[test]
    fn a_long_first_sentence_starts_with_its_first_clause() {
        let long = "Well, that is a grey heron, standing very still in the shallow water by the old mill. ";
        let spoken = Sentences::default().next_from(&long.repeat(2), false);
        assert_eq!(spoken[0], "Well, that is a grey heron,");
        assert_eq!(spoken[2..], [long.trim()]);
    }

    #[test]
    fn no_sentence_is_endless() {
        for text in ["word ".repeat(200), "字".repeat(1000)] {
            let spoken = Sentences::default().next_from(&text, true);
            assert!(spoken.iter().all(|part| part.chars().count() <= LONGEST));
            assert_eq!(spoken.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }

    #[test]
    fn an_answer_that_replaces_reasoning_is_spoken_from_its_start() {
        let mut sentences = Sentences::default();
        assert_eq!(sentences.next_from("They want a bird. So", false).len(), 1);
        assert_eq!(sentences.next_from("A wren. It", false), ["A wren."]);
        assert_eq!(sentences.next_from("A wren. It sings", true), ["It sings"]);
    }

    #[test]
    fn a_pause_ends_a_sentence_only_at_a_real_end() {
        assert!(
            ["A heron.", "Is it 3?", "She said “go.”"].map(Sentences::seems_whole) == [true; 3]
        );
        assert!(["", "A heron", "It is 3.", "Ask Dr."].map(Sentences::seems_whole) == [false; 4]);
    }
}
