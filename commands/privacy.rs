use anyhow::Result;

use crate::front_ends::discord::{CommandContext, Interaction, literal};

/// List what I send to other services, and what I store
#[poise::command(slash_command)]
pub async fn privacy(context: CommandContext<'_>) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    let report = interaction
        .bot
        .services
        .privacy(interaction.caller, Some("Discord".to_owned()))
        .await?;

    let mut lines = vec!["## What leaves the computer that I run on".to_owned()];
    let flows = report.leaves.iter();
    lines.extend(flows.map(|flow| {
        format!(
            "- **{}**, to {}. {}.",
            flow.title(),
            literal(&flow.to),
            literal(&flow.when)
        )
    }));
    lines.push("## What stays on it".to_owned());
    lines.extend(report.stays.iter().map(|fact| format!("- {fact}")));
    if !report.recent.is_empty() {
        lines.push("## Sent lately".to_owned());
        lines.extend(report.recent.iter().map(|egress| {
            let (time, words) = (egress.time.as_second(), literal(&egress.in_words()));
            format!("-# <t:{time}:f>  {words}")
        }));
    }
    interaction.say(lines.join("\n")).await;
    Ok(())
}
