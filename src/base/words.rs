//! How text is cut into words, which words say nothing, and their stems.

pub mod folding;

use std::{collections::HashSet, sync::LazyLock};

use parking_lot::Mutex;
use rusqlite::Connection;

/// Words that any sentence might hold. One that can tell two things apart is not among them, as in
/// "kitchen before", "no parking" or "vitamin D".
const FILLER: &str = include_str!("../../data/stop-words.txt");

/// Anything longer is not an English word.
const LONGEST_STEMMED: usize = 40;

/// SQLite offers its stemmer only through a full-text table, so one is kept in memory.
static STEMMER: LazyLock<Mutex<Connection>> = LazyLock::new(|| {
    let tables = "CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = porter, content = '');
                  CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance);";
    let db = Connection::open_in_memory().and_then(|db| db.execute_batch(tables).map(|()| db));
    Mutex::new(db.expect("the bundled SQLite has FTS5"))
});

/// Reduces each English word to the stem that the keepsakes' full-text index would give it.
pub fn stem(words: &mut [String]) {
    let is_english = |word: &&mut String| {
        (1..=LONGEST_STEMMED).contains(&word.len()) && word.bytes().all(|c| c.is_ascii_alphabetic())
    };
    let mut english: Vec<_> = words.iter_mut().filter(is_english).collect();
    if english.is_empty() {
        return;
    }
    let text: String = english
        .iter()
        .flat_map(|word| [word.as_str(), " "])
        .collect();
    let mut db = STEMMER.lock();
    let mut read_stems = || -> rusqlite::Result<()> {
        // It is never committed, so the table stays empty.
        let tx = db.transaction()?;
        tx.prepare_cached("INSERT INTO words VALUES (?)")?
            .execute([&text])?;
        let mut query = tx.prepare_cached("SELECT offset, term FROM stems")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            *english[row.get::<_, u32>(0)? as usize] = row.get(1)?;
        }
        Ok(())
    };
    read_stems().expect("a table in memory takes any ASCII words");
}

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

/// The words of a text, as they are written.
pub fn written(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_word_character(c))
        .filter(|word| !word.is_empty())
}

/// The words of a text, in lower case.
pub fn split(text: &str) -> impl Iterator<Item = String> {
    written(text).map(str::to_lowercase)
}

/// The terms in order: words, or pairs of characters in a script without spaces.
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

/// Whether `text` holds a word that an edit from `before` to `now` took out.
pub fn repeats_removed(text: &str, before: &str, now: &str) -> bool {
    let [held, before, now] =
        [text, before, now].map(|it| HashSet::<String>::from_iter(all_terms(it)));
    before
        .difference(&now)
        .any(|term| !is_filler(term) && held.contains(term))
}

pub fn is_filler(term: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.lines().collect());
    WORDS.contains(term)
}

/// Accents typed as separate marks belong to their word.
pub fn is_word_character(character: char) -> bool {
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
    fn english_words_are_stemmed_in_place_and_others_stay() {
        let mut words = ["lenses", "", "東京", "running", "rx100", "running"].map(String::from);
        stem(&mut words);
        assert_eq!(words, ["lens", "", "東京", "run", "rx100", "run"]);
    }
}
