//! Set-up offers push to talk, and has the owner press the key.

use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::{
    event::{self, KeyCode, KeyModifiers},
    terminal,
};
use dialoguer::Confirm;
use tokio::time::{sleep, timeout};

use crate::{
    app::{config::Config, services::Services},
    base::access::identity::terminal_caller,
    front_ends::{
        cli::checks::{Check, Status},
        sound::KeyWatch,
    },
};

const PATIENCE: Duration = Duration::from_secs(20);
/// The terminal gets its copy of a key a little later than she does.
const TERMINAL_LAG: Duration = Duration::from_millis(100);
const OFFER: &str = "
Push to talk: hold a key in any window, ask aloud, and let go. She answers aloud. The microphone is \
open only while the key is held.";
pub const ON_WAYLAND: &str = "Wayland shows her a key only while an X11 program, such as most games, \
    has the focus; for every window, bind `magpie talk toggle` to a shortcut";

/// It asks nothing where no key can be watched.
pub async fn set_up(config: &Config) -> Result<()> {
    let worker = config.capture_worker();
    if config.get("WAYLAND_DISPLAY").is_some() || cfg!(target_os = "macos") {
        eprintln!("{OFFER} To use it here, bind `magpie talk toggle` to a shortcut.");
        return Ok(());
    }
    let (Ok(probe), Ok(services)) = (
        KeyWatch::start(&worker, Some("F24")).await,
        Services::open(config).await,
    ) else {
        return Ok(());
    };
    probe.end().await;
    eprintln!("{OFFER}");
    let question = match services.settings().await?.talk_key {
        Some(key) => format!("Choose another key than {key}?"),
        None => "Choose a key?".to_owned(),
    };
    if !Confirm::new()
        .with_prompt(question)
        .default(false)
        .interact()?
    {
        return Ok(());
    }
    let chosen = async {
        let watch = KeyWatch::start(&worker, None).await?;
        let key = ask_for_press(watch, "Press the key, or a side button of the mouse.").await?;
        let (name, caller) = ("talk-key".to_owned(), terminal_caller());
        services.change_setting(caller, name, key.clone()).await?;
        anyhow::Ok(key)
    };
    let check = match chosen.await {
        Ok(key) => Check::new(
            "talk key",
            Status::Ok,
            format!("hold {key} to talk; `magpie settings set talk-key off` ends that"),
        ),
        Err(error) => Check::new("talk key", Status::Warn, error),
    };
    eprintln!("{}", check.line());
    Ok(())
}

/// Waits until a key has been pressed and let go, and returns its name.
pub async fn ask_for_press(mut watch: KeyWatch, request: &str) -> Result<String> {
    eprintln!("{request}");
    // The terminal gets the key too. It is neither shown nor left for the next prompt.
    terminal::enable_raw_mode()?;
    let pressed = async {
        watch.next().await?;
        watch.next().await
    };
    let interrupted = async {
        while !has_typed_ctrl_c(Duration::ZERO) {
            sleep(TERMINAL_LAG).await;
        }
    };
    let released = tokio::select! {
        released = timeout(PATIENCE, pressed) => Some(released),
        () = interrupted => None,
    };
    watch.end().await;
    // The Ctrl of a Ctrl-C is a press too, and must not become the talk key.
    let released = released.filter(|_| !has_typed_ctrl_c(TERMINAL_LAG));
    terminal::disable_raw_mode()?;
    let released = released.context("skipped with Ctrl-C")?;
    let unseen = "she saw no press; try again, or name a key with `magpie settings set talk-key`";
    released.ok().context(unseen)?
}

/// Discards what is typed until the terminal has been quiet for `lag`.
fn has_typed_ctrl_c(lag: Duration) -> bool {
    while event::poll(lag).unwrap_or(false)
        && let Ok(typed) = event::read()
    {
        let key = typed.as_key_press_event().map(|it| (it.modifiers, it.code));
        if key == Some((KeyModifiers::CONTROL, KeyCode::Char('c'))) {
            return true;
        }
    }
    false
}
