//! When and where a save's picture is from, as far as the asker may know.

use jiff::Timestamp;
use rusqlite::Connection;

use super::{
    dates::{self, Readings},
    keywords::Index,
    period::Period,
    places,
};
use crate::{
    base::{
        access::Caller,
        store::{Result, column},
    },
    engines::places::Place,
    sight::keepsakes::{Keepsake, Keepsakes},
};

#[derive(Clone, Default)]
pub struct Circumstances {
    /// It and the place come from EXIF, so only the owner gets them, and only in private.
    pub taken: Option<Timestamp>,
    pub place: Option<Place>,
    /// Those in the period that was asked for come first.
    pub printed: Vec<Readings>,
    /// Why it is in that period.
    pub matched: Option<MatchedDate>,
}

#[derive(Clone, Copy)]
pub enum MatchedDate {
    Printed,
    Taken,
    Kept,
}

impl Circumstances {
    pub(super) fn read(
        db: &Connection,
        caller: Caller,
        keepsake: &Keepsake,
        text: Option<&str>,
    ) -> Result<Self> {
        let mut known = Self {
            printed: text.map(dates::printed_in).unwrap_or_default(),
            ..Self::default()
        };
        if let Ok(owner) = caller.owner_in_private() {
            let taken = "SELECT taken FROM pictures WHERE id = ? AND taken NOT NULL";
            let taken = column(db, taken, [keepsake.picture])?.pop();
            known.taken = taken.and_then(|it| Timestamp::from_second(it).ok());
            known.place = places::of_picture(db, owner, keepsake.picture)?;
        }
        Ok(known)
    }

    /// Notes which of its dates put it in `period`.
    pub fn found_in(&mut self, period: &Period) {
        let days = period.days();
        let is_in =
            |readings: &Readings| readings.iter().any(|day| days.contains(&day.to_string()));
        self.printed.sort_by_key(|readings| !is_in(readings));
        self.matched = Some(match self.taken {
            _ if self.printed.first().is_some_and(is_in) => MatchedDate::Printed,
            Some(taken) if period.camera_seconds().contains(&taken.as_second()) => {
                MatchedDate::Taken
            }
            _ => MatchedDate::Kept,
        });
    }
}

/// `None` until the picture has been read. It is empty if that holds no text.
pub(super) fn text_as_read(db: &Connection, picture: i64) -> Result<Option<String>> {
    let mut was_read = db.prepare_cached("SELECT 1 FROM pictures WHERE id = ? AND reader != ''")?;
    Ok(match Index::Printed.text(db, picture)? {
        None => was_read.exists([picture])?.then(String::new),
        text => text,
    })
}

impl Keepsakes {
    /// `text` is what was read in its picture.
    pub async fn circumstances(
        &self,
        caller: Caller,
        keepsake: Keepsake,
        text: Option<String>,
    ) -> Result<Circumstances> {
        let read =
            move |db: &Connection| Circumstances::read(db, caller, &keepsake, text.as_deref());
        self.store.read(read).await
    }
}
