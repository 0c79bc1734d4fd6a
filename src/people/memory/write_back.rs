//! The background agents: write-back, which keeps the observations and the focus, and the profile.
//!
//! Each reads, asks the model, and then changes everything in one transaction or nothing at all.

mod notes;
mod photos;
mod schemas;

use std::collections::HashSet;

use rusqlite::Transaction;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Memory, Viewpoint, fitting, interests,
    observations::{self, Draft, Observation},
    queue::{Batch, QueuedMessage, Stage},
    summaries::Summary,
};
use crate::{
    base::{
        access::Asker,
        activity::Activity,
        egress, fence, store,
        store::StoreError,
        text::{local_time_in, one_line},
    },
    engines::{
        inference::Patience,
        model::{Bill, Message, Model, ModelError, ModelRequest, Part, Stop, estimate_tokens},
    },
    people::{
        guests::{self, GuestTurn},
        persona::Persona,
        said::Said,
        spending::{self, Meter, Purpose},
    },
};

const CANDIDATES_A_MESSAGE: usize = 8;
const CANDIDATES_A_DECISION: usize = 8;
const SIMILAR_FOR_EACH: usize = 5;
/// Observations are meant to be under 150 characters; one far over is a model's rambling.
pub(super) const LONGEST_OBSERVATION: usize = 300;
const OBSERVATIONS_FOR_PROFILE: u32 = 40;
/// For a request's fence and keys, and again for one message's number and time.
const FRAME_TOKENS: u32 = 50;
/// With less room than this for its input, a request is not worth sending.
const LEAST_ROOM: u32 = 150;

const EXTRACT: &str = "memory/extract";
const DECIDE: &str = "memory/decide";
const PROFILE: &str = "memory/profile";

/// One batch on its way through its stage. Each of its requests is sized to the model's context.
pub struct Job<'a> {
    memory: &'a Memory,
    model: &'a Model,
    persona: &'a Persona,
    local_answers: &'a Activity,
    pub batch: Batch,
    viewpoint: Viewpoint,
    context_tokens: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteBackError {
    #[error("the model's reply was not the JSON that was asked for")]
    Malformed,
    #[error("the model declined to read the message")]
    Declined,
    #[error("the model reached its length limit before its reply was whole")]
    Unfinished,
    #[error("its messages were erased, or a daily limit was reached")]
    CalledOff,
    /// The context is smaller than was thought, and the job can be sized to that.
    #[error("the request was too long for the model")]
    Overflow { smaller_context: u32 },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Deserialize)]
struct Extraction {
    focus: String,
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    text: String,
    #[serde(default)]
    tags: Vec<String>,
    /// Which message said it, counted from 1.
    message: Option<usize>,
}

#[derive(Deserialize)]
struct Decisions {
    decisions: Vec<Decision>,
}

#[derive(Deserialize)]
struct Decision {
    candidate: usize,
    action: String,
    id: Option<i64>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct Profile {
    profile: String,
}

enum Change {
    Add(Draft),
    Update(Observation, Draft),
    Delete(Observation),
    /// It was known already, and has now been said again.
    Repeat(Observation, Said),
}

impl<'a> Job<'a> {
    /// Takes as many of the batch's messages as fit. The others stay in the queue.
    pub fn new(
        memory: &'a Memory,
        model: &'a Model,
        persona: &'a Persona,
        local_answers: &'a Activity,
        batch: Batch,
        context_tokens: u32,
    ) -> Self {
        let mut job = Self {
            memory,
            model,
            persona,
            local_answers,
            viewpoint: Viewpoint::writing_to(&batch.person, &batch.circle),
            batch,
            context_tokens,
        };
        let all = job.batch.messages.iter().zip(1..);
        let all = all.map(|(queued, number)| job.message(queued, number, &queued.said.words));
        let fitting = fitting::count(all, job.room_for_messages());
        job.batch.messages.truncate(fitting);
        job
    }

    pub async fn run(&self) -> Result<(), WriteBackError> {
        self.check_that_it_may_send().await?;
        match self.batch.stage {
            Stage::WriteBack => self.write_back().await,
            Stage::Profile => self.write_profile().await,
        }
    }

