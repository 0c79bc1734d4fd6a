use anyhow::Result;

use crate::{
    agent::{Answer, Step},
    front_ends::discord::{CommandContext, Interaction},
    tools::{self, NoArguments, TakePicture, Tool},
};

/// Save a picture of your screen to your Files library (owner only)
#[poise::command(slash_command)]
pub async fn capture(context: CommandContext<'_>) -> Result<()> {
    let interaction = Interaction::begin(context).await?;
    let answer = match tools::invoke::<TakePicture>(&interaction.tools(), NoArguments {}).await {
        Ok(capture) => Answer {
            text: TakePicture::reply(&capture),
            steps: vec![Step {
                done: true,
                text: TakePicture::receipt(&capture),
            }],
            ..Answer::default()
        },
        Err(error) => Answer::notice(TakePicture::undone(&error)),
    };
    interaction.answer(answer).await;
    Ok(())
}
