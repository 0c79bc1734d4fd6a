//! The child process that reads pages. A request's one part is the page, at a byte a pixel.

use anyhow::{Context, Result};
use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::{Word, reader::Reader};
use crate::{
    base::worker::{self, Parts},
    engines::inference::{weights::ModelFiles, worker::thread_count},
};

/// The argument that must lead to [`serve_ocr_worker`].
pub const OCR_SUBCOMMAND: &str = "ocr-worker";

#[derive(Deserialize, Serialize)]
pub struct PageRequest {
    pub detector: ModelFiles,
    pub recogniser: ModelFiles,
    pub size: (u32, u32),
    pub wants_sheets: bool,
}

/// Its parts are the sheets.
#[derive(Default, Deserialize, Serialize)]
pub struct PageReply {
    pub words: Vec<Word>,
    pub sheet_sizes: Vec<(u32, u32)>,
}

/// Takes over standard input and output.
pub fn serve_ocr_worker() -> Result<()> {
    let mut reader = None;
    worker::serve(|request, mut parts| {
        let pixels = parts.pop().unwrap_or_default();
        Ok(match answer(&mut reader, request, pixels) {
            Ok((reply, sheets)) => (Ok(reply), sheets),
            Err(error) => (Err(error.to_string()), Parts::new()),
        })
    })
}

fn answer(
    reader: &mut Option<Reader>,
    request: PageRequest,
    pixels: Vec<u8>,
) -> Result<(PageReply, Parts)> {
    let reader = match reader {
        Some(reader) => reader,
        None => reader.insert(Reader::load(
            &request.detector.tensors,
            &request.recogniser.tensors,
            &request.recogniser.vocabulary,
            thread_count(),
        )?),
    };
    if pixels.is_empty() {
        return Ok(Default::default());
    }
    let page = GrayImage::from_raw(request.size.0, request.size.1, pixels);
    let layout = reader.lay_out(page.context("the page has the wrong size")?)?;
    let sheets = match request.wants_sheets {
        true => layout.sheets(),
        false => Vec::new(),
    };
    let reply = PageReply {
        words: reader.read(&layout)?,
        sheet_sizes: sheets.iter().map(GrayImage::dimensions).collect(),
    };
    Ok((reply, sheets.into_iter().map(GrayImage::into_raw).collect()))
}
