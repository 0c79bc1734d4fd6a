use anyhow::Result;
use serenity::all::Attachment;

use crate::{
    agent::{Answer, File},
    discord::{self, CommandContext, Visit},
    tools::{self, Miss, RememberArguments, RememberImage, Tool},
};

/// Keep a picture, to find it again later (owner only)
#[poise::command(slash_command)]
pub async fn remember(
    context: CommandContext<'_>,
    #[description = "What it shows, in the words you would ask for it by"] about: String,
    #[description = "The picture"] image: Attachment,
    #[description = "Anything else to keep with it"] note: Option<String>,
    #[description = "One word, such as photo, receipt or screenshot"] kind: Option<String>,
) -> Result<()> {
    let visit = Visit::begin(context).await?;
    visit.owner()?;
    let files = discord::files(visit.bot, &[image]).await;
    keep_all(
        &visit,
        files,
        RememberArguments {
            about,
            note,
            kind,
            source: None,
        },
    )
    .await;
    Ok(())
}

/// Answers with a receipt or a reason for each file.
pub async fn keep_all(visit: &Visit<'_>, files: Vec<File>, arguments: RememberArguments) {
    let mut answer = Answer::default();
    for file in files {
        let kept = match file.into_picture() {
            Ok(picture) => {
                tools::invoke::<RememberImage>(
                    &visit.tools().sharing(vec![picture]),
                    arguments.clone(),
                )
                .await
            }
            Err(problem) => Err(Miss::Refused(problem)),
        };
        answer.notices.push(match kept {
            Ok(keepsake) => format!("✓ {}", RememberImage::receipt(&keepsake)),
            Err(miss) => RememberImage::undone(&miss),
        });
    }
    visit.answer(answer).await;
}
