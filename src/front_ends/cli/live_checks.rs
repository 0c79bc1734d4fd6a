//! `doctor --live`: uses each outside service once, as a real turn would. Nothing of the owner's is
//! sent, and no tool really runs.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::checks::{self, Check, LIMIT_REACHED, Status, red_square};
use crate::{
    app::{
        config::{Config, DiscordConfig},
        services::Services,
    },
    base::{
        egress,
        text::{counted, quoted},
    },
    engines::{
        lookup::Topic,
        model::{Message, Model, ModelError, ModelRequest, Part, ToolResult, ToolSpec},
    },
    front_ends::discord::{self, Rest},
    people::spending::{self, Meter, Purpose},
    tools::{self, RecallImage, Tool, Upload},
};

const TOOL_ROUND: &str = "tool round";
const GATEWAY: &str = "gateway";
const DM: &str = "DM";
/// Only the tool's result holds it, so an answer with it shows that the result arrived.
const LABEL: &str = "juniper";
/// Her persona, her core tools and two small pictures need about this many tokens.
const LEAST_CONTEXT: u32 = 4000;
const BETTER_MODEL: &str = "choose a model that is better at tools, in /settings";

/// `earlier` are the ordinary checks. What failed there is not tried again.
pub async fn run(
    config: &Config,
    services: Option<&Services>,
    model: Option<&Model>,
    earlier: &[Check],
) -> Vec<Check> {
    let works = |name| {
        earlier
            .iter()
            .any(|it| it.name == name && it.status != Status::Fail)
    };
    let skipped =
        |name, needs| Check::new(name, Status::Skipped, format!("needs a working {needs}"));
    let mut found = vec![match (services, model.filter(|_| works("model"))) {
        (Some(services), Some(model)) => tool_round(model, services).await,
        (Some(_), None) => skipped(TOOL_ROUND, "model"),
        (None, _) => skipped(TOOL_ROUND, "data folder"),
    }];
    match services {
        Some(services) => found.extend(lookups(services).await),
        None => found.push(skipped("each lookup", "data folder")),
    }
    let Some(discord) = config.discord().ok().flatten().filter(|_| works("token")) else {
        found.extend([skipped(GATEWAY, "token"), skipped(DM, "token")]);
        return found;
    };
    let check = |name, tried: Result<()>, success| match tried {
        Ok(()) => Check::new(name, Status::Ok, success),
        Err(error) => Check::new(name, Status::Fail, format!("{error:#}")),
    };
    found.push(check(
        GATEWAY,
        discord::try_login(&discord).await,
        "she logged in",
    ));
    found.push(check(
        DM,
        direct_message(&discord).await,
        "you were sent a picture and a button; press it while she runs",
    ));
    found
}

async fn tool_round(model: &Model, services: &Services) -> Check {
    if checks::is_resting(model, &services.store).await {
        return Check::new(TOOL_ROUND, Status::Skipped, LIMIT_REACHED);
    }
    let (status, detail) = two_rounds(model, services)
        .await
        .unwrap_or_else(|error| (checks::status_of(&error), error.to_string()));
    Check::new(TOOL_ROUND, status, detail)
}

