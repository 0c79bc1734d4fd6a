//! Slash commands, message menus and the settings panel.

use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Chatter, Desktop, Magpie,
        pictures::{look_alike, photo},
    },
    stand_ins::discord::{Attachment, GENERAL, GUEST, Interaction, OFF_TOPIC, SECOND_SERVER},
};

/// Waits until the panel that was clicked reads `text`.
async fn shows(chatter: Chatter<'_>, click: Interaction, text: &'static str) {
    chatter.expecting(text).answer_to(&click).await;
}

#[tokio::test]
async fn every_command_is_registered_for_servers_and_for_user_install() {
    let magpie = Magpie::start().await;

    let commands = magpie
        .discord
        .wait_for("commands", |state| {
            Some(state.commands.clone()).filter(|all| !all.is_empty())
        })
        .await;

    let names: Vec<_> = commands
        .iter()
        .map(|command| command["name"].as_str().unwrap())
        .collect();
    for name in "remember,recall,ask,screen,capture,forget,memory,settings,privacy,mode,reset,help,Remember this,Look this up".split(',') {
        assert!(names.contains(&name), "{name}");
    }
    assert!(
        commands
            .iter()
            .all(|command| command["integration_types"] == json!([0, 1]))
    );
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn the_panel_changes_every_setting_and_outlives_a_restart() {
    let desktop = Desktop::start().await;
    let mut magpie = Magpie::new().await.on(&desktop).serving().await;
    let panel = magpie
        .owner_in_channel()
        .expecting("**Let the model look at the screen**: off")
        .runs("settings", [])
        .await;
    assert!(panel.ephemeral);
    magpie.restart().await;
    let (owner, panel) = (|| magpie.owner_in_channel(), panel.id);
    let person = owner().person;

    shows(
        owner(),
        person.clicks(panel, "Turn on screen pictures"),
        "screen**: on",
    )
    .await;
    shows(
        owner(),
        person.chooses(panel, "Source", &["app XLogo"]),
        "**Source**: app XLogo",
    )
    .await;
    shows(owner(), person.clicks(panel, "Guests…"), "## Guests").await;
    shows(
        owner(),
        person.clicks(panel, "Turn on guest DMs"),
        "DMs**: on",
    )
    .await;
    shows(
        owner(),
        person.chooses(panel, "Rate limit", &[5]),
        "5 turns",
    )
    .await;
    shows(
        owner(),
        person.chooses(panel, "Daily cap", &[200_000]),
        "200000 tokens",
    )
    .await;
    shows(
        owner(),
        person.clicks(panel, "Answer everything here"),
        "<#201>",
    )
    .await;
    shows(
        owner(),
        person.chooses(panel, "Answer everything in…", &[OFF_TOPIC]),
        "<#202>",
    )
    .await;
    let guest = magpie.chatter(GUEST, OFF_TOPIC);
    guest.answer_after(guest.person.says("no mention")).await;
    shows(
        owner(),
        person.chooses(panel, "Allowed servers", &[SECOND_SERVER]),
        "servers**: The Hedge",
    )
    .await;

    let in_dm = magpie
        .owner()
        .expecting("## Screen")
        .runs("settings", [])
        .await
        .id;
    let person = magpie.owner().person;
    shows(magpie.owner(), person.clicks(in_dm, "Guests…"), "## Guests").await;
    shows(
        magpie.owner(),
        person.chooses(in_dm, "Stop answering everything in…", &[GENERAL]),
        "in**: <#202>",
    )
    .await;

    let settings = magpie.json(&["settings"]).await;
    assert_eq!(
        (&settings["screen"], &settings["guest-dms"]),
        (&json!(true), &json!(true))
    );
    assert_eq!(settings["servers"], json!([SECOND_SERVER.to_string()]));
    assert_eq!(settings["channels"], json!([OFF_TOPIC.to_string()]));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn the_gallery_pages_edits_and_forgets_even_after_a_restart() {
    let mut magpie = Magpie::start().await;
    for number in 1..=5 {
        magpie.keep(&photo(number), "kite").await;
    }
    let gallery = magpie
        .owner()
        .expecting("Page 1 of 2")
        .runs("recall", [("query", "kite".into())])
        .await;
    assert_eq!(gallery.attachments.len(), 3);
    magpie.restart().await;
    let (owner, id) = (|| magpie.owner(), gallery.id);
    let person = owner().person;
    let pictures = || {
        magpie
            .discord
            .read(|state| state.message(id).attachments.clone())
    };

    shows(owner(), person.clicks(id, "Next"), "Page 2 of 2").await;
    assert!(pictures().len() == 2 && pictures()[1].bytes == photo(1));
    let form = person.clicks(id, "Edit #1");
    shows(
        owner(),
        form.submit_modal(&[("about", "a box glider"), ("note", "")])
            .await,
        "a box glider",
    )
    .await;
    shows(owner(), person.clicks(id, "Forget #2"), "for good?").await;
    assert_eq!(magpie.count("keepsakes"), 5);
    shows(owner(), person.clicks(id, "Forget it"), "Forgot picture #2").await;
    assert_eq!(pictures().len(), 1);
    shows(owner(), person.clicks(id, "Previous"), "Page 1 of 2").await;

    assert_eq!(magpie.recalled("glider").await, ["a box glider"]);
    assert_eq!(magpie.count("keepsakes WHERE about = 'kite'"), 3);
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_button_checks_who_presses_it() {
    let mut magpie = Magpie::start().await;
    magpie.keep(&photo(1), "passport").await;
    let panel = magpie
        .owner_in_channel()
        .expecting("## Screen")
        .runs("settings", [])
        .await;
    let found = magpie
        .owner_in_channel()
        .expecting("passport")
        .runs("recall", [("query", "passport".into())])
        .await;
    magpie.set("MAGPIE_OWNER_IDS", GUEST);
    magpie.restart().await;

    for (message, button) in [
        (panel.id, "Turn on screen pictures"),
        (found.id, "Share here"),
        (found.id, "Edit #1"),
    ] {
        let former_owner = magpie.owner_in_channel();
        let click = former_owner.person.clicks(message, button);
        shows(former_owner, click, "Only my owner").await;
    }

    assert_eq!(magpie.json(&["settings"]).await["screen"], false);
    assert!(
        magpie
            .discord
            .read(|state| state.public_bytes(GENERAL))
            .is_empty()
    );
}

#[tokio::test]
async fn the_message_menu_keeps_a_picture_privately_and_looks_one_up() {
    let magpie = Magpie::start().await;
    let post = magpie
        .guest()
        .person
        .writes("my new bike")
        .attaching(Attachment::new("image.png", photo(1)));
    let posted = post
        .attaching(Attachment::new("image.png", photo(2)))
        .send();
    let owner = magpie.owner_in_channel();

    let looked_up = owner
        .answer_to(&owner.person.runs_on_message("Look this up", posted).await)
        .await;
    let form = owner.person.runs_on_message("Remember this", posted).await;
    assert_holds!(form.modal().await.to_string(), "my new bike");
    let kept = owner
        .expecting("Kept picture #2")
        .answer_to(&form.submit_modal(&[("about", "the *tandem*")]).await)
        .await;

    assert!(looked_up.ephemeral && kept.ephemeral);
    assert!(look_alike(
        &magpie.model.last_request().pictures[0],
        &photo(1)
    ));
    assert_holds!(kept.content, "the \\*tandem\\*");
    assert_eq!(magpie.recalled("tandem").await.len(), 2);
    magpie
        .guest()
        .expecting("no picture saved")
        .runs("recall", [("query", "tandem".into())])
        .await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn remember_names_what_is_wrong_with_its_input() {
    let magpie = Magpie::start().await;
    for (about, bytes, cause) in [
        (" ", photo(1), "`about` is empty"),
        ("cut", photo(1)[..2000].to_vec(), "cut short"),
        ("text", b"hello".to_vec(), "is not a picture"),
    ] {
        let options = [
            ("about", about.into()),
            ("image", Attachment::new("a.jpg", bytes).into()),
        ];
        assert_holds!(
            magpie
                .owner()
                .expecting("No picture was kept")
                .runs("remember", options)
                .await
                .content,
            cause
        );
    }
    assert!(magpie.files("data/keepsakes").is_empty());
}

#[tokio::test]
async fn privacy_shows_egress_without_content_and_only_to_the_owner() {
    let magpie = Magpie::start().await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie
        .owner()
        .shares("SECRET-WORDS", "a.jpg", &photo(1))
        .await;

    let report = magpie.owner().person.runs("privacy", []).await;
    magpie
        .owner()
        .expecting("messages and a picture")
        .answer_to(&report)
        .await;
    let pages = magpie.discord.read(|state| report.messages(state));
    let for_owner = String::from_iter(pages.into_iter().map(|page| page.content));
    let for_guest = magpie
        .guest()
        .expecting("What leaves")
        .runs("privacy", [])
        .await
        .content;

    assert_holds!(
        for_owner,
        "Sent lately\n-# <t:",
        "**Screen pictures**",
        "view_capture",
        "127.0.0.1",
        "messages and a picture"
    );
    assert!(!for_owner.contains("SECRET-WORDS"));
    assert!(
        ["Screen", "127.0.0.1", "lately"]
            .iter()
            .all(|private| !for_guest.contains(private)),
        "{for_guest}"
    );
}
