//! What a person asks, as any front end hands it over.

pub mod arrival;
pub mod file;
mod media;
pub mod overheard;
pub mod phrase;
pub mod request;
pub mod reservation;

pub mod short_answer;
pub mod words;
