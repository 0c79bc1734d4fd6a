//! Pictures to test with, and ways to recognise them after scaling and re-encoding.

use std::{
    collections::BTreeMap,
    fs,
    io::Cursor,
    sync::{Mutex, OnceLock},
};

use exif::{Field, In, Tag, Value};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};

/// What stands in the EXIF of [`with_exif`], as a place name would.
pub const EXIF_SECRET: &str = "taken-at-the-owners-home";

/// A JPEG that looks like no other number's: a real photo from the folder in `MAGPIE_TEST_PHOTOS`,
/// or else a drawn one.
pub fn photo(number: u8) -> Vec<u8> {
    if let Some(folder) = std::env::var_os("MAGPIE_TEST_PHOTOS") {
        let mut files: Vec<_> = fs::read_dir(folder)
            .unwrap()
            .map(|file| file.unwrap().path())
            .collect();
        files.sort();
        return fs::read(&files[usize::from(number)]).unwrap();
    }
    static DRAWN: [OnceLock<Vec<u8>>; 256] = [const { OnceLock::new() }; 256];
    DRAWN[usize::from(number)]
        .get_or_init(|| draw(number))
        .clone()
}

fn draw(number: u8) -> Vec<u8> {
    let drawn = RgbImage::from_fn(320, 240, |x, y| {
        let seed = (u32::from(number) * 12 + y / 80 * 4 + x / 80 + 1).wrapping_mul(0x9E37_79B9);
        let [red, green, blue, _] = (seed ^ seed >> 15).wrapping_mul(0x85EB_CA6B).to_be_bytes();
        Rgb([red, green, blue])
    });
    encode(drawn, ImageFormat::Jpeg)
}

/// It takes 640 tokens.
pub fn large_photo(number: u8) -> Vec<u8> {
    let large = decode(&photo(number)).resize_exact(800, 600, image::imageops::FilterType::Nearest);
    encode(large, ImageFormat::Jpeg)
}

pub fn encode(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn decode(bytes: &[u8]) -> DynamicImage {
    image::load_from_memory(bytes).unwrap()
}

/// The JPEG with an EXIF segment that gives its orientation and holds [`EXIF_SECRET`].
pub fn with_exif(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    let one_tag = [
        b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0".as_slice(),
        &[orientation],
        &[0; 6],
    ];
    with_segment(jpeg, &[&one_tag.concat(), EXIF_SECRET.as_bytes()].concat())
}

/// The JPEG, as taken at 38.7083 north and 9.1367 west.
pub fn with_location(jpeg: &[u8]) -> Vec<u8> {
    with_position(jpeg, [38.0 + 42.5 / 60.0, -9.0 - 8.2 / 60.0])
}

/// The JPEG, as taken at these degrees north and east.
pub fn with_position(jpeg: &[u8], [north, east]: [f64; 2]) -> Vec<u8> {
    let angle = |degrees: f64| {
        let seconds = (degrees.abs() * 3600.0).round() as u32;
        let parts = [seconds / 3600, seconds / 60 % 60, seconds % 60];
        Value::Rational(parts.map(|part| (part, 1).into()).into())
    };
    let side = |letter: &str| Value::Ascii(vec![letter.into()]);
    let fields = [
        (Tag::Make, side("A camera")),
        (
            Tag::GPSLatitudeRef,
            side(if north < 0.0 { "S" } else { "N" }),
        ),
        (Tag::GPSLatitude, angle(north)),
        (
            Tag::GPSLongitudeRef,
            side(if east < 0.0 { "W" } else { "E" }),
        ),
        (Tag::GPSLongitude, angle(east)),
    ];
    let fields = fields.map(|(tag, value)| Field {
        tag,
        ifd_num: In::PRIMARY,
        value,
    });
    let (mut writer, mut block) = (exif::experimental::Writer::new(), Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    writer.write(&mut block, false).unwrap();
    with_segment(jpeg, &[b"Exif\0\0", &block.into_inner()[..]].concat())
}

fn with_segment(jpeg: &[u8], segment: &[u8]) -> Vec<u8> {
    let length = u16::try_from(segment.len() + 2).unwrap().to_be_bytes();
    [&jpeg[..2], &[0xFF, 0xE1], &length, segment, &jpeg[2..]].concat()
}

/// One line of small text, as a PNG.
pub fn printed(text: &str) -> Vec<u8> {
    let draw = [
        "-font",
        "DejaVu-Sans",
        "-pointsize",
        "14",
        &format!("label:{text}"),
        "-bordercolor",
        "white",
        "-border",
        "40",
        "png:-",
    ];
    let drawn = std::process::Command::new("convert").args(draw).output();
    drawn
        .expect("needs ImageMagick; scripts/test installs it")
        .stdout
}

/// Each is made once, since tests compare many pictures with the same few.
fn thumbnail(bytes: &[u8]) -> Vec<u8> {
    static MADE: Mutex<BTreeMap<Vec<u8>, Vec<u8>>> = Mutex::new(BTreeMap::new());
    if let Some(made) = MADE.lock().unwrap().get(bytes) {
        return made.clone();
    }
    let made = decode(bytes).thumbnail_exact(12, 12).into_rgb8().into_raw();
    MADE.lock().unwrap().insert(bytes.to_vec(), made.clone());
    made
}

pub fn look_alike(one: &[u8], other: &[u8]) -> bool {
    let [one, other] = [one, other].map(thumbnail);
    let distance: usize = one
        .iter()
        .zip(&other)
        .map(|(&a, &b)| usize::from(a.abs_diff(b)))
        .sum();
    distance / one.len() < 8
}

/// The share of the picture that has this colour, from 0 to 1.
pub fn share_of(colour: [u8; 3], bytes: &[u8]) -> f64 {
    let pixels = decode(bytes).into_rgb8().into_raw();
    // Unoptimised, a slice pattern is many times as fast as an iterator of pixels.
    let (mut rest, mut near) = (&pixels[..], 0);
    while let [red, green, blue, later @ ..] = rest {
        if red.abs_diff(colour[0]) < 12
            && green.abs_diff(colour[1]) < 12
            && blue.abs_diff(colour[2]) < 12
        {
            near += 1;
        }
        rest = later;
    }
    f64::from(near) / (pixels.len() / 3) as f64
}

/// The name and the bytes of each file in a zip.
pub fn unzipped(zip: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    Vec::from_iter((0..zip.len()).map(|at| {
        let (mut file, mut bytes) = (zip.by_index(at).unwrap(), Vec::new());
        std::io::copy(&mut file, &mut bytes).unwrap();
        (String::from_utf8_lossy(file.name_raw()).into_owned(), bytes)
    }))
}
