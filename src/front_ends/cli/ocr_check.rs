//! `doctor`'s row for OCR, which also says when she cannot read the owner's own language.

use super::checks::{Check, Status};
use crate::{
    app::config::Config,
    base::locale,
    engines::{
        inference::OCR_MODEL,
        ocr::{Ocr, OcrError, Reader, model_reads},
    },
};

/// Tesseract's name for the language of each locale. A region or script comes before its language.
const LANGUAGES: &str = include_str!("../../../data/tesseract-languages.txt");

pub async fn check(config: &Config) -> Check {
    match describe(config).await {
        Ok((status, detail)) => Check::new("OCR", status, detail),
        Err(error) => Check::new("OCR", Status::Warn, error),
    }
}

/// Nothing is downloaded here.
async fn describe(config: &Config) -> anyhow::Result<(Status, String)> {
    let inference = config.inference()?;
    let ocr = config.ocr(inference.clone());
    let (reader, download) = match inference.has_ocr_weights().await {
        true => (ocr.reader().await, ""),
        false => (
            ocr.expected_reader().await,
            " (31 MB, downloaded when first needed)",
        ),
    };
    let (status, readers, has_model) = match reader {
        Err(OcrError::Off) => {
            let off = "no text is read while MAGPIE_LOCAL_MODELS is off";
            return Ok((Status::Ok, off.to_owned()));
        }
        Err(error) => return Err(error.into()),
        Ok(Reader::Model { helper, .. }) => {
            let helper = helper.map(|it| format!(" and tesseract:{}", it.languages()));
            let readers = format!("{OCR_MODEL}{download}{}", helper.unwrap_or_default());
            (Status::Ok, readers, true)
        }
        Ok(Reader::Tesseract { tesseract, cause }) => {
            let languages = tesseract.languages();
            let readers = format!("tesseract:{languages}, which misreads more, since {cause}");
            (Status::Warn, readers, false)
        }
    };
    let reads = format!("text in pictures is read by {readers}");
    let own = locale::of_user("LC_MESSAGES")
        .await
        .and_then(|it| language_of(&it));
    let own = own.filter(|own| !(has_model && model_reads(own)));
    Ok(match tesseract_fix(&ocr, own).await {
        Some(fix) => (Status::Warn, format!("{reads}; {fix}")),
        None => (status, reads),
    })
}

/// What to do if Tesseract lacks a language that was set, or the locale's language `own`.
async fn tesseract_fix(ocr: &Ocr, own: Option<&str>) -> Option<String> {
    const LACKS: &str = "that lacks your locale's language";
    let tesseract = match (ocr.tesseract().await, own) {
        (Ok(tesseract), _) => tesseract,
        (Err(error), Some(own)) => {
            return Some(format!(
                "{LACKS}, and {error}; also {}",
                how_to_install(own)
            ));
        }
        (Err(error), None) => return ocr.has_tesseract_settings().then(|| error.to_string()),
    };
    let languages = tesseract.languages();
    let own = own.filter(|own| !languages.split('+').any(|it| it == *own))?;
    let choose = format!("set MAGPIE_OCR_LANGUAGES={languages}+{own}");
    Some(match tesseract.has_installed(own) {
        true => format!("{LACKS}; {choose}"),
        false => format!("{LACKS}; {}, and {choose}", how_to_install(own)),
    })
}

fn language_of(locale: &str) -> Option<&'static str> {
    let locale = locale.to_lowercase().replace(['-', '.', '@'], "_") + "_";
    let mut known = LANGUAGES.lines().filter_map(|pair| pair.split_once(' '));
    Some(
        known
            .find(|(start, _)| locale.starts_with(&format!("{start}_")))?
            .1,
    )
}

fn how_to_install(language: &str) -> String {
    if cfg!(windows) {
        format!("put {language}.traineddata in Tesseract's tessdata folder")
    } else if cfg!(target_os = "macos") {
        "run `brew install tesseract-lang`".to_owned()
    } else {
        format!(
            "run `apt install tesseract-ocr-{}`",
            language.replace('_', "-")
        )
    }
}
