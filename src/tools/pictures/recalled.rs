//! A keepsake made ready to show: its copies for the model and for Discord, and its lines.

use futures_util::future::join_all;
use jiff::tz::TimeZone;

use super::{seen::SeenPicture, when_and_where};
use crate::{
    base::{
        access::Conversation,
        fence,
        priority::Priority,
        store,
        text::{one_line, paragraphs, quoted},
    },
    engines::{
        decoding,
        model::{self, Part},
        picture::{self, Fit, Jpeg, PictureError},
    },
    sight::keepsakes::{Circumstances, Keepsake, excerpt},
    tools::{Context, Exposure, Presented, calling::captions},
};

/// How much of the text in a picture the model is told.
const PRINTED_CHARACTERS: usize = 500;

#[derive(Clone)]
pub struct Recalled {
    pub keepsake: Keepsake,
    /// The line that the model reads.
    details: String,
    /// The asker's.
    pub zone: TimeZone,
    pub circumstances: Circumstances,
    /// `None` if its file could not be read; it is then a note with no picture.
    pub copies: Option<Copies>,
    /// Why it has none, if asking again may help.
    setback: Option<PictureError>,
}

#[derive(Clone)]
pub struct Copies {
    for_model: Vec<model::Image>,
    /// `None` at the terminal, which shows the original's path.
    upload: Option<Upload>,
    unread_pages: Option<String>,
}

#[derive(Clone)]
pub struct Upload {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Upload {
    /// Three of these stay under Discord's 10 MiB.
    pub const MAX_BYTES: usize = 3 << 20;
    /// How the name of a library file's copy starts.
    pub const FROM_LIBRARY: &str = "library";
    /// What one message holds.
    pub const MOST_FILES: usize = 10;
    pub const MAX_TOGETHER: usize = 3 * Self::MAX_BYTES;
    /// For a message's only file. The rest of the request counts against the limit too.
    pub const MAX_ALONE: usize = 10_000_000 - (64 << 10);
}

impl Recalled {
    /// The caller must have been allowed to see each of these. `query` is what found them.
    pub async fn load(
        context: &Context,
        keepsakes: Vec<Keepsake>,
        query: &str,
    ) -> store::Result<Vec<Self>> {
        let zone = context.zone().await?;
        let bytes = Upload::MAX_BYTES.min(Upload::MAX_TOGETHER / keepsakes.len().max(1));
        let load = async |(rank, keepsake): (usize, Keepsake)| {
            let priority = Priority::of(context.caller.asker);
            let copies = priority
                .scope(copies(context, &keepsake, rank == 0, bytes))
                .await;
            let copies = copies
                .inspect_err(|error| tracing::warn!("kept picture #{}: {error}", keepsake.id));
            let printed = context
                .services
                .keepsakes
                .text_in(&keepsake)
                .await
                .unwrap_or_default();
            let keepsakes = &context.services.keepsakes;
            let circumstances =
                keepsakes.circumstances(context.caller, keepsake.clone(), printed.clone());
            let circumstances = circumstances.await.unwrap_or_default();
            let error = copies
                .as_ref()
                .err()
                .and_then(|error| error.downcast_ref::<PictureError>());
            Self {
                circumstances,
                setback: error.filter(|error| error.is_passing()).cloned(),
                copies: copies.ok(),
                details: details(
                    &keepsake,
                    printed.as_deref(),
                    query,
                    PRINTED_CHARACTERS,
                    &zone,
                ),
                zone: zone.clone(),
                keepsake,
            }
        };
        let loads: Vec<_> = keepsakes.into_iter().enumerate().map(load).collect();
        Ok(join_all(loads).await)
    }

    /// The line that the person sees. Of an imported picture's path it names only the last folder.
    pub fn line(&self) -> String {
        let keepsake = &self.keepsake;
        let (about, note) = (&keepsake.description.about, &keepsake.description.note);
        let from = |folder| format!("from {}", quoted(folder));
        let about = match keepsake.as_imported_path(about) {
            Some((Some(folder), name)) => format!("{} {}", quoted(name), from(folder)),
            _ => quoted(about),
        };
        let note = note
            .as_ref()
            .and_then(|note| match keepsake.as_imported_path(note) {
                Some((folder, _)) => folder.map(from),
                None => Some(quoted(note)),
            });
        let parts = [Some(about), note, Some(keepsake.time_in(&self.zone))];
        let parts = Vec::from_iter(parts.into_iter().flatten()).join(" · ");
        format!("#{} {parts}{}", keepsake.id, self.setback())
    }

