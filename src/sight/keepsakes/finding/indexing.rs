//! Learns what each picture shows and says.
//!
//! The queue is the `pictures` table itself: a row waits while it was last seen by another model or
//! reader than today's. So a kill loses nothing, and a change of model indexes everything again.
//! A picture that fails keeps waiting, with its failure on record, while the others go ahead.

use std::{fmt::Display, io::ErrorKind, num::NonZero, time::Duration};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use rusqlite::{Transaction, params};

use super::{keywords::Index, vectors};
use crate::{
    base::{
        access::OwnerInPrivate,
        jobs::{FAILURES_IN_A_ROW, Fault, JobFailure, JobQueue, OutageBackoff, QueueState},
        store,
    },
    engines::{
        inference::{Inference, InferenceError, PICTURE_MODEL, PICTURE_SIDE},
        ocr::{self, MODEL_ID, ReadError, Reader, TesseractError},
        picture::{self, PictureError},
    },
    sight::keepsakes::Keepsakes,
};

const BATCH: u32 = 32;
/// How often the bot looks for work that another process left, or that is due for a retry.
const LOOK_AGAIN: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// What it shows. This is the quicker, so it goes first.
    Looks,
    /// The text in it.
    Text,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// Someone is waiting for it: every core.
    Full,
    /// The owner may be in a game: one picture at a time.
    Gentle,
}

/// A run keeps one reader, so that each text is stored under the id of what read it.
enum Learner<'a> {
    Looks,
    Text(Reader<'a>),
}

enum Learned {
    Vector(Vec<f32>),
    Text(String),
    Nothing(JobFailure),
}

/// What one run of a pass came to.
#[derive(Default)]
pub struct Indexed {
    pub taken: u32,
    /// The pictures that failed, which this run does not take again.
    failed: Vec<i64>,
    pub last_failure: Option<String>,
    failures_in_a_row: u32,
}

impl Pass {
    fn column(self) -> &'static str {
        match self {
            Self::Looks => "model",
            Self::Text => "reader",
        }
    }

    /// As two ranges, since SQLite uses no index for `!=`.
    fn waiting(self) -> String {
        let by_another = format!("({0} < ?1 OR {0} > ?1)", self.column());
        match self {
            Self::Looks => by_another,
            // What the model has read is not read again by Tesseract alone, which reads worse.
            Self::Text => format!(
                "({by_another} AND (?1 GLOB '{MODEL_ID}*' OR reader NOT GLOB '{MODEL_ID}*'))"
            ),
        }
    }

    fn queue(self) -> JobQueue {
        let name = match self {
            Self::Looks => "picture embedding",
            Self::Text => "ocr",
        };
        JobQueue {
            name,
            table: "pictures",
        }
    }
}

impl Indexed {
    /// An error if so many have failed in a row that the run should stop.
    fn note(&mut self, picture: i64, failure: Option<JobFailure>) -> Result<()> {
        let Some(JobFailure { fault, cause }) = failure else {
            self.failures_in_a_row = 0;
            return Ok(());
        };
        self.failed.push(picture);
        self.failures_in_a_row += u32::from(fault == Fault::Passing);
        anyhow::ensure!(self.failures_in_a_row < FAILURES_IN_A_ROW, cause);
        self.last_failure = Some(cause);
        Ok(())
    }
}

impl Keepsakes {
    /// How many pictures wait for this pass. None do while it cannot run at all.
    pub async fn pending(&self, pass: Pass) -> store::Result<u32> {
        let Ok(version) = self.version(pass).await else {
            return Ok(0);
        };
        let count = format!(
            "SELECT count(*) FROM pictures WHERE {} AND {}",
            pass.waiting(),
            pass.queue().is_not_set_aside()
        );
        self.store
            .read(move |db| {
                Ok(db
                    .prepare_cached(&count)?
                    .query_row([version], |row| row.get(0))?)
            })
            .await
    }

    /// How many pictures wait for their first reading. The others are searched by their old text.
    pub async fn count_unread(&self) -> store::Result<u32> {
        let count = format!(
            "SELECT count(*) FROM pictures WHERE reader = '' AND {}",
            Pass::Text.queue().is_not_set_aside()
        );
        self.store
            .read(move |db| Ok(db.prepare_cached(&count)?.query_row([], |row| row.get(0))?))
            .await
    }

    /// How many pictures one pass or the other has given up on, at the least.
    pub async fn count_set_aside(&self) -> store::Result<u32> {
        self.store
            .read(|db| {
                let count = |pass: Pass| pass.queue().count_set_aside(db);
                Ok(count(Pass::Looks)?.max(count(Pass::Text)?))
            })
            .await
    }