    async fn write_back(&self) -> Result<(), WriteBackError> {
        self.look_at_photos().await?;
        // The words that asked for a note then meet one fact, and not the old one beside it.
        self.compare_notes().await?;
        let (focus, mut drafts) = self.extract().await?;
        let mut changes = Vec::new();
        while !drafts.is_empty() {
            let fitting = fitting::count(candidates(&drafts), self.room(DECIDE) / 3);
            let later = drafts.split_off(fitting.min(CANDIDATES_A_DECISION));
            changes.extend(self.decide(drafts, i64::MAX).await?);
            drafts = later;
        }
        let (batch, viewpoint) = (self.batch.clone(), self.viewpoint.clone());
        let applied = self.memory.store.write(move |tx| {
            if batch.finish(tx)? {
                Summary::Focus.write(tx, &batch.person, &batch.circle, &focus)?;
                changes
                    .iter()
                    .try_for_each(|change| change.apply(tx, &batch, &viewpoint))?;
                if changes
                    .iter()
                    .any(|change| matches!(change, Change::Update(..) | Change::Delete(_)))
                {
                    batch.hasten_profile(tx)?;
                }
            }
            Ok(())
        });
        Ok(applied.await?)
    }

    /// Stored memory is not shown here, so that it cannot be extracted a second time.
    async fn extract(&self) -> Result<(String, Vec<Draft>), WriteBackError> {
        let said = self.batch.worded();
        let requests = match said[..] {
            [] => Vec::new(),
            // A message that does not fit even alone is read in pieces.
            [only] => fitting::pieces(&only.said.words, self.room_for_messages() - FRAME_TOKENS)
                .into_iter()
                .map(|piece| vec![self.message(only, 1, piece)])
                .collect(),
            _ => vec![self.messages(str::to_owned)],
        };
        let (mut focus, mut drafts) = (String::new(), Vec::new());
        for messages in requests {
            let most = CANDIDATES_A_MESSAGE * messages.len();
            let found: Extraction = self
                .ask(
                    EXTRACT,
                    json!({ "messages": messages }),
                    &schemas::extraction(),
                )
                .await?;
            if found.candidates.len() > most {
                tracing::warn!(
                    "write-back weighs the first {most} of {} facts",
                    found.candidates.len()
                );
            }
            for candidate in found.candidates.into_iter().take(most) {
                let message = candidate
                    .message
                    .and_then(|number| said.get(number.checked_sub(1)?))
                    .or(said.last());
                drafts.push(Draft {
                    text: observation_text(&candidate.text)?,
                    tags: candidate.tags,
                    source: message
                        .map(|message| message.said.clone())
                        .unwrap_or_default(),
                });
            }
            focus = found.focus;
        }
        Ok((focus, drafts))
    }

    /// Compares the drafts with the stored observations whose ids are below `before`.
    async fn decide(&self, drafts: Vec<Draft>, before: i64) -> Result<Vec<Change>, WriteBackError> {
        let candidates = Value::from(candidates(&drafts));
        let room = self
            .room(DECIDE)
            .saturating_sub(fitting::tokens(&candidates));
        let shown = |observation: &Observation| json!({ "id": observation.id, "text": observation.dated() });
        let mut related = self.related_to(&drafts).await?;
        related.retain(|observation| observation.id < before);
        let mut stored = fitting::select(related, room, shown);
        stored.sort_by_key(|observation| observation.id);
        if stored.is_empty() {
            return Ok(drafts.into_iter().map(Change::Add).collect());
        }

        let question =
            json!({ "candidates": candidates, "stored": Vec::from_iter(stored.iter().map(shown)) });
        let Decisions { decisions } = match self.ask(DECIDE, question, &schemas::decisions()).await
        {
            // The provider took the messages, so it objects to a stored fact, and would every time.
            Err(error) if error.is_refusal() => {
                tracing::warn!("new facts are stored without being compared with the old: {error}");
                return Ok(drafts.into_iter().map(Change::Add).collect());
            }
            reply => reply?,
        };
        let changes = decisions
            .into_iter()
            .take(2 * CANDIDATES_A_DECISION)
            .map(|decision| decision.into_change(&drafts, &stored));
        changes.filter_map(Result::transpose).collect()
    }

    /// The stored observations that the drafts may replace, likeliest first.
    async fn related_to(&self, drafts: &[Draft]) -> store::Result<Vec<Observation>> {
        let mut ranked = Vec::new();
        for draft in drafts {
            let query = format!("{} {}", draft.text, draft.tags.join(" "));
            let similar = self.memory.recall_in(
                self.viewpoint.clone(),
                &query,
                SIMILAR_FOR_EACH,
                Patience::Brief,
            );
            ranked.extend(similar.await?.into_iter().enumerate());
        }
        // "Moved to Lisbon" shares no word with "Lives in Porto", so the newest are offered as
        // well.
        let view = self.viewpoint.clone();
        let newest = self
            .memory
            .store
            .read(move |db| observations::newest(db, &view, 10));
        ranked.extend(newest.await?.into_iter().enumerate());
        ranked.sort_by_key(|&(rank, _)| rank);
        let mut seen = HashSet::new();
        let related = ranked.into_iter().map(|(_, observation)| observation);
        Ok(related
            .filter(|observation| seen.insert(observation.id))
            .collect())
    }

