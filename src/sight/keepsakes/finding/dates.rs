//! The dates in a file's name, and those that are printed in a picture.

use std::sync::LazyLock;

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use regex_lite::Regex;
use rusqlite::{Transaction, params};

use super::months;
use crate::{
    base::{
        store::Result,
        text::regex,
        words::{is_unspaced, is_word_character},
    },
    engines::ocr::DOUBT_MARK,
};

/// A year of two digits that lies further ahead than this is taken for some other number.
const YEARS_AHEAD: i16 = 5;
/// What may stand beside a month's name, such as "th of " or " de ".
const LONGEST_LINK: usize = 6;

/// The year comes first, and a time may follow with up to three digits of a second.
static IN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:^|\D)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:\D{0,7}(\d\d?)[-_.:]?(\d\d)[-_.:]?(\d\d)\d{0,3}(?:\W?([AP]M))?)?(?:\D|$)",
    )
});

/// The days that one printed date can mean: 05/03/2026 is in March or in May.
pub type Readings = Vec<Date>;

/// A number or a month's name.
struct Part<'a> {
    /// Empty for a name.
    digits: &'a str,
    months: &'static [i8],
    /// All that stands between it and the part before.
    gap: &'a str,
}

/// As cameras, messengers and screenshot tools write it, by the local clock. With no time it is noon.
pub fn in_name(name: &str) -> Option<Timestamp> {
    IN_NAME.captures_iter(name).find_map(|found| {
        let number = |group| found.get(group)?.as_str().parse::<i8>().ok();
        let day = Date::new(found[1].parse().ok()?, number(2)?, number(3)?).ok()?;
        let hour = number(4).map(|hour| match found.get(7).map(|half| half.as_str()) {
            Some("PM") => hour % 12 + 12,
            Some(_) => hour % 12,
            None => hour,
        });
        let (hour, minute, second) = match (hour, number(5), number(6)) {
            (Some(hour @ 0..24), Some(minute @ 0..60), Some(second @ 0..60)) => {
                (hour, minute, second)
            }
            _ => (12, 0, 0),
        };
        let moment = TimeZone::system().to_timestamp(day.at(hour, minute, second, 0));
        moment.ok().filter(|_| day.year() >= 1970 && day <= today())
    })
}

/// Each date once, in the order of the text. It needs a day, a month and a year.
pub fn printed_in(text: &str) -> Vec<Readings> {
    let text = text.replace(DOUBT_MARK, "");
    let (parts, mut dates, mut at) = (parts(&text), Vec::new(), 0);
    // China, Japan and Korea put even a short year first. A few of their characters may be a dish.
    let (theirs, letters) = (text.matches(is_unspaced), text.matches(char::is_alphabetic));
    let (has_year_first, this_year) = (4 * theirs.count() > letters.count(), today().year());
    while at < parts.len() {
        let mut readings = readings(&parts, at, has_year_first, this_year);
        readings.dedup();
        at += if readings.is_empty() || parts[at].digits.len() == 8 {
            1
        } else {
            3
        };
        if !readings.is_empty() && !dates.contains(&readings) {
            dates.push(readings);
        }
    }
    dates
}

/// Replaces the days by which a period finds this picture.
pub fn store_printed(tx: &Transaction, picture: i64, text: &str) -> Result<()> {
    tx.prepare_cached("DELETE FROM printed_dates WHERE picture = ?")?
        .execute([picture])?;
    for day in printed_in(text).concat() {
        tx.prepare_cached("INSERT OR IGNORE INTO printed_dates (day, picture) VALUES (?, ?)")?
            .execute(params![day.to_string(), picture])?;
    }
    Ok(())
}

fn today() -> Date {
    Timestamp::now()
        .to_zoned_datetime(TimeZone::system())
        .date()
}

