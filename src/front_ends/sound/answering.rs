//! Speaks her answers through the speakers while they are being written.

use std::sync::Arc;

use super::speech::{Silenced, Speech};
use crate::{
    agent::{Event, Question},
    app::services::Services,
    base::text::sentence,
    engines::voice::Sentences,
    front_ends::turn::{Ending, Turn},
    tools::Action,
};

pub struct Sound {
    services: Arc<Services>,
    has_speakers: bool,
    speech: Option<Speech>,
    sentences: Sentences,
    /// The latest press of the talk key cut an answer short.
    was_cut_off: bool,
    /// Why the last turn went unspoken. The same reason is not given twice running.
    last_problem: Option<String>,
}

impl Sound {
    pub fn new(services: &Arc<Services>) -> Self {
        Self {
            services: services.clone(),
            has_speakers: true,
            speech: None,
            sentences: Sentences::default(),
            was_cut_off: false,
            last_problem: None,
        }
    }

    /// Cuts off what she was saying, and gets ready while the model thinks. `false` if she cannot.
    pub async fn start_speaking(&mut self) -> bool {
        if self.has_speakers {
            self.speak_through(Speech::prepare(&self.services).await);
        }
        self.has_speakers
    }

    /// The next answer goes there.
    pub fn speak_through(&mut self, speech: Speech) {
        (self.speech, self.sentences) = (Some(speech), Sentences::default());
    }

    pub fn follow(&mut self, turn: &Turn, event: &Event) {
        if let Some(speech) = self.speech.as_mut().filter(|_| turn.just_took_back) {
            speech.take_back();
        }
        self.say_new_sentences(turn);
        if let (Event::Line(line), Some(speech)) = (event, &mut self.speech) {
            speech.say(line.clone());
        }
    }

    /// Notices, failures and offers are spoken too, since the asker may only be listening.
    pub fn finish(&mut self, turn: &Turn, ending: &Ending) {
        let failure = match ending {
            Ending::Answered => None,
            Ending::Cancelled => return self.hush(),
            Ending::Stopped(error) => Some(sentence(&error.to_string())),
        };
        self.say_new_sentences(turn);
        let offers = turn.answer.offers.iter().map(|offer| &offer.question);
        self.end_with(turn.answer.notices.iter().chain(&failure).chain(offers));
    }

    /// Says these, and nothing after them.
    pub fn end_with<'a>(&mut self, remarks: impl IntoIterator<Item = &'a String>) {
        if let Some(speech) = &mut self.speech {
            let cut = |remark: &String| Sentences::default().next_from(remark, true);
            for sentence in remarks.into_iter().flat_map(cut) {
                speech.say(sentence);
            }
            speech.close();
        }
    }

    pub fn hush(&mut self) {
        self.speech = None;
    }

    /// The talk key is down.
    pub fn cut_off(&mut self) {
        self.was_cut_off = self.speech.take().is_some();
    }

    /// Whether it is a "stop" that the press has carried out. Obeyed again, it would end a watch.
    pub fn has_obeyed(&self, question: &Question) -> bool {
        self.was_cut_off && question.order() == Some(&Action::Stop)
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
        self.has_speakers = !matches!(silenced, Some(Silenced::Speakers(_)));
        let problem = silenced.map(|why| format!("I will answer in text, since {why}."));
        let before = std::mem::replace(&mut self.last_problem, problem.clone());
        problem.filter(|problem| Some(problem) != before.as_ref())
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
