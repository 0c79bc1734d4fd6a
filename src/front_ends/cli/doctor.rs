//! `doctor`: tries each part for real, and names the fix for each that fails.

use std::{io::Write, sync::Arc};

use anyhow::{Result, ensure};

use super::{
    checks::{self, Check, Status},
    live_checks, ocr_check,
    output::Output,
    shareable,
};
use crate::{
    agent::Claim,
    app::{
        config::Config,
        services::{Services, open_model},
    },
    base::access::identity::terminal_owner,
    engines::model::Model,
    people::{
        settings::{Settings, View},
        spending,
    },
    sight::screen::Screen,
};

const ROOM_FOR_A_PHOTO: usize = 4 << 20;

pub async fn run(config: &Config, is_live: bool, output: Output) -> Result<()> {
    super::screen_consent::ask_if_missing(config, output).await?;
    let services = Services::open(config).await;
    let (discord, model, machine) = tokio::join!(
        discord(config),
        model(config, &services),
        machine(config, &services)
    );
    let mut checks: Vec<_> = discord
        .into_iter()
        .chain(model)
        .chain([spending(services.as_ref().ok()).await])
        .chain([rules(services.as_ref().ok()).await])
        .chain([super::lookups::check(config)])
        .chain(machine)
        .chain(super::decoder_check::checks().await)
        .chain(super::upkeep::checks(config, services.as_ref().ok()).await)
        .chain(local_models(config).await)
        .chain([voice(services.as_ref().ok()).await])
        .chain(super::talk::checks(config, services.as_ref().ok(), output).await)
        .collect();
    if is_live {
        let model = model_in_use(config, &services).ok();
        let live =
            live_checks::run(config, services.as_ref().ok(), model.as_deref(), &checks).await;
        checks = shareable::report(config, checks, live);
    }
    output.print(&checks, checks.iter().map(Check::line))?;
    let failed: Vec<_> = checks
        .iter()
        .filter(|check| check.status == Status::Fail)
        .map(|check| check.name)
        .collect();
    ensure!(
        failed.is_empty(),
        "failed: {}; each check's line names its fix",
        failed.join(", ")
    );
    Ok(())
}

async fn discord(config: &Config) -> [Check; 2] {
    let without_token = |status, detail: String| {
        [
            Check::new("token", status, detail),
            Check::new("intents", Status::Skipped, "needs a working token"),
        ]
    };
    let application = match config.discord() {
        Ok(Some(discord)) => checks::application(&discord).await,
        Ok(None) => {
            let detail =
                "DISCORD_TOKEN is not set, so she talks only in the terminal; run `magpie setup`";
            return without_token(Status::Warn, detail.to_owned());
        }
        Err(error) => Err(error),
    };
    match application {
        Ok(application) => {
            let detail = format!(
                "she is {}; invite her with {}",
                application.name,
                application.invite_link()
            );
            [
                Check::new("token", Status::Ok, detail),
                checks::intents(&application),
            ]
        }
        Err(error) => without_token(Status::Fail, format!("{error:#}")),
    }
}

/// The one that the owner picked, if the settings can be read.
fn model_in_use(config: &Config, services: &Result<Services>) -> Result<Arc<Model>> {
    match services {
        Ok(services) => services.model().map_err(anyhow::Error::msg),
        Err(_) => open_model(config).map(Arc::new),
    }
}

async fn model(config: &Config, services: &Result<Services>) -> [Check; 4] {
    let store = services.as_ref().ok().map(|it| &it.store);
    let failed = match model_in_use(config, services) {
        Ok(model) => {
            if let Some(store) = store
                && checks::is_resting(&model, store).await
            {
                let [answers, vision, tools] = ["model", "vision", "tool calls"]
                    .map(|name| Check::new(name, Status::Skipped, checks::LIMIT_REACHED));
                return [answers, vision, tools, prices(config, &model).await];
            }
            let answers = checks::answers(&model, store).await;
            if answers.status != Status::Fail {
                return [
                    answers,
                    checks::vision(&model, store).await,
                    checks::tool_calls(&model, store).await,
                    prices(config, &model).await,
                ];
            }
            answers
        }
        Err(error) => Check::new("model", Status::Fail, error),
    };
    let skipped = |name| Check::new(name, Status::Skipped, "needs a working model");
    [
        failed,
        skipped("vision"),
        skipped("tool calls"),
        skipped("price"),
    ]
}

async fn prices(config: &Config, main: &Model) -> Check {
    // A mistake in one of these fails the data folder's check.
    let open = |variable| {
        Some((
            variable,
            Model::new(config.other_model(variable).ok()??).ok()?,
        ))
    };
    let others = ["MAGPIE_FALLBACK_MODEL", "MAGPIE_MEMORY_MODEL"].map(open);
    let others = others
        .iter()
        .flatten()
        .map(|(variable, model)| (*variable, model));
    let all: Vec<_> = [("MAGPIE_MODEL", main)].into_iter().chain(others).collect();
    checks::prices(&all).await
}

