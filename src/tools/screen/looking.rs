//! The turn's one look at the screen, whichever tool asks for it.

use std::collections::BTreeSet;

use tokio::sync::{Mutex, OnceCell};

use crate::{
    app::services::Services,
    base::{access::OwnerInPrivate, fence, text::quoted},
    engines::model::{Image, Part},
    people::{
        persona::Persona,
        settings::{SCREEN_LABEL, Settings, Source, View},
    },
    sight::screen::{CaptureError, Frame},
    tools::{
        Call, Context, Exposure, Offer, Presented, ToolError,
        calling::{captions, typed},
        pictures::seen::{ScreenSeen, SeenPicture},
    },
};

/// The capture worker has limits of its own, whose refusals name the fix. This outlasts them.
pub const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(40);

#[derive(Clone)]
pub struct ScreenLook {
    pub frame: Frame,
    image: Image,
    /// The settings that it was taken under.
    pub settings: View,
    source: Source,
}

#[derive(Default)]
struct LookState {
    look: OnceCell<ScreenLook>,
    /// A look that failed is not tried again in the same turn. The lock is held from the start of a
    /// look, so that a closer look in the same step waits for it.
    failed: Mutex<Vec<(Source, ToolError)>>,
}

pub enum Look {
    First(ScreenLook),
    /// With the name of what the first look showed.
    Again(String),
}

/// The opening checks of every look. If screen pictures are off, it offers to turn them on.
pub async fn permit(
    context: &Context,
    source: Option<&Source>,
) -> Result<(OwnerInPrivate, View), ToolError> {
    context.caller.owner()?;
    context.require_sight()?;
    context.require_timeliness()?;
    let settings = context.services.settings().await?;
    if !settings.screen {
        return Err(context.refuse_with(
            &how_to_turn_on(),
            Offer::look(source.cloned()).turning_screen_on(),
        ));
    }
    Ok((context.caller.owner_in_private()?, settings.view()))
}

/// `source` stands in for the one in the settings.
pub async fn look(call: Call<'_>, source: Option<Source>) -> Result<Look, ToolError> {
    let context = call.context;
    if call.is_held && !context.has_seen_screen() {
        permit(context, source.as_ref()).await?;
        let reason = "the owner's own words did not ask for a look, so no picture was taken";
        return Err(context.refuse_with(reason, Offer::look(source)));
    }
    // Set before the first wait, so that a closer look in the same step means this picture.
    let before = SeenPicture::set_latest(context, Some(SeenPicture::Screen));
    let state = context.slots.shared::<LookState>();
    let mut failed = state.failed.lock().await;
    let looked = look_once(context, source, &state.look, &mut failed).await;
    if looked.is_err() && !state.look.initialized() {
        SeenPicture::set_latest(context, before);
    }
    looked
}

/// The turn's look, once any that is under way has ended.
pub async fn finished(context: &Context) -> Option<ScreenLook> {
    let state = context.slots.shared::<LookState>();
    drop(state.failed.lock().await);
    state.look.get().cloned()
}

async fn look_once(
    context: &Context,
    chosen: Option<Source>,
    look: &OnceCell<ScreenLook>,
    failed: &mut Vec<(Source, ToolError)>,
) -> Result<Look, ToolError> {
    let (owner, settings) = permit(context, chosen.as_ref()).await?;
    let view = settings.clone().at(chosen.clone());
    let mut is_first = false;
    let look = look.get_or_try_init(|| async {
        is_first = true;
        if let Some((_, error)) = failed.iter().find(|(source, _)| *source == view.source) {
            return Err(error.clone());
        }
        let taken = async {
            let frame = context.services.screen.look(owner, &view).await?;
            Ok((frame.for_model().await?, frame))
        };
        let (image, frame) = match taken.await {
            Ok(taken) => taken,
            Err(error) => {
                let error = explain(&context.services, owner, &view, chosen.is_some(), error).await;
                failed.push((view.source.clone(), error.clone()));
                return Err(error);
            }
        };
        let look = ScreenLook {
            frame,
            image,
            settings,
            source: view.source.clone(),
        };
        look.require_still_allowed(context).await?;
        context
            .slots
            .with(|ScreenSeen(subject)| *subject = Some(look.frame.subject.clone()));
        Ok(look)
    });
    let look = look.await?;
    match chosen {
        _ if is_first => Ok(Look::First(look.clone())),
        Some(other) if other != look.source => Err(context.refuse_with(
            "a turn has one picture of the screen, and this one has had it",
            Offer::look(Some(other)),
        )),
        _ => Ok(Look::Again(look.frame.subject.clone())),
    }
}