async fn two_rounds(model: &Model, services: &Services) -> Result<(Status, String)> {
    let persona = &services.persona.load().await;
    let abilities = model.capabilities().await;
    if !abilities.tools {
        let model = model.name().to_owned();
        return Err(ModelError::NoTools { model, said: None }.into());
    }
    if abilities.context_tokens < LEAST_CONTEXT {
        let detail = "its context is too small for her tools; the model's line has the fix";
        return Ok((Status::Skipped, detail.to_owned()));
    }
    let offered = tools::all(abilities.context_tokens).filter(|&(_, has_room)| has_room);
    let tools: Vec<ToolSpec> = offered.map(|(tool, _)| tool.spec(persona)).collect();
    let system = format!("{}\n\n{}", persona.soul.character, persona.text("rules"));
    let ask = async |messages: &[Message]| {
        let request = ModelRequest {
            system: &system,
            messages,
            tools: &tools,
            may_call_tools: true,
            reply_schema: None,
        };
        checks::send(model, Some(&services.store), request).await
    };
    let square = abilities
        .vision
        .then(|| Part::Image(red_square().for_model()));
    let question = Part::Text(format!(
        "(Situation: Your owner speaks, in private.)\n\nCall {} to find my kept picture of a red \
         square, and then tell me the word on its label.",
        RecallImage::NAME
    ));
    let mut messages = vec![Message::User(
        square.iter().cloned().chain([question]).collect(),
    )];

    let first = ask(&messages).await?;
    if first.calls.is_empty() {
        let said = quoted(&first.text);
        return Ok((
            Status::Warn,
            format!("it took her tools, but called none and said {said}; {BETTER_MODEL}"),
        ));
    }
    let is_whole =
        |arguments: &str| arguments.is_empty() || serde_json::from_str::<Value>(arguments).is_ok();
    if !first.calls.iter().all(|call| is_whole(&call.arguments)) {
        return Ok((
            Status::Warn,
            format!("its call's arguments were not JSON; {BETTER_MODEL}"),
        ));
    }
    let results = Vec::from_iter(first.calls.iter().map(|call| ToolResult {
        call_id: call.id.clone(),
        text: format!("done: #1 is a red square. The word on its label is {LABEL}."),
        is_error: false,
        attachments: Vec::from_iter(square.clone()),
    }));
    let results = match first.call_in_text {
        Some(_) => Message::results_as_talk(results),
        None => Message::ToolResults(results),
    };
    messages.extend([Message::Reply(first), results]);

    let second = ask(&messages).await?;
    let picture = if abilities.vision {
        "a picture"
    } else {
        "no picture"
    };
    let took = format!(
        "it took {}, {picture}, its own call and the result",
        counted(tools.len(), "tool")
    );
    Ok(match second.text.to_lowercase().contains(LABEL) {
        true => (Status::Ok, took),
        false => (
            Status::Warn,
            format!("{took}, but did not use the result; {BETTER_MODEL}"),
        ),
    })
}

async fn lookups(services: &Services) -> Vec<Check> {
    let check = |name, found: Result<usize, String>| match found {
        Ok(0) => Check::new(
            name,
            Status::Warn,
            "it answered a common search with nothing that she could read; try again, and report it if that lasts",
        ),
        Ok(count) => Check::new(name, Status::Ok, counted(count, "result")),
        Err(why) => Check::new(name, Status::Fail, why),
    };
    let lookups = &services.lookups;
    let hosts = Topic::ALL
        .into_iter()
        .flat_map(|topic| lookups.hosts(topic));
    for host in BTreeSet::from_iter(hosts.chain(lookups.reverse_image_host())) {
        if let Err(error) = egress::record(&services.store, host, "a test search".to_owned()).await
        {
            return vec![Check::new("each lookup", Status::Fail, error)];
        }
    }
    let tried = lookups.try_each().await.into_iter();
    let mut checks = Vec::from_iter(tried.map(|(name, found)| check(name, found)));
    if lookups.reverse_image_host().is_some() {
        checks.push(match lookups.reverse_image(&red_square().bytes).await {
            Ok(_) => Check::new("reverse image", Status::Ok, "it took a picture"),
            Err(why) => Check::new("reverse image", Status::Fail, why),
        });
    }
    let mut searches = Topic::ALL
        .into_iter()
        .filter_map(|it| lookups.model_search(it));
    if let Some(search) = searches.next() {
        let name = "model search";
        if let Ok(Some(_)) = services.store.read(spending::limit_reached).await {
            checks.push(Check::new(name, Status::Skipped, LIMIT_REACHED));
            return checks;
        }
        let persona = services.persona.load().await;
        let mut meter = Meter::new(&services.store, Purpose::Search, None);
        let pages = meter
            .search(search, persona.text("search"), "Eurasian magpie")
            .await;
        checks.push(check(
            name,
            match pages {
                Ok(pages) => pages.map(|it| it.len()).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            },
        ));
    }
    checks
}

async fn direct_message(discord: &DiscordConfig) -> Result<()> {
    let owner = match discord.owners.first() {
        Some(&owner) => owner,
        None => checks::application(discord).await?.owner,
    };
    let picture = Upload {
        name: "square.jpg".to_owned(),
        bytes: red_square().bytes,
    };
    discord::components::test_message::send(&Rest::new(discord)?, owner, picture).await?;
    Ok(())
}
