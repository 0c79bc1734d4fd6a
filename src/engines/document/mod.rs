//! Text files, PDFs, office files, zips and web pages as text. All of them are parsed in the decoding child.

mod archive;
mod contents;
mod error;
mod excerpt;
mod job;
mod office;
mod office_warnings;
mod pdf;
mod pdf_fonts;
mod pdf_notes;
mod pdf_text;
mod search;
mod shelf;
mod slide_numbers;
mod web_page;

use std::{ops::Range, path::Path, sync::Arc};

use anydoc::Format;
use tokio::sync::{Semaphore, SemaphorePermit};

pub use error::DocumentError;
pub use excerpt::Excerpt;
pub use job::DocumentJob;
pub use pdf::{Page, looks_like_pdf};
pub use shelf::Shelf;

use crate::{
    base::{limits, priority::Priority},
    engines::{
        decoding::DecoderError,
        picture::{Budget, Picture},
    },
};

/// Cheap to clone.
#[derive(Clone)]
pub struct Document(Arc<Opened>);

struct Opened {
    name: String,
    contents: Contents,
    _share: GuestShare,
}

pub struct Contents {
    pub text: String,
    /// Empty unless it is a PDF.
    pub pages: Vec<Page>,
    /// The file itself, from which its pages are drawn. A guest's large one is not kept.
    pub pdf: Option<Vec<u8>>,
    /// For a video's transcript, the key under which the video is held.
    pub clip: Option<i64>,
}

impl Contents {
    pub fn of_text(text: String) -> Self {
        Self {
            text,
            pages: Vec::new(),
            pdf: None,
            clip: None,
        }
    }
}

/// A part of the memory that all guests' documents may take. It is given back when it is dropped.
pub struct GuestShare {
    _permit: Option<SemaphorePermit<'static>>,
}

impl GuestShare {
    /// It does not wait, since turns that each held one file and wanted another would deadlock.
    pub fn take(bytes: usize) -> Result<Self, DocumentError> {
        static BYTES: Semaphore = Semaphore::const_new(limits::ALL_GUESTS_OPEN_DOCUMENT_BYTES);
        let permit = (Priority::current() == Priority::Guest)
            .then(|| BYTES.try_acquire_many(u32::try_from(bytes).unwrap_or(u32::MAX)));
        Ok(Self {
            _permit: permit.transpose().map_err(|_| DocumentError::Crowded)?,
        })
    }
}

impl Document {
    pub fn new(name: String, contents: Contents, share: GuestShare) -> Self {
        Self(Arc::new(Opened {
            name,
            contents,
            _share: share,
        }))
    }

    /// Opens a file as what its content says it is. A PDF comes with pictures of the first of its
    /// [`Self::pages_to_see`].
    pub async fn open(
        name: String,
        bytes: Vec<u8>,
        budget: &mut Budget,
    ) -> Result<(Self, Vec<Picture>), DocumentError> {
        if !looks_like_pdf(&bytes) {
            let document = Self::open_text(name, &bytes, DocumentJob::File).await?;
            return Ok((document, Vec::new()));
        }
        if bytes.len() > limits::UPLOAD_BYTES {
            return Err(DocumentError::TooManyBytes(limits::UPLOAD_BYTES));
        }
        let (text, pages) = DocumentJob::Pdf.read(&bytes).await?;
        let (mut scans, mut size) = (Vec::new(), text.len());
        for number in to_see(&pages).take(limits::SCANNED_PAGES_AT_ONCE) {
            let scan = match draw(&name, &bytes, DocumentJob::Page, number, budget).await {
                Ok(scan) => scan,
                Err(error) if scans.is_empty() && pages.iter().all(|it| it.is_scanned) => {
                    return Err(error);
                }
                // The rest is still of use, and the turn says that it was read in parts.
                Err(_) => break,
            };
            size += 2 * scan.original().len();
            scans.push(scan);
        }
        let pdf = Some(bytes).filter(|pdf| pdf.len() <= largest_pdf_held());
        let share = GuestShare::take(size + pdf.as_ref().map_or(0, Vec::len))?;
        let contents = Contents {
            pages,
            pdf,
            ..Contents::of_text(text)
        };
        Ok((Self::new(name, contents, share), scans))
    }

    /// Opens what a link led to, other than a PDF. `content_type` is the header that it came with.
    pub async fn open_web_page(
        name: String,
        bytes: &[u8],
        content_type: String,
    ) -> Result<Self, DocumentError> {
        Self::open_text(name, bytes, DocumentJob::Link { content_type }).await
    }