    async fn write_profile(&self) -> Result<(), WriteBackError> {
        let (store, viewpoint) = (&self.memory.store, self.viewpoint.clone());
        let known = store.read(move |db| {
            Ok((
                Summary::Profile.read(db, &viewpoint)?,
                observations::newest(db, &viewpoint, OBSERVATIONS_FOR_PROFILE)?,
                interests::all(db, &viewpoint)?,
            ))
        });
        let (earlier, observations, mut in_photos) = known.await?;
        in_photos.retain(interests::Interest::recurs);
        let is_outdated = self.batch.messages.iter().any(|it| it.is_urgent);
        let is_all_gone = earlier.is_empty() && observations.is_empty();
        if self.batch.worded().is_empty() && in_photos.is_empty() && (!is_outdated || is_all_gone) {
            return self.store_profile(String::new()).await;
        }
        // Write-back has read each message whole, so here the start of a long one is enough.
        let messages =
            self.messages(|text| fitting::start_of(text, self.room_for_messages() - FRAME_TOKENS));
        let earlier = fitting::start_of(&earlier, self.room(PROFILE) / 2);
        let mut bare =
            json!({ "earlier_profile": earlier, "observations": [], "messages": messages });
        if !in_photos.is_empty() {
            let subjects = in_photos.iter().map(|it| it.to_string().into()).collect();
            let room = self.room(PROFILE) / 8;
            bare["recurring_in_photos"] = fitting::select(subjects, room, Value::clone).into();
        }
        let room = self.room(PROFILE).saturating_sub(fitting::tokens(&bare));
        let observations = observations.iter().map(|it| it.dated().into()).collect();
        let mut question = bare.clone();
        question["observations"] = fitting::select(observations, room, Value::clone).into();

        let has_observations = question != bare;
        let schema = schemas::profile();
        let Profile { profile } = match self.ask(PROFILE, question, &schema).await {
            Err(error) if error.is_refusal() && has_observations => {
                tracing::warn!("a profile is written without the stored facts: {error}");
                self.ask(PROFILE, bare, &schema).await?
            }
            reply => reply?,
        };
        self.store_profile(profile).await
    }

    /// An empty one leaves the profile as it is.
    async fn store_profile(&self, profile: String) -> Result<(), WriteBackError> {
        let batch = self.batch.clone();
        let applied = self.memory.store.write(move |tx| match batch.finish(tx)? {
            true => Summary::Profile.write(tx, &batch.person, &batch.circle, &profile),
            false => Ok(()),
        });
        Ok(applied.await?)
    }

    /// Since the batch was read, part of it may have been erased, or a limit may have been reached.
    async fn check_that_it_may_send(&self) -> Result<(), WriteBackError> {
        let (batch, is_free) = (self.batch.clone(), self.model.is_free());
        let may_send = self.memory.store.read(move |db| {
            Ok(batch.is_waiting(db)?
                && (is_free || spending::limit_reached(db)?.is_none())
                && (batch.person == Asker::OWNER_KEY || !guests::are_over_cap(db)?))
        });
        may_send
            .await?
            .then_some(())
            .ok_or(WriteBackError::CalledOff)
    }

    /// A person who waits for a self-hosted model goes first.
    async fn give_way(&self) -> Result<(), WriteBackError> {
        while self.model.is_self_hosted() && !self.local_answers.is_idle() {
            self.local_answers.until_idle().await;
            self.check_that_it_may_send().await?;
        }
        Ok(())
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        prompt: &str,
        question: Value,
        schema: &Value,
    ) -> Result<T, WriteBackError> {
        self.give_way().await?;
        let request = ModelRequest {
            system: self.persona.text(prompt),
            messages: &[Message::User(vec![input(&question)])],
            tools: &[],
            may_call_tools: true,
            reply_schema: Some(schema),
        };
        match self.send(request, "messages and notes").await {
            Err(WriteBackError::Model(ModelError::ContextOverflow { .. }))
                if self.room(prompt) > LEAST_ROOM =>
            {
                let sent = Bill::for_sending(request).usage().input_tokens;
                let smaller_context = sent.min((self.context_tokens / 4 * 3).into()) as u32;
                Err(WriteBackError::Overflow { smaller_context })
            }
            reply => reply,
        }
    }

