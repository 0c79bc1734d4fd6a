//! The message that is being answered, in the pieces that a small context may have to do without.

use std::collections::HashSet;

use super::{Background, DISPLAY_NAME, GAME_STATE, KEPT, LIBRARY, has_room};
use crate::{
    agent::{File, Question},
    base::{access::Place, fence, text::paragraphs},
    engines::model::{Capabilities, Part},
    people::persona::Persona,
};

const SAME_NAMES: &str =
    "(Some of these share a name. To a tool, the second is \"name (2)\", and so on.)";
const EARLIER_TURNS: &str = "(This conversation has earlier turns that did not fit here. Say so if the answer needs them and no tool finds them.)";
const ONLY_A_STICKER: &str = "(They sent just this sticker. Answer as you would in a chat.)";
const A_TASK: &str = " They scheduled this message as a task, and its time has come: do it now. You can only read and look things up.";
/// It stands outside the fence, since the model is told to take no instruction from within one.
const HOW_TO_SEE_KEPT: &str = "(You have not seen those pictures. To show one, call recall_image.)";
pub const UNSEEN: &str = "(A picture stands here, but you cannot see pictures.)";

#[derive(Clone)]
pub struct Present {
    /// The talk above it.
    pub overheard: Vec<Part>,
    pub has_earlier_turns: bool,
    pub tools_without_room: Vec<&'static str>,
    situation: String,
    pub memory: String,
    /// Quoted messages, files, guesses about the pictures, and the last list of kept ones.
    pub enclosed: String,
    pub pictures: Vec<Part>,
    words: String,
    pub attachments: Vec<Part>,
}

impl Present {
    pub fn new(
        request: &Question,
        background: &Background,
        attachments: Vec<Part>,
        persona: &Persona,
        model: Capabilities,
    ) -> Self {
        let shared = request.shared_pictures();
        let words = match request.text() {
            "" if request.is_gesture => ONLY_A_STICKER.to_owned(),
            "" if shared.is_empty() => persona.text("only-a-mention").to_owned(),
            "" => persona.text("only-a-picture").to_owned(),
            text => fence::defuse(text),
        };
        let how_it_came = match request.moved_from() {
            Some(_) => persona.text("moved"),
            None if request.is_a_follow_up() => persona.text("follow-up"),
            None => "",
        };
        let earlier_writes = match background.earlier_writes.as_str() {
            "" => String::new(),
            list => format!("{}\n{list}", persona.text("earlier-writes")),
        };
        let clues = match background.visual_context.as_str() {
            "" => String::new(),
            clues => fence::untrusted("visual context: guesses by other programs", clues),
        };
        let pages = shared
            .iter()
            .flat_map(|picture| picture.pages_for_model(has_room(model) && shared.len() == 1));
        let mut pictures = Vec::from_iter(pages.map(|page| match model.vision {
            true => Part::Image(page.for_model()),
            false => Part::Text(UNSEEN.to_owned()),
        }));
        if let Some(region) = request.region.as_ref().filter(|_| model.vision) {
            pictures.extend([
                Part::Text(persona.text("region-caption").to_owned()),
                Part::Image(region.previews(false)[0].for_model()),
            ]);
        }
        Self {
            overheard: Vec::new(),
            has_earlier_turns: false,
            tools_without_room: Vec::new(),
            situation: paragraphs([
                situation(request, background),
                how_it_came.to_owned(),
                earlier_writes,
            ]),
            memory: background.understanding.block(persona.text("memory/note")),
            enclosed: paragraphs([
                enclosures(request),
                clues,
                background.listed_pictures.clone(),
            ]),
            pictures,
            words,
            attachments,
        }
    }

    pub fn parts(&self) -> Vec<Part> {
        let earlier = self.has_earlier_turns.then(|| EARLIER_TURNS.to_owned());
        let tools = (!self.tools_without_room.is_empty()).then(|| {
            let names = self.tools_without_room.join(", ");
            format!(
                "(Your context is too small for these tools; say so if one is needed: {names}.)"
            )
        });
        let known = [&self.situation, &self.memory, &self.enclosed].map(String::clone);
        let before = paragraphs(earlier.into_iter().chain(tools).chain(known));
        let words = self.words.clone();
        let own = match &self.pictures[..] {
            [] => vec![Part::Text(paragraphs([before, words]))],
            pictures => [&[Part::Text(before)], pictures, &[Part::Text(words)]].concat(),
        };
        [&self.overheard[..], &own, &self.attachments].concat()
    }
}

/// In plain words: a small model copies a tagged block where it should call a tool.
fn situation(request: &Question, background: &Background) -> String {
    let caller = request.caller;
    let time = background.clock.now.strftime(match background.clock.zone {
        Some(_) => "%A %Y-%m-%d %H:%M in their zone, %Q",
        None => "%A %Y-%m-%d %H:%M",
    });
    let task = request.scheduled().map_or("", |_| A_TASK);
    let speaker = if caller.owner().is_ok() {
        "Your owner"
    } else {
        "A guest"
    };
    let place = match (caller.place(), caller.at_work(background.mode)) {
        (Place::Shared, _) => "in a channel that others can read",
        (Place::Private, None) => "in private",
        (Place::Private, Some(_)) => "in private, in work mode",
    };
    let facts = [
        (DISPLAY_NAME, request.speaker.clone()),
        (GAME_STATE, background.game_state.clone()),
        (LIBRARY, background.library_names.join("\n")),
    ];
    let facts = facts
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(source, text)| fence::untrusted(source, text));
    let kept = Some(&background.kept_pictures)
        .filter(|it| !it.is_empty())
        .map(|it| format!("{}\n{HOW_TO_SEE_KEPT}", fence::untrusted(KEPT, it)));
    let register = match request.is_spoken {
        true => " Your answer will be read aloud: keep it short, with no lists or links.",
        false => "",
    };
    paragraphs(
        [format!(
            "(Situation: {time}. {speaker} speaks, {place}.{register}{task})"
        )]
        .into_iter()
        .chain(facts)
        .chain(kept),
    )
}

/// The quoted messages and the files, fenced. Pictures are only named here.
pub fn enclosures(request: &Question) -> String {
    let quotes = request.quotes.iter().filter(|quote| !quote.text.is_empty());
    let quotes = quotes.map(|quote| fence::untrusted(&quote.source, &quote.text));
    let files = request.all_files().map(File::describe);
    let pictures = request.shared_pictures();
    let animations = pictures.iter().filter_map(|it| it.animation_caption());
    let names = HashSet::<&str>::from_iter(pictures.iter().map(|it| it.name()));
    let same_names = (names.len() < pictures.len()).then(|| SAME_NAMES.to_owned());
    paragraphs(quotes.chain(files).chain(animations).chain(same_names))
}