    /// Gives each failed picture a fresh start.
    pub async fn requeue(&self, _: OwnerInPrivate, pass: Pass) -> store::Result<()> {
        self.store.write(move |tx| pass.queue().requeue(tx)).await
    }

    pub async fn queue(&self, _: OwnerInPrivate, pass: Pass) -> store::Result<QueueState> {
        // While the pass cannot run, the pictures that it never saw are the ones known to wait.
        let version = self.version(pass).await.ok();
        // An import dates a save by its file, so the audit has the time when it was queued.
        let jobs = format!(
            "SELECT failure, is_set_aside, (
                 SELECT min(coalesce(audit.at, keepsakes.at)) FROM keepsakes
                 LEFT JOIN audit ON keepsake = keepsakes.id WHERE picture = pictures.id
             ) AS at FROM {} WHERE coalesce({}, {} = '')",
            pass.queue().with_failures(),
            pass.waiting(),
            pass.column()
        );
        self.store
            .read(move |db| QueueState::read(db, &jobs, [&version]))
            .await
    }

    /// Takes the `most` newest pictures that are due through a pass, and calls `on_done` for each.
    /// An error is an outage.
    pub async fn index(
        &self,
        pass: Pass,
        pace: Pace,
        most: u32,
        on_done: impl Fn(),
    ) -> Result<Indexed> {
        let mut version = self.version(pass).await?;
        let turn = self.lock_file("indexing.lock")?;
        // The bot leaves the queue to an import, while a command does not wait for the bot.
        match pace {
            Pace::Gentle if turn.try_lock().is_err() => return Ok(Indexed::default()),
            Pace::Gentle => {}
            Pace::Full => drop(turn.try_lock_shared()),
        }
        // The OCR model is fetched and checked only when there is something to read.
        if self
            .next_batch(pass, version.clone(), 1, &[])
            .await?
            .is_empty()
        {
            return Ok(Indexed::default());
        }
        // A command does not wait for a hub that may be silent, only to read old pictures again.
        if (pass, pace) == (Pass::Text, Pace::Full)
            && self.inference.hub_host().is_some()
            && !self.inference.has_ocr_weights().await
            && self.count_unread().await? == 0
        {
            return Ok(Indexed::default());
        }
        let learner = match pass {
            Pass::Looks => Learner::Looks,
            Pass::Text => Learner::Text(self.ocr.reader().await?),
        };
        if let Learner::Text(reader) = &learner {
            version = reader.id();
        }
        let at_once = match pace {
            Pace::Full => std::thread::available_parallelism().map_or(1, NonZero::get),
            Pace::Gentle => 1,
        };
        let mut run = Indexed::default();
        loop {
            let size = BATCH.min(most - run.taken);
            let batch = self
                .next_batch(pass, version.clone(), size, &run.failed)
                .await?;
            if batch.is_empty() {
                return Ok(run);
            }
            run.taken += batch.len() as u32;
            let (version, learner) = (&version, &learner);
            let index_one = |(id, file): (i64, String)| async move {
                let learned = self.learn(learner, &file).await?;
                let version = version.clone();
                let recorded = self
                    .store
                    .write(move |tx| record(tx, pass, &version, id, learned));
                anyhow::Ok((id, recorded.await?))
            };
            let mut ended = stream::iter(batch).map(index_one).buffer_unordered(at_once);
            while let Some((id, failure)) = ended.try_next().await? {
                on_done();
                run.note(id, failure)?;
            }
        }
    }

    /// The bot's background work. A new picture's looks never wait behind a backlog of text.
    pub async fn index_for_ever(self) {
        let mut passes = [(Pass::Looks, u32::MAX), (Pass::Text, 4)]
            .map(|(pass, most)| (pass, most, OutageBackoff::default()));
        while !self.inference.is_off() {
            let mut taken = 0;
            for (pass, most, rest) in &mut passes {
                let run = rest.run(pass.queue(), self.index(*pass, Pace::Gentle, *most, || {}));
                taken += run.await.map_or(0, |run| run.taken);
            }
            if taken == 0
                && tokio::time::timeout(LOOK_AGAIN, self.saved.notified())
                    .await
                    .is_ok()
            {
                passes.iter_mut().for_each(|(.., rest)| rest.end());
            }
        }
    }

    /// The name of today's model or reader, or why there is none.
    async fn version(&self, pass: Pass) -> Result<String> {
        anyhow::ensure!(!self.inference.is_off(), InferenceError::Off);
        Ok(match pass {
            Pass::Looks => PICTURE_MODEL.to_owned(),
            Pass::Text => self.ocr.expected_reader().await?.id(),
        })
    }

    async fn next_batch(
        &self,
        pass: Pass,
        version: String,
        size: u32,
        except: &[i64],
    ) -> store::Result<Vec<(i64, String)>> {
        let newest = format!(
            "SELECT id, file FROM pictures WHERE {} AND {} AND id NOT IN (SELECT value FROM json_each(?3))
             ORDER BY +id DESC LIMIT ?2",
            pass.waiting(),
            pass.queue().is_due()
        );
        let except = serde_json::json!(except).to_string();
        self.store
            .read(move |db| {
                let mut query = db.prepare_cached(&newest)?;
                let rows = query.query_map(params![version, size, except], |row| {
                    Ok((row.get(0)?, row.get(1)?))
                })?;
                Ok(rows.collect::<rusqlite::Result<_>>()?)
            })
            .await
    }

    /// An error is the engine's, and stops the pass.
    async fn learn(&self, learner: &Learner<'_>, file: &str) -> Result<Learned> {
        let failed = |fault, cause: &dyn Display| {
            Learned::Nothing(JobFailure::new(
                fault,
                format!("{cause}, for keepsakes/{file}"),
            ))
        };
        let original = match tokio::fs::read(self.originals.path(file)).await {
            Ok(original) => original,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(failed(Fault::Lasting, &"the file is missing"));
            }
            Err(error) => {
                return Ok(failed(
                    Fault::Passing,
                    &format!("the file cannot be read ({error})"),
                ));
            }
        };
        Ok(match learner {
            Learner::Looks => match embed_or_say_why(&self.inference, original).await {
                Ok(Ok(vector)) => Learned::Vector(vector),
                Ok(Err(error)) => failed(fault_of(&error), &format!("the picture {error}")),
                Err(error @ (InferenceError::Crashed(_) | InferenceError::Hung(_))) => {
                    failed(Fault::Passing, &error)
                }
                Err(outage) => return Err(outage.into()),
            },
            Learner::Text(reader) => match reader.read(&original).await {
                Ok(text) => Learned::Text(text),
                Err(error) => match fault_in_reading(&error) {
                    Some(fault) => failed(fault, &error),
                    None => return Err(error.into()),
                },
            },
        })
    }
}

