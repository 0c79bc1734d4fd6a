use anyhow::Result;

use crate::{
    agent::Answer,
    discord::{CommandContext, Visit},
    tools::{self, RecallArguments, RecallImage},
};

/// Find a kept picture from a few words
#[poise::command(slash_command)]
pub async fn recall(
    context: CommandContext<'_>,
    #[description = "What it shows, or what it was kept as"] query: String,
) -> Result<()> {
    let visit = Visit::begin(context).await?;
    visit.count_turn().await?;
    let pictures = tools::invoke::<RecallImage>(&visit.tools(), RecallArguments { query }).await?;
    visit
        .answer(Answer {
            pictures,
            ..Answer::default()
        })
        .await;
    Ok(())
}