fn parts(text: &str) -> Vec<Part<'_>> {
    let kind = |c: char| (c.is_ascii_digit(), is_word_character(c));
    let (mut parts, mut gap_start, mut start) = (Vec::new(), 0, 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let run = &rest[..rest.find(|c| kind(c) != kind(first)).unwrap_or(rest.len())];
        let (digits, months) = match kind(first) {
            (true, _) => (run, &[][..]),
            (false, true) => ("", months::named(run)),
            (false, false) => ("", &[][..]),
        };
        if !digits.is_empty() || !months.is_empty() {
            let gap = &text[gap_start..start];
            parts.push(Part {
                digits,
                months,
                gap,
            });
            gap_start = start + run.len();
        }
        start += run.len();
    }
    parts
}

/// Of the date that starts at `parts[at]`, if one does.
fn readings(parts: &[Part], at: usize, has_year_first: bool, this_year: i16) -> Readings {
    let date = |year: &str, month: i8, day: &str| {
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (4, year @ 1970..2100) => year,
            (2, year) if 2000 + year <= this_year + YEARS_AHEAD => 2000 + year,
            _ => return None,
        };
        Date::new(year, month, day.parse().ok().filter(|_| day.len() <= 2)?).ok()
    };
    let numeric = |year: &str, month: &str, day: &str| {
        date(year, month.parse().ok().filter(|_| month.len() <= 2)?, day)
    };
    let (first, second, third, next) = match &parts[at..] {
        [Part { digits, .. }, ..] if digits.len() == 8 && digits.starts_with("20") => {
            let compact = numeric(&digits[..4], &digits[4..6], &digits[6..]);
            return Vec::from_iter(compact.filter(|it| it.year() <= this_year + YEARS_AHEAD));
        }
        [first, second, third, rest @ ..] => (first, second, third, rest.first()),
        _ => return Vec::new(),
    };
    let after = next
        .filter(|it| !it.digits.is_empty())
        .map_or("", |it| it.gap);
    // OCR may drop the space between a date and the hour that follows it.
    let last = match (after, third.digits.len()) {
        (":", 4) => &third.digits[..2],
        (":", 5 | 6) => &third.digits[..4],
        _ => third.digits,
    };
    let (one, two) = (first.digits, second.digits);
    let has_long_year = one.len() == 4 || last.len() == 4;

    if one.is_empty() || two.is_empty() {
        let is_link = |gap: &str| gap.chars().count() <= LONGEST_LINK && !gap.contains('\n');
        // In "2 SET 12.50" and "05 MAR 18:30" the last number is no year.
        let goes_on = [".", ",", ":"].contains(&after) && last == third.digits;
        let (year, name, day) = match (one.len(), last.len()) {
            _ if !is_link(second.gap) || !is_link(third.gap) => return Vec::new(),
            (0, 4) => (last, first, two),
            (4, _) => (one, second, last),
            (_, 4) => (last, second, one),
            (2, 2) if !goes_on => (last, second, one),
            _ => return Vec::new(),
        };
        return Vec::from_iter(
            name.months
                .iter()
                .filter_map(|&month| date(year, month, day)),
        );
    }

    let (mark, other_mark) = (second.gap.trim(), third.gap.trim());
    if matches!((mark, other_mark), ("年", "月") | ("년", "월")) {
        return Vec::from_iter(numeric(one, two, last));
    }
    // A version, an address or a telephone number can look like a date with a short year.
    let follows_number = at > 0 && !parts[at - 1].digits.is_empty() && first.gap == mark;
    let is_doubtful = follows_number || after == mark || (mark == "." && one.len() + two.len() < 4);
    if mark != other_mark || !["/", "-", "."].contains(&mark) || (is_doubtful && !has_long_year) {
        return Vec::new();
    }
    let year_last = [numeric(last, two, one), numeric(last, one, two)];
    let mut readings = Vec::from_iter(year_last.into_iter().flatten());
    if has_year_first || readings.is_empty() {
        readings.extend(numeric(one, two, last).filter(|it| !readings.contains(it)));
    }
    readings
}
