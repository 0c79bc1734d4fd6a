//! What the real Discord does and a plain loopback one does not: TLS, proxies and odd fields.

use std::fs;

use serde_json::json;

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
    stand_ins::discord::{Fault, GENERAL, OWNER, RESTRICTED, SERVER, Tls, dm},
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
async fn an_odd_field_costs_neither_a_server_nor_a_message() {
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
    magpie.discord.dispatch("MESSAGE_CREATE", message);

    magpie.model.wait_for_requests(2).await;
    assert_holds!(magpie.model.last_request().text, "an odd one");
    let log = fs::read_to_string(magpie.path("log")).unwrap();
    assert!(!log.contains("MESSAGE_CREATE event"), "{log}");
}
