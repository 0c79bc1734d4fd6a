//! Finds links among the punctuation and Markdown around them, and makes the model's harmless.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use url::Url;

use crate::base::{text::regex, words::is_unspaced};

static LINK: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?i)https?://[^\s<>"`“”「」（）。、，！？\x{a0}\x{3000}]+"#));
/// These may end a link, or the sentence that it stands in.
const TRAILING: &str = ".,;:!?)]}>'’”`*_~|…»";
const MOST_TRAILING: usize = 8;
/// How many characters of a script without spaces may belong to a link that runs on into words.
const MOST_UNSPACED: usize = 64;

/// What [`unclickable`] writes after a scheme.
pub const BROKEN: &str = "[:]//";
/// What follows a scheme, in each spelling that Markdown reads as `://`.
const SLASHES: &str = r"(?:\\?:|&colon;|&#\w+;)(?:\\?/|&sol;|&#\w+;){2}";
static AFTER_SCHEME: LazyLock<Regex> = LazyLock::new(|| regex(SLASHES));
/// An address reaches at least as far as Discord would make it clickable.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?i)[a-z]*{SLASHES}[^\s<]*")));
/// The words and the target of `[words](target)`. Words with brackets of their own are not caught.
static MASKED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:!?\[([^\[\]]*))?\]\(\s*([^\s)\[\]]*)"));
static HAS_SCHEME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^<?(?:[a-z]*(?::/|&)|(?:https?|discord|mailto|tel|sms):|//)"));

/// Whether `url` stands whole in `text`. One that is only a part of another link does not.
pub fn holds(text: &str, url: &Url) -> bool {
    let text = text.replace("](", "] (");
    LINK.find_iter(&text).map(|it| it.as_str()).any(|link| {
        // In Chinese or Japanese, nothing shows where a link ends and the sentence goes on.
        let ends = link.match_indices(is_unspaced).take(MOST_UNSPACED);
        let links = ends.map(|(end, _)| &link[..end]).chain([link]);
        links.flat_map(readings).any(|written| written == *url)
    })
}

/// What a link may be, with more or less of the punctuation that ends it.
fn readings(link: &str) -> impl Iterator<Item = Url> {
    let shorter = |link: &&'_ str| link.strip_suffix(|it| TRAILING.contains(it)).map(str::len);
    std::iter::successors(Some(link), move |longer| Some(&link[..shorter(longer)?]))
        .take(MOST_TRAILING)
        .filter_map(|link| Url::parse(link).ok())
}

/// Writes `[words](address)` as `words (address)`, so that no host is hidden. A block of code stays
/// as it is.
pub fn unmasked(text: &str) -> String {
    let unmask =
        |link: &Captures| match (link.get(1), HAS_SCHEME.is_match(&link[2].replace('\\', ""))) {
            (_, false) => link[0].to_owned(),
            (Some(words), true) => format!("{} ({}", words.as_str(), &link[2]),
            (None, true) => format!("] ({}", &link[2]),
        };
    let pieces = Vec::from_iter(text.split("```"));
    let mut is_regular = true;
    let pieces = pieces.iter().enumerate().map(|(at, &piece)| {
        // Only a fence that opens a line and is closed is sure to be drawn as code.
        let is_inside = at % 2 == 1;
        is_regular &= is_inside || piece.ends_with('\n') || (at == 0 && piece.is_empty());
        let is_code = is_inside && is_regular && at + 1 < pieces.len();
        // This runs on each draft, and the pattern is slow on a long text.
        match is_code || !piece.contains("](") {
            true => piece.into(),
            false => MASKED.replace_all(piece, unmask),
        }
    });
    Vec::from_iter(pieces).join("```")
}

/// Writes each address that is not trusted as `https[:]//…`, which no program takes for a link.
/// Code is no exception, since planted text can make two programs disagree on where code ends.
pub fn unclickable(text: &str, is_trusted: impl Fn(&Url) -> bool) -> String {
    let defuse = |address: &Captures| match readings(&address[0]).any(|url| is_trusted(&url)) {
        true => address[0].to_owned(),
        false => AFTER_SCHEME.replace_all(&address[0], BROKEN).into_owned(),
    };
    // Japanese puts no space after a link, so Discord would take the rest of the sentence for it.
    let end = |word: &str| {
        let ended = |link: &Captures| {
            let next = word[link.get(0).map_or(0, |it| it.end())..].chars().next();
            let runs_on = next.is_some_and(|it| !it.is_ascii() && !TRAILING.contains(it));
            match runs_on && readings(&link[0]).any(|url| is_trusted(&url)) {
                true => format!("{} ", &link[0]),
                false => link[0].to_owned(),
            }
        };
        LINK.replace_all(word, ended).into_owned()
    };
    // This runs on each draft, and the pattern is slow on a long text. No address holds a space.
    let words = text.split_inclusive([' ', '\n']);
    String::from_iter(words.map(|word| match word.contains(['/', '&']) {
        true => ADDRESS.replace_all(&end(word), defuse).into_owned(),
        false => word.to_owned(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trusted_link_ends_before_the_japanese_after_it() {
        let is_trusted = |url: &Url| url.as_str() == "https://example.com/a";
        for (written, shown) in [
            ("見て@。次は@、", "見て@ 。次は@ 、"),
            (
                "@。https://example.org/秘密",
                "@ 。https[:]//example.org/秘密",
            ),
            ("@秘密。", "https[:]//example.com/a秘密。"),
            ("“@”", "“@”"),
            ("@ と @。", "@ と @ 。"),
        ] {
            let [written, shown] =
                [written, shown].map(|it| it.replace('@', "https://example.com/a"));
            assert_eq!(unclickable(&written, is_trusted), shown);
        }
    }

    #[test]
    fn a_link_is_found_however_it_is_wrapped_and_only_whole() {
        let link = "https://example.com/wiki/Pica_(genus)";
        let url = Url::parse(link).unwrap();
        for around in [
            "@",
            "see @.",
            "(@)",
            "<@>",
            "||@||",
            "**@**?",
            "[a](@)",
            "[@](@)",
            "見て@。はい",
            "@を要約して",
            "帮我总结@这个网页",
            "@를 요약해 줘",
        ] {
            assert!(holds(&around.replace('@', link), &url), "{around}");
        }
        let tokyo = Url::parse("https://example.com/wiki/東京").unwrap();
        assert!(holds("https://example.com/wiki/東京を要約して", &tokyo));
        assert!(!holds("https://example.com/wiki/東を要約して", &tokyo));
        for around in ["@?a=1", "@/more", "https://example.org/?next=@"] {
            assert!(!holds(&around.replace('@', link), &url), "{around}");
        }
    }
}
