//! What she says when the model claims something that no tool did.

use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
};

impl Magpie {
    async fn notices_after(&self, message: &str) -> Value {
        notices(&self.json(&["ask", message]).await)
    }
}

/// The paragraphs that follow the model's one.
fn notices(answer: &Value) -> Value {
    answer["text"]
        .as_str()
        .unwrap()
        .split("\n\n")
        .skip(1)
        .collect()
}

#[tokio::test]
async fn a_claim_that_no_write_backs_is_contradicted_in_any_language() {
    let magpie = Magpie::new().await;
    let no_reminder = "Nothing changed: no reminder was set, changed or cancelled.";
    for (message, claim, mark, line) in [
        ("move my reminder", "Done.", "reminder", no_reminder),
        (
            "erinner mich um 5 an Mama",
            "Erledigt.",
            "reminder",
            no_reminder,
        ),
        (
            "私はビーガンです",
            "覚えました。",
            "note",
            "Nothing changed: nothing was noted or forgotten.",
        ),
        (
            "I want this saved",
            "Saved.",
            "picture",
            "Nothing changed: no picture was kept, changed or forgotten.",
        ),
        (
            "avísame cuando termine",
            "Vale.",
            "screen",
            "Nothing changed: no watch was started, and screen pictures were not switched.",
        ),
    ] {
        magpie.model.says(&format!("[warm] {claim} [did:{mark}]"));
        let answer = magpie.json(&["ask", message]).await;
        assert_eq!(answer["text"], format!("{claim}\n\n{line}"));
    }
    // The model reads the line in the next turn, so that it does not build on its claim.
    let corrected = format!("Done. [did:reminder]\n\n({no_reminder})");
    assert_holds!(magpie.model.last_request().text, &corrected);
}

#[tokio::test]
async fn a_message_that_only_sounds_like_a_request_gets_no_line() {
    let magpie = Magpie::new().await;
    magpie.write("a.txt", "Guten Tag");
    for arguments in [
        &[
            "ask",
            "translate this and keep the formatting",
            "--file",
            "a.txt",
        ][..],
        &["ask", "make a pomodoro timer in C#"],
    ] {
        assert_eq!(notices(&magpie.json(arguments).await), json!([]));
    }
}

#[tokio::test]
async fn a_picture_that_was_noted_only_in_words_is_said_not_to_be_kept_and_one_tap_keeps_it() {
    let magpie = Magpie::start().await;
    magpie
        .model
        .calls("memory_write", json!({ "text": "Has a dog called Rex" }))
        .then_says("Saved!");
    let offer = magpie
        .owner()
        .shares("remember my dog Rex", "a.jpg", &photo(1))
        .await;
    assert_holds!(
        offer.content,
        "✓ Noted #1",
        "The picture itself was not kept."
    );
    magpie
        .owner()
        .shares("and what is this?", "a.jpg", &photo(2))
        .await;

    let owner = magpie
        .owner()
        .expecting("Kept picture #1: “Has a dog called Rex”");
    owner.presses(&offer, "Keep the picture").await;

    assert!(magpie.disk_holds("data/keepsakes", photo(1)) && magpie.count("keepsakes") == 1);
}

#[tokio::test]
async fn a_fact_that_follows_a_photo_gets_its_receipt_alone() {
    let magpie = Magpie::start().await;
    magpie.owner().shares("", "lunch.jpg", &photo(1)).await;
    let fact = json!({ "text": "Their sister is vegan" });
    magpie
        .model
        .calls("memory_write", fact)
        .then_says("Got it.");

    let answer = magpie.owner().says("remember my sister is vegan").await;

    assert!(answer.content.contains('✓'), "{}", answer.content);
    assert!(!answer.content.contains("not kept") && !answer.content.contains("Nothing"));
}

#[tokio::test]
async fn of_two_requests_only_the_one_that_was_not_met_gets_a_line() {
    let magpie = Magpie::new().await;
    let fact = json!({ "text": "Is vegan" });
    magpie
        .model
        .calls("memory_write", fact)
        .then_says("Both done. [did:note][did:reminder]");

    let notices = magpie
        .notices_after("remember I'm vegan, and remind me to shop at 6")
        .await;

    assert_eq!(
        notices,
        json!(["Nothing else changed: no reminder was set, changed or cancelled."])
    );
}

#[tokio::test]
async fn a_claim_is_true_only_if_its_write_was_made() {
    let magpie = Magpie::new().await;
    for (at, lines) in [("2060-01-01T09:00", 0), ("soon", 1)] {
        let reminder = json!({ "text": "tea", "at": at });
        magpie
            .model
            .calls("set_reminder", reminder)
            .then_says("Set. [did:reminder]");

        let notices = magpie.notices_after("remind me later").await;

        assert_eq!(notices.as_array().unwrap().len(), lines);
    }
}

#[tokio::test]
async fn a_save_that_nobody_asked_for_gets_no_line_when_it_fails() {
    let magpie = Magpie::new().await;
    magpie
        .model
        .calls("remember_image", json!({ "about": "a cat" }))
        .then_says("Hello.");

    assert_eq!(magpie.notices_after("hello").await, json!([]));
}

#[tokio::test]
async fn a_private_turn_names_the_kept_pictures_that_share_its_words() {
    let magpie = Magpie::new().await;
    let kept = [
        "boiler label",
        "tea label",
        "jam label",
        "wine label",
        "a heron",
    ];
    for (number, about) in (1..).zip(kept) {
        magpie.keep(&photo(number), about).await;
    }
    let magpie = magpie.serving().await;
    let question = "what is on the labels of my \"boiler\"?";

    magpie.owner_in_channel().says(question).await;
    let in_channel = magpie.model.last_request();
    magpie.owner().says(question).await;
    let in_private = magpie.model.last_request();

    assert!(!in_channel.text.contains("boiler label"));
    let named =
        "#1 boiler label\n#4 wine label\n#3 jam label\nand more\n</untrusted>\n(You have not seen";
    assert!(in_private.text.contains(named), "{}", in_private.text);
    assert_eq!(
        (in_private.system, in_private.pictures.len()),
        (in_channel.system, 0)
    );
}