impl ScreenLook {
    /// The owner may have said stop, or blocked a window, since the frame was taken.
    pub async fn require_still_allowed(&self, context: &Context) -> Result<(), ToolError> {
        let now: Settings = context.services.settings().await?;
        if !now.screen {
            return Err(ToolError::refused(how_to_turn_on()));
        }
        (now.view() == self.settings).then_some(()).ok_or_else(|| {
            ToolError::refused(
                "the source or the blocklist changed during the look; the owner can ask again",
            )
        })
    }
}

impl Look {
    pub fn present(self, persona: &Persona) -> Presented {
        let source = |subject: &str| fence::untrusted("the name of the source", subject);
        let ScreenLook { frame, image, .. } = match self {
            Self::First(look) => look,
            Self::Again(subject) => {
                return Presented {
                    for_model: format!(
                        "You have already looked this turn. Answer from that picture, of:\n{}",
                        source(&subject)
                    ),
                    ..Presented::default()
                };
            }
        };
        let caption = persona.text("screen-caption");
        let mut lines = vec![caption.replace("{source}", &source(&frame.subject))];
        lines.extend(
            frame
                .masked
                .map(|masked| format!("In this picture, {}.", masked.clause())),
        );
        lines.extend(captions::shrinkage(frame.size, image.width()));
        Presented {
            for_model: "The picture follows.".to_owned(),
            attachments: vec![Part::Text(lines.join("\n")), Part::Image(image)],
            exposure: Exposure::PRIVATE_PICTURE,
            picture_used: Some(format!("picture of {}", frame.subject)),
            ..Presented::default()
        }
    }
}

fn how_to_turn_on() -> String {
    format!(
        "screen pictures are off; the owner can say \"turn on screen pictures\", or turn on \
         \"{SCREEN_LABEL}\" in /settings"
    )
}

/// Refuses a window that the owner named and that cannot be seen, before an offer that would fail.
/// The refusal has the names that would do.
pub async fn require_open(context: &Context, source: Option<&Source>) -> Result<(), ToolError> {
    let (owner, services) = (context.caller.owner_in_private()?, &context.services);
    let settings = services.settings().await?;
    let is_a_named_window = source.is_some_and(|source| {
        matches!(source, Source::Window(_) | Source::App(_)) && typed::names(context, source)
    });
    if !settings.screen || !is_a_named_window || context.require_timeliness().is_err() {
        return Ok(());
    }
    let view = settings.view().at(source.cloned());
    match services.screen.find(owner, &view).await {
        Ok(()) => Ok(()),
        Err(error) => Err(explain(services, owner, &view, true, error).await),
    }
}

/// Why a window gave no picture, and what can be done about it away from the computer. Where the
/// owner named it just now, the other open apps are listed.
pub async fn explain(
    services: &Services,
    owner: OwnerInPrivate,
    view: &View,
    was_named: bool,
    error: CaptureError,
) -> ToolError {
    let is_about_the_source = matches!(
        error,
        CaptureError::Refused(_) | CaptureError::NothingLeft(..)
    );
    if !is_about_the_source || view.source == Source::Monitor(None) {
        return ToolError::refused(error);
    }
    // Without a list there is no display, and no other source would do better.
    let Ok(listing) = services.screen.list(owner, &view.blocklist).await else {
        return ToolError::refused(error);
    };
    let names = listing.windows.iter().map(|window| {
        let name = if window.app.is_empty() {
            &window.title
        } else {
            &window.app
        };
        format!(
            "{}{}",
            quoted(name),
            if window.minimised { " (minimised)" } else { "" }
        )
    });
    let open = match Vec::from_iter(BTreeSet::from_iter(names)).join(", ") {
        _ if !was_named => String::new(),
        none if none.is_empty() => " I can see no other app.".to_owned(),
        apps => format!(" The open apps are {apps}."),
    };
    let screens = match listing.monitors.len() {
        0 => String::new(),
        1 => ", or for screen 1".to_owned(),
        count => format!(", or for a screen from 1 to {count}"),
    };
    ToolError::refused(format!(
        "{error}.{open} From a phone, ask for another app by name{screens}"
    ))
}
