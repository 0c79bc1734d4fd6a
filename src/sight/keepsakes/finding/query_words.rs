//! The words of a query that name the picture, as opposed to those that ask for it.

use std::collections::HashSet;

use super::codes;
use crate::base::words;

/// The words with which people ask for any picture.
const ASKING: &str = "find get give image images keep kept one photo photograph photos pic pics \
    picture pictures recall remember save saved send show taken took";

/// A query with more terms than this is cut short.
pub const MOST_TERMS: usize = 32;

/// The terms to search for, in order and each word once.
pub fn terms(query: &str) -> Vec<String> {
    let mut terms = all_terms(query);
    if !terms.iter().all(|term| is_filler(term)) {
        terms.retain(|term| !is_filler(term));
    }
    // A card's number may have the same group of digits twice.
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.clone()) || codes::whole_word(term).is_some());
    terms.truncate(MOST_TERMS);
    terms
}

/// Whether a query, such as "my pictures", names no particular thing.
pub fn says_nothing(query: &str) -> bool {
    all_terms(query).iter().all(|term| is_filler(term))
}

/// A code is one term, whatever separators it has.
fn all_terms(query: &str) -> Vec<String> {
    let terms_of = |word| match codes::whole_word(word) {
        Some(code) => vec![code.to_lowercase()],
        None => words::all_terms(word),
    };
    query.split_whitespace().flat_map(terms_of).collect()
}

fn is_filler(term: &str) -> bool {
    words::is_filler(term) || ASKING.split(' ').any(|word| word == term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filler_and_syntax_are_dropped() {
        assert_eq!(
            terms("Show me the photo of \"Rex\" NEAR(x*"),
            ["rex", "near", "x"]
        );
        assert_eq!(terms("Me"), ["me"]);
        assert!(terms(" ?! ").is_empty());
    }

    #[test]
    fn small_words_that_tell_two_pictures_apart_are_kept() {
        for query in [
            "kitchen before",
            "doctor who",
            "no parking",
            "vitamin d",
            "my will",
        ] {
            assert_eq!(terms(query).join(" "), query.trim_start_matches("my "));
        }
    }

    #[test]
    fn unspaced_scripts_are_searched_by_pairs() {
        assert_eq!(
            terms("東京塔 lego積木"),
            ["東 京", "京 塔", "lego", "積 木"]
        );
        assert_eq!(terms("海辺の犬 ねこ"), ["海 辺", "犬", "ね こ"]);
    }
}
