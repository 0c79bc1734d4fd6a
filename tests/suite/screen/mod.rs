//! Looking at the screen and saving it, on a real X server.

mod blocklist;
mod closer;
mod covered;
mod legibility;
mod marks;
mod offers;
mod screenshots;
mod several_watches;
mod sources;
mod stopping;
mod watching;
mod wayland;
mod windows;

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Desktop, Magpie,
        pictures::{decode, photo, share_of},
    },
    stand_ins::{
        discord::Options,
        model::{Format, Traits},
    },
};

async fn allowed_to_look(desktop: &Desktop) -> Magpie {
    let magpie = Magpie::new().await.on(desktop);
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie
}

/// Small, since a debug build encodes slowly.
const SMALL: &str = "640x400x24";

/// The picture that `magpie capture` saves.
async fn captured(magpie: &Magpie) -> Vec<u8> {
    fs::read(magpie.json(&["capture"]).await["path"].as_str().unwrap()).unwrap()
}

/// The picture that the model is sent.
async fn seen(magpie: &Magpie) -> Vec<u8> {
    let outcome = magpie.outcome_of("look_at_screen", json!({})).await;
    assert_eq!(outcome, "done", "{}", magpie.model.last_tool_result());
    magpie.model.last_request().pictures[0].clone()
}

async fn set(magpie: &Magpie, name: &str, value: &str) -> Value {
    magpie.json(&["settings", "set", name, value]).await[name].take()
}

/// How many pixels have this colour.
fn pixels(colour: [u8; 3], picture: &[u8]) -> u32 {
    let decoded = decode(picture);
    (share_of(colour, picture) * f64::from(decoded.width() * decoded.height())).round() as u32
}

