//! What she needs to know of her servers: their names, her own role, and who can read each channel.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serenity::all::{
    ChannelType, FullEvent, GuildChannel, GuildId, PermissionOverwriteType, RoleId,
};

use crate::base::access::{ChannelId, ServerId, UserId, Venue};

#[derive(Default)]
pub struct Directory(Mutex<BTreeMap<ServerId, Server>>);

struct Server {
    name: String,
    /// Discord offers this role under her name, so people mention it by mistake.
    own_role: Option<RoleId>,
    everyone_sees_channels: bool,
    channels: BTreeMap<ChannelId, Channel>,
}

struct Channel {
    name: String,
    readers: Readers,
}

enum Readers {
    Everyone,
    /// Some role or member is shut out.
    NotEveryone,
    AsInServer,
    AsIn(ChannelId),
}

impl Directory {
    pub fn learn(&self, event: &FullEvent, her: UserId) {
        match event {
            FullEvent::GuildCreate { guild, .. } => {
                let own_role = guild
                    .roles
                    .values()
                    .find(|role| role.tags.bot_id.is_some_and(|bot| bot == her.0));
                let everyone = guild.roles.get(&guild.id.everyone_role());
                let server = Server {
                    name: guild.name.clone(),
                    own_role: own_role.map(|role| role.id),
                    everyone_sees_channels: everyone
                        .is_some_and(|role| role.permissions.view_channel()),
                    channels: guild
                        .channels
                        .values()
                        .chain(&guild.threads)
                        .map(|channel| describe(guild.id, channel))
                        .collect(),
                };
                self.lock().insert(ServerId(guild.id.get()), server);
            }
            FullEvent::GuildDelete { incomplete, .. } if !incomplete.unavailable => {
                self.lock().remove(&ServerId(incomplete.id.get()));
            }
            FullEvent::ChannelCreate { channel }
            | FullEvent::ChannelUpdate { new: channel, .. }
            | FullEvent::ThreadCreate { thread: channel }
            | FullEvent::ThreadUpdate { new: channel, .. } => {
                self.change(channel.guild_id, |server| {
                    server
                        .channels
                        .extend([describe(channel.guild_id, channel)])
                });
            }
            FullEvent::GuildRoleUpdate { new: role, .. }
                if role.id == role.guild_id.everyone_role() =>
            {
                self.change(role.guild_id, |server| {
                    server.everyone_sees_channels = role.permissions.view_channel()
                });
            }
            _ => {}
        }
    }

    /// A channel that she knows nothing of is not taken to be open.
    pub fn venue(&self, server: ServerId, channel: ChannelId) -> Venue {
        let is_open_to_all = self
            .lock()
            .get(&server)
            .is_some_and(|server| server.is_open(channel));
        Venue {
            server,
            channel,
            is_open_to_all,
        }
    }

    pub fn servers(&self) -> BTreeMap<ServerId, String> {
        self.lock()
            .iter()
            .map(|(&id, server)| (id, server.name.clone()))
            .collect()
    }

    pub fn own_role(&self, server: ServerId) -> Option<RoleId> {
        self.lock().get(&server)?.own_role
    }

    pub fn channel_name(&self, channel: ChannelId) -> Option<String> {
        self.lock().values().find_map(|server| {
            Some(format!(
                "#{} in {}",
                server.channels.get(&channel)?.name,
                server.name
            ))
        })
    }

    fn change(&self, server: GuildId, change: impl FnOnce(&mut Server)) {
        if let Some(server) = self.lock().get_mut(&ServerId(server.get())) {
            change(server);
        }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<ServerId, Server>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    fn is_open(&self, channel: ChannelId) -> bool {
        match self.channels.get(&channel).map(|channel| &channel.readers) {
            Some(Readers::Everyone) => true,
            Some(Readers::AsInServer) => self.everyone_sees_channels,
            Some(&Readers::AsIn(parent)) => self.is_open(parent),
            Some(Readers::NotEveryone) | None => false,
        }
    }
}

fn describe(server: GuildId, channel: &GuildChannel) -> (ChannelId, Channel) {
    let (overwrites, everyone) = (
        &channel.permission_overwrites,
        PermissionOverwriteType::Role(server.everyone_role()),
    );
    let readers = match (channel.kind, channel.parent_id) {
        (ChannelType::PublicThread | ChannelType::NewsThread, Some(parent)) => {
            Readers::AsIn(ChannelId(parent.get()))
        }
        _ if channel.thread_metadata.is_some()
            || overwrites.iter().any(|rule| rule.deny.view_channel()) =>
        {
            Readers::NotEveryone
        }
        _ if overwrites
            .iter()
            .any(|rule| rule.kind == everyone && rule.allow.view_channel()) =>
        {
            Readers::Everyone
        }
        _ => Readers::AsInServer,
    };
    (
        ChannelId(channel.id.get()),
        Channel {
            name: channel.name.clone(),
            readers,
        },
    )
}
