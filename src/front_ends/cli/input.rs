//! A command's text: its words as one input or, for `-`, each line of stdin as it arrives.

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

pub enum Inputs {
    Words(Option<String>),
    Lines(Lines<BufReader<Stdin>>),
}

impl Inputs {
    pub fn new(words: &[String]) -> Self {
        match words {
            [dash] if dash == "-" => Self::Lines(BufReader::new(tokio::io::stdin()).lines()),
            words => Self::Words(Some(words.join(" "))),
        }
    }

    pub async fn next(&mut self) -> Result<Option<String>> {
        let text = match self {
            Self::Words(words) => words.take(),
            Self::Lines(lines) => lines
                .next_line()
                .await
                .context("stdin cannot be read; save the file as UTF-8")?,
        };
        Ok(text.map(|text| text.trim_start_matches('\u{feff}').trim().to_owned()))
    }

    pub fn are_lines(&self) -> bool {
        matches!(self, Self::Lines(_))
    }

    /// What stands between one input's results, so that each line read gives one line back.
    pub fn separator(&self) -> &'static str {
        if self.are_lines() { "\t" } else { "\n" }
    }
}
