//! She uses her own configuration only, and one bot serves a data folder.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use tokio::time::timeout;

use super::stored_data::mode;
use crate::{
    assert_holds,
    harness::{Magpie, Ran},
    stand_ins::{discord::TOKEN, model::ScriptedModel},
};

/// A bot that starts never ends by itself.
async fn serve_that_must_fail(magpie: &Magpie) -> Ran {
    let ran = timeout(Duration::from_secs(30), magpie.run(&["serve"], "")).await;
    let ran = ran.expect("she started");
    assert!(!ran.succeeded);
    ran
}

#[tokio::test]
async fn another_bots_env_file_is_left_alone_until_it_is_adopted() {
    let mut magpie = Magpie::new().await;
    magpie.set("DISCORD_TOKEN", "");
    let text =
        format!("# not MAGPIE_ANYTHING\nDISCORD_TOKEN={TOKEN}\nOPENAI_API_KEY=k\nPREFIX=!\n");
    let file = magpie.write(".env", &text);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();

    let ran = serve_that_must_fail(&magpie).await;

    assert_holds!(
        ran.stderr,
        "DISCORD_TOKEN is not set",
        ".env is left alone",
        "MAGPIE_LOG=info"
    );
    assert_eq!(magpie.discord.read(|state| state.identifies), 0);
    assert_eq!(
        (fs::read_to_string(&file).unwrap(), mode(&file)),
        (text.clone(), 0o644)
    );

    magpie.write(".env", format!("{text}MAGPIE_LOG=info"));
    magpie.restart().await;
    assert_eq!(mode(&file), 0o600);
}

#[tokio::test]
async fn an_env_file_with_only_a_models_key_is_read_and_not_changed() {
    let mut magpie = Magpie::new().await;
    for name in [
        "MAGPIE_MODEL",
        "MAGPIE_MODEL_URL",
        "MAGPIE_MODEL_KEY",
        "MAGPIE_MODEL_API",
    ] {
        magpie.set(name, "");
    }
    let file = magpie.write(".env", format!("ANTHROPIC_API_KEY={}", ScriptedModel::KEY));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();

    assert_holds!(magpie.json(&["privacy"]).await, "api.anthropic.com");
    assert_eq!(mode(&file), 0o644);
}

#[tokio::test]
async fn a_mistyped_variable_gets_a_warning_that_names_the_nearest() {
    let mut magpie = Magpie::new().await;
    assert!(!magpie.run(&["settings"], "").await.stderr.contains("WARN"));
    magpie.set("MAGPIE_MODEL_PRISE", "2,10");
    magpie.write("data/.env", "MAGPIE_DISCORD_TOKEN=SECRET-VALUE");

    let ran = magpie.run(&["settings"], "").await;

    assert!(ran.succeeded && !ran.stderr.contains("SECRET-VALUE"));
    assert_holds!(
        ran.stderr,
        "MAGPIE_MODEL_PRISE",
        "nearest is MAGPIE_MODEL_PRICE",
        "nearest is DISCORD_TOKEN"
    );
}

#[tokio::test]
async fn a_second_bot_on_one_data_folder_exits_and_says_why() {
    let mut magpie = Magpie::start().await;

    let ran = serve_that_must_fail(&magpie).await;

    assert_holds!(ran.stderr, "already running");
    assert_eq!(magpie.discord.read(|state| state.identifies), 1);
    // A bot that was killed leaves no lock behind.
    magpie.restart().await;
    magpie.owner().says("hello").await;
}
