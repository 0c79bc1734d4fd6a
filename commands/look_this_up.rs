use anyhow::Result;
use serenity::all::Message;

use crate::front_ends::discord::{self, CommandContext, Interaction};

#[poise::command(context_menu_command = "Look this up")]
pub async fn look_this_up(context: CommandContext<'_>, message: Message) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    let mut request = interaction.request("").await?;
    request.quotes = discord::quotes_in(interaction.bot, &message).await;
    interaction.run(&request).await;
    Ok(())
}
