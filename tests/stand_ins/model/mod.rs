//! A scripted model server on loopback. It speaks one of the three wire formats, and rejects what
//! the real services reject. It shares no code with the client that it checks.

mod anthropic;
mod cache;
mod chat;
mod fault;
mod inspection;
mod responses;
mod script;
pub mod search;
mod second_reading;
mod server;
mod tests;

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{sync::oneshot, task::JoinHandle, time::timeout};

pub use self::inspection::Seen;
use self::{
    script::{Answer, Step},
    server::Shared,
};

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Chat,
    Responses,
    Anthropic,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// The value for `MAGPIE_MODEL_API`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
        }
    }

    fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Anthropic => "/messages",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub vision: bool,
    pub tools: bool,
    pub reasoning: bool,
    pub structured_output: bool,
    /// In tokens, at four bytes of text or 750 pixels each.
    pub context: u32,
    /// Whether `/props` tells the above, as llama.cpp's does.
    pub revealed: bool,
    /// False ignores `stream` and answers in one piece of JSON.
    pub streams: bool,
    /// As vLLM's `--limit-mm-per-prompt`.
    pub most_pictures: usize,
    /// Mistral's chat format takes none.
    pub takes_user_after_tool: bool,
    /// Set for an Anthropic key that spans workspaces.
    pub workspace: Option<&'static str>,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            vision: true,
            tools: true,
            reasoning: false,
            structured_output: true,
            context: 128_000,
            revealed: true,
            streams: true,
            most_pictures: usize::MAX,
            takes_user_after_tool: true,
            workspace: None,
        }
    }
}

