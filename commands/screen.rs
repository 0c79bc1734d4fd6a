use anyhow::Result;

use crate::front_ends::discord::{CommandContext, Enclosures, Interaction};

/// Have me look at your screen once and answer (owner only)
#[poise::command(slash_command)]
pub async fn screen(
    context: CommandContext<'_>,
    #[description = "What you want to know about it"] question: String,
) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    interaction.owner()?;
    let mut request = interaction.request(&question);
    request.looks_first = true;
    interaction.run(request, Enclosures::Nothing).await;
    Ok(())
}
