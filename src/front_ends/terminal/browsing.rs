//! `/pictures`, `/recall` and `/memory`: what she keeps, as rows of a label and a value.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use jiff::tz::TimeZone;
use regex_lite::Regex;

use crate::{
    app::services::Services,
    base::{
        access::identity::terminal_caller,
        text::{local_time, one_line, regex, unquoted},
    },
    engines::inference::Patience,
    sight::keepsakes::{Keepsake, Listed, MatchedDate},
    tools::{
        Context, ListArguments, ListPictures, ListedPage, NONE_SAVED, RecallArguments, RecallImage,
    },
};

const ROWS_A_PAGE: usize = 10;
const MOST_RECALLED: usize = 5;

static OPTION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)(?:^|\s)(from|to|album|page):"));

type Rows = Vec<(String, String)>;

pub async fn pictures(services: &Arc<Services>, typed: &str) -> Result<Rows> {
    let [query, from, to, album, page] =
        ["", "from", "to", "album", "page"].map(|name| option(typed, name));
    let arguments = ListArguments::new([query, from, to, album]).on_page(page.unwrap_or_default());
    let context = Context::for_person(services, terminal_caller());
    let page = ListPictures::page(&context, &arguments, ROWS_A_PAGE, Patience::Brief).await?;
    let mut rows = page_rows(&page, "page:");
    rows.extend(page.listing.caveat.map(remark));
    Ok(rows)
}

pub async fn recall(services: &Arc<Services>, typed: &str) -> Result<Rows> {
    let arguments = RecallArguments {
        query: option(typed, "").unwrap_or_default(),
        from: option(typed, "from"),
        to: option(typed, "to"),
        like_shared: None,
        nearest: None,
    };
    let context = Context::for_person(services, terminal_caller());
    let found = RecallImage::search(&context, arguments, MOST_RECALLED, Patience::Brief).await?;
    let summary = match (found.hits.len(), found.ranked.len()) {
        (0, _) if found.guesses.is_empty() => Some(NONE_SAVED.to_owned()),
        (0, _) => Some(format!("{NONE_SAVED} Those are only guesses.")),
        (shown, all) => (shown < all)
            .then(|| format!("These are the best {shown} of {all}; /pictures lists them all.")),
    };
    let zone = context.zone().await?;
    let shown = found.hits.iter().chain(&found.guesses);
    let mut rows = Vec::from_iter(shown.map(|hit| row(&hit.keepsake, "", &zone)));
    rows.extend(summary.into_iter().chain(found.caveat).map(remark));
    Ok(rows)
}

pub async fn memory(services: &Services) -> Result<Rows> {
    let stored = services.memory.all_in_view(terminal_caller()).await?;
    let mut rows = vec![
        ("profile".to_owned(), stored.profile),
        ("focus".to_owned(), stored.focus),
    ];
    rows.extend(stored.paused.then(|| remark("Paused.".to_owned())));
    rows.extend(
        stored
            .observations
            .iter()
            .flat_map(|record| record.lines())
            .map(remark),
    );
    rows.push(remark(
        "`magpie memory` corrects, pauses and erases it.".to_owned(),
    ));
    Ok(rows)
}

/// A row for each picture, and one that counts them. `option` is what goes before a page's number.
pub fn page_rows(page: &ListedPage, option: &str) -> Rows {
    let summary = match page.number + 1 {
        _ if page.rows.is_empty() && page.is_of_duplicates => ListPictures::NO_COPIES.to_owned(),
        _ if page.rows.is_empty() => NONE_SAVED.to_owned(),
        next if next <= page.pages => format!("{}; add {option}{next} for more", page.summary()),
        _ => page.summary(),
    };
    let rows = page
        .rows
        .iter()
        .map(|it| row(&it.keepsake, &particulars(it), &page.zone));
    let extras = page.extra_copies().map(|numbers| {
        let command = format!("magpie forget {}", numbers.as_argument());
        remark(format!("To keep only the first of each group: {command}"))
    });
    rows.chain([remark(summary)]).chain(extras).collect()
}

fn particulars(row: &Listed) -> String {
    let known = &row.circumstances;
    let mut parts = Vec::from_iter(row.albums.iter().map(|name| format!("[{name}]")));
    parts.extend(known.place.iter().map(|place| format!("near {place}")));
    parts.extend(match known.matched {
        Some(MatchedDate::Printed) => known.printed.first().map(|days| {
            format!(
                "printed {}",
                Vec::from_iter(days.iter().map(ToString::to_string)).join(" or ")
            )
        }),
        Some(MatchedDate::Taken) => known
            .taken
            .map(|taken| format!("taken {}", local_time(taken))),
        Some(MatchedDate::Kept) | None => None,
    });
    parts.extend(row.copy_of.map(|first| format!("a copy of #{first}")));
    String::from_iter(parts.iter().flat_map(|part| ["  ", part]))
}

fn row(keepsake: &Keepsake, particulars: &str, zone: &TimeZone) -> (String, String) {
    let (time, about) = (
        keepsake.time_in(zone),
        one_line(&keepsake.description.about),
    );
    (
        format!("#{}", keepsake.id),
        format!("{time}  {about}{particulars}  {}", keepsake.path.display()),
    )
}

fn remark(text: String) -> (String, String) {
    (String::new(), text)
}

/// The value of `name:`, which runs up to the next option. The empty name is for the words before any.
fn option(typed: &str, name: &str) -> Option<String> {
    let names = OPTION
        .captures_iter(typed)
        .map(|found| found[1].to_lowercase());
    let mut values = [String::new()]
        .into_iter()
        .chain(names)
        .zip(OPTION.split(typed));
    values
        .find(|(found, _)| found == name)
        .map(|(_, value)| unquoted(value).to_owned())
}
