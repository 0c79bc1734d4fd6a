//! Messages that she sends unasked, such as the note that she missed something.

use futures_util::future::BoxFuture;

use super::Agent;
use crate::base::access::{MessageId, UserId};

pub struct Delivery {
    /// It goes to this person's DM.
    pub to: UserId,
    /// Her own sentences. Whatever they hold from others must be quoted.
    pub text: String,
    /// The message in that DM which it refers to.
    pub reply_to: Option<MessageId>,
}

/// A front end that can start a conversation.
pub trait Courier: Send + Sync {
    /// Returns whether it arrived.
    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, bool>;
}

impl Agent {
    /// Returns whether it arrived. It waits for no turn, and is not added to the history.
    pub async fn deliver(&self, delivery: Delivery) -> bool {
        let _busy = self.services.activity.begin();
        match &self.courier {
            Some(courier) => courier.deliver(delivery).await,
            None => false,
        }
    }
}
