//! Frames of a shared video: a closer run for `read_file`, and one for `remember_image` to keep.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{
    base::text::{quoted, regex},
    engines::{
        document::Document,
        media::{Clip, MediaError, Moment},
        picture::Picture,
    },
    tools::{Context, ToolError},
};

const RUN_FRAMES: u32 = 8;
const RUN_FRAMES_IN_SMALL_CONTEXT: u32 = 3;

/// It fits "a.mp4 at 0:12.5", "a.mp4, 12s" and "a.mp4#t=12".
static TIME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:,?\s+at\s|\s*@|,|#t=)\s*(\d[\d:.]*s?)$"));

/// The frames that `part` asks for, such as "0:10-0:14". `None` unless it is a time in a video.
pub async fn run(
    context: &Context,
    document: &Document,
    part: &str,
) -> Result<Option<Vec<Picture>>, ToolError> {
    // The parts of a long transcript are asked for as "part 2".
    let is_a_time = !part.is_empty() && !part.to_lowercase().contains("part");
    let Some(key) = document.contents().clip.filter(|_| is_a_time) else {
        return Ok(None);
    };
    let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
    let span = Moment::parse(first).zip(Moment::parse(last));
    let Some((first, last)) = span.filter(|(first, last)| first <= last) else {
        return Err(ToolError::refused(format!(
            "{} is not a time; give one such as 0:12, or a span such as 0:10-0:14",
            quoted(part)
        )));
    };
    context.require_sight()?;
    let most = match context.model_has_room() {
        true => RUN_FRAMES,
        false => RUN_FRAMES_IN_SMALL_CONTEXT,
    };
    let frames = async { Clip::held(key)?.run(first, last, most).await }.await;
    frames.map(Some).map_err(|error| refusal(document, &error))
}

/// The video's name in a frame's, and the time. Any other name comes back whole.
pub fn split(source: &str) -> (&str, Option<Moment>) {
    let found = TIME.captures(source);
    match found.and_then(|it| Some((it.get(0)?.start(), Moment::parse(&it[1])?))) {
        Some((end, moment)) => (&source[..end], Some(moment)),
        None => (source, None),
    }
}

/// One frame at its full size. `None` unless `document` is a video.
pub async fn to_keep(
    document: &Document,
    moment: Option<Moment>,
) -> Result<Option<Picture>, ToolError> {
    let Some(key) = document.contents().clip else {
        return Ok(None);
    };
    let moment = moment.ok_or_else(|| name_one(document))?;
    let frames = async { Clip::held(key)?.run(moment, moment, 1).await }.await;
    Ok(frames.map_err(|error| refusal(document, &error))?.pop())
}

/// The first video on this message.
pub fn on_message(context: &Context) -> Option<Document> {
    let shelf = context.shelf();
    let mut documents = shelf.documents.iter();
    documents.find(|it| it.contents().clip.is_some()).cloned()
}

pub fn name_one(video: &Document) -> ToolError {
    ToolError::refused(format!(
        "only a frame of a video can be kept; name it, as in {}",
        quoted(&format!("{} at 0:01", video.name()))
    ))
}

fn refusal(video: &Document, error: &MediaError) -> ToolError {
    ToolError::refused(format!("{} {error}", quoted(video.name())))
}
