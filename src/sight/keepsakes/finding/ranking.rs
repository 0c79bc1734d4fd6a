//! Adds up the evidence for each save: its description, the text in it, and what it shows.
//!
//! A save is a hit if one kind of evidence is good by itself, if its description and its text hold
//! the query between them, or if its words make up what its appearance lacks.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use rusqlite::Connection;
use serde_json::json;

use super::{
    keywords::{Match, Matches, Terms},
    query_words,
    scope::Scope,
    vectors::Cosines,
};
use crate::base::{
    access::ChannelId,
    store::{self, Result},
};

/// The cosine to a calibrated query from which a picture counts as showing what was asked for.
const SHOWS_IT: f32 = 0.088;
/// The model's own scale, shrunk by as much as calibration stretches a typical query.
const ODDS_PER_COSINE: f32 = 70.0;
/// A picture this far below the best, in log-odds, is a poor second even if it passes.
const BEHIND_THE_BEST: f32 = 5.0;
/// The log-odds that a description adds to a picture's appearance by holding half of the query.
const DESCRIBED_ODDS: f32 = 1.5;
/// The cosine from which two pictures look alike: two bathrooms do, a bathroom and a kitchen not.
const LOOKS_ALIKE: f32 = 0.77;
/// The share of a query that printed text must hold, in one word and in several. A page holds many
/// a word by chance, but seldom two rare ones.
const PRINTS_IT: (f32, f32) = (0.7, 0.45);
/// How many of the best descriptions are read for their length, and how many rows of each kind of
/// evidence may be guesses.
const SHORTLIST: usize = 100;

pub struct Evidence {
    pub terms: usize,
    /// Whether the query is only a code. A row that holds some of its terms holds another code.
    pub is_code: bool,
    pub described: Matches,
    pub printed: Matches,
    /// To the query's words.
    pub shown: Cosines,
    /// To the query's picture.
    pub alike: Cosines,
}

/// The ids and scores of saves, best first and each picture once.
pub enum Ranking {
    Matches(Vec<(i64, f32)>),
    /// Nothing matches, and these are the nearest.
    Guesses(Vec<(i64, f32)>),
}

struct Candidate {
    id: usize,
    picture: usize,
    /// How many terms its description has, if it is on the shortlist.
    length: Option<usize>,
    is_kept_here: bool,
}

/// What a hit must reach, which depends on how good the best evidence is.
struct Bar {
    /// Once some save's words hold the whole query, those that hold part of it are noise.
    needs_every_term: bool,
    shown: f32,
}

/// Of a picture's saves that match, one kept in the channel `here` is preferred, since it can be
/// shown there.
pub fn rank(
    db: &Connection,
    evidence: &Evidence,
    scope: &Scope,
    here: Option<ChannelId>,
) -> Result<Ranking> {
    let shortlist = highest(shares(&evidence.described));
    let load = |saves: &[usize], pictures: &[usize]| {
        candidates(db, scope, here, &shortlist, saves, pictures)
    };
    let least_shown = shows_it(scope.pictures.count());
    let mut saves = load(
        &evidence.promising_saves(),
        &evidence.promising_pictures(least_shown),
    )?;
    let best_shown = saves
        .iter()
        .filter_map(|save| evidence.shown.of(save.picture));
    let bar = Bar {
        needs_every_term: saves
            .iter()
            .any(|save| evidence.worded(save).count() == evidence.terms),
        shown: least_shown.max(log_odds(best_shown.fold(-1.0, f32::max)) - BEHIND_THE_BEST),
    };
    saves.retain(|save| evidence.passes(save, &bar));
    if !saves.is_empty() {
        return Ok(Ranking::Matches(evidence.in_order(saves)));
    }
    if evidence.is_code {
        return Ok(Ranking::Guesses(Vec::new()));
    }
    let nearest = [
        highest(shares(&evidence.printed)),
        highest(evidence.shown.rows()),
        highest(evidence.alike.rows()),
    ];
    Ok(Ranking::Guesses(
        evidence.in_order(load(&[], &nearest.concat())?),
    ))
}

