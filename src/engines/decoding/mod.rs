//! Runs decoders in a child process, since the bytes that they read may be crafted.
//!
//! The child has no token or key, a deadline, and the limits in [`confinement`]. The owner, guests
//! and background work each have their own, so that none waits for another. This module knows no
//! format: a format is a [`Job`], listed where [`serve_worker`] is called.

mod confinement;
mod error;
mod launcher;
mod worker;

use std::{io, time::Duration};

pub use confinement::Confinement;
pub use error::DecoderError;
pub use launcher::{ConfinedProgram, LAUNCHER_SUBCOMMAND, launch};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    process::Command,
    sync::{Semaphore, SemaphorePermit},
};
pub use worker::{Handler, Job, WORKER_SUBCOMMAND, serve_worker};

use crate::base::{
    limits::{DECODER, DecoderLimits, GUEST_DECODER},
    priority::Priority,
    program,
    worker::{Parts, Pool},
};

/// A child starts in a few milliseconds, so it is kept only through a run of pictures.
const IDLE_LIMIT: Duration = Duration::from_secs(10);
/// A decoded photo takes hundreds of megabytes, so only a few jobs run at once.
const OWNER_PLACES: usize = 2;
const MOST_PLACES: usize = 16;

static OWNER: Pool = pool(Priority::Owner, OWNER_PLACES);
static GUESTS: Pool = pool(Priority::Guest, 1);
static BACKGROUND: Pool = pool(Priority::Background, 1);

const fn pool(priority: Priority, places: usize) -> Pool {
    let reply_bytes = limits(priority).reply_bytes;
    Pool::new(command, priority, places, reply_bytes, IDLE_LIMIT)
}

const fn limits(priority: Priority) -> DecoderLimits {
    match priority {
        Priority::Guest => GUEST_DECODER,
        Priority::Owner | Priority::Background => DECODER,
    }
}

fn command(priority: Priority) -> io::Result<Command> {
    let mut command = program::herself(WORKER_SUBCOMMAND)?;
    command.arg(limits(priority).memory_bytes.to_string());
    // Getting a photo's memory from Linux in small pages takes a tenth of its decoding.
    command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
    Ok(command)
}

fn current_pool() -> &'static Pool {
    match Priority::current() {
        Priority::Owner => &OWNER,
        Priority::Guest => &GUESTS,
        Priority::Background => &BACKGROUND,
    }
}

/// Returns the job's output and its parts. The deadline starts when a child is free, and dropping
/// the future kills the child.
pub async fn run<J: Job>(job: &J, input: &[u8]) -> Result<(J::Output, Parts), DecoderError> {
    ask(&(J::NAME, job), input).await
}

/// Asks a real child what the kernel did to it.
pub async fn confinement() -> Result<Confinement, DecoderError> {
    Ok(ask(&(worker::CONFINEMENT, ()), &[]).await?.0)
}

async fn ask<T: DeserializeOwned>(
    request: &impl Serialize,
    input: &[u8],
) -> Result<(T, Parts), DecoderError> {
    let priority = Priority::current();
    let (place, limits) = (current_pool().place(priority).await, limits(priority));
    let asked = place.ask(request, &[input], limits.time).await;
    asked.map_err(|error| DecoderError::new(error, limits.memory_bytes))
}

/// Starts a child now, so that it is ready when a download ends.
pub fn warm_up() {
    current_pool().warm_up();
}

/// Gives the owner a child for each core, and returns how many that is. An import calls it once.
pub fn use_every_core() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, std::num::NonZero::get);
    let places = cores.clamp(OWNER_PLACES, MOST_PLACES);
    OWNER.add_places(places - OWNER_PLACES);
    places
}

/// Guests together have one whole file in memory at a time. Hold this from before a file is
/// fetched until its bytes are dropped. Nobody else waits for it.
pub async fn file_slot() -> FileSlot {
    static GUESTS: Semaphore = Semaphore::const_new(1);
    FileSlot {
        _permit: match Priority::current() {
            Priority::Guest => GUESTS.acquire().await.ok(),
            Priority::Owner | Priority::Background => None,
        },
    }
}

#[must_use]
pub struct FileSlot {
    _permit: Option<SemaphorePermit<'static>>,
}
