//! Reads a page: finds its lines, finds which way is up, and puts their words in rows.

use std::{io, path::Path, sync::Arc};

use image::{GrayImage, ImageFormat, Luma, imageops};
use rayon::prelude::*;
use rten::ThreadPool;

use super::{
    Word,
    detector::Detector,
    recogniser::{HEIGHT, Line, Recogniser},
    strip::{Strip, Vector},
};

/// A picture and the words in it. A damaged file, or a fault in this processor's kernels, would
/// otherwise store nonsense for every picture.
const CHECK: (&[u8], [&str; 2]) = (include_bytes!("check.png"), ["Total", "54.50"]);
/// A line with a lower chance is mostly the texture of a photo.
const LEAST_CHANCE: f32 = 0.5;
/// Lines that are read with this chance are the right way up.
const SURE: f32 = 0.95;
/// The way up and the letters' width are judged from this many lines, and this many heights of each.
const PROBES: (usize, f32) = (3, 5.0);
/// Time grows with a line's width, but crowded letters are dropped. So lines are stretched, within
/// this range, until a letter is this many heights wide.
const STRETCHES: (f32, f32) = (0.75, 1.2);
const LETTER_WIDTH: f32 = 0.33;
/// The cosine of the angle beyond which a line is not taken to face as the page does.
const CROSSWISE: f32 = 0.5;
/// Tesseract takes no picture with a side over 32,767 pixels.
const SHEET_ROWS: usize = 100;
const WIDEST_SHEET: u32 = 16_000;

pub struct Reader {
    detector: Detector,
    recogniser: Recogniser,
    threads: Arc<ThreadPool>,
}

/// The lines of a page, in rows from the top, and each row in reading order.
pub struct Layout {
    page: GrayImage,
    direction: Vector,
    stretch: f32,
    rows: Vec<Vec<Strip>>,
}

impl Reader {
    pub fn load(
        detector: &Path,
        recogniser: &Path,
        letters: &Path,
        threads: usize,
    ) -> io::Result<Self> {
        let threads = Arc::new(ThreadPool::with_num_threads(threads));
        let reader = Self {
            detector: Detector::load(detector, &threads)?,
            recogniser: Recogniser::load(recogniser, letters, &threads)?,
            threads,
        };
        let check = image::load_from_memory_with_format(CHECK.0, ImageFormat::Png);
        let check = check.map_err(io::Error::other)?.into_luma8();
        let words = reader.read(&reader.lay_out(check)?)?;
        match words.iter().map(|word| &word.text).eq(CHECK.1) {
            true => Ok(reader),
            false => Err(io::Error::other("it misread its test picture")),
        }
    }

    pub fn lay_out(&self, mut page: GrayImage) -> io::Result<Layout> {
        let (mut direction, mut lines) = self.detector.lines(&page)?;
        // Small lines are found far better when they lie level.
        if direction.1.abs() > direction.0.abs() {
            page = imageops::rotate270(&page);
            (direction, lines) = self.detector.lines(&page)?;
        }
        let probes = probes(&lines, direction);
        let probe = |turn: fn(Strip) -> Strip| {
            let read = |&probe: &Strip| self.recogniser.read(&page, &turn(probe), 1.0);
            probes.iter().map(read).collect::<io::Result<Vec<_>>>()
        };
        let chance = |read: &[Line]| read.iter().map(|line| line.chance).sum::<f32>();
        let mut read = probe(|it| it)?;
        if chance(&read) < SURE * probes.len() as f32 {
            let reversed = probe(Strip::reversed)?;
            if chance(&reversed) > chance(&read) {
                (read, direction) = (reversed, direction.times(-1.0));
                lines.iter_mut().for_each(|line| *line = line.reversed());
            }
        }
        let stretches = probes
            .iter()
            .zip(read)
            .map(|(probe, line)| LETTER_WIDTH * line.letters as f32 * probe.height / probe.length);
        Ok(Layout {
            page,
            direction,
            stretch: stretches.fold(STRETCHES.0, f32::max).min(STRETCHES.1),
            rows: rows(lines, direction),
        })
    }

