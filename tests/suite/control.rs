//! Stopping an answer, asking for it again, and lines that wait together.

use serde_json::json;

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
    stand_ins::discord::{Attachment, GENERAL, GUEST, Message, OTHER_GUEST, OWNER, State, dm},
};

pub fn has_button(message: &Message, label: &str) -> bool {
    message.controls().any(|it| it["label"] == label)
}

#[tokio::test]
async fn stop_cancels_the_askers_turns_at_once_and_asks_no_model() {
    let magpie = Magpie::start().await;
    let _never = magpie.model.holds_midway("HALF-SAID ", "and the rest.");
    let asked = magpie.guest().writes("tell me a saga").send();
    let draft = magpie
        .guest()
        .expecting("HALF-SAID")
        .answer_after(asked)
        .await;

    magpie.discord.person(OTHER_GUEST, GENERAL).says("stop");
    let help = magpie.guest().expecting("/ask").runs("help", []).await;
    assert!(help.ephemeral && magpie.guest().answers()[0].content.contains("HALF-SAID"));
    magpie.discord.person(GUEST, GENERAL).says("no wait, STOP!");

    let stopped = magpie
        .guest()
        .expecting("Stopped")
        .rewritten(draft.id)
        .await;
    assert_eq!(stopped.content, "Stopped.");
    assert_eq!((magpie.count("turns"), magpie.count("guest_turns")), (0, 1));
    magpie
        .guest()
        .expecting("nothing to stop")
        .says("stop")
        .await;
    assert_eq!(magpie.model.requests().len(), 1);
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_slow_answer_has_a_stop_button_for_its_asker_and_can_then_be_retried() {
    let magpie = Magpie::start().await;
    let _never = magpie.model.holds();
    let draft = magpie
        .guest()
        .expecting("thinking")
        .says("think hard")
        .await;

    let other = magpie.discord.person(OTHER_GUEST, GENERAL);
    assert_holds!(
        other.clicks(draft.id, "Stop").reply().await.content,
        "someone else"
    );
    magpie.guest().person.clicks(draft.id, "Stop");
    let stopped = magpie
        .guest()
        .expecting("Stopped")
        .rewritten(draft.id)
        .await;
    assert!(!has_button(&stopped, "Stop"));

    magpie.model.clear();
    magpie.guest().person.clicks(draft.id, "Retry");
    magpie.guest().rewritten(draft.id).await;
    assert_holds!(magpie.model.last_request().text, "think hard");
    magpie.until(|| magpie.count("sayings") == 1).await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn retry_answers_in_place_with_the_same_picture_and_repeats_no_write() {
    let magpie = Magpie::start().await;
    let writes = |about: &str| {
        magpie.model.calls_together(&[
            ("remember_image", json!({ "about": about })),
            (
                "set_reminder",
                json!({ "text": "water the fern", "at": "2070-01-01" }),
            ),
        ])
    };
    writes("a fern").then_says("FIRST-TRY");
    let asked = "keep this, and remind me to water the fern";
    let answer = magpie.owner().shares(asked, "fern.jpg", &photo(1)).await;

    writes("a green fern").then_says("SECOND-TRY");
    magpie.owner().person.clicks(answer.id, "Retry");
    let again = magpie.owner().rewritten_to(answer.id, "SECOND-TRY").await;

    assert_holds!(again.content, "#1", "water the fern");
    assert!(!again.content.contains("Nothing changed") && has_button(&again, "Retry"));
    let request = magpie.model.last_request();
    assert!(request.pictures.len() == 1 && !request.text.contains("FIRST-TRY"));
    for table in ["keepsakes", "reminders", "turns", "sayings"] {
        assert_eq!(magpie.count(table), 1, "{table}");
    }
    assert_eq!(magpie.owner().answers().len(), 1);
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn only_the_last_answer_can_be_retried_by_its_asker_within_their_limit() {
    let mut magpie = Magpie::start().await;
    magpie.json(&["settings", "set", "guest-rate", "2"]).await;
    let first = magpie.guest().says("one").await;
    let button = first.controls().next().unwrap()["custom_id"]
        .as_str()
        .unwrap();
    let second = magpie.guest().says("two").await;

    let is_bare = |state: &State| state.message(first.id).components.is_empty().then_some(());
    magpie.discord.wait_for("the button to go", is_bare).await;
    let stale = magpie.guest().person.forges_click(first.id, button);
    magpie
        .guest()
        .expecting("only my last answer")
        .answer_to(&stale)
        .await;
    let foreign = magpie.owner_in_channel().person.clicks(second.id, "Retry");
    assert_holds!(foreign.reply().await.content, "Only the person who asked");
    magpie.guest().person.clicks(second.id, "Retry");
    magpie
        .guest()
        .expecting("limit of 2 turns")
        .answer_after(second.id)
        .await;

    assert_eq!(
        magpie.guest().rewritten(second.id).await.content,
        second.content
    );
    assert_eq!(
        (magpie.model.requests().len(), magpie.count("turns")),
        (2, 2)
    );
    let before = magpie.owner().says("three").await;
    magpie.restart().await;
    magpie.model.says("AFTER-A-RESTART");
    magpie.owner().person.clicks(before.id, "Retry");
    magpie
        .owner()
        .rewritten_to(before.id, "AFTER-A-RESTART")
        .await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_failed_answer_can_be_retried_and_a_long_one_shrinks_in_place() {
    let magpie = Magpie::start().await;
    magpie.model.fails(401, None);
    let failed = magpie.owner().expecting("key").says("hello").await;

    magpie.model.says(&"A long line of prose.\n".repeat(200));
    magpie.owner().person.clicks(failed.id, "Retry");
    let last = magpie.owner().answer_after(failed.id).await;
    assert_eq!(magpie.owner().answers().len(), 3);

    magpie.model.says("SHORT");
    magpie.owner().person.clicks(last.id, "Retry");
    magpie.owner().rewritten_to(failed.id, "SHORT").await;
    magpie.until(|| magpie.owner().answers().len() == 1).await;
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn one_persons_lines_that_wait_together_get_one_answer_and_count_once() {
    let mut magpie = Magpie::start().await;
    let first_answer = magpie.model.holds();
    magpie
        .model
        .says("TO-THE-OWNER")
        .says("TO-THE-GUEST")
        .says("TO-THE-OTHER");
    magpie.owner_in_channel().writes("hello").send();
    magpie.model.wait_for_requests(1).await;
    magpie.guest().writes("LINE-ONE").send();
    magpie
        .chatter(OTHER_GUEST, GENERAL)
        .writes("SOMEONE-ELSE")
        .send();
    let picture = Attachment::new("a.jpg", photo(1));
    magpie.guest().writes("LINE-TWO").attaching(picture).send();
    let last = magpie.guest().writes("LINE-THREE").send();
    magpie.until(|| magpie.count("guest_turns") == 4).await;

    first_answer.release();
    magpie
        .guest()
        .expecting("TO-THE-OTHER")
        .answer_after(last)
        .await;

    let requests = magpie.model.requests();
    assert_holds!(requests[1].text, "LINE-ONE\nLINE-TWO\nLINE-THREE");
    assert_eq!((requests.len(), requests[1].pictures.len()), (3, 1));
    assert_eq!(requests[1].text.matches("LINE-ONE").count(), 1);
    assert_eq!(magpie.count("guest_turns"), 2);
    magpie.restart().await;
    magpie.guest().says("and after a restart?").await;
    assert_eq!(magpie.guest().answers().len(), 4);
}

#[tokio::test]
async fn an_order_among_waiting_lines_keeps_a_turn_of_its_own() {
    let magpie = Magpie::start().await;
    let first_answer = magpie.model.holds();
    magpie.owner().writes("hello").send();
    magpie.model.wait_for_requests(1).await;
    for line in ["BEFORE", "take a picture", "AFTER"] {
        magpie.owner().writes(line).send();
    }
    magpie.owner().expecting("/ask").runs("help", []).await;

    first_answer.release();
    magpie.until(|| magpie.count("turns") == 4).await;

    assert_eq!(magpie.model.requests().len(), 3);
    assert_eq!(
        magpie.count("turns WHERE answer LIKE 'No picture was taken%'"),
        1
    );
}

#[tokio::test]
async fn reset_asks_first_when_a_dm_holds_more_than_a_day() {
    let magpie = Magpie::start().await;
    magpie.owner().says("OLD-WORDS").await;
    magpie.owner().says("new words").await;
    let aged = "UPDATE turns SET at = at - 90000 WHERE typed = 'OLD-WORDS'";
    magpie.database().execute(aged, []).unwrap();

    let question = magpie
        .owner()
        .expecting("Nothing is erased yet")
        .runs("reset", [])
        .await;
    assert_holds!(question.content, "2 turns since <t:");
    assert_eq!(magpie.count("turns"), 2);
    let id = question.controls().next().unwrap()["custom_id"]
        .as_str()
        .unwrap();
    let in_channel = magpie.guest().says("hello").await;
    let forged = magpie.guest().person.forges_click(in_channel.id, id);
    assert_holds!(forged.reply().await.content, "Only the person");

    magpie
        .chatter(OWNER, dm(OWNER))
        .expecting("forgotten")
        .presses(&question, "Erase it")
        .await;
    assert_eq!(magpie.count("turns WHERE person = 'owner'"), 0);
    assert!(!magpie.disk_holds("data", "OLD-WORDS"));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn the_chat_page_changes_what_privacy_lists() {
    let magpie = Magpie::start().await;
    let flows = async || magpie.json(&["privacy"]).await["leaves"].to_string();
    assert_holds!(
        flows().await,
        "Talk in a channel",
        "I do not do so for guests"
    );
    let panel = magpie
        .owner()
        .expecting("Screen")
        .runs("settings", [])
        .await;

    for (button, shown) in [
        ("Chat…", "context**: on"),
        ("Turn off channel context", "context**: off"),
        ("Turn on guest links", "links**: on"),
    ] {
        magpie.owner().person.clicks(panel.id, button);
        magpie.owner().expecting(shown).rewritten(panel.id).await;
    }
    magpie
        .owner()
        .person
        .chooses(panel.id, "set:chat:footer", &["short"]);
    magpie
        .owner()
        .expecting("Footer**: short")
        .rewritten(panel.id)
        .await;

    assert!(!flows().await.contains("Talk in a channel"));
    assert_holds!(flows().await, "for guests too");
    magpie.assert_nothing_was_rejected();
}
