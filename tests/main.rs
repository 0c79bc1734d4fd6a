//! Every test here drives the real `magpie` binary.

mod harness;
mod stand_ins;
mod suite;
