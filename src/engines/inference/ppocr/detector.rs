//! Finds the lines of text on a page, at any angle.
//!
//! The graph gives each pixel's chance of lying in the core of a line. Each patch of likely pixels
//! is grown back to its line.

use std::{io, path::Path, sync::Arc};

use image::GrayImage;
use rten::ThreadPool;

use super::{
    network::Network,
    strip::{Strip, Vector},
};

const COLOURS: [(f32, f32); 3] = [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)];
/// Lines are found on a smaller copy, since letters that are too small to read still show as a line.
const SCALE: f32 = 0.6;
/// The copy's area stays in this range, unless the page itself is smaller.
const PIXELS: (f32, f32) = (400_000.0, 3_000_000.0);
/// The graph takes sides that are multiples of this.
const GRID: f32 = 32.0;
// These three are its maker's settings.
const LEAST_PIXEL_CHANCE: f32 = 0.2;
const LEAST_MEAN_CHANCE: f32 = 0.45;
const GROWTH: f32 = 1.4;
const FEWEST_PIXELS: usize = 8;
/// A patch this many times as long as it is high shows its own direction.
const SLENDER: f32 = 4.0;
/// The cosine of the angle within which a patch that is not slender follows the page.
const PARALLEL: f32 = 0.9;

pub struct Detector(Network);

/// The middles of joined pixels, in the page's own coordinates.
struct Patch {
    points: Vec<Vector>,
    /// The angle of its longest axis, in radians.
    angle: f32,
}

impl Detector {
    pub fn load(path: &Path, threads: &Arc<ThreadPool>) -> io::Result<Self> {
        Network::load(path, COLOURS, threads).map(Self)
    }

    /// The direction of most of the text, and the lines. All may be upside down.
    pub fn lines(&self, page: &GrayImage) -> io::Result<(Vector, Vec<Strip>)> {
        let whole = Strip::whole(page);
        let area = whole.length * whole.height;
        let wanted = (area * SCALE * SCALE).clamp(PIXELS.0, PIXELS.1);
        let scale = (wanted / area).sqrt().min(1.0);
        let side = |length: f32| ((length * scale / GRID).round().max(1.0) * GRID) as u32;
        let (width, height) = (side(whole.length), side(whole.height));
        let chances = self.0.run(&whole.cut(page, width, height))?;
        if chances.len() != (width * height) as usize {
            return Err(io::Error::other("its map of the text has the wrong size"));
        }
        let step = Vector(whole.length / width as f32, whole.height / height as f32);
        let patches = patches(chances, width as usize, step);
        let direction = main_direction(&patches);
        let lines = patches.iter().map(|it| it.line(direction, 1.0 / scale));
        Ok((direction, lines.collect()))
    }
}

/// `step` is the size of one of the map's pixels on the page.
fn patches(mut chances: Vec<f32>, width: usize, step: Vector) -> Vec<Patch> {
    let mut patches = Vec::new();
    for start in 0..chances.len() {
        if chances[start] <= LEAST_PIXEL_CHANCE {
            continue;
        }
        let (mut points, mut sum, mut next) = (Vec::new(), 0.0, vec![start]);
        while let Some(at) = next.pop() {
            if at >= chances.len() || chances[at] <= LEAST_PIXEL_CHANCE {
                continue;
            }
            sum += std::mem::take(&mut chances[at]);
            let (x, y) = (at % width, at / width);
            points.push(Vector((x as f32 + 0.5) * step.0, (y as f32 + 0.5) * step.1));
            next.extend([at + width, at.wrapping_sub(width)]);
            next.extend((x > 0).then(|| at - 1));
            next.extend((x + 1 < width).then_some(at + 1));
        }
        if points.len() >= FEWEST_PIXELS && sum >= LEAST_MEAN_CHANCE * points.len() as f32 {
            patches.push(Patch::new(points));
        }
    }
    patches
}

/// Angles are doubled so that opposite ones agree. Long lines count most.
fn main_direction(patches: &[Patch]) -> Vector {
    let mean_near = |guess: Option<Vector>| {
        let mut sum = Vector(0.0, 0.0);
        for patch in patches {
            let own = Vector::at(patch.angle);
            if guess.is_none_or(|guess| guess.dot(own).abs() >= PARALLEL) {
                let core = patch.bounds(own, 0.0);
                let weight = (core.length - 2.0 * core.height).max(0.0);
                sum = sum.plus(Vector::at(2.0 * patch.angle).times(weight));
            }
        }
        Vector::at(sum.1.atan2(sum.0) / 2.0)
    };
    mean_near(Some(mean_near(None)))
}

impl Patch {
    fn new(points: Vec<Vector>) -> Self {
        let sum = points
            .iter()
            .fold(Vector(0.0, 0.0), |sum, &it| sum.plus(it));
        let to_origin = sum.times(-1.0 / points.len() as f32);
        let (mut spread, mut slant) = (0.0, 0.0);
        for point in &points {
            let Vector(x, y) = point.plus(to_origin);
            spread += x * x - y * y;
            slant += 2.0 * x * y;
        }
        let angle = f32::atan2(slant, spread) / 2.0;
        Self { points, angle }
    }

    fn bounds(&self, along: Vector, pixel: f32) -> Strip {
        let span = |axis: Vector| {
            let places = self.points.iter().map(|point| point.dot(axis));
            let (low, high) = places.fold((f32::MAX, f32::MIN), |(low, high), place| {
                (low.min(place), high.max(place))
            });
            (axis.times((low + high) / 2.0), high - low + pixel)
        };
        let ((middle, length), (level, height)) = (span(along), span(along.down()));
        Strip {
            centre: middle.plus(level),
            along,
            length,
            height,
        }
    }

    fn line(&self, direction: Vector, pixel: f32) -> Strip {
        let own = self.bounds(Vector::at(self.angle), pixel);
        let core = match own.length >= SLENDER * own.height {
            true if own.along.dot(direction) < 0.0 => own.reversed(),
            true => own,
            false => self.bounds(direction, pixel),
        };
        let margins = GROWTH * core.length * core.height / (core.length + core.height);
        Strip {
            length: core.length + margins,
            height: core.height + margins,
            ..core
        }
    }
}
