//! She stays connected through whatever the gateway and the network do, and spends few logins.

use std::{fs, process::Stdio, time::Duration};

use serde_json::json;
use tokio::{process::Child, time::sleep};

use crate::{
    assert_holds,
    harness::{Magpie, binary, signal},
    stand_ins::discord::{GENERAL, Network, OWNER, Outage, dm},
};

/// She is not running yet, and will reach Discord through the returned network.
pub async fn behind_a_network() -> (Magpie, Network) {
    let mut magpie = Magpie::new().await;
    let network = Network::before(&magpie.discord);
    magpie.set("MAGPIE_DISCORD_API", magpie.discord.origin());
    (magpie, network)
}

/// A bot that the test holds, and that may not connect.
pub fn spawn(magpie: &Magpie) -> Child {
    let mut command = magpie.command(binary());
    let log = fs::File::create(magpie.path("log")).unwrap();
    command.arg("serve").stdout(Stdio::null()).stderr(log);
    command.spawn().unwrap()
}

pub fn log(magpie: &Magpie) -> String {
    fs::read_to_string(magpie.path("log")).unwrap()
}

fn logins(magpie: &Magpie) -> usize {
    magpie.discord.read(|state| state.identifies)
}

/// Sends a DM and a mention, runs `meanwhile`, and waits for both answers.
async fn both_are_answered(magpie: &Magpie, meanwhile: impl Future<Output = ()>) {
    let chatters = [magpie.owner(), magpie.owner_in_channel()];
    let asked = chatters.each_ref().map(|it| it.writes("there?").send());
    meanwhile.await;
    for (chatter, asked) in chatters.iter().zip(asked) {
        chatter.answer_after(asked).await;
    }
}

async fn terminate(mut bot: Child) {
    signal("-TERM", &bot.id().unwrap().to_string());
    assert!(bot.wait().await.unwrap().success());
}

#[tokio::test]
async fn every_close_that_allows_it_is_resumed_at_the_resume_address() {
    let magpie = Magpie::start().await;
    let codes = [4003, 4000, 4001, 4002, 4005, 4008, 1001, 1011, 4999];
    for code in codes {
        magpie.discord.close_gateway(code);
        magpie.owner().says("there?").await;
    }
    for frame in [json!({ "op": 7 }), json!({ "op": 9, "d": true })] {
        magpie.discord.send_frame(&frame.to_string());
        magpie.discord.go_silent();
        magpie.owner().says("there?").await;
    }

    assert_eq!(logins(&magpie), 1);
    assert_eq!(magpie.owner().answers().len(), codes.len() + 2);
    let connections = magpie.discord.read(|state| state.connections.clone());
    let is_for_resuming = |address: &String| address == "/resume?v=10&encoding=json";
    assert!(connections[1..].iter().all(is_for_resuming));
}

#[tokio::test]
async fn a_close_that_ends_the_session_costs_one_login() {
    let ends_session = async |code| {
        let magpie = Magpie::start().await;
        magpie.discord.forget_session();
        magpie.discord.close_gateway(code);
        magpie.discord.wait_until_connected().await;
        magpie.owner().says("there?").await;
        assert_eq!(logins(&magpie), 2);
    };
    futures_util::future::join_all([4003, 4007, 4009].map(ends_session)).await;
}

