//! The watches that are running in this process, for whoever lists or ends them.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{feed::Feed, frame::Frame};
use crate::{
    base::{
        access::{Owner, OwnerInPrivate},
        store::{self, folder::watch_marker::WatchMarker},
        text::{counted, quoted, quoted_whole},
    },
    people::settings::Source,
};

const MOST_WATCHES: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum NotBegun {
    #[error("{MOST_WATCHES} watches are running, which is the most; end one first")]
    Full,
    #[error("another Magpie on this computer is watching already; \"stop looking\" ends that")]
    Elsewhere,
    #[error("the data folder cannot be written ({0})")]
    Unwritable(#[from] io::Error),
}

pub struct Watches {
    data_folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// One that has ended by itself stays here until the owner has been told.
    entries: Vec<Entry>,
    /// Held while there is an entry.
    marker: Option<WatchMarker>,
    last_number: u32,
}

struct Entry {
    watch: RunningWatch,
    source: Source,
    feed: Weak<Feed>,
    /// Dropping it stops the watch. It is closed once the watch has ended by itself.
    running: oneshot::Sender<()>,
}

#[derive(Clone)]
pub struct RunningWatch {
    /// Random, so that a button from before a restart ends no other watch.
    pub id: u64,
    /// What the owner and the model call it.
    pub number: u32,
    pub until: String,
    subject: String,
    ends_at: i64,
}

pub struct NewWatch {
    pub id: u64,
    pub number: u32,
    pub feed: Arc<Feed>,
    /// It resolves when someone ends the watch.
    pub stopped: oneshot::Receiver<()>,
}

impl Watches {
    pub(super) fn new(data_folder: &Path) -> Self {
        Self {
            data_folder: data_folder.to_owned(),
            state: Mutex::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.state.lock().running().count()
    }

    pub fn require_room(&self) -> Result<(), NotBegun> {
        self.state.lock().require_room()
    }

    /// A line for each, oldest first.
    pub fn lines(&self, _: OwnerInPrivate) -> Vec<String> {
        let line = |Entry { watch, .. }: &Entry| {
            let minutes = (watch.ends_at - store::now()).max(1) as usize;
            format!(
                "Watch {}: {} until {} · {} left",
                watch.number,
                quoted(&watch.subject),
                quoted_whole(&watch.until),
                counted(minutes.div_ceil(60), "minute")
            )
        };
        self.state.lock().running().map(line).collect()
    }

    /// Adds a watch of the source that `first` shows.
    pub fn begin(&self, first: Frame, until: String, ends_at: i64) -> Result<NewWatch, NotBegun> {
        let mut state = self.state.lock();
        state.require_room()?;
        if state.marker.is_none() {
            let marker = WatchMarker::claim(&self.data_folder)?.ok_or(NotBegun::Elsewhere)?;
            marker.set()?;
            state.marker = Some(marker);
        }
        state.last_number += 1;
        let (id, number, source) = (rand::random(), state.last_number, first.same.clone());
        let watch = RunningWatch {
            subject: first.subject.clone(),
            id,
            number,
            until,
            ends_at,
        };
        let same = state.running().find(|it| is_same(&it.source, &source));
        let shared = same.and_then(|it| it.feed.upgrade());
        let feed = shared.unwrap_or_else(|| Arc::new(Feed::new(first)));
        let (running, stopped) = oneshot::channel();
        state.entries.push(Entry {
            feed: Arc::downgrade(&feed),
            watch,
            source,
            running,
        });
        Ok(NewWatch {
            id,
            number,
            feed,
            stopped,
        })
    }

    /// Ends those that are meant, and returns a sentence that says so if there were any.
    pub fn end(&self, _: Owner, mut is_meant: impl FnMut(&RunningWatch) -> bool) -> Option<String> {
        let ended = self.remove(|it| !it.running.is_closed() && is_meant(&it.watch));
        let mut awaited = Vec::from_iter(ended.iter().map(|it| quoted_whole(&it.watch.until)));
        awaited.dedup();
        (!awaited.is_empty())
            .then(|| format!("I have stopped waiting until {}.", awaited.join(", or ")))
    }

    /// For one that ended by itself, once the owner has been told.
    pub fn forget(&self, id: u64) {
        self.remove(|it| it.watch.id == id);
    }

    fn remove(&self, mut is_meant: impl FnMut(&Entry) -> bool) -> Vec<Entry> {
        let mut state = self.state.lock();
        let removed = state.entries.extract_if(.., |it| is_meant(it)).collect();
        if state.entries.is_empty()
            && let Some(marker) = state.marker.take()
        {
            marker.clear();
        }
        removed
    }
}

impl State {
    fn running(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|it| !it.running.is_closed())
    }

    fn require_room(&self) -> Result<(), NotBegun> {
        let has_room = self.running().count() < MOST_WATCHES;
        has_room.then_some(()).ok_or(NotBegun::Full)
    }
}

/// One window may be named by its app or by its title.
fn is_same(one: &Source, other: &Source) -> bool {
    match (one, other) {
        (Source::Pinned { id: one, .. }, Source::Pinned { id: other, .. }) => one == other,
        _ => one == other,
    }
}
