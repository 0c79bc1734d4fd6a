//! The files that the model made. Those that do not fit the answer's last message follow it.

use super::{markdown::own_sentence, outlet::Outlet};
use crate::{
    agent::Answer,
    base::text::quoted,
    tools::{SentFile, Upload},
};

/// Those that go with the answer's pictures, and those that need a message each.
pub fn divide(answer: &Answer) -> (Vec<&Upload>, Vec<&Upload>) {
    let pictures = answer.pictures.iter().filter_map(|hit| hit.upload());
    let sizes = Vec::from_iter(pictures.chain(&answer.uploads).map(|it| it.bytes.len()));
    // One place stays free for an answer that is too long for messages.
    let (mut count, mut bytes) = (sizes.len() + 1, sizes.iter().sum::<usize>());
    let attached = answer.files.iter().filter_map(|file| match file {
        SentFile::Attached(upload) => Some(upload),
        SentFile::Saved(_) => None,
    });
    attached.partition(|file| {
        (count, bytes) = (count + 1, bytes + file.bytes.len());
        count <= Upload::MOST_FILES && bytes <= Upload::MAX_ALONE
    })
}

pub async fn send_the_rest(outlet: &mut Outlet<'_>, answer: &Answer) {
    let (_, rest) = divide(answer);
    for (at, &file) in rest.iter().enumerate() {
        if let Err(refusal) = outlet.add_file(file.clone()).await {
            let notice = own_sentence(&not_taken(&rest[at..], &refusal));
            if let Err(error) = outlet.add_text(&notice).await {
                tracing::error!("an answer's files were not delivered: {error}");
            }
            return;
        }
    }
}

pub fn not_taken(files: &[&Upload], refusal: &impl std::fmt::Display) -> String {
    let names = Vec::from_iter(files.iter().map(|file| quoted(&file.name)));
    format!("Discord did not take {} ({refusal}).", names.join(", "))
}
