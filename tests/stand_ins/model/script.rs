//! What a test has queued for the model to do.

use serde_json::Value;
use tokio::sync::oneshot;

const CHARACTERS_PER_EVENT: usize = 12;

pub enum Step {
    Answer(Answer),
    Fail {
        status: u16,
        retry_after: Option<u64>,
    },
    /// Gemini's 429, with its wait in seconds.
    QuotaExceeded(u64),
    ErrorEvent,
    BrokenJson,
    /// Delays the step after it.
    Wait(oneshot::Receiver<()>),
}

pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    pub stop: Option<&'static str>,
    /// What happens once this many bytes of the text are out.
    pub interruption: Option<(usize, Frame)>,
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

/// One thing that happens in a stream.
pub enum Frame {
    Event(Value),
    Raw(&'static str),
    Pause(oneshot::Receiver<()>),
    Cut,
}

impl Answer {
    pub fn saying(text: &str) -> Self {
        Self {
            text: text.into(),
            calls: Vec::new(),
            stop: None,
            interruption: None,
        }
    }

    pub fn calling(mut self, id: String, name: &str, arguments: &str) -> Self {
        self.calls.push(Call {
            id,
            name: name.into(),
            arguments: arguments.into(),
        });
        self
    }

    pub fn then_cut(mut self) -> Self {
        self.interruption = Some((self.text.len(), Frame::Cut));
        self
    }

    pub fn then_pause(mut self, released: oneshot::Receiver<()>, rest: &str) -> Self {
        self.interruption = Some((self.text.len(), Frame::Pause(released)));
        self.text.push_str(rest);
        self
    }

    /// Every reply that calls tools is signed, and must come back with its signature.
    pub fn signature(&self) -> Option<String> {
        self.calls.first().map(|call| signature_of(&call.id))
    }

    /// The text in small events, with any interruption in its place.
    pub fn text_frames(&mut self, event: impl Fn(&str) -> Value) -> Vec<Frame> {
        let (position, interruption) = self.interruption.take().unzip();
        let (before, after) = self.text.split_at(position.unwrap_or(0));
        let frames = |text| {
            pieces(text)
                .into_iter()
                .map(|piece| Frame::Event(event(&piece)))
        };
        frames(before)
            .chain(interruption)
            .chain(frames(after))
            .collect()
    }
}

pub fn signature_of(first_call_id: &str) -> String {
    format!("signed-{first_call_id}")
}

pub fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    characters
        .chunks(CHARACTERS_PER_EVENT)
        .map(String::from_iter)
        .collect()
}
