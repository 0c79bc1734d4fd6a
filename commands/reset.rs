use anyhow::Result;

use crate::{
    base::access::{Asker, Conversation},
    front_ends::discord::{CommandContext, Interaction},
};

/// Erase this conversation; kept pictures stay
#[poise::command(slash_command)]
pub async fn reset(context: CommandContext<'_>) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    let (asker, private) = (interaction.caller.asker, interaction.caller.conversation);
    let (conversations, reply) = match (asker, interaction.venue) {
        (_, None) => (vec![private], "I have forgotten our private conversation."),
        (Asker::Owner(_), Some((_, here))) => (
            vec![Conversation::Channel(here)],
            "I have forgotten this channel's conversation.",
        ),
        // With guest DMs off, this is a guest's only way to erase their /ask turns.
        (Asker::Guest(_), Some((_, here))) => (
            vec![Conversation::Channel(here), private],
            "I have forgotten your turns, here and in private.",
        ),
    };
    for conversation in conversations {
        interaction.bot.agent.reset(asker, conversation).await?;
    }
    interaction.say(reply).await;
    Ok(())
}
