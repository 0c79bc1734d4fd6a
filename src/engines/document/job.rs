//! What the decoding child does with a document. All code that parses one is reached from here.

use serde::{Deserialize, Serialize};

use super::{DocumentError, contents, pdf, pdf::Page, web_page};
use crate::engines::decoding::{self, DecoderError, Job};

/// Each gives text, unless it says otherwise.
#[derive(Deserialize, Serialize)]
pub enum DocumentJob {
    /// Plain text, an office file or a zip.
    File,
    Pdf,
    /// A JPEG of the PDF's page with this number.
    Page(usize),
    /// The same, sharp enough for a person to keep.
    SharpPage(usize),
    /// A web page, or else as `File`.
    Link {
        content_type: String,
    },
}

#[derive(Default, Deserialize, Serialize)]
pub struct Facts {
    /// Of a PDF that was read.
    pub pages: Vec<Page>,
    /// Of a page that was drawn: some of its letters are blank, for lack of their font.
    pub lacks_letters: bool,
}

impl DocumentJob {
    pub(super) async fn ask(&self, input: &[u8]) -> Result<(Vec<u8>, Facts), DocumentError> {
        let (output, mut parts) = decoding::run(self, input).await?;
        let facts = output?;
        Ok((parts.pop().ok_or_else(DecoderError::garbled)?, facts))
    }

    fn make(self, input: &[u8]) -> Result<(Vec<u8>, Facts), DocumentError> {
        let mut facts = Facts::default();
        let text = |read_plain: &dyn Fn() -> Result<String, DocumentError>| {
            let text = contents::of_container(input).unwrap_or_else(read_plain);
            text.map(|it| it.replace("\r\n", "\n").replace('\r', "\n").into_bytes())
        };
        let made;
        match self {
            Self::File => made = text(&|| contents::of_plain_text(input))?,
            Self::Link { content_type } => made = text(&|| web_page::read(input, &content_type))?,
            Self::Pdf => (made, facts.pages) = pdf::read(input)?,
            Self::Page(number) => {
                (made, facts.lacks_letters) = pdf::draw(input, number, pdf::FOR_MODEL)?;
            }
            Self::SharpPage(number) => {
                (made, facts.lacks_letters) = pdf::draw(input, number, pdf::TO_KEEP)?;
                if facts.lacks_letters {
                    return Err(DocumentError::MissingFont(number));
                }
            }
        }
        Ok((made, facts))
    }
}

impl Job for DocumentJob {
    const NAME: &str = "document";
    type Output = Result<Facts, DocumentError>;

    fn run(self, input: &[u8], parts: &mut Vec<Vec<u8>>) -> Self::Output {
        let (made, facts) = std::panic::catch_unwind(|| self.make(input))
            .unwrap_or_else(|_| Err(DocumentError::damaged("the reader gave up")))?;
        parts.push(made);
        Ok(facts)
    }
}
