//! Text files, PDFs and web pages as text. All of them are parsed in the decoding child.

mod error;
mod excerpt;
mod job;
mod pdf;
mod pdf_notes;
mod pdf_text;
mod search;
mod shelf;
mod web_page;

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};

pub use error::DocumentError;
pub use excerpt::Excerpt;
pub use job::DocumentJob;
pub use pdf::looks_like_pdf;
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

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Page {
    /// Where it starts in the document's text.
    start: usize,
    /// What it says can be read only from a picture of it.
    is_scanned: bool,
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

    /// Opens a text file or a PDF, judged by its content. It comes with pictures of its first
    /// scanned pages.
    pub async fn open(
        name: String,
        bytes: Vec<u8>,
        budget: &mut Budget,
    ) -> Result<(Self, Vec<Picture>), DocumentError> {
        if !looks_like_pdf(&bytes) {
            let document = Self::open_text(name, &bytes, DocumentJob::Text).await?;
            return Ok((document, Vec::new()));
        }
        if bytes.len() > limits::UPLOAD_BYTES {
            return Err(DocumentError::TooManyBytes(limits::UPLOAD_BYTES));
        }
        let (text, pages) = DocumentJob::Pdf.read(&bytes).await?;
        let (mut scans, mut size) = (Vec::new(), text.len());
        for number in scanned(&pages).take(limits::SCANNED_PAGES_AT_ONCE) {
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
        Ok((
            Self::new(
                name,
                Contents {
                    text,
                    pages,
                    pdf,
                    clip: None,
                },
                share,
            ),
            scans,
        ))
    }

    /// Opens a web page. `content_type` is the header that it came with.
    pub async fn open_web_page(
        name: String,
        bytes: &[u8],
        content_type: String,
    ) -> Result<Self, DocumentError> {
        Self::open_text(name, bytes, DocumentJob::WebPage { content_type }).await
    }

    async fn open_text(
        name: String,
        bytes: &[u8],
        job: DocumentJob,
    ) -> Result<Self, DocumentError> {
        if let Some(refusal) = DocumentError::of_known_kind(bytes) {
            return Err(refusal);
        }
        if bytes.len() > limits::TEXT_FILE_BYTES {
            return Err(match bytes.len() > limits::UPLOAD_BYTES {
                true => DocumentError::TooManyBytes(limits::UPLOAD_BYTES),
                false => DocumentError::TooMuchText,
            });
        }
        let (text, pages) = job.read(bytes).await?;
        let (share, pdf) = (GuestShare::take(text.len())?, None);
        Ok(Self::new(
            name,
            Contents {
                text,
                pages,
                pdf,
                clip: None,
            },
            share,
        ))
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
        scanned(&self.contents().pages).collect()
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

fn scanned(pages: &[Page]) -> impl Iterator<Item = usize> {
    let numbered = pages.iter().zip(1..);
    numbered.filter_map(|(page, number)| page.is_scanned.then_some(number))
}

async fn draw(
    name: &str,
    pdf: &[u8],
    job: PageJob,
    number: usize,
    budget: &mut Budget,
) -> Result<Picture, DocumentError> {
    let (jpeg, _) = job(number).ask(pdf).await?;
    Ok(Picture::open_within(format!("{name}, page {number}"), jpeg, budget).await?)
}

impl DocumentJob {
    /// The child is not trusted to give places that lie in its text.
    async fn read(&self, input: &[u8]) -> Result<(String, Vec<Page>), DocumentError> {
        let (text, starts) = self.ask(input).await?;
        let text = String::from_utf8(text).map_err(|_| DecoderError::garbled())?;
        let is_sound = starts.is_sorted_by_key(|(start, _)| *start)
            && starts.iter().all(|(at, _)| text.is_char_boundary(*at));
        if !is_sound {
            return Err(DecoderError::garbled().into());
        }
        let page = |(start, is_scanned)| Page { start, is_scanned };
        Ok((text, starts.into_iter().map(page).collect()))
    }
}
