//! The first run: asks for the model and the token, checks each, and writes `.env`.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use dialoguer::{Confirm, Input, Password, Select};

use super::checks::{self, Check, Status};
use crate::{
    app::{
        config::Config,
        services::{NO_MODEL, Services, open_model},
    },
    base::access::identity::terminal_owner,
    engines::model::{Model, ModelConfig, PROVIDERS, Provider},
    people::settings::Settings,
};

const ADDRESS: &str = "Its address, with /v1";
const CONTEXT: &str = "MAGPIE_MODEL_CONTEXT";
const DISCORD_STEPS: &str = "
Now her Discord account:
  1. Open https://discord.com/developers/applications and choose New Application.
  2. On its Bot page, turn on Message Content Intent and save.
  3. On the same page, choose Reset Token and copy it.";

pub async fn run(config: &mut Config) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stderr().is_terminal(),
        "set-up needs a terminal, and {NO_MODEL}"
    );
    eprintln!("Magpie needs a model that reads pictures and calls tools.");
    let services = opened_if_set_up(config).await;
    let mut name = services
        .as_ref()
        .and_then(|it| Some(it.model().ok()?.name().to_owned()));
    loop {
        ask_for_model(config, name.take())?;
        eprintln!("Asking the model…");
        let model = open_model(config);
        let check = match &model {
            Ok(model) => checks::answers(model, services.as_ref().map(|it| &it.store)).await,
            Err(error) => Check::new("model", Status::Fail, error),
        };
        eprintln!("{}", check.line());
        if let Ok(model) = &model
            && check.status != Status::Fail
        {
            eprintln!(
                "{}",
                checks::prices(&[("MAGPIE_MODEL", model)]).await.line()
            );
            settle_context(config, model).await?;
        }
        if check.status != Status::Fail
            || !Confirm::new()
                .with_prompt("Try again?")
                .default(true)
                .interact()?
        {
            break;
        }
    }
    config.save()?;
    // The name that was just given holds, whatever was picked in the settings before.
    if let Some(services) = services {
        let owner = terminal_owner().owner();
        Settings::update(&services.store, owner, |settings| settings.model = None).await?;
    }

    if config.get("DISCORD_TOKEN").is_none() {
        eprintln!("{DISCORD_STEPS}");
    }
    while !ask_for_token(config).await? {}
    config.save()?;
    eprintln!("\nThat is all that she needs. The rest is optional.");
    super::lookups::set_up(config)?;
    config.save()?;
    super::screen_consent::set_up(config).await?;
    super::talk::set_up(config).await?;
    eprintln!("\nSaved to {}.", config.env_file().display());
    for name in config.overridden() {
        eprintln!(
            "{name} is also set in the environment, which wins over that file; unset it there."
        );
    }
    Ok(())
}

async fn opened_if_set_up(config: &Config) -> Option<Services> {
    config.model().ok()??;
    Services::open(config).await.ok()
}

/// Each question starts from the present answer, for as long as the server stays the same.
fn ask_for_model(config: &mut Config, name_in_use: Option<String>) -> Result<()> {
    let present = config.model().ok().flatten();
    let position = |model: &ModelConfig| {
        let provider = Provider::at(&model.url);
        let listed = PROVIDERS.iter().position(|it| Some(it) == provider);
        listed.unwrap_or(PROVIDERS.len())
    };
    let labels = PROVIDERS.iter().map(|provider| provider.label);
    let chosen = Select::new()
        .with_prompt("Where does it run?")
        .items(labels.chain(["Another server"]))
        .default(present.as_ref().map_or(0, position))
        .interact()?;
    let provider = PROVIDERS.get(chosen);
    let present = present.filter(|model| position(model) == chosen);

    let new_url = match (provider, &present) {
        (Some(hosted), _) if hosted.key_variable.is_some() => {
            present.is_none().then(|| hosted.url.to_owned())
        }
        (_, Some(model)) => {
            // An address can hold a password, so only its origin and path are shown.
            let shown = model.url.origin().ascii_serialization() + model.url.path();
            Some(ask(ADDRESS, Some(&shown))?).filter(|typed| *typed != shown)
        }
        (local, None) => Some(ask(ADDRESS, local.map(|local| local.url))?),
    };
    let present = present.filter(|_| new_url.is_none());
    let keeps_key = present.as_ref().is_some_and(|model| model.key.is_some());
    let key = match provider.map(|provider| provider.key_variable) {
        Some(None) => String::new(),
        _ if keeps_key => secret("API key (Enter keeps the present one)")?,
        Some(Some(variable)) if config.get(variable).is_some() => {
            secret(&format!("API key (Enter uses {variable})"))?
        }
        Some(Some(_)) => secret("API key")?,
        None => secret("API key (Enter for none)")?,
    };
    let present_name = present
        .as_ref()
        .map(|model| name_in_use.unwrap_or(model.name.clone()));
    let usual_name = provider.and_then(|provider| provider.default_model);
    let name = ask("Model name", present_name.as_deref().or(usual_name))?;

    let earlier = config.model().ok().flatten();
    let has_moved = earlier.is_some() && new_url.is_some();
    let is_another_model = has_moved || earlier.is_some_and(|it| it.name != name);
    let is_hosted = provider.is_some_and(|it| it.key_variable.is_some());
    // What was said of an earlier model may not hold for this one.
    for (variable, is_stale) in [
        ("MAGPIE_MODEL_PRICE", is_another_model),
        ("MAGPIE_MODEL_VISION", is_another_model),
        ("MAGPIE_MODEL_REASONING", is_another_model),
        (CONTEXT, has_moved || (is_another_model && is_hosted)),
    ] {
        if is_stale && config.get(variable).is_some() {
            eprintln!("{variable} described the earlier model, so it is unset.");
            config.choose(variable, "");
        }
    }
    match (new_url, present) {
        (Some(url), _) => {
            config.choose("MAGPIE_MODEL_URL", &url);
            config.choose("MAGPIE_MODEL_API", "");
        }
        // The address may have been inferred from the name, which can change.
        (None, Some(model)) if config.get("MAGPIE_MODEL_URL").is_none() => {
            config.choose("MAGPIE_MODEL_URL", model.url.as_str());
        }
        (None, _) => {}
    }
    if !(keeps_key && key.trim().is_empty()) {
        config.choose("MAGPIE_MODEL_KEY", &key);
    }
    config.choose("MAGPIE_MODEL", &name);
    Ok(())
}

