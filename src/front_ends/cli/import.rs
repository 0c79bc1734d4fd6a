//! `import`: keeps and indexes every picture under a folder. Run again, it picks up where it was.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde::Serialize;
use walkdir::WalkDir;

use super::{output::Output, progress};
use crate::{
    app::services::Services,
    base::{
        access::{Asker, Audience, Owner, identity::terminal_owner},
        blocking::blocking,
        disk::file_name,
        text::{one_line, quoted},
    },
    engines::{picture, picture::Picture},
    people::audit,
    sight::keepsakes::{Description, Keepsakes, Save},
};

/// Reading one file overlaps with decoding and syncing others.
const FILES_AT_ONCE: usize = 3;

#[derive(Default, Serialize)]
struct Tally {
    kept: u32,
    /// Those that were already kept included.
    skipped: u32,
    already_kept: u32,
    reasons: Vec<Reason>,
}

#[derive(Serialize)]
struct Reason {
    path: String,
    reason: String,
}

enum Read {
    New(Picture, Timestamp),
    AlreadyKept,
    /// Continues a sentence that starts with the file's name.
    Skipped(String),
}

pub async fn run(services: &Services, folder: &Path, output: Output) -> Result<()> {
    let owner = terminal_owner().owner();
    let root = folder.canonicalize().map_err(|error| {
        anyhow!(
            "{} cannot be read ({error}); check the path",
            quoted(&folder.to_string_lossy())
        )
    })?;
    ensure!(
        root.is_dir(),
        "{} is not a folder; `magpie remember` keeps one picture",
        quoted(&folder.to_string_lossy())
    );
    let (own, top) = (services.keepsakes.folder().canonicalize()?, root.clone());
    let files = blocking(move || files_under(&top, &own)).await;

    let (bar, mut tally) = (
        progress::bar("Keeping pictures", files.len() as u64),
        Tally::default(),
    );
    // Tasks of their own, so that they go on while a save is awaited.
    let start_reading = |path: PathBuf| {
        let keepsakes = services.keepsakes.clone();
        tokio::spawn(async move { (read(&keepsakes, owner, &path).await, path) })
    };
    let mut reads = stream::iter(files)
        .map(start_reading)
        .buffered(FILES_AT_ONCE);
    while let Some(task) = reads.next().await {
        let (read, path) = task?;
        let relative = path.strip_prefix(&root).unwrap_or(&path);
        match read? {
            Read::New(picture, modified) => {
                let unfinished = || {
                    format!(
                        "the import stopped at {}; run it again to go on",
                        relative.display()
                    )
                };
                keep(services, owner, picture, relative, modified)
                    .await
                    .with_context(unfinished)?;
                tally.kept += 1;
            }
            Read::AlreadyKept => tally.already_kept += 1,
            Read::Skipped(reason) => {
                let path = relative.to_string_lossy().into_owned();
                bar.suspend(|| eprintln!("Skipped: {} {reason}", quoted(&path)));
                tally.reasons.push(Reason { path, reason });
            }
        }
        bar.inc(1);
    }
    drop(bar);
    progress::index_or_say_why(services, u32::MAX).await;

    tally.skipped = tally.already_kept + tally.reasons.len() as u32;
    let Tally {
        kept,
        skipped,
        already_kept,
        ..
    } = tally;
    output.print(
        &tally,
        [format!(
            "Kept {kept} and skipped {skipped}, of which {already_kept} were already kept."
        )],
    )
}

/// In order, without hidden folders or her own store. What cannot be listed is there to be
/// reported.
fn files_under(root: &Path, own_store: &Path) -> Vec<PathBuf> {
    let is_passed_over = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.file_type().is_dir() && (is_hidden || entry.path() == own_store)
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

async fn read(keepsakes: &Keepsakes, owner: Owner, path: &Path) -> Result<Read> {
    let (name, file) = (file_name(path), path.to_owned());
    let opened = blocking(move || {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(std::io::Error::other("it is not an ordinary file"));
        }
        let bytes = picture::read_bounded(File::open(&file)?)?;
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok());
        Ok((
            picture::hash(&bytes),
            bytes,
            modified.unwrap_or_else(Timestamp::now),
        ))
    });
    let (hash, bytes, modified) = match opened.await {
        Ok(opened) => opened,
        Err(error) => return Ok(Read::Skipped(format!("cannot be read ({error})"))),
    };
    if keepsakes.has(owner, hash, name.clone()).await? {
        return Ok(Read::AlreadyKept);
    }
    Ok(match Picture::open(name, bytes).await {
        Ok(picture) => Read::New(picture, modified),
        Err(error) => Read::Skipped(error.to_string()),
    })
}

/// Folder and file names are the only description that there is, and often a good one.
async fn keep(
    services: &Services,
    owner: Owner,
    picture: Picture,
    path: &Path,
    modified: Timestamp,
) -> Result<()> {
    let parts: Vec<_> = path
        .with_extension("")
        .iter()
        .map(|part| one_line(&part.to_string_lossy()))
        .collect();
    let description = Description {
        about: parts.join(" / "),
        note: None,
        kind: None,
    };
    let audit_row = audit::begin(
        &services.store,
        Asker::Owner(owner),
        "import",
        description.about.clone(),
    )
    .await?;
    let at = picture.taken_at().unwrap_or(modified);
    services
        .keepsakes
        .keep(
            owner,
            Save {
                picture,
                description,
                audience: Audience::OwnerAlone,
                at,
                audit_row,
            },
        )
        .await?;
    Ok(())
}
