//! The parts of a picture's long text that matter most: its heading, its totals, its date, and what
//! was searched for.

use std::{cmp::Reverse, ops::Range, sync::LazyLock};

use regex_lite::Regex;

use super::query_words;
use crate::base::{
    text::regex,
    words::{folding::spellings, written},
};

const HEADING_WORDS: usize = 6;
/// An amount stands within this many words of its label.
const LABEL_REACH: usize = 8;
const GAP: &str = "…";

static TOTAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"t[o0]ta[al1]|^(?:due|nett?|payable|ttc)\b|summe|gesamt|betrag|import[eo]|montant|razem|suma|итого|всего|^(?:合計|合计|总计|總計|합계)",
    )
});
/// What was paid, less the change, bears out a total that was misread.
static PAYMENT: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(?:amount|amt|balance|round|cash\b|change|paid|payment|tender|visa|master|card)")
});
static AMOUNT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\d[.,]\d\d(?:\D|$)|\d[.,]\d{3}(?:\D|$)|[$€£¥￥₩₹]\d|\d ?[€円元원]"));
static DATE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b\d{1,4}[-/.](?:\d{1,2}|[a-z]{3})[-/.]\d{2,4}\b"));

pub fn holds_amount(text: &str) -> bool {
    // A date may be written with points.
    AMOUNT.is_match(&DATE.replace_all(text, ""))
}

/// About `limit` characters of `text`, in its own order, with an ellipsis for each gap.
pub fn excerpt(text: &str, query: &str, limit: usize) -> String {
    let words = Vec::from_iter(text.split_whitespace());
    let (mut is_kept, mut room) = (vec![false; words.len()], limit);
    let length = |at: usize| words[at].chars().count() + 1;
    for passage in passages(&words, query) {
        let new = Vec::from_iter(passage.filter(|&at| at < words.len() && !is_kept[at]));
        if let Some(left) = room.checked_sub(new.iter().map(|&at| length(at)).sum()) {
            new.into_iter().for_each(|at| is_kept[at] = true);
            room = left;
        }
    }
    // What room is left goes to the text from its start.
    for (at, is_kept) in is_kept.iter_mut().enumerate().filter(|(_, it)| !**it) {
        let Some(left) = room.checked_sub(length(at)) else {
            break;
        };
        (*is_kept, room) = (true, left);
    }
    let shown = words.iter().zip(is_kept);
    let mut shown = Vec::from_iter(shown.map(|(word, is_kept)| if is_kept { word } else { GAP }));
    shown.dedup_by(|one, other| *one == GAP && *other == GAP);
    shown.join(" ")
}

/// Spans of words, the most wanted first.
fn passages(words: &[&str], query: &str) -> Vec<Range<usize>> {
    let lower = Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
    let places = |is_wanted: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..words.len()).filter(|&at| is_wanted(at)))
    };
    // The index holds Chinese, Japanese and Korean as one word a character.
    let label = |at: usize| match lower.get(at + 1) {
        Some(next) if lower[at].chars().count() == 1 && !lower[at].is_ascii() => {
            format!("{}{next}", lower[at])
        }
        _ => lower[at].clone(),
    };
    let amounts = places(&|at| AMOUNT.is_match(words[at]));
    let up_to_its_amount = |at: usize| {
        let next = amounts.get(amounts.partition_point(|&amount| amount < at));
        let last = next.copied().filter(|&amount| amount <= at + LABEL_REACH);
        at.saturating_sub(1)..last.unwrap_or(at + 3) + 1
    };
    let around = |at: usize| at.saturating_sub(2)..at + 4;
    let fold = |word: &&str| Vec::from_iter(written(word).flat_map(spellings)).join(" ");
    let (terms, folded) = (
        query_words::terms(query),
        Vec::from_iter(words.iter().map(fold)),
    );
    let searched = terms.iter().filter_map(|term| {
        let spellings = spellings(term);
        (0..words.len()).find(|&at| {
            lower[at].contains(term) || spellings.iter().any(|it| folded[at].contains(it))
        })
    });
    let totals = places(&|at| TOTAL.is_match(&label(at)));
    let mut totals = Vec::from_iter(totals.into_iter().map(up_to_its_amount));
    // Where there is no room for all, the sum that was paid is among the largest.
    totals.sort_by_cached_key(|span| {
        let last = words.get(span.end - 1).filter(|word| AMOUNT.is_match(word));
        let digits = last.map(|word| word.replace(|c: char| !c.is_ascii_digit(), ""));
        Reverse(digits.and_then(|digits| digits.parse::<u64>().ok()))
    });
    let payments = places(&|at| PAYMENT.is_match(&lower[at]));
    let date = lower.iter().position(|word| DATE.is_match(word));

    let mut passages = Vec::from_iter(std::iter::once(0..HEADING_WORDS));
    passages.extend(date.map(|at| at..at + 1));
    passages.extend(totals);
    passages.extend(searched.map(around));
    passages.extend(payments.into_iter().map(up_to_its_amount));
    passages.extend(amounts.iter().rev().map(|&at| at.saturating_sub(2)..at + 1));
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_is_whole() {
        assert_eq!(excerpt("Gate  B12\nSeat 4", "", 100), "Gate B12 Seat 4");
    }

    #[test]
    fn a_long_receipt_keeps_its_shop_date_total_and_the_words_searched_for() {
        let (items, terms) = ("APPLES 1 x 2.50 ".repeat(60), "no refunds ".repeat(60));
        let receipt = format!(
            "CORNER SHOP LTD {items} 14/03/2026 {items} KETTLE 19.99 {items} TOTAL INCL. VAT 469.99 CASH 500.00 {terms}"
        );
        let shown = excerpt(&receipt, "kettle", 200);
        for part in [
            "CORNER SHOP",
            "14/03/2026",
            "KETTLE 19.99",
            "TOTAL INCL. VAT 469.99",
            GAP,
        ] {
            assert!(shown.contains(part), "{part} is not in {shown}");
        }
        assert!(shown.chars().count() < 250, "{shown}");
    }
}
