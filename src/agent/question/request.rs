//! What a person asks, as any front end hands it over.

use std::sync::Arc;

use super::{
    arrival::{Address, Arrival, NamedChannel},
    file::File,
    overheard::Overheard,
    phrase,
};
use crate::{
    agent::{Event, Events, TurnError},
    base::{
        access::{Caller, ChannelId, ExchangeId, MessageId, Mode, Place},
        limits,
    },
    engines::picture::{Picture, Region},
    people::{persona::PersonaFiles, said::Said, settings::Source},
    tools::{Action, ChannelHistory, OutgoingCall, ScheduledRun},
};

#[derive(Clone)]
pub struct Question {
    pub caller: Caller,
    /// The asker's display name. It is shown to the model, and trusted for nothing.
    pub speaker: String,
    /// The asker's own words.
    text: String,
    /// The same words, message by message.
    pub lines: Vec<Said>,
    pub task: Task,
    pub files: Vec<File>,
    /// The message that each picture among `files` came on, by the picture's hash.
    attached_to: Vec<(String, MessageId)>,
    /// Messages that were replied to or forwarded.
    pub quotes: Vec<Quote>,

    /// The talk above it in a channel.
    pub overheard: Overheard,
    /// Reads further back in that channel.
    pub channel: Option<Arc<dyn ChannelHistory>>,
    /// It is a sticker or an emoji, so its picture is no request to look something up.
    pub is_gesture: bool,
    /// The part of the first picture that they are asking about.
    pub region: Option<Picture>,
    /// Overrides the conversation's mode for this turn.
    pub mode: Option<Mode>,
    /// Set if it carries out an offer.
    pub accepts: Option<AcceptedOffer>,
    /// The voice register: the answer will be spoken.
    pub is_spoken: bool,
    pub arrival: Arrival,
}

#[derive(Clone, PartialEq)]
pub enum Task {
    /// Ask the model.
    Talk,
    /// Look at the screen, and then ask the model. No source means the one in the settings.
    Look(Option<Source>),
    /// Make the lookups that an offer showed, and then ask the model.
    Send(Vec<OutgoingCall>),
    /// Ask the model what the owner scheduled earlier.
    Scheduled(ScheduledRun),
    /// Obey a phrase, a command or an offer. A guest's only phrase is "stop".
    Order(Action),
}

#[derive(Clone)]
pub struct AcceptedOffer {
    /// As the history words it.
    pub described: String,
    /// The exchange that made it, to which its writes belong.
    pub exchange: Option<ExchangeId>,
    pub has_turned_screen_on: bool,
}

#[derive(Clone)]
pub struct Quote {
    /// Where it was taken from, so that an edit or a deletion there erases it here.
    pub message: Option<(ChannelId, MessageId)>,
    /// Such as "a message from Ada".
    pub source: String,
    /// It is her own earlier message, or a forward that may be.
    pub is_hers: bool,
    /// The asker wrote it, so it may follow the turn to their DM.
    pub is_askers: bool,
    /// Discord added it to the asker's own message, so they did not point her to its links.
    pub is_preview: bool,
    pub text: String,
    pub files: Vec<File>,
}

impl Question {
    pub fn new(caller: Caller, speaker: String, text: &str) -> Self {
        Self {
            caller,
            speaker,
            text: text.trim().to_owned(),
            task: phrase_in(text, caller, ""),
            files: Vec::new(),
            attached_to: Vec::new(),
            quotes: Vec::new(),

            lines: vec![Said::typed(text)],

            overheard: Overheard::default(),
            channel: None,
            is_gesture: false,
            region: None,
            mode: None,
            accepts: None,
            is_spoken: false,
            arrival: Arrival::default(),
        }
    }

    /// Has the turn carry out `action`, whatever its words are.
    pub fn ordering(self, action: Action) -> Self {
        Self {
            task: Task::Order(action),
            ..self
        }
    }

    /// Has the turn look at the screen before the model is asked.
    pub fn looking_first(self, source: Option<Source>) -> Self {
        Self {
            task: Task::Look(source),
            ..self
        }
    }

    /// Sets the messages that the words came from. They stay an order, or no order, as they were.
    pub fn set_lines(&mut self, lines: Vec<Said>) {
        self.text = Said::joined(&lines);
        self.lines = lines;
    }

    /// Adds the files of one of its messages.
    pub fn attach(&mut self, message: MessageId, files: Vec<File>) {
        let pictures = files.iter().flat_map(File::pictures);
        self.attached_to
            .extend(pictures.map(|it| (it.hash().to_owned(), message)));
        self.files.extend(files);
    }

    /// `None` for a picture from a command or the terminal.
    pub fn message_with(&self, picture: &Picture) -> Option<MessageId> {
        let mut all = self.attached_to.iter();
        all.find(|(hash, _)| hash == picture.hash()).map(|it| it.1)
    }

