//! Short memory of the gateway's messages. None of it is stored.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use serenity::all::{Attachment, ChannelId, Message, MessageId, UserId};

const IDS_KEPT: usize = 2048;
/// How long after posting a picture "@Magpie what is this?" still means that picture.
const FOLLOW_UP: Duration = Duration::from_secs(300);

type Posted = HashMap<(ChannelId, UserId), (Instant, Vec<Attachment>)>;

#[derive(Default)]
pub struct Recent {
    ids: Mutex<VecDeque<MessageId>>,
    unaddressed_pictures: Mutex<Posted>,
}

impl Recent {
    /// Discord may deliver an event twice.
    pub fn is_new(&self, message: MessageId) -> bool {
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        if ids.contains(&message) {
            return false;
        }
        ids.truncate(IDS_KEPT - 1);
        ids.push_front(message);
        true
    }

    pub fn has_seen(&self, message: MessageId) -> bool {
        let ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        ids.contains(&message)
    }

    pub fn forget_pictures(&self, channel: ChannelId, author: UserId) {
        let posted = self.unaddressed_pictures.lock();
        posted
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&(channel, author));
    }

    /// The links to any pictures on this author's previous message here, if it was not for her.
    pub fn pictures_before(&self, message: &Message, is_for_her: bool) -> Vec<Attachment> {
        let mut posted = self
            .unaddressed_pictures
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        posted.retain(|_, (at, _)| at.elapsed() < FOLLOW_UP);
        let key = (message.channel_id, message.author.id);
        let before = posted.remove(&key).map(|(_, pictures)| pictures);
        let pictures: Vec<_> = message
            .attachments
            .iter()
            .filter(|file| {
                file.content_type
                    .as_ref()
                    .is_some_and(|kind| kind.starts_with("image/"))
            })
            .cloned()
            .collect();
        if !is_for_her && !pictures.is_empty() {
            posted.insert(key, (Instant::now(), pictures));
        }
        before.unwrap_or_default()
    }
}
