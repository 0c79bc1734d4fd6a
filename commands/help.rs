use anyhow::Result;

use crate::front_ends::discord::{CommandContext, Interaction};

const FOR_OWNER: &str = "\
DM me, mention me or reply to me, with words, pictures or both.
- **Your screen**: say \"turn on screen pictures\", then ask about it. \"Stop looking at my screen\" ends that.
- **Saving it**: say \"take a picture\", or \"remember my screen as …\".
- **Keeping pictures**: share one and ask me to keep it. Ask for it later in your own words.
- **Looking things up**: send just a photo. /memory shows what I have learned that guides me.
- **Friends**: mention me in a server to let them talk to me there. They never reach your screen, \
files or private pictures.";

const FOR_GUEST: &str = "\
Mention me or reply to me, with words, pictures or both. I can also find pictures that my owner had \
me keep in this channel.";

/// What she can do
#[poise::command(slash_command)]
pub async fn help(context: CommandContext<'_>) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    let is_owner = interaction.owner().is_ok();
    let commands = context
        .framework
        .options
        .commands
        .iter()
        .filter_map(|command| {
            let description = command.description.as_deref()?;
            let for_owner = description.strip_suffix(" (owner only)");
            (is_owner || for_owner.is_none())
                .then(|| format!("\n`/{}` {}", command.name, for_owner.unwrap_or(description)))
        });
    let opening = if is_owner { FOR_OWNER } else { FOR_GUEST };
    interaction
        .say(format!("{opening}\n{}", commands.collect::<String>()))
        .await;
    Ok(())
}