async fn spending(services: Option<&Services>) -> Check {
    let Some(services) = services else {
        return Check::new("spending", Status::Skipped, "needs a working data folder");
    };
    let read = services
        .store
        .read(|db| Ok((spending::spent_today(db)?, Settings::read(db)?.daily_spend)));
    let (spent, limit) = match read.await {
        Ok(found) => found,
        Err(error) => return Check::new("spending", Status::Fail, error),
    };
    let found = format!("${spent:.2} of today's ${limit:.2}");
    if spent < limit {
        return Check::new("spending", Status::Ok, found);
    }
    let fix =
        "paid models rest until midnight, or until `magpie settings set daily-spend` raises it";
    Check::new("spending", Status::Warn, format!("{found}; {fix}"))
}

async fn rules(services: Option<&Services>) -> Check {
    let Some(services) = services else {
        return Check::new("rules", Status::Skipped, "needs a working data folder");
    };
    let persona = services.persona.load().await;
    let marks = Claim::ALL.into_iter().map(Claim::mark);
    let missing = Vec::from_iter(marks.filter(|mark| !persona.text("rules").contains(mark)));
    if missing.is_empty() {
        return Check::new(
            "rules",
            Status::Ok,
            "what she says she has changed is checked",
        );
    }
    let detail = format!(
        "your persona/rules.md lacks [{}], so she cannot correct a false claim of such a change; \
         copy the line with those marks from the built-in rules.md, or delete your file",
        missing.join("], [")
    );
    Check::new("rules", Status::Warn, detail)
}

async fn machine(config: &Config, services: &Result<Services>) -> [Check; 2] {
    let checked = match services {
        Ok(services) => data_folder(services)
            .await
            .map_err(|error| format!("{error:#}")),
        Err(error) => Err(format!("{error:#}")),
    };
    let (folder, view) = match checked {
        Ok((detail, view)) => (Check::new("data folder", Status::Ok, detail), view),
        Err(error) => (
            Check::new("data folder", Status::Fail, error),
            Settings::default().view(),
        ),
    };
    // A server with no screen is a fine home for her, so this never fails the run.
    let capture = match Screen::new(
        config.capture_worker(),
        &config.data_folder().unwrap_or_default(),
    )
    .look(terminal_owner(), &view)
    .await
    {
        Ok(picture) => Check::new(
            "capture",
            Status::Ok,
            format!(
                "{} can be captured; nothing was kept or sent",
                picture.subject
            ),
        ),
        Err(error) => Check::new("capture", Status::Warn, error),
    };
    [capture, folder]
}

/// She works without either, so neither fails the run. Nothing is downloaded here.
async fn local_models(config: &Config) -> [Check; 2] {
    let embeds = async {
        let inference = config.inference()?;
        let will_download =
            inference.hub_host().is_some() && !inference.has_picture_weights().await;
        if will_download {
            return Ok("the picture model (815 MB) is downloaded when she first keeps a picture");
        }
        inference.embed_picture_query("a magpie").await?;
        anyhow::Ok("the picture model runs")
    };
    let embeds = match embeds.await {
        Ok(detail) => Check::new("local model", Status::Ok, detail),
        Err(error) => Check::new("local model", Status::Warn, error),
    };
    [embeds, ocr_check::check(config).await]
}

/// She can always write, so this never fails the run.
async fn voice(services: Option<&Services>) -> Check {
    let Some(services) = services else {
        return Check::new("voice", Status::Skipped, "needs a working data folder");
    };
    let (voice, soul) = (&services.voice, services.persona.soul().await);
    let listens = voice.check_listening().await;
    let speaks = voice.check_speaking(soul.voice.as_deref()).await;
    let status = match (&listens, &speaks) {
        (Ok(_), Ok(_)) => Status::Ok,
        _ => Status::Warn,
    };
    let found = [listens, speaks].map(|found| found.unwrap_or_else(|error| error.to_string()));
    let mut found = found.to_vec();
    found.dedup();
    Check::new("voice", status, found.join("; "))
}

async fn data_folder(services: &Services) -> Result<(String, View)> {
    let folder = services.data_folder.display();
    // A full disk still takes an empty file.
    let written = tempfile::tempfile_in(services.keepsakes.folder())
        .and_then(|mut file| file.write_all(&vec![1; ROOM_FOR_A_PHOTO]));
    written.map_err(|error| {
        anyhow::anyhow!("{folder} cannot be written ({error}); free some space, fix its permissions, or set MAGPIE_DATA_DIR")
    })?;

    Ok((
        format!("{folder} is writable"),
        services.settings().await?.view(),
    ))
}
