//! Picks out the photos of a turn that write-back may learn from: those that the asker attached.

use crate::{
    agent::{File, Question},
    app::services::Services,
    base::access::MessageId,
    engines::picture::{self, Fit, Picture},
    people::memory::{MemoryState, Photo},
};

const COPY_BYTES: usize = 64 << 10;

/// Each with the message that it came on. Their labels are not known yet.
pub async fn gather(
    services: &Services,
    request: &Question,
    state: MemoryState,
) -> Vec<(Option<MessageId>, Photo)> {
    let mut photos = Vec::new();
    if !request.is_news() || !state.learns_from_photos() {
        return photos;
    }
    for file in &request.files {
        if let File::Picture(picture) = file
            && is_their_own(services, picture).await
        {
            photos.push((
                request.message_with(picture),
                photo(services, picture).await,
            ));
        }
    }
    photos
}

/// They may attach a copy that she posted or a capture of the screen. An animation is no photo.
async fn is_their_own(services: &Services, picture: &Picture) -> bool {
    !picture.has_her_mark()
        && picture.animation_caption().is_none()
        && !services.captures.is_one(picture).await
}

async fn photo(services: &Services, picture: &Picture) -> Photo {
    let mut copy = None;
    if services.memory_model_sees() {
        let preview = &picture.previews(false)[0].bytes;
        match picture::scaled_within(preview, Fit::SUBJECT, COPY_BYTES).await {
            Ok(small) => copy = Some(small),
            Err(error) => tracing::warn!("write-back gets no copy of a photo, which {error}"),
        }
    }
    Photo {
        hash: picture.hash().to_owned(),
        labels: String::new(),
        copy,
    }
}
