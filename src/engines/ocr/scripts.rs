//! Which languages and letters the OCR model reads, so that Tesseract is left the others.

/// By Tesseract's names. The model lacks many of the accented letters of Greek and Vietnamese.
const LANGUAGES: &str = "afr cat ces chi_sim chi_sim_vert chi_tra chi_tra_vert cym dan deu eng est \
    eus fil fin fra gle glg hrv hun ind isl ita jpn jpn_vert lav lit msa nld nor pol por ron slk slv \
    spa sqi swa swe tur";

pub fn model_reads(language: &str) -> bool {
    LANGUAGES.split(' ').any(|it| it == language)
}

/// Whether a word has a letter that is not plain or extended Latin, kana or Han.
pub fn model_lacks(word: &str) -> bool {
    word.chars().any(is_lacked)
}

/// The model leaves out the letters that it lacks, so it reads "Nội" as "Ni".
pub fn is_models_spelling(read: &str, word: &str) -> bool {
    let mut read = read.chars().peekable();
    let mut is_explained = |letter| read.next_if_eq(&letter).is_some() || is_lacked(letter);
    word.chars().all(&mut is_explained) && read.next().is_none()
}

fn is_lacked(letter: char) -> bool {
    letter.is_alphabetic() && !matches!(letter, '\0'..='\u{24f}' | '\u{3000}'..='\u{9fff}')
}
