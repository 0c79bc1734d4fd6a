//! Short memory of the gateway's messages. None of it is stored.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serenity::all::{ChannelId, GuildId, Message, MessageId, UserId};

use super::{content::is_picture, whole_message::WholeMessage};
use crate::{agent::Delivered, base::access};

const IDS_KEPT: usize = 2048;
/// How long after posting a picture "@Magpie what is this?" still means that picture.
const FOLLOW_UP: Duration = Duration::from_secs(300);

type Posted = HashMap<(ChannelId, UserId), (Instant, Box<WholeMessage>)>;

#[derive(Default)]
pub struct Recent {
    ids: Mutex<VecDeque<MessageId>>,
    unaddressed_pictures: Mutex<Posted>,
    /// The messages that she has answered, newest first.
    turns: Mutex<VecDeque<(ChannelId, MessageId)>>,
    /// Each author's name in a server. Only the gateway gives nicknames, and listed messages and
    /// mentions need them too.
    names: Mutex<HashMap<(GuildId, UserId), String>>,
    /// The channels and people that have been told why she cannot see the talk.
    told: Mutex<HashSet<u64>>,
    /// Her latest unasked message in each channel.
    deliveries: Mutex<HashMap<access::ChannelId, Delivered>>,
}

impl Recent {
    /// Discord may deliver an event twice.
    pub fn is_new(&self, message: MessageId) -> bool {
        let mut ids = self.ids.lock();
        if ids.contains(&message) {
            return false;
        }
        ids.truncate(IDS_KEPT - 1);
        ids.push_front(message);
        true
    }

    /// The highest id among the latest messages, or 0.
    pub fn newest(&self) -> u64 {
        self.ids.lock().iter().max().map_or(0, |id| id.get())
    }

    pub fn has_seen(&self, message: MessageId) -> bool {
        self.ids.lock().contains(&message)
    }

    pub fn forget_pictures(&self, channel: ChannelId, author: UserId) {
        self.unaddressed_pictures.lock().remove(&(channel, author));
    }

    /// This author's previous message here, if it has pictures and was not for her.
    pub fn pictures_before(
        &self,
        message: &WholeMessage,
        is_for_her: bool,
    ) -> Option<Box<WholeMessage>> {
        let mut posted = self.unaddressed_pictures.lock();
        posted.retain(|_, (at, _)| at.elapsed() < FOLLOW_UP);
        let key = (message.channel_id, message.author.id);
        let before = posted.remove(&key).map(|(_, message)| message);
        if !is_for_her && message.attachments.iter().any(is_picture) {
            posted.insert(key, (Instant::now(), Box::new(message.clone())));
        }
        before
    }

    pub fn note_turn(&self, asked: &Message) {
        let mut turns = self.turns.lock();
        turns.truncate(IDS_KEPT - 1);
        turns.push_front((asked.channel_id, asked.id));
    }

    pub fn last_turn_before(&self, asked: &Message) -> Option<MessageId> {
        let turns = self.turns.lock();
        let here = turns.iter().filter(|it| it.0 == asked.channel_id);
        here.map(|it| it.1).filter(|&id| id < asked.id).max()
    }

    pub fn note_name(&self, message: &Message) {
        let (Some(server), Some(member)) = (message.guild_id, &message.member) else {
            return;
        };
        let (mut names, key) = (self.names.lock(), (server, message.author.id));
        if names.len() >= IDS_KEPT {
            names.clear();
        }
        let name = member
            .nick
            .as_deref()
            .unwrap_or(message.author.display_name());
        names.insert(key, name.to_owned());
    }

    pub fn shown_name(&self, server: Option<GuildId>, user: UserId) -> Option<String> {
        self.names.lock().get(&(server?, user)).cloned()
    }

    pub fn note_delivery(&self, channel: access::ChannelId, delivered: Delivered) {
        self.deliveries.lock().insert(channel, delivered);
    }

    pub fn last_delivery(&self, channel: access::ChannelId) -> Option<Delivered> {
        self.deliveries.lock().get(&channel).cloned()
    }

    /// True once for each channel or person.
    pub fn is_untold(&self, id: u64) -> bool {
        self.told.lock().insert(id)
    }
}
