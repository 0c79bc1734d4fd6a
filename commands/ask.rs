use anyhow::{Result, ensure};
use serenity::all::Attachment;

use crate::front_ends::discord::{CommandContext, Enclosures, Interaction};

/// Ask me something; only you see the answer
#[poise::command(slash_command)]
pub async fn ask(
    context: CommandContext<'_>,
    #[description = "What you want to know"] question: Option<String>,
    #[description = "A picture to ask about"] image: Option<Attachment>,
    #[description = "The part of it to look at: left, top, width, height, such as 25%,25%,50%,50%"]
    region: Option<String>,
) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    ensure!(
        question.is_some() || image.is_some(),
        "give me a question, a picture or both"
    );
    let region = region
        .map(|region| region.parse().map_err(anyhow::Error::msg))
        .transpose()?;
    let request = interaction.request(&question.unwrap_or_default());
    interaction
        .run(request, Enclosures::Files(image.as_slice(), region))
        .await;
    Ok(())
}
