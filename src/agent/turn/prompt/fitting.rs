//! Makes a prompt fit the model's context. What matters least gives way first, and the question and
//! its picture give way last. The model finds a note in the place of whatever went.

use super::{Prompt, parts_in};
use crate::{
    base::{fence, text::counted},
    engines::{
        model::{Capabilities, Message, Part, estimate_tokens, message_tokens},
        picture::shrunk,
    },
};

/// The braces and field names that a chat template puts around each tool.
const TOOL_FRAME_BYTES: usize = 40;
/// A cut text keeps this much, which tells how a call ended and gives its first finding.
const LEAST_TEXT_BYTES: usize = 400;
/// A text is cut by thirds until the prompt fits, since its tokens vary with what it holds.
const KEPT_THIRDS: usize = 2;

const NO_ROOM_FOR_TALK: &str = "(The talk above this message did not fit, so you cannot see it.)";
const NO_ROOM_FOR_MEMORY: &str = "(What you remember of this person did not fit here.)";
const NO_ROOM_FOR_PICTURE: &str = "(A picture did not fit here.)";
const NO_ROOM_FOR_TOOLS: &str = "(Your tools did not fit, so you can call none.)";
const CUT: &str = "\n(The rest did not fit your context.)";

/// A prompt while it is being made smaller.
pub struct Fitted {
    pub prompt: Prompt,
    model: Capabilities,
    room: u32,
    turns_left_out: usize,
    /// How many of the message's own pictures went, counted from its last.
    pub shared_left_out: usize,
    pictures_left_out: usize,
    others_left_out: Vec<&'static str>,
    has_shrunk_pictures: bool,
}

impl Prompt {
    /// Her own English takes nearly four bytes a token. The estimate for any text would count half as
    /// much again, and leave a small context no history.
    fn own_tokens(bytes: usize) -> u32 {
        bytes as u32 * 3 / 11
    }

    pub(super) fn tool_tokens(&self) -> u32 {
        let tools = self.tools.iter().map(|tool| {
            TOOL_FRAME_BYTES + tool.description.len() + tool.parameters.to_string().len()
        });
        Self::own_tokens(tools.sum())
    }

    pub fn tokens(&self, model: Capabilities) -> u32 {
        let own_text = Self::own_tokens(self.rules_bytes) + self.tool_tokens();
        let character = self.system.len().saturating_sub(self.rules_bytes);
        let character = &self.system[..self.system.floor_char_boundary(character)];
        let mut messages = self.messages();
        let said = messages.iter().map(message_tokens).sum::<u64>() as u32;
        let small_pictures = parts_in(&mut messages)
            .filter(|part| part.is_picture())
            .map(|part| model.least_picture_tokens.saturating_sub(part.tokens()));
        own_text + estimate_tokens(character) + said + small_pictures.sum::<u32>()
    }

    /// A copy of at most `room` tokens. `None` if the question and one picture alone take more.
    pub async fn fitted(&self, model: Capabilities, room: u32) -> Option<Fitted> {
        let fresh = || Fitted {
            prompt: self.clone(),
            model,
            room,
            turns_left_out: 0,
            shared_left_out: 0,
            pictures_left_out: 0,
            others_left_out: Vec::new(),
            has_shrunk_pictures: false,
        };
        let mut it = fresh();
        if it.excess() == 0 {
            return Some(it);
        }
        it.give_way();
        // Without the tools there may be room for much that had to go.
        if it.is_too_large() {
            it = fresh();
            it.drop_tools();
            it.give_way();
        }
        it.drop_pictures_of_results(0);
        it.shrink_pictures().await;
        (it.excess() == 0).then_some(it)
    }
}

