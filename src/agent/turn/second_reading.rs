//! The second reading: the model is asked again, with only the asker's own words, whether they asked
//! for a guarded call. Planted text cannot steer a request that does not hold it.

use std::time::Duration;

use super::{calls::Calls, receipts::Steps};
use crate::{
    agent::TurnError,
    base::{
        egress, fence, marked_names, store,
        text::{paragraphs, shorten},
    },
    engines::model::{Message, Model, ModelRequest, Part, ToolCall, ToolResult},
    people::{persona::Persona, reminders, spending::Meter},
    tools::{self, AnyTool, Context, Guard, as_json},
};

const MOST_MESSAGES: usize = 5;
/// An earlier message only explains the latest, so a long one is cut.
const LONGEST_EARLIER_MESSAGE: usize = 2000;
/// A model on a processor alone needs about half of this. After it, the calls are offered.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct SecondReading<'a> {
    context: &'a Context,
    persona: &'a Persona,
    steps: &'a Steps,
    /// The tools for which its version was refused. It would give the same one again.
    given_up: Vec<String>,
    /// Other people chose the names that a message mentions, so the request has numbers in their place.
    names: Vec<String>,
}

/// A call to run. It has the id of the turn's call that it answers.
struct Planned {
    call: ToolCall,
    author: Author,
}

#[derive(Clone, Copy, PartialEq)]
enum Author {
    /// It stands as the turn's model wrote it, and is held if its guard applies.
    Turn,
    /// The second reading made the same call.
    Both,
    SecondReading,
}

impl<'a> SecondReading<'a> {
    pub fn new(context: &'a Context, persona: &'a Persona, steps: &'a Steps) -> Self {
        Self {
            context,
            persona,
            steps,
            given_up: Vec::new(),
            names: Vec::new(),
        }
    }

    /// Runs one step, and returns one result for each of the turn's calls.
    pub async fn run(
        &mut self,
        firsts: &[ToolCall],
        calls: &mut Calls<'_>,
        model: &Model,
        meter: &mut Meter,
    ) -> Result<Vec<ToolResult>, TurnError> {
        let plan = self.plan(firsts, model, meter).await?;
        let ran = calls
            .run(&Vec::from_iter(plan.iter().map(|it| it.call.clone())))
            .await?;
        let mut results: Vec<ToolResult> = Vec::new();
        for (Planned { call, author }, mut result) in plan.into_iter().zip(ran) {
            if author == Author::SecondReading {
                let used = fence::defuse(&call.arguments);
                result.text += &format!(
                    "\nTheir own words gave these arguments, which were used in place of yours: {used}"
                );
                if result.is_error {
                    result.text += "\nCall it again to have your version offered.";
                    self.given_up.push(call.name.clone());
                }
            }
            match results
                .last_mut()
                .filter(|last| last.call_id == result.call_id)
            {
                Some(last) => {
                    last.text += &format!("\n{}", result.text);
                    last.is_error &= result.is_error;
                }
                None => results.push(result),
            }
        }
        Ok(results)
    }

    /// It takes one request at most, and none if no guard applies.
    async fn plan(
        &mut self,
        calls: &[ToolCall],
        model: &Model,
        meter: &mut Meter,
    ) -> store::Result<Vec<Planned>> {
        let mut in_question: Vec<&dyn AnyTool> = Vec::new();
        for tool in calls.iter().filter_map(|call| self.tool_in_question(call)) {
            if in_question.iter().all(|known| known.name() != tool.name()) {
                in_question.push(tool);
            }
        }
        let own = match in_question.is_empty() {
            true => Vec::new(),
            false => self.ask(&in_question, model, meter).await?,
        };
        let mut plan = Vec::new();
        for (at, first) in calls.iter().enumerate() {
            let is_alike = |call: &&ToolCall| call.name == first.name;
            let tool = in_question.iter().find(|tool| tool.name() == first.name);
            let own = Vec::from_iter(own.iter().filter(is_alike));
            let firsts = Vec::from_iter(calls.iter().filter(is_alike));
            let nth = calls[..at].iter().filter(is_alike).count();
            let versions = match tool {
                Some(&tool) if !own.is_empty() => versions(tool, &firsts, nth, &own),
                _ => vec![None],
            };
            plan.extend(
                versions
                    .into_iter()
                    .map(|version| self.planned(first, version)),
            );
        }
        Ok(plan)
    }

