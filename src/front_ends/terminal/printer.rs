//! Prints a turn: the answer to stdout as it streams, passing statuses to stderr.

use std::io::{self, IsTerminal, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use dialoguer::console::{Term, measure_text_width, style};
use serde_json::json;

use super::{printable, steers};
use crate::{
    agent::{Answer, Event},
    base::text::paragraphs,
    front_ends::turn::Turn,
    tools::{SentFile, Upload},
};

pub const CANNOT_DRAW: &str =
    "No picture can be drawn here. \"Take a picture\" saves your screen as a file.";

pub struct Printer {
    /// Stdout is kept for JSON.
    is_quiet: bool,
    /// Her text as far as it has been printed.
    printed: String,
    shows_status: bool,
}

impl Printer {
    pub fn new(is_quiet: bool) -> Self {
        Self {
            is_quiet,
            printed: String::new(),
            shows_status: false,
        }
    }

    pub fn show(&mut self, turn: &Turn, event: &Event) -> io::Result<()> {
        self.stream(turn)?;
        match event {
            Event::Status(status) => self.status(Some(status)),
            _ => Ok(()),
        }
    }

    /// Ends the text and prints what stands under it. Receipts show even if the turn then failed.
    pub fn finish(&mut self, turn: &Turn) -> io::Result<()> {
        self.stream(turn)?;
        self.status(None)?;
        let answer = &turn.answer;
        let steps = answer.steps.iter().map(|step| step.row());
        if self.is_quiet {
            return steps
                .into_iter()
                .try_for_each(|row| writeln!(io::stderr(), "{}", printable(&row)));
        }
        let paths = answer.pictures.iter().filter(|hit| hit.copies.is_some());
        let paths =
            paths.map(|hit| format!("#{}: {}", hit.keepsake.id, hit.keepsake.path.display()));
        let link = |url: &Option<url::Url>| {
            url.as_ref()
                .map(|url| format!(" <{url}>"))
                .unwrap_or_default()
        };
        let cards = answer.cards.iter().map(|card| {
            let facts: String = card
                .facts
                .iter()
                .map(|(name, value)| format!(" · {name}: {value}"))
                .collect();
            format!("▪ {}{facts}{}", card.title, link(&card.url))
        });
        let sources = answer
            .sources
            .iter()
            .map(|source| format!("Source: {}{}", source.name, link(&source.url)));
        let mut stdout = io::stdout().lock();
        if !self.printed.is_empty() {
            writeln!(stdout)?;
        }
        for line in cards
            .chain(sources)
            .chain(steps)
            .chain(answer.picture_lines())
            .chain(paths)
            .chain(answer.notices.clone())
            .chain(answer.uploads.first().map(|_| CANNOT_DRAW.to_owned()))
            .chain(answer.caveat.clone())
        {
            writeln!(stdout, "{}", printable(&line))?;
        }
        if !answer.shown_footer().is_empty() {
            writeln!(stdout, "{}", style(printable(answer.shown_footer())).dim())?;
        }
        Ok(())
    }

    fn stream(&mut self, turn: &Turn) -> io::Result<()> {
        let text = match (self.is_quiet, io::stdout().is_terminal()) {
            (true, _) => return Ok(()),
            (false, true) => printable(&turn.answer.text),
            (false, false) => printable(turn.sure_text()),
        };
        if !text.starts_with(&self.printed) {
            self.take_back()?;
        }
        if text.len() > self.printed.len() {
            self.status(None)?;
            let mut stdout = io::stdout().lock();
            stdout.write_all(&text.as_bytes()[self.printed.len()..])?;
            stdout.flush()?;
        }
        self.printed = text;
        Ok(())
    }

    /// What was printed has turned out to be reasoning. A pipe cannot take it back, only mark it.
    fn take_back(&mut self) -> io::Result<()> {
        let (printed, terminal) = (std::mem::take(&mut self.printed), Term::stdout());
        if !terminal.is_term() {
            return writeln!(
                io::stdout(),
                "\n(That was her reasoning. The answer follows.)"
            );
        }
        let width = usize::from(terminal.size().1).max(1);
        let rows = printed
            .split('\n')
            .map(|line| measure_text_width(line).div_ceil(width).max(1));
        terminal.write_line("")?;
        terminal.clear_last_lines(rows.sum())
    }

    fn status(&mut self, status: Option<&str>) -> io::Result<()> {
        if !io::stderr().is_terminal() {
            return status.map_or(Ok(()), |status| writeln!(io::stderr(), "{status}"));
        }
        let terminal = Term::stderr();
        if std::mem::take(&mut self.shows_status) {
            terminal.clear_line()?;
        }
        // After her first words the cursor is mid-line, and wiping the status would wipe them too.
        if let Some(status) = status.filter(|_| self.printed.is_empty()) {
            terminal.write_str(&style(status).dim().for_stderr().to_string())?;
            self.shows_status = true;
        }
        Ok(())
    }
}

pub fn json_line(answer: &Answer) -> String {
    let attached = answer.pictures.iter().filter(|hit| hit.copies.is_some());
    let tools = answer.tools.iter();
    let screenshot = answer
        .uploads
        .iter()
        .find(|it| !it.name.starts_with(Upload::FROM_LIBRARY));
    let saved = answer.files.iter().filter_map(|file| match file {
        SentFile::Saved(path) => Some(path.to_string_lossy()),
        SentFile::Attached(_) => None,
    });
    let value = json!({
        "text": paragraphs([answer.text.clone()].into_iter().chain(answer.notices.clone())),
        "footer": answer.footer,
        "caveat": answer.caveat,
        "cards": answer.cards,
        "sources": answer.sources,
        "pictures": attached.map(|hit| hit.keepsake.path.to_string_lossy()).collect::<Vec<_>>(),
        "files": saved.collect::<Vec<_>>(),
        "tools": tools
            .map(|used| json!({ "name": used.name, "arguments": used.arguments, "outcome": used.outcome.name() }))
            .collect::<Vec<_>>(),
        "steps": answer.steps.iter().map(|step| &step.text).collect::<Vec<_>>(),
        "face": answer.face.name(),
        "lines": answer.lines,
        "offers": answer.offers.iter().map(|offer| &offer.question).collect::<Vec<_>>(),
        "screenshot": screenshot.map(|jpeg| format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(&jpeg.bytes))),
    });
    // JSON itself escapes only the C0 controls.
    let escape = |character| match steers(character) {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}
