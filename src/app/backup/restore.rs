//! Unpacks an archive beside the data, checks all of it, and only then puts it in place.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use zip::ZipArchive;

use super::{
    ORIGINALS, PERSONA, PLAIN_FOLDERS, Progress,
    manifest::{self, Hashing, Manifest, ManifestEntry},
    vacancy,
    writer::BUFFER,
};
use crate::{
    base::{
        access::OwnerInPrivate,
        blocking::blocking,
        disk::{create_private_folder, private_file, sync_folder},
        store::{
            self, Store, StoreError,
            folder::{Alone, DATABASE},
        },
        text::quoted,
    },
    people::settings::Settings,
    sight::keepsakes::{exporting, hash_in},
};

#[derive(Serialize)]
pub struct Restored {
    pub made: Timestamp,
    pub pictures: usize,
    pub files: usize,
    /// They were on in the archive. Consent to look at one machine's screen does not travel.
    pub screen_turned_off: bool,
    /// The same for the key that opens the microphone.
    pub talk_key_turned_off: bool,
    #[serde(skip)]
    pub has_persona: bool,
}

struct Archive {
    zip: ZipArchive<BufReader<File>>,
    manifest: Manifest,
}

pub async fn restore(
    owner: OwnerInPrivate,
    source: PathBuf,
    data_folder: PathBuf,
    progress: Progress,
) -> Result<Restored> {
    let nothing = format!("nothing was restored from {}", source.display());
    let folder = data_folder.clone();
    let unpacked = blocking(move || {
        let archive = Archive::open(&source)?;
        let alone = take_vacant(&folder)?;
        let manifest = archive.unpack(&alone.unpacking(), &progress)?;
        anyhow::Ok((alone, manifest))
    });
    let (alone, manifest) = unpacked.await.context(nothing.clone())?;
    let (screen_turned_off, talk_key_turned_off) = prepare_database(owner, &alone.unpacking())
        .await
        .context(nothing)?;
    blocking(move || {
        store::set_aside(&data_folder)?;
        alone.commit(&[&PLAIN_FOLDERS[..], &[ORIGINALS, DATABASE]].concat())
    })
    .await
    .map_err(StoreError::Disk)?;

    let count = |folder: &str| {
        manifest
            .entries
            .keys()
            .filter(|name| folder_of(name) == Some(folder))
            .count()
    };
    Ok(Restored {
        made: manifest.made,
        pictures: count(ORIGINALS),
        files: PLAIN_FOLDERS.map(count).iter().sum(),
        screen_turned_off,
        talk_key_turned_off,
        has_persona: count(PERSONA) > 0,
    })
}

fn take_vacant(data_folder: &Path) -> Result<Alone> {
    let shown = data_folder.display();
    let alone = Alone::take(data_folder)
        .map_err(StoreError::Disk)?
        .with_context(|| format!("another Magpie is using {shown}; stop it first"))?;
    if let Some(occupant) = vacancy::occupant(data_folder) {
        bail!(
            "{shown} already holds {occupant}, and a restore overwrites nothing; move that folder away, or set MAGPIE_DATA_DIR to a new one"
        );
    }
    Ok(alone)
}

/// Upgrades and checks the unpacked database, and returns whether screen pictures and the talk key
/// were on in it.
async fn prepare_database(owner: OwnerInPrivate, folder: &Path) -> Result<(bool, bool)> {
    let store = Store::open(folder)?;
    let verdict = store.check().await?;
    ensure!(
        verdict == "ok",
        damaged(format!("its database says: {verdict}"))
    );
    // Forgetting a picture removes the file that its row names.
    let files = store.read(exporting::files).await?;
    if let Some(file) = files.iter().find(|file| hash_in(file).is_none()) {
        bail!(damaged(format!("a picture is named {}", quoted(file))));
    }
    let turn_off = |settings: &mut Settings| {
        (
            std::mem::take(&mut settings.screen),
            settings.talk_key.take().is_some(),
        )
    };
    Ok(Settings::update(&store, owner.owner(), turn_off).await?)
}

impl Archive {
    /// Checks all that can be checked without reading the entries.
    fn open(source: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }

        let file = File::open(source).map_err(|error| {
            anyhow!("it cannot be read ({error}); give the file that `magpie export` wrote")
        })?;
        let not_hers = |error| {
            anyhow!(
                "it is not a whole archive of hers ({error}); give the file that `magpie export` wrote"
            )
        };
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(not_hers)?;
        let text =
            io::read_to_string(zip.by_name(manifest::NAME).map_err(not_hers)?).map_err(damaged)?;
        let AnyFormat { format } = serde_json::from_str(&text).map_err(damaged)?;
        ensure!(
            format <= manifest::FORMAT,
            "it has format {format} and this Magpie knows up to {}; update Magpie",
            manifest::FORMAT
        );
        let manifest: Manifest = serde_json::from_str(&text).map_err(damaged)?;

        ensure!(!zip.has_duplicate_names(), damaged("it holds a name twice"));
        for name in zip.file_names() {
            let name = name.map_err(damaged)?;
            let is_listed = manifest.entries.contains_key(&*name) || name == manifest::NAME;
            ensure!(
                is_listed || name.ends_with('/'),
                damaged(format!("its manifest does not list {}", quoted(&name)))
            );
        }
        for name in manifest
            .entries
            .keys()
            .map(String::as_str)
            .chain([DATABASE])
        {
            let is_there = zip.index_for_name(name).is_some();
            ensure!(is_there, damaged(format!("{} is missing", quoted(name))));
            place_of(name)?;
        }
        Ok(Self { zip, manifest })
    }

    fn unpack(mut self, folder: &Path, progress: &Progress) -> Result<Manifest> {
        let all = self.manifest.entries.len();
        for (done, (name, entry)) in self.manifest.entries.iter().enumerate() {
            progress(done, all)?;
            let packed = self.zip.by_name(name).map_err(damaged)?;
            let Some(place) = place_of(name)? else {
                copy_checked(name, entry, packed, io::sink())?;
                continue;
            };
            let unwritten = |error| {
                anyhow!(
                    "{} cannot be written ({error}); check the data folder",
                    quoted(name)
                )
            };
            let path = folder.join(place);
            create_private_folder(path.parent().unwrap_or(folder)).map_err(unwritten)?;
            let file = private_file()
                .create_new(true)
                .open(path)
                .map_err(unwritten)?;
            copy_checked(name, entry, packed, &file)?;
            file.set_modified(entry.modified.try_into().map_err(damaged)?)
                .map_err(unwritten)?;
        }
        sync_all_in(folder).map_err(StoreError::Disk)?;
        progress(all, all)?;
        Ok(self.manifest)
    }
}

fn folder_of(name: &str) -> Option<&str> {
    name.split_once('/').map(|(folder, _)| folder)
}

/// Where an entry goes in the data folder. `None` for the JSON, which is only checked.
fn place_of(name: &str) -> Result<Option<PathBuf>> {
    let has_place = match name.split_once('/') {
        None if name == "keepsakes.json" => return Ok(None),
        Some(("tables", _)) => return Ok(None),
        None => name == DATABASE,
        Some((ORIGINALS, file)) => hash_in(file).is_some(),
        Some((folder, _)) => PLAIN_FOLDERS.contains(&folder),
    };
    let place = manifest::path_of(name).filter(|_| has_place);
    place
        .map(Some)
        .ok_or_else(|| damaged(format!("{} has no place in a data folder", quoted(name))))
}

/// Not `io::copy`, which does not tell a bad archive from a full disk.
fn copy_checked(
    name: &str,
    entry: &ManifestEntry,
    packed: impl io::Read,
    target: impl Write,
) -> Result<()> {
    let altered = || damaged(format!("{} does not match its hash", quoted(name)));
    let (mut packed, mut target) = (
        BufReader::with_capacity(BUFFER, packed),
        Hashing::new(target),
    );
    loop {
        let chunk = packed.fill_buf().map_err(|_| altered())?;
        if chunk.is_empty() {
            break;
        }
        target.write_all(chunk).map_err(StoreError::Disk)?;
        let length = chunk.len();
        packed.consume(length);
    }
    ensure!(
        target.bytes == entry.bytes && target.sha256() == entry.sha256,
        altered()
    );
    Ok(())
}

/// All at the end and side by side, which a disk does far sooner than one file at a time.
fn sync_all_in(folder: &Path) -> io::Result<()> {
    WalkDir::new(folder)
        .into_iter()
        .par_bridge()
        .try_for_each(|entry| {
            let entry = entry?;
            if entry.file_type().is_dir() {
                return sync_folder(entry.path());
            }
            private_file().open(entry.path())?.sync_all()
        })
}

fn damaged(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("it is damaged or was altered ({cause}); use another copy, or export again")
}
