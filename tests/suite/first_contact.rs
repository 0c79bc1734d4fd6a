//! What the real Discord does and a plain loopback one does not: TLS, proxies and odd fields.

use std::fs;

use axum::{Router, http::StatusCode};
use futures_util::future::join_all;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
    stand_ins::discord::{Fault, GENERAL, OWNER, RESTRICTED, SERVER, Tls, dm},
    suite::connection::spawn,
};

#[tokio::test]
async fn she_logs_in_and_uploads_over_tls_directly_and_through_a_proxy() {
    for (host, is_proxied) in [("localhost", false), ("discord.test", true)] {
        let mut magpie = Magpie::new().await;
        let tls = Tls::before(&magpie.discord, host).await;
        magpie.set("MAGPIE_DISCORD_API", magpie.discord.origin());
        magpie.set("HTTPS_PROXY", &tls.proxy);
        magpie.set("HTTP_PROXY", &tls.proxy);
        assert_holds!(
            magpie.run(&["doctor"], "").await.stdout,
            "FAIL  token",
            "UnknownIssuer"
        );
        magpie.set("SSL_CERT_FILE", tls.authority.display());
        magpie.keep(&photo(1), "a green kite").await;
        let magpie = magpie.serving().await;
        magpie
            .model
            .calls("recall_image", json!({ "query": "kite" }))
            .then_says("Here.");

        let answer = magpie.owner().says("my kite?").await;

        assert_eq!(answer.attachments.len(), 1);
        let tunnels = tls.tunnels.lock().unwrap();
        assert_eq!(tunnels.is_empty(), !is_proxied);
        assert!(
            tunnels
                .iter()
                .all(|it| it.starts_with("CONNECT discord.test:")),
            "{tunnels:?}"
        );
        magpie.assert_nothing_was_rejected();
    }
}

#[tokio::test]
async fn a_rejection_names_the_field_at_fault() {
    let magpie = Magpie::new().await;
    magpie.discord.fail_next_writes(1, Fault::InvalidField);

    let report = magpie.run(&["doctor", "--live"], "").await.stdout;

    assert_holds!(report, "Invalid Form Body; .body.0: Not a well formed URL.");
}

#[tokio::test]
async fn an_odd_field_costs_no_server_message_or_press() {
    let magpie = Magpie::start().await;
    let id = |id: u64| id.to_string();
    let server = json!({
        "id": id(SERVER), "name": "The Perch",
        "roles": [{ "id": "new" }, { "id": id(SERVER), "permissions": "1024", "colors": 7 }],
        "channels": [
            { "id": id(RESTRICTED), "type": 0, "name": "___hidden___", "flags": 1 << 17, "position": null },
            { "id": "7", "type": "new" },
            { "id": id(GENERAL), "type": 0, "name": "lobby", "nsfw": null, "bitrate": "high" },
        ],
    });
    magpie.discord.dispatch("GUILD_CREATE", server);
    magpie
        .owner_in_channel()
        .says(&format!("is this <#{GENERAL}>?"))
        .await;
    assert_holds!(magpie.model.last_request().text, "#lobby");

    let now = jiff::Timestamp::now();
    let message = json!({
        "id": id((now.as_millisecond() as u64 - 1_420_070_400_000) << 22), "channel_id": id(dm(OWNER)),
        "type": 0, "content": "an odd one", "timestamp": now,
        "author": { "id": id(OWNER), "username": "olive", "avatar": "no hash", "public_flags": "0" },
        "mentions": [{ "id": null }], "mention_roles": null, "flags": "0", "member": { "joined_at": 5 },
    });
    let press = json!({
        "id": "7", "application_id": "8", "type": 3, "token": "t", "channel_id": id(dm(OWNER)),
        "data": { "component_type": 2, "custom_id": "test-message" }, "user": message["author"],
        "channel": { "type": "new" }, "entitlements": [{}], "locale": null,
        "message": { "id": "9", "channel_id": id(dm(OWNER)), "type": 0, "content": "", "timestamp": now,
            "author": message["author"], "embeds": [7] },
    });
    magpie.discord.dispatch("INTERACTION_CREATE", press);
    magpie.discord.dispatch("MESSAGE_CREATE", message);

    magpie.model.wait_for_requests(2).await;
    assert_holds!(magpie.model.last_request().text, "an odd one");
    let log = fs::read_to_string(magpie.path("log")).unwrap();
    for event in ["MESSAGE_CREATE event", "INTERACTION_CREATE event"] {
        assert!(!log.contains(event), "{log}");
    }
}