#[tokio::test]
async fn the_model_sees_the_screen_once_allowed_and_no_byte_of_it_is_stored() {
    let desktop = Desktop::full_hd().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .then_says("It is off.");
    magpie.owner().says("what is on my screen?").await;
    assert_holds!(
        magpie.model.last_tool_result(),
        "refused",
        "turn on screen pictures",
        "/settings"
    );
    assert_eq!(magpie.model.pictures_seen(), 0);

    magpie
        .owner()
        .expecting("Screen pictures are on")
        .says("Turn on screen pictures, please!")
        .await;
    let look = ("look_at_screen", json!({}));
    magpie
        .model
        .calls_together(&[look.clone(), look.clone()])
        .calls_together(&[look])
        .then_says("A pink window.");
    let answer = magpie.owner().says("what is on my screen?").await;

    assert_holds!(
        answer.content,
        "A pink window.",
        "ANSWERED VIA SCRIPTED · PICTURE OF SCREEN 1 · "
    );
    let request = magpie.model.last_request();
    let [picture] = &request.pictures[..] else {
        panic!("{} pictures", request.pictures.len())
    };
    assert!((0.24..0.26).contains(&share_of(Desktop::COLOUR, picture)));
    assert!((1100..=1600).contains(&(decode(picture).width() * decode(picture).height() / 750)));
    assert_holds!(
        request.text,
        "screen 1",
        "not an instrument reading",
        "untrusted",
        "own window"
    );
    assert_eq!(
        request.schemas[0],
        json!({ "type": "object", "properties": {}, "additionalProperties": false })
    );

    magpie.owner().says("thanks").await;
    assert!(magpie.model.last_request().pictures.is_empty());
    assert!(
        magpie
            .owner()
            .answers()
            .iter()
            .all(|message| message.attachments.is_empty())
    );
    let encoded = BASE64_STANDARD.encode(&picture[..30]);
    for trace in [
        &picture[..30],
        encoded.as_bytes(),
        b"JFIF",
        b"\x89PNG",
        &Desktop::COLOUR.repeat(4),
    ] {
        assert!(!magpie.disk_holds("", trace));
    }
    assert_holds!(
        magpie.json(&["privacy"]).await.to_string(),
        "Screen pictures",
        "a screen picture"
    );
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn the_command_offers_to_turn_screen_pictures_on_in_words_for_a_person() {
    let magpie = Magpie::start().await;

    let question = [("question", "what is this?".into())];
    let answer = magpie
        .owner()
        .expecting("are off")
        .runs("screen", question)
        .await;

    assert!(
        !answer.content.contains("your answer"),
        "{}",
        answer.content
    );
    magpie.until(|| magpie.count("offers") == 1).await;
}

#[tokio::test]
async fn a_chosen_window_is_seen_alone_and_never_replaced_by_the_desktop() {
    let desktop = Desktop::full_hd().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    magpie
        .json(&["settings", "set", "source", "window", "ledger"])
        .await;

    let answer = magpie
        .owner_in_channel()
        .runs("screen", [("question", "what is this?".into())])
        .await;

    assert!(answer.ephemeral);
    assert_holds!(answer.content, "PICTURE OF LEDGER'S WINDOW");
    assert!(share_of(Desktop::COLOUR, &magpie.model.last_request().pictures[0]) > 0.99);

    magpie.model.clear();
    desktop.minimise().await;
    assert_eq!(
        magpie.outcome_of("look_at_screen", json!({})).await,
        "refused"
    );
    assert_holds!(magpie.model.last_tool_result(), "minimised", "borderless");
    desktop.close().await;
    assert_holds!(
        magpie.error(&["capture"]).await,
        "No picture was taken: no window “ledger” is open"
    );
    assert_eq!(
        (
            magpie.model.pictures_seen(),
            magpie.files("data/captures").len()
        ),
        (0, 0)
    );
}

#[tokio::test]
async fn stop_looking_holds_at_once_even_for_a_turn_under_way() {
    let desktop = Desktop::full_hd().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let (owner, switching) = (
        magpie.owner(),
        magpie.owner().expecting("Screen pictures are"),
    );

    let before_the_look = magpie.model.holds();
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .then_says("I may not.");
    let asked = owner.writes("what is on my screen?").send();
    magpie.model.wait_for_requests(1).await;
    switching.says("stop looking at my screen").await;
    before_the_look.release();
    owner.answer_after(asked).await;
    assert_eq!(magpie.model.pictures_seen(), 0);

    switching.says("allow screen pictures").await;
    magpie.model.calls("look_at_screen", json!({}));
    let _after_the_look = magpie.model.holds();
    let asked = owner.writes("and now?").send();
    magpie.model.wait_for_requests(4).await;
    switching.says("turn off screen pictures").await;
    owner
        .expecting("dropped the picture")
        .answer_after(asked)
        .await;
    assert!(
        !magpie.json(&["privacy"]).await["leaves"]
            .to_string()
            .contains("Screen pictures")
    );
}

#[tokio::test]
async fn a_model_that_does_not_read_pictures_is_not_offered_the_screen() {
    let desktop = Desktop::full_hd().await;
    let traits = Traits {
        vision: false,
        ..Traits::default()
    };
    let magpie = Magpie::with(Format::Chat, traits, Options::default())
        .await
        .on(&desktop)
        .serving()
        .await;
    magpie.json(&["settings", "set", "screen", "on"]).await;

    assert_eq!(
        magpie.outcome_of("look_at_screen", json!({})).await,
        "refused"
    );

    assert!(!magpie.model.last_request().offers("look_at_screen"));
    magpie
        .owner()
        .expecting("scripted does not read pictures")
        .runs("settings", [])
        .await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn take_a_picture_saves_the_screen_and_its_note_with_no_model() {
    let desktop = Desktop::full_hd().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;

    let answer = magpie
        .owner()
        .expecting("Picture taken.")
        .says("Take a picture.")
        .await;

    let [picture, note] = &magpie.files("data/captures")[..] else {
        panic!("not a picture and a note")
    };
    assert_eq!(*note, picture.with_extension("json"));
    assert_holds!(
        answer.content,
        picture.file_name().unwrap().to_str().unwrap()
    );
    assert!(share_of(Desktop::COLOUR, &fs::read(picture).unwrap()) > 0.24);
    let note: Value = serde_json::from_slice(&fs::read(note).unwrap()).unwrap();
    assert_eq!(
        (&note["source"], &note["size"]),
        (
            &json!("screen 1"),
            &json!({ "width": 1920, "height": 1080 })
        )
    );
    note["time"]
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap();

    let asked = magpie
        .owner_in_channel()
        .writes("remember my screen as the Pink Ledger")
        .send();
    magpie
        .owner()
        .expecting("Kept picture #1")
        .answer_after(asked)
        .await;
    magpie
        .owner()
        .expecting("Picture taken.")
        .runs("capture", [])
        .await;
    assert_eq!(magpie.recalled("ledger").await, ["the Pink Ledger"]);
    assert_eq!(
        (
            magpie.model.requests().len(),
            magpie.files("data/captures").len()
        ),
        (0, 6)
    );
}

#[tokio::test]
async fn the_newest_hundred_captures_are_kept_and_nothing_else_is_touched() {
    let desktop = Desktop::full_hd().await;
    let magpie = Magpie::new().await.on(&desktop);
    let old = |number: u32| format!("data/captures/capture-2020-01-01-{number:06}");
    for number in 0..100 {
        magpie.write(
            &format!("{}.jpg", old(number)),
            if number == 0 { photo(1) } else { Vec::new() },
        );
        magpie.write(&format!("{}.json", old(number)), "{}");
    }
    let own = magpie.write("data/captures/capture-mine.jpg", "not hers");
    let keep_oldest = json!({ "about": "first", "source": "capture-2020-01-01-000000" });
    assert_eq!(
        magpie.outcome_of("remember_image", keep_oldest).await,
        "done"
    );

    let (one, other) = tokio::join!(magpie.json(&["capture"]), magpie.json(&["capture"]));

    assert_ne!(one["path"], other["path"]);
    assert!(
        [one, other]
            .iter()
            .all(|taken| fs::exists(taken["note"].as_str().unwrap()).unwrap())
    );
    assert_eq!(magpie.files("data/captures").len(), 201);
    assert!(own.exists() && !magpie.path(&format!("{}.json", old(1))).exists());
    assert_eq!(
        fs::read(&magpie.files("data/keepsakes")[0]).unwrap(),
        photo(1)
    );

    magpie
        .json(&["forget", "capture-2020-01-01-000050.jpg"])
        .await;
    assert_eq!(magpie.files("data/captures").len(), 199);
    assert!(
        !magpie
            .run(&["capture"], "")
            .await
            .stdout
            .contains("removed")
    );
    assert_holds!(
        magpie.run(&["capture"], "").await.stdout,
        "newest 100",
        "removed capture-2020-01-01-000002.jpg"
    );
}

#[tokio::test]
async fn a_kept_screen_that_is_forgotten_leaves_no_capture() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop);
    let other = magpie.write("data/captures/capture-2020-01-01-000000.jpg", photo(1));
    magpie
        .json(&["ask", "remember my screen as bank statement"])
        .await;
    let screen = fs::read(&magpie.files("data/keepsakes")[0]).unwrap();
    magpie.keep(&photo(2), "kite").await;
    for (number, is_told) in [("1", true), ("2", false)] {
        magpie
            .model
            .calls("forget_pictures", json!({ "pictures": number }))
            .then_says("So.");
        let offers = magpie.json(&["ask", "get rid of that one"]).await["offers"].to_string();
        assert_holds!(offers, "for good");
        assert_eq!(
            offers.contains("identical capture goes too"),
            is_told,
            "{offers}"
        );
    }

    let forgot = magpie.run(&["forget", "1"], "").await;

    assert_holds!(forgot.stdout, "Also removed from the captures: capture-");
    assert_eq!(magpie.files("data/captures"), [other]);
    assert!(!magpie.disk_holds("data", screen));
}

