//! The owner's erasing of a picture: a keepsake by its number, or a capture by its file name.

use anyhow::{Result, ensure};

use crate::{
    app::services::Services,
    base::{
        access::{Asker, OwnerInPrivate},
        text::{one_line, quoted},
    },
    people::audit::{self, Outcome},
};

/// Returns what was erased, in words.
pub async fn forget(services: &Services, owner: OwnerInPrivate, name: &str) -> Result<String> {
    let name = name.trim();
    if let Ok(id) = name.trim_start_matches('#').parse() {
        let was_there = services.keepsakes.forget(owner.owner(), id).await?;
        ensure!(
            was_there,
            "there is no kept picture #{id}; recall shows each picture's number"
        );
        return Ok(format!("picture #{id}"));
    }
    let was_there = services.captures.forget(owner, name).await?;
    ensure!(
        was_there,
        "{} is not a kept picture's number or a capture's file name; recall shows the numbers",
        quoted(name)
    );
    let (asker, capture) = (Asker::Owner(owner.owner()), name.to_owned());
    services
        .store
        .write(move |tx| audit::record(tx, asker, "forget", &capture, Outcome::Done))
        .await?;
    services.store.scrub().await?;
    Ok(name.to_owned())
}

/// What the owner may mean by `typed`: each as the name that [`forget`] takes, and a label.
pub async fn candidates(
    services: &Services,
    owner: OwnerInPrivate,
    typed: &str,
    limit: usize,
) -> Result<Vec<(String, String)>> {
    let typed = typed.trim();
    let keepsakes = services
        .keepsakes
        .holding(owner, typed, limit as u32)
        .await?
        .into_iter();
    let keepsakes = keepsakes.map(|kept| {
        (
            kept.id.to_string(),
            format!("#{} {}", kept.id, one_line(&kept.description.about)),
        )
    });
    let captures = services.captures.names(owner).await?.into_iter();
    let captures = captures
        .filter(|name| name.contains(typed))
        .map(|name| (name.clone(), name));
    Ok(keepsakes.chain(captures).take(limit).collect())
}
