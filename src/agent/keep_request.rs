//! Whether a message asks her to keep a picture, so that a save that never happened is not passed
//! over in silence. A wrong yes costs one needless true sentence, so this leans to yes.

use std::sync::LazyLock;

use regex_lite::Regex;

const VERB: &str = r"(?:keep|remember|save|store|stash|memori[sz]e|bookmark|(?:hold|hang) on ?to|don'?t (?:forget|lose))";

/// Asking about the past, or telling her not to.
static NOT_A_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"\b(?:(?:do|did|does|don'?t) you(?: still)?|don'?t|not|never|i|we|how to|need to|asked you to) {VERB}\b|\bremember (?:when|how|what|that (?:i|we|you|my))\b|\bkeep (?:it|this|that) (?:short|brief|simple|up|going|in mind)\b"
    ))
});

static NAMES_A_PICTURE: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"\b{VERB}(?: \S+){{0,3}} (?:pic|picture|photo|image|screenshot|capture|screen)s?\b"
    ))
});

static POINTS_AT_SOMETHING: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"\b{VERB} (?:this|that|it|these|those|them|both)\b|(?:^|[.,!;:] *|please |you |and ){VERB}\b"
    ))
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

pub fn asks_to_keep(text: &str, picture_at_hand: bool) -> bool {
    let text = crate::base::text::shorten(text, 4000)
        .to_lowercase()
        .replace('’', "'");
    let text = NOT_A_REQUEST.replace_all(&text, "");
    NAMES_A_PICTURE.is_match(&text) || (picture_at_hand && POINTS_AT_SOMETHING.is_match(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_told_from_talk_about_keeping() {
        for (text, picture_at_hand, asks) in [
            ("Please keep this", true, true),
            ("remember my dog Biscuit", true, true),
            ("Nice! Could you hold on to it?", true, true),
            ("don’t forget this one", true, true),
            ("save that last photo for me", false, true),
            ("keep this", false, false),
            ("Do you remember the photo of my dog?", false, false),
            ("show me the picture I asked you to keep", true, false),
            ("what is this? Don't save it", true, false),
            ("describe it, and keep it short", true, false),
            ("how do I save a screenshot on Windows?", false, false),
            ("remember that I like tea", true, false),
        ] {
            assert_eq!(asks_to_keep(text, picture_at_hand), asks, "{text}");
        }
    }
}
