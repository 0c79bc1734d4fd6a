//! The ways to reach her. Each hands messages to the agent and draws what comes back.

pub mod cli;
#[path = "../../commands/mod.rs"]
mod commands;
mod discord;
mod eval;
mod mcp;
mod sound;
mod terminal;
mod turn;
