//! Learns when and where pictures are from. It needs no local model.
//!
//! A new picture waits in `unsurveyed_pictures` if it has a position. So do all that were kept
//! before she knew of places and printed dates.

use std::time::Duration;

use rusqlite::{Transaction, params};

use super::{dates, keywords::Index, places};
use crate::{
    base::{
        access::Caller,
        jobs::{Fault, JobFailure, JobQueue},
        store::{Result, column},
    },
    engines::{
        decoding::DecoderError,
        places::{Place, of_picture},
    },
    sight::keepsakes::Keepsakes,
};

pub const QUEUE: JobQueue = JobQueue {
    name: "place",
    table: "pictures",
};
const BATCH: u32 = 16;
/// How often the bot looks for work that another process left.
const LOOK_AGAIN: Duration = Duration::from_secs(300);

impl Keepsakes {
    pub async fn count_unsurveyed(&self) -> Result<u32> {
        let count = "SELECT count(*) FROM unsurveyed_pictures";
        let counted = self.store.read(|db| column::<u32>(db, count, []));
        Ok(counted.await?.pop().unwrap_or_default())
    }

    pub async fn requeue_survey(&self) -> Result<()> {
        self.store.write(|tx| QUEUE.requeue(tx)).await
    }

    /// The count tells of private saves, so only the owner gets it.
    pub(super) async fn survey_caveat(&self, caller: Caller) -> Result<Option<String>> {
        if caller.owner_in_private().is_err() {
            return Ok(None);
        }
        let left = self.count_unsurveyed().await?;
        if left == 0 {
            return Ok(None);
        }
        let failed = self.store.read(|db| QUEUE.count_set_aside(db)).await?;
        Ok(Some(match left.saturating_sub(failed) {
            0 => format!(
                "I could not work out the place of {failed} of the pictures; `magpie doctor` tries again."
            ),
            waiting => {
                format!("I have yet to work out the date and place of {waiting} of the pictures.")
            }
        }))
    }

    /// Takes the `most` newest that are due, and calls `on_done` for each.
    pub async fn survey(&self, mut most: u32, on_done: impl Fn()) -> Result<()> {
        let mut below = i64::MAX;
        loop {
            let batch = self.store.read(move |db| {
                let mut newest = db.prepare_cached(&format!(
                    "SELECT id, file FROM unsurveyed_pictures JOIN pictures ON id = picture
                     WHERE picture < ? AND {} ORDER BY picture DESC LIMIT ?",
                    QUEUE.is_due()
                ))?;
                let rows =
                    newest.query_map(params![below, BATCH.min(most)], |row| row.try_into())?;
                Ok(rows.collect::<rusqlite::Result<Vec<(i64, String)>>>()?)
            });
            let (batch, mut surveyed) = (batch.await?, Vec::new());
            if batch.is_empty() {
                return Ok(());
            }
            for (picture, file) in batch {
                let mut place = self.place_of(&file).await;
                if place.as_ref().is_err_and(broke_the_decoder) {
                    place = self.place_of(&file).await;
                }
                if let Err(error) = &place
                    && broke_the_decoder(error)
                {
                    tracing::warn!("keepsakes/{file} gets no place after two tries: {error}");
                    place = Ok(None);
                }
                surveyed.push((picture, place));
                (below, most) = (picture, most - 1);
                on_done();
            }
            let recorded = self.store.write(move |tx| {
                let mut all = surveyed.into_iter();
                all.try_for_each(|(picture, place)| record(tx, picture, place))
            });
            recorded.await?;
        }
    }

    pub async fn survey_for_ever(self) {
        loop {
            if let Err(error) = self.survey(u32::MAX, || {}).await {
                tracing::warn!("pictures wait for their dates and places, since {error}");
            }
            let _ = tokio::time::timeout(LOOK_AGAIN, self.located.notified()).await;
        }
    }

    /// `magpie doctor` reports a missing original, and queues it again once it is back.
    async fn place_of(&self, file: &str) -> anyhow::Result<Option<Place>> {
        match tokio::fs::read(self.originals.path(file)).await {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            original => Ok(of_picture(&original?).await?),
        }
    }
}

pub fn enqueue(tx: &Transaction, file: &str) -> Result<()> {
    let add = "INSERT OR IGNORE INTO unsurveyed_pictures SELECT id FROM pictures WHERE file = ?";
    tx.execute(add, [file])?;
    Ok(())
}

fn broke_the_decoder(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(DecoderError::Crashed(_) | DecoderError::OutOfMemory(_))
    )
}

/// A picture whose place is an error gets its dates, and stays in the queue.
fn record(tx: &Transaction, picture: i64, place: anyhow::Result<Option<Place>>) -> Result<()> {
    match place {
        Ok(place) => {
            tx.execute(
                "DELETE FROM unsurveyed_pictures WHERE picture = ?",
                [picture],
            )?;
            QUEUE.succeed(tx, picture)?;
            if let Some(place) = place {
                places::store(tx, picture, &place)?;
            }
        }
        // That is no fault of this picture's.
        Err(error) if matches!(error.downcast_ref(), Some(DecoderError::Start(_))) => {
            tracing::warn!("a picture waits for its place: {error}")
        }
        Err(error) => QUEUE.fail(tx, picture, &JobFailure::new(Fault::Passing, error))?,
    }
    if let Some(text) = Index::Printed.text(tx, picture)? {
        dates::store_printed(tx, picture, &text)?;
    }
    let undated = "SELECT name FROM keepsakes JOIN pictures ON pictures.id = picture
                   WHERE picture = ? AND taken IS NULL";
    let names = column::<String>(tx, undated, [picture])?;
    if let Some(taken) = names.iter().find_map(|name| dates::in_name(name)) {
        let taken = taken.as_second();
        tx.execute(
            "UPDATE pictures SET taken = ? WHERE id = ?",
            [taken, picture],
        )?;
    }
    Ok(())
}
