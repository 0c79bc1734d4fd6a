//! What a turn tells its front end.

pub mod attached;
pub mod audio_tags;
pub mod claims;
pub mod composition;
pub mod error;
pub mod event;
pub mod footer;
pub mod listed;
