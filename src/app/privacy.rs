//! What leaves the machine, and to whom: under today's settings, and lately.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{
    base::{
        access::Caller,
        egress,
        egress::Egress,
        store::{Result, Store},
    },
    engines::{
        lookup::{Lookups, Topic},
        model::Model,
        voice::SpeechApi,
    },
    people::settings::Settings,
};

#[derive(Serialize)]
pub struct Report {
    pub leaves: Vec<Flow>,
    pub stays: Vec<String>,
    /// Empty for guests: it tells when the owner was active.
    pub recent: Vec<Egress>,
}

#[derive(Serialize)]
pub struct Flow {
    pub what: &'static str,
    pub to: String,
    pub when: String,
}

/// The services that she is set up to reach.
pub struct Recipients<'a> {
    pub model: Option<&'a Model>,
    pub fallback_model: Option<&'a Model>,
    pub memory_model: Option<&'a Model>,
    pub lookups: &'a Lookups,
    pub speech: Option<&'a SpeechApi>,
    pub discord: Option<String>,
    /// Where local models are downloaded from.
    pub hub: Option<&'a str>,
}

pub async fn report(store: &Store, caller: Caller, recipients: Recipients<'_>) -> Result<Report> {
    let Recipients {
        model,
        fallback_model,
        memory_model,
        lookups,
        speech,
        discord,
        hub,
    } = recipients;
    let settings = Settings::load(store).await?;
    let for_owner = caller.owner_in_private().is_ok();
    let mut leaves = Vec::new();
    let mut flow = |what, to: &str, when: &str| {
        leaves.push(Flow {
            what,
            to: to.to_owned(),
            when: when.to_owned(),
        });
    };
    let name = |model: &Model| match (model.is_local(), for_owner) {
        (true, true) => format!("{} at {}, on this machine", model.name(), model.host()),
        (false, true) => format!("{} at {}", model.name(), model.host()),
        (true, false) => format!("{}, on her owner's machine", model.name()),
        (false, false) => format!("the provider of {}", model.name()),
    };
    if let Some(model) = model {
        let to = match fallback_model {
            Some(fallback) => format!("{} or, when that fails, {}", name(model), name(fallback)),
            None => name(model),
        };
        flow(
            "Messages",
            &to,
            "each turn, with the conversation so far, your display name and your memory",
        );
        flow(
            "Shared and recalled pictures",
            &to,
            "scaled down, without EXIF",
        );
        if for_owner {
            flow(
                "Library file names",
                &to,
                "the newest few, on your private turns",
            );
            flow(
                "Game state",
                &to,
                "while a game runs, on your private turns",
            );
            let opened = "when the model opens one with view_capture; taking one sends nothing";
            flow("Captures and library pictures", &to, opened);
        }
        if for_owner && settings.screen {
            let when = format!("of {}, when the model looks; never stored", settings.source);
            flow("Screen pictures", &to, &when);
        }
    }
    if let Some(model) = memory_model {
        flow(
            "Your own words and notes",
            &name(model),
            "after a turn, to update your memory, unless it is paused",
        );
    }
    let hosts: BTreeSet<_> = Topic::ALL
        .into_iter()
        .flat_map(|topic| lookups.hosts(topic))
        .collect();
    if !hosts.is_empty() {
        let to = if for_owner {
            Vec::from_iter(hosts).join(", ")
        } else {
            "search services".to_owned()
        };
        flow(
            "Search words",
            &to,
            "when the model looks something up; for places, also a town or roughly where your photo was taken",
        );
    }
    if let Some(host) = lookups.reverse_image_host() {
        flow(
            "Shared pictures",
            &host,
            "for reverse-image search, without EXIF; never the screen",
        );
    }
    if let Some(speech) = speech {
        let to = |model: &str| match for_owner {
            true => format!("{model} at {}", speech.host()),
            false => "a speech service".to_owned(),
        };
        if let Some(route) = speech.for_listening() {
            flow(
                "Recordings of your voice",
                &to(route.model),
                "when you speak to her, to be transcribed",
            );
        }
        if let Some(route) = speech.for_speaking() {
            flow(
                "The words of her spoken answers",
                &to(route.model),
                "when she answers aloud",
            );
        }
    }
    if let Some(discord) = &discord {
        flow(
            "Answers and recalled pictures",
            discord,
            "when she is asked on Discord",
        );
    }
    if for_owner {
        flow(
            "A request for an image",
            "the site in a link that you typed",
            "in work mode only",
        );
    }

    if let Some(hub) = hub.filter(|_| for_owner) {
        flow(
            "A request for a local model",
            hub,
            "once for each; it then runs on this machine",
        );
    }

    let mut stays = vec![
        format!(
            "Conversations are stored for {} days; /reset erases one.",
            settings.history_days
        ),
        "Your latest shared pictures are stored for a day, for follow-up questions.".to_owned(),
        "What she learns about you is stored until you erase it with /memory.".to_owned(),
        "A picture that the owner has her keep is stored until they forget it.".to_owned(),
    ];
    if for_owner && !settings.screen {
        stays.push("The model cannot look at your screen: that setting is off.".to_owned());
    }
    let recent = if for_owner {
        egress::recent(store).await?
    } else {
        Vec::new()
    };
    Ok(Report {
        leaves,
        stays,
        recent,
    })
}
