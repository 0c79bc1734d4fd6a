//! Whatever goes wrong, the person gets one answer or one explanation, and the next turn works.

use std::process::Stdio;

use serde_json::json;
use tokio::process::{Child, Command};

use crate::{
    assert_holds,
    harness::{
        Desktop, Magpie, binary,
        pictures::{look_alike, photo},
    },
    stand_ins::{
        discord::{Attachment, Fault, Message, OWNER, dm},
        model::{Format, ScriptedModel, Traits},
    },
};

/// Proves that the next turn works, and returns what she sent between `asked` and that turn.
async fn only_message_after(magpie: &Magpie, asked: u64) -> Message {
    magpie.model.clear();
    magpie.model.says("All is well.");
    let owner = magpie.owner().expecting("All is well.\n-# ANSWERED VIA");
    let next = owner.says("and now?").await;
    let mut sent = owner.answers();
    sent.retain(|message| (asked..next.id).contains(&message.id));
    assert_eq!(sent.len(), 1, "{sent:?}");
    sent.remove(0)
}

async fn ends_with(magpie: &Magpie, ending: &str) -> Message {
    let asked = magpie.owner().writes("hello").send();
    magpie.owner().expecting(ending).answer_after(asked).await;
    only_message_after(magpie, asked).await
}

/// A bot that the test holds. A write past its limit on file size fails, and does not end it.
async fn serve(magpie: &Magpie) -> Child {
    let mut shell = magpie.command("sh");
    shell
        .args(["-c", "trap '' XFSZ; exec \"$0\" serve"])
        .arg(binary());
    let bot = shell.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    magpie.discord.wait_until_connected().await;
    bot.unwrap()
}

async fn run_on(bot: &Child, program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    command.args(arguments).arg(bot.id().unwrap().to_string());
    assert!(command.status().await.unwrap().success());
}

#[tokio::test]
async fn a_message_sent_while_the_gateway_is_down_is_answered_once_on_resuming() {
    let magpie = Magpie::start().await;
    magpie.owner().says("hello").await;
    magpie.discord.drop_connection();
    ends_with(&magpie, "ANSWERED VIA").await;
    let sessions = magpie
        .discord
        .read(|state| (state.identifies, state.resumes));
    assert_eq!(sessions, (1, 1));
}

#[tokio::test]
async fn a_repeated_event_is_answered_once() {
    let magpie = Magpie::start().await;
    let asked = magpie.owner().writes("hello").send();
    magpie.discord.redeliver(asked);
    magpie.owner().answer_after(asked).await;
    magpie.discord.redeliver(asked);
    only_message_after(&magpie, asked).await;
    assert_eq!(magpie.count("turns"), 2);
}

#[tokio::test]
async fn discords_429_and_5xx_delay_the_one_answer() {
    let magpie = Magpie::start().await;
    for (count, fault) in [
        (1, Fault::RateLimited),
        (2, Fault::ServerError),
        (2, Fault::AppliedThenServerError),
        (5, Fault::ServerError),
    ] {
        magpie.discord.fail_next_writes(count, fault);
        ends_with(&magpie, "ANSWERED VIA").await;
    }
}

#[tokio::test]
async fn the_models_429_and_5xx_are_retried_and_then_explained() {
    let magpie = Magpie::start().await;
    for (status, explanation) in [(429, "limiting the rate"), (500, "HTTP 500")] {
        magpie.model.fails(status, Some(0));
        ends_with(&magpie, "ANSWERED VIA").await;
        for _ in 0..4 {
            magpie.model.fails(status, Some(0));
        }
        ends_with(&magpie, explanation).await;
    }
}

#[tokio::test]
async fn a_model_that_is_cut_off_hangs_or_loops_is_explained() {
    let mut magpie = Magpie::start().await;
    magpie.model.cuts_stream_after("Half an ans");
    assert_holds!(
        ends_with(&magpie, "cut off midway").await.content,
        "Half an ans"
    );
    for _ in 0..6 {
        magpie.model.calls("memory_read", json!({}));
    }
    ends_with(&magpie, "gave no words").await;

    magpie.set("MAGPIE_MODEL_TIMEOUT", 3);
    magpie.restart().await;
    let _never = magpie.model.holds_midway("Let me see", ".");
    ends_with(&magpie, "silent for 3 seconds").await;
}

