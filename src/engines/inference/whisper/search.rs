//! Picks the likeliest words, and tells speech from what Whisper makes up when there is none.

use std::io;

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::{
    Language, Transcript, WhisperSize,
    decoder::{Decoder, MOST_TOKENS},
    encoder::{ALL_POSITIONS, Encoder, SAMPLES_A_POSITION},
    vocabulary::{END, LANGUAGE_TOKENS, NO_SPEECH, NO_TIMESTAMPS, START, TRANSCRIBE, Vocabulary},
};
use crate::{
    base::worker,
    engines::inference::{transformer::Tensors, weights::ModelFiles},
};

/// Whisper was trained on clips padded to 30 s, but nearly always needs only these 4 s of padding.
/// That makes a short order seven times quicker.
const PADDING: usize = 200;
/// The mean log-probability below which a transcript is guesswork.
const DOUBTFUL: f32 = -1.0;
/// A stretch that recurs three times over this many tokens is a loop.
const LOOP_TOKENS: usize = 24;
/// A step's time goes on reading the weights, so checking this many guessed tokens adds little.
const GUESSED_TOKENS: usize = 11;
/// How far a token may lie from its place in the guess.
const GUESS_DRIFT: usize = 4;

pub struct Transcriber {
    encoder: Encoder,
    decoder: Decoder,
    vocabulary: Vocabulary,
}

struct Attempt {
    tokens: Vec<usize>,
    /// It looped or said everything twice, as Whisper may when its padding is short.
    rambles: bool,
    is_guesswork: bool,
    /// The model's own odds that nobody spoke.
    no_speech: f32,
}

impl Transcriber {
    pub fn load(files: &ModelFiles, size: WhisperSize) -> io::Result<Self> {
        let tensors = Tensors::open(&files.tensors)?;
        let (encoder, decoder) = rayon::join(
            || Encoder::load(&tensors, size.shape()),
            || Decoder::load(&tensors, size.shape()),
        );
        Ok(Self {
            encoder: encoder?,
            decoder: decoder?,
            vocabulary: Vocabulary::load(&files.vocabulary)?,
        })
    }

    pub fn transcribe(
        &mut self,
        samples: &[f32],
        language: Option<Language>,
        guess: &[usize],
    ) -> io::Result<Transcript> {
        if samples.is_empty() {
            return Ok(Transcript::default());
        }
        let positions = (samples.len() / SAMPLES_A_POSITION + PADDING).min(ALL_POSITIONS);
        let mut attempt = self.attempt(samples, positions, language, guess)?;
        if attempt.rambles && positions < ALL_POSITIONS {
            attempt = self.attempt(samples, ALL_POSITIONS, language, &attempt.tokens)?;
        }
        if (attempt.rambles || attempt.is_guesswork) && attempt.no_speech > 0.3 {
            attempt.tokens.clear();
        }
        Ok(Transcript {
            text: without_sound_effects(&self.vocabulary.text(&attempt.tokens)),
            tokens: attempt.tokens,
        })
    }

