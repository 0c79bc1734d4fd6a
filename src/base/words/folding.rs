//! The one folding of words, which the searches of pictures, memory and conversations share.
//!
//! A written word is stored under its [`Keys`], and a typed one is looked up as a [`Sought`].

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use super::{is_unspaced, stem};

/// No dictionary says where a compound divides, so any word of this length may be one.
pub const SHORTEST_COMPOUND: usize = 8;
const LONGEST_COMPOUND: usize = 48;
/// What must stand before a part that does not start its compound, as "Gas" in "Gasrechnung".
const SHORTEST_LEAD: usize = 3;
const SHORTEST_PART: usize = 4;
/// A shorter part is inside too many words by chance, so it must start or end its compound.
const SHORTEST_INNER_PART: usize = 6;
/// It stands at both ends of a part's key, and in no word.
const EDGE: char = '·';

/// What a term is worth to a text that holds it only inside a longer word, perhaps by chance.
pub const PART_SHARE: f32 = 0.5;

/// Alone, and after "and", "with", "so", "like" and "for".
const ARABIC_ARTICLES: [&str; 6] = ["ال", "وال", "بال", "فال", "كال", "لل"];

/// What one written word is found by.
#[derive(Default)]
pub struct Keys {
    /// The stems of its spellings, and of the words in a camelCase name.
    pub whole: Vec<String>,
    pub compounds: Vec<Compound>,
}

/// The root of a word that is long enough to be made of others.
pub struct Compound(String);

/// One word of a query.
#[derive(Default)]
pub struct Sought {
    pub spellings: Vec<String>,
    /// A word with one of these among its [`Keys::whole`] is the same word.
    pub stems: Vec<String>,
    /// A word holds it if one of its [`Compound::parts`] starts with one of these.
    pub part_starts: Vec<String>,
}

impl Keys {
    pub fn of_each(words: &[&str]) -> Vec<Self> {
        let forms = words.iter().map(|&word| {
            let whole = [word].into_iter().chain(camel_case_words(word));
            whole.flat_map(spellings).collect()
        });
        let keys = stemmed(forms.collect()).into_iter().map(|forms| {
            let mut keys = Self::default();
            for (spelling, stem) in forms {
                let root = root(&spelling, &stem);
                if (SHORTEST_COMPOUND..=LONGEST_COMPOUND).contains(&root.len()) {
                    keys.compounds.push(Compound(String::from_iter(root)));
                }
                keys.whole.push(stem);
            }
            keys
        });
        keys.collect()
    }
}

impl Compound {
    /// The keys of what it may be made of. A long part is sought by its start, so the ends of the
    /// word hold every one of those.
    pub fn parts(&self) -> Vec<String> {
        let root = Vec::from_iter(self.0.chars());
        let short_starts = (SHORTEST_PART..SHORTEST_INNER_PART).map(|end| &root[..end]);
        let ends = (SHORTEST_LEAD..=root.len() - SHORTEST_PART).map(|start| &root[start..]);
        Vec::from_iter(short_starts.chain([&root[..]]).chain(ends).map(part_key))
    }

    pub fn holds(&self, sought: &Sought) -> bool {
        sought.part_starts.iter().any(|start| {
            // Few words pass this first test, so few have their keys made.
            self.0.contains(start.trim_matches(EDGE))
                && self.parts().iter().any(|key| key.starts_with(start))
        })
    }
}

impl Sought {
    pub fn each(words: &[impl AsRef<str>]) -> Vec<Self> {
        let forms = words.iter().map(|word| spellings(word.as_ref()));
        let sought = stemmed(forms.collect()).into_iter().map(|forms| {
            let mut sought = Self::default();
            for (spelling, stem) in forms {
                let root = root(&spelling, &stem);
                sought.part_starts.extend(match root.len() {
                    ..SHORTEST_PART => None,
                    SHORTEST_PART..SHORTEST_INNER_PART => Some(part_key(&root)),
                    _ => Some(String::from_iter([EDGE].iter().chain(&root))),
                });
                sought.spellings.push(spelling);
                sought.stems.push(stem);
            }
            sought
        });
        sought.collect()
    }
}

