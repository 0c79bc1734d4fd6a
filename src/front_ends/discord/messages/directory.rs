//! What she needs to know of her servers: their names, her own role, and who can read each channel.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::all::{
    ChannelType, GuildId, Message, PermissionOverwrite, PermissionOverwriteType, Permissions,
    RoleId,
};

use super::{content::items, roles::Roles};
use crate::{
    base::{
        access::{ChannelId, MessageId, ServerId, UserId, Venue},
        text::quoted,
    },
    front_ends::discord::connection::parse::{field, parse},
};

#[derive(Default)]
pub struct Directory(Mutex<BTreeMap<ServerId, Server>>);

struct Server {
    name: String,
    /// Discord offers this role under her name, so people mention it by mistake.
    own_role: Option<RoleId>,
    roles: Roles,
    role_names: HashMap<u64, String>,
    channels: BTreeMap<ChannelId, Channel>,
}

struct Channel {
    name: String,
    readers: Readers,
    kind: ChannelType,
    /// Set for a thread, which has its parent's permissions.
    parent: Option<ChannelId>,
    overwrites: Vec<PermissionOverwrite>,
    /// As of when Discord described it.
    last_message: Option<MessageId>,
}

pub struct Thread {
    pub title: String,
    /// Where the message that it began with would be. A private thread begins with none.
    pub start_is_in: Option<ChannelId>,
}

enum Readers {
    Everyone,
    /// Some role or member is shut out.
    NotEveryone,
    AsInServer,
    AsIn(ChannelId),
}

/// What she must know of a server. Its roles and channels are read one at a time.
#[derive(Deserialize)]
struct Guild {
    id: GuildId,
    name: String,
}

/// What she must know of a channel to tell who reads it.
#[derive(Deserialize)]
struct ChannelAccess {
    #[serde(rename = "type")]
    kind: ChannelType,
    parent_id: Option<serenity::all::ChannelId>,
    permission_overwrites: Option<Vec<PermissionOverwrite>>,
}

#[derive(Deserialize)]
struct Role {
    id: RoleId,
    permissions: Permissions,
}

/// Discord gives a channel that she may not see this flag, and blanks its fields.
const OBFUSCATED: u64 = 1 << 17;

