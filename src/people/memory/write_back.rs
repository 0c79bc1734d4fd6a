//! The background agents: write-back, which keeps the observations and the focus, and the profile.
//!
//! Each reads, asks the model, and then changes everything in one transaction or nothing at all.

use std::{sync::Arc, time::Duration};

use rusqlite::Transaction;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Memory, Viewpoint,
    observations::{self, Draft, Observation},
    queue::{Batch, Stage},
    summaries::Summary,
};
use crate::{
    base::{
        access::Asker,
        egress, fence, store,
        store::StoreError,
        text::{local_time, one_line},
    },
    engines::{
        inference::Patience,
        model::{Message, Model, ModelRequest, Part},
    },
    people::{guests, persona::PersonaFiles, spending},
};

const MOST_CANDIDATES: usize = 8;
const SIMILAR_FOR_EACH: usize = 5;
/// Observations are meant to be under 150 characters; one far over is a model's rambling.
pub(super) const LONGEST_OBSERVATION: usize = 300;
const OBSERVATIONS_FOR_PROFILE: u32 = 40;

pub struct Learner {
    pub memory: Memory,
    pub model: Arc<Model>,
    pub persona: PersonaFiles,
    /// How long a message waits for others to join its batch.
    pub delay: Duration,
}

#[derive(Debug, thiserror::Error)]
enum WriteBackError {
    #[error("the model's reply was not the JSON that was asked for")]
    Malformed,
    #[error(transparent)]
    Model(#[from] crate::engines::model::ModelError),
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
}

impl Learner {
    pub async fn run_for_ever(self) {
        loop {
            tokio::time::sleep(
                (self.delay / 4).clamp(Duration::from_millis(50), Duration::from_secs(15)),
            )
            .await;
            if let Err(error) = self.catch_up().await {
                tracing::warn!("memory was not updated: {error}");
            }
            if let Err(error) = self.memory.embed_waiting().await {
                tracing::debug!("observations were not embedded: {error}");
            }
            self.memory.indexes.release_idle();
        }
    }

    /// Runs every job that is due, and returns how many. The first failure postpones its job and
    /// stops.
    pub async fn catch_up(&self) -> anyhow::Result<u32> {
        let (store, delay) = (&self.memory.store, self.delay.as_secs() as i64);
        let (mut done, is_free) = (0, self.model.is_free());
        while let Some(batch) = store
            .read(
                move |db| match !is_free && spending::limit_reached(db)?.is_some() {
                    true => Ok(None),
                    false => Batch::next(db, delay, !guests::are_over_cap(db)?),
                },
            )
            .await?
        {
            let ended = match batch.stage {
                Stage::WriteBack => self.write_back(batch.clone()).await,
                Stage::Profile => self.write_profile(batch.clone()).await,
            };
            if let Err(error) = ended {
                let is_attempt = matches!(error, WriteBackError::Malformed);
                store
                    .write(move |tx| batch.postpone(tx, is_attempt))
                    .await?;
                return Err(error.into());
            }
            done += 1;
        }
        Ok(done)
    }

    async fn write_back(&self, batch: Batch) -> Result<(), WriteBackError> {
        let (store, viewpoint) = (
            &self.memory.store,
            Viewpoint::writing_to(&batch.person, &batch.circle),
        );
        // Stored memory is not shown here, so that it cannot be extracted a second time.
        let Extraction { focus, candidates } = self
            .ask(
                &batch,
                "memory/extract",
                json!({ "messages": messages(&batch) }),
            )
            .await?;
        let drafts = candidates
            .into_iter()
            .take(MOST_CANDIDATES)
            .map(|candidate| {
                let message = candidate
                    .message
                    .and_then(|number| batch.messages.get(number.checked_sub(1)?))
                    .or(batch.messages.last());
                let source = message
                    .map(|message| message.text.clone())
                    .unwrap_or_default();
                Ok(Draft {
                    text: observation_text(&candidate.text)?,
                    tags: candidate.tags,
                    source,
                })
            });
        let changes = self
            .decide(
                &batch,
                &viewpoint,
                drafts.collect::<Result<_, WriteBackError>>()?,
            )
            .await?;
        let applied = store.write(move |tx| {
            if batch.finish(tx)? {
                Summary::Focus.write(tx, &batch.person, &batch.circle, &focus)?;
                changes
                    .iter()
                    .try_for_each(|change| change.apply(tx, &batch, &viewpoint))?;
                if changes
                    .iter()
                    .any(|change| !matches!(change, Change::Add(_)))
                {
                    batch.hasten_profile(tx)?;
                }
            }
            Ok(())
        });
        Ok(applied.await?)
    }

