//! Pictures that she was asked to keep.
//!
//! An original is stored once, under its hash. Each save is a row with its own words and audience.

mod erasing;
pub mod exporting;
mod finding;
mod import;
mod numbers;
mod originals;
mod repair;
mod saving;
mod tidying;

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use finding::vectors::Matrix;
pub use finding::{
    circumstances::{Circumstances, MatchedDate},
    excerpt::{excerpt, holds_amount},
    indexing::{Pace, Pass, embed},
    listing::{Filter, Listed, Listing},
    period::Period,
    search::{Found, Hit, Query},
};
pub use import::{following::FollowedFolder, importing::Imported};
use jiff::{Timestamp, tz::TimeZone};
pub use numbers::Numbers;
use originals::Originals;
pub use originals::hash_in;
pub use repair::Lost;
use rusqlite::{Connection, OptionalExtension, Row, params};
pub use saving::{Save, description_of};
pub use tidying::Change;
use tokio::sync::Notify;

use crate::{
    base::{
        access::{Audience, Caller, ChannelId, OwnerInPrivate},
        store::{self, Result, Store},
        text::{local_time, local_time_in},
    },
    engines::{inference::Inference, ocr::Ocr},
    sight::screen::Captures,
};

#[derive(Clone, Debug)]
pub struct Keepsake {
    pub id: i64,
    picture: i64,
    /// The file name that it came with.
    pub name: String,
    pub description: Description,
    pub audience: Audience,
    pub path: PathBuf,
    pub width: u32,
    pub height: u32,
    pub kept_at: Timestamp,
    /// An import files a photo under the time that it was taken.
    is_dated_by_camera: bool,
}

impl Keepsake {
    /// When it was kept, on the clocks of `zone`. A camera's time names no zone, and is not moved.
    pub fn time_in(&self, zone: &TimeZone) -> String {
        match self.is_dated_by_camera {
            true => local_time(self.kept_at),
            false => local_time_in(self.kept_at, zone),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Description {
    pub about: String,
    pub note: Option<String>,
    pub kind: Option<String>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Keepsakes {
    store: Store,
    originals: Originals,
    captures: Captures,
    inference: Inference,
    ocr: Ocr,
    matrix: Matrix,
    /// Wakes the background indexer.
    saved: Arc<Notify>,
    /// Wakes the background survey.
    located: Arc<Notify>,
}

const SELECT: &str = "SELECT at IS taken AS is_dated_by_camera,
    keepsakes.*, file, width, height FROM keepsakes JOIN pictures ON pictures.id = picture";

impl Keepsakes {
    pub fn open(
        store: Store,
        data_folder: &Path,
        inference: Inference,
        ocr: Ocr,
    ) -> std::io::Result<Self> {
        let originals = Originals::open(data_folder)?;
        Ok(Self {
            store,
            originals,
            captures: Captures::new(data_folder),
            inference,
            ocr,
            matrix: Matrix::default(),
            saved: Arc::default(),
            located: Arc::default(),
        })
    }

    /// The folder of the originals.
    pub fn folder(&self) -> &Path {
        self.originals.folder()
    }

    /// A file by whose lock her processes take turns.
    fn lock_file(&self, name: &str) -> std::io::Result<File> {
        let path = self.folder().with_file_name(name);
        File::options()
            .create(true)
            .truncate(false)
            .read(true)
            .write(true)
            .open(path)
    }

    /// Those of these saves that still exist and that `caller` may be shown, in the same order.
    pub async fn get(&self, caller: Caller, ids: Vec<i64>) -> Result<Vec<Keepsake>> {
        let originals = self.originals.clone();
        self.store
            .read(move |db| {
                let saves = ids
                    .into_iter()
                    .filter_map(|id| by_id(db, &originals, id).transpose());
                let mut saves = saves.collect::<Result<Vec<_>>>()?;
                saves.retain(|save| caller.may_show(save.audience).is_ok());
                Ok(saves)
            })
            .await
    }

    /// The newest saves whose number, name or description holds `typed`, which may end mid-word.
    pub async fn holding(
        &self,
        _: OwnerInPrivate,
        typed: &str,
        limit: u32,
    ) -> Result<Vec<Keepsake>> {
        let (originals, typed) = (self.originals.clone(), typed.to_owned());
        self.store
            .read(move |db| {
                let mut query = db.prepare(&format!(
                    "{SELECT} WHERE instr(lower('#' || keepsakes.id || ' ' || about || ' ' || name), lower(?))
                     ORDER BY keepsakes.id DESC LIMIT ?"
                ))?;
                let rows = query.query_map(params![typed, limit], |row| read_row(&originals, row))?;
                Ok(rows.collect::<rusqlite::Result<_>>()?)
            })
            .await
    }

    /// The text that was read in its picture, if any.
    pub async fn text_in(&self, keepsake: &Keepsake) -> Result<Option<String>> {
        let picture = keepsake.picture;
        self.store
            .read(move |db| finding::keywords::Index::Printed.text(db, picture))
            .await
    }
}

fn by_id(db: &Connection, originals: &Originals, id: i64) -> Result<Option<Keepsake>> {
    let mut query = db.prepare_cached(&format!("{SELECT} WHERE keepsakes.id = ?"))?;
    Ok(query
        .query_row([id], |row| read_row(originals, row))
        .optional()?)
}

fn read_row(originals: &Originals, row: &Row) -> rusqlite::Result<Keepsake> {
    let channel: Option<String> = row.get("channel")?;
    let channel = channel.and_then(|id| id.parse::<ChannelId>().ok());
    Ok(Keepsake {
        id: row.get("id")?,
        picture: row.get("picture")?,
        name: row.get("name")?,
        description: Description {
            about: row.get("about")?,
            note: row.get("note")?,
            kind: row.get("kind")?,
        },
        audience: channel.map_or(Audience::OwnerAlone, Audience::Channel),
        path: originals.path(&row.get::<_, String>("file")?),
        width: row.get("width")?,
        height: row.get("height")?,
        kept_at: store::time_in(row, "at")?,
        is_dated_by_camera: row.get("is_dated_by_camera")?,
    })
}
