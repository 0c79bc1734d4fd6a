//! Markdown as wrapped rows.

use dialoguer::console::Style;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use url::Url;

use super::{
    line::{ACCENT, DIM, Line, PLAIN, WARY},
    table::Table,
};

/// Lists and quotes stop indenting when they would leave less than this.
const NARROWEST: usize = 12;

pub fn render(markdown: &str, width: usize) -> Vec<Line> {
    let mut page = Page {
        width,
        ..Page::default()
    };
    parse(markdown).for_each(|event| page.add(event));
    page.rows
}

/// What stands before this offset is drawn the same whatever text is still to come.
pub fn last_block_start(markdown: &str) -> usize {
    let (mut depth, mut start) = (0, 0);
    for (event, range) in parse(markdown).into_offset_iter() {
        if depth == 0 {
            start = range.start;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    markdown[..start].rfind('\n').map_or(0, |end| end + 1)
}

fn parse(markdown: &str) -> Parser<'_> {
    let extras = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, extras)
}

#[derive(Default)]
struct Page {
    width: usize,
    rows: Vec<Line>,
    line: Line,
    /// One for each open tag.
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list, if it has numbers.
    lists: Vec<Option<u64>>,
    /// Each open link's target, and its words so far.
    links: Vec<(String, String)>,
    table: Option<Table>,
}

/// What a list item, a quote or a code block puts before its rows.
struct Margin {
    first: Option<Line>,
    rest: Line,
}

impl Page {
    fn add(&mut self, event: Event) {
        let style = self.styles.last().cloned().unwrap_or(PLAIN);
        match event {
            Event::Start(tag) => {
                let style = self.open(tag, style);
                self.styles.push(style);
            }
            Event::End(tag) => {
                self.styles.pop();
                self.close(tag);
            }
            Event::InlineHtml(html) if html.starts_with("<br") => self.write(" ", style),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(&text, style);
            }
            Event::Code(code) => self.write(&code, style.yellow()),
            // A chat message means its line breaks.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => self.write(if is_done { "☑ " } else { "☐ " }, style),
            Event::Rule => {
                self.start_block(true);
                self.add_row(&Line::new(&"─".repeat(self.room().min(40)), DIM));
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    /// Returns the style of what the tag holds.
    fn open(&mut self, tag: Tag, style: Style) -> Style {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => self.start_block(true),
            Tag::Heading { level, .. } => {
                self.start_block(true);
                return match level {
                    HeadingLevel::H1 | HeadingLevel::H2 => style.bold().cyan(),
                    _ => style.bold(),
                };
            }
            Tag::BlockQuote(_) => {
                self.start_block(true);
                self.indent(None, Line::new("│ ", DIM));
                return style.italic();
            }
            Tag::CodeBlock(_) => {
                self.start_block(true);
                // No bar at its side, which would be copied with the code.
                self.indent(None, Line::spaces(2));
                return WARY;
            }
            Tag::List(first_number) => {
                self.start_block(self.lists.is_empty());
                self.lists.push(first_number);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".to_owned(),
                };
                let marker = Line::new(&marker, ACCENT);
                self.indent(Some(marker.clone()), Line::spaces(marker.width()));
            }
            Tag::Table(alignments) => {
                self.start_block(true);
                self.table = Some(Table::new(alignments));
            }
            Tag::TableHead | Tag::Strong => return style.bold(),
            Tag::Emphasis => return style.italic(),
            Tag::Strikethrough => return style.strikethrough(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.to_string(), String::new()));
                return style.underlined();
            }
            _ => {}
        }
        style
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.start_block(false),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                if !self.line.text().is_empty() || self.is_at_marker() {
                    self.end_line();
                }
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.line);
                self.table.iter_mut().for_each(|table| table.add(&cell));
            }
            TagEnd::Table => {
                let rows = self.table.take().map(|table| table.rows(self.room()));
                rows.iter().flatten().for_each(|row| self.add_row(row));
            }
            // The target always shows, so that a link cannot pass for another.
            TagEnd::Link | TagEnd::Image => {
                if let Some((target, words)) = self.links.pop()
                    && target != words
                {
                    let shown = format!("({target})");
                    self.line.push(" ", PLAIN, None);
                    self.line.push(&shown, DIM, web_link(&target).as_ref());
                }
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str, style: Style) {
        let link = self.links.last_mut().and_then(|(target, words)| {
            words.push_str(text);
            web_link(target)
        });
        for piece in text.split_inclusive('\n') {
            let words = piece.trim_end_matches('\n');
            self.line.push(words, style.clone(), link.as_ref());
            if words != piece && self.table.is_none() {
                self.end_line();
            }
        }
    }

    fn indent(&mut self, first: Option<Line>, rest: Line) {
        self.margins.push(match self.room() > NARROWEST {
            true => Margin { first, rest },
            false => Margin {
                first: None,
                rest: Line::default(),
            },
        });
    }

    fn start_block(&mut self, wants_gap: bool) {
        if !self.line.text().is_empty() {
            self.end_line();
        }
        let is_blank = |row: &Line| row.text().trim_matches([' ', '│']).is_empty();
        if wants_gap && !self.is_at_marker() && !self.rows.last().is_none_or(is_blank) {
            self.add_row(&Line::default());
        }
    }

    fn is_at_marker(&self) -> bool {
        self.margins.iter().any(|margin| margin.first.is_some())
    }

    fn end_line(&mut self) {
        for row in std::mem::take(&mut self.line).wrap(self.room()) {
            self.add_row(&row);
        }
    }

    fn add_row(&mut self, row: &Line) {
        let margin = self.margins.iter_mut().fold(Line::default(), |all, next| {
            all.and_line(next.first.take().as_ref().unwrap_or(&next.rest))
        });
        self.rows.push(margin.and_line(row));
    }

    fn room(&self) -> usize {
        let margins = self.margins.iter().map(|margin| margin.rest.width());
        self.width.saturating_sub(margins.sum())
    }
}