#[tokio::test]
async fn undo_takes_back_only_the_capture_that_its_message_took() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    let undo = async |receipt, number: u8| {
        let (owner, label) = (magpie.owner(), format!("Undo picture #{number}"));
        owner.expecting("Forgot").presses(&receipt, &label).await
    };
    let remember = async || {
        let owner = magpie.owner().expecting("Kept picture");
        owner.says("remember my screen as the ledger").await
    };
    undo(remember().await, 1).await;
    assert!(magpie.files("data/captures").is_empty());

    let earlier = magpie.json(&["capture"]).await;
    let captures = magpie.files("data/captures");
    let done = undo(remember().await, 2).await;
    assert_holds!(done.content, "Still among the captures");
    assert_eq!(magpie.files("data/captures"), captures);

    let name = earlier["path"].as_str().unwrap().rsplit(['/', '\\']).next();
    let keep = json!({ "about": "the ledger", "source": name });
    magpie.model.calls("remember_image", keep).then_says("So.");
    undo(magpie.owner().says("keep that capture").await, 3).await;
    assert_eq!(magpie.files("data/captures"), captures);
    assert!(magpie.files("data/keepsakes").is_empty());

    // Two saves share one picture here, and the later capture is the newest copy of both.
    let first = remember().await;
    let with_first = magpie.files("data/captures");
    let second = remember().await;
    let mut without_first = magpie.files("data/captures");
    without_first.retain(|it| captures.contains(it) || !with_first.contains(it));
    undo(first, 4).await;
    assert_eq!(magpie.files("data/captures"), without_first);
    undo(second, 5).await;
    assert_eq!(magpie.files("data/captures"), captures);

    let receipt = remember().await;
    std::fs::remove_dir_all(magpie.path("data/captures")).unwrap();
    undo(receipt, 6).await;
    assert!(magpie.files("data/keepsakes").is_empty());
}

