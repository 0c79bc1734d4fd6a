//! The real Whisper listens to a microphone, which is a named pipe behind real cpal and ALSA.

#![cfg(all(target_os = "linux", feature = "capture"))]

use std::{
    fs::{self, File},
    process::Stdio,
};

use tokio::io::AsyncWriteExt;

use super::with_speech_server;
use crate::{
    assert_holds,
    harness::{
        binary, inference_worker_of, signal,
        sounds::{made_by, spoken},
    },
};

/// Of stereo floats at 48 kHz.
const BYTES_A_SECOND: usize = 48_000 * 2 * 4;
const DEVICES: &str = r#"pcm.!default {
    type asym
    playback.pcm { type null }
    capture.pcm { type file; slave.pcm { type null }; file "/dev/null"; infile "microphone" }
}"#;

/// The words, and then silence up to this many seconds.
fn said(words: &str, seconds: usize) -> Vec<u8> {
    let script = "opusdec --rate 48000 --float --force-stereo in out";
    let mut sound = made_by(script, "", &spoken(words));
    sound.resize(seconds * BYTES_A_SECOND, 0);
    sound
}

#[tokio::test]
async fn a_draft_is_the_transcript_only_if_nothing_was_said_after_it() {
    let (magpie, _server) = with_speech_server().await;
    let mut magpie = magpie.with_local_models();
    magpie.set("MAGPIE_SPEECH_STT_MODEL", "");
    magpie.write(".asoundrc", DEVICES);
    magpie
        .command("mkfifo")
        .arg("microphone")
        .status()
        .await
        .unwrap();
    let both_ends = File::options().read(true).write(true).clone();
    let mut microphone = tokio::fs::File::from(both_ends.open(magpie.path("microphone")).unwrap());
    let mut chat = magpie.command(binary());
    chat.args(["chat", "--voice"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    chat.stderr(File::create(magpie.path("said")).unwrap());
    let mut chat = chat.kill_on_drop(true).spawn().unwrap();
    let mut keys = chat.stdin.take().unwrap();
    let lines_with = |text: &str| {
        let log = fs::read_to_string(magpie.path("said")).unwrap();
        Vec::from_iter(
            log.lines()
                .filter(|line| line.contains(text))
                .map(str::to_lowercase),
        )
    };

    // Seven seconds are more than the worker can queue, so their start has reached her.
    let question = said("What time is it?", 7);
    // Whisper hears half a minute at a time.
    let late_question = [vec![0; 29 * BYTES_A_SECOND], question.clone()].concat();
    let endings = [vec![0; 7 * BYTES_A_SECOND], question, late_question];
    for (round, ending) in endings.iter().enumerate() {
        keys.write_all(b"\n").await.unwrap();
        magpie
            .until(|| lines_with("Listening.").len() > round)
            .await;
        microphone
            .write_all(&said("Hello, how are you?", 2))
            .await
            .unwrap();
        magpie
            .until(|| lines_with("made a draft").len() > round)
            .await;
        // The worker dies under a draft of the second ending.
        let worker = (round == 1).then(|| inference_worker_of(&chat).unwrap());
        worker.iter().for_each(|it| signal("-STOP", it));
        microphone.write_all(ending).await.unwrap();
        microphone.flush().await.unwrap();
        if let Some(worker) = worker {
            signal("-KILL", &worker);
            let threads =
                || fs::read_dir(format!("/proc/{worker}/task")).map_or(0, Iterator::count);
            magpie.until(|| threads() <= 1).await;
        }
        keys.write_all(b"\n").await.unwrap();
        magpie.until(|| lines_with("Heard: ").len() > round).await;
        assert!(round > 0 || lines_with("made a draft").len() == 1);
    }

    let heard = lines_with("Heard: ");
    assert_holds!(heard[0], "how are you");
    assert_holds!(heard[1], "how are you", "what time is it");
    assert_holds!(heard[2], "how are you", "what time is it");
}
