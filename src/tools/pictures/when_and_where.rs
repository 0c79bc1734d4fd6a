//! What a row tells the model of when and where its picture is from.

use jiff::tz::TimeZone;

use crate::{
    base::text::local_time,
    sight::keepsakes::{Circumstances, Keepsake, MatchedDate},
    tools::Context,
};

const MOST_DATES: usize = 3;

/// For a search that found nothing, since GeoNames has one name for each town.
pub fn place_hint(context: &Context, query: &str) -> Option<String> {
    let hint = "If it names a place, try its English or local name, or its region or country.";
    let is_for_model = matches!(context.origin, crate::tools::Origin::Model { .. });
    (is_for_model && context.caller.owner().is_ok() && !query.trim().is_empty())
        .then(|| hint.to_owned())
}

/// Clauses that go on the end of the row. It is empty if nothing is known.
pub fn clauses(keepsake: &Keepsake, known: &Circumstances, zone: &TimeZone) -> String {
    let mut clauses = Vec::new();
    // In the computer's zone, it reads as the camera's clock did.
    let taken = known
        .taken
        .map(local_time)
        .filter(|taken| *taken != keepsake.time_in(zone));
    clauses.extend(taken.map(|taken| format!("taken {taken}")));
    clauses.extend(
        known
            .place
            .iter()
            .map(|place| format!("taken in or near {place}")),
    );
    if !known.printed.is_empty() {
        let dates = known.printed.iter().take(MOST_DATES);
        let dates =
            dates.map(|days| Vec::from_iter(days.iter().map(ToString::to_string)).join(" or "));
        let more = known.printed.len().saturating_sub(MOST_DATES);
        let more = (more > 0).then(|| format!("{more} more"));
        clauses.push(format!(
            "printed date: {}",
            Vec::from_iter(dates.chain(more)).join(", ")
        ));
    }
    clauses.extend(known.matched.map(|matched| {
        let date = match matched {
            MatchedDate::Printed => "its printed date",
            MatchedDate::Taken => "when it was taken",
            MatchedDate::Kept => "when it was kept or filed",
        };
        format!("matched by {date}")
    }));
    String::from_iter(clauses.iter().flat_map(|clause| ["; ", clause]))
}
