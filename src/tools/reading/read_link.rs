//! `read_link`: reads the page, file or picture at a link that the model did not make up.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::read_file::{reading, refusal};
use crate::{
    base::{
        egress,
        text::{quoted, quoted_whole},
    },
    engines::{
        decoding,
        document::{Document, Excerpt, looks_like_pdf},
        download::{DownloadError, Fetched, Route},
        picture::{Budget, Picture, looks_like_picture},
    },
    people::persona::{Face, Persona},
    tools::{Call, Context, Guard, Kind, Lines, Presented, Tool, ToolError, calling::typed},
};

const MOST_LINKS_A_TURN: usize = 10;

pub struct ReadLink;

#[derive(Default)]
struct LinksAsked(usize);

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    url: String,
}

impl Tool for ReadLink {
    const NAME: &'static str = "read_link";
    const KIND: Kind = Kind::Read {
        status: "reading the link…",
    };
    const LINES: Lines = Lines {
        before: "Let me open that.",
        heartbeat: Some("Still reading."),
        success: "I have it.",
        failure: "I can't open that link.",
        starting_face: Face::Curious,
        failing_face: Face::Puzzled,
    };
    const TIMEOUT: Duration = Duration::from_secs(60);
    const IS_CORE: bool = false;
    const GUARD: Option<Guard> = Some(Guard::Outgoing);

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(context: &Context) -> bool {
        context.services.lookups.route_for_links().is_some()
            && (context.caller.owner().is_ok() || context.guest_links)
    }

    async fn run(
        Call {
            context, is_held, ..
        }: Call<'_>,
        arguments: Arguments,
    ) -> Result<Presented, ToolError> {
        let is_owner = context.caller.owner().is_ok();
        if !is_owner && !context.services.settings().await?.guest_links {
            return Err(ToolError::refused(
                "a guest's link is not opened, since the site would see the owner's address; guests get only Discord's preview, unless the owner turns on the setting guest-links",
            ));
        }
        let route = context.services.lookups.route_for_links().ok_or_else(|| {
            ToolError::refused("links are not opened while the owner has MAGPIE_LOOKUPS off")
        })?;
        let url = allowed(context, &arguments.url)?;
        let name = url.to_string();
        // Even the choice among links that a page or a quote supplied can spell something out.
        if is_held && !typed::has_link(&context.typed, &url) {
            return Err(
                context.hold_outgoing::<Self>(format!("open {}", quoted_whole(&name)), &arguments)
            );
        }

        let _slot = decoding::file_slot().await;
        let Fetched {
            bytes,
            content_type,
            ..
        } = fetch(context, route, url).await?;
        let mut budget = match is_owner {
            true => Budget::endless(),
            false => Budget::for_guest(MOST_LINKS_A_TURN),
        };
        if looks_like_picture(&bytes) {
            context.require_sight()?;
            let picture = Picture::open_within(name.clone(), bytes, &mut budget).await;
            let picture = picture.map_err(|error| refusal(&name, &error.into()))?;
            return reading(context, "The picture follows.".to_owned(), &[picture]);
        }
        let opened = match looks_like_pdf(&bytes) {
            true => Document::open(name.clone(), bytes, &mut budget).await,
            false => Document::open_web_page(name.clone(), &bytes, content_type)
                .await
                .map(|page| (page, Vec::new())),
        };
        let (document, scans) = opened.map_err(|error| refusal(&name, &error))?;
        shelve(context, document, scans)
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

impl Context {
    /// Whether a person or one of this turn's lookups gave this exact link.
    pub fn was_supplied(&self, url: &Url) -> bool {
        typed::has_link(&self.typed, url)
            || typed::has_link(&self.replied_to, url)
            || self
                .results()
                .iter()
                .any(|it| it.finding.url.as_ref() == Some(url))
    }
}

/// A link that the model could change, or take from a stranger's text, could carry data out.
fn allowed(context: &Context, link: &str) -> Result<Url, ToolError> {
    let was_accepted = || context.is_cleared(ReadLink::NAME, &json!({ "url": link }).to_string());
    let url = Url::parse(link.trim()).ok();
    url.filter(|url| context.was_supplied(url) || was_accepted())
        .ok_or_else(|| {
            ToolError::refused(
                "a link is opened only exactly as the speaker typed it, as it stands in a person's message that they replied to, or as a lookup returned it in this turn; ask them to reply to its message, or to paste it with its https://",
            )
        })
}

async fn fetch(context: &Context, route: &Route, url: Url) -> Result<Fetched, ToolError> {
    let count = context.slots.with(|LinksAsked(count)| {
        *count += 1;
        *count
    });
    if count > MOST_LINKS_A_TURN {
        let reason = format!("at most {MOST_LINKS_A_TURN} links are opened in one turn");
        return Err(ToolError::Refused(reason));
    }
    let subject = quoted(url.as_str());
    let unfetched = |error: DownloadError| {
        let reason = format!("{subject} was not read: {error}; paste the text or attach the file");
        match error {
            DownloadError::NotPublic | DownloadError::TooLarge => ToolError::Refused(reason),
            _ => ToolError::Failed(reason),
        }
    };
    route.check(&url).map_err(unfetched)?;
    let record = |url: &Url| {
        let host = url.host_str().unwrap_or_default().to_owned();
        egress::record(
            &context.services.store,
            host,
            "a request for a link".to_owned(),
        )
    };
    record(&url).await?;
    decoding::warm_up();
    let fetched = route.fetch(url.clone()).await.map_err(unfetched)?;
    if fetched.url.host() != url.host() {
        record(&fetched.url).await?;
    }
    Ok(fetched)
}

/// Gives the model what fits, and leaves the rest for `read_file`.
fn shelve(
    context: &Context,
    document: Document,
    mut scans: Vec<Picture>,
) -> Result<Presented, ToolError> {
    scans.truncate(match (context.model_sees(), context.model_has_room()) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => scans.len(),
    });
    let (name, tokens) = (document.name().to_owned(), context.shelf().linked_tokens());
    let excerpt = Excerpt { document, tokens };
    let presented = reading(
        context,
        excerpt.describe(&format!("the file {name}")),
        &scans,
    )?;
    let mut shelf = context.shelf();
    if !excerpt.is_whole() || excerpt.document.pages_to_see().len() > scans.len() {
        shelf.cut.push(name.clone());
    }
    shelf.documents.retain(|earlier| earlier.name() != name);
    shelf.documents.push(excerpt.document);
    Ok(presented)
}
