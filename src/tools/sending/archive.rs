//! Kept pictures as a zip, or as several where Discord's limit calls for that.

use std::io::{self, BufWriter, Cursor, Seek, Write};

use jiff::Timestamp;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{
    delivery::{self, SentFile},
    file_name::FileName,
};
use crate::{
    app::backup::zip_time,
    base::{blocking::blocking, limits, priority::Priority},
    engines::{decoding, picture},
    sight::keepsakes::Keepsake,
    tools::{Context, ToolError, Upload},
};

/// More than an entry's two headers take, with its name in each, and the record that ends a zip.
const ENTRY_OVERHEAD: usize = 1024;
const LARGEST_ENTRY: usize = Upload::MAX_ALONE - ENTRY_OVERHEAD;

/// The zips, and the numbers of the pictures by what became of them.
#[derive(Default)]
pub struct Packed {
    pub files: Vec<SentFile>,
    pub inside: Vec<i64>,
    /// Those inside whose original is too large for a zip that Discord takes.
    pub scaled_down: Vec<i64>,
    pub unreadable: Vec<i64>,
    pub without_room: Vec<i64>,
}

struct Entry {
    name: String,
    kept_at: Timestamp,
    bytes: Vec<u8>,
}

impl Entry {
    fn original(keepsake: &Keepsake, bytes: Vec<u8>) -> Self {
        let extension = keepsake.path.extension().unwrap_or_default();
        let name = FileName::with_extension(&keepsake.name, &extension.to_string_lossy());
        Self {
            name: format!("{}-{}", keepsake.id, name.whole()),
            kept_at: keepsake.kept_at,
            bytes,
        }
    }
}

/// One zip of the originals, of any size, on the owner's own disk.
pub async fn save(
    context: &Context,
    name: FileName,
    keepsakes: Vec<Keepsake>,
) -> Result<Packed, ToolError> {
    let saved = delivery::save(context, name, move |file| {
        let mut packed = Packed::default();
        let entries = keepsakes.iter().filter_map(|keepsake| {
            let bytes = std::fs::read(&keepsake.path).ok();
            match bytes {
                Some(_) => packed.inside.push(keepsake.id),
                None => packed.unreadable.push(keepsake.id),
            }
            Some(Entry::original(keepsake, bytes?))
        });
        zip(BufWriter::new(file), entries)?.flush()?;
        match packed.inside.is_empty() {
            true => Err(io::Error::other(NONE_READABLE)),
            false => Ok(packed),
        }
    });
    let (file, packed) = saved.await?;
    Ok(Packed {
        files: vec![file],
        ..packed
    })
}

const NONE_READABLE: &str = "the files of those pictures cannot be read";

/// Each zip opens by itself. The caller must have been allowed to see each picture, and has begun
/// the first file.
pub async fn attach(
    context: &Context,
    name: FileName,
    keepsakes: Vec<Keepsake>,
) -> Result<Packed, ToolError> {
    let most = match context.caller.owner() {
        Ok(_) => keepsakes.len(),
        Err(_) => limits::GUEST_PICTURES_A_ZIP,
    };
    let (mut packed, mut parts) = (Packed::default(), vec![Vec::new()]);
    let (mut room, mut done) = (Upload::MAX_ALONE, 0);
    for keepsake in keepsakes.iter().take(most) {
        let priority = Priority::of(context.caller.asker);
        match priority.scope(entry(context, keepsake)).await {
            Ok((entry, is_scaled_down)) => {
                let size = entry.bytes.len() + ENTRY_OVERHEAD;
                if size > room {
                    if delivery::begin_file(context).is_err() {
                        break;
                    }
                    parts.push(Vec::new());
                    room = Upload::MAX_ALONE;
                }
                room = room.saturating_sub(size);
                parts.last_mut().expect("it starts with one").push(entry);
                packed.inside.push(keepsake.id);
                packed
                    .scaled_down
                    .extend(is_scaled_down.then_some(keepsake.id));
            }
            Err(error) => {
                tracing::warn!("kept picture #{}: {error}", keepsake.id);
                packed.unreadable.push(keepsake.id);
            }
        }
        done += 1;
    }
    if packed.inside.is_empty() {
        return Err(ToolError::Failed(NONE_READABLE.to_owned()));
    }
    packed.without_room = keepsakes[done..].iter().map(|it| it.id).collect();
    let is_split = parts.len() > 1;
    for (entries, number) in parts.into_iter().zip(1..) {
        let zipped = blocking(move || zip(Cursor::new(Vec::new()), entries)).await;
        let zipped = zipped.map_err(|error| ToolError::Failed(error.to_string()))?;
        packed.files.push(SentFile::Attached(Upload {
            name: if is_split {
                name.numbered(number)
            } else {
                name.whole()
            },
            bytes: zipped.into_inner(),
        }));
    }
    Ok(packed)
}

/// Also returns whether it is a copy in the place of an original that they could have had.
async fn entry(context: &Context, keepsake: &Keepsake) -> anyhow::Result<(Entry, bool)> {
    let _slot = decoding::file_slot().await;
    let original = tokio::fs::read(&keepsake.path).await?;
    // Anyone else gets a fresh copy, since the original's EXIF may say where it was taken.
    let may_have_original = context.caller.owner_in_private().is_ok();
    if may_have_original && original.len() <= LARGEST_ENTRY {
        return Ok((Entry::original(keepsake, original), false));
    }
    let copy = Entry {
        name: format!("kept-{}.jpg", keepsake.id),
        kept_at: keepsake.kept_at,
        bytes: picture::for_posting(&original, Upload::MAX_BYTES)
            .await?
            .bytes,
    };
    Ok((copy, may_have_original))
}

/// Pictures are compressed already.
fn zip<W: Write + Seek>(out: W, entries: impl IntoIterator<Item = Entry>) -> io::Result<W> {
    let mut zip = ZipWriter::new(out);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for entry in entries {
        zip.start_file(
            entry.name,
            options.last_modified_time(zip_time(entry.kept_at)),
        )?;
        zip.write_all(&entry.bytes)?;
    }
    Ok(zip.finish()?)
}
