//! The tools. The model, slash commands, phrases and the command line all run them through
//! [`invoke`], so each access check exists once, inside its tool.

mod calling;
mod memory;
mod pictures;
mod reading;
mod registry;
mod reminders;
mod screen;
mod sending;
mod web;

use std::time::Duration;

pub use calling::figures::advice_on_figures;
pub use calling::{
    captions::{fenced_name, shrinkage},
    channel::{ChannelFile, ChannelHistory, ChannelMessage, ChannelPage},
    context::{Context, Origin, ScheduledRun},
    exposure::Exposure,
    guard::{Guard, as_json},
    lines::Lines,
    names,
    offer::{Action, Consent, Erasing, Offer, OfferTerms, Offered, OutgoingCall, Post},
    watch_plan::WatchPlan,
};
pub use memory::{
    memory_forget::MemoryForget,
    memory_read::MemoryRead,
    memory_write::{MemoryArguments, MemoryWrite},
};
pub use pictures::{
    edit_pictures::EditPictures,
    list_pictures::{ListArguments, ListPictures, ListedPage},
    nearest::Guess,
    recall_image::{MOST_PICTURES, NONE_SAVED, RecallArguments, RecallImage},
    recalled::{Recalled, Upload},
    remember_image::{RememberArguments, RememberImage},
};
pub use reading::read_channel::ReadChannel;
pub use registry::{AnyTool, all, find};
pub use reminders::set_time_zone::SetTimeZone;
use schemars::JsonSchema;
pub use screen::{
    look_at_screen::LookAtScreen, looking::explain as explain_capture,
    send_screenshot::SendScreenshot, take_picture::TakePicture,
};
pub use sending::delivery::{Sending, SentFile};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use web::cited::Cited;

use crate::{
    base::{access::Denied, store::StoreError, text},
    engines::model::Part,
    people::{
        audit::{self, AuditId, Outcome},
        persona::Persona,
        writes::WriteScope,
    },
};

/// Adding a tool takes its file, its description in `persona/tools/`, and a line here.
const TOOLS: &[&dyn AnyTool] = &[
    &LookAtScreen,
    &screen::look_at_window::LookAtWindow,
    &screen::look_closer::LookCloser,
    &SendScreenshot,
    &screen::watch_screen::WatchScreen,
    &screen::stop_looking::StopLooking,
    &screen::offer_screen::OfferScreen,
    &TakePicture,
    &pictures::view_capture::ViewCapture,
    &RecallImage,
    &ListPictures,
    &pictures::show_picture::ShowPicture,
    &sending::send_file::SendFile,
    &EditPictures,
    &pictures::forget_pictures::ForgetPictures,
    &reading::read_channel::ReadChannel,
    &RememberImage,
    &reading::read_file::ReadFile,
    &reading::read_link::ReadLink,
    &MemoryRead,
    &MemoryWrite,
    &MemoryForget,
    &memory::search_conversations::SearchConversations,
    &reminders::set_reminder::SetReminder,
    &reminders::change_reminder::ChangeReminder,
    &reminders::list_reminders::ListReminders,
    &SetTimeZone,
    &web::lookups::WebSearch,
    &web::lookups::SearchImages,
    &web::lookups::SearchVideos,
    &web::lookups::SearchPlaces,
    &web::lookups::SearchPrice,
    &web::lookups::SearchReviews,
    &web::lookups::SearchMusic,
    &web::lookups::SearchArtwork,
    &web::lookups::SearchTrends,
];

pub trait Tool: Sync {
    const NAME: &'static str;
    const KIND: Kind;
    const LINES: Lines;
    const TIMEOUT: Duration = Duration::from_secs(8);
    /// Whether it is offered even where the context is too small for all the tools.
    const IS_CORE: bool = true;
    /// A tool that has one must not act while [`Call::is_held`].
    const GUARD: Option<Guard> = None;
    /// What an offer to call it takes.
    const CONSENT: Consent = Consent::Yes;

    type Arguments: DeserializeOwned + Serialize + JsonSchema + Send;
    type Output: Send;

    /// Whether the model is told of it. This is a courtesy: `run` makes the real check.
    fn is_offered(context: &Context) -> bool;

    /// What must hold at once, even if the database then refuses the audit row.
    fn protect(_: &Context) {}

    fn run(
        call: Call<'_>,
        arguments: Self::Arguments,
    ) -> impl Future<Output = Result<Self::Output, ToolError>> + Send;

    fn present(output: Self::Output, persona: &Persona) -> Presented;

    /// What runs in place of the turn's call, once the second reading has asked for the same act.
    /// `own` is that reading's version, if it has exactly one for this call.
    fn reconcile(_first: Self::Arguments, own: Option<Self::Arguments>) -> Option<Self::Arguments> {
        own
    }

