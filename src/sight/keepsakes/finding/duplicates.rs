//! Groups saves that hold the same picture, or a resized or recompressed copy of it.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
};

use jiff::civil::Date;

use super::{dates, keywords::Index};
use crate::{
    base::{access::OwnerInPrivate, blocking::blocking, store::Result, words},
    sight::keepsakes::Keepsakes,
};

/// The cosine from which two pictures of one size may be copies. One camera's photos share a size.
const RECOMPRESSED: f32 = 0.95;
/// Likewise for two sizes. Halving a small photo changes its vector more than recompressing it does.
const RESIZED: f32 = 0.9;
/// How far two copies' proportions may differ.
const SHAPE_SLACK: f64 = 0.02;
/// The share of its words, and of its figures, that one copy's text has in common with another's.
const SAME_TEXT: f64 = 0.7;
/// Fewer words than this may be noise that OCR read into a photo.
const FEWEST_WORDS: usize = 5;
/// The rows of one read, so that no turn waits for the database.
const ROWS_A_READ: usize = 2000;

struct Candidate {
    save: i64,
    picture: u32,
    size: (u32, u32),
}

#[derive(Default)]
struct Text {
    words: HashSet<String>,
    figures: HashSet<String>,
    days: HashSet<Date>,
}

impl Keepsakes {
    /// The groups among these saves, in the saves' order. A group starts with the one to keep: the
    /// largest, and among equals the first that was kept. Each of the others is a copy of that one.
    pub(super) async fn duplicates(
        &self,
        _: OwnerInPrivate,
        saves: Vec<i64>,
    ) -> Result<Vec<Vec<i64>>> {
        let mut candidates = Vec::new();
        for saves in saves.chunks(ROWS_A_READ) {
            candidates.extend(self.candidates(saves).await?);
        }
        let sizes = HashMap::<_, _>::from_iter(candidates.iter().map(|it| (it.picture, it.size)));
        let matrix = self.matrix.clone();
        self.store.read(move |db| matrix.catch_up(db)).await?;
        let matrix = self.matrix.clone();
        let mut pairs = blocking(move || {
            let shape = |(width, height): (u32, u32)| f64::from(width) / f64::from(height);
            let are_copies = |a: u32, b: u32, cosine: f32| {
                let (a, b) = (sizes[&a], sizes[&b]);
                let least = if a == b { RECOMPRESSED } else { RESIZED };
                cosine >= least && (shape(a) / shape(b) - 1.0).abs() <= SHAPE_SLACK
            };
            matrix.near_pairs(|picture| sizes.contains_key(&picture), are_copies)
        })
        .await;
        let paired = BTreeSet::from_iter(pairs.iter().flat_map(|&(a, b)| [a, b]));
        let mut texts = Vec::new();
        for pictures in Vec::from_iter(paired).chunks(ROWS_A_READ) {
            let pictures = pictures.to_vec();
            let read = self.store.read(move |db| {
                let text_of = |id: u32| Ok((id, Index::Printed.text(db, id.into())?));
                pictures
                    .into_iter()
                    .map(text_of)
                    .collect::<Result<Vec<_>>>()
            });
            texts.extend(read.await?);
        }
        Ok(blocking(move || {
            let texts = texts
                .into_iter()
                .map(|(id, text)| (id, Text::of(&text.unwrap_or_default())));
            let texts = HashMap::<_, _>::from_iter(texts);
            pairs.retain(|(a, b)| texts[a].agrees_with(&texts[b]));
            groups(&candidates, &pairs)
        })
        .await)
    }

    async fn candidates(&self, saves: &[i64]) -> Result<Vec<Candidate>> {
        let saves = serde_json::json!(saves).to_string();
        let read = self.store.read(move |db| {
            let mut query = db.prepare_cached(
                "SELECT keepsakes.id, picture, width, height FROM json_each(?)
                 CROSS JOIN keepsakes ON keepsakes.id = value CROSS JOIN pictures ON pictures.id = picture",
            )?;
            let rows = query.query_map([saves], |row| {
                let (save, picture, width, height) = row.try_into()?;
                Ok(Candidate { save, picture, size: (width, height) })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        });
        read.await
    }
}

impl Text {
    fn of(text: &str) -> Self {
        let figures = text
            .split_whitespace()
            .map(|word| word.replace(|c: char| !c.is_ascii_digit(), ""));
        Self {
            words: words::split(text).collect(),
            figures: figures.filter(|digits| digits.len() > 1).collect(),
            days: dates::printed_in(text).into_iter().flatten().collect(),
        }
    }

    /// Two receipts from one shop, or two screenshots of one app, look alike and read differently.
    fn agrees_with(&self, other: &Self) -> bool {
        let agree = |ours: &HashSet<String>, theirs: &HashSet<String>| {
            ours.intersection(theirs).count() as f64
                >= SAME_TEXT * ours.len().min(theirs.len()) as f64
        };
        let have_other_days =
            !self.days.is_empty() && !other.days.is_empty() && self.days.is_disjoint(&other.days);
        self.words.len().max(other.words.len()) < FEWEST_WORDS
            || (agree(&self.words, &other.words)
                && agree(&self.figures, &other.figures)
                && !have_other_days)
    }
}

fn groups(candidates: &[Candidate], pairs: &[(u32, u32)]) -> Vec<Vec<i64>> {
    let mut near = HashMap::<u32, Vec<u32>>::new();
    for &(a, b) in pairs {
        near.entry(a).or_default().push(b);
        near.entry(b).or_default().push(a);
    }
    let mut best_first = Vec::from_iter(candidates);
    best_first.sort_by_key(|it| {
        (
            Reverse(u64::from(it.size.0) * u64::from(it.size.1)),
            it.save,
        )
    });
    let mut ungrouped = HashMap::<u32, Vec<i64>>::new();
    for it in &best_first {
        ungrouped.entry(it.picture).or_default().push(it.save);
    }
    let mut by_keeper = HashMap::new();
    for keeper in best_first {
        if let Some(mut group) = ungrouped.remove(&keeper.picture) {
            let copies = near.get(&keeper.picture).into_iter().flatten();
            group.extend(copies.filter_map(|copy| ungrouped.remove(copy)).flatten());
            by_keeper.extend((group.len() > 1).then_some((keeper.save, group)));
        }
    }
    candidates
        .iter()
        .filter_map(|it| by_keeper.remove(&it.save))
        .collect()
}
