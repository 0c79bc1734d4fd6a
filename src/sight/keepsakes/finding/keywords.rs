//! The two full-text indexes, and how well their rows meet a query.

use std::iter::zip;

use rusqlite::{Connection, OptionalExtension, Transaction, params};

use super::{
    codes::{self, Code},
    dates,
    query_words::MOST_TERMS,
    scope::Ids,
    spelling,
};
use crate::base::{
    store::{Result, word_forms},
    words::{self, folding::Sought},
};

/// What a guess at a mistyped word counts for, beside the word itself.
const GUESS: f32 = 0.8;
/// What a word counts for inside a longer one, where it may be by chance.
const PART: f32 = 0.8;
/// A page holds a word under this length inside another too often for that to be a match by itself.
const SOLID_PRINTED_PART: usize = 6;
const SHORT_PRINTED_PART: f32 = 0.6;
const SOLID_WORD: usize = 4;

#[derive(Clone, Copy)]
pub enum Index {
    /// What a save was kept as, by the keepsake's id.
    Described,
    /// The text in a picture, by the picture's id.
    Printed,
}

/// For each row, which of the query's terms it holds.
pub struct Matches {
    held: Vec<Terms>,
    /// Those of them that it holds only inside a compound.
    in_part: Vec<Terms>,
    /// What each term counts for there.
    part_trusts: Vec<f32>,
    /// Each term's share of the query, by its rarity.
    weights: Vec<f32>,
}

const _: () = assert!(MOST_TERMS <= u32::BITS as usize);

/// How one row meets the query.
#[derive(Clone, Copy, Default)]
pub struct Match {
    /// The share of the query's weight that it holds, from 0 to 1.
    pub share: f32,
    pub terms: Terms,
}

/// Some of a query's terms: one bit a term.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Terms(u32);

/// The ids, in order, of the rows that hold a word itself, and of those that hold it in a compound.
#[derive(Default)]
struct Holders {
    whole: Vec<usize>,
    in_part: Vec<usize>,
}

impl Terms {
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn has(self, term: usize) -> bool {
        self.0 >> term & 1 == 1
    }

    pub fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }
}

impl Index {
    /// The full-text tables that [`Self::set`] writes.
    pub const ALL_TABLES: &[&str] = &[
        "described",
        "described_codes",
        "described_forms",
        "printed",
        "printed_codes",
        "printed_forms",
    ];
    pub const DESCRIBED_TABLES: &[&str] = Self::ALL_TABLES.split_at(3).0;

    fn table(self) -> &'static str {
        match self {
            Self::Described => "described",
            Self::Printed => "printed",
        }
    }

    pub fn text(self, db: &Connection, id: i64) -> Result<Option<String>> {
        let mut query = db.prepare_cached(&format!(
            "SELECT words FROM {} WHERE rowid = ?",
            self.table()
        ))?;
        Ok(query.query_row([id], |row| row.get(0)).optional()?)
    }

    /// Replaces a row's text. An empty text erases the row.
    pub fn set(self, tx: &Transaction, id: i64, text: &str) -> Result<()> {
        if let Some(old) = self.text(tx, id)? {
            spelling::count(tx, &old, -1)?;
        }
        let table = self.table();
        tx.prepare_cached(&format!("DELETE FROM {table} WHERE rowid = ?"))?
            .execute([id])?;
        tx.prepare_cached(&format!("DELETE FROM {table}_codes WHERE rowid = ?"))?
            .execute([id])?;
        word_forms::set(tx, table, id, text)?;
        if let Self::Printed = self {
            dates::store_printed(tx, id, text)?;
        }
        if !text.trim().is_empty() {
            let text = words::for_index(text);
            spelling::count(tx, &text, 1)?;
            tx.execute(
                &format!("INSERT INTO {table} (rowid, words) VALUES (?, ?)"),
                params![id, text],
            )?;
            tx.execute(
                &format!(
                    "INSERT INTO {table}_codes (rowid, characters) SELECT ?1, ?2 WHERE ?2 != ''"
                ),
                params![id, codes::for_index(&text)],
            )?;
        }
        Ok(())
    }

    /// For each term, the rows in `scope` that hold it as a word, or as part of a code.
    fn rows_by_term(self, db: &Connection, terms: &[String], scope: &Ids) -> Result<Vec<Holders>> {
        let as_word = |term| self.rows_with(db, &[term], scope);
        let sought = Sought::each(terms).into_iter();
        let mut rows = sought.map(as_word).collect::<Result<Vec<_>>>()?;
        let index = format!("{}_codes", self.table());
        for (span, code) in Code::among(terms) {
            for id in matching(db, &index, &format!("\"{}\"", code.indexed()), scope)? {
                let is_known = rows[span.clone()]
                    .iter()
                    .all(|ids| ids.whole.binary_search(&id).is_ok());
                if !is_known
                    && self
                        .text(db, id as i64)?
                        .is_some_and(|text| code.is_in(&text))
                {
                    for Holders { whole: ids, .. } in &mut rows[span.clone()] {
                        if let Err(place) = ids.binary_search(&id) {
                            ids.insert(place, id);
                        }
                    }
                }
            }
        }
        Ok(rows)
    }

    /// The rows in `scope` that hold any of these words.
    fn rows_with(self, db: &Connection, words: &[Sought], scope: &Ids) -> Result<Holders> {
        let (mut whole, mut in_part) = (Vec::new(), Vec::new());
        for it in word_forms::queries(self.table(), words) {
            let ids = if it.finds_parts {
                &mut in_part
            } else {
                &mut whole
            };
            ids.extend(matching(db, &it.table, &it.query, scope)?);
        }
        whole.sort();
        whole.dedup();
        in_part.retain(|id| whole.binary_search(id).is_err());
        Ok(Holders { whole, in_part })
    }

    /// Likewise for guesses at a word, which are too unsure to look for inside others.
    fn rows_with_guess(self, db: &Connection, words: &[String], scope: &Ids) -> Result<Vec<usize>> {
        let mut guesses = Sought::each(words);
        guesses.iter_mut().for_each(|it| it.part_starts.clear());
        Ok(self.rows_with(db, &guesses, scope)?.whole)
    }
}

