//! How descriptions and queries are cut into words. SQLite does the stemming.

/// Words that say how someone asks, not what they want.
const FILLER: &str = "a about again an and any are as at be by can could did do find for from get \
    give had has have her his i image images in is it its keep kept me my of on one or our photo \
    photograph photos pic pics picture pictures please recall remember s save saved send show some \
    that the their there these this those to us was we were what where which with you your";

/// A query with more terms than this is cut short.
const MOST_TERMS: usize = 32;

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

/// The query's terms in order, each a quoted FTS5 phrase, so that no word is read as syntax.
pub fn terms(query: &str) -> Vec<String> {
    let query = query.to_lowercase();
    let mut all = Vec::new();
    for word in query.split(|c: char| !is_word_character(c)) {
        let characters: Vec<char> = word.chars().collect();
        for run in characters.chunk_by(|&a, &b| is_unspaced(a) == is_unspaced(b)) {
            match run {
                [first, _, ..] if is_unspaced(*first) => {
                    all.extend(
                        run.windows(2)
                            .map(|pair| format!("{} {}", pair[0], pair[1])),
                    );
                }
                _ => all.push(run.iter().collect()),
            }
        }
    }
    let is_filler = |term: &String| FILLER.split(' ').any(|filler| filler == term);
    if !all.iter().all(is_filler) {
        all.retain(|term| !is_filler(term));
    }
    let mut seen = std::collections::HashSet::new();
    all.retain(|term| seen.insert(term.clone()));
    all.iter()
        .take(MOST_TERMS)
        .map(|term| format!("\"{term}\""))
        .collect()
}

/// Accents typed as separate marks belong to their word.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || ('\u{300}'..='\u{36f}').contains(&character)
}

/// Thai, kana, Han and Hangul, whose words cannot be told apart by spaces.
fn is_unspaced(character: char) -> bool {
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
            ["\"rex\"", "\"near\"", "\"x\""]
        );
        assert_eq!(terms("Me"), ["\"me\""]);
        assert!(terms(" ?! ").is_empty());
    }

    #[test]
    fn unspaced_scripts_are_searched_by_pairs() {
        assert_eq!(
            terms("東京塔 犬 lego積木"),
            ["\"東 京\"", "\"京 塔\"", "\"犬\"", "\"lego\"", "\"積 木\""]
        );
    }
}
