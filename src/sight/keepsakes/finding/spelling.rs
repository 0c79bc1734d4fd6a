//! What a mistyped word may have meant, among the words that are indexed.

use std::collections::BTreeSet;

use rusqlite::{Connection, Transaction, params};

use crate::base::{store::Result, words};

/// Shorter words have too many neighbours to guess among.
const SHORTEST: usize = 4;
const LONGEST: usize = 30;
const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];

/// Adds `change` to the count of each word in `text`. A word that nothing uses is erased.
pub fn count(tx: &Transaction, text: &str, change: i32) -> Result<()> {
    let mut add = tx.prepare_cached(
        "INSERT INTO lexicon VALUES (substr(?1, 1, 1), length(?1), ?1, ?2)
         ON CONFLICT DO UPDATE SET uses = uses + ?2",
    )?;
    let mut erase = tx.prepare_cached(
        "DELETE FROM lexicon WHERE (initial, length, word) = (substr(?1, 1, 1), length(?1), ?1) AND uses <= 0",
    )?;
    for word in words::split(text)
        .filter(|word| is_spellable(word))
        .collect::<BTreeSet<_>>()
    {
        add.execute(params![word, change])?;
        if change < 0 {
            erase.execute([word])?;
        }
    }
    Ok(())
}

/// The indexed words that are one slip of the fingers from `term`, or from its singular or plural.
pub fn neighbours(db: &Connection, term: &str) -> Result<Vec<String>> {
    near(db, term, 2, |typed, known| {
        is_slip(typed, known) || is_slip(singular(typed), singular(known))
    })
}

/// The indexed words that OCR may have made of `term`: any one letter wrong, or the first cut off.
pub fn misreadings(db: &Connection, term: &str) -> Result<Vec<String>> {
    if !is_spellable(term) {
        return Ok(Vec::new());
    }
    let mut found = near(db, term, 0, |typed, known| {
        typed.iter().zip(known).filter(|(a, b)| a != b).count() == 1
    })?;
    let rest: String = term.chars().skip(1).collect();
    let mut is_known = db.prepare_cached(
        "SELECT 1 FROM lexicon WHERE (initial, length, word) = (substr(?1, 1, 1), length(?1), ?1)",
    )?;
    for word in ('a'..='z')
        .map(|initial| format!("{initial}{rest}"))
        .chain([rest.clone()])
    {
        if word != term && is_spellable(&rest) && is_known.exists([&word])? {
            found.push(word);
        }
    }
    Ok(found)
}

/// The words with the same initial, at most `slack` letters longer or shorter, that pass `fits`.
fn near(
    db: &Connection,
    term: &str,
    slack: u8,
    fits: impl Fn(&[char], &[char]) -> bool,
) -> Result<Vec<String>> {
    if !is_spellable(term) {
        return Ok(Vec::new());
    }
    let mut near = db.prepare_cached(
        "SELECT word FROM lexicon
         WHERE initial = substr(?1, 1, 1) AND length BETWEEN length(?1) - ?2 AND length(?1) + ?2",
    )?;
    let typed: Vec<char> = term.chars().collect();
    let (mut rows, mut known, mut found) = (near.query((term, slack))?, Vec::new(), Vec::new());
    while let Some(row) = rows.next()? {
        let word = row.get_ref(0)?.as_str().unwrap_or_default();
        known.clear();
        known.extend(word.chars());
        if fits(&typed, &known) {
            found.push(word.to_owned());
        }
    }
    Ok(found)
}

/// A wrong digit makes another number, not a typo.
fn is_spellable(word: &str) -> bool {
    (SHORTEST..=LONGEST).contains(&word.chars().count()) && word.chars().all(char::is_alphabetic)
}

fn singular(word: &[char]) -> &[char] {
    word.strip_suffix(&['s']).unwrap_or(word)
}

/// One letter swapped, dropped, added or wrong. In a short word most wrong letters make another
/// real word ("horse", "house"), so there it must be a likely slip.
fn is_slip(typed: &[char], known: &[char]) -> bool {
    let length = typed.len().max(known.len());
    let same_start = typed.iter().zip(known).take_while(|(a, b)| a == b).count();
    let (typed, known) = (&typed[same_start..], &known[same_start..]);
    let same_end = typed
        .iter()
        .rev()
        .zip(known.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    match (
        &typed[..typed.len() - same_end],
        &known[..known.len() - same_end],
    ) {
        (&[a, b], &[c, d]) => a == d && b == c && length >= SHORTEST,
        ([_], []) | ([], [_]) => length > SHORTEST,
        (&[a], &[b]) => length > 6 || (length > SHORTEST && is_likely_slip(a, b)),
        _ => false,
    }
}

fn is_likely_slip(a: char, b: char) -> bool {
    let key = |letter| {
        KEYBOARD
            .iter()
            .zip(0usize..)
            .find_map(|(keys, row)| Some((row, keys.find(letter)?)))
    };
    match (key(a), key(b)) {
        _ if "aeiouy".contains(a) && "aeiouy".contains(b) => true,
        (Some(a), Some(b)) => a.0.abs_diff(b.0) <= 1 && a.1.abs_diff(b.1) <= 1,
        // Another alphabet, whose keyboard is not known.
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_are_slips_and_other_words_are_not() {
        let slips = |pair: &str| {
            let (typed, known) = pair.split_once('/').unwrap();
            is_slip(
                &typed.chars().collect::<Vec<_>>(),
                &known.chars().collect::<Vec<_>>(),
            )
        };
        for pair in "recipt/receipt bicycel/bicycle girafffe/giraffe beech/beach kitvhen/kitchen baot/boat сабака/собака".split(' ') {
            assert!(slips(pair), "{pair}");
        }
        for pair in
            "horse/house plane/plant tiger/timer cart/card same/same recpt/receipt".split(' ')
        {
            assert!(!slips(pair), "{pair}");
        }
    }
}