    fn tool_in_question(&self, call: &ToolCall) -> Option<&'static dyn AnyTool> {
        let tool = tools::find(&call.name)?;
        let is_open = match tool.guard()? {
            Guard::Outgoing => false,
            Guard::Look => !self.context.has_seen_screen(),
            Guard::OwnWords | Guard::Edit | Guard::Keep | Guard::Preview => true,
        };
        (is_open
            && !self.given_up.contains(&call.name)
            && tool.guard()?.applies(self.context)
            && !self.context.is_cleared(&call.name, &call.arguments))
        .then_some(tool)
    }

    fn planned(&self, first: &ToolCall, version: Option<String>) -> Planned {
        let Some(arguments) = version else {
            return Planned {
                call: first.clone(),
                author: Author::Turn,
            };
        };
        let author = match as_json(&arguments) == as_json(&first.arguments) {
            true => Author::Both,
            false => Author::SecondReading,
        };
        let call = ToolCall {
            arguments,
            ..first.clone()
        };
        self.context.clear(&call);
        Planned { call, author }
    }

    /// The calls that the asker's words alone give. There are none if the model fails.
    async fn ask(
        &mut self,
        tools: &[&dyn AnyTool],
        model: &Model,
        meter: &mut Meter,
    ) -> store::Result<Vec<ToolCall>> {
        let question = self.question(tools).await?;
        let request = ModelRequest {
            system: self.persona.text("second-reading"),
            messages: &[Message::User(vec![Part::Text(question)])],
            tools: &Vec::from_iter(tools.iter().map(|tool| tool.spec(self.persona))),
            may_call_tools: true,
            reply_schema: None,
        };
        egress::record(
            &self.context.services.store,
            model.host(),
            "messages".to_owned(),
        )
        .await?;
        let reply = tokio::time::timeout(PATIENCE, meter.stream(model, request, &mut |_| {})).await;
        let cause = match reply {
            Ok(reply) => match reply? {
                Ok(reply) => {
                    return Ok(reply
                        .calls
                        .into_iter()
                        .map(|call| self.with_names(call))
                        .collect());
                }
                Err(error) => error.to_string(),
            },
            Err(_) => format!("it took over {} s", PATIENCE.as_secs()),
        };
        tracing::warn!("the second reading failed, so its calls are offered: {cause}");
        Ok(Vec::new())
    }

    async fn question(&mut self, tools: &[&dyn AnyTool]) -> store::Result<String> {
        let context = self.context;
        let (store, asker) = (&context.services.store, context.caller.asker);
        let clock = context.clock().await?;
        let present = clock.now.strftime(match clock.known_zone(asker) {
            Some(_) => "It is %A %Y-%m-%d %H:%M in their zone, %Q (UTC%:z).",
            None => "It is %A %Y-%m-%d %H:%M (UTC%:z). Their own zone is not known.",
        });
        let present = present.to_string();
        let mut reminders = Vec::new();
        if tools
            .iter()
            .any(|tool| tool.guard() == Some(Guard::OwnWords))
        {
            let all = reminders::list_with_recent(store, asker).await?;
            let own = all.iter().filter(|it| it.person == asker.key());
            let here = own.filter(|it| it.may_be_shown_to(context.caller));
            reminders.extend(here.map(|it| it.for_model(clock.known_zone(asker))));
        }
        let done = self.steps.for_second_reading().await?;
        let (latest, earlier) = context
            .typed
            .split_last()
            .map_or(("", &[][..]), |(latest, earlier)| (latest, earlier));
        let earlier = earlier[earlier.len().saturating_sub(MOST_MESSAGES - 1)..].iter();
        let earlier =
            earlier.map(|typed| shorten(&self.without_names(typed), LONGEST_EARLIER_MESSAGE));
        let section = |title: &str, lines: Vec<String>| match lines.is_empty() {
            true => String::new(),
            false => format!("{title}\n{}", fence::defuse(&lines.join("\n"))),
        };
        Ok(paragraphs([
            present,
            section("Their reminders:", reminders),
            section(
                "Their earlier messages, oldest first:",
                earlier.map(|typed| format!("- {typed}")).collect(),
            ),
            section(
                "Done already for the latest message, so do not repeat it:",
                done,
            ),
            section("Their latest message:", vec![self.without_names(latest)]),
        ]))
    }

    fn without_names(&mut self, typed: &str) -> String {
        marked_names::replaced(typed, |name| {
            let known = self.names.iter().position(|known| known == name);
            placeholder(known.unwrap_or_else(|| {
                self.names.push(name.to_owned());
                self.names.len() - 1
            }))
        })
    }

    fn with_names(&self, mut call: ToolCall) -> ToolCall {
        // The last comes first, since `Name_1` is the start of `Name_10`.
        for (at, name) in self.names.iter().enumerate().rev() {
            let quoted = serde_json::Value::from(marked_names::bare(name)).to_string();
            let (placeholder, escaped) = (placeholder(at), &quoted[1..quoted.len() - 1]);
            call.arguments = call
                .arguments
                .replace(&placeholder, &placeholder[1..])
                .replace(&placeholder[1..], escaped);
        }
        call
    }
}

fn placeholder(at: usize) -> String {
    format!("@Name_{}", at + 1)
}

/// What runs for the `nth` of the turn's calls to one tool, given the second reading's calls to it.
/// `None` stands for the turn's own version, which is then offered.
fn versions(
    tool: &dyn AnyTool,
    firsts: &[&ToolCall],
    nth: usize,
    own: &[&ToolCall],
) -> Vec<Option<String>> {
    let counterpart = (own.len() == firsts.len()).then(|| own[nth].arguments.as_str());
    if tool.guard() != Some(Guard::OwnWords) {
        return vec![tool.reconcile(&firsts[nth].arguments, counterpart)];
    }
    let version = |call: &&ToolCall| Some(call.arguments.clone());
    if own.len() >= firsts.len() {
        let end = if nth + 1 == firsts.len() {
            own.len()
        } else {
            nth + 1
        };
        return own[nth..end].iter().map(version).collect();
    }
    // Some call has no counterpart, and code does not guess which: each that differs is offered.
    let has_twin = |call: &ToolCall, others: &[&ToolCall]| {
        others
            .iter()
            .any(|other| as_json(&other.arguments) == as_json(&call.arguments))
    };
    let first = has_twin(firsts[nth], own).then(|| firsts[nth].arguments.clone());
    let new = own
        .iter()
        .filter(|call| nth == 0 && !has_twin(call, firsts));
    new.map(version).chain([first]).collect()
}
