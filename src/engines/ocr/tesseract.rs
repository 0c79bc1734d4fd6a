//! Reads text with Tesseract, a process for each page, over pipes.

use std::{
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use image::{GrayImage, imageops};

use crate::{
    base::{
        blocking::blocking,
        program,
        text::{one_line, quoted, shorten},
    },
    engines::inference::Word,
};

const TIMEOUT: Duration = Duration::from_secs(120);
const LISTING_TIMEOUT: Duration = Duration::from_secs(30);
/// Below this, a short "word" is mostly the texture of a photo. A long one is seldom chance.
const LEAST_CONFIDENCE: f32 = 20.0;
const LONG_WORD: usize = 4;
/// Text that is upside down is read as other letters, but few of them with this confidence.
const SURE_CONFIDENCE: f32 = 70.0;
/// With this share of its letters sure, a reading is taken to be the right way up.
const SURE_SHARE: f32 = 0.6;
/// Raised when she learns to read better, so that every picture is read again.
const METHOD: u32 = 3;
/// Each language slows the reading, so a machine with all of them installed reads English.
const MOST_LANGUAGES: usize = 4;
const INSTALL: &str = if cfg!(windows) {
    "winget install UB-Mannheim.TesseractOCR"
} else if cfg!(target_os = "macos") {
    "brew install tesseract"
} else {
    "apt install tesseract-ocr"
};

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error(
        "Tesseract cannot be run ({0}); install it with `{INSTALL}`, or set MAGPIE_TESSERACT to its path"
    )]
    Missing(io::Error),
    #[error("Tesseract lacks the language {0}; install its data, or correct MAGPIE_OCR_LANGUAGES")]
    Language(String),
}

/// Why one page was not read.
#[derive(Debug, thiserror::Error)]
pub enum TesseractError {
    #[error(transparent)]
    Unavailable(Unavailable),
    #[error("Tesseract was killed ({0})")]
    Killed(ExitStatus),
    #[error("Tesseract had not read a page after {} seconds", TIMEOUT.as_secs())]
    TimedOut,
    #[error("Tesseract failed ({0}): {1}")]
    Failed(ExitStatus, String),
}

pub struct Tesseract {
    program: PathBuf,
    /// Joined by `+`.
    languages: String,
    installed: Vec<String>,
}

/// What Tesseract made of a picture at one angle: each word, and its confidence out of 100.
#[derive(Default)]
pub struct Reading(Vec<(String, f32)>);

impl Tesseract {
    pub(super) async fn find(
        program: Option<PathBuf>,
        languages: Option<&str>,
    ) -> Result<Self, Unavailable> {
        let installed = || program::find("tesseract", "Tesseract-OCR/tesseract.exe");
        let program = program.unwrap_or_else(installed);
        let listing = program::command(&program)
            .arg("--list-langs")
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output();
        let listing = tokio::time::timeout(LISTING_TIMEOUT, listing).await;
        let listing = listing.unwrap_or_else(|late| Err(late.into()));
        let listing =
            String::from_utf8_lossy(&listing.map_err(Unavailable::Missing)?.stdout).into_owned();
        let installed: Vec<_> = listing
            .lines()
            .skip(1)
            .map(str::trim)
            .filter(|name| !matches!(*name, "osd" | ""))
            .collect();
        let wanted = match languages {
            Some(list) => list
                .split(['+', ',', ' '])
                .filter(|name| !name.is_empty())
                .collect(),
            None if (1..=MOST_LANGUAGES).contains(&installed.len()) => installed.clone(),
            None => vec!["eng"],
        };
        match wanted.iter().find(|name| !installed.contains(name)) {
            Some(missing) => Err(Unavailable::Language(quoted(missing))),
            None => Ok(Self {
                program,
                languages: wanted.join("+"),
                installed: installed.iter().copied().map(str::to_owned).collect(),
            }),
        }
    }

    pub(super) fn id(&self) -> String {
        format!("tesseract:{}/{METHOD}", self.languages)
    }

    /// Joined by `+`.
    pub fn languages(&self) -> &str {
        &self.languages
    }

    pub fn has_installed(&self, language: &str) -> bool {
        self.installed.iter().any(|it| it == language)
    }

    /// Reads whole pages, whose text may lie at any quarter turn.
    pub(super) async fn read_pages(
        &self,
        pages: Vec<GrayImage>,
    ) -> Result<Reading, TesseractError> {
        // The layout is for Tesseract to find.
        self.read_turned(pages, &[0, 2, 1, 3], "3").await
    }

