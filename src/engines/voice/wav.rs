//! WAV, which every speech server reads and writes.

use std::{io::Cursor, ops::RangeInclusive};

use hound::{Error, SampleFormat, WavReader, WavSpec, WavWriter};

use super::Audio;

/// A whole number of frames in any mono or stereo format.
const WHOLE_FRAMES: usize = 24;
pub const RATES: RangeInclusive<u32> = 8_000..=192_000;

pub fn encode(audio: &Audio) -> Vec<u8> {
    let spec = WavSpec {
        channels: 1,
        sample_rate: audio.rate,
        bits_per_sample: 16,
        sample_format: SampleFormat::Int,
    };
    let mut file = Cursor::new(Vec::new());
    let mut write = || {
        let mut writer = WavWriter::new(&mut file, spec)?;
        for sample in &audio.samples {
            writer.write_sample((sample * f32::from(i16::MAX)) as i16)?;
        }
        writer.finalize()
    };
    write().expect("memory takes every write");
    file.into_inner()
}

pub fn decode(mut bytes: Vec<u8>) -> Result<Audio, Error> {
    mend_length(&mut bytes);
    let reader = WavReader::new(bytes.as_slice())?;
    let spec = reader.spec();
    if !RATES.contains(&spec.sample_rate) {
        return Err(Error::FormatError("an odd sample rate"));
    }
    let full_scale = 2f32.powi(i32::from(spec.bits_per_sample) - 1);
    let samples: Vec<f32> = match spec.sample_format {
        SampleFormat::Float => reader.into_samples().collect::<Result<_, _>>()?,
        SampleFormat::Int => reader
            .into_samples::<i32>()
            .map(|sample| Ok(sample? as f32 / full_scale))
            .collect::<Result<_, Error>>()?,
    };
    let frames = samples.chunks_exact(spec.channels.into());
    Ok(Audio {
        samples: frames
            .map(|frame| frame.iter().sum::<f32>() / frame.len() as f32)
            .collect(),
        rate: spec.sample_rate,
    })
}

/// A server that streams does not know the length when it writes the header, and puts zero or the
/// largest number there.
fn mend_length(bytes: &mut [u8]) {
    let mut chunks = bytes.get_mut(12..).unwrap_or_default();
    while let Some((name, rest)) = chunks.split_first_chunk_mut::<4>()
        && let Some((length, rest)) = rest.split_first_chunk_mut::<4>()
    {
        let declared = u32::from_le_bytes(*length) as usize;
        if name == b"data" {
            if declared == 0 || declared > rest.len() {
                *length = ((rest.len() / WHOLE_FRAMES * WHOLE_FRAMES) as u32).to_le_bytes();
            }
            return;
        }
        chunks = rest.get_mut(declared..).unwrap_or_default();
    }
}