impl Directory {
    /// Returns whether this is an event that she learns from.
    pub fn learn(&self, event: &str, data: Value, her: UserId) -> bool {
        match event {
            // The server is in an outage, and she keeps what she knew of it.
            "GUILD_CREATE" | "GUILD_DELETE" if data["unavailable"] == true => {}
            "GUILD_CREATE" => {
                let needed = json!({ "id": data["id"], "name": data["name"].as_str().unwrap_or("a server") });
                if let Some(guild) = parse::<Guild>(event, needed) {
                    let id = ServerId(guild.id.get());
                    self.0.lock().insert(id, Server::new(guild, &data, her));
                }
            }
            "GUILD_DELETE" => {
                if let Some(id) = parse::<GuildId>(event, data["id"].clone()) {
                    self.0.lock().remove(&ServerId(id.get()));
                }
            }
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                self.change(event, &data["guild_id"], |server| {
                    server.learn_channel(event, &data)
                });
            }
            "THREAD_LIST_SYNC" => {
                for thread in items(&data["threads"]) {
                    self.learn("THREAD_CREATE", thread.clone(), her);
                }
            }
            "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" => {
                self.change(event, &data["guild_id"], |server| {
                    server.learn_role(event, &data["role"], her)
                });
            }
            "GUILD_UPDATE" => self.change(event, &data["id"], |server| {
                server.roles.server_owner = field(&data, "owner_id")
            }),
            _ => return false,
        }
        true
    }

    /// A channel that she knows nothing of is not taken to be open.
    pub fn venue(&self, server: ServerId, channel: ChannelId) -> Venue {
        let is_open_to_all = self
            .0
            .lock()
            .get(&server)
            .is_some_and(|server| server.is_open(channel));
        Venue {
            server,
            channel,
            is_open_to_all,
        }
    }

    /// Whether the author has a permission where they wrote. `None` if she cannot tell.
    pub fn author_has(&self, needed: Permissions, message: &Message) -> Option<bool> {
        let servers = self.0.lock();
        let server = servers.get(&ServerId(message.guild_id?.get()))?;
        let mut channel = server.channels.get(&ChannelId(message.channel_id.get()))?;
        if let Some(parent) = channel.parent {
            channel = server.channels.get(&parent)?;
        }
        let held = message.member.as_ref().map(|member| &member.roles[..]);
        server
            .roles
            .allow(needed, message.author.id, held, &channel.overwrites)
    }

    pub fn thread(&self, id: ChannelId) -> Option<Thread> {
        const MEDIA_CHANNEL: u8 = 16;
        self.0.lock().values().find_map(|server| {
            let thread = server.channels.get(&id)?;
            let parent = thread.parent?;
            let is_post = server.channels.get(&parent).is_some_and(|parent| {
                parent.kind == ChannelType::Forum || u8::from(parent.kind) == MEDIA_CHANNEL
            });
            let home = if is_post { id } else { parent };
            Some(Thread {
                title: thread.name.clone(),
                start_is_in: (thread.kind != ChannelType::PrivateThread).then_some(home),
            })
        })
    }

    pub fn servers(&self) -> BTreeMap<ServerId, String> {
        self.0
            .lock()
            .iter()
            .map(|(&id, server)| (id, server.name.clone()))
            .collect()
    }

    pub fn knows(&self, server: ServerId) -> bool {
        self.0.lock().contains_key(&server)
    }

    pub fn server_of(&self, channel: ChannelId) -> Option<ServerId> {
        let holds_it = |(&id, server): (_, &Server)| server.channels.get(&channel).map(|_| id);
        self.0.lock().iter().find_map(holds_it)
    }

    /// The channels and threads that may have a newer message than this one.
    pub fn busy_since(&self, message: Option<MessageId>) -> Vec<(ChannelId, ServerId)> {
        let is_busy = |it: &Channel| {
            !matches!(
                it.kind,
                ChannelType::Category | ChannelType::Forum | ChannelType::Directory
            ) && it.last_message.is_none_or(|last| Some(last) > message)
        };
        let servers = self.0.lock();
        let all = servers.iter().flat_map(|(&server, it)| {
            it.channels
                .iter()
                .map(move |(&id, channel)| (id, server, channel))
        });
        all.filter(|(.., channel)| is_busy(channel))
            .map(|(id, server, _)| (id, server))
            .collect()
    }

    pub fn own_role(&self, server: ServerId) -> Option<RoleId> {
        self.0.lock().get(&server)?.own_role
    }

    pub fn channel_name(&self, channel: ChannelId) -> Option<String> {
        self.0.lock().values().find_map(|server| {
            Some(format!(
                "#{} in {}",
                server.channels.get(&channel)?.name,
                server.name
            ))
        })
    }

    pub fn role_name(&self, server: ServerId, role: u64) -> Option<String> {
        self.0.lock().get(&server)?.role_names.get(&role).cloned()
    }

    /// `None` unless all who read `here` can see the channel, since a name can be a secret too.
    pub fn name_in(&self, here: ChannelId, channel: ChannelId) -> Option<String> {
        let name = |server: &Server| Some(server.name_in(here, channel)?.to_owned());
        self.0.lock().values().find_map(name)
    }

    /// A link to the channel, with its name for an owner who cannot see it.
    pub fn describe_place(&self, channel: ChannelId) -> String {
        match self.channel_name(channel) {
            Some(name) => format!("<#{channel}> ({})", quoted(&name)),
            None => format!("<#{channel}>"),
        }
    }

    fn change(&self, event: &str, server: &Value, change: impl FnOnce(&mut Server)) {
        if let Some(id) = parse::<GuildId>(event, server.clone())
            && let Some(server) = self.0.lock().get_mut(&ServerId(id.get()))
        {
            change(server);
        }
    }
}

