//! Opus in Ogg (RFC 7845), which is what a voice message holds.

use std::io::Cursor;

use ogg::{PacketReader, PacketWriteEndInfo, PacketWriter};
use ropus::{Application, Bitrate, Channels, DecodeMode, Decoder, Encoder};

use super::{Audio, LONGEST_CLIP};
use crate::engines::inference::WHISPER_RATE;

/// Positions in the stream count at this rate, whatever the sound's own.
const RATE: u32 = 48_000;
const FRAME: usize = 960;
const FRAMES_A_PAGE: usize = 50;
const BITRATE: u32 = 32_000;
const LARGEST_PACKET: usize = 1275;
const STREAM: u32 = 1;

impl Audio {
    pub fn to_ogg_opus(&self) -> Vec<u8> {
        encode(self.resampled(RATE).samples)
            .expect("the format is fixed, and memory takes every write")
    }
}

/// Stops just past the longest clip.
pub fn decode(bytes: &[u8]) -> Option<Audio> {
    let mut packets = PacketReader::new(Cursor::new(bytes));
    let mut packets = std::iter::from_fn(|| packets.read_packet().ok()?);
    let head = packets.next()?.data;
    let &[_version, _channels, skip_low, skip_high, ..] = head.strip_prefix(b"OpusHead")? else {
        return None;
    };
    let _tags = packets.next()?;

    let mut decoder = Decoder::new(WHISPER_RATE, Channels::Mono).ok()?;
    let mut frame = vec![0.0; decoder.max_frame_samples_per_channel()];
    let mut audio = Audio {
        samples: Vec::new(),
        rate: WHISPER_RATE,
    };
    for packet in packets {
        match decoder.decode_float(&packet.data, &mut frame, DecodeMode::Normal) {
            Ok(length) if audio.duration().as_secs() <= LONGEST_CLIP.as_secs() => {
                audio.samples.extend(&frame[..length]);
            }
            _ => break,
        }
    }
    let skip = u32::from(u16::from_le_bytes([skip_low, skip_high])) * WHISPER_RATE / RATE;
    audio.samples = audio.samples.get(skip as usize..)?.to_vec();
    Some(audio)
}

fn encode(mut samples: Vec<f32>) -> anyhow::Result<Vec<u8>> {
    let encoder = Encoder::builder(RATE, Channels::Mono, Application::Voip);
    let mut encoder = encoder
        .bitrate(Bitrate::Bits(BITRATE))
        .complexity(5)
        .build()?;
    let skip = encoder.lookahead() as u16;
    let end = samples.len() + usize::from(skip);
    samples.resize(end.next_multiple_of(FRAME), 0.0);

    let (version_and_channels, gain_and_mapping) = ([1, 1], [0; 3]);
    let head: [&[u8]; 5] = [
        b"OpusHead",
        &version_and_channels,
        &skip.to_le_bytes(),
        &RATE.to_le_bytes(),
        &gain_and_mapping,
    ];
    let tags = b"OpusTags\x06\0\0\0Magpie\0\0\0\0";
    let mut file = PacketWriter::new(Vec::new());
    for header in [head.concat(), tags.to_vec()] {
        file.write_packet(header, STREAM, PacketWriteEndInfo::EndPage, 0)?;
    }
    for (frame, number) in samples.chunks_exact(FRAME).zip(1..) {
        let mut packet = vec![0; LARGEST_PACKET];
        let length = encoder.encode_float(frame, &mut packet)?;
        packet.truncate(length);
        let ending = match number {
            _ if number * FRAME >= end => PacketWriteEndInfo::EndStream,
            _ if number % FRAMES_A_PAGE == 0 => PacketWriteEndInfo::EndPage,
            _ => PacketWriteEndInfo::NormalPacket,
        };
        file.write_packet(packet, STREAM, ending, (number * FRAME).min(end) as u64)?;
    }
    Ok(file.into_inner())
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::TestRunner};

    use super::*;

    fn file_of(packets: Vec<Vec<u8>>) -> Vec<u8> {
        let mut file = PacketWriter::new(Vec::new());
        let headers = [b"OpusHead\x01\x01\0\0".to_vec(), b"OpusTags".to_vec()];
        for packet in headers.into_iter().chain(packets) {
            file.write_packet(packet, STREAM, PacketWriteEndInfo::EndPage, 0)
                .unwrap();
        }
        file.into_inner()
    }

    #[test]
    fn garbled_packets_decode_to_bounded_sound() {
        let packets = vec(vec(any::<u8>(), 0..200), 1..20);
        let outcome = TestRunner::deterministic().run(&packets, |packets| {
            let audio = decode(&file_of(packets)).unwrap();
            prop_assert!(audio.samples.iter().all(|sample| sample.abs() <= 1.0));
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn a_small_file_of_endless_sound_is_cut_just_past_the_limit() {
        let sixty_milliseconds = vec![0b0001_1000];
        let decoded = decode(&file_of(vec![sixty_milliseconds; 6000])).unwrap();
        assert_eq!(decoded.duration().as_secs(), LONGEST_CLIP.as_secs() + 1);
    }
}
