use anyhow::Result;

use crate::{
    base::access::Mode,
    front_ends::discord::{CommandContext, Interaction},
    people::history,
};

#[derive(poise::ChoiceParameter)]
pub enum Choice {
    #[name = "conversation"]
    Conversation,
    #[name = "work"]
    Work,
}

/// Show or change the mode of our DM (owner only)
#[poise::command(slash_command)]
pub async fn mode(
    context: CommandContext<'_>,
    #[description = "In work mode I may fetch an image link that you type"] mode: Option<Choice>,
) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    let (owner, store) = (interaction.owner()?, &interaction.bot.services.store);
    let conversation = interaction.caller.conversation;
    match mode {
        Some(Choice::Conversation) => {
            history::set_mode(store, owner, conversation, Mode::Conversation).await?
        }
        Some(Choice::Work) => history::set_mode(store, owner, conversation, Mode::Work).await?,
        None => {}
    }
    let state = match history::mode(store, conversation).await? {
        Mode::Conversation => {
            "Our DM is in conversation mode: I do not fetch image links. `/mode work` lets me fetch the ones that you type."
        }
        Mode::Work => {
            "Our DM is in work mode: I may fetch an image link that you type there. I never fetch one in a channel."
        }
    };
    interaction.say(state).await;
    Ok(())
}
