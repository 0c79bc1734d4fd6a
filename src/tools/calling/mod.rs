//! What every tool call shares: its context, its offers and its checks.

pub mod captions;
pub mod caveats;
pub mod channel;
pub mod context;
pub mod exposure;
pub mod figures;
pub mod guard;
pub mod lines;
pub mod loose;
pub mod names;
pub mod notes_shown;
pub mod offer;
pub mod slots;
pub mod typed;
pub mod watch_plan;
