//! What people changed or said while she was off.

use super::{ask, assert_erased, require, until_right};
use crate::{
    assert_holds,
    harness::Magpie,
    stand_ins::discord::{BOT, GENERAL, OFF_TOPIC, OTHER_GUEST, OWNER, THREAD},
};

async fn with_a_pin_in_the_channel() -> (Magpie, u64) {
    let magpie = Magpie::start().await;
    let asked = ask(magpie.owner_in_channel(), "my pin is ZEBRA").await;
    ask(magpie.owner_in_channel(), "I keep bees").await;
    (magpie, asked)
}

#[tokio::test]
async fn a_message_deleted_while_she_is_off_is_gone_before_the_next_turn() {
    let (mut magpie, asked) = with_a_pin_in_the_channel().await;
    magpie.kill().await;
    magpie.discord.delete(asked);

    magpie.restart().await;

    assert_erased(&magpie, magpie.guest(), "ZEBRA").await;
    assert_eq!(magpie.count("turns WHERE typed = 'I keep bees'"), 1);
}

#[tokio::test]
async fn a_message_edited_while_she_is_off_is_reworded_before_the_next_turn() {
    let (mut magpie, asked) = with_a_pin_in_the_channel().await;
    magpie.kill().await;
    let edited = format!("<@{BOT}> my pin is private");
    magpie.discord.edit(asked, &edited);

    magpie.restart().await;

    assert_erased(&magpie, magpie.guest(), "ZEBRA").await;
    assert_holds!(magpie.model.last_request().text, "my pin is private");
}

#[tokio::test]
async fn a_failed_question_that_is_edited_while_she_is_off_is_answered() {
    let mut magpie = Magpie::start().await;
    magpie.model.fails(401, None).then_says("At noon.");
    let asked = magpie.owner().writes("when is low tide?").send();
    let explanation = magpie.owner().expecting("key").answer_after(asked).await;
    until_right(|| require(magpie.count("exchanges WHERE is_open") == 0, "it is open")).await;
    magpie.kill().await;
    magpie.discord.edit(asked, "when is high tide?");

    magpie.restart().await;

    magpie
        .owner()
        .rewritten_to(explanation.id, "At noon.")
        .await;
    assert_holds!(magpie.model.last_request().text, "when is high tide?");
}

#[tokio::test]
async fn a_deletion_between_two_sessions_is_found_under_much_later_talk() {
    let (magpie, asked) = with_a_pin_in_the_channel().await;
    magpie.discord.end_session();
    magpie.discord.delete(asked);
    for _ in 0..250 {
        magpie.discord.person(OTHER_GUEST, GENERAL).says("chatter");
    }

    magpie.discord.wait_until_connected().await;

    assert_erased(&magpie, magpie.guest(), "ZEBRA").await;
    assert_eq!(magpie.count("turns WHERE typed = 'I keep bees'"), 1);
}

#[tokio::test]
async fn a_quoted_message_deleted_while_she_is_off_is_gone_before_the_next_turn() {
    let mut magpie = Magpie::start().await;
    let quoted = magpie
        .discord
        .person(OTHER_GUEST, GENERAL)
        .says("my pin is ZEBRA");
    let asked = magpie.guest().writes("really?").replying_to(quoted).send();
    magpie.guest().answer_after(asked).await;
    magpie.kill().await;
    magpie.discord.delete(quoted);

    magpie.restart().await;

    assert_erased(&magpie, magpie.guest(), "ZEBRA").await;
}

/// She has been active in `GENERAL` alone.
async fn a_missed_stop_is_obeyed_in(channel: u64) {
    let mut magpie = Magpie::start().await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie.owner_in_channel().says("hello").await;
    magpie.kill().await;
    let stop = magpie
        .chatter(OWNER, channel)
        .writes("stop looking at my screen");
    let asked = stop.minutes_ago(4).send();

    magpie.restart().await;

    let is_on = "settings WHERE name = 'screen' AND value = 'true'";
    until_right(|| require(magpie.count(is_on) == 0, "the screen is still on")).await;
    let owner = magpie.chatter(OWNER, channel).expecting("are off");
    owner.answer_after(asked).await;

    // The same old message does not undo a later choice.
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie.restart().await;
    magpie.chatter(OWNER, channel).says("hello again").await;
    assert_eq!(magpie.count(is_on), 1);
}

#[tokio::test]
async fn a_stop_that_she_missed_by_minutes_in_a_channel_is_obeyed() {
    a_missed_stop_is_obeyed_in(GENERAL).await;
}

#[tokio::test]
async fn a_missed_stop_is_obeyed_where_she_has_never_spoken() {
    for channel in [OFF_TOPIC, THREAD] {
        a_missed_stop_is_obeyed_in(channel).await;
    }
}
