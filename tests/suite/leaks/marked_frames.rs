//! A marked frame never reaches the disk or a channel, and goes when its offer does. Its pixels are
//! in a capture worker alone, so they are gone when that has ended.

use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{Desktop, Magpie},
    stand_ins::discord::{GENERAL, GUEST, Message},
};

const LABEL: &str = "QUOKKA-7";

fn marks() -> Value {
    json!({ "marks": [{ "region": "20%,20%,30%,30%", "label": LABEL }], "post": true })
}

async fn offered(magpie: &Magpie) -> Message {
    let model = magpie.model.calls("look_at_screen", json!({}));
    model.calls("send_screenshot", marks());
    let offered = magpie.owner().says("where do I click?").await;
    assert_holds!(offered.content, "1 place marked");
    assert_eq!(magpie.capture_workers(), 1);
    assert_nothing_is_stored(magpie);
    offered
}

fn assert_nothing_is_stored(magpie: &Magpie) {
    let [red, green, blue] = Desktop::COLOUR;
    let raw = [blue, green, red, 0].repeat(4);
    for trace in [b"JFIF", &b"/9j/4A"[..], b"\x89PNG", &raw, LABEL.as_bytes()] {
        assert!(!magpie.disk_holds("", trace), "{trace:?}");
    }
}

async fn until_it_is_gone(magpie: &Magpie) {
    magpie.until(|| magpie.capture_workers() == 0).await;
    assert_nothing_is_stored(magpie);
}

#[tokio::test]
async fn a_marked_frame_is_never_stored_and_goes_with_its_offer_or_with_screen_pictures() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop).with_a_movable_clock();
    let magpie = magpie.serving().await;
    let set = async |name, value| magpie.json(&["settings", "set", name, value]).await;
    set("screen", "on").await;

    let offer = offered(&magpie).await;
    let id = offer.controls().next().unwrap()["custom_id"].clone();
    let public = magpie.guest().says("hello").await;
    let guest = magpie.discord.person(GUEST, GENERAL);
    let forged = guest.forges_click(public.id, id.as_str().unwrap());
    assert_holds!(
        forged.reply().await.content.to_lowercase(),
        "only the person"
    );
    let shown = magpie
        .owner()
        .expecting(LABEL)
        .presses(&offer, "Show me")
        .await;
    assert_eq!(shown.attachments.len(), 1);
    until_it_is_gone(&magpie).await;

    for (name, value) in [("screen", "off"), ("blocklist", "add Ledger")] {
        let offer = offered(&magpie).await;
        set(name, value).await;
        until_it_is_gone(&magpie).await;
        set("screen", "on").await;
        set("blocklist", "none").await;
        let refused = magpie.owner().expecting("no longer have that picture");
        assert!(
            refused
                .presses(&offer, "Show me")
                .await
                .attachments
                .is_empty()
        );
    }

    offered(&magpie).await;
    magpie.move_clock_ahead(16);
    until_it_is_gone(&magpie).await;
}

#[tokio::test]
async fn marks_asked_for_in_a_channel_are_offered_in_the_dm_and_a_no_drops_the_frame() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .calls("look_at_screen", json!({}))
        .calls("send_screenshot", marks());

    let asked = magpie
        .owner_in_channel()
        .writes("show me where to click")
        .send();
    let offer = magpie.owner().answer_after(asked).await;

    assert_holds!(offer.content, "1 place marked");
    assert!(offer.attachments.is_empty());
    magpie.owner().expecting("I will leave it").says("no").await;
    until_it_is_gone(&magpie).await;
    for message in magpie.owner_in_channel().answers() {
        assert!(message.attachments.is_empty() && !message.content.contains("marked"));
    }
}
