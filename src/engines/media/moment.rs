//! A time in a recording or a clip, as a player shows it.

use std::fmt;

/// Hundredths of a second from the start, so that a frame's name gives that very frame again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub(super) u32);

impl Moment {
    pub(super) const SECOND: u32 = 100;

    pub const fn of_minutes(minutes: u32) -> Self {
        Self(minutes * 60 * Self::SECOND)
    }

    pub(super) fn of_seconds(seconds: f64) -> Self {
        Self((seconds * f64::from(Self::SECOND)).round() as u32)
    }

    pub(super) fn seconds(self) -> f64 {
        f64::from(self.0) / f64::from(Self::SECOND)
    }

    /// Reads "1:05.5", "0:01:05", "65" and "65s".
    pub fn parse(written: &str) -> Option<Self> {
        let mut fields = written.trim().trim_end_matches('s').split(':');
        let seconds = fields.try_fold(0.0, |sum, field| {
            let number = field.trim().parse::<f64>().ok();
            Some(sum * 60.0 + number.filter(|it| it.is_finite() && *it >= 0.0)?)
        });
        seconds.map(Self::of_seconds)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0 / Self::SECOND;
        let fraction = format!(".{:02}", self.0 % Self::SECOND);
        let fraction = fraction.trim_end_matches(['0', '.']);
        write!(out, "{}:{:02}{fraction}", seconds / 60, seconds % 60)
    }
}
