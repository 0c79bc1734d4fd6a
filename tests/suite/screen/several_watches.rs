//! Watches side by side: listing them, ending some, and what they cost.

use std::time::Duration;

use serde_json::json;

use super::{
    SMALL, allowed_to_look,
    watching::{report_after, watch, watch_until},
};
use crate::{
    assert_holds,
    harness::{Desktop, Magpie},
    stand_ins::x11_app::X11App,
};

const NAMES: [&str; 5] = ["Render", "Download", "Backup", "Build", "Export"];
const BUSY: [u8; 3] = [0xC8, 0x1E, 0x64];
const DONE: [u8; 3] = [0x20, 0xC0, 0x40];

/// Each covers a part of the one before.
async fn five_windows() -> (Desktop, Vec<X11App>) {
    let desktop = Desktop::bare(SMALL).await;
    let open = |(name, at): (&str, u16)| {
        X11App::open(desktop.display(), name, BUSY, [at * 96, 0, 128, 128])
    };
    let apps = NAMES.into_iter().zip(0_u16..).map(open).collect();
    (desktop, apps)
}

async fn listed(magpie: &Magpie) -> String {
    let owner = magpie.owner().expecting("minutes left");
    owner.runs("watch", []).await.content
}

async fn is_on(magpie: &Magpie) -> bool {
    magpie.json(&["settings"]).await["screen"] == true
}

#[tokio::test]
async fn a_second_watch_runs_beside_the_first_and_those_of_one_window_share_its_frames() {
    let (desktop, apps) = five_windows().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    watch_until(&magpie, "render", "the render ends").await;
    watch_until(&magpie, "download", "the download ends").await;
    let last = watch_until(&magpie, "RENDER", "the render fails").await;

    magpie.until(|| magpie.capture_workers() == 2).await;
    assert_holds!(
        listed(&magpie).await,
        "Watch 1: “Render's window” until “the render ends”",
        "Watch 2: “Download's window”",
        "Watch 3"
    );
    magpie.model.says("YES, it has come.");
    apps[1].shows(DONE);
    let report = report_after(&magpie, &last).await;
    assert_holds!(report.content, "until “the download ends”");

    magpie.model.says("YES").then_says("YES");
    apps[0].shows(DONE);
    let one = report_after(&magpie, &report).await;
    let other = report_after(&magpie, &one).await;
    assert_holds!(
        one.content + &other.content,
        "the render ends",
        "the render fails"
    );
    magpie.until(|| magpie.capture_workers() == 0).await;
    magpie
        .owner()
        .expecting("No watch is running")
        .runs("watch", [])
        .await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn the_model_lists_and_ends_watches_and_screen_pictures_stay_on() {
    let (desktop, _apps) = five_windows().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    assert_holds!(watch(&magpie, "render").await.content, "watch 1");
    watch_until(&magpie, "download", "the download ends").await;
    magpie.model.calls("watch_screen", json!({ "end": "all" }));
    magpie.guest().says("end all watches").await;
    magpie
        .model
        .calls("watch_screen", json!({}))
        .calls("watch_screen", json!({ "end": "blender 2" }))
        .calls("watch_screen", json!({ "end": "[1, 9]" }))
        .then_says("Dropped. [did:screen]");

    let answer = magpie.owner().says("never mind the render").await;

    let results = magpie.model.last_request().tool_results;
    assert_holds!(results[0], "Watch 1", "the render ends", "Watch 2");
    assert_holds!(results[1], "no watch has the number");
    assert_holds!(results[2], "Ended watch 1.", "Watch 2");
    assert_holds!(
        answer.content,
        "✓ I have stopped waiting until “the render ends”"
    );
    assert!(!answer.content.contains("Nothing"), "{}", answer.content);
    let left = listed(&magpie).await;
    assert!(left.contains("Watch 2") && !left.contains("Watch 1") && is_on(&magpie).await);
}

#[tokio::test]
async fn stop_watching_ends_only_the_watches_while_one_runs() {
    let (desktop, _apps) = five_windows().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let says = async |words, awaited| magpie.owner().expecting(awaited).says(words).await.content;
    watch(&magpie, "export").await;
    watch_until(&magpie, "screen", "it rains").await;
    assert_holds!(
        says("stop watching", "still on").await,
        "the render ends",
        "it rains"
    );

    watch(&magpie, "export").await;
    let answer = says("you can stop watching, and tell me a joke", "ANSWERED VIA").await;
    assert_holds!(answer, "✓ I have stopped waiting");

    watch(&magpie, "export").await;
    let in_channel = magpie.owner_in_channel().expecting("still on");
    assert!(
        !in_channel
            .says("stop watching")
            .await
            .content
            .contains("render")
    );
    magpie.until(|| magpie.capture_workers() == 0).await;
    assert!(is_on(&magpie).await);

    watch(&magpie, "export").await;
    says("stop watching my screen", "Screen pictures are off").await;
    magpie.until(|| magpie.capture_workers() == 0).await;
    says("turn on screen pictures", "are on").await;
    says("stop watching", "Screen pictures are off").await;
    assert!(!is_on(&magpie).await);
}

#[tokio::test]
async fn five_watches_of_still_windows_cost_one_check_each_in_ten_minutes() {
    let (desktop, apps) = five_windows().await;
    let magpie = allowed_to_look(&desktop).await.with_movable_timers();
    let magpie = magpie.serving().await;
    for name in NAMES {
        watch(&magpie, name).await;
    }
    let sixth = magpie.owner().expecting("5 watches are running");
    sixth.runs("watch", [("until", "it ends".into())]).await;

    // A clock that ran fast throughout would time her captures out on a busy machine.
    for minute in [1, 2, 5, 10] {
        magpie.move_clock_ahead(minute);
        tokio::time::sleep(Duration::from_millis(2500)).await;
    }

    assert_eq!(magpie.model.requests().len(), 5);
    for app in &apps {
        app.shows(DONE);
    }
    magpie.model.wait_for_requests(10).await;
}

#[tokio::test]
async fn the_model_is_told_the_names_that_it_can_use_before_it_offers_a_window_that_is_not_open() {
    let mut desktop = Desktop::bare(SMALL).await;
    desktop.launch("xterm", &["-title", "make", "-e", "cat"]);
    desktop.until_shown("make").await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let watch = |source| {
        (
            "watch_screen",
            json!({ "until": "it ends", "source": source }),
        )
    };
    magpie
        .model
        .calls_together(&[
            watch("terminal"),
            ("send_screenshot", json!({ "source": "terminal" })),
            ("look_at_window", json!({ "name": "terminal" })),
        ])
        .calls_together(&[watch("XTerm")]);

    let offered = magpie
        .owner()
        .says("ping me when my terminal is done")
        .await;

    for result in &magpie.model.last_request().tool_results[..3] {
        assert_holds!(result, "The open apps are “XTerm”");
    }
    let owner = magpie.owner().expecting("✓ Watching XTerm's window");
    owner.presses(&offered, "Watch").await;
}
