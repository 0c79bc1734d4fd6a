//! Text to token ids: SigLIP's canonical form, then SentencePiece's unigram model.
//!
//! No crate that was tried gives SentencePiece's ids from this file: `tokenizers` differs on
//! decomposed Korean and Vietnamese, `tokie` on most texts, and `kitoken` cannot load it.

use std::{collections::HashMap, fs, io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;

use super::character_map::CharacterMap;

/// Every text is cut or padded to this length.
pub const TOKENS: usize = 64;
/// Ends the text, and pads it too.
const END: usize = 1;
/// A character outside the vocabulary is spelled in bytes, whose 256 ids start here.
const FIRST_BYTE: usize = 3;
const FIRST_PIECE: usize = FIRST_BYTE + 256;
/// How far a spelled character scores below the rarest piece.
const SPELLING_PENALTY: f32 = 10.0;
const WORD_START: char = '▁';

#[derive(Deserialize)]
struct TokenizerFile {
    normalizer: Normalizers,
    model: Unigram,
}

#[derive(Deserialize)]
struct Normalizers {
    normalizers: Vec<Normalizer>,
}

#[derive(Deserialize)]
struct Normalizer {
    precompiled_charsmap: Option<String>,
}

#[derive(Deserialize)]
struct Unigram {
    vocab: Vec<(String, f32)>,
}

pub struct Tokenizer {
    characters: CharacterMap,
    /// Each piece's id and log-probability.
    pieces: HashMap<String, (usize, f32)>,
    longest_piece: usize,
    spelling_score: f32,
}

/// The last piece of the best way found to split a text up to some byte.
#[derive(Clone, Copy)]
struct Split {
    score: f32,
    start: usize,
    id: Option<usize>,
}

impl Tokenizer {
    pub fn load(path: &Path) -> io::Result<Self> {
        let file: TokenizerFile = serde_json::from_slice(&fs::read(path)?)?;
        let characters = (file.normalizer.normalizers.into_iter())
            .find_map(|step| {
                CharacterMap::parse(&BASE64_STANDARD.decode(step.precompiled_charsmap?).ok()?)
            })
            .ok_or_else(|| io::Error::other("its tokenizer has no character map"))?;
        Ok(Self::new(
            characters,
            file.model.vocab.into_iter().skip(FIRST_PIECE),
        ))
    }

    fn new(characters: CharacterMap, pieces: impl Iterator<Item = (String, f32)>) -> Self {
        let pieces: HashMap<_, _> = pieces
            .zip(FIRST_PIECE..)
            .map(|((piece, score), id)| (piece, (id, score)))
            .collect();
        Self {
            characters,
            longest_piece: pieces.keys().map(String::len).max().unwrap_or(0),
            spelling_score: pieces.values().map(|&(_, score)| score).fold(0.0, f32::min)
                - SPELLING_PENALTY,
            pieces,
        }
    }

    pub fn encode(&self, text: &str) -> Vec<usize> {
        let text = self.characters.apply(&canonical(text));
        let words = text
            .split([' ', WORD_START])
            .filter(|word| !word.is_empty());
        let mut ids: Vec<_> = words
            .flat_map(|word| self.likeliest_pieces(&format!("{WORD_START}{word}")))
            .take(TOKENS - 1)
            .collect();
        ids.resize(TOKENS, END);
        ids
    }

    fn likeliest_pieces(&self, word: &str) -> Vec<usize> {
        let mut best = vec![
            Split {
                score: f32::NEG_INFINITY,
                start: 0,
                id: None
            };
            word.len() + 1
        ];
        best[0].score = 0.0;
        for (start, first) in word.char_indices() {
            let reach = word.len().min(start + self.longest_piece);
            let known = (start + 1..=reach).filter_map(|end| {
                let &(id, score) = self.pieces.get(word.get(start..end)?)?;
                Some((end, Some(id), score))
            });
            for (end, id, score) in
                known.chain([(start + first.len_utf8(), None, self.spelling_score)])
            {
                let score = best[start].score + score;
                if score > best[end].score {
                    best[end] = Split { score, start, id };
                }
            }
        }

        let mut ids = Vec::new();
        let mut end = word.len();
        while end > 0 {
            let Split { start, id, .. } = best[end];
            match id {
                Some(id) => ids.push(id),
                None => ids.extend(
                    word[start..end]
                        .bytes()
                        .rev()
                        .map(|byte| FIRST_BYTE + usize::from(byte)),
                ),
            }
            end = start;
        }
        ids.reverse();
        ids
    }
}

/// Lower case, without ASCII punctuation, and with plain spaces for all that Python counts as white
/// space.
fn canonical(text: &str) -> String {
    let is_space =
        |character: char| character.is_whitespace() || ('\x1c'..='\x1f').contains(&character);
    text.to_lowercase()
        .replace(|character: char| character.is_ascii_punctuation(), "")
        .replace(is_space, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: [(&str, f32); 6] = [
        ("▁", -1.0),
        ("▁red", -2.0),
        ("▁bus", -2.0),
        ("▁buse", -9.0),
        ("es", -2.0),
        ("s", -1.0),
    ];

    fn encode(text: &str) -> Vec<usize> {
        let pieces = PIECES
            .into_iter()
            .map(|(piece, score)| (piece.to_owned(), score));
        Tokenizer::new(CharacterMap::default(), pieces).encode(text)
    }

    fn id(piece: &str) -> usize {
        FIRST_PIECE
            + PIECES
                .iter()
                .position(|(known, _)| *known == piece)
                .unwrap()
    }

    #[test]
    fn the_likeliest_split_wins_over_the_longest_piece() {
        assert_eq!(encode("buses")[..3], [id("▁bus"), id("es"), END]);
    }

    #[test]
    fn case_punctuation_and_spacing_make_no_difference() {
        assert_eq!(encode("  RED,\n\tb-us! "), encode("red bus"));
    }

    #[test]
    fn an_unknown_character_is_spelled_in_bytes() {
        assert_eq!(
            encode("猫")[..5],
            [
                id("▁"),
                FIRST_BYTE + 0xe7,
                FIRST_BYTE + 0x8c,
                FIRST_BYTE + 0xab,
                END
            ]
        );
    }

    #[test]
    fn every_text_has_the_same_length_and_an_end() {
        assert_eq!(encode("?"), [END; TOKENS]);
        assert_eq!(encode(&"red ".repeat(100))[TOKENS - 2..], [id("▁red"), END]);
    }
}
