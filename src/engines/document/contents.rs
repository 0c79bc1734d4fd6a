//! The text of a file that is no PDF: an office file, a zip or plain text, told apart by content.

use anydoc::Format;

use super::{DocumentError, archive, office};
use crate::base::{limits, text};

/// `None` unless it is an office file or a zip.
pub fn of_container(bytes: &[u8]) -> Option<Result<String, DocumentError>> {
    let zip = infer::archive::is_zip(bytes).then(|| archive::open(bytes));
    let zip = match zip.transpose() {
        Ok(zip) => zip,
        Err(refusal) => return Some(Err(refusal)),
    };
    // The library takes any text that mentions a PDF's signature for a PDF.
    match Format::from_bytes(bytes).filter(|format| *format != Format::Pdf) {
        Some(format) => {
            let checked = zip.as_ref().map_or(Ok(()), archive::check_markup);
            Some(checked.and_then(|()| office::read(bytes, format)))
        }
        None if office::is_encrypted(bytes) => Some(Err(DocumentError::Encrypted)),
        None => zip.map(archive::read),
    }
}

pub fn of_plain_text(bytes: &[u8]) -> Result<String, DocumentError> {
    check_text_size(bytes)?;
    let decoded = text::in_any_encoding(bytes);
    Ok(decoded
        .ok_or_else(|| DocumentError::not_text(bytes))?
        .with_remark())
}

/// A large file that is not text is refused as what it is, since a smaller one would not help.
pub fn check_text_size(bytes: &[u8]) -> Result<(), DocumentError> {
    if bytes.len() <= limits::TEXT_FILE_BYTES {
        return Ok(());
    }
    Err(
        match text::in_any_encoding(&bytes[..archive::SAMPLE_BYTES]) {
            Some(_) => DocumentError::TooMuchText,
            None => DocumentError::not_text(bytes),
        },
    )
}
