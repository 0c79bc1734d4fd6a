//! Which entries hold which terms.
//!
//! A match is worth its term's rarity, as in BM25. Observations are too short and too alike in
//! length for BM25's counts and length correction to help.

use std::collections::{BTreeMap, HashMap};

use super::{around, terms};
use crate::base::words::folding::{Keys, PART_SHARE, Sought};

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
    holders: BTreeMap<String, Vec<u32>>,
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

        let (words, positions): (Vec<_>, Vec<_>) =
            spellings.iter().map(|(word, at)| (&**word, at)).unzip();
        let mut holders: BTreeMap<String, Vec<u32>> = BTreeMap::new();
        for (keys, positions) in Keys::of_each(&words).into_iter().zip(positions) {
            for key in keys.whole.into_iter().chain(keys.parts) {
                holders.entry(key).or_default().extend(positions);
            }
        }
        for positions in holders.values_mut() {
            positions.sort_unstable();
            positions.dedup();
            positions.shrink_to_fit();
        }
        Self { holders, count }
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
        let whole = sought.stems.iter().filter_map(|it| self.holders.get(it));
        let in_part = sought.part_starts.iter().flat_map(|start| {
            let later = self.holders.range(start.clone()..);
            later.map_while(move |(key, positions)| key.starts_with(start).then_some(positions))
        });
        (merged(whole), merged(in_part))
    }

    fn rarity(&self, holders: usize) -> f32 {
        let others = self.count.max(SMALLEST_STORE) - holders;
        ((others as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
    }
}

fn merged<'a>(lists: impl Iterator<Item = &'a Vec<u32>>) -> Vec<usize> {
    let mut positions = Vec::from_iter(lists.flatten().map(|&position| position as usize));
    positions.sort_unstable();
    positions.dedup();
    positions
}
