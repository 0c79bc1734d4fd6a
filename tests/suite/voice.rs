//! Voice messages on Discord. Recordings are made by espeak-ng and libopus, and hers are read back
//! by libopus. The first run downloads Whisper and a voice.

mod dictation;
mod lines;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Chatter, Desktop, Magpie,
        sounds::{made_by, spoken},
    },
    stand_ins::{
        discord::{GENERAL, Message, OWNER, Post, State, dm},
        speech::{self, SECONDS_A_SENTENCE, SpeechServer},
    },
};

/// Two seconds of 16-bit stereo, whose samples come from their index.
fn generated(sample: impl FnMut(u32) -> i16) -> Vec<u8> {
    let samples = (0..96_000).map(sample).flat_map(|sample| [sample; 2]);
    let raw: Vec<u8> = samples.flat_map(i16::to_le_bytes).collect();
    made_by("opusenc --raw in out", "", &raw)
}

/// For the stand-in server, which hears what it is told to.
fn says_aloud(chatter: &Chatter) -> Post {
    chatter.person.records(&spoken("something"), 1.0)
}

async fn voice_after(magpie: &Magpie, channel: u64, message: u64) -> Message {
    let is_it = |answer: &Message| answer.id > message && answer.is_voice();
    let find = |state: &State| state.bot_messages(channel).into_iter().find(is_it);
    magpie.discord.wait_for("a voice message", find).await
}

async fn with_speech_server() -> (Magpie, SpeechServer) {
    let (mut magpie, server) = (Magpie::new().await, SpeechServer::start().await);
    for (name, value) in server.variables() {
        magpie.set(name, value);
    }
    (magpie, server)
}

async fn answering_everything(magpie: Magpie) -> Magpie {
    magpie
        .json(&["settings", "set", "channels", &GENERAL.to_string()])
        .await;
    magpie.serving().await
}

fn name_voice(magpie: &Magpie, name: &str) {
    let soul = format!("# Magpie\n\nA bird.\n\n## Voice and lines\n\nvoice: {name}\n");
    magpie.write("data/persona/SOUL.md", soul);
}

async fn doctor_on_voice(magpie: &Magpie) -> Value {
    let ran = magpie.run(&["doctor", "--json"], "").await;
    let checks: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    checks
        .into_iter()
        .find(|check| check["name"] == "voice")
        .unwrap()
}

