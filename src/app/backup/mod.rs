//! The whole of what she stores, as one archive: a zip that opens without Magpie.
//!
//! A restore takes the rows from the archive's copy of the database, so a new table needs no code
//! here. The JSON beside it is for people and other programs.

mod export;
mod manifest;
mod readable;
mod restore;
mod vacancy;
mod writer;

use std::sync::Arc;

use anyhow::Result;
pub use export::export;
pub use restore::restore;
pub use vacancy::occupant;
pub use writer::zip_time;

/// The folders that an archive holds as they are, beside the originals.
const PLAIN_FOLDERS: [&str; 3] = ["captures", "files", PERSONA];
pub const PERSONA: &str = "persona";
const ORIGINALS: &str = "keepsakes";

/// Told how many entries are done, and of how many. An error from it stops the work cleanly.
pub type Progress = Arc<dyn Fn(usize, usize) -> Result<()> + Send + Sync>;
