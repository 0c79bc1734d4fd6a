//! Reads the text in a picture with the local OCR model. Tesseract reads the scripts that the model
//! lacks, and everything while the model cannot be had.

mod figures;
mod scripts;
mod tesseract;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

pub use figures::DOUBT_MARK;
use image::GrayImage;
use parking_lot::Mutex;
pub use scripts::model_reads;
pub use tesseract::{Tesseract, TesseractError, Unavailable};
use tokio::sync::OnceCell;

use crate::engines::{
    inference::{Inference, InferenceError, Word},
    picture::{self, OcrSize, PictureError},
};

/// How the id of every reading by the model starts.
pub const MODEL_ID: &str = "pp-ocrv6-small";
/// Raised when she learns to read better with the model, so that every picture is read again.
const METHOD: u32 = 1;
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

/// Why no text can be read.
#[derive(Debug, thiserror::Error)]
pub enum OcrError {
    #[error("{}", InferenceError::Off)]
    Off,
    #[error("{0}; and {1}")]
    NoReader(InferenceError, Unavailable),
}

/// Why one picture's text was not read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the picture {0}")]
    Picture(#[from] PictureError),
    #[error(transparent)]
    Model(#[from] InferenceError),
    #[error(transparent)]
    Tesseract(#[from] TesseractError),
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Ocr {
    inference: Inference,
    program: Option<PathBuf>,
    languages: Option<String>,
    tesseract: Arc<OnceCell<Tesseract>>,
    /// When and why the model last failed to download or to pass its check.
    setback: Arc<Mutex<Option<(Instant, InferenceError)>>>,
}

pub enum Reader<'a> {
    Model {
        inference: &'a Inference,
        /// Set if it has a language that the model lacks.
        helper: Option<&'a Tesseract>,
    },
    Tesseract {
        tesseract: &'a Tesseract,
        /// Why the model does not read.
        cause: InferenceError,
    },
}

impl Ocr {
    /// `program` and `languages` are Tesseract's.
    pub fn new(inference: Inference, program: Option<PathBuf>, languages: Option<String>) -> Self {
        Self {
            inference,
            program,
            languages,
            tesseract: Arc::default(),
            setback: Arc::default(),
        }
    }

    pub fn has_tesseract_settings(&self) -> bool {
        self.program.is_some() || self.languages.is_some()
    }

    /// Looked for until it is found, so installing it needs no restart.
    pub async fn tesseract(&self) -> Result<&Tesseract, Unavailable> {
        let find = || Tesseract::find(self.program.clone(), self.languages.as_deref());
        self.tesseract.get_or_try_init(find).await
    }

    /// The reader as far as is known without a download or a load.
    pub async fn expected_reader(&self) -> Result<Reader<'_>, OcrError> {
        let inference = &self.inference;
        if inference.is_off() {
            return Err(OcrError::Off);
        }
        let setback = self.setback.lock().clone();
        let setback = match setback.filter(|(at, _)| at.elapsed() < RETRY_AFTER) {
            Some((_, cause)) => Some(cause),
            None if inference.hub_host().is_some() => None,
            None => inference.obtain_ocr_weights().await.err(),
        };
        match (setback, self.tesseract().await) {
            (None, tesseract) => Ok(Reader::Model {
                inference,
                helper: (tesseract.ok()).filter(|it| !it.languages().split('+').all(model_reads)),
            }),
            (Some(cause), Ok(tesseract)) => Ok(Reader::Tesseract { tesseract, cause }),
            (Some(cause), Err(missing)) => Err(OcrError::NoReader(cause, missing)),
        }
    }

    /// A reader that works. The model is downloaded and checked first, if need be.
    pub async fn reader(&self) -> Result<Reader<'_>, OcrError> {
        let reader = self.expected_reader().await?;
        if let Reader::Model { inference, .. } = reader
            && let Err(cause) = inference.read_page(GrayImage::default(), false).await
        {
            tracing::warn!("the OCR model is not used for now: {cause}");
            *self.setback.lock() = Some((Instant::now(), cause));
            return self.expected_reader().await;
        }
        Ok(reader)
    }
}

