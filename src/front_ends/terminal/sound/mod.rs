//! `chat --voice`: she speaks through the speakers, and listens through the microphone.

mod device;
mod recording;
mod speech;

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

pub use recording::Recording;

use super::turn::Turn;
use crate::{agent::Event, app::services::Services, engines::voice::Sentences};
use speech::{Silenced, Speech};

pub struct Sound {
    services: Arc<Services>,
    worker: PathBuf,
    has_speakers: bool,
    /// As SOUL.md named it when the turn began.
    voice_name: Option<String>,
    speech: Option<Speech>,
    sentences: Sentences,
    /// Why the last turn went unspoken. The same reason is not given twice running.
    last_problem: Option<String>,
}

impl Sound {
    /// Starts by saying nothing, which finds out whether there are speakers.
    pub async fn start(services: &Arc<Services>, worker: PathBuf) -> Self {
        let mut sound = Self {
            services: services.clone(),
            worker,
            has_speakers: true,
            voice_name: None,
            speech: None,
            sentences: Sentences::default(),
            last_problem: None,
        };
        sound.start_speaking().await;
        sound.speech.iter_mut().for_each(Speech::close);
        sound
    }

    /// Cuts off what she was saying, and gets ready while the model thinks. `false` if she cannot.
    pub async fn start_speaking(&mut self) -> bool {
        if self.has_speakers {
            self.voice_name = self.services.persona.soul().await.voice;
            let (voice, name) = (self.services.voice.clone(), self.voice_name.clone());
            tokio::spawn(async move { voice.warm_up(name.as_deref()).await });
            self.sentences = Sentences::default();
            self.speech = Some(self.new_speech());
        }
        self.has_speakers
    }

    pub fn follow(&mut self, turn: &Turn, event: &Event) {
        if turn.just_took_back && self.speech.as_ref().is_some_and(Speech::has_begun) {
            self.speech = Some(self.new_speech());
        }
        self.say_new_sentences(turn);
        if let (Event::Line(line), Some(speech)) = (event, &mut self.speech) {
            speech.say(line.clone());
        }
    }

    /// Notices are spoken too: "No picture was saved" must reach someone who only listens.
    pub fn finish(&mut self, turn: &Turn) {
        self.say_new_sentences(turn);
        if let Some(speech) = &mut self.speech {
            for notice in &turn.answer.notices {
                speech.say(notice.clone());
            }
            speech.close();
        }
    }

    pub fn hush(&mut self) {
        self.speech = None;
    }

    pub fn is_speaking(&self) -> bool {
        self.speech.is_some()
    }

    /// Ends when her speech does, with a line for the person if it failed. Safe to drop in a
    /// `select!`, and never ends while she is quiet.
    pub async fn until_quiet(&mut self) -> Option<String> {
        let Some(speech) = &mut self.speech else {
            return std::future::pending().await;
        };
        let silenced = speech.until_over().await.err();
        self.speech = None;
        self.has_speakers &= !matches!(silenced, Some(Silenced::Speakers(_)));
        let problem = silenced.map(|why| format!("I will answer in text, since {why}."));
        let before = std::mem::replace(&mut self.last_problem, problem.clone());
        problem.filter(|problem| Some(problem) != before.as_ref())
    }

    pub async fn record(&self) -> Result<Recording> {
        Recording::start(&self.worker, self.services.voice.clone()).await
    }

    fn new_speech(&self) -> Speech {
        let voice = self.services.voice.clone();
        Speech::start(self.worker.clone(), voice, self.voice_name.clone())
    }

    fn say_new_sentences(&mut self, turn: &Turn) {
        if let Some(speech) = &mut self.speech {
            let is_whole = turn.is_between_replies()
                || (turn.is_in_a_lull && Sentences::seems_whole(turn.sure_text()));
            for sentence in self.sentences.next_from(turn.sure_text(), is_whole) {
                speech.say(sentence);
            }
        }
    }
}
