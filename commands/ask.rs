use anyhow::{Result, ensure};
use serenity::all::Attachment;

use crate::discord::{self, CommandContext, Visit};

/// Ask her something; only you see the answer
#[poise::command(slash_command)]
pub async fn ask(
    context: CommandContext<'_>,
    #[description = "What you want to know"] question: Option<String>,
    #[description = "A picture to ask about"] image: Option<Attachment>,
) -> Result<()> {
    let visit = Visit::begin(context).await?;
    ensure!(
        question.is_some() || image.is_some(),
        "give me a question, a picture or both"
    );
    let mut request = visit.request(&question.unwrap_or_default()).await?;
    request.files = discord::files(visit.bot, image.as_slice()).await;
    visit.run(&request).await;
    Ok(())
}
