//! `read_file`: finds words in a document of this conversation, or reads a part or a page of it.

use std::{ops::Range, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::frames;
use crate::{
    base::{
        blocking::blocking,
        fence,
        text::{counted, quoted, unquoted},
    },
    engines::{
        document::{Document, DocumentError, GuestShare},
        model::Part,
        picture::Picture,
    },
    people::{
        history::documents,
        persona::{Face, Persona},
    },
    tools::{
        Call, ChannelFile, Context, Exposure, Kind, Lines, Presented, Tool, ToolError,
        calling::{
            captions,
            channel::Purpose,
            loose::Loose,
            names::{self, Named},
        },
    },
};

/// About the length of a passage that was found, with its heading.
const PASSAGE_BYTES: usize = 400;
const MOST_NAMES_LISTED: usize = 10;
const LONGEST_SEARCH: usize = 200;

pub struct ReadFile;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    name: String,
    find: Option<String>,
    /// A number from 1. In a PDF, a page to see, or pages such as 3-9. In a video, 0:10-0:14.
    #[schemars(with = "Option<String>")]
    part: Option<Loose>,
}

/// The document of an earlier turn or of the channel that was read last.
#[derive(Default)]
struct Reopened(tokio::sync::Mutex<Option<(Location, Document)>>);

#[derive(PartialEq)]
enum Location {
    InHistory(i64),
    InChannel(String),
}

