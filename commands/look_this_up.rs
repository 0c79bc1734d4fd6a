use anyhow::Result;
use serenity::all::Message;

use crate::front_ends::discord::{self, CommandContext, Visit};

#[poise::command(context_menu_command = "Look this up")]
pub async fn look_this_up(context: CommandContext<'_>, message: Message) -> Result<()> {
    let visit = Visit::begin(context).await?;
    let mut request = visit.request("").await?;
    request.quotes = discord::quotes_in(visit.bot, &message).await;
    visit.run(&request).await;
    Ok(())
}
