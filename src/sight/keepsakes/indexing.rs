//! Learns what each picture shows and says.
//!
//! The queue is the `pictures` table itself: a row waits while it was last seen by another model or
//! reader than today's. So a kill loses nothing, and a change of model indexes everything again.

use std::{collections::HashSet, fs::File, num::NonZero, time::Duration};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use rusqlite::{Transaction, params};

use super::{Keepsakes, keywords::Index, vectors};
use crate::{
    base::store,
    engines::{
        inference::{Inference, InferenceError, PICTURE_MODEL, PICTURE_SIDE},
        picture,
    },
};

const BATCH: u32 = 32;
/// How often the bot looks for work that another process left, or that failed before.
const LOOK_AGAIN: Duration = Duration::from_secs(300);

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

enum Learned {
    Vector(Vec<f32>),
    Text(String),
    /// Its file is gone or damaged. It is passed over, so that it cannot block the rest.
    Nothing,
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
        format!("FROM pictures WHERE {0} < ?1 OR {0} > ?1", self.column())
    }
}

impl Keepsakes {
    /// How many pictures wait for this pass. None do while it cannot run at all.
    pub async fn pending(&self, pass: Pass) -> store::Result<u32> {
        let Ok(version) = self.version(pass).await else {
            return Ok(0);
        };
        let count = format!("SELECT count(*) {}", pass.waiting());
        self.store
            .read(move |db| {
                Ok(db
                    .prepare_cached(&count)?
                    .query_row([version], |row| row.get(0))?)
            })
            .await
    }

    /// Takes the `most` newest waiting pictures through a pass, calls `on_done` for each, and
    /// returns how many there were.
    pub async fn index(
        &self,
        pass: Pass,
        pace: Pace,
        most: u32,
        on_done: impl Fn(),
    ) -> Result<u32> {
        let version = self.version(pass).await?;
        let turn = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(self.folder().with_file_name("indexing.lock"))?;
        // The bot leaves the queue to an import, while a command does not wait for the bot.
        if turn.try_lock().is_err() && pace == Pace::Gentle {
            return Ok(0);
        }
        let at_once = match pace {
            Pace::Full => std::thread::available_parallelism().map_or(1, NonZero::get),
            Pace::Gentle => 1,
        };
        let mut done = 0;
        loop {
            let batch = self
                .next_batch(pass, version.clone(), BATCH.min(most - done))
                .await?;
            if batch.is_empty() {
                return Ok(done);
            }
            done += batch.len() as u32;
            let (version, on_done) = (&version, &on_done);
            let index_one = |(id, file): (i64, String)| async move {
                let (learned, version) = (self.learn(pass, &file).await?, version.clone());
                self.store
                    .write(move |tx| record(tx, pass, &version, id, learned))
                    .await?;
                on_done();
                anyhow::Ok(())
            };
            stream::iter(batch)
                .map(Ok)
                .try_for_each_concurrent(at_once, index_one)
                .await?;
        }
    }

    /// The bot's background work. A new picture's looks never wait behind a backlog of text.
    pub async fn index_for_ever(self) {
        let mut reported = HashSet::new();
        while !self.inference.is_off() {
            let mut done = 0;
            for (pass, most) in [(Pass::Looks, u32::MAX), (Pass::Text, 4)] {
                match self.index(pass, Pace::Gentle, most, || {}).await {
                    Ok(count) => done += count,
                    Err(error) if reported.insert(error.to_string()) => {
                        tracing::warn!("pictures are not being indexed: {error}");
                    }
                    Err(_) => {}
                }
            }
            if done == 0 {
                let _ = tokio::time::timeout(LOOK_AGAIN, self.saved.notified()).await;
            }
        }
    }

    /// The name of today's model or reader, or why there is none.
    async fn version(&self, pass: Pass) -> Result<String> {
        anyhow::ensure!(!self.inference.is_off(), InferenceError::Off);
        Ok(match pass {
            Pass::Looks => PICTURE_MODEL.to_owned(),
            Pass::Text => self.ocr.engine().await?.id(),
        })
    }

    async fn next_batch(
        &self,
        pass: Pass,
        version: String,
        size: u32,
    ) -> store::Result<Vec<(i64, String)>> {
        let newest = format!(
            "SELECT id, file {} ORDER BY +id DESC LIMIT ?2",
            pass.waiting()
        );
        self.store
            .read(move |db| {
                let mut query = db.prepare_cached(&newest)?;
                let rows = query
                    .query_map(params![version, size], |row| Ok((row.get(0)?, row.get(1)?)))?;
                Ok(rows.collect::<rusqlite::Result<_>>()?)
            })
            .await
    }

    /// An error is the engine's, and stops the pass.
    async fn learn(&self, pass: Pass, file: &str) -> Result<Learned> {
        let original = tokio::fs::read(self.originals.path(file))
            .await
            .unwrap_or_default();
        let learned = match pass {
            Pass::Looks => embed(&self.inference, original).await?.map(Learned::Vector),
            Pass::Text => self
                .ocr
                .engine()
                .await?
                .read(original)
                .await?
                .map(Learned::Text),
        };
        Ok(learned.unwrap_or_else(|| {
            tracing::warn!(
                "keepsakes/{file} could not be read, and is known by its description alone"
            );
            Learned::Nothing
        }))
    }
}

/// `None` if the bytes are not a picture.
pub async fn embed(
    inference: &Inference,
    original: Vec<u8>,
) -> Result<Option<Vec<f32>>, InferenceError> {
    match picture::with_pixels(original, |_, decoded| decoded.square(PICTURE_SIDE)).await {
        Ok(square) => inference.embed_picture(square.into_raw()).await.map(Some),
        Err(_) => Ok(None),
    }
}

fn record(
    tx: &Transaction,
    pass: Pass,
    version: &str,
    picture: i64,
    learned: Learned,
) -> store::Result<()> {
    let seen = format!("UPDATE pictures SET {} = ? WHERE id = ?", pass.column());
    // A picture that was forgotten meanwhile must not come back as a vector or as text.
    match (tx.execute(&seen, params![version, picture])?, learned) {
        (0, _) | (_, Learned::Nothing) => Ok(()),
        (_, Learned::Vector(vector)) => vectors::store(tx, picture, &vector),
        (_, Learned::Text(text)) => Index::Printed.set(tx, picture, &text),
    }
}
