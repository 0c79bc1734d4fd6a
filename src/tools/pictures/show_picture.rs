//! `show_picture`: shows kept pictures by number, a library file, or a picture shared here today.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    numbered,
    seen::SeenPicture,
    shared_pictures::{self, Shared},
    view_capture, when_and_where,
};
use crate::{
    base::{
        access::Denied,
        fence,
        text::{local_time_in, one_line, paragraphs, quoted, shorten},
    },
    engines::{model::Part, picture},
    people::persona::{Face, Persona},
    sight::{keepsakes::Numbers, screen::LibraryError},
    tools::{
        Call, Context, Kind, Lines, Presented, RecallArguments, RecallImage, Recalled, Tool,
        ToolError, Upload,
        calling::{captions, channel::Purpose, loose::Loose},
    },
};

/// Each is decoded and held in memory until the answer is sent.
const MOST_A_TURN: usize = 30;
const MOST_A_GUESTS_TURN: usize = 6;
const MOST_NAMES_LISTED: usize = 10;
const NOT_POSTED: &str = "What follows is for you alone, and is not attached to your answer.";

pub struct ShowPicture;

#[derive(Default)]
struct PicturesOpened(usize);

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    #[schemars(with = "String")]
    picture: Loose,
    check: Option<bool>,
}

impl Tool for ShowPicture {
    const NAME: &'static str = "show_picture";
    const KIND: Kind = Kind::Read {
        status: "getting the picture…",
    };
    const LINES: Lines = Lines {
        before: "Let me get that.",
        heartbeat: None,
        success: "Here it is.",
        failure: "I couldn't find that one.",
        starting_face: Face::Thinking,
        failing_face: Face::Puzzled,
    };
    /// Longer than the others, since it may decode ten photos.
    const TIMEOUT: Duration = Duration::from_secs(60);
    const IS_CORE: bool = false;

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        call: Call<'_>,
        Arguments {
            picture: Loose(name),
            check,
        }: Arguments,
    ) -> Result<Presented, ToolError> {
        let context = call.context;
        // A picture that is opened to check something is for the model alone.
        let is_check = check == Some(true);
        if is_check {
            context.require_sight()?;
        }
        if name.is_empty() {
            return Err(ToolError::refused(
                "give a kept picture's number, or a file's name",
            ));
        }
        if let Some(numbers) = Numbers::parse(&name) {
            return kept(context, numbers, is_check).await;
        }
        if let Some((picture, remark)) =
            shared_pictures::named(context, &name, Purpose::Look).await?
        {
            return shared(context, picture, &remark).await;
        }
        let mut missing = match context.caller.owner_in_private() {
            Ok(owner) => match context
                .services
                .library(owner.owner())
                .await?
                .open(&name)
                .await
            {
                Err(missing @ LibraryError::NotFound(_)) => Ok(missing.to_string()),
                found => return from_library(context, found?, is_check).await,
            },
            // It may be a library file, but what was kept in this channel comes first.
            Err(Denied::NeedsPrivacy) => Err(Denied::NeedsPrivacy),
            Err(Denied::NotOwner) => Ok(format!(
                "no picture {} was shared here today",
                quoted(&name)
            )),
        };
        // Small models give a description here, and would give the same one in every round.
        if !has_extension(&name) && !is_check {
            let search = RecallArguments {
                query: name,
                ..RecallArguments::default()
            };
            match RecallImage::run(call, search).await {
                Err(ToolError::NotFound(_)) => {
                    missing = missing.map(|it| it + ", and no kept picture matches it")
                }
                found => return found,
            }
        }
        let missing = missing?;
        let shared = shared_pictures::all(context).await?;
        let names = shared
            .iter()
            .take(MOST_NAMES_LISTED)
            .map(|it| quoted(it.name()));
        Err(ToolError::NotFound(
            match Vec::from_iter(names).join(", ") {
                none if none.is_empty() => missing,
                names => format!("{missing}; the newest that were shared here are {names}"),
            },
        ))
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

fn has_extension(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| !end.is_empty() && end.chars().all(char::is_alphanumeric))
}

