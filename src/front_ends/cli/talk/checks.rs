//! `doctor` tries the talk key, the microphone and the speakers.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::time::timeout;

use super::choosing::{ON_WAYLAND, ask_for_press};
use crate::{
    app::{config::Config, services::Services},
    front_ends::{
        cli::{
            checks::{Check, Status},
            output::Output,
        },
        sound::{Beep, KeyWatch, Microphone, Speech},
    },
};

/// A wireless headset takes some seconds to wake.
const PATIENCE: Duration = Duration::from_secs(8);
const SILENT_TOO_LONG: Duration = Duration::from_secs(2);
const FIX: &str = "check the default device in your sound settings";

/// These fail the run only if a talk key is set, since a server needs none of them.
pub async fn checks(config: &Config, services: Option<&Services>, output: Output) -> [Check; 3] {
    let Some(services) = services else {
        return ["talk key", "microphone", "speakers"]
            .map(|name| Check::new(name, Status::Skipped, "needs a working data folder"));
    };
    let key = services.settings().await.unwrap_or_default().talk_key;
    let check = |name, tried: Result<String>| match (tried, &key) {
        (Ok(detail), _) => Check::new(name, Status::Ok, detail),
        (Err(error), Some(_)) => Check::new(name, Status::Fail, error),
        (Err(error), None) => Check::new(name, Status::Warn, error),
    };
    let of_key = match &key {
        None => {
            let detail = "off; `magpie setup` chooses one, and `magpie talk` needs none";
            Check::new("talk key", Status::Skipped, detail)
        }
        Some(_) if config.get("WAYLAND_DISPLAY").is_some() => {
            Check::new("talk key", Status::Warn, ON_WAYLAND)
        }
        Some(key) => check("talk key", talk_key(services, key, output).await),
    };
    [
        of_key,
        check("microphone", microphone(services).await),
        check("speakers", speakers(services).await),
    ]
}

async fn talk_key(services: &Services, key: &str, output: Output) -> Result<String> {
    let watch = KeyWatch::start(&services.capture_worker, Some(key)).await?;
    if output.json || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(format!("{key} can be watched"));
    }
    ask_for_press(watch, &format!("Tap {key}, to try it.")).await?;
    Ok(format!("{key} works"))
}

/// It stops at the first sound, which is not kept.
async fn microphone(services: &Services) -> Result<String> {
    let mut microphone = Microphone::open(&services.capture_worker).await?;
    let mut silence = Duration::ZERO;
    while silence < SILENT_TOO_LONG {
        let sound = timeout(PATIENCE, microphone.next()).await.ok().flatten();
        let sound = sound.with_context(|| format!("the microphone sends nothing; {FIX}"))?;
        if sound.samples.iter().any(|&sample| sample != 0.0) {
            return Ok("it picks up sound; nothing was kept or sent".to_owned());
        }
        silence += sound.duration();
    }
    anyhow::bail!("the microphone sends only silence; unmute it, or {FIX}")
}

async fn speakers(services: &Services) -> Result<String> {
    let mut speech = Speech::start(services, None);
    speech.beep(Beep::Done);
    speech.close();
    let played = timeout(PATIENCE, speech.until_over()).await.ok();
    played.with_context(|| format!("the speakers take no sound; {FIX}"))??;
    Ok("they played a short beep".to_owned())
}
