//! Tells a picture's format from its first bytes.

use image::ImageFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Jpeg,
    Png,
    WebP,
    Gif,
    Bmp,
    Tiff,
    Heic,
    Avif,
    JpegXl,
}

impl Format {
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        if bytes.get(4..8) == Some(b"ftyp") {
            return Self::of_brands(bytes);
        }
        if infer::image::is_jxl(bytes) {
            return Some(Self::JpegXl);
        }
        match image::guess_format(bytes).ok()? {
            ImageFormat::Jpeg => Some(Self::Jpeg),
            ImageFormat::Png => Some(Self::Png),
            ImageFormat::WebP => Some(Self::WebP),
            ImageFormat::Gif => Some(Self::Gif),
            ImageFormat::Tiff => Some(Self::Tiff),
            // A BMP's signature is just "BM", which also starts ordinary text.
            ImageFormat::Bmp if bytes.iter().take(32).any(|&byte| byte == 0) => Some(Self::Bmp),
            _ => None,
        }
    }

    /// Videos open with the same box, so the brands that it lists decide.
    fn of_brands(bytes: &[u8]) -> Option<Self> {
        let length = u32::from_be_bytes(*bytes.first_chunk()?) as usize;
        let (brands, _) = bytes.get(8..length.min(bytes.len()))?.as_chunks::<4>();
        let lists = |wanted: &[&[u8; 4]]| brands.iter().any(|brand| wanted.contains(&brand));
        if lists(&[b"avif", b"avis"]) {
            Some(Self::Avif)
        } else {
            lists(&[b"heic", b"heix", b"heim", b"heis", b"mif1"]).then_some(Self::Heic)
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Jpeg => "jpg",
            Self::Png => "png",
            Self::WebP => "webp",
            Self::Gif => "gif",
            Self::Bmp => "bmp",
            Self::Tiff => "tiff",
            Self::Heic => "heic",
            Self::Avif => "avif",
            Self::JpegXl => "jxl",
        }
    }

    /// Whether Discord shows such a file as it is.
    pub fn shows_in_discord(self) -> bool {
        matches!(self, Self::Jpeg | Self::Png | Self::Gif | Self::WebP)
    }
}

/// Whether a file's first bytes are those of a format that she reads.
pub fn looks_like_picture(bytes: &[u8]) -> bool {
    Format::of(bytes).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brands_tell_a_picture_from_a_video() {
        for (start, format) in [
            (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", Some(Format::Heic)),
            (b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif", Some(Format::Avif)),
            (b"\0\0\0\x18ftypisom\0\0\0\0av01mp41", None),
            (b"\0\0\0\x14ftypqt  \0\0\0\0qt  heic", None),
        ] {
            assert_eq!(Format::of(start), format);
        }
    }
}
