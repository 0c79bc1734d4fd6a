//! Which front ends run on a data folder, and which of them is sending reminders. These are file
//! locks, so a process that is killed gives them up at once.

use std::{fs::File, io, path::Path, time::SystemTime};

use super::{is_taken, open_lock};

const SENDING_LOCK: &str = "reminding.lock";
const LISTENING_LOCK: &str = "listening.lock";

/// A front end that stays, and so can deliver something later.
#[derive(Clone, Copy, PartialEq)]
pub enum FrontEnd {
    Discord,
    Terminal,
}

impl FrontEnd {
    /// It counts as running while the returned file is open.
    pub fn announce(self, data_folder: &Path) -> io::Result<File> {
        let lock = open_lock(&data_folder.join(self.lock()))?;
        lock.lock_shared()?;
        // Only the uptime depends on it, so a disk that keeps no times is no reason to stop.
        let _ = lock.set_modified(SystemTime::now());
        Ok(lock)
    }

    /// `None` if it is not running.
    pub fn started_at(self, data_folder: &Path) -> Option<SystemTime> {
        let lock = data_folder.join(self.lock()).metadata().ok()?;
        lock.modified()
            .ok()
            .filter(|_| self.is_running(data_folder))
    }

    pub fn is_running(self, data_folder: &Path) -> bool {
        let lock = File::open(data_folder.join(self.lock()));
        lock.is_ok_and(|lock| matches!(is_taken(lock.try_lock()), Ok(false)))
    }

    fn lock(self) -> &'static str {
        match self {
            Self::Discord => "discord.lock",
            Self::Terminal => "chat.lock",
        }
    }
}

/// Makes this process the one that sends reminders while the file is open. `None` if another is.
pub fn claim_sending(data_folder: &Path) -> io::Result<Option<File>> {
    claim(&data_folder.join(SENDING_LOCK))
}

/// Likewise, makes this chat the one that answers the talk key.
pub fn claim_listening(data_folder: &Path) -> io::Result<Option<File>> {
    claim(&data_folder.join(LISTENING_LOCK))
}

fn claim(path: &Path) -> io::Result<Option<File>> {
    let lock = open_lock(path)?;
    Ok(is_taken(lock.try_lock())?.then_some(lock))
}
