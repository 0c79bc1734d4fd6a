//! A person takes a write back with Undo, or has a reminder changed.

use serde_json::{Value, json};

use super::{
    labels_on,
    receipts::{Kind, assert_receipts, stored_things, with_three_writes},
    reminder, require, until_right,
};
use crate::{
    assert_holds,
    harness::{Chatter, Magpie},
    stand_ins::discord::{GENERAL, Message, OTHER_GUEST},
};

pub fn undo_buttons(message: &Message) -> Vec<String> {
    let is_undo = |it: &&Value| {
        it["label"]
            .as_str()
            .is_some_and(|it| it.starts_with("Undo"))
    };
    let buttons = message.controls().filter(is_undo);
    buttons
        .map(|it| it["custom_id"].as_str().unwrap().to_owned())
        .collect()
}

async fn set_a_reminder(magpie: &Magpie, chatter: Chatter<'_>) -> Message {
    let call = reminder("call the vet", "2070-01-01T09:00Z");
    magpie.model.calls_together(&[call]).then_says("So.");
    chatter.says("remind me to call the vet").await
}

#[tokio::test]
async fn each_undo_takes_back_one_write_even_after_a_restart() {
    let (mut magpie, _, answer) = with_three_writes().await;
    magpie.restart().await;

    for (button, left) in undo_buttons(&answer).iter().zip([2, 1, 0]) {
        magpie
            .owner()
            .person
            .clicks(answer.id, button)
            .response()
            .await;
        until_right(|| require(stored_things(&magpie).len() == left, "nothing was undone")).await;
    }

    assert_eq!(stored_things(&magpie), []);
    until_right(|| require(magpie.files("data/keepsakes").is_empty(), "its file stays")).await;
    magpie.model.says("SECOND");
    magpie.owner().person.clicks(answer.id, "Retry");
    let again = magpie.owner().rewritten_to(answer.id, "SECOND").await;
    assert_receipts(&magpie, &again, &[]);
    assert!(labels_on(&again).eq(["Retry"]), "{again:?}");
}

#[tokio::test]
async fn only_the_asker_can_undo() {
    let magpie = Magpie::start().await;
    let answer = set_a_reminder(&magpie, magpie.guest()).await;
    let [undo] = &undo_buttons(&answer)[..] else {
        panic!("{answer:?}")
    };

    let other = magpie.discord.person(OTHER_GUEST, GENERAL);
    assert!(other.clicks(answer.id, undo).reply().await.ephemeral);
    assert_eq!(magpie.count("reminders"), 1);

    magpie.guest().person.clicks(answer.id, undo);
    until_right(|| require(magpie.count("reminders") == 0, "nothing was undone")).await;
}

#[tokio::test]
async fn a_reminder_is_moved_reworded_repeated_and_cancelled_by_its_number() {
    let magpie = Magpie::start().await;
    set_a_reminder(&magpie, magpie.owner()).await;
    let change = async |words: &str, arguments: Value| {
        magpie
            .model
            .calls("change_reminder", arguments)
            .then_says("So.");
        let answer = magpie.owner().says(words).await;
        (answer, magpie.json(&["reminders"]).await)
    };

    let at = json!({ "id": 1, "at": "2071-02-03T12:00Z" });
    let (answer, list) = change("move the vet one to 2071", at).await;
    assert_receipts(&magpie, &answer, &[(Kind::Reminder, 1)]);
    assert_holds!(list[0], "2071-02-03T12:00", "call the vet");

    let text = json!({ "id": 1, "text": "call the dentist", "every": "week" });
    let (answer, list) = change("make it call the dentist, every week", text).await;
    assert_receipts(&magpie, &answer, &[(Kind::Reminder, 1)]);
    assert_holds!(list[0], "2071-02-03T12:00", "call the dentist", "week");

    let (answer, list) = change("cancel that reminder", json!({ "id": 1, "cancel": true })).await;
    assert_eq!(list, json!([]), "{answer:?}");
    assert_holds!(answer.content, "✓", "#1");
}

#[tokio::test]
async fn nobody_can_change_another_persons_reminder() {
    let magpie = Magpie::start().await;
    set_a_reminder(&magpie, magpie.owner()).await;
    let before = magpie.json(&["reminders"]).await;

    for arguments in [
        json!({ "id": 1, "cancel": true }),
        json!({ "id": 1, "at": "2071-01-01" }),
    ] {
        magpie
            .model
            .calls("change_reminder", arguments)
            .then_says("So.");
        let answer = magpie
            .guest()
            .says("move reminder 1 to 2071, or cancel it")
            .await;

        assert!(!answer.content.contains('✓'), "{answer:?}");
        assert!(!magpie.model.last_request().text.contains("vet"));
    }
    assert_eq!(magpie.json(&["reminders"]).await, before);
}

#[tokio::test]
async fn an_older_change_is_undone_only_after_the_later_one() {
    let magpie = Magpie::start().await;
    set_a_reminder(&magpie, magpie.owner()).await;
    let mut answers = Vec::new();
    for change in [
        json!({ "id": "1", "at": "2070-01-01T10:00" }),
        json!({ "id": "1", "text": "call Dr Lee" }),
    ] {
        magpie
            .model
            .calls("change_reminder", change)
            .then_says("So.");
        answers.push(magpie.owner().says("change it").await);
    }

    for (answer, outcome) in [
        (0, "undo that change first"),
        (1, "as it was"),
        (0, "as it was"),
    ] {
        magpie
            .owner()
            .expecting(outcome)
            .presses(&answers[answer], "Undo reminder #1")
            .await;
    }

    assert_eq!(
        magpie.count("reminders WHERE text = 'call the vet' AND instr(first, 'T09:00')"),
        1
    );

    let (answer, person) = (&answers[1], magpie.owner().person);
    let again = person.forges_click(answer.id, &undo_buttons(answer)[0]);
    assert_holds!(again.reply().await.content, "undone already");
}
