//! The little that she needs to know about her servers: their names, and her own role in each.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serenity::all::{FullEvent, RoleId};

use crate::access::{ChannelId, ServerId, UserId};

#[derive(Default)]
pub struct Directory(Mutex<BTreeMap<ServerId, Server>>);

struct Server {
    name: String,
    /// Discord offers this role under her name, so people mention it by mistake.
    own_role: Option<RoleId>,
    channels: BTreeMap<ChannelId, String>,
}

impl Directory {
    pub fn learn(&self, event: &FullEvent, her: UserId) {
        match event {
            FullEvent::GuildCreate { guild, .. } => {
                let own_role = guild
                    .roles
                    .values()
                    .find(|role| role.tags.bot_id.is_some_and(|bot| bot == her.0));
                let channels = guild.channels.values().chain(&guild.threads);
                let server = Server {
                    name: guild.name.clone(),
                    own_role: own_role.map(|role| role.id),
                    channels: channels
                        .map(|channel| (ChannelId(channel.id.get()), channel.name.clone()))
                        .collect(),
                };
                self.lock().insert(ServerId(guild.id.get()), server);
            }
            FullEvent::GuildDelete { incomplete, .. } if !incomplete.unavailable => {
                self.lock().remove(&ServerId(incomplete.id.get()));
            }
            _ => {}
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
                server.channels.get(&channel)?,
                server.name
            ))
        })
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<ServerId, Server>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
