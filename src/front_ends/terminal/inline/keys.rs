//! What the keys do, beyond editing.

use std::io;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::{Activity, InlineChat, Progress, completion::Completion};
use crate::base::limits;

pub const KEYS: [(&str, &str); 7] = [
    ("Drop a file", "Attach a picture; so does pasting its path"),
    ("Alt-Enter, Ctrl-J", "Start a new line"),
    ("Up, Down", "Earlier messages that hold what you have typed"),
    ("Tab", "Complete a command or a path"),
    ("Enter alone", "With --voice: start talking, then finish"),
    ("Ctrl-C", "Cancel her turn, silence her, or clear the line"),
    ("Ctrl-D", "Leave"),
];

impl InlineChat {
    pub(super) async fn take_input(&mut self, event: Event) -> io::Result<()> {
        self.tip = None;
        match event {
            Event::Key(key) => return self.press(key).await,
            Event::Paste(text) if !self.editor.insert(&text) => {
                let limit = limits::MESSAGE_BYTES >> 20;
                self.tip = Some(format!("A message holds {limit} MiB; paste less."));
            }
            Event::Resize(..) => self.screen.resize(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn leave(&mut self) {
        self.interrupt();
        self.is_leaving = true;
    }

    async fn press(&mut self, key: KeyEvent) -> io::Result<()> {
        match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::NONE) => self.enter().await,
            (KeyCode::Tab, _) => self.complete(),
            (KeyCode::Esc, _) => drop(self.interrupt()),
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => {
                if !self.interrupt() {
                    self.clear_message();
                }
            }
            (KeyCode::Char('d'), KeyModifiers::CONTROL) if self.editor.text().is_empty() => {
                self.leave();
            }
            (KeyCode::Char('l'), KeyModifiers::CONTROL) => self.screen.clear()?,
            _ => self.editor.press(key),
        }
        Ok(())
    }

    async fn enter(&mut self) {
        let message = self.editor.take();
        match (&self.activity, message.is_empty()) {
            (Activity::Listening(_), true) => self.advance(Progress::RecordingStopped).await,
            // They typed instead.
            (Activity::Listening(_), false) => {
                self.activity = Activity::Idle;
                self.send(&message).await;
            }
            (Activity::Idle, true) if self.chat.attached.is_empty() => self.listen().await,
            (Activity::Idle, _) => self.send(&message).await,
            (_, true) => {}
            (_, false) => self.send_while_busy(message).await,
        }
    }

    async fn listen(&mut self) {
        if !self.chat.has_voice {
            return;
        }
        match self.chat.record().await {
            Ok(recording) => self.activity = Activity::Listening(Box::new(recording)),
            Err(error) => self.complain(&error),
        }
    }

    /// The talk key is down. What was typed ahead is still answered.
    pub(super) fn stop_to_listen(&mut self) {
        self.chat.sound.cut_off();
        match &mut self.activity {
            Activity::Answering(reply) => reply.turn.stop(),
            other => *other = Activity::Idle,
        }
    }

    /// Stops whatever is going on, and returns whether anything was.
    fn interrupt(&mut self) -> bool {
        let was_busy = !self.is_idle() || self.chat.sound.is_speaking();
        self.chat.sound.hush();
        self.queued.clear();
        match &mut self.activity {
            Activity::Answering(reply) => reply.turn.cancel(),
            other => *other = Activity::Idle,
        }
        was_busy
    }

    fn clear_message(&mut self) {
        if self.editor.take().is_empty() && std::mem::take(&mut self.chat.attached).is_empty() {
            self.tip = Some("Ctrl-D leaves.".to_owned());
        }
    }

    fn complete(&mut self) {
        let completion = Completion::of_anything(self.editor.before_cursor());
        if let Some(common) = completion.common() {
            self.editor.complete(completion.start, &common);
        }
        let is_listed = !Completion::of_command(self.editor.text())
            .choices
            .is_empty();
        if completion.choices.len() > 1 && !is_listed {
            let names = completion.choices.iter().filter_map(|(path, _)| {
                let mut parts = path.rsplit(std::path::is_separator);
                parts.find(|part| !part.is_empty())
            });
            self.tip = Some(names.collect::<Vec<_>>().join("  "));
        }
    }
}
