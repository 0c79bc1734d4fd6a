//! Writes the archive while she runs.
//!
//! The database is copied first, and says which originals belong. One that is gone by its turn was
//! forgotten meanwhile, so it is erased from the copy too, which goes in last.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use serde::Serialize;
use walkdir::WalkDir;

use super::{ORIGINALS, PERSONA, PLAIN_FOLDERS, Progress, manifest, readable, writer::Writer};
use crate::{
    base::{
        access::OwnerInPrivate,
        blocking::blocking,
        disk::{file_name, is_temporary},
        store,
        store::{Snapshot, Store, folder::DATABASE},
    },
    people::retention,
    sight::keepsakes::{exporting, hash_in},
};

#[derive(Default, Serialize)]
pub struct Exported {
    pub path: String,
    pub bytes: u64,
    pub pictures: usize,
    /// Captures with their notes, `files/` and the persona.
    pub files: usize,
    /// What is not in the archive, or is in it damaged.
    pub warnings: Vec<String>,
}

struct Export {
    data_folder: PathBuf,
    writer: Writer,
    summary: Exported,
}

/// `target` is an absolute path.
pub async fn export(
    _: OwnerInPrivate,
    data_folder: PathBuf,
    persona_folder: PathBuf,
    target: PathBuf,
    progress: Progress,
) -> Result<Exported> {
    ensure!(
        data_folder.join(DATABASE).exists(),
        "{} holds nothing of hers to export; check MAGPIE_DATA_DIR",
        data_folder.display()
    );
    let store = Store::open(&data_folder)?;
    retention::expire_all(&store).await?;
    blocking(move || {
        let shown = target.display();
        let folder = folder_for(&target, &data_folder)?;
        let snapshot = Snapshot::take(&data_folder)?
            .context("another export is under way; try again when it has ended")?;
        // After the snapshot: a writer that is dropped on a full disk complains by itself.
        let writer = Writer::create_in(&folder).map_err(|error| unwritable(&target, error))?;
        let summary = Exported {
            path: shown.to_string(),
            ..Exported::default()
        };
        let export = Export {
            data_folder,
            writer,
            summary,
        };
        export.run(&snapshot, &persona_folder, &target, &progress).map_err(|error| {
            match error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()) {
                Some(cause) => anyhow::anyhow!(
                    "{shown} was not written ({cause}); check the free space there, and run `magpie doctor`"
                ),
                None => error,
            }
        })
    })
    .await
}

fn folder_for(target: &Path, data_folder: &Path) -> Result<PathBuf> {
    let shown = target.display();
    ensure!(
        target.symlink_metadata().is_err(),
        "{shown} exists already, and is never overwritten; give another name"
    );

    let folder = target
        .parent()
        .unwrap_or(target)
        .canonicalize()
        .map_err(|error| unwritable(target, error))?;
    ensure!(
        !folder.starts_with(data_folder.canonicalize()?),
        "{shown} is inside the data folder, where it would outlive what you erase; name a file elsewhere"
    );
    Ok(folder)
}

fn unwritable(target: &Path, error: io::Error) -> anyhow::Error {
    let shown = target.display();
    anyhow::anyhow!("{shown} cannot be written ({error}); name a file in a folder of yours")
}

impl Export {
    fn run(
        mut self,
        snapshot: &Snapshot,
        persona_folder: &Path,
        target: &Path,
        progress: &Progress,
    ) -> Result<Exported> {
        let (mut copy, live) = (snapshot.open()?, store::connect(&self.data_folder)?);
        let (originals, files) = (exporting::files(&copy)?, self.plain_files(persona_folder));
        let all = originals.len() + files.len();
        for (done, file) in originals.iter().enumerate() {
            progress(done, all)?;
            self.add_original(file, &mut copy, &live)?;
        }
        for ((name, path), done) in files.iter().zip(originals.len()..) {
            progress(done, all)?;
            self.add_plain(name, path)?;
        }
        self.writer.add_text("keepsakes.json", |out| {
            readable::write_rows(&copy, exporting::CATALOGUE, out)
        })?;
        for table in store::tables(&copy)? {
            let rows = readable::all_of(&copy, &table)?;
            self.writer
                .add_text(&format!("tables/{table}.json"), |out| {
                    readable::write_rows(&copy, &rows, out)
                })?;
        }
        drop(copy);
        self.writer
            .add_file(DATABASE, File::open(snapshot.path())?)?;
        progress(all, all)?;
        self.summary.bytes = self.writer.finish(target)?;
        Ok(self.summary)
    }

