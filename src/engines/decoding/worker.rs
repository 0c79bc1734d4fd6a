//! The child process: runs jobs until its input closes.

use std::{env, io, panic, process, sync::mpsc, thread};

use anyhow::{Context, Result};

use super::{Job, confinement::confine, wire};

/// The argument that must lead to [`serve_worker`]. The memory cap, in bytes, follows it.
pub const WORKER_SUBCOMMAND: &str = "decode-worker";

type Reply = serde_json::Result<Vec<Vec<u8>>>;

/// One kind of job that the child can run.
pub struct Handler {
    name: &'static str,
    run: fn(&[u8], &[u8]) -> Reply,
}

impl Handler {
    pub const fn of<J: Job>() -> Self {
        Self {
            name: J::NAME,
            run: |job, input| {
                let mut frames = Vec::new();
                let output = serde_json::from_slice::<J>(job)?.run(input, &mut frames);
                frames.push(serde_json::to_vec(&output)?);
                Ok(frames)
            },
        }
    }
}

/// Takes over standard input and output.
pub fn serve_worker(handlers: &[Handler]) -> Result<()> {
    let cap = env::args().nth(2).and_then(|bytes| bytes.parse().ok());
    confine(cap.context("Magpie starts this herself, with a memory cap")?)?;
    // Decoders panic on damaged files, and their jobs report that. Standard error is read only
    // once this process has ended, so it must not fill.
    panic::set_hook(Box::new(|_| {}));

    // Reading on a thread of its own means that even a decoder that hangs ends with its parent.
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        while let Ok(request) = wire::read(&mut io::stdin().lock()) {
            let _ = sender.send(request);
        }
        process::exit(0);
    });
    for request in requests {
        let unknown = "this version does not know that job; restart Magpie";
        let [name, job, input] = request.first_chunk().context(unknown)?;
        let handler = handlers.iter().find(|it| it.name.as_bytes() == name);
        let reply = (handler.context(unknown)?.run)(job, input).context(unknown)?;
        wire::write(&mut io::stdout().lock(), &reply)?;
    }
    Ok(())
}
