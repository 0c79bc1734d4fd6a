//! The text of a web page: its article where it has one, and otherwise all that it shows.

use dom_smoothie::{Config, Readability, TextMode};
use encoding_rs::Encoding;

use super::{DocumentError, contents};
use crate::base::text::{in_any_encoding, one_line, paragraphs, regex};

/// A shorter "article" is likely one box of a page that is a list or a shop.
const SHORTEST_ARTICLE: usize = 500;

pub fn read(bytes: &[u8], content_type: &str) -> Result<String, DocumentError> {
    contents::check_text_size(bytes)?;
    let content_type = content_type.to_lowercase();
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_lowercase();
    let is_html = content_type.contains("html")
        || (content_type.is_empty() && start.trim_start().starts_with('<'));
    let encoding = declared_encoding(&content_type).or_else(|| {
        Some(
            declared_encoding(&start)
                .filter(|_| is_html)?
                .output_encoding(),
        )
    });
    let text = match (encoding.map(|it| it.decode(bytes)), is_html) {
        (Some((html, ..)), true) => article(&html).unwrap_or_default(),
        (None, true) => {
            let html = in_any_encoding(bytes).ok_or_else(|| DocumentError::not_text(bytes))?;
            article(&html.text).unwrap_or_default()
        }
        (Some((text, _, false)), false) if !text.contains('\0') => text.into_owned(),
        // Servers call every text file UTF-8, whatever it holds.
        (_, false) => contents::of_plain_text(bytes)?,
    };
    match text.trim().is_empty() {
        true => Err(DocumentError::Blank),
        false => Ok(text),
    }
}

fn declared_encoding(text: &str) -> Option<&'static Encoding> {
    let charset = regex(r#"charset\s*=\s*["']?([\w-]+)"#);
    Encoding::for_label(charset.captures(text)?[1].as_bytes())
}

fn article(html: &str) -> Option<String> {
    let parse = || {
        let config = Config {
            text_mode: TextMode::Formatted,
            ..Config::default()
        };
        Readability::new(html, None, Some(config)).ok()
    };
    let article = parse()?.parse().ok();
    if let Some(article) = article.filter(|it| it.length >= SHORTEST_ARTICLE) {
        let byline = article.byline.unwrap_or_default();
        let text = article.text_content.to_string();
        return Some(paragraphs([article.title, byline, text]));
    }
    // Finding the article takes the page apart, so it is parsed again.
    let page = parse()?.doc;
    page.select("script, style, noscript, template, svg, [hidden]")
        .remove();
    let text = page.select("body").formatted_text().trim().to_owned();
    let title = one_line(&page.select_single("title").text());
    (!text.is_empty()).then(|| paragraphs([title, text]))
}