impl Server {
    fn new(guild: Guild, data: &Value, her: UserId) -> Self {
        let mut server = Self {
            name: guild.name,
            own_role: None,
            roles: Roles {
                server: guild.id,
                server_owner: field(data, "owner_id"),
                granted: HashMap::new(),
            },
            role_names: HashMap::new(),
            channels: BTreeMap::new(),
        };
        for role in items(&data["roles"]) {
            server.learn_role("GUILD_CREATE", role, her);
        }
        for channel in items(&data["channels"]).chain(items(&data["threads"])) {
            server.learn_channel("GUILD_CREATE", channel);
        }
        server
    }

    fn learn_role(&mut self, event: &str, data: &Value, her: UserId) {
        let Some(Role { id, permissions }) = parse(event, data.clone()) else {
            return;
        };
        self.roles.granted.insert(id, permissions);
        self.role_names
            .extend(field(data, "name").map(|name| (id.get(), name)));
        if data["tags"]["bot_id"] == her.to_string() {
            self.own_role = Some(id);
        }
    }

    /// A channel that is hidden or unreadable is forgotten, so that it is not taken to be open.
    fn learn_channel(&mut self, event: &str, data: &Value) {
        let Some(id) = parse::<serenity::all::ChannelId>(event, data["id"].clone()) else {
            return;
        };
        let id = ChannelId(id.get());
        self.channels.remove(&id);
        if data["flags"].as_u64().unwrap_or(0) & OBFUSCATED == 0
            && let Some(access) = parse(event, data.clone())
        {
            self.channels
                .insert(id, describe(self.roles.server, access, data));
        }
    }

    fn name_in(&self, here: ChannelId, channel: ChannelId) -> Option<&str> {
        let rules = |id| {
            let channel = self.channels.get(&id)?;
            Some(&self.channels.get(&channel.parent.unwrap_or(id))?.overwrites)
        };
        let named = self.channels.get(&channel)?;
        let has_same_readers =
            rules(here)? == rules(channel)? && named.kind != ChannelType::PrivateThread;
        (channel == here || has_same_readers || self.is_open(channel)).then_some(&named.name)
    }

    fn is_open(&self, channel: ChannelId) -> bool {
        match self.channels.get(&channel).map(|channel| &channel.readers) {
            Some(Readers::Everyone) => true,
            Some(Readers::AsInServer) => {
                let everyone = self.roles.granted.get(&self.roles.server.everyone_role());
                everyone.is_some_and(|granted| granted.view_channel())
            }
            Some(&Readers::AsIn(parent)) => self.is_open(parent),
            Some(Readers::NotEveryone) | None => false,
        }
    }
}

fn describe(server: GuildId, channel: ChannelAccess, data: &Value) -> Channel {
    let (overwrites, everyone) = (
        channel.permission_overwrites.unwrap_or_default(),
        PermissionOverwriteType::Role(server.everyone_role()),
    );
    let readers = match (channel.kind, channel.parent_id) {
        (ChannelType::PublicThread | ChannelType::NewsThread, Some(parent)) => {
            Readers::AsIn(ChannelId(parent.get()))
        }
        _ if data["thread_metadata"].is_object()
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
    // Any other channel's parent is a category, which passes nothing on.
    let is_thread = matches!(
        channel.kind,
        ChannelType::PublicThread | ChannelType::NewsThread | ChannelType::PrivateThread
    );
    let parent = channel.parent_id.filter(|_| is_thread);
    Channel {
        name: field(data, "name").unwrap_or_default(),
        readers,
        kind: channel.kind,
        parent: parent.map(|id| ChannelId(id.get())),
        overwrites,
        last_message: field::<serenity::all::MessageId>(data, "last_message_id")
            .map(|id| MessageId(id.get())),
    }
}
