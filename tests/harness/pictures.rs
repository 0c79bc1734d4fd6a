//! Pictures to test with, and ways to recognise them after scaling and re-encoding.

use std::{fs, io::Cursor};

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
    let drawn = RgbImage::from_fn(320, 240, |x, y| {
        let seed = (u32::from(number) * 12 + y / 80 * 4 + x / 80 + 1).wrapping_mul(0x9E37_79B9);
        let [red, green, blue, _] = (seed ^ seed >> 15).wrapping_mul(0x85EB_CA6B).to_be_bytes();
        Rgb([red, green, blue])
    });
    encode(drawn, ImageFormat::Jpeg)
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
    let segment = [&one_tag.concat(), EXIF_SECRET.as_bytes()].concat();
    let length = u16::try_from(segment.len() + 2).unwrap().to_be_bytes();
    [&jpeg[..2], &[0xFF, 0xE1], &length, &segment, &jpeg[2..]].concat()
}

pub fn look_alike(one: &[u8], other: &[u8]) -> bool {
    let [one, other] =
        [one, other].map(|bytes| decode(bytes).thumbnail_exact(12, 12).into_rgb8().into_raw());
    let distance: usize = one
        .iter()
        .zip(&other)
        .map(|(&a, &b)| usize::from(a.abs_diff(b)))
        .sum();
    distance / one.len() < 8
}

/// The share of the picture that has this colour, from 0 to 1.
pub fn share_of(colour: [u8; 3], bytes: &[u8]) -> f64 {
    let pixels = decode(bytes).into_rgb8();
    let is_near = |pixel: &&Rgb<u8>| pixel.0.iter().zip(colour).all(|(&a, b)| a.abs_diff(b) < 12);
    pixels.pixels().filter(is_near).count() as f64 / pixels.pixels().len() as f64
}
