//! Which part of the desktop each source gives.

use serde_json::json;

use super::{SMALL, allowed_to_look, captured, pixels, set};
use crate::{
    assert_holds,
    harness::{Desktop, Magpie, pictures::decode},
};

const BLUE: [u8; 3] = [0x20, 0x40, 0xE0];
const GREEN: [u8; 3] = [0x20, 0xC0, 0x40];
/// What xcompmgr paints the desktop with.
const GREY: &str = "#808080";

async fn size(magpie: &Magpie) -> (u32, u32) {
    let picture = decode(&captured(magpie).await);
    (picture.width(), picture.height())
}

#[tokio::test]
async fn a_covered_window_shows_nothing_of_its_cover_and_is_whole_with_or_without_a_compositor() {
    let mut desktop = Desktop::bare(SMALL).await.managed("300x200+20+40").await;
    desktop.open("Cover", BLUE, "200x100+150+100", &[]).await;
    let magpie = Magpie::new().await.on(&desktop);
    set(&magpie, "source", "window ledger").await;

    let picture = captured(&magpie).await;
    assert_eq!(
        (size(&magpie).await, pixels(BLUE, &picture)),
        ((300, 200), 0)
    );
    assert_eq!(pixels(Desktop::COLOUR, &picture), 60_000);

    // It claims the screen and redirects the windows, and all is black until it paints.
    desktop.launch("xcompmgr", &[]);
    let corner = ["-window", "root", "-crop", "1x1+630+390", "txt:"];
    let mut tries = 0..300;
    while !desktop.run("import", &corner).await.contains(GREY) {
        tries.next().expect("the compositor never painted");
    }

    let mut tries = 0..60;
    loop {
        let picture = captured(&magpie).await;
        assert_eq!(pixels(BLUE, &picture), 0);
        if pixels(Desktop::COLOUR, &picture) == 60_000 {
            break;
        }
        tries.next().expect("the window never came whole");
    }
}

#[tokio::test]
async fn front_is_the_first_window_that_is_neither_discord_nor_her_terminal() {
    let mut desktop = Desktop::bare(SMALL).await.managed("120x80+0+30").await;
    desktop.open("Shell", GREEN, "130x90+150+30", &[]).await;
    desktop
        .open("Friends", BLUE, "140x100+300+30", &["-name", "discord"])
        .await;
    let mut magpie = Magpie::new().await.on(&desktop);
    set(&magpie, "source", "front").await;
    assert_eq!(size(&magpie).await, (130, 90));

    let terminal = desktop.run("xdotool", &["search", "--name", "Shell"]).await;
    magpie.set("WINDOWID", terminal.trim());
    assert_eq!(size(&magpie).await, (120, 80));
}

#[tokio::test]
async fn auto_is_the_games_window_while_it_runs_and_never_the_desktop_in_its_place() {
    let mut desktop = Desktop::bare(SMALL).await.managed("120x80+0+30").await;
    let magpie = allowed_to_look(&desktop).await;
    assert_eq!(size(&magpie).await, (640, 400));

    desktop
        .open(
            "Elite",
            GREEN,
            "320x180+200+100",
            &["-name", "elitedangerous64.exe"],
        )
        .await;
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .then_says("A star.");
    let answer = magpie.json(&["ask", "what is that?"]).await;
    assert_holds!(answer["footer"], "PICTURE OF ELITE DANGEROUS'S WINDOW");
    assert_eq!(
        pixels(GREEN, &magpie.model.last_request().pictures[0]),
        320 * 180
    );

    desktop
        .run(
            "xdotool",
            &["search", "--name", "Elite", "windowminimize", "--sync"],
        )
        .await;
    assert_holds!(
        magpie.error(&["capture"]).await,
        "Elite Dangerous is minimised",
        "borderless"
    );
    set(&magpie, "source", "headset").await;
    assert_holds!(magpie.error(&["capture"]).await, "only on Windows");
}

#[tokio::test]
async fn monitors_are_counted_from_the_left_and_a_window_across_two_is_blocked_on_both() {
    let mut desktop = Desktop::bare("640x400x16").await;
    for monitor in [
        ["*right", "400/100x300/75+240+100", "screen"],
        ["left", "240/60x400/100+0+0", "none"],
    ] {
        desktop
            .run("xrandr", &[&["--setmonitor"], &monitor[..]].concat())
            .await;
    }
    desktop.open("Both", BLUE, "200x48+144+320", &[]).await;
    desktop
        .open("Bitwarden", GREEN, "200x100+140+150", &[])
        .await;
    let magpie = Magpie::new().await.on(&desktop);
    assert_eq!(size(&magpie).await, (400, 300));

    for (source, blue_width) in [("monitor 1", 96), ("screen:2", 104)] {
        set(&magpie, "source", source).await;
        let picture = captured(&magpie).await;
        assert_eq!(pixels(GREEN, &picture), 0);
        assert!(pixels(BLUE, &picture).abs_diff(blue_width * 48) < 400);
    }
    set(&magpie, "blocklist", "none").await;
    assert!(pixels(GREEN, &captured(&magpie).await) > 9_000);
    set(&magpie, "source", "monitor 3").await;
    assert_holds!(
        magpie.error(&["capture"]).await,
        "no screen 3 (2 connected)"
    );
}

#[tokio::test]
async fn the_panel_lists_sources_within_discords_limits_and_each_can_be_taken() {
    let mut desktop = Desktop::bare(SMALL).await;
    let long = format!("A{}", "long title ".repeat(30));
    for number in 0..24 {
        desktop.launch("xlogo", &["-title", &format!("Page {number}.")]);
    }
    for number in 0..24 {
        desktop.until_shown(&format!("Page {number}[.]")).await;
    }
    desktop.open(&long, GREEN, "150x70+300+200", &[]).await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    set(&magpie, "source", "window Closed since").await;

    let owner = magpie.owner().expecting("no room for every window");
    let panel = owner.runs("settings", []).await;

    let options = panel.components[1]["components"][0]["options"]
        .as_array()
        .unwrap();
    let values: Vec<_> = options
        .iter()
        .map(|option| option["value"].as_str().unwrap())
        .collect();
    assert_eq!(
        values[..6],
        [
            "auto",
            "front",
            "headset",
            "window Closed since",
            "monitor 1",
            "app XLogo"
        ]
    );
    assert_eq!((values.len(), &options[3]["default"]), (25, &json!(true)));
    let choice = owner.person.chooses(panel.id, "Source", &[values[6]]);
    magpie
        .owner()
        .expecting("**Source**: window Along")
        .answer_to(&choice)
        .await;
    assert_eq!(size(&magpie).await, (150, 70));
    magpie.assert_nothing_was_rejected();
}