/// Where neither the server's own pages nor her catalogue give the context's size, it is taken from
/// the server's list of models, or else asked for.
async fn settle_context(config: &mut Config, model: &Model) -> Result<()> {
    if model.capabilities().await.context_is_known {
        return Ok(());
    }
    let is_valid = |typed: &str| {
        let mut trial = config.clone();
        trial.choose(CONTEXT, typed);
        trial.model().is_ok()
    };
    let listed = model
        .siblings()
        .await
        .and_then(|it| it.context_of(model.name()));
    let tokens = match listed.map(|it| it.to_string()).filter(|it| is_valid(it)) {
        Some(tokens) => {
            eprintln!("Its server lists a context of {tokens} tokens.");
            tokens
        }
        None => {
            eprintln!(
                "She does not know how much {} can read at once. Its maker calls that the context \
                 window. Without it, she keeps conversations short.",
                model.name()
            );
            Input::new()
                .with_prompt("Its context in tokens, such as 128k (Enter to skip)")
                .allow_empty(true)
                .validate_with(|typed: &String| match is_valid(typed) {
                    true => Ok(()),
                    false => Err("give a whole number of tokens, 512 or more"),
                })
                .interact_text()?
        }
    };
    config.choose(CONTEXT, &tokens);
    Ok(())
}

/// `false` if the token did not work.
async fn ask_for_token(config: &mut Config) -> Result<bool> {
    let otherwise = if config.get("DISCORD_TOKEN").is_some() {
        "keeps the present one"
    } else {
        "for terminal chat only"
    };
    let token = secret(&format!("Bot token (Enter {otherwise})"))?;
    let mut trial = config.clone();
    if !token.trim().is_empty() {
        trial.choose("DISCORD_TOKEN", &token);
    }
    let application = match trial.discord() {
        Ok(None) => return Ok(true),
        Ok(Some(discord)) => checks::application(&discord).await,
        Err(error) => Err(error),
    };
    match application {
        Ok(application) => {
            eprintln!(
                "{}",
                Check::new("token", Status::Ok, format!("she is {}", application.name)).line()
            );
            eprintln!("{}", checks::intents(&application).line());
            eprintln!(
                "\nInvite her to your server, then DM her:\n{}",
                application.invite_link()
            );
            *config = trial;
            Ok(true)
        }
        Err(error) => {
            eprintln!(
                "{}",
                Check::new("token", Status::Fail, format!("{error:#}")).line()
            );
            Ok(token.trim().is_empty())
        }
    }
}

fn ask(prompt: &str, default: Option<&str>) -> Result<String> {
    let input = Input::new().with_prompt(prompt);
    Ok(match default {
        Some(default) => input.default(default.to_owned()).interact_text()?,
        None => input.interact_text()?,
    })
}

fn secret(prompt: &str) -> Result<String> {
    Ok(Password::new()
        .with_prompt(prompt)
        .allow_empty_password(true)
        .interact()?)
}