    fn attempt(
        &mut self,
        samples: &[f32],
        positions: usize,
        language: Option<Language>,
        guess: &[usize],
    ) -> io::Result<Attempt> {
        let mut cache = self.decoder.begin(&self.encoder.apply(samples, positions)?);
        let mut scores = self.decoder.step(&mut cache, &[START], 1)?.values;
        let no_speech = Softmax::new_mut(&mut scores.clone()).dispatch()[NO_SPEECH];
        let (detected, certainty) = likeliest(&mut scores[LANGUAGE_TOKENS]);
        let mut attempt = Attempt {
            tokens: Vec::new(),
            rambles: false,
            is_guesswork: false,
            no_speech,
        };
        // Noise is in no language.
        if no_speech > 0.5 && certainty < 0.9 {
            return Ok(attempt);
        }

        let language = language.map_or(LANGUAGE_TOKENS.start + detected, Language::token);
        let mut next = vec![language, TRANSCRIBE, NO_TIMESTAMPS];
        let (tokens, mut log_odds) = (&mut attempt.tokens, 0.0);
        attempt.rambles = true;
        while let Some(room) = MOST_TOKENS.checked_sub(cache.length() + next.len()) {
            worker::ensure_wanted()?;
            let guessed = continuation(guess, tokens).iter();
            let guessed = Vec::from_iter(guessed.take(room.min(GUESSED_TOKENS)).copied());
            next.extend(&guessed);
            let mut scores = self.decoder.step(&mut cache, &next, 1 + guessed.len())?;
            for (index, scores) in scores.values.chunks_exact_mut(scores.width).enumerate() {
                let (token, odds) = likeliest(&mut scores[..=END]);
                log_odds += odds.ln();
                if token == END {
                    let (first, second) = tokens.split_at(tokens.len() / 2);
                    attempt.rambles = !first.is_empty() && first == second;
                    attempt.is_guesswork = log_odds / ((tokens.len() + 1) as f32) < DOUBTFUL;
                    return Ok(attempt);
                }
                tokens.push(token);
                if let Some(length) = length_without_loop(tokens) {
                    tokens.truncate(length);
                    return Ok(attempt);
                }
                if guessed.get(index) != Some(&token) {
                    cache.forget_last(guessed.len() - index);
                    next = vec![token];
                    break;
                }
            }
        }
        Ok(attempt)
    }
}

/// What follows the last of `tokens` in `guess`. It finds its place again after a word that differs.
fn continuation<'a>(guess: &'a [usize], tokens: &[usize]) -> &'a [usize] {
    let Some(last) = tokens.last() else {
        return guess;
    };
    let drift = |end: &usize| end.abs_diff(tokens.len());
    let ends = (1..=guess.len()).filter(|end| guess[end - 1] == *last && drift(end) <= GUESS_DRIFT);
    ends.min_by_key(drift).map_or(&[], |end| &guess[end..])
}

/// Its index and its probability.
fn likeliest(scores: &mut [f32]) -> (usize, f32) {
    let odds = Softmax::new_mut(scores)
        .dispatch()
        .iter()
        .copied()
        .enumerate();
    odds.fold(
        (0, 0.0),
        |best, next| if next.1 > best.1 { next } else { best },
    )
}

/// If the tokens end in a loop, how many there are up to the end of its first round.
fn length_without_loop(tokens: &[usize]) -> Option<usize> {
    (1..=tokens.len() / 3).find_map(|period| {
        let start = tokens.len().checked_sub(LOOP_TOKENS.max(3 * period))?;
        let tail = &tokens[start..];
        (tail[period..] == tail[..tail.len() - period]).then_some(start + period)
    })
}

/// Whisper learned from subtitles, and names a sound as they do: "(bell)", "[MUSIC]", "*sighs*".
fn without_sound_effects(text: &str) -> String {
    let mut text = text.replace('♪', "");
    for (open, close) in [('(', ')'), ('[', ']'), ('*', '*')] {
        while let Some((before, rest)) = text.split_once(open)
            && let Some((_, after)) = rest.split_once(close)
        {
            text = format!("{before}{after}");
        }
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_cut_to_one_round_and_a_repeated_word_is_not_a_loop() {
        let ending_in = |round: &[usize], times| [vec![9, 8], round.repeat(times)].concat();
        assert_eq!(length_without_loop(&ending_in(&[1, 2, 3], 8)), Some(5));
        assert_eq!(length_without_loop(&ending_in(&[1, 2], 5)), None);
    }

    #[test]
    fn a_guess_is_taken_up_again_after_a_difference() {
        let guess = [1, 2, 3, 1, 5];
        assert_eq!(continuation(&guess, &[]), guess);
        assert!(continuation(&guess, &[1, 9]).is_empty());
        assert_eq!(continuation(&guess, &[1, 9, 8, 3]), [1, 5]);
        assert_eq!(continuation(&guess, &[1, 9, 8, 3, 1]), [5]);
    }

    #[test]
    fn named_sounds_are_not_words() {
        assert_eq!(
            without_sound_effects(" (Bell) Hello. [MUSIC] *sighs* ♪"),
            "Hello."
        );
    }
}
