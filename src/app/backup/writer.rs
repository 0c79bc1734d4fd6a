//! Streams entries into a zip, which gets its name only once it is whole and on the disk.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufReader, BufWriter, Seek, SeekFrom, Write},
    path::Path,
};

use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};
use tempfile::TempPath;
use zip::{DateTime, ZipWriter, write::SimpleFileOptions};

use super::manifest::{self, Hashing, Manifest, ManifestEntry};
use crate::base::disk::{file_name, sync_folder};

const PARTIAL: &str = ".magpie-partial-";
pub const BUFFER: usize = 1 << 18;

pub struct Writer {
    zip: ZipWriter<Sink>,
    entries: BTreeMap<String, ManifestEntry>,
    partial: TempPath,
}

impl Writer {
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        remove_abandoned(folder);
        let builder = tempfile::Builder::new().prefix(PARTIAL).tempfile_in(folder);
        let (file, partial) = builder?.into_parts();
        // On a share with no locks, no other export can take it for abandoned either.
        let _ = file.try_lock();
        Ok(Self {
            zip: ZipWriter::new(Sink {
                file: Some(BufWriter::with_capacity(BUFFER, file)),
                position: 0,
            }),
            entries: BTreeMap::new(),
            partial,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Returns the file's SHA-256.
    pub fn add_file(&mut self, name: &str, file: File) -> Result<String> {
        let metadata = file.metadata()?;
        let modified = metadata.modified()?.try_into().unwrap_or_default();
        let may_be_large = metadata.len() > zip::ZIP64_BYTES_THR / 2;
        self.add(name, modified, may_be_large, |out| {
            Ok(io::copy(&mut BufReader::with_capacity(BUFFER, file), out).map(drop)?)
        })
    }

    pub fn add_text(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            write(&mut out)?;
            Ok(out.flush()?)
        };
        self.add(name, Timestamp::now(), true, buffered).map(drop)
    }

    /// Never replaces a file. Returns the archive's size.
    pub fn finish(mut self, target: &Path) -> Result<u64> {
        let manifest = Manifest {
            format: manifest::FORMAT,
            magpie: env!("CARGO_PKG_VERSION").to_owned(),
            made: Timestamp::now(),
            entries: std::mem::take(&mut self.entries),
        };
        self.add_text(manifest::NAME, |out| {
            Ok(serde_json::to_writer_pretty(out, &manifest)?)
        })?;
        let file = self
            .zip
            .finish()?
            .file
            .ok_or(io::Error::from(io::ErrorKind::WriteZero))?;
        let file = file
            .into_inner()
            .map_err(|unflushed| unflushed.into_error())?;
        file.sync_all()?;
        self.partial
            .persist_noclobber(target)
            .map_err(io::Error::from)?;
        sync_folder(target.parent().unwrap_or(target))?;
        Ok(file.metadata()?.len())
    }

    fn add(
        &mut self,
        name: &str,
        modified: Timestamp,
        may_be_large: bool,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<String> {
        let options = SimpleFileOptions::default()
            // Most of an archive is pictures, which are compressed already.
            .compression_method(zip::CompressionMethod::Stored)
            .last_modified_time(zip_time(modified))
            .unix_permissions(0o600)
            .large_file(may_be_large);
        self.zip.start_file(name, options)?;
        let mut out = Hashing::new(&mut self.zip);
        write(&mut out)?;
        let (bytes, sha256) = (out.bytes, out.sha256());
        let entry = ManifestEntry {
            sha256: sha256.clone(),
            bytes,
            modified,
        };
        self.entries.insert(name.to_owned(), entry);
        Ok(sha256)
    }
}

/// Swallows all that follows its first error. A dropped `ZipWriter` writes on, and would print a
/// full disk's second error over hers.
struct Sink {
    file: Option<BufWriter<File>>,
    position: u64,
}

impl Sink {
    fn attempt<T>(
        &mut self,
        otherwise: T,
        work: impl FnOnce(&mut BufWriter<File>) -> io::Result<T>,
    ) -> io::Result<T> {
        let result = self.file.as_mut().map_or(Ok(otherwise), work);
        result.inspect_err(|_| self.file = None)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt((), |file| file.write_all(bytes))?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), BufWriter::flush)
    }
}

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let pretended = match to {
            SeekFrom::Start(position) => position,
            _ => self.position,
        };
        self.position = self.attempt(pretended, |file| file.seek(to))?;
        Ok(self.position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        Ok(self.position)
    }
}

/// A running export holds a lock on its file, and a killed one does not.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if file_name(&path).starts_with(PARTIAL)
            && File::open(&path).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(path);
        }
    }
}

pub fn zip_time(moment: Timestamp) -> DateTime {
    let local = moment.to_zoned_datetime(TimeZone::system());
    let [month, day, hour, minute, second] = [
        local.month(),
        local.day(),
        local.hour(),
        local.minute(),
        local.second(),
    ]
    .map(i8::cast_unsigned);
    DateTime::from_date_and_time(
        local.year().cast_unsigned(),
        month,
        day,
        hour,
        minute,
        second,
    )
    .unwrap_or_default()
}
