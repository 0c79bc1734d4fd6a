//! Which entries hold which terms.
//!
//! A match is worth its term's rarity, as in BM25. Observations are too short and too alike in
//! length for BM25's counts and length correction to help.

use std::collections::HashMap;

use super::{around, terms};
use crate::base::words::folding::{Compound, Keys, PART_SHARE, Sought};

/// What a term is worth to an entry when only a neighbour holds it. "Found it calming" often
/// follows the fact that says what "it" was.
const BORROWED_SHARE: f32 = 0.4;
/// This many entries on each side lend their terms.
const LENDERS: usize = 2;
/// A smaller store counts as this large, or no word in it would seem rare.
const SMALLEST_STORE: usize = 100;

/// The summed rarity of the query's terms that an entry holds, and that its neighbours lend it.
#[derive(Clone, Copy, Default)]
pub struct Overlap {
    pub own: f32,
    pub borrowed: f32,
}

pub struct Keywords {
    /// For each written word, the entries that hold it.
    holders: Vec<Vec<u32>>,
    /// In order, each with its word's place in `holders`.
    stems: Vec<(String, usize)>,
    /// A search goes through them all, since listing their parts would take most of a new index's time.
    compounds: Vec<(Compound, usize)>,
    count: usize,
}

impl Keywords {
    pub fn new(texts: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Self {
        let count = texts.len();
        // Grouping by spelling first means that each is folded once.
        let mut spellings: HashMap<String, Vec<u32>> = HashMap::new();
        for (position, text) in (0..).zip(texts) {
            terms::for_each_word(text.as_ref(), |word| match spellings.get_mut(word) {
                Some(positions) => positions.push(position),
                None => drop(spellings.insert(word.to_owned(), vec![position])),
            });
        }

        let (words, holders): (Vec<_>, Vec<_>) = spellings.into_iter().unzip();
        let keys = Keys::of_each(&Vec::from_iter(words.iter().map(String::as_str)));
        let (mut stems, mut compounds) = (Vec::new(), Vec::new());
        for (word, keys) in keys.into_iter().enumerate() {
            stems.extend(keys.whole.into_iter().map(|it| (it, word)));
            compounds.extend(keys.compounds.into_iter().map(|it| (it, word)));
        }
        stems.sort_unstable();
        Self {
            holders,
            stems,
            compounds,
            count,
        }
    }

    /// One overlap an entry.
    pub fn overlaps(&self, terms: &[Sought]) -> Vec<Overlap> {
        let mut overlaps = vec![Overlap::default(); self.count];
        let mut last_credited = vec![usize::MAX; self.count];
        for (term, sought) in terms.iter().enumerate() {
            let (holders, mut in_part) = self.holders_of(sought);
            in_part.retain(|position| holders.binary_search(position).is_err());
            let part_rarity = self.rarity(holders.len() + in_part.len());
            for position in in_part {
                overlaps[position].own += PART_SHARE * part_rarity;
            }
            let (rarity, positions) = (self.rarity(holders.len()), holders.iter().copied());
            for position in positions.clone() {
                overlaps[position].own += rarity;
                last_credited[position] = term;
            }
            for neighbour in positions.flat_map(|position| around(position, LENDERS, self.count)) {
                if last_credited[neighbour] != term {
                    overlaps[neighbour].borrowed += BORROWED_SHARE * rarity;
                    last_credited[neighbour] = term;
                }
            }
        }
        overlaps
    }

    /// The entries that hold the word itself, and those that hold it in a compound, both in order.
    fn holders_of(&self, sought: &Sought) -> (Vec<usize>, Vec<usize>) {
        let whole = sought.stems.iter().flat_map(|stem| {
            let later = &self.stems[self.stems.partition_point(|(it, _)| it < stem)..];
            later
                .iter()
                .map_while(move |(it, word)| (it == stem).then_some(*word))
        });
        let in_part = self.compounds.iter().filter(|(it, _)| it.holds(sought));
        (
            self.merged(whole),
            self.merged(in_part.map(|(_, word)| *word)),
        )
    }

    fn merged(&self, words: impl Iterator<Item = usize>) -> Vec<usize> {
        let positions = words.flat_map(|word| &self.holders[word]);
        let mut positions = Vec::from_iter(positions.map(|&position| position as usize));
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    fn rarity(&self, holders: usize) -> f32 {
        let others = self.count.max(SMALLEST_STORE) - holders;
        ((others as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
    }
}
