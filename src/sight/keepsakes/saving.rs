//! Keeping a picture.

use jiff::Timestamp;
use rusqlite::{Connection, Transaction, params};

use super::{
    Description, Keepsake, Keepsakes, by_id,
    finding::{dates, keywords::Index, survey},
};
use crate::{
    base::{
        access::{Audience, Owner},
        blocking::blocking,
        store::{self, Result},
    },
    engines::picture::Picture,
    people::{
        audit::{self, AuditId},
        writes::{WriteScope, Written},
    },
};

pub struct Save {
    pub picture: Picture,
    pub description: Description,
    pub audience: Audience,
    pub at: Timestamp,
    pub audit_row: AuditId,
    pub scope: Option<WriteScope>,
}

impl Keepsakes {
    /// Stores the picture, and returns the row as it was read back: that is the receipt. It can be
    /// found by its description at once, and by its content once it is indexed. An exchange keeps a picture
    /// once, so it may return an earlier save, with that save's description.
    pub async fn keep(&self, _: Owner, save: Save) -> Result<Keepsake> {
        let Save {
            picture,
            description,
            audience,
            at,
            audit_row,
            scope,
        } = save;
        let (originals, original) = (self.originals.clone(), picture.clone());
        let staged = blocking(move || originals.stage(original.original())).await?;
        let originals = self.originals.clone();
        let kept = self.store.write_durably(move |tx| {
            // Placed under the write lock, so that a concurrent forget cannot remove it.
            let file = format!("{}.{}", picture.hash(), picture.extension());
            if let Some(scope) = scope {
                let own =
                    "SELECT keepsakes.id FROM writes JOIN keepsakes ON keepsakes.id = keepsake
                           JOIN pictures ON pictures.id = picture WHERE exchange = ? AND file = ?";
                if let Some(id) = store::column(tx, own, params![scope.exchange, file])?.pop()
                    && let Some(earlier) = by_id(tx, &originals, id)?
                {
                    audit::finish_with_keepsake(tx, audit_row, id)?;
                    audit::drop_arguments(tx, audit_row)?;
                    return Ok(earlier);
                }
            }
            originals.place(staged, &file)?;
            let taken = picture.taken_at().or(dates::in_name(picture.name()));
            let ((width, height), taken) =
                (picture.upright_size(), taken.map(Timestamp::as_second));
            tx.execute(
                "INSERT OR IGNORE INTO pictures (file, width, height, taken) VALUES (?, ?, ?, ?)",
                params![file, width, height, taken],
            )?;
            if picture.location().is_some() {
                survey::enqueue(tx, &file)?;
            }
            let channel = match audience {
                Audience::Channel(channel) => Some(channel.to_string()),
                Audience::OwnerAlone => None,
            };
            let Description { about, note, kind } = &description;
            tx.execute(
                "INSERT INTO keepsakes (picture, name, about, note, kind, channel, at)
                 SELECT id, ?, ?, ?, ?, ?, ? FROM pictures WHERE file = ?",
                params![
                    picture.name(),
                    about,
                    note,
                    kind,
                    channel,
                    at.as_second(),
                    file
                ],
            )?;
            let keepsake = by_id(tx, &originals, tx.last_insert_rowid())?;
            let keepsake = keepsake.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
            index_description(tx, &keepsake)?;
            audit::finish_with_keepsake(tx, audit_row, keepsake.id)?;
            if let Some(scope) = scope {
                scope.note(tx, Written::Keepsake(keepsake.id))?;
            }
            Ok(keepsake)
        });
        let kept = kept.await?;
        self.saved.notify_one();
        self.located.notify_one();
        Ok(kept)
    }
}

/// A save's description, while it is kept.
pub fn description_of(db: &Connection, id: i64) -> Result<Option<String>> {
    Ok(store::column(db, "SELECT about FROM keepsakes WHERE id = ?", [id])?.pop())
}

pub(super) fn index_description(tx: &Transaction, keepsake: &Keepsake) -> Result<()> {
    let Description { about, note, kind } = &keepsake.description;
    let stem = keepsake
        .name
        .rsplit_once('.')
        .map_or(&*keepsake.name, |(stem, _)| stem);
    let parts = [Some(&**about), note.as_deref(), kind.as_deref(), Some(stem)];
    Index::Described.set(
        tx,
        keepsake.id,
        &parts.into_iter().flatten().collect::<Vec<_>>().join("\n"),
    )
}
