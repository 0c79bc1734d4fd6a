//! The names of the library's newest pictures, kept up to date so that no turn has to scan a folder.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
    time::Duration,
};

use notify::RecommendedWatcher;
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};

use super::library::{Library, Listed};
use crate::{
    base::{blocking::blocking, folder_watch},
    people::settings::Settings,
};

/// How many names the model is told.
const COUNT: usize = 5;
/// Some disks, such as network shares, report no changes, and a folder may appear later.
const BETWEEN_SCANS: Duration = Duration::from_secs(600);
/// Moving or deleting many files must not cause a scan for each.
const REST_AFTER_SCAN: Duration = Duration::from_millis(200);
/// No turn waits for the scan of a larger library than this.
const MOST_FILES_FOR_ONE_TURN: usize = 1000;
const MOST_WAITING_CHANGES: usize = 1024;

/// `None` until the first scan has ended.
type Names = watch::Receiver<Option<Vec<String>>>;

#[derive(Default)]
pub struct NewestNames(Mutex<Option<(Library, Names)>>);

impl NewestNames {
    /// Keeps the names up to date from now on, for a process that stays.
    pub fn follow(&self, data_folder: &Path, settings: &Settings) {
        self.start(Library::unchecked(data_folder, settings));
    }

    fn start(&self, library: Library) {
        let (sender, names) = watch::channel(None);
        *self.0.lock() = Some((library.clone(), names));
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                () = keep_up_to_date(library, &sender) => {}
            }
        });
    }

    /// Until a scan has ended, and in a process that starts none, it lists only a small library.
    pub async fn get(&self, library: Library) -> Vec<String> {
        let followed = self.0.lock().clone();
        match followed {
            Some((followed, _)) if followed != library => self.start(library.clone()),
            Some((_, names)) => {
                if let Some(names) = names.borrow().clone() {
                    return names;
                }
            }
            None => {}
        }
        blocking(move || names_for_one_turn(&library)).await
    }
}

/// The model can still open the newest picture of a large library, and pays for the scan then.
fn names_for_one_turn(library: &Library) -> Vec<String> {
    if library.has_more_files_than(MOST_FILES_FOR_ONE_TURN) {
        return vec![format!(
            "Too many to list. The name {} stands for the newest.",
            Library::NEWEST
        )];
    }
    Vec::from_iter(library.newest_pictures(COUNT).into_iter().map(|it| it.name))
}

async fn keep_up_to_date(library: Library, names: &watch::Sender<Option<Vec<String>>>) {
    loop {
        let (sender, mut changes) = mpsc::channel(MOST_WAITING_CHANGES);
        let scanned = library.clone();
        let (_watcher, mut newest) =
            blocking(move || (watch(&scanned, sender), scanned.newest_pictures(COUNT))).await;
        let apply_changes = async {
            loop {
                names.send_replace(Some(newest.iter().map(|it| it.name.clone()).collect()));
                let change = match changes.recv().await {
                    Some(change) => change,
                    None => std::future::pending().await,
                };
                let (library, before) = (library.clone(), newest.clone());
                match blocking(move || after_change(&library, before, change?)).await {
                    // A full queue may have lost changes.
                    Some(after) if changes.len() < MOST_WAITING_CHANGES - 1 => newest = after,
                    _ => break,
                }
            }
        };
        let _ = timeout(BETWEEN_SCANS, apply_changes).await;
        sleep(REST_AFTER_SCAN).await;
    }
}

/// Sends each path that changes, or `None` when the system has lost track.
fn watch(library: &Library, changes: mpsc::Sender<Option<PathBuf>>) -> Option<RecommendedWatcher> {
    // A folder that is a link must be watched at its target, and changes come under that path.
    let with_target = |folder: &PathBuf| {
        (
            folder.clone(),
            folder.canonicalize().unwrap_or_else(|_| folder.clone()),
        )
    };
    let folders = Vec::from_iter(library.folders().iter().map(with_target));
    let targets = Vec::from_iter(folders.iter().map(|(_, target)| target.clone()));
    let in_library = move |path: &Path| {
        let mut folders = folders.iter();
        folders.find_map(|(folder, target)| Some(folder.join(path.strip_prefix(target).ok()?)))
    };
    let (watcher, errors) = folder_watch::watch(&targets, move |path| {
        let _ = changes.try_send(path.and_then(&in_library));
    });
    errors.iter().for_each(log_unwatched);
    watcher
}

fn log_unwatched(error: &notify::Error) {
    let minutes = BETWEEN_SCANS.as_secs() / 60;
    tracing::warn!(
        "a library folder is not watched ({error}), so its new pictures are noticed only every {minutes} minutes"
    );
}

/// `None` if only a scan can tell: a whole folder arrived, or one of the newest has gone.
fn after_change(
    library: &Library,
    mut newest: Vec<Listed>,
    changed: PathBuf,
) -> Option<Vec<Listed>> {
    let was_listed = newest.iter().any(|it| it.file.starts_with(&changed));
    let Some(picture) = library.picture_at(&changed) else {
        return (!was_listed && !changed.is_dir()).then_some(newest);
    };
    // A listed file that became older may now be behind one that is not listed.
    if newest
        .iter()
        .any(|it| it.file == changed && it.modified > picture.modified)
    {
        return None;
    }
    newest.retain(|it| it.file != changed);
    newest.insert(0, picture);
    newest.sort_by_key(|it| Reverse(it.modified));
    newest.truncate(COUNT);
    Some(newest)
}
