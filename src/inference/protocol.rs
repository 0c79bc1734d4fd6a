//! What passes over the worker's pipes: one line of JSON each way.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{siglip::PICTURE_BYTES, weights::ModelFiles};

#[derive(Deserialize, Serialize)]
pub struct Request {
    pub files: ModelFiles,
    pub input: Input,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Picture(Pixels),
    PictureQuery(String),
    Sentences(Vec<String>),
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Vectors(Vec<Vec<f32>>),
    Error(String),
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
