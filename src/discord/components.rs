//! Buttons and menus. Each carries its meaning in its id, so they outlive a restart, and each
//! checks who pressed it.

use anyhow::{Context as _, Result};
use serde_json::json;
use serenity::all::{ComponentInteraction, CreateActionRow, CreateButton};

use super::{
    Bot, Visit,
    interaction::Response,
    outlet::{Extras, Outlet},
    settings_panel,
};
use crate::{access::OwnerInPrivate, picture, text, tools::Upload};

const SHARE: &str = "share";

pub fn share_buttons(keepsakes: &[i64]) -> Vec<CreateActionRow> {
    let button = |id: &i64| {
        let label = if keepsakes.len() == 1 {
            "Share here".to_owned()
        } else {
            format!("Share here: #{id}")
        };
        CreateButton::new(format!("{SHARE}:{id}")).label(label)
    };
    let buttons: Vec<_> = keepsakes.iter().map(button).collect();
    Vec::from_iter((!buttons.is_empty()).then_some(CreateActionRow::Buttons(buttons)))
}

pub async fn receive(bot: &Bot, click: &ComponentInteraction) {
    let visit = Visit::of_click(bot, click);
    let handled = async {
        let owner = visit.owner()?;
        match click.data.custom_id.split_once(':') {
            Some((SHARE, id)) => share(&visit, owner, id.parse()?).await,
            _ => settings_panel::change(&visit, owner, &click.data).await,
        }
    };
    if let Err(error) = handled.await {
        // This fails in turn if the click has had its response; the log then tells.
        if visit
            .refuse(&text::sentence(&error.to_string()))
            .await
            .is_err()
        {
            tracing::error!("a button failed: {error}");
        }
    }
}

/// Posts the picture alone: without its EXIF, and without the words that it was kept under.
async fn share(visit: &Visit<'_>, owner: OwnerInPrivate, id: i64) -> Result<()> {
    let keepsake = visit.bot.services.keepsakes.get(owner.owner(), id).await?;
    let keepsake = keepsake.context("that picture has been forgotten")?;
    let original = tokio::fs::read(&keepsake.path)
        .await
        .context("that picture's file is missing")?;
    visit.respond(Response::MessageToFollow, json!({})).await?;

    let copy = picture::with_pixels(original, |_, decoded| {
        decoded.render_within(Upload::MAX_BYTES)
    })
    .await;
    let (content, files) = match copy {
        Ok(jpeg) => (
            "-# Shared by my owner",
            vec![Upload {
                name: "shared.jpg".to_owned(),
                bytes: jpeg.bytes,
            }],
        ),
        Err(_) => (
            "That picture's file is damaged, so it was not shared.",
            Vec::new(),
        ),
    };
    let mut outlet = Outlet::new(visit.bot, visit.destination(false));
    Ok(outlet
        .show(
            &[content.to_owned()],
            &Extras {
                files,
                buttons: Vec::new(),
            },
        )
        .await?)
}
