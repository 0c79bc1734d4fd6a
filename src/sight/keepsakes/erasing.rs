//! Forgetting a save, with its picture and all that was learned from it.

use std::{collections::HashSet, time::Duration};

use rusqlite::{OptionalExtension, Transaction};

use super::{
    Keepsake, Keepsakes, Numbers,
    finding::{keywords::Index, survey},
    hash_in,
    originals::Originals,
};
use crate::{
    base::{
        access::{Asker, Caller, Owner},
        store::{Erasure, IndexErasure, Json, Result, StoreError, column, note_erasure},
        text::shorten,
    },
    people::{
        audit::{self, Outcome},
        history,
    },
};

const BETWEEN_ERASURE_TRIES: Duration = Duration::from_secs(15);
const ALSO_REMOVED: &str = "Also removed from the captures";
const STILL_THERE: &str = "Still among the captures";

/// What becomes of a capture that has the bytes of an erased picture.
#[derive(Clone, Copy)]
enum IdenticalCaptures {
    Go,
    Stay,
}

impl Keepsakes {
    /// Erases these saves, and each picture that no other save holds. It returns a sentence that says
    /// so, and names the other saves that `caller` may know of.
    pub async fn forget(
        &self,
        caller: Caller,
        owner: Owner,
        ids: Vec<i64>,
    ) -> Result<(String, Erasure)> {
        self.erase(caller, owner, ids, IdenticalCaptures::Go).await
    }

    /// Undoes these saves. Of the identical captures, only one that the same message took goes too.
    pub async fn take_back(
        &self,
        caller: Caller,
        owner: Owner,
        ids: Vec<i64>,
        took_a_capture: bool,
    ) -> Result<String> {
        let mut removed = Vec::new();
        if let (true, Ok(in_private)) = (took_a_capture, caller.owner_in_private()) {
            // A save of a capture has that capture's name.
            for Keepsake { name, .. } in self.get(caller, ids.clone()).await? {
                if self.captures.forget(in_private, &name).await? {
                    removed.push(name);
                }
            }
        }
        let hashes = self.hashes_only_of(ids.clone()).await?;
        // If a capture cannot be read, the erasure below says so.
        let others = self.captures.copies(hashes).await.unwrap_or_default();
        let captures = match others.is_empty() {
            true => IdenticalCaptures::Go,
            false => IdenticalCaptures::Stay,
        };
        let (sentence, _) = self.erase(caller, owner, ids, captures).await?;
        Ok(sentence + &listed(ALSO_REMOVED, &removed) + &listed(STILL_THERE, &others))
    }

    async fn erase(
        &self,
        caller: Caller,
        owner: Owner,
        ids: Vec<i64>,
        captures: IdenticalCaptures,
    ) -> Result<(String, Erasure)> {
        let mut sentence = format!("Forgot {}.", Numbers::of(ids.clone()).named());
        let (asker, originals) = (Asker::Owner(owner), self.originals.clone());
        let erase = move |tx: &Transaction, id: i64| {
            let picture = erase_save(tx, id)?;
            let outcome = picture.map_or(Outcome::NotFound, |_| Outcome::Done);
            audit::record(tx, asker, "forget", &id.to_string(), outcome)?;
            if let Some(picture) = picture
                && let Some(file) = erase_if_unused(tx, picture)?
            {
                match captures {
                    IdenticalCaptures::Go => note_erasure(tx, &asker.key(), Some(&file))?,
                    // Any process that finds a noted file erases its captures too.
                    IdenticalCaptures::Stay => remove_if_unused(tx, &originals, &file)?,
                }
                return Ok(Vec::new());
            }
            column::<i64>(tx, "SELECT id FROM keepsakes WHERE picture = ?", [picture])
        };
        let close = move |tx: &Transaction| {
            audit::erase_edits(tx, None)?;
            // A note of its own, so that a file which cannot be removed does not hold up the rest.
            note_erasure(tx, &asker.key(), None)
        };
        let erasure = IndexErasure {
            indexes: Index::ALL_TABLES,
            rows: ids.len(),
        };
        let others = self.store.in_batches(ids, erasure, erase, close).await?;
        let others = self.get(caller, others.concat()).await?;
        if !others.is_empty() {
            let others = Numbers::of(others.iter().map(|it| it.id)).to_string();
            sentence += &format!(" A copy is still kept as {}.", shorten(&others, 200));
        }
        let (erasure, captures) = self.remove_files().await;
        sentence += &listed(ALSO_REMOVED, &captures);
        let erasure = erasure.and(self.store.finish_erasures().await);
        Ok((erasure.report(&sentence), erasure))
    }

    /// Whether forgetting these saves erases a capture too. It is true if a capture cannot be read.
    pub async fn takes_a_capture(&self, ids: Vec<i64>) -> Result<bool> {
        let copies = self.captures.copies(self.hashes_only_of(ids).await?).await;
        Ok(!copies.is_ok_and(|copies| copies.is_empty()))
    }

