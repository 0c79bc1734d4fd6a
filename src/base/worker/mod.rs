//! Her own child processes, which decode files, run local models and capture the screen. A crash or
//! a hang in one costs a single request.

mod pool;
mod process;
mod wire;

use std::{
    io::{self, BufRead},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

pub use pool::Pool;
use process::ABANDON;
pub use process::{GARBLED, Worker, WorkerError};
use serde::{Serialize, de::DeserializeOwned};
pub use wire::Parts;

/// How long work under way may go on once the parent has gone.
const LAST_ANSWER_LIMIT: Duration = Duration::from_secs(5);

/// Whether the parent has stopped waiting for the latest request.
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// The main loop of a [`Pool`]'s worker. It answers requests until standard input closes.
pub fn serve<Request: DeserializeOwned + Send + 'static, Reply: Serialize>(
    mut answer: impl FnMut(Request, Parts) -> anyhow::Result<(Reply, Parts)>,
) -> anyhow::Result<()> {
    // Requests are read on another thread, so that even a worker that hangs ends with its parent.
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut read = std::iter::from_fn(|| next_request().transpose());
        let _ = read.try_for_each(|request| sender.send(request));
        drop(sender);
        thread::sleep(LAST_ANSWER_LIMIT);
        std::process::exit(1);
    });
    for request in requests {
        let (request, parts) = request?;
        let (reply, parts) = answer(request, parts)?;
        wire::reply(&reply, &parts)?;
    }
    Ok(())
}

fn next_request<Request: DeserializeOwned>() -> io::Result<Option<(Request, Parts)>> {
    while io::stdin().lock().fill_buf()?.starts_with(ABANDON) {
        io::stdin().lock().consume(ABANDON.len());
        IS_ABANDONED.store(true, Ordering::Relaxed);
    }
    IS_ABANDONED.store(false, Ordering::Relaxed);
    wire::read()
}

/// Lets long work in a worker end early once nobody waits for it.
pub fn ensure_wanted() -> io::Result<()> {
    match IS_ABANDONED.load(Ordering::Relaxed) {
        true => Err(io::Error::other("the request was abandoned")),
        false => Ok(()),
    }
}

/// A part that holds floats. Both ends of a pipe have the same byte order.
pub fn floats(part: &[u8]) -> Vec<f32> {
    Vec::from_iter(part.as_chunks().0.iter().copied().map(f32::from_ne_bytes))
}
