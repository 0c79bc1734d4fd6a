//! `magpie mcp`, through the official Python client.

use std::{fs::File, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Desktop, Magpie, binary, holds,
        pictures::{look_alike, photo, with_location},
    },
};

/// The tools that were listed, and each call's result.
async fn session(magpie: &Magpie, calls: Value) -> (Vec<Value>, Vec<Value>) {
    let python = std::env::var("MAGPIE_TEST_PYTHON").unwrap_or("python3".to_owned());
    let client = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/mcp_client.py");
    let calls = File::open(magpie.write("calls.json", calls.to_string())).unwrap();
    let mut command = magpie.command(python);
    command.arg(client).arg(binary()).arg("mcp").stdin(calls);
    let output = command.output().await.unwrap();
    assert!(
        output.status.success(),
        "this needs PyPI's mcp, which scripts/test installs: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let list = |name: &str| printed[name].as_array().unwrap().clone();
    (list("tools"), list("results"))
}

#[tokio::test]
async fn an_editor_shares_her_pictures_and_her_memory() {
    let magpie = Magpie::new().await;
    magpie.write("data/files/tent.jpg", with_location(&photo(1)));
    let pasted = format!(
        "data:image/jpeg;base64,{}",
        BASE64_STANDARD.encode(photo(2))
    );
    let calls = json!([
        ["remember_image", { "source": "tent.jpg", "about": "our green tent" }],
        ["remember_image", { "source": pasted, "about": "a kettle" }],
        ["recall_image", { "query": "tent" }],
        ["recall_image", { "query": "submarine" }],
        ["memory_write", { "text": "Prefers tabs to spaces" }],
        ["memory_read", { "query": "tabs" }],
        ["recall_image", { "query": "green racing bicycle", "nearest": true }],
    ]);
    let (tools, results) = session(&magpie, calls).await;

    let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
    assert_eq!(
        names,
        [
            "remember_image",
            "recall_image",
            "memory_read",
            "memory_write"
        ]
    );
    assert!(
        results.iter().all(|result| result["isError"] == false),
        "{results:?}"
    );
    assert_holds!(results[0], "kept as #1");
    assert_holds!(results[2]["content"][0], "our green tent");
    let picture = results[2]["content"][2]["data"].as_str().unwrap();
    let picture = BASE64_STANDARD.decode(picture).unwrap();
    assert!(look_alike(&picture, &photo(1)) && !holds(&picture, "Exif"));
    assert_holds!(results[3], "nothing found");
    assert_holds!(results[5], "Prefers tabs to spaces");
    assert_holds!(
        results[6],
        "only guesses",
        "A guess, kept picture #1",
        "image/jpeg"
    );

    assert_eq!(magpie.recalled("kettle").await, ["a kettle"]);
    assert_holds!(
        magpie.json(&["memory", "show"]).await,
        "Prefers tabs",
        "an MCP client"
    );
    assert_eq!(magpie.count("audit WHERE outcome = 'done'"), 3);
    assert_holds!(magpie.json(&["privacy"]).await, "an MCP client");
}

#[tokio::test]
async fn an_editor_cannot_reach_the_screen_or_leave_the_library() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop);
    magpie.json(&["settings", "set", "screen", "on"]).await;
    let outside = magpie.write("outside.jpg", photo(1));
    let keep = |source: &str| json!(["remember_image", { "source": source, "about": "it" }]);
    let calls = json!([
        ["look_at_screen", {}],
        ["take_picture", {}],
        ["view_capture", { "file": "capture.jpg" }],
        keep("screen"),
        keep("../../outside.jpg"),
        keep(outside.to_str().unwrap()),
        keep(&format!("{}/picture.jpg", magpie.providers.origin())),
        ["remember_image", { "about": 7 }],
    ]);
    let (_, results) = session(&magpie, calls).await;

    for unknown in &results[..3] {
        assert_holds!(unknown["error"], "there is no tool");
    }
    for refused in &results[3..] {
        assert_eq!(refused["isError"], true);
        assert_holds!(refused, "refused");
    }
    assert_eq!(magpie.count("audit WHERE outcome = 'refused'"), 5);
    assert_eq!(
        (
            magpie.count("keepsakes"),
            magpie.files("data/captures").len()
        ),
        (0, 0)
    );
}