    /// The result of a call that shows these, with `remarks` for the model.
    pub fn present(context: &Context, recalled: Vec<Self>, remarks: Vec<String>) -> Presented {
        let section = |title: &str, attached: bool| {
            let hits = recalled
                .iter()
                .filter(|hit| hit.copies.is_some() == attached);
            let lines = Vec::from_iter(hits.map(|hit| {
                let clauses = when_and_where::clauses(&hit.keepsake, &hit.circumstances, &hit.zone);
                format!("{}{clauses}{}", hit.details, hit.setback())
            }));
            (!lines.is_empty()).then(|| {
                format!(
                    "{title}\n{}",
                    fence::untrusted("keepsakes", &lines.join("\n"))
                )
            })
        };
        let sections = [
            section("These pictures are attached to your answer:", true),
            section("Notes with no picture (the file could not be read):", false),
        ];
        let (mut attachments, mut seen) = (Vec::new(), Vec::new());
        for hit in recalled.iter().filter(|hit| !hit.for_model().is_empty()) {
            let Keepsake {
                id, width, height, ..
            } = hit.keepsake;
            if seen.is_empty() {
                SeenPicture::set_latest(context, Some(SeenPicture::Kept(id)));
            }
            context.note_seen_by_model(id);
            seen.push(format!("#{id}"));
            let shrunk = captions::shrinkage((width, height), hit.for_model()[0].width());
            let caption = [format!("Kept picture #{id}:")].into_iter().chain(shrunk);
            attachments.push(Part::Text(Vec::from_iter(caption).join(" ")));
            attachments.extend(hit.for_model().iter().cloned().map(Part::Image));
        }
        Presented {
            for_model: paragraphs(sections.into_iter().flatten().chain(remarks)),
            attachments,
            picture_used: (!seen.is_empty()).then(|| format!("kept picture {}", seen.join(", "))),
            exposure: Exposure::of_kept_pictures(context.caller),
            recalled,
            ..Presented::default()
        }
    }

    pub fn upload(&self) -> Option<&Upload> {
        self.copies.as_ref()?.upload.as_ref()
    }

    pub fn hide_from_model(&mut self) {
        if let Some(copies) = &mut self.copies {
            copies.for_model.clear();
        }
    }

    fn setback(&self) -> String {
        let clause = |error| format!(" · its picture {error}");
        let unread = self.copies.as_ref().and_then(|it| it.unread_pages.as_ref());
        let unread = unread.map(|sentence| format!(" · {sentence}"));
        self.setback
            .as_ref()
            .map(clause)
            .or(unread)
            .unwrap_or_default()
    }

    pub fn for_model(&self) -> &[model::Image] {
        self.copies.as_ref().map_or(&[], |copies| &copies.for_model)
    }
}

/// A save as the model reads it, with about `characters` of the text in its picture.
pub fn details(
    keepsake: &Keepsake,
    printed: Option<&str>,
    query: &str,
    characters: usize,
    zone: &TimeZone,
) -> String {
    let description = &keepsake.description;
    let printed = printed.map(|text| excerpt(text, query, characters));
    let fields = [
        ("about", Some(&description.about)),
        ("note", description.note.as_ref()),
        ("kind", description.kind.as_ref()),
        (
            "text in it",
            printed.as_ref().filter(|text| !text.is_empty()),
        ),
    ];
    let fields = fields
        .into_iter()
        .filter_map(|(label, value)| Some(format!("; {label}: {}", one_line(value?))));
    format!(
        "#{}, from {}{}",
        keepsake.id,
        keepsake.time_in(zone),
        String::from_iter(fields)
    )
}

/// Only the best hit is worth the tokens of being shown in pages.
async fn copies(
    context: &Context,
    keepsake: &Keepsake,
    is_best: bool,
    bytes: usize,
) -> anyhow::Result<Copies> {
    let _slot = decoding::file_slot().await;
    let original = tokio::fs::read(&keepsake.path).await?;
    let (model_sees, has_room) = (context.model_sees(), context.model_has_room());
    let wants_upload = context.caller.conversation != Conversation::Terminal;
    // Anyone else gets a fresh copy, since the original's EXIF may say where it was taken.
    let may_have_original = wants_upload && context.caller.owner_in_private().is_ok();
    let as_it_is = picture::extension_in_discord(&original)
        .filter(|_| may_have_original && original.len() <= bytes);

    let shown = picture::shown(
        &original,
        model_sees.then_some(if has_room { Fit::MODEL } else { Fit::GLANCE }),
        model_sees && has_room && is_best,
        (wants_upload && as_it_is.is_none()).then_some(bytes),
    );
    let shown = shown.await?;
    let upload = match as_it_is {
        Some(extension) => Some((extension, original)),
        None => shown.for_posting.map(|jpeg| ("jpg", jpeg.bytes)),
    };
    Ok(Copies {
        unread_pages: shown.unread_pages,
        for_model: shown.for_model.iter().map(Jpeg::for_model).collect(),
        upload: upload.map(|(extension, bytes)| Upload {
            name: format!("kept-{}.{extension}", keepsake.id),
            bytes,
        }),
    })
}
