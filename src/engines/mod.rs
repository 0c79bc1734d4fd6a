//! Models, search services and codecs. They know no person.

pub mod decoding;
pub mod document;
pub mod download;
pub mod inference;
pub mod lookup;
pub mod media;
pub mod model;
pub mod ocr;
pub mod picture;
pub mod places;
pub mod voice;
