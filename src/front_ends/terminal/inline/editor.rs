//! The message being typed: its editing keys, its history and its rows.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rustyline::{
    At, Movement, Word,
    line_buffer::{ChangeListener, DeleteListener, Direction, LineBuffer},
};

use super::{
    line::{Line, PLAIN, columns},
    screen::Cursor,
};
use crate::{base::limits, front_ends::terminal::printable};

/// Only this many bytes on each side of the cursor are laid out, however much was pasted.
const NEARBY: usize = 4096;

pub struct Editor {
    buffer: LineBuffer,
    clipboard: Clipboard,
    /// Oldest first. It is never written anywhere.
    history: Vec<String>,
    /// Which of them is showing, and what had been typed before Up was pressed.
    recalled: Option<(usize, String)>,
}

impl Editor {
    pub fn new(history: impl Iterator<Item = String>) -> Self {
        let mut editor = Self {
            buffer: LineBuffer::with_capacity(limits::MESSAGE_BYTES),
            clipboard: Clipboard::default(),
            history: Vec::new(),
            recalled: None,
        };
        history.for_each(|message| editor.remember(&printable(&message)));
        editor
    }

    pub fn text(&self) -> &str {
        self.buffer.as_str()
    }

    pub fn before_cursor(&self) -> &str {
        &self.text()[..self.buffer.pos()]
    }

    /// Empties it. Even a message that is not sent can be had back with Up.
    pub fn take(&mut self) -> String {
        let text = self.text().trim().to_owned();
        self.remember(&text);
        self.recalled = None;
        self.set("");
        text
    }

    pub fn forget_history(&mut self) {
        (self.history, self.recalled) = (Vec::new(), None);
    }

    /// `false` if the message would grow too long, and then nothing is inserted.
    pub fn insert(&mut self, text: &str) -> bool {
        let text = printable(&text.replace("\r\n", "\n").replace('\r', "\n"));
        self.recalled = None;
        text.is_empty() || self.buffer.yank(&text, 1, &mut self.clipboard).is_some()
    }

    /// Replaces what stands between `start` and the cursor.
    pub fn complete(&mut self, start: usize, text: &str) {
        let typed = start..self.buffer.pos();
        self.buffer.delete_range(typed, &mut self.clipboard);
        self.insert(text);
    }

    pub fn press(&mut self, key: KeyEvent) {
        use KeyCode::{Backspace, Char, Delete, Down, End, Enter, Home, Left, Right, Up};
        let [control, alt] =
            [KeyModifiers::CONTROL, KeyModifiers::ALT].map(|held| key.modifiers.contains(held));
        let buffer = &mut self.buffer;
        match (key.code, control, alt) {
            // Windows reports AltGr as both.
            (Char(typed), ..) if control == alt => self.insert(&typed.to_string()),
            (Enter, ..) | (Char('j'), true, _) => self.insert("\n"),
            (Left, false, false) | (Char('b'), true, _) => buffer.move_backward(1),
            (Right, false, false) | (Char('f'), true, _) => buffer.move_forward(1),
            (Left | Char('b'), ..) => buffer.move_to_prev_word(Word::Emacs, 1),
            (Right | Char('f'), ..) => buffer.move_to_next_word(At::AfterEnd, Word::Emacs, 1),
            (Home, ..) | (Char('a'), true, _) => buffer.move_home(),
            (End, ..) | (Char('e'), true, _) => buffer.move_end(),
            (Up, ..) | (Char('p'), true, _) => self.line_up() || self.recall_older(),
            (Char('r'), true, _) => self.recall_older(),
            (Down, ..) | (Char('n'), true, _) => self.line_down() || self.recall_newer(),
            (Backspace, false, false) | (Char('h'), true, _) => self.cut(Movement::BackwardChar(1)),
            (Delete, false, false) | (Char('d'), true, _) => self.cut(Movement::ForwardChar(1)),
            (Backspace, ..) => self.cut(Movement::BackwardWord(1, Word::Emacs)),
            (Char('w'), true, _) => self.cut(Movement::BackwardWord(1, Word::Big)),
            (Delete | Char('d'), ..) => {
                self.cut(Movement::ForwardWord(1, At::AfterEnd, Word::Emacs))
            }
            (Char('u'), true, _) => self.cut(Movement::BeginningOfLine),
            (Char('k'), true, _) => self.cut(Movement::EndOfLine),
            (Char('y'), true, _) => self.insert(&self.clipboard.text.clone()),
            _ => false,
        };
    }

