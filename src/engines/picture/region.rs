//! The part of a picture that someone is asking about.

use std::str::FromStr;

use super::{
    Jpeg, Picture, PictureError,
    copies::rendered,
    job::{Rendering, only},
};

/// Left, top, width and height, in the upright picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region([Length; 4]);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Length {
    Pixels(f64),
    Share(f64),
}

impl FromStr for Region {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        const WANTED: &str = "a region is left, top, width and height, in pixels or percent, such as 25%,25%,50%,50%";
        let parts: Vec<_> = typed
            .split([',', ';', ' ', '(', ')', '[', ']'])
            .filter(|part| !part.is_empty())
            .collect();
        let number = |part: &str| {
            part.trim_end_matches('%')
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite() && *number >= 0.0)
        };
        // No one means a region of one pixel or less, so these are shares of the whole.
        let are_shares = parts
            .iter()
            .all(|part| number(part).is_some_and(|number| number <= 1.0));
        let length = |part: &&str| match number(part)? {
            percent if part.ends_with('%') => Some(Length::Share(percent / 100.0)),
            share if are_shares => Some(Length::Share(share)),
            pixels => Some(Length::Pixels(pixels)),
        };
        let lengths: Vec<_> = parts
            .iter()
            .map(length)
            .collect::<Option<_>>()
            .ok_or(WANTED)?;
        lengths.try_into().map(Self).map_err(|_| WANTED)
    }
}

impl Region {
    /// A model is asked for percent, and often leaves out the signs. So its bare numbers are pixels
    /// only if one of them is over 100.
    pub fn from_model(written: &str) -> Result<Self, &'static str> {
        let Self(lengths) = written.parse()?;
        let is_large = |length: &Length| matches!(*length, Length::Pixels(it) if it > 100.0);
        let are_pixels = lengths.iter().any(is_large);
        Ok(Self(lengths.map(|length| match length {
            Length::Pixels(percent) if !are_pixels => Length::Share(percent / 100.0),
            other => other,
        })))
    }

    /// Whether it means the same place at any size of the picture.
    pub fn is_relative(self) -> bool {
        let is_in_pixels = |length: &Length| matches!(*length, Length::Pixels(it) if it > 0.0);
        !self.0.iter().any(is_in_pixels)
    }

    /// Left, top, width and height in a picture of this size. What overhangs is trimmed.
    pub fn in_pixels(self, (width, height): (u32, u32)) -> anyhow::Result<[u32; 4]> {
        let [left, top, wide, high] = std::array::from_fn(|at| match self.0[at] {
            Length::Pixels(pixels) => pixels as u32,
            Length::Share(share) => (share * f64::from([width, height][at % 2])).round() as u32,
        });
        let (wide, high) = (
            wide.min(width.saturating_sub(left)),
            high.min(height.saturating_sub(top)),
        );
        anyhow::ensure!(
            wide > 0 && high > 0,
            "the region is empty, or lies outside the picture's {width}×{height} pixels"
        );
        Ok([left, top, wide, high])
    }
}

impl Picture {
    /// Cut from the original, so that it has all the detail there is.
    pub async fn region(&self, region: Region) -> anyhow::Result<Self> {
        let part = region.in_pixels(self.upright_size())?;
        let cut = async {
            let cut = cut(self.original(), part).await?;
            Self::open("region".to_owned(), cut.bytes).await
        };
        cut.await
            .map_err(|error| anyhow::anyhow!("{} {error}", crate::base::text::quoted(self.name())))
    }
}

/// A part of a picture file, for the model.
pub async fn cut(original: &[u8], part: [u32; 4]) -> Result<Jpeg, PictureError> {
    only(rendered(original, Rendering::Region(part)).await?)
}
