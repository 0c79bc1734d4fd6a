//! The child process: runs jobs until its input closes.

use std::{env, panic};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::confinement::confine;
use crate::base::{
    heap,
    worker::{self, Parts},
};

/// The argument that must lead to [`serve_worker`]. The memory cap, in bytes, follows it.
pub const WORKER_SUBCOMMAND: &str = "decode-worker";
/// In place of a job's name, this asks how the child is confined.
pub(super) const CONFINEMENT: &str = "confinement";

/// What to make of some bytes.
pub trait Job: Serialize + DeserializeOwned {
    const NAME: &str;
    /// It comes from a process that read crafted bytes, so nothing in it may name a file.
    type Output: Serialize + DeserializeOwned;

    /// Runs in the child. Bulky results go in `parts`, which are sent as they are.
    fn run(self, input: &[u8], parts: &mut Parts) -> Self::Output;
}

type Reply = serde_json::Result<(Value, Parts)>;

/// One kind of job that the child can run.
pub struct Handler {
    name: &'static str,
    run: fn(Value, &[u8]) -> Reply,
}

impl Handler {
    pub const fn of<J: Job>() -> Self {
        Self {
            name: J::NAME,
            run: |job, input| {
                let mut parts = Parts::new();
                let output = serde_json::from_value::<J>(job)?.run(input, &mut parts);
                Ok((serde_json::to_value(output)?, parts))
            },
        }
    }
}

/// Takes over standard input and output.
pub fn serve_worker(handlers: &[Handler]) -> Result<()> {
    let cap = env::args().nth(2).and_then(|bytes| bytes.parse().ok());
    let confinement = confine(
        cap.context("Magpie starts this herself, with a memory cap")?,
        None,
    )?;
    heap::keep_buffers();
    // Decoders panic on damaged files, and their jobs report that. Standard error is read only
    // once this process has ended, so it must not fill.
    panic::set_hook(Box::new(|_| {}));
    worker::serve(|(name, job): (String, Value), parts| {
        if name == CONFINEMENT {
            return Ok((serde_json::to_value(confinement)?, Parts::new()));
        }
        let unknown = "this version does not know that job; restart Magpie";
        let handler = handlers.iter().find(|it| it.name == name);
        let (handler, input) = handler.zip(parts.first()).context(unknown)?;
        (handler.run)(job, input).context(unknown)
    })
}
