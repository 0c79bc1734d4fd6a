//! Her character and every prompt: built in, and replaced by a file of the same name in the
//! persona folder. Files are read at each turn, so an edit needs no restart.

mod face;
mod soul;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
pub use face::Face;
pub use soul::{Moment, Soul};

use crate::base::{blocking::blocking, disk::read_or_empty};

const BUILT_IN_SOUL: &str = include_str!("../../../persona/SOUL.md");

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../persona/", $name, ".md")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "rules",
    "labels",
    "mcp",
    "eval/case",
    "eval/judge",
    "memory/decide",
    "memory/extract",
    "memory/interests",
    "memory/note",
    "memory/photo",
    "memory/profile",
    "earlier-writes",
    "follow-up",
    "moved",
    "only-a-mention",
    "only-a-picture",
    "region-caption",
    "screen-caption",
    "search",
    "second-reading",
    "tools/look_at_screen",
    "tools/look_at_window",
    "tools/look_closer",
    "tools/memory_forget",
    "tools/memory_read",
    "tools/offer_screen",
    "tools/read_channel",
    "tools/memory_write",
    "tools/read_file",
    "tools/read_link",
    "tools/recall_image",
    "tools/list_pictures",
    "tools/show_picture",
    "tools/edit_pictures",
    "tools/forget_pictures",
    "tools/remember_image",
    "tools/search_artwork",
    "tools/search_conversations",
    "tools/search_images",
    "tools/search_music",
    "tools/search_places",
    "tools/search_price",
    "tools/search_reviews",
    "tools/search_trends",
    "tools/search_videos",
    "tools/send_file",
    "tools/send_screenshot",
    "tools/stop_looking",
    "tools/set_reminder",
    "tools/change_reminder",
    "tools/list_reminders",
    "tools/set_time_zone",
    "tools/take_picture",
    "tools/view_capture",
    "tools/watch_screen",
    "tools/web_search",
    "watch",
];

/// Where the persona is read from.
#[derive(Clone)]
pub struct PersonaFiles {
    folder: PathBuf,
    /// A copy of the last `SOUL.md` without a mistake, so that it outlasts a restart.
    last_good: PathBuf,
}

pub struct Persona {
    pub soul: Soul,
    /// Why today's `SOUL.md` is not the one in use.
    pub mistake: Option<String>,
    texts: HashMap<&'static str, String>,
}

impl PersonaFiles {
    pub fn new(folder: PathBuf, data_folder: &Path) -> Self {
        let last_good = data_folder.join("last-good-soul.md");
        Self { folder, last_good }
    }

    pub async fn load(&self) -> Persona {
        let files = self.clone();
        blocking(move || {
            let (soul, mistake) = files.soul_or_last_good();
            let texts = BUILT_IN
                .iter()
                .map(|&(name, built_in)| (name, files.text(name, built_in)));
            Persona {
                soul,
                mistake,
                texts: texts.collect(),
            }
        })
        .await
    }

    pub async fn soul(&self) -> Soul {
        let files = self.clone();
        blocking(move || files.soul_or_last_good().0).await
    }

    /// It blocks for two small reads, for a caller that must not give way to other tasks.
    pub fn name(&self) -> String {
        self.soul_or_last_good().0.name
    }

    fn soul_or_last_good(&self) -> (Soul, Option<String>) {
        match self.todays_soul() {
            Ok(soul) => (soul, None),
            Err(mistake) => (self.last_good_soul(), Some(format!("{mistake:#}"))),
        }
    }

    fn todays_soul(&self) -> Result<Soul> {
        let text = read_or_empty(&self.folder.join("SOUL.md"))?;
        let soul = soul_in(&text).context("SOUL.md")?;
        if read_or_empty(&self.last_good).ok().as_ref() != Some(&text)
            && let Err(error) = fs::write(&self.last_good, text)
        {
            tracing::warn!("no copy of SOUL.md was kept: {error}");
        }
        Ok(soul)
    }

    fn last_good_soul(&self) -> Soul {
        let kept = read_or_empty(&self.last_good).and_then(|text| soul_in(&text));
        kept.or_else(|_| soul_in(""))
            .expect("the built-in SOUL.md has no mistake")
    }

    fn text(&self, name: &str, built_in: &str) -> String {
        let own = read_or_empty(&self.folder.join(format!("{name}.md"))).unwrap_or_else(|error| {
            tracing::warn!("{error}; using the built-in text");
            String::new()
        });
        let text = or_built_in(&own, built_in).trim();
        text.replace("\r\n", "\n").replace('\r', "\n")
    }
}

impl Persona {
    /// The text of `persona/<name>.md`.
    pub fn text(&self, name: &str) -> &str {
        &self.texts[name]
    }
}

fn soul_in(text: &str) -> Result<Soul> {
    Ok(Soul::parse(or_built_in(text, BUILT_IN_SOUL))?)
}

fn or_built_in<'a>(own: &'a str, built_in: &'a str) -> &'a str {
    if own.trim().is_empty() { built_in } else { own }
}

fn tool_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN
        .iter()
        .filter_map(|(name, _)| name.strip_prefix("tools/"))
}
