//! PP-OCRv6 small: the text in a picture, by its maker's two ONNX graphs.
//!
//! It has a worker of its own, since a dense page takes many seconds and must not hold up a search.

mod detector;
mod network;
mod reader;
mod recogniser;
mod strip;
mod worker;

use image::GrayImage;
use serde::{Deserialize, Serialize};
pub use worker::{OCR_SUBCOMMAND, serve_ocr_worker};
use worker::{PageReply, PageRequest};

use super::{
    ANSWER_LIMIT, IDLE_LIMIT, Inference, InferenceError, STARVED_ALLOWANCE,
    weights::{Checkpoint, ModelFiles, PinnedFile},
};
use crate::base::{priority::Priority, program, worker::Pool};

pub const OCR_MODEL: &str = "PP-OCRv6 small";

const DETECTOR_GRAPH: PinnedFile = PinnedFile {
    name: "inference.onnx",
    bytes: 9_880_512,
    sha256: "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e",
};
static DETECTOR: Checkpoint = Checkpoint {
    publisher: "PaddlePaddle",
    name: "PP-OCRv6_small_det_onnx",
    revision: "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
    tensors: DETECTOR_GRAPH,
    vocabulary: DETECTOR_GRAPH,
};
static RECOGNISER: Checkpoint = Checkpoint {
    publisher: "PaddlePaddle",
    name: "PP-OCRv6_small_rec_onnx",
    revision: "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    tensors: PinnedFile {
        name: "inference.onnx",
        bytes: 21_159_378,
        sha256: "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
    },
    vocabulary: PinnedFile {
        name: "inference.yml",
        bytes: 150_579,
        sha256: "ab078671bb49f06228eadccd34f1bb501e157f7a047095ffb943ba81512c77d1",
    },
};

static FOREGROUND: Pool = pool(Priority::Owner);
static INDEXER: Pool = pool(Priority::Background);

const fn pool(priority: Priority) -> Pool {
    let command = |_| program::herself(OCR_SUBCOMMAND);
    Pool::new(command, priority, 1, u64::MAX, IDLE_LIMIT)
}

#[derive(Deserialize, Serialize)]
pub struct Word {
    pub text: String,
    /// The chance that the least sure of its digits is right. It is 1 if it has none.
    pub digits_chance: f32,
}

pub struct PageText {
    /// In reading order.
    pub words: Vec<Word>,
    /// Its lines, level and dark on white, if they were asked for. They may be upside down.
    pub sheets: Vec<GrayImage>,
}

impl Inference {
    /// Whether text can be read without a download.
    pub async fn has_ocr_weights(&self) -> bool {
        self.has(&DETECTOR).await && self.has(&RECOGNISER).await
    }

    /// The detector's files and the recogniser's, downloaded first if need be.
    pub async fn obtain_ocr_weights(&self) -> Result<[ModelFiles; 2], InferenceError> {
        Ok([
            self.obtain(&DETECTOR).await?,
            self.obtain(&RECOGNISER).await?,
        ])
    }

    /// An empty page only loads the model, which then checks itself.
    pub async fn read_page(
        &self,
        page: GrayImage,
        wants_sheets: bool,
    ) -> Result<PageText, InferenceError> {
        let [detector, recogniser] = self.obtain_ocr_weights().await?;
        let path = recogniser.tensors.clone();
        if path.to_str().is_none() {
            return Err(InferenceError::PathNotUnicode(path));
        }
        let request = PageRequest {
            detector,
            recogniser,
            size: page.dimensions(),
            wants_sheets,
        };
        let pool = match Priority::current() {
            Priority::Background => &INDEXER,
            Priority::Owner | Priority::Guest => &FOREGROUND,
        };
        let place = pool.place(Priority::current()).await;
        // A caller that stops waiting ends the worker, which loads again in a tenth of a second.
        let parts = [page.as_raw().as_slice()];
        let asked = place.ask(&request, &parts, ANSWER_LIMIT * STARVED_ALLOWANCE);
        let (reply, parts): (Result<PageReply, String>, _) = asked.await?;
        let reply = reply.map_err(|cause| InferenceError::Unusable { path, cause })?;
        let sheets = reply.sheet_sizes.into_iter().zip(parts);
        let sheets = sheets.filter_map(|(size, it)| GrayImage::from_raw(size.0, size.1, it));
        Ok(PageText {
            words: reply.words,
            sheets: sheets.collect(),
        })
    }
}