    /// An order or a task teaches nothing, and an offer's question was queued for write-back the first time.
    pub fn is_news(&self) -> bool {
        self.order().is_none() && self.accepts.is_none() && self.scheduled().is_none()
    }

    pub fn scheduled(&self) -> Option<ScheduledRun> {
        match self.task {
            Task::Scheduled(run) => Some(run),
            _ => None,
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = MessageId> {
        self.lines.iter().filter_map(|line| line.message)
    }

    /// Whether it asks her to drop the answer under way.
    pub fn calls_off(&self) -> bool {
        self.order() == Some(&Action::Stop)
            || (self.scheduled().is_none() && phrase::calls_off(&self.text))
    }

    /// Tries the phrases again with the name that the owner gave her, which is read from a file.
    pub fn match_phrase(&mut self, persona: &PersonaFiles) {
        if self.task == Task::Talk
            && !self.is_a_follow_up()
            && self.accepts.is_none()
            && self.caller.owner().is_ok()
            && phrase::has_a_topic(&self.text)
        {
            self.task = phrase_in(&self.text, self.caller, &persona.name());
        }
    }

    /// The same words as a follow-up, in which no fixed phrase counts.
    pub fn as_a_follow_up(&self) -> Self {
        let mut question = self.clone();
        (question.task, question.arrival.address) = (Task::Talk, Address::FollowUp);
        question
    }

    pub fn is_a_follow_up(&self) -> bool {
        self.arrival.address == Address::FollowUp
    }

    /// The channel that the owner asked in, if they are answered in private.
    pub fn moved_from(&self) -> Option<&NamedChannel> {
        self.arrival
            .asked_in
            .as_ref()
            .filter(|_| self.caller.owner_in_private().is_ok())
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The fixed phrase that it is, which no model will read.
    pub fn order(&self) -> Option<&Action> {
        match &self.task {
            Task::Order(action) => Some(action),
            Task::Talk | Task::Scheduled(_) | Task::Look(_) | Task::Send(_) => None,
        }
    }

    /// The words of a voice message stand as if they had been typed.
    pub fn set_spoken_words(&mut self, message: MessageId, words: &str, persona: &PersonaFiles) {
        self.set_lines(vec![Said::in_message(message, words)]);
        self.task = Task::Talk;
        self.match_phrase(persona);
        self.is_spoken = true;
    }

    /// `None` in the terminal.
    pub fn caller_in_dm(&self) -> Option<Caller> {
        Some(Caller::in_private(
            self.caller.asker,
            self.arrival.account?,
            None,
        ))
    }

    /// The same words and files in another place, with nothing that anyone else wrote.
    pub fn moved_to(&self, caller: Caller) -> Self {
        let (quotes, left): (Vec<_>, Vec<_>) = self
            .quotes
            .iter()
            .cloned()
            .partition(|quote| quote.is_askers);
        let mut left = left.iter().flat_map(|quote| &quote.files);
        let left = left.any(|file| matches!(file, File::Picture(_))).then(|| {
            File::Unread(
                "Someone else's picture stayed in the channel. Ask about it there.".to_owned(),
            )
        });
        Self {
            caller,
            quotes,
            files: self.files.iter().cloned().chain(left).collect(),
            overheard: Overheard::default(),
            channel: None,
            arrival: Arrival {
                id: self.arrival.id,
                channel: self.arrival.channel,
                written_at: self.arrival.written_at,
                asked_in: self.arrival.asked_in.clone(),
                ..Arrival::default()
            },
            ..self.clone()
        }
    }

    /// Narrows the question to a part of the first picture.
    pub async fn focus_on(&mut self, region: Region) -> anyhow::Result<()> {
        let picture = self.shared_pictures().into_iter().next();
        let picture = picture.ok_or_else(|| {
            anyhow::anyhow!("a region needs a readable picture to lie in; attach one")
        })?;
        self.region = Some(picture.region(region).await?);
        Ok(())
    }

    /// Where the asker's own photo was taken. In a shared place the results would give that away.
    pub fn own_photo_location(&self) -> Option<(f64, f64)> {
        match (self.files.first(), self.caller.place()) {
            (Some(File::Picture(photo)), Place::Private) => photo.location(),
            _ => None,
        }
    }

    /// As opposed to one that she herself once showed.
    pub fn is_from_a_person(&self, picture: &Picture) -> bool {
        let mut hers = self
            .quotes
            .iter()
            .filter(|quote| quote.is_hers)
            .flat_map(|quote| &quote.files);
        !picture.has_her_mark()
            && !hers
                .any(|file| matches!(file, File::Picture(shown) if shown.hash() == picture.hash()))
    }

    /// `Some(true)` if the message is the order to turn screen pictures on, `Some(false)` for off.
    pub fn screen_switch(&self) -> Option<bool> {
        match self.task {
            Task::Order(Action::ScreenPictures(on)) => Some(on),
            _ => None,
        }
    }

    /// Whether it tells her to stop looking, which holds from the moment that it arrives.
    pub fn stops_looking(&self) -> bool {
        match self.order() {
            Some(action) => *action == Action::ScreenPictures(false),
            None => {
                self.caller.owner().is_ok()
                    && self.accepts.is_none()
                    && !self.is_a_follow_up()
                    && phrase::stops_looking(&self.text)
            }
        }
    }

    /// Whether it says "stop watching", and orders nothing more about the screen.
    pub fn stops_only_watching(&self) -> bool {
        self.stops_looking() && phrase::stops_only_watching(&self.text)
    }

    /// The same question, less what it had taken from these other messages.
    pub fn without(&self, changed: &[MessageId]) -> Self {
        let mut question = self.clone();
        question
            .quotes
            .retain(|quote| quote.message.is_none_or(|(_, id)| !changed.contains(&id)));
        if question.quotes.len() < self.quotes.len() {
            let note = "A message that this one points to has just been edited or deleted.";
            question.files.push(File::Unread(note.to_owned()));
        }
        question.overheard.leave_out(changed);
        question
    }

    /// Whether it comes with a file's text, or with a message that neither the asker nor she wrote.
    pub fn has_writing(&self) -> bool {
        self.all_files()
            .any(|it| matches!(it, File::Document { .. } | File::Text { .. }))
            || self
                .quotes
                .iter()
                .any(|it| it.is_preview || !(it.is_askers || it.is_hers))
    }

    pub fn all_files(&self) -> impl Iterator<Item = &File> {
        self.files
            .iter()
            .chain(self.quotes.iter().flat_map(|quote| &quote.files))
    }

    /// The pictures on this message, then those on the messages that it quotes.
    pub fn shared_pictures(&self) -> Vec<Picture> {
        self.all_files().flat_map(File::pictures).collect()
    }

    /// The pictures on this message, or else on the first message with any that it quotes.
    pub fn meant_pictures(&self) -> Vec<Picture> {
        let pictures_in = |files: &Vec<File>| {
            let pictures = files.iter().filter(|file| matches!(file, File::Picture(_)));
            Vec::from_iter(pictures.flat_map(File::pictures))
        };
        let messages = [&self.files]
            .into_iter()
            .chain(self.quotes.iter().map(|it| &it.files));
        messages
            .map(pictures_in)
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    /// The size of the scaled copies that this turn holds.
    pub fn preview_bytes(&self) -> usize {
        let pictures = self
            .shared_pictures()
            .into_iter()
            .chain(self.region.clone());
        let bytes = |picture: Picture| {
            picture
                .previews(true)
                .iter()
                .map(|it| it.bytes.len())
                .sum::<usize>()
        };
        pictures.map(bytes).sum()
    }

    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.all_files().filter_map(|file| match file {
            File::Unread(problem) => Some(problem.as_str()),
            _ => None,
        })
    }

    pub fn check_picture_count(count: usize) -> Result<(), TurnError> {
        match limits::PICTURES_A_MESSAGE {
            limit if count > limit => Err(TurnError::Plainly(format!(
                "a message may have {limit} pictures, and this has {count}; send them in several"
            ))),
            _ => Ok(()),
        }
    }

    /// Reports unread files, and stops if they were all that there was.
    pub fn check(&self, events: &Events) -> Result<(), TurnError> {
        if self.text.len() > limits::MESSAGE_BYTES {
            let limit = limits::MESSAGE_BYTES >> 20;
            return Err(TurnError::Plainly(format!(
                "the message is over {limit} MiB; shorten it"
            )));
        }
        Self::check_picture_count(self.shared_pictures().len())?;
        let problems: Vec<_> = self.problems().collect();
        let has_words =
            !self.text.is_empty() || self.quotes.iter().any(|quote| !quote.text.is_empty());
        if !problems.is_empty() && !has_words && problems.len() == self.all_files().count() {
            return Err(TurnError::Plainly(problems.join(" ")));
        }
        let pictures = self.shared_pictures();
        let unread_pages = pictures.iter().filter_map(Picture::unread_pages);
        for notice in problems.into_iter().map(str::to_owned).chain(unread_pages) {
            events.send(Event::Notice(notice));
        }
        Ok(())
    }
}

fn phrase_in(text: &str, caller: Caller, name: &str) -> Task {
    let order = match caller.owner() {
        Ok(_) => phrase::parse(text, name),
        Err(_) => phrase::is_a_stop(text, name).then_some(Action::Stop),
    };
    order.map_or(Task::Talk, Task::Order)
}
