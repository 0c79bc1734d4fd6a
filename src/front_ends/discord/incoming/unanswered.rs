//! Works out from a channel's latest messages what is still to be answered there.
//!
//! She may have been killed after Discord took a message and before that was stored. Such a message
//! belongs to the question that it replies to, or else to the oldest that was waiting.

use super::asking::Incoming;
use crate::{
    agent::{Record, Stage},
    base::access::{ChannelId, MessageId},
    front_ends::discord::{
        Bot,
        messages::{listing::id, whole_message::WholeMessage},
        outgoing::{courier::is_dated, outlet::digest},
    },
};

#[derive(Default)]
pub struct Unanswered<'a> {
    /// People's messages that no exchange holds, whether or not they are for her.
    pub unseen: Vec<&'a WholeMessage>,
    /// Questions that no exchange holds, and that have had their answer.
    pub answered: Vec<MessageId>,
    /// Those of them that this data folder answered while it could store nothing.
    pub unstored: Vec<&'a WholeMessage>,
    pub unfinished: Vec<Unfinished>,
}

pub struct Unfinished {
    /// With the messages that turn out to be its own.
    pub record: Record,
    /// An attempt of this process is at work on it.
    pub is_running: bool,
    pub has_arrived: bool,
}

impl<'a> Unanswered<'a> {
    /// `listed` is oldest first. All up to `floor` has been dealt with.
    pub fn find(
        bot: &Bot,
        channel: ChannelId,
        listed: &'a [WholeMessage],
        floor: Option<MessageId>,
    ) -> Self {
        let open = bot
            .agent
            .unfinished()
            .into_iter()
            .filter(|(it, _)| it.shown.channel == Some(channel));
        let unfinished = open.map(|(record, is_running)| Unfinished {
            record,
            is_running,
            has_arrived: false,
        });
        let mut found = Self {
            unfinished: unfinished.collect(),
            ..Self::default()
        };
        let last_posted = bot.channels.last_posted(channel);
        for message in listed {
            if message.is_written_by_a_person() {
                let is_unseen =
                    Some(id(message)) > floor && bot.agent.record_of(id(message)).is_none();
                found.unseen.extend(is_unseen.then_some(message));
            } else if message.author.id == bot.application.user.0 && message.webhook_id.is_none() {
                let is_owned = found
                    .unfinished
                    .iter()
                    .any(|it| it.record.shown.messages.contains(&id(message)));
                if !is_owned && Some(id(message)) > last_posted && !is_dated(&message.content) {
                    found.assign(bot, message, last_posted.is_none());
                }
                for it in found
                    .unfinished
                    .iter_mut()
                    .filter(|it| it.record.shown.messages.contains(&id(message)))
                {
                    it.has_arrived |= it.record.stage == Stage::Sending(digest(&message.content));
                }
            }
        }
        found
    }

    /// Where she `is_new`, her messages came from another data folder, and settle all before them.
    fn assign(&mut self, bot: &Bot, hers: &WholeMessage, is_new: bool) {
        let is_for_her = |it: &&&WholeMessage| bot.agent.hears(&Incoming::new(bot, it).question());
        let oldest_unseen = self.unseen.iter().find(is_for_her).map(|it| id(it));
        let parent = hers.parent().map(|it| MessageId(it.get()));
        let owner = self.unfinished.iter_mut().find(|it| match parent {
            // An exchange keeps the id of its first message, even when that has been deleted.
            Some(parent) => it.record.id.0 == parent.0 || it.record.line(parent).is_some(),
            None => !it.has_arrived && it.record.id.0 < oldest_unseen.unwrap_or(id(hers)).0,
        });
        if let Some(Unfinished { record, .. }) = owner {
            record.shown.messages.push(id(hers));
            record.shown.posts += 1;
        } else {
            let last = if is_new {
                Some(id(hers))
            } else {
                parent.or(oldest_unseen)
            };
            let settled = Vec::from_iter(self.unseen.extract_if(.., |it| Some(id(it)) <= last));
            self.answered
                .extend(settled.iter().filter(is_for_her).map(|it| id(it)));
            self.unstored
                .extend(settled.into_iter().filter(|_| !is_new));
        }
    }
}
