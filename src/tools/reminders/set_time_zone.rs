//! `set_time_zone`: stores the zone on whose clocks the asker's times are read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    people::{
        persona::{Face, Persona},
        time_zones,
        writes::Written,
    },
    tools::{Call, Context, Guard, Kind, Lines, Offer, Presented, Tool, ToolError},
};

pub struct SetTimeZone;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ZoneArguments {
    pub zone: String,
}

impl Tool for SetTimeZone {
    const NAME: &'static str = "set_time_zone";
    const KIND: Kind = Kind::Write {
        undone: "Your time zone was not set",
    };
    const GUARD: Option<Guard> = Some(Guard::OwnWords);
    const LINES: Lines = Lines {
        before: "I'll note your time zone.",
        heartbeat: None,
        success: "Noted.",
        failure: "I couldn't set your time zone.",
        starting_face: Face::Thinking,
        failing_face: Face::Sorry,
    };
    const IS_CORE: bool = false;

    type Arguments = ZoneArguments;
    type Output = String;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(call: Call<'_>, arguments: ZoneArguments) -> Result<String, ToolError> {
        let Call { context, scope, .. } = call;
        let name = time_zones::parse(&arguments.zone).map_err(ToolError::refused)?;
        if call.is_held {
            let question = format!(
                "Set your time zone to {}?",
                name.as_deref().unwrap_or("none")
            );
            return Err(context.hold_write(Offer::call::<Self>(
                "Set time zone",
                question,
                &arguments,
            )));
        }
        let person = context.caller.asker.key();
        let set = context.services.store.write_durably(move |tx| {
            let before = time_zones::name_of(tx, &person)?;
            if let Some(scope) = scope {
                let chosen = name.clone();
                scope.note(tx, Written::TimeZone { before, chosen })?;
            }
            time_zones::set(tx, &person, name.as_deref())
        });
        let (done, now) = (set.await?, context.clock().await?.now);
        Ok(format!(
            "{done} It is {} there.",
            now.strftime("%A %Y-%m-%d %H:%M")
        ))
    }

    fn present(for_model: String, _: &Persona) -> Presented {
        Presented {
            for_model,
            ..Presented::default()
        }
    }
}
