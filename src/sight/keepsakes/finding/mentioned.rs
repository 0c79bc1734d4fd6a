//! The saves whose description shares words with a message. Every private turn asks this, so its
//! cost must not grow with the library: it uses no model, and reads a bounded part of one index.

use std::collections::{BTreeSet, HashMap};

use super::query_words;
use crate::{
    base::{
        access::OwnerInPrivate,
        store::{Result, column, word_forms},
        words::folding::Sought,
    },
    sight::keepsakes::{Keepsake, Keepsakes, by_id},
};

/// How many of a word's newest saves are considered.
const ROWS_A_TERM: u32 = 100;
const MOST_NAMED: usize = 3;
/// A shorter English word, such as "go" or "ok", says too little.
const SHORTEST_TERM_BYTES: usize = 3;

#[derive(Default)]
pub struct Mentioned {
    /// Those with the most and the rarest words first, and then the newest.
    pub best: Vec<Keepsake>,
    pub has_more: bool,
}

impl Keepsakes {
    pub async fn mentioned(&self, _: OwnerInPrivate, message: &str) -> Result<Mentioned> {
        if query_words::says_nothing(message) {
            return Ok(Mentioned::default());
        }
        let (originals, mut terms) = (self.originals.clone(), query_words::terms(message));
        terms.retain(|term| term.len() >= SHORTEST_TERM_BYTES);
        self.store
            .read(move |db| {
                let mut scores = HashMap::<i64, f32>::new();
                for term in Sought::each(&terms) {
                    let mut ids = BTreeSet::<i64>::new();
                    // A search for the parts of compounds reads all of its rows, whatever the limit.
                    for it in word_forms::queries("described", &[term]).iter().filter(|it| !it.finds_parts) {
                        let table = &it.table;
                        let newest = format!("SELECT rowid FROM {table} WHERE {table} MATCH ? ORDER BY rowid DESC LIMIT ?");
                        ids.extend(column::<i64>(db, &newest, (&it.query, ROWS_A_TERM))?);
                    }
                    let rarity = 1.0 / (ids.len() as f32 + 1.0).ln();
                    ids.into_iter().for_each(|id| *scores.entry(id).or_default() += rarity);
                }
                let mut ranked = Vec::from_iter(scores);
                ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
                let best = ranked.iter().take(MOST_NAMED);
                let best = best.filter_map(|(id, _)| by_id(db, &originals, *id).transpose());
                Ok(Mentioned {
                    best: best.collect::<Result<_>>()?,
                    has_more: ranked.len() > MOST_NAMED,
                })
            })
            .await
    }
}
