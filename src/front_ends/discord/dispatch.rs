//! Hands each gateway event to its handler.

use std::{collections::HashSet, sync::Arc};

use anyhow::Context;
use serde_json::Value;
use serenity::all::Interaction;

use super::{
    Bot, Command,
    components::clicks,
    connection::parse::parse,
    framework::Framework,
    incoming::{catch_up, events, responder},
    messages::{
        changes,
        whole_message::{WholeMessage, plain_interaction},
    },
};
use crate::{agent::Attempt, base::text::quoted};

tokio::task_local! {
    /// The message that the running menu command was used on. Poise would hand over only part of it.
    static MENU_TARGET: Option<WholeMessage>;
}

pub fn menu_target() -> anyhow::Result<WholeMessage> {
    let target = MENU_TARGET.try_with(Clone::clone).ok().flatten();
    target.context("Discord did not send that message; try again")
}

pub struct Dispatch {
    bot: Arc<Bot>,
    framework: Arc<Framework>,
    /// The events of no use to her that have come. Each is logged the first time.
    unused: HashSet<String>,
}

impl Dispatch {
    pub fn new(bot: Arc<Bot>, commands: Vec<Command>) -> Self {
        Self {
            bot,
            framework: Arc::new(Framework::new(commands)),
            unused: HashSet::new(),
        }
    }

    pub fn receive(&mut self, name: &str, mut data: Value) {
        let bot = Arc::clone(&self.bot);
        if matches!(name, "READY" | "GUILD_CREATE") {
            let bot = Arc::clone(&bot);
            tokio::spawn(async move { bot.welcome.send_if_due(&bot).await });
        }
        match name {
            "READY" => {
                tracing::info!("connected to Discord as {}", bot.application.name);
                catch_up::start(bot, &data);
            }
            "RESUMED" => tracing::info!("connected to Discord again, with nothing missed"),
            "MESSAGE_CREATE" => {
                let message = WholeMessage::parse(name, &data);
                let is_urgent = |it: &WholeMessage| events::stops_looking(&bot, it);
                if let Some(message) = message.and_then(|it| bot.held.hold(it, is_urgent)) {
                    events::created(&bot, &message, Attempt::First);
                }
            }
            "INTERACTION_CREATE" => {
                let (framework, busy) =
                    (Arc::clone(&self.framework), bot.services.activity.begin());
                let target = WholeMessage::take_target(name, &mut data);
                if let Some(interaction) = parse(name, plain_interaction(&data)) {
                    tokio::spawn(async move {
                        let handled = interact(&bot, &framework, interaction);
                        MENU_TARGET.scope(target, handled).await;
                        drop(busy);
                    });
                }
            }
            // Her own edits come back to her as an answer streams.
            "MESSAGE_UPDATE" if data["author"]["id"] == bot.application.user.to_string() => {}
            "MESSAGE_UPDATE" => {
                if let Some(message) = WholeMessage::parse(name, &data) {
                    events::updated(&bot, message);
                }
            }
            "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK" => {
                responder::deleted(&bot, &Vec::from_iter(changes::deleted_ids(&data)));
            }
            _ => {
                let is_used = bot.directory.learn(name, data, bot.application.user);
                if !is_used && self.unused.insert(name.to_owned()) {
                    tracing::info!("she does not use Discord's {} events", quoted(name));
                }
            }
        }
    }
}

async fn interact(bot: &Arc<Bot>, framework: &Framework, interaction: Interaction) {
    match interaction {
        Interaction::Component(click) => clicks::receive_click(bot, &click).await,
        Interaction::Modal(form) => {
            if let Some(form) = bot.forms.hand_over(form) {
                clicks::receive_form(bot, &form).await;
            }
        }
        command => framework.run(bot, command).await,
    }
}
