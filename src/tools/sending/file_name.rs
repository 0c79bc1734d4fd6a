//! Makes a name from the model safe as a file's name on any system, and in a header.

use crate::base::words::is_word_character;

/// With four bytes a character, it leaves room for an ending within a system's 255.
const LONGEST: usize = 55;
/// Files that a double click only shows. Any other text gets `.txt` after its name.
const TEXT_EXTENSIONS: &str =
    "txt md json yaml yml toml ini log ics vcf gpx srt tex sql css c h cpp cs go java rs";
/// Windows takes these for devices, alone or with a digit, whatever their extension.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

pub struct FileName {
    stem: String,
    extension: String,
}

impl FileName {
    /// The extension is the content's, and takes the place of the one that was written.
    pub fn with_extension(written: &str, extension: &str) -> Self {
        Self::new(split(written).0, extension)
    }

    /// `None` for the name of a spreadsheet, where text that was not checked could hold formulas.
    pub fn of_text(written: &str) -> Option<Self> {
        match split(written) {
            (_, end) if ["csv", "tsv"].contains(&&*end) => None,
            (stem, end) if TEXT_EXTENSIONS.split(' ').any(|it| it == end) => {
                Some(Self::new(stem, &end))
            }
            _ => Some(Self::new(written, "txt")),
        }
    }

    pub fn whole(&self) -> String {
        format!("{}.{}", self.stem, self.extension)
    }

    /// Such as "receipts-2.zip".
    pub fn numbered(&self, number: usize) -> String {
        format!("{}-{number}.{}", self.stem, self.extension)
    }

    fn new(stem: &str, extension: &str) -> Self {
        let words = stem.split(|c| !is_word_character(c) && c != '_');
        let words = Vec::from_iter(words.filter(|it| !it.is_empty())).join("-");
        let mut stem = String::from_iter(words.chars().take(LONGEST));
        let bare = stem.trim_end_matches(char::is_numeric).to_lowercase();
        if stem.is_empty() || DEVICES.contains(&&*bare) {
            stem.push_str(if stem.is_empty() { "file" } else { "-file" });
        }
        Self {
            stem,
            extension: extension.to_owned(),
        }
    }
}

/// The stem, and the extension in lower case. What follows the point in "14.03" is none.
fn split(name: &str) -> (&str, String) {
    match name.trim().rsplit_once('.') {
        Some((stem, end)) if end.len() <= 4 && end.bytes().all(|c| c.is_ascii_alphabetic()) => {
            (stem, end.to_lowercase())
        }
        _ => (name, String::new()),
    }
}