/// One test, since loading Whisper in a debug build is most of its time.
#[tokio::test]
async fn the_real_models_understand_a_question_an_order_and_her_own_voice() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new()
        .await
        .with_local_models()
        .on(&desktop)
        .serving()
        .await;
    let owner = magpie.owner();

    let words = |text: &str| {
        let heard = text
            .lines()
            .next()
            .unwrap()
            .trim_start_matches("-# Heard: ");
        heard
            .to_lowercase()
            .replace(|c: char| c.is_ascii_punctuation(), "")
    };

    let question = "What is the tallest mountain in the world?";
    let answer = "[warm] The answer is **Mount Everest**, of course. 🏔️";
    magpie.model.says(answer);
    let asked = owner.person.records(&spoken(question), 2.2).send();

    assert_eq!(
        words(&owner.answer_after(asked).await.content),
        words(question)
    );

    // Piper never says a sentence twice in the same way, so a word or a whole take may be misheard.
    let (mut last, mut takes) = (asked, Vec::new());
    let is_understood = |heard: &String| {
        let said = "the answer is mount everest of course".split(' ');
        said.filter(|word| !heard.contains(word)).count() <= 1
    };
    while !takes.iter().any(is_understood) {
        assert!(takes.len() < 3, "{takes:?}");
        let reply = voice_after(&magpie, dm(OWNER), last).await;
        magpie.model.says(answer);
        last = owner
            .person
            .records(&reply.attachments[0].bytes, 3.0)
            .send();
        takes.push(words(&owner.answer_after(last).await.content));
    }

    let order = owner.person.records(&spoken("take a picture"), 1.1).send();
    magpie
        .owner()
        .expecting("Picture taken.")
        .answer_after(order)
        .await;
    assert_eq!(magpie.files("data/captures").len(), 2);

    let mut state = 1u32;
    let knocks = generated(|index| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) as i16 / if index % 30_000 < 5000 { 4 } else { 400 }
    });
    let noise = owner.person.records(&knocks, 2.0).send();
    magpie
        .owner()
        .expecting("I heard nothing")
        .answer_after(noise)
        .await;
    assert_eq!(magpie.model.requests().len(), 1 + takes.len());
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_voice_message_is_answered_in_text_and_aloud_with_her_tool_lines() {
    let (magpie, server) = with_speech_server().await;
    let magpie = magpie.serving().await;
    let soul = "# Magpie\n\n## Voice and lines\nvoice: coral\nrecall_image.before: Digging.\nrecall_image.failure: No luck.";
    magpie.write("data/persona/SOUL.md", soul);
    server.hears("Find my *heron*.");
    magpie
        .model
        .calls("recall_image", json!({ "query": "heron" }));
    magpie
        .model
        .then_says("[sorry] I have **none**. See https://a.example/x\n```\ncode\n```");

    let asked = says_aloud(&magpie.owner()).send();

    let voice = voice_after(&magpie, dm(OWNER), asked).await;
    let text = &magpie.owner().answers()[0].content;
    assert_holds!(text, "-# Heard: Find my \\*heron\\*.\n", "I have **none**.");
    assert_holds!(magpie.model.last_request().text, "Find my *heron*.");
    assert_eq!(
        server.spoken(),
        ["Digging.", "No luck.", "I have none.", "See"]
    );
    assert_eq!(server.last_voice(), "coral");

    let file = &voice.attachments[0];
    let script = "opusinfo in >info; ! grep WARNING info || exit 1; opusdec --no-dither in out";
    let decoded = made_by(script, "", &file.bytes);
    let samples = decoded
        .as_chunks()
        .0
        .iter()
        .map(|&pair| i16::from_le_bytes(pair));
    let seconds = samples.len() as f64 / 48_000.0;
    let sentences_and_pauses = 4.0 * f64::from(SECONDS_A_SENTENCE) + 3.0 * 0.2;
    assert!((seconds - sentences_and_pauses).abs() < 0.001);
    assert!((seconds - file.duration_secs.unwrap()).abs() < 0.001);
    assert!((6000..12_000).contains(&samples.max().unwrap()));
    let waveform = BASE64_STANDARD
        .decode(file.waveform.as_ref().unwrap())
        .unwrap();
    let bars = waveform
        .iter()
        .map(|&bar| if bar > 128 { '|' } else { '.' });
    assert_eq!(String::from_iter(bars), "||..||..||..||");

    magpie.owner().says("And typed?").await;
    magpie.owner().says("Typed again.").await;
    assert_eq!(server.spoken().len(), 4);
    let privacy = magpie.json(&["privacy"]).await;
    assert_holds!(
        privacy["leaves"],
        "Recordings of your voice",
        "The sound of shared recordings and videos",
        "some frames of a video",
        "her spoken answers"
    );
    assert_holds!(
        privacy["recent"],
        "a recording to transcribe",
        "a sentence to speak"
    );
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn speech_keeps_its_place_in_line_but_stop_looking_does_not_wait() {
    let (magpie, server) = with_speech_server().await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    let magpie = magpie.serving().await;
    let owner = magpie.owner();
    let turn = magpie.model.holds();
    owner.person.says("first");
    magpie.model.wait_for_requests(1).await;

    server.hears("Stop looking at my screen.");
    let order = says_aloud(&owner).send();
    magpie
        .owner()
        .expecting("pictures are off")
        .answer_after(order)
        .await;

    let transcription = server.hears("second").holds();
    says_aloud(&owner).send();
    owner.person.says("third");
    turn.release();
    owner.answer_after(order).await;
    drop(transcription);
    magpie.model.wait_for_requests(3).await;
    let requests = magpie.model.requests();
    assert!(requests[1].text.contains("second") && !requests[1].text.contains("third"));
}

#[tokio::test]
async fn a_slowly_transcribed_order_does_not_undo_a_later_one() {
    let (magpie, server) = with_speech_server().await;
    let magpie = magpie.serving().await;
    let transcription = server.hears("Turn on screen pictures.").holds();

    let order = says_aloud(&magpie.owner()).send();
    let off = magpie.owner().expecting("pictures are off");
    off.says("stop looking at my screen").await;
    drop(transcription);

    magpie
        .owner()
        .expecting("I left them")
        .answer_after(order)
        .await;
    assert_holds!(
        magpie.json(&["privacy"]).await["stays"],
        "that setting is off"
    );
}

#[tokio::test]
async fn only_the_owners_own_recording_is_an_order() {
    let (magpie, server) = with_speech_server().await;
    let magpie = answering_everything(magpie).await;
    let (owner, guest) = (magpie.owner_in_channel(), magpie.guest());
    for _ in 0..3 {
        server.hears("Turn on screen pictures.");
    }

    let recording = says_aloud(&guest).send();
    guest.answer_after(recording).await;
    let reply = owner.writes("").replying_to(recording).send();
    owner.answer_after(reply).await;
    let forward = magpie.owner().person.forwards(recording);
    magpie.owner().answer_after(forward).await;

    assert_eq!(magpie.model.requests().len(), 3);
    let forwarded = magpie.model.last_request().text;
    assert_holds!(
        forwarded,
        "transcript of a voice message",
        "Turn on screen pictures."
    );
    assert_holds!(
        magpie.json(&["privacy"]).await["stays"],
        "that setting is off"
    );
    assert_eq!(server.spoken().len(), 1);
}

#[tokio::test]
async fn a_recording_that_is_not_for_her_or_over_a_guests_limit_is_never_heard() {
    let (magpie, server) = with_speech_server().await;
    magpie.json(&["settings", "set", "guest-rate", "1"]).await;
    let magpie = magpie.serving().await;

    says_aloud(&magpie.guest()).send();
    let answer = magpie.guest().says("hello").await;
    let over = says_aloud(&magpie.guest()).replying_to(answer.id).send();

    magpie
        .guest()
        .expecting("reached the limit")
        .answer_after(over)
        .await;
    assert!(server.recordings().is_empty());
}

#[tokio::test]
async fn a_private_turn_is_spoken_in_the_dm_and_not_in_the_channel() {
    let (desktop, (magpie, server)) = tokio::join!(Desktop::start(), with_speech_server());
    magpie.json(&["settings", "set", "screen", "on"]).await;
    let magpie = answering_everything(magpie.on(&desktop)).await;
    server.hears("What is on my screen?");
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .calls("look_at_screen", json!({}));
    magpie.model.then_says("Your bank ledger.");

    let asked = says_aloud(&magpie.owner_in_channel()).send();

    voice_after(&magpie, dm(OWNER), asked).await;
    assert_eq!(server.spoken().last().unwrap(), "Your bank ledger.");
    assert_holds!(
        magpie.owner().answers()[0].content,
        "Heard: What is on my screen?"
    );
    let [in_channel] = &magpie.guest().answers()[..] else {
        panic!("the channel has more than its one line");
    };
    assert!(in_channel.content.contains("in your DM") && !in_channel.is_voice());
}

#[tokio::test]
async fn a_failure_to_speak_costs_only_the_audio_and_says_why() {
    let (magpie, server) = with_speech_server().await;
    let magpie = answering_everything(magpie).await;
    let excuse = async |chatter: Chatter| {
        server.hears("Hello.");
        let asked = says_aloud(&chatter).send();
        chatter.answer_after(asked).await;
        let excused = chatter.expecting("No voice message");
        excused.answer_after(asked).await.content
    };

    magpie.discord.forbid_voice_messages(GENERAL);
    assert_holds!(excuse(magpie.guest()).await, "Send Voice Messages");
    server.loses_its_voice();
    assert_holds!(
        excuse(magpie.owner()).await,
        "503",
        "MAGPIE_SPEECH_TTS_MODEL"
    );
    let to_guest = excuse(magpie.guest()).await;
    assert!(to_guest.contains("magpie doctor") && !to_guest.contains("127.0.0.1"));
}

#[tokio::test]
async fn a_long_answer_is_read_only_in_part() {
    let (magpie, server) = with_speech_server().await;
    let magpie = magpie.serving().await;
    server.hears("Go on.");
    magpie
        .model
        .says(&format!("{}end. ", "word ".repeat(45)).repeat(20));

    voice_after(&magpie, dm(OWNER), says_aloud(&magpie.owner()).send()).await;

    assert_eq!(server.spoken()[8..], ["The rest is in the text."]);
}

#[tokio::test]
async fn a_recording_with_no_words_to_find_is_explained_without_a_model() {
    // With local models off, any of these that reached Whisper would be told so instead.
    let magpie = Magpie::start().await;
    let hum = generated(|index| ((index as f32 / 30.0).sin() * 9000.0) as i16);

    for (recording, seconds, explanation) in [
        (generated(|_| 0), 2.0, "I heard nothing"),
        (hum, 2.0, "I heard nothing"),
        (spoken("hello"), 301.0, "over 5 minutes"),
        (b"ID3 and so on".to_vec(), 1.0, "not Opus"),
        (Vec::new(), 1.0, "not Opus"),
        (spoken("hello"), 1.0, "MAGPIE_LOCAL_MODELS"),
    ] {
        let owner = magpie.owner().expecting(explanation);
        owner
            .answer_after(owner.person.records(&recording, seconds).send())
            .await;
    }
    assert!(magpie.model.requests().is_empty());
}

#[tokio::test]
async fn a_missing_phonemiser_or_voice_is_named_and_the_text_still_arrives() {
    let (mut magpie, server) = with_speech_server().await;
    magpie.set("MAGPIE_SPEECH_TTS_MODEL", "");
    magpie.set("MAGPIE_LOCAL_MODELS", "weights");
    magpie.set("MAGPIE_ESPEAK", "absent");
    magpie.write("data/outside.onnx", "not in the folder of voices");
    magpie.write("data/voices/mine.onnx", "it has no settings beside it");
    let magpie = magpie.serving().await;

    for (voice, cause) in [
        ("en_US-john-medium", "MAGPIE_ESPEAK"),
        ("../outside", "there is no voice"),
        ("mine", "mine.onnx.json"),
    ] {
        name_voice(&magpie, voice);
        server.hears("Hello.");
        let asked = says_aloud(&magpie.owner()).send();
        magpie.owner().answer_after(asked).await;
        magpie.owner().expecting(cause).answer_after(asked).await;
    }
}

#[tokio::test]
async fn doctor_tries_a_speech_server_and_downloads_no_model() {
    let (mut magpie, server) = with_speech_server().await;
    server.hears("");
    assert_eq!(doctor_on_voice(&magpie).await["status"], "ok");

    magpie.set("MAGPIE_SPEECH_KEY", format!("{}-old", speech::KEY));
    let refused = doctor_on_voice(&magpie).await;
    assert_holds!(refused, "warn", "MAGPIE_SPEECH_KEY");
    assert!(!refused.to_string().contains(speech::KEY));

    magpie.set("MAGPIE_SPEECH_STT_MODEL", "");
    magpie.set("MAGPIE_SPEECH_TTS_MODEL", "");
    assert_holds!(magpie.error(&["privacy"]).await, "MAGPIE_SPEECH_STT_MODEL");

    magpie.set("MAGPIE_SPEECH_URL", "");
    magpie.set("MAGPIE_LOCAL_MODELS", "");
    magpie.set("HF_ENDPOINT", magpie.providers.origin());
    assert_holds!(
        doctor_on_voice(&magpie).await,
        "ok",
        "whisper-small (966 MB)",
        "(63 MB)"
    );
    assert!(magpie.files(".cache").is_empty());
}
