//! The parent's side of one worker: a request, a reply within a deadline, or why there was none.

use std::{io, process::Stdio, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    sync::oneshot,
    time::timeout,
};

use super::wire::{self, Parts};
use crate::base::{priority::Priority, program, text};

pub const GARBLED: &str = "its answer made no sense";
/// An empty line after a request says that any reply will do.
pub const ABANDON: &[u8] = b"\n";
const MOST_PARTS: usize = 1000;
const EXIT_LIMIT: Duration = Duration::from_secs(1);
const LAST_WORDS_BYTES: u64 = 1000;

#[derive(Debug)]
pub enum WorkerError {
    Start(io::Error),
    /// How it ended and what it wrote to standard error, or what was wrong with its reply.
    Crashed(String),
    Hung(Duration),
}

/// It is killed if this is dropped.
pub struct Worker {
    process: Child,
    /// A worker is not trusted with how much of her memory a reply takes.
    reply_bytes: u64,
    /// Closes if the caller of the next request stops waiting.
    pub(super) caller: Option<oneshot::Receiver<()>>,
}

impl Worker {
    pub fn start(
        command: &mut Command,
        priority: Priority,
        reply_bytes: u64,
    ) -> Result<Self, WorkerError> {
        let process = program::start(command.stderr(Stdio::piped()), priority);
        Ok(Self {
            process: process.map_err(WorkerError::Start)?,
            reply_bytes,
            caller: None,
        })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    /// The worker comes back only with a whole reply, so its pipes are never out of step.
    pub async fn ask<Reply: DeserializeOwned>(
        mut self,
        request: &impl Serialize,
        parts: &[&[u8]],
        limit: Duration,
    ) -> Result<(Reply, Parts, Self), WorkerError> {
        let exchanged = timeout(limit, self.exchange(request, parts)).await;
        let cause = match exchanged.map_err(|_| WorkerError::Hung(limit))? {
            Ok((reply, parts)) => return Ok((reply, parts, self)),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => "its answer was too large",
            Err(_) => GARBLED,
        };
        let ending = timeout(EXIT_LIMIT, self.ending()).await.ok().flatten();
        Err(WorkerError::Crashed(ending.unwrap_or(cause.to_owned())))
    }

    async fn exchange<Reply: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        parts: &[&[u8]],
    ) -> io::Result<(Reply, Parts)> {
        let pipes = (self.process.stdin.as_mut()).zip(self.process.stdout.as_mut());
        let (requests, replies) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let line = wire::first_line(request, parts)?;
        for bytes in [&line[..]].iter().chain(parts) {
            requests.write_all(bytes).await?;
        }
        requests.flush().await?;

        let mut replies = BufReader::new(replies).take(self.reply_bytes);
        if let Some(caller) = self.caller.take() {
            tokio::select! {
                _ = replies.fill_buf() => {}
                _ = caller => {
                    requests.write_all(ABANDON).await?;
                    requests.flush().await?;
                }
            }
        }
        let mut line = Vec::new();
        replies.read_until(b'\n', &mut line).await?;
        if replies.limit() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let (reply, lengths): (Reply, Vec<u64>) = serde_json::from_slice(&line)?;
        let mut parts = Parts::new();
        for length in lengths {
            if length > replies.limit() || parts.len() == MOST_PARTS {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let mut part = vec![0; length as usize];
            replies.read_exact(&mut part).await?;
            parts.push(part);
        }
        Ok((reply, parts))
    }

    /// Closes its input and waits. `None` unless it failed.
    async fn ending(mut self) -> Option<String> {
        self.process.stdin = None;
        let mut said = Vec::new();
        let mut errors = self.process.stderr.take()?.take(LAST_WORDS_BYTES);
        errors.read_to_end(&mut said).await.ok()?;
        let status = self.process.wait().await.ok()?;
        let ending = text::one_line(&format!("{status} {}", String::from_utf8_lossy(&said)));
        (!status.success()).then(|| text::shorten(&ending, 200))
    }
}
