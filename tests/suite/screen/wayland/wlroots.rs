//! Direct capture, under sway.

use serde_json::json;

use super::{
    ACCEPTS_MONITORS, BLUE, PINK, SECRET, VAULT, doctor_at_the_desk,
    every_other_way_of_seeing_works, refusal,
};
use crate::{
    assert_holds,
    harness::{
        Magpie, Wayland, eventually,
        pictures::{decode, look_alike, share_of},
    },
    stand_ins::{hyprland::Hyprland, password_manager::PasswordManager},
    suite::screen::{captured, pixels, seen, set},
};

/// Opens a window, has sway place it, and waits until the screen is at rest with it.
async fn open(sway: &mut Wayland, title: &str, colour: [u8; 3], placing: &str) {
    sway.open(title, colour, &[]);
    sway.tell_sway(&format!("[title=\"{title}\"] {placing}"))
        .await;
    at_rest(sway, colour).await;
}

async fn at_rest(sway: &Wayland, showing: [u8; 3]) {
    let mut earlier = Vec::new();
    eventually("the windows to be drawn", async || {
        // sway waits up to 200 ms for windows to take a new size.
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        let before = std::mem::replace(&mut earlier, sway.shown(&[]).await);
        before == earlier && pixels(showing, &earlier) > 0
    })
    .await;
}

/// The ledger fills the left half and has the focus. The password manager fills the right.
async fn side_by_side() -> Wayland {
    let mut sway = Wayland::sway().await;
    open(&mut sway, "Ledger", PINK, "focus").await;
    open(&mut sway, VAULT, SECRET, "focus").await;
    sway.tell_sway("[title=Ledger] focus").await;
    at_rest(&sway, SECRET).await;
    sway
}

fn is_black(picture: &[u8], [left, top, width, height]: [u32; 4]) -> bool {
    let part = decode(picture).crop_imm(left, top, width, height);
    part.into_rgb8().iter().all(|&value| value < 12)
}

/// Without sway's own socket in reach, it is one of the wlroots desktops that list no windows.
fn hide_sways_socket(magpie: &mut Magpie, sway: &Wayland) {
    magpie.set("WAYLAND_DISPLAY", sway.socket().display());
    magpie.set("XDG_RUNTIME_DIR", magpie.path("").display());
}

#[tokio::test]
async fn under_sway_a_look_has_the_right_pixels_a_password_manager_is_black_and_nothing_is_stored()
{
    let mut sway = side_by_side().await;
    let magpie = sway.magpie().await;

    let picture = seen(&magpie).await;

    assert!(share_of(PINK, &picture) > 0.43 && is_black(&picture, [320, 0, 320, 400]));
    assert_holds!(magpie.model.last_request().text, "blocklist is blacked out");
    set(&magpie, "blocklist", "remove keepass").await;
    let unmasked = seen(&magpie).await;
    assert!(share_of(SECRET, &unmasked) > 0.43 && look_alike(&unmasked, &sway.shown(&[]).await));

    set(&magpie, "blocklist", "default").await;
    let turn_blue = async |sway: &mut Wayland| open(sway, "Done", BLUE, "focus").await;
    every_other_way_of_seeing_works(magpie, &mut sway, turn_blue).await;
}

#[tokio::test]
async fn sways_windows_are_chosen_by_name_or_focus_and_what_covers_one_is_left_out() {
    let mut sway = side_by_side().await;
    let magpie = sway.magpie().await;
    sway.tell_sway("[title=KeePassXC] focus").await;
    for source in ["front", "window kdbx"] {
        set(&magpie, "source", source).await;
        assert_holds!(refusal(&magpie).await, "is on the blocklist");
    }

    sway.tell_sway("[title=Ledger] focus").await;
    for source in ["front", &format!("app {}", Wayland::APP), "window ledger"] {
        set(&magpie, "source", source).await;
        assert!(share_of(PINK, &seen(&magpie).await) > 0.995, "{source}");
    }

    let over_it = "floating enable, resize set 200 100, move position 50 100";
    open(&mut sway, "Mail", BLUE, over_it).await;
    sway.tell_sway("[title=Ledger] focus").await;
    let covered = seen(&magpie).await;
    assert!(pixels(BLUE, &covered) == 0 && share_of(PINK, &covered) > 0.75);
    assert_holds!(magpie.model.last_request().text, "what other windows cover");
    set(&magpie, "source", "front").await;
    assert!(share_of(BLUE, &seen(&magpie).await) > 0.995);

    sway.tell_sway("[title=Ledger] fullscreen enable").await;
    at_rest(&sway, PINK).await;
    assert!(share_of(PINK, &seen(&magpie).await) > 0.995);

    sway.tell_sway("[title=Ledger] move to workspace 2").await;
    set(&magpie, "source", "window ledger").await;
    assert_holds!(refusal(&magpie).await, "on another desktop");
}

