//! What the inference worker is asked. A request has one part. The reply is a text or an error, and
//! each of its parts is a vector or a sound, as floats.

use serde::{Deserialize, Serialize};

use super::{Listener, Utterance, weights::ModelFiles};

#[derive(Deserialize, Serialize)]
pub struct InferenceRequest {
    pub files: ModelFiles,
    pub input: Input,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// The part holds rows of red, green and blue bytes.
    Picture,
    PictureQuery(String),
    Sentences(Vec<String>),
    /// The part holds the samples, as floats. The reply's part holds the transcript's tokens.
    Speech {
        listener: Listener,
        guess: Vec<usize>,
    },
    Utterance(Utterance),
}

#[derive(Default)]
pub struct InferenceReply {
    pub text: String,
    pub floats: Vec<Vec<f32>>,
}
