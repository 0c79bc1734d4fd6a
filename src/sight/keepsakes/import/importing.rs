//! Keeps the pictures that lie under a folder, for `magpie import` and for followed folders.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use walkdir::WalkDir;

use super::{
    source::{self, Source, description},
    takeout::Sidecar,
};
use crate::{
    base::{
        access::{Asker, Audience, Owner},
        blocking::blocking,
        disk::file_name,
        store,
    },
    engines::picture::{self, Picture, PictureError},
    people::audit,
    sight::keepsakes::{Description, Keepsakes, Save, finding::dates},
};

/// The bins and thumbnail folders of systems and NASes, besides those that are hidden.
const SYSTEM_FOLDERS: &str = include_str!("../../../../data/system-folders.txt");

/// The lock that commands share while they import, and that a following process holds alone.
pub const IMPORTING: &str = "importing.lock";
/// A video is refused by this much of its start, and is not read whole.
const SIGNATURE_BYTES: u64 = 4096;

/// What became of one file.
pub enum Imported {
    Kept {
        /// A sentence on the pages that cannot be searched.
        unread_pages: Option<String>,
    },
    AlreadyKept,
    Forgotten,
    /// It only tells of a photo.
    Sidecar,
    Skipped {
        /// Continues a sentence that starts with the file's name.
        reason: String,
        /// The same file may do better another time.
        is_passing: bool,
    },
}

pub enum Opened {
    New(Picture, Description, Timestamp, Source),
    Not(Imported),
}

struct Content {
    bytes: Vec<u8>,
    hash: String,
    modified: Timestamp,
}

impl Keepsakes {
    /// In order, without hidden folders, system folders or her own store. What cannot be listed is there to be
    /// reported.
    pub async fn files_under(&self, root: &Path) -> io::Result<Vec<PathBuf>> {
        let (root, own_store) = (root.to_owned(), self.folder().canonicalize()?);
        Ok(blocking(move || files_under(&root, &own_store)).await)
    }

    /// Keeps files of the folder `root` in order, while `at_once` of them are being opened.
    pub async fn import(
        &self,
        owner: Owner,
        root: &Path,
        files: Vec<PathBuf>,
        at_once: usize,
    ) -> Result<impl Stream<Item = Result<(PathBuf, Imported)>>> {
        let turn = self.lock_file(IMPORTING)?;
        // A process that follows this folder would otherwise keep each picture too.
        let turn = blocking(move || turn.lock_shared().map(|()| turn))
            .await
            .ok();
        // Tasks of their own, so that they go on while a save is awaited.
        let start_opening = move |path: PathBuf| {
            let (_held, keepsakes, root) = (&turn, self.clone(), root.to_owned());
            tokio::spawn(async move { (keepsakes.open_file(owner, &root, &path).await, path) })
        };
        let opened = stream::iter(files).map(start_opening).buffered(at_once);
        Ok(opened.then(move |task| async move {
            let (opened, path) = task?;
            let imported = self.keep_opened(owner, opened?).await.with_context(|| {
                format!(
                    "the import stopped at {}; run it again to go on",
                    path.display()
                )
            })?;
            Ok((path, imported))
        }))
    }

    pub async fn open_file(&self, owner: Owner, root: &Path, path: &Path) -> Result<Opened> {
        let file = path.to_owned();
        let content = match blocking(move || read(&file)).await {
            Ok(content) => content,
            Err(imported) => return Ok(Opened::Not(imported)),
        };
        if self.has(owner, content.hash.clone()).await? {
            self.follow_rename(root, path, content.hash.clone()).await?;
            self.apply_late_sidecar(root, path, content.hash).await?;
            return Ok(Opened::Not(Imported::AlreadyKept));
        }
        if self.was_forgotten(content.hash).await? {
            return Ok(Opened::Not(Imported::Forgotten));
        }
        let picture = match Picture::open(file_name(path), content.bytes).await {
            Ok(picture) => picture,
            Err(error) => return Ok(Opened::Not(refused(&error))),
        };
        let file = path.to_owned();
        let sidecar = blocking(move || Sidecar::beside(&file)).await;
        // Google Photos stores a corrected date in the sidecar alone.
        let (noted, caption) = sidecar.map_or((None, None), |it| (it.taken_at, it.caption));
        let at = noted
            .or(picture.taken_at())
            .or(dates::in_name(picture.name()));
        let description = description(path.strip_prefix(root).unwrap_or(path), caption);
        Ok(Opened::New(
            picture,
            description,
            at.unwrap_or(content.modified),
            Source::of(path),
        ))
    }

