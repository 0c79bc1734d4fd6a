//! What can be told about a shared picture before the model sees it. Each part has a
//! deadline, and one that is late or off is left out.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};

use crate::{
    agent::Question,
    app::services::Services,
    base::{
        access::Caller,
        egress,
        text::{one_line, shorten},
    },
    engines::{
        inference::Patience,
        lookup::MAX_REVERSE_IMAGE_BYTES,
        picture::{self, Fit, Picture},
    },
    people::persona::Persona,
    sight::{keepsakes, labels},
};

const REVERSE_SEARCH_DEADLINE: Duration = Duration::from_secs(8);
const PRINTED_CHARACTERS: usize = 600;
const ENTITIES: &str = "entities";
const CATEGORIES: &str = "categories";
const LABELS: &str = "rough labels";

/// Lines such as "Entities: …", for the first shared picture and then the region of interest.
pub async fn gather(services: &Arc<Services>, request: &Question, persona: &Persona) -> String {
    let Some(picture) = request.shared_pictures().into_iter().next() else {
        return String::new();
    };
    // One that she herself posted may be a capture, and the screen is never uploaded.
    let may_upload = services.lookups.reverse_image_host().is_some()
        && request.is_from_a_person(&picture)
        && !is_kept(services, &picture).await;
    let subjects = [
        Some(("The picture", &picture)),
        request
            .region
            .as_ref()
            .map(|region| ("The region of interest", region)),
    ];
    let describe = async |(title, picture): (&str, &Picture)| {
        let clues = match reverse_search(services, picture, may_upload).await {
            Some(clues) => clues,
            None if needs_no_clues(services, request).await => return String::new(),
            None => local_clues(services, request.caller, picture, persona).await,
        };
        let clues = clues.into_iter().filter(|(_, items)| !items.is_empty());
        clues
            .map(|(kind, items)| format!("{title}, {kind}: {}\n", one_line(&items.join("; "))))
            .collect::<String>()
    };
    let described: Vec<_> = subjects.into_iter().flatten().map(describe).collect();
    join_all(described).await.concat().trim_end().to_owned()
}

/// The first name that [`gather`] gave for what the picture shows.
pub fn best_guess(visual_context: &str) -> Option<&str> {
    visual_context.lines().find_map(|line| {
        let (heading, items) = line.split_once(": ")?;
        let names_things = [ENTITIES, LABELS]
            .iter()
            .any(|kind| heading.ends_with(kind));
        items.split("; ").next().filter(|_| names_things)
    })
}

/// A model that sees the picture, and is told what is asked of it, would only be kept waiting.
async fn needs_no_clues(services: &Services, request: &Question) -> bool {
    match &services.model() {
        Ok(model) if !request.text().is_empty() => model.capabilities().await.vision,
        _ => false,
    }
}

/// What [`gather`] took the picture to show, without the text in it or kept pictures like it.
pub fn labels(visual_context: &str) -> String {
    let named = visual_context.lines().filter_map(|line| {
        let (heading, items) = line.split_once(": ")?;
        let mut kinds = [ENTITIES, CATEGORIES, LABELS].into_iter();
        kinds.any(|kind| heading.ends_with(kind)).then_some(items)
    });
    Vec::from_iter(named).join("; ")
}

/// She posts a kept original unmarked, so these bytes may have come from her.
async fn is_kept(services: &Services, picture: &Picture) -> bool {
    let file = format!("{}.{}", picture.hash(), picture.extension());
    let exists = tokio::fs::try_exists(services.keepsakes.folder().join(file));
    exists.await.unwrap_or(true)
}

type Clues = [(&'static str, Vec<String>); 3];

async fn reverse_search(services: &Services, picture: &Picture, may_upload: bool) -> Option<Clues> {
    let host = services
        .lookups
        .reverse_image_host()
        .filter(|_| may_upload)?;
    egress::record(
        &services.store,
        host,
        "a shared picture, for reverse-image search".to_owned(),
    )
    .await
    .ok()?;
    let mut small = picture.previews(false)[0].clone();
    if small.bytes.len() > MAX_REVERSE_IMAGE_BYTES {
        let smaller = picture::scaled_within(&small.bytes, Fit::MODEL, MAX_REVERSE_IMAGE_BYTES);
        small = smaller.await.ok()?;
    }
    let sighting = tokio::time::timeout(
        REVERSE_SEARCH_DEADLINE,
        services.lookups.reverse_image(&small.bytes),
    )
    .await
    .ok()?;
    let sighting = sighting
        .inspect_err(|failure| tracing::warn!("{failure}"))
        .ok()?;
    Some([
        (ENTITIES, sighting.entities),
        (CATEGORIES, sighting.categories),
        ("cues", sighting.cues),
    ])
}

async fn local_clues(
    services: &Arc<Services>,
    caller: Caller,
    picture: &Picture,
    persona: &Persona,
) -> Clues {
    let printed = async {
        let reader = services.ocr.reader().await.ok()?;
        // The scaled copy: reading a whole photo would add seconds to the turn.
        let text = reader.read(&picture.previews(true)[0].bytes).await.ok()?;
        (!text.trim().is_empty()).then(|| shorten(&text, PRINTED_CHARACTERS))
    };
    let likenesses = async {
        // A glance at a photo is no reason to start a download of 800 MB.
        services
            .inference
            .has_picture_weights()
            .await
            .then_some(())?;
        let vector = keepsakes::embed(
            &services.inference,
            picture.previews(false)[0].bytes.clone(),
        )
        .await
        .ok()??;
        let labels = labels::of(
            &services.store,
            &services.inference,
            persona.text("labels"),
            &vector,
        )
        .await
        .ok()?;
        Some((
            labels,
            services.keepsakes.similar(caller, vector).await.ok()?,
        ))
    };
    let (printed, likenesses) = tokio::join!(
        services.inference.wait(Patience::Brief, printed.boxed()),
        services.inference.wait(Patience::Brief, likenesses)
    );
    let (labels, similar) = likenesses.flatten().unwrap_or_default();
    let similar = similar
        .iter()
        .map(|kept| format!("#{} {}", kept.id, shorten(&kept.description.about, 120)));
    [
        (LABELS, labels),
        ("text in it", Vec::from_iter(printed.flatten())),
        ("kept pictures like it", similar.collect()),
    ]
}