/// Other schemes can start programs when clicked.
pub fn web_link(target: &str) -> Option<Url> {
    let url = Url::parse(target).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = "# Crows\n\nThey are **very** clever, and\n[known](https://a.example) for it.\n\n\
        1. Magpie, which knows a mirror\n   - Pica\n2. Jay\n\n> Quoted\n>\n> twice\n\n\
        ```py\nif bird:\n\n\tcaw()\n```\n\n| Bird | Grams |\n|---|--:|\n| 喜鹊 | 220 |\n\nEnd";

    fn shown(markdown: &str, width: usize) -> Vec<String> {
        let rows = render(markdown, width).into_iter();
        rows.map(|row| row.text().trim_end().to_owned()).collect()
    }

    #[test]
    fn each_kind_of_block_is_laid_out() {
        let page = "Crows\n\nThey are very clever,\nand\nknown\n(https://a.example) for\nit.\n\n\
            1. Magpie, which knows a\n   mirror\n   • Pica\n2. Jay\n\n│ Quoted\n│\n│ twice\n\n  \
            if bird:\n\n      caw()\n\nBird  Grams\n────  ─────\n喜鹊    220\n\nEnd";
        assert_eq!(shown(ANSWER, 24).join("\n"), page);
    }

    #[test]
    fn however_the_stream_is_cut_rows_fit_and_settled_blocks_stay_as_they_were() {
        let whole = shown(ANSWER, 24);
        for (end, _) in ANSWER.char_indices() {
            let rows = render(&ANSWER[..end], 24);
            assert!(rows.iter().all(|row| row.width() <= 24), "{end}");
            let settled = shown(&ANSWER[..last_block_start(&ANSWER[..end])], 24);
            assert!(whole.starts_with(&settled), "{end}: {settled:?}");
        }
    }

    #[test]
    fn endless_nesting_still_fits() {
        let rows = render(&format!("{}deep", "> - ".repeat(300)), 30);
        assert!(rows.iter().all(|row| row.width() <= 30));
        assert!(rows.last().unwrap().text().ends_with("deep"));
    }
}