#[tokio::test]
async fn a_fallback_model_takes_over_a_turn_with_what_its_tools_found() {
    let spare = ScriptedModel::start(Format::Anthropic, Traits::default()).await;
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_FALLBACK_MODEL", "spare");
    magpie.set("MAGPIE_FALLBACK_MODEL_URL", spare.url());
    magpie.set("MAGPIE_FALLBACK_MODEL_KEY", ScriptedModel::KEY);
    magpie.set("MAGPIE_FALLBACK_MODEL_API", "anthropic");
    let magpie = magpie.serving().await;
    magpie.keep(&photo(1), "our tent").await;
    magpie
        .model
        .calls("recall_image", json!({ "query": "tent" }))
        .fails(402, None);
    spare.says("Here is your tent.");

    let answer = ends_with(&magpie, "ANSWERED VIA SPARE").await;
    assert_holds!(
        answer.content,
        "Here is your tent.",
        "scripted did not answer"
    );
    assert_eq!((answer.attachments.len(), spare.rejections()), (1, vec![]));
    assert_holds!(spare.last_request().text, "our tent");
    assert!(look_alike(&spare.last_request().pictures[0], &photo(1)));
    assert_holds!(magpie.json(&["privacy"]).await, "when that fails, spare");

    magpie.model.cuts_stream_after("Half an ans");
    ends_with(&magpie, "cut off midway").await;
    assert_eq!(spare.requests().len(), 1);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs prlimit")]
async fn a_full_disk_is_explained_and_keeps_no_half_picture() {
    let magpie = Magpie::new().await;
    let bot = serve(&magpie).await;
    let until_full = magpie.model.holds();
    magpie
        .model
        .calls("remember_image", json!({ "about": "a tent" }));
    let post = magpie.owner().writes("keep this");
    let asked = post.attaching(Attachment::new("a.jpg", photo(1))).send();
    magpie.model.wait_for_requests(1).await;
    run_on(&bot, "prlimit", &["--fsize=1:", "--pid"]).await;
    until_full.release();

    magpie
        .owner()
        .expecting("\nThe database failed")
        .answer_after(asked)
        .await;
    run_on(&bot, "prlimit", &["--fsize=unlimited:", "--pid"]).await;
    let explanation = only_message_after(&magpie, asked).await.content;
    assert_holds!(explanation, "No picture was kept", "free space");
    assert_eq!(
        (
            magpie.count("keepsakes"),
            magpie.files("data/keepsakes").len()
        ),
        (0, 0)
    );
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn doctor_notices_a_disk_with_no_room_for_a_photo() {
    let magpie = Magpie::new().await;
    let mut limited = magpie.command("sh");
    let script = r#"trap '' XFSZ; exec prlimit --fsize=1000000 "$0" doctor"#;

    let ran = limited
        .args(["-c", script])
        .arg(binary())
        .output()
        .await
        .unwrap();

    assert_holds!(
        String::from_utf8_lossy(&ran.stdout),
        "FAIL  data folder",
        "free some space"
    );
}

#[tokio::test]
async fn a_locked_database_is_explained() {
    let magpie = Magpie::start().await;
    let other_program = magpie.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    let asked = magpie.owner().writes("hello").send();
    magpie
        .owner()
        .expecting("locked the database")
        .answer_after(asked)
        .await;
    drop(other_program);
    only_message_after(&magpie, asked).await;
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn sigterm_lets_a_turn_finish_and_explains_one_that_cannot() {
    let magpie = Magpie::new().await;
    let mut bot = serve(&magpie).await;
    let (almost_done, _never) = (
        magpie.model.holds_midway("Nearly", " there."),
        magpie.model.holds(),
    );
    let first = magpie.owner().writes("one").send();
    magpie.owner().writes("two").send();
    magpie.model.wait_for_requests(1).await;
    run_on(&bot, "sh", &["-c", "kill -TERM $0"]).await;
    almost_done.release();
    assert!(bot.wait().await.unwrap().success());

    let answer = magpie.owner().answer_after(first).await;
    assert_holds!(answer.content, "Nearly there.");
    let _bot = serve(&magpie).await;
    assert_holds!(
        only_message_after(&magpie, answer.id + 1).await.content,
        "shutting down"
    );
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn after_a_sleep_missed_dms_are_acknowledged_once_and_take_no_picture() {
    let desktop = Desktop::start().await;
    let mut magpie = Magpie::new().await.on(&desktop).serving().await;
    magpie
        .owner()
        .expecting("are on")
        .says("turn on screen pictures")
        .await;

    magpie.discord.end_session();
    let [asked, ..] = [
        "take a picture",
        "what is on my screen?",
        "stop looking at my screen",
    ]
    .map(|text| magpie.owner().writes(text).minutes_ago(3).send());
    magpie
        .owner()
        .expecting("I was away")
        .answer_after(asked)
        .await;
    assert!(magpie.model.requests().is_empty() && magpie.files("data/captures").is_empty());
    assert_eq!(magpie.json(&["settings"]).await["screen"], false);
    let acknowledgement = only_message_after(&magpie, asked).await.content;
    assert_holds!(acknowledgement, "3 messages", "no picture", "now off");

    // A start is a new session too, and what was acknowledged is not counted again.
    magpie.discord.end_session();
    let asked = magpie.owner().writes("still there?").minutes_ago(3).send();
    magpie.restart().await;
    magpie
        .owner()
        .expecting("missed your message of <t:")
        .answer_after(asked)
        .await;
    magpie
        .discord
        .read(|state| assert_eq!(state.bot_messages(dm(OWNER)).len(), 4));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn a_message_replayed_minutes_late_is_answered_and_takes_no_picture() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    let owner = magpie.owner();
    let asked = owner.writes("take a picture").minutes_ago(5).send();
    magpie
        .owner()
        .expecting("No picture was taken: the message reached me minutes late")
        .answer_after(asked)
        .await;
    magpie.model.calls("look_at_screen", json!({}));
    owner
        .answer_after(owner.writes("what is this?").minutes_ago(5).send())
        .await;
    assert_holds!(magpie.model.last_tool_result(), "minutes late");
    assert!(magpie.model.pictures_seen() == 0 && magpie.files("data/captures").is_empty());
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn a_fatal_close_exits_with_the_fix_and_does_not_reconnect() {
    for (code, fix) in [(4004, "DISCORD_TOKEN"), (4014, "Message Content Intent")] {
        let magpie = Magpie::new().await;
        let bot = serve(&magpie).await;
        magpie.owner().says("hello").await;
        magpie.discord.close_gateway(code);

        let ended = bot.wait_with_output().await.unwrap();
        assert_eq!(ended.status.code(), Some(1));
        assert_holds!(
            String::from_utf8_lossy(&ended.stderr)
                .lines()
                .last()
                .unwrap(),
            "error: ",
            fix
        );
        let sessions = magpie
            .discord
            .read(|state| (state.identifies, state.resumes));
        assert_eq!(sessions, (1, 0));
    }
}

#[tokio::test]
async fn an_answer_that_outlasts_its_command_goes_to_the_dm() {
    let magpie = Magpie::start().await;
    let hold = magpie.model.holds();
    let asker = magpie.owner_in_channel();
    asker
        .person
        .runs("ask", [("question", "slow?".into())])
        .await;
    magpie.model.wait_for_requests(1).await;

    magpie.discord.expire_interactions();
    hold.release();

    assert_holds!(magpie.owner().answer_after(0).await.content, "expired");
    assert_eq!(
        (magpie.owner().answers().len(), asker.answers().len()),
        (1, 0)
    );
    asker.runs("ask", [("question", "again".into())]).await;
}

#[tokio::test]
async fn a_reply_that_breaks_off_still_counts_against_the_limits() {
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_MODEL_PRICE", "1,1");
    let magpie = magpie.serving().await;
    magpie.model.cuts_stream_after("Half an");

    magpie
        .guest()
        .expecting("broke on the way")
        .says("hello")
        .await;

    assert_eq!(magpie.count("guest_turns WHERE tokens > 1000"), 1);
    assert_eq!(magpie.count("spending WHERE dollars > 0.001"), 1);
}
