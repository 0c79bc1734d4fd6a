//! Her character and every prompt: built in, and replaced by a file of the same name in the
//! persona folder. Files are read at each turn, so an edit needs no restart.

use std::{collections::HashMap, path::Path};

use crate::{blocking::blocking, config::read_or_empty};

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../persona/", $name, ".md")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "SOUL",
    "rules",
    "labels",
    "memory/decide",
    "memory/extract",
    "memory/note",
    "memory/profile",
    "only-a-mention",
    "only-a-picture",
    "region-caption",
    "screen-caption",
    "tools/look_at_screen",
    "tools/memory_read",
    "tools/memory_write",
    "tools/recall_image",
    "tools/remember_image",
    "tools/search_artwork",
    "tools/search_images",
    "tools/search_music",
    "tools/search_places",
    "tools/search_price",
    "tools/search_reviews",
    "tools/search_trends",
    "tools/search_videos",
    "tools/take_picture",
    "tools/view_capture",
    "tools/web_search",
];

pub struct Persona(HashMap<&'static str, String>);

impl Persona {
    pub async fn load(folder: &Path) -> Self {
        let folder = folder.to_owned();
        blocking(move || {
            let read = |&(name, built_in): &(&'static str, &str)| {
                let own =
                    read_or_empty(&folder.join(format!("{name}.md"))).unwrap_or_else(|error| {
                        tracing::warn!("{error}; using the built-in text");
                        String::new()
                    });
                let text = if own.trim().is_empty() {
                    built_in
                } else {
                    &own
                };
                (name, text.trim().replace("\r\n", "\n"))
            };
            Self(BUILT_IN.iter().map(read).collect())
        })
        .await
    }

    /// The text of `persona/<name>.md`.
    pub fn text(&self, name: &str) -> &str {
        &self.0[name]
    }
}
