use anyhow::Result;

use crate::{
    base::{
        access::{Asker, Conversation},
        store::Erasure,
    },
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
    let mut erasure = Erasure::Finished;
    for conversation in conversations {
        // Each reset also finishes what the one before it left.
        erasure = interaction.bot.agent.reset(asker, conversation).await?;
    }
    interaction.say(erasure.report(reply)).await;
    Ok(())
}
