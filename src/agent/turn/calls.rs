//! Runs the model's tool calls, and reports each to the model and to the person.

use futures_util::future::join_all;

use super::{narrator::Narrator, running::RunningTurn};
use crate::{
    agent::{
        Event, Events, TurnError,
        answer::{attached::Attached, event::ToolUse},
    },
    base::{access::Denied, fence, text},
    engines::model::{Part, ToolCall, ToolResult},
    people::{audit::Outcome, persona::Persona},
    tools::{
        self, AnyTool, Context, Exposure, Kind, LookAtScreen, MemoryForget, OutgoingCall,
        Presented, RecallImage, SetTimeZone, Tool, ToolError,
    },
};

/// As many pictures as a Discord message holds, so "keep them all" is one step.
const MOST_CALLS_A_STEP: usize = 10;

pub struct Calls<'a> {
    context: &'a Context,
    persona: &'a Persona,
    events: &'a Events,
    narrator: Narrator<'a>,
    turn: &'a RunningTurn<'a>,
    pub attached: Attached,
    pub pictures_used: Vec<String>,

    /// As the model read them.
    pub results: Vec<String>,
}

impl<'a> Calls<'a> {
    pub fn new(
        context: &'a Context,
        persona: &'a Persona,
        narrator: Narrator<'a>,
        turn: &'a RunningTurn<'a>,
    ) -> Self {
        Self {
            context,
            persona,
            events: turn.events,
            narrator,
            turn,
            attached: Attached::default(),
            pictures_used: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Looks before the model is asked. Without the picture there is nothing to ask it.
    pub async fn look_first(&mut self) -> Result<Vec<Part>, TurnError> {
        let call = ToolCall {
            id: String::new(),
            name: LookAtScreen::NAME.to_owned(),
            arguments: String::new(),
        };
        let presented = self.start(&call).await?;
        Ok(self.report(&call, Ok(presented)).attachments)
    }

    /// Makes a call before the model is asked, and returns its result.
    pub async fn call_first(&mut self, call: &ToolCall) -> Vec<Part> {
        let end = self.start(call).await;
        let result = self.report(call, end);
        [Part::Text(result.text)]
            .into_iter()
            .chain(result.attachments)
            .collect()
    }

    /// Likewise, for a call that an offer showed. The model may then make the same call again.
    pub async fn call_accepted(&mut self, accepted: &OutgoingCall) -> Vec<Part> {
        let call = ToolCall {
            id: String::new(),
            name: accepted.tool.clone(),
            arguments: accepted.arguments.clone(),
        };
        self.context.clear(&call);
        let heading = format!(
            "(They accepted your offer to {}.)",
            fence::defuse(&accepted.shown)
        );
        [vec![Part::Text(heading)], self.call_first(&call).await].concat()
    }

    /// Runs one step's calls side by side.
    pub async fn run(&mut self, calls: &[ToolCall]) -> Result<Vec<ToolResult>, TurnError> {
        self.narrator.next_step();
        self.turn.steps.next_round();
        // A write that is tried again was put right, or is offered again.
        // Each call to forget is about another fact, so its offers add up.
        for call in calls.iter().filter(|it| it.name != MemoryForget::NAME) {
            self.context.withdraw_offers_of(&call.name);
        }
        // Where the turn may move, a write waits to see whether the reads move it.
        let may_move = self.context.caller.may_move();
        let allowed = &calls[..calls.len().min(MOST_CALLS_A_STEP)];
        // A reminder's time is read in the zone that the same step sets.
        let sets_zone = allowed.iter().any(|call| call.name == SetTimeZone::NAME);
        let stage_of = |call: &ToolCall| match writing_tool(call) {
            Some(_) if call.name == SetTimeZone::NAME => 1,
            Some(_) if may_move || sets_zone => 2,
            _ => 0,
        };
        let groups = [0, 1, 2].map(|stage| {
            let numbered = allowed.iter().enumerate();
            Vec::from_iter(numbered.filter(|(_, call)| stage_of(call) == stage))
        });
        let too_many = format!("at most {MOST_CALLS_A_STEP} calls run in one step");
        let mut ends: Vec<_> = calls
            .iter()
            .map(|_| Err(ToolError::refused(&too_many)))
            .collect();
        for group in groups {
            let started: Vec<_> = group.iter().map(|&(_, call)| self.start(call)).collect();
            for ((at, _), end) in group.iter().zip(join_all(started).await) {
                ends[*at] = end;
            }
            if ends
                .iter()
                .any(|end| end.as_ref().is_err_and(ToolError::needs_privacy))
            {
                return Err(Denied::NeedsPrivacy.into());
            }
        }
        Ok(calls
            .iter()
            .zip(ends)
            .map(|(call, end)| self.report(call, end))
            .collect())
    }

    async fn start(&self, call: &ToolCall) -> Result<Presented, ToolError> {
        let unknown =
            || ToolError::refused(format!("there is no tool {}", text::quoted(&call.name)));
        let tool = tools::find(&call.name).ok_or_else(unknown)?;

        let end = self
            .narrator
            .during(tool, tool.call(self.context, self.persona, &call.arguments))
            .await;
        match (&end, writing_tool(call)) {
            (Ok(done), Some(tool)) => self.turn.steps.note_done(tool, &call.arguments, done),
            // A tool that mostly reads may still change something, as by ending a watch.
            (Ok(done), None) if done.change.is_some() => {
                self.turn.steps.note_done(tool, &call.arguments, done)
            }
            (Err(ToolError::Offered { .. }), Some(tool)) => self.turn.steps.make_good(tool),
            (Err(error), Some(tool)) if !error.needs_privacy() => {
                self.turn.steps.note_failure(tool, &call.arguments, error)
            }
            _ => {}
        }
        end
    }

    fn report(&mut self, call: &ToolCall, end: Result<Presented, ToolError>) -> ToolResult {
        let outcome = end
            .as_ref()
            .map_or_else(ToolError::outcome, |_| Outcome::Done);
        let arguments = tools::as_json(&call.arguments);
        self.events.send(Event::ToolUsed(ToolUse {
            name: call.name.clone(),
            arguments,
            outcome,
        }));
        self.context.expose(match &end {
            Ok(_) if writing_tool(call).is_some() => Exposure::NONE,
            Ok(presented) => presented.exposure.and(Exposure::MATERIAL),
            Err(_) => Exposure::BACKGROUND,
        });
        let (text, attachments) = match end {
            Ok(presented) => self.show(presented, &call.name),
            Err(error) => {
                // A reason can quote a file's or a window's name.
                (
                    fence::untrusted("the reason", &error.for_model()),
                    Vec::new(),
                )
            }
        };
        let text = format!(
            "{}: {}",
            outcome.in_words(),
            self.turn.hooks.edit_result(text)
        );
        self.results.push(text.clone());
        ToolResult {
            call_id: call.id.clone(),
            text,
            is_error: matches!(outcome, Outcome::Refused | Outcome::Failed),
            attachments,
        }
    }

    fn show(&mut self, presented: Presented, tool: &str) -> (String, Vec<Part>) {
        let Presented {
            mut for_model,
            attachments,
            picture_used,
            recalled,
            upload,
            listed,
            sending,
            ..
        } = presented;
        for_model += &self
            .attached
            .add_kept(recalled, tool == RecallImage::NAME, self.events);
        if let Some(file) = upload {
            for_model += self.attached.add_file(file, self.events);
        }
        if let Some(sending) = sending {
            self.attached.add_made_files(sending, self.events);
        }
        self.attached.listed.extend(listed);
        self.pictures_used
            .extend(picture_used.filter(|used| !self.pictures_used.contains(used)));
        (for_model, attachments)
    }
}

fn writing_tool(call: &ToolCall) -> Option<&'static dyn AnyTool> {
    tools::find(&call.name).filter(|tool| matches!(tool.kind(), Kind::Write { .. }))
}
