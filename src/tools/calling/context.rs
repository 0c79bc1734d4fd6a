//! What the tools of one turn or command know.

use std::sync::Arc;

use jiff::tz::TimeZone;
use parking_lot::{Mutex, MutexGuard};

use super::{channel::ChannelHistory, slots::Slots};
use crate::{
    app::services::Services,
    base::{
        access::{Caller, ExchangeId, Mode, Sent},
        store,
    },
    engines::{
        document::Shelf,
        model::{Part, estimate_tokens},
        picture::Picture,
    },
    people::{guests::GuestTurn, said::Said, settings::Source, time_zones::OwnClock},
    tools::ToolError,
};

/// Who decided on the call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A fixed phrase or a command.
    Person,
    /// The owner's own program, through `magpie mcp`.
    Mcp,
    Model {
        /// It reads pictures.
        sees: bool,
        /// Its context has room for several pictures at their usual size.
        has_room: bool,
    },
}

/// One run of a task that the owner scheduled.
#[derive(Clone, Copy, PartialEq)]
pub struct ScheduledRun {
    pub may_look: bool,
    /// After this time the screen may not be the one that was meant.
    pub late_from: i64,
}

impl ScheduledRun {
    pub fn permit_look(self) -> Result<(), ToolError> {
        if !self.may_look {
            Err(ToolError::refused(
                "this task was set without leave to look at the screen",
            ))
        } else if store::now() >= self.late_from {
            Err(ToolError::refused(
                "this task runs late, so it does not look at the screen",
            ))
        } else {
            Ok(())
        }
    }
}

pub struct Context {
    pub services: Arc<Services>,
    pub caller: Caller,
    pub sent: Sent,
    pub origin: Origin,
    pub mode: Mode,
    /// The pictures on this message, or else on the one that it quotes.
    pub shared: Vec<Picture>,
    /// Those of them that "these" means: the pictures of one message, without a PDF's pages.
    pub meant: Vec<Picture>,
    /// The picture that the message means may be unreadable or left in a channel, so an earlier one
    /// must not stand in.
    pub has_missing_pictures: bool,
    /// The message was sent minutes before it arrived.
    pub is_late: bool,
    /// The owner asked in a channel and is answered in private, with a button that posts the pictures.
    pub can_post: bool,
    /// Set if the turn is a task.
    pub scheduled: Option<ScheduledRun>,
    /// What the asker typed in this conversation.
    pub typed: Vec<String>,
    /// Their messages of this turn.
    pub lines: Vec<Said>,
    /// What people wrote in the messages that the asker replied to or forwarded, and what the asker
    /// wrote in the talk above.
    pub replied_to: Vec<String>,
    /// The setting of that name, as the turn began.
    pub guest_links: bool,
    /// What a guest's searches are charged to.
    pub guest_turn: Option<GuestTurn>,
    pub shelf: Mutex<Shelf>,
    /// The source that the owner chose for this turn alone.
    pub source: Option<Source>,
    /// What its writes belong to. `None` for a command that runs no turn.
    pub exchange: Option<ExchangeId>,
    /// The latitude and longitude of the asker's own photo, where a search may use them.
    pub photo_location: Option<(f64, f64)>,
    /// Reads further back in the channel that they asked in.
    pub channel: Option<Arc<dyn ChannelHistory>>,
    pub slots: Slots,
}

impl Context {
    pub async fn clock(&self) -> store::Result<OwnClock> {
        OwnClock::of(&self.services.store, self.caller.asker).await
    }

    pub async fn zone(&self) -> store::Result<TimeZone> {
        Ok(self.clock().await?.now.time_zone().clone())
    }

    /// For a phrase or a command: no model is involved.
    pub fn for_person(services: &Arc<Services>, caller: Caller) -> Self {
        Self {
            services: Arc::clone(services),
            caller,
            sent: Sent::default(),
            origin: Origin::Person,
            mode: Mode::Conversation,
            shared: Vec::new(),
            meant: Vec::new(),
            has_missing_pictures: false,
            is_late: false,
            can_post: false,
            scheduled: None,
            typed: Vec::new(),
            lines: Vec::new(),
            source: None,
            replied_to: Vec::new(),
            guest_links: false,
            guest_turn: None,
            shelf: Mutex::default(),
            exchange: None,
            photo_location: None,
            channel: None,
            slots: Slots::default(),
        }
    }

    pub fn sharing(self, shared: Vec<Picture>) -> Self {
        Self {
            meant: shared.clone(),
            shared,
            ..self
        }
    }

    pub fn model_sees(&self) -> bool {
        matches!(self.origin, Origin::Model { sees: true, .. })
    }

    pub fn model_has_room(&self) -> bool {
        matches!(self.origin, Origin::Model { has_room: true, .. })
    }

    /// Counts a result against the model's context, or refuses it if that is full.
    pub fn make_room_for(&self, text: &str, attachments: &[Part]) -> Result<(), ToolError> {
        let tokens = estimate_tokens(text) + attachments.iter().map(Part::tokens).sum::<u32>();
        let reason = "there is no room to read more in this turn; answer from what you have, and say what you did not read";
        let fits = self.shelf().make_room(tokens);
        fits.then_some(()).ok_or_else(|| ToolError::refused(reason))
    }

    pub fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock()
    }

    pub fn require_timeliness(&self) -> Result<(), ToolError> {
        self.scheduled.map_or(Ok(()), ScheduledRun::permit_look)?;
        let reason = "the message reached me minutes late, and the screen may show something else now; ask again";
        (!self.is_late)
            .then_some(())
            .ok_or_else(|| ToolError::refused(reason))
    }

    pub fn require_sight(&self) -> Result<(), ToolError> {
        if self.model_sees() {
            return Ok(());
        }
        let model = self.services.model();
        let name = model.as_ref().map_or("this model", |model| model.name());
        Err(ToolError::refused(format!(
            "{name} does not read pictures; set MAGPIE_MODEL to one that does"
        )))
    }
}
