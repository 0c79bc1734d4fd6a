//! The window: printed rows scroll away for good, and a few live rows under them are redrawn.

use std::io::{self, Write};

use crossterm::{
    cursor::{Hide, MoveDown, MoveTo, MoveToColumn, MoveUp, Show},
    event::{DisableBracketedPaste, EnableBracketedPaste},
    execute, queue,
    terminal::{
        self, BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap,
        EndSynchronizedUpdate,
    },
};

use super::line::Line;

pub const INDENT: usize = 2;
/// Longer rows are hard to read.
const WIDEST: usize = 110;

/// Holds the terminal in raw mode, and gives it back when dropped.
pub struct Screen {
    /// Printed since the last draw.
    unsent: String,
    live: Vec<Line>,
    /// Among the live rows.
    cursor: Cursor,
    size: (usize, usize),
    /// The live rows on the terminal may differ from `live`.
    is_stale: bool,
    /// Any number of times since the last draw.
    is_resized: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self {
            unsent: String::new(),
            live: Vec::new(),
            cursor: Cursor::default(),
            size: size(),
            is_stale: true,
            is_resized: false,
        };
        if cfg!(unix) {
            execute!(io::stdout(), EnableBracketedPaste)?;
        }
        Ok(screen)
    }

    /// The last column stays free, since terminals differ on what writing to it does.
    pub fn width(&self) -> usize {
        (self.size.0 - 1).min(WIDEST)
    }

    /// The width that is left after the indent.
    pub fn text_width(&self) -> usize {
        self.width().saturating_sub(INDENT)
    }

    pub fn height(&self) -> usize {
        self.size.1
    }

    pub fn print(&mut self, rows: impl IntoIterator<Item = Line>) {
        for row in rows {
            self.print_picture(&row.drawn());
        }
    }

    pub fn print_gap(&mut self) {
        self.print([Line::default()]);
    }

    /// Indented and wrapped.
    pub fn print_text(&mut self, line: &Line) {
        self.print(line.hang(&Line::spaces(INDENT), self.width()));
    }

    /// `sequences` go out as they are, so they hold no text from elsewhere.
    pub fn print_picture(&mut self, sequences: &str) {
        self.unsent += sequences;
        self.unsent += "\r\n";
    }

    pub fn resize(&mut self) {
        (self.size, self.is_resized) = (size(), true);
    }

    /// Most terminals wrap the old rows again to a new width, which moves the cursor down.
    fn follow_resizes(&mut self) {
        let columns = self.size.0;
        let above = self.live.iter().take(self.cursor.row);
        let above = above.map(|row| row.width().div_ceil(columns).max(1));
        self.cursor.row = above.sum::<usize>() + self.cursor.column / columns;
        self.live.clear();
        self.is_stale = true;
    }

    pub fn clear(&mut self) -> io::Result<()> {
        (self.cursor, self.is_stale) = (Cursor::default(), true);
        execute!(io::stdout(), Clear(ClearType::All), MoveTo(0, 0))
    }

    /// Sends what was printed, and puts these rows under it. Only what changed is sent.
    pub fn draw(&mut self, mut live: Vec<Line>, mut cursor: Cursor) -> io::Result<()> {
        if std::mem::take(&mut self.is_resized) {
            self.follow_resizes();
        }
        // A row that scrolled out of the window could not be erased again.
        let excess = live.len().saturating_sub(self.height()).min(cursor.row);
        live.drain(..excess);
        live.truncate(self.height());
        cursor.row -= excess;

        let is_afresh = std::mem::take(&mut self.is_stale) || !self.unsent.is_empty();
        if !is_afresh && live == self.live && cursor == self.cursor {
            return Ok(());
        }
        let same = live.iter().zip(&self.live);
        let same = same.take_while(|(new, old)| !is_afresh && new == old);
        let shortest = live.len().min(self.live.len());
        let first = same.count().min(shortest.saturating_sub(1));

        let mut out = Vec::new();
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        move_between(&mut out, self.cursor.row, first)?;
        // Erasing down from the first column makes tmux copy a whole window into its scrollback.
        queue!(out, Clear(ClearType::CurrentLine), MoveToColumn(1))?;
        queue!(out, Clear(ClearType::FromCursorDown), MoveToColumn(0))?;
        out.extend(std::mem::take(&mut self.unsent).bytes());
        // A character that is wider than expected must not add a row.
        queue!(out, DisableLineWrap)?;
        let rows: Vec<_> = live[first..].iter().map(Line::drawn).collect();
        out.extend(rows.join("\r\n").bytes());
        move_between(&mut out, live.len().saturating_sub(1), cursor.row)?;
        let column = MoveToColumn(cursor.column as u16);
        queue!(out, column, EnableLineWrap, Show, EndSynchronizedUpdate)?;

        (self.live, self.cursor) = (live, cursor);
        io::stdout().write_all(&out)?;
        io::stdout().flush()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // These fail only when the terminal itself is gone.
        let _ = self.draw(Vec::new(), Cursor::default());
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = terminal::disable_raw_mode();
    }
}

pub fn indented(rows: Vec<Line>) -> impl Iterator<Item = Line> {
    let indent = |row| Line::spaces(INDENT).and_line(&row);
    rows.into_iter().map(indent)
}

/// A terminal that nobody has sized reports zeros.
fn size() -> (usize, usize) {
    match terminal::size() {
        Ok((columns @ 2.., rows @ 1..)) => (columns.into(), rows.into()),
        _ => (80, 24),
    }
}

fn move_between(out: &mut Vec<u8>, from: usize, to: usize) -> io::Result<()> {
    match from.abs_diff(to) as u16 {
        0 => Ok(()),
        rows if to < from => queue!(out, MoveUp(rows)),
        rows => queue!(out, MoveDown(rows)),
    }
}
