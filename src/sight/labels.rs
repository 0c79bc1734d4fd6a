//! Rough labels for a picture: those of `persona/labels.md` that the local model finds nearest.

use std::collections::HashMap;

use rusqlite::params;
use tokio::sync::Semaphore;

use crate::{
    base::store::{self, Store},
    engines::inference::{Inference, PICTURE_MODEL, log_odds},
};

const MOST_LABELS: usize = 3;
/// Log-odds. Lower than a search asks, since a label is a broad word and only a hint.
const LEAST_LIKELY: f32 = -9.0;

static EMBEDDER: Semaphore = Semaphore::const_new(1);

/// `list` holds the labels, apart by commas or lines. Embedding them all takes seconds, so it goes
/// on in the background, once, and until then only those that are ready count.
pub async fn of(
    store: &Store,
    inference: &Inference,
    list: &str,
    picture: &[f32],
) -> store::Result<Vec<String>> {
    let known = store.read(|db| {
        let mut query = db.prepare_cached("SELECT label, vector FROM labels WHERE model = ?")?;
        let rows = query.query_map([PICTURE_MODEL], |row| {
            Ok((row.get(0)?, store::from_blob(row.get_ref(1)?.as_blob()?)))
        })?;
        Ok(rows.collect::<rusqlite::Result<HashMap<String, Vec<f32>>>>()?)
    });
    let known = known.await?;
    let (ready, missing): (Vec<_>, Vec<_>) =
        listed(list).partition(|label| known.contains_key(label));
    if !missing.is_empty() {
        tokio::spawn(embed(store.clone(), inference.clone(), missing));
    }

    let odds =
        |label: &String| log_odds(known[label].iter().zip(picture).map(|(a, b)| a * b).sum());
    let mut ranked: Vec<_> = ready
        .into_iter()
        .map(|label| (odds(&label), label))
        .filter(|(odds, _)| *odds >= LEAST_LIKELY)
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(ranked
        .into_iter()
        .take(MOST_LABELS)
        .map(|(_, label)| label)
        .collect())
}

/// Embeds them all now, for a caller whose first picture must get the same labels as its last.
pub async fn prepare(store: &Store, inference: &Inference, list: &str) -> anyhow::Result<()> {
    embed(store.clone(), inference.clone(), listed(list).collect()).await
}

fn listed(list: &str) -> impl Iterator<Item = String> {
    list.split([',', '\n'])
        .map(str::trim)
        .filter(|label| !label.is_empty())
        .map(str::to_owned)
}

async fn embed(store: Store, inference: Inference, labels: Vec<String>) -> anyhow::Result<()> {
    let _alone = EMBEDDER.try_acquire()?;
    for label in labels {
        let vector = store::to_blob(
            &inference
                .embed_picture_query(&format!("a photo of {label}"))
                .await?,
        );
        let insert = "INSERT OR REPLACE INTO labels VALUES (?, ?, ?)";
        store
            .write(move |tx| Ok(tx.execute(insert, params![label, PICTURE_MODEL, vector])?))
            .await?;
    }
    Ok(())
}
