//! The loop over the model and the tools.

mod documents;

use std::time::Duration;

use super::{
    calls::Calls,
    narrator::Narrator,
    prompt::{Prompt, enclosures, has_room},
    running::RunningTurn,
    second_reading::SecondReading,
};
use crate::{
    agent::{
        Cancellation, Event, Events, File, Question, Task, TurnError,
        answer::{
            audio_tags,
            claims::{self, Claim},
            composition::{compose, without_citations},
            event::Trace,
            footer::footer,
        },
    },
    base::{
        access::{ChannelId, MessageId},
        egress, links,
        text::{counted, paragraphs, quoted},
    },
    engines::{
        document::Document,
        model::{
            CallInText, Message, Model, ModelError, ModelReply, ModelRequest, Part, Stop,
            TEMPLATE_FIX,
        },
        picture::Picture,
    },
    people::{
        guests::GuestRefusal,
        history::Basis,
        persona::{Face, Persona},
        settings::FooterLength,
        spending::{self, Meter, Purpose},
    },
    tools::{Context, Origin, RememberImage},
};

const NOT_KEPT: &str = "I noted only words. The picture itself was not kept.";
const UNCLICKABLE: &str =
    "An address that may hold something private is written with [:], so that it cannot be clicked.";
const OUT_OF_ROUNDS: &str = "The model wanted more tools than one answer may use. Ask me to go on.";
const UNCHECKED: &str = "I left out some earlier turns, since I could not check whether their messages were changed while I was away.";
/// How often the screen setting is read while a screen picture is with the model.
const SCREEN_CHECK: Duration = Duration::from_millis(200);

/// What the history should hold of a turn, beside the asker's words.
pub struct Answered {
    pub answer: String,
    pub basis: Basis,
    pub enclosed: String,
    pub quoted: Vec<(ChannelId, MessageId)>,
    pub pictures: Vec<Picture>,
    pub documents: Vec<Document>,
    /// Those of the first picture, for write-back.
    pub labels: String,
}

impl Answered {
    pub fn new(request: &Question, answer: String) -> Self {
        let mut quoted = Vec::from_iter(request.quotes.iter().filter_map(|it| it.message));
        quoted.dedup();
        Self {
            answer,
            basis: Basis::OutsideContent,
            enclosed: enclosures(request),
            quoted,
            pictures: request.shared_pictures(),
            documents: Vec::from_iter(request.all_files().filter_map(File::document)),
            labels: String::new(),
        }
    }
}

