//! Watches: how they start, what a check holds, and each way that they end.

use serde_json::json;

use super::{SMALL, allowed_to_look, set};
use crate::{
    assert_holds,
    harness::{Desktop, Magpie, pictures::share_of},
    stand_ins::discord::{GENERAL, GUEST, Message, State},
};

const GREEN: [u8; 3] = [0, 200, 0];

async fn desktop() -> Desktop {
    Desktop::bare(SMALL).await.managed("200x100+20+40").await
}

/// Returns the receipt, once the first check has been made.
pub async fn watch(magpie: &Magpie, source: &str) -> Message {
    watch_until(magpie, source, "the render ends").await
}

pub async fn watch_until(magpie: &Magpie, source: &str, until: &str) -> Message {
    let checks = magpie.model.requests().len();
    let options = [("until", until.into()), ("source", source.into())];
    let receipt = magpie
        .owner()
        .expecting("✓ Watching")
        .runs("watch", options)
        .await;
    magpie.model.wait_for_requests(checks + 1).await;
    let has_button = |state: &State| {
        Some(state.message(receipt.id).clone()).filter(|it| it.controls().count() == 1)
    };
    magpie.discord.wait_for("its button", has_button).await
}

pub async fn report_after(magpie: &Magpie, message: &Message) -> Message {
    magpie
        .owner()
        .expecting("A watch ended")
        .answer_after(message.id)
        .await
}