/// The saves that look most like the query's words, whatever else matches, best first.
pub fn by_appearance(
    db: &Connection,
    evidence: &Evidence,
    scope: &Scope,
    here: Option<ChannelId>,
) -> Result<Vec<(i64, f32)>> {
    let saves = candidates(db, scope, here, &[], &[], &highest(evidence.shown.rows()))?;
    Ok(evidence.in_order(saves))
}

impl Evidence {
    /// The saves whose description may be enough, with the help of some picture's text.
    fn promising_saves(&self) -> Vec<usize> {
        let mut helps: HashSet<_> = self.printed.rows().map(|(_, found)| found.terms).collect();
        helps.insert(Terms::default());
        let mut verdicts = HashMap::new();
        let rows = self.described.rows().filter(|(_, found)| {
            let is_enough = |help: &Terms| self.is_most_of_query(found.terms.with(*help));
            *verdicts
                .entry(found.terms)
                .or_insert_with(|| helps.iter().any(is_enough))
        });
        rows.map(|(id, _)| id).collect()
    }

    /// The pictures whose text or appearance may be enough, with the help of some description.
    fn promising_pictures(&self, least_shown: f32) -> Vec<usize> {
        let most_described = shares(&self.described).fold(0.0, |most, (_, share)| share.max(most));
        let least_shown = least_shown - help_from(most_described);
        let printed = self.printed.rows().filter(|row| prints_it(row.1));
        let shown = self
            .shown
            .rows()
            .filter(|row| log_odds(row.1) >= least_shown);
        let alike = self.alike.rows().filter(|row| row.1 >= LOOKS_ALIKE);
        let seen = shown.chain(alike).map(|(id, _)| id);
        printed.map(|(id, _)| id).chain(seen).collect()
    }

    /// The terms of its description, and of its text too if the description holds any.
    fn worded(&self, save: &Candidate) -> Terms {
        match self.described.of(save.id).terms {
            none if none.count() == 0 => none,
            described => described.with(self.printed.of(save.picture).terms),
        }
    }

    /// Exactly half counts only with the last term, which names the thing: "blue mug" finds "old
    /// mug", and "red car" not "red apple".
    fn is_most_of_query(&self, terms: Terms) -> bool {
        let twice = 2 * terms.count();
        twice > self.terms || (twice == self.terms && twice > 0 && terms.has(self.terms - 1))
    }

    fn passes(&self, save: &Candidate, bar: &Bar) -> bool {
        let (described, worded) = (self.described.of(save.id), self.worded(save));
        if self.is_code {
            return [worded, self.printed.of(save.picture).terms]
                .iter()
                .any(|it| it.count() == self.terms);
        }
        let is_worded = match bar.needs_every_term {
            true => worded.count() == self.terms.max(1),
            false => {
                let is_whole_description = |length| described.terms.count() >= length;
                self.is_most_of_query(worded) || save.length.is_some_and(is_whole_description)
            }
        };
        let help = help_from(described.share);
        is_worded
            || prints_it(self.printed.of(save.picture))
            || self.shown.of(save.picture).map(log_odds) >= Some(bar.shown - help)
            || self.alike.of(save.picture) >= Some(LOOKS_ALIKE)
    }

    /// From 0 to 1: the chance that at least one kind of evidence is right.
    fn score(&self, save: &Candidate) -> f32 {
        let (described, printed) = (self.described.of(save.id), self.printed.of(save.picture));
        let held = described.terms.count();
        let focus = save
            .length
            .map_or(0.0, |length| held as f32 / length.max(held) as f32);
        let belief = |margin: f32| 0.9 / (1.0 + (-margin / 4.0).exp());
        let (shown, alike) = (self.shown.of(save.picture), self.alike.of(save.picture));
        let is_shared_out = held < self.terms && self.worded(save).count() == self.terms;
        let beliefs = [
            described.share.powi(2) * (0.9 + 0.09 * focus),
            0.9 * printed.share.powi(if prints_it(printed) { 1 } else { 2 }),
            if is_shared_out { 0.8 } else { 0.0 },
            shown.map_or(0.0, |cosine| belief(log_odds(cosine))),
            alike.map_or(0.0, |cosine| belief((cosine - LOOKS_ALIKE) * 40.0)),
        ];
        1.0 - beliefs.iter().map(|belief| 1.0 - belief).product::<f32>()
    }

