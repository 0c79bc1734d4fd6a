//! The few files of the talk above that she opens. Anyone may have posted them, so they are read
//! as a guest's are, whoever asks.

use std::time::Duration;

use serenity::all::{Attachment, MessageId};
use tokio::time::{Instant, timeout_at};

use super::attachments::Reader;
use crate::{
    agent::{File, Overheard, Question},
    base::priority::Priority,
    front_ends::discord::{
        Bot,
        messages::{
            content::{Location, Media, is_picture},
            whole_message::WholeMessage,
        },
    },
    tools::{ChannelFile, ToolError, names},
};

const NEWEST_PICTURES: usize = 2;
const LARGEST_FILE_BYTES: u32 = 25 << 20;
const LARGEST_TEXT_BYTES: u32 = 1 << 20;
/// For all the files together. The answer goes ahead without those that are late.
const PATIENCE: Duration = Duration::from_secs(8);

/// What was found, before any file is read. The lists are newest first.
#[derive(Default)]
pub struct Talk {
    pub latest: Vec<WholeMessage>,
    /// What the replied-to message in turn replies to.
    pub chain: Vec<WholeMessage>,
    pub thread_start: Option<WholeMessage>,
}

/// Opens the newest pictures, one from the reply chain or the thread's start, and the newest text
/// file. Only the model is told what could not be taken in, since the question may not be about it.
pub async fn read(
    talk: &Talk,
    replied_to: Option<MessageId>,
    has_shown_pictures: Option<MessageId>,
    reader: &Reader<'_>,
    request: &Question,
    overheard: &mut Overheard,
) {
    let is_unquoted = |it: &&WholeMessage| Some(it.id) != replied_to;
    let latest = Vec::from_iter(talk.latest.iter().filter(is_unquoted));
    let older = Vec::from_iter(
        talk.chain
            .iter()
            .chain(&talk.thread_start)
            .filter(is_unquoted),
    );
    let mut wanted = pictures(&latest, has_shown_pictures);
    wanted.truncate(NEWEST_PICTURES);
    let is_new = |it: &Media| wanted.iter().all(|known| known.location != it.location);
    let from_older = pictures(&older, has_shown_pictures)
        .into_iter()
        .find(is_new);
    wanted.extend(from_older);

    let text_file = attachments(&latest)
        .chain(attachments(&older))
        .find(|it| may_be_text(it));
    let others = attachments(&latest).filter(|it| !can_be_opened(it));
    let mut unread = Vec::from_iter(others.map(|file| file.filename.clone()));

    let has_room = overheard.reserve(request.caller.asker, wanted.len());
    let reader = reader.for_overheard().await;
    let deadline = Instant::now() + PATIENCE;
    let open = async {
        if let Some(file) = text_file {
            match timeout_at(deadline, reader.medium(&as_media(file))).await {
                Ok(File::Document { excerpt, .. }) => overheard.text_file = Some(excerpt.document),
                _ => unread.push(file.filename.clone()),
            }
        }
        for (mut media, number) in wanted.into_iter().zip(1..) {
            let name = media.name.clone();
            // Pasted pictures are all called image.png, and the model picks one by its name.
            if overheard.pictures.iter().any(|it| it.name() == name) {
                media.name = format!("{number}-{name}");
            }
            let opened = async { Some(has_room.then(|| reader.medium(&media))?.await) };
            match timeout_at(deadline, opened).await {
                Ok(Some(File::Picture(picture))) => overheard.pictures.push(picture),
                _ => unread.push(name),
            }
        }
    };
    Box::pin(Priority::Guest.scope(open)).await;
    overheard.unread_files = unread;
}

/// Opens the newest file of this name, when the model asks for it.
pub async fn open(
    bot: &Bot,
    talk: &[WholeMessage],
    name: &str,
) -> Result<Option<(ChannelFile, String)>, ToolError> {
    let mut files = Vec::new();
    for content in talk.iter().flat_map(WholeMessage::contents) {
        files.extend(
            content
                .attachments
                .iter()
                .map(|it| (as_media(it), can_be_opened(it))),
        );
        files.extend(content.media.iter().map(|it| (it.clone(), true)));
    }
    let Some(found) = names::find(&Vec::from_iter(files.iter().map(|(it, _)| &*it.name)), name)
    else {
        return Ok(None);
    };
    let (media, true) = &files[found.at] else {
        let limit = LARGEST_FILE_BYTES >> 20;
        return Err(ToolError::refused(format!(
            "from the talk above I open only pictures and documents of up to {limit} MiB; they can reply to that message"
        )));
    };
    let reader = Reader::as_a_guests(bot);
    let file = match Priority::Guest.scope(Box::pin(reader.medium(media))).await {
        File::Document { excerpt, .. } => ChannelFile::Document(excerpt.document),
        other => ChannelFile::Picture(other.into_picture().map_err(ToolError::Refused)?),
    };
    Ok(Some((file, found.remark)))
}

fn can_be_opened(file: &Attachment) -> bool {
    let kind = file.content_type.as_deref().unwrap_or_default();
    file.size <= LARGEST_FILE_BYTES && !kind.starts_with("video/") && !kind.starts_with("audio/")
}

fn as_media(file: &Attachment) -> Media {
    Media {
        name: file.filename.clone(),
        location: Location::Link(file.url.clone()),
        is_picture: is_picture(file),
        is_attachment: true,
    }
}

fn attachments<'a>(messages: &[&'a WholeMessage]) -> impl Iterator<Item = &'a Attachment> {
    let contents = messages.iter().flat_map(|it| it.contents());
    contents.flat_map(|it| &it.attachments)
}

pub fn pictures(messages: &[&WholeMessage], except: Option<MessageId>) -> Vec<Media> {
    let mut found = Vec::new();
    let messages = messages.iter().filter(|it| Some(it.id) != except);
    for content in messages.flat_map(|it| it.contents()) {
        let attached = content.attachments.iter();
        let attached = attached.filter(|it| is_picture(it) && it.size <= LARGEST_FILE_BYTES);
        found.extend(attached.map(as_media));
        found.extend(content.media.iter().filter(|it| it.is_picture).cloned());
    }
    found
}

/// Discord gives many text files no type at all, so their bytes decide.
fn may_be_text(file: &Attachment) -> bool {
    let kind = file.content_type.as_deref().unwrap_or_default();
    let others = ["image/", "video/", "audio/", "application/pdf"];
    file.size <= LARGEST_TEXT_BYTES && !others.iter().any(|other| kind.starts_with(other))
}
