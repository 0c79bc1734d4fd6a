//! Carries out what a person ordered by a phrase, a command or an offer. No model is asked.

use serde_json::{Value, json};

use super::{narrator::Narrator, posting, running::RunningTurn};
use crate::{
    agent::{Attempt, Event, TurnError, answer::event::ToolUse},
    app::receipts::{self, CAPTURED},
    base::{
        store::Weight,
        text::{counted, paragraphs, sentence},
    },
    people::{
        audit::Outcome,
        persona::{Face, Persona},
        writes::{WriteScope, Written},
    },
    tools::{
        self, Action, AnyTool, Context, NoArguments, Offer, RememberArguments, RememberImage,
        SendScreenshot, TakePicture, Tool, ToolError, Upload, WatchPlan,
    },
};

const SCREEN_ON: &str = "Screen pictures are on. I look when you ask about your screen, and send that one picture to \
    the model without storing it. Say \"turn off screen pictures\" to stop.";
const SCREEN_OFF: &str = "Screen pictures are off. I will not look until you turn them on again.";
const TAKEN_ALREADY: &str = "I took a picture for that message already, so the edit changed nothing. Send a new message for another.";

const TAKEN_BEFORE: &str = "I took that picture before I was switched off, and went no further.";

struct Order<'a> {
    turn: &'a RunningTurn<'a>,
    context: Context,
    persona: &'a Persona,
    narrator: Narrator<'a>,
    /// What the history holds beside the reply.
    aside: Option<String>,
}

/// Returns the reply as the history should hold it.
pub async fn obey(
    action: Action,
    turn: &RunningTurn<'_>,
    persona: &Persona,
    narrator: Narrator<'_>,
) -> Result<String, TurnError> {
    let mut order = Order {
        turn,
        context: turn.tools(),
        persona,
        narrator,
        aside: None,
    };
    let reply = match action {
        Action::ScreenPictures(on) => order.switch_screen(on).await?,
        Action::TakePicture => order.take_picture(None).await?,
        Action::RememberScreen { about } => order.take_picture(Some(about)).await?,
        Action::SendScreenshot(source) => {
            let taken = SendScreenshot::take(&order.context, source).await;
            order.send_picture(taken, "(The owner got the picture. You did not see it.)")?
        }
        Action::SendMarked(frame) => order.send_marked(frame).await?,
        Action::ListWatches => order.list_watches()?,
        Action::Watch(plan) => order.watch(plan).await?,
        Action::Undo(write) => {
            let undone = receipts::undo(&turn.agent.services, turn.question.caller, write).await;
            undone.unwrap_or_else(|error| sentence(&error.to_string()))
        }
        Action::Post(post) => {
            let posted = format!("Posted in <#{}>.", post.channel);
            posting::post(turn, post).await.map_or_else(
                |error| sentence(&format!("Nothing was posted: {error}")),
                |()| posted,
            )
        }
        Action::Decline(offers) => {
            order.aside = Some(format!("(They turned down: {offers})"));
            "All right, I will leave it.".to_owned()
        }
        Action::Stop => order.stop(),
        Action::Call { tool, arguments } => order.call(&tool, &arguments).await?,
    };
    turn.events.send(Event::Text(reply.clone()));
    Ok(paragraphs([reply].into_iter().chain(order.aside)))
}

