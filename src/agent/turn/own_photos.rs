//! Picks out the photos of a turn that write-back may learn from: those that the asker attached.

use crate::{
    agent::{File, Question},
    app::services::Services,
    base::access::MessageId,
    engines::picture::Picture,
    people::memory::{MemoryState, Photo},
};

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
            let photo = Photo {
                hash: picture.hash().to_owned(),
                labels: String::new(),
                copy: services
                    .memory_model_sees()
                    .then(|| picture.thumbnail().clone()),
            };
            photos.push((request.message_with(picture), photo));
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
