//! The owner's screen and the pictures on their disk.

mod captures;
mod library;
mod newest;
mod protocol;
mod worker;

use std::path::PathBuf;

pub use captures::{Capture, Captures};
pub use library::{Library, LibraryError};
pub use newest::NewestNames;
pub use protocol::{Listing, Masked};
pub use worker::CaptureError;

use crate::{
    base::{access::OwnerInPrivate, text},
    engines::{model, picture::Jpeg},
    people::settings::{Blocklist, Source, View},
    sight::game,
};
use protocol::{Answer, Game, Order, Purpose, Subject, Target, Task};

/// A look at the screen. Its pixels can only be put in a model request: nothing gives them back.
#[derive(Clone)]
pub struct ScreenPicture {
    pub image: model::Image,
    /// Such as "screen 1" or "Firefox's window".
    pub subject: String,
    pub masked: Option<Masked>,
}

/// A full-size picture that the owner asked to save.
pub struct Snapshot {
    jpeg: Jpeg,
    subject: String,
}

impl Masked {
    /// A clause for the owner and the model.
    pub fn clause(self) -> &'static str {
        match self {
            Self::Blocked => "a window on the blocklist is blacked out",
            Self::Covered => "what other windows cover is blacked out",
        }
    }
}

impl Subject {
    fn name(&self) -> String {
        match self {
            Self::Monitor(number) => format!("screen {number}"),
            Self::Window(name) => format!("{}'s window", text::shorten(&text::one_line(name), 60)),
            Self::Headset => "headset view".to_owned(),
        }
    }
}

pub struct Screen {
    worker: PathBuf,
}

impl Screen {
    pub fn new(worker: PathBuf) -> Self {
        Self { worker }
    }

    pub async fn list(
        &self,
        _: OwnerInPrivate,
        blocklist: &Blocklist,
    ) -> Result<Listing, CaptureError> {
        match self.order(Task::List, blocklist).await? {
            (Answer::Listing(listing), _) => Ok(listing),
            _ => Err(worker::garbled()),
        }
    }

    pub async fn look(&self, _: OwnerInPrivate, view: View) -> Result<ScreenPicture, CaptureError> {
        let (Snapshot { jpeg, subject }, masked) = self.take(&view, Purpose::Look).await?;
        Ok(ScreenPicture {
            image: jpeg.for_model(),
            subject,
            masked,
        })
    }

    pub async fn snapshot(
        &self,
        _: OwnerInPrivate,
        view: &View,
    ) -> Result<(Snapshot, Option<Masked>), CaptureError> {
        self.take(view, Purpose::Keep).await
    }

    async fn take(
        &self,
        view: &View,
        purpose: Purpose,
    ) -> Result<(Snapshot, Option<Masked>), CaptureError> {
        let task = Task::Capture(target(&view.source), purpose);
        let (answer, bytes) = self.order(task, &view.blocklist).await?;
        match answer {
            Answer::Frame {
                subject,
                masked,
                width,
                height,
            } if !bytes.is_empty() => {
                let jpeg = Jpeg {
                    bytes,
                    width,
                    height,
                };
                let subject = subject.name();
                Ok((Snapshot { jpeg, subject }, masked))
            }
            Answer::Black(subject, None) => Err(CaptureError::Black(subject.name())),
            Answer::Black(subject, Some(masked)) => {
                Err(CaptureError::NothingLeft(subject.name(), masked))
            }
            _ => Err(worker::garbled()),
        }
    }

    async fn order(
        &self,
        task: Task,
        blocklist: &Blocklist,
    ) -> Result<(Answer, Vec<u8>), CaptureError> {
        let games = game::KNOWN.iter().map(|game| Game {
            name: game.name.to_owned(),
            program: game.program.to_owned(),
            window_title: game.window_title.to_owned(),
        });
        let order = Order {
            task,
            blocklist: blocklist.names().map(str::to_owned).collect(),
            games: games.collect(),
        };
        worker::run(&self.worker, &order).await
    }
}

fn target(source: &Source) -> Target {
    match source {
        Source::Auto => Target::Auto,
        Source::Front => Target::Front,
        Source::Headset => Target::Headset,
        Source::Monitor(number) => Target::Monitor(*number),
        Source::Window(name) => Target::Window(name.clone()),
        Source::App(name) => Target::App(name.clone()),
    }
}