    /// A guest's background work counts toward the guests' daily cap.
    async fn send<T: DeserializeOwned>(
        &self,
        request: ModelRequest<'_>,
        what: &str,
    ) -> Result<T, WriteBackError> {
        let (store, what) = (&self.memory.store, format!("{what}, to update a memory"));
        egress::record(store, self.model.host(), what).await?;
        let guest_turn = match self.batch.person == Asker::OWNER_KEY {
            true => None,
            false => Some(GuestTurn::for_background_work(store).await?),
        };
        let mut meter = Meter::new(store, Purpose::WriteBack, guest_turn);
        let reply = meter.stream(self.model, request, &mut |_| {}).await??;
        reply.json().ok_or(match reply.stop {
            Stop::Finished => WriteBackError::Malformed,
            Stop::Length => WriteBackError::Unfinished,
            Stop::Refused => WriteBackError::Declined,
        })
    }

    /// The tokens that a request's input may take. A quarter of the context is left for the reply.
    fn room(&self, prompt: &str) -> u32 {
        let fixed = estimate_tokens(self.persona.text(prompt)) + FRAME_TOKENS;
        (self.context_tokens / 4 * 3)
            .saturating_sub(fixed)
            .max(LEAST_ROOM)
    }

    fn room_for_messages(&self) -> u32 {
        match self.batch.stage {
            Stage::WriteBack => self.room(EXTRACT),
            Stage::Profile => self.room(PROFILE) / 2,
        }
    }

    /// With its date on their clock, so that "tomorrow" can be stored as one.
    fn message(&self, queued: &QueuedMessage, number: usize, text: &str) -> Value {
        let time = local_time_in(queued.at, &self.batch.zone);
        json!({ "message": number, "time": time, "text": text })
    }

    fn messages(&self, text_of: impl Fn(&str) -> String) -> Vec<Value> {
        let numbered = self.batch.worded().into_iter().zip(1..);
        numbered
            .map(|(queued, number)| self.message(queued, number, &text_of(&queued.said.words)))
            .collect()
    }
}

impl WriteBackError {
    fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Declined | Self::Model(ModelError::Rejected { .. })
        )
    }
}

impl Decision {
    /// An id that the model was not shown, such as another person's, makes the reply malformed.
    fn into_change(
        self,
        drafts: &[Draft],
        stored: &[Observation],
    ) -> Result<Option<Change>, WriteBackError> {
        let draft = || {
            let Draft { text, tags, source } = drafts
                .get(self.candidate.wrapping_sub(1))
                .ok_or(WriteBackError::Malformed)?;
            let text = observation_text(
                self.text
                    .as_ref()
                    .filter(|text| !text.is_empty())
                    .unwrap_or(text),
            )?;
            Ok::<_, WriteBackError>(Draft {
                text,
                tags: tags.clone(),
                source: source.clone(),
            })
        };
        let target = || {
            stored
                .iter()
                .find(|observation| Some(observation.id) == self.id)
                .cloned()
                .ok_or(WriteBackError::Malformed)
        };
        Ok(match self.action.to_uppercase().as_str() {
            "ADD" => Some(Change::Add(draft()?)),
            "UPDATE" => Some(Change::Update(target()?, draft()?)),
            "DELETE" => Some(Change::Delete(target()?)),
            "NOOP" => target()
                .ok()
                .zip(draft().ok())
                .map(|(old, draft)| Change::Repeat(old, draft.source)),
            _ => return Err(WriteBackError::Malformed),
        })
    }
}

impl Change {
    fn apply(&self, tx: &Transaction, batch: &Batch, viewpoint: &Viewpoint) -> store::Result<()> {
        let is_as_shown = |old| observations::is_unchanged(tx, viewpoint, old);
        match self {
            Self::Add(draft) | Self::Update(_, draft)
                if !observations::has_room(tx, &batch.person, draft)? =>
            {
                tracing::warn!("a guest's memory is full, so a new fact was not stored");
                Ok(())
            }
            Self::Add(draft) => {
                observations::insert(tx, &batch.person, &batch.circle, draft).map(drop)
            }
            Self::Update(old, draft) if is_as_shown(old)? => {
                observations::rewrite(tx, old.id, &batch.circle, draft)
            }
            Self::Delete(old) if is_as_shown(old)? => observations::retire(tx, old.id),
            Self::Repeat(old, said) if is_as_shown(old)? => {
                observations::note_repeat(tx, old.id, said)
            }
            Self::Update(..) | Self::Delete(_) | Self::Repeat(..) => Ok(()),
        }
    }
}

fn input(question: &Value) -> Part {
    Part::Text(fence::untrusted("the input", &question.to_string()))
}

fn candidates(drafts: &[Draft]) -> Vec<Value> {
    let numbered = drafts.iter().zip(1..);
    numbered
        .map(|(draft, number)| json!({ "candidate": number, "text": draft.text }))
        .collect()
}

fn observation_text(text: &str) -> Result<String, WriteBackError> {
    Some(one_line(text))
        .filter(|text| (1..=LONGEST_OBSERVATION).contains(&text.chars().count()))
        .ok_or(WriteBackError::Malformed)
}
