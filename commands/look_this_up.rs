use anyhow::Result;
use serenity::all::Message;

use crate::front_ends::discord::{CommandContext, Enclosures, Interaction};

#[poise::command(context_menu_command = "Look this up")]
pub async fn look_this_up(context: CommandContext<'_>, message: Message) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    interaction
        .run(interaction.request(""), Enclosures::Quoted(&message))
        .await;
    Ok(())
}
