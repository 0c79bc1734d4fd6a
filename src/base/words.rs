//! How descriptions and queries are cut into words. SQLite does the stemming.

use std::{collections::HashSet, sync::LazyLock};

/// Words that say how someone asks, not what they want.
const FILLER: &str = "a about again an and any are as at be by can could did do find for from get \
    give had has have her his i image images in is it its keep kept me my of on one or our photo \
    photograph photos pic pics picture pictures please recall remember s save saved send show some \
    that the their there these this those to us was we were what where which with you your";

/// A query with more terms than this is cut short.
pub const MOST_TERMS: usize = 32;

/// Text as it is indexed. Scripts without spaces get one token a character.
pub fn for_index(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unspaced(character) {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    spaced
}

/// The query's terms in order: words, or pairs of characters in a script without spaces.
pub fn terms(query: &str) -> Vec<String> {
    let mut terms = all_terms(query);
    if !terms.iter().all(|term| is_filler(term)) {
        terms.retain(|term| !is_filler(term));
    }
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms.truncate(MOST_TERMS);
    terms
}

/// Whether a query, such as "my pictures", names no particular thing.
pub fn says_nothing(query: &str) -> bool {
    all_terms(query).iter().all(|term| is_filler(term))
}

/// The words of a text, in lower case.
pub fn split(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !is_word_character(c))
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// Filler and repeats included.
pub fn all_terms(query: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for word in split(query) {
        let characters: Vec<char> = word.chars().collect();
        for run in characters.chunk_by(|&a, &b| is_unspaced(a) == is_unspaced(b)) {
            match run {
                [first, _, ..] if is_unspaced(*first) => {
                    // Hiragana joins the words of a Japanese phrase, as "of" and "the" do.
                    let is_grammar = |c: &char| ('\u{3040}'..='\u{309f}').contains(c);
                    let all_kana = run.iter().all(is_grammar);
                    for part in run
                        .split(|c| is_grammar(c) && !all_kana)
                        .filter(|part| !part.is_empty())
                    {
                        let pairs = part.windows(part.len().min(2));
                        terms.extend(pairs.map(|pair| {
                            pair.iter()
                                .map(char::to_string)
                                .collect::<Vec<_>>()
                                .join(" ")
                        }));
                    }
                }
                _ => terms.push(run.iter().collect()),
            }
        }
    }
    terms
}

pub fn is_filler(term: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    WORDS.contains(term)
}

/// Accents typed as separate marks belong to their word.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&character)
}

/// Thai, kana, Han and Hangul, whose words cannot be told apart by spaces.
pub fn is_unspaced(character: char) -> bool {
    matches!(
        character,
        '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
    )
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
    fn unspaced_scripts_are_searched_by_pairs() {
        assert_eq!(
            terms("東京塔 lego積木"),
            ["東 京", "京 塔", "lego", "積 木"]
        );
        assert_eq!(terms("海辺の犬 ねこ"), ["海 辺", "犬", "ね こ"]);
    }
}
