//! Columns that fit the window, for Markdown tables and the commands' listings.

use pulldown_cmark::Alignment;

use super::line::{ACCENT, DIM, Line, PLAIN};

const GAP: usize = 2;
const NARROWEST_COLUMN: usize = 4;

pub struct Table {
    alignments: Vec<Alignment>,
    /// Row by row.
    cells: Vec<Line>,
    has_head: bool,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self {
            alignments,
            cells: Vec::new(),
            has_head: true,
        }
    }

    pub fn listing(rows: &[(String, String)]) -> Self {
        let cells = rows
            .iter()
            .flat_map(|(label, value)| [Line::new(label, ACCENT), Line::new(value, PLAIN)]);
        Self {
            alignments: vec![Alignment::Left; 2],
            cells: cells.collect(),
            has_head: false,
        }
    }

    pub fn add(&mut self, cell: &Line) {
        self.cells.push(cell.clone());
    }

    pub fn rows(&self, room: usize) -> Vec<Line> {
        let widths = self.widths(room);
        let mut rows = Vec::new();
        for (number, cells) in self.cells.chunks(widths.len().max(1)).enumerate() {
            let cells = cells.iter().zip(&widths);
            let cells: Vec<_> = cells.map(|(cell, &width)| cell.wrap(width)).collect();
            for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let parts = cells.iter().map(|cell| cell.get(depth).cloned());
                rows.push(self.join(parts.map(Option::unwrap_or_default), &widths));
            }
            if number == 0 && self.has_head {
                let rule = |&width| Line::new(&"─".repeat(width), DIM);
                rows.push(self.join(widths.iter().map(rule), &widths));
            }
        }
        // Only a table with too many columns for the window is still too wide.
        rows.iter().flat_map(|row| row.wrap(room)).collect()
    }

    /// The widest columns give way first.
    fn widths(&self, room: usize) -> Vec<usize> {
        let count = self.alignments.len();
        let wanted = |column| self.cells.iter().skip(column).step_by(count);
        let wanted = (0..count).map(|column| wanted(column).map(Line::width).max().unwrap_or(0));
        let wanted: Vec<_> = wanted.collect();
        let capped = |cap: usize| wanted.iter().map(move |&width| width.min(cap));
        let fits = |&cap: &usize| capped(cap).sum::<usize>() + GAP * count <= room + GAP;
        let cap = (NARROWEST_COLUMN..=room).rev().find(fits);
        capped(cap.unwrap_or(NARROWEST_COLUMN)).collect()
    }

    fn join(&self, parts: impl Iterator<Item = Line>, widths: &[usize]) -> Line {
        let columns = parts.zip(widths).zip(&self.alignments);
        columns.fold(Line::default(), |row, ((part, width), alignment)| {
            let spare = width.saturating_sub(part.width());
            let before = match alignment {
                Alignment::Right => spare,
                Alignment::Center => spare / 2,
                Alignment::Left | Alignment::None => 0,
            };
            let row = row.and_line(&Line::spaces(before)).and_line(&part);
            row.and_line(&Line::spaces(spare - before + GAP))
        })
    }
}