async fn kept(context: &Context, numbers: Numbers, is_check: bool) -> Result<Presented, ToolError> {
    let (all, missing) = numbered::some(context, numbers).await?;
    let (now, later) = all.split_at(take_turns_share(
        context,
        all.len().min(Upload::MOST_FILES),
    )?);
    let keepsakes = context
        .services
        .keepsakes
        .get(context.caller, now.to_vec())
        .await?;
    let mut recalled = Recalled::load(context, keepsakes, "").await?;
    let mut unseen = Vec::new();
    for hit in recalled
        .iter_mut()
        .filter(|hit| !hit.for_model().is_empty())
    {
        let pages = Vec::from_iter(hit.for_model().iter().cloned().map(Part::Image));
        if context.make_room_for("", &pages).is_err() {
            hit.hide_from_model();
            unseen.push(hit.keepsake.id);
        }
    }
    context.note_matches(&all, now.iter().copied());
    let [later, unseen] = [later.to_vec(), unseen].map(Numbers::of);
    let remarks = [
        (missing, "There is no kept picture here with these numbers"),
        (later, "These are left out, since one call shows no more"),
        (
            unseen,
            match is_check {
                true => "You have no room to see these",
                false => "You have no room to see these, though the person gets them",
            },
        ),
    ];
    let remarks = remarks
        .into_iter()
        .filter(|(numbers, _)| !numbers.is_empty());
    let remarks =
        remarks.map(|(numbers, why)| format!("{why}: {}.", shorten(&numbers.to_string(), 200)));
    let remarks = Vec::from_iter(remarks);
    if !is_check {
        return Ok(Recalled::present(context, recalled, remarks));
    }
    let unread = recalled.iter().filter(|hit| hit.copies.is_none());
    let unread = unread.map(|hit| format!("The file of #{} could not be read.", hit.keepsake.id));
    // The text that OCR read is left out, so that the model reads the figures afresh.
    let facts = recalled.iter().filter_map(|hit| {
        let clauses = when_and_where::clauses(&hit.keepsake, &hit.circumstances, &hit.zone);
        (!clauses.is_empty()).then(|| format!("#{}{clauses}.", hit.keepsake.id))
    });
    let for_model = paragraphs(
        [NOT_POSTED.to_owned()]
            .into_iter()
            .chain(facts)
            .chain(unread)
            .chain(remarks),
    );
    Ok(Presented {
        for_model,
        recalled: Vec::new(),
        ..Recalled::present(context, recalled, Vec::new())
    })
}

/// How many of `wanted` pictures this turn may still open.
fn take_turns_share(context: &Context, wanted: usize) -> Result<usize, ToolError> {
    let most = context
        .caller
        .owner()
        .map_or(MOST_A_GUESTS_TURN, |_| MOST_A_TURN);
    let share = context.slots.with(|PicturesOpened(opened)| {
        let share = wanted.min(most - *opened);
        *opened += share;
        share
    });
    (share > 0).then_some(share).ok_or_else(|| {
        ToolError::refused(format!(
            "a turn opens at most {most} pictures; say which you did not see"
        ))
    })
}

/// The people here have it already, so only the model gets it.
async fn shared(context: &Context, picture: Shared, remark: &str) -> Result<Presented, ToolError> {
    context.require_sight()?;
    take_turns_share(context, 1)?;
    let name = picture.name().to_owned();
    let source = "the name of a shared picture";
    let caption = match &picture {
        Shared::AtHand(picture) => {
            context.note_unread_pages(picture);
            captions::fenced_name(source, picture)
                + &picture.animation_caption().unwrap_or_default()
        }
        Shared::Earlier(_) => fence::untrusted(source, &name),
    };
    let (pages, when, seen) = match picture {
        Shared::AtHand(picture) => {
            let pages = picture.pages_for_model(context.model_has_room()).to_vec();
            (pages, "here".to_owned(), SeenPicture::Shared(picture))
        }
        Shared::Earlier(stored) => {
            let pages = stored.previews(&context.services.store).await?;
            (
                pages,
                format!("at {}", local_time_in(stored.at, &context.zone().await?)),
                SeenPicture::Earlier(stored),
            )
        }
    };
    let pages = pages.iter().map(|page| Part::Image(page.for_model()));
    let attachments = Vec::from_iter([Part::Text(caption)].into_iter().chain(pages));
    context.make_room_for("", &attachments)?;
    SeenPicture::set_latest(context, Some(seen));
    Ok(Presented {
        for_model: format!(
            "The picture follows. It was shared {when}, and is not sent again.{remark}"
        ),
        attachments,
        picture_used: Some(format!("shared picture {}", shorten(&one_line(&name), 60))),
        ..Presented::default()
    })
}

async fn from_library(
    context: &Context,
    file: picture::Picture,
    is_check: bool,
) -> Result<Presented, ToolError> {
    take_turns_share(context, 1)?;
    if is_check {
        return Ok(view_capture::for_model(context, file));
    }
    let original = file.original();
    let as_it_is =
        picture::extension_in_discord(original).filter(|_| original.len() <= Upload::MAX_BYTES);
    let (extension, bytes) = match as_it_is {
        Some(extension) => (extension, original.to_vec()),
        None => {
            let copy = picture::for_posting(original, Upload::MAX_BYTES).await;
            let failed = |error| ToolError::Failed(format!("{} {error}", quoted(file.name())));
            ("jpg", copy.map_err(failed)?.bytes)
        }
    };
    let name = format!("{}-{}.{extension}", Upload::FROM_LIBRARY, &file.hash()[..8]);
    let seen = match context.model_sees() {
        true => view_capture::for_model(context, file),
        false => Presented::default(),
    };
    Ok(Presented {
        for_model: format!("It is attached to your answer. {}", seen.for_model),
        upload: Some(Upload { name, bytes }),
        ..seen
    })
}
