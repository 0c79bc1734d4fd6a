//! Searching and listing kept pictures, and the indexes that serve both.

mod by_place;
pub mod circumstances;
pub mod codes;
pub mod dates;
mod duplicates;
pub mod excerpt;
pub mod indexing;
pub mod keywords;
pub mod listing;
pub mod mentioned;
mod months;
pub mod period;
mod places;
pub mod query_words;
pub mod ranking;
pub mod scope;
pub mod search;
pub mod spelling;
pub mod survey;
pub mod vectors;
