//! Searches a person's earlier turns, as far as their memory is in view.
//!
//! A turn scores the rarity of each term that it holds. Rarity is counted among the turns in view,
//! so the others cannot even sway the order.

use std::{ops::Range, time::Instant};

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::{IN_VIEW, Memory, Viewpoint};
use crate::{
    base::{
        access::{Asker, Caller},
        store::{self, Result, column, word_forms},
        words::{
            self,
            folding::{PART_SHARE, Sought},
        },
    },
    people::history,
};

pub struct EarlierTurn {
    pub at: Timestamp,
    pub typed: String,
    pub answer: String,
}

pub struct EarlierTurns {
    /// Of two equals, the newer comes first.
    pub best: Vec<EarlierTurn>,
    pub matching: usize,
}

/// The words of a query that say something, each once.
pub fn search_terms(query: &str) -> Vec<String> {
    let all = words::all_terms(query).into_iter();
    let telling = all.filter(|term| !words::is_filler(term));
    let mut terms = Vec::from_iter(telling.map(|term| term.replace(' ', "")));
    terms.sort_unstable();
    terms.dedup();
    terms
}

impl Memory {
    /// With no terms, every turn within `seconds` matches.
    pub async fn search_turns(
        &self,
        caller: Caller,
        terms: Vec<String>,
        seconds: Range<i64>,
        limit: usize,
    ) -> Result<EarlierTurns> {
        let viewpoint = Viewpoint::of(caller);
        let search = move |db: &Connection| {
            let started = Instant::now();
            // Another process may erase a turn meanwhile, and a new one may take its id.
            let snapshot = db.unchecked_transaction()?;
            let mut ranked = score(&snapshot, &viewpoint, &terms, seconds)?;
            let unchecked = history::unchecked::turns(&snapshot)?;
            ranked.retain(|(_, id)| !unchecked.contains(id));
            let matching = ranked.len();
            let order = |a: &(f32, i64), b: &(f32, i64)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
            if limit < matching {
                ranked.select_nth_unstable_by(limit, order);
                ranked.truncate(limit);
            }
            ranked.sort_unstable_by(order);
            let best = ranked.into_iter().map(|(_, id)| read(&snapshot, id));
            let best = best.collect::<Result<_>>()?;
            tracing::debug!("searching turns took {} µs", started.elapsed().as_micros());
            Ok(EarlierTurns { best, matching })
        };
        self.store.settle().await?;
        self.store.read(search).await
    }
}

/// The score and the id of each turn that matches.
fn score(
    db: &Connection,
    viewpoint: &Viewpoint,
    terms: &[String],
    seconds: Range<i64>,
) -> Result<Vec<(f32, i64)>> {
    let scope = Scope::new(db, viewpoint, seconds, terms.is_empty())?;
    if terms.is_empty() || scope.size == 0 {
        let listed = scope.ids.into_iter().take(scope.size);
        return Ok(listed.map(|id| (0.0, id)).collect());
    }
    let mut scores = Vec::new();
    for (term, sought) in terms.iter().zip(Sought::each(terms)) {
        let [whole, mut in_part] = holders(db, term, sought, &scope)?;
        in_part.retain(|id| whole.binary_search(id).is_err());
        let rarity = |holders: usize| (scope.size as f32 / holders as f32).ln_1p();
        let part_rarity = PART_SHARE * rarity(whole.len() + in_part.len());
        let rarity = rarity(whole.len());
        scores.extend(whole.into_iter().map(|id| (rarity, id)));
        scores.extend(in_part.into_iter().map(|id| (part_rarity, id)));
    }
    scores.sort_by_key(|&(_, id)| id);
    scores.dedup_by(|next, kept| {
        let is_same_turn = next.1 == kept.1;
        kept.0 += if is_same_turn { next.0 } else { 0.0 };
        is_same_turn
    });
    Ok(scores)
}

/// The turns that a search may find.
struct Scope {
    /// In order.
    ids: Vec<i64>,
    /// `ids` are the turns outside it.
    is_inverted: bool,
    size: usize,
}

impl Scope {
    fn new(
        db: &Connection,
        viewpoint: &Viewpoint,
        seconds: Range<i64>,
        must_list: bool,
    ) -> Result<Self> {
        let (person, circles) = viewpoint.parameters();
        let start = seconds
            .start
            .max(history::oldest_kept(db, store::now())? + 1);
        // The owner in private has most turns in view, so it is quicker to list the others.
        let is_inverted = !must_list
            && (person, circles) == (Asker::OWNER_KEY, None)
            && seconds == (i64::MIN..i64::MAX);
        let (mut ids, size) = if is_inverted {
            let others = "SELECT id FROM turns WHERE person < ?1
                          UNION ALL SELECT id FROM turns WHERE person > ?1
                          UNION ALL SELECT id FROM turns WHERE person = ?1 AND at < ?2";
            let others: Vec<i64> = column(db, others, params![person, start])?;
            let all: u32 = db.query_row("SELECT count(*) FROM turns", [], |row| row.get(0))?;
            let size = (all as usize).saturating_sub(others.len());
            (others, size)
        } else {
            let own = format!("SELECT id FROM turns WHERE {IN_VIEW} AND at >= ?3 AND at < ?4");
            let own: Vec<i64> = column(db, &own, params![person, circles, start, seconds.end])?;
            let size = own.len();
            (own, size)
        };
        ids.sort_unstable();
        Ok(Self {
            ids,
            is_inverted,
            size,
        })
    }

    fn holds(&self, id: &i64) -> bool {
        self.ids.binary_search(id).is_ok() != self.is_inverted
    }

    fn bounds(&self) -> (i64, i64) {
        match (self.is_inverted, self.ids.first(), self.ids.last()) {
            (false, Some(&first), Some(&last)) => (first, last),
            _ => (0, i64::MAX),
        }
    }
}

/// The turns in scope that hold a term itself, and those that hold it in a compound, both in order.
fn holders(db: &Connection, term: &str, sought: Sought, scope: &Scope) -> Result<[Vec<i64>; 2]> {
    let ((first, last), mut found) = (scope.bounds(), [Vec::new(), Vec::new()]);
    if term.contains(words::is_unspaced) {
        // The index cuts words at spaces, so a script without them is scanned for.
        let scan = "SELECT id FROM turns WHERE id BETWEEN ?2 AND ?3
                    AND (instr(typed, ?1) OR instr(answer, ?1))";
        found[0] = column(db, scan, params![term, first, last])?;
    } else {
        for it in word_forms::queries(history::INDEX, &[sought]) {
            let table = &it.table;
            let find = format!(
                "SELECT rowid FROM {table} WHERE {table} MATCH ? AND rowid BETWEEN ? AND ?"
            );
            let ids = column::<i64>(db, &find, params![it.query, first, last])?;
            found[usize::from(it.finds_parts)].extend(ids);
        }
    }
    for ids in &mut found {
        ids.retain(|id| scope.holds(id));
        ids.sort();
        ids.dedup();
    }
    Ok(found)
}

fn read(db: &Connection, id: i64) -> Result<EarlierTurn> {
    let mut query = db.prepare_cached("SELECT at, typed, answer FROM turns WHERE id = ?")?;
    Ok(query.query_row([id], |row| {
        Ok(EarlierTurn {
            at: store::time_in(row, "at")?,
            typed: row.get("typed")?,
            answer: row.get("answer")?,
        })
    })?)
}
