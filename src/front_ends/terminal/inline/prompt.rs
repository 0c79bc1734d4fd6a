//! The live rows: what she is doing, the message being typed, and hints under it.

use std::io;

use super::{
    Activity, FRAME, InlineChat,
    completion::Completion,
    line::{ACCENT, BAD, DIM, GOOD, Line, PLAIN, WARY},
    screen::{INDENT, indented},
};
use crate::{
    agent::File,
    base::{
        access::Mode,
        text::{one_line, shorten},
    },
    front_ends::sound::Recording,
};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const METER_CELLS: usize = 12;
/// The microphone's meter is empty this far below full scale.
const QUIETEST_DECIBELS: f32 = 50.0;

impl InlineChat {
    pub(super) fn draw(&mut self) -> io::Result<()> {
        let frame = self.started.elapsed().as_millis() / FRAME.as_millis();
        let spinner = SPINNER[frame as usize % SPINNER.len()];
        let (width, height) = (self.screen.text_width(), self.screen.height());

        let mut below = vec![Line::default()];
        let waiting = self.waiting_lines(spinner);
        below.extend(indented(waiting.iter().map(|it| cut(it, width)).collect()));
        let (mut typed, mut cursor) = self.editor.rows(width, (height / 3).max(1));
        if self.editor.text().is_empty() {
            typed = vec![cut(&Line::new(&self.placeholder(), DIM), width)];
        }
        (cursor.row, cursor.column) = (cursor.row + below.len(), cursor.column + INDENT);
        let mark = Line::new(
            "❯ ",
            if self.mode == Mode::Work {
                WARY
            } else {
                ACCENT
            },
        );
        below.push(mark.and_line(&typed.remove(0)));
        below.extend(indented(typed));
        below.extend(indented(self.hints(width)).take(height / 3));

        let mut rows = match &mut self.activity {
            Activity::Answering(reply) => {
                let room = height.saturating_sub(below.len());
                reply.live_rows(&mut self.screen, room, spinner)
            }
            _ => Vec::new(),
        };
        cursor.row += rows.len();
        rows.extend(below);
        self.screen.draw(rows, cursor)
    }

    fn waiting_lines(&self, spinner: &str) -> Vec<Line> {
        let activity = match &self.activity {
            Activity::Listening(recording) => Some(listening_row(recording)),
            Activity::Transcribing(_) => {
                Some(Line::new(spinner, ACCENT).and(" making out your words…", DIM))
            }
            _ => None,
        };
        let download = self.download.map(|(done, all)| {
            let sizes = format!(" {} of {} MB", done / 1_000_000, all / 1_000_000);
            let bar = meter(done as f32 / all as f32).and(&sizes, DIM);
            Line::new("downloading a local model ", DIM).and_line(&bar)
        });
        let queued = self.queued.iter().map(|message| {
            let start = one_line(&shorten(message, 200));
            Line::new(&format!("next: {start}"), DIM)
        });
        let attached = self.chat.attached.iter().map(attachment_row);
        let lines = download.into_iter().chain(queued).chain(attached);
        lines.chain(activity).collect()
    }

    fn placeholder(&self) -> String {
        let hint = match (&self.activity, self.chat.has_voice) {
            (Activity::Listening(_), _) => "Enter sends it · Ctrl-C drops it",
            (Activity::Transcribing(_) | Activity::Answering(_), _) => "Ctrl-C cancels",
            _ if !self.chat.attached.is_empty() => "Enter sends it · Ctrl-C drops it",
            (_, true) if self.chat.sound.is_speaking() => "Enter to talk · Ctrl-C silences her",
            (_, true) => "Enter to talk, or type · / for commands",
            (_, false) => "Type a message · / for commands",
        };
        match self.mode {
            Mode::Work => format!("{hint} · work mode"),
            Mode::Conversation => hint.to_owned(),
        }
    }

    fn hints(&self, width: usize) -> Vec<Line> {
        if let Some(tip) = &self.tip {
            return Line::new(tip, DIM).wrap(width);
        }
        let choices = Completion::of_command(self.editor.text()).choices;
        if choices.iter().all(|(_, purpose)| purpose.is_empty()) && !choices.is_empty() {
            let words = choices.iter().map(|(word, _)| format!("{word} "));
            return Line::new(&words.collect::<String>(), ACCENT).wrap(width);
        }
        let row = |(word, purpose): &(String, String)| {
            let row = Line::new(&format!("{word:<11}"), ACCENT).and(purpose, DIM);
            cut(&row, width)
        };
        choices.iter().map(row).collect()
    }
}

pub fn attachment_row(file: &File) -> Line {
    let (name, size) = match file {
        File::Picture(picture) => {
            let (width, height) = picture.upright_size();
            (picture.name(), format!(" {width}×{height}"))
        }
        File::Document { excerpt, .. } => {
            let document = &excerpt.document;
            (document.name(), format!(" {}", document.size()))
        }
        File::Media(media) => (media.name(), format!(" {}", media.summary())),
        File::Text { name, .. } | File::Unread(name) => (name.as_str(), String::new()),
    };
    Line::new("▣ ", ACCENT).and(name, PLAIN).and(&size, DIM)
}

fn listening_row(recording: &Recording) -> Line {
    let seconds = recording.duration().as_secs();
    let time = format!(" listening {}:{:02} ", seconds / 60, seconds % 60);
    let loudness = 1.0 + 20.0 * recording.level().log10() / QUIETEST_DECIBELS;
    let row = Line::new("●", BAD).and(&time, PLAIN);
    row.and_line(&meter(loudness))
}

fn meter(share: f32) -> Line {
    let full = ((share * METER_CELLS as f32).round() as usize).min(METER_CELLS);
    Line::new(&"━".repeat(full), GOOD).and(&"─".repeat(METER_CELLS - full), DIM)
}

/// As much as fits in one row.
fn cut(line: &Line, width: usize) -> Line {
    line.wrap(width).swap_remove(0)
}
