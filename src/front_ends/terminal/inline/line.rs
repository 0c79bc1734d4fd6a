//! A row of styled text. Nothing reaches the screen except through one, and text loses its control
//! characters on the way in.

use std::ops::Range;

use dialoguer::console::{Style, colors_enabled, measure_text_width};
use url::Url;

use crate::front_ends::terminal::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const GOOD: Style = Style::new().green();
pub const WARY: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();

#[derive(Clone, Default, PartialEq)]
pub struct Line {
    text: String,
    spans: Vec<Span>,
}

#[derive(Clone, PartialEq)]
struct Span {
    range: Range<usize>,
    style: Style,
    /// A parsed URL is all printable ASCII, so it cannot end the sequence that carries it.
    link: Option<Url>,
}

impl Line {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().and(text, style)
    }

    pub fn spaces(count: usize) -> Self {
        Self::new(&" ".repeat(count), PLAIN)
    }

    pub fn and(mut self, text: &str, style: Style) -> Self {
        self.push(text, style, None);
        self
    }

    pub fn and_link(mut self, text: &str, style: Style, link: Option<&Url>) -> Self {
        self.push(text, style, link);
        self
    }

    pub fn and_line(mut self, other: &Self) -> Self {
        for span in &other.spans {
            let text = &other.text[span.range.clone()];
            self.push(text, span.style.clone(), span.link.as_ref());
        }
        self
    }

    pub fn push(&mut self, text: &str, style: Style, link: Option<&Url>) {
        let start = self.text.len();
        self.text += &printable(text).replace('\n', " ").replace('\t', "    ");
        if self.text.len() > start {
            self.spans.push(Span {
                range: start..self.text.len(),
                style,
                link: link.cloned(),
            });
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn width(&self) -> usize {
        measure_text_width(&self.text)
    }

    /// Rows that break between words, between wide characters, or inside a word that fills one.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let (mut rows, mut start) = (Vec::new(), 0);
        loop {
            let rest = &self.text[start..];
            let end = row_end(rest, width);
            rows.push(self.slice(start..start + rest[..end].trim_end().len()));
            start = self.text.len() - rest[end..].trim_start_matches(' ').len();
            if start == self.text.len() {
                return rows;
            }
        }
    }

    /// Wrapped, with `lead` before the first row and as much space before the others.
    pub fn hang(&self, lead: &Self, width: usize) -> Vec<Self> {
        let rows = self.wrap(width.saturating_sub(lead.width()));
        let gaps = std::iter::repeat(Self::spaces(lead.width()));
        let leads = [lead.clone()].into_iter().chain(gaps);
        let rows = leads.zip(rows).map(|(lead, row)| lead.and_line(&row));
        rows.collect()
    }

    /// With its escape sequences.
    pub fn drawn(&self) -> String {
        let draw = |span: &Span| {
            let text = span.style.apply_to(&self.text[span.range.clone()]);
            match span.link.as_ref().filter(|_| colors_enabled()) {
                Some(link) => format!("\x1b]8;;{link}\x1b\\{text}\x1b]8;;\x1b\\"),
                None => text.to_string(),
            }
        };
        self.spans.iter().map(draw).collect()
    }

    fn slice(&self, wanted: Range<usize>) -> Self {
        let mut part = Self::default();
        for Span { range, style, link } in &self.spans {
            let shared = range.start.max(wanted.start)..range.end.min(wanted.end);
            if !shared.is_empty() {
                part.push(&self.text[shared], style.clone(), link.as_ref());
            }
        }
        part
    }
}

/// Joined emoji take fewer columns than this adds up to, so their row only breaks early.
pub fn columns(character: char) -> usize {
    match character {
        '\t' => 4,
        // It widens the character before it into an emoji.
        '\u{fe0f}' => 1,
        _ if character.is_ascii() => 1,
        _ => measure_text_width(character.encode_utf8(&mut [0; 4])),
    }
}

/// Past at least one character, however narrow the row.
fn row_end(text: &str, width: usize) -> usize {
    let (mut used, mut last_break, mut has_word) = (0, None, false);
    let mut previous = ' ';
    for (at, character) in text.char_indices() {
        let is_joined = previous == '\u{200d}'
            || matches!(character, '\u{fe0f}' | '\u{1f3fb}'..='\u{1f3ff}')
            || "。，、！？）」".contains(character);
        let is_gap = character == ' ' || previous == ' ' || columns(character) == 2;
        if has_word && is_gap && !is_joined {
            last_break = Some(at);
        }
        used += columns(character);
        if used > width && at > 0 {
            return last_break.unwrap_or(at);
        }
        has_word |= character != ' ';
        previous = character;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        let rows = Line::new(text, PLAIN).wrap(width);
        rows.iter().map(|row| row.text().to_owned()).collect()
    }

    #[test]
    fn rows_break_between_words_then_inside_them() {
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("  abcdefgh i", 6), ["  abcd", "efgh i"]);
        assert_eq!(wrapped("", 6), [""]);
    }

    #[test]
    fn wide_characters_take_two_columns_and_a_full_stop_never_opens_a_row() {
        assert_eq!(wrapped("喜鹊很聪明", 5), ["喜鹊", "很聪", "明"]);
        assert_eq!(wrapped("喜鹊叫。", 6), ["喜鹊", "叫。"]);
        assert_eq!(wrapped("喜鹊", 0), ["喜", "鹊"]);
    }
}
