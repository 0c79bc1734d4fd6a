//! `change_reminder`: gives one of the asker's reminders another time, repeat or text, snoozes it,
//! or cancels it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::zone_check::check_zone;
use crate::{
    app::receipts,
    base::{
        access::{Denied, Place},
        text::{one_line, quoted, quoted_whole},
    },
    people::{
        persona::{Face, Persona},
        reminders::{self, Reminder, ReminderKind, Schedule, snoozing},
    },
    tools::{
        Call, Context, Guard, Kind, Lines, Offer, Origin, Presented, Tool, ToolError,
        calling::loose::Loose,
    },
};

pub struct ChangeReminder;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct ChangeArguments {
    #[schemars(with = "String")]
    pub id: Loose,
    pub at: Option<String>,
    /// "none" ends a repeat.
    pub every: Option<String>,
    pub text: Option<String>,
    pub cancel: Option<bool>,
    /// When to come once more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snooze: Option<String>,
}

impl Tool for ChangeReminder {
    const NAME: &'static str = "change_reminder";
    const GUARD: Option<Guard> = Some(Guard::OwnWords);
    const KIND: Kind = Kind::Write {
        undone: "No reminder was changed",
    };
    const LINES: Lines = Lines {
        before: "I'll change that reminder.",
        heartbeat: None,
        success: "Done.",
        failure: "I couldn't change that reminder.",
        starting_face: Face::Thinking,
        failing_face: Face::Sorry,
    };
    const IS_CORE: bool = false;

    type Arguments = ChangeArguments;
    type Output = String;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(call: Call<'_>, arguments: ChangeArguments) -> Result<String, ToolError> {
        let context = call.context;
        let old = find(context, &arguments.id.0).await?;
        // A new time for one that is over can only be a snooze.
        let until = given(&arguments.snooze).or(given(&arguments.at).filter(|_| old.is_over));
        match (arguments.cancel, until) {
            (Some(true), _) if !old.is_over => cancel(call, &old, &arguments).await,
            (Some(true), _)
                if let Some(waiting) = context
                    .services
                    .store
                    .glance(|db| snoozing::waiting_snooze(db, old.id))? =>
            {
                cancel(call, &waiting, &arguments).await
            }
            _ if old.person != context.caller.asker.key() => Err(ToolError::refused(
                "that reminder is someone else's, so it can only be cancelled",
            )),
            (_, Some(_))
                if given(&arguments.every).is_some()
                    || given(&arguments.text).is_some_and(|it| it != old.text) =>
            {
                Err(ToolError::refused(
                    "a snooze keeps its text and does not repeat; set a new reminder for that",
                ))
            }
            (None | Some(false), Some(until)) => snooze(call, &old, &until, &arguments).await,
            _ if old.is_over => Err(ToolError::refused(
                "that one has come and is over, so it can only be snoozed",
            )),
            _ => change(call, &old, &arguments).await,
        }
    }

    fn present(for_model: String, _: &Persona) -> Presented {
        Presented {
            for_model,
            ..Presented::default()
        }
    }
}

/// Models fill in the arguments that they mean to leave alone with "".
fn given(text: &Option<String>) -> Option<String> {
    text.as_deref().map(one_line).filter(|it| !it.is_empty())
}

fn gone() -> ToolError {
    ToolError::NotFound("it has just come or been cancelled".to_owned())
}

async fn cancel(
    call: Call<'_>,
    old: &Reminder,
    arguments: &ChangeArguments,
) -> Result<String, ToolError> {
    let (context, id) = (call.context, old.id);
    if call.is_held {
        let question = format!(
            "Cancel reminder #{id} of {}, {}?",
            quoted(&old.text),
            old.when()
        );
        let offer = Offer::call::<ChangeReminder>(&format!("Cancel #{id}"), question, arguments);
        return Err(context.hold_write(offer));
    }
    let store = &context.services.store;
    let was_there = match old.person == context.caller.asker.key() {
        true => reminders::cancel_in_exchange(store, id, call.scope).await?,
        false => reminders::cancel_anothers(store, id, call.scope).await?,
    };
    was_there
        .then(|| format!("Reminder #{id} is cancelled."))
        .ok_or_else(gone)
}

