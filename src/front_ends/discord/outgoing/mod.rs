//! What she sends: an answer, its layout, and messages that nobody asked for.

pub mod buttons;
pub mod cards;
pub mod courier;
mod files;
pub mod layout;
pub mod markdown;
pub mod outlet;
pub mod reply;
pub mod split;
pub mod timestamps;
