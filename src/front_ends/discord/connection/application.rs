//! Who she is on Discord, who owns her, and what her application has been granted.

use serenity::model::{Permissions, application::ApplicationFlags, gateway::GatewayIntents};

use super::rest::{Rest, RestError, id_of};
use crate::base::access::UserId;

pub const MESSAGE_CONTENT_FIX: &str = "turn on Message Content Intent on the Bot page of the Discord Developer Portal, then restart the bot";

const PERMISSIONS: Permissions = Permissions::VIEW_CHANNEL
    .union(Permissions::SEND_MESSAGES)
    .union(Permissions::SEND_MESSAGES_IN_THREADS)
    .union(Permissions::READ_MESSAGE_HISTORY)
    .union(Permissions::ATTACH_FILES)
    .union(Permissions::SEND_VOICE_MESSAGES)
    .union(Permissions::EMBED_LINKS);

pub struct Application {
    pub id: u64,
    pub user: UserId,
    pub name: String,
    pub owner: UserId,
    /// Without the Message Content intent, only DMs and mentions arrive with their text.
    pub reads_all_messages: bool,
    pub allows_user_install: bool,
}

impl Application {
    pub async fn fetch(rest: &Rest) -> Result<Self, RestError> {
        let (application, user) =
            tokio::try_join!(rest.get("/oauth2/applications/@me"), rest.get("/users/@me"))?;
        // A team's admins and developers are not her owner.
        let owner = match application["team"]["owner_user_id"].as_str() {
            Some(id) => id
                .parse()
                .map_err(|_| RestError::Lacks("the team's owner"))?,
            None => UserId(id_of(&application["owner"])?),
        };
        let flags =
            ApplicationFlags::from_bits_truncate(application["flags"].as_u64().unwrap_or_default());
        let installs = application["integration_types_config"].as_object();
        Ok(Self {
            id: id_of(&application)?,
            user: UserId(id_of(&user)?),
            name: user["username"].as_str().unwrap_or("Magpie").to_owned(),
            owner,
            reads_all_messages: flags.intersects(
                ApplicationFlags::GATEWAY_MESSAGE_CONTENT
                    | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED,
            ),
            allows_user_install: installs.is_none_or(|installs| installs.contains_key("1")),
        })
    }

    /// Asking for one that is not granted would close the gateway.
    pub fn intents(&self) -> GatewayIntents {
        let mut intents = GatewayIntents::GUILDS
            | GatewayIntents::GUILD_MESSAGES
            | GatewayIntents::DIRECT_MESSAGES;
        intents.set(GatewayIntents::MESSAGE_CONTENT, self.reads_all_messages);
        intents
    }

    pub fn invite_link(&self) -> String {
        format!(
            "https://discord.com/oauth2/authorize?client_id={}&scope=bot+applications.commands&permissions={}",
            self.id,
            PERMISSIONS.bits()
        )
    }
}
