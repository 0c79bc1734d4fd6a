//! A span of days that a search is held to.

use std::ops::Range;

use jiff::{ToSpan, civil::Date, tz::TimeZone};

use crate::base::text::quoted;

#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    first_day: Option<Date>,
    day_after: Option<Date>,
    /// The asker's.
    zone: TimeZone,
}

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
        let day = |day: Option<Date>, open_end: &str| {
            day.map_or(open_end.to_owned(), |it| it.to_string())
        };
        day(self.first_day, "0000")..day(self.day_after, "9999-99")
    }

    /// Seconds since 1970.
    pub fn seconds(&self) -> Range<i64> {
        self.seconds_in(&self.zone)
    }

    /// For when a picture was taken. A camera's clock names no zone, and is stored as the computer's.
    pub fn camera_seconds(&self) -> Range<i64> {
        self.seconds_in(&TimeZone::system())
    }

    fn seconds_in(&self, zone: &TimeZone) -> Range<i64> {
        let midnight = |day: Option<Date>| Some(zone.to_timestamp(day?.into()).ok()?.as_second());
        midnight(self.first_day).unwrap_or(i64::MIN)..midnight(self.day_after).unwrap_or(i64::MAX)
    }

    /// From the start of one day, month or year to the end of another. `None` if both are left open.
    pub fn parse(
        zone: &TimeZone,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Option<Self>, BadPeriod> {
        let read = |typed: Option<&str>| {
            let typed = typed.map(str::trim).filter(|typed| !typed.is_empty());
            typed
                .map(|typed| span_of(typed).ok_or_else(|| BadPeriod::Date(quoted(typed))))
                .transpose()
        };
        match (read(from)?, read(to)?) {
            (None, None) => Ok(None),
            (Some(from), Some(to)) if from.start >= to.end => Err(BadPeriod::Backwards),
            (from, to) => Ok(Some(Self {
                first_day: from.map(|from| from.start),
                day_after: to.map(|to| to.end),
                zone: zone.clone(),
            })),
        }
    }
}

fn span_of(typed: &str) -> Option<Range<Date>> {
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
    Some(first..first.checked_add(length).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_is_all_its_days_and_an_ambiguous_date_is_refused() {
        let period = |from, to| Period::parse(&TimeZone::UTC, Some(from), Some(to));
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
