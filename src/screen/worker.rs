//! Runs `magpie-capture`, once an order, so that a hang or a crash there costs one refusal.

use std::{io, path::Path, process::Stdio, time::Duration};

use image::RgbImage;
use tokio::{io::AsyncWriteExt, process::Command};

use super::protocol::{Answer, Listing, Order, Subject, Target};

const TIMEOUT: Duration = Duration::from_secs(5);

/// Each message is a clause with the reason and the fix.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CaptureError {
    #[error("{0}")]
    Refused(String),
    #[error(
        "the magpie-capture program is not beside magpie; install Magpie again with its default \
         features"
    )]
    NoWorker,
    #[error("the capture worker did not answer within {} s and was stopped; try again", TIMEOUT.as_secs())]
    Hung,
    #[error("the capture worker crashed ({0}); try again, then run `magpie doctor`")]
    Crashed(String),
    #[error(
        "the picture of {0} came out all black; wake or unlock the screen, and run a game in \
         borderless mode"
    )]
    Black(String),
}

pub async fn list(worker: &Path) -> Result<Listing, CaptureError> {
    match run(worker, &Order::List).await? {
        (Answer::Listing(listing), _) => Ok(listing),
        _ => Err(garbled()),
    }
}

pub async fn capture(
    worker: &Path,
    target: Target,
    memory_only: bool,
) -> Result<(Subject, RgbImage), CaptureError> {
    match run(
        worker,
        &Order::Capture {
            target,
            memory_only,
        },
    )
    .await?
    {
        (
            Answer::Frame {
                subject,
                width,
                height,
            },
            bytes,
        ) => Ok((
            subject,
            RgbImage::from_raw(width, height, bytes).ok_or_else(garbled)?,
        )),
        _ => Err(garbled()),
    }
}

async fn run(worker: &Path, order: &Order) -> Result<(Answer, Vec<u8>), CaptureError> {
    let exchange = async {
        let mut child = Command::new(worker)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A worker that died at once has closed the pipe; its exit status says more.
            let _ = stdin.write_all(&serde_json::to_vec(order)?).await;
        }
        child.wait_with_output().await
    };
    let mut output = match tokio::time::timeout(TIMEOUT, exchange).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) if error.kind() == io::ErrorKind::NotFound => {
            return Err(CaptureError::NoWorker);
        }
        Ok(Err(error)) => return Err(CaptureError::Crashed(error.to_string())),
        Err(_) => return Err(CaptureError::Hung),
    };
    if !output.status.success() {
        let said = format!(
            "{} {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        return Err(CaptureError::Crashed(crate::text::shorten(
            &crate::text::one_line(&said),
            200,
        )));
    }
    let line_end = output
        .stdout
        .iter()
        .position(|&byte| byte == b'\n')
        .ok_or_else(garbled)?;
    let line: Vec<u8> = output.stdout.drain(..=line_end).collect();
    match serde_json::from_slice(&line).map_err(|_| garbled())? {
        Answer::Refused(reason) => Err(CaptureError::Refused(reason)),
        answer => Ok((answer, output.stdout)),
    }
}

fn garbled() -> CaptureError {
    CaptureError::Crashed("its answer made no sense".to_owned())
}