    /// The hashes of the pictures that these saves hold and no other does.
    async fn hashes_only_of(&self, ids: Vec<i64>) -> Result<HashSet<String>> {
        let unused = "WITH going AS (SELECT value FROM json_each(?)) SELECT file FROM pictures
             WHERE id IN (SELECT picture FROM keepsakes WHERE id IN going) AND NOT EXISTS
             (SELECT 1 FROM keepsakes WHERE picture = pictures.id AND +keepsakes.id NOT IN going)";
        let files = self
            .store
            .read(|db| column::<String>(db, unused, [Json(ids)]))
            .await?;
        let hashes = files.iter().filter_map(|file| hash_in(file));
        Ok(hashes.map(str::to_owned).collect())
    }

    pub async fn finish_erasures_for_ever(self) {
        loop {
            tokio::time::sleep(BETWEEN_ERASURE_TRIES).await;
            // Whoever asked for it has been told that it is unfinished.
            let _ = self.finish_erasures().await;
        }
    }

    /// Removes the files of forgotten pictures, and then finishes every erasure in the store.
    pub async fn finish_erasures(&self) -> Erasure {
        let (erasure, _) = self.remove_files().await;
        erasure.and(self.store.finish_erasures().await)
    }

    /// Also returns the names of the captures that were copies of them.
    async fn remove_files(&self) -> (Erasure, Vec<String>) {
        let noted = self.store.read(|db| {
            let mut noted = db.prepare_cached(
                "SELECT id, file FROM unfinished_erasures WHERE file IS NOT NULL",
            )?;
            let rows = noted.query_map([], |row| row.try_into())?;
            Ok(rows.collect::<rusqlite::Result<Vec<(i64, String)>>>()?)
        });
        let files = match noted.await {
            Ok(files) if files.is_empty() => return (Erasure::Finished, Vec::new()),
            Ok(files) => files,
            Err(error) => return (Erasure::Unfinished(error.to_string()), Vec::new()),
        };
        let hashes = files
            .iter()
            .filter_map(|(_, file)| hash_in(file))
            .map(str::to_owned);
        match self.captures.forget_copies(hashes.collect()).await {
            Ok(captures) => (self.remove_originals(files).await, captures),
            Err(cause) => {
                let reason = format!("a file in captures/ cannot be read or removed ({cause})");
                (Erasure::Unfinished(reason), Vec::new())
            }
        }
    }

    /// Each file comes with the id of its note.
    async fn remove_originals(&self, files: Vec<(i64, String)>) -> Erasure {
        let originals = self.originals.clone();
        let remove = move |tx: &Transaction, (note, file): (i64, String)| match remove_if_unused(
            tx, &originals, &file,
        ) {
            Ok(()) => {
                tx.prepare_cached("UPDATE unfinished_erasures SET file = NULL WHERE id = ?")?
                    .execute([note])?;
                Ok(Erasure::Finished)
            }
            Err(StoreError::Disk(cause)) => Ok(Erasure::Unfinished(format!(
                "a file in keepsakes/ cannot be removed ({cause})"
            ))),
            Err(other) => Err(other),
        };
        let removed = self
            .store
            .in_batches(files, IndexErasure::default(), remove, |_| Ok(()));
        match removed.await {
            Ok(each) => each.into_iter().fold(Erasure::Finished, Erasure::and),
            Err(error) => Erasure::Unfinished(error.to_string()),
        }
    }
}

/// A sentence to append, or nothing if there are no names.
fn listed(title: &str, names: &[String]) -> String {
    match names.is_empty() {
        true => String::new(),
        false => format!(" {title}: {}.", names.join(", ")),
    }
}

/// It may have been kept again since its rows were erased. The caller holds the write lock.
fn remove_if_unused(tx: &Transaction, originals: &Originals, file: &str) -> Result<()> {
    let is_used = tx
        .prepare_cached("SELECT 1 FROM pictures WHERE file = ?")?
        .exists([file])?;
    // A restored database could name any path here.
    if !is_used && hash_in(file).is_some() {
        originals.remove(file)?;
    }
    Ok(())
}

/// As [`remove_save`], and no import brings its picture back.
pub(super) fn erase_save(tx: &Transaction, id: i64) -> Result<Option<i64>> {
    let picture = remove_save(tx, id)?;
    let note = "INSERT OR IGNORE INTO forgotten_pictures SELECT substr(file, 1, 16) FROM pictures WHERE id = ?";
    tx.prepare_cached(note)?.execute([picture])?;
    Ok(picture)
}

/// Erases a save and its words, and returns its picture. `None` if there is no such save.
fn remove_save(tx: &Transaction, id: i64) -> Result<Option<i64>> {
    Index::Described.set(tx, id, "")?;
    audit::erase_arguments(tx, id)?;
    let erase = "DELETE FROM keepsakes WHERE id = ? RETURNING picture";
    Ok(tx
        .prepare_cached(erase)?
        .query_row([id], |row| row.get(0))
        .optional()?)
}

/// Erases a picture that no save holds, with all that was learned from it, and returns its file.
pub(super) fn erase_if_unused(tx: &Transaction, picture: i64) -> Result<Option<String>> {
    let erase = "DELETE FROM pictures WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM keepsakes WHERE picture = ?1)
                 RETURNING file";
    let file: Option<String> = tx
        .prepare_cached(erase)?
        .query_row([picture], |row| row.get(0))
        .optional()?;
    if let Some(file) = &file {
        Index::Printed.set(tx, picture, "")?;
        survey::QUEUE.succeed(tx, picture)?;
        history::pictures::erase(tx, file.split('.').next().unwrap_or_default())?;
    }
    Ok(file)
}
