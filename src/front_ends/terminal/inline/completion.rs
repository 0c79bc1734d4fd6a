//! What Tab may put in: a command, what follows it, or a path.

use rustyline::completion::{FilenameCompleter, longest_common_prefix};

use crate::{front_ends::terminal::commands::COMMANDS, people::settings::Settings};

pub struct Completion {
    /// Where the word being completed starts.
    pub start: usize,
    /// Each word, and what it does.
    pub choices: Vec<(String, String)>,
}

impl Completion {
    /// It reads no folder, so it can be shown after every key.
    pub fn of_command(typed: &str) -> Self {
        let start = typed.rfind(' ').map_or(0, |space| space + 1);
        let bare = |word: &str| (format!("{word} "), String::new());
        let mut choices = match &typed[..start] {
            "" if typed.starts_with('/') => COMMANDS
                .map(|(name, _, purpose)| (format!("{name} "), purpose.to_owned()))
                .into(),
            "/mode " => ["conversation", "work"].map(bare).into(),
            "/settings " => {
                let settings = Settings::default().values();
                settings.keys().map(|name| bare(name)).collect()
            }
            _ => Vec::new(),
        };
        choices.retain(|(word, _)| word.starts_with(&typed[start..]));
        Self { start, choices }
    }

    pub fn of_anything(typed: &str) -> Self {
        let command = Self::of_command(typed);
        let may_be_path =
            typed.starts_with("/image ") || typed[command.start..].contains(['/', '\\']);
        if !command.choices.is_empty() || !may_be_path {
            return command;
        }
        let paths = FilenameCompleter::new().complete_path(typed, typed.len());
        let (start, paths) = paths.unwrap_or_default();
        let choices = paths.into_iter().map(|it| (it.replacement, String::new()));
        Self {
            start,
            choices: choices.collect(),
        }
    }

    /// What all the choices start with.
    pub fn common(&self) -> Option<String> {
        let words: Vec<_> = self.choices.iter().map(|it| it.0.clone()).collect();
        longest_common_prefix(&words).map(str::to_owned)
    }
}
