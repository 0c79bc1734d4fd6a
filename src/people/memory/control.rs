//! A person's say over their own memory: to see, correct, export, pause and erase it.

use anyhow::ensure;
use rusqlite::Transaction;
use serde::Serialize;

use super::{
    Memory, MemoryState, Viewpoint,
    interests::{self, Interest},
    observations::{self, Draft, Observation},
    photos, queue, sources,
    summaries::Summary,
};
use crate::{
    base::{
        access::{Asker, Caller, Circle, Place},
        limits::NOTE_CHARACTERS,
        store::{Result, note_erasure},
        text::{local_time_in, one_line, quoted},
    },
    people::{
        audit::{self, Outcome},
        history, offers,
        reminders::{self, Reminder},
        said::{BY_CORRECTION, BY_PHOTOS, Said},
        time_zones, writes,
    },
};

/// All that is in view of one person's memory.
#[derive(Serialize)]
pub struct StoredMemory {
    pub paused: bool,
    pub learns_from_photos: bool,
    pub time_zone: Option<String>,
    pub profile: String,
    pub focus: String,
    /// What their own photos were of, latest first.
    pub photo_interests: Vec<Interest>,
    /// Newest first.
    pub observations: Vec<Record>,
    /// Only a private place has them in view.
    pub reminders: Vec<Reminder>,
}

#[derive(Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub observation: Observation,
    /// Write-back took it out of use. That can be undone.
    pub retired: bool,
    /// Newest first.
    pub earlier: Vec<Observation>,
}

pub enum Edit {
    Correct(i64, String),
    Undo(i64),
    /// With the messages that asked for this, which may name the fact.
    Forget(i64, Vec<Said>),
    /// Likewise, for a subject of their photos.
    ForgetInterest(String, Vec<Said>),
    Pause,
    Resume,
    /// Whether to learn from their photos. Turning it off erases what was learned from them.
    Photos(bool),
    /// A name from `time_zones::parse`.
    TimeZone(Option<String>),
    Erase,
}

impl StoredMemory {
    /// `None` while she learns from their photos and has seen none.
    pub fn about_photos(&self) -> Option<String> {
        let subjects = Vec::from_iter(self.photo_interests.iter().map(Interest::to_string));
        match self.learns_from_photos {
            true => (!subjects.is_empty()).then(|| subjects.join(", ")),
            false => Some("I do not learn from them.".to_owned()),
        }
    }
}

impl Record {
    /// The fact, and under it where it came from. Others' words in it are quoted.
    pub fn lines(&self) -> [String; 2] {
        let Observation {
            id,
            text,
            source,
            circle,
            time,
            zone,
            ..
        } = &self.observation;
        let place = match circle.split_once(':') {
            Some(("server", _)) => "in a server's open channel",
            Some(_) => "in a restricted channel",
            None => "in private",
        };
        let change = match (self.retired, self.earlier.first()) {
            (true, _) => " · no longer used; undo brings it back".to_owned(),
            (false, Some(earlier)) => {
                format!(" · was {}; undo brings that back", quoted(&earlier.text))
            }
            (false, None) => String::new(),
        };
        let origin = match source.as_str() {
            BY_PHOTOS => format!("inferred from {source}"),
            words => format!("from {}", quoted(words)),
        };
        [
            format!("#{id} {}", one_line(text)),
            format!("{}, {place}, {origin}{change}", local_time_in(*time, zone)),
        ]
    }
}

impl Memory {
    pub async fn all_in_view(&self, caller: Caller) -> Result<StoredMemory> {
        let viewpoint = Viewpoint::of(caller);
        self.store
            .read(move |db| {
                let mut all = db.prepare(&format!("SELECT * FROM observations WHERE {} ORDER BY id DESC", super::IN_VIEW))?;
                let mut earlier = db.prepare("SELECT observation AS id, * FROM earlier_versions WHERE observation = ? ORDER BY rowid DESC")?;
                let zone = time_zones::of(db, &viewpoint.person)?;
                let records = all.query_map(viewpoint.parameters(), |row| {
                    let observation = observations::read_row(row, &zone)?;
                    let earlier = earlier.query_map([observation.id], |row| observations::read_row(row, &zone))?.collect::<rusqlite::Result<_>>()?;
                    Ok(Record { observation, retired: row.get("is_retired")?, earlier })
                })?;
                let state = MemoryState::read(db, &viewpoint.person)?;
                Ok(StoredMemory {
                    paused: state.is_paused,
                    learns_from_photos: !state.ignores_photos,
                    time_zone: time_zones::name_of(db, &viewpoint.person)?,
                    photo_interests: interests::all(db, &viewpoint)?,
                    profile: Summary::Profile.read(db, &viewpoint)?,
                    focus: interests::focus(db, &viewpoint)?,
                    observations: records.collect::<rusqlite::Result<_>>()?,
                    reminders: match caller.place() {
                        Place::Private => reminders::of_person(db, &viewpoint.person)?,
                        Place::Shared => Vec::new(),
                    },
                })
            })
            .await
    }