/// The origin of a server that answers every request in the same way.
async fn refusing(status: u16, body: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let status = StatusCode::from_u16(status).unwrap();
    let answer = move |_request: axum::body::Bytes| async move { (status, body) };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    origin
}

#[tokio::test]
async fn a_refusal_is_told_in_the_words_of_whoever_refused() {
    let page = "<html><head><title>Blocked by Q&amp;A</title></head></html>";
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_MODEL_KEY", "sk-0123456789abcdefwxyz");
    for (status, body, told) in [
        (
            401,
            r#"{"error":{"message":"Key sk-01***wxyz is revoked"}}"#,
            "Key … is revoked",
        ),
        (
            402,
            r#"{"error":"Can only afford 300"}"#,
            "Can only afford 300",
        ),
        (
            404,
            r#"{"error":{"message":"No model fits your data policy"}}"#,
            "your data policy",
        ),
        (
            422,
            r#"{"detail":[{"loc":["body",0],"msg":"Required"}]}"#,
            "body.0: Required",
        ),
        (
            400,
            r#"{"error":{"message":"Upstream","metadata":{"raw":"{\"message\":\"Bad\"}"}}}"#,
            "Upstream: Bad",
        ),
        (403, page, "Blocked by Q&A"),
    ] {
        magpie.set("MAGPIE_MODEL_URL", refusing(status, body).await);
        assert_holds!(magpie.error(&["ask", "hi"]).await, told);
    }

    // A sign-in page in Discord's place is waited out.
    let waits = async |(status, body, told)| {
        let mut magpie = Magpie::new().await;
        magpie.set("MAGPIE_DISCORD_API", refusing(status, body).await);
        let mut bot = spawn(&magpie);
        let log = || fs::read_to_string(magpie.path("log")).unwrap();
        magpie.until(|| log().contains("MAGPIE_DISCORD_API")).await;
        assert_holds!(log(), "she waits to start", "sign-in page", told);
        bot.kill().await.unwrap();
    };
    let answers = [
        (200, page, "Blocked by Q&A"),
        (302, "", "302"),
        (401, page, "Blocked by Q&A"),
    ];
    join_all(answers.map(waits)).await;
}

#[tokio::test]
async fn a_proxy_that_is_down_is_named_and_the_models_server_is_not_blamed() {
    // Bound but not listening: the port is this test's, and refuses.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_MODEL_URL", "https://model.test/v1");
    magpie.set(
        "HTTPS_PROXY",
        format!("http://{}", closed.local_addr().unwrap()),
    );

    let error = magpie.error(&["ask", "hi"]).await;

    assert_holds!(error, "refused", "HTTPS_PROXY");
    assert!(!error.contains("no model server is listening"), "{error}");
}

#[tokio::test]
async fn a_server_with_no_system_role_still_gets_her_persona() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut magpie = Magpie::new().await;
    magpie.set(
        "MAGPIE_MODEL_URL",
        format!("http://{}", listener.local_addr().unwrap()),
    );
    let answer = async |axum::Json(body): axum::Json<serde_json::Value>| {
        let (first, second) = (&body["messages"][0], &body["messages"][1]);
        let refuse = |reason| {
            (
                StatusCode::BAD_REQUEST,
                json!({ "message": reason }).to_string(),
            )
        };
        match (first["role"].as_str(), second["role"].as_str()) {
            (Some("system"), _) => refuse("System role not supported"),
            (_, Some("user")) => refuse("Conversation roles must alternate user/assistant"),
            _ => {
                let has_persona = first["content"].to_string().contains("Magpie");
                let message = json!({ "content": has_persona.to_string() });
                (
                    StatusCode::OK,
                    json!({ "choices": [{ "message": message }] }).to_string(),
                )
            }
        }
    };
    let routes = Router::new().route("/v1/chat/completions", axum::routing::post(answer));
    tokio::spawn(axum::serve(listener, routes).into_future());

    assert_eq!(magpie.json(&["ask", "hi"]).await["text"], "true");
}
