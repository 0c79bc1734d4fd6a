//! `set_reminder`: stores words that she sends back at a given time, or runs then as a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::zone_check::check_zone;
use crate::{
    app::receipts,
    base::{
        access::Conversation,
        store::folder::presence::FrontEnd,
        text::{one_line, quoted_whole},
    },
    people::{
        persona::{Face, Persona},
        reminders::{self, ReminderKind, Schedule},
    },
    tools::{Call, Context, Guard, Kind, Lines, Offer, Origin, Presented, Tool, ToolError},
};

pub struct SetReminder;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ReminderArguments {
    /// In their own words.
    pub text: String,
    /// ISO 8601 local time or duration.
    pub at: String,
    /// 2 hours, day, month or an RRULE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<String>,
    /// Post in this channel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub here: Option<bool>,
    /// Do it then and report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<bool>,
    /// Task needs the screen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub look: Option<bool>,
}

impl ReminderArguments {
    fn kind(&self, context: &Context) -> Result<ReminderKind, ToolError> {
        let caller = context.caller;
        let [here, task, look] = [self.here, self.task, self.look].map(|it| it == Some(true));
        if task {
            caller.owner_in_private()?;
        }
        match (task, here, caller.conversation) {
            (true, _, _) if look => Ok(ReminderKind::ScreenTask),
            (true, _, _) => Ok(ReminderKind::Task),
            (_, true, Conversation::Channel(_)) => Ok(ReminderKind::Channel),
            (_, true, _) if caller.channel().is_some() => Err(ToolError::refused(
                "words given in private are not posted in a channel; ask there in the open",
            )),
            _ => Ok(ReminderKind::Plain),
        }
    }
}

impl Tool for SetReminder {
    const NAME: &'static str = "set_reminder";
    const KIND: Kind = Kind::Write {
        undone: "No reminder was set",
    };
    const GUARD: Option<Guard> = Some(Guard::OwnWords);
    const LINES: Lines = Lines {
        before: "I'll set a reminder.",
        heartbeat: None,
        success: "It's set.",
        failure: "I couldn't set that reminder.",
        starting_face: Face::Thinking,
        failing_face: Face::Sorry,
    };

    type Arguments = ReminderArguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call {
            context,
            scope,
            is_held,
            ..
        }: Call<'_>,
        arguments: ReminderArguments,
    ) -> Result<Presented, ToolError> {
        let (kind, clock) = (arguments.kind(context)?, context.clock().await?);
        let (store, asker) = (&context.services.store, context.caller.asker);
        let (text, at) = (one_line(&arguments.text), &arguments.at);
        let schedule = Schedule::read(
            at,
            arguments.every.as_deref().unwrap_or_default(),
            &clock.now,
        );
        let schedule = schedule.map_err(ToolError::refused)?;
        let by_which_clock = check_zone(&clock, context, &schedule, at).await?;
        let schedule = schedule.in_zone(clock.zone.as_ref());
        reminders::check(asker, &text, &schedule, kind).map_err(ToolError::refused)?;
        let (whole, when) = (quoted_whole(&text), schedule.in_words());
        if kind.is_task() && context.origin != Origin::Person {
            let question = format!("Set the task {whole}, {when}? {}.", kind.in_words());
            let offer = Offer::call::<Self>("Set task", question, &arguments);
            return Err(ToolError::offered(context.offer(offer)?));
        }
        if is_held {
            let place = if kind == ReminderKind::Channel {
                " in this channel"
            } else {
                ""
            };
            let question = format!("Remind you{place} of {whole}, {when}?");
            return Err(context.hold_write(Offer::call::<Self>("Remind me", question, &arguments)));
        }
        let source = (context.caller, context.sent);
        let added = reminders::add(store, source, text, schedule, kind, scope).await?;
        let receipt = receipts::scheduled(&added.map_err(ToolError::refused)?, "set");
        let remark = format!("{}{by_which_clock}", route(context, kind));
        Ok(Presented {
            for_model: format!(
                "{receipt}{remark}. change_reminder changes it, and /reminders lists them."
            ),
            remark,
            ..Presented::default()
        })
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

fn route(context: &Context, kind: ReminderKind) -> &'static str {
    let runs = |front_end: FrontEnd| front_end.is_running(&context.services.data_folder);
    match context.caller.conversation {
        Conversation::Dm(_) => "",
        Conversation::Channel(_) if kind == ReminderKind::Channel => "",
        Conversation::Channel(_) => " · it comes by DM",
        Conversation::Terminal if runs(FrontEnd::Discord) => " · it comes by Discord DM",
        Conversation::Terminal if runs(FrontEnd::Terminal) => {
            " · it comes in the terminal chat, if that is open"
        }
        Conversation::Terminal => {
            " · nothing is running to deliver it; it waits for `magpie serve` or `magpie chat`"
        }
    }
}