/// Answers with the model.
pub async fn converse(
    turn: &RunningTurn<'_>,
    persona: &Persona,
    narrator: Narrator<'_>,
) -> Result<Answered, TurnError> {
    let (agent, events, services) = (turn.agent, turn.events, &turn.agent.services);
    let (request, guest_turn) = (turn.question, turn.admission.guest_turn);
    let settings = services.settings().await?;
    let model = &*services.model().map_err(TurnError::Plainly)?;
    // An overheard picture goes to no search service.
    let clues = turn
        .hooks
        .visual_context()
        .or(request.is_a_follow_up().then(String::new));
    let (capabilities, background) = tokio::join!(
        model.capabilities(),
        turn.background(request, persona, clues)
    );
    let background = background?;
    let request = &*documents::for_model(request, capabilities);
    // The model wrote her own messages, so a link in one is no more to be trusted than the model.
    let from_people = request
        .quotes
        .iter()
        .filter(|quote| !quote.is_hers && !quote.is_preview);
    let own_turns = background
        .history
        .iter()
        .filter(|turn| turn.person == request.caller.asker.key() && !turn.typed.is_empty());
    let context = Context {
        origin: Origin::Model {
            sees: capabilities.vision,
            has_room: has_room(capabilities),
        },

        mode: background.mode,
        photo_location: request.own_photo_location(),
        source: match &request.task {
            Task::Look(source) => source.clone(),
            _ => None,
        },

        has_missing_pictures: turn.has_moved || request.problems().next().is_some(),
        typed: own_turns
            .map(|turn| turn.typed.clone())
            .chain([request.text().to_owned()])
            .collect(),
        lines: request.lines.clone(),
        meant: request.meant_pictures(),
        replied_to: from_people
            .map(|quote| quote.text.clone())
            .chain(request.overheard.askers_words.clone())
            .collect(),
        guest_links: settings.guest_links,
        guest_turn,
        shelf: documents::shelf(request, capabilities).into(),
        ..turn.tools().sharing(request.shared_pictures())
    };
    context.note_listed_figures(&background.listed_rows);
    context.note_memory(&background.understanding);
    if background.has_unchecked_turns && agent.is_untold_of_unchecked(request.caller.conversation) {
        context.add_caveat(UNCHECKED.to_owned());
    }
    let mut calls = Calls::new(&context, persona, narrator, turn);
    let mut attachments = Vec::new();
    if let Task::Look(_) = request.task {
        let looked = calls.look_first().await;
        agent.make_offers(context.take_offers(), turn).await;
        attachments = looked?;
    }
    if let Task::Send(accepted) = &request.task {
        for call in accepted {
            attachments.extend(calls.call_accepted(call).await);
        }
    }
    if let Some(call) = turn.hooks.first_call() {
        attachments.extend(calls.call_first(&call).await);
    }
    let mut prompt = Prompt::new(
        request,
        &context,
        &background,
        attachments.clone(),
        persona,
        capabilities,
    );

    turn.hooks.edit_prompt(&mut prompt);
    let mut rounds = Rounds {
        model,
        fallback: services.fallback_model.as_deref(),
        meter: Meter::new(&services.store, Purpose::Turns, guest_turn),
        turn,
        persona,
        request,
        context: &context,
        events,
        prompt,
        attachments,
        clues: background.visual_context.clone(),
        revisions_seen: 0,
        is_rebuilt: false,
        room: u32::MAX,
        shared_left_out: 0,
        sent_tokens: None,
        left_out: None,
        said: String::new(),
        face: None,
        claims: Vec::new(),
        second_reading: SecondReading::new(&context, persona, turn.steps),
        replies: 0,
        unrun_call: None,
        footer_length: settings.footer,
        is_blind: !capabilities.vision && !context.shared.is_empty(),
    };
    let stop = rounds.run(&mut calls).await?;
    if request.is_a_follow_up() && rounds.said.is_empty() && calls.results.is_empty() {
        return Err(Cancellation::NotForHer.into());
    }
    let about_writes = rounds.check_writes().await?;
    let offered = agent.make_offers(context.take_offers(), turn).await;
    let answer = paragraphs(
        [rounds.finish(stop, calls, about_writes)]
            .into_iter()
            .chain(offered),
    );
    let standing = request.without(&turn.revisions.messages());
    let is_whole = standing.quotes.len() == request.quotes.len();
    let documents = std::mem::take(&mut context.shelf().documents);
    let answered = Answered {
        basis: context.exposure().basis(request.has_writing()),
        ..Answered::new(&documents::for_history(&standing, capabilities), answer)
    };
    Ok(match is_whole {
        true => Answered {
            documents,
            labels: background.labels(),
            ..answered
        },
        false => answered,
    })
}

struct Rounds<'a> {
    model: &'a Model,
    fallback: Option<&'a Model>,
    meter: Meter,
    turn: &'a RunningTurn<'a>,
    persona: &'a Persona,
    request: &'a Question,
    context: &'a Context,
    events: &'a Events,
    prompt: Prompt,
    /// What the prompt was built from, beside the store.
    attachments: Vec<Part>,
    clues: String,
    /// How many edits and deletions the prompt has taken into account.
    revisions_seen: usize,
    /// It has just been, so a stream of edits elsewhere cannot keep it from being sent.
    is_rebuilt: bool,
    /// The most tokens that a request may have, as far as refusals have shown.
    room: u32,
    /// How many of the message's pictures the last request lacked.
    shared_left_out: usize,
    /// The size of the last request, if the server turned it down.
    sent_tokens: Option<u32>,
    /// Tells what the last request lacked for want of room.
    left_out: Option<String>,
    /// Her text from the rounds that are over.
    said: String,
    /// From her last audio tag.
    face: Option<Face>,
    /// What her text says that she has done.
    claims: Vec<Claim>,
    second_reading: SecondReading<'a>,
    replies: u32,
    footer_length: FooterLength,
    /// There were pictures that the model could not be shown.
    is_blind: bool,
    /// Why a call was not run.
    unrun_call: Option<String>,
}