#[tokio::test]
async fn a_close_that_forbids_reconnecting_ends_her_with_its_cause() {
    for (code, cause) in [
        (4010, "shard"),
        (4011, "too many servers"),
        (4012, "version"),
        (4013, "intents"),
    ] {
        let magpie = Magpie::new().await;
        let mut bot = spawn(&magpie);
        magpie.discord.wait_until_connected().await;
        magpie.discord.close_gateway(code);

        assert_eq!(bot.wait().await.unwrap().code(), Some(1));
        let log = log(&magpie);
        assert_holds!(log.lines().last().unwrap(), "error: ", cause);
        assert_eq!(magpie.discord.read(|state| state.connections.len()), 1);
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn a_gateway_that_keeps_closing_gets_few_logins_and_does_not_delay_a_stop() {
    let magpie = Magpie::new().await;
    let bot = spawn(&magpie);
    magpie.discord.wait_until_connected().await;
    let started = std::time::Instant::now();
    magpie.discord.turn_away_with(Some(4003));
    magpie.discord.close_gateway(4003);

    magpie.until(|| logins(&magpie) >= 2).await;
    sleep(Duration::from_secs(1)).await;

    assert!(logins(&magpie) as u64 <= 2 + started.elapsed().as_secs() / 5);
    terminate(bot).await;
}

#[tokio::test]
#[cfg_attr(target_os = "macos", ignore = "needs two sockets on one port")]
async fn three_seconds_without_a_network_lose_no_message_and_cost_no_login() {
    let (magpie, mut network) = behind_a_network().await;
    let magpie = magpie.serving().await;
    magpie.owner().says("hello").await;
    network.fail(Outage::Refusing).await;

    both_are_answered(&magpie, async {
        sleep(Duration::from_secs(3)).await;
        network.restore();
    })
    .await;

    assert_eq!(logins(&magpie), 1);
    assert_eq!(log(&magpie).matches("keeps trying").count(), 1);
}

#[tokio::test]
async fn a_missed_ack_loses_no_message_and_costs_no_login() {
    let magpie = Magpie::new().await;
    magpie.discord.ask_for_heartbeats_every(1000);
    let magpie = magpie.serving().await;

    magpie.discord.go_silent();
    both_are_answered(&magpie, async {}).await;
    let resumes = magpie.discord.read(|state| state.resumes);
    magpie.discord.drop_next_ack();
    magpie
        .until(|| magpie.discord.read(|state| state.resumes) > resumes)
        .await;

    assert_eq!(logins(&magpie), 1);
}

#[tokio::test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "needs a shell, and two sockets on one port"
)]
async fn without_a_network_at_the_start_she_waits_and_says_so_once() {
    let (magpie, mut network) = behind_a_network().await;
    network.fail(Outage::Refusing).await;
    let is_waiting = || log(&magpie).contains("she waits to start");

    let stopped = spawn(&magpie);
    magpie.until(is_waiting).await;
    terminate(stopped).await;

    let _bot = spawn(&magpie);
    magpie.until(is_waiting).await;
    sleep(Duration::from_secs(2)).await;
    network.restore();
    magpie.discord.wait_until_connected().await;

    magpie.owner().says("hello").await;
    assert_eq!(log(&magpie).matches("cannot be reached").count(), 1);
    assert_eq!(logins(&magpie), 1);
}

#[tokio::test]
async fn an_event_that_cannot_be_parsed_is_logged_by_its_name() {
    let magpie = Magpie::start().await;
    let discord = &magpie.discord;
    discord.dispatch("MESSAGE_CREATE", json!({ "channel_id": dm(OWNER) }));
    discord.dispatch("CHANNEL_UPDATE", json!({ "id": GENERAL, "type": "new" }));
    discord.dispatch("GUILD_CREATE", json!([]));
    discord.dispatch("SOMETHING_NEW", json!({}));
    discord.send_frame(r#"{"op":0,"t":"INTERACTION_CREATE","d":"\ud83d"}"#);
    for junk in ["", "[0]", "{", r#"{"op":99}"#, r#"{"op":10,"d":-1}"#] {
        discord.send_frame(junk);
    }

    magpie.owner().says("still there?").await;

    assert_holds!(
        log(&magpie),
        "WARN Discord's MESSAGE_CREATE event could not be parsed",
        "WARN Discord's CHANNEL_UPDATE event",
        "WARN Discord's GUILD_CREATE event",
        "WARN Discord's INTERACTION_CREATE event",
        "SOMETHING_NEW"
    );
    assert_eq!(discord.read(|state| state.connections.len()), 1);
}