    /// At most `height` rows around the cursor, and the cursor's place among them.
    pub fn rows(&self, width: usize, height: usize) -> (Vec<Line>, Cursor) {
        let (text, position) = (self.text(), self.buffer.pos());
        let start = text.floor_char_boundary(position.saturating_sub(NEARBY) / NEARBY * NEARBY);
        let nearby = &text[start..text.floor_char_boundary(position + NEARBY)];
        let (mut rows, mut used, mut cursor) = (vec![String::new()], 0, Cursor::default());
        for (at, character) in nearby.char_indices().chain([(nearby.len(), '\n')]) {
            if character != '\n' && used > 0 && used + columns(character) > width {
                rows.push(String::new());
                used = 0;
            }
            let row = rows.len() - 1;
            if start + at == position {
                let column = Line::new(&rows[row], PLAIN).width();
                cursor = Cursor { row, column };
            }
            if character == '\n' {
                rows.push(String::new());
                used = 0;
            } else {
                rows[row].push(character);
                used += columns(character);
            }
        }
        rows.pop();
        let hidden = (cursor.row + 1).saturating_sub(height);
        cursor.row -= hidden;
        let shown = rows.iter().skip(hidden).take(height);
        (shown.map(|row| Line::new(row, PLAIN)).collect(), cursor)
    }

    fn remember(&mut self, message: &str) {
        if !message.is_empty() {
            self.history.retain(|earlier| earlier != message);
            self.history.push(message.to_owned());
        }
    }

    fn set(&mut self, text: &str) {
        self.buffer.update(text, text.len(), &mut self.clipboard);
    }

    fn cut(&mut self, movement: Movement) -> bool {
        self.recalled = None;
        self.buffer.kill(&movement, &mut self.clipboard)
    }

    fn line_up(&mut self) -> bool {
        let end_of_line_above = self.before_cursor().rfind('\n');
        self.move_to_line_with(end_of_line_above)
    }

    fn line_down(&mut self) -> bool {
        let position = self.buffer.pos();
        let line_end = self.text()[position..].find('\n');
        self.move_to_line_with(line_end.map(|end| position + end + 1))
    }

    /// Keeps the column. While the history is being leafed through, the arrows go on doing that.
    fn move_to_line_with(&mut self, offset: Option<usize>) -> bool {
        let Some(offset) = offset.filter(|_| self.recalled.is_none()) else {
            return false;
        };
        let before = self.before_cursor().chars().rev();
        let column = before.take_while(|&character| character != '\n').count();
        let start = self.text()[..offset].rfind('\n').map_or(0, |end| end + 1);
        let line = self.text()[start..].chars().take_while(|&it| it != '\n');
        let length: usize = line.take(column).map(char::len_utf8).sum();
        self.buffer.set_pos(start + length);
        true
    }

    /// Leafs through the messages that hold what was typed.
    fn recall_older(&mut self) -> bool {
        let at_present = || (self.history.len(), self.text().to_owned());
        let (index, typed) = self.recalled.clone().unwrap_or_else(at_present);
        let older = (0..index).rfind(|&older| self.holds(older, &typed));
        if let Some(older) = older {
            self.set(&self.history[older].clone());
            self.recalled = Some((older, typed));
        }
        older.is_some()
    }

    fn recall_newer(&mut self) -> bool {
        let Some((index, typed)) = self.recalled.take() else {
            return false;
        };
        let newer = (index + 1..self.history.len()).find(|&newer| self.holds(newer, &typed));
        self.set(&newer.map_or(&typed, |newer| &self.history[newer]).clone());
        self.recalled = newer.map(|newer| (newer, typed));
        true
    }

    fn holds(&self, index: usize, typed: &str) -> bool {
        let message = self.history[index].to_lowercase();
        message.contains(&typed.to_lowercase())
    }
}

/// What was last cut, for Ctrl-Y.
#[derive(Default)]
struct Clipboard {
    text: String,
    is_cutting: bool,
}

impl DeleteListener for Clipboard {
    fn start_killing(&mut self) {
        self.is_cutting = true;
    }

    fn delete(&mut self, _: usize, deleted: &str, _: Direction) {
        if self.is_cutting {
            deleted.clone_into(&mut self.text);
        }
    }

    fn stop_killing(&mut self) {
        self.is_cutting = false;
    }
}

impl ChangeListener for Clipboard {
    fn insert_char(&mut self, _: usize, _: char) {}
    fn insert_str(&mut self, _: usize, _: &str) {}
    fn replace(&mut self, _: usize, _: &str, _: &str) {}
}