/// Words, and tool calls with their arguments.
pub type Reply = (String, Vec<(&'static str, Value)>);

/// Keeps a reply waiting until it is released or dropped.
#[must_use = "dropping a hold releases it"]
pub struct Hold(oneshot::Sender<()>);

impl Hold {
    pub fn release(self) {
        let _ = self.0.send(());
    }
}

pub struct ScriptedModel {
    url: String,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

impl ScriptedModel {
    pub const KEY: &str = "scripted-model-key";
    /// What it says when nothing is queued.
    pub const DEFAULT_TEXT: &str = "Hello from the scripted model.";
    /// What every reply reports. The input count is in [`Seen::input_tokens`].
    pub const OUTPUT_TOKENS: u64 = 20;
    /// The reasoning that comes with every tool call, which nobody should be shown.
    pub const THOUGHT: &str = "A tool would help here.";

    pub async fn start(format: Format, traits: Traits) -> Self {
        let shared = Arc::new(Shared::new(format, traits));
        let (address, server) = server::serve(shared.clone()).await;
        Self {
            url: format!("http://{address}/v1"),
            shared,
            server,
        }
    }

    /// The value for `MAGPIE_MODEL_URL`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn says(&self, text: &str) -> &Self {
        self.queue(Step::Answer(Answer::saying(text)))
    }

    pub fn then_says(&self, text: &str) -> &Self {
        self.says(text)
    }

    /// Calls the tool whether or not it was offered.
    pub fn calls(&self, name: &str, arguments: Value) -> &Self {
        self.calls_together(&[(name, arguments)])
    }

    pub fn calls_together(&self, calls: &[(&str, Value)]) -> &Self {
        self.says_and_calls("", calls)
    }

    pub fn says_and_calls(&self, text: &str, calls: &[(&str, Value)]) -> &Self {
        self.queue(Step::Answer(self.shared.answer(text, calls)))
    }

    /// Answers from the request whenever nothing is queued, for requests that come in no set order.
    pub fn answers_by(&self, habit: impl Fn(&Seen) -> Reply + Send + 'static) {
        *self.shared.habit.lock().unwrap() = Some(Box::new(habit));
    }

    /// Calls the tool with arguments that need not be JSON.
    pub fn calls_raw(&self, name: &str, arguments: &str) -> &Self {
        self.queue(Step::Answer(Answer::saying("").calling(
            self.shared.new_call_id(),
            name,
            arguments,
        )))
    }

    /// Fails one request. `retry_after` is in seconds.
    pub fn fails(&self, status: u16, retry_after: Option<u64>) -> &Self {
        self.queue(Step::Fail {
            status,
            retry_after,
        })
    }

    pub fn exceeds_geminis_quota_for(&self, seconds: u64) -> &Self {
        self.queue(Step::QuotaExceeded(seconds))
    }

    /// Fails every request that holds these words, as a content filter does.
    pub fn always_fails_on(&self, words: &str, status: u16) {
        *self.shared.taboo.lock().unwrap() = Some((words.to_owned(), status));
    }

    /// Answers with status 200, and then an error event that says it is overloaded.
    pub fn fails_inside_the_stream(&self) -> &Self {
        self.queue(Step::ErrorEvent)
    }

    pub fn sends_broken_json(&self) -> &Self {
        self.queue(Step::BrokenJson)
    }

    pub fn cuts_stream_after(&self, text: &str) -> &Self {
        self.queue(Step::Answer(Answer::saying(text).then_cut()))
    }

    /// Gives this reason for stopping in place of the usual one.
    pub fn stops_for(&self, reason: &'static str, text: &str, calls: &[(&str, Value)]) -> &Self {
        self.queue(Step::Answer(Answer {
            stop: Some(reason),
            ..self.shared.answer(text, calls)
        }))
    }

    /// Holds back whatever is queued next, before its first byte.
    pub fn holds(&self) -> Hold {
        let (release, released) = oneshot::channel();
        self.queue(Step::Wait(released));
        Hold(release)
    }

    /// Holds back the reply to the next request that fits, whatever comes before it.
    pub fn holds_when(&self, fits: impl Fn(&Seen) -> bool + Send + 'static) -> Hold {
        let (release, released) = oneshot::channel();
        *self.shared.awaited.lock().unwrap() = Some((Box::new(fits), released));
        Hold(release)
    }

    /// Says `before`, and says `after` once released.
    pub fn holds_midway(&self, before: &str, after: &str) -> Hold {
        let (release, released) = oneshot::channel();
        self.queue(Step::Answer(
            Answer::saying(before).then_pause(released, after),
        ));
        Hold(release)
    }

    /// The bodies of the requests for a web search. They take nothing from the queue.
    pub fn searches(&self) -> Vec<Value> {
        self.shared.searches.lock().unwrap().bodies.clone()
    }

    pub fn search_goes(&self, how: search::Goes) {
        self.shared.searches.lock().unwrap().goes = how;
    }

    /// Empties the queue and forgets every request.
    pub fn clear(&self) {
        self.shared.script.lock().unwrap().clear();
        self.shared.seen.send_modify(Vec::clear);
        self.shared.second_readings.lock().unwrap().clear();
    }

    /// Every request for a reply, the rejected ones too: they also left the bot.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.seen.borrow().clone()
    }

    #[track_caller]
    pub fn last_request(&self) -> Seen {
        self.requests().pop().expect("the model was never asked")
    }

    #[track_caller]
    pub fn last_tool_result(&self) -> String {
        let mut results = self
            .requests()
            .into_iter()
            .flat_map(|seen| seen.tool_results);
        results
            .next_back()
            .expect("the model was sent no tool result")
    }

    /// How many different pictures it was sent.
    pub fn pictures_seen(&self) -> usize {
        let pictures = self.requests().into_iter().flat_map(|seen| seen.pictures);
        pictures.collect::<HashSet<_>>().len()
    }

    /// Why it rejected each request that it did. Scripted failures are not among them.
    pub fn rejections(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .chain(self.second_readings())
            .filter_map(|seen| seen.rejection)
            .collect()
    }

    pub async fn wait_for_requests(&self, count: usize) {
        let mut seen = self.shared.seen.subscribe();
        let arrived = timeout(PATIENCE, seen.wait_for(|seen| seen.len() >= count))
            .await
            .is_ok();
        assert!(
            arrived,
            "the model got {} of {count} requests",
            self.requests().len()
        );
    }

    fn queue(&self, step: Step) -> &Self {
        self.shared.script.lock().unwrap().push_back(step);
        self
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.abort();
    }
}
