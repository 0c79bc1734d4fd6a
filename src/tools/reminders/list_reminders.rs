//! `list_reminders`: the asker's reminders, as far as they may be shown where they ask.

use crate::{
    base::{
        access::{Denied, Place},
        fence,
        text::paragraphs,
    },
    people::{
        persona::{Face, Persona},
        reminders,
    },
    tools::{Call, Context, Exposure, Kind, Lines, NoArguments, Presented, Tool, ToolError},
};

/// The owner may have a thousand, which would fill the context.
const MOST_LISTED: usize = 50;
const ONLY_HERE: &str = "Only those set in this channel are shown here; /reminders shows all.";

pub struct ListReminders;

impl Tool for ListReminders {
    const NAME: &'static str = "list_reminders";
    const KIND: Kind = Kind::Read {
        status: "reading your reminders…",
    };
    const LINES: Lines = Lines {
        before: "I'll check your reminders.",
        heartbeat: None,
        success: "Here they are.",
        failure: "I couldn't read your reminders.",
        starting_face: Face::Thinking,
        failing_face: Face::Sorry,
    };
    const IS_CORE: bool = false;

    type Arguments = NoArguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(Call { context, .. }: Call<'_>, _: NoArguments) -> Result<Presented, ToolError> {
        let caller = context.caller;
        let all = reminders::list_with_recent(&context.services.store, caller.asker).await?;
        let (shown, hidden): (Vec<_>, Vec<_>) =
            all.iter().partition(|it| it.may_be_shown_to(caller));
        if shown.is_empty() && !hidden.is_empty() && caller.may_move() {
            return Err(Denied::NeedsPrivacy.into());
        }
        let (over, mut waiting): (Vec<_>, Vec<_>) = shown.into_iter().partition(|it| it.is_over);
        let more = waiting.len().saturating_sub(MOST_LISTED);
        waiting.truncate(MOST_LISTED);
        let has_anothers = waiting.iter().any(|it| it.person != caller.asker.key());
        let clock = context.clock().await?;
        let zone = clock.known_zone(caller.asker);
        let lines = Vec::from_iter(waiting.iter().chain(&over).map(|it| it.for_model(zone)));
        let list = match lines.is_empty() {
            true => "There are no reminders.".to_owned(),
            false => fence::untrusted("the reminders", &lines.join("\n")),
        };
        let more =
            (more > 0).then(|| format!("{more} later ones are left out; /reminders shows all."));
        let only_here = (caller.place() == Place::Shared).then(|| ONLY_HERE.to_owned());
        let for_model = paragraphs([list].into_iter().chain(more).chain(only_here));
        context.make_room_for(&for_model, &[])?;
        Ok(Presented {
            for_model,
            exposure: if has_anothers {
                Exposure::WRITING
            } else {
                Exposure::NONE
            },
            ..Presented::default()
        })
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}