    /// Carries out the person's own order, and returns a sentence that says what was done.
    pub async fn edit(&self, asker: Asker, edit: Edit) -> anyhow::Result<String> {
        if let Edit::Correct(_, text) = &edit {
            ensure!(
                !text.trim().is_empty(),
                "the corrected text is empty; give it, or forget the fact instead"
            );
            ensure!(
                text.trim().chars().count() <= NOTE_CHARACTERS,
                "a fact may have {NOTE_CHARACTERS} characters; shorten it"
            );
        }
        let erases = matches!(
            edit,
            Edit::Forget(..) | Edit::ForgetInterest(..) | Edit::Photos(false) | Edit::Erase
        );
        if let Edit::Erase = edit {
            history::Covered::Person(asker)
                .erase_bulk(&self.store)
                .await?;
        }
        let done = self.store.write_durably(move |tx| edit.apply(tx, asker));
        let done = done.await?.map_err(anyhow::Error::msg)?;
        if erases {
            return Ok(self.store.finish_erasures().await.report(&done));
        }
        // This is no erasure, so a log that is in use may wait for the hourly emptying.
        let _ = self.store.empty_log().await;
        Ok(done)
    }
}

impl Edit {
    fn apply(self, tx: &Transaction, asker: Asker) -> Result<std::result::Result<String, String>> {
        let person = asker.key();
        if let Self::Correct(id, _) | Self::Undo(id) | Self::Forget(id, _) = self
            && !observations::is_of(tx, id, &person)?
        {
            return Ok(Err(format!(
                "you have no fact #{id}; showing your memory lists their numbers"
            )));
        }
        tx.execute(
            "INSERT OR IGNORE INTO people (person) VALUES (?)",
            [&person],
        )?;
        let run = |statement: &str| tx.execute(statement, [&person]);
        if let Self::Correct(id, _) | Self::Forget(id, _) = self {
            interests::erase_those_named_by(tx, &person, id)?;
        }
        let sources = match self {
            Self::Correct(id, _) | Self::Undo(id) | Self::Forget(id, _) => {
                sources::of_fact(tx, id)?
            }
            _ => Vec::new(),
        };
        let done = match &self {
            // They typed it in private, so the correction is private, wherever the fact was
            // learned.
            Self::Correct(id, text) => {
                let draft = Draft {
                    text: text.trim().to_owned(),
                    tags: Vec::new(),
                    source: Said::typed(BY_CORRECTION),
                };
                if !observations::has_room(tx, &person, &draft)? {
                    return Ok(Err(observations::NoteError::Full.to_string()));
                }
                observations::rewrite(tx, *id, &Circle::Private.key(), &draft)?;
                format!("Corrected #{id}.")
            }
            Self::Undo(id) if !observations::undo(tx, *id)? => {
                return Ok(Err(format!("#{id} has no change to undo")));
            }
            Self::Undo(id) => format!("Undid the last change to #{id}."),
            Self::Forget(id, _) => {
                sources::erase_quotations(tx, &person, *id)?;
                tx.execute("DELETE FROM observations WHERE id = ?", [id])?;
                format!("Forgot #{id}.")
            }
            Self::ForgetInterest(subject, _) => {
                interests::erase_subject(tx, &person, subject)?;
                "Forgot that subject of your photos.".to_owned()
            }
            Self::Pause => {
                run("UPDATE people SET is_paused = 1 WHERE person = ?")?;
                run("DELETE FROM sayings WHERE person = ?")?;
                "Paused: I will neither learn about you nor use what I know until you resume."
                    .to_owned()
            }
            Self::Resume => {
                run("UPDATE people SET is_paused = 0 WHERE person = ?")?;
                "Your memory is in use again.".to_owned()
            }
            Self::Photos(true) => {
                run("UPDATE people SET ignores_photos = 0 WHERE person = ?")?;
                "I will learn your interests from the photos that you send.".to_owned()
            }
            Self::Photos(false) => {
                run("UPDATE people SET ignores_photos = 1 WHERE person = ?")?;
                photos::erase_person(tx, &person)?;
                interests::erase_person(tx, &person)?;
                note_erasure(tx, &person, None)?;
                "I will not learn from your photos, and have erased what I inferred from them."
                    .to_owned()
            }
            Self::TimeZone(name) => time_zones::set(tx, &person, name.as_deref())?,
            Self::Erase => {
                time_zones::erase_person(tx, &person)?;
                // Each erased fact and reminder is looked for among the writes, so these go first.
                writes::erase_person(tx, asker)?;
                run("DELETE FROM observations WHERE person = ?")?;
                run("DELETE FROM sayings WHERE person = ?")?;
                run("DELETE FROM summaries WHERE person = ?")?;
                interests::erase_counts(tx, &person)?;
                history::Covered::Person(asker).erase(tx)?;
                offers::erase_person(tx, asker)?;
                let reminders = match reminders::erase_person(tx, asker)? {
                    true => " your reminders,",
                    false => "",
                };
                format!("Erased your memory,{reminders} and your turns in every conversation.")
            }
        };
        // A waiting job could bring an old fact back, and a summary may repeat it.
        if let Self::Forget(_, asked) | Self::ForgetInterest(_, asked) = &self {
            sources::erase(tx, &person, &[&sources[..], asked].concat())?;
        }
        if let Self::Correct(..) | Self::Undo(_) | Self::Forget(..) | Self::ForgetInterest(..) =
            self
        {
            sources::dequeue(tx, &person, &sources)?;
            Summary::Focus.erase(tx, &person)?;
            queue::rebuild_profile(tx, &person)?;
        }
        if let Self::Forget(..) | Self::ForgetInterest(..) | Self::Erase = self {
            run("UPDATE people SET erasures = erasures + 1 WHERE person = ?")?;
            note_erasure(tx, &person, None)?;
            audit::erase_arguments_of(tx, &person, matches!(self, Self::Erase))?;
        }
        // The audit outlasts an erasure, so it does not name the zone.
        let recorded = match self {
            Self::TimeZone(_) => "Set a time zone.",
            _ => &done,
        };
        audit::record(tx, asker, "memory", recorded, Outcome::Done)?;
        Ok(Ok(done))
    }
}
