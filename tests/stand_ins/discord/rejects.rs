//! The stand-in is only worth having if it refuses what Discord refuses.

use std::time::Duration;

use reqwest::multipart::{Form, Part};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use super::interactions::{AUTOCOMPLETE, COMMAND, token_of};
use super::*;

const ACCEPTED: (u16, u64) = (200, 0);
const ACKNOWLEDGED: (u16, u64) = (204, 0);
const INVALID_FORM: (u16, u64) = (400, 50035);

fn request(discord: &Discord, method: Method, path: &str) -> RequestBuilder {
    let client = Client::builder()
        .no_proxy()
        .tls_built_in_root_certs(false)
        .build()
        .unwrap();
    client.request(method, format!("{}/api/v10/{path}", discord.origin()))
}

fn as_bot(discord: &Discord, method: Method, path: &str) -> RequestBuilder {
    request(discord, method, path).header("authorization", format!("Bot {TOKEN}"))
}

fn post_to(discord: &Discord, channel: u64) -> RequestBuilder {
    as_bot(
        discord,
        Method::POST,
        &format!("channels/{channel}/messages"),
    )
}

/// The status and Discord's JSON code.
async fn outcome(request: RequestBuilder) -> (u16, u64) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let body: Value = response.json().await.unwrap_or_default();
    (status, body["code"].as_u64().unwrap_or(0))
}

async fn respond(discord: &Discord, to: &Interaction, body: Value) -> (u16, u64) {
    let path = format!("interactions/{}/{}/callback", to.id, token_of(to.id));
    outcome(request(discord, Method::POST, &path).json(&body)).await
}

#[tokio::test]
async fn a_malformed_message_is_refused() {
    let discord = Discord::start(Options::default()).await;
    discord.lift_rate_limit();
    let row = |controls: Value| json!({ "components": [{ "type": 1, "components": controls }] });
    let button = json!({ "type": 2, "style": 1, "label": "Go", "custom_id": "go" });
    let menu = json!({ "type": 3, "custom_id": "pick", "max_values": 2, "options": [{ "label": "A", "value": "a" }] });

    for (body, expected) in [
        (json!({ "content": "é".repeat(2000) }), ACCEPTED),
        (json!({ "content": "é".repeat(2001) }), INVALID_FORM),
        (json!({ "content": " " }), (400, 50006)),
        (
            json!({ "content": "hi", "nonce": "n".repeat(26) }),
            INVALID_FORM,
        ),
        (
            json!({ "content": "hi", "message_reference": { "message_id": "1" } }),
            INVALID_FORM,
        ),
        (
            json!({ "embeds": [{ "title": "t".repeat(257) }] }),
            INVALID_FORM,
        ),
        (row(json!([button])), ACCEPTED),
        (row(json!([button, button])), INVALID_FORM),
        (row(json!([menu])), INVALID_FORM),
    ] {
        assert_eq!(
            outcome(post_to(&discord, GENERAL).json(&body)).await,
            expected,
            "{body}"
        );
    }
}

#[tokio::test]
async fn what_is_out_of_the_bots_reach_is_refused_and_recorded() {
    let discord = Discord::start(Options {
        user_install: false,
        ..Options::default()
    })
    .await;
    discord.close_dms(GUEST);
    let hello = json!({ "content": "hello" });
    let commands = json!([{ "name": "ask", "description": "Ask", "integration_types": [0, 1] }]);
    let register = as_bot(
        &discord,
        Method::PUT,
        &format!("applications/{BOT}/commands"),
    );

    for (request, expected) in [
        (
            request(&discord, Method::GET, "users/@me").header("authorization", "Bot wrong"),
            (401, 0),
        ),
        (as_bot(&discord, Method::GET, "nowhere"), (404, 0)),
        (post_to(&discord, dm(GUEST)).json(&hello), (403, 50007)),
        (
            post_to(&discord, FOREIGN_CHANNEL).json(&hello),
            (403, 50001),
        ),
        (register.json(&commands), INVALID_FORM),
    ] {
        assert_eq!(outcome(request).await, expected);
    }
    assert_eq!(discord.read(|state| state.rejections.len()), 5);
}

