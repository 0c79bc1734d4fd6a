//! What a turn tells its front end, and the answer that those events add up to.

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::composition::{Card, Source};
use crate::{
    base::access::ExchangeId,
    engines::model::Usage,
    people::{audit::Outcome, persona::Face},
    tools::{Cited, Recalled, SentFile, Upload},
};

#[derive(Clone)]
pub enum Event {
    /// All of her text so far. It can shrink, when some of it turns out to be reasoning.
    Text(String),
    /// A passing line for a read. It stands until her next words, however quick the read was.
    Status(&'static str),
    /// Her face from now on.
    Face(Face),
    /// A tool's line, to be spoken. Only the voice register has any.
    Line(String),
    /// A write has begun, and its row is still to come.
    Writing,
    /// The lasting row of a write. They all come when the attempt ends.
    Step(Step),
    Undo(ShownUndo),
    /// The asker may have this exchange answered again.
    Retry(ExchangeId),
    Picture(Box<Recalled>),
    /// A picture of the screen or from the Files library, for the owner's own eyes.
    Upload(Upload),
    /// A file that the model made.
    File(SentFile),
    Offer(ShownOffer),
    /// The watch with this id has begun.
    Watching(u64),
    /// Something that the program has to say, whatever the model wrote.
    Notice(String),
    /// What she left out or could not use, in small print.
    Caveat(String),
    ToolUsed(ToolUse),
    Composed(Vec<Card>, Vec<Source>),
    Traced(Trace),
    Footer(super::footer::Footer),
    /// The turn starts again in the DM, so all that it said here is withdrawn.
    Restarted,
}

/// An offer as a front end shows it.
#[derive(Clone)]
pub struct ShownOffer {
    pub id: u64,
    pub label: String,
    pub question: String,
    /// The label alone gives the exact action.
    pub is_told_by_label: bool,
}

#[derive(Clone)]
pub struct ShownUndo {
    /// What `Action::Undo` takes.
    pub write: i64,
    pub label: String,
}

#[derive(Clone, PartialEq)]
pub struct Step {
    pub done: bool,
    pub text: String,
}

impl Step {
    pub fn row(&self) -> String {
        format!("{} {}", if self.done { '✓' } else { '✗' }, self.text)
    }
}

/// What it took to reach an answer.
#[derive(Clone, Default)]
pub struct Trace {
    /// Replies from the model.
    pub rounds: u32,
    pub usage: Usage,
    /// As the model read them.
    pub tool_results: Vec<String>,
    pub findings: Vec<Cited>,
}

#[derive(Clone)]
pub struct ToolUse {
    pub name: String,
    pub arguments: Value,
    pub outcome: Outcome,
}

pub struct Events {
    sender: mpsc::UnboundedSender<Event>,
    /// False during a write, whose receipt must show, and while a whole answer is being stored.
    is_interruptible: watch::Sender<bool>,
    pictures: Mutex<SentPictures>,
}

/// The pictures that an answer has so far.
#[derive(Default)]
pub struct SentPictures {
    pub kept: Vec<i64>,
    pub others: Vec<Upload>,
}

impl Events {
    pub fn channel() -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let is_interruptible = watch::Sender::new(true);
        (
            Self {
                sender,
                is_interruptible,
                pictures: Mutex::default(),
            },
            receiver,
        )
    }

    /// A front end that has stopped listening does not stop the turn.
    pub fn send(&self, event: Event) {
        let is_interruptible = match event {
            Event::Writing | Event::Footer(_) => Some(false),
            Event::ToolUsed(_) => Some(true),
            _ => None,
        };
        if let Some(now) = is_interruptible {
            self.is_interruptible.send_replace(now);
        }
        match &event {
            Event::Picture(hit) if hit.upload().is_some() => {
                self.pictures().kept.push(hit.keepsake.id)
            }
            Event::Upload(upload) => self.pictures().others.push(upload.clone()),
            _ => {}
        }
        let _ = self.sender.send(event);
    }

