//! The pictures that come nearest to a query without matching it. Only the model sees them.

use futures_util::future::join_all;

use super::recalled::details;
use crate::{
    base::{fence, priority::Priority, text::paragraphs},
    engines::{
        decoding,
        model::Part,
        picture::{self, Fit, Jpeg},
    },
    sight::keepsakes::Keepsake,
    tools::{Context, Exposure, Origin, Presented, ToolError},
};

/// Enough of a picture's text to tell what it is.
const PRINTED_CHARACTERS: usize = 150;
const FOR_A_MODEL: &str = "The person sees none of them. Send one that is what they asked for with show_picture. If none is, say that you have no picture saved for that.";

#[derive(Clone)]
pub struct Guess {
    pub caption: String,
    pub copy: Jpeg,
}

/// The caller must have been allowed to see each of these.
pub async fn present(
    context: &Context,
    keepsakes: &[Keepsake],
    query: &str,
    remarks: Vec<String>,
) -> Result<Presented, ToolError> {
    let (mut lines, zone) = (Vec::new(), context.zone().await?);
    for keepsake in keepsakes {
        let printed = context.services.keepsakes.text_in(keepsake).await?;
        lines.push(details(
            keepsake,
            printed.as_deref(),
            query,
            PRINTED_CHARACTERS,
            &zone,
        ));
    }
    let is_mcp = context.origin == Origin::Mcp;
    let seen = keepsakes.iter().filter(|_| is_mcp || context.model_sees());
    let guesses = join_all(Vec::from_iter(seen.map(|it| guess(context, it)))).await;
    let guesses = Vec::from_iter(guesses.into_iter().flatten());
    let attachments = Vec::from_iter(guesses.iter().flat_map(|Guess { caption, copy }| {
        [Part::Text(caption.clone()), Part::Image(copy.for_model())]
    }));
    let list = format!(
        "These are only guesses, the closest first:\n{}",
        fence::untrusted("keepsakes", &lines.join("\n"))
    );
    let advice = (!is_mcp).then(|| FOR_A_MODEL.to_owned());
    let for_model = paragraphs([list].into_iter().chain(advice).chain(remarks));
    if !is_mcp {
        context.make_room_for(&for_model, &attachments)?;
    }
    Ok(Presented {
        for_model,
        attachments,
        picture_used: (!guesses.is_empty()).then(|| "the nearest kept pictures".to_owned()),
        exposure: Exposure::of_kept_pictures(context.caller),
        guesses,
        ..Presented::default()
    })
}

/// One whose file cannot be read is known by its line alone.
async fn guess(context: &Context, keepsake: &Keepsake) -> Option<Guess> {
    let copy = Priority::of(context.caller.asker).scope(async {
        let _slot = decoding::file_slot().await;
        let original = tokio::fs::read(&keepsake.path).await?;
        anyhow::Ok(picture::scaled(&original, Fit::GLANCE).await?)
    });
    let warn = |error: &anyhow::Error| tracing::warn!("kept picture #{}: {error}", keepsake.id);
    Some(Guess {
        caption: format!("A guess, kept picture #{}:", keepsake.id),
        copy: copy.await.inspect_err(warn).ok()?,
    })
}
