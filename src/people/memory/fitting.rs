//! Sizes the parts of a background request to the tokens that there is room for.

use serde_json::Value;

use crate::{base::fence, engines::model::estimate_tokens};

/// What a value takes in a request: as JSON, made safe for its fence, and with a comma after it.
pub fn tokens(value: &Value) -> u32 {
    estimate_tokens(&fence::defuse(&value.to_string())) + 1
}

/// How many of the first items fit. It is at least one, so that work always goes forward.
pub fn count(items: impl IntoIterator<Item = Value>, room: u32) -> usize {
    let mut used = 0;
    let fitting = items.into_iter().take_while(|item| {
        used += tokens(item);
        used <= room
    });
    fitting.count().max(1)
}

/// Those that fit, in order. A large item does not keep out the smaller ones after it.
pub fn select<T>(mut items: Vec<T>, mut room: u32, shown: impl Fn(&T) -> Value) -> Vec<T> {
    items.retain(|item| {
        room.checked_sub(tokens(&shown(item)))
            .map(|left| room = left)
            .is_some()
    });
    items
}

/// The whole text, in pieces that fit and that end between words where they can.
pub fn pieces(mut text: &str, room: u32) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let ends: Vec<_> = text
            .char_indices()
            .map(|(at, c)| at + c.len_utf8())
            .collect();
        let fitting = ends.partition_point(|&end| tokens(&text[..end].into()) <= room);
        let longest = ends[fitting.saturating_sub(1)];
        let end = match text[..longest].rfind(' ') {
            Some(space) if longest < text.len() && space > longest / 2 => space + 1,
            _ => longest,
        };
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

/// As much as fits, with an ellipsis where it was cut.
pub fn start_of(text: &str, room: u32) -> String {
    match pieces(text, room)[..] {
        [first, _, ..] => format!("{first}…"),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::seeded;

    proptest! {
        #![proptest_config(seeded::cases(40))]

        #[test]
        fn pieces_fit_and_lose_nothing(text in "(\\PC| |\"|\n|<note>){0,120}", room in 12..80u32) {
            let pieces = pieces(&text, room);
            prop_assert!(pieces.iter().all(|&piece| tokens(&piece.into()) <= room));
            prop_assert_eq!(pieces.concat(), text.as_str());
        }
    }
}
