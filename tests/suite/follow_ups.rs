//! Lines in a channel that may be for her, though they do not mention her.

use serde_json::json;

use crate::{
    assert_holds,
    harness::Magpie,
    stand_ins::discord::{GENERAL, GUEST, OTHER_GUEST, OWNER, SERVER},
};

/// With a guest whom she has just answered.
async fn just_answered(magpie: Magpie) -> Magpie {
    let magpie = magpie.serving().await;
    magpie.owner_in_channel().says("hello all").await;
    magpie.guest().says("which bike for gravel?").await;
    magpie.model.clear();
    magpie
}

/// Turns in a channel run in order, so all before this one are over. Returns how many asked the model.
async fn requests_before_a_mention(magpie: &Magpie) -> usize {
    let asked = magpie.guest().writes("one more").send();
    let is_answered = |it: &crate::stand_ins::discord::Message| {
        it.reply_to == Some(asked) && it.content.contains("ANSWERED VIA")
    };
    magpie
        .until(|| magpie.guest().answers().iter().any(is_answered))
        .await;
    let count = magpie.model.requests().len() - 1;
    magpie.model.clear();
    count
}

#[tokio::test]
async fn the_next_line_is_answered_with_no_mention_and_so_is_the_one_after() {
    let magpie = just_answered(Magpie::new().await).await;
    let friend = magpie.discord.person(GUEST, GENERAL);

    magpie.model.says("Forty millimetres.");
    let answer = magpie
        .guest()
        .answer_after(friend.says("and what tyres?"))
        .await;
    assert_holds!(answer.content, "Forty millimetres.");
    assert_holds!(
        magpie.model.last_request().text,
        "[silent]",
        "and what tyres?"
    );

    magpie
        .model
        .calls(
            "set_reminder",
            json!({ "text": "buy tyres", "at": "2060-01-01T09:00Z" }),
        )
        .then_says("Done.");
    let answer = magpie
        .guest()
        .answer_after(friend.says("remind me to buy tyres"))
        .await;
    assert_holds!(answer.content, "Reminder #1");
    assert_eq!(magpie.count("turns WHERE instr(typed, 'tyres')"), 2);
}

#[tokio::test]
async fn a_line_that_is_not_for_her_leaves_no_trace_and_ends_the_two_minutes() {
    let magpie = just_answered(Magpie::new().await).await;
    let friend = magpie.discord.person(GUEST, GENERAL);
    let traces = || {
        let shown = magpie
            .discord
            .read(|it| (it.bot_history(GENERAL).count(), it.typing_count(GENERAL)));
        (
            shown,
            ["exchanges", "turns", "guest_turns WHERE person != ''"].map(|rows| magpie.count(rows)),
        )
    };

    for way in [
        "[silent]",
        "[warm] [silent] They speak to a friend.",
        "",
        "failure",
    ] {
        magpie
            .until(|| magpie.count("exchanges WHERE is_open") == 0)
            .await;
        let before = traces();
        match way {
            "failure" => magpie.model.fails(401, None),
            text => magpie.model.says(text),
        };
        friend.says("brb, zucchini is burning");
        magpie.model.wait_for_requests(1).await;
        magpie.until(|| traces().1[2] == before.1[2]).await;
        assert_eq!(traces(), before, "{way}");

        friend.says("zucchini saved");
        assert_eq!(requests_before_a_mention(&magpie).await, 1, "{way}");
        assert_eq!(traces().0.0, before.0.0 + 1);
    }
    assert!(!magpie.disk_holds("", "zucchini"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_line_is_not_hers_if_another_has_spoken_or_is_addressed_or_it_comes_late() {
    let magpie = just_answered(Magpie::new().await.with_a_movable_clock()).await;
    let (friend, other) = (
        magpie.discord.person(GUEST, GENERAL),
        magpie.discord.person(OTHER_GUEST, GENERAL),
    );

    let others = other.says("I ride one too");
    friend.says("and what tyres?");
    assert_eq!(requests_before_a_mention(&magpie).await, 0);

    friend.says(&format!("<@{OTHER_GUEST}> what tyres?"));
    assert_eq!(requests_before_a_mention(&magpie).await, 0);

    friend
        .writes("what tyres?")
        .replying_to(others)
        .without_ping()
        .send();
    assert_eq!(requests_before_a_mention(&magpie).await, 0);

    magpie.move_clock_ahead(3);
    friend.says("and what tyres?");
    assert_eq!(requests_before_a_mention(&magpie).await, 0);
}

#[tokio::test]
async fn a_follow_up_is_no_fixed_phrase() {
    let magpie = Magpie::start().await;
    magpie.owner_in_channel().says("hello").await;

    magpie.model.says("To whom was that?");
    let line = magpie
        .discord
        .person(OWNER, GENERAL)
        .says("turn on screen pictures");
    assert_holds!(
        magpie.owner_in_channel().answer_after(line).await.content,
        "To whom"
    );
    assert_eq!(magpie.json(&["settings"]).await["screen"], false);
}

#[tokio::test]
async fn her_name_addresses_her_but_opens_no_server_and_one_setting_turns_both_off() {
    let magpie = Magpie::start().await;
    let (owner, friend) = (
        magpie.discord.person(OWNER, GENERAL),
        magpie.discord.person(GUEST, GENERAL),
    );

    magpie
        .json(&["settings", "set", "servers", &format!("remove {SERVER}")])
        .await;
    friend.says("Magpie, are you there?");
    owner.says("magpies are clever");
    owner.says("Magpie's a good name");
    for call in ["magpie what time is it", "Magpie、今何時？"] {
        magpie
            .owner_in_channel()
            .answer_after(owner.says(call))
            .await;
    }
    assert_eq!(
        (
            magpie.model.requests().len(),
            magpie.guest().answers().len()
        ),
        (2, 2)
    );
    assert_eq!(magpie.json(&["settings"]).await["servers"], json!([]));
    assert_holds!(magpie.json(&["privacy"]).await.to_string(), "Follow-ups");

    magpie.json(&["settings", "set", "follow-ups", "off"]).await;
    magpie.owner_in_channel().says("hello").await;
    magpie.model.clear();
    owner.says("and tomorrow?");
    owner.says("Magpie, and tomorrow?");
    assert_eq!(requests_before_a_mention(&magpie).await, 0);
    assert!(
        !magpie
            .json(&["privacy"])
            .await
            .to_string()
            .contains("Follow-ups")
    );
}

#[tokio::test]
async fn a_follow_up_in_two_lines_loses_neither() {
    let magpie = just_answered(Magpie::new().await).await;
    let friend = magpie.discord.person(GUEST, GENERAL);
    magpie.model.says("[silent]").then_says("Knobbly ones.");

    friend.says("thanks");
    let asked = friend.says("and wet tyres?");

    assert_holds!(magpie.guest().answer_after(asked).await.content, "Knobbly");
}
