//! The limits that the child puts on itself before it reads anything. With a `program`, they leave
//! it what it needs to become that program.

#[cfg(target_os = "linux")]
mod allowed;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::linux::confine;
#[cfg(windows)]
pub use self::windows::confine;

/// Which of Linux's two guards the kernel put on the child.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Confinement {
    pub landlock: bool,
    pub seccomp: bool,
}

#[cfg(not(any(target_os = "linux", windows)))]
pub fn confine(
    _memory_bytes: u64,
    _program: Option<&std::path::Path>,
) -> std::io::Result<Confinement> {
    Ok(Confinement::default())
}