/// A word in lower case and without accents, and then the other ways to write it: "Müller" is also
/// "mueller", and an Arabic word also stands without its article.
pub fn spellings(word: &str) -> Vec<String> {
    let lower = word.to_lowercase();
    if lower.is_ascii() || lower.contains(is_unspaced) {
        return vec![lower];
    }
    let letters = DecomposingNormalizerBorrowed::new_nfkd().normalize(&lower);
    let (mut plain, mut written_out) = (String::new(), String::new());
    for letter in letters.to_lowercase().chars() {
        let last = plain.chars().next_back();
        let (short, long) = match (last, letter) {
            (Some('a' | 'o' | 'u'), '\u{308}') => ("", "e"),
            (Some('a'), '\u{30a}') => ("", "a"),
            (_, 'ø') => ("o", "oe"),
            (_, 'đ') => ("d", "dj"),
            _ if is_accent(letter) => continue,
            _ => match base_letters(letter) {
                Some(base) => (base, base),
                // A decomposed letter may hold a bracket or a space, as "⑴" does.
                None if !letter.is_alphanumeric() => continue,
                None => {
                    plain.push(letter);
                    written_out.push(letter);
                    continue;
                }
            },
        };
        plain += short;
        written_out += long;
    }
    let bare = ARABIC_ARTICLES.iter().find_map(|it| plain.strip_prefix(it));
    let bare = bare.filter(|it| it.chars().nth(1).is_some());
    let mut all = vec![&*plain, &*written_out];
    all.extend(bare);
    all.dedup();
    all.retain(|it| !it.is_empty());
    let composer = ComposingNormalizerBorrowed::new_nfc();
    Vec::from_iter(all.iter().map(|it| composer.normalize(it).into_owned()))
}

/// The words of a name such as "XMLHttpRequest". An ordinary word has none.
pub fn camel_case_words(word: &str) -> Vec<&str> {
    if !word.chars().skip(1).any(char::is_uppercase) {
        return Vec::new();
    }
    let letters = Vec::from_iter(word.char_indices());
    let is_lower = |at: usize| letters.get(at).is_some_and(|it| it.1.is_lowercase());
    let starts = (1..letters.len()).filter(|&at| {
        letters[at].1.is_uppercase() && (is_lower(at - 1) || (is_lower(at + 1) && is_lower(at + 2)))
    });
    let starts = starts.map(|at| letters[at].0);
    let cuts = Vec::from_iter([0].into_iter().chain(starts).chain([word.len()]));
    let words = cuts.windows(2).map(|cut| &word[cut[0]..cut[1]]);
    Vec::from_iter(words.filter(|it| it.len() > 1 && it.len() < word.len()))
}

/// The marks that writers may leave out: accents, Hebrew points, and Arabic vowels and stretching.
/// The vowel signs of Indic scripts are letters.
fn is_accent(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{610}'..='\u{61a}' | '\u{640}'
        | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{6d6}'..='\u{6ed}' | '\u{730}'..='\u{74a}')
}

/// For the letters that Unicode does not take apart.
fn base_letters(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'þ' => "th",
        'ð' => "d",
        'ħ' => "h",
        'ı' => "i",
        'ł' => "l",
        'ς' => "σ",
        'ٱ' => "ا",
        'ة' => "ه",
        'ى' | 'ی' => "ي",
        'ک' => "ك",
        _ => return None,
    })
}

/// Each spelling with its stem. One call of the stemmer serves them all.
fn stemmed(words: Vec<Vec<String>>) -> Vec<Vec<(String, String)>> {
    let mut stems = words.concat();
    stem(&mut stems);
    let mut stems = stems.into_iter();
    let paired = |spellings: Vec<String>| spellings.into_iter().zip(&mut stems).collect();
    words.into_iter().map(paired).collect()
}

/// A word without its ending, so that "table" is no part of "vegetable". The stemmer drops a last
/// "e" from long words only, so that stays. It is empty for what has no parts, such as a number.
fn root(spelling: &str, stem: &str) -> Vec<char> {
    if !stem
        .chars()
        .all(|it| it.is_alphabetic() && !is_unspaced(it))
    {
        return Vec::new();
    }
    let had_an_e = matches!(spelling.strip_prefix(stem), Some("e" | "es"));
    stem.chars().chain(had_an_e.then_some('e')).collect()
}

fn part_key(letters: &[char]) -> String {
    format!("{EDGE}{}{EDGE}", String::from_iter(letters))
}
