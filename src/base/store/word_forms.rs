//! Gives the full-text indexes her folding of words.
//!
//! SQLite's tokenizer gets a plain ASCII word right. Beside each index stands a table, named as the
//! index with `_forms`, that holds the keys of all other words and the parts of compounds.

use std::collections::BTreeSet;

use rusqlite::{Transaction, params};

use super::Result;
use crate::base::words::{
    folding::{Keys, SHORTEST_COMPOUND, Sought, camel_case_words},
    is_unspaced, written,
};

pub(super) const MIGRATION: &str = include_str!("migrations/014_word_forms.sql");

/// A full-text query, and the table to run it on.
pub struct WordQuery {
    pub table: String,
    pub query: String,
    /// Its rows hold the word only as part of a compound.
    pub finds_parts: bool,
}

/// The queries that between them find the rows of `index` with any of these words. Each word is
/// quoted and holds no quotation mark, so none is read as syntax.
pub fn queries(index: &str, words: &[Sought]) -> Vec<WordQuery> {
    let spellings = words.iter().flat_map(|word| &word.spellings);
    let plain = spellings.filter(|it| it.is_ascii() || it.contains(is_unspaced));
    let stems = words.iter().flat_map(|word| &word.stems);
    let starts = words.iter().flat_map(|word| &word.part_starts);
    let query = |suffix: &str, keys: Vec<&String>, finds_parts: bool| {
        let star = if finds_parts { "*" } else { "" };
        let any = Vec::from_iter(keys.iter().map(|key| format!("\"{key}\"{star}")));
        (!any.is_empty()).then(|| WordQuery {
            table: format!("{index}{suffix}"),
            query: any.join(" OR "),
            finds_parts,
        })
    };
    let all = [
        query("", plain.collect(), false),
        query("_forms", stems.collect(), false),
        query("_forms", starts.collect(), true),
    ];
    all.into_iter().flatten().collect()
}

/// Replaces the forms of one row of `index`. An empty text erases them.
pub fn set(tx: &Transaction, index: &str, id: i64, text: &str) -> Result<()> {
    tx.prepare_cached(&format!("DELETE FROM {index}_forms WHERE rowid = ?"))?
        .execute([id])?;
    let keys = keys(text);
    if !keys.is_empty() {
        let add = format!("INSERT INTO {index}_forms (rowid, keys) VALUES (?, ?)");
        tx.prepare_cached(&add)?.execute(params![id, keys])?;
    }
    Ok(())
}

/// Makes the forms of all that was stored before [`MIGRATION`].
pub(super) fn fill(tx: &Transaction) -> Result<()> {
    for (index, texts) in [
        ("described", "SELECT rowid, words FROM described"),
        ("printed", "SELECT rowid, words FROM printed"),
        ("turn_words", "SELECT id, typed || ' ' || answer FROM turns"),
    ] {
        let mut texts = tx.prepare(texts)?;
        let mut rows = texts.query([])?;
        while let Some(row) = rows.next()? {
            set(tx, index, row.get(0)?, &row.get::<_, String>(1)?)?;
        }
    }
    Ok(())
}

fn keys(text: &str) -> String {
    let (mut unusual, mut long) = (BTreeSet::new(), BTreeSet::new());
    for word in written(text) {
        if !word.is_ascii() || !camel_case_words(word).is_empty() {
            unusual.extend(word.split(is_unspaced).filter(|it| !it.is_empty()));
        } else if word.len() >= SHORTEST_COMPOUND {
            long.insert(word);
        }
    }
    let words = Vec::from_iter(unusual.iter().chain(&long).copied());
    let mut all = BTreeSet::new();
    for (at, keys) in Keys::of_each(&words).into_iter().enumerate() {
        all.extend(keys.whole.into_iter().filter(|_| at < unusual.len()));
        all.extend(keys.compounds.iter().flat_map(|it| it.parts()));
    }
    Vec::from_iter(all).join(" ")
}
