//! What the tools of one turn or command know.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Miss;
use crate::{
    access::{Caller, Mode},
    picture::Picture,
    screen::ScreenPicture,
    services::Services,
};

/// Who decided on the call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A fixed phrase or a command.
    Person,
    Model,
}

pub struct Context {
    pub services: Arc<Services>,
    pub caller: Caller,
    pub origin: Origin,
    pub mode: Mode,
    /// Whether the model reads pictures.
    pub model_sees: bool,
    /// Whether its context has room for several pictures at their usual size.
    pub model_has_room: bool,
    /// The pictures on this message, or else on the one that it quotes.
    pub shared: Vec<Picture>,
    /// This message had files that could not be read, so an earlier picture must not stand in.
    pub has_unread_files: bool,
    /// What the asker typed in this conversation.
    pub typed: Vec<String>,
    /// The turn's one look at the screen, or why it had none.
    pub look: OnceCell<Result<ScreenPicture, Miss>>,
    /// What a search could not use.
    pub caveat: OnceCell<String>,
}

impl Context {
    /// For a phrase or a command: no model is involved.
    pub fn for_person(services: &Arc<Services>, caller: Caller) -> Self {
        Self {
            services: Arc::clone(services),
            caller,
            origin: Origin::Person,
            mode: Mode::Conversation,
            model_sees: false,
            model_has_room: false,
            shared: Vec::new(),
            has_unread_files: false,
            typed: Vec::new(),
            look: OnceCell::new(),
            caveat: OnceCell::new(),
        }
    }

    pub fn sharing(self, shared: Vec<Picture>) -> Self {
        Self { shared, ..self }
    }

    pub fn has_seen_screen(&self) -> bool {
        matches!(self.look.get(), Some(Ok(_)))
    }

    pub(super) fn require_sight(&self) -> Result<(), Miss> {
        if self.model_sees {
            return Ok(());
        }
        let name = self
            .services
            .model
            .as_ref()
            .map_or("this model", |model| model.name());
        Err(Miss::refused(format!(
            "{name} does not read pictures; set MAGPIE_MODEL to one that does"
        )))
    }
}
