//! What a chat carries from turn to turn, however it is drawn.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{
    courier::{Inbox, TerminalCourier},
    questions::{Questions, Reply},
};
use crate::{
    agent::{Acceptance, Agent, Arrival, Event, File, Question},
    app::services::Services,
    base::{access::identity::terminal_caller, text::sentence},
    front_ends::{
        sound::{Heard, PushToTalk, Recording, Sound},
        turn::{Ending, Turn},
    },
};

pub struct Chat {
    pub services: Arc<Services>,
    pub agent: Arc<Agent>,
    /// What she sends unasked.
    pub inbox: Inbox,
    pub questions: Questions,
    /// They go with the next message.
    pub attached: Vec<File>,
    pub sound: Sound,
    pub push_to_talk: PushToTalk,
    /// `--voice`: she speaks every answer, and an empty line starts a recording.
    pub has_voice: bool,
    /// The model has been caught reasoning in its text, whatever its server says of it.
    has_thought_aloud: bool,
}

impl Chat {
    pub fn new(services: &Arc<Services>) -> Self {
        let (courier, inbox) = TerminalCourier::with_inbox();
        Self {
            services: services.clone(),
            agent: Agent::new(services, Some(Box::new(courier))),
            inbox,
            questions: Questions::default(),
            attached: Vec::new(),
            sound: Sound::new(services),
            push_to_talk: PushToTalk::off(),
            has_voice: false,
            has_thought_aloud: false,
        }
    }

    /// Starts by saying nothing, which finds out whether there are speakers.
    pub async fn turn_voice_on(&mut self) {
        self.has_voice = true;
        self.sound.start_speaking().await;
        self.sound.end_with([]);
    }

    pub async fn record(&mut self) -> Result<Recording> {
        // She would hear herself.
        self.sound.hush();
        Recording::start(&self.services.capture_worker, self.services.voice.listen()).await
    }

    fn request(&mut self, text: &str) -> Question {
        super::request(text, std::mem::take(&mut self.attached))
    }

    /// What a line is, now that questions may be open. `None` if it declines them.
    pub async fn read(&mut self, text: &str) -> Result<Option<Question>> {
        match self.questions.read(text) {
            None => Ok(Some(self.request(text))),
            Some(Reply::Declines) => Ok(None),
            Some(Reply::Unclear) => bail!("several questions are open; give the number of one"),
            Some(Reply::Accepts(id)) => {
                let offer = self.agent.take_offer(id, terminal_caller().asker).await?;
                Ok(
                    match self.agent.carry_out(offer, Arrival::default()).await? {
                        Acceptance::Ask(question) => Some(*question),
                        Acceptance::Done(_) => None,
                    },
                )
            }
        }
    }

    /// As [`Self::read`], for what was said with the talk key. Its answer or its error is spoken.
    pub async fn read_heard(&mut self, Heard { words, speech }: Heard) -> Result<Option<Question>> {
        self.sound.speak_through(speech);
        let read = async { self.read(&words?).await }.await;
        let mut read = read.map(|question| question.filter(|it| !self.sound.has_obeyed(it)));
        match &mut read {
            Ok(Some(question)) => question.is_spoken = true,
            Ok(None) => self.sound.end_with([]),
            Err(error) => self.sound.end_with([&sentence(&error.to_string())]),
        }
        read
    }

    pub async fn start_turn(&mut self, mut request: Question) -> Turn {
        if !request.is_spoken {
            self.sound.hush();
            request.is_spoken = self.has_voice && self.sound.start_speaking().await;
        }
        Turn::start(&self.agent, request, self.has_thought_aloud)
    }

    pub fn follow(&mut self, turn: &Turn, event: &Event) {
        self.has_thought_aloud |= turn.just_took_back;
        self.sound.follow(turn, event);
    }

    pub async fn end_turn(&mut self, turn: &mut Turn) -> Ending {
        let ending = turn.end().await;
        self.sound.finish(turn, &ending);
        ending
    }
}
