//! The Discord front end.

pub mod components;
mod connection;
mod dispatch;
mod framework;
mod incoming;
mod messages;
mod outgoing;

use std::sync::Arc;

use anyhow::{Context as _, Result};
pub use components::{
    clicks::typed_in,
    gallery::Gallery,
    interaction::Interaction,
    settings_panel::{Page, screen_controls::sources},
};
pub use connection::{
    application::{Application, MESSAGE_CONTENT_FIX},
    rest::Rest,
};
pub use dispatch::menu_target;
pub use incoming::responder::Enclosures;
pub use outgoing::markdown::literal;
use reqwest::Method;
use serde_json::json;
use serenity::all::{InstallationContext, InteractionContext};

use crate::{
    agent::{Agent, Delivery, Recipient},
    app::{config::DiscordConfig, services::Services},
    base::access::identity::Owners,
    people::history::unchecked,
};

pub struct Bot {
    pub services: Arc<Services>,
    pub agent: Arc<Agent>,
    pub application: Application,
    pub rest: Rest,
    pub forms: components::forms::Forms,
    owners: Owners,
    directory: messages::directory::Directory,
    gallery_lists: components::gallery_lists::GalleryLists,
    recent: messages::recent::Recent,
    changes: messages::changes::Changes,
    follow_ups: messages::follow_ups::FollowUps,
    channels: messages::channels::Channels,
    held: incoming::catch_up::Held,
    welcome: components::welcome::Welcome,
}

impl Bot {
    /// Starts work that a stop waits for. Tasks start in this order, since there is one async thread.
    fn spawn<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(Arc<Self>) -> F,
    ) {
        let (work, busy) = (
            Box::pin(work(Arc::clone(self))),
            self.services.activity.begin(),
        );
        tokio::spawn(async move {
            work.await;
            drop(busy);
        });
    }

    /// Logs her own sentences, sends them to one of the owner's DMs, and returns whether they arrived.
    async fn tell_owner(&self, text: String) -> bool {
        tracing::warn!("{text}");
        let delivery = Delivery::new(Recipient::Owner, text);
        self.agent.deliver(delivery).await.is_ok()
    }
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
    let introduction =
        || async { tokio::try_join!(Application::fetch(&rest), rest.get("/gateway/bot")) };
    let (application, details) =
        connection::rest::outlast_outage("she waits to start", introduction).await?;
    on_start(&application);

    if !application.reads_all_messages {
        tracing::warn!(
            "in servers she can read only messages that mention her; {MESSAGE_CONTENT_FIX}"
        );
    }
    let gateway = connection::gateway::Gateway::new(&config, &details, application.intents())?;
    let owners = if config.owners.is_empty() {
        [application.owner].into()
    } else {
        config.owners
    };
    let bot = Arc::new_cyclic(|bot| Bot {
        agent: Agent::new(
            &services,
            Some(Box::new(outgoing::courier::DiscordCourier(bot.clone()))),
        ),
        channels: messages::channels::Channels::new(services.store.clone()),
        held: incoming::catch_up::Held::default(),
        welcome: components::welcome::Welcome::default(),
        services,
        application,
        rest,
        forms: components::forms::Forms::default(),
        owners: Owners::new(owners),
        directory: messages::directory::Directory::default(),
        gallery_lists: components::gallery_lists::GalleryLists::default(),
        recent: messages::recent::Recent::default(),
        changes: messages::changes::Changes::default(),
        follow_ups: messages::follow_ups::FollowUps::default(),
    });
    incoming::answer_log::upgrade(&bot)
        .await
        .context("discord-answers.jsonl was not moved into the database")?;
    // Write-back must not read a message before the first session has compared it.
    unchecked::mark_all(&bot.services.store).await?;
    let commands = installable(commands, bot.application.allows_user_install);
    tokio::spawn(register(
        Arc::clone(&bot),
        json!(poise::builtins::create_application_commands(&commands)),
    ));
    if config.welcomes {
        bot.welcome.decide(&bot).await;
    }
    incoming::spoken::start(&bot);
    bot.agent.start_background_work();

    let mut dispatch = dispatch::Dispatch::new(bot, commands);
    Err(gateway.run(|name, data| dispatch.receive(name, data)).await)
}

/// Logs in at the gateway as [`serve`] does, and leaves again.
pub async fn try_login(config: &DiscordConfig) -> Result<()> {
    let rest = Rest::new(config)?;
    let (application, details) =
        tokio::try_join!(Application::fetch(&rest), rest.get("/gateway/bot"))?;
    connection::gateway::Gateway::new(config, &details, application.intents())?
        .try_login()
        .await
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
    let put = || bot.rest.send(Method::PUT, &route, commands.clone(), &[]);
    if let Err(error) = connection::rest::outlast_outage("her slash commands wait", put).await {
        tracing::error!("her slash commands were not registered: {error}");
    }
}
