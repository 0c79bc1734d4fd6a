//! Pixels as the system gave them: four bytes each, of which the last means nothing.

use std::ops::Range;

use fast_image_resize::pixels::U8x4;
use jpeg_encoder::ColorType;

use super::{rect::Rect, strips};

pub struct Frame {
    pub width: u32,
    pub height: u32,
    /// `Rgba` or `Bgra`.
    pub order: ColorType,
    bytes: Box<dyn Bytes>,
}

/// Where pixels are held. A system's own buffer is copied only if it must be drawn on.
pub trait Bytes: Send {
    fn read(&self) -> &[u8];
    fn write(&mut self) -> &mut [u8];
}

impl Bytes for Vec<u8> {
    fn read(&self) -> &[u8] {
        self
    }

    fn write(&mut self) -> &mut [u8] {
        self
    }
}

impl Frame {
    /// `None` unless there are pixels, and as many as the size says.
    pub fn new(
        (width, height): (u32, u32),
        order: ColorType,
        bytes: impl Bytes + 'static,
    ) -> Option<Self> {
        let length = width as usize * height as usize * 4;
        (length > 0 && bytes.read().len() == length).then(|| Self {
            width,
            height,
            order,
            bytes: Box::new(bytes),
        })
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.read()
    }

    pub fn jpeg(&self, size: (u32, u32), quality: u8) -> anyhow::Result<Vec<u8>> {
        let own_size = (self.width, self.height);
        strips::jpeg::<U8x4>(self.bytes(), self.order, own_size, size, quality)
    }

    pub fn bounds(&self) -> Rect {
        Rect::new(0, 0, self.width, self.height)
    }

    /// Drivers give a blanked or protected surface as zeros, give or take dithering.
    pub fn is_black(&self) -> bool {
        let (pixels, _) = self.bytes().as_chunks::<4>();
        pixels.iter().all(|&[a, b, c, _]| a < 3 && b < 3 && c < 3)
    }

    /// Every pixel that `part` of the desktop touches, given that this frame shows `whole`.
    pub fn pixels_of(&self, part: Rect, whole: Rect) -> Option<Rect> {
        let part = part.overlap(whole)?;
        let across =
            |x: i32| f64::from(x - whole.left) * f64::from(self.width) / f64::from(whole.width());
        let down =
            |y: i32| f64::from(y - whole.top) * f64::from(self.height) / f64::from(whole.height());
        Some(Rect {
            left: across(part.left).floor() as i32,
            top: down(part.top).floor() as i32,
            right: across(part.right).ceil() as i32,
            bottom: down(part.bottom).ceil() as i32,
        })
    }

    /// `colour` is in the frame's own order.
    pub fn fill(&mut self, pixels: Rect, [a, b, c]: [u8; 3]) {
        for row in self.rows(pixels) {
            let (row, _) = self.bytes.write()[row].as_chunks_mut();
            row.fill([a, b, c, 0]);
        }
    }

    /// Draws `from` of another frame at `to`, as far as both reach.
    pub fn draw(&mut self, to: Rect, other: &Self, from: Rect) {
        for (to, from) in self.rows(to).zip(other.rows(from)) {
            let length = to.len().min(from.len());
            self.bytes.write()[to][..length].copy_from_slice(&other.bytes()[from][..length]);
        }
    }

    pub fn cropped(&self, pixels: Rect) -> Option<Self> {
        let rows: Vec<_> = self.rows(pixels).map(|row| &self.bytes()[row]).collect();
        Self::new((pixels.width(), pixels.height()), self.order, rows.concat())
    }

    fn rows(&self, pixels: Rect) -> impl Iterator<Item = Range<usize>> + use<> {
        let inside = pixels.overlap(self.bounds()).unwrap_or_default();
        let width = self.width as usize;
        (inside.top..inside.bottom).map(move |y| {
            let byte = |x: i32| (y as usize * width + x as usize) * 4;
            byte(inside.left)..byte(inside.right)
        })
    }
}
