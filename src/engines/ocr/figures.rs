//! Joins the words of a reading, and marks each figure that the reader doubts.

use std::collections::HashSet;

use crate::engines::inference::Word;

/// It is stored in the text, straight after the figure. A search takes it for punctuation.
pub const DOUBT_MARK: &str = "(?)";
const LEAST_SURE_CHANCE: f32 = 0.9;

/// A figure is not in doubt if it was read surely in another place, as a total often is.
pub fn marked_text(words: &[Word]) -> String {
    let sure = words
        .iter()
        .filter(|it| it.digits_chance >= LEAST_SURE_CHANCE);
    let sure = HashSet::<&String>::from_iter(sure.map(|word| &word.text));
    let marked = words.iter().map(|word| match sure.contains(&word.text) {
        true => word.text.clone(),
        false => format!("{}{DOUBT_MARK}", word.text),
    });
    Vec::from_iter(marked).join(" ")
}