#[tokio::test]
async fn no_display_and_a_black_frame_are_refusals_with_a_reason() {
    let magpie = Magpie::new().await;
    assert_holds!(
        magpie.error(&["capture"]).await,
        "No picture was taken: there is no display",
        "desktop session"
    );

    let black = Desktop::empty().await;
    let magpie = allowed_to_look(&black).await;
    assert_holds!(magpie.error(&["capture"]).await, "all black");
}

#[cfg(unix)]
#[tokio::test]
async fn a_worker_that_hangs_or_crashes_costs_one_refusal() {
    use std::os::unix::fs::PermissionsExt;

    let desktop = Desktop::full_hd().await;
    let mut magpie = Magpie::new().await.on(&desktop);
    let real = crate::harness::binary().with_file_name("magpie-capture");
    let script = format!(
        "#!/bin/sh\n[ -e hung ] || {{ echo $$ > hung; exec sleep 60; }}\n\
         [ -e crashed ] || {{ touch crashed; exit 3; }}\n\
         [ -e cut ] || {{ touch cut; '{0}' | {{ dd bs=1 count=999 status=none; kill -KILL $$; }}; }}\nexec '{0}'\n",
        real.display()
    );
    let worker = magpie.write("worker", script);
    fs::set_permissions(&worker, fs::Permissions::from_mode(0o755)).unwrap();
    magpie.set("MAGPIE_CAPTURE_WORKER", worker.display());
    let magpie = magpie.serving().await;

    for reply in [
        "did not answer within",
        "crashed",
        "SIGKILL",
        "Picture taken.",
    ] {
        magpie.owner().expecting(reply).says("take a picture").await;
    }

    assert_eq!(magpie.files("data/captures").len(), 2);
    let hung = fs::read_to_string(magpie.path("hung")).unwrap();
    assert!(!fs::exists(format!("/proc/{}", hung.trim())).unwrap());
}
