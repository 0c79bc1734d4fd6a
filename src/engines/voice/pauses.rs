//! Finds where speech has stopped in a clip that is still growing.

use super::Audio;

const FRAMES_A_SECOND: usize = 50;

/// The loudness of each whole frame so far.
#[derive(Default)]
pub struct Pauses(Vec<f32>);

impl Pauses {
    /// Measures what `clip` has gained since the last call.
    pub fn follow(&mut self, clip: &Audio) {
        let length = frame_length(clip);
        let fresh = &clip.samples[self.0.len() * length..clip.samples.len() / length * length];
        let fresh = Audio {
            samples: fresh.to_vec(),
            rate: clip.rate,
        };
        self.0.extend(fresh.loudness(length));
    }

    /// The sample at which the last pause begins, or the last whole frame ends. `None` if `clip` has
    /// no sound.
    ///
    /// Only what is both near the background noise and far below the speech counts as a pause, since
    /// a quiet word that is taken for one would be lost.
    pub fn end_of_speech(&self, clip: &Audio) -> Option<usize> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f32::total_cmp);
        // The extremes may be a microphone that is starting up, or the click of a key.
        let extremes = sorted.len() / 20;
        let (noise, speech) = (sorted.get(extremes)?, sorted.iter().nth_back(extremes)?);
        let quiet = (2.0 * noise).max(speech / 100.0).min(speech / 10.0);
        let last = self.0.iter().rposition(|level| *level > quiet)?;
        Some((last + 1) * frame_length(clip))
    }
}

fn frame_length(clip: &Audio) -> usize {
    (clip.rate as usize / FRAMES_A_SECOND).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each level lasts a second, and arrives in pieces that are not whole frames.
    fn spoken_seconds(levels: &[f32]) -> Option<f32> {
        let (samples, rate) = (Vec::new(), 1000);
        let (mut clip, mut pauses) = (Audio { samples, rate }, Pauses::default());
        for piece in levels.iter().flat_map(|level| [[*level; 125]; 8]) {
            clip.samples.extend(piece);
            pauses.follow(&clip);
        }
        Some(pauses.end_of_speech(&clip)? as f32 / 1000.0)
    }

    #[test]
    fn background_noise_is_a_pause_but_a_quiet_word_is_not() {
        assert_eq!(spoken_seconds(&[0.0, 0.0]), None);
        assert_eq!(spoken_seconds(&[0.01, 0.3, 0.015]), Some(2.0));
        assert_eq!(spoken_seconds(&[0.001, 0.3, 0.015]), Some(3.0));
        assert_eq!(spoken_seconds(&[0.1, 0.3, 0.1]), Some(3.0));
    }
}
