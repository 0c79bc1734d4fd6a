//! Whisper's tokens: pieces of text, then the marks that steer it.

use std::{collections::HashMap, fs, io, ops::Range, path::Path};

use serde::{Deserialize, Serialize};

pub const TOKENS: usize = 51_865;
/// Every token below this one is text.
pub const END: usize = 50_257;
pub const START: usize = 50_258;
pub const LANGUAGE_TOKENS: Range<usize> = 50_259..50_358;
pub const TRANSCRIBE: usize = 50_359;
pub const NO_SPEECH: usize = 50_362;
pub const NO_TIMESTAMPS: usize = 50_363;

/// In the order of their tokens.
const LANGUAGES: &str = "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs \
    ro da hu ta no th ur hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs \
    kk sq sw gl mr pa si km sn yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo \
    tl mg as tt haw ln ha ba jw su";

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Language(u8);

impl Language {
    /// From a code such as `de`.
    pub fn named(code: &str) -> Option<Self> {
        let index = LANGUAGES
            .split(' ')
            .position(|known| known.eq_ignore_ascii_case(code))?;
        Some(Self(index as u8))
    }

    pub fn code(self) -> &'static str {
        LANGUAGES.split(' ').nth(self.0.into()).unwrap_or_default()
    }

    pub(super) fn token(self) -> usize {
        LANGUAGE_TOKENS.start + usize::from(self.0)
    }
}

pub struct Vocabulary(HashMap<usize, String>);

impl Vocabulary {
    pub fn load(path: &Path) -> io::Result<Self> {
        let tokens: HashMap<String, usize> = serde_json::from_slice(&fs::read(path)?)?;
        Ok(Self(
            tokens
                .into_iter()
                .map(|(piece, token)| (token, piece))
                .collect(),
        ))
    }

    pub fn text(&self, tokens: &[usize]) -> String {
        // The file writes a byte that does not print as the next free character from U+0100.
        let unprintable: Vec<u8> = (0..=0x20).chain(0x7f..=0xa0).chain([0xad]).collect();
        let pieces = tokens.iter().filter_map(|token| self.0.get(token));
        let bytes = pieces
            .flat_map(|piece| piece.chars())
            .filter_map(|character| {
                let substitute = || unprintable.get(character as usize - 0x100).copied();
                u8::try_from(character).ok().or_else(substitute)
            });
        let bytes: Vec<u8> = bytes.collect();
        bytes.utf8_chunks().map(|chunk| chunk.valid()).collect()
    }
}