enum Wanted {
    Part(usize),
    Pages(usize, usize),
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const KIND: Kind = Kind::Read {
        status: "reading the file…",
    };
    const LINES: Lines = Lines {
        before: "Let me read on.",
        heartbeat: Some("Still reading."),
        success: "Here it is.",
        failure: "I can't find that in it.",
        starting_face: Face::Focused,
        failing_face: Face::Puzzled,
    };
    const TIMEOUT: Duration = Duration::from_secs(60);

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        Arguments { name, find, part }: Arguments,
    ) -> Result<Presented, ToolError> {
        let (document, remark) = open(context, &name, Purpose::Look).await?;
        let part_bytes = context.shelf().part_bytes();
        let time = part.as_ref().map_or("", |Loose(text)| text);
        if let Some(frames) = frames::run(context, &document, time).await? {
            let text = format!("{}, in order.{remark}", counted(frames.len(), "frame"));
            return reading(context, text, &frames);
        }
        let wanted = Wanted::parse(part, &document)?;
        let span = wanted.span(&document, part_bytes)?;
        let find = find.filter(|words| !words.trim().is_empty());
        let mut presented = match (find, wanted) {
            (Some(words), _) => {
                let found = blocking(move || search(&document, &words, span.start, part_bytes));
                reading(context, found.await?, &[])
            }
            (None, Wanted::Part(number)) => {
                let count = document.part_count(part_bytes);
                let text = fenced(&document, span);
                reading(context, format!("Part {number} of {count}.\n{text}"), &[])
            }
            (None, Wanted::Pages(first, last)) => {
                let mut text = pages(&document, span, part_bytes);
                let mut picture = None;
                if first == last && context.model_sees() {
                    match document.picture_of_page(first).await {
                        Ok(drawn) => picture = Some(drawn),
                        Err(error) => text += &format!("\nThere is no picture: the file {error}."),
                    }
                }
                reading(context, text, picture.as_slice())
            }
        }?;
        presented.for_model += &remark;
        Ok(presented)
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

impl Wanted {
    /// A bare number is a page in a PDF, and a part in anything else.
    fn parse(part: Option<Loose>, document: &Document) -> Result<Self, ToolError> {
        let written = match part {
            Some(Loose(text)) if !text.is_empty() => text.to_lowercase(),
            _ => return Ok(Self::Part(1)),
        };
        let number = |text: &str| text.trim_matches(|it: char| !it.is_ascii_digit()).parse();
        let (first, last) = written
            .split_once(['-', '–'])
            .unwrap_or((&written, &written));
        let means_pages = document.page_count() > 0 && !written.contains("part");
        match (number(first), number(last)) {
            (Ok(first), Ok(last)) if means_pages => Ok(Self::Pages(first, last)),
            (Ok(first), Ok(last)) if first == last => Ok(Self::Part(first)),
            _ => Err(ToolError::refused(format!(
                "{} is not a part; give one number, or in a PDF pages such as 3-9",
                quoted(&written)
            ))),
        }
    }

    fn span(&self, document: &Document, part_bytes: usize) -> Result<Range<usize>, ToolError> {
        let (span, all) = match *self {
            Self::Part(number) => (
                document.span_of_part(number, part_bytes),
                counted(document.part_count(part_bytes), "part"),
            ),
            Self::Pages(first, last) => (
                document.span_of_pages(first, last),
                counted(document.page_count(), "page"),
            ),
        };
        span.ok_or_else(|| ToolError::NotFound(format!("it has {all}, counted from 1")))
    }
}

/// The newest document of that name, and a remark on any older one.
pub async fn open(
    context: &Context,
    name: &str,
    purpose: Purpose,
) -> Result<(Document, String), ToolError> {
    let store = &context.services.store;
    let at_hand: Vec<_> = context.shelf().documents.clone();
    let stored = documents::list(store, context.caller.conversation).await?;
    let names = at_hand.iter().map(Document::name);
    let names = Vec::from_iter(names.chain(stored.iter().map(|it| it.name.as_str())));
    let missing = || {
        let listed = Vec::from_iter(names.iter().take(MOST_NAMES_LISTED).map(|it| quoted(it)));
        ToolError::NotFound(match &listed[..] {
            [] => "no file is at hand here, since one is kept for a day at most; ask for it again"
                .to_owned(),
            listed => format!(
                "no file of that name is at hand here; the newest are {}",
                listed.join(", ")
            ),
        })
    };
    let Some(Named { at, remark }) = names::find(&names, name) else {
        return match purpose {
            Purpose::Look => {
                let (document, remark) = from_channel(context, name).await?.ok_or_else(missing)?;
                // The model has opened it, so the question is about it, and the asker is told of the cut.
                let (mut shelf, name) = (context.shelf(), document.name().to_owned());
                if document.part_count(shelf.part_bytes()) > 1 && !shelf.cut.contains(&name) {
                    shelf.cut.push(name);
                }
                Ok((document, remark))
            }
            Purpose::Keep => Err(missing()),
        };
    };
    if let Some(document) = at_hand.get(at) {
        return Ok((document.clone(), remark));
    }
    let stored = &stored[at - at_hand.len()];
    // Calls of one step run side by side, and each would take a share of its own.
    let slot = context.slots.shared::<Reopened>();
    let mut reopened = slot.0.lock().await;
    if let Some((_, document)) = reopened
        .as_ref()
        .filter(|(key, _)| *key == Location::InHistory(stored.id))
    {
        return Ok((document.clone(), remark));
    }
    *reopened = None;
    let share = GuestShare::take(stored.bytes).map_err(|error| refusal(&stored.name, &error))?;
    let contents = documents::load(store, stored).await?.ok_or_else(missing)?;
    let document = Document::new(stored.name.clone(), contents, share);
    *reopened = Some((Location::InHistory(stored.id), document.clone()));
    Ok((document, remark))
}

/// It stays off the shelf, since what is there is stored with the turn.
async fn from_channel(
    context: &Context,
    name: &str,
) -> Result<Option<(Document, String)>, ToolError> {
    let Some(channel) = &context.channel else {
        return Ok(None);
    };
    let slot = context.slots.shared::<Reopened>();
    let (key, mut reopened) = (Location::InChannel(name.to_owned()), slot.0.lock().await);
    if let Some((_, document)) = reopened.as_ref().filter(|(known, _)| *known == key) {
        return Ok(Some((document.clone(), String::new())));
    }
    *reopened = None;
    match channel.file(name).await? {
        Some((ChannelFile::Document(document), remark)) => {
            *reopened = Some((key, document.clone()));
            Ok(Some((document, remark)))
        }
        Some((ChannelFile::Picture(_), _)) => Err(ToolError::refused(
            "that is a picture, which show_picture opens",
        )),
        None => Ok(None),
    }
}

fn search(
    document: &Document,
    words: &str,
    from: usize,
    part_bytes: usize,
) -> Result<String, ToolError> {
    if words.chars().count() > LONGEST_SEARCH {
        let reason = format!("`find` takes at most {LONGEST_SEARCH} characters; give a few words");
        return Err(ToolError::Refused(reason));
    }
    let most = part_bytes / PASSAGE_BYTES;
    let (mut passages, count) = document.find(unquoted(words), from, most + 1);
    if count == 0 {
        let unsearched = match document.scanned_pages().len() {
            0 => String::new(),
            count => format!("; {} cannot be searched", counted(count, "scanned page")),
        };
        let doubtful = match document.pages_to_see().len() - document.scanned_pages().len() {
            0 => String::new(),
            count => format!(
                "; {} may show words that its text lacks",
                counted(count, "page")
            ),
        };
        let reason =
            format!("those words are not in its text{unsearched}{doubtful}; try fewer or others");
        return Err(ToolError::NotFound(reason));
    }
    let rest = match passages.drain(most.min(passages.len())..).next() {
        Some(next) => format!(
            " Later ones are left out. The next is in \"part {}\": read that, or find from there.",
            document.part_at(next.place, part_bytes)
        ),
        None => String::new(),
    };
    let shown = passages.into_iter().map(|passage| {
        let place = match document.page_at(passage.place) {
            0 => {
                let part = document.part_at(passage.place, part_bytes);
                format!("Part {part}, line {}", passage.line)
            }
            page => format!("Page {page}"),
        };
        format!("[{place}] …{}…", &document.text()[passage.span])
    });
    let shown = Vec::from_iter(shown).join("\n\n");
    let earlier = match from {
        0 => "",
        _ => " Those before the part that you gave are left out.",
    };
    Ok(format!(
        "Found {}.{earlier}{rest}\n{}",
        counted(count, "time"),
        fence::untrusted(&source(document), &shown)
    ))
}

/// As much of some pages as two parts hold, since a dense page is longer than one.
fn pages(document: &Document, span: Range<usize>, part_bytes: usize) -> String {
    let next = document.part_at(span.start, part_bytes) + 2;
    let cut = document.span_of_part(next, part_bytes).map(|it| it.start);
    match cut.filter(|&cut| cut < span.end) {
        Some(cut) => format!(
            "{}\nIt is cut here, in page {}. \"part {next}\" reads on.",
            fenced(document, span.start..cut),
            document.page_at(cut)
        ),
        None => fenced(document, span),
    }
}

fn fenced(document: &Document, span: Range<usize>) -> String {
    fence::untrusted(&source(document), &document.text()[span])
}

fn source(document: &Document) -> String {
    format!("the file {}", document.name())
}

pub fn refusal(name: &str, error: &DocumentError) -> ToolError {
    ToolError::refused(format!("{} {error}", quoted(name)))
}

/// Text and pictures for the model, if its context still has room for them.
pub fn reading(
    context: &Context,
    for_model: String,
    pictures: &[Picture],
) -> Result<Presented, ToolError> {
    let attachments = pictures.iter().flat_map(|picture| {
        context.note_unread_pages(picture);
        let caption = captions::fenced_name("the name of the next picture", picture);
        let pages = picture.previews(context.model_has_room()).iter();
        let pages = pages.map(|page| Part::Image(page.for_model()));
        [Part::Text(caption)].into_iter().chain(pages)
    });
    let attachments: Vec<_> = attachments.collect();
    context.make_room_for(&for_model, &attachments)?;
    Ok(Presented {
        for_model,
        attachments,
        exposure: Exposure::WRITING,
        picture_used: (!pictures.is_empty()).then(|| "picture from a file or link".to_owned()),
        ..Presented::default()
    })
}
