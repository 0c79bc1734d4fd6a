//! Ranks one person's observations against a message by topic tags, keywords and meaning.
//!
//! Scores are in standard deviations of the query's similarity to the store, so the weights need
//! no adjusting from one store to the next.

mod keywords;
mod meanings;
mod terms;
#[cfg(test)]
mod tests;

use std::ops::Range;

use keywords::Keywords;
use meanings::Meanings;
pub use terms::distinct as distinct_terms;

const KEYWORD_WEIGHT: f32 = 0.25;
const TAG_WEIGHT: f32 = 0.25;
/// Shared words predict a similar meaning, so they stand in for a vector that is missing.
const STAND_IN_WEIGHT: f32 = 0.4;
/// Facts stored together tend to share a subject. This many on each side count as neighbours.
const NEIGHBOURS: usize = 4;
/// The part of its best neighbour's score that an entry gains.
const NEIGHBOUR_WEIGHT: f32 = 0.25;

#[derive(Clone, Debug)]
pub struct IndexEntry {
    pub id: i64,
    pub text: String,
    pub tags: Vec<String>,
    /// Of unit length. `None` until the text is embedded, or when local models are off.
    pub vector: Option<Vec<f32>>,
}

/// A snapshot of a store. It keeps the terms and a byte a dimension, not the entries.
pub struct Index {
    ids: Vec<i64>,
    words: Keywords,
    tags: Keywords,
    meanings: Meanings,
}

impl Index {
    /// `entries` go oldest first.
    pub fn new(entries: Vec<IndexEntry>) -> Self {
        Self {
            ids: entries.iter().map(|entry| entry.id).collect(),
            words: Keywords::new(entries.iter().map(|entry| &entry.text)),
            tags: Keywords::new(entries.iter().map(|entry| entry.tags.join(" "))),
            meanings: Meanings::new(entries.iter().map(|entry| entry.vector.as_deref())),
        }
    }

    /// The ids of entries that share a keyword or a tag with the query, or are near it in meaning.
    /// The best comes first; of two equals, the newer.
    pub fn search(&self, query: &str, vector: Option<&[f32]>, limit: usize) -> Vec<i64> {
        let terms = terms::sought(query);
        let words = self.words.overlaps(&terms);
        let tags = self.tags.overlaps(&terms);
        let likenesses = self.meanings.likenesses(vector);

        let mut scores = Vec::with_capacity(self.ids.len());
        let mut related = Vec::new();
        for (position, likeness) in likenesses.iter().enumerate() {
            let (word, tag) = (words[position], tags[position]);
            let shared = word.own + tag.own;
            let meaning = likeness.map_or(STAND_IN_WEIGHT * shared, |like| like.deviations);
            let keywords = word.own + word.borrowed;
            scores.push(meaning + KEYWORD_WEIGHT * keywords + TAG_WEIGHT * tag.own);
            if shared > 0.0 || likeness.is_some_and(|like| like.is_related) {
                related.push(position);
            }
        }

        let ranked = related
            .into_iter()
            .map(|position| (with_neighbours(&scores, position), position));
        best(ranked.collect(), limit)
            .map(|position| self.ids[position])
            .collect()
    }
}

fn with_neighbours(scores: &[f32], position: usize) -> f32 {
    let best_neighbour = around(position, NEIGHBOURS, scores.len())
        .filter(|&other| other != position)
        .fold(0.0, |best, other| scores[other].max(best));
    scores[position] + NEIGHBOUR_WEIGHT * best_neighbour
}

/// A position and `reach` others on each side, in a store of `count` entries.
fn around(position: usize, reach: usize, count: usize) -> Range<usize> {
    position.saturating_sub(reach)..count.min(position + reach + 1)
}

fn best(mut ranked: Vec<(f32, usize)>, limit: usize) -> impl Iterator<Item = usize> {
    let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    if limit < ranked.len() {
        ranked.select_nth_unstable_by(limit, order);
        ranked.truncate(limit);
    }
    ranked.sort_unstable_by(order);
    ranked.into_iter().map(|(_, position)| position)
}
