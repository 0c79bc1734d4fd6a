//! A span of days that a search is held to.

use std::ops::Range;

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

use crate::base::text::quoted;

/// Seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct Period(pub Range<i64>);

#[derive(Debug, thiserror::Error)]
pub enum BadPeriod {
    #[error("{0} is not a date that I can be sure of; write it as 2026-03-14, 2026-03 or 2026")]
    Date(String),
    #[error("the period ends before it starts; swap the two dates")]
    Backwards,
}

impl Period {
    /// Its days, written as 2026-03-14, so that they compare as text.
    pub fn days(&self) -> Range<String> {
        let day = |second, open_end: &str| match Timestamp::from_second(second) {
            Ok(moment) => moment
                .to_zoned_datetime(TimeZone::system())
                .date()
                .to_string(),
            Err(_) => open_end.to_owned(),
        };
        day(self.0.start, "0000")..day(self.0.end, "9999-99")
    }

    /// From the start of one day, month or year to the end of another, in local time. `None` if
    /// both are left open.
    pub fn parse(from: Option<&str>, to: Option<&str>) -> Result<Option<Self>, BadPeriod> {
        Self::parse_in(&TimeZone::system(), from, to)
    }

    pub fn parse_in(
        zone: &TimeZone,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Option<Self>, BadPeriod> {
        let read = |typed: Option<&str>| {
            let typed = typed.map(str::trim).filter(|typed| !typed.is_empty());
            typed
                .map(|typed| span_of(typed, zone).ok_or_else(|| BadPeriod::Date(quoted(typed))))
                .transpose()
        };
        match (read(from)?, read(to)?) {
            (None, None) => Ok(None),
            (from, to) => {
                match from.map_or(i64::MIN, |from| from.start)..to.map_or(i64::MAX, |to| to.end) {
                    seconds if seconds.is_empty() => Err(BadPeriod::Backwards),
                    seconds => Ok(Some(Self(seconds))),
                }
            }
        }
    }
}

fn span_of(typed: &str, zone: &TimeZone) -> Option<Range<i64>> {
    let date = typed.split(['T', ' ']).next()?;
    let numbers: Vec<i16> = date
        .split(['-', '/', '.'])
        .map(|number| number.parse().ok())
        .collect::<Option<_>>()?;
    let (year, month, day, length) = match numbers[..] {
        [year] => (year, 1, 1, 1.year()),
        [year, month] => (year, month, 1, 1.month()),
        [year, month, day] => (year, month, day, 1.day()),
        _ => return None,
    };
    // Only a year in front makes the order of day and month certain.
    let first = Date::new(year, month.try_into().ok()?, day.try_into().ok()?)
        .ok()
        .filter(|_| year >= 1000)?;
    let midnight = |day: Date| Some(zone.to_timestamp(day.into()).ok()?.as_second());
    Some(midnight(first)?..midnight(first.checked_add(length).ok()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_is_all_its_days_and_an_ambiguous_date_is_refused() {
        let period = |from, to| Period::parse(Some(from), Some(to));
        assert_eq!(
            period("2024-02", "2024-02").unwrap(),
            period("2024/2/1", "2024-02-29T10:00:00Z").unwrap()
        );
        assert_eq!(period("", " ").unwrap(), None);
        for bad in ["01/02/2024", "01/02/03", "2023-02-29", "March", "9999"] {
            assert!(matches!(period(bad, ""), Err(BadPeriod::Date(_))), "{bad}");
        }
        assert!(matches!(period("2025", "2024"), Err(BadPeriod::Backwards)));
    }
}
