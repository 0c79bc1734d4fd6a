//! Her status, her face and her spoken lines around tool calls.

use std::{collections::HashSet, time::Duration};

use parking_lot::Mutex;

use crate::{
    agent::{Event, Events, Question, answer::audio_tags},
    app::services::Services,
    people::persona::{Moment, Persona},
    tools::{AnyTool, Guard, Kind, ToolError},
};

const HEARTBEAT_AFTER: Duration = Duration::from_secs(4);

pub struct Narrator<'a> {
    persona: &'a Persona,
    events: &'a Events,
    speaks: bool,
    /// Three lookups in one step are announced once.
    said_in_step: Mutex<HashSet<String>>,
}

impl<'a> Narrator<'a> {
    pub async fn new(
        services: &Services,
        request: &Question,
        persona: &'a Persona,
        events: &'a Events,
    ) -> Self {
        let speaks = match &services.model() {
            Ok(model) if request.is_spoken => !model.capabilities().await.reasoning,
            _ => request.is_spoken,
        };
        Self {
            persona,
            events,
            speaks,
            said_in_step: Mutex::default(),
        }
    }

    pub fn next_step(&mut self) {
        self.said_in_step = Mutex::default();
    }

    pub async fn during<T>(
        &self,
        tool: &dyn AnyTool,
        call: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        self.events.send(match tool.kind() {
            Kind::Read { status } => Event::Status(status),
            Kind::Write { .. } => Event::Writing,
        });
        self.events.send(Event::Face(tool.lines().starting_face));
        self.say(tool, Moment::Before);
        let mut call = std::pin::pin!(call);
        let end = match tokio::time::timeout(HEARTBEAT_AFTER, &mut call).await {
            Ok(end) => end,
            Err(_) => {
                self.say(tool, Moment::Heartbeat);
                call.await
            }
        };
        match &end {
            Ok(_) => self.say(tool, Moment::Success),
            // It has not failed: it starts again in the DM.
            Err(error) if error.needs_privacy() => {}
            // Nor has it if it waits for a press. A look keeps its line, since it has seen nothing.
            Err(ToolError::Offered { .. }) if tool.guard() != Some(Guard::Look) => {}
            Err(_) => {
                self.events.send(Event::Face(tool.lines().failing_face));
                self.say(tool, Moment::Failure);
            }
        }
        end
    }

    fn say(&self, tool: &dyn AnyTool, moment: Moment) {
        let Some(declared) = tool.lines().at(moment).filter(|_| self.speaks) else {
            return;
        };
        let line = self.persona.soul.line(tool.name(), moment);
        let line = audio_tags::from_whole(line.unwrap_or(declared)).text;
        let mut said = self.said_in_step.lock();
        if !line.is_empty() && said.insert(line.clone()) {
            self.events.send(Event::Line(line));
        }
    }
}