#[tokio::test]
async fn oversized_uploads_are_refused() {
    let discord = Discord::start(Options::default()).await;
    let most = limits::UPLOAD_BYTES;

    for (files, size, expected) in [
        (1, most, ACCEPTED),
        (1, most + 1, (413, 40005)),
        (11, 1, (400, 30015)),
    ] {
        let headers = "content-disposition: form-data; name=\"files[0]\"; filename=\"a.png\"";
        let part = format!("--edge\r\n{headers}\r\n\r\n{}\r\n", "x".repeat(size));
        let upload = post_to(&discord, GENERAL)
            .header("content-type", "multipart/form-data; boundary=edge")
            .body(part.repeat(files) + "--edge--\r\n");
        assert_eq!(outcome(upload).await, expected);
    }
}

#[tokio::test]
async fn a_voice_message_is_one_described_sound_and_nothing_else() {
    let discord = Discord::start(Options::default()).await;
    let described = json!({ "id": "0", "duration_secs": 1.5, "waveform": "AAAA" });

    for (content, kind, entry, expected) in [
        ("", "audio/ogg", &described, ACCEPTED),
        ("hi", "audio/ogg", &described, (400, 50159)),
        ("", "text/plain", &described, (400, 50160)),
        ("", "audio/ogg", &json!({ "id": "0" }), (400, 50161)),
    ] {
        let body = json!({ "content": content, "flags": 1 << 13, "attachments": [entry] });
        let file = Part::text("sound").file_name("a.ogg").mime_str(kind);
        let form = Form::new().text("payload_json", body.to_string());
        let upload = post_to(&discord, GENERAL).multipart(form.part("files[0]", file.unwrap()));
        assert_eq!(outcome(upload).await, expected);
    }
}

#[tokio::test]
async fn a_sixth_send_in_five_seconds_is_told_to_wait() {
    let discord = Discord::start(Options::default()).await;
    let send = |channel| post_to(&discord, channel).json(&json!({ "content": "hello" }));
    for _ in 0..5 {
        assert_eq!(outcome(send(GENERAL)).await, ACCEPTED);
    }

    let sixth = send(GENERAL).send().await.unwrap();

    assert_eq!(sixth.status(), 429);
    assert!(sixth.headers().contains_key("retry-after"));
    assert!(sixth.json::<Value>().await.unwrap()["retry_after"].is_f64());
    assert_eq!(outcome(send(OFF_TOPIC)).await, ACCEPTED);
}

#[tokio::test]
async fn an_interaction_takes_one_fitting_response_within_three_seconds() {
    let discord = Discord::start(Options::default()).await;
    let begin = |kind| {
        discord
            .person(OWNER, GENERAL)
            .interacts(kind, Value::Null, None)
    };
    let (prompt, late, typed) = (begin(COMMAND), begin(COMMAND), begin(AUTOCOMPLETE));
    let defer = json!({ "type": 5 });
    let choices =
        json!({ "type": 8, "data": { "choices": vec![json!({ "name": "a", "value": "a" }); 26] } });

    assert_eq!(respond(&discord, &typed, choices).await, INVALID_FORM);
    assert_eq!(
        respond(&discord, &prompt, json!({ "type": 6 })).await,
        INVALID_FORM
    );
    assert_eq!(
        respond(&discord, &prompt, defer.clone()).await,
        ACKNOWLEDGED
    );
    assert_eq!(
        respond(&discord, &prompt, defer.clone()).await,
        (400, 40060)
    );
    tokio::time::sleep(Duration::from_millis(3100)).await;
    assert_eq!(respond(&discord, &late, defer).await, (404, 10062));
}

#[tokio::test]
async fn a_public_defer_stays_public_and_a_foreign_server_allows_five_follow_ups() {
    let discord = Discord::start(Options::default()).await;
    let command = discord
        .person(OWNER, FOREIGN_CHANNEL)
        .interacts(COMMAND, Value::Null, None);
    let path = format!("webhooks/{BOT}/{}", token_of(command.id));
    let secret = json!({ "content": "secret", "flags": messages::EPHEMERAL });
    let follow_up = || outcome(request(&discord, Method::POST, &path).json(&secret));
    respond(&discord, &command, json!({ "type": 5 })).await;

    // The first one only fills the placeholder.
    for _ in 0..6 {
        assert_eq!(follow_up().await, ACCEPTED);
    }

    assert_eq!(follow_up().await, (400, 40094));
    assert_eq!(
        discord.read(|state| state.public_bytes(FOREIGN_CHANNEL)),
        b"secret"
    );
}
