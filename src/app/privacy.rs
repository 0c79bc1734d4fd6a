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
    people::{memory::MemoryState, settings::Settings},
    sight::screen::Share,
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
    /// Programs match on this, so its words stay as they are.
    pub what: &'static str,
    pub to: String,
    pub when: String,
}

impl Flow {
    /// `what`, as she says it herself.
    pub fn title(&self) -> String {
        self.what.replace(" her ", " my ")
    }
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

pub async fn report(
    store: &Store,
    caller: Caller,
    recipients: Recipients<'_>,
    shared: Option<Share>,
) -> Result<Report> {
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
    let state = store.read(move |db| MemoryState::read(db, &caller.asker.key()));
    let learns_from_photos = state.await?.learns_from_photos();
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
        (true, false) => format!("{}, on my owner's machine", model.name()),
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
            "I send each one with the conversation so far, your display name and what I know about you",
        );
        flow(
            "Shared and recalled pictures",
            &to,
            "I scale them down and remove their EXIF data first",
        );
        flow(
            "Shared files and pages",
            &to,
            "I send the parts that fit, and any that the model then asks for",
        );
        flow(
            "Shared recordings and videos",
            &to,
            "I send what is said in one as text, and some frames of a video",
        );
        if settings.channel_context && discord.is_some() {
            let when = "When someone calls me in a channel, I send the latest messages and pictures above theirs, whoever wrote them, and older messages if the model asks. I store none and learn nothing from them";
            flow("Talk in a channel", &to, when);
        }
        if settings.follow_ups && discord.is_some() {
            let when = "In a channel, I send a message that opens with my name, and a person's next line within two minutes of my answer. I store that line only if I take it up";
            flow("Follow-ups", &to, when);
        }
        if for_owner {
            flow(
                "Library file names",
                &to,
                "I send the newest few when we talk in private",
            );
            let when = "When we talk in private, I send up to three that share words with your message. When I search or list them, I send those that I find, with the text in them";
            flow("Descriptions of kept pictures", &to, when);
            flow(
                "Game state",
                &to,
                "I send it when we talk in private while a game is running",
            );
            let opened = "I send one only when I open it to answer you, with view_capture or another tool, and never when you take it";
            flow("Captures and library pictures", &to, opened);
        }
        if for_owner && let Some(key) = &settings.talk_key {
            let when = format!("When you hold {key} and speak, I send your words as a message");
            flow("Push to talk", &to, &when);
        }
        if for_owner && settings.screen {
            let when = format!(
                "When I look, I send one picture of {} or of a window that you name, and any parts of it that I look at closer. I do not store it",
                settings.source.in_words()
            );
            flow("Screen pictures", &to, &when);
            let when = "When a window that you name is not open, I send the names of the others, less the blocked ones";
            flow("Names of open apps", &to, when);
            let when = "While a watch that you started runs, I send one each time that the picture has changed. I store none";
            flow("Watched screen pictures", &name(model), when);
        }
    }
    if let Some(model) = memory_model {
        flow(
            "Your own words and notes",
            &name(model),
            "I send them after I answer, to update your memory, unless you have paused it",
        );
        if learns_from_photos {
            let when = "I send a small copy or the labels of each one that you send me, to learn your interests. /memory turns this off";
            flow("Your own photos", &name(model), when);
        }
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
            "I send them when I look something up. A search for places also sends a town, or roughly where your photo was taken",
        );
    }
    if let Some(host) = lookups.reverse_image_host() {
        flow(
            "Shared pictures",
            &host,
            "I upload them without EXIF data for reverse-image search, and I never upload the screen",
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
                "I send them to be transcribed when you speak to me",
            );
            flow(
                "The sound of shared recordings and videos",
                &to(route.model),
                "I send it to be transcribed when you attach, forward or reply to one, whoever speaks in it",
            );
        }
        if let Some(route) = speech.for_speaking() {
            flow(
                "The words of her spoken answers",
                &to(route.model),
                "I send them when I answer aloud",
            );
        }
    }
    if let Some(discord) = &discord {
        flow(
            "Answers and recalled pictures",
            discord,
            "I send them when you ask me there",
        );
        if for_owner {
            let when = "I send one to you alone when you ask for a screenshot or take a picture. No model sees a screenshot, and I do not store it, but Discord does";
            flow("Screenshots and captures", discord, when);
        }
    }
    if lookups.route_for_links().is_some() && (for_owner || settings.guest_links) {
        let whose = if settings.guest_links {
            "I do so for guests too"
        } else {
            "I do not do so for guests"
        };
        let when = format!(
            "I open a link that you typed or replied to, or that a search found. The site sees this computer's address. {whose}"
        );
        flow("A request for a page", "the site in that link", &when);
    }
    if for_owner {
        flow(
            "A request for an image",
            "the site in a link that you typed",
            "I fetch such a link only in work mode",
        );
    }

    if let Some(hub) = hub.filter(|_| for_owner) {
        flow(
            "A request for a local model",
            hub,
            "I download each model once, and then run it on this machine",
        );
    }

    let mut stays = vec![
        format!(
            "I store conversations for {} days. /reset erases one, and deleting a message while I run erases that message.",
            settings.history_days
        ),
        "I store the pictures and files that you share for a day, for follow-up questions."
            .to_owned(),
        "I store what I learn about you until you erase it with /memory.".to_owned(),
        "I store a picture that my owner asks me to keep until they erase it with /forget."
            .to_owned(),
        "I store your reminders until they have come, and a week longer for Snooze. /reminders cancels one.".to_owned(),
    ];
    if learns_from_photos {
        stays.push(
            "I store a small copy of your photo until I have learned from it, and its subject for 90 days."
                .to_owned(),
        );
    }
    if for_owner && !settings.screen {
        stays.push("I cannot look at your screen, because that setting is off.".to_owned());
    }
    if for_owner {
        stays.push(about_the_microphone(settings.talk_key.as_deref()));
    }
    stays.extend(shared.filter(|_| for_owner).map(on_wayland));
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

fn about_the_microphone(talk_key: Option<&str>) -> String {
    let when = match talk_key {
        Some(key) => format!(
            "while you hold {key} or after `magpie talk start`, and I keep nothing of any other key"
        ),
        None => "only after `magpie talk start` at the computer, and I watch no key".to_owned(),
    };
    format!(
        "Push to talk opens the microphone {when}. It stays open for a minute at most, and I store no sound. While the bot runs, the words go to your DM."
    )
}

fn on_wayland(shared: Share) -> String {
    let seen = match shared {
        Share::Window => {
            "I can see the window that you shared, whatever it shows, or another window of its app"
        }
        Share::Monitors => "I can see everything on the monitors that you shared, as you accepted",
    };
    format!(
        "The blocklist cannot apply on a Wayland desktop that does not list its windows. There, {seen}. I can also see X11 windows that are not on it. `magpie setup` changes that."
    )
}
