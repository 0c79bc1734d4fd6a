//! Push to talk: a real key or `magpie talk`, a virtual microphone and speakers, and the owner's DM.

use std::fs;

use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{
    setup::{answering, doctor},
    terminal::tmux::Tmux,
};
use crate::{
    assert_holds,
    harness::{Desktop, Magpie, Room, Wayland, binary, eventually},
    stand_ins::{
        discord::{Message, OWNER, Writes},
        logind::Logind,
        speech::SpeechServer,
    },
};

/// She has a room and a speech server, and is not running yet.
pub struct Talking {
    pub magpie: Magpie,
    pub room: Room,
    pub server: SpeechServer,
}

impl Talking {
    pub async fn with(mut magpie: Magpie) -> Self {
        let server = SpeechServer::start().await;
        for (name, value) in server.variables() {
            magpie.set(name, value);
        }
        let room = Room::around(&mut magpie).await;
        Self {
            magpie,
            room,
            server,
        }
    }

    pub async fn serving(magpie: Magpie) -> Self {
        let mut talking = Self::with(magpie).await;
        talking.magpie = talking.magpie.serving().await;
        talking
    }

    /// Returns the sound that the microphone got.
    pub async fn says(&self, words: &str) -> Vec<u8> {
        self.server.hears(words);
        self.magpie.json(&["talk", "start"]).await;
        let sound = self.room.say(words).await;
        self.magpie.json(&["talk", "stop"]).await;
        sound
    }

    async fn until_she_says(&self, part: &str) {
        let has_said = async || self.server.spoken().iter().any(|it| it.contains(part));
        eventually(part, has_said).await;
    }
}

pub async fn in_the_dm(magpie: &Magpie, part: &str) -> Message {
    magpie.owner().expecting(part).answer_after(0).await
}

async fn until_she_watches(magpie: &Magpie, key: &str) {
    let line = format!("the talk key is {key}");
    eventually(&line, async || magpie.disk_holds("log", &line)).await;
}

