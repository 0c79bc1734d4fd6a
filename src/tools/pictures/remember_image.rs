//! `remember_image`: the only tool that keeps a picture.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{
    pdf_page,
    shared_pictures::{self, Shared, open},
};
use crate::{
    app::receipts,
    base::{
        access::{Denied, Owner, Place},
        egress, limits,
        text::{counted, one_line, quoted, quoted_whole},
    },
    engines::{
        download::{self, DownloadError},
        picture::Picture,
    },
    people::{
        audit,
        persona::{Face, Persona},
    },
    sight::{
        keepsakes::{Change, Description, Keepsake, Numbers, Save},
        screen::LibraryError,
    },
    tools::{
        Call, Consent, Context, Guard, Kind, Lines, Offer, OfferTerms, Presented, Tool, ToolError,
        calling::{channel::Purpose, typed},
        reading::{frames, read_file},
    },
};

pub struct RememberImage;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct RememberArguments {
    /// What it shows, in words they would search for.
    pub about: String,
    /// Leave out for all that were shared. Else a file name, "a.pdf, page 2", a data: URL, or in work mode a typed URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Such as photo, receipt or screenshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

impl RememberArguments {
    /// The words to keep it under, or why they will not do.
    pub fn description(&self) -> Result<Description, ToolError> {
        let tidy = |text: &str| {
            if text.chars().nth(limits::NOTE_CHARACTERS).is_some() {
                let limit = limits::NOTE_CHARACTERS;
                return Err(ToolError::refused(format!(
                    "a description is over {limit} characters; shorten it"
                )));
            }
            Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
        };
        let empty =
            || ToolError::refused("`about` is empty; say in a few words what the picture shows");
        Ok(Description {
            about: tidy(&self.about)?.ok_or_else(empty)?,
            note: tidy(self.note.as_deref().unwrap_or_default())?,
            kind: tidy(self.kind.as_deref().unwrap_or_default())?,
        })
    }
}

pub struct Kept {
    pub first: Keepsake,
    /// The ids of all that were kept, when a message had several.
    ids: Vec<i64>,
    /// Clauses on what was left out.
    shortfall: String,
}

impl Kept {
    pub fn receipt(&self) -> String {
        receipts::kept(&self.ids, &self.first.description.about) + &self.shortfall
    }

    fn numbers(&self) -> Numbers {
        Numbers::of(self.ids.iter().copied())
    }
}

impl RememberImage {
    /// The offer to keep the pictures on the owner's message, or on the one that it quotes.
    pub fn offer(context: &Context, about: &str) -> Option<Offer> {
        let meant = Vec::from_iter(context.meant.iter().cloned().map(Shared::AtHand));
        (context.caller.owner().is_ok() && !meant.is_empty()).then(|| offer_of(&meant, about))
    }
}

fn offer_of(pictures: &[Shared], about: &str) -> Offer {
    let these = match pictures.len() {
        1 => "the picture".to_owned(),
        count => format!("the {count} pictures"),
    };
    let arguments = RememberArguments {
        about: one_line(about),
        source: Some(shared_pictures::exact_source(pictures)),
        ..RememberArguments::default()
    };
    let question = format!("Keep {these} as {}?", quoted_whole(about));
    Offer::call::<RememberImage>(&format!("Keep {these}"), question, &arguments)
}

/// A guest is refused. In a channel, the owner gets a button for the picture that they meant.
async fn refusal_for_guest(
    context: &Context,
    arguments: &RememberArguments,
) -> Result<ToolError, ToolError> {
    let (source, refused) = (
        arguments.source.as_deref().unwrap_or_default(),
        Denied::NotOwner,
    );
    // A clip's frames are not stored, so a later press would find none.
    if context.caller.place() == Place::Private || frames::split(source).1.is_some() {
        return Ok(refused.into());
    }
    let meant = match shared_pictures::named(context, source, Purpose::Keep).await? {
        Some((named, _)) => vec![named],
        None if !context.meant.is_empty() => {
            context.meant.iter().cloned().map(Shared::AtHand).collect()
        }
        None => Some(shared_pictures::of_others(context).await?)
            .filter(|it| it.len() == 1)
            .unwrap_or_default(),
    };
    let (false, Ok(description)) = (meant.is_empty(), arguments.description()) else {
        return Ok(ToolError::refused(format!(
            "{refused}; for a Keep button, name a picture of this channel and say what it shows"
        )));
    };
    let offer = offer_of(&meant, &description.about);
    let question = format!("For my owner: {}", offer.question);
    Ok(context.refuse_with(
        &refused.to_string(),
        Offer {
            consent: Consent::Owners,
            label: "Keep".to_owned(),
            question,
            ..offer
        },
    ))
}

impl Tool for RememberImage {
    const NAME: &'static str = "remember_image";
    const KIND: Kind = Kind::Write {
        undone: "No picture was kept",
    };
    const LINES: Lines = Lines {
        before: "I'll put that somewhere safe.",
        heartbeat: None,
        success: "Kept.",
        failure: "I couldn't keep that.",
        starting_face: Face::Happy,
        failing_face: Face::Sorry,
    };
    /// Longer than the others, since it may download or draw a picture first, or keep thirty.
    const TIMEOUT: Duration = Duration::from_secs(60);
    const GUARD: Option<Guard> = Some(Guard::Keep);