#[tokio::test]
async fn a_blocked_window_shows_neither_through_a_translucent_one_nor_as_a_tabs_title() {
    let mut sway = side_by_side().await;
    let magpie = sway.magpie().await;
    let translucent = "floating enable, resize set 200 200, move position 400 100, opacity 0.5";
    sway.open("Mail", BLUE, &[]);
    sway.tell_sway(&format!("[title=Mail] {translucent}")).await;
    at_rest(&sway, [0x20, 0x80, 0x90]).await;

    assert!(is_black(&seen(&magpie).await, [320, 0, 320, 400]));
    set(&magpie, "source", "window mail").await;
    assert_holds!(refusal(&magpie).await, "nothing is left");

    set(&magpie, "source", "monitor").await;
    sway.tell_sway("[title=Mail] kill").await;
    for (layout, title) in [
        ("tabbed", [320, 0, 320, 16]),
        ("stacking", [0, 24, 640, 16]),
    ] {
        sway.tell_sway(&format!("[title=Ledger] focus, layout {layout}"))
            .await;
        at_rest(&sway, PINK).await;
        let picture = seen(&magpie).await;
        assert!(!is_black(&sway.shown(&[]).await, title), "{layout}");
        assert!(
            is_black(&picture, title) && share_of(PINK, &picture) > 0.8,
            "{layout}"
        );
    }
}

#[tokio::test]
async fn a_password_managers_menu_that_hangs_outside_its_window_reaches_no_picture() {
    let mut sway = Wayland::sway().await;
    open(&mut sway, "Ledger", PINK, "focus").await;
    let _vault = PasswordManager::open(&sway.socket(), VAULT, SECRET);
    eventually("the menu over the ledger", async || {
        pixels(SECRET, &sway.shown(&["-g", "0,0 320x400"]).await) > 45_000
    })
    .await;
    let magpie = sway.magpie().await;

    for source in ["monitor", "window ledger"] {
        set(&magpie, "source", source).await;
        assert_holds!(refusal(&magpie).await, "has the focus", "another window");
        assert_holds!(magpie.error(&["capture"]).await, "has the focus");
    }
    assert_eq!(magpie.model.pictures_seen(), 0);

    sway.tell_sway("[title=Ledger] focus").await;
    at_rest(&sway, PINK).await;
    set(&magpie, "source", "monitor").await;
    let picture = seen(&magpie).await;
    assert!(pixels(SECRET, &picture) == 0 && share_of(PINK, &picture) > 0.43);
}

#[tokio::test]
async fn a_blocked_window_that_sway_still_draws_after_it_has_moved_is_not_seen() {
    let sway = side_by_side().await;
    let magpie = sway.magpie().await;
    // sway keeps the old layout on the screen while it waits for the ledger to grow.
    sway.freeze_windows();
    let hold = magpie.model.holds();
    magpie.model.calls("look_at_screen", json!({}));
    let hide_it_and_look = async {
        magpie.model.wait_for_requests(1).await;
        sway.tell_sway("[title=KeePassXC] move workspace 2").await;
        hold.release();
    };

    tokio::join!(magpie.json(&["ask", "look"]), hide_it_and_look);

    let picture = &magpie.model.last_request().pictures[0];
    assert!(pixels(SECRET, picture) == 0 && pixels(PINK, picture) > 0);
}

#[tokio::test]
async fn a_second_monitor_that_is_scaled_turned_or_mirrored_is_upright_and_masked() {
    let mut sway = Wayland::sway().await;
    sway.tell_sway("create_output").await;
    sway.tell_sway("output HEADLESS-1 position 0 0").await;
    sway.tell_sway("output HEADLESS-2 mode 600x480 scale 1.5 position 640 40")
        .await;
    sway.tell_sway("focus output HEADLESS-2").await;
    open(&mut sway, "Ledger", PINK, "focus").await;
    let in_a_corner = "floating enable, resize set 120 100, move position 20 40";
    open(&mut sway, VAULT, SECRET, in_a_corner).await;
    sway.tell_sway("[title=Ledger] focus").await;
    let magpie = sway.magpie().await;
    set(&magpie, "source", "monitor 2").await;

    for transform in "normal 90 180 270 flipped flipped-90 flipped-180 flipped-270".split(' ') {
        sway.tell_sway(&format!("output HEADLESS-2 transform {transform}"))
            .await;
        // On a busy machine the screen can be at rest before the ledger has taken its new size.
        eventually("the ledger to fill the monitor", async || {
            share_of(PINK, &sway.shown(&["-o", "HEADLESS-2"]).await) > 0.7
        })
        .await;
        at_rest(&sway, SECRET).await;

        let (picture, shown) = (
            captured(&magpie).await,
            sway.shown(&["-o", "HEADLESS-2"]).await,
        );

        assert_eq!(
            decode(&picture).width(),
            decode(&shown).width(),
            "{transform}"
        );
        assert_eq!(pixels(SECRET, &picture), 0, "{transform}");
        assert!(share_of(PINK, &picture) > 0.7, "{transform}");
    }
}

