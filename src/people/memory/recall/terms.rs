//! Cuts text into the words that say something.

use std::{collections::HashMap, sync::LazyLock};

use crate::base::words::{
    self,
    folding::{Sought, spellings},
    is_unspaced,
};

/// Forms that a stemmer cannot undo, each line led by its plain form.
const IRREGULAR: &str = include_str!("../../../../data/irregular-forms.txt");

static PLAIN_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    IRREGULAR
        .lines()
        .filter_map(|group| group.split_once(' '))
        .flat_map(|(plain, forms)| forms.split(' ').map(move |form| (form, plain)))
        .collect()
});

/// One term for each of a text's words, each once, for comparing two texts.
pub fn distinct(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_word(text, |word| {
        terms.extend(spellings(word).into_iter().next())
    });
    words::stem(&mut terms);
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// A query's words, each once.
pub fn sought(query: &str) -> Vec<Sought> {
    let mut words = Vec::new();
    for_each_word(query, |word| words.push(word.to_owned()));
    let mut sought = Sought::each(&words);
    sought.sort_by(|a, b| a.stems.cmp(&b.stems));
    sought.dedup_by(|a, b| a.stems == b.stems);
    sought
}

/// Visits the words of a text that are not filler, ready to be folded.
pub fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let mut visit = |word: &str| {
        let lower = word.to_lowercase();
        if !words::is_filler(&lower) {
            visit(PLAIN_FORMS.get(&*lower).copied().unwrap_or(word));
        }
    };
    let text = text.replace('’', "'");
    let words = text
        .split(|c: char| !words::is_word_character(c) && c != '\'')
        .map(without_contraction)
        .flat_map(|word| word.split('\''))
        .filter(|word| !word.is_empty());
    for word in words {
        if word.is_ascii() {
            visit(word);
        } else {
            for_each_piece(word, &mut visit);
        }
    }
}

fn without_contraction(word: &str) -> &str {
    let Some((rest, end)) = word.rsplit_once('\'') else {
        return word;
    };
    match &*end.to_lowercase() {
        "d" | "ll" | "m" | "re" | "ve" => rest,
        // A negation goes whole, or "won't" would be read as a form of "win".
        "t" if rest.ends_with(['n', 'N']) => "",
        _ => word,
    }
}

/// A script without spaces is cut into overlapping pairs. A Han character is often a word too.
fn for_each_piece(word: &str, visit: &mut impl FnMut(&str)) {
    let characters: Vec<char> = word.chars().collect();
    let mut visit_piece = |piece: &[char]| visit(&String::from_iter(piece));
    for run in characters.chunk_by(|&a, &b| is_unspaced(a) == is_unspaced(b)) {
        if run.len() > 1 && is_unspaced(run[0]) {
            let singles = run.chunks(1).filter(|single| is_han(single[0]));
            run.windows(2).chain(singles).for_each(&mut visit_piece);
        } else {
            visit_piece(run);
        }
    }
}

fn is_han(character: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&character)
}
