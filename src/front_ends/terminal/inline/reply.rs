//! One turn on the screen. Her text stays live for as long as it fits, so that it can be taken back.

use url::Url;

use super::{
    face,
    graphics::Graphics,
    line::{ACCENT, BAD, BOLD, DIM, GOOD, Line, PLAIN, WARY},
    markdown::{self, web_link},
    screen::{INDENT, Screen, indented},
};
use crate::{
    agent::{Answer, Card, Event, Step},
    base::text::sentence,
    front_ends::{
        terminal::printer::CANNOT_DRAW,
        turn::{Ending, Turn},
    },
    people::persona::Face,
    tools::Recalled,
};

pub struct TerminalReply {
    pub turn: Turn,
    name: String,
    /// The start of her text, which has been printed for good.
    printed: String,
    /// What was printed last, which decides whether more needs a gap or her face before it.
    last: Printed,
}

#[derive(Clone, Copy, PartialEq)]
enum Printed {
    Words,
    Step,
    Other,
}

impl TerminalReply {
    pub fn new(turn: Turn, name: String) -> Self {
        Self {
            turn,
            name,
            printed: String::new(),
            last: Printed::Other,
        }
    }

    pub async fn show(&mut self, event: Event, screen: &mut Screen, graphics: Graphics) {
        match event {
            Event::Text(text) if !text.starts_with(&self.printed) => {
                let note = "(That was her reasoning. The answer follows.)";
                screen.print_text(&Line::new(note, DIM));
                (self.printed, self.last) = (String::new(), Printed::Other);
            }
            Event::Step(step) => {
                self.print_up_to(self.turn.answer.text.len(), screen);
                if std::mem::replace(&mut self.last, Printed::Step) != Printed::Step {
                    screen.print_gap();
                }
                screen.print(step_rows(&step, screen.width()));
            }
            Event::Picture(hit) => {
                self.print_up_to(self.turn.answer.text.len(), screen);
                self.last = Printed::Other;
                print_picture(&hit, screen, graphics).await;
            }
            Event::Upload(screenshot) => {
                screen.print_gap();
                match graphics.draw(async { Ok(screenshot.bytes) }, screen).await {
                    Some(drawn) => screen.print_picture(&drawn),
                    None => screen.print_text(&Line::new(CANNOT_DRAW, WARY)),
                }
            }
            _ => {}
        }
    }

    /// At most `room` rows. Blocks that no longer fit are printed, and a block that is itself too
    /// tall shows its end.
    pub fn live_rows(&mut self, screen: &mut Screen, room: usize, spinner: &str) -> Vec<Line> {
        let mut rows = self.unprinted_rows(screen, spinner);
        if rows.len() > room {
            let sure = self.turn.sure_text().get(self.printed.len()..);
            let whole_blocks = markdown::last_block_start(sure.unwrap_or_default());
            self.print_up_to(self.printed.len() + whole_blocks, screen);
            rows = self.unprinted_rows(screen, spinner);
        }
        if rows.len() > room {
            let cut = Line::spaces(INDENT).and("⋮", DIM);
            rows.splice(..rows.len() - room.saturating_sub(1), [cut]);
        }
        rows
    }

    pub fn finish(mut self, ending: Ending, screen: &mut Screen) {
        if matches!(ending, Ending::Stopped(_)) {
            self.turn.answer.face = Face::Sorry;
        }
        self.print_up_to(self.turn.sure_text().len(), screen);
        let answer = &self.turn.answer;
        let notices = answer.notices.iter().map(|notice| Line::new(notice, WARY));
        let mut remarks: Vec<_> = notices.collect();
        if let Ending::Stopped(stopped) = &ending {
            remarks.push(Line::new(&sentence(&stopped.to_string()), BAD));
        }
        if self.last != Printed::Words && !remarks.is_empty() {
            screen.print([Line::default(), self.heading()]);
        }
        remarks.iter().for_each(|line| screen.print_text(line));
        print_small_print(answer, screen);
        if matches!(ending, Ending::Cancelled) {
            screen.print_text(&Line::new("Cancelled.", WARY));
        }
    }

    fn heading(&self) -> Line {
        face::with_name(self.turn.answer.face, &self.name)
    }

