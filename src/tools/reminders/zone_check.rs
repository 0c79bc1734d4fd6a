//! Asks a guest for their time zone when a reminder depends on it.

use crate::{
    people::{
        reminders::Schedule,
        time_zones::{self, OwnClock},
    },
    tools::{Context, ToolError},
};

/// The model asks for it, in the person's own language.
const ZONE_NEEDED: &str = "That time is not set until I know your time zone.";

/// Has a guest asked for their zone, once, if the time depends on it. Otherwise returns a clause
/// for the receipt, which is empty unless the computer's clock has to do.
pub async fn check_zone(
    clock: &OwnClock,
    context: &Context,
    schedule: &Schedule,
    at: &str,
) -> Result<&'static str, ToolError> {
    let (store, asker) = (&context.services.store, context.caller.asker);
    if clock.zone.is_some()
        || context.caller.owner().is_ok()
        || !schedule.needs_zone(at, &clock.now)
    {
        return Ok("");
    }
    match context.exchange {
        Some(exchange) if time_zones::may_ask(store, asker, exchange).await? => {
            context.add_caveat(ZONE_NEEDED.to_owned());
            Err(ToolError::offered(
                "their time zone is not known; ask which city they are in".to_owned(),
            ))
        }
        _ => Ok(" · by my computer's clock, since I do not know your time zone"),
    }
}