#[tokio::test]
async fn a_wlroots_desktop_that_lists_no_windows_is_seen_only_once_the_owner_accepts_that() {
    let sway = side_by_side().await;
    let mut magpie = sway.magpie().await;
    assert!(
        !doctor_at_the_desk(&magpie, &[])
            .await
            .contains("What may she see?")
    );
    hide_sways_socket(&mut magpie, &sway);
    set(&magpie, "blocklist", "none").await;
    assert_holds!(refusal(&magpie).await, "without consent", "magpie doctor");

    let declines = [
        ACCEPTS_MONITORS[0],
        ("Do you accept that?", "\r"),
        ("Nothing", "k\r"),
    ];
    assert_holds!(
        doctor_at_the_desk(&magpie, &declines).await,
        "nothing is shared"
    );
    assert_holds!(refusal(&magpie).await, "without consent");
    assert!(
        !magpie
            .json(&["privacy"])
            .await
            .to_string()
            .contains("cannot apply")
    );

    let said = doctor_at_the_desk(&magpie, &ACCEPTS_MONITORS).await;

    assert_holds!(
        said,
        "The blocklist cannot apply",
        "screen 1 can be captured"
    );
    assert!(share_of(SECRET, &seen(&magpie).await) > 0.43);
    let magpie = magpie.serving().await;
    let owner = magpie.owner().expecting("The blocklist cannot apply");
    owner.runs("privacy", []).await;
}

#[tokio::test]
async fn hyprlands_list_decides_what_is_masked_and_what_is_in_front() {
    let sway = side_by_side().await;
    let mut magpie = sway.magpie().await;
    hide_sways_socket(&mut magpie, &sway);
    let hyprland = Hyprland::start(&magpie.path(""));
    magpie.set("HYPRLAND_INSTANCE_SIGNATURE", Hyprland::INSTANCE);
    let ledger =
        json!({ "title": "Ledger", "at": [8, 40], "size": [304, 352], "focusHistoryID": 0 });
    let full_screen = json!({ "title": "Film", "fullscreen": 2, "focusHistoryID": 5 });
    let workspace = |id: i32| json!({ "id": id, "name": "any" });

    for (vault, other, is_masked) in [
        (json!({}), &ledger, true),
        (json!({ "workspace": workspace(2) }), &ledger, false),
        (
            json!({ "workspace": workspace(2), "pinned": true }),
            &ledger,
            true,
        ),
        (
            json!({ "workspace": workspace(Hyprland::SPECIAL) }),
            &full_screen,
            true,
        ),
        (json!({ "hidden": true }), &ledger, false),
        (json!({}), &full_screen, false),
        (json!({ "floating": true }), &full_screen, true),
        (
            json!({ "floating": true, "allowedOverFullscreen": false }),
            &full_screen,
            false,
        ),
    ] {
        let mut listed =
            json!({ "class": "org.keepassxc.KeePassXC", "at": [320, 0], "size": [320, 400] });
        listed
            .as_object_mut()
            .unwrap()
            .extend(vault.as_object().unwrap().clone());
        hyprland.lists(&[listed, other.clone()]);
        assert_eq!(
            pixels(SECRET, &captured(&magpie).await) == 0,
            is_masked,
            "{vault}"
        );
    }

    hyprland.lists(&[json!({ "class": "KeePassXC", "size": [320, 400], "focusHistoryID": 0 })]);
    assert_holds!(refusal(&magpie).await, "has the focus");

    hyprland.lists(&[json!({ "title": "Other", "at": [320, 0] }), ledger]);
    set(&magpie, "source", "front").await;
    assert!(share_of(PINK, &seen(&magpie).await) > 0.995);
    hyprland.lists(&[json!({ "at": "somewhere" })]);
    assert_holds!(refusal(&magpie).await, "the windows cannot be listed");
}

#[tokio::test]
async fn hyprlands_workspaces_are_told_apart_by_address_and_type_where_they_have_no_id() {
    let sway = side_by_side().await;
    let mut magpie = sway.magpie().await;
    hide_sways_socket(&mut magpie, &sway);
    let workspace = |kind, address| json!({ "address": address, "type": kind, "name": "any" });
    let (active, special) = (
        workspace("named", "8"),
        workspace("special", "special:magic"),
    );
    let hyprland = Hyprland::showing(&magpie.path(""), active.clone(), special.clone());
    magpie.set("HYPRLAND_INSTANCE_SIGNATURE", Hyprland::INSTANCE);
    let vault_on = |workspace: &_| {
        [
            json!({ "class": "KeePassXC", "at": [320, 0], "size": [320, 400], "workspace": workspace }),
        ]
    };
    let numbered = json!({ "id": 8, "address": "8", "type": "numbered", "name": "8" });

    for (workspace, is_masked) in [(active, true), (special, true), (numbered, false)] {
        hyprland.lists(&vault_on(&workspace));
        let secret = pixels(SECRET, &captured(&magpie).await);
        assert_eq!(secret == 0, is_masked, "{workspace}");
    }

    hyprland.lists(&vault_on(&json!({ "name": "any" })));
    assert_holds!(refusal(&magpie).await, "the windows cannot be listed");
}
