use anyhow::Result;

use crate::{
    base::access::{Asker, Conversation},
    front_ends::discord::{CommandContext, Visit},
    people::retention,
};

/// Erase this conversation; kept pictures stay
#[poise::command(slash_command)]
pub async fn reset(context: CommandContext<'_>) -> Result<()> {
    let visit = Visit::begin(context).await?;
    let (asker, private) = (visit.caller.asker, visit.caller.conversation);
    let (conversations, reply) = match (asker, visit.venue) {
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
    let only = matches!(asker, Asker::Guest(_)).then_some(asker);
    for conversation in conversations {
        retention::reset(&visit.bot.services.store, conversation, only).await?;
    }
    visit.say(reply).await;
    Ok(())
}