    type Arguments = RememberArguments;
    type Output = Kept;

    fn is_offered(context: &Context) -> bool {
        context.caller.owner().is_ok() || context.caller.place() == Place::Shared
    }

    async fn run(call: Call<'_>, arguments: RememberArguments) -> Result<Kept, ToolError> {
        let context = call.context;
        let Ok(owner) = context.caller.owner() else {
            return Err(refusal_for_guest(context, &arguments).await?);
        };
        let description = arguments.description()?;
        if call.is_held {
            let reason = "the owner's own words did not ask to keep a picture";
            return Err(match Self::offer(context, &description.about) {
                Some(offer) => context.refuse_with(reason, offer),
                None => ToolError::refused(format!("{reason}; they can reply to it and ask")),
            });
        }
        let source = arguments.source.as_deref().unwrap_or_default().trim();
        let pictures = fetch(context, owner, source).await?;
        let (count, mut kept) = (pictures.len(), Vec::new());
        let (mut audit_row, mut shortfall) = (call.audit_row, String::new());
        for picture in pictures {
            if picture.unread_pages().is_some() {
                shortfall = ONE_PAGE_ONLY.to_owned();
            }
            let keep = async {
                let (store, asker) = (&context.services.store, context.caller.asker);
                // Forgetting a save erases the arguments in its row, so each has its own.
                let audit_row = match audit_row.take() {
                    Some(row) => row,
                    None => {
                        audit::begin(store, asker, Self::NAME, json!(arguments).to_string()).await?
                    }
                };
                let save = Save {
                    picture,
                    description: description.clone(),
                    audience: context.caller.audience(),
                    at: jiff::Timestamp::now(),
                    audit_row,
                    scope: call.scope,
                };
                context.services.keepsakes.keep(owner, save).await
            };
            match keep.await {
                Ok(keepsake) => kept.push(keepsake),
                Err(error) if kept.is_empty() => return Err(error.into()),
                Err(error) => {
                    let rest = counted(count - kept.len(), "more picture");
                    shortfall += &format!(" · {rest} could not be kept: {error}");
                    break;
                }
            }
        }
        // This exchange had kept it already, so the call can only mean other words for it.
        if let [only] = &mut kept[..]
            && (&only.description.about, &only.description.note)
                != (&description.about, &description.note)
        {
            let change = Change {
                about: Some(description.about.clone()),
                note: Some(description.note.clone()),
                ..Change::default()
            };
            let _ = context
                .services
                .keepsakes
                .change(owner, vec![only.id], change, None)
                .await?;
            only.description = description;
        } else if kept
            .iter()
            .any(|it| it.description.about != description.about)
        {
            shortfall += " · an earlier call kept some of them, and their descriptions stay";
        }
        Ok(Kept {
            ids: kept.iter().map(|keepsake| keepsake.id).collect(),
            first: kept.swap_remove(0),
            shortfall,
        })
    }

    /// The second reading has not seen the picture. Where the owner gave no words for it, the turn's
    /// `about` stands, which the receipt shows.
    fn reconcile(
        first: RememberArguments,
        own: Option<RememberArguments>,
    ) -> Option<RememberArguments> {
        let mut own = own.unwrap_or_default();
        if own.about.trim().is_empty() {
            own.about = first.about;
        }
        Some(RememberArguments {
            source: first.source,
            ..own
        })
    }

