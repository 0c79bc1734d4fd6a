//! `look_at_window`: one window or monitor that the owner named, as the turn's one picture.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::looking::{Look, look, permit};
use crate::{
    people::{persona::Persona, settings::Source},
    tools::{
        Call, Context, Guard, Kind, Lines, LookAtScreen, Offer, Presented, Tool, ToolError,
        calling::typed,
    },
};

pub struct LookAtWindow;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    /// An app or title as they said it, or "monitor 2".
    name: String,
}

impl Tool for LookAtWindow {
    const NAME: &'static str = "look_at_window";
    const KIND: Kind = Kind::Read {
        status: "looking at that window…",
    };
    const LINES: Lines = Lines {
        failure: "I can't see that window.",
        ..LookAtScreen::LINES
    };
    const IS_CORE: bool = false;
    const TIMEOUT: std::time::Duration = super::looking::TIMEOUT;
    const GUARD: Option<Guard> = Some(Guard::Look);

    type Arguments = Arguments;
    type Output = Look;

    fn is_offered(context: &Context) -> bool {
        LookAtScreen::is_offered(context)
    }

    async fn run(call: Call<'_>, arguments: Arguments) -> Result<Look, ToolError> {
        let context = call.context;
        context.caller.owner()?;
        let source = Source::named(&arguments.name).ok_or_else(|| {
            ToolError::refused("the name is empty; give an app, a title or a monitor")
        })?;
        if context.source.as_ref() == Some(&source) || typed::names(context, &source) {
            return look(call, Some(source)).await;
        }
        permit(context, Some(&source)).await?;
        let reason = "the owner did not name that in this message, so no picture was taken";
        Err(context.refuse_with(reason, Offer::look(Some(source))))
    }

    fn reconcile(first: Arguments, _: Option<Arguments>) -> Option<Arguments> {
        Some(first)
    }

    fn present(look: Look, persona: &Persona) -> Presented {
        look.present(persona)
    }
}
