use anyhow::Result;

use crate::front_ends::discord::{CommandContext, Page, Visit};

/// Screen pictures, their source, and who else may talk to her (owner only)
#[poise::command(slash_command)]
pub async fn settings(context: CommandContext<'_>) -> Result<()> {
    let visit = Visit::begin(context).await?;
    Page::Screen.show(&visit, visit.owner()?).await
}
