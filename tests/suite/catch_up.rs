//! After a new session or a restart, she answers what she missed: each message once, and in order.

use std::time::Duration;

use serde_json::json;

use super::connection::behind_a_network;
use crate::{
    assert_holds,
    harness::{Chatter, Magpie},
    stand_ins::{
        discord::{Fault, GENERAL, GUEST, OFF_TOPIC, OTHER_GUEST, Outage, SERVER, THREAD, Writes},
        model::Seen,
    },
};

/// Has the model answer each `ping#number` of a turn with `pong#number.`
pub fn echo_numbers(magpie: &Magpie) {
    magpie.model.answers_by(|seen| {
        let pongs = pings_in(seen).map(|number| format!("pong#{number}."));
        (Vec::from_iter(pongs).join(" "), Vec::new())
    });
}

/// The numbers in the asker's own words of this turn.
pub fn pings_in(seen: &Seen) -> impl Iterator<Item = String> {
    let turn = seen.text.rsplit("(Situation: ").next().unwrap();
    let own_words = turn.rsplit("</untrusted").next().unwrap();
    let pings = own_words.split("ping#").skip(1);
    pings.map(|after| after.chars().take_while(char::is_ascii_digit).collect())
}

async fn start() -> Magpie {
    let magpie = Magpie::start().await;
    echo_numbers(&magpie);
    magpie.discord.forget_nonces();
    magpie
}

/// Has one more turn there, and returns all that she sent before it: each pong, however many shared
/// a message, and the first line of any other message.
async fn sent_to(chatter: Chatter<'_>) -> Vec<String> {
    let chatter = chatter.expecting("pong#0.\n");
    chatter.says("ping#0").await;
    let mut sent = Vec::new();
    for message in chatter.answers() {
        match message.content.lines().next().unwrap() {
            pongs if pongs.starts_with("pong#") => sent.extend(pongs.split(' ').map(str::to_owned)),
            other => sent.push(other.to_owned()),
        }
    }
    assert_eq!(sent.pop().unwrap(), "pong#0.");
    sent
}

#[tokio::test]
async fn a_new_session_answers_fresh_messages_in_order_and_acknowledges_older_dms() {
    let magpie = start().await;
    let in_thread = || magpie.chatter(GUEST, THREAD);
    magpie.guest().says("ping#1").await;
    in_thread().says("ping#2").await;
    let always = OFF_TOPIC.to_string();
    magpie.json(&["settings", "set", "channels", &always]).await;

    magpie.discord.end_session();
    magpie.owner().writes("ping#3").minutes_ago(3).send();
    magpie.owner().writes("ping#4").minutes_ago(1).send();
    magpie.guest().writes("ping#5").minutes_ago(3).send();
    magpie.guest().writes("ping#6").send();
    magpie.guest().person.says("ping#7, which is not for her");
    let by_role = magpie.guest().person.writes("ping#8");
    by_role.mentioning_bot_role().send();
    in_thread().writes("ping#9").send();
    magpie.discord.person(GUEST, OFF_TOPIC).says("ping#10");
    magpie.discord.wait_until_connected().await;

    magpie.owner().expecting("pong#4.\n").answer_after(0).await;
    let in_dm = sent_to(magpie.owner()).await;
    assert_holds!(in_dm[0], "I was away and missed your message");
    assert_eq!(in_dm[1..], ["pong#4."]);
    let in_channel = sent_to(magpie.guest()).await;
    assert_eq!(in_channel, ["pong#1.", "pong#6.", "pong#8."]);
    assert_eq!(sent_to(in_thread()).await, ["pong#2.", "pong#9."]);
    assert_eq!(
        sent_to(magpie.chatter(GUEST, OFF_TOPIC)).await,
        ["pong#10."]
    );
    // A fetched message names no server, and must not be taken for a DM.
    assert_eq!(magpie.count("turns WHERE conversation LIKE 'dm:%'"), 2);
}

#[tokio::test]
async fn a_restart_repeats_no_answer_and_loses_no_message_that_an_answer_follows() {
    let mut magpie = start().await;
    for (chatter, first) in [(magpie.owner(), 1), (magpie.guest(), 3)] {
        magpie.model.clear();
        let hold = magpie.model.holds();
        magpie.model.says(&format!("pong#{first}."));
        // Its hold is never released, so the second turn is still running at the kill.
        std::mem::forget(magpie.model.holds());
        let asked = [first, first + 1].map(|it| chatter.writes(&format!("ping#{it}")).send());
        hold.release();
        chatter.answer_after(asked[1]).await;
        magpie.model.wait_for_requests(2).await;
    }

    magpie.restart().await;
    magpie.owner().expecting("pong#2.\n").answer_after(0).await;
    magpie.guest().expecting("pong#4.\n").answer_after(0).await;
    magpie.restart().await;

    assert_eq!(sent_to(magpie.owner()).await, ["pong#1.", "pong#2."]);
    assert_eq!(sent_to(magpie.guest()).await, ["pong#3.", "pong#4."]);
}

