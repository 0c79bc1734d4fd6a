//! The owner's screen and the pictures on their disk.

mod captures;
mod changes;
mod error;
mod feed;
mod frame;
mod library;
mod marked;
mod newest;
mod protocol;
mod watches;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use captures::{Capture, Captures};
pub use changes::Changes;
pub use error::CaptureError;
use error::garbled;
pub use feed::Feed;
pub use frame::{Frame, Snapshot};
pub use library::{Library, LibraryError};
pub use marked::{Marked, MarkedFrames};
pub use newest::NewestNames;
use protocol::{
    Answer, Consent, DIALOG_SECONDS, FollowUp, Game, Order, Purpose, Subject, Target, Task,
};
pub use protocol::{ConsentState, Listing, MOST_MARKS, Masked, Share};
use tokio::sync::Mutex;
pub use watches::{NewWatch, Watches};

use crate::{
    base::{access::OwnerInPrivate, disk, priority::Priority, program, text, worker::Worker},
    people::settings::{Blocklist, Source, View},
    sight::game,
};

const CONSENT_FILE: &str = "screen-consent.json";
/// For the system to give a picture, which is where a worker hangs.
const TO_ANSWER: Duration = Duration::from_secs(5);
/// The same through Wayland's portal, whose steps the worker times itself so as to name the fix.
const TO_ANSWER_BY_PORTAL: Duration = Duration::from_secs(28);

impl Masked {
    /// A clause for the owner and the model.
    pub fn clause(self) -> &'static str {
        match self {
            Self::Blocked => "a window on the blocklist is blacked out",
            Self::Covered => "what other windows cover is blacked out",
            Self::Overlaid => "what a menu or a panel covers is blacked out",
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
    pub watches: Watches,
    pub marked: MarkedFrames,
    worker: PathBuf,
    consent_file: PathBuf,
}

impl Screen {
    pub fn new(worker: PathBuf, data_folder: &Path) -> Self {
        Self {
            watches: Watches::new(data_folder),
            marked: MarkedFrames::default(),
            worker,
            consent_file: data_folder.join(CONSENT_FILE),
        }
    }

    /// What the owner has agreed to show on a Wayland desktop that does not list its windows.
    pub fn shared(&self) -> Option<Share> {
        let consent = Consent::read(&self.consent_file)?;
        (!consent.has_ended()).then_some(consent.share)
    }

    pub async fn consent_state(&self, _: OwnerInPrivate) -> Result<ConsentState, CaptureError> {
        self.consent(None).await
    }

    /// The desktop may show a dialog, so the owner must be at the computer.
    pub async fn ask_for_consent(
        &self,
        _: OwnerInPrivate,
        share: Share,
    ) -> Result<(), CaptureError> {
        self.consent(Some(share)).await.map(drop)
    }

    pub fn withdraw_consent(&self, _: OwnerInPrivate) -> io::Result<()> {
        disk::remove_if_there(&self.consent_file).map(drop)
    }

    async fn consent(&self, share: Option<Share>) -> Result<ConsentState, CaptureError> {
        let task = Task::Consent(share);
        match self.order(task, &Blocklist::default()).await?.0 {
            Answer::Consent(state) => Ok(state),
            _ => Err(garbled()),
        }
    }

    pub async fn list(
        &self,
        _: OwnerInPrivate,
        blocklist: &Blocklist,
    ) -> Result<Listing, CaptureError> {
        match self.order(Task::List, blocklist).await?.0 {
            Answer::Listing(listing) => Ok(listing),
            _ => Err(garbled()),
        }
    }

    pub async fn look(&self, _: OwnerInPrivate, view: &View) -> Result<Frame, CaptureError> {
        let task = Task::Capture(target(&view.source), Purpose::Look);
        frame(self.order(task, &view.blocklist).await?)
    }

    /// A picture to save.
    pub async fn snapshot(&self, _: OwnerInPrivate, view: &View) -> Result<Snapshot, CaptureError> {
        let task = Task::Capture(target(&view.source), Purpose::Keep);
        let frame = frame(self.order(task, &view.blocklist).await?)?;
        frame.full_size(92, &[]).await
    }

