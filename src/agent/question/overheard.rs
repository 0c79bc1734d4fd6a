//! The talk above a message in a channel. It is shown to the model for one turn and goes nowhere
//! else: the history, write-back and reverse-image search read only a request's files and quotes.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::reservation::Reservation;
use crate::{
    base::{
        access::{Asker, MessageId},
        fence,
        limits::GUEST_PREVIEW_BYTES,
        text::{counted, paragraphs, quoted},
    },
    engines::{
        document::Document,
        model::{Part, estimate_tokens},
        picture::Picture,
    },
    tools::{self, ChannelMessage},
};

const CHANNEL_TALK: &str = "talk in this channel";
/// What the scaled copy of one overheard picture may take.
pub const OVERHEARD_PREVIEW_BYTES: usize = GUEST_PREVIEW_BYTES / 12;
/// Even in a huge context, the talk costs money on every turn.
const MOST_TEXT_TOKENS: u32 = 8000;
const MOST_FILE_CHARACTERS: usize = 6000;
const MOST_UNREAD_NAMES: usize = 5;
/// The fences and the sentences around the messages.
const FRAMING_TOKENS: u32 = 150;

#[derive(Clone, Default)]
pub struct Overheard {
    /// Since her last turn here, oldest first.
    pub latest: Vec<ChannelMessage>,
    /// There was more talk before `latest`.
    pub has_more: bool,
    /// What led to the replied-to message, oldest first.
    pub chain: Vec<ChannelMessage>,
    pub is_chain_cut: bool,
    pub thread_title: Option<String>,
    pub thread_start: Option<ChannelMessage>,
    /// Newest first.
    pub pictures: Vec<Picture>,
    /// The newest text file, office file or zip.
    pub text_file: Option<Document>,
    /// The names of the files that were not taken in.
    pub unread_files: Vec<String>,
    /// What the asker wrote in `latest`. A link there is one that they typed.
    pub askers_words: Vec<String>,
    /// Her own sentence on why she cannot see the talk.
    pub unseen: Option<String>,
    reservation: Option<Arc<Reservation>>,
}

impl Overheard {
    /// Whether guests' turns have room for this many more pictures. It does not wait, since the
    /// turn may hold a share already.
    pub fn reserve(&mut self, asker: Asker, pictures: usize) -> bool {
        if pictures == 0 || matches!(asker, Asker::Owner(_)) {
            return true;
        }
        self.reservation = Reservation::if_free(pictures * OVERHEARD_PREVIEW_BYTES).map(Arc::new);
        self.reservation.is_some()
    }

