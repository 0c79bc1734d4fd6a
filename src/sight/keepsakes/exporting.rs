//! What an export and a restore ask of a copy of the keepsakes' tables.

use rusqlite::{Connection, Transaction};

use super::erasing::{erase_if_unused, erase_save};
use crate::base::store::{Result, column};

/// Each save with all that a person needs to find its picture in an archive.
pub const CATALOGUE: &str = "
    SELECT keepsakes.id, 'keepsakes/' || file AS path, name, about, note, kind, channel, at, taken,
           width, height, printed.words AS text, town, district, region, country,
           (SELECT group_concat(day, char(10)) FROM printed_dates WHERE picture = pictures.id) AS printed_dates,
           (SELECT group_concat(name, char(10)) FROM albums WHERE keepsake = keepsakes.id) AS albums
    FROM keepsakes JOIN pictures ON pictures.id = picture
    LEFT JOIN places ON places.id = place
    LEFT JOIN printed ON printed.rowid = picture ORDER BY keepsakes.id";

/// The originals' file names.
pub fn files(db: &Connection) -> Result<Vec<String>> {
    column(db, "SELECT file FROM pictures ORDER BY id", [])
}

/// The ids of the saves that hold this original.
pub fn saves_of(db: &Connection, file: &str) -> Result<Vec<i64>> {
    let saves = "SELECT keepsakes.id FROM pictures JOIN keepsakes ON picture = pictures.id
                 WHERE file = ?";
    column(db, saves, [file])
}

/// Erases every save of this original, as forgetting each of them did.
pub fn erase(tx: &Transaction, file: &str) -> Result<()> {
    for save in saves_of(tx, file)? {
        if let Some(picture) = erase_save(tx, save)? {
            erase_if_unused(tx, picture)?;
        }
    }
    Ok(())
}
