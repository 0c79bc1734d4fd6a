//! Keeps a list of pictures usable for the next question.
//!
//! The history holds only its numbers. The rows are read again, so a forgotten picture has none.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{
    app::services::Services,
    base::{access::Caller, fence, store, text::regex},
    people::{history::PastTurn, time_zones},
    sight::keepsakes::{Listed, Numbers},
    tools::{ListPictures, advice_on_figures},
};

const LISTED: &str = "Listed kept pictures";
const SOURCE: &str = "the kept pictures that you listed for their last question";
const MOST_ROWS: usize = 100;
/// The printed text of the rows takes a character for every four tokens of the context, up to this.
const MOST_CHARACTERS: usize = 20_000;
/// In less than this, a row could not hold a date and a total.
const FEWEST_CHARACTERS_A_ROW: usize = 100;

static RECEIPT: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"\({LISTED} ([#\d–, ]+)\)")));

pub fn receipt(ids: &[i64]) -> Option<String> {
    (!ids.is_empty()).then(|| format!("{LISTED} {}", Numbers::of(ids.iter().copied())))
}

/// What the asker's last turn listed, as fenced text and as rows, as far as it may be shown here.
/// Both are empty if that is nothing.
pub async fn rows_again(
    services: &Services,
    caller: Caller,
    message: &str,
    history: &[PastTurn],
) -> store::Result<(String, Vec<Listed>)> {
    let asker = caller.asker.key();
    let last = history.iter().rfind(|turn| turn.person == asker);
    let listed = last.filter(|turn| turn.answer.contains(LISTED));
    let numbers =
        listed.and_then(|turn| Numbers::parse(&RECEIPT.captures_iter(&turn.answer).last()?[1]));
    let (Some(numbers), Ok(model)) = (numbers, services.model()) else {
        return Ok(Default::default());
    };
    let characters = (model.known_capabilities().context_tokens as usize / 4).min(MOST_CHARACTERS);
    let (mut ids, _) = services.keepsakes.numbered(caller, numbers).await?;
    let all = ids.len();
    ids.truncate(MOST_ROWS.min(characters / FEWEST_CHARACTERS_A_ROW));
    let rows = services.keepsakes.listed(caller, ids).await?;
    if rows.is_empty() {
        return Ok(Default::default());
    }
    let zone = services
        .store
        .read(move |db| time_zones::of(db, &asker))
        .await?;
    let mut text = fence::untrusted(
        SOURCE,
        &ListPictures::lines(&rows, message, characters, &zone),
    );
    if rows.len() < all {
        text += &format!(
            "\n(These are {} of {all}; list_pictures has the rest.)",
            rows.len()
        );
    }
    if let Some(advice) = advice_on_figures(&rows, model.known_capabilities().vision) {
        text += &format!("\n({advice})");
    }
    Ok((text, rows))
}