    /// The words in reading order.
    pub fn read(&self, layout: &Layout) -> io::Result<Vec<Word>> {
        let read = |strip: &Strip| self.recogniser.read(&layout.page, strip, layout.stretch);
        let read_either_way = |strip: &Strip| {
            let line = read(strip)?;
            if line.chance >= SURE || strip.along.dot(layout.direction) >= CROSSWISE {
                return Ok(line);
            }
            let by_chance = |a: &Line, b: &Line| a.chance.total_cmp(&b.chance);
            Ok(std::cmp::max_by(line, read(&strip.reversed())?, by_chance))
        };
        let strips = layout.rows.concat();
        let lines: io::Result<Vec<Line>> =
            (self.threads).run(|| strips.par_iter().map(read_either_way).collect());
        let likely = lines?.into_iter().filter(|it| it.chance >= LEAST_CHANCE);
        Ok(likely.flat_map(|line| line.words).collect())
    }
}

/// The middles of the longest lines that run as the page does.
fn probes(lines: &[Strip], direction: Vector) -> Vec<Strip> {
    let parallel = lines
        .iter()
        .filter(|it| it.along.dot(direction) >= CROSSWISE);
    let mut probes = Vec::from_iter(parallel.copied());
    probes.sort_by(|a, b| b.length.total_cmp(&a.length));
    probes.truncate(PROBES.0);
    for probe in &mut probes {
        probe.length = probe.length.min(PROBES.1 * probe.height);
    }
    probes
}

fn rows(mut lines: Vec<Strip>, direction: Vector) -> Vec<Vec<Strip>> {
    let level = |line: &Strip| line.centre.dot(direction.down());
    let place = |line: &Strip| line.centre.dot(direction);
    lines.sort_by(|a, b| level(a).total_cmp(&level(b)));
    let mut rows: Vec<Vec<Strip>> = Vec::new();
    for line in lines {
        let is_level = |it: &Strip| level(&line) - level(it) < (line.height + it.height) / 4.0;
        let is_clear = |it: &Strip| {
            let overlap = (line.length + it.length) / 2.0 - (place(&line) - place(it)).abs();
            overlap < line.height.min(it.height)
        };
        match rows.last_mut() {
            Some(row) if is_level(&row[0]) && row.iter().all(is_clear) => row.push(line),
            _ => rows.push(vec![line]),
        }
    }
    for row in &mut rows {
        row.sort_by(|a, b| place(a).total_cmp(&place(b)));
    }
    rows
}

impl Layout {
    /// The rows set out level and dark on white, for another reader.
    pub fn sheets(&self) -> Vec<GrayImage> {
        let width = |it: &Strip| ((HEIGHT as f32 * it.length / it.height) as u32).max(1);
        let (gap, pitch) = (HEIGHT / 2, HEIGHT * 3 / 2);
        let sheet = |rows: &[Vec<Strip>]| {
            let widths = rows
                .iter()
                .map(|row| row.iter().map(|it| width(it) + gap).sum());
            let widest = WIDEST_SHEET.min(gap + widths.max().unwrap_or(0));
            let height = gap + pitch * rows.len() as u32;
            let mut sheet = GrayImage::from_pixel(widest, height, Luma([255]));
            for (row, top) in rows.iter().zip((gap..).step_by(pitch as usize)) {
                let mut left = gap;
                for strip in row {
                    let line = dark_on_white(strip.cut(&self.page, width(strip), HEIGHT));
                    imageops::replace(&mut sheet, &line, left.into(), top.into());
                    left += line.width() + gap;
                }
            }
            sheet
        };
        self.rows.chunks(SHEET_ROWS).map(sheet).collect()
    }
}

/// Most of a line is its ground, and its ink is the shade that lies furthest from that.
fn dark_on_white(mut line: GrayImage) -> GrayImage {
    let mut shades = line.to_vec();
    shades.sort_unstable();
    let [dark, ground, light] = [2, 50, 98].map(|it| f32::from(shades[shades.len() * it / 100]));
    let ink = if ground - dark >= light - ground {
        dark - 1.0
    } else {
        light + 1.0
    };
    for shade in line.iter_mut() {
        *shade = (255.0 * (f32::from(*shade) - ink) / (ground - ink)) as u8;
    }
    line
}
