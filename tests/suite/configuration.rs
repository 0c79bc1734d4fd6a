//! She uses her own configuration only, and one bot serves a data folder.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio, time::Duration};

use tokio::time::timeout;

use super::stored_data::mode;
use crate::{
    assert_holds,
    harness::{Magpie, Ran, binary},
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
async fn another_bots_env_file_is_read_only_when_it_is_named() {
    let mut magpie = Magpie::new().await;
    magpie.set("DISCORD_TOKEN", "");
    for rest in ["OPENAI_API_KEY=k", "MAGPIE_LOG=info"] {
        let file = magpie.write(".env", format!("DISCORD_TOKEN={TOKEN}\n{rest}\n"));
        fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();

        let ran = serve_that_must_fail(&magpie).await;

        assert_holds!(ran.stderr, "DISCORD_TOKEN is not set");
        assert_eq!(magpie.discord.read(|state| state.identifies), 0);
        assert_eq!(mode(&file), 0o644);
    }

    assert_holds!(
        magpie.error(&["serve", "--env-file", "typo"]).await,
        "there is no file",
        "typo"
    );
    let mut named = magpie.command(binary());
    let _bot = named
        .args(["serve", "--env-file", ".env"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    magpie.discord.wait_until_connected().await;
}

#[tokio::test]
async fn a_projects_env_file_names_neither_her_model_nor_her_capture_worker() {
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_MODEL_URL", "");
    magpie.write(
        "data/.env",
        format!("MAGPIE_MODEL_URL={}", magpie.model.url()),
    );
    let theirs = magpie.memory_model.url();
    magpie.write(
        "project/.env",
        format!("MAGPIE_MODEL_URL={theirs}\nMAGPIE_CAPTURE_WORKER=their-worker"),
    );
    // Nor does it help a project to call itself a clone of hers.
    magpie.write("project/Cargo.toml", "[package]\nname = \"magpie-bot\"\n");
    let in_the_project = async |arguments: &[&str]| {
        let mut command = magpie.command(binary());
        command.args(arguments).current_dir(magpie.path("project"));
        String::from_utf8(command.output().await.unwrap().stderr).unwrap()
    };

    in_the_project(&["ask", "hello"]).await;

    assert_eq!(
        (
            magpie.model.requests().len(),
            magpie.memory_model.requests().len()
        ),
        (1, 0)
    );
    assert_holds!(in_the_project(&["capture"]).await, "there is no display");
}

#[tokio::test]
async fn with_no_model_she_says_that_the_env_file_here_is_not_read() {
    let mut magpie = Magpie::new().await;
    for name in [
        "MAGPIE_MODEL",
        "MAGPIE_MODEL_URL",
        "MAGPIE_MODEL_KEY",
        "MAGPIE_MODEL_API",
    ] {
        magpie.set(name, "");
    }
    magpie.write(".env", format!("ANTHROPIC_API_KEY={}", ScriptedModel::KEY));

    let ran = magpie.run(&["privacy"], "").await;

    assert!(!ran.stdout.contains("api.anthropic.com"));
    assert_holds!(ran.stderr, "is not read", "data/.env", "--env-file");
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

#[tokio::test]
async fn she_starts_although_the_last_bots_lock_lingers_for_a_moment() {
    let mut magpie = Magpie::start().await;
    magpie.kill().await;
    let lock = std::fs::File::open(magpie.path("data/serve.lock")).unwrap();
    lock.lock().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        drop(lock);
    });

    magpie.restart().await;

    assert_eq!(magpie.discord.read(|state| state.identifies), 2);
}
