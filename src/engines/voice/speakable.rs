//! The words of a Markdown text that are worth reading out.

use icu_properties::{
    CodePointSetData,
    props::{EmojiComponent, ExtendedPictographic},
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// What is left at a word's edges while its closing mark has not arrived, and Discord's spoilers.
const MARKS: [char; 7] = ['*', '_', '`', '~', '|', '[', ']'];

/// A line of plain words for each line, list item, heading and table row.
pub fn lines(markdown: &str) -> Vec<String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut plain, mut is_in_code) = (String::new(), false);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(text) | Event::Code(text) if !is_in_code => plain += &text,
            Event::End(TagEnd::TableCell) => plain += ", ",
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::List(_))
            | Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::TableHead
                | TagEnd::TableRow,
            ) => plain.push('\n'),
            _ => {}
        }
    }
    plain.lines().map(words).collect()
}

fn words(line: &str) -> String {
    let line = line.replace(|c: char| is_emoji(c) || c.is_control(), " ");
    let mut kept = String::new();
    for word in line.split_whitespace() {
        // Half a link is its text, then the start of its address.
        let word = word.split("](").next().unwrap_or_default();
        let word = match word.trim_matches(MARKS) {
            word if is_address(word) => &word[word.trim_end_matches(['.', ',', '!', '?']).len()..],
            word => word,
        };
        if !kept.is_empty() && !word.chars().all(|c| ".,!?".contains(c)) {
            kept.push(' ');
        }
        kept += word;
    }
    kept
}

/// A URL, or Discord's markup for a person, a channel or an emoji.
fn is_address(word: &str) -> bool {
    let starts = ["www.", "<@", "<#", "<:", "<a:"];
    word.contains("://") || starts.iter().any(|start| word.starts_with(start))
}

fn is_emoji(character: char) -> bool {
    // Digits are components of emoji, and the joiner is a letter's too in some scripts.
    !character.is_ascii()
        && character != '\u{200d}'
        && (CodePointSetData::new::<ExtendedPictographic>().contains(character)
            || CodePointSetData::new::<EmojiComponent>().contains(character))
}
