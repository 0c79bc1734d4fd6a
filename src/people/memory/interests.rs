//! What a person's own photos were of, and what follows when a subject recurs.
//!
//! A photo leaves one entry of a fixed list, and this code writes every sentence about it. So no
//! text in a picture can reach a memory, even if the model obeys it.

use std::{cmp::Reverse, collections::BTreeSet, fmt};

use jiff::Timestamp;
use rusqlite::{Connection, Transaction, params};
use serde::Serialize;

use super::{
    IN_VIEW, Viewpoint,
    observations::{self, Draft},
    queue, recall,
    summaries::Summary,
};
use crate::{
    base::{
        access::{Circle, MessageId},
        store::{self, Result},
        text::counted,
    },
    people::{
        history::DAY,
        said::{BY_PHOTOS, Said},
    },
};

const INFERRED: &str = "(inferred from their photos)";

const KEPT_SECONDS: i64 = 90 * DAY;
const IN_FOCUS_SECONDS: i64 = 14 * DAY;
const MOST_IN_FOCUS: usize = 4;
/// The profile hears of an interest after this many photos, or after photos on this many days.
const FOR_PROFILE: (u32, u32) = (3, 2);
const DAYS_FOR_AN_OBSERVATION: u32 = 3;

#[derive(Serialize)]
pub struct Interest {
    pub subject: String,
    pub photos: u32,
    pub days: u32,
}

/// One photo, as it is counted.
pub struct Sighting {
    pub subject: String,
    pub hash: String,
    pub at: Timestamp,
    pub message: Option<MessageId>,
}

impl Interest {
    pub fn is_named_in(&self, text: &str) -> bool {
        let held = recall::distinct_terms(text);
        recall::distinct_terms(&self.subject)
            .iter()
            .any(|term| held.contains(term))
    }

    pub fn recurs(&self) -> bool {
        self.photos >= FOR_PROFILE.0 || self.days >= FOR_PROFILE.1
    }
}

impl fmt::Display for Interest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let photos = counted(self.photos as usize, "photo");
        match self.days {
            1 => write!(formatter, "{} ({photos})", self.subject),
            days => write!(formatter, "{} ({photos} on {days} days)", self.subject),
        }
    }
}

/// The latest comes first.
pub fn all(db: &Connection, viewpoint: &Viewpoint) -> Result<Vec<Interest>> {
    since(db, viewpoint, i64::MIN)
}

