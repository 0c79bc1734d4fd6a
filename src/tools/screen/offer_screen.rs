//! `offer_screen`: offers what the owner's fixed phrases do, so that any words reach it with one tap.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::text::one_line,
    people::persona::{Face, Persona},
    tools::{Call, Context, Kind, Lines, Offer, Presented, Tool, ToolError},
};

pub struct OfferScreen;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ScreenAction {
    TurnOn,
    Save,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    action: ScreenAction,
    /// Their words to keep it under.
    about: Option<String>,
}

impl Tool for OfferScreen {
    const NAME: &'static str = "offer_screen";
    const KIND: Kind = Kind::Read {
        status: "getting that ready…",
    };
    const LINES: Lines = Lines {
        before: "One moment.",
        heartbeat: None,
        success: "Ready when you are.",
        failure: "I can't do that.",
        starting_face: Face::Focused,
        failing_face: Face::Sorry,
    };
    const IS_CORE: bool = false;

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(context: &Context) -> bool {
        context.caller.owner().is_ok()
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        Arguments { action, about }: Arguments,
    ) -> Result<Presented, ToolError> {
        context.caller.owner_in_private()?;
        match action {
            ScreenAction::TurnOn if context.services.settings().await?.screen => {
                Err(ToolError::refused("screen pictures are on already"))
            }
            ScreenAction::TurnOn => context.present_offer(Offer::screen_pictures()),
            ScreenAction::Save => context.present_offer(Offer::capture(
                about.as_deref().map(one_line).filter(|it| !it.is_empty()),
            )),
        }
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}