    /// One lost picture is no reason to go without a backup of the rest.
    fn add_original(&mut self, file: &str, copy: &mut Connection, live: &Connection) -> Result<()> {
        let name = format!("{ORIGINALS}/{file}");
        let opened = File::open(self.data_folder.join(&name));
        if opened.is_err() {
            // Ids are never used again, so the same picture kept anew does not count.
            let (then, now) = (
                exporting::saves_of(copy, file)?,
                exporting::saves_of(live, file)?,
            );
            if !then.iter().any(|save| now.contains(save)) {
                let erasure = copy.transaction()?;
                exporting::erase(&erasure, file)?;
                return Ok(erasure.commit()?);
            }
        }
        let fault = match opened {
            Ok(original) => {
                self.summary.pictures += 1;
                if hash_in(file) == Some(&self.writer.add_file(&name, original)?) {
                    return Ok(());
                }
                "is damaged, and went in as it is".to_owned()
            }
            Err(error) => format!("was left out ({error})"),
        };
        self.summary
            .warnings
            .push(format!("{name} {fault}; run `magpie doctor`"));
        Ok(())
    }

    fn add_plain(&mut self, name: &str, path: &Path) -> Result<()> {
        match File::open(path) {
            Ok(_) if self.writer.has(name) => self.leave_out(path, "its name is not UTF-8"),
            Ok(file) => {
                self.writer.add_file(name, file)?;
                self.summary.files += 1;
            }
            // A capture that was forgotten or pruned meanwhile.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.leave_out(path, error),
        }
        Ok(())
    }

    /// Each file's name in the archive, and its path.
    fn plain_files(&mut self, persona_folder: &Path) -> Vec<(String, PathBuf)> {
        let has_persona = persona_folder
            .parent()
            .is_some_and(|above| above.starts_with(&self.data_folder));
        let mut files = Vec::new();
        for folder in PLAIN_FOLDERS {
            let root = match folder {
                PERSONA if has_persona => persona_folder.to_owned(),
                _ => self.data_folder.join(folder),
            };
            for entry in WalkDir::new(&root).min_depth(1).sort_by_file_name() {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() || is_temporary(entry.path()) => {}
                    Ok(entry) => match name_for(folder, &root, &entry) {
                        Ok(name) => files.push((name, entry.into_path())),
                        Err(why) => self.leave_out(entry.path(), why),
                    },
                    Err(error) => match error.io_error() {
                        Some(cause) if cause.kind() != io::ErrorKind::NotFound => {
                            self.leave_out(error.path().unwrap_or(&root), cause);
                        }
                        _ => {}
                    },
                }
            }
        }
        files
    }

    fn leave_out(&mut self, path: &Path, why: impl std::fmt::Display) {
        self.summary
            .warnings
            .push(format!("{} was left out ({why})", path.display()));
    }
}

/// A file's name in the archive, or why it has none.
fn name_for(folder: &str, root: &Path, entry: &walkdir::DirEntry) -> Result<String, &'static str> {
    let below = entry.path().strip_prefix(root).unwrap_or(entry.path());
    let name = below.iter().fold(folder.to_owned(), |name, part| {
        format!("{name}/{}", part.to_string_lossy())
    });
    if !entry.file_type().is_file() {
        Err("it is a link or a special file")
    } else if file_name(below).split('.').take(2).eq(["", "env"]) {
        Err("it may hold keys")
    } else if manifest::path_of(&name).is_none() {
        Err("its name is only dots or spaces")
    } else {
        Ok(name)
    }
}
