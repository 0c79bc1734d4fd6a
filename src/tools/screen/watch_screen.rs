//! `watch_screen`: offers a watch, which only the owner can start, and lists and ends those that run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::looking::require_open;
use crate::{
    base::{fence, text::quoted},
    people::{
        persona::{Face, Persona},
        settings::Source,
    },
    tools::{
        Call, Context, Kind, Lines, LookAtScreen, Offer, Presented, Tool, ToolError, WatchPlan,
        calling::loose::Loose,
    },
};

pub struct WatchScreen;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    /// Such as "the render finishes or fails". Leave out to list the watches.
    until: Option<String>,
    /// A window or monitor, if named.
    source: Option<String>,
    /// Only if they said.
    hours: Option<f64>,
    /// Numbers of the watches to end, or "all".
    #[schemars(with = "Option<String>")]
    end: Option<Loose>,
}

impl Tool for WatchScreen {
    const NAME: &'static str = "watch_screen";
    const KIND: Kind = Kind::Read {
        status: "seeing to the watches…",
    };
    const LINES: Lines = Lines {
        before: "One moment.",
        heartbeat: None,
        success: "Ready.",
        failure: "I can't do that.",
        starting_face: Face::Focused,
        failing_face: Face::Sorry,
    };
    const IS_CORE: bool = false;
    const TIMEOUT: std::time::Duration = super::looking::TIMEOUT;

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(context: &Context) -> bool {
        LookAtScreen::is_offered(context)
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        arguments: Arguments,
    ) -> Result<Presented, ToolError> {
        context.caller.owner_in_private()?;
        let Loose(ending) = arguments.end.unwrap_or_default();
        match arguments.until.filter(|until| !until.trim().is_empty()) {
            Some(_) if !ending.is_empty() => Err(ToolError::refused(
                "one call either ends watches or offers one; leave out `end` or `until`",
            )),
            Some(until) => {
                let source = arguments.source.as_deref().and_then(Source::named);
                let source = source.or(context.source.clone());
                offer(context, WatchPlan::new(&until, source, arguments.hours)?).await
            }
            None if ending.is_empty() => Ok(Presented {
                for_model: listing(context)?,
                ..Presented::default()
            }),
            None => end(context, &ending),
        }
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

async fn offer(context: &Context, plan: WatchPlan) -> Result<Presented, ToolError> {
    context.require_sight()?;
    if let Err(full) = context.services.screen.watches.require_room() {
        return Err(ToolError::refused(full));
    }
    require_open(context, plan.source.as_ref()).await?;
    context.present_offer(match context.services.settings().await?.screen {
        true => Offer::watch(plan),
        false => Offer::watch(plan).turning_screen_on(),
    })
}

fn listing(context: &Context) -> Result<String, ToolError> {
    let owner = context.caller.owner_in_private()?;
    let lines = context.services.screen.watches.lines(owner);
    Ok(match lines.is_empty() {
        true => "No watch is running.".to_owned(),
        false => fence::untrusted("the running watches", &lines.join("\n")),
    })
}

fn end(context: &Context, which: &str) -> Result<Presented, ToolError> {
    if context.scheduled.is_some() {
        return Err(ToolError::refused("a task may not end a watch"));
    }
    let is_all = which.eq_ignore_ascii_case("all");
    let numbers = which
        .split([',', ' ', '#', '[', ']'])
        .filter(|it| !it.is_empty());
    // Words may hold a number that is no watch's, so one word makes it a miss.
    let numbers: Result<Vec<u32>, _> = numbers.map(str::parse).collect();
    let numbers = numbers.unwrap_or_default();
    let (owner, watches) = (context.caller.owner()?, &context.services.screen.watches);
    let mut found = Vec::new();
    let ended = watches.end(owner, |it| {
        let is_meant = is_all || numbers.contains(&it.number);
        found.extend(is_meant.then(|| it.number.to_string()));
        is_meant
    });
    let Some(ended) = ended else {
        if is_all {
            return Ok(Presented {
                for_model: listing(context)?,
                ..Presented::default()
            });
        }
        return Err(ToolError::NotFound(format!(
            "no watch has the number {}; leave out `end` to list them",
            quoted(which)
        )));
    };
    let change = format!("Ended watch {}", found.join(", "));
    Ok(Presented {
        for_model: format!("{change}. Screen pictures stay on.\n{}", listing(context)?),
        change: Some(change),
        receipt: Some(ended),
        ..Presented::default()
    })
}