    fn present(kept: Kept, _: &Persona) -> Presented {
        let subject = match kept.ids.len() {
            1 => "The picture is".to_owned(),
            count => format!("{count} pictures are"),
        };
        Presented {
            for_model: format!("{subject} kept as {}{}.", kept.numbers(), kept.shortfall),

            remark: kept.shortfall,
            ..Presented::default()
        }
    }
}

/// At least one picture.
async fn fetch(context: &Context, owner: Owner, source: &str) -> Result<Vec<Picture>, ToolError> {
    let lower = source.to_lowercase();
    if lower.starts_with("data:") {
        return Ok(vec![from_data_url(source).await?]);
    }
    if lower.starts_with("http://") || lower.starts_with("https://") {
        return Ok(vec![from_web(context, source).await?]);
    }
    if let Some(pictures) = shared_pictures::exactly(context, source).await? {
        return Ok(pictures);
    }
    let (name, moment) = frames::split(source);
    if let Ok((document, _)) = read_file::open(context, name, Purpose::Keep).await
        && let Some(frame) = frames::to_keep(&document, moment).await?
    {
        return Ok(vec![frame]);
    }
    if let Some(page) = pdf_page::named(context, source).await? {
        return Ok(vec![page]);
    }
    if let Some((named, _)) = shared_pictures::named(context, source, Purpose::Keep).await? {
        return Ok(vec![named.in_full(context).await?]);
    }
    let own = shared_pictures::latest(context, owner).await?;
    let own_count = own.len();
    let mut shared = Vec::from_iter(own.into_iter().map(Shared::AtHand));
    // The owner's own latest stays the default, unless a friend has just asked to keep theirs.
    let is_asked_for = || {
        OfferTerms::waiting_in(&context.services.store, context.caller.conversation)
            .any(|it| it.consent == Consent::Owners)
    };
    let others = shared_pictures::of_others(context).await?.into_iter();
    shared.extend(
        others.filter(|it| matches!(it, Shared::AtHand(_)) || own_count == 0 || is_asked_for()),
    );
    // A picture in the talk above is the default only where nothing else could be meant.
    let is_unclear = context.shared.is_empty()
        && shared.len() > own_count
        && (shared.len() > 1 || context.has_missing_pictures);
    let hint = match shared
        .iter()
        .map(|picture| quoted(picture.name()))
        .collect::<Vec<_>>()
    {
        names if names.is_empty() => {
            "share a picture first, or give a file name from the library".to_owned()
        }
        names => format!(
            "the source that was really shared is {}",
            names.join(" or ")
        ),
    };
    let refused = |reason: &str| Err(ToolError::refused(format!("{reason}; {hint}")));
    match lower.replace('_', " ").trim_start_matches("the ") {
        "" | "shared" | "shared image" | "shared picture" | "attachment" | "attached" => {
            match pdf_page::on_message(context) {
                _ if !context.meant.is_empty() => Ok(context.meant.clone()),
                _ if let Some(video) = frames::on_message(context) => Err(frames::name_one(&video)),
                Some(pdf) => Ok(vec![pdf_page::draw(&pdf, None).await?]),
                _ if is_unclear => refused("it is not clear which picture is meant, so name it"),
                // Having just looked, the model may mean the screen, not an older picture.
                _ if context.has_seen_screen() => refused(NOT_THE_SCREEN),
                _ if shared.is_empty() => refused("no readable picture was shared"),
                _ => try_join_all(shared.into_iter().map(|it| it.in_full(context))).await,
            }
        }
        "camera" => refused("there is no camera"),
        "screen" | "my screen" | "screen picture" | "screenshot" | "look at screen" => {
            refused(NOT_THE_SCREEN)
        }
        _ => match context.services.library(owner).await?.open(source).await {
            Err(error @ (LibraryError::NotFound(_) | LibraryError::Outside(_))) => {
                refused(&error.to_string())
            }
            // Even a fault in a library file is private.
            found => {
                context.caller.owner_in_private()?;
                Ok(vec![found?])
            }
        },
    }
}

const ONE_PAGE_ONLY: &str = " · only one page of a TIFF is shown and searched";
const NOT_THE_SCREEN: &str = "a look at the screen cannot be kept (offer_screen offers to save a new picture, or the owner can say \"remember my screen as …\")";

async fn from_data_url(url: &str) -> Result<Picture, ToolError> {
    if url.len() > limits::DATA_URL_BYTES {
        let limit = limits::DATA_URL_BYTES >> 20;
        return Err(ToolError::refused(format!(
            "the data: URL is over {limit} MiB; attach the picture instead"
        )));
    }
    let bytes = url.split_once(";base64,").and_then(|(_, encoded)| {
        let encoded: String = encoded.split_whitespace().collect();
        BASE64_STANDARD_NO_PAD
            .decode(encoded.trim_end_matches('='))
            .ok()
    });
    let bytes = bytes.ok_or_else(|| {
        ToolError::refused("the data: URL is not base64; attach the picture instead")
    })?;
    open("pasted".to_owned(), bytes).await
}

async fn from_web(context: &Context, link: &str) -> Result<Picture, ToolError> {
    let owner = context.caller.at_work(context.mode).ok_or_else(|| {
        ToolError::refused(
            "a web picture is fetched only in work mode, in private; use /mode or attach it",
        )
    })?;
    let url = Url::parse(link)
        .ok()
        .filter(|url| typed::has_link(&context.typed, url));
    let url = url.ok_or_else(|| {
        ToolError::refused("only a link that the owner typed, exactly as typed, is fetched")
    })?;

    let host = url.host_str().unwrap_or_default().to_owned();
    let name = url
        .path_segments()
        .and_then(Iterator::last)
        .filter(|name| !name.is_empty());
    let name = name.unwrap_or(&host).to_owned();
    egress::record(
        &context.services.store,
        host,
        "a request for an image".to_owned(),
    )
    .await?;
    let bytes = download::from_public_web(owner, url)
        .await
        .map_err(|error| {
            let reason = format!("the link was not fetched: {error}; attach the picture instead");
            match error {
                DownloadError::NotPublic | DownloadError::TooLarge => ToolError::Refused(reason),
                DownloadError::Status(_) | DownloadError::Network(_) => ToolError::Failed(reason),
            }
        })?;
    open(name, bytes).await
}
