//! Cuts text into words, and reduces each word to the term that its other forms share.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use rust_stemmers::{Algorithm, Stemmer};

use crate::base::words::is_unspaced;

/// Words that any sentence might hold, and what is left of "it's" or "we've".
const FILLER: &str = "a about after again all also am an and any are as at be because been before \
    being both but by can could d did do does doing during each for from had has have having he \
    her here hers herself him himself his how i if in into is it its itself just kind ll m many me \
    might more most much my myself no not of on or other our ours please re s she should so some \
    sort such than that the their theirs them themselves then there these they this those through \
    to too type us ve very was we were what when where which while who whom whose why will with \
    would you your yours yourself 的 了 是 在 有 和 我 你 他 她 它 们 們 这 這 那 不 吗 嗎 呢 什 么 麼 私";

/// Forms that a stemmer cannot undo, each group led by its plain form.
const IRREGULAR: &str = "become became, begin began begun, break broke broken, bring brought, \
    build built, buy bought, catch caught, child children, choose chose chosen, come came, \
    draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, \
    feed fed, feel felt, fight fought, find found, fly flew flown, foot feet, \
    forget forgot forgotten, get got gotten, give gave given, go went gone goes, grow grew grown, \
    hear heard, hold held, keep kept, know knew known, lead led, lose lost, make made, man men, \
    mean meant, meet met, mouse mice, pay paid, person people, ride rode ridden, run ran, \
    say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung, sit sat, \
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, \
    swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown, \
    tooth teeth, understand understood, wake woke woken, wear wore worn, win won, woman women, \
    write wrote written";

/// Anything longer is not an English word.
const LONGEST_STEMMED: usize = 40;

static FILLER_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
static PLAIN_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    IRREGULAR
        .split(", ")
        .filter_map(|group| group.split_once(' '))
        .flat_map(|(plain, forms)| forms.split(' ').map(move |form| (form, plain)))
        .collect()
});

/// A text's terms, each once.
pub fn distinct(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_word(text, |word| terms.extend(of_word(word)));
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// The term for a word from [`for_each_word`], or `None` for filler.
pub fn of_word(word: &str) -> Option<String> {
    if FILLER_WORDS.contains(word) {
        return None;
    }
    let word = PLAIN_FORMS.get(word).copied().unwrap_or(word);
    Some(if word.is_ascii() && word.len() <= LONGEST_STEMMED {
        Stemmer::create(Algorithm::English).stem(word).into_owned()
    } else {
        word.to_owned()
    })
}

/// Visits the words of a text, in lower case and without accents.
pub fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let mut plain = text.to_lowercase();
    if !plain.is_ascii() {
        plain = plain.chars().filter_map(without_accent).collect();
    }
    // A negation goes whole, or "won't" would be read as a form of "win".
    let words = plain
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.ends_with("n't"))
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

fn without_accent(character: char) -> Option<char> {
    Some(match character {
        '\u{300}'..='\u{36f}' => return None,
        'à'..='å' => 'a',
        'ç' => 'c',
        'è'..='ë' => 'e',
        'ì'..='ï' => 'i',
        'ñ' => 'n',
        'ò'..='ö' | 'ø' => 'o',
        'ù'..='ü' => 'u',
        'ý' | 'ÿ' => 'y',
        '’' => '\'',
        other => other,
    })
}

fn is_han(character: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&character)
}