/// One test has the real models, since loading them in a debug build is most of its time.
#[tokio::test]
async fn a_key_held_over_a_game_ends_in_a_look_her_voice_and_both_texts_in_the_dm() {
    let mut desktop = Desktop::bare("640x360x24").await;
    let mut magpie = Magpie::new().await.with_local_models().on(&desktop);
    let room = Room::around(&mut magpie).await;
    let keys = magpie.write("keys", "");
    let game = r#"exec stdbuf -oL xev -name Game -geometry 640x360+0+0 -event keyboard > "$0""#;
    desktop.launch("sh", &["-c", game, keys.to_str().unwrap()]);
    desktop.until_shown("Game").await;
    let focus = ["search", "--name", "Game", "windowfocus", "--sync"];
    desktop.run("xdotool", &focus).await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie.json(&["settings", "set", "talk-key", "f9"]).await;
    let magpie = magpie.serving().await;
    until_she_watches(&magpie, "F9").await;
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .then_says("A station.");

    desktop
        .run("xdotool", &["key", "F8", "keydown", "F9"])
        .await;
    eventually("a beep", async || room.beeps() == 1).await;
    room.say("What is on my screen?").await;
    desktop.run("xdotool", &["keyup", "F9"]).await;

    magpie.until(|| room.has_played_her_voice()).await;
    let answer = in_the_dm(&magpie, "ANSWERED VIA").await.content;
    assert_holds!(
        answer,
        "Heard: What is on my screen",
        "A station.",
        "PICTURE OF"
    );
    assert_eq!(magpie.model.pictures_seen(), 1);
    assert_holds!(
        fs::read_to_string(keys).unwrap(),
        "KeyPress",
        "F9)",
        "KeyRelease"
    );
    assert!(room.started("record").len() == 1 && !room.is_running("record"));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn under_sway_magpie_talk_does_the_same_and_the_dm_goes_on_from_there() {
    let mut sway = Wayland::sway().await;
    sway.open("Game", [200, 30, 100], &[]);
    sway.tell_sway("[title=Game] fullscreen enable").await;
    let magpie = sway.magpie().await;
    assert_holds!(magpie.error(&["talk", "start"]).await, "she is not running");
    let talking = Talking::serving(magpie).await;
    let Talking {
        magpie,
        room,
        server,
    } = &talking;
    magpie.owner().says("I am docking").await;
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .then_says("A station.");
    let transcript = server.hears("What is on my scanner?").holds();

    magpie.json(&["talk", "toggle"]).await;
    eventually("a beep", async || room.beeps() == 1).await;
    room.say("What is on my scanner?").await;
    magpie.json(&["talk", "toggle"]).await;
    eventually("a second beep", async || room.beeps() == 2).await;
    eventually("the microphone to close", async || {
        !room.is_running("record")
    })
    .await;
    drop(transcript);

    eventually("her voice", async || room.has_played_her_voice()).await;
    let answer = in_the_dm(magpie, "PICTURE OF").await.content;
    assert_holds!(answer, "Heard: What is on my scanner?", "A station.");
    assert_holds!(magpie.model.last_request().text, "I am docking");
    assert_eq!(magpie.model.pictures_seen(), 1);
    talking.until_she_says("A station.").await;
    assert!(matches!(server.recordings()[..], [1.0..=3.0]));
    magpie.owner().says("and now?").await;
    assert_holds!(
        magpie.model.last_request().text,
        "What is on my scanner?",
        "A station."
    );
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn she_reads_an_offer_out_and_only_the_next_words_can_accept_it() {
    let desktop = Desktop::start().await;
    let talking = Talking::serving(Magpie::new().await.on(&desktop)).await;
    let magpie = &talking.magpie;
    let offers = |words| {
        let turn_on = json!({ "action": "turn_on" });
        magpie.model.calls("offer_screen", turn_on).then_says(words)
    };
    let is_on = async || magpie.json(&["settings"]).await["screen"] == true;

    offers("Gladly.");
    talking.says("Look.").await;
    talking.until_she_says("look at your screen").await;
    talking.says("Take a picture.").await;
    talking.until_she_says("Picture taken.").await;
    assert_eq!(magpie.files("data/captures").len(), 2);
    magpie.model.says("Yes to what?");
    talking.says("Yes.").await;
    talking.until_she_says("Yes to what?").await;
    assert!(!is_on().await);

    offers("Once more.");
    talking.says("Look.").await;
    in_the_dm(magpie, "Once more.").await;
    let has_buttons = || {
        let mut answers = magpie.owner().answers().into_iter();
        answers
            .any(|it| it.content.contains("Once more.\n-# ANSWERED") && it.controls().count() > 0)
    };
    eventually("the offer", async || has_buttons()).await;
    talking.says("Yes, please.").await;

    talking.until_she_says("Screen pictures are on.").await;
    assert!(is_on().await);
    eventually("its button to go", async || !has_buttons()).await;

    magpie.json(&["settings", "set", "screen", "off"]).await;
    offers("Once more.");
    talking.says("Look.").await;
    eventually("the offer", async || has_buttons()).await;
    magpie.owner().writes("yes").send();
    eventually("a typed yes to count too", is_on).await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn her_first_sentence_waits_neither_for_the_rest_nor_for_discord_and_a_press_stops_her() {
    let talking = Talking::serving(Magpie::new().await).await;
    let Talking {
        magpie,
        room,
        server,
    } = &talking;
    magpie.discord.stall(Writes::All);
    let _midway = magpie.model.holds_midway("Once upon a time. ", "The end.");

    talking.says("A story.").await;
    eventually("her voice", async || room.has_played_her_voice()).await;
    let first_voice = room.started("play").remove(0);
    assert!(Room::is_alive(&first_voice));
    magpie.model.says("A wren.");
    talking.says("No, a bird.").await;

    talking.until_she_says("A wren.").await;
    assert!(!Room::is_alive(&first_voice));
    assert_eq!(server.spoken(), ["Once upon a time.", "A wren."]);
    magpie.discord.fail_no_more_writes();
    let second = in_the_dm(magpie, "A wren.").await;
    let first = in_the_dm(magpie, "Stopped.").await;
    assert_holds!(first.content, "Heard: A story.");
    assert!(first.id < second.id);
}

#[tokio::test]
async fn two_quick_presses_make_one_question_and_a_stop_needs_no_answer() {
    let talking = Talking::serving(Magpie::new().await).await;
    let Talking { magpie, server, .. } = &talking;
    let _midway = magpie.model.holds_midway("Once upon a time. ", "The end.");
    let transcript = server.holds();

    talking.says("A story").await;
    talking.says("about a wren.").await;
    drop(transcript);
    talking.until_she_says("Once upon a time.").await;
    assert_holds!(magpie.model.last_request().text, "A story about a wren.");
    talking.says("Stop.").await;
    in_the_dm(magpie, "Stopped.").await;
    let is_quiet = async || !talking.room.is_running("play");
    eventually("her to be quiet", is_quiet).await;

    assert_eq!(server.recordings().len(), 3);
    assert_eq!(server.spoken(), ["Once upon a time."]);
}

#[tokio::test]
async fn the_microphone_closes_after_a_minute_and_a_failure_is_spoken() {
    let talking = Talking::serving(Magpie::new().await).await;
    let Talking {
        magpie,
        room,
        server,
    } = &talking;
    server.hears("On and on.");
    magpie.model.fails(401, None);

    magpie.json(&["talk", "start"]).await;
    for _ in 0..60 {
        room.hum_one_second().await;
    }

    talking.until_she_says("a minute at most").await;
    talking.until_she_says("key").await;
    assert!(!room.is_running("record") && matches!(server.recordings()[..], [59.9..=60.1]));
    assert_holds!(in_the_dm(magpie, "key").await.content, "Heard: On and on.");

    magpie.write(".asoundrc", "pcm.!default { type missing }");
    magpie.json(&["talk", "start"]).await;
    in_the_dm(magpie, "microphone cannot be opened").await;
    in_the_dm(magpie, "speakers cannot be opened").await;
}

#[tokio::test]
async fn a_new_key_holds_at_once_and_no_watcher_outlives_her() {
    let desktop = Desktop::bare("640x360x24").await;
    let mut talking = Talking::serving(Magpie::new().await.on(&desktop)).await;
    let Talking {
        magpie,
        room,
        server,
    } = &mut talking;
    assert_eq!(magpie.json(&["settings"]).await["talk-key"], json!(null));
    assert_holds!(magpie.json(&["privacy"]).await, "I watch no key");
    let refusal = magpie.error(&["settings", "set", "talk-key", "on"]).await;
    assert_holds!(refusal, "such as F9");
    assert!(room.started("key").is_empty());

    magpie
        .json(&["settings", "set", "talk-key", "mouse 4"])
        .await;
    until_she_watches(magpie, "Mouse4").await;
    assert_holds!(
        magpie.json(&["privacy"]).await,
        "Push to talk",
        "while you hold Mouse4"
    );
    server.hears("Hello.");
    desktop
        .run("xdotool", &["click", "9", "mousedown", "8"])
        .await;
    room.say("Hello.").await;
    // The button is still down.
    magpie.json(&["settings", "set", "talk-key", "off"]).await;
    in_the_dm(magpie, "Heard: Hello.").await;
    eventually("the watch to end", async || !room.is_running("key")).await;
    assert_eq!(room.started("record").len(), 1);

    magpie
        .json(&["settings", "set", "talk-key", "right-ctrl"])
        .await;
    until_she_watches(magpie, "RightCtrl").await;
    magpie.kill().await;
    eventually("the watcher to end", async || !room.is_running("key")).await;
}

#[tokio::test]
async fn a_tap_only_stops_her() {
    let desktop = Desktop::bare("640x360x24").await;
    let magpie = Magpie::new().await.on(&desktop);
    magpie.json(&["settings", "set", "talk-key", "F9"]).await;
    let talking = Talking::serving(magpie).await;
    let Talking {
        magpie,
        room,
        server,
    } = &talking;
    until_she_watches(magpie, "F9").await;
    let _midway = magpie.model.holds_midway("Once upon a time. ", "The end.");
    talking.says("A story.").await;
    talking.until_she_says("Once upon a time.").await;

    desktop.run("xdotool", &["key", "--delay", "0", "F9"]).await;

    in_the_dm(magpie, "Stopped.").await;
    let is_quiet = async || !room.is_running("play") && !room.is_running("record");
    eventually("her to be quiet", is_quiet).await;
    assert_eq!(server.spoken(), ["Once upon a time."]);
    assert_eq!(server.recordings().len(), 1);
}

#[tokio::test]
async fn she_does_not_listen_at_a_locked_screen() {
    let talking = Talking::serving(Magpie::new().await).await;
    let Talking { magpie, server, .. } = &talking;
    let logind = Logind::locked(&magpie.path("system-bus")).await;

    magpie.json(&["talk", "start"]).await;

    talking.until_she_says("The screen is locked").await;
    in_the_dm(magpie, "The screen is locked").await;
    assert!(server.recordings().is_empty());
    logind.unlock();
    talking.says("Hello.").await;
    in_the_dm(magpie, "Heard: Hello.").await;
}

#[tokio::test]
async fn she_says_once_that_the_dm_is_closed() {
    let talking = Talking::serving(Magpie::new().await).await;
    let Talking { magpie, server, .. } = &talking;
    magpie.discord.close_dms(OWNER);

    for bird in ["A wren.", "A jay.", "A crow."] {
        magpie.model.says(bird);
        talking.says("Name a bird.").await;
        talking.until_she_says(bird).await;
    }

    let spoken = server.spoken();
    let told = spoken
        .iter()
        .filter(|it| it.contains("did not reach your DM"));
    assert_eq!(told.count(), 1, "{spoken:?}");
}

#[tokio::test]
async fn a_restart_obeys_no_old_order_and_keeps_the_spoken_conversation() {
    let mut talking = Talking::serving(Magpie::new().await).await;
    talking.magpie.model.says("A wren.");
    talking.says("Name a bird.").await;
    in_the_dm(&talking.magpie, "ANSWERED VIA").await;
    talking.magpie.kill().await;
    let orders = fs::read_to_string(talking.magpie.path("data/talk.orders")).unwrap();
    talking.magpie.write("data/talk.orders", orders + "[");

    talking.magpie.restart().await;

    let Talking { magpie, room, .. } = &talking;
    // A change makes her read the file.
    magpie.json(&["settings", "set", "talk-key", "off"]).await;
    magpie.owner().says("and now?").await;
    assert_holds!(magpie.model.last_request().text, "Name a bird.", "A wren.");
    assert_eq!(room.started("record").len(), 1);
}

#[tokio::test]
async fn a_chat_answers_aloud_in_its_own_conversation_unless_the_bot_runs() {
    let mut talking = Talking::with(Magpie::new().await).await;
    let tmux = Tmux::start(&talking.magpie, (80, 24), &[]).await;
    talking
        .magpie
        .model
        .says("A wren.")
        .says("In text.")
        .says("A jay.");

    talking.says("Name a bird.").await;
    assert_holds!(tmux.settles_on("A wren.").await, "♪ Name a bird.");
    talking.until_she_says("A wren.").await;
    tmux.sends("and typed?");
    tmux.settles_on("In text.").await;
    talking.magpie.restart().await;
    talking.says("Another.").await;

    in_the_dm(&talking.magpie, "A jay.").await;
    talking.until_she_says("A jay.").await;
    assert_eq!(talking.server.spoken(), ["A wren.", "A jay."]);
    assert_eq!(talking.room.started("record").len(), 2);
}

#[tokio::test]
async fn a_chat_in_a_pipe_listens_too() {
    let talking = Talking::with(Magpie::new().await).await;
    let magpie = &talking.magpie;
    let mut chat = magpie.command(binary());
    let piped = std::process::Stdio::piped;
    chat.arg("chat")
        .stdin(piped())
        .stdout(piped())
        .stderr(piped());
    let chat = chat.spawn().unwrap();
    let is_there = async || magpie.run(&["talk", "stop"], "").await.succeeded;
    eventually("the chat", is_there).await;
    magpie.model.says("A wren.");

    talking.says("Name a bird.").await;

    talking.until_she_says("A wren.").await;
    let ended = chat.wait_with_output().await.unwrap();
    assert_holds!(String::from_utf8_lossy(&ended.stdout), "A wren.");
    assert_holds!(
        String::from_utf8_lossy(&ended.stderr),
        "Heard: Name a bird."
    );
}

#[tokio::test]
async fn set_up_has_the_owner_press_the_key_and_doctor_names_the_part_that_fails() {
    let desktop = Desktop::bare("640x360x24").await;
    let Talking {
        mut magpie, room, ..
    } = Talking::with(Magpie::new().await.on(&desktop)).await;
    let address = magpie.model.url();
    let steps = [
        ("Another server", "\r"),
        (&address, "\r"),
        ("API key", "\r"),
        ("Model name", "\r"),
        ("Bot token", "\r"),
        ("Choose a key?", "y"),
        ("Press the key", ""),
    ];
    let mut given_up = steps;
    given_up[6].1 = "\x03";
    let (mut terminal, _) = answering(&magpie, "setup", &given_up).await;
    desktop.run("xdotool", &["key", "ctrl+c"]).await;
    assert!(terminal.wait().await.unwrap().success());
    assert_eq!(magpie.json(&["settings"]).await["talk-key"], json!(null));

    let (mut terminal, _) = answering(&magpie, "setup", &steps).await;
    desktop.run("xdotool", &["key", "Return", "Pause"]).await;
    assert!(terminal.wait().await.unwrap().success());
    assert_eq!(magpie.json(&["settings"]).await["talk-key"], "Pause");

    magpie.write("voice", [1; 8000]);
    let devices = fs::read_to_string(magpie.path(".asoundrc")).unwrap();
    magpie.write(".asoundrc", devices.replace("\"microphone\"", "\"voice\""));
    let (_, report) = doctor(&magpie).await;
    assert_holds!(report, "talk key ok: Pause", "microphone ok", "speakers ok");
    assert_eq!(room.beeps(), 1);
    let (mut terminal, _) = answering(&magpie, "doctor", &[("Tap Pause", "")]).await;
    desktop.run("xdotool", &["key", "Pause"]).await;
    let mut shown = String::new();
    let screen = terminal.stdout.as_mut().unwrap();
    screen.read_to_string(&mut shown).await.unwrap();
    assert_holds!(shown, "Pause works");

    magpie.write(
        ".asoundrc",
        devices.replace("\"microphone\"", "\"/dev/zero\""),
    );
    let (passed, report) = doctor(&magpie).await;
    assert_holds!(
        report,
        "microphone fail: the microphone sends only silence",
        "speakers ok"
    );
    assert!(!passed);

    magpie.write(".asoundrc", "pcm.!default { type missing }");
    magpie.set("DISPLAY", "");
    assert_holds!(
        doctor(&magpie).await.1,
        "talk key fail: no key can be watched",
        "microphone fail: the microphone cannot be opened",
        "speakers fail: the speakers cannot be opened"
    );
}
