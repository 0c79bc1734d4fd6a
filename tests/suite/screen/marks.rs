//! Being shown where: marks on the frame that the model saw.

use serde_json::json;

use super::{SMALL, allowed_to_look};
use crate::{
    assert_holds,
    harness::{
        Desktop,
        pictures::{decode, share_of},
    },
    stand_ins::x11_app::X11App,
};

const THEN: [u8; 3] = [0x20, 0x40, 0xE0];
const NOW: [u8; 3] = [0x20, 0xC0, 0x40];

#[tokio::test]
async fn places_are_marked_on_the_frame_that_the_model_saw_with_a_legend_in_any_script() {
    let desktop = Desktop::bare(SMALL).await;
    let app = X11App::open(desktop.display(), "Editor", THEN, [0, 0, 640, 400]);
    let _vault = X11App::open(desktop.display(), "KeePassXC", NOW, [0, 320, 80, 80]);
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let marks = json!([
        { "region": "50, 50, 25, 10", "label": "「保存」ボタン" },
        { "region": [0, 0, 0.1, 0.1], "label": "<@1> [קובץ](https://example.com/a)" },
    ]);
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .calls("send_screenshot", json!({ "marks": marks }));
    let offered = magpie.owner().says("where do I click? show me").await;
    assert!(offered.attachments.is_empty());
    assert_holds!(offered.content, "with 2 places marked?");
    app.shows(NOW);

    let shown = magpie
        .owner()
        .expecting("2: “")
        .presses(&offered, "Show me")
        .await;

    assert_holds!(
        shown.content,
        "1: “「保存」ボタン”",
        r"\<@1\> \[קובץ",
        "blacked out"
    );
    assert!(!shown.content.contains("https://"));
    let picture = &shown.attachments[0].bytes;
    assert!(share_of(THEN, picture) > 0.85 && share_of(NOW, picture) == 0.0);
    let picture = decode(picture).into_rgb8();
    let is_marked = |x, y| matches!(picture.get_pixel(x, y).0, [220..=255, 0..40, 220..=255]);
    // The four sides of the first, the corner of its number, and the second at the frame's edge.
    for (x, y) in [
        (317, 220),
        (482, 220),
        (400, 197),
        (400, 242),
        (318, 166),
        (0, 20),
    ] {
        assert!(is_marked(x, y), "{x},{y}");
    }
    assert!(!is_marked(400, 220) && picture.dimensions() == (640, 400));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn marks_that_cannot_be_drawn_are_refused_with_the_fix() {
    let desktop = Desktop::start().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let marking = |count, region: &str, label: &str| {
        let marks = vec![json!({ "region": region, "label": label }); count];
        ("send_screenshot", json!({ "marks": marks }))
    };
    magpie
        .model
        .calls_together(&[marking(1, "1%,1%,5%,5%", "")])
        .calls("look_at_screen", json!({}))
        .calls_together(&[
            marking(10, "1%,1%,5%,5%", ""),
            marking(1, "300,100,50,50", ""),
            marking(1, "120%,0%,5%,5%", ""),
            marking(1, "1%,1%,5%,5%", &"x".repeat(101)),
        ]);

    let answer = magpie.owner().says("show me").await;

    let results = magpie.model.last_request().tool_results;
    let fixes = [
        "look first",
        "follows",
        "at most 9",
        "in percent",
        "outside",
        "100 characters",
    ];
    for (at, fix) in fixes.into_iter().enumerate() {
        assert_holds!(results[at], fix);
    }
    assert!(!answer.content.contains("marked?"));
}
