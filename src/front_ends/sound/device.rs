//! The speakers or the microphone, held open by `magpie-capture play` or `record`.
//!
//! The worker's first line is the device's sample rate, or else why there is no device. Mono
//! samples then flow through its stdin or stdout, as little-endian 32-bit floats.

use std::{io, path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result, anyhow};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, ChildStdout},
};

use crate::base::{program, text::one_line};

const OPENING_TIMEOUT: Duration = Duration::from_secs(15);

/// Dropping it stops the sound at once.
pub struct Device {
    pub worker: Child,
    pub output: BufReader<ChildStdout>,
    pub rate: u32,
}

impl Device {
    pub async fn open(worker: &Path, order: &str) -> Result<Self> {
        let (worker, output, line) = start_worker(worker, &[order]).await?;
        let rate = line.parse().map_err(|_| anyhow!(line))?;
        Ok(Self {
            worker,
            output,
            rate,
        })
    }
}

/// Returns the worker, its output, and its first line. It is killed when it is dropped.
pub async fn start_worker(
    worker: &Path,
    order: &[&str],
) -> Result<(Child, BufReader<ChildStdout>, String)> {
    let mut worker = program::command(worker)
        .args(order)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        // ALSA prints many lines there for one missing device.
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow!(
                "sound and the talk key need the magpie-capture program beside magpie; install \
                 Magpie again with its default features"
            ),
            _ => anyhow!("magpie-capture cannot be started ({error}); run `magpie doctor`"),
        })?;
    let mut output = BufReader::new(worker.stdout.take().expect("stdout is piped"));
    let mut line = String::new();
    tokio::time::timeout(OPENING_TIMEOUT, output.read_line(&mut line))
        .await
        .ok()
        .and_then(Result::ok)
        .filter(|&length| length > 0)
        .context("magpie-capture did not answer; run `magpie doctor`")?;
    Ok((worker, output, one_line(line.trim())))
}
