//! The talk key, watched by `magpie-capture key`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use super::device::start_worker;

/// Dropping it ends the watch.
pub struct KeyWatch {
    worker: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl KeyWatch {
    /// With no `key`, it watches the first one that is pressed.
    pub async fn start(worker: &Path, key: Option<&str>) -> Result<Self> {
        let order = Vec::from_iter(["key"].into_iter().chain(key));
        let (worker, output, first_line) = start_worker(worker, &order).await?;
        ensure!(first_line == "ready", first_line);
        Ok(Self {
            worker,
            lines: output.lines(),
        })
    }

    /// Returns once the worker is gone. A prompt takes the signal of a child's end for Ctrl-C.
    pub async fn end(mut self) {
        let _ = self.worker.kill().await;
    }

    /// Returns the key's name when it next moves: first down, then up, and so on.
    pub async fn next(&mut self) -> Result<String> {
        self.lines
            .next_line()
            .await?
            .context("the display has closed")
    }
}