async fn snooze(
    call: Call<'_>,
    old: &Reminder,
    until: &str,
    arguments: &ChangeArguments,
) -> Result<String, ToolError> {
    let context = call.context;
    let until = Schedule::read(until, "", &context.clock().await?.now);
    let until = until.map_err(ToolError::refused)?.due;
    let again = Reminder {
        schedule: old.schedule.once_at(until),
        ..old.clone()
    };
    offer_if_needed(call, "Snooze", &again, arguments)?;
    let (store, asker) = (&context.services.store, context.caller.asker);
    let again = snoozing::snooze(store, asker, old.id, until, call.scope).await;
    let receipt = receipts::scheduled(&again.map_err(ToolError::refused)?, "set");
    Ok(format!("{receipt}. Any series goes on as it was."))
}

async fn change(
    call: Call<'_>,
    old: &Reminder,
    arguments: &ChangeArguments,
) -> Result<String, ToolError> {
    let (context, text) = (call.context, given(&arguments.text));
    let clock = context.clock().await?;
    let (zone, now) = (&clock.zone, &clock.now);
    let every = given(&arguments.every).unwrap_or_default();
    if let Some(at) = given(&arguments.at)
        && let Ok(asked) = Schedule::read(&at, &every, now)
    {
        check_zone(&clock, context, &asked, &at).await?;
    }
    let text = text.filter(|text| *text != old.text);
    let schedule = match (given(&arguments.at), given(&arguments.every)) {
        (Some(at), Some(every)) => {
            Schedule::read(&at, &every, now).map(|it| it.in_zone(zone.as_ref()))
        }
        (Some(at), None) => old
            .schedule
            .moved_to(&at, now)
            .map(|it| it.in_zone(zone.as_ref())),
        (None, Some(every)) => old
            .schedule
            .repeating(&every, now)
            .map(|it| it.in_zone(zone.as_ref())),
        (None, None) if given(&arguments.text).is_some() => Ok(old.schedule.clone()),
        (None, None) => return Err(ToolError::refused("nothing to change was given")),
    };
    let has_private_words = text.is_some() && context.caller.place() == Place::Private;
    if has_private_words && old.kind == ReminderKind::Channel {
        return Err(ToolError::refused(
            "words given in private are not posted in a channel; change its text in that channel",
        ));
    }
    let new = Reminder {
        text: text.unwrap_or_else(|| old.text.clone()),
        schedule: schedule.map_err(ToolError::refused)?,
        is_private: old.is_private || has_private_words,
        ..old.clone()
    };
    reminders::check(context.caller.asker, &new.text, &new.schedule, new.kind)
        .map_err(ToolError::refused)?;
    offer_if_needed(call, "Change", &new, arguments)?;
    let done = format!("{}.", receipts::scheduled(&new, "is now set"));
    let was_there = reminders::change(&context.services.store, new, call.scope).await?;
    was_there.then_some(done).ok_or_else(gone)
}

/// Only a press decides what a task does and when, so every change to one is an offer.
fn offer_if_needed(
    call: Call<'_>,
    verb: &str,
    new: &Reminder,
    arguments: &ChangeArguments,
) -> Result<(), ToolError> {
    let (context, id) = (call.context, new.id);
    let (text, when) = (quoted_whole(&new.text), new.when());
    let offer =
        |question| Offer::call::<ChangeReminder>(&format!("{verb} #{id}"), question, arguments);
    if new.kind.is_task() && context.origin != Origin::Person {
        let question = format!(
            "{verb} task #{id} to {text}, {when}? {}.",
            new.kind.in_words()
        );
        return Err(ToolError::offered(context.offer(offer(question))?));
    }
    match call.is_held {
        true => Err(context.hold_write(offer(format!("{verb} reminder #{id} to {text}, {when}?")))),
        false => Ok(()),
    }
}

/// The receipt shows its text, so one that was not set in this channel is changed in private.
async fn find(context: &Context, number: &str) -> Result<Reminder, ToolError> {
    let (caller, id) = (
        context.caller,
        number.trim().trim_start_matches('#').parse().ok(),
    );
    let all = reminders::list_with_recent(&context.services.store, caller.asker).await?;
    let found = all.into_iter().find(|it| Some(it.id) == id);
    let unknown = || {
        ToolError::NotFound(
            "no reminder of theirs has that number here; /reminders lists them".to_owned(),
        )
    };
    match found.ok_or_else(unknown)? {
        reminder if reminder.may_be_shown_to(caller) => Ok(reminder),
        _ if caller.may_move() => Err(Denied::NeedsPrivacy.into()),
        _ => Err(unknown()),
    }
}
