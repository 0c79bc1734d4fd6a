//! Who read the figures that an answer rests on: the OCR, or the model from the pictures.

use std::collections::HashSet;

use super::context::Context;
use crate::{
    base::text::counted,
    engines::ocr::DOUBT_MARK,
    sight::keepsakes::{Listed, holds_amount},
};

#[derive(Default)]
struct Figures {
    /// The kept pictures that were listed with an amount in their text.
    listed: HashSet<i64>,
    seen: HashSet<i64>,
    /// The numbers of this turn's lists that are no figures: dates, counts and pictures' numbers.
    /// It is empty if the turn made no list.
    labels: HashSet<u64>,
    is_in_a_file: bool,
}

impl Figures {
    /// A turn that only has the last question's list may be about anything, so a bare number in it
    /// does not count.
    fn are_in(&self, text: &str) -> bool {
        let is_figure = |number| !self.labels.is_empty() && !self.labels.contains(&number);
        !self.listed.is_empty() && (holds_amount(text) || numbers(text).any(is_figure))
    }
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split(|c: char| !c.is_ascii_digit())
        .flat_map(str::parse)
}

/// Tells the model how far to trust the text of these rows, if they have any.
pub fn advice_on_figures(rows: &[Listed], model_sees: bool) -> Option<String> {
    let advice = match model_sees {
        true => "read it yourself with show_picture and check=true, which posts nothing",
        false => "say so",
    };
    let has_text = |row: &Listed| row.printed.as_ref().is_some_and(|it| !it.is_empty());
    rows.iter().any(has_text).then(|| {
        format!(
            "The text was read by a machine. … marks what is left out, and {DOUBT_MARK} follows a figure that it doubts. If your answer needs a figure that is doubted, left out or at odds with its row, {advice}. Take the others as they are, unless asked to check."
        )
    })
}

impl Context {
    pub fn note_listed_figures(&self, rows: &[Listed]) {
        let with_amounts = rows
            .iter()
            .filter(|row| row.printed.as_deref().is_some_and(holds_amount));
        let ids = with_amounts.map(|row| row.keepsake.id);
        self.slots.with(|Figures { listed, .. }| listed.extend(ids));
    }

    /// `outline` is a list of `rows` rows that this turn made, without their printed text.
    pub fn note_labels_of_list(&self, outline: &str, rows: usize) {
        let asked = self.typed.last().map_or("", String::as_str);
        let known = numbers(outline)
            .chain(numbers(asked))
            .chain(0..=rows as u64);
        self.slots
            .with(|Figures { labels, .. }| labels.extend(known));
    }

    pub fn note_figures_in_file(&self, content: &str) {
        self.slots
            .with(|figures: &mut Figures| figures.is_in_a_file |= figures.are_in(content));
    }

    pub fn note_seen_by_model(&self, keepsake: i64) {
        self.slots
            .with(|Figures { seen, .. }| seen.insert(keepsake));
    }

    /// The line for the person, if amounts were listed and `answer` or its file gives a figure.
    pub fn figures_line(&self, answer: &str) -> Option<String> {
        self.slots.with(|figures: &mut Figures| {
            let all = figures.listed.len();
            let by_model = figures.listed.intersection(&figures.seen).count();
            (figures.is_in_a_file || figures.are_in(answer)).then(|| {
                format!(
                    "Figures from {}: {} read by machine, {by_model} by the model.",
                    counted(all, "picture"),
                    all - by_model
                )
            })
        })
    }
}
