//! Checks the rows, the indexes and the originals against each other, and mends what it can.
//!
//! No picture is destroyed. A file is moved only under the write lock, which a save holds from
//! placing its file to committing its row.

use std::{collections::HashSet, path::PathBuf};

use rayon::prelude::*;
use rusqlite::{Transaction, params};

use super::{
    Keepsakes, by_id,
    erasing::erase_if_unused,
    exporting::{files, saves_of},
    finding::{keywords::Index, spelling, survey},
    originals::Originals,
    saving::index_description,
};
use crate::{
    base::{
        access::OwnerInPrivate,
        blocking::blocking,
        store::{Result, column},
    },
    engines::inference::{PICTURE_DIMENSIONS, PICTURE_MODEL},
};

#[derive(Default)]
pub struct Inspection {
    pub whole: usize,
    pub lost: Vec<Lost>,
    /// Files that no row named, now in `strays`.
    pub set_aside: usize,
    pub brought_back: usize,
    pub strays: PathBuf,
    /// Index rows that were missing or left over.
    pub index_rows: usize,
    /// Pictures that wait again for the local model.
    pub requeued: usize,
}

/// An original that is missing, or whose bytes have changed.
pub struct Lost {
    pub file: String,
    pub saves: Vec<i64>,
    pub is_missing: bool,
}

impl Keepsakes {
    /// Reads every original. `on_read` is told how many there are in all.
    pub async fn inspect(
        &self,
        _: OwnerInPrivate,
        on_read: impl Fn(usize) + Send + Sync + 'static,
    ) -> Result<Inspection> {
        let originals = self.originals.clone();
        let mut inspection = self
            .store
            .write_durably(move |tx| {
                let index_rows = mend_indexes(tx, &originals)?;
                let (set_aside, brought_back) = sort_files(tx, &originals)?;
                Ok(Inspection {
                    set_aside,
                    brought_back,
                    strays: originals.strays(),
                    index_rows,
                    ..Inspection::default()
                })
            })
            .await?;

        let (all, originals) = (self.store.read(files).await?, self.originals.clone());
        let (whole, suspect): (Vec<_>, Vec<_>) = blocking(move || {
            let count = all.len();
            all.into_par_iter().partition(|file| {
                on_read(count);
                originals.is_whole(file)
            })
        })
        .await;
        inspection.whole = whole.len();

        let originals = self.originals.clone();
        self.store
            .write_durably(move |tx| {
                for file in &suspect {
                    // It may have been forgotten since it was listed.
                    let saves = saves_of(tx, file)?;
                    if !saves.is_empty() {
                        inspection.lost.push(Lost {
                            is_missing: !originals.path(file).exists(),
                            file: file.clone(),
                            saves,
                        });
                    }
                }
                inspection.requeued = requeue(tx, &suspect.into_iter().collect())?;
                Ok(inspection)
            })
            .await
    }
}

/// Returns how many rows it changed.
fn mend_indexes(tx: &Transaction, originals: &Originals) -> Result<usize> {
    let lacking = |table: &str, other: &str, key: &str| {
        let rows =
            format!("SELECT rowid FROM {table} WHERE rowid NOT IN (SELECT {key} FROM {other})");
        column::<i64>(tx, &rows, [])
    };
    let mut changed = 0;
    for picture in lacking("pictures", "keepsakes", "picture")? {
        changed += usize::from(erase_if_unused(tx, picture)?.is_some());
    }
    for id in lacking("keepsakes", "described", "rowid")? {
        if let Some(keepsake) = by_id(tx, originals, id)? {
            index_description(tx, &keepsake)?;
            changed += 1;
        }
    }
    for (index, left_over) in [
        (Index::Described, lacking("described", "keepsakes", "id")?),
        (Index::Printed, lacking("printed", "pictures", "id")?),
    ] {
        changed += left_over.len();
        left_over
            .into_iter()
            .try_for_each(|id| index.set(tx, id, ""))?;
    }
    if changed > 0 {
        tx.execute("DELETE FROM lexicon", [])?;
        let texts = "SELECT words FROM described UNION ALL SELECT words FROM printed";
        for text in column::<String>(tx, texts, [])? {
            spelling::count(tx, &text, 1)?;
        }
    }
    Ok(changed)
}

/// Returns how many files it set aside, and how many it brought back.
fn sort_files(tx: &Transaction, originals: &Originals) -> Result<(usize, usize)> {
    let named: HashSet<_> = files(tx)?.into_iter().collect();
    let present: HashSet<_> = originals.files()?.into_iter().collect();
    let mut set_aside = 0;
    for file in present.difference(&named) {
        originals.set_aside(file)?;
        set_aside += 1;
    }
    let missing = named.difference(&present);
    Ok((
        set_aside,
        missing.filter(|file| originals.bring_back(file)).count(),
    ))
}

/// Queues the pictures that count as indexed but have no usable vector, such as one whose file was
/// missing at the time and is whole again.
fn requeue(tx: &Transaction, lost: &HashSet<String>) -> Result<usize> {
    tx.execute(
        "DELETE FROM vectors WHERE model = ? AND length(vector) != ?",
        params![PICTURE_MODEL, PICTURE_DIMENSIONS as u32],
    )?;
    let unseen =
        "SELECT file FROM pictures WHERE model = ? AND id NOT IN (SELECT picture FROM vectors)";
    let mut requeued = 0;
    for file in column::<String>(tx, unseen, [PICTURE_MODEL])? {
        if !lost.contains(&file) {
            survey::enqueue(tx, &file)?;
            requeued += tx.execute(
                "UPDATE pictures SET model = '', reader = '' WHERE file = ?",
                [file],
            )?;
        }
    }
    Ok(requeued)
}