impl Rounds<'_> {
    async fn run(&mut self, calls: &mut Calls<'_>) -> Result<Stop, TurnError> {
        while self.replies < self.prompt.tool_rounds {
            let reply = self.ask(true).await?;
            if reply.calls.is_empty() {
                return Ok(reply.stop);
            }
            let step = self
                .second_reading
                .run(&reply.calls, calls, self.model, &mut self.meter);
            let results = step.await?;
            let results = match reply.call_in_text {
                Some(_) => Message::results_as_talk(results),
                None => Message::ToolResults(results),
            };
            self.prompt.rounds.extend([Message::Reply(reply), results]);
        }
        let last = self.ask(false).await?;
        // Her words may promise what this call would have done. An answer with none has its own notice.
        if !last.calls.is_empty() && !self.said.is_empty() {
            self.unrun_call = Some(OUT_OF_ROUNDS.to_owned());
        }
        Ok(last.stop)
    }

    /// The notices on what her words may suggest and the store does not hold.
    async fn check_writes(&self) -> Result<Vec<String>, TurnError> {
        let has_picture = !self.context.meant.is_empty() && !self.request.is_gesture;
        if self.claims.is_empty() && !has_picture {
            return Ok(Vec::new());
        }
        let done = self.turn.steps.true_claims().await?;
        let (mut claims, mut notices) = (self.claims.clone(), Vec::new());
        // A note is easily taken for a kept picture, by the model and by the person.
        if has_picture
            && !done.contains(&Claim::Picture)
            && let Some(note) = self.turn.steps.first_note().await?
        {
            notices.push(NOT_KEPT.to_owned());
            claims.retain(|&it| it != Claim::Picture);
            if let Some(offer) = RememberImage::offer(self.context, &note) {
                // With no room for the offer, the notice still says that it was not kept.
                let _ = self.context.offer(offer);
            }
        }
        notices.extend(claims::correction(&claims, &done));
        Ok(notices)
    }

    fn blame_the_template(&self, reason: &str) -> String {
        let notice =
            format!("The model wrote a tool call as text, and I did not run it: {reason}.");
        tracing::warn!("{notice} {TEMPLATE_FIX}");
        match self.request.caller.owner() {
            Ok(_) => format!("{notice} {TEMPLATE_FIX}"),
            Err(_) => notice,
        }
    }

    /// One reply from the model. What it turns out not to take is left out, and it is asked again.
    async fn ask(&mut self, may_call_tools: bool) -> Result<ModelReply, TurnError> {
        let store = &self.context.services.store;
        if let Some(guest_turn) = self.turn.admission.guest_turn
            && self.meter.usage.total() == 0
            && guest_turn.is_over_cap(store).await?
        {
            return Err(GuestRefusal::DailyCap.into());
        }
        let reply = loop {
            if !self.model.is_free()
                && let Some(limit) = store.read(spending::limit_reached).await?
            {
                return Err(TurnError::Spent(limit));
            }
            let (mut has_shown, room) = (false, self.model.known_capabilities().room());
            let error = match self.send(may_call_tools, &mut has_shown).await {
                Ok(Some(reply)) => break reply,
                Ok(None) => {
                    self.rebuild_prompt().await?;
                    continue;
                }
                Err(TurnError::Model(error)) => error,
                Err(other) => return Err(other),
            };
            let adapted = match error {
                ModelError::NoVision { .. } => self.prompt.drop_pictures(),
                ModelError::NoTools { .. } => !std::mem::take(&mut self.prompt.tools).is_empty(),
                ModelError::ContextOverflow { .. } => self.lower_room(),
                ModelError::OutOfMemory { .. } => self.model.known_capabilities().room() < room,
                _ => false,
            };
            // Once someone has read part of an answer, another model would give them a second one.
            if !adapted && (has_shown || !self.fall_back(&error).await) {
                return Err(error.into());
            }
            self.is_blind |= matches!(error, ModelError::NoVision { .. });
        };
        self.replies += 1;
        if let Some(CallInText::Left(reason)) = reply.call_in_text {
            self.unrun_call = Some(match may_call_tools {
                true => self.blame_the_template(reason),
                // A server that was told to allow no call rightly leaves one in the text.
                false => OUT_OF_ROUNDS.to_owned(),
            });
        }
        let untagged = match reply.stop {
            Stop::Finished => audio_tags::from_whole(&reply.text),
            Stop::Length | Stop::Refused => audio_tags::from_start(&reply.text),
        };
        self.face = untagged.face.or(self.face);
        self.claims.extend(untagged.claims);
        self.said = paragraphs([std::mem::take(&mut self.said), untagged.text]);
        self.events
            .send(Event::Text(visible(self.context, &self.said)));
        Ok(reply)
    }

    /// Reads the history and the memory again, without what has been edited or deleted meanwhile.
    async fn rebuild_prompt(&mut self) -> Result<(), TurnError> {
        let changed = self.turn.revisions.messages();
        let standing = self.request.without(&changed);
        let clues = if standing.quotes.len() == self.request.quotes.len() {
            self.clues.clone()
        } else {
            String::new()
        };
        let background = self
            .turn
            .background(&standing, self.persona, Some(clues))
            .await?;
        let (attachments, model) = (self.attachments.clone(), self.model.known_capabilities());
        let rounds = std::mem::take(&mut self.prompt.rounds);
        self.prompt = Prompt::new(
            &standing,
            self.context,
            &background,
            attachments,
            self.persona,
            model,
        );
        (self.prompt.rounds, self.revisions_seen, self.is_rebuilt) = (rounds, changed.len(), true);
        Ok(())
    }

    /// `false` if there is no model left to ask.
    async fn fall_back(&mut self, error: &ModelError) -> bool {
        let Some(fallback) = self.fallback.take() else {
            return false;
        };
        tracing::warn!("{} takes over: {error}", fallback.name());
        let notice = format!(
            "{} did not answer, so I asked {}.",
            self.model.name(),
            fallback.name()
        );
        self.events.send(Event::Notice(notice));
        let capabilities = fallback.capabilities().await;
        // One provider's signed replies mean nothing to another.
        self.prompt
            .rounds
            .iter_mut()
            .for_each(Message::make_plain_talk);
        self.prompt.tools.retain(|_| capabilities.tools);
        self.is_blind |= !capabilities.vision && self.prompt.drop_pictures();
        (self.model, self.room) = (fallback, u32::MAX);
        true
    }

    /// The server counted more than the estimate did. `false` if the prompt could not be sent at all.
    fn lower_room(&mut self) -> bool {
        let Some(sent) = self.sent_tokens.take() else {
            return false;
        };
        self.room = sent / 4 * 3;
        true
    }

    /// `None` if a message has changed since the prompt was built.
    async fn send(
        &mut self,
        may_call_tools: bool,
        has_shown: &mut bool,
    ) -> Result<Option<ModelReply>, TurnError> {
        let capabilities = self.model.known_capabilities();
        self.sent_tokens = None;
        let Some(mut fitted) = self
            .prompt
            .fitted(capabilities, self.room.min(capabilities.room()))
            .await
        else {
            let model = self.model.name().to_owned();
            return Err(ModelError::ContextOverflow { model, said: None }.into());
        };
        self.shared_left_out = fitted.shared_left_out;
        self.left_out = fitted.notice(self.model.name());
        self.record_egress(fitted.prompt.picture_count()).await?;
        if !std::mem::take(&mut self.is_rebuilt)
            && self.turn.revisions.messages().len() != self.revisions_seen
        {
            return Ok(None);
        }
        let reply = self.stream(&fitted.prompt, may_call_tools, has_shown).await;
        if let Ok(ModelReply {
            pictures_left_out: count @ 1..,
            ..
        }) = reply
        {
            let (pictures, model) = (counted(count, "earlier picture"), self.model.name());
            let notice = format!("I left out {pictures}, since {model} takes no more at once.");
            self.left_out = Some(paragraphs(self.left_out.take().into_iter().chain([notice])));
        }
        if reply.is_err() {
            self.sent_tokens = Some(fitted.prompt.tokens(capabilities));
        }
        reply.map(Some)
    }

    async fn stream(
        &mut self,
        prompt: &Prompt,
        may_call_tools: bool,
        has_shown: &mut bool,
    ) -> Result<ModelReply, TurnError> {
        let request = ModelRequest {
            system: &prompt.system,
            messages: &prompt.messages(),
            tools: &prompt.tools,
            may_call_tools,
            reply_schema: None,
        };
        let mut face = None;
        let mut show = |text: &str| {
            let untagged = audio_tags::from_start(text);
            *has_shown |= !untagged.text.is_empty();
            if let Some(new) = untagged.face.filter(|&new| face.replace(new) != Some(new)) {
                self.events.send(Event::Face(new));
            }
            self.events.send(Event::Text(visible(
                self.context,
                &paragraphs([self.said.clone(), untagged.text]),
            )));
        };
        let reply = self.meter.stream(self.model, request, &mut show);
        if !self.context.has_seen_screen() {
            return Ok(reply.await??);
        }
        // "Stop looking" holds at once: the picture is not sent, and not sent again on a retry.
        screen_is_allowed(self.context).await?;
        let withdrawn = async {
            loop {
                tokio::time::sleep(SCREEN_CHECK).await;
                screen_is_allowed(self.context).await?;
            }
        };
        tokio::select! {
            reply = reply => Ok(reply??),
            stopped = withdrawn => stopped,
        }
    }

    async fn record_egress(&mut self, pictures: usize) -> Result<(), TurnError> {
        let what = match (pictures, self.context.has_seen_screen()) {
            (0, _) => "messages".to_owned(),
            (1, true) => "messages and a screen picture".to_owned(),
            (1, false) => "messages and a picture".to_owned(),
            (count, true) => format!("messages and {count} pictures, one of the screen"),
            (count, false) => format!("messages and {count} pictures"),
        };
        Ok(egress::record(&self.context.services.store, self.model.host(), what).await?)
    }

    /// Says what the model would not or could not, then the footer.
    fn finish(mut self, stop: Stop, calls: Calls<'_>, about_writes: Vec<String>) -> String {
        for (usage, cost) in self.context.search_costs() {
            self.meter.add(usage, cost);
        }
        let mut notices = Vec::from_iter(self.left_out.take());
        if self.is_blind {
            notices.push(format!(
                "{} does not read pictures, so I answered without seeing any.",
                self.model.name()
            ));
        }
        let cut = Vec::from_iter(self.context.shelf().cut.iter().map(|name| quoted(name)));
        if !cut.is_empty() {
            let names = cut.join(", ");
            // This one stays out of her stored answer, where a file's name would not be fenced.
            self.events.send(Event::Notice(format!(
                "I read {names} in parts, and may have missed something."
            )));
        }
        notices.extend(self.unrun_call.clone());
        let is_unexplained =
            self.said.is_empty() && self.unrun_call.is_none() && !self.turn.steps.has_offers();
        let about_the_answer = match (stop, is_unexplained) {
            (Stop::Refused, _) => Some("The model declined to answer that."),
            (Stop::Length, _) => Some("The model reached its length limit here. Ask me to go on."),
            (Stop::Finished, true) => Some("The model gave no words for that. Try asking again."),
            (Stop::Finished, false) => None,
        };
        notices.extend(about_the_answer.map(str::to_owned));
        notices.extend(about_writes);
        notices.extend(calls.attached.notice());
        for notice in &notices {
            self.events.send(Event::Notice(notice.clone()));
        }

        let results = self.context.results();
        let (cards, sources, left_out) = compose(&self.said, &results);
        if let Some(left_out) = &left_out {
            self.context.add_caveat(left_out.clone());
        }
        self.events.send(Event::Composed(cards, sources));
        self.events.send(Event::Traced(Trace {
            rounds: self.replies,
            usage: self.meter.usage,
            tool_results: calls.results,
            findings: results,
        }));
        let said = visible(self.context, &self.said);
        if self.context.exposure().could_leak() && said.contains(links::BROKEN) {
            self.context.add_caveat(UNCLICKABLE.to_owned());
        }
        if let Some(line) = self.context.figures_line(&said) {
            self.context.add_caveat(line);
        }
        if let Some(caveat) = self.context.caveat() {
            self.events.send(Event::Caveat(caveat));
        }

        let shared = match self.context.shared.len() {
            0 => None,
            count if (1..count).contains(&self.shared_left_out) => Some(format!(
                "{} of {count} shared pictures",
                count - self.shared_left_out
            )),
            1 => Some("shared picture".to_owned()),
            count => Some(format!("{count} shared pictures")),
        };
        let pictures = shared
            .into_iter()
            .chain(calls.pictures_used)
            .filter(|_| !self.is_blind);
        self.events.send(Event::Face(self.face.unwrap_or_default()));
        let screen = self.context.screen_seen();
        let footer = footer(
            self.model,
            pictures,
            screen.as_deref(),
            &self.meter,
            self.footer_length,
            self.request.caller.place(),
        );
        self.events.send(Event::Footer(footer));

        let facts = calls
            .attached
            .receipts()
            .chain(notices)
            .chain(left_out)
            .map(|fact| format!("({fact})"));
        let marks = Claim::ALL.into_iter().filter(|it| self.claims.contains(it));
        let said = marks.fold(said, |said, claim| format!("{said} [{}]", claim.mark()));
        // A model that saw no tags in its own past answers would stop writing them.
        let said = match self.face {
            Some(face) => format!("[{}] {said}", face.name()),
            None => said,
        };
        paragraphs([said].into_iter().chain(facts))
    }
}

/// Her text as the person gets it.
fn visible(context: &Context, text: &str) -> String {
    // With no results there is nothing to cite, and "[r1]" is just text.
    let text = match context.has_results() {
        true => links::unmasked(&without_citations(text)),
        false => links::unmasked(text),
    };
    match context.exposure().could_leak() {
        true => links::unclickable(&text, |url| context.was_supplied(url)),
        false => text,
    }
}

async fn screen_is_allowed(context: &Context) -> Result<(), TurnError> {
    let is_on = context.services.settings().await?.screen;
    let reason = "screen pictures were turned off, so I dropped the picture and stopped";
    is_on
        .then_some(())
        .ok_or_else(|| TurnError::Plainly(reason.to_owned()))
}
