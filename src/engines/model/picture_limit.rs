//! Fits a request to a server that takes only so many pictures.

use super::{Message, Part};

const LEFT_OUT: &str =
    "(A picture was left out here, since this server takes no more in one request.)";

/// A copy without its `count` oldest pictures. The newest is what the model last asked to see.
pub(super) fn without_oldest_pictures(messages: &[Message], count: usize) -> Vec<Message> {
    let mut messages = messages.to_vec();
    let parts = messages.iter_mut().flat_map(Message::parts_mut);
    for picture in parts.filter(|part| part.is_picture()).take(count) {
        *picture = Part::Text(LEFT_OUT.to_owned());
    }
    messages
}