    /// Dates and describes a photo that was imported before its sidecar was there or understood,
    /// unless the owner has described it since.
    async fn apply_late_sidecar(
        &self,
        root: &Path,
        path: &Path,
        hash: String,
    ) -> store::Result<()> {
        let file = path.to_owned();
        let Some(Sidecar { taken_at, caption }) = blocking(move || Sidecar::beside(&file)).await
        else {
            return Ok(());
        };
        let (name, relative) = (file_name(path), path.strip_prefix(root).unwrap_or(path));
        let (automatic, new) = (
            description(relative, None).about,
            description(relative, caption),
        );
        let originals = self.originals.clone();
        let applied = self.store.write(move |tx| {
            let update = "UPDATE keepsakes SET about = ?1, note = ?2, at = coalesce(?3, at)
                          WHERE picture = (SELECT id FROM pictures WHERE file > ?4 || '.' AND file < ?4 || '/')
                          AND name = ?5 AND about = ?6 AND note IS NULL AND (about != ?1 OR at != ?3) RETURNING id";
            let at = taken_at.map(Timestamp::as_second);
            for id in store::column(tx, update, rusqlite::params![new.about, new.note, at, hash, name, automatic])? {
                if let Some(save) = crate::sight::keepsakes::by_id(tx, &originals, id)? {
                    crate::sight::keepsakes::saving::index_description(tx, &save)?;
                }
            }
            Ok(())
        });
        applied.await
    }

    /// Whether the picture with this hash is kept, under any name.
    async fn has(&self, _: Owner, hash: String) -> store::Result<bool> {
        let find = "SELECT 1 FROM pictures WHERE file > ?1 || '.' AND file < ?1 || '/'";
        self.store
            .read(move |db| Ok(db.prepare_cached(find)?.exists([hash])?))
            .await
    }

    async fn was_forgotten(&self, hash: String) -> store::Result<bool> {
        let find = "SELECT 1 FROM forgotten_pictures WHERE hash_start = substr(?, 1, 16)";
        self.store
            .read(move |db| Ok(db.prepare_cached(find)?.exists([hash])?))
            .await
    }

    pub async fn keep_opened(&self, owner: Owner, opened: Opened) -> Result<Imported> {
        let (picture, description, at, source) = match opened {
            Opened::New(picture, description, at, source) => (picture, description, at, source),
            Opened::Not(imported) => return Ok(imported),
        };
        // A copy may have been opened at the same time.
        if self.has(owner, picture.hash().to_owned()).await? {
            return Ok(Imported::AlreadyKept);
        }
        let (about, unread_pages) = (description.about.clone(), picture.unread_pages());
        let save = Save {
            scope: None,
            picture,
            description,
            audience: Audience::OwnerAlone,
            at,
            audit_row: audit::begin(&self.store, Asker::Owner(owner), "import", about).await?,
        };
        let kept = self.keep(owner, save).await?.id;
        self.store
            .write(move |tx| source::note(tx, kept, source))
            .await?;
        Ok(Imported::Kept { unread_pages })
    }
}

/// `passed_over` is a folder that is left out.
pub fn files_under(root: &Path, passed_over: &Path) -> Vec<PathBuf> {
    let is_passed_over = |entry: &walkdir::DirEntry| {
        let name = entry.file_name();
        let is_hidden = || {
            name.as_encoded_bytes().starts_with(b".")
                || SYSTEM_FOLDERS
                    .lines()
                    .any(|it| name.eq_ignore_ascii_case(it))
        };
        entry.file_type().is_dir()
            && ((entry.depth() > 0 && is_hidden()) || entry.path() == passed_over)
    };
    let entries = WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_passed_over(entry));
    let paths = entries.filter_map(|entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir()).then(|| entry.into_path()),
        Err(error) => error.path().map(Path::to_owned),
    });
    paths.collect()
}

/// A file that starts as a picture does, or else what it comes to.
fn read(path: &Path) -> Result<Content, Imported> {
    let unreadable = |error: io::Error| Imported::Skipped {
        reason: format!("cannot be read ({error})"),
        is_passing: error.kind() != io::ErrorKind::InvalidInput,
    };
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        let kind = io::ErrorKind::InvalidInput;
        return Err(unreadable(io::Error::new(
            kind,
            "it is not an ordinary file",
        )));
    }
    let (mut file, mut start) = (File::open(path).map_err(unreadable)?, Vec::new());
    (&mut file)
        .take(SIGNATURE_BYTES)
        .read_to_end(&mut start)
        .map_err(unreadable)?;
    if !picture::looks_like_picture(&start) {
        return Err(match Sidecar::read(path) {
            Some(_) => Imported::Sidecar,
            None => refused(&PictureError::NotAPicture),
        });
    }
    let bytes = picture::read_bounded(start.as_slice().chain(file)).map_err(unreadable)?;
    let modified = metadata
        .modified()
        .ok()
        .and_then(|time| time.try_into().ok());
    Ok(Content {
        hash: picture::hash(&bytes),
        bytes,
        modified: modified.unwrap_or_else(Timestamp::now),
    })
}

fn refused(error: &PictureError) -> Imported {
    Imported::Skipped {
        reason: error.to_string(),
        is_passing: error.is_passing(),
    }
}
