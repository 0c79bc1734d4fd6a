//! A microphone and speakers for her, through real cpal and ALSA, whose devices here are named pipes.

use std::{
    fs::{self, File},
    io::{Cursor, Read, Write},
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use super::{Magpie, binary, sounds::made_by};

const DEVICES: &str = r#"pcm.!default {
    type asym
    playback.pcm { type file; slave.pcm { type null }; format raw; file "speakers" }
    capture.pcm { type file; slave.pcm { type null }; file "/dev/null"; infile "microphone" }
}"#;
/// cpal picks stereo floats at this rate when a device takes anything.
const RATE: usize = 48_000;
const FRAME_BYTES: usize = 8;
/// ALSA reads half of this at a time, and pads a shorter read.
const TEN_MILLISECONDS: usize = RATE / 100 * FRAME_BYTES;
/// A beep is quieter than this, and her voice is louder.
const VOICE: f32 = 0.2;
const BEEP_FRAMES: usize = RATE * 8 / 100;

pub struct Room {
    microphone: File,
    /// Her worker notes the order and the process id of each start there.
    starts: std::path::PathBuf,
    played: Arc<Played>,
}

/// Counts of frames.
#[derive(Default)]
struct Played {
    audible: AtomicUsize,
    voice: AtomicUsize,
}

impl Room {
    pub async fn around(magpie: &mut Magpie) -> Self {
        magpie.write(".asoundrc", DEVICES);
        let mut mkfifo = magpie.command("mkfifo");
        let made = mkfifo.args(["microphone", "speakers"]).status().await;
        assert!(made.unwrap().success());
        let both_ends = File::options().read(true).write(true).clone();
        let [microphone, speakers] =
            ["microphone", "speakers"].map(|name| both_ends.open(magpie.path(name)).unwrap());
        let played = Arc::new(Played::default());
        let counts = Arc::clone(&played);
        std::thread::spawn(move || counts.follow(speakers));

        let real = binary().with_file_name("magpie-capture");
        let script = format!(
            "#!/bin/sh\necho \"$1 $$\" >> starts\nexec '{}' \"$@\"",
            real.display()
        );
        let worker = magpie.write("worker", script);
        fs::set_permissions(&worker, fs::Permissions::from_mode(0o755)).unwrap();
        magpie.set("MAGPIE_CAPTURE_WORKER", worker.display());
        Self {
            microphone,
            starts: magpie.write("starts", ""),
            played,
        }
    }

    /// Speaks into the microphone at the pace of real sound, and returns the bytes that it got.
    pub async fn say(&self, text: &str) -> Vec<u8> {
        let wav = made_by(r#"espeak-ng -w out "$1""#, text, b"");
        let mut wav = hound::WavReader::new(Cursor::new(wav)).unwrap();
        let rate = wav.spec().sample_rate as usize;
        let samples = Vec::from_iter(wav.samples::<i16>().flatten());
        let frames = (0..samples.len() * RATE / rate).map(|at| samples[at * rate / RATE]);
        let frames = frames.flat_map(|sample| [f32::from(sample) / 32768.0; 2]);
        let mut bytes = Vec::from_iter(frames.flat_map(f32::to_le_bytes));
        let stretches = bytes.len() / TEN_MILLISECONDS + 50;
        bytes.resize(stretches * TEN_MILLISECONDS, 0);
        self.feed(bytes.clone(), Duration::from_millis(10)).await;
        bytes
    }

    /// Feeds the microphone far faster than real sound.
    pub async fn hum_one_second(&self) {
        let samples = (0..RATE * 2).map(|at| (at as f32 / 40.0).sin() / 2.0);
        let bytes = samples.flat_map(f32::to_le_bytes).collect();
        self.feed(bytes, Duration::ZERO).await;
    }

    async fn feed(&self, bytes: Vec<u8>, pause: Duration) {
        let (mut microphone, (done, fed)) = (
            self.microphone.try_clone().unwrap(),
            tokio::sync::oneshot::channel(),
        );
        // It blocks for good if she never listens, which a thread of the runtime must not.
        std::thread::spawn(move || {
            for stretch in bytes.chunks(TEN_MILLISECONDS) {
                microphone.write_all(stretch).unwrap();
                std::thread::sleep(pause);
            }
            let _ = done.send(());
        });
        let fed = tokio::time::timeout(Duration::from_secs(60), fed).await;
        fed.expect("the microphone is not open").unwrap();
    }

    /// It holds only until she has spoken.
    pub fn beeps(&self) -> usize {
        (self.played.audible.load(Ordering::Relaxed) + BEEP_FRAMES / 10) / BEEP_FRAMES
    }

    pub fn has_played_her_voice(&self) -> bool {
        self.played.voice.load(Ordering::Relaxed) > 0
    }

    /// The process id of each worker that was started to `play`, `record` or watch a `key`.
    pub fn started(&self, order: &str) -> Vec<String> {
        let starts = fs::read_to_string(&self.starts).unwrap();
        let ids = starts.lines().filter_map(|line| line.strip_prefix(order));
        ids.map(|id| id.trim().to_owned()).collect()
    }

    pub fn is_running(&self, order: &str) -> bool {
        self.started(order).iter().any(|id| Self::is_alive(id))
    }

    pub fn is_alive(process: &str) -> bool {
        fs::read_link(format!("/proc/{process}/exe")).is_ok()
    }
}

impl Played {
    fn follow(&self, mut speakers: File) {
        let mut stretch = [0; TEN_MILLISECONDS / 2];
        while speakers.read_exact(&mut stretch).is_ok() {
            if stretch == [0; TEN_MILLISECONDS / 2] {
                continue;
            }
            for &left in stretch.as_chunks().0.iter().step_by(2) {
                let level = f32::from_le_bytes(left).abs();
                self.audible
                    .fetch_add(usize::from(level > 0.0), Ordering::Relaxed);
                self.voice
                    .fetch_add(usize::from(level > VOICE), Ordering::Relaxed);
            }
        }
    }
}