impl Order<'_> {
    async fn switch_screen(&self, on: bool) -> Result<String, TurnError> {
        let owner = self.turn.question.caller.owner()?;
        if let Some(ended) = self.turn.agent.end_watches_for(self.turn.question) {
            return Ok(ended);
        }
        // After an order in a channel, the watch notices by itself, and says so in private.
        let ends_watch = !on && self.turn.question.caller.owner_in_private().is_ok();
        let stopped = (ends_watch && self.turn.agent.stop_watch(owner, None).is_some())
            .then(|| "I have stopped watching too.".to_owned());
        let services = &self.turn.agent.services;
        let mut unstored = None;
        if on {
            services.screen_switch.turn_on(owner).await?;
        } else {
            // It has held since it arrived, unless it was spoken or overtook an order to turn them on.
            services.screen_switch.turn_off(owner);
            let stored = services.store.try_to_settle().await;
            unstored = stored.err().map(|error| {
                format!(
                    "That is not stored yet, because {error}. I will store it as soon as I can."
                )
            });
        }
        let reply = if on { SCREEN_ON } else { SCREEN_OFF };
        Ok(paragraphs(
            [reply.to_owned()]
                .into_iter()
                .chain(stopped)
                .chain(unstored),
        ))
    }

    /// An open turn would have been cancelled already, so only a watch can be meant.
    fn stop(&self) -> String {
        let owner = self.turn.question.caller.owner_in_private().ok();
        let stopped = owner.and_then(|owner| self.turn.agent.stop_watch(owner.owner(), None));
        stopped.unwrap_or("There is nothing to stop.".to_owned())
    }

    /// Takes a picture, and keeps it if there is an `about`.
    async fn take_picture(&mut self, about: Option<String>) -> Result<String, TurnError> {
        let keep = about.map(|about| RememberArguments {
            about,
            ..RememberArguments::default()
        });
        if let Some(Err(error)) = keep.as_ref().map(RememberArguments::description) {
            return Ok(TakePicture::undone(&error));
        }
        if self.turn.steps.has_receipt(CAPTURED).await? {
            return Ok(match self.turn.attempt {
                Attempt::Edited => TAKEN_ALREADY,
                _ => TAKEN_BEFORE,
            }
            .to_owned());
        }
        let take = tools::invoke::<TakePicture>(&self.context, NoArguments {});
        let capture = match self.narrator.during(&TakePicture, take).await {
            Ok(capture) => capture,
            Err(error) => return self.missed(&TakePicture, json!({}), error),
        };
        let scope = WriteScope::new(
            self.turn.exchange,
            self.context.caller,
            TakePicture.digest(""),
        );
        self.context
            .services
            .store
            .write_when_possible(Weight::Routine, move |tx| scope.note(tx, Written::Capture));
        self.turn
            .steps
            .note_detail(CAPTURED, TakePicture::receipt(&capture));
        let taken = TakePicture::reply(&capture);
        let source = Some(format!("captures/{}", capture.name));
        let (upload, remark) = TakePicture::attachment(&self.context, &capture).await;
        for event in upload
            .map(Event::Upload)
            .into_iter()
            .chain(remark.map(Event::Notice))
        {
            self.turn.events.send(event);
        }
        self.done(&TakePicture, json!({}));

        let Some(keep) = keep else {
            return Ok(taken);
        };
        let arguments = json!(RememberArguments { source, ..keep });
        match self.run(&RememberImage, arguments).await? {
            Ok(()) => Ok(taken),
            Err(undone) => Ok(format!("{taken} {undone}")),
        }
    }

    fn send_picture(
        &mut self,
        taken: Result<(String, Upload), ToolError>,
        aside: &str,
    ) -> Result<String, TurnError> {
        match taken {
            Ok((sentence, upload)) => {
                self.turn.events.send(Event::Upload(upload));
                self.aside = Some(aside.to_owned());
                Ok(sentence)
            }
            Err(ToolError::Denied(denied)) => Err(denied.into()),
            Err(error) => Ok(SendScreenshot::undone(&error)),
        }
    }

    /// The legend is made of notices, which are shown as plain text and are not stored.
    async fn send_marked(&mut self, frame: u32) -> Result<String, TurnError> {
        let taken = SendScreenshot::take_marked(&self.context, frame).await;
        let taken = taken.map(|(picture, legend)| {
            self.list(legend);
            picture
        });
        self.send_picture(taken, "(The owner got the picture, with your labels.)")
    }

    fn list_watches(&self) -> Result<String, TurnError> {
        let owner = self.turn.question.caller.owner_in_private()?;
        let lines = self.turn.agent.services.screen.watches.lines(owner);
        let reply = match lines.len() {
            0 => "No watch is running. To start one, tell me what to wait for.".to_owned(),
            count => format!(
                "I am waiting for {}. Tell me which to end, or say \"stop watching\" to end all.",
                counted(count, "thing")
            ),
        };
        self.list(lines);
        Ok(reply)
    }

    fn list(&self, lines: Vec<String>) {
        for line in lines {
            self.turn.events.send(Event::Notice(line));
        }
    }

    async fn watch(&mut self, plan: WatchPlan) -> Result<String, TurnError> {
        self.turn.question.caller.owner_in_private()?;
        if !self.turn.agent.services.settings().await?.screen {
            let offers = vec![Offer::watch(plan).turning_screen_on()];
            self.aside = self.turn.agent.make_offers(offers, self.turn).await;
            return Ok("No watch was started: screen pictures are off.".to_owned());
        }
        match self
            .turn
            .agent
            .start_watch(self.turn.question.caller, plan)
            .await
        {
            Ok(started) => {
                self.turn.events.send(Event::Watching(started.id));
                self.turn.steps.note_unstored(started.receipt);
                Ok(started.explanation)
            }
            Err(error) => Ok(sentence(&format!("No watch was started: {error}"))),
        }
    }

    async fn call(&mut self, tool: &str, arguments: &str) -> Result<String, TurnError> {
        let unknown = || {
            TurnError::Plainly("that offer is from another version of me; ask me again".to_owned())
        };
        let tool = tools::find(tool).ok_or_else(unknown)?;
        let ran = self.run(tool, serde_json::from_str(arguments).unwrap_or_default());
        // Its receipt says what was done.
        Ok(ran.await?.err().unwrap_or_default())
    }

    /// Runs a tool. The inner error is the sentence on why it did not happen.
    async fn run(
        &mut self,
        tool: &dyn AnyTool,
        arguments: Value,
    ) -> Result<Result<(), String>, TurnError> {
        let written = arguments.to_string();
        let call = tool.call(&self.context, self.persona, &written);
        Ok(match self.narrator.during(tool, call).await {
            Ok(presented) => {
                self.turn.steps.note_done(tool, &written, &presented);
                self.done(tool, arguments);
                Ok(())
            }
            Err(error) => Err(self.missed(tool, arguments, error)?),
        })
    }

    fn done(&self, tool: &dyn AnyTool, arguments: Value) {
        self.used(tool, arguments, Outcome::Done);
        // No model speaks after an order, so no tag will end the starting face.
        self.turn.events.send(Event::Face(Face::Neutral));
    }

    fn missed(
        &self,
        tool: &dyn AnyTool,
        arguments: Value,
        error: ToolError,
    ) -> Result<String, TurnError> {
        if error.needs_privacy() {
            return Err(error.into());
        }
        self.used(tool, arguments, error.outcome());
        Ok(tool.explain(&error))
    }

    fn used(&self, tool: &dyn AnyTool, arguments: Value, outcome: Outcome) {
        self.turn.events.send(Event::ToolUsed(ToolUse {
            name: tool.name().to_owned(),
            arguments,
            outcome,
        }));
    }
}
