//! Hands each gateway event to its handler.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;
use serenity::all::Interaction;

use super::{Bot, Command, catch_up, components, framework::Framework, messages, parse::parse};
use crate::base::text::quoted;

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

    pub fn receive(&mut self, name: &str, data: Value) {
        let bot = Arc::clone(&self.bot);
        match name {
            "READY" => {
                tracing::info!("connected to Discord as {}", bot.application.name);
                catch_up::start(bot, &data);
            }
            "RESUMED" => tracing::info!("connected to Discord again, with nothing missed"),
            "MESSAGE_CREATE" => {
                if let Some(message) = parse(name, data).and_then(|it| bot.held.hold(it)) {
                    messages::spawn(&bot, message);
                }
            }
            "INTERACTION_CREATE" => {
                let (framework, busy) =
                    (Arc::clone(&self.framework), bot.services.activity.begin());
                if let Some(interaction) = parse(name, data) {
                    tokio::spawn(async move {
                        interact(&bot, &framework, interaction).await;
                        drop(busy);
                    });
                }
            }
            "MESSAGE_UPDATE" | "MESSAGE_DELETE" => {}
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
        Interaction::Component(click) => components::receive_click(bot, &click).await,
        Interaction::Modal(form) => {
            if let Some(form) = bot.forms.hand_over(form) {
                components::receive_form(bot, &form).await;
            }
        }
        command => framework.run(bot, command).await,
    }
}