impl Reader<'_> {
    /// Stored with what it read, so that a new model or language reads everything again.
    pub fn id(&self) -> String {
        match self {
            Self::Model { helper: None, .. } => format!("{MODEL_ID}/{METHOD}"),
            Self::Model {
                helper: Some(helper),
                ..
            } => format!("{MODEL_ID}/{METHOD} {}", helper.id()),
            Self::Tesseract { tesseract, .. } => tesseract.id(),
        }
    }

    /// The text, with [`DOUBT_MARK`] after each figure that may be misread.
    pub async fn read(&self, original: &[u8]) -> Result<String, ReadError> {
        if !picture::holds_text(original).await? {
            return Ok(String::new());
        }
        let mut words = Vec::new();
        match *self {
            Self::Model { inference, helper } => {
                for page in picture::ocr_pages(original, OcrSize::AsItIs).await? {
                    let read = inference.read_page(page, helper.is_some()).await?;
                    words.extend(match helper {
                        Some(it) => combined(read.words, it.read_sheets(read.sheets).await?),
                        None => read.words,
                    });
                }
            }
            Self::Tesseract { tesseract, .. } => {
                let pages = picture::ocr_pages(original, OcrSize::Enlarged).await?;
                words = tesseract.read_pages(pages).await?.into_words();
            }
        }
        Ok(figures::marked_text(&words))
    }
}

/// Whether a picture's `old` text must outlast the `new` one by the reader with this id. Tesseract
/// alone loses tilted lines, and a reader that has lost a language makes other letters of it.
pub fn is_worse(reader: &str, new: &str, old: &str) -> bool {
    let letters = |text: &str, counts: fn(&str) -> bool| {
        let words = text.split_whitespace().filter(|word| counts(word));
        words
            .flat_map(str::chars)
            .filter(|it| it.is_alphanumeric())
            .count()
    };
    let [all_new, all_old] = [new, old].map(|text| letters(text, |_| true));
    let [lacked_new, lacked_old] = [new, old].map(|text| letters(text, scripts::model_lacks));
    // An earlier reading may have found a word in a photo that is now passed over.
    new.is_empty()
        || (!reader.starts_with(MODEL_ID) && 2 * all_new < all_old)
        || (2 * lacked_old > all_old && lacked_new == 0)
}

/// Tesseract's reading stands if its sure words that the model cannot spell outweigh all that the
/// model read. Otherwise only those words are taken, each in the place of the model's try at it.
fn combined(mut by_model: Vec<Word>, by_tesseract: tesseract::Reading) -> Vec<Word> {
    let letters = |word: &str| word.chars().filter(|it| it.is_alphabetic()).count();
    let lacked = by_tesseract
        .sure_words()
        .filter(|it| scripts::model_lacks(it));
    let lacked = Vec::from_iter(lacked.map(str::to_owned));
    let all = by_tesseract.into_words();
    let lacked_letters: usize = lacked.iter().map(|word| letters(word)).sum();
    if lacked_letters > by_model.iter().map(|word| letters(&word.text)).sum() {
        return all;
    }
    // Every word claims the next try that fits it, so that "mới" does not replace an earlier "mi".
    let (mut tries, mut next) = (Vec::from_iter(0..by_model.len()), 0);
    for word in all {
        let is_its_try =
            |&at: &usize| scripts::is_models_spelling(&by_model[tries[at]].text, &word.text);
        let found = (next..tries.len()).chain(0..next).find(is_its_try);
        next = found.unwrap_or(next);
        match found.map(|found| tries.remove(found)) {
            _ if !lacked.contains(&word.text) => {}
            Some(place) => by_model[place] = word,
            None => by_model.push(word),
        }
    }
    by_model
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_both_readers_saw_is_stored_once() {
        let reading = |text: &str| {
            let mut reading = tesseract::Reading::default();
            text.split(' ')
                .for_each(|word| reading.add(&format!("90\t{word}")));
            reading
        };
        let by_model = reading("Ni mi Quán Ph Hà Ni Ph bò tái mi 55.000 Ψωμ Wrenfield Stores");
        let by_tesseract = reading("mi Quán Phở Hà Nội Phở bò tai mới 55.008 Ψωμί чай");
        let words = combined(by_model.into_words(), by_tesseract).into_iter();
        assert_eq!(
            Vec::from_iter(words.map(|word| word.text)).join(" "),
            "Ni mi Quán Phở Hà Nội Phở bò tái mới 55.000 Ψωμί Wrenfield Stores чай"
        );
    }
}
