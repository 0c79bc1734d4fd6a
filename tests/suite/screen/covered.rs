//! A window that others cover, on X11 with no compositor.

use serde_json::json;
use xcb::x::ConfigWindow;

use super::{
    SMALL, allowed_to_look, captured, pixels, seen, set,
    watching::{report_after, watch},
};
use crate::{
    assert_holds,
    harness::{Desktop, Magpie, pictures::share_of},
    stand_ins::x11_app::X11App,
};

const BUSY: [u8; 3] = [0xC8, 0x1E, 0x64];
const DONE: [u8; 3] = [0xE0, 0xC0, 0x20];
const GAME: [u8; 3] = [0x20, 0x40, 0xE0];
const SECRET: [u8; 3] = [0x20, 0xC0, 0x40];
const WHOLE_SCREEN: [u16; 4] = [0, 0, 640, 400];

fn blender(desktop: &Desktop) -> X11App {
    X11App::open(desktop.display(), "Blender", BUSY, [32, 32, 320, 208])
}

#[tokio::test]
async fn a_watch_sees_a_window_under_a_game_and_redirects_it_only_while_it_must() {
    let desktop = Desktop::bare(SMALL).await;
    let blender = blender(&desktop);
    let game = X11App::open(desktop.display(), "Game", GAME, WHOLE_SCREEN);
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let shown = |colour| share_of(colour, &magpie.model.last_request().pictures[0]);

    let receipt = watch(&magpie, "blender").await;

    assert!(shown(BUSY) > 0.99 && !receipt.content.contains("covers"));
    assert!(blender.is_redirected() && !game.is_redirected());
    assert!(share_of(GAME, &captured(&magpie).await) > 0.99);
    blender.raise();
    magpie.until(|| !blender.is_redirected()).await;
    game.raise();
    magpie.until(|| blender.is_redirected()).await;

    magpie.model.says("YES, it is done.");
    blender.shows(DONE);
    let report = report_after(&magpie, &receipt).await;
    assert_holds!(report.content, "it is done", "It took 2 checks");
    assert!(shown(DONE) > 0.99);
    magpie.until(|| !blender.is_redirected()).await;
}

#[tokio::test]
async fn a_redirect_ends_with_a_looks_grab_or_with_her_and_none_is_made_for_a_notification() {
    let desktop = Desktop::bare(SMALL).await;
    let blender = blender(&desktop);
    let _notification = X11App::open(desktop.display(), "", GAME, [48, 48, 96, 32]);
    let mut magpie = allowed_to_look(&desktop).await.serving().await;
    let receipt = watch(&magpie, "blender").await;
    assert!(!blender.is_redirected() && !receipt.content.contains("covers"));

    let _game = X11App::open(desktop.display(), "Game", GAME, WHOLE_SCREEN);
    magpie.until(|| blender.is_redirected()).await;
    magpie.restart().await;
    magpie.until(|| !blender.is_redirected()).await;

    magpie.model.clear();
    magpie
        .model
        .calls("look_at_window", json!({ "name": "Blender" }));
    let _answer = magpie.model.holds();
    magpie.owner().writes("look at Blender").send();
    magpie.model.wait_for_requests(2).await;
    assert!(share_of(BUSY, &magpie.model.last_request().pictures[0]) > 0.99);
    assert!(magpie.capture_workers() == 1 && !blender.is_redirected());
}

#[tokio::test]
async fn a_watch_sees_under_a_game_for_which_the_compositor_has_paused() {
    let desktop = Desktop::bare(SMALL).await;
    let _blender = blender(&desktop);
    X11App::open(desktop.display(), "Game", GAME, WHOLE_SCREEN).becomes_a_paused_compositor();
    let magpie = allowed_to_look(&desktop).await.serving().await;

    watch(&magpie, "blender").await;

    assert!(share_of(BUSY, &magpie.model.last_request().pictures[0]) > 0.99);
}

/// The server fills a redirected window with what the screen shows there, and a hung program never
/// draws over that.
#[tokio::test]
async fn nothing_of_a_blocked_cover_is_left_in_a_window_that_hangs() {
    let desktop = Desktop::bare(SMALL).await;
    let blender = blender(&desktop);
    let vault = X11App::open(desktop.display(), "KeePassXC", SECRET, [192, 0, 448, 400]);
    let magpie = allowed_to_look(&desktop).await.serving().await;
    watch(&magpie, "blender").await;
    assert!(share_of(BUSY, &magpie.model.last_request().pictures[0]) > 0.99);

    blender.hangs();
    blender.configure(&[ConfigWindow::Width(480)]);
    let told = magpie.owner().expecting("I cannot see underneath");
    told.answer_after(0).await;
    magpie.model.wait_for_requests(2).await;
    for check in magpie.model.requests() {
        assert_eq!(pixels(SECRET, &check.pictures[0]), 0);
    }

    magpie
        .owner()
        .expecting("stopped waiting")
        .says("stop")
        .await;
    blender.shows(BUSY);
    blender.hangs();
    set(&magpie, "source", "window blender").await;
    let picture = seen(&magpie).await;
    assert!(pixels(SECRET, &picture) == 0 && pixels(BUSY, &picture) > 30_000);
    assert_holds!(magpie.model.last_request().text, "what other windows cover");

    desktop
        .run("xdotool", &["windowraise", &blender.id()])
        .await;
    set(&magpie, "source", "window keepassxc").await;
    assert_holds!(magpie.error(&["capture"]).await, "is on the blocklist");
    assert!(!vault.is_redirected());
}

#[tokio::test]
async fn a_covered_shaped_window_shows_nothing_of_a_blocked_one_behind_it() {
    let mut desktop = Desktop::bare(SMALL).await;
    let _vault = X11App::open(desktop.display(), "KeePassXC", SECRET, WHOLE_SCREEN);
    desktop
        .open("Stencil", BUSY, "200x200+20+20", &["-shape"])
        .await;
    let _cover = X11App::open(desktop.display(), "Cover", GAME, [0, 0, 120, 400]);
    let magpie = Magpie::new().await.on(&desktop);
    set(&magpie, "source", "window stencil").await;

    let picture = captured(&magpie).await;

    assert_eq!([SECRET, GAME].map(|it| pixels(it, &picture)), [0, 0]);
    assert!(pixels(BUSY, &picture) > 5_000);
}

#[tokio::test]
async fn without_composite_a_watch_says_that_it_is_blind_at_the_start_or_when_it_goes_so() {
    let desktop = Desktop::without_composite(SMALL).await;
    let _blender = blender(&desktop);
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let first = watch(&magpie, "blender").await;
    assert!(!first.content.contains("covers"));

    let game = X11App::open(desktop.display(), "Game", GAME, [64, 0, 576, 400]);
    let told = magpie.owner().expecting("I cannot see underneath");
    assert_holds!(
        told.answer_after(first.id).await.content,
        "still waiting until"
    );
    let second = watch(&magpie, "blender").await;
    assert_holds!(second.content, "I cannot see underneath");

    game.configure(&[ConfigWindow::X(0)]);
    assert_holds!(
        report_after(&magpie, &second).await.content,
        "nothing is left of"
    );
    let options = [("until", "it ends".into()), ("source", "blender".into())];
    let refusal = magpie.owner().expecting("No watch was started");
    assert_holds!(
        refusal.runs("watch", options).await.content,
        "what other windows cover"
    );
}