#[tokio::test]
async fn a_kill_before_she_hears_that_an_answer_arrived_does_not_repeat_it() {
    let mut magpie = start().await;
    magpie
        .discord
        .fail_next_writes(1, Fault::AppliedThenServerError);
    magpie.discord.fail_next_writes(1000, Fault::ServerError);
    magpie.owner().expecting("pong#1.").says("ping#1").await;

    magpie.restart().await;
    magpie.discord.fail_no_more_writes();

    // A turn that was slow enough to show a draft first is finished in a message of its own.
    let was_a_draft = !magpie.owner().answers()[0].content.contains("ANSWERED");
    let sent = sent_to(magpie.owner()).await;
    assert_eq!(sent.len(), 1 + usize::from(was_a_draft));
}

/// Returns the question, and its answer with a receipt.
async fn killed_as_an_answer_arrives(magpie: &mut Magpie) -> (u64, u64) {
    let (discord, whole) = (&magpie.discord, Writes::Holding("ANSWERED"));
    discord.fail_next(1, whole, Fault::AppliedThenServerError);
    discord.fail_next(1000, whole, Fault::ServerError);
    let tea = json!({ "text": "tea", "at": "2070-01-01T09:00" });
    magpie.model.calls("set_reminder", tea).then_says("pong#1.");
    let owner = magpie.owner_in_channel();
    let asked = owner.writes("remind me of the tea").send();
    let answer = owner.answer_after(asked).await;
    magpie.kill().await;
    magpie.discord.fail_no_more_writes();
    (asked, answer.id)
}

#[tokio::test]
async fn an_answer_that_arrived_at_a_kill_outlasts_the_deletion_of_its_question() {
    let mut magpie = start().await;
    let (asked, _) = killed_as_an_answer_arrives(&mut magpie).await;
    magpie.discord.delete(asked);

    magpie.restart().await;

    assert_eq!(sent_to(magpie.owner_in_channel()).await, ["pong#1."]);
}

#[tokio::test]
async fn an_answer_that_arrived_at_a_kill_is_replaced_by_an_early_retry() {
    let mut magpie = start().await;
    let (_, answer) = killed_as_an_answer_arrives(&mut magpie).await;
    magpie.discord.fail_listings(true);
    magpie.restart().await;
    magpie.model.says("pong#2.");

    let owner = magpie.owner_in_channel();
    let press = owner.person.clicks(answer, "Retry");
    tokio::time::sleep(Duration::from_millis(200)).await;
    magpie.discord.fail_listings(false);
    press.response().await;

    owner.rewritten_to(answer, "pong#2.").await;
    assert_eq!(sent_to(owner).await, ["pong#2."]);
}

#[tokio::test]
async fn what_was_answered_from_another_data_folder_is_not_answered_again() {
    let mut magpie = start().await;
    magpie.owner().says("ping#1").await;
    magpie.guest().says("ping#2").await;

    magpie.set("MAGPIE_DATA_DIR", magpie.path("other").display());
    magpie.json(&["settings", "set", "footer", "full"]).await;
    for (setting, id) in [("servers", SERVER), ("channels", GENERAL)] {
        magpie
            .json(&["settings", "set", setting, &id.to_string()])
            .await;
    }
    for _ in 0..2 {
        magpie.restart().await;
    }

    assert_eq!(sent_to(magpie.owner()).await, ["pong#1."]);
    assert_eq!(sent_to(magpie.guest()).await, ["pong#2."]);
}

#[tokio::test]
async fn a_slow_catch_up_holds_up_no_new_message_and_undoes_no_later_switch() {
    let mut magpie = start().await;
    magpie.owner().says("ping#1").await;
    magpie.discord.end_session();
    magpie.discord.fail_listings(true);
    magpie.owner().writes("turn on screen pictures").send();
    magpie.owner().writes("ping#2").send();
    magpie.restart().await;

    let owner = || magpie.owner();
    owner()
        .expecting("off")
        .says("stop looking at my screen")
        .await;
    magpie.discord.fail_listings(false);

    owner().expecting("pong#2.").answer_after(0).await;
    owner().expecting("switched screen").answer_after(0).await;
    assert_eq!(magpie.json(&["settings"]).await["screen"], json!(false));
}

