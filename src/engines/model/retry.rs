//! Whether to ask again after a failure, and how soon.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{ModelError, wire::items};

const MOST_RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// Someone is waiting for the answer: beyond this in all, telling them is kinder.
const MOST_WAITING: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Retries {
    made: u32,
    waited: Duration,
}

impl Retries {
    /// How long to wait before the next attempt, or `None` to give up.
    pub(super) fn after(&mut self, error: &ModelError) -> Option<Duration> {
        let asked = match error {
            ModelError::RateLimited { wait, .. } | ModelError::Unavailable { wait, .. } => *wait,
            ModelError::Unreachable { .. }
            | ModelError::CutOff { .. }
            | ModelError::Void { .. } => None,
            _ => return None,
        };
        let backoff = (FIRST_BACKOFF * 2u32.pow(self.made)).mul_f64(rand::random_range(0.75..1.25));
        let wait = asked.unwrap_or(backoff);
        self.waited = self.waited.saturating_add(wait);
        if self.made == MOST_RETRIES || self.waited > MOST_WAITING {
            return None;
        }
        self.made += 1;
        Some(wait)
    }
}

pub(super) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let duration = |number: &str, per_second: f64| {
        Duration::try_from_secs_f64(number.parse::<f64>().ok()? / per_second).ok()
    };
    let until = |date: &str| {
        let date = DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(now.duration_until(date).try_into().unwrap_or_default())
    };
    header("retry-after-ms")
        .and_then(|milliseconds| duration(milliseconds, 1000.0))
        .or_else(|| header("retry-after").and_then(|value| duration(value, 1.0).or(until(value))))
}

/// Gemini sends no header, and gives its wait in the error, as in `"retryDelay": "2.5s"`.
pub(super) fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let now = "2026-12-25T12:00:00Z".parse().unwrap();
        for (name, value, milliseconds) in [
            ("retry-after", "2", Some(2000)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "Fri, 25 Dec 2026 12:00:30 GMT", Some(30_000)),
            ("retry-after", "Fri, 25 Dec 2026 11:00:00 GMT", Some(0)),
            ("retry-after", "-1", None),
            ("retry-after", "NaN", None),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            assert_eq!(
                retry_after(&headers, now),
                milliseconds.map(Duration::from_millis)
            );
        }
    }

    #[test]
    fn a_long_wait_is_reported_instead_of_sat_out() {
        let wait = Some(Duration::from_secs(300));
        let error = ModelError::RateLimited {
            host: "h".into(),
            said: "slow".into(),
            wait,
        };

        assert_eq!(Retries::default().after(&error), None);
        assert!(error.to_string().ends_with("try again in 5 minutes"));
    }
}