    /// Among equals, the newest goes first.
    fn in_order(&self, saves: Vec<Candidate>) -> Vec<(i64, f32)> {
        let mut by_picture = HashMap::with_capacity(saves.len());
        for save in saves {
            let hit = (save.is_kept_here, self.score(&save), save.id as i64);
            let best = by_picture.entry(save.picture).or_insert(hit);
            *best = if hit > *best { hit } else { *best };
        }
        let mut hits = Vec::from_iter(by_picture.into_values().map(|(_, score, id)| (id, score)));
        hits.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        hits
    }
}

/// That a picture shows what was asked for. They are even at [`SHOWS_IT`].
fn log_odds(cosine: f32) -> f32 {
    (cosine - SHOWS_IT) * ODDS_PER_COSINE
}

/// The more pictures there are, the likelier that one passes by chance, so the bar rises a little.
fn shows_it(pictures: usize) -> f32 {
    (0.5 * (pictures as f32 / 300.0).ln()).clamp(0.0, 1.75)
}

fn help_from(described_share: f32) -> f32 {
    DESCRIBED_ODDS * (2.0 * described_share).min(1.0)
}

fn prints_it(printed: Match) -> bool {
    match printed.terms.count() {
        0 | 1 => printed.share >= PRINTS_IT.0,
        _ => printed.share >= PRINTS_IT.1,
    }
}

/// The saves in scope that are on the shortlist, are among `saves`, or hold one of `pictures`.
fn candidates(
    db: &Connection,
    scope: &Scope,
    here: Option<ChannelId>,
    shortlist: &[usize],
    saves: &[usize],
    pictures: &[usize],
) -> Result<Vec<Candidate>> {
    // Each part reads a narrow index where it can, since thousands of rows may match.
    let mut query = db.prepare_cached(
        "SELECT keepsakes.id, picture, about FROM json_each(?1) CROSS JOIN keepsakes ON keepsakes.id = value
         UNION ALL SELECT keepsakes.id, picture, NULL FROM json_each(?2) CROSS JOIN keepsakes ON keepsakes.id = value
         UNION ALL SELECT keepsakes.id, picture, NULL FROM json_each(?3) CROSS JOIN keepsakes ON picture = value",
    )?;
    let kept_here: HashSet<u32> = match here {
        Some(channel) => {
            let ids = "SELECT id FROM keepsakes WHERE channel = ?";
            HashSet::from_iter(store::column(db, ids, [channel.to_string()])?)
        }
        None => HashSet::new(),
    };
    let mut rows = query.query([shortlist, saves, pictures].map(|ids| json!(ids).to_string()))?;
    let (mut candidates, mut is_taken) = (Vec::new(), vec![false; scope.keepsakes.end()]);
    while let Some(row) = rows.next()? {
        let (id, picture, about): (u32, u32, Option<String>) = row.try_into()?;
        if scope.keepsakes.holds(id as usize) && !mem::replace(&mut is_taken[id as usize], true) {
            candidates.push(Candidate {
                id: id as usize,
                picture: picture as usize,
                length: about.map(|about| query_words::terms(&about).len().max(1)),
                is_kept_here: kept_here.contains(&id),
            });
        }
    }
    Ok(candidates)
}

fn shares(matches: &Matches) -> impl Iterator<Item = (usize, f32)> {
    matches.rows().map(|(id, found)| (id, found.share))
}

/// The ids of the [`SHORTLIST`] best rows; among equals, the newest.
fn highest(rows: impl Iterator<Item = (usize, f32)>) -> Vec<usize> {
    let mut rows: Vec<_> = rows.collect();
    if rows.len() > SHORTLIST {
        rows.select_nth_unstable_by(SHORTLIST, |a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    }
    rows.into_iter().take(SHORTLIST).map(|(id, _)| id).collect()
}