impl Fitted {
    /// What the person is told, if anything gave way.
    pub fn notice(&self, model_name: &str) -> Option<String> {
        let counts = [
            (self.turns_left_out, "earlier turn"),
            (self.pictures_left_out, "found picture"),
        ];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0);
        let mut left_out = Vec::from_iter(counts.map(|(count, noun)| counted(count, noun)));
        left_out.extend(match self.shared_left_out {
            0 => None,
            1 => Some("your last picture".to_owned()),
            count => Some(format!("your last {count} pictures")),
        });
        left_out.extend(self.others_left_out.iter().map(|&what| what.to_owned()));
        let left_out = (!left_out.is_empty()).then(|| format!("left out {}", left_out.join(", ")));
        let shrank = self
            .has_shrunk_pictures
            .then(|| "made pictures smaller".to_owned());
        let done = Vec::from_iter(shrank.into_iter().chain(left_out)).join(" and ");
        (!done.is_empty()).then(|| format!("To fit the context of {model_name}, I {done}."))
    }

    fn give_way(&mut self) {
        self.drop_earlier_turns();
        self.drop_talk();
        // Pictures are counted at their least from here on, and are given what room is left.
        self.cut_results();
        self.drop_pictures_of_results(1);
        self.drop_memory();
        self.drop_later_pictures();
        self.cut_enclosures();
    }

    fn excess(&self) -> u32 {
        self.prompt.tokens(self.model).saturating_sub(self.room)
    }

    /// Whether it would be too large even with every picture as small as can be.
    fn is_too_large(&mut self) -> bool {
        self.excess() > self.saved_by_pictures_of(self.model.least_picture_tokens)
    }

    fn saved_by_pictures_of(&mut self, tokens: u32) -> u32 {
        let pictures = self.prompt.parts().filter(|part| part.is_picture());
        pictures.map(|it| it.tokens().saturating_sub(tokens)).sum()
    }

    fn note(&mut self, what: &'static str) {
        if !self.others_left_out.contains(&what) {
            self.others_left_out.push(what);
        }
    }

    fn drop_earlier_turns(&mut self) {
        while self.excess() > 0 && !self.prompt.history.is_empty() {
            self.prompt.history.drain(..2);
            self.prompt.present.has_earlier_turns = true;
            self.turns_left_out += 1;
        }
    }

    fn drop_talk(&mut self) {
        if self.excess() > 0 && !self.prompt.present.overheard.is_empty() {
            self.prompt.present.overheard = vec![Part::Text(NO_ROOM_FOR_TALK.to_owned())];
            self.note("the talk above");
        }
    }

    fn cut_results(&mut self) {
        while self.is_too_large() {
            let texts = self.prompt.rounds.iter_mut().flat_map(texts_of_results);
            if !texts.max_by_key(|text| text.len()).is_some_and(cut) {
                return;
            }
            self.note("part of what I found");
        }
    }

    fn cut_enclosures(&mut self) {
        while self.is_too_large() && cut(&mut self.prompt.present.enclosed) {
            self.note("part of what came with your message");
        }
    }

    /// The oldest first. The screen's picture in a first look is the question's own.
    fn drop_pictures_of_results(&mut self, kept: usize) {
        while self.is_too_large() {
            let pictures = parts_in(&mut self.prompt.rounds).filter(|part| part.is_picture());
            let mut pictures = Vec::from_iter(pictures);
            if pictures.len() <= kept {
                return;
            }
            *pictures[0] = Part::Text(NO_ROOM_FOR_PICTURE.to_owned());
            self.pictures_left_out += 1;
        }
    }

    fn drop_later_pictures(&mut self) {
        while self.is_too_large() {
            let present = &mut self.prompt.present;
            let parts = present.pictures.iter_mut().chain(&mut present.attachments);
            let pictures = (1..).zip(parts.filter(|part| part.is_picture()));
            let Some((number, last)) = pictures.skip(1).last() else {
                return;
            };
            *last = Part::Text(format!("(Picture {number} did not fit here.)"));
            self.shared_left_out += 1;
        }
    }

    fn drop_memory(&mut self) {
        if self.is_too_large() && !self.prompt.present.memory.is_empty() {
            self.prompt.present.memory = NO_ROOM_FOR_MEMORY.to_owned();
            self.note("what I remember of you");
        }
    }

    fn drop_tools(&mut self) {
        if !self.prompt.tools.is_empty() {
            self.prompt.tools.clear();
            // A server may reject calls to tools that it was not given.
            self.prompt
                .rounds
                .iter_mut()
                .for_each(Message::make_plain_talk);
            let present = &mut self.prompt.present;
            present.tools_without_room.clear();
            present
                .attachments
                .push(Part::Text(NO_ROOM_FOR_TOOLS.to_owned()));
            self.note("my tools");
        }
    }

    /// Gives every picture the same upper size, the largest that fits.
    async fn shrink_pictures(&mut self) {
        let (excess, least) = (self.excess(), self.model.least_picture_tokens);
        if excess == 0 || self.is_too_large() {
            return;
        }
        let pictures = self.prompt.parts().filter(|part| part.is_picture());
        let largest = pictures.map(|it| it.tokens()).max().unwrap_or(least);
        let mut sizes = (least..largest).rev();
        let size = sizes.find(|&size| self.saved_by_pictures_of(size) >= excess);
        for part in Vec::from_iter(self.prompt.parts()) {
            let Part::Image(image) = part else { continue };
            match shrunk(image, size.unwrap_or(least)).await {
                Ok(smaller) => *image = smaller,
                Err(_) => {
                    *part = Part::Text(NO_ROOM_FOR_PICTURE.to_owned());
                    self.pictures_left_out += 1;
                }
            }
        }
        self.has_shrunk_pictures = true;
    }
}

fn texts_of_results(message: &mut Message) -> Vec<&mut String> {
    fn text(part: &mut Part) -> Option<&mut String> {
        match part {
            Part::Text(text) => Some(text),
            Part::Image(_) => None,
        }
    }
    match message {
        Message::User(parts) => parts.iter_mut().filter_map(text).collect(),
        Message::ToolResults(results) => results
            .iter_mut()
            .flat_map(|it| {
                [&mut it.text]
                    .into_iter()
                    .chain(it.attachments.iter_mut().filter_map(text))
            })
            .collect(),
        Message::Assistant(_) | Message::Reply(_) => Vec::new(),
    }
}

/// `false` if it is too short to gain anything.
fn cut(text: &mut String) -> bool {
    let bytes = text.len() / 3 * KEPT_THIRDS;
    if bytes >= LEAST_TEXT_BYTES {
        *text = fence::start_of(text, bytes) + CUT;
    }
    bytes >= LEAST_TEXT_BYTES
}
