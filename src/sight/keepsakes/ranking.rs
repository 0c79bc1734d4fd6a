//! Fuses the evidence for each save: its description, the text in it, and what it shows.
//!
//! A save is a hit only if one kind of evidence is good by itself; weaker evidence then still moves
//! it up.

use std::collections::HashMap;

use rusqlite::Connection;

use super::{
    keywords::{Match, Matches},
    query_words,
    scope::Scope,
    vectors::Cosines,
};
use crate::{
    base::{access::ChannelId, store::Result},
    engines::inference::log_odds,
};

/// The model's log-odds from which a picture counts as showing what was asked for.
const SHOWS_IT: f32 = -6.75;
/// A picture this far below the best, in log-odds, is a poor second even if it passes.
const BEHIND_THE_BEST: f32 = 5.0;
/// The cosine from which two pictures look alike: two bathrooms do, a bathroom and a kitchen not.
const LOOKS_ALIKE: f32 = 0.77;
/// The share of a query that printed text must hold, in one word and in several. A page holds many
/// a word by chance, but seldom two rare ones.
const PRINTS_IT: (f32, f32) = (0.7, 0.45);
/// How many of each kind's best rows are looked at closely, beyond the number asked for.
const SHORTLIST: usize = 100;

pub struct Evidence {
    pub terms: usize,
    pub described: Matches,
    pub printed: Matches,
    /// To the query's words.
    pub shown: Cosines,
    /// To the query's picture.
    pub alike: Cosines,
}

struct Candidate {
    id: i64,
    picture: usize,
    /// How many terms its description has.
    length: usize,
    is_kept_here: bool,
}

/// The ids and scores of the best saves, each picture once. Of a picture's saves that match, one
/// kept in the channel `here` is preferred, since it can be shown there.
pub fn best(
    db: &Connection,
    evidence: &Evidence,
    scope: &Scope,
    here: Option<ChannelId>,
    limit: usize,
) -> Result<Vec<(i64, f32)>> {
    let candidates = shortlist(db, evidence, scope, here, limit.saturating_add(SHORTLIST))?;
    // Once a description holds the whole query, those that hold part of it are noise.
    let has_whole = candidates
        .iter()
        .any(|save| evidence.described.of(save.id as usize).terms == evidence.terms);
    let best_shown = candidates
        .iter()
        .filter_map(|save| evidence.shown.of(save.picture))
        .fold(-1.0, f32::max);
    let least_shown = shows_it(scope.pictures.count()).max(log_odds(best_shown) - BEHIND_THE_BEST);
    let mut by_picture: HashMap<usize, (bool, f32, i64)> = HashMap::new();
    for save in candidates {
        if let Some(score) = evidence.score(&save, has_whole, least_shown) {
            let hit = (save.is_kept_here, score, save.id);
            let best = by_picture.entry(save.picture).or_insert(hit);
            *best = if hit > *best { hit } else { *best };
        }
    }
    let mut hits: Vec<_> = by_picture
        .into_values()
        .map(|(_, score, id)| (id, score))
        .collect();
    hits.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    hits.truncate(limit);
    Ok(hits)
}

impl Evidence {
    /// From 0 to 1, or `None` if nothing about it is good enough.
    fn score(
        &self,
        save: &Candidate,
        needs_whole_description: bool,
        least_shown: f32,
    ) -> Option<f32> {
        let (described, printed) = (
            self.described.of(save.id as usize),
            self.printed.of(save.picture),
        );
        let shown = self.shown.of(save.picture).map(log_odds);
        let alike = self
            .alike
            .of(save.picture)
            .map(|cosine| (cosine - LOOKS_ALIKE) * 40.0);
        let is_described = described.terms == self.terms
            || (!needs_whole_description && describes_enough(described, self.terms, save.length));
        let is_printed = printed.share
            >= if printed.terms > 1 {
                PRINTS_IT.1
            } else {
                PRINTS_IT.0
            };
        let is_good = (described.terms > 0 && is_described)
            || is_printed
            || shown >= Some(least_shown)
            || alike >= Some(0.0);

        let focus = described.terms as f32 / save.length.max(described.terms).max(1) as f32;
        let belief =
            |margin: Option<f32>| margin.map_or(0.0, |margin| 0.9 / (1.0 + (-margin / 4.0).exp()));
        let beliefs = [
            described.share.powi(2) * (0.9 + 0.09 * focus),
            if is_printed {
                printed.share
            } else {
                printed.share.powi(2)
            } * 0.9,
            belief(shown.map(|odds| odds - SHOWS_IT)),
            belief(alike),
        ];
        // The chance that at least one of them is right.
        is_good.then(|| 1.0 - beliefs.iter().map(|belief| 1.0 - belief).product::<f32>())
    }
}

/// The more pictures there are, the likelier that one passes by chance, so the bar rises a little.
fn shows_it(pictures: usize) -> f32 {
    SHOWS_IT + (0.5 * (pictures as f32 / 300.0).ln()).clamp(0.0, 1.75)
}

/// Most of the query, or all of a short description. Exactly half counts only with the last term,
/// which names the thing: "blue mug" finds "old mug", and "red car" not "red apple".
fn describes_enough(found: Match, asked: usize, length: usize) -> bool {
    2 * found.terms > asked
        || (2 * found.terms == asked && found.has_last_term)
        || found.terms >= length
}

fn shortlist(
    db: &Connection,
    evidence: &Evidence,
    scope: &Scope,
    here: Option<ChannelId>,
    each: usize,
) -> Result<Vec<Candidate>> {
    let mut picture_of = db.prepare_cached("SELECT picture FROM keepsakes WHERE id = ?")?;
    let described = highest(evidence.described.rows(), each);
    let described = described.map(|id| picture_of.query_row([id], |row| row.get(0)));
    let mut pictures: Vec<u32> = described.collect::<rusqlite::Result<_>>()?;
    pictures.extend(highest(
        evidence.printed.rows().filter(|row| row.1 >= PRINTS_IT.1),
        each,
    ));
    pictures.extend(highest(
        evidence
            .shown
            .rows()
            .filter(|row| log_odds(row.1) >= SHOWS_IT),
        each,
    ));
    pictures.extend(highest(
        evidence.alike.rows().filter(|row| row.1 >= LOOKS_ALIKE),
        each,
    ));
    pictures.sort_unstable();
    pictures.dedup();

    let mut saves_of =
        db.prepare_cached("SELECT id, about, channel IS ? FROM keepsakes WHERE picture = ?")?;
    let (here, mut candidates) = (
        here.map(|channel| channel.to_string()).unwrap_or_default(),
        Vec::new(),
    );
    for picture in pictures {
        let mut saves = saves_of.query((&here, picture))?;
        while let Some(save) = saves.next()? {
            let (id, about): (i64, String) = (save.get(0)?, save.get(1)?);
            if scope.keepsakes.holds(id as usize) {
                let length = query_words::terms(&about).len().max(1);
                candidates.push(Candidate {
                    id,
                    picture: picture as usize,
                    length,
                    is_kept_here: save.get(2)?,
                });
            }
        }
    }
    Ok(candidates)
}

/// The ids of the `count` best rows; among equals, the newest.
fn highest(rows: impl Iterator<Item = (usize, f32)>, count: usize) -> impl Iterator<Item = u32> {
    let mut rows: Vec<_> = rows.map(|(id, score)| (id as u32, score)).collect();
    if rows.len() > count {
        rows.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    }
    rows.into_iter().take(count).map(|(id, _)| id)
}
