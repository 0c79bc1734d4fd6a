//! How a question reached her, and which try at it this is.

use serde::{Deserialize, Serialize};

use crate::base::{
    access::{ChannelId, MessageId, Sent, ServerId, UserId},
    store,
};

/// A resumed session replays what came while the computer slept. None lasts a day, so an older date
/// is no delay but a wrong clock.
pub const LATE_SECONDS: std::ops::Range<i64> = 120..86_400;

/// The default is one that was said straight to her.
#[derive(Clone, Default)]
pub struct Arrival {
    /// Of its message or its command. Ids grow with time.
    pub id: Option<MessageId>,
    /// The account that sent it, whose DM it can move to.
    pub account: Option<UserId>,
    /// Where its messages are.
    pub channel: Option<ChannelId>,
    /// Where it was sent, if that is a server that she is in.
    pub server: Option<ServerId>,
    /// The server channel that it was asked in, even once it has moved to the DM.
    pub asked_in: Option<NamedChannel>,
    pub address: Address,
    /// When it was written, by this computer's clock.
    pub written_at: Option<i64>,
    /// Why its text was kept from her, as a clause with the fix.
    pub hidden_because: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Address {
    /// A DM, a command, or a reply to her.
    #[default]
    Direct,
    /// It mentions her. The owner opens a server to guests that way.
    Mention,
    /// It opens with her name, as plain text. That opens no server.
    Named,
    /// It came just after her answer to its author, and the model decides whether it is for her.
    FollowUp,
    /// It was said in a channel, and not to her.
    Overheard,
    /// It came through a user install, with no server or DM of hers behind it.
    UserInstall,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NamedChannel {
    pub id: ChannelId,
    /// Without its `#`.
    pub name: Option<String>,
}

/// Why a question is being answered.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attempt {
    First,
    /// She fetched it after being away.
    Missed,
    Edited,
    Retried,
    /// It reached for something private in a channel, and starts again in the DM.
    Moved,
    /// A kill, or the deletion of one of its lines, cut the last try short.
    Resumed,
    /// The asker accepted an offer.
    Offered,
}

impl Attempt {
    /// Whether the owner may have changed a setting since they asked.
    pub fn was_missed(self) -> bool {
        matches!(self, Self::Missed | Self::Resumed)
    }
}

impl Arrival {
    pub fn sent(&self) -> Sent {
        Sent {
            account: self.account,
            server: self.server,
        }
    }

    /// Whether the screen may no longer be the one that was meant.
    pub fn is_late(&self) -> bool {
        self.written_at
            .is_some_and(|at| LATE_SECONDS.contains(&(store::now() - at)))
    }
}
