//! Runs write-back's queue: takes each batch that is due, and decides what follows a failure.

use std::{sync::Arc, time::Duration};

use anyhow::Result;

use super::{
    Memory, embedding,
    queue::{Batch, Whose},
    write_back::{Job, WriteBackError},
};
use crate::{
    base::{
        activity::Activity,
        jobs::{Fault, JobFailure, OutageBackoff},
        store,
        text::counted,
    },
    engines::model::ModelError,
    people::{guests, persona::PersonaFiles, settings::SwitchableModel, spending},
};

/// How long messages wait when the model cannot be used at all, unless its server asks for more.
const OUTAGE_WAIT: (Duration, Duration) = (Duration::from_secs(60), Duration::from_secs(3600));

pub struct Learner {
    pub memory: Memory,
    pub model: Arc<SwitchableModel>,
    pub persona: PersonaFiles,
    /// The turns that a self-hosted model is answering.
    pub local_answers: Activity,
    /// How long a message waits for others to join its batch.
    pub delay: Duration,
}

/// What one run of the queue came to.
#[derive(Default)]
pub struct Progress {
    pub jobs: u32,
    /// Messages that wait for `magpie doctor` now.
    pub set_aside: u32,
    /// The daily limit in dollars, if it stopped the run.
    pub spending_limit: Option<f64>,
    first_postponed: Option<WriteBackError>,
}

impl Learner {
    /// The owner's write-back, the guests' and embedding run side by side, so that a stall in one
    /// does not stop the others.
    pub async fn run_for_ever(self) {
        let pause = (self.delay / 4).clamp(Duration::from_millis(50), Duration::from_secs(15));
        let write_back = async |owner: bool| {
            loop {
                tokio::time::sleep(pause).await;
                if let Err(error) = self
                    .run_due(Whose {
                        owner,
                        guests: !owner,
                    })
                    .await
                {
                    tracing::warn!("memory was not updated, and will be tried again: {error}");
                }
            }
        };
        let embed = async {
            let mut rest = OutageBackoff::default();
            loop {
                tokio::time::sleep(pause).await;
                rest.run(embedding::QUEUE, self.memory.embed_waiting())
                    .await;
                self.memory.indexes.release_idle();
            }
        };
        tokio::join!(write_back(true), write_back(false), embed);
    }

    /// Runs every job that is due. A failure stops no other job. If a job was left for a retry, its
    /// failure is returned at the end.
    pub async fn catch_up(&self) -> Result<Progress> {
        self.run_due(Whose {
            owner: true,
            guests: true,
        })
        .await
    }

    async fn run_due(&self, whose: Whose) -> Result<Progress> {
        let (started, delay) = (store::now(), self.delay.as_secs() as i64);
        let mut progress = Progress::default();
        let next = move |db: &_| {
            // A job that fails in this run is not due in it again, even if the clock is set back.
            let now = started.min(store::now());
            let guests = whose.guests && !guests::are_over_cap(db)?;
            Batch::next(db, now, delay, Whose { guests, ..whose })
        };
        // A message that was deleted while the database was busy must leave the queue first.
        while progress.spending_limit.is_none()
            && self.memory.store.try_to_settle().await.is_ok()
            && let Some(batch) = self.memory.store.read(next).await?
        {
            self.run(batch, &mut progress).await?;
        }
        match progress.first_postponed.take() {
            Some(error) => Err(error.into()),
            None => Ok(progress),
        }
    }