    /// Nothing says which message a file came on, so all files go with any message.
    pub fn leave_out(&mut self, changed: &[MessageId]) {
        let is_changed = |it: &ChannelMessage| changed.contains(&it.id);
        if self
            .latest
            .iter()
            .chain(&self.chain)
            .chain(&self.thread_start)
            .any(is_changed)
        {
            (self.pictures, self.text_file) = (Vec::new(), None);
            self.unread_files.clear();
            self.latest.retain(|it| !is_changed(it));
            self.chain.retain(|it| !is_changed(it));
            self.thread_start.take_if(|it| is_changed(it));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
            && self.chain.is_empty()
            && self.thread_title.is_none()
            && self.thread_start.is_none()
            && self.pictures.is_empty()
            && self.text_file.is_none()
    }

    /// As much as fits in `room` tokens, with a word on all that does not.
    pub fn parts(&self, model_sees: bool, zone: &TimeZone, room: u32) -> Vec<Part> {
        let room = room.saturating_sub(FRAMING_TOKENS);
        let text = self.text(zone, room.min(MOST_TEXT_TOKENS));
        if text.is_empty() {
            return Vec::new();
        }
        let mut room = room.saturating_sub(estimate_tokens(&text));
        let mut parts = vec![Part::Text(text)];
        let mut left_out = 0;
        for picture in &self.pictures {
            let source = format!("{CHANNEL_TALK}: the next picture is from it, newest first");
            let caption = paragraphs([
                tools::fenced_name(&source, picture),
                picture.animation_caption().unwrap_or_default(),
            ]);
            let shown = [
                Part::Text(caption),
                Part::Image(picture.pages_for_model(false)[0].for_model()),
            ];
            match room.checked_sub(shown.iter().map(Part::tokens).sum()) {
                Some(left) if model_sees => {
                    room = left;
                    parts.extend(shown);
                }
                _ => left_out += 1,
            }
        }
        if left_out > 0 {
            let pictures = counted(left_out, "picture");
            parts.push(Part::Text(format!(
                "({pictures} from that talk cannot be shown to you.)"
            )));
        }
        parts
    }

    fn text(&self, zone: &TimeZone, mut room: u32) -> String {
        let fenced = |what: &str, text: &str| match text {
            "" => String::new(),
            text => fence::untrusted(&format!("{CHANNEL_TALK}: {what}"), text),
        };
        let mut take = |messages: &[ChannelMessage], share: u32| {
            let (lines, tokens) = newest_that_fit(messages, zone, room / share);
            room -= tokens;
            (lines.join("\n"), lines.len() < messages.len())
        };
        let (start, is_start_cut) = take(self.thread_start.as_slice(), 3);
        let (chain, is_chain_cut) = take(&self.chain, 2);
        let (latest, is_cut) = take(&self.latest, 1 + u32::from(self.text_file.is_some()));
        let file = self.text_file.as_ref().map(|file| {
            let text = start_and_end(file.text(), MOST_FILE_CHARACTERS.min(room as usize));
            fenced(&format!("the file {}", file.name()), &text)
        });
        let note = |applies: bool, note: &str| if applies { note } else { "" }.to_owned();
        let title = self.thread_title.as_deref().unwrap_or_default();
        let unseen = self.unseen.as_ref().map(|sentence| {
            format!("(If the question needs the talk above, tell them: {sentence})")
        });
        let unread = self.unread_files.iter().take(MOST_UNREAD_NAMES);
        let unread = Vec::from_iter(unread.map(|name| quoted(name))).join(", ");
        paragraphs([
            fenced("this thread's title", title),
            fenced("this thread's first message", &start),
            note(is_start_cut, "(Its first message does not fit here.)"),
            note(
                is_chain_cut || self.is_chain_cut,
                "(The start of the reply chain is missing.)",
            ),
            fenced("the replies that led to the quoted message", &chain),
            note(
                is_cut || self.has_more,
                "(There was more talk before this. read_channel reads it.)",
            ),
            fenced("just above, not addressed to you", &latest),
            note(
                latest.contains("(file “"),
                "(read_file opens a file that is named there.)",
            ),
            file.unwrap_or_default(),
            fenced("files there that you have not read", &unread),
            note(
                self.unread_files.len() > MOST_UNREAD_NAMES,
                "(There are more such files.)",
            ),
            note(
                !unread.is_empty(),
                "(If the question is about one of them, say that you have not read it. Otherwise do not mention them.)",
            ),
            unseen.unwrap_or_default(),
        ])
    }
}

/// Their lines, oldest first, and the tokens that they take.
fn newest_that_fit(messages: &[ChannelMessage], zone: &TimeZone, room: u32) -> (Vec<String>, u32) {
    let (mut lines, mut used) = (Vec::new(), 0);
    for line in messages
        .iter()
        .rev()
        .map(|message| message.line(zone, room))
    {
        let tokens = estimate_tokens(&line) + 1;
        if used + tokens > room {
            break;
        }
        used += tokens;
        lines.push(line);
    }
    lines.reverse();
    (lines, used)
}

fn start_and_end(text: &str, characters: usize) -> String {
    let half = characters / 2;
    match text.chars().count().saturating_sub(2 * half) {
        0 => text.to_owned(),
        cut => format!(
            "{}\n({cut} characters are left out here. read_file finds and reads them. Do not answer about the file without that.)\n{}",
            String::from_iter(text.chars().take(half)),
            String::from_iter(text.chars().skip(half + cut)),
        ),
    }
}
