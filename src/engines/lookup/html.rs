//! The text of the small HTML fragments that providers put in titles and snippets.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// Far more than is ever shown. It bounds the work that a hostile reply can cause.
const MAX_CHARS: usize = 4000;

/// Tags are matched in lower case only, so that `Vec<String>` survives.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"</?(?<tag>[a-z][a-z0-9]*)(?:[\s/][^<>]*)?>|&(?<entity>#?\w{1,8});")
        .expect("the pattern is valid")
});

pub fn to_text(markup: &str) -> String {
    let markup: String = markup.chars().take(MAX_CHARS).collect();
    let text = MARKUP.replace_all(&markup, |found: &Captures| {
        match found.name("tag").map(|tag| tag.as_str()) {
            Some("br" | "p" | "div" | "li" | "dd" | "td") => " ".into(),
            Some(_) => String::new(),
            None => character(&found["entity"]).map_or_else(|| found[0].into(), String::from),
        }
    });
    text.into_owned()
}

fn character(entity: &str) -> Option<char> {
    match entity {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        "nbsp" => Some(' '),
        _ => {
            let number = entity.strip_prefix('#')?;
            let code = match number.strip_prefix(['x', 'X']) {
                Some(hex) => u32::from_str_radix(hex, 16),
                None => number.parse(),
            };
            char::from_u32(code.ok()?)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_go_and_look_alikes_stay() {
        assert_eq!(
            to_text("<a href=\"/x\">It&#x27;s</a><br/>5&#8364; &amp; up"),
            "It's 5€ & up"
        );
        let plain = "1 < 2 > 0, R&D; Vec<String> &#xD800;";
        assert_eq!(to_text(plain), plain);
    }
}
