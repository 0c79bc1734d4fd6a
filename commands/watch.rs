use anyhow::Result;

use super::sources::suggest_source;
use crate::{
    front_ends::discord::{CommandContext, Enclosures, Interaction},
    people::settings::Source,
    tools::{Action, WatchPlan},
};

/// Have me watch your screen, and DM you when something happens (owner only)
#[poise::command(slash_command)]
pub async fn watch(
    context: CommandContext<'_>,
    #[description = "What to wait for, such as: the render finishes. Leave out to list the watches"]
    until: Option<String>,
    #[description = "A window or a monitor, for this once"]
    #[autocomplete = "suggest_source"]
    source: Option<String>,
    #[description = "How long to watch: 2 unless you say, and 24 at most"] hours: Option<f64>,
) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    interaction.owner()?;
    let order = match (until, source.as_deref().and_then(Source::named), hours) {
        (None, None, None) => Action::ListWatches,
        (until, source, hours) => {
            Action::Watch(WatchPlan::new(&until.unwrap_or_default(), source, hours)?)
        }
    };
    let request = interaction.request("/watch").ordering(order);
    interaction.run(request, Enclosures::Nothing).await;
    Ok(())
}