    /// A batch that cannot go through as it is gets smaller, until the message at fault is alone.
    async fn run(&self, batch: Batch, progress: &mut Progress) -> Result<()> {
        let (store, model) = (&self.memory.store, self.model.get());
        // Asked first, since the answer also tells whether the model is free.
        let mut context = model.capabilities().await.context_tokens;
        let limit = store.read(spending::limit_reached).await?;
        if limit.is_some() && !model.is_free() {
            progress.spending_limit = limit;
            return Ok(());
        }
        let (persona, mut parts) = (self.persona.load().await, vec![batch]);
        let (jobs_before, mut rejected) = (progress.jobs, Vec::new());
        while let Some(batch) = parts.pop() {
            let job = Job::new(
                &self.memory,
                &model,
                &persona,
                &self.local_answers,
                batch,
                context,
            );
            let ended = job.run().await;
            let mut batch = job.batch;
            match ended {
                Ok(()) => progress.jobs += 1,
                Err(WriteBackError::CalledOff) => break,
                Err(WriteBackError::Overflow { smaller_context }) => {
                    context = smaller_context;
                    parts.push(batch);
                }
                Err(error)
                    if fault_of(&error) == Some(Fault::Lasting) && batch.messages.len() > 1 =>
                {
                    let later = batch.split();
                    parts.extend([later, batch]);
                }
                Err(error @ WriteBackError::Model(ModelError::Rejected { .. })) => {
                    rejected.push((batch, error))
                }
                Err(error) => {
                    let fault = fault_of(&error);
                    self.record(batch, error, fault, progress).await?;
                    if fault.is_none() {
                        break;
                    }
                }
            }
        }
        // A server that rejects several messages and takes none has a fault of its own, such as a
        // budget that is used up.
        let fault = match rejected.len() > 1 && progress.jobs == jobs_before {
            true => Fault::Passing,
            false => Fault::Lasting,
        };
        for (batch, error) in rejected {
            self.record(batch, error, Some(fault), progress).await?;
        }
        Ok(())
    }

    async fn record(
        &self,
        batch: Batch,
        error: WriteBackError,
        fault: Option<Fault>,
        progress: &mut Progress,
    ) -> store::Result<()> {
        let cause = error.to_string();
        let asked = match error {
            WriteBackError::Model(ModelError::RateLimited { wait, .. }) => wait,
            _ => None,
        };
        let wait = asked
            .unwrap_or_default()
            .clamp(OUTAGE_WAIT.0, OUTAGE_WAIT.1);
        let recorded = self.memory.store.write(move |tx| match fault {
            Some(fault) => batch.fail(tx, &JobFailure::new(fault, cause)),
            None => batch
                .postpone(tx, wait.as_secs() as i64, &cause)
                .map(|()| 0),
        });
        match recorded.await? {
            0 => drop(progress.first_postponed.get_or_insert(error)),
            count => {
                progress.set_aside += count;
                let messages = counted(count as usize, "message");
                tracing::warn!(
                    "write-back set {messages} aside until `magpie doctor` is run: {error}"
                );
            }
        }
        Ok(())
    }
}

/// `None` for an outage, which says nothing about the job.
fn fault_of(error: &WriteBackError) -> Option<Fault> {
    let error = match error {
        WriteBackError::Model(error) => error,
        WriteBackError::CalledOff => return None,
        WriteBackError::Malformed | WriteBackError::Unfinished => return Some(Fault::Doubtful),
        WriteBackError::Declined => return Some(Fault::Lasting),
        WriteBackError::Overflow { .. } | WriteBackError::Store(_) => return Some(Fault::Passing),
    };
    match error {
        ModelError::Rejected { .. } | ModelError::ContextOverflow { .. } => Some(Fault::Lasting),
        ModelError::TooLarge { .. } | ModelError::Endless { .. } | ModelError::Void { .. } => {
            Some(Fault::Doubtful)
        }
        ModelError::Unavailable { .. }
        | ModelError::BrokenJson { .. }
        | ModelError::CutOff { .. }
        | ModelError::Silent { .. } => Some(Fault::Passing),
        ModelError::Setup { .. }
        | ModelError::NotRunning { .. }
        | ModelError::Unreachable { .. }
        | ModelError::WrongAddress { .. }
        | ModelError::BadKey { .. }
        | ModelError::NeedsWorkspace { .. }
        | ModelError::UnknownModel { .. }
        | ModelError::OutOfCredit { .. }
        | ModelError::OutOfMemory { .. }
        | ModelError::RateLimited { .. }
        | ModelError::NoVision { .. }
        | ModelError::NoTools { .. } => None,
    }
}
