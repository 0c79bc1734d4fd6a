//! What becomes of a message once it is sent: a command is obeyed, and anything else starts a turn.

use std::path::Path;

use anyhow::Result;

use super::{
    Activity, InlineChat, dropped,
    keys::KEYS,
    line::{ACCENT, BOLD, DIM, Line},
    prompt::attachment_row,
    reply::{TerminalReply, step_rows},
    screen::{INDENT, indented},
    table::Table,
};
use crate::{
    agent::{Question, Step},
    base::{access::Conversation, blocking::blocking, text::shorten},
    front_ends::{
        sound::Heard,
        terminal::{
            commands::{self, COMMANDS, Obeyed, first_word},
            open_file, request,
        },
        turn::{Ending, Turn},
    },
    people::history,
};

/// Of a long paste, only this much is repeated on the screen.
const ECHOED_LINES: usize = 12;
const ECHOED_CHARACTERS_A_LINE: usize = 2000;

impl InlineChat {
    pub(super) async fn send(&mut self, message: &str) {
        let sent = match is_command(message) {
            true => self.obey(message).await,
            false => self.ask(message).await,
        };
        if let Err(error) = sent {
            self.echo("❯ ", message);
            self.complain(&error);
        }
    }

    /// It waits its turn, unless it could be an order to stop looking at the screen.
    pub(super) async fn send_while_busy(&mut self, message: String) {
        let request = request(&message, Vec::new());
        if matches!(first_word(&message), ("/settings", _) | ("/watch", "stop")) {
            self.send(&message).await;
        } else if request.screen_switch().is_some() {
            let mut turn = Turn::start(&self.chat.agent, request, false);
            while turn.next().await.is_some() {}
            self.echo("❯ ", &message);
            match turn.end().await {
                Ending::Stopped(stopped) => self.complain(&stopped.into()),
                _ => self.confirm(&turn.answer.text),
            }
        } else if matches!(message.as_str(), "/quit" | "/exit") {
            self.leave();
        } else {
            self.chat.agent.obey_stop(&request);
            self.queued.push_back(message);
        }
    }

    /// Spoken words are never a command or a path.
    pub(super) async fn send_heard(&mut self, words: &str) {
        self.echo("♪ ", words);
        if let Err(error) = self.take_words(words).await {
            self.complain(&error);
        }
    }

    pub(super) async fn answer_aloud(&mut self, heard: Heard) {
        if let Ok(words) = &heard.words {
            self.echo("♪ ", words);
        }
        match self.chat.read_heard(heard).await {
            Ok(Some(request)) => self.start_turn(request).await,
            Ok(None) => {}
            Err(error) => self.complain(&error),
        }
    }

    async fn ask(&mut self, message: &str) -> Result<()> {
        let typed = message.to_owned();
        let mut found = blocking(move || dropped::find(&typed)).await;
        if found.files.is_empty() && dropped::is_only_a_path(message) {
            found.files.push(dropped::path(message));
        }
        Question::check_picture_count(self.chat.attached.len() + found.files.len())?;
        let files = found.files.iter().map(|path| open_file(path));
        let files = futures_util::future::try_join_all(files).await?;
        self.chat.attached.extend(files);
        self.echo("❯ ", &found.words);
        if let Err(error) = self.take_words(&found.words).await {
            self.complain(&error);
        }
        Ok(())
    }

    async fn take_words(&mut self, words: &str) -> Result<()> {
        for file in &self.chat.attached {
            self.screen.print_text(&attachment_row(file));
        }
        if let Some(request) = self.chat.read(words).await? {
            self.start_turn(request).await;
        }
        Ok(())
    }

    async fn start_turn(&mut self, request: Question) {
        let name = self.name().await;
        let turn = self.chat.start_turn(request).await;
        self.activity = Activity::Answering(Box::new(TerminalReply::new(turn, name)));
    }

    async fn obey(&mut self, message: &str) -> Result<()> {
        let order = match first_word(message) {
            (command @ ("/image" | "/attach"), path) if !path.is_empty() => {
                format!("{command} {}", dropped::path(path).display())
            }
            _ => message.to_owned(),
        };
        let obeyed = commands::obey(&mut self.chat, &order).await?;
        self.mode = history::mode(&self.chat.services.store, Conversation::Terminal).await?;
        self.echo("❯ ", message);
        match obeyed {
            Obeyed::Done(what) => self.confirm(&what),
            Obeyed::Reset(erasure) => {
                self.editor.forget_history();
                self.confirm(&erasure.report("I have forgotten this conversation."));
            }
            Obeyed::Listing(rows) => self.list(&rows),
            Obeyed::Ordered(request) => self.start_turn(*request).await,
            Obeyed::Help => {
                let keys = [("", "")].into_iter().chain(KEYS);
                let keys = keys.map(|(key, purpose)| (key.to_owned(), purpose.to_owned()));
                self.list(&commands::help().into_iter().chain(keys).collect::<Vec<_>>());
            }
            Obeyed::Quit => self.leave(),
        }
        Ok(())
    }

    fn echo(&mut self, mark: &str, message: &str) {
        self.screen.print_gap();
        let (mut lead, mut lines) = (Line::new(mark, ACCENT), message.split('\n'));
        for line in lines.by_ref().take(ECHOED_LINES) {
            let line = Line::new(&shorten(line, ECHOED_CHARACTERS_A_LINE), BOLD);
            self.screen.print(line.hang(&lead, self.screen.width()));
            lead = Line::spaces(INDENT);
        }
        if let more @ 1.. = lines.count() {
            let note = format!("… and {more} more lines");
            self.screen.print_text(&Line::new(&note, DIM));
        }
    }

    fn confirm(&mut self, what: &str) {
        let step = Step {
            done: true,
            text: what.to_owned(),
        };
        self.screen.print(step_rows(&step, self.screen.width()));
    }

    fn list(&mut self, rows: &[(String, String)]) {
        let rows = Table::listing(rows).rows(self.screen.text_width());
        self.screen.print(indented(rows));
    }
}

/// A mistyped command counts as one, and a path that starts with a slash does not.
fn is_command(message: &str) -> bool {
    let (word, _) = first_word(message);
    let is_known = matches!(word, "/" | "/?") || COMMANDS.iter().any(|it| it.0 == word);
    let name = word.strip_prefix('/');
    let looks_like_one = name.is_some_and(|name| name.chars().all(char::is_alphabetic));
    is_known || (looks_like_one && !Path::new(word).exists())
}
