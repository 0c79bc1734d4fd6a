//! Each person's time zone. It is a named one, since an offset is wrong for half of the year.

use jiff::{
    Timestamp, ZonedDateTime,
    tz::{self, TimeZone},
};
use rusqlite::{Connection, Transaction, params};

use crate::base::{
    access::{Asker, ExchangeId},
    store::{Result, Store, column},
    text::{quoted, unquoted},
};

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a time zone that I know; give a name such as Europe/Berlin, or none")]
pub struct UnknownZone(String);

/// Every zone that is named after a place, and UTC.
pub fn names() -> impl Iterator<Item = String> {
    let all = tz::db().available().map(|name| name.to_string());
    all.filter(|name| name == "UTC" || (name.contains('/') && !name.starts_with("Etc/")))
}

/// The name of the zone that is typed whole or by its city. `None` for "none".
pub fn parse(typed: &str) -> std::result::Result<Option<String>, UnknownZone> {
    let wanted = unquoted(typed).replace(' ', "_").to_lowercase();
    if wanted == "none" {
        return Ok(None);
    }
    let city = format!("/{wanted}");
    let whole = names().find(|name| name.to_lowercase() == wanted);
    let found = whole.or_else(|| names().find(|name| name.to_lowercase().ends_with(&city)));
    found.map(Some).ok_or_else(|| UnknownZone(quoted(typed)))
}

pub fn name_of(db: &Connection, person: &str) -> Result<Option<String>> {
    let read = "SELECT time_zone FROM people WHERE person = ? AND time_zone NOT NULL";
    Ok(column(db, read, [person])?.pop())
}

/// Their own zone, or else the computer's.
pub fn of(db: &Connection, person: &str) -> Result<TimeZone> {
    Ok(own(db, person)?.unwrap_or_else(TimeZone::system))
}

fn own(db: &Connection, person: &str) -> Result<Option<TimeZone>> {
    Ok(name_of(db, person)?.and_then(|name| TimeZone::get(&name).ok()))
}

/// The clock on which a person's times are read and written.
pub struct OwnClock {
    /// `None` if they go by the computer's.
    pub zone: Option<TimeZone>,
    pub now: ZonedDateTime,
}

impl OwnClock {
    pub async fn of(store: &Store, asker: Asker) -> Result<Self> {
        let zone = store.read(move |db| own(db, &asker.key())).await?;
        let now = Timestamp::now().to_zoned_datetime(zone.clone().unwrap_or_else(TimeZone::system));
        Ok(Self { zone, now })
    }

    /// The computer's zone is the owner's unless they chose another, but a guest may be anywhere.
    pub fn known_zone(&self, asker: Asker) -> Option<&TimeZone> {
        (self.zone.is_some() || matches!(asker, Asker::Owner(_))).then(|| self.now.time_zone())
    }
}

/// `name` comes from [`parse`]. Returns a sentence that says what was done.
pub fn set(tx: &Transaction, person: &str, name: Option<&str>) -> Result<String> {
    tx.execute(
        "INSERT INTO people (person, time_zone) VALUES (?1, ?2)
         ON CONFLICT DO UPDATE SET time_zone = ?2",
        params![person, name],
    )?;
    Ok(format!("{}.", in_words(name)))
}

pub fn in_words(name: Option<&str>) -> String {
    let name = name.unwrap_or("my computer's");
    format!("Your time zone is {name}; earlier reminders have not moved")
}

/// Whether to ask for a person's zone. It is true throughout one exchange, and never again.
pub async fn may_ask(store: &Store, asker: Asker, exchange: ExchangeId) -> Result<bool> {
    let ask = "INSERT INTO people (person, zone_asked_in) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET zone_asked_in = coalesce(zone_asked_in, ?2)
               RETURNING zone_asked_in = ?2";
    let asked = move |tx: &Transaction| {
        Ok(tx.query_row(ask, params![asker.key(), exchange], |row| row.get(0))?)
    };
    store.write(asked).await
}

pub fn erase_person(tx: &Transaction, person: &str) -> Result<()> {
    let erase = "UPDATE people SET time_zone = NULL, zone_asked_in = NULL WHERE person = ?";
    tx.execute(erase, [person])?;
    Ok(())
}
