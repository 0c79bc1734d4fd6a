//! The default speakers and microphone, over pipes.
//!
//! The first line of stdout is the device's sample rate, or else why there is no device. Mono
//! samples then flow through stdin or stdout, as little-endian 32-bit floats.

use std::{
    collections::VecDeque,
    io::{self, BufRead, IsTerminal, Write},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use cpal::{
    Device, ErrorKind, FromSample, SampleFormat, SizedSample, Stream, StreamConfig,
    traits::{DeviceTrait, HostTrait, StreamTrait},
};

/// Plays stdin to its end. It is read as fast as it comes, so that the writer never waits.
pub fn play() -> Result<()> {
    let ((queue, chunks), (finish, finished)) = (mpsc::channel(), mpsc::channel());
    let stream = announce("speakers", || {
        let device = cpal::default_host().default_output_device();
        let device = device.context("there are none")?;
        let config = device.default_output_config()?;
        let build = match config.sample_format() {
            SampleFormat::I16 => output::<i16>,
            SampleFormat::I32 => output::<i32>,
            _ => output::<f32>,
        };
        let rate = config.sample_rate();
        Ok((build(&device, config.into(), chunks, finish)?, rate))
    })?;
    let (mut stdin, mut bytes, mut is_playing) = (io::stdin().lock(), Vec::new(), false);
    while let read @ [_, ..] = stdin.fill_buf()? {
        let length = read.len();
        bytes.extend_from_slice(read);
        stdin.consume(length);
        let (whole, rest) = bytes.as_chunks();
        queue.send(whole.iter().copied().map(f32::from_le_bytes).collect())?;
        bytes = rest.to_vec();
        if !std::mem::replace(&mut is_playing, true) {
            stream.play()?;
        }
    }
    drop(queue);
    if is_playing {
        finished.recv()?;
    } else {
        // Dropping it would start it for a moment, and wait on a device that may be stalled.
        std::mem::forget(stream);
    }
    Ok(())
}

/// Records to stdout until nobody reads it.
pub fn record() -> Result<()> {
    // X11 shows the talk key even then, and whoever holds it would speak as the owner.
    #[cfg(target_os = "linux")]
    if is_screen_locked().unwrap_or(false) {
        let problem = "the screen is locked, and I do not listen then; unlock it";
        writeln!(io::stdout(), "{problem}")?;
        bail!(problem)
    }
    let (queue, chunks) = mpsc::sync_channel(1024);
    let _stream = announce("microphone", || {
        let device = cpal::default_host().default_input_device();
        let device = device.context("there is none")?;
        let config = device.default_input_config()?;
        let build = match config.sample_format() {
            SampleFormat::I16 => input::<i16>,
            SampleFormat::I32 => input::<i32>,
            _ => input::<f32>,
        };
        let rate = config.sample_rate();
        let stream = build(&device, config.into(), queue)?;
        stream.play()?;
        Ok((stream, rate))
    })?;
    let mut stdout = io::stdout().lock();
    for chunk in chunks {
        stdout.write_all(&chunk)?;
        stdout.flush()?;
    }
    Ok(())
}

/// As the desktop has told logind. For a service, `auto` is the user's desktop session.
#[cfg(target_os = "linux")]
fn is_screen_locked() -> Result<bool> {
    let bus = zbus::blocking::connection::Builder::system()?;
    let reply = (bus.method_timeout(Duration::from_secs(1)).build()?).call_method(
        Some("org.freedesktop.login1"),
        "/org/freedesktop/login1/session/auto",
        Some("org.freedesktop.DBus.Properties"),
        "Get",
        &("org.freedesktop.login1.Session", "LockedHint"),
    )?;
    let hint: zbus::zvariant::OwnedValue = reply.body().deserialize()?;
    Ok(hint.try_into()?)
}

fn announce(device: &str, open: impl FnOnce() -> Result<(Stream, u32)>) -> Result<Stream> {
    ensure!(
        !io::stdin().is_terminal(),
        "magpie starts this program when it needs it; try `magpie chat --voice`"
    );
    match open() {
        Ok((stream, rate)) => {
            writeln!(io::stdout(), "{rate}")?;
            Ok(stream)
        }
        Err(cause) => {
            let problem = format!(
                "the {device} cannot be opened ({cause}); check the default device in your sound \
                 settings"
            );
            writeln!(io::stdout(), "{problem}")?;
            bail!(problem)
        }
    }
}

fn output<T: SizedSample + FromSample<f32>>(
    device: &Device,
    config: StreamConfig,
    chunks: Receiver<Vec<f32>>,
    finish: Sender<()>,
) -> Result<Stream, cpal::Error> {
    let (channels, rate) = (usize::from(config.channels), config.sample_rate);
    let (mut waiting, mut frames_past_end) = (VecDeque::new(), 0);
    let fill = move |buffer: &mut [T], _: &_| {
        let frames = buffer.len() / channels;
        // A device with no clock, such as a file, would take silence as fast as it is offered.
        let patience = Duration::from_secs(frames as u64) / rate / 4;
        while waiting.len() < frames {
            match chunks.recv_timeout(patience) {
                Ok(chunk) => waiting.extend(chunk),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    frames_past_end += frames - waiting.len();
                    break;
                }
            }
        }
        for frame in buffer.chunks_mut(channels) {
            frame.fill(T::from_sample(waiting.pop_front().unwrap_or(0.0)));
        }
        // By now the silence has pushed her last word out of the device's own buffers.
        if frames_past_end > (3 * frames).max(rate as usize / 4) {
            let _ = finish.send(());
        }
    };
    device.build_output_stream(config, fill, exit_if_lost, None)
}

fn input<T: SizedSample>(
    device: &Device,
    config: StreamConfig,
    queue: SyncSender<Vec<u8>>,
) -> Result<Stream, cpal::Error>
where
    f32: FromSample<T>,
{
    let channels = usize::from(config.channels);
    let take = move |buffer: &[T], _: &_| {
        let mono = buffer.chunks(channels).map(|frame| {
            let samples = frame.iter().map(|sample| sample.to_sample::<f32>());
            samples.sum::<f32>() / channels as f32
        });
        let _ = queue.send(mono.flat_map(f32::to_le_bytes).collect());
    };
    device.build_input_stream(config, take, exit_if_lost, None)
}

fn exit_if_lost(error: cpal::Error) {
    let goes_on = matches!(
        error.kind(),
        ErrorKind::Xrun | ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied
    );
    if !goes_on {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
