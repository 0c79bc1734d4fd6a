//! Paths in a message, as terminals write them when a file is dropped or pasted.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use url::Url;

use crate::{
    base::disk::{file_name, resolve},
    engines::{
        document::{is_named_as_container, looks_like_pdf},
        media::looks_like_media,
        picture::looks_like_picture,
    },
};

/// The most words that a path is tried with, since some terminals leave its spaces bare.
const MOST_WORDS: usize = 12;
const LONGEST_PATH: usize = 4096;
/// A pasted log is full of paths, and each one tried is a question to the disk.
const MOST_TRIED: usize = 50;
const SIGNATURE_BYTES: u64 = 1024;

#[derive(Debug, PartialEq)]
pub struct Dropped {
    /// The message without the paths that open it, and with file names for the others.
    pub words: String,
    pub files: Vec<PathBuf>,
}

/// Takes out the paths that lead to files that she reads, other than plain text. Any other path
/// stays as it was typed.
pub fn find(message: &str) -> Dropped {
    let (mut words, mut files, mut tried) = (String::new(), Vec::new(), 0);
    // PowerShell's way of naming a file.
    let called = message.strip_prefix("& ").filter(|rest| starts_path(rest));
    let mut rest = called.unwrap_or(message);
    while !rest.is_empty() {
        let may_be_path = tried < MOST_TRIED && starts_path(rest);
        tried += usize::from(may_be_path);
        let length = match may_be_path.then(|| file_at(rest)).flatten() {
            Some((path, length)) => {
                if !words.trim().is_empty() {
                    words += &file_name(&path);
                }
                files.push(path);
                length
            }
            None => {
                let mut pieces = rest.split_inclusive([' ', '\t', '\n', '(']);
                let word = pieces.next().unwrap_or(rest);
                words += word;
                word.len()
            }
        };
        rest = &rest[length..];
    }
    let words = words.trim().to_owned();
    Dropped { words, files }
}

/// The file that `typed` names as a whole, or else its likeliest reading.
pub fn path(typed: &str) -> PathBuf {
    let mut readings = readings(typed);
    let existing = readings.iter().position(|path| path.exists());
    readings.swap_remove(existing.unwrap_or(0))
}

/// A message that is one path and nothing else was meant as a file to send, whatever it leads to.
pub fn is_only_a_path(message: &str) -> bool {
    let is_one_word = !message.contains(' ') || unquoted(message).len() == 1;
    starts_path(message) && !message.contains('\n') && is_one_word
}

fn starts_path(text: &str) -> bool {
    let text = text.strip_prefix(['\'', '"']).unwrap_or(text);
    let starts = [
        "/", "~/", "~\\", "./", ".\\", "../", "..\\", "\\\\", "file://",
    ];
    starts.iter().any(|start| text.starts_with(start)) || drive(text).is_some()
}

/// The file whose path opens `text`, and how long that path is as written.
fn file_at(text: &str) -> Option<(PathBuf, usize)> {
    let line = text[..text.floor_char_boundary(LONGEST_PATH)]
        .lines()
        .next()?;
    let gaps = line.match_indices([' ', '\t']).map(|(at, _)| at);
    let ends = gaps.chain([line.len()]).take(MOST_WORDS);
    let mut written = ends.flat_map(|end| {
        let words = &line[..end];
        [
            words.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']),
            words,
        ]
    });
    written.find_map(|written| {
        let path = readings(written).into_iter().find(|it| is_attachable(it))?;
        Some((path, written.len()))
    })
}

/// As a shell would read it, and as it stands.
fn readings(written: &str) -> Vec<PathBuf> {
    let bare = written.trim_matches(['\'', '"']);
    let texts = match &unquoted(written)[..] {
        [word] if cfg!(unix) && drive(bare).is_none() => vec![word.clone(), bare.to_owned()],
        _ => vec![bare.to_owned()],
    };
    let here = std::env::current_dir().unwrap_or_default();
    let locate = |text: String| match (Url::parse(&text), drive(&text)) {
        // Under WSL, a file dropped from Explorer.
        (_, Some((letter, rest))) if cfg!(unix) => {
            format!("/mnt/{letter}/{}", rest.replace('\\', "/")).into()
        }
        (Ok(url), _) if url.scheme() == "file" => url.to_file_path().unwrap_or(text.into()),
        _ => resolve(&here, &text),
    };
    texts.into_iter().map(locate).collect()
}

/// The words that a POSIX shell would make of it.
fn unquoted(written: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            _ if Some(character) == quote => quote = None,
            ('\\', None) => word.extend(characters.next()),
            (' ', None) => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words
}

fn drive(text: &str) -> Option<(char, &str)> {
    match text.as_bytes() {
        [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic() => {
            Some((letter.to_ascii_lowercase().into(), &text[3..]))
        }
        _ => None,
    }
}

/// Opening a pipe or a device could block for ever.
fn is_attachable(path: &Path) -> bool {
    let mut start = Vec::new();
    let mut read = || {
        File::open(path)?
            .take(SIGNATURE_BYTES)
            .read_to_end(&mut start)
    };
    path.is_file()
        && read().is_ok()
        && (looks_like_picture(&start)
            || looks_like_pdf(&start)
            || looks_like_media(&start)
            || is_named_as_container(path))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_a_terminal_writes_it() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("Ada's bird (2).png");
        image::RgbImage::new(2, 2).save(&file).unwrap();
        let folder = folder.path().display();
        for written in [
            format!("{folder}/Ada's bird (2).png"),
            format!(r"{folder}/Ada\'s\ bird\ \(2\).png"),
            format!(r"'{folder}/Ada'\''s bird (2).png'"),
            format!("\"{folder}/Ada's bird (2).png\""),
            format!("file://{folder}/Ada's%20bird%20(2).png"),
        ] {
            let found = |words: &str, count| Dropped {
                words: words.to_owned(),
                files: vec![file.clone(); count],
            };
            assert_eq!(find(&written), found("", 1));
            assert_eq!(find(&format!("& {written}")), found("", 1));
            assert_eq!(find(&format!("{written} {written} hi")), found("hi", 2));
            assert_eq!(
                find(&format!("who is in {written}? Say.")),
                found("who is in Ada's bird (2).png? Say.", 1)
            );
            assert_eq!(path(&written), file);
        }
    }

    #[test]
    fn a_windows_path_is_read_as_wsl_mounts_it() {
        let written = r#""C:\Users\Ada\My bird.png""#;
        assert!(is_only_a_path(written));
        assert_eq!(path(written), Path::new("/mnt/c/Users/Ada/My bird.png"));
    }

    #[test]
    fn a_path_to_anything_else_stays_in_the_message() {
        let message = "why are /no/such/logo.png and ./Cargo.toml (or /) here?";
        let Dropped { words, files } = find(message);
        assert_eq!((words.as_str(), files.len()), (message, 0));
    }
}
