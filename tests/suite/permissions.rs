//! Where she lacks a permission she sends what she can, and the owner hears of it once.

use serde_json::json;

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
    stand_ins::{
        discord::{
            ATTACH_FILES, EMBED_LINKS, GENERAL, GUEST, OFF_TOPIC, READ_MESSAGE_HISTORY,
            SEND_MESSAGES, THREAD, VIEW_CHANNEL,
        },
        lookups::{KEY, PRODUCT_LINK, PRODUCT_PRICE, PRODUCT_TITLE},
    },
};

/// What the owner has been told, once a further turn shows that those in the channel are over.
async fn reports(magpie: &Magpie) -> Vec<String> {
    magpie.guest().says("and now?").await;
    let sent = magpie.owner().answers().into_iter();
    sent.map(|message| message.content).collect()
}

#[tokio::test]
async fn an_answer_that_may_not_be_a_reply_goes_without_the_reference() {
    let mut magpie = Magpie::start().await;
    magpie.discord.deny(READ_MESSAGE_HISTORY, GENERAL);

    assert_eq!(magpie.guest().says("hello").await.reply_to, None);
    magpie.guest().says("hello again").await;
    magpie.restart().await;
    magpie.guest().says("and after a restart").await;

    let reports = reports(&magpie).await;
    assert_eq!((reports.len(), magpie.guest().answers().len()), (1, 4));
    assert_holds!(reports[0], "Read Message History", "#general in The Nest");
}

#[tokio::test]
async fn without_attach_files_the_words_still_arrive() {
    let magpie = Magpie::start().await;
    let (model, owner) = (&magpie.model, magpie.owner_in_channel());
    model.calls("remember_image", json!({ "about": "our tent" }));
    owner.shares("keep our tent", "a.jpg", &photo(1)).await;
    magpie
        .discord
        .deny(ATTACH_FILES | READ_MESSAGE_HISTORY, GENERAL);

    model
        .calls("recall_image", json!({ "query": "tent" }))
        .then_says("Here.");
    let answer = magpie.guest().says("show the tent").await;
    assert_holds!(answer.content, "Here.", "did not take the pictures");
    model.says(&"A long line of words.\n".repeat(1500));
    let ending = magpie.guest().says("go on at length").await;
    assert_holds!(ending.content, "The rest is cut");

    let reports = reports(&magpie).await;
    assert_eq!(reports.len(), 2);
    assert_holds!(reports.concat(), "Read Message History", "Attach Files");
}

#[tokio::test]
async fn without_embed_links_cards_are_sent_as_text() {
    let mut magpie = Magpie::new().await;
    magpie.set("SERPER_API_KEY", KEY);
    let magpie = magpie.serving().await;
    magpie.discord.deny(EMBED_LINKS, GENERAL);
    magpie
        .model
        .calls("search_price", json!({ "query": "Lumen X2 body" }))
        .then_says("About this much [r1].");

    let card = magpie.guest().expecting(PRODUCT_LINK);
    let answer = magpie.guest().says("what does a Lumen X2 body cost?").await;
    let card = card.answer_after(answer.id).await;

    assert_holds!(card.content, PRODUCT_TITLE, PRODUCT_PRICE);
    let reports = reports(&magpie).await;
    assert_eq!(reports.len(), 1);
    assert_holds!(reports[0], "Embed Links");
}

#[tokio::test]
async fn a_stranger_in_a_server_that_is_not_allowed_causes_no_report() {
    let magpie = Magpie::start().await;
    magpie.json(&["settings", "set", "servers", "none"]).await;
    magpie.discord.deny(READ_MESSAGE_HISTORY, GENERAL);

    for _ in 0..2 {
        magpie.guest().expecting("not opened").says("hello").await;
    }

    assert!(magpie.owner().answers().is_empty());
}

#[tokio::test]
async fn where_she_cannot_write_at_all_the_owner_hears_why() {
    let magpie = Magpie::start().await;
    for (permission, channel, name) in [
        (SEND_MESSAGES, OFF_TOPIC, "Send Messages permission"),
        (VIEW_CHANNEL, THREAD, "View Channel permission"),
    ] {
        magpie.discord.deny(permission, channel);
        let asked = magpie.chatter(GUEST, channel).writes("hello").send();
        let report = magpie.owner().expecting(name).answer_after(asked).await;
        assert_holds!(report.content, &format!("<#{channel}>"));
    }
    assert_eq!(reports(&magpie).await.len(), 2);
}