    async fn decide(
        &self,
        batch: &Batch,
        viewpoint: &Viewpoint,
        drafts: Vec<Draft>,
    ) -> Result<Vec<Change>, WriteBackError> {
        if drafts.is_empty() {
            return Ok(Vec::new());
        }
        // "Moved to Lisbon" shares no word with "Lives in Porto", so the newest are offered as
        // well.
        let view = viewpoint.clone();
        let mut stored = self
            .memory
            .store
            .read(move |db| observations::newest(db, &view, 10))
            .await?;
        for draft in &drafts {
            let query = format!("{} {}", draft.text, draft.tags.join(" "));
            stored.extend(
                self.memory
                    .recall_in(viewpoint.clone(), &query, SIMILAR_FOR_EACH, Patience::Brief)
                    .await?,
            );
        }
        stored.sort_by_key(|observation| observation.id);
        stored.dedup_by_key(|observation| observation.id);
        if stored.is_empty() {
            return Ok(drafts.into_iter().map(Change::Add).collect());
        }

        let question = json!({
            "candidates": drafts.iter().zip(1..).map(|(draft, number)| json!({ "candidate": number, "text": draft.text })).collect::<Vec<_>>(),
            "stored": stored.iter().map(|observation| json!({ "id": observation.id, "text": observation.dated() })).collect::<Vec<_>>(),
        });
        let Decisions { decisions } = self.ask(batch, "memory/decide", question).await?;
        let changes = decisions
            .into_iter()
            .take(2 * MOST_CANDIDATES)
            .map(|decision| decision.into_change(&drafts, &stored));
        changes.filter_map(Result::transpose).collect()
    }

    async fn write_profile(&self, batch: Batch) -> Result<(), WriteBackError> {
        let (store, viewpoint) = (
            &self.memory.store,
            Viewpoint::writing_to(&batch.person, &batch.circle),
        );
        let known = store.read(move |db| {
            Ok((
                Summary::Profile.read(db, &viewpoint)?,
                observations::newest(db, &viewpoint, OBSERVATIONS_FOR_PROFILE)?,
            ))
        });
        let (earlier, observations) = known.await?;
        let observations: Vec<_> = observations.iter().map(Observation::dated).collect();
        let question = json!({ "earlier_profile": earlier, "observations": observations, "messages": messages(&batch) });
        let Profile { profile } = self.ask(&batch, "memory/profile", question).await?;
        let applied = store.write(move |tx| match batch.finish(tx)? {
            true => Summary::Profile.write(tx, &batch.person, &batch.circle, &profile),
            false => Ok(()),
        });
        Ok(applied.await?)
    }

    /// A guest's background work counts toward the guests' daily cap.
    async fn ask<T: DeserializeOwned>(
        &self,
        batch: &Batch,
        prompt: &str,
        question: Value,
    ) -> Result<T, WriteBackError> {
        let (store, persona) = (&self.memory.store, self.persona.load().await);
        egress::record(
            store,
            self.model.host(),
            "messages and notes, to update a memory".to_owned(),
        )
        .await?;
        let messages = &[Message::User(vec![Part::Text(fence::untrusted(
            "the input",
            &question.to_string(),
        ))])];
        let request = ModelRequest {
            system: persona.text(prompt),
            messages,
            tools: &[],
            may_call_tools: true,
        };
        let guest_turn = match batch.person == Asker::OWNER_KEY {
            true => None,
            false => Some(guests::GuestTurn::for_background_work(store).await?),
        };
        let mut meter = spending::Meter::new(store, guest_turn);
        let reply = meter.stream(&self.model, request, &mut |_| {}).await??;
        reply.json().ok_or(WriteBackError::Malformed)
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
            "NOOP" => None,
            _ => return Err(WriteBackError::Malformed),
        })
    }
}

impl Change {
    fn apply(&self, tx: &Transaction, batch: &Batch, viewpoint: &Viewpoint) -> store::Result<()> {
        let is_as_shown = |old: &Observation| {
            Ok::<_, StoreError>(
                observations::by_ids(tx, viewpoint, &[old.id])?
                    .iter()
                    .any(|now| now.text == old.text),
            )
        };
        match self {
            Self::Add(draft) | Self::Update(_, draft)
                if !observations::has_room(tx, &batch.person, draft)? =>
            {
                Ok(())
            }
            Self::Add(draft) => {
                observations::insert(tx, &batch.person, &batch.circle, draft).map(drop)
            }
            Self::Update(old, draft) if is_as_shown(old)? => {
                observations::rewrite(tx, old.id, &batch.circle, draft)
            }
            Self::Delete(old) if is_as_shown(old)? => observations::retire(tx, old.id),
            Self::Update(..) | Self::Delete(_) => Ok(()),
        }
    }
}

/// Each with its date, so that "tomorrow" can be stored as one.
fn messages(batch: &Batch) -> Value {
    let numbered = batch.messages.iter().zip(1..);
    numbered.map(|(message, number)| json!({ "message": number, "time": local_time(message.at), "text": message.text })).collect()
}

fn observation_text(text: &str) -> Result<String, WriteBackError> {
    Some(one_line(text))
        .filter(|text| (1..=LONGEST_OBSERVATION).contains(&text.chars().count()))
        .ok_or(WriteBackError::Malformed)
}
