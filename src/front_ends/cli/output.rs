//! Results on stdout: JSON for programs, lines for people.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use crate::front_ends::terminal::printable;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print(
        self,
        result: &impl Serialize,
        lines: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        let mut stdout = io::stdout().lock();
        if self.json {
            return Ok(writeln!(stdout, "{}", serde_json::to_string(result)?)?);
        }
        Ok(lines
            .into_iter()
            .try_for_each(|line| writeln!(stdout, "{}", printable(&line)))?)
    }
}
