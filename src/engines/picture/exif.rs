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

/// Where a whole file was taken, in degrees north and east.
pub fn location(file: &[u8]) -> Option<(f64, f64)> {
    let fields = Reader::new()
        .read_from_container(&mut std::io::Cursor::new(file))
        .ok()?;
    let degrees = |tag, side, negative: &[u8]| {
        let value = |tag| Some(&fields.get_field(tag, In::PRIMARY)?.value);
        let (Value::Rational(parts), Value::Ascii(side)) = (value(tag)?, value(side)?) else {
            return None;
        };
        let size: f64 = parts
            .iter()
            .zip([1.0, 60.0, 3600.0])
            .map(|(part, per)| part.to_f64() / per)
            .sum();
        Some(if side.first()? == negative {
            -size
        } else {
            size
        })
    };
    let (north, east) = (
        degrees(Tag::GPSLatitude, Tag::GPSLatitudeRef, b"S")?,
        degrees(Tag::GPSLongitude, Tag::GPSLongitudeRef, b"W")?,
    );
    // A camera with no fix writes zeros.
    (north.abs() <= 90.0 && east.abs() <= 180.0 && (north, east) != (0.0, 0.0))
        .then_some((north, east))
}

/// Some programs carry JPEG's label over into other formats.
fn unlabelled(block: &[u8]) -> &[u8] {
    block.strip_prefix(b"Exif\0\0").unwrap_or(block)
}
