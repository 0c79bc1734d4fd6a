//! What every other folder may use: access rules, the store, limits and plumbing.

pub mod access;
pub mod activity;
pub mod blocking;
pub mod disk;
pub mod egress;
pub mod fence;
pub mod folder_watch;
pub mod heap;
pub mod jobs;
pub mod limits;
pub mod links;
pub mod locale;
pub mod marked_names;
pub mod net;
pub mod priority;
pub mod program;
pub mod refusal;
#[cfg(test)]
pub mod seeded;
pub mod store;
pub mod text;
pub mod words;
pub mod worker;