fn since(db: &Connection, viewpoint: &Viewpoint, time: i64) -> Result<Vec<Interest>> {
    let (person, circles) = viewpoint.parameters();
    let mut query = db.prepare_cached(&format!(
        "SELECT interest, count(*), count(DISTINCT date(at, 'unixepoch', 'localtime'))
         FROM (SELECT interest, min(at) AS at, max(rowid) AS latest FROM photo_interests
               WHERE {IN_VIEW} AND at > ?3 GROUP BY interest, hash_start)
         GROUP BY interest ORDER BY max(latest) DESC"
    ))?;
    let rows = query.query_map((person, circles, time), |row| {
        Ok(Interest {
            subject: row.get(0)?,
            photos: row.get(1)?,
            days: row.get(2)?,
        })
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

fn one(db: &Connection, viewpoint: &Viewpoint, subject: &str) -> Result<Option<Interest>> {
    let mut all = all(db, viewpoint)?.into_iter();
    Ok(all.find(|interest| interest.subject == subject))
}

/// The focus from their words, then the subject of their latest photo and the most frequent others.
pub fn focus(db: &Connection, viewpoint: &Viewpoint) -> Result<String> {
    let mut recent = since(db, viewpoint, store::now() - IN_FOCUS_SECONDS)?;
    if let Some(earlier) = recent.get_mut(1..) {
        earlier.sort_by_key(|interest| Reverse(interest.photos));
    }
    let named = Vec::from_iter(recent.iter().take(MOST_IN_FOCUS).map(Interest::to_string));
    let photos = match (named.join(", "), recent.len() - named.len()) {
        (none, _) if none.is_empty() => none,
        (named, 0) => format!("Lately sent photos of {named}."),
        (named, more) => format!("Lately sent photos of {named}, and {more} more."),
    };
    let mut parts = vec![Summary::Focus.read(db, viewpoint)?, photos];
    parts.retain(|part| !part.is_empty());
    Ok(parts.join(" · "))
}

/// Counts a photo. Returns whether its subject has just begun to recur.
pub fn record(tx: &Transaction, person: &str, circle: &str, seen: &Sighting) -> Result<bool> {
    let (viewpoint, subject) = (Viewpoint::writing_to(person, circle), &seen.subject);
    let recurred = one(tx, &viewpoint, subject)?.is_some_and(|it| it.recurs());
    tx.execute(
        "INSERT OR IGNORE INTO photo_interests VALUES (?, ?, substr(?, 1, 16), ?, ?, ?)",
        params![
            person,
            circle,
            seen.hash,
            subject,
            seen.at.as_second(),
            seen.message.map(String::from)
        ],
    )?;
    let Some(interest) = one(tx, &viewpoint, subject)? else {
        return Ok(false);
    };
    let draft = Draft {
        text: inference(subject),
        tags: vec![subject.clone()],
        source: Said::typed(BY_PHOTOS),
    };
    if interest.days >= DAYS_FOR_AN_OBSERVATION
        && !was_ever_noted(tx, &viewpoint, subject)?
        && observations::has_room(tx, person, &draft)?
    {
        observations::insert(tx, person, circle, &draft)?;
    }
    Ok(interest.recurs() && !recurred)
}

fn inference(subject: &str) -> String {
    format!("Seems interested in {subject} {INFERRED}")
}

/// What they said of a subject outranks a guess, and a guess that was retired stays so.
fn was_ever_noted(db: &Connection, viewpoint: &Viewpoint, subject: &str) -> Result<bool> {
    let texts = format!(
        "WITH own AS (SELECT id, text FROM observations WHERE {IN_VIEW})
         SELECT text FROM own UNION ALL
         SELECT text FROM earlier_versions WHERE observation IN (SELECT id FROM own)"
    );
    let texts: Vec<String> = store::column(db, &texts, viewpoint.parameters())?;
    let wanted = recall::distinct_terms(subject);
    // Every inference holds the word "photos", so only its own subject counts.
    let mentions = |text: &String| match text.ends_with(INFERRED) {
        true => *text == inference(subject),
        false => {
            let held = recall::distinct_terms(text);
            wanted.iter().all(|term| held.contains(term))
        }
    };
    Ok(texts.iter().any(mentions))
}

/// Takes back a deleted message's photos, with what rested on them. Returns whose they were.
pub fn withdraw(tx: &Transaction, message: MessageId) -> Result<BTreeSet<String>> {
    let (key, mut people) = (message.to_string(), BTreeSet::new());
    let mut held = tx.prepare_cached(
        "SELECT DISTINCT person, interest FROM photo_interests WHERE message = ?",
    )?;
    let held = held.query_map([&key], |row| row.try_into())?;
    for (person, subject) in held.collect::<rusqlite::Result<Vec<(String, String)>>>()? {
        let everywhere = Viewpoint::writing_to(&person, &Circle::Private.key());
        let recurred = one(tx, &everywhere, &subject)?.is_some_and(|it| it.recurs());
        let remove = "DELETE FROM photo_interests WHERE message = ? AND interest = ?";
        tx.execute(remove, [&key, &subject])?;
        let left = one(tx, &everywhere, &subject)?;
        if recurred && !left.as_ref().is_some_and(Interest::recurs) {
            queue::rebuild_profile(tx, &person)?;
        }
        if left.is_none_or(|it| it.days < DAYS_FOR_AN_OBSERVATION) {
            let erase = "DELETE FROM observations WHERE person = ? AND text = ? AND source = ?";
            tx.execute(erase, params![person, inference(&subject), BY_PHOTOS])?;
        }
        people.insert(person);
    }
    Ok(people)
}

/// Erases the count of one subject, and what was inferred from it.
pub fn erase_subject(tx: &Transaction, person: &str, subject: &str) -> Result<()> {
    tx.execute(
        "DELETE FROM photo_interests WHERE person = ? AND interest = ?",
        [person, subject],
    )?;
    let inferred = "DELETE FROM observations WHERE person = ? AND text = ?";
    tx.execute(inferred, [person, &inference(subject)])?;
    Ok(())
}

/// Erases the counts of the subjects that a fact names, since they could bring it back.
pub fn erase_those_named_by(tx: &Transaction, person: &str, fact: i64) -> Result<()> {
    let text: Vec<String> =
        store::column(tx, "SELECT text FROM observations WHERE id = ?", [fact])?;
    let (text, everywhere) = (
        text.concat(),
        Viewpoint::writing_to(person, &Circle::Private.key()),
    );
    for interest in all(tx, &everywhere)? {
        if interest.is_named_in(&text.replace(INFERRED, "")) {
            let erase = "DELETE FROM photo_interests WHERE person = ? AND interest = ?";
            tx.execute(erase, [person, &interest.subject])?;
        }
    }
    Ok(())
}

/// Erases the count of their photos. Returns whether there was any.
pub fn erase_counts(tx: &Transaction, person: &str) -> Result<bool> {
    Ok(tx.execute("DELETE FROM photo_interests WHERE person = ?", [person])? > 0)
}

/// Erases all that was learned from their photos, and the profile, which may repeat it.
pub fn erase_person(tx: &Transaction, person: &str) -> Result<()> {
    let inferred = "DELETE FROM observations WHERE person = ? AND source = ?";
    let were_inferred = tx.execute(inferred, [person, BY_PHOTOS])? > 0;
    if erase_counts(tx, person)? || were_inferred {
        queue::rebuild_profile(tx, person)?;
    }
    Ok(())
}

pub fn expire(tx: &Transaction, now: i64) -> Result<()> {
    let expired = "DELETE FROM photo_interests WHERE at <= ?";
    tx.prepare_cached(expired)?.execute([now - KEPT_SECONDS])?;
    Ok(())
}
