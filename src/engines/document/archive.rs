//! A zip's listing and its text files. An office file is a zip too, and is measured here first.

use std::io::{Cursor, Read};

use zip::{ZipArchive, result::ZipError};

use super::DocumentError;
use crate::base::{
    limits,
    text::{counted, in_any_encoding, one_line},
};

/// This much of a file's start shows whether it is text.
pub const SAMPLE_BYTES: usize = 4096;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Refuses by the sizes that it declares, before anything is unpacked.
pub fn open(bytes: &[u8]) -> Result<Archive<'_>, DocumentError> {
    let zip = ZipArchive::new(Cursor::new(bytes));
    let zip = zip.map_err(|_| DocumentError::damaged("its list of files cannot be found"))?;
    if zip.len() > limits::ZIP_FILES {
        return Err(DocumentError::TooManyFiles(zip.len()));
    }
    check_size(&zip, |_| true, limits::UNPACKED_BYTES)?;
    Ok(zip)
}

/// An office file's XML takes many times its size in memory, and its pictures do not.
pub fn check_markup(zip: &Archive<'_>) -> Result<(), DocumentError> {
    let is_markup = |name: &[u8]| name.ends_with(b".xml");
    check_size(zip, is_markup, limits::OFFICE_MARKUP_BYTES)
}

fn check_size(
    zip: &Archive<'_>,
    counts: fn(&[u8]) -> bool,
    limit: usize,
) -> Result<(), DocumentError> {
    let entries = (0..zip.len()).filter_map(|index| zip.by_index_data(index).ok());
    let sizes = entries.map(|it| if counts(it.name_raw()) { it.size() } else { 0 });
    match sizes.fold(0, u64::saturating_add) > limit as u64 {
        true => Err(DocumentError::UnpacksTooLarge(limit)),
        false => Ok(()),
    }
}

/// The listing comes first, and says why each file that was not read was left out.
pub fn read(mut zip: Archive<'_>) -> Result<String, DocumentError> {
    let (mut listing, mut texts) = (Vec::new(), String::new());
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index).map_err(DocumentError::damaged)?;
        if entry.is_dir() {
            continue;
        }
        let name = one_line(&entry.name().map_err(DocumentError::damaged)?);
        let (size, is_encrypted) = (entry.size(), entry.encrypted());
        let room = limits::TEXT_FILE_BYTES.saturating_sub(texts.len());
        let remark = match (!is_encrypted).then(|| text_of(&mut zip, index, size, room)) {
            None => ", not read: it is encrypted",
            Some(Err(Unread::NotText)) => {
                ", not read: it is not text, so it must be sent by itself"
            }
            Some(Err(Unread::Damaged)) => ", not read: it is damaged",
            Some(Err(Unread::Compression)) => ", not read: only Deflate compression is unpacked",
            Some(Err(Unread::TooLong)) => ", not read: it would pass the limit on text in one zip",
            Some(Ok(text)) => {
                texts += &format!("\n[File {name}]\n{}\n", text.trim_end());
                ""
            }
        };
        listing.push(format!("{name} ({size} bytes{remark})\n"));
    }
    let count = counted(listing.len(), "file");
    Ok(format!("[A zip of {count}]\n{}{texts}", listing.concat()))
}

enum Unread {
    NotText,
    Damaged,
    Compression,
    TooLong,
}

/// Beyond a sample, it unpacks no more than the `size` that the entry declares, which [`open`] has
/// counted.
fn text_of(zip: &mut Archive<'_>, index: usize, size: u64, room: usize) -> Result<String, Unread> {
    let mut file = zip.by_index(index).map_err(|error| match error {
        ZipError::CompressionMethodNotSupported(_) | ZipError::UnsupportedArchive(_) => {
            Unread::Compression
        }
        _ => Unread::Damaged,
    })?;
    let mut unpack = |most: usize, bytes: &mut Vec<u8>| {
        let read = file.by_ref().take(most as u64).read_to_end(bytes);
        read.map_err(|_| Unread::Damaged)
    };
    let mut bytes = Vec::new();
    unpack(SAMPLE_BYTES, &mut bytes)?;
    // A PDF may hold no zero byte.
    if infer::archive::is_pdf(&bytes) || in_any_encoding(&bytes).is_none() {
        return Err(Unread::NotText);
    }
    if size > room as u64 {
        return Err(Unread::TooLong);
    }
    unpack(size as usize + 1, &mut bytes)?;
    if bytes.len() as u64 > size {
        return Err(Unread::Damaged);
    }
    Ok(in_any_encoding(&bytes)
        .ok_or(Unread::NotText)?
        .with_remark())
}
