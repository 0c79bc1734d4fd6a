//! A rectangle at any angle in a picture, and the level copy of its pixels.

use image::GrayImage;

#[derive(Clone, Copy)]
pub struct Strip {
    pub centre: Vector,
    /// Of unit length. It points the way that the text reads.
    pub along: Vector,
    pub length: f32,
    pub height: f32,
}

/// X runs to the right, and y runs down.
#[derive(Clone, Copy)]
pub struct Vector(pub f32, pub f32);

impl Vector {
    pub fn at(radians: f32) -> Self {
        Self(radians.cos(), radians.sin())
    }

    pub fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1
    }

    /// Where the next line lies, if text reads this way.
    pub fn down(self) -> Self {
        Self(-self.1, self.0)
    }

    pub fn times(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Strip {
    pub fn whole(page: &GrayImage) -> Self {
        let (length, height) = (page.width() as f32, page.height() as f32);
        Self {
            centre: Vector(length / 2.0, height / 2.0),
            along: Vector(1.0, 0.0),
            length,
            height,
        }
    }

    pub fn reversed(self) -> Self {
        Self {
            along: self.along.times(-1.0),
            ..self
        }
    }

    /// Its pixels, scaled to this size. Beyond the page, the page's edge is repeated.
    pub fn cut(&self, page: &GrayImage, width: u32, height: u32) -> GrayImage {
        let right = self.along.times(self.length / width as f32);
        let down = self.along.down().times(self.height / height as f32);
        let first = (self.centre.plus(Vector(-0.5, -0.5)))
            .plus(right.times((1.0 - width as f32) / 2.0))
            .plus(down.times((1.0 - height as f32) / 2.0));
        let (pixels, stride) = (page.as_raw().as_slice(), page.width() as usize);
        let (last_x, last_y) = ((page.width() - 1) as f32, (page.height() - 1) as f32);
        let mut cut = Vec::with_capacity((width * height) as usize);
        for row in 0..height {
            let start = first.plus(down.times(row as f32));
            for column in 0..width {
                let x = (start.0 + right.0 * column as f32).clamp(0.0, last_x);
                let y = (start.1 + right.1 * column as f32).clamp(0.0, last_y);
                let (left, top) = (x as usize, y as usize);
                let (past_x, past_y) = (x - left as f32, y - top as f32);
                let (above, next) = (top * stride + left, (past_x > 0.0) as usize);
                let below = above + stride * (past_y > 0.0) as usize;
                let blend = |at: usize| {
                    pixels[at] as f32 * (1.0 - past_x) + pixels[at + next] as f32 * past_x
                };
                cut.push((blend(above) * (1.0 - past_y) + blend(below) * past_y + 0.5) as u8);
            }
        }
        GrayImage::from_raw(width, height, cut).expect("it has a byte for each pixel")
    }
}
