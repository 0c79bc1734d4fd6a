//! Keeping, describing anew and forgetting.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Transaction, params};

use super::{Description, Keepsake, Keepsakes, by_id, keywords::Index};
use crate::{
    base::{
        access::{Asker, Audience, Owner},
        blocking::blocking,
        store::Result,
    },
    engines::picture::Picture,
    people::{
        audit::{self, AuditId, Outcome},
        history,
    },
};

pub struct Save {
    pub picture: Picture,
    pub description: Description,
    pub audience: Audience,
    pub at: Timestamp,
    pub audit_row: AuditId,
}

impl Keepsakes {
    /// Stores the picture, and returns the row as it was read back: that is the receipt. It can be
    /// found by its description at once, and by its content once it is indexed.
    pub async fn keep(&self, _: Owner, save: Save) -> Result<Keepsake> {
        let Save {
            picture,
            description,
            audience,
            at,
            audit_row,
        } = save;
        let (originals, original) = (self.originals.clone(), picture.clone());
        let staged = blocking(move || originals.stage(original.original())).await?;
        let originals = self.originals.clone();
        let kept = self.store.write_durably(move |tx| {
            // Placed under the write lock, so that a concurrent forget cannot remove it.
            let file = format!("{}.{}", picture.hash(), picture.extension());
            originals.place(staged, &file)?;
            let ((width, height), taken) = (
                picture.upright_size(),
                picture.taken_at().map(Timestamp::as_second),
            );
            tx.execute(
                "INSERT OR IGNORE INTO pictures (file, width, height, taken) VALUES (?, ?, ?, ?)",
                params![file, width, height, taken],
            )?;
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
            Ok(keepsake)
        });
        let kept = kept.await?;
        self.saved.notify_one();
        Ok(kept)
    }

    /// Whether the picture with this hash is already kept under this file name.
    pub async fn has(&self, _: Owner, hash: String, name: String) -> Result<bool> {
        let find = "SELECT 1 FROM pictures JOIN keepsakes ON picture = pictures.id
                    WHERE file > ?1 || '.' AND file < ?1 || '/' AND name = ?2";
        self.store
            .read(move |db| Ok(db.prepare_cached(find)?.exists([hash, name])?))
            .await
    }

    /// Replaces a save's words, leaving no trace of the old ones.
    pub async fn describe(&self, owner: Owner, id: i64, description: Description) -> Result<()> {
        let originals = self.originals.clone();
        let described = self.store.write_durably(move |tx| {
            let Description { about, note, kind } = &description;
            tx.execute(
                "UPDATE keepsakes SET about = ?, note = ?, kind = ? WHERE id = ?",
                params![about, note, kind, id],
            )?;
            let Some(keepsake) = by_id(tx, &originals, id)? else {
                return Ok(());
            };
            index_description(tx, &keepsake)?;
            audit::erase_arguments(tx, id)?;
            audit::record(
                tx,
                Asker::Owner(owner),
                "describe",
                &id.to_string(),
                Outcome::Done,
            )
            .map(drop)
        });
        described.await?;
        self.store.scrub().await
    }

    /// Erases a save, and its picture if no other save holds it. `false` if there is no such id.
    pub async fn forget(&self, owner: Owner, id: i64) -> Result<bool> {
        let was_there = self.remove(owner, id, "forget").await?;
        if was_there {
            self.store.scrub().await?;
        }
        Ok(was_there)
    }

    /// Removes a save that was only just made. No backup can hold it, so the backups stay.
    pub async fn take_back(&self, owner: Owner, id: i64) -> Result<()> {
        self.remove(owner, id, audit::TAKE_BACK).await.map(drop)
    }

    async fn remove(&self, owner: Owner, id: i64, audited_as: &'static str) -> Result<bool> {
        let erased = self.store.write_durably(move |tx| {
            let picture = erase_save(tx, id)?;
            let outcome = picture.map_or(Outcome::NotFound, |_| Outcome::Done);
            audit::record(
                tx,
                Asker::Owner(owner),
                audited_as,
                &id.to_string(),
                outcome,
            )?;
            picture
                .map(|picture| erase_if_unused(tx, picture))
                .transpose()
        });
        let Some(unused_file) = erased.await? else {
            return Ok(false);
        };
        // The rows go first: a crash in between leaves a spare file, never a row without one.
        if let Some(file) = unused_file {
            let originals = self.originals.clone();
            let removed = self.store.write(move |tx| {
                let was_kept_again = tx
                    .prepare("SELECT 1 FROM pictures WHERE file = ?")?
                    .exists([&file])?;
                Ok(if was_kept_again {
                    Ok(())
                } else {
                    originals.remove(&file)
                }?)
            });
            removed.await?;
        }
        Ok(true)
    }
}

/// Erases a save and its words, and returns its picture. `None` if there is no such save.
pub(super) fn erase_save(tx: &Transaction, id: i64) -> Result<Option<i64>> {
    Index::Described.set(tx, id, "")?;
    audit::erase_arguments(tx, id)?;
    let erase = "DELETE FROM keepsakes WHERE id = ? RETURNING picture";
    Ok(tx.query_row(erase, [id], |row| row.get(0)).optional()?)
}

/// Erases a picture that no save holds, with all that was learned from it, and returns its file.
pub(super) fn erase_if_unused(tx: &Transaction, picture: i64) -> Result<Option<String>> {
    let erase = "DELETE FROM pictures WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM keepsakes WHERE picture = ?1)
                 RETURNING file";
    let file: Option<String> = tx
        .query_row(erase, [picture], |row| row.get(0))
        .optional()?;
    if let Some(file) = &file {
        Index::Printed.set(tx, picture, "")?;
        history::erase_picture(tx, file.split('.').next().unwrap_or_default())?;
    }
    Ok(file)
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
