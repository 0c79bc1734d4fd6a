//! A file that came with a message, read for the model.

use crate::{
    base::{fence, text::quoted},
    engines::{
        document::{Document, Excerpt},
        media::{self, Media},
        picture,
        picture::{Budget, Picture},
    },
    tools,
};

#[derive(Clone)]
pub enum File {
    Picture(Picture),
    /// A file's text, with pictures of a PDF's scanned or doubtful pages, or a transcript with a clip's frames.
    Document {
        excerpt: Excerpt,
        scans: Vec<Picture>,
    },
    /// A recording or a clip. It becomes a document before a model is asked.
    Media(Media),
    /// A short text that always goes in whole, such as a transcript.
    Text {
        name: String,
        text: String,
    },
    /// A sentence with the file's name, the cause and the fix.
    Unread(String),
}

impl File {
    /// Judges a file by its content, never by its name.
    pub async fn read(name: String, bytes: Vec<u8>, budget: &mut Budget) -> Self {
        if bytes.is_empty() {
            return Self::unread(&name, "is empty; save or download it again");
        }
        if media::looks_like_media(&bytes) && !picture::looks_like_picture(&bytes) {
            let opened = Media::open(name.clone(), bytes).await;
            return opened.map_or_else(|error| Self::unread(&name, error), Self::Media);
        }
        if !picture::looks_like_picture(&bytes) {
            return match Document::open(name.clone(), bytes, budget).await {
                // The turn gives it room, once the model and the other files are known.
                Ok((document, scans)) => Self::Document {
                    excerpt: Excerpt {
                        document,
                        tokens: 0,
                    },
                    scans,
                },
                Err(error) => Self::unread(&name, error),
            };
        }
        match Picture::open_within(name.clone(), bytes, budget).await {
            Ok(picture) => Self::Picture(picture),
            Err(error) => Self::unread(&name, error),
        }
    }

    pub fn unread(name: &str, problem: impl std::fmt::Display) -> Self {
        Self::Unread(format!("{} {problem}.", quoted(name)))
    }

    /// What the model reads of it, fenced. A picture is only named.
    pub fn describe(&self) -> String {
        match self {
            Self::Picture(picture) => {
                let name = tools::fenced_name("the name of a shared picture", picture);
                let shrunk =
                    tools::shrinkage(picture.upright_size(), picture.previews(true)[0].width);
                Vec::from_iter([name].into_iter().chain(shrunk)).join("\n")
            }
            Self::Document { excerpt, scans } => {
                let text = excerpt.describe(&format!("the file {}", excerpt.document.name()));
                let scans = scans.iter().cloned().map(|it| Self::Picture(it).describe());
                Vec::from_iter([text].into_iter().chain(scans)).join("\n")
            }
            Self::Media(media) => fence::untrusted("a file that was not played", media.name()),
            Self::Text { name, text } => fence::untrusted(&format!("the file {name}"), text),
            Self::Unread(problem) => fence::untrusted("a file that was left unread", problem),
        }
    }

    /// The pictures that the model is shown of it.
    pub fn pictures(&self) -> Vec<Picture> {
        match self {
            Self::Picture(picture) => vec![picture.clone()],
            Self::Document { scans, .. } => scans.clone(),
            Self::Media(_) | Self::Text { .. } | Self::Unread(_) => Vec::new(),
        }
    }

    pub fn document(&self) -> Option<Document> {
        match self {
            Self::Document { excerpt, .. } => Some(excerpt.document.clone()),
            _ => None,
        }
    }

    /// The picture, or a sentence on why this is not one.
    pub fn into_picture(self) -> Result<Picture, String> {
        let refusal = |name| format!("{} {}.", quoted(name), picture::PictureError::NotAPicture);
        match &self {
            Self::Picture(picture) => Ok(picture.clone()),
            Self::Document { excerpt, .. } => Err(refusal(excerpt.document.name())),
            Self::Media(media) => Err(refusal(media.name())),
            Self::Text { name, .. } => Err(refusal(name)),
            Self::Unread(problem) => Err(problem.clone()),
        }
    }
}
