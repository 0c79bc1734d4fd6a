//! Pictures that she was asked to keep.
//!
//! An original is stored once, under its hash. Each save is a row with its own words and audience.

mod search;
mod words;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use tempfile::NamedTempFile;

pub use search::Hit;

use crate::{
    access::{Asker, Audience, ChannelId, Owner, OwnerInPrivate},
    audit::{self, AuditId, Outcome},
    blocking::blocking,
    history,
    picture::Picture,
    store::{self, Result, Store},
};

#[derive(Clone, Debug)]
pub struct Keepsake {
    pub id: i64,
    /// The file name that it came with.
    pub name: String,
    pub description: Description,
    pub audience: Audience,
    pub path: PathBuf,
    pub width: u32,
    pub height: u32,
    pub kept_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub about: String,
    pub note: Option<String>,
    pub kind: Option<String>,
}

#[derive(Clone)]
pub struct Keepsakes {
    store: Store,
    folder: PathBuf,
}

impl Keepsakes {
    pub fn new(store: Store, data_folder: &Path) -> Self {
        let folder = data_folder.join("keepsakes");
        Self { store, folder }
    }

    /// Stores the picture, and returns the row as it was read back: that is the receipt.
    pub async fn keep(
        &self,
        _: Owner,
        picture: Picture,
        description: Description,
        audience: Audience,
        audit_row: AuditId,
    ) -> Result<Keepsake> {
        let (folder, original) = (self.folder.clone(), picture.clone());
        let staged = blocking(move || stage(&folder, original.original())).await?;
        let folder = self.folder.clone();
        self.store
            .write_durably(move |tx| {
                // Placed under the write lock, so that a concurrent forget cannot remove it.
                let file = format!("{}.{}", picture.hash(), picture.extension());
                place(staged, &folder, &file)?;
                let (width, height) = picture.upright_size();
                let channel = match audience {
                    Audience::Channel(channel) => Some(channel.to_string()),
                    Audience::OwnerAlone => None,
                };
                let Description { about, note, kind } = &description;
                let keepsake = tx.query_row(
                    "INSERT INTO keepsakes (file, name, width, height, about, note, kind, channel, at)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
                    params![file, picture.name(), width, height, about, note, kind, channel, store::now()],
                    |row| read_row(&folder, row),
                )?;
                search::index(tx, &keepsake)?;
                audit::finish_with_keepsake(tx, audit_row, keepsake.id)?;
                Ok(keepsake)
            })
            .await
    }

    pub async fn get(&self, _: Owner, id: i64) -> Result<Option<Keepsake>> {
        let folder = self.folder.clone();
        self.store.read(move |db| by_id(db, &folder, id)).await
    }

    /// The newest saves whose number, name or description holds `typed`, which may end mid-word.
    pub async fn holding(
        &self,
        _: OwnerInPrivate,
        typed: &str,
        limit: u32,
    ) -> Result<Vec<Keepsake>> {
        let (folder, typed) = (self.folder.clone(), typed.to_owned());
        self.store
            .read(move |db| {
                let mut query = db.prepare(
                    "SELECT * FROM keepsakes WHERE instr(lower('#' || id || ' ' || about || ' ' || name), lower(?))
                     ORDER BY id DESC LIMIT ?",
                )?;
                let rows = query.query_map(params![typed, limit], |row| read_row(&folder, row))?;
                Ok(rows.collect::<rusqlite::Result<_>>()?)
            })
            .await
    }

    /// Erases a save, and its picture if no other save holds it. `false` if there is no such id.
    pub async fn forget(&self, owner: Owner, id: i64) -> Result<bool> {
        let erased = self.store.write_durably(move |tx| {
            let erase = "DELETE FROM keepsakes WHERE id = ? RETURNING file";
            let file: Option<String> = tx.query_row(erase, [id], |row| row.get(0)).optional()?;
            search::unindex(tx, id)?;
            audit::erase_arguments(tx, id)?;
            let outcome = if file.is_some() {
                Outcome::Done
            } else {
                Outcome::NotFound
            };
            audit::record(tx, Asker::Owner(owner), "forget", &id.to_string(), outcome)?;
            Ok(file)
        });
        let Some(file) = erased.await? else {
            return Ok(false);
        };
        // The row goes first: a crash in between leaves a spare file, never a row without one.
        let path = self.folder.join(&file);
        self.store
            .write(move |tx| {
                if tx
                    .prepare("SELECT 1 FROM keepsakes WHERE file = ?")?
                    .exists([&file])?
                {
                    return Ok(());
                }
                history::erase_picture(tx, file.split('.').next().unwrap_or_default())?;
                match fs::remove_file(path) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
                    _ => Ok(()),
                }
            })
            .await?;
        self.store.scrub().await?;
        Ok(true)
    }
}

fn by_id(db: &Connection, folder: &Path, id: i64) -> Result<Option<Keepsake>> {
    let mut query = db.prepare_cached("SELECT * FROM keepsakes WHERE id = ?")?;
    Ok(query
        .query_row([id], |row| read_row(folder, row))
        .optional()?)
}

fn read_row(folder: &Path, row: &Row) -> rusqlite::Result<Keepsake> {
    let channel: Option<String> = row.get("channel")?;
    let channel = channel.and_then(|id| id.parse::<ChannelId>().ok());
    Ok(Keepsake {
        id: row.get("id")?,
        name: row.get("name")?,
        description: Description {
            about: row.get("about")?,
            note: row.get("note")?,
            kind: row.get("kind")?,
        },
        audience: channel.map_or(Audience::OwnerAlone, Audience::Channel),
        path: folder.join(row.get::<_, String>("file")?),
        width: row.get("width")?,
        height: row.get("height")?,
        kept_at: store::time_in(row, "at")?,
    })
}

fn stage(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut staged = NamedTempFile::new_in(folder)?;
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// Replaces a copy that is already there, which also mends one that was damaged.
fn place(staged: NamedTempFile, folder: &Path, file: &str) -> io::Result<()> {
    staged.persist(folder.join(file))?;
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}
