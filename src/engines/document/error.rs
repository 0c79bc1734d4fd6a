//! Why a document was not read.

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        limits,
        text::{one_line, shorten},
    },
    engines::{decoding::DecoderError, picture::PictureError},
};

const READABLE: &str = "I read pictures, text, PDFs, office files and zips";

/// Each message continues a sentence that starts with the file's name.
#[derive(Debug, Deserialize, Serialize, thiserror::Error)]
pub enum DocumentError {
    #[error("is not a kind of file that I know; {READABLE}. If it is text, save it as UTF-8")]
    NotText,
    #[error("is a kind of file that I cannot read ({0}); {READABLE}")]
    OtherKind(String),
    #[error("is over the limit of {} MiB; use a smaller copy", .0 >> 20)]
    TooManyBytes(usize),
    #[error(
        "is over the limit of {} MiB for text; send the part that matters",
        limits::TEXT_FILE_BYTES >> 20
    )]
    TooMuchText,
    #[error(
        "has {0} pages, over the limit of {limit}; send the pages that matter",
        limit = limits::PDF_PAGES
    )]
    TooManyPages(usize),
    #[error("unpacks to over the limit of {} MiB; send the part that matters", .0 >> 20)]
    UnpacksTooLarge(usize),
    #[error(
        "holds {0} files, over the limit of {limit}; send those that matter",
        limit = limits::ZIP_FILES
    )]
    TooManyFiles(usize),
    #[error("expands past the limit on cells and parts; send the part that matters")]
    TooIntricate,
    #[error(
        "does not hold the font of page {0}, so its letters would be blank; send a screenshot of the page"
    )]
    MissingFont(usize),
    #[error("is encrypted; open it with its password, print it to a new PDF, and send that")]
    Encrypted,
    #[error("is cut short or damaged ({0}); save or download it again")]
    Damaged(String),
    #[error("has no text that I can read; it may need JavaScript or a login, so paste the text")]
    Blank,
    #[error(
        "is over a guest's limit of {} MiB for showing its pages later; send a screenshot of the page",
        limits::GUEST_PDF_BYTES >> 20
    )]
    NotKept,
    #[error(
        "was not read, because guests may have {} MiB of files open at once; send fewer, or try again in a moment",
        limits::ALL_GUESTS_OPEN_DOCUMENT_BYTES >> 20
    )]
    Crowded,
    #[error(transparent)]
    #[serde(skip)]
    Decoder(#[from] DecoderError),
    #[error(transparent)]
    #[serde(skip)]
    Picture(#[from] PictureError),
}

impl DocumentError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(shorten(&one_line(&cause.to_string()), 100))
    }

    /// Names the file's kind, if its first bytes tell it.
    pub(super) fn not_text(bytes: &[u8]) -> Self {
        let kind = infer::get(bytes).map(|kind| kind.mime_type().to_owned());
        kind.map_or(Self::NotText, Self::OtherKind)
    }
}
