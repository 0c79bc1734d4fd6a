//! A clip of sound in memory.

use std::time::Duration;

use rubato::{Fft, FixedSync, Resampler, audioadapter_buffers::direct::InterleavedSlice};

/// The most that she listens to at once.
pub const LONGEST_CLIP: Duration = Duration::from_secs(5 * 60);
/// About -60 dBFS, which is below a whisper into a poor microphone.
const SILENCE: f32 = 0.001;
/// Whisper takes up to 30 seconds at a time, and needs a little silence after them.
const WINDOW_SECONDS: usize = 28;
const SHORTEST_WINDOW_SECONDS: usize = 18;
const RESAMPLER_CHUNK: usize = 1024;

/// Mono, with samples from -1 to 1.
#[derive(Clone)]
pub struct Audio {
    pub samples: Vec<f32>,
    pub rate: u32,
}

impl Audio {
    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.samples.len() as f64 / f64::from(self.rate.max(1)))
    }

    /// Takes a few milliseconds for each second of sound.
    pub fn resampled(&self, rate: u32) -> Self {
        let resample = || {
            let (from, to, length) = (self.rate as usize, rate as usize, self.samples.len());
            let mut resampler = Fft::new(from, to, RESAMPLER_CHUNK, 1, FixedSync::Both).ok()?;
            let input = InterleavedSlice::new(self.samples.as_slice(), 1, length).ok()?;
            Some(
                resampler
                    .process_all(&input, length, None)
                    .ok()?
                    .take_data(),
            )
        };
        let samples = if rate == self.rate || self.samples.is_empty() {
            self.samples.clone()
        } else {
            // Only a rate of zero fails, and that holds no sound.
            resample().unwrap_or_default()
        };
        Self { samples, rate }
    }

    /// One after another, `pause` apart, at the rate of the first. `None` if they hold no samples.
    pub fn joined(clips: &[Self], pause: Duration) -> Option<Self> {
        let rate = clips.first()?.rate;
        let pause = vec![0.0; (pause * rate).as_secs() as usize];
        let clips = Vec::from_iter(clips.iter().map(|clip| clip.resampled(rate).samples));
        let samples = clips.join(pause.as_slice());
        (!samples.is_empty()).then_some(Self { samples, rate })
    }

    /// The root mean square of each stretch of `length` samples.
    pub fn loudness(&self, length: usize) -> impl Iterator<Item = f32> {
        self.samples.chunks(length.max(1)).map(|stretch| {
            let power: f32 = stretch.iter().map(|sample| sample * sample).sum();
            (power / stretch.len() as f32).sqrt()
        })
    }

    pub(super) fn is_silent(&self) -> bool {
        !self
            .loudness(self.rate as usize / 50)
            .any(|level| level > SILENCE)
    }

    pub(super) fn fits_a_window(&self) -> bool {
        self.samples.len() <= WINDOW_SECONDS * self.rate as usize
    }

    /// A hum, a hiss or a tone: it lacks the rise and fall of syllables.
    pub(super) fn is_steady(&self) -> bool {
        let levels = self.loudness(self.rate as usize / 10);
        let mut levels: Vec<f32> = levels.collect();
        levels.sort_by(f32::total_cmp);
        match levels[..] {
            // The two quietest may be the clip's edges.
            [_, _, quiet, _, _, _, .., loudest] => loudest < 1.3 * quiet,
            _ => false,
        }
    }

    /// Parts that Whisper can take, each ending at its quietest late moment so that no word is cut.
    pub fn windows(&self) -> Vec<Self> {
        let second = self.rate as usize;
        let part = |samples: &[f32]| Self {
            samples: samples.to_vec(),
            rate: self.rate,
        };
        let (mut windows, mut rest) = (Vec::new(), self.samples.as_slice());
        while rest.len() > WINDOW_SECONDS * second {
            let (earliest, moment) = (SHORTEST_WINDOW_SECONDS * second, second / 5);
            let late = part(&rest[earliest..WINDOW_SECONDS * second]);
            let quietest = late
                .loudness(moment)
                .enumerate()
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let cut = earliest + quietest.map_or(0, |(index, _)| index * moment) + moment / 2;
            windows.push(part(&rest[..cut]));
            rest = &rest[cut..];
        }
        windows.push(part(rest));
        windows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(rate: u32) -> Audio {
        let sample = |index| (index as f32 / rate as f32 * 440.0 * std::f32::consts::TAU).sin();
        Audio {
            samples: (0..rate / 4).map(sample).collect(),
            rate,
        }
    }

    #[test]
    fn a_long_clip_is_cut_in_its_pauses_and_loses_nothing() {
        let is_pause = |index| (2200..2240).contains(&index) || (4500..4540).contains(&index);
        let audio = Audio {
            samples: (0..6000).map(|index| f32::from(!is_pause(index))).collect(),
            rate: 100,
        };
        let windows = audio.windows();
        let ends: Vec<_> = windows.iter().map(|window| window.samples.last()).collect();
        assert_eq!(ends, [Some(&0.0), Some(&0.0), Some(&1.0)]);
        assert_eq!(
            Audio::joined(&windows, Duration::ZERO).unwrap().samples,
            audio.samples
        );
    }

    #[test]
    fn resampling_keeps_the_length_and_the_pitch() {
        let (resampled, wanted) = (tone(44_100).resampled(16_000), tone(16_000));
        assert!(resampled.samples.len().abs_diff(wanted.samples.len()) <= 1);
        let errors = (500..3500).map(|at| (resampled.samples[at] - wanted.samples[at]).abs());
        assert!(errors.fold(0.0, f32::max) < 0.1);
    }
}