    pub fn pictures(&self) -> MutexGuard<'_, SentPictures> {
        self.pictures.lock()
    }

    pub async fn until_interruptible(&self) {
        let _ = self.is_interruptible.subscribe().wait_for(|&now| now).await;
    }
}

#[derive(Clone, Default)]
pub struct Answer {
    pub text: String,
    pub status: Option<&'static str>,
    pub face: Face,
    pub lines: Vec<String>,
    pub steps: Vec<Step>,
    pub pictures: Vec<Recalled>,
    pub uploads: Vec<Upload>,
    pub files: Vec<SentFile>,
    pub offers: Vec<ShownOffer>,
    pub undos: Vec<ShownUndo>,
    pub retry: Option<ExchangeId>,
    /// The watch that it started.
    pub watch: Option<u64>,
    pub notices: Vec<String>,
    pub caveat: Option<String>,
    pub tools: Vec<ToolUse>,
    pub cards: Vec<Card>,
    pub sources: Vec<Source>,
    pub trace: Trace,
    /// In full, whatever the `footer` setting says. It is empty until the answer is whole.
    pub footer: String,
    /// What people see in its place, unless they see it in full.
    pub brief_footer: Option<String>,
}

impl Answer {
    pub fn shown_footer(&self) -> &str {
        self.brief_footer.as_ref().unwrap_or(&self.footer)
    }

    /// An answer that is one sentence of the program's own.
    pub fn notice(sentence: impl ToString) -> Self {
        Self {
            notices: vec![sentence.to_string()],
            ..Self::default()
        }
    }

    /// A line for each recalled picture, then those whose file is missing, listed apart.
    pub fn picture_lines(&self) -> Vec<String> {
        let (whole, missing): (Vec<_>, Vec<_>) =
            self.pictures.iter().partition(|hit| hit.copies.is_some());
        let missing = missing
            .iter()
            .map(|hit| format!("Note with no picture: {}", hit.line()));
        whole.iter().map(|hit| hit.line()).chain(missing).collect()
    }

    /// Removes all but the receipts and the program's own sentences.
    pub fn withdraw(&mut self) {
        *self = Self {
            steps: std::mem::take(&mut self.steps),
            notices: std::mem::take(&mut self.notices),
            undos: std::mem::take(&mut self.undos),
            retry: self.retry,
            ..Self::default()
        };
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Text(text) => (self.text, self.status) = (text, None),
            Event::Status(status) => self.status = Some(status),
            Event::Face(face) => self.face = face,
            Event::Line(line) => self.lines.push(line),
            Event::Writing => {}
            Event::Step(step) if !step.done && self.steps.contains(&step) => {}
            Event::Step(step) => self.steps.push(step),
            Event::Undo(undo) => self.undos.push(undo),
            Event::Retry(exchange) => self.retry = Some(exchange),
            Event::Picture(picture) => self.pictures.push(*picture),
            Event::Upload(upload) => self.uploads.push(upload),
            Event::File(file) => self.files.push(file),
            Event::Offer(offer) => self.offers.push(offer),
            Event::Watching(id) => self.watch = Some(id),
            Event::Notice(notice) if self.notices.contains(&notice) => {}
            Event::Notice(notice) => self.notices.push(notice),
            Event::Caveat(caveat) => {
                let earlier = self.caveat.take().into_iter();
                self.caveat = Some(Vec::from_iter(earlier.chain([caveat])).join(" "));
            }
            Event::ToolUsed(used) => self.tools.push(used),
            Event::Composed(cards, sources) => (self.cards, self.sources) = (cards, sources),
            Event::Traced(trace) => self.trace = trace,
            Event::Footer(footer) => (self.footer, self.brief_footer) = (footer.full, footer.brief),
            Event::Restarted => self.withdraw(),
        }
    }
}
