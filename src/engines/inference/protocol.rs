//! What passes over the worker's pipes: one line of JSON each way.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Listener, Utterance, siglip::PICTURE_BYTES, weights::ModelFiles};

#[derive(Deserialize, Serialize)]
pub struct InferenceRequest {
    pub files: ModelFiles,
    pub input: Input,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Picture(Pixels),
    PictureQuery(String),
    Sentences(Vec<String>),
    Speech {
        listener: Listener,
        samples: Samples,
    },
    Utterance(Utterance),
}

impl Input {
    /// How many times as long as a picture it may take before the worker counts as hung.
    pub fn allowance(&self) -> u32 {
        match self {
            Self::Speech { .. } => 5,
            _ => 1,
        }
    }
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InferenceReply {
    Vectors(Vec<Vec<f32>>),
    Text(String),
    Sound(Samples),
    Error(String),
}

impl InferenceReply {
    pub fn into_vectors(self) -> Option<Vec<Vec<f32>>> {
        match self {
            Self::Vectors(vectors) => Some(vectors),
            _ => None,
        }
    }

    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn into_sound(self) -> Option<Vec<f32>> {
        match self {
            Self::Sound(Samples(samples)) => Some(samples),
            _ => None,
        }
    }
}

/// Little-endian floats, sent as base64.
pub struct Samples(pub Vec<f32>);

impl Serialize for Samples {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytemuck::cast_slice::<_, u8>(&self.0)))
    }
}

impl<'de> Deserialize<'de> for Samples {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(D::Error::custom)?;
        let floats = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
        Ok(Self(floats.collect()))
    }
}

/// Rows of red, green and blue bytes, sent as base64.
pub struct Pixels(pub Box<[u8; PICTURE_BYTES]>);

impl Serialize for Pixels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(self.0.as_slice()))
    }
}

impl<'de> Deserialize<'de> for Pixels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rgb = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(D::Error::custom)?;
        let length = rgb.len();
        rgb.try_into()
            .map(Self)
            .map_err(|_| D::Error::invalid_length(length, &"a square of the model's size"))
    }
}

pub fn to_line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
