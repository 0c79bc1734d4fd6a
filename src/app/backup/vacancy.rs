//! Whether a data folder holds anything that a restore would replace or mix with.

use std::path::Path;

use walkdir::WalkDir;

use super::{ORIGINALS, PLAIN_FOLDERS};
use crate::base::{
    disk::is_temporary,
    store::{self, folder::DATABASE},
};

/// Logs and caches, which fill without the user storing anything. Every other table is theirs.
const BOOKKEEPING: [&str; 10] = [
    "audit",
    "clock",
    "discord_channels",
    "egress",
    "forgotten_pictures",
    "labels",
    "people",
    "reported_permissions",
    "spending",
    "unfinished_erasures",
];

/// One thing of the user's that the folder holds, in words.
pub fn occupant(data_folder: &Path) -> Option<String> {
    let folders = PLAIN_FOLDERS.into_iter().chain([ORIGINALS]);
    let mut entries =
        folders.flat_map(|name| WalkDir::new(data_folder.join(name)).into_iter().flatten());
    if let Some(file) = entries.find(|entry| !entry.path().is_dir() && !is_temporary(entry.path()))
    {
        let file = file.path().strip_prefix(data_folder).unwrap_or(file.path());
        return Some(file.display().to_string());
    }
    if !data_folder.join(DATABASE).exists() {
        return None;
    }
    match filled_table(data_folder) {
        Ok(table) => {
            table.map(|table| format!("a database with {} in it", table.replace('_', " ")))
        }
        Err(_) => Some("a database that cannot be read".to_owned()),
    }
}

fn filled_table(data_folder: &Path) -> store::Result<Option<String>> {
    let db = store::connect(data_folder)?;
    for table in store::tables(&db)? {
        if !BOOKKEEPING.contains(&&*table)
            && db
                .prepare(&format!("SELECT 1 FROM \"{table}\""))?
                .exists([])?
        {
            return Ok(Some(table));
        }
    }
    Ok(None)
}
