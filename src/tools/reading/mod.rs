//! The tools that read a channel, a file or a link.

pub mod frames;
pub mod read_channel;
pub mod read_file;
pub mod read_link;
