//! Finding keepsakes by the words that they were kept under.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, Transaction, params};

use super::{Keepsake, Keepsakes, by_id, words};
use crate::{
    access::{Audience, Caller, Reach},
    store::Result,
};

#[derive(Clone, Debug)]
pub struct Hit {
    pub keepsake: Keepsake,
    /// From 0 to 1; higher is better.
    pub score: f64,
}

/// How one keepsake met the query.
#[derive(Default)]
struct Match {
    terms: usize,
    /// The sum of the matched terms' rarity.
    weight: f64,
    has_last_term: bool,
    words: usize,
}

impl Match {
    /// Most of the query, or all of a short description. Exactly half counts only with the last
    /// term, which names the thing: "blue mug" finds "old mug", and "red car" not "red apple".
    fn is_good(&self, asked: usize) -> bool {
        2 * self.terms > asked
            || (2 * self.terms == asked && self.has_last_term)
            || self.terms >= self.words
    }
}

impl Keepsakes {
    /// The best matches that `caller` may search, best first and each picture once.
    pub async fn search(&self, caller: Caller, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let channel = match caller.reach() {
            Reach::Everything(_owner) => None,
            Reach::Channel(channel) => Some(channel.to_string()),
            Reach::Nothing => return Ok(Vec::new()),
        };
        let (terms, folder) = (words::terms(query), self.folder.clone());
        self.store
            .read(move |db| {
                let mut hits: Vec<Hit> = Vec::new();
                let mut pictures = HashSet::new();
                let ranked = rank(db, &terms, channel.as_deref())?;
                for &(id, score) in &ranked {
                    let Some(keepsake) = by_id(db, &folder, id)? else {
                        continue;
                    };
                    if pictures.insert(keepsake.path.clone()) {
                        hits.push(Hit { keepsake, score });
                    }
                    if hits.len() >= limit {
                        break;
                    }
                }
                // A picture that also matched as kept in this channel need not be fetched privately.
                if let Audience::Channel(here) = caller.audience() {
                    let public = rank(db, &terms, Some(&here.to_string()))?;
                    for (id, _) in public.into_iter().take(limit).rev() {
                        let Some(twin) = by_id(db, &folder, id)? else {
                            continue;
                        };
                        if let Some(hit) =
                            hits.iter_mut().find(|hit| hit.keepsake.path == twin.path)
                        {
                            hit.keepsake = twin;
                        }
                    }
                }
                Ok(hits)
            })
            .await
    }
}

/// Rarity is counted among the rows in reach, so that private saves do not even sway a guest's order.
fn rank(db: &Connection, terms: &[String], channel: Option<&str>) -> Result<Vec<(i64, f64)>> {
    let mut with_term = db.prepare_cached(
        "SELECT id, length(about) - length(replace(about, ' ', '')) + 1
         FROM keepsake_words JOIN keepsakes ON id = keepsake_words.rowid
         WHERE keepsake_words MATCH ?1 AND (?2 IS NULL OR channel = ?2)",
    )?;
    let mut matches: HashMap<i64, Match> = HashMap::new();
    let mut whole_weight = 0.0;
    for (position, term) in terms.iter().enumerate() {
        let rows =
            with_term.query_map(params![term, channel], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let rows: Vec<(i64, u32)> = rows.collect::<rusqlite::Result<_>>()?;
        let rarity = 1.0 / (2.0 + rows.len() as f64).ln();
        whole_weight += rarity;
        for (id, words) in rows {
            let found = matches.entry(id).or_default();
            found.terms += 1;
            found.weight += rarity;
            found.has_last_term = position + 1 == terms.len();
            found.words = words as usize;
        }
    }
    matches.retain(|_, found| found.is_good(terms.len()));
    // Once something matches the whole query, partial matches are noise.
    if matches.values().any(|found| found.terms == terms.len()) {
        matches.retain(|_, found| found.terms == terms.len());
    }
    let score = |found: &Match| {
        let focus = found.terms as f64 / found.words.max(found.terms) as f64;
        found.weight / whole_weight * (0.9 + 0.1 * focus)
    };
    let mut ranked: Vec<_> = matches
        .iter()
        .map(|(&id, found)| (id, score(found)))
        .collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    Ok(ranked)
}

pub(super) fn index(tx: &Transaction, keepsake: &Keepsake) -> Result<()> {
    let description = &keepsake.description;
    let stem = keepsake
        .name
        .rsplit_once('.')
        .map_or(&*keepsake.name, |(stem, _)| stem);
    let parts = [
        Some(&*description.about),
        description.note.as_deref(),
        description.kind.as_deref(),
        Some(stem),
    ];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    tx.execute(
        "INSERT INTO keepsake_words (rowid, description) VALUES (?, ?)",
        params![keepsake.id, words::for_index(&text)],
    )?;
    Ok(())
}

pub(super) fn unindex(tx: &Transaction, id: i64) -> Result<()> {
    tx.execute("DELETE FROM keepsake_words WHERE rowid = ?", [id])?;
    Ok(())
}