#[tokio::test]
async fn she_pages_through_a_busy_channel_and_says_where_she_stopped() {
    let mut magpie = start().await;
    magpie.guest().says("ping#1").await;
    magpie.discord.end_session();
    let crowd = magpie.discord.person(OTHER_GUEST, GENERAL);
    for (number, chatter_after) in [(2, 300), (3, 250)] {
        magpie.guest().writes(&format!("ping#{number}")).send();
        for _ in 0..chatter_after {
            crowd.says("chatter");
        }
    }
    magpie.restart().await;

    let note = magpie.owner().expecting("Too many").answer_after(0).await;
    assert_holds!(note.content, "#general", "only the last 500");
    assert_eq!(sent_to(magpie.guest()).await, ["pong#1.", "pong#3."]);
}

#[tokio::test]
#[cfg_attr(target_os = "macos", ignore = "needs two sockets on one port")]
async fn an_answer_waits_out_an_outage_that_ends_the_session() {
    let (magpie, mut network) = behind_a_network().await;
    let magpie = magpie.serving().await;
    echo_numbers(&magpie);
    let hold = magpie.model.holds();
    magpie.owner().writes("ping#1").send();
    magpie.model.wait_for_requests(1).await;

    network.fail(Outage::Refusing).await;
    magpie.discord.forget_session();
    hold.release();
    magpie.owner().writes("ping#2").send();
    tokio::time::sleep(Duration::from_secs(1)).await;
    network.restore();

    magpie.owner().expecting("pong#2.\n").answer_after(0).await;
    assert_eq!(sent_to(magpie.owner()).await, ["pong#1.", "pong#2."]);
}

#[tokio::test]
async fn a_missed_order_to_turn_screen_pictures_on_is_not_obeyed() {
    let mut magpie = Magpie::start().await;
    magpie.owner().says("hello").await;
    magpie.kill().await;
    let asked = magpie.owner().writes("turn on screen pictures").send();

    magpie.restart().await;

    magpie
        .owner()
        .expecting("Say it again")
        .answer_after(asked)
        .await;
    assert_eq!(magpie.json(&["settings"]).await["screen"], json!(false));
}

#[tokio::test]
async fn a_missed_edit_does_not_turn_screen_pictures_on_either() {
    let mut magpie = Magpie::start().await;
    let asked = magpie.owner().writes("hello").send();
    magpie.owner().answer_after(asked).await;
    magpie.kill().await;
    magpie.discord.edit(asked, "turn on screen pictures");

    magpie.restart().await;

    let owner = magpie.owner().expecting("Say it again");
    owner.answer_after(asked).await;
    assert_eq!(magpie.json(&["settings"]).await["screen"], json!(false));

    magpie.discord.edit(asked, "turn on screen pictures please");
    magpie.owner().expecting("are on").answer_after(asked).await;
    assert_eq!(magpie.json(&["settings"]).await["screen"], json!(true));
}

#[tokio::test]
async fn a_missed_stop_holds_before_a_missed_mention_is_answered() {
    let mut magpie = Magpie::start().await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    magpie.owner_in_channel().says("hello").await;
    magpie.kill().await;
    magpie
        .owner()
        .writes("stop looking at my screen")
        .minutes_ago(4)
        .send();
    let asked = magpie.owner_in_channel().writes("what is on it?").send();
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .then_says("So.");

    magpie.restart().await;

    magpie.owner_in_channel().answer_after(asked).await;
    assert_holds!(magpie.model.last_tool_result(), "screen pictures are off");
}

#[tokio::test]
#[cfg_attr(target_os = "macos", ignore = "needs two sockets on one port")]
async fn an_answer_whose_last_edit_never_arrived_is_finished_after_a_restart() {
    let (magpie, mut network) = behind_a_network().await;
    let mut magpie = magpie.serving().await;
    let rest = magpie.model.holds_midway("Half ", "and the rest.");
    let asked = magpie.owner().writes("hello").send();
    magpie.owner().expecting("Half").answer_after(asked).await;
    magpie.until(|| magpie.count("discord_channels") == 1).await;
    network.fail(Outage::Refusing).await;
    rest.release();
    magpie
        .until(|| magpie.count("exchanges WHERE record ->> '$.stage.sending' NOT NULL") == 1)
        .await;
    magpie.kill().await;
    network.restore();
    magpie.restart().await;

    magpie.owner().answer_after(asked).await;
    assert_eq!(magpie.owner().answers().len(), 1);
}
