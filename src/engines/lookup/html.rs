//! The text of the small HTML fragments that providers put in titles and snippets.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// Far more than is ever shown. It bounds the work that a hostile reply can cause.
const MAX_CHARS: usize = 4000;

/// Tags are matched in lower case only, so that `Vec<String>` survives.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"</?([a-z][a-z0-9]*)(?:[\s/][^<>]*)?>").expect("the pattern is valid")
});

pub fn to_text(markup: &str) -> String {
    let markup: String = markup.chars().take(MAX_CHARS).collect();
    let text = TAG.replace_all(&markup, |tag: &Captures| match &tag[1] {
        "br" | "p" | "div" | "li" | "dd" | "td" => " ",
        _ => "",
    });
    html_escape::decode_html_entities(&text).into_owned()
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
        assert_eq!(to_text("Caf&eacute; &mdash; &lt;b&gt;"), "Café — <b>");
        let plain = "1 < 2 > 0, R&D; Vec<String> &#xD800;";
        assert_eq!(to_text(plain), plain);
    }
}
