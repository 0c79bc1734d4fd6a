//! The file that a save was imported from: the words that its path gives, and following its rename.

use std::path::Path;

use rusqlite::{Transaction, params};
use sha2::{Digest, Sha256};

use crate::{
    base::{
        blocking::blocking,
        disk::file_name,
        limits,
        store::{Result, column},
        text::{one_line, shorten},
    },
    sight::keepsakes::{Description, Keepsake, Keepsakes, by_id, saving::index_description},
};

const PATH_SEPARATOR: &str = " / ";

/// A digest of a path, so that no folder's name outlasts the description that held it.
#[derive(Clone, Copy, PartialEq)]
pub struct Source(i64);

impl Source {
    pub fn of(path: &Path) -> Self {
        let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
        Self(i64::from_le_bytes(std::array::from_fn(|at| digest[at])))
    }
}

pub fn note(tx: &Transaction, save: i64, source: Source) -> Result<()> {
    tx.execute(
        "UPDATE keepsakes SET source = ? WHERE id = ?",
        [source.0, save],
    )?;
    Ok(())
}

impl Keepsakes {
    /// The file at `path` holds a picture that is kept. If a save's own file has gone, this is that
    /// file under a new name, and otherwise it is a copy.
    pub(super) async fn follow_rename(&self, root: &Path, path: &Path, hash: String) -> Result<()> {
        let originals = self.originals.clone();
        let saves = self.store.read(move |db| {
            let ids = "SELECT keepsakes.id FROM pictures JOIN keepsakes ON picture = pictures.id
                       WHERE file > ?1 || '.' AND file < ?1 || '/'";
            let mut saves = Vec::new();
            for id in column::<i64>(db, ids, [hash])? {
                let source = column(
                    db,
                    "SELECT source FROM keepsakes WHERE id = ? AND source NOT NULL",
                    [id],
                )?;
                saves.extend(
                    by_id(db, &originals, id)?
                        .map(|save| (save, source.first().copied().map(Source))),
                );
            }
            Ok(saves)
        });
        let (saves, here) = (saves.await?, Source::of(path));
        if saves.iter().any(|(_, source)| *source == Some(here)) {
            return Ok(());
        }
        let (root, path, name) = (root.to_owned(), path.to_owned(), file_name(path));
        let words = description(path.strip_prefix(&root).unwrap_or(&path), None).about;
        let own_words = Some(words.clone());
        let own = blocking(move || {
            saves.into_iter().find(|(save, source)| match *source {
                Some(source) => save.lost_its_file(source, &root, &path),
                // It was imported before sources were noted.
                None => {
                    let Description { about, note, .. } = &save.description;
                    save.name == file_name(&path)
                        && (Some(about) == own_words.as_ref() || *note == own_words)
                }
            })
        });
        let (Some((Keepsake { id, .. }, _)), originals) = (own.await, self.originals.clone())
        else {
            return Ok(());
        };
        let renamed = self.store.write(move |tx| {
            let Some(mut save) = by_id(tx, &originals, id)? else {
                return Ok(());
            };
            let follow = |text: &String| match save.as_imported_path(text) {
                Some(_) => words.clone(),
                None => text.clone(),
            };
            let (about, remark) = (
                follow(&save.description.about),
                save.description.note.as_ref().map(follow),
            );
            tx.execute(
                "UPDATE keepsakes SET name = ?, about = ?, note = ?, source = ? WHERE id = ?",
                params![name, about, remark, here.0, id],
            )?;
            (save.name, save.description.about, save.description.note) = (name, about, remark);
            index_description(tx, &save)
        });
        renamed.await
    }
}

impl Keepsake {
    /// If `text` is the path that an import described it by: its folder, if any, and its name.
    pub fn as_imported_path<'a>(&self, text: &'a str) -> Option<(Option<&'a str>, &'a str)> {
        let own_name = description(Path::new(&self.name), None).about;
        let mut parts = text.rsplit(PATH_SEPARATOR);
        let name = parts.next().filter(|name| *name == own_name)?;
        Some((parts.next(), name))
    }

    /// Whether it came from a file under `root` that has gone. Its words may give that file's folders.
    /// If the owner has replaced them, only a rename beside `path` is seen.
    fn lost_its_file(&self, source: Source, root: &Path, path: &Path) -> bool {
        let words = [
            Some(&self.description.about),
            self.description.note.as_ref(),
        ];
        let described = words.into_iter().flatten().map(|text| {
            let mut old = root.to_owned();
            old.extend(
                text.rsplit_once(PATH_SEPARATOR)
                    .into_iter()
                    .flat_map(|(folders, _)| folders.split(PATH_SEPARATOR)),
            );
            old.join(&self.name)
        });
        let mut candidates = described.chain([path.with_file_name(&self.name)]);
        candidates.any(|old| Source::of(&old) == source && matches!(old.try_exists(), Ok(false)))
    }
}

/// Without a caption, folder and file names are the only description, and often a good one.
pub fn description(path: &Path, caption: Option<String>) -> Description {
    let path = path.with_extension("");
    let names = Vec::from_iter(path.iter().map(|part| one_line(&part.to_string_lossy())))
        .join(PATH_SEPARATOR);
    let (about, note) = match caption {
        Some(caption) => (
            shorten(&one_line(&caption), limits::NOTE_CHARACTERS),
            Some(names),
        ),
        None => (names, None),
    };
    Description {
        about,
        note,
        kind: None,
    }
}