#[tokio::test]
async fn an_offered_watch_asks_only_about_changes_and_reports_the_yes_with_a_screenshot_button() {
    let mut desktop = desktop().await;
    let mut magpie = Magpie::new().await.on(&desktop);
    magpie.set("MAGPIE_MODEL_PRICE", "2,10");
    let magpie = magpie.serving().await;
    magpie
        .model
        .calls("watch_screen", json!({ "until": "the render finishes" }))
        .then_says("Press it.");
    let offered = magpie
        .owner()
        .says("tell me when the render finishes, quokka")
        .await;
    assert_holds!(
        offered.content,
        "until “the render finishes”, for up to 2 hours?"
    );
    magpie
        .model
        .says("NO, it runs.")
        .then_says("**Yes.** It says <@1> [done](https://example.com).");

    let owner = magpie.owner().expecting("✓ Watching");
    let receipt = owner
        .presses(&offered, "Turn on screen pictures and watch")
        .await;
    assert_holds!(
        receipt.content,
        "screen 1",
        "2 hours and 250 checks · at most $1.85"
    );
    magpie.model.wait_for_requests(3).await;
    desktop
        .open("Finished", GREEN, "200x100+300+200", &[])
        .await;
    let report = report_after(&magpie, &receipt).await;

    assert_holds!(
        report.content,
        r"It says \<@1\> \[done\]",
        "It took 2 checks and $"
    );
    let checks = &magpie.model.requests()[2..];
    for check in checks {
        assert!(
            check.tools.is_empty() && check.pictures.len() == 1 && !check.text.contains("quokka")
        );
    }
    assert!(checks.len() == 2 && share_of(GREEN, &checks[1].pictures[0]) > 0.05);
    let sent = magpie
        .owner()
        .expecting("Here is")
        .presses(&report, "Send screenshot")
        .await;
    assert!(share_of(GREEN, &sent.attachments[0].bytes) > 0.05);
    assert!(!magpie.disk_holds("", "JFIF"));
    assert_holds!(
        magpie.json(&["privacy"]).await,
        "Watched screen pictures",
        "for a watch"
    );
    magpie.owner().says("what did it say?").await;
    assert_holds!(
        magpie.model.last_request().text,
        "the report of a watch",
        "[done]"
    );
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn the_owner_stops_a_watch_by_word_button_or_setting() {
    let desktop = desktop().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let first = watch(&magpie, "screen 1").await;
    let second = watch(&magpie, "ledger").await;
    magpie
        .owner()
        .expecting("I have stopped waiting")
        .presses(&first, "Stop")
        .await;
    let id = second.controls().next().unwrap()["custom_id"].clone();
    let public = magpie.guest().says("hello").await;
    let forged = magpie
        .discord
        .person(GUEST, GENERAL)
        .forges_click(public.id, id.as_str().unwrap());
    assert_holds!(forged.reply().await.content, "Only my owner");
    magpie
        .owner()
        .expecting("I have stopped waiting")
        .presses(&second, "Stop")
        .await;

    let last = watch(&magpie, "ledger").await;
    magpie
        .owner()
        .expecting("stopped watching too")
        .says("stop looking")
        .await;
    magpie
        .owner()
        .expecting("ended already")
        .presses(&last, "Stop")
        .await;
    let refused = magpie
        .owner()
        .expecting("screen pictures are off")
        .runs("watch", [("until", "it ends".into())])
        .await;

    set(&magpie, "screen", "on").await;
    watch(&magpie, "ledger").await;
    set(&magpie, "screen", "off").await;
    assert_holds!(
        report_after(&magpie, &refused).await.content,
        "screen pictures were turned off"
    );
}

#[tokio::test]
async fn a_watch_follows_its_window_through_a_new_title_and_ends_when_it_closes() {
    let desktop = desktop().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let receipt = watch(&magpie, "ledger").await;
    desktop
        .run(
            "xdotool",
            &["search", "--name", "Ledger", "set_window", "--name", "100%"],
        )
        .await;
    desktop
        .run(
            "xdotool",
            &["search", "--name", "100%", "windowsize", "300", "200"],
        )
        .await;
    magpie.model.wait_for_requests(2).await;

    desktop.close().await;

    assert_holds!(
        report_after(&magpie, &receipt).await.content,
        "the window has closed"
    );
}

#[tokio::test]
async fn a_watch_that_ends_without_a_yes_says_why() {
    let desktop = desktop().await;
    let mut magpie = allowed_to_look(&desktop).await.with_a_movable_clock();
    magpie.set("MAGPIE_MODEL_PRICE", "2,10");
    let mut magpie = magpie.serving().await;
    magpie.model.says("LOCKED. A password prompt.");
    let receipt = watch(&magpie, "screen").await;
    assert_holds!(
        report_after(&magpie, &receipt).await.content,
        "the screen is locked"
    );

    let receipt = watch(&magpie, "screen").await;
    let second_process = magpie.run(&["chat"], "/watch it ends\n").await;
    assert_holds!(second_process.stdout, "watching already");
    magpie.restart().await;
    assert_holds!(report_after(&magpie, &receipt).await.content, "restarted");

    let receipt = watch(&magpie, "screen").await;
    magpie.move_clock_ahead(121);
    assert_holds!(
        report_after(&magpie, &receipt).await.content,
        "its 2 hours ran out"
    );

    set(&magpie, "daily-spend", "0").await;
    let refusal = magpie.owner().expecting("No watch was started");
    let refusal = refusal.runs("watch", [("until", "it ends".into())]).await;
    assert_holds!(refusal.content, "spending has reached its limit");
}

#[tokio::test]
async fn a_watch_in_the_terminal_ends_with_its_chat_and_says_so() {
    let desktop = desktop().await;
    let magpie = allowed_to_look(&desktop).await;
    let ran = magpie
        .run(
            &["chat"],
            "/watch\n/watch until\n/watch until: the render ends\n/watch\n",
        )
        .await;
    assert_holds!(
        ran.stdout,
        "No watch is running",
        "Watching screen 1 until “the render ends”"
    );
    assert_holds!(ran.stdout.clone() + &ran.stderr, "Watch 1: “screen 1”");
    assert_holds!(
        ran.stderr,
        "say what to wait for",
        "A watch ends with its chat"
    );
    assert!(!magpie.run(&["chat"], "").await.stdout.contains("restarted"));
}

#[tokio::test]
async fn watches_that_end_within_one_second_are_each_reported() {
    let desktop = desktop().await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let mut last = magpie.owner().says("hello").await;
    for render in 0..8 {
        let sentence = format!("render {render} is done");
        magpie.model.says(&format!("YES, {sentence}"));
        let owner = magpie.owner().expecting("✓ Watching");
        owner.runs("watch", [("until", "it ends".into())]).await;
        last = report_after(&magpie, &last).await;
        assert_holds!(last.content, &sentence);
    }
}
