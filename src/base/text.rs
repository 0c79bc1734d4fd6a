//! Reading what people type, and shaping it for display.

use std::sync::LazyLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use regex_lite::{Captures, Regex};

/// At most `limit` characters, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let kept = text.chars().take(limit.saturating_sub(1));
    kept.chain(['…']).collect()
}

/// One line with no control characters, so that it cannot fake a row or steer a terminal.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}

/// [`one_line`], without the characters that can spell out words and show nothing. The two joiners
/// stay, since Persian and Indic words need them.
pub fn visible(text: &str) -> String {
    let is_unseen = |c| {
        matches!(c, '\u{200b}' | '\u{200e}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0000}'..='\u{e0fff}')
    };
    one_line(&text.replace(is_unseen, ""))
}

/// For comparing names as people type them: in lower case, with one form for each accented letter
/// and each kind of space. macOS writes both differently from a keyboard.
pub fn folded(name: &str) -> String {
    let normalised = icu_normalizer::DecomposingNormalizerBorrowed::new_nfkd().normalize(name);
    one_line(&normalised).to_lowercase()
}

/// A name or description inside one of her own sentences. It cannot close its quotation marks, so
/// a front end can tell it from her words.
pub fn quoted(text: &str) -> String {
    quoted_whole(&shorten(&one_line(text), 120))
}

/// As [`quoted`], however long it is.
pub fn quoted_whole(text: &str) -> String {
    format!("“{}”", one_line(text).replace(['“', '”'], "\""))
}

/// The texts that are not empty, a blank line apart.
pub fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    texts.join("\n\n")
}

/// A clause as a sentence of its own.
pub fn sentence(clause: &str) -> String {
    let first_word = clause.split(' ').next().unwrap_or_default();
    let mut sentence = clause.to_owned();
    // A name such as "gpt-5" keeps its spelling.
    if !first_word.is_empty() && first_word.chars().all(|c| c.is_ascii_lowercase()) {
        sentence[..1].make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '!', '?']) {
        sentence.push('.');
    }
    sentence
}

/// Text as editors save it: UTF-8, or what its byte order mark says. `None` if it is not text.
pub fn from_bytes(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed && !text.contains('\0')).then(|| text.into_owned())
}

pub struct Decoded {
    pub text: String,
    /// Sentences on what was guessed or left out.
    remarks: Vec<String>,
}

impl Decoded {
    /// The remark is its last line, so that the model can doubt odd letters.
    pub fn with_remark(self) -> String {
        match self.remarks.is_empty() {
            true => self.text,
            false => format!("{}\n[{}]", self.text, self.remarks.join(" ")),
        }
    }
}

/// As [`from_bytes`], or else in the legacy encoding that a browser would guess.
pub fn in_any_encoding(bytes: &[u8]) -> Option<Decoded> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed && !is_mostly_utf8(bytes) {
        if text.contains('\0') {
            return None;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let (text, encoding, _) = detector.guess(None, Utf8Detection::Deny).decode(bytes);
        return Some(Decoded {
            text: text.into_owned(),
            remarks: vec![format!(
                "Its encoding was guessed to be {}.",
                encoding.name()
            )],
        });
    }
    let mut remarks = Vec::new();
    if is_malformed {
        remarks.push("Bytes that are not UTF-8 are shown as \u{fffd}.".to_owned());
    }
    // A crash leaves zero bytes in a log. A file that is half zeros is no text.
    let kept = text.replace('\0', "");
    if kept.len() < text.len() {
        if 2 * kept.len() <= text.len() {
            return None;
        }
        remarks.push("Its zero bytes were left out.".to_owned());
    }
    Some(Decoded {
        text: kept,
        remarks,
    })
}

/// In a legacy encoding, only a few letters form UTF-8 by chance. A file that was cut may end within
/// a character, so that one is not counted.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let whole = bytes.utf8_chunks().flat_map(|it| it.valid().chars());
    let broken = bytes.utf8_chunks().count().saturating_sub(1);
    whole.filter(|it| !it.is_ascii()).count() > 2 * broken
}

/// A moment in the machine's time zone, to the minute.
pub fn local_time(moment: jiff::Timestamp) -> String {
    local_time_in(moment, &jiff::tz::TimeZone::system())
}

/// A [`local_time`] on the clocks of another zone.
pub fn local_time_in(moment: jiff::Timestamp, zone: &jiff::tz::TimeZone) -> String {
    zone.to_datetime(moment)
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}

/// A local time that names one exact moment, such as "Sun 2026-12-27 09:00 (UTC+01:00)". A front
/// end that knows its reader's time zone can show it there, with [`replace_moments`].
pub fn moment(moment: jiff::Timestamp) -> String {
    moment_in(moment, jiff::tz::TimeZone::system())
}

/// A [`moment`] on the clocks of another zone.
pub fn moment_in(moment: jiff::Timestamp, zone: jiff::tz::TimeZone) -> String {
    let local = moment.to_zoned_datetime(zone);
    let form = match local.second() {
        0 => "%a %Y-%m-%d %H:%M (UTC%:z)",
        _ => "%a %Y-%m-%d %H:%M:%S (UTC%:z)",
    };
    local.strftime(form).to_string()
}

/// Rewrites each [`moment`] in a text.
pub fn replace_moments(text: &str, show: impl Fn(jiff::Timestamp) -> String) -> String {
    static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
        let form = r"[A-Z][a-z]{2} (\d{4}-\d\d-\d\d [\d:]+) \(UTC([-+][\d:]+)\)";
        regex(form)
    });
    let shown = |found: &Captures| {
        let moment = format!("{}{}", &found[1], &found[2]).parse();
        moment.map_or_else(|_| found[0].to_owned(), &show)
    };
    MOMENT.replace_all(text, shown).into_owned()
}

/// Such as "1 row" or "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A typed value without the quotation marks around it, as editors and "Copy as path" add them.
pub fn unquoted(value: &str) -> &str {
    let value = value.trim();
    let pairs = [('"', '"'), ('“', '”'), ('\'', '\''), ('‘', '’'), ('`', '`')];
    let inside = |(open, close)| value.strip_prefix(open)?.strip_suffix(close);
    pairs.into_iter().find_map(inside).unwrap_or(value)
}

/// The ways that people type on and off.
pub fn switch(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// For a pattern that is written in the program.
pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("äöü", 3), "äöü");
        assert_eq!(shorten("äöüß", 3), "äö…");
    }

    #[test]
    fn one_line_drops_breaks_and_escapes() {
        assert_eq!(one_line(" a\r\n\u{1b}[2Jb\u{2028}c "), "a [2Jb c");
    }
}
