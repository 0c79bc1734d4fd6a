//! Push to talk on the command line: `magpie talk`, its part of set-up, and its checks.

mod checks;
mod choosing;

use anyhow::{Context, Result, ensure};
pub use checks::checks;
pub use choosing::set_up;
use clap::Subcommand;
use serde_json::json;

use super::output::Output;
use crate::{
    app::config::Config,
    base::store::folder::{presence::FrontEnd, talk_orders::TalkOrder},
};

#[derive(Subcommand)]
pub enum Command {
    /// Open the microphone, for a minute at most
    Start,
    /// Close it, and have her answer aloud
    Stop,
    /// Start if she is not listening, and stop if she is
    Toggle,
}

pub fn run(config: &Config, command: Command, output: Output) -> Result<()> {
    let folder = config.data_folder()?;
    let front_ends = [FrontEnd::Discord, FrontEnd::Terminal];
    ensure!(
        front_ends.iter().any(|it| it.is_running(&folder)),
        "she is not running on {}; start `magpie serve` or `magpie chat`",
        folder.display()
    );
    let (order, name) = match command {
        Command::Start => (TalkOrder::Start, "start"),
        Command::Stop => (TalkOrder::Stop, "stop"),
        Command::Toggle => (TalkOrder::Toggle, "toggle"),
    };
    let sent = order.send(&folder);
    sent.with_context(|| format!("{} cannot be written", folder.display()))?;
    output.print(&json!({ "sent": name }), [])
}
