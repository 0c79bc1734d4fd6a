//! `recall_image`: finds keepsakes, and shows them to the model and to the person.

use futures_util::future::join_all;
use image::ImageFormat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Context, Kind, Miss, Presented, Tool};
use crate::{
    access::{Caller, Conversation},
    fence,
    keepsakes::Keepsake,
    model::{self, Part},
    persona::Persona,
    picture::{self, Fit},
    text,
};

pub const NONE_SAVED: &str = "I have no picture saved for that yet";
pub const EMPTY_QUERY: &str = "the query is empty; give a few words for the picture";

const MOST_PICTURES: usize = 3;

pub struct RecallImage;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct RecallArguments {
    /// A few words for what the picture shows or was kept as.
    pub query: String,
}

#[derive(Clone)]
pub struct Recalled {
    pub keepsake: Keepsake,
    /// `None` if its file could not be read; it is then a note with no picture.
    pub copies: Option<Copies>,
}

#[derive(Clone)]
pub struct Copies {
    for_model: Option<model::Image>,
    /// `None` at the terminal, which shows the original's path.
    pub upload: Option<Upload>,
}

#[derive(Clone)]
pub struct Upload {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Upload {
    /// Three of these stay under Discord's 10 MiB.
    pub const MAX_BYTES: usize = 3 << 20;
}

impl Tool for RecallImage {
    const NAME: &'static str = "recall_image";
    const KIND: Kind = Kind::Read {
        status: "finding the picture she kept…",
    };

    type Arguments = RecallArguments;
    type Output = Vec<Recalled>;

    fn is_offered(_: Caller, _: bool) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        arguments: RecallArguments,
    ) -> Result<Vec<Recalled>, Miss> {
        if arguments.query.trim().is_empty() {
            return Err(Miss::refused(EMPTY_QUERY));
        }
        let keepsakes = &context.services.keepsakes;
        let hits = keepsakes
            .search(context.caller, &arguments.query, MOST_PICTURES)
            .await?;
        if hits.is_empty() {
            return Err(Miss::NotFound(NONE_SAVED.to_owned()));
        }
        for hit in &hits {
            context.caller.may_show(hit.keepsake.audience)?;
        }
        Ok(join_all(
            hits.into_iter()
                .map(|hit| Recalled::load(context, hit.keepsake)),
        )
        .await)
    }

    fn present(recalled: Vec<Recalled>, _: &Persona) -> Presented {
        let list = |attached: bool| {
            let hits = recalled
                .iter()
                .filter(|hit| hit.copies.is_some() == attached);
            hits.map(Recalled::details).collect::<Vec<_>>().join("\n")
        };
        let sections = [
            ("These pictures are attached to your answer:", list(true)),
            (
                "Notes with no picture (the file could not be read):",
                list(false),
            ),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let sections = sections
            .map(|(title, lines)| format!("{title}\n{}", fence::untrusted("keepsakes", &lines)));

        let (mut sights, mut seen) = (Vec::new(), Vec::new());
        for hit in &recalled {
            if let Some(image) = hit
                .copies
                .as_ref()
                .and_then(|copies| copies.for_model.clone())
            {
                seen.push(format!("#{}", hit.keepsake.id));
                sights.extend([
                    Part::Text(format!("Kept picture #{}:", hit.keepsake.id)),
                    Part::Image(image),
                ]);
            }
        }
        Presented {
            for_model: sections.collect::<Vec<_>>().join("\n"),
            sights,
            picture_used: (!seen.is_empty()).then(|| format!("kept picture {}", seen.join(", "))),
            receipt: None,
            recalled,
        }
    }
}

impl Recalled {
    async fn load(context: &Context, keepsake: Keepsake) -> Self {
        let copies = copies(context, &keepsake).await;
        let copies =
            copies.inspect_err(|error| tracing::warn!("kept picture #{}: {error}", keepsake.id));
        Self {
            copies: copies.ok(),
            keepsake,
        }
    }

    /// The line that the person sees.
    pub fn line(&self) -> String {
        let Keepsake {
            id,
            description,
            kept_at,
            ..
        } = &self.keepsake;
        let note = description
            .note
            .as_deref()
            .map(|note| format!(" · {}", text::quoted(note)));
        let (about, kept_at) = (text::quoted(&description.about), text::local_time(*kept_at));
        format!("#{id} {about}{} · kept {kept_at}", note.unwrap_or_default())
    }

    fn details(&self) -> String {
        let Keepsake {
            id,
            description,
            kept_at,
            ..
        } = &self.keepsake;
        let fields = [
            ("about", Some(&description.about)),
            ("note", description.note.as_ref()),
            ("kind", description.kind.as_ref()),
        ];
        let fields = fields
            .into_iter()
            .filter_map(|(label, value)| Some(format!("; {label}: {}", text::one_line(value?))));
        format!(
            "#{id}, kept {}{}",
            text::local_time(*kept_at),
            fields.collect::<String>()
        )
    }
}

async fn copies(context: &Context, keepsake: &Keepsake) -> anyhow::Result<Copies> {
    let original = tokio::fs::read(&keepsake.path).await?;
    let model_fit = if context.model_is_cramped {
        Fit::GLANCE
    } else {
        Fit::MODEL
    };
    let model_fit = context.model_sees.then_some(model_fit);
    let wants_upload = context.caller.conversation != Conversation::Terminal;
    // Anyone else gets a fresh copy, since the original's EXIF may say where it was taken.
    let may_have_original = context.caller.owner_in_private().is_ok();
    let id = keepsake.id;

    let copies = picture::with_pixels(original, move |original, decoded| {
        let for_model = model_fit
            .map(|fit| decoded.render(fit))
            .transpose()?
            .map(|jpeg| jpeg.for_model());
        let named = |extension: &str, bytes| {
            Some(Upload {
                name: format!("kept-{id}.{extension}"),
                bytes,
            })
        };
        let shows_in_discord = matches!(
            decoded.format,
            ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Gif | ImageFormat::WebP
        );
        let upload = if !wants_upload {
            None
        } else if may_have_original && shows_in_discord && original.len() <= Upload::MAX_BYTES {
            named(decoded.format.extensions_str()[0], original)
        } else {
            named("jpg", decoded.render_within(Upload::MAX_BYTES)?.bytes)
        };
        Ok(Copies { for_model, upload })
    });
    Ok(copies.await?)
}
