//! The first run, and `doctor`.

use std::{process::Stdio, time::Duration};

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{
    assert_holds,
    harness::{Desktop, Magpie, binary},
    stand_ins::{
        discord::{Options, TOKEN},
        model::{Format, ScriptedModel, Traits, search::Vendor},
    },
};

/// Each check as "name status: detail".
pub async fn doctor(magpie: &Magpie) -> (bool, String) {
    let ran = magpie.run(&["doctor", "--json"], "").await;
    let checks: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    let lines = checks.iter().map(|check| {
        format!(
            "{} {}: {}\n",
            check["name"], check["status"], check["detail"]
        )
    });
    (ran.succeeded, lines.collect::<String>().replace('"', ""))
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn doctor_passes_when_each_part_really_works() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop);
    magpie
        .model
        .says("ready")
        .says("Red.")
        .calls("ping", json!({}));

    let (passed, report) = doctor(&magpie).await;

    assert!(passed);
    assert_holds!(
        report,
        "token ok",
        "intents ok",
        "model ok",
        "vision ok",
        "tool calls ok",
        "capture ok",
        "rules ok",
        "data folder ok"
    );
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn doctor_names_the_fix_for_each_part_that_does_not() {
    let options = Options {
        message_content: false,
        ..Options::default()
    };
    let mut magpie = Magpie::with(
        Format::Chat,
        Traits {
            context: 4096,
            ..Traits::default()
        },
        options,
    )
    .await;
    magpie.write("data/persona/rules.md", "Mark notes with [did:note].");
    let (passed, report) = doctor(&magpie).await;
    assert!(passed);
    assert_holds!(
        report,
        "rules warn",
        "[did:picture], [did:reminder], [did:screen]",
        "intents warn",
        "Message Content Intent",
        "model warn",
        "OLLAMA_CONTEXT_LENGTH"
    );
    assert_holds!(report, "vision warn", "tool calls warn");
    // Other systems have a desktop whatever her variables say.
    if cfg!(target_os = "linux") {
        assert_holds!(report, "capture warn", "desktop session");
    }

    magpie.set("DISCORD_TOKEN", "a.wrong.token");
    magpie.set("MAGPIE_MODEL_KEY", "a-wrong-key");
    magpie.write(
        "data/magpie.db",
        "not a database, but long enough to look for a header in",
    );
    let (passed, report) = doctor(&magpie).await;
    assert!(!passed && !report.contains("wrong"));
    assert_holds!(
        report,
        "token fail",
        "DISCORD_TOKEN",
        "model fail",
        "MAGPIE_MODEL_KEY",
        "data folder fail"
    );
}

