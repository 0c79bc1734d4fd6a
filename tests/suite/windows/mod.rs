//! What only Windows has: its console, its processes, its logon script and its desktop.

#![allow(unsafe_code)]

mod console;
mod desktop;
mod processes;
mod screen;

use std::{fs, path::PathBuf, process::Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    assert_holds,
    harness::{Magpie, binary, pictures::photo},
    stand_ins::{discord::TOKEN, model::ScriptedModel},
};
use console::Console;
use processes::Process;

fn installed_at(program: PathBuf) -> PathBuf {
    fs::copy(binary().with_extension("exe"), &program).unwrap();
    program
}

#[tokio::test]
async fn the_first_run_in_a_console_asks_saves_serves_and_ends_on_ctrl_c() {
    let mut magpie = Magpie::new().await;
    for name in [
        "MAGPIE_MODEL",
        "MAGPIE_MODEL_URL",
        "MAGPIE_MODEL_KEY",
        "MAGPIE_MODEL_API",
        "DISCORD_TOKEN",
    ] {
        magpie.set(name, "");
    }
    let mut console = Console::run(&magpie.command(binary()));

    for (prompt, typed) in [
        ("Another server", "k\r"),
        ("Its address", &format!("{}\r", magpie.model.url())),
        ("API key", &format!("{}\r", ScriptedModel::KEY)),
        ("Model name", "modèle\r"),
        ("Bot token", &format!("{TOKEN}\r")),
        ("Choose a key?", "n"),
    ] {
        console.shows(prompt).await;
        console.types(typed);
    }

    magpie.discord.wait_until_connected().await;
    magpie.owner().says("hello").await;
    console.types("\x03");
    magpie.until(|| console.process.exit_code().is_some()).await;
    assert_eq!(console.process.exit_code(), Some(0), "{}", console.text());
    assert!(!console.text().contains(TOKEN) && !console.text().contains(ScriptedModel::KEY));
    assert!(magpie.disk_holds("data/.env", "modèle"));
    magpie.json(&["ask", "still set up?"]).await;
}

#[tokio::test]
async fn her_workers_end_when_she_is_killed() {
    let magpie = Magpie::new().await;
    let mut bot = magpie.command(installed_at(magpie.path("pájaro.exe")));
    bot.arg("serve").stdout(Stdio::null()).stderr(Stdio::null());
    let mut bot = bot.spawn().unwrap();
    magpie.discord.wait_until_connected().await;
    magpie.owner().shares("look", "a.jpg", &photo(1)).await;
    assert_eq!(magpie.model.pictures_seen(), 1);
    let workers = Process::running("pájaro.exe", bot.id());
    assert!(!workers.is_empty());

    bot.kill().await.unwrap();

    let have_ended = || workers.iter().all(|worker| worker.exit_code().is_some());
    magpie.until(have_ended).await;
}

#[tokio::test]
async fn the_logon_script_starts_her_and_she_is_back_after_a_crash() {
    let _alone = desktop::DESKTOP.lock().await;
    // Wine's cmd ignores the script's code page, so this path has no accents.
    let folder = TempDir::with_prefix("Tom & Jo (2) ").unwrap();
    let mut magpie = Magpie::new().await;
    let name = format!("logon-{}.exe", std::process::id());
    magpie.set("MAGPIE_DATA_DIR", folder.path().display());
    fs::write(folder.path().join(".env"), format!("DISCORD_TOKEN={TOKEN}")).unwrap();
    let mut autostart = magpie.command(installed_at(folder.path().join(&name)));
    let said = autostart.args(["autostart", "--json"]).output().await;
    let said: Value = serde_json::from_slice(&said.unwrap().stdout).unwrap();
    let script = PathBuf::from(said["file"].as_str().unwrap());
    assert!(script.starts_with(magpie.path("AppData/Roaming")));

    let mut logon = magpie.command(&script);
    logon.env_remove("DISCORD_TOKEN");
    let _console = Console::run(logon.env_remove("MAGPIE_DATA_DIR"));
    magpie.discord.wait_until_connected().await;
    let [mut supervisor, mut bot] = Process::running(&name, None).try_into().ok().unwrap();
    if supervisor.parent == bot.id {
        std::mem::swap(&mut supervisor, &mut bot);
    }
    magpie.owner().says("I keep bees").await;

    bot.kill();

    magpie.discord.wait_until_connected().await;
    let _ends_with_the_test = Process::running(&name, Some(supervisor.id));
    magpie.owner().says("are you back?").await;
    assert_holds!(magpie.model.last_request().text, "I keep bees");
    supervisor.kill();
    assert_eq!(magpie.json(&["autostart", "off"]).await["on"], false);
    assert!(!script.exists());
}

#[tokio::test]
async fn no_windows_form_of_a_path_leads_out_of_the_library() {
    let magpie = Magpie::new().await;
    magpie.write("data/files/año 1/inside.jpg", photo(1));
    let outside = magpie.write("data/outside.jpg", photo(2));
    let open = async |file: &str| {
        magpie
            .outcome_of("view_capture", json!({ "file": file }))
            .await
    };

    for file in [
        r"..\outside.jpg",
        r"año 1\..\..\outside.jpg",
        outside.to_str().unwrap(),
        &outside.to_str().unwrap()[2..],
        outside.canonicalize().unwrap().to_str().unwrap(),
        "NUL",
    ] {
        assert_ne!(open(file).await, "done", "{file}");
    }

    assert_eq!(magpie.model.pictures_seen(), 0);
    assert_eq!(open("año 1/inside.jpg").await, "done");
}