/// `None` for an outage, which no other picture would get past.
fn fault_in_reading(error: &ReadError) -> Option<Fault> {
    match error {
        ReadError::Picture(cause) => Some(fault_of(cause)),
        ReadError::Model(InferenceError::Crashed(_) | InferenceError::Hung(_))
        | ReadError::Tesseract(TesseractError::Killed(_) | TesseractError::TimedOut) => {
            Some(Fault::Passing)
        }
        ReadError::Model(InferenceError::Unusable { .. })
        | ReadError::Tesseract(TesseractError::Failed(..)) => Some(Fault::Doubtful),
        ReadError::Model(_) | ReadError::Tesseract(TesseractError::Unavailable(_)) => None,
    }
}

/// The same bytes decode the same way each time, unless the decoder died or overran.
fn fault_of(error: &PictureError) -> Fault {
    match error.is_passing() {
        true => Fault::Passing,
        false => Fault::Lasting,
    }
}

/// `None` if the bytes are not a picture.
pub async fn embed(
    inference: &Inference,
    original: Vec<u8>,
) -> Result<Option<Vec<f32>>, InferenceError> {
    Ok(embed_or_say_why(inference, original).await?.ok())
}

async fn embed_or_say_why(
    inference: &Inference,
    original: Vec<u8>,
) -> Result<Result<Vec<f32>, PictureError>, InferenceError> {
    match picture::square(&original, PICTURE_SIDE).await {
        Ok(square) => inference.embed_picture(square).await.map(Ok),
        Err(error) => Ok(Err(error)),
    }
}

/// Returns the failure, if it was one.
fn record(
    tx: &Transaction,
    pass: Pass,
    version: &str,
    picture: i64,
    learned: Learned,
) -> store::Result<Option<JobFailure>> {
    if let Learned::Nothing(failure) = learned {
        pass.queue().fail(tx, picture, &failure)?;
        return Ok(Some(failure));
    }
    pass.queue().succeed(tx, picture)?;
    let seen = format!("UPDATE pictures SET {} = ? WHERE id = ?", pass.column());
    // A picture that was forgotten meanwhile must not come back as a vector or as text.
    match (tx.execute(&seen, params![version, picture])?, learned) {
        (0, _) | (_, Learned::Nothing(_)) => {}
        (_, Learned::Vector(vector)) => vectors::store(tx, picture, &vector)?,
        (_, Learned::Text(text)) => {
            let old = Index::Printed.text(tx, picture)?.unwrap_or_default();
            if !ocr::is_worse(version, &text, &old) {
                Index::Printed.set(tx, picture, &text)?;
            }
        }
    }
    Ok(None)
}
