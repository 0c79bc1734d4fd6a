use anyhow::{Result, anyhow};
use serenity::all::Attachment;

use crate::{
    agent::File,
    base::priority::Priority,
    engines::inference::Patience,
    front_ends::discord::{CommandContext, Gallery, Interaction},
    tools::{MOST_PICTURES, RecallArguments, RecallImage},
};

/// Find kept pictures from a few words, or from a picture like them
#[poise::command(slash_command)]
pub async fn recall(
    context: CommandContext<'_>,
    #[description = "What it shows, the text in it, or what it was kept as"] query: Option<String>,
    #[description = "Find pictures that look like this one"] image: Option<Attachment>,
    #[description = "Not before this day, month or year, such as 2026-03"] from: Option<String>,
    #[description = "Not after this day, month or year"] to: Option<String>,
) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    interaction.count_turn().await?;
    let shared = interaction
        .files(image.as_slice())
        .await
        .into_iter()
        .map(File::into_picture);
    let tools = interaction.tools().sharing(
        shared
            .collect::<Result<_, _>>()
            .map_err(|problem| anyhow!(problem))?,
    );
    // By keywords alone: the embedding would always find something, however unrelated.
    let notes = interaction
        .bot
        .services
        .memory
        .recall(
            interaction.caller,
            query.as_deref().unwrap_or_default(),
            Gallery::MOST_NOTES + 1,
            Patience::Never,
        )
        .await?;
    let arguments = RecallArguments {
        query: query.unwrap_or_default(),
        from,
        to,
        like_shared: Some(image.is_some()),
        nearest: None,
    };
    let search = RecallImage::search(&tools, arguments, MOST_PICTURES, Patience::Brief);
    let found = Priority::of(interaction.caller.asker).scope(search).await?;
    Gallery::open(&interaction, found.into(), &notes).await
}