/// The ids, in order, of the rows in `scope` that meet a full-text query.
fn matching(db: &Connection, table: &str, query: &str, scope: &Ids) -> Result<Vec<usize>> {
    let find = format!("SELECT rowid FROM {table} WHERE {table} MATCH ? ORDER BY rowid");
    let mut find = db.prepare_cached(&find)?;
    let (mut rows, mut ids) = (find.query([query])?, Vec::new());
    while let Some(row) = rows.next()? {
        ids.extend(Some(row.get::<_, u32>(0)? as usize).filter(|&id| scope.holds(id)));
    }
    Ok(ids)
}

/// Matches the descriptions and the printed text. Only rows in scope are counted, so a private save
/// sways neither a guest's order nor whether their word is taken for a typo.
pub fn find(
    db: &Connection,
    terms: &[String],
    keepsakes: &Ids,
    pictures: &Ids,
) -> Result<[Matches; 2]> {
    let scopes = [keepsakes, pictures];
    let mut matches = scopes.map(|scope| Matches {
        held: vec![Terms::default(); scope.end()],
        in_part: vec![Terms::default(); scope.end()],
        part_trusts: Vec::new(),
        weights: Vec::new(),
    });
    let mut whole_weights = [0.0; 2];
    let described = Index::Described.rows_by_term(db, terms, keepsakes)?;
    let printed = Index::Printed.rows_by_term(db, terms, pictures)?;
    for (bit, (term, rows)) in zip(terms, zip(described, printed)).enumerate() {
        let (mut rows, mut trust) = (<[_; 2]>::from(rows), 1.0);
        if rows
            .iter()
            .all(|it| it.whole.is_empty() && it.in_part.is_empty())
        {
            let meant = spelling::neighbours(db, term)?;
            rows[0].whole = Index::Described.rows_with_guess(db, &meant, keepsakes)?;
            rows[1].whole = Index::Printed.rows_with_guess(db, &meant, pictures)?;
            trust = GUESS;
        }
        // OCR misreads letters too. Such a guess is safe only where other words can bear it out.
        if terms.len() > 1 {
            let misread = spelling::misreadings(db, term)?;
            let misread = Index::Printed.rows_with_guess(db, &misread, pictures)?;
            rows[1].whole.extend(misread);
        }
        // A word of a letter or two is easily misread, and easily there by chance.
        let solidity = if term.is_ascii() {
            term.len().min(SOLID_WORD) as f32
        } else {
            SOLID_WORD as f32
        };
        for (index, Holders { whole, in_part }) in rows.into_iter().enumerate() {
            let (matches, holders) = (&mut matches[index], whole.len() + in_part.len());
            let rarity =
                solidity * (scopes[index].count() as f32 / holders.max(1) as f32 + 1.0).ln();
            whole_weights[index] += rarity;
            matches.weights.push(rarity * trust);
            let is_chancy = index == 1 && term.chars().count() < SOLID_PRINTED_PART;
            matches
                .part_trusts
                .push(if is_chancy { SHORT_PRINTED_PART } else { PART });
            for &id in whole.iter().chain(&in_part) {
                matches.held[id].0 |= 1 << bit;
            }
            for id in in_part {
                matches.in_part[id].0 |= 1 << bit;
            }
        }
    }
    for (matches, whole) in matches.iter_mut().zip(whole_weights) {
        matches
            .weights
            .iter_mut()
            .for_each(|weight| *weight /= whole);
    }
    Ok(matches)
}

impl Matches {
    pub fn of(&self, id: usize) -> Match {
        let terms = self.held.get(id).copied().unwrap_or_default();
        let weights = self.weights.iter().enumerate();
        let held = weights.filter(|(term, _)| terms.has(*term));
        let trust = |term| {
            if self.in_part[id].has(term) {
                self.part_trusts[term]
            } else {
                1.0
            }
        };
        Match {
            share: held.map(|(term, weight)| weight * trust(term)).sum(),
            terms,
        }
    }

    /// Each row that holds a term.
    pub fn rows(&self) -> impl Iterator<Item = (usize, Match)> {
        let ids = self.held.iter().enumerate().filter(|(_, held)| held.0 != 0);
        ids.map(|(id, _)| (id, self.of(id)))
    }
}