    async fn open_text(
        name: String,
        bytes: &[u8],
        job: DocumentJob,
    ) -> Result<Self, DocumentError> {
        if bytes.len() > limits::UPLOAD_BYTES {
            return Err(DocumentError::TooManyBytes(limits::UPLOAD_BYTES));
        }
        let (text, pages) = job.read(bytes).await?;
        let share = GuestShare::take(text.len())?;
        let contents = Contents {
            pages,
            ..Contents::of_text(text)
        };
        Ok(Self::new(name, contents, share))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn contents(&self) -> &Contents {
        &self.0.contents
    }

    pub fn text(&self) -> &str {
        &self.contents().text
    }

    /// Zero unless it is a PDF.
    pub fn page_count(&self) -> usize {
        self.contents().pages.len()
    }

    /// The numbers of the pages that have no text to read. The first page is 1.
    pub fn scanned_pages(&self) -> Vec<usize> {
        numbers(&self.contents().pages, |page| page.is_scanned).collect()
    }

    /// The pages whose text cannot be trusted, scanned ones first.
    pub fn pages_to_see(&self) -> Vec<usize> {
        to_see(&self.contents().pages).collect()
    }

    /// Where these pages lie in the text. `None` if it has no such pages.
    pub fn span_of_pages(&self, first: usize, last: usize) -> Option<Range<usize>> {
        let pages = &self.contents().pages;
        let start = pages.get(first.checked_sub(1)?)?.start;
        let end = pages.get(last).map_or(self.text().len(), |it| it.start);
        (first <= last).then_some(start..end)
    }

    /// The number of the page that holds this place in the text. Zero unless it is a PDF.
    pub fn page_at(&self, place: usize) -> usize {
        let pages = &self.contents().pages;
        pages.partition_point(|page| page.start <= place)
    }

    pub async fn picture_of_page(&self, number: usize) -> Result<Picture, DocumentError> {
        self.draw(DocumentJob::Page, number).await
    }

    pub async fn page_to_keep(&self, number: usize) -> Result<Picture, DocumentError> {
        self.draw(DocumentJob::SharpPage, number).await
    }

    async fn draw(&self, job: PageJob, number: usize) -> Result<Picture, DocumentError> {
        let pdf = self.contents().pdf.as_ref();
        let pdf = pdf.ok_or(DocumentError::NotKept)?;
        draw(self.name(), pdf, job, number, &mut Budget::endless()).await
    }
}

type PageJob = fn(usize) -> DocumentJob;

/// Of a larger PDF, the present task holds only the text.
pub fn largest_pdf_held() -> usize {
    match Priority::current() {
        Priority::Guest => limits::GUEST_PDF_BYTES,
        Priority::Owner | Priority::Background => limits::UPLOAD_BYTES,
    }
}

/// Whether a path's ending is that of an office file or a zip. Their first bytes do not tell them
/// from a program's library.
pub fn is_named_as_container(path: &Path) -> bool {
    let is_zip = path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("zip"));
    is_zip || Format::from_path(path).is_some_and(|it| ![Format::Csv, Format::Pdf].contains(&it))
}

fn to_see(pages: &[Page]) -> impl Iterator<Item = usize> {
    numbers(pages, |page| page.is_scanned).chain(numbers(pages, |page| page.is_doubtful))
}

fn numbers(pages: &[Page], is_wanted: fn(&Page) -> bool) -> impl Iterator<Item = usize> {
    let numbered = pages.iter().zip(1..);
    numbered.filter_map(move |(page, number)| is_wanted(page).then_some(number))
}

async fn draw(
    name: &str,
    pdf: &[u8],
    job: PageJob,
    number: usize,
    budget: &mut Budget,
) -> Result<Picture, DocumentError> {
    let (jpeg, facts) = job(number).ask(pdf).await?;
    let remark = match facts.lacks_letters {
        true => {
            " (some letters are blank, since the file lacks their font; read those in its text)"
        }
        false => "",
    };
    Ok(Picture::open_within(format!("{name}, page {number}{remark}"), jpeg, budget).await?)
}

impl DocumentJob {
    /// The child is not trusted to give places that lie in its text.
    async fn read(&self, input: &[u8]) -> Result<(String, Vec<Page>), DocumentError> {
        let (text, job::Facts { pages, .. }) = self.ask(input).await?;
        let text = String::from_utf8(text).map_err(|_| DecoderError::garbled())?;
        let is_sound = pages.is_sorted_by_key(|page| page.start)
            && pages.iter().all(|page| text.is_char_boundary(page.start));
        if !is_sound {
            return Err(DecoderError::garbled().into());
        }
        Ok((text, pages))
    }
}
