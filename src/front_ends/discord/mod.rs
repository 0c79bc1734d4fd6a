//! The Discord front end.

mod application;
mod attachments;
mod cards;
mod components;
mod courier;
mod directory;
mod gallery;
mod interaction;
mod layout;
mod markdown;
mod messages;
mod missed;
mod outlet;
mod quotes;
mod recent;
mod reply;
mod responder;
mod rest;
mod settings_panel;
mod split;
mod voice_message;

use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use reqwest::Method;
use serde_json::json;
use serenity::all::{
    ClientBuilder, FullEvent, GatewayError, GatewayIntents, InstallationContext, InteractionContext,
};

pub use application::{Application, MESSAGE_CONTENT_FIX};
pub use attachments::files;
pub use components::typed_in;
pub use gallery::Gallery;
pub use interaction::Interaction;
pub use markdown::literal;
pub use responder::Enclosures;
pub use rest::Rest;
pub use settings_panel::Page;

use crate::{
    agent::Agent,
    app::{config::DiscordConfig, services::Services},
    base::access::identity::Owners,
};

pub struct Bot {
    pub services: Arc<Services>,
    pub agent: Arc<Agent>,
    pub application: Application,
    pub rest: Rest,
    owners: Owners,
    directory: directory::Directory,
    recent: recent::Recent,
}

pub type Command = poise::Command<Arc<Bot>, anyhow::Error>;
pub type CommandContext<'a> = poise::ApplicationContext<'a, Arc<Bot>, anyhow::Error>;

/// Runs the bot until Discord ends the session for good. `on_start` is told who she is.
pub async fn serve(
    config: DiscordConfig,
    services: Arc<Services>,
    commands: Vec<Command>,
    on_start: impl FnOnce(&Application),
) -> Result<()> {
    let rest = Rest::new(&config)?;
    let (application, gateway) = tokio::try_join!(Application::fetch(&rest), rest.get("/gateway"))?;
    let gateway = gateway["url"]
        .as_str()
        .context("Discord named no gateway; check MAGPIE_DISCORD_API")?;
    on_start(&application);

    let mut intents =
        GatewayIntents::GUILDS | GatewayIntents::GUILD_MESSAGES | GatewayIntents::DIRECT_MESSAGES;
    if application.reads_all_messages {
        intents |= GatewayIntents::MESSAGE_CONTENT;
    } else {
        tracing::warn!(
            "in servers she can read only messages that mention her; {MESSAGE_CONTENT_FIX}"
        );
    }
    let owners = if config.owners.is_empty() {
        [application.owner].into()
    } else {
        config.owners
    };
    let bot = Arc::new_cyclic(|bot| Bot {
        agent: Agent::new(&services, Some(Box::new(courier::DmCourier(bot.clone())))),
        services,
        application,
        rest,
        owners: Owners::new(owners),
        directory: directory::Directory::default(),
        recent: recent::Recent::default(),
    });
    let commands = installable(commands, bot.application.allows_user_install);
    tokio::spawn(register(
        Arc::clone(&bot),
        json!(poise::builtins::create_application_commands(&commands)),
    ));
    bot.services.start_background_work();

    let builder = ClientBuilder::new_with_http(bot.rest.for_serenity(), intents);
    let mut client = builder.framework(Dispatch::new(bot, commands)).await?;
    // Serenity asked again, and would fall back to Discord's own gateway had that failed.
    *client.ws_url.lock().await = gateway.to_owned();
    client
        .start_autosharded()
        .await
        .map_err(|error| match error {
            serenity::Error::Gateway(GatewayError::InvalidAuthentication) => {
                anyhow!(rest::RestError::BadToken)
            }
            serenity::Error::Gateway(GatewayError::DisallowedGatewayIntents) => {
                anyhow!("Discord refused her intents; {MESSAGE_CONTENT_FIX}")
            }
            other => anyhow!(
                "the connection to Discord ended ({other}); check the network and start her again"
            ),
        })
}

/// Hands commands to poise and all else to her own handlers.
///
/// Poise's own `Framework` makes early events sleep until its set-up has run, which can reorder
/// them. Here a message takes its place in line before anything is awaited.
struct Dispatch {
    bot: Arc<Bot>,
    options: poise::FrameworkOptions<Arc<Bot>, anyhow::Error>,
    shards: Option<Arc<serenity::all::ShardManager>>,
}

impl Dispatch {
    fn new(bot: Arc<Bot>, commands: Vec<Command>) -> Self {
        let options = poise::FrameworkOptions {
            commands,
            on_error: |error| Box::pin(interaction::explain_failure(error)),
            ..Default::default()
        };
        Self {
            bot,
            options,
            shards: None,
        }
    }
}

#[serenity::async_trait]
impl serenity::all::Framework for Dispatch {
    async fn init(&mut self, client: &serenity::Client) {
        self.shards = Some(Arc::clone(&client.shard_manager));
    }

    async fn dispatch(&self, context: serenity::all::Context, event: FullEvent) {
        let bot = &self.bot;
        let _busy = bot.services.activity.begin();
        match &event {
            FullEvent::Ready { .. } => {
                tracing::info!("connected to Discord as {}", bot.application.name);
                missed::acknowledge(bot).await;
            }
            FullEvent::Message { new_message } => messages::receive(bot, new_message).await,
            FullEvent::InteractionCreate {
                interaction: serenity::all::Interaction::Component(click),
            } => {
                components::receive_click(bot, click).await;
            }
            FullEvent::InteractionCreate {
                interaction: serenity::all::Interaction::Modal(form),
            } => {
                components::receive_form(bot, form).await;
            }
            FullEvent::InteractionCreate { .. } => {
                let Some(shard_manager) = &self.shards else {
                    return;
                };
                let framework = poise::FrameworkContext {
                    serenity_context: &context,
                    bot_id: bot.application.user.0.into(),
                    options: &self.options,
                    user_data: bot,
                    shard_manager,
                };
                poise::dispatch_event(framework, event).await;
            }
            other => bot.directory.learn(other, bot.application.user),
        }
    }
}

/// Discord rejects the whole list if it offers user install to an application that has it off.
fn installable(mut commands: Vec<Command>, allows_user_install: bool) -> Vec<Command> {
    let mut installs = vec![InstallationContext::Guild];
    let mut places = vec![InteractionContext::Guild, InteractionContext::BotDm];
    if allows_user_install {
        installs.push(InstallationContext::User);
        places.push(InteractionContext::PrivateChannel);
    }
    for command in &mut commands {
        command.install_context = Some(installs.clone());
        command.interaction_context = Some(places.clone());
    }
    commands
}

async fn register(bot: Arc<Bot>, commands: serde_json::Value) {
    let route = format!("/applications/{}/commands", bot.application.id);
    if let Err(error) = bot.rest.send(Method::PUT, &route, commands, &[]).await {
        tracing::error!("her slash commands were not registered: {error}");
    }
}
