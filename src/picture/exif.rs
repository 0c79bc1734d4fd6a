//! What a camera noted about a picture. Broken EXIF is common, and only ever means "unknown".

use exif::{In, Reader, Tag, Value};
use image::metadata::Orientation;
use jiff::civil::DateTime;

pub fn orientation(block: &[u8]) -> Orientation {
    Orientation::from_exif_chunk(unlabelled(block)).unwrap_or(Orientation::NoTransforms)
}

pub fn taken_at(block: &[u8]) -> Option<DateTime> {
    let fields = Reader::new()
        .continue_on_error(true)
        .read_raw(unlabelled(block).to_vec())
        .or_else(|error| error.distill_partial_result(drop))
        .ok()?;
    let Value::Ascii(lines) = &fields.get_field(Tag::DateTimeOriginal, In::PRIMARY)?.value else {
        return None;
    };
    DateTime::strptime("%Y:%m:%d %H:%M:%S", lines.first()?.trim_ascii()).ok()
}

/// Some programs carry JPEG's label over into other formats.
fn unlabelled(block: &[u8]) -> &[u8] {
    block.strip_prefix(b"Exif\0\0").unwrap_or(block)
}
