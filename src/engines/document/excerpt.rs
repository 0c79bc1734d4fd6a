//! What a model first gets of a document, and the numbered parts in which it reads the rest.

use std::ops::Range;

use super::Document;
use crate::{
    base::{fence, text::counted},
    engines::model::estimate_tokens,
};

/// More of a long document's start and end than this is seldom of use.
const MOST_EXCERPT_TOKENS: u32 = 4000;
/// No character is estimated at less than a third of a token a byte.
const MOST_BYTES_A_TOKEN: usize = 3;
/// A cut moves back this far to fall at the end of a line.
const LONGEST_LINE: usize = 200;
const MOST_PAGES_LISTED: usize = 20;
const ABOUT_A_VIDEO: &str = "\n(To see a moment of this video closely, call read_file with a time \
    or a span as the part, such as 0:12 or 0:10-0:14. remember_image keeps a frame, with a source \
    such as \"NAME at 0:12\".)";

/// A document, and how much of it the model is given unasked.
#[derive(Clone)]
pub struct Excerpt {
    pub document: Document,
    pub tokens: u32,
}

impl Excerpt {
    pub fn is_whole(&self) -> bool {
        self.document.tokens_within(self.tokens).is_some()
    }

    /// Fenced, with every cut stated. `source` is such as "the file notes.txt".
    pub fn describe(&self, source: &str) -> String {
        let (document, text) = (&self.document, self.document.text());
        let pages = document.about_pages();
        if self.is_whole() {
            return fence::untrusted(source, text) + &pages;
        }
        let each = self.tokens.min(MOST_EXCERPT_TOKENS) / 2;
        let most = each as usize * MOST_BYTES_A_TOKEN;
        let mut lengths =
            std::iter::successors(Some(most.min(text.len() / 2)), |it| Some(it * 7 / 8));
        let fits = |piece: &str| estimate_tokens(piece) <= each;
        let start = |length| &text[..cut_before(text, length)];
        let end = |length| &text[cut_after(text, text.len() - length)..];
        let start = lengths.clone().map(start).find(|it| fits(it));
        let end = lengths.by_ref().map(end).find(|it| fits(it));
        let (start, end) = (start.unwrap_or_default(), end.unwrap_or_default());
        format!(
            "{}\n(This is too long to give whole: {}. Above is its start, and below is its end. \
             The {} bytes between them are left out. For a day, read_file with its name finds \
             words in it, or reads a part.)\n{}{pages}",
            fence::untrusted(source, start),
            document.size(),
            text.len() - start.len() - end.len(),
            fence::untrusted(source, end),
        )
    }
}

impl Document {
    /// What the whole text costs, unless that is over `most`.
    pub fn tokens_within(&self, most: u32) -> Option<u32> {
        let may_fit = self.text().len() <= (most as usize + 1) * MOST_BYTES_A_TOKEN;
        let tokens = may_fit.then(|| estimate_tokens(self.text()));
        tokens.filter(|&tokens| tokens <= most)
    }

    /// Such as "44000 bytes of text in 12 pages".
    pub fn size(&self) -> String {
        let units = match self.page_count() {
            0 => counted(self.text().lines().count(), "line"),
            pages => counted(pages, "page"),
        };
        format!("{} bytes of text in {units}", self.text().len())
    }

    /// The number of the part that holds this place in the text. The first part is 1.
    pub fn part_at(&self, place: usize, part_bytes: usize) -> usize {
        let number = place / part_bytes + 1;
        let next = self.span_of_part(number + 1, part_bytes);
        number + usize::from(next.is_some_and(|next| next.start <= place))
    }

    pub fn part_count(&self, part_bytes: usize) -> usize {
        self.text().len().div_ceil(part_bytes).max(1)
    }

    /// Where a part lies in the text. `None` if it has no such part.
    pub fn span_of_part(&self, number: usize, part_bytes: usize) -> Option<Range<usize>> {
        let cut = |parts: usize| cut_before(self.text(), parts * part_bytes);
        let exists = (1..=self.part_count(part_bytes)).contains(&number);
        exists.then(|| cut(number - 1)..cut(number))
    }

    fn about_pages(&self) -> String {
        if self.contents().clip.is_some() {
            return ABOUT_A_VIDEO.to_owned();
        }
        if self.page_count() == 0 {
            return String::new();
        }
        let (scanned, to_see) = (self.scanned_pages(), self.pages_to_see());
        let doubtful = listed(
            "Pages to check in a picture, for the reason in their headings",
            &to_see[scanned.len()..],
        );
        let scanned = listed("Scanned, with no text", &scanned);
        format!(
            "\n(A PDF of {}.{scanned}{doubtful} read_file with a page's number as the part shows that page \
             as a picture.)",
            counted(self.page_count(), "page")
        )
    }
}

fn listed(heading: &str, pages: &[usize]) -> String {
    let first = pages.iter().take(MOST_PAGES_LISTED).map(usize::to_string);
    let first = Vec::from_iter(first).join(", ");
    match pages.len() {
        0 => String::new(),
        1..=MOST_PAGES_LISTED => format!(" {heading}: {first}."),
        count => format!(" {heading}: {count} pages, starting with {first}."),
    }
}

/// The start of the line that holds `place` if that is near, and else of its character.
fn cut_before(text: &str, place: usize) -> usize {
    if place >= text.len() {
        return text.len();
    }
    let near = place.saturating_sub(LONGEST_LINE);
    let line_end = text.as_bytes()[near..place]
        .iter()
        .rposition(|&it| it == b'\n');
    line_end.map_or(text.floor_char_boundary(place), |end| near + end + 1)
}

/// The start of the next line if that is near, and else of the next character.
fn cut_after(text: &str, place: usize) -> usize {
    let near = text.as_bytes()[place..].iter().take(LONGEST_LINE);
    let next_line = near
        .zip(place + 1..text.len())
        .find(|(it, _)| **it == b'\n');
    next_line.map_or(text.ceil_char_boundary(place), |(_, start)| start)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{
        super::{Contents, GuestShare},
        *,
    };

    fn document(text: String) -> Document {
        let share = GuestShare::take(0).unwrap();
        Document::new(String::new(), Contents::of_text(text), share)
    }

    proptest! {
        #![proptest_config(crate::base::seeded::cases(100))]

        #[test]
        fn the_parts_add_up_to_the_text(text in "[a1語😀 \n]{0,2000}", bytes in 300..900usize) {
            let document = document(text.clone());
            let mut joined = String::new();
            for number in 1..=document.part_count(bytes) {
                let span = document.span_of_part(number, bytes).unwrap();
                prop_assert!(span.clone().all(|place| document.part_at(place, bytes) == number));
                joined += &text[span];
            }
            prop_assert_eq!(joined, text);
        }

        #[test]
        fn an_excerpt_keeps_to_its_room(text in "[a1語😀 \n]{0,2000}", tokens in 0..2000u32) {
            let described = Excerpt { document: document(text), tokens }.describe("a file");
            let given = fence::contents(&described).map(|(_, it)| estimate_tokens(it.trim()));
            prop_assert!(given.sum::<u32>() <= tokens);
        }
    }
}
