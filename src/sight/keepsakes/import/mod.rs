//! Keeping the pictures that lie in a folder.

pub mod following;
pub mod importing;
mod source;
pub mod takeout;
