//! Reads one line of text.
//!
//! For each slice of the line, the graph gives the chance of a blank and of each letter. A letter
//! that fills several slices in a row counts once.

use std::{collections::BTreeSet, fs, io, path::Path, sync::Arc};

use image::GrayImage;
use rten::ThreadPool;
use rten_simd::SimdOp;
use rten_vecmath::MaxNum;

use super::{Word, network::Network, strip::Strip};

pub const HEIGHT: u32 = 48;
/// The width of a slice.
const SLICE: u32 = 8;
const BLANK: usize = 0;
const WIDTHS: (u32, u32) = (4 * SLICE, 1200 * SLICE);

pub struct Recogniser {
    network: Network,
    /// In the order of the graph's output, where the blank is first.
    letters: Vec<Option<char>>,
}

struct Letter {
    letter: char,
    /// How many slices after the previous letter it ends.
    step: usize,
    chance: f32,
    /// The chance that nothing was missed before it.
    gap_chance: f32,
}

/// What was read in a line.
pub struct Line {
    pub words: Vec<Word>,
    /// The mean chance of its letters.
    pub chance: f32,
    /// With its spaces.
    pub letters: usize,
}

impl Recogniser {
    pub fn load(graph: &Path, settings: &Path, threads: &Arc<ThreadPool>) -> io::Result<Self> {
        Ok(Self {
            network: Network::load(graph, [(0.5, 0.5); 3], threads)?,
            letters: letters(&fs::read_to_string(settings)?),
        })
    }

    /// The line's width is multiplied by `stretch` first.
    pub fn read(&self, page: &GrayImage, strip: &Strip, stretch: f32) -> io::Result<Line> {
        let width = (stretch * HEIGHT as f32 * strip.length / strip.height) as u32;
        let width = width.next_multiple_of(SLICE).clamp(WIDTHS.0, WIDTHS.1);
        let slices = self.network.run(&strip.cut(page, width, HEIGHT))?;
        let slices = Vec::from_iter(slices.chunks_exact(self.letters.len()));
        let likeliest = Vec::from_iter(slices.iter().map(|slice| likeliest(slice)));
        let (mut read, mut start) = (Vec::new(), 0);
        let (mut previous, mut gap) = (BLANK, &slices[..0]);
        for run in likeliest.chunk_by(|a, b| a == b) {
            let (own, class) = (&slices[start..start + run.len()], run[0]);
            start += run.len();
            let Some(letter) = self.letters[class] else {
                gap = own;
                continue;
            };
            // A smudged digit or a faint point is more often passed over than misread.
            let space = self.letters.len() - 1;
            let harmless = BTreeSet::from([BLANK, space, previous, class]);
            let is_empty = |slice: &&[f32]| harmless.iter().map(|&it| slice[it]).sum();
            read.push(Letter {
                letter,
                step: gap.len() + own.len(),
                chance: own.iter().map(|slice| slice[class]).fold(0.0, f32::max),
                gap_chance: gap.iter().map(is_empty).fold(1.0, f32::min),
            });
            (previous, gap) = (class, &[]);
        }
        Ok(Line::new(&read))
    }
}

fn likeliest(slice: &[f32]) -> usize {
    let best = MaxNum::new(slice).dispatch();
    // The space is common, and comes after thousands of others.
    match slice.last() {
        Some(&space) if space == best => slice.len() - 1,
        _ => slice.iter().position(|&it| it == best).unwrap_or(BLANK),
    }
}

impl Line {
    fn new(letters: &[Letter]) -> Self {
        let mut steps = Vec::from_iter(letters.iter().skip(1).map(|it| it.step));
        steps.sort_unstable();
        let usual_step = steps.get(steps.len() * 2 / 3).copied().unwrap_or(0);
        // Digits are all as wide, so room for another between two of them is a blotted one.
        let has_hole = |pair: &[Letter]| {
            pair.iter().all(|it| it.letter.is_ascii_digit())
                && pair[1].step >= usual_step.max(2) + 2
        };
        let words = letters.split(|it| it.letter.is_whitespace());
        let words = words.filter(|word| !word.is_empty()).map(|word| {
            let digits = word.iter().filter(|it| it.letter.is_ascii_digit());
            let chances = digits.map(|it| it.chance.min(it.gap_chance));
            Word {
                text: word.iter().map(|it| it.letter).collect(),
                digits_chance: match word.windows(2).any(has_hole) {
                    true => 0.0,
                    false => chances.fold(1.0, f32::min),
                },
            }
        });
        let sum: f32 = letters.iter().map(|it| it.chance).sum();
        Self {
            words: words.collect(),
            chance: sum / letters.len().max(1) as f32,
            letters: letters.len(),
        }
    }
}

/// The pinned file ends in a list with one letter a line, some of them in single quotes.
fn letters(settings: &str) -> Vec<Option<char>> {
    let (_, list) = settings.split_once("character_dict:").unwrap_or_default();
    let items = list.lines().filter_map(|line| line.strip_prefix("  - "));
    let listed = items.map(|item| item.strip_prefix('\'').unwrap_or(item).chars().next());
    [None]
        .into_iter()
        .chain(listed)
        .chain([Some(' ')])
        .collect()
}
