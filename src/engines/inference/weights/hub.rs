//! Downloads one pinned file: resumed, verified, and given its name only when it is whole.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::{Client, StatusCode, header::RANGE, redirect::Policy};
use sha2::{Digest, Sha256};
use tokio::{io::AsyncWriteExt, time::sleep};

use super::PinnedFile;
use crate::base::{
    blocking::blocking,
    net::{Reach, network_cause},
};

pub const STALL_LIMIT: Duration = Duration::from_secs(30);
const LOCK_POLL: Duration = Duration::from_millis(250);

pub enum Failure {
    Network(String),
    Disk(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Disk(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(network_cause(error))
    }
}

pub struct Download<'a> {
    pub url: String,
    pub file: &'static PinnedFile,
    pub folder: &'a Path,
    pub stall_limit: Duration,
    /// Told how many of the file's bytes are on disk.
    pub report: &'a (dyn Fn(u64) + Sync),
}

impl Download<'_> {
    pub async fn run(&self) -> Result<(), Failure> {
        let (file, partial, whole) = (self.file, self.path(".partial"), self.path(""));
        tokio::fs::create_dir_all(whole.parent().unwrap_or(self.folder)).await?;
        let _lock = self.lock().await?;
        if length(&whole).await == file.bytes {
            return Ok(());
        }
        self.fetch_all().await?;
        blocking(move || publish(file, &partial, &whole)).await
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.folder.join(format!("{}{suffix}", self.file.name))
    }

    /// Waits for any other process that is downloading the file, and shows its progress meanwhile.
    async fn lock(&self) -> io::Result<File> {
        let lock = tokio::fs::File::create(self.path(".lock"))
            .await?
            .into_std()
            .await;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => {
                    (self.report)(length(&self.path(".partial")).await)
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
            sleep(LOCK_POLL).await;
        }
    }

    /// Reconnects for as long as each connection gets further than the one before.
    async fn fetch_all(&self) -> Result<(), Failure> {
        let route = self
            .url
            .parse()
            .map_or(Reach::Outward, |url| Reach::of(&url));
        // The hub keeps large files on other hosts.
        let builder = route
            .client()
            .redirect(Policy::default())
            .connect_timeout(self.stall_limit)
            .read_timeout(self.stall_limit);
        let client = builder.build()?;
        let partial = self.path(".partial");
        let mut reached = length(&partial).await;
        while reached < self.file.bytes {
            let outcome = self.fetch_from(&client, reached).await;
            let before = std::mem::replace(&mut reached, length(&partial).await);
            match outcome {
                Err(Failure::Disk(error)) => return Err(error.into()),
                _ if reached > before => {}
                Err(failure) => return Err(failure),
                Ok(()) => return Err(Failure::Network(format!("{} ended early", self.file.name))),
            }
        }
        Ok(())
    }

    async fn fetch_from(&self, client: &Client, start: u64) -> Result<(), Failure> {
        let mut response = client
            .get(&self.url)
            .header(RANGE, format!("bytes={start}-"))
            .send()
            .await?;
        let mut written = match response.status() {
            StatusCode::PARTIAL_CONTENT => start,
            StatusCode::OK => 0,
            status => return Err(Failure::Network(format!("the server answered {status}"))),
        };
        // A sign-in page in the file's place must not cost what has been downloaded so far.
        if response
            .content_length()
            .is_some_and(|rest| rest != self.file.bytes - written)
        {
            return Err(Failure::Network(format!(
                "the server sent something other than {}",
                self.file.name
            )));
        }

        let mut options = tokio::fs::OpenOptions::new();
        options
            .create(true)
            .write(true)
            .append(written > 0)
            .truncate(written == 0);
        let mut partial = options.open(self.path(".partial")).await?;
        let outcome = async {
            while written < self.file.bytes
                && let Some(chunk) = response.chunk().await?
            {
                partial.write_all(&chunk).await?;
                written += chunk.len() as u64;
                (self.report)(written);
            }
            Ok(())
        }
        .await;
        partial.flush().await?;
        outcome
    }
}

async fn length(path: &Path) -> u64 {
    tokio::fs::metadata(path).await.map_or(0, |file| file.len())
}

fn publish(pinned: &PinnedFile, partial: &Path, whole: &Path) -> Result<(), Failure> {
    let mut file = File::options().read(true).write(true).open(partial)?;
    let mut hasher = Sha256::new();
    io::copy(&mut file, &mut hasher)?;
    file.sync_all()?;
    drop(file);
    if format!("{:x}", hasher.finalize()) != pinned.sha256 {
        fs::remove_file(partial)?;
        return Err(Failure::Network(format!(
            "{} arrived with the wrong checksum",
            pinned.name
        )));
    }
    Ok(fs::rename(partial, whole)?)
}