    /// Fails as a look would if the source is not there, but takes no picture.
    pub async fn find(&self, _: OwnerInPrivate, view: &View) -> Result<(), CaptureError> {
        let task = Task::Find(target(&view.source));
        self.order(task, &view.blocklist).await.map(drop)
    }

    /// A watch's frame. It takes over the worker of the `last`, which keeps a covered window in
    /// sight and saves starting a process.
    pub async fn look_again(
        &self,
        _: OwnerInPrivate,
        view: &View,
        last: Option<Frame>,
    ) -> Result<Frame, CaptureError> {
        let worker = match last {
            // Only the end of its process is sure to end a screen cast.
            Some(last) if !self.consent_file.exists() => last.worker.lock().await.take(),
            _ => None,
        };
        let task = Task::Capture(target(&view.source), Purpose::Watch);
        frame(self.order_from(worker, task, &view.blocklist).await?)
    }

    /// It has a worker of its own, so that a hang or a crash there costs one refusal.
    async fn order(
        &self,
        task: Task,
        blocklist: &Blocklist,
    ) -> Result<(Answer, Worker), CaptureError> {
        self.order_from(None, task, blocklist).await
    }

    async fn order_from(
        &self,
        worker: Option<Worker>,
        task: Task,
        blocklist: &Blocklist,
    ) -> Result<(Answer, Worker), CaptureError> {
        let games = game::KNOWN.iter().map(|game| Game {
            name: game.name.to_owned(),
            program: game.program.to_owned(),
            window_title: game.window_title.to_owned(),
        });
        let to_answer = match task {
            Task::Consent(Some(_)) => Duration::from_secs(DIALOG_SECONDS) + TO_ANSWER_BY_PORTAL,
            _ if self.consent_file.exists() => TO_ANSWER_BY_PORTAL,
            _ => TO_ANSWER,
        };
        let order = Order {
            task,
            blocklist: blocklist.names().map(str::to_owned).collect(),
            games: games.collect(),
            consent_file: self.consent_file.clone().into(),
        };
        // A look that is cancelled lets the worker answer. Killed between handing in the portal's
        // token and storing the next, it would lose the owner's consent.
        let asked = if let Some(worker) = worker {
            tokio::spawn(async move { worker.ask(&FollowUp::Next(order), &[], to_answer).await })
        } else {
            let mut command = program::command(&self.worker);
            let worker = Worker::start(&mut command, Priority::Owner, u64::MAX)?;
            tokio::spawn(async move { worker.ask(&order, &[], to_answer).await })
        };
        match asked.await.map_err(|_| garbled())?? {
            (Answer::Refused(reason), ..) => Err(CaptureError::Refused(reason)),
            (answer, _, worker) => Ok((answer, worker)),
        }
    }
}

fn frame((answer, worker): (Answer, Worker)) -> Result<Frame, CaptureError> {
    match answer {
        Answer::Frame {
            subject,
            masked,
            window,
            width,
            height,
        } => Ok(Frame {
            subject: subject.name(),
            masked,
            size: (width, height),
            same: match (subject, window) {
                (Subject::Monitor(number), _) => Source::Monitor(Some(number)),
                (Subject::Window(name), Some(id)) => Source::Pinned { id, name },
                (Subject::Window(name), None) => Source::Window(name),
                (Subject::Headset, _) => Source::Headset,
            },
            worker: Arc::new(Mutex::new(Some(worker))),
        }),
        Answer::Black(subject, None) => Err(CaptureError::Black(subject)),
        Answer::Black(subject, Some(masked)) => {
            Err(CaptureError::NothingLeft(subject.name(), masked))
        }
        Answer::Listing(_) | Answer::Found | Answer::Consent(_) | Answer::Refused(_) => {
            Err(garbled())
        }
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
        Source::Pinned { id, .. } => Target::Id(*id),
    }
}
