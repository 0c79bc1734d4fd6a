//! Who read the figures that an answer rests on: the OCR, or the model from the pictures.

use std::{collections::HashSet, sync::LazyLock};

use regex_lite::Regex;

use super::context::Context;
use crate::{
    base::text::{counted, regex},
    engines::ocr::DOUBT_MARK,
    sight::keepsakes::{Listed, holds_amount},
};

/// A sum in whole units. A count of pictures is seldom so large, and a picture's number has a `#`.
static LARGE_NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[^#\d])\d{3}"));

#[derive(Default)]
struct Figures {
    /// The kept pictures that were listed with an amount in their text.
    listed: HashSet<i64>,
    seen: HashSet<i64>,
}

impl Context {
    /// Notes the rows that the model is given, and tells it how far to trust their text.
    pub fn note_listed_figures(&self, rows: &[Listed]) -> Option<String> {
        let texts = rows.iter().filter_map(|row| {
            let text = row.printed.as_deref().filter(|it| !it.is_empty())?;
            Some((row.keepsake.id, text))
        });
        let texts = Vec::from_iter(texts);
        let with_amounts = texts.iter().filter(|(_, text)| holds_amount(text));
        self.slots
            .with(|Figures { listed, .. }| listed.extend(with_amounts.map(|(id, _)| id)));
        let advice = match self.model_sees() {
            true => "read it yourself with show_picture and check=true, which posts nothing",
            false => "say so",
        };
        (!texts.is_empty()).then(|| {
            format!(
                "The text was read by a machine. … marks what is left out, and {DOUBT_MARK} follows a figure that it doubts. If your answer needs a figure that is doubted or left out, {advice}. Take the others as they are."
            )
        })
    }

    pub fn note_seen_by_model(&self, keepsake: i64) {
        self.slots
            .with(|Figures { seen, .. }| seen.insert(keepsake));
    }

    /// The line for the person, if amounts were listed and `answer` gives a figure.
    pub fn figures_line(&self, answer: &str) -> Option<String> {
        let (all, by_model) = self
            .slots
            .with(|Figures { listed, seen }| (listed.len(), listed.intersection(seen).count()));
        (all > 0 && (holds_amount(answer) || LARGE_NUMBER.is_match(answer))).then(|| {
            format!(
                "Figures from {}: {} read by machine, {by_model} by the model.",
                counted(all, "picture"),
                all - by_model
            )
        })
    }
}
