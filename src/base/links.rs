//! Finds links among the punctuation and Markdown around them, and makes the model's harmless.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use url::Url;

use crate::base::{text::regex, words::is_unspaced};

static LINK: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?i)https?://[^\s<>"`“”「」（）。、，！？\x{a0}\x{3000}]+"#));
static RUNS_INTO_A_LINK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)([^\x00-\x7f])(https?://)"));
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
    let text = RUNS_INTO_A_LINK.replace_all(&text, "$1 $2");
    let links = LINK.find_iter(&text).flat_map(|link| cuts(link.as_str()));
    links.flat_map(readings).any(|written| written == *url)
}

/// What a link may be, shortest first, where a sentence may go on after it without a space.
fn cuts(link: &str) -> impl Iterator<Item = &str> {
    let may_follow = |it: char| is_unspaced(it) || !(it.is_ascii() || it.is_alphanumeric());
    let ends = link.match_indices(may_follow).take(MOST_UNSPACED);
    ends.map(|(end, _)| &link[..end]).chain([link])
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
    // This runs on each draft, and the pattern is slow on a long text. No address holds a space.
    let words = text.split_inclusive([' ', '\n']);
    String::from_iter(words.map(|word| match word.contains(['/', '&']) {
        true => {
            let word = spaced_out(word, &is_trusted);
            ADDRESS.replace_all(&word, defuse).into_owned()
        }
        false => word.to_owned(),
    }))
}

/// Japanese puts no space after a link, so Discord would take the rest of the sentence for it.
fn spaced_out(mut rest: &str, is_trusted: impl Fn(&Url) -> bool) -> String {
    let mut spaced = String::new();
    while let Some(link) = LINK.find(rest) {
        let trusted = cuts(link.as_str()).filter(|it| readings(it).any(|url| is_trusted(&url)));
        let end = trusted.last().map(|it| link.start() + it.len());
        let (done, after) = rest.split_at(end.unwrap_or(link.end()));
        spaced += done;
        if end.is_some() && after.starts_with(|it: char| !it.is_ascii() && !TRAILING.contains(it)) {
            spaced.push(' ');
        }
        rest = after;
    }
    spaced + rest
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
            ("@는 다릅니다", "@ 는 다릅니다"),
            ("【@】和@：对", "【@ 】和@ ：对"),
            ("@1秘密。", "https[:]//example.com/a1秘密。"),
            ("@…1", "https[:]//example.com/a…1"),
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
            "看https://example.org/和@哪个好",
            "【@】",
            "『@』",
            "@：我的",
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