    fn rows_up_to(&self, end: usize, screen: &Screen) -> Vec<Line> {
        let text = self.turn.answer.text.get(self.printed.len()..end);
        let words = markdown::render(text.unwrap_or_default(), screen.text_width());
        if words.is_empty() {
            return words;
        }
        let heading = (self.last != Printed::Words).then(|| self.heading());
        let top = [Line::default()].into_iter().chain(heading);
        top.chain(indented(words)).collect()
    }

    fn print_up_to(&mut self, end: usize, screen: &mut Screen) {
        let rows = self.rows_up_to(end, screen);
        if !rows.is_empty() {
            screen.print(rows);
            (self.printed, self.last) = (self.turn.answer.text[..end].to_owned(), Printed::Words);
        }
    }

    fn unprinted_rows(&self, screen: &Screen, spinner: &str) -> Vec<Line> {
        let answer = &self.turn.answer;
        let mut rows = self.rows_up_to(answer.text.len(), screen);
        if rows.is_empty() && self.last != Printed::Words {
            rows = vec![Line::default(), self.heading()];
        }
        let status = match self.turn.is_finishing_a_write() {
            true => "finishing a write first; Ctrl-C again stops at once",
            false => answer.status.unwrap_or_default(),
        };
        let lead = Line::spaces(INDENT).and(spinner, ACCENT).and(" ", PLAIN);
        rows.extend(Line::new(status, DIM.italic()).hang(&lead, screen.width()));
        rows
    }
}

pub fn step_rows(step: &Step, width: usize) -> Vec<Line> {
    let (mark, style) = if step.done {
        ("✓ ", GOOD)
    } else {
        ("✗ ", BAD)
    };
    Line::new(&step.text, PLAIN).hang(&Line::spaces(INDENT).and(mark, style), width)
}

async fn print_picture(hit: &Recalled, screen: &mut Screen, graphics: Graphics) {
    screen.print_gap();
    if hit.copies.is_none() {
        let note = format!("Note with no picture: {}", hit.line());
        return screen.print_text(&Line::new(&note, WARY));
    }
    let path = &hit.keepsake.path;
    let original = Url::from_file_path(path).ok();
    let caption = |text: &str| Line::default().and_link(text, DIM, original.as_ref());
    let drawn = graphics.draw(tokio::fs::read(path), screen).await;
    drawn.iter().for_each(|drawn| screen.print_picture(drawn));
    screen.print_text(&caption(&hit.line()));
    if drawn.is_none() {
        // Left for the terminal to wrap, so that it can be copied whole.
        screen.print(indented(vec![caption(&path.to_string_lossy())]));
    }
}

fn print_small_print(answer: &Answer, screen: &mut Screen) {
    for card in &answer.cards {
        screen.print_gap();
        screen.print(indented(card_rows(card, screen.text_width())));
    }
    // Small print stays close under a single paragraph.
    let is_long = answer.text.contains('\n') && !answer.shown_footer().is_empty();
    if is_long || !answer.sources.is_empty() {
        screen.print_gap();
    }
    for source in &answer.sources {
        let is_on_a_card = |url: &&Url| answer.cards.iter().any(|it| it.url.as_ref() == Some(url));
        let name = Line::new(&format!("Source: {} ", source.name), DIM);
        let url = source.url.as_ref().filter(|url| !is_on_a_card(url));
        screen.print_text(&name.and_line(&url.map(link).unwrap_or_default()));
    }
    let footer = Some(answer.shown_footer()).filter(|footer| !footer.is_empty());
    for line in answer.caveat.as_deref().into_iter().chain(footer) {
        screen.print_text(&Line::new(line, DIM));
    }
}

fn card_rows(card: &Card, width: usize) -> Vec<Line> {
    let facts = card.facts.iter().fold(Line::default(), |line, fact| {
        let gap = if line.text().is_empty() { "" } else { " · " };
        let (name, value) = fact;
        line.and(&format!("{gap}{name} "), DIM).and(value, PLAIN)
    });
    let url = card.url.as_ref().map(link).unwrap_or_default();
    let lines = [Line::new(&card.title, BOLD), facts, url];
    let lines = lines.iter().filter(|line| !line.text().is_empty());
    let rows = lines.flat_map(|line| line.wrap(width.saturating_sub(2)));
    let rows = rows.map(|row| Line::new("┃ ", ACCENT).and_line(&row));
    rows.collect()
}

fn link(url: &Url) -> Line {
    let target = web_link(url.as_str());
    Line::default().and_link(url.as_str(), DIM.underlined(), target.as_ref())
}
