//! The `captures/` folder: pictures that the owner took, each with a note.

use std::{
    collections::HashSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex_lite::Regex;
use serde_json::json;
use tempfile::NamedTempFile;

use super::Snapshot;
use crate::{
    base::{access::OwnerInPrivate, blocking::blocking, disk::remove_if_there, text::regex},
    engines::picture::{self, Jpeg, Picture},
    sight::game,
};

/// Only files named as she names them are hers to prune.
static OWN_NAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^capture-\d{4}-\d\d-\d\d-\d{6}(-\d+)?\.jpg$"));

pub struct Capture {
    pub name: String,
    pub path: PathBuf,
    pub note: PathBuf,
    pub subject: String,
    pub jpeg: Jpeg,
    /// What the game had just logged, newest first.
    pub discoveries: Vec<String>,
    /// The old captures that made way for it.
    pub pruned: Vec<String>,
}

#[derive(Clone)]
pub struct Captures {
    folder: PathBuf,
}

impl Captures {
    pub const KEPT: usize = 100;

    pub fn new(data_folder: &Path) -> Self {
        Self {
            folder: data_folder.join("captures"),
        }
    }

    pub async fn save(&self, snapshot: Snapshot, game: Option<game::State>) -> io::Result<Capture> {
        let folder = self.folder.clone();
        blocking(move || {
            let mut capture = write(&folder, snapshot, game.unwrap_or_default())?;
            if let Err(error) = prune(&folder, &mut capture) {
                tracing::warn!("old captures could not be removed: {error}");
            }
            Ok(capture)
        })
        .await
    }

    /// File names, newest first.
    pub async fn names(&self, _: OwnerInPrivate) -> io::Result<Vec<String>> {
        let folder = self.folder.clone();
        blocking(move || newest_first(&folder)).await
    }

    /// Whether a picture has a capture's name, or the bytes of one that is still here.
    pub async fn is_one(&self, picture: &Picture) -> bool {
        let (folder, picture) = (self.folder.clone(), picture.clone());
        blocking(move || {
            let original = picture.original();
            let is_same = |file: fs::DirEntry| {
                file.metadata()
                    .is_ok_and(|it| it.len() == original.len() as u64)
                    && fs::read(file.path()).is_ok_and(|bytes| bytes == original)
            };
            let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
            OWN_NAME.is_match(picture.name()) || files.any(is_same)
        })
        .await
    }

    /// The names of the captures whose bytes have one of these hashes, newest first.
    pub async fn copies(&self, hashes: HashSet<String>) -> io::Result<Vec<String>> {
        let folder = self.folder.clone();
        blocking(move || {
            let mut copies = Vec::new();
            for name in newest_first(&folder)? {
                if hashes.contains(&picture::hash(&fs::read(folder.join(&name))?)) {
                    copies.push(name);
                }
            }
            Ok(copies)
        })
        .await
    }

    /// Erases the [`Self::copies`], and returns their names.
    pub async fn forget_copies(&self, hashes: HashSet<String>) -> io::Result<Vec<String>> {
        let (folder, copies) = (self.folder.clone(), self.copies(hashes).await?);
        blocking(move || {
            for name in &copies {
                remove(&folder.join(name))?;
            }
            Ok(copies)
        })
        .await
    }

    /// Erases a capture and its note. `false` if there is none by that name.
    pub async fn forget(&self, _: OwnerInPrivate, name: &str) -> io::Result<bool> {
        if !OWN_NAME.is_match(name) {
            return Ok(false);
        }
        let path = self.folder.join(name);
        blocking(move || remove(&path)).await
    }
}

fn write(
    folder: &Path,
    Snapshot { jpeg, subject, .. }: Snapshot,
    game: game::State,
) -> io::Result<Capture> {
    fs::create_dir_all(folder)?;
    let now = jiff::ZonedDateTime::now();
    let mut staged = NamedTempFile::new_in(folder)?;
    staged.write_all(&jpeg.bytes)?;
    staged.as_file().sync_all()?;

    let stem = now.strftime("capture-%Y-%m-%d-%H%M%S").to_string();
    let mut name = format!("{stem}.jpg");
    for repeat in 2.. {
        match staged.persist_noclobber(folder.join(&name)) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => staged = taken.file,
            Err(other) => return Err(other.error),
        }
        name = format!("{stem}-{repeat}.jpg");
    }

    let path = folder.join(&name);
    let note = path.with_extension("json");
    let mut facts = json!({
        "time": now.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        "source": subject,
        "size": { "width": jpeg.width, "height": jpeg.height },
    });
    for (name, value) in game.note {
        facts[name] = value;
    }
    fs::write(&note, format!("{facts:#}\n"))?;
    Ok(Capture {
        name,
        path,
        note,
        subject,
        jpeg,
        discoveries: game.discoveries,
        pruned: Vec::new(),
    })
}

/// Spares the new capture whatever its date, in case the clock was set back.
fn prune(folder: &Path, just_taken: &mut Capture) -> io::Result<()> {
    let mut older = newest_first(folder)?;
    older.retain(|name| *name != just_taken.name);
    for name in older.into_iter().skip(Captures::KEPT - 1) {
        if remove(&folder.join(&name))? {
            just_taken.pruned.push(name);
        }
    }
    Ok(())
}

fn newest_first(folder: &Path) -> io::Result<Vec<String>> {
    let mut captures = Vec::new();
    // The owner may have deleted the folder to empty it.
    if !fs::exists(folder)? {
        return Ok(Vec::new());
    }
    for entry in fs::read_dir(folder)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Ok(metadata) = entry.metadata()
            && metadata.is_file()
            && OWN_NAME.is_match(&name)
        {
            captures.push((metadata.modified()?, name));
        }
    }
    captures.sort();
    Ok(captures.into_iter().rev().map(|(_, name)| name).collect())
}

fn remove(picture: &Path) -> io::Result<bool> {
    remove_if_there(&picture.with_extension("json"))?;
    remove_if_there(picture)
}
