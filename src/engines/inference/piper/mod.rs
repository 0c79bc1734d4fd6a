//! Piper: phonemes to speech, by a voice's own ONNX graph.

mod synthesiser;
mod vocoder;

use serde::{Deserialize, Serialize};
pub(super) use synthesiser::Synthesiser;

use super::weights::{Checkpoint, PinnedFile};

#[derive(Deserialize, Serialize)]
pub struct Utterance {
    pub phonemes: Vec<i32>,
    /// The noise in the sound, the slowness, and the noise in the rhythm.
    pub scales: [f32; 3],
}

/// The voices that she downloads by name. The first is the default. A voice's settings and its
/// table of phonemes stand where other models have their vocabulary.
pub static PIPER_VOICES: [(&str, Checkpoint); 3] = [
    (
        "en_US-ljspeech-medium",
        voice(
            PinnedFile {
                name: "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
                bytes: 63_531_379,
                sha256: "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
            },
            PinnedFile {
                name: "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json",
                bytes: 4972,
                sha256: "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860",
            },
        ),
    ),
    (
        "en_US-john-medium",
        voice(
            PinnedFile {
                name: "en/en_US/john/medium/en_US-john-medium.onnx",
                bytes: 63_531_379,
                sha256: "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988",
            },
            PinnedFile {
                name: "en/en_US/john/medium/en_US-john-medium.onnx.json",
                bytes: 4965,
                sha256: "af60f177b6b550f3d7a302720c0fb89e7f94a82b5dca464775ef63b1c69ba09a",
            },
        ),
    ),
    (
        "en_GB-cori-high",
        voice(
            PinnedFile {
                name: "en/en_GB/cori/high/en_GB-cori-high.onnx",
                bytes: 114_219_352,
                sha256: "470b4dd634c98f8a4850d7626ffc3dfc90774628eeef6605a6dd8f88f30a5903",
            },
            PinnedFile {
                name: "en/en_GB/cori/high/en_GB-cori-high.onnx.json",
                bytes: 4963,
                sha256: "9e7fb5b5671612c22f3c81cbe46c1ae87b031a4632bcb509e499dad6f1e2adec",
            },
        ),
    ),
];

const fn voice(graph: PinnedFile, settings: PinnedFile) -> Checkpoint {
    Checkpoint {
        publisher: "rhasspy",
        name: "piper-voices",
        revision: "787e2bde51f316fdd6727dbe37b765f37c766413",
        tensors: graph,
        vocabulary: settings,
    }
}