    /// Reads sheets of level lines, which may be upside down.
    pub(super) async fn read_sheets(
        &self,
        sheets: Vec<GrayImage>,
    ) -> Result<Reading, TesseractError> {
        // Each is one block of text.
        self.read_turned(sheets, &[0, 2], "6").await
    }

    /// Reads at each of these quarter turns until one reading is sure, and returns the best.
    async fn read_turned(
        &self,
        pages: Vec<GrayImage>,
        turns: &[u8],
        layout: &str,
    ) -> Result<Reading, TesseractError> {
        let mut best = Reading::default();
        for &quarters in turns {
            let mut reading = Reading::default();
            for page in pages.iter().cloned() {
                let file = blocking(move || turned_file(page, quarters)).await;
                let table = tokio::time::timeout(TIMEOUT, self.read_file(file, layout)).await;
                reading.add(&table.map_err(|_| TesseractError::TimedOut)??);
            }
            if reading.letters(SURE_CONFIDENCE) > best.letters(SURE_CONFIDENCE) || best.0.is_empty()
            {
                best = reading;
            }
            if best.is_sure() {
                break;
            }
        }
        Ok(best)
    }

    /// Returns Tesseract's table of words.
    async fn read_file(&self, page: Vec<u8>, layout: &str) -> Result<String, TesseractError> {
        let mut command = program::command(&self.program);
        command.args([
            "stdin",
            "stdout",
            "-l",
            &self.languages,
            "--psm",
            layout,
            "-c",
            "tessedit_create_tsv=1",
        ]);
        // Its own threads cost more than they gain; pictures are read side by side instead.
        let output = program::feed(command.env("OMP_THREAD_LIMIT", "1"), &page).await;
        let output =
            output.map_err(|error| TesseractError::Unavailable(Unavailable::Missing(error)))?;
        match output.status.code() {
            Some(0) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            Some(_) => {
                let said = one_line(&String::from_utf8_lossy(&output.stderr));
                Err(TesseractError::Failed(output.status, shorten(&said, 200)))
            }
            None => Err(TesseractError::Killed(output.status)),
        }
    }
}

/// A PGM file of the page, turned clockwise.
fn turned_file(page: GrayImage, quarters: u8) -> Vec<u8> {
    let page = match quarters {
        1 => imageops::rotate90(&page),
        2 => imageops::rotate180(&page),
        3 => imageops::rotate270(&page),
        _ => page,
    };
    let header = format!("P5 {} {} 255\n", page.width(), page.height());
    [header.as_bytes(), &page].concat()
}

fn letters_in(word: &str) -> usize {
    word.chars().filter(|c| c.is_alphanumeric()).count()
}

impl Reading {
    /// The last two columns of Tesseract's table are a word's confidence and the word.
    pub(super) fn add(&mut self, table: &str) {
        let words = table.lines().filter_map(|row| {
            let mut columns = row.rsplit('\t');
            Some((columns.next()?, columns.next()?.parse::<f32>().ok()?))
        });
        let words = words.filter(|(word, _)| letters_in(word) > 0);
        self.0
            .extend(words.map(|(word, confidence)| (word.to_owned(), confidence)));
    }

    /// How many letters are in the words that have at least this confidence.
    fn letters(&self, confidence: f32) -> usize {
        let words = self.0.iter().filter(|(_, its)| *its >= confidence);
        words.map(|(word, _)| letters_in(word)).sum()
    }

    fn is_sure(&self) -> bool {
        let sure = self.letters(SURE_CONFIDENCE);
        sure >= LONG_WORD && sure as f32 >= SURE_SHARE * self.letters(0.0) as f32
    }

    pub fn sure_words(&self) -> impl Iterator<Item = &str> {
        let sure = self.0.iter().filter(|(_, its)| *its >= SURE_CONFIDENCE);
        sure.map(|(word, _)| word.as_str())
    }

    pub fn into_words(self) -> Vec<Word> {
        let likely = self.0.into_iter().filter(|(word, confidence)| {
            letters_in(word) >= LONG_WORD || *confidence >= LEAST_CONFIDENCE
        });
        let words = likely.map(|(text, confidence)| Word {
            digits_chance: match text.contains(|c: char| c.is_ascii_digit()) {
                true => confidence / 100.0,
                false => 1.0,
            },
            text,
        });
        words.collect()
    }
}
