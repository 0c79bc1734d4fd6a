//! Whisper: speech to text, in 99 languages.

mod decoder;
mod encoder;
mod search;
mod spectrogram;
mod sublayers;
mod vocabulary;

pub(super) use search::Transcriber;
use serde::{Deserialize, Serialize};
pub use vocabulary::Language;

use super::weights::{Checkpoint, PinnedFile};

pub const WHISPER_RATE: u32 = 16_000;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WhisperSize {
    Tiny,
    Base,
    /// The smallest that hears "take a picture" in a flat voice with no sentence around it.
    #[default]
    Small,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Listener {
    pub size: WhisperSize,
    /// Detected in each clip unless it is given.
    pub language: Option<Language>,
}

#[derive(Default)]
pub struct Transcript {
    /// Empty if nobody spoke.
    pub text: String,
    pub tokens: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Shape {
    width: usize,
    layers: usize,
}

impl WhisperSize {
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.to_lowercase().into()).ok()
    }

    pub fn checkpoint(self) -> &'static Checkpoint {
        match self {
            Self::Tiny => &TINY,
            Self::Base => &BASE,
            Self::Small => &SMALL,
        }
    }

    fn shape(self) -> Shape {
        let (width, layers) = match self {
            Self::Tiny => (384, 4),
            Self::Base => (512, 6),
            Self::Small => (768, 12),
        };
        Shape { width, layers }
    }
}

const VOCABULARY: PinnedFile = PinnedFile {
    name: "vocab.json",
    bytes: 835_550,
    sha256: "8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9",
};

static TINY: Checkpoint = Checkpoint {
    publisher: "openai",
    name: "whisper-tiny",
    revision: "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    tensors: PinnedFile {
        name: "model.safetensors",
        bytes: 151_061_672,
        sha256: "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    },
    vocabulary: VOCABULARY,
};

static BASE: Checkpoint = Checkpoint {
    publisher: "openai",
    name: "whisper-base",
    revision: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    tensors: PinnedFile {
        name: "model.safetensors",
        bytes: 290_403_936,
        sha256: "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    },
    vocabulary: VOCABULARY,
};

static SMALL: Checkpoint = Checkpoint {
    publisher: "openai",
    name: "whisper-small",
    revision: "973afd24965f72e36ca33b3055d56a652f456b4d",
    tensors: PinnedFile {
        name: "model.safetensors",
        bytes: 966_995_080,
        sha256: "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    },
    vocabulary: VOCABULARY,
};