    /// The sentence that tells a person why it did not happen.
    fn undone(error: &ToolError) -> String {
        match Self::KIND {
            Kind::Read { .. } => text::sentence(&error.to_string()),
            Kind::Write { undone } => text::sentence(&format!("{undone}: {error}")),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Shows `status` while it runs, and leaves no trace.
    Read { status: &'static str },
    /// Leaves an audit row and a step row. `undone` opens the step row when it did not happen.
    Write { undone: &'static str },
}

/// One run of a tool.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub context: &'a Context,
    /// Set for writes.
    audit_row: Option<AuditId>,
    /// Set in an exchange. A write is noted under it, in the write's own transaction.
    scope: Option<WriteScope>,
    /// The tool's guard applies, and nothing has cleared this call.
    is_held: bool,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

/// Why a call is not *done*. Each message is a clause with the cause and the fix.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0}")]
    Refused(String),
    /// Nothing ran, and the person is offered the act.
    #[error("{reason}")]
    Offered { reason: String, for_model: String },
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Denied(#[from] Denied),
}

impl ToolError {
    pub fn refused(reason: impl ToString) -> Self {
        Self::Refused(reason.to_string())
    }

    pub fn offered(for_model: String) -> Self {
        let reason = "it waits for your answer".to_owned();
        Self::Offered { reason, for_model }
    }

    pub fn for_model(&self) -> String {
        match self {
            Self::Offered { for_model, .. } => for_model.clone(),
            other => other.to_string(),
        }
    }

    pub fn needs_privacy(&self) -> bool {
        matches!(self, Self::Denied(Denied::NeedsPrivacy))
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Refused(_) | Self::Offered { .. } | Self::Denied(_) => Outcome::Refused,
            Self::NotFound(_) => Outcome::NotFound,
            Self::Failed(_) => Outcome::Failed,
        }
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

/// What a finished call gives to the model and to the person.
#[derive(Default)]
pub struct Presented {
    pub for_model: String,
    /// Captions and pictures for the model.
    pub attachments: Vec<Part>,
    /// How the footer names the pictures in `attachments`.
    pub picture_used: Option<String>,
    /// Its `change` in full, with the words that the store no longer holds.
    pub receipt: Option<String>,
    /// Set if that write added no row. It says what changed, and holds nobody's words.
    pub change: Option<String>,
    /// A clause to follow the receipt that is read from the store.
    pub remark: String,
    /// Set where the result is more than [`Exposure::MATERIAL`], which every read counts as.
    pub exposure: Exposure,
    pub recalled: Vec<Recalled>,
    /// The pictures in `attachments`, for an MCP client, if they are only guesses.
    pub guesses: Vec<Guess>,
    /// The kept pictures whose rows are in `for_model`.
    pub listed: Vec<i64>,
    pub sending: Option<Sending>,
    /// A picture from the Files library, or the preview of a post, for the person.
    pub upload: Option<Upload>,
}

pub async fn invoke<T: Tool>(
    context: &Context,
    arguments: T::Arguments,
) -> Result<T::Output, ToolError> {
    let written = serde_json::to_string(&arguments).unwrap_or_default();
    invoke_as_written::<T>(context, written, Ok(arguments), None).await
}

/// Nobody is there to see what a task does, so it only reads.
fn permit_in_task<T: Tool>(context: &Context) -> Result<(), ToolError> {
    match (context.scheduled, T::KIND, T::GUARD) {
        (Some(_), Kind::Write { .. }, _) => Err(ToolError::refused(
            "a task may only read and look things up",
        )),
        (Some(run), _, Some(Guard::Look)) => run.permit_look(),
        _ => Ok(()),
    }
}

/// Runs a tool under its timeout, with an audit row around a write.
async fn invoke_as_written<T: Tool>(
    context: &Context,
    written: String,
    arguments: Result<T::Arguments, ToolError>,
    scope: Option<WriteScope>,
) -> Result<T::Output, ToolError> {
    permit_in_task::<T>(context)?;
    T::protect(context);
    let store = &context.services.store;
    let is_held = T::GUARD.is_some_and(|guard| guard.applies(context))
        && !context.is_cleared(T::NAME, &written);
    let audit_row = match T::KIND {
        Kind::Read { .. } => None,
        Kind::Write { .. } => {
            Some(audit::begin(store, context.caller.asker, T::NAME, written).await?)
        }
    };
    let run = async {
        T::run(
            Call {
                context,
                audit_row,
                scope,
                is_held,
            },
            arguments?,
        )
        .await
    };
    let result = tokio::time::timeout(T::TIMEOUT, run)
        .await
        .unwrap_or_else(|_| {
            let seconds = T::TIMEOUT.as_secs();
            Err(ToolError::Failed(format!(
                "it took over {seconds} s and was stopped; try again"
            )))
        });
    if let Some(row) = audit_row {
        let outcome = result
            .as_ref()
            .map_or_else(ToolError::outcome, |_| Outcome::Done);
        if let Err(error) = audit::finish(store, row, outcome).await {
            tracing::error!("the audit row of {} stays open: {error}", T::NAME);
        }
    }
    result
}
