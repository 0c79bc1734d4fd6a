//! The time as of which old data is removed. One wrong clock reading must not remove anything.

use rusqlite::{Transaction, params};

use super::{Result, now};

const HOUR: i64 = 3600;
/// A running bot reads the clock hourly, so a longer step is a sleep, a shutdown or a wrong clock.
const LONGEST_STEP: i64 = 2 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Clock {
    trusted: i64,
    unconfirmed: Option<i64>,
}

impl Clock {
    /// A leap forward is believed only when a reading at least an hour later bears it out.
    fn after(self, reading: i64) -> Self {
        let (trusted, unconfirmed) = match self.unconfirmed.map(|leap| (leap, reading - leap)) {
            _ if reading <= self.trusted + LONGEST_STEP => (reading, None),
            Some((leap, 0..HOUR)) => (self.trusted, Some(leap)),
            Some((_, HOUR..=LONGEST_STEP)) => (reading, None),
            Some((leap, 0..)) => (leap, Some(reading)),
            _ => (self.trusted, Some(reading)),
        };
        Self {
            trusted,
            unconfirmed,
        }
    }
}

/// The present or, after a leap of the clock, the latest time that is known to have passed.
pub fn trusted_now(tx: &Transaction) -> Result<i64> {
    let mut read = tx.prepare_cached("SELECT trusted, unconfirmed FROM clock")?;
    let before = read.query_row([], |row| {
        Ok(Clock {
            trusted: row.get(0)?,
            unconfirmed: row.get(1)?,
        })
    })?;
    let clock = before.after(now());
    // Not every second, so that a command which only reads still works on a full disk.
    if clock.unconfirmed != before.unconfirmed || clock.trusted.abs_diff(before.trusted) > 600 {
        let save = "UPDATE clock SET trusted = ?, unconfirmed = ?";
        tx.execute(save, params![clock.trusted, clock.unconfirmed])?;
    }
    Ok(clock.trusted)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The trusted hour after each of these readings, which are in hours.
    fn trusted(readings: &[i64]) -> Vec<i64> {
        let mut clock = Clock {
            trusted: 0,
            unconfirmed: None,
        };
        let read = |hours: &i64| {
            clock = clock.after(hours * HOUR);
            clock.trusted / HOUR
        };
        readings.iter().map(read).collect()
    }

    #[test]
    fn a_wrong_reading_is_never_trusted_to_be_ahead() {
        assert_eq!(trusted(&[1, 9600, 9600, 2, 9601, 3]), [1, 1, 1, 2, 2, 3]);
        assert_eq!(trusted(&[-9600, 1, 2]), [-9600, -9600, 2]);
        assert_eq!(trusted(&[24, 9600, 25, 26]), [0, 24, 25, 26]);
    }

    #[test]
    fn a_real_absence_is_trusted_at_the_next_reading() {
        assert_eq!(trusted(&[900, 901, 902]), [0, 901, 902]);
        assert_eq!(trusted(&[24, 48, 72]), [0, 24, 48]);
    }
}
