//! The one way in. A front end sends the [`Agent`] operations on an exchange: ask, edit, delete,
//! retry, stop and accept. It draws the [`Event`]s that come back.

mod answer;
mod exchange;
mod question;
mod turn;
mod unasked;

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use answer::event::Events;
pub use answer::{
    claims::Claim,
    composition::{Card, CardKind},
    error::{Cancellation, TurnError},
    event::{Answer, Event, ShownOffer, ShownUndo, Step},
};
pub use exchange::{
    accepted::AcceptedTurn,
    live::AttemptHandle,
    offers::{Acceptance, DM_FORGOTTEN},
    record::{AskedLine, Record, Shown, Stage},
    responder::{Ending, Responder},
    typed_answer::Delivered,
};
use exchange::{live::Exchanges, queue::Queue};
use parking_lot::Mutex;
pub use question::{
    arrival::{Address, Arrival, Attempt, LATE_SECONDS, NamedChannel},
    file::File,
    overheard::*,
    phrase::short_answer,
    request::{Question, Quote, Task},
    short_answer::ShortAnswer,
};
pub use turn::{hooks::Hooks, prompt::Prompt, visual_context};
pub use unasked::delivery::{Courier, Delivery, Once, Recipient, Undelivered};
use unasked::watch::LastEnd;

use crate::{
    app::services::Services,
    base::access::{Conversation, MessageId},
};

pub struct Agent {
    pub services: Arc<Services>,
    exchanges: Exchanges,
    queue: Queue,
    last_watch_end: LastEnd,
    previews: turn::posting::Previews,
    /// The newest message that turned screen pictures on or off.
    latest_switch: AtomicU64,
    told_of_unchecked: Mutex<HashSet<Conversation>>,
    courier: Option<Box<dyn Courier>>,
}

impl Agent {
    /// Without a `courier` she can only answer, and cannot deliver anything unasked.
    pub fn new(services: &Arc<Services>, courier: Option<Box<dyn Courier>>) -> Arc<Self> {
        Arc::new(Self {
            services: Arc::clone(services),
            exchanges: Exchanges::new(services.store.clone()),
            queue: Queue::default(),
            last_watch_end: LastEnd::default(),
            previews: turn::posting::Previews::default(),
            latest_switch: AtomicU64::new(0),
            told_of_unchecked: Mutex::default(),
            courier,
        })
    }

    /// Notes an order to switch screen pictures. A spoken or missed order is read late, and must not
    /// undo one that was sent after it.
    fn is_latest_switch(&self, message: MessageId) -> bool {
        self.latest_switch.fetch_max(message.0, Ordering::Relaxed) <= message.0
    }

    /// True once for each conversation.
    fn is_untold_of_unchecked(&self, conversation: Conversation) -> bool {
        let mut told = self.told_of_unchecked.lock();
        told.insert(conversation)
    }
}
