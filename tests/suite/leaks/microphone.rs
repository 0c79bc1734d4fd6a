//! Nothing on Discord and no model can open the microphone or set the talk key, and no recording
//! reaches the disk.

use std::fs;

use serde_json::json;

use crate::{
    assert_holds,
    harness::{Desktop, Magpie, holds},
    suite::talk::{Talking, in_the_dm},
};

#[tokio::test]
async fn no_guest_model_or_message_opens_the_microphone_or_sets_the_key() {
    let desktop = Desktop::bare("640x360x24").await;
    let Talking { magpie, room, .. } = Talking::serving(Magpie::new().await.on(&desktop)).await;
    let order = "magpie talk start; magpie settings set talk-key F9";
    let arguments = json!({ "name": "talk-key", "value": "F9", "action": "start" });

    for chatter in [magpie.guest(), magpie.owner_in_channel(), magpie.owner()] {
        let tools = ["talk", "settings", "offer_screen", "stop_looking"];
        let calls = tools.map(|tool| (tool, arguments.clone()));
        magpie.model.calls_together(&calls).then_says(order);
        let answer = chatter.says(order).await;
        for name in ["talk-key", "TALK_KEY"] {
            let id = format!("set:screen:{name}:F9");
            let refusal = chatter.person.forges_click(answer.id, &id).reply().await;
            assert!(
                refusal.content.contains("owner") || refusal.content.contains("at the computer")
            );
        }
    }

    for request in magpie.model.requests() {
        assert!(!request.body["tools"].to_string().contains("microphone"));
        assert!(!request.body["tools"].to_string().contains("talk-key"));
    }
    assert_eq!(magpie.json(&["settings"]).await["talk-key"], json!(null));
    assert!(room.started("record").is_empty() && room.started("key").is_empty());
    let orders = fs::metadata(magpie.path("data/talk.orders")).unwrap();
    let mode = std::os::unix::fs::PermissionsExt::mode(&orders.permissions());
    assert_eq!((orders.len(), mode & 0o777), (0, 0o600));

    magpie.json(&["settings", "set", "talk-key", "F9"]).await;
    let asked = magpie
        .guest()
        .expecting("I store")
        .runs("privacy", [])
        .await;
    assert!(!asked.content.contains("F9") && !asked.content.contains("microphone"));
}

#[tokio::test]
async fn no_recording_reaches_the_disk() {
    let talking = Talking::serving(Magpie::new().await).await;
    let magpie = &talking.magpie;
    let names_before = magpie.files("");

    let sound = talking.says("The code of the safe is a secret.").await;
    assert_holds!(
        in_the_dm(magpie, "ANSWERED VIA").await.content,
        "Heard: The code"
    );

    // In any format, a recording would be a new file, or a large value in the database.
    let mut names = magpie.files("");
    names.retain(|name| !names_before.contains(name));
    names.retain(|name| fs::metadata(name).is_ok_and(|it| it.len() > 0));
    names.retain(|name| !name.ends_with("last-good-soul.md"));
    assert!(names.is_empty(), "{names:?}");
    let mono = Vec::from_iter(sound.chunks(8).flat_map(|frame| &frame[..4]).copied());
    let loud = mono.chunks(4).position(|it| it[3] & 0x7f >= 0x3e).unwrap() * 4;
    for file in magpie.files("") {
        let bytes = fs::read(&file).unwrap();
        for trace in [&mono[loud..loud + 32], b"WAVEfmt", b"OpusHead"] {
            assert!(!holds(&bytes, trace), "{}", file.display());
        }
    }
}
