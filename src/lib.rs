//! Magpie: a Discord companion with owner-gated vision tools.
//!
//! The library exists to serve the `magpie` binary; [`run`] is all that it exposes.

mod agent;
mod app;
mod base;
mod engines;
mod front_ends;
mod people;
mod sight;
mod tools;

pub use front_ends::cli::run;
