//! Runs `magpie-capture`, once an order, so that a hang or a crash there costs one refusal.

use std::{io, path::Path, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    time::timeout,
};

use super::protocol::{Answer, Masked, Order};
use crate::base::{program, text};

/// For the system to give a picture, which is where a worker hangs.
const TO_ANSWER: Duration = Duration::from_secs(5);
/// Encoding only computes, so a busy machine is given time for it.
const TO_FINISH: Duration = Duration::from_secs(30);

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
    #[error("the capture worker did not answer within {} s and was stopped; try again", .0.as_secs())]
    Hung(Duration),
    #[error("the capture worker crashed ({0}); try again, then run `magpie doctor`")]
    Crashed(String),
    #[error(
        "the picture of {0} came out all black; wake or unlock the screen, and run a game in \
         borderless mode"
    )]
    Black(String),
    #[error("nothing is left of {} once {}; move or minimise what is in the way", .0, .1.clause())]
    NothingLeft(String, Masked),
}

/// The worker's answer, and the bytes that follow it.
pub async fn run(worker: &Path, order: &Order) -> Result<(Answer, Vec<u8>), CaptureError> {
    let mut child = program::command(worker)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => CaptureError::NoWorker,
            _ => CaptureError::Crashed(error.to_string()),
        })?;
    let (mut stdin, stdout) = (child.stdin.take())
        .zip(child.stdout.take())
        .expect("both are piped");
    let (mut stdout, mut line, mut bytes) = (BufReader::new(stdout), Vec::new(), Vec::new());
    within(TO_ANSWER, async {
        // A worker that died at once has closed the pipe; its exit status says more.
        let _ = stdin.write_all(&serde_json::to_vec(order)?).await;
        drop(stdin);
        stdout.read_until(b'\n', &mut line).await
    })
    .await?;
    let rest = async { tokio::try_join!(stdout.read_to_end(&mut bytes), child.wait_with_output()) };
    let (_, ended) = within(TO_FINISH, rest).await?;
    if !ended.status.success() {
        let said = String::from_utf8_lossy(&ended.stderr);
        let said = text::one_line(&format!("{} {said}", ended.status));
        return Err(CaptureError::Crashed(text::shorten(&said, 200)));
    }
    match serde_json::from_slice(&line).map_err(|_| garbled())? {
        Answer::Refused(reason) => Err(CaptureError::Refused(reason)),
        answer => Ok((answer, bytes)),
    }
}

async fn within<T>(
    limit: Duration,
    step: impl Future<Output = io::Result<T>>,
) -> Result<T, CaptureError> {
    let done = timeout(limit, step).await;
    done.map_err(|_| CaptureError::Hung(limit))?
        .map_err(|error| CaptureError::Crashed(error.to_string()))
}

pub fn garbled() -> CaptureError {
    CaptureError::Crashed("its answer made no sense".to_owned())
}
