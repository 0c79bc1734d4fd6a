//! Text to token ids: uncased BERT's clean-up, then WordPiece.
//!
//! The `tokenizers`, `tokie` and `kitoken` crates each take at least 30 ms to load this vocabulary,
//! which is most of a cold start.

use std::{collections::HashMap, fs, io, iter, path::Path};

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::{
    CodePointMapData,
    props::{GeneralCategory, GeneralCategoryGroup},
};

pub const MAX_TOKENS: usize = 512;
const MAX_WORD_CHARACTERS: usize = 100;
const UNKNOWN: usize = 100;
const START: usize = 101;
const END: usize = 102;

pub struct Tokenizer {
    ids: HashMap<String, usize>,
}

impl Tokenizer {
    pub fn load(path: &Path) -> io::Result<Self> {
        Ok(Self::new(fs::read_to_string(path)?.lines()))
    }

    fn new<'a>(pieces: impl Iterator<Item = &'a str>) -> Self {
        Self {
            ids: pieces.map(str::to_owned).zip(0..).collect(),
        }
    }

    pub fn encode(&self, text: &str) -> Vec<usize> {
        let text = spaced_words(text);
        let pieces = text
            .split_whitespace()
            .flat_map(|word| self.longest_pieces(word).unwrap_or(vec![UNKNOWN]));
        iter::once(START)
            .chain(pieces.take(MAX_TOKENS - 2))
            .chain([END])
            .collect()
    }

    fn longest_pieces(&self, mut word: &str) -> Option<Vec<usize>> {
        if word.chars().count() > MAX_WORD_CHARACTERS {
            return None;
        }
        let mut ids = Vec::new();
        while !word.is_empty() {
            let marker = if ids.is_empty() { "" } else { "##" };
            let (id, rest) = (1..=word.len()).rev().find_map(|end| {
                let (piece, rest) = word.split_at_checked(end)?;
                Some((*self.ids.get(&format!("{marker}{piece}"))?, rest))
            })?;
            ids.push(id);
            word = rest;
        }
        Some(ids)
    }
}

/// Lower case, without accents or invisible characters, and with each punctuation mark and
/// ideograph set apart.
fn spaced_words(text: &str) -> String {
    let visible = text.chars().filter(|&character| !is_invisible(character));
    let mut spaced = String::with_capacity(text.len());
    for character in DecomposingNormalizerBorrowed::new_nfd().normalize_iter(visible) {
        if stands_alone(character) {
            spaced.extend([' ', character, ' ']);
        } else if category(character) != GeneralCategory::NonspacingMark {
            spaced.extend(character.to_lowercase());
        }
    }
    spaced
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

fn is_invisible(character: char) -> bool {
    use GeneralCategory::{Control, Format, PrivateUse};
    match character {
        '\t' | '\n' | '\r' => false,
        char::REPLACEMENT_CHARACTER => true,
        _ => matches!(category(character), Control | Format | PrivateUse),
    }
}

fn stands_alone(character: char) -> bool {
    let is_ideograph = matches!(
        u32::from(character),
        0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x2_0000..=0x2_a6df | 0x2_a700..=0x2_ceaf | 0x2_f800..=0x2_fa1f
    );
    is_ideograph
        || character.is_ascii_punctuation()
        || GeneralCategoryGroup::Punctuation.contains(category(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(text: &str) -> Vec<usize> {
        Tokenizer::new(["cafe", "caf", "##s", "##es", "!", "猫"].into_iter()).encode(text)
    }

    #[test]
    fn the_longest_piece_is_taken_whatever_the_case_and_accents() {
        assert_eq!(encode("CAF\u{200b}ÉS"), [START, 0, 2, END]);
    }

    #[test]
    fn punctuation_and_ideographs_are_words_of_their_own() {
        assert_eq!(encode("cafe!猫猫"), [START, 0, 4, 5, 5, END]);
    }

    #[test]
    fn a_word_with_an_unknown_part_is_unknown_as_a_whole() {
        assert_eq!(encode("cafeteria"), [START, UNKNOWN, END]);
    }

    #[test]
    fn a_long_text_is_cut_but_keeps_its_end() {
        assert_eq!(encode(&"cafe ".repeat(600))[MAX_TOKENS - 2..], [0, END]);
    }
}
