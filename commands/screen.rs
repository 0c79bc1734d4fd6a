use anyhow::Result;

use crate::front_ends::discord::{CommandContext, Visit};

/// Have her look at your screen once and answer (owner only)
#[poise::command(slash_command)]
pub async fn screen(
    context: CommandContext<'_>,
    #[description = "What you want to know about it"] question: String,
) -> Result<()> {
    let visit = Visit::begin(context).await?;
    visit.owner()?;
    let mut request = visit.request(&question).await?;
    request.looks_first = true;
    visit.run(&request).await;
    Ok(())
}
