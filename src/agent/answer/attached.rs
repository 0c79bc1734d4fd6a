//! The pictures and files that go with one answer, and how the history speaks of them afterwards.

use std::{collections::HashMap, sync::LazyLock};

use regex_lite::{Captures, Regex};

use super::listed;
use crate::{
    agent::{Event, Events},
    app::services::Services,
    base::{
        access::Caller,
        fence, store,
        text::{quoted, regex},
    },
    people::history::PastTurn,
    sight::keepsakes::Numbers,
    tools::{MOST_PICTURES, Recalled, Sending, SentFile, Upload},
};

const SHOWED: &str = "Showed kept picture";

static SHOWN: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"\({SHOWED} #(\d+)\)")));

#[derive(Default)]
pub struct Attached {
    kept: Vec<i64>,
    /// How many of those a search found.
    found: usize,
    library_files: Vec<String>,
    bytes: usize,
    left_out: Vec<i64>,
    has_left_out_a_file: bool,
    /// What the history says of the files that the model made.
    made_files: Vec<String>,
    /// The kept pictures whose rows the model was given.
    pub listed: Vec<i64>,
}

impl Attached {
    /// Sends what fits to the person, and returns a line for the model on what does not. However
    /// often the model searches, the person gets no more than one search may return.
    pub fn add_kept(
        &mut self,
        pictures: Vec<Recalled>,
        is_a_search: bool,
        events: &Events,
    ) -> String {
        let mut left_out = Vec::new();
        for picture in pictures {
            let id = picture.keepsake.id;
            if self.kept.contains(&id) {
                continue;
            }
            if (is_a_search && self.found == MOST_PICTURES) || !self.make_room(picture.upload()) {
                left_out.push(id);
                continue;
            }
            self.kept.push(id);
            self.found += usize::from(is_a_search);
            events.send(Event::Picture(Box::new(picture)));
        }
        self.left_out.extend(&left_out);
        match Numbers::of(left_out) {
            none if none.is_empty() => String::new(),
            numbers => format!("\nThe answer is full, so the person does not get {numbers}."),
        }
    }

    /// Likewise for a file from the library.
    pub fn add_file(&mut self, file: Upload, events: &Events) -> &'static str {
        if self.library_files.contains(&file.name) {
            return "";
        }
        if !self.make_room(Some(&file)) {
            self.has_left_out_a_file = true;
            return "\nThe answer is full, so the person does not get it after all.";
        }
        self.library_files.push(file.name.clone());
        events.send(Event::Upload(file));
        ""
    }

    pub fn add_made_files(&mut self, sending: Sending, events: &Events) {
        self.made_files.push(sending.receipt);
        for file in sending.files {
            if let SentFile::Saved(path) = &file {
                events.send(Event::Notice(format!("Saved as {}", path.display())));
            }
            events.send(Event::File(file));
        }
    }

    /// A description is left out, so that forgetting or changing one leaves no copy in the history.
    pub fn receipts(&self) -> impl Iterator<Item = String> {
        let files = self
            .library_files
            .first()
            .map(|_| "Sent a picture from the library".to_owned());
        self.kept
            .iter()
            .map(|id| format!("{SHOWED} #{id}"))
            .chain(files)
            .chain(listed::receipt(&self.listed))
            .chain(self.made_files.clone())
    }

    /// Tells the person what did not fit.
    pub fn notice(&self) -> Option<String> {
        let kept = self.left_out.iter().filter(|id| !self.kept.contains(id));
        let kept = Some(Numbers::of(kept.copied())).filter(|it| !it.is_empty());
        let file = self
            .has_left_out_a_file
            .then(|| "a library file".to_owned());
        let names = Vec::from_iter(kept.map(|it| it.named()).into_iter().chain(file));
        (!names.is_empty()).then(|| {
            format!(
                "This answer had no room for {}. Ask again for more.",
                names.join(" and ")
            )
        })
    }

    fn make_room(&mut self, upload: Option<&Upload>) -> bool {
        let bytes = self.bytes + upload.map_or(0, |it| it.bytes.len());
        let fits = bytes <= Upload::MAX_TOGETHER
            && self.kept.len() + self.library_files.len() < Upload::MOST_FILES;
        if fits {
            self.bytes = bytes;
        }
        fits
    }
}

/// Adds its present description to each picture that an earlier answer showed, if it may be shown here.
pub async fn describe_shown(
    services: &Services,
    caller: Caller,
    history: &mut [PastTurn],
) -> store::Result<()> {
    let id_in = |found: &Captures| found[1].parse::<i64>().ok();
    let answers = history.iter().filter(|turn| turn.answer.contains(SHOWED));
    let shown = answers.flat_map(|turn| SHOWN.captures_iter(&turn.answer));
    let ids = Vec::from_iter(shown.filter_map(|found| id_in(&found)));
    if ids.is_empty() {
        return Ok(());
    }
    let kept = services.keepsakes.get(caller, ids).await?.into_iter();
    let abouts: HashMap<_, _> = kept.map(|it| (it.id, it.description.about)).collect();
    let described = |found: &Captures| match id_in(found).and_then(|id| abouts.get(&id)) {
        Some(about) => format!(
            "({SHOWED} #{}: {})",
            &found[1],
            fence::defuse(&quoted(about))
        ),
        None => found[0].to_owned(),
    };
    for turn in history
        .iter_mut()
        .filter(|turn| turn.answer.contains(SHOWED))
    {
        turn.answer = SHOWN.replace_all(&turn.answer, described).into_owned();
    }
    Ok(())
}
