//! How `magpie talk` reaches the bot or the chat: it adds a byte to a file that they watch.
//!
//! Only the data folder's owner can write there, and no port or socket is opened.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use notify::RecommendedWatcher;

use crate::base::{disk::private_file, folder_watch};

const NAME: &str = "talk.orders";

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum TalkOrder {
    Start = b'[',
    Stop = b']',
    Toggle = b'~',
    /// `talk-key` has changed.
    ReadKey = b'k',
}

impl TalkOrder {
    const ALL: [Self; 4] = [Self::Start, Self::Stop, Self::Toggle, Self::ReadKey];

    pub fn send(self, data_folder: &Path) -> io::Result<()> {
        open(data_folder)?.write_all(&[self as u8])
    }

    /// Passes on each order that is sent from now on, until the watcher is dropped.
    pub fn follow(
        data_folder: &Path,
        obey: impl Fn(Self) + Send + 'static,
    ) -> anyhow::Result<RecommendedWatcher> {
        let mut file = open(data_folder)?;
        file.seek(SeekFrom::End(0))?;
        let read_new = move |_: Option<&Path>| {
            let mut bytes = Vec::new();
            // What a failed read leaves behind is read at the next change.
            let _ = (&file).read_to_end(&mut bytes);
            let order = |byte| Self::ALL.into_iter().find(|&it| it as u8 == byte);
            bytes.into_iter().filter_map(order).for_each(&obey);
        };
        match folder_watch::watch(&[data_folder.join(NAME)], read_new) {
            (Some(watcher), errors) if errors.is_empty() => Ok(watcher),
            (_, mut errors) => Err(errors.remove(0).into()),
        }
    }
}

fn open(data_folder: &Path) -> io::Result<File> {
    let mut options = private_file();
    options.read(true).append(true).create(true);
    options.open(data_folder.join(NAME))
}
