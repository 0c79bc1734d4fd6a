//! A streaming client for chat completions, Responses and Anthropic Messages.
//!
//! The rest of Magpie speaks in neutral [`Message`]s and never learns which format is in use.
//! Requests can hold the owner's screen, so nothing here logs one.

mod api;
mod arguments;
mod bill;
mod capabilities;
mod catalog;
mod client;
mod config;
mod detect;
mod error;
mod http;
mod listing;
mod message;
mod picture_limit;
mod pricing;
mod provider;
mod receive;
mod rejection;
mod retry;
mod search;
mod text_calls;
mod think_tags;
mod tokens;
mod usage;
mod wire;

pub use api::Api;
pub use bill::Bill;
pub use capabilities::Capabilities;
pub use client::Model;
pub use config::ModelConfig;
pub use error::ModelError;
pub use listing::Listing;
pub use message::{
    CallInText, Image, Message, ModelReply, ModelRequest, Part, Stop, ToolCall, ToolResult,
    ToolSpec,
};
pub use pricing::{Cost, Pricing};
pub use provider::{PROVIDERS, Provider};
pub use search::{CitedPage, ModelSearch, SearchError};
pub use text_calls::TEMPLATE_FIX;
pub use tokens::{estimate_tokens, message_tokens};
pub use usage::Usage;