/// Runs her in a terminal and types at each prompt. Returns the terminal and what it has shown.
#[cfg(target_os = "linux")]
pub async fn answering(
    magpie: &Magpie,
    command: &str,
    steps: &[(&str, &str)],
) -> (tokio::process::Child, Vec<u8>) {
    // `script` gives her a real terminal.
    let mut terminal = magpie.command("script");
    terminal
        .args([
            "-qfec",
            &format!("tty > tty; exec '{}' {command}", binary().display()),
            "/dev/null",
        ])
        .env("TERM", "xterm");
    let mut terminal = terminal
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut keyboard, mut screen) = (
        terminal.stdin.take().unwrap(),
        terminal.stdout.take().unwrap(),
    );
    let has_stopped_echoing = || {
        let device = std::fs::read_to_string(magpie.path("tty")).unwrap();
        let mut stty = std::process::Command::new("stty");
        let ran = stty.args(["-a", "-F", device.trim()]).output().unwrap();
        let modes = String::from_utf8(ran.stdout).unwrap();
        modes.split_whitespace().any(|mode| mode == "-echo")
    };
    let mut shown = Vec::new();
    for (prompt, typed) in steps {
        while !shown.ends_with(prompt.as_bytes()) {
            let byte = tokio::time::timeout(Duration::from_secs(30), screen.read_u8()).await;
            shown.push(
                byte.ok()
                    .and_then(Result::ok)
                    .unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&shown))),
            );
        }
        shown.push(b' ');
        // A prompt is printed just before the terminal stops echoing, which discards early keys.
        magpie
            .until(|| typed.is_empty() || has_stopped_echoing())
            .await;
        keyboard.write_all(typed.as_bytes()).await.unwrap();
    }
    (terminal.stdin, terminal.stdout) = (Some(keyboard), Some(screen));
    (terminal, shown)
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_first_run_asks_checks_saves_and_starts_the_bot() {
    let mut magpie = Magpie::new().await;
    for name in [
        "MAGPIE_MODEL",
        "MAGPIE_MODEL_URL",
        "MAGPIE_MODEL_KEY",
        "MAGPIE_MODEL_API",
        "MAGPIE_LOOKUP_CONTACT",
        "DISCORD_TOKEN",
    ] {
        magpie.set(name, "");
    }
    assert_holds!(magpie.error(&[]).await, "needs a terminal", "MAGPIE_MODEL");

    let steps: &[(&str, &str)] = &[
        ("Another server", "k"),
        ("Another server", "\r"),
        ("Its address", &format!("{}\r", magpie.model.url())),
        ("API key", &format!("{}\r", Vendor::OpenRouter.key())),
        ("Model name", "gpt-5.5-max\r"),
        ("cautious estimate of $30", ""),
        ("Bot token", "a.wrong.token\r"),
        ("rejected the token", ""),
        ("Bot token", &format!("{TOKEN}\r")),
        ("oauth2/authorize?client_id=100", ""),
        ("Search with this key?", "y"),
        ("Your email address or URL", "Ada\r"),
        ("give an email address", ""),
        ("Your email address or URL", "ada@example.org\r"),
        (
            "prices, reviews, music, artwork, trends, some with the model's key",
            "",
        ),
    ];
    let (mut terminal, shown) = answering(&magpie, "", steps).await;

    magpie.discord.wait_until_connected().await;
    magpie.owner().says("hello").await;
    let keyboard = terminal.stdin.as_mut().unwrap();
    keyboard.write_all(b"\x03").await.unwrap();
    assert!(terminal.wait().await.unwrap().success());
    let shown = String::from_utf8_lossy(&shown);
    assert!(!shown.contains(TOKEN) && !shown.contains(ScriptedModel::KEY));
    let variables = std::fs::read_to_string(magpie.path("data/.env")).unwrap();
    assert_holds!(variables, "MAGPIE_MODEL_SEARCH='on'", "ada@example.org");
    let saved = std::fs::metadata(magpie.path("data/.env")).unwrap();
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&saved.permissions()) & 0o777,
        0o600
    );
    magpie.json(&["ask", "still set up?"]).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_second_set_up_starts_from_the_present_choices() {
    let mut magpie = Magpie::with(Format::Anthropic, Traits::default(), Options::default()).await;
    let present = [
        ("MAGPIE_MODEL", "scripted".to_owned()),
        ("MAGPIE_MODEL_URL", magpie.model.url()),
        ("MAGPIE_MODEL_KEY", ScriptedModel::KEY.to_owned()),
        ("MAGPIE_MODEL_API", "anthropic".to_owned()),
    ];
    let lines = present.map(|(name, value)| {
        magpie.set(name, "");
        format!("{name}={value}\n")
    });
    magpie.write("data/.env", lines.concat());
    magpie.json(&["settings", "set", "model", "other"]).await;

    let address = magpie.model.url();
    let steps = [
        ("Another server", "\r"),
        (&address, "\r"),
        ("API key (Enter keeps the present one)", "\r"),
        ("Model name [other]", "\r"),
        ("other answers at", ""),
        ("Bot token (Enter keeps the present one)", "\r"),
        ("Start her with", ""),
    ];
    let (mut terminal, _) = answering(&magpie, "setup", &steps).await;

    assert!(terminal.wait().await.unwrap().success());
    assert_holds!(magpie.json(&["ask", "hi"]).await["footer"], "VIA OTHER");
    magpie.assert_nothing_was_rejected();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn set_up_finds_or_asks_for_the_context_of_an_unknown_model() {
    let asked: &[_] = &[
        ("Its context in tokens", "plenty\r"),
        ("give a whole number", ""),
        ("Its context in tokens", "64k\r"),
    ];
    let listed: &[_] = &[("lists a context of 32768", "")];
    for (name, about_context, tokens) in [("scripted", asked, 64_000), ("other", listed, 32_768)] {
        let traits = Traits {
            revealed: false,
            ..Traits::default()
        };
        let mut magpie = Magpie::with(Format::Chat, traits, Options::default()).await;
        magpie.set("MAGPIE_MODEL", name);
        let address = magpie.model.url();
        let model = [
            ("Another server", "\r"),
            (&address, "\r"),
            ("API key", "\r"),
            ("Model name", "\r"),
        ];
        let rest = [("Bot token", "\r"), ("Start her with", "")];

        let steps = [&model[..], about_context, &rest].concat();
        let (mut terminal, _) = answering(&magpie, "setup", &steps).await;

        assert!(terminal.wait().await.unwrap().success());
        assert_eq!(
            magpie.json(&["status"]).await["model"]["context_tokens"],
            tokens
        );
    }
}
