//! A keepsake made ready to show: its copies for the model and for Discord, and its lines.

use futures_util::future::join_all;

use super::Context;
use crate::{
    base::{
        access::Conversation,
        text::{local_time, one_line, quoted, shorten},
    },
    engines::{
        model,
        picture::{self, Fit, Jpeg},
    },
    sight::keepsakes::Keepsake,
};

/// How much of the text in a picture the model is told.
const PRINTED_CHARACTERS: usize = 500;

#[derive(Clone)]
pub struct Recalled {
    pub keepsake: Keepsake,
    printed: Option<String>,
    /// `None` if its file could not be read; it is then a note with no picture.
    pub copies: Option<Copies>,
}

#[derive(Clone)]
pub struct Copies {
    for_model: Vec<model::Image>,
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

impl Recalled {
    /// The caller must have been allowed to see each of these.
    pub async fn load(
        context: &Context,
        keepsakes: impl IntoIterator<Item = Keepsake>,
    ) -> Vec<Self> {
        let load = async |(rank, keepsake): (usize, Keepsake)| {
            let copies = copies(context, &keepsake, rank == 0).await;
            let copies = copies
                .inspect_err(|error| tracing::warn!("kept picture #{}: {error}", keepsake.id));
            let printed = context
                .services
                .keepsakes
                .text_in(&keepsake)
                .await
                .unwrap_or_default();
            Self {
                copies: copies.ok(),
                printed,
                keepsake,
            }
        };
        let loads: Vec<_> = keepsakes.into_iter().enumerate().map(load).collect();
        join_all(loads).await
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
            .map(|note| format!(" · {}", quoted(note)));
        format!(
            "#{id} {}{} · {}",
            quoted(&description.about),
            note.unwrap_or_default(),
            local_time(*kept_at)
        )
    }

    /// The line that the model reads.
    pub(super) fn details(&self) -> String {
        let Keepsake {
            id,
            description,
            kept_at,
            ..
        } = &self.keepsake;
        let printed = self
            .printed
            .as_deref()
            .map(|text| shorten(text, PRINTED_CHARACTERS));
        let fields = [
            ("about", Some(&description.about)),
            ("note", description.note.as_ref()),
            ("kind", description.kind.as_ref()),
            ("text in it", printed.as_ref()),
        ];
        let fields = fields
            .into_iter()
            .filter_map(|(label, value)| Some(format!("; {label}: {}", one_line(value?))));
        format!(
            "#{id}, from {}{}",
            local_time(*kept_at),
            fields.collect::<String>()
        )
    }

    pub(super) fn for_model(&self) -> &[model::Image] {
        self.copies.as_ref().map_or(&[], |copies| &copies.for_model)
    }
}

/// Only the best hit is worth the tokens of being shown in pages.
async fn copies(context: &Context, keepsake: &Keepsake, is_best: bool) -> anyhow::Result<Copies> {
    let original = tokio::fs::read(&keepsake.path).await?;
    let (id, model_sees, has_room) = (keepsake.id, context.model_sees(), context.model_has_room());
    let wants_upload = context.caller.conversation != Conversation::Terminal;
    // Anyone else gets a fresh copy, since the original's EXIF may say where it was taken.
    let may_have_original = context.caller.owner_in_private().is_ok();

    let copies = picture::with_pixels(original, move |original, decoded| {
        let mut for_model = if model_sees && has_room && is_best {
            decoded.pages_if_tall()?
        } else {
            Vec::new()
        };
        if model_sees && for_model.is_empty() {
            for_model.push(decoded.render(if has_room { Fit::MODEL } else { Fit::GLANCE })?);
        }
        let named = |extension: &str, bytes| {
            Some(Upload {
                name: format!("kept-{id}.{extension}"),
                bytes,
            })
        };
        let upload = if !wants_upload {
            None
        } else if may_have_original
            && decoded.format.shows_in_discord()
            && original.len() <= Upload::MAX_BYTES
        {
            named(decoded.format.extension(), original)
        } else {
            named("jpg", decoded.render_within(Upload::MAX_BYTES)?.bytes)
        };
        Ok(Copies {
            for_model: for_model.iter().map(Jpeg::for_model).collect(),
            upload,
        })
    });
    Ok(copies.await?)
}
