//! A turn that is printed or spoken: its events, how much of its text is surely not reasoning, and
//! cancelling it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    task::JoinHandle,
    time::{Duration, Instant, timeout_at},
};

use crate::{
    agent::{Agent, Answer, AttemptHandle, Event, Question, TurnError},
    app::services::Services,
    base::access::identity::terminal_caller,
    engines::model::Api,
};

/// A full stop with nothing after it for this long is taken to end its sentence.
const LULL: Duration = Duration::from_millis(200);

pub struct Turn {
    pub answer: Answer,
    pub attempt: AttemptHandle,
    /// The latest event withdrew text that had turned out to be reasoning.
    pub just_took_back: bool,
    /// The latest event only repeats the text, since the model has paused.
    pub is_in_a_lull: bool,
    lull_at: Option<Instant>,
    agent: Arc<Agent>,
    task: JoinHandle<Result<(), TurnError>>,
    events: UnboundedReceiver<Event>,
    /// A reply may open with reasoning that only a later `</think>` gives away.
    may_think_aloud: Arc<AtomicBool>,
    has_fallback_model: bool,
    is_past_reasoning: bool,
    /// The length of the text from replies that are over.
    closed: usize,
    /// A write has started, and its receipt is still to come.
    is_writing: bool,
    is_cancelled: bool,
}

pub enum Ending {
    Answered,
    Cancelled,
    Stopped(TurnError),
}

impl Turn {
    pub fn start(agent: &Arc<Agent>, request: Question, has_thought_aloud: bool) -> Self {
        let (turn, services) = (agent.accept(request), &agent.services);
        let attempt = turn.handle().clone();
        let (sender, events) = unbounded_channel();
        let may_think_aloud = Arc::new(AtomicBool::new(true));
        let has_fallback_model = services.fallback_model.is_some();
        let (services, suspicion) = (services.clone(), may_think_aloud.clone());
        let task = tokio::spawn(async move {
            let find_out = async {
                let may = has_thought_aloud || reasons_in_its_text(&services).await;
                suspicion.store(may, Ordering::Relaxed);
                std::future::pending().await
            };
            tokio::select! {
                biased;
                never = find_out => never,
                ended = turn.relay(sender) => ended,
            }
        });
        Self {
            answer: Answer::default(),
            just_took_back: false,
            is_in_a_lull: false,
            lull_at: None,
            agent: Arc::clone(agent),
            attempt,
            task,
            events,
            may_think_aloud,
            has_fallback_model,
            is_past_reasoning: false,
            closed: 0,
            is_writing: false,
            is_cancelled: false,
        }
    }

    /// The next event, already added to the answer. Safe to drop in a `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        let received = match self.lull_at {
            Some(at) => timeout_at(at, self.events.recv()).await.ok(),
            None => Some(self.events.recv().await),
        };
        self.is_in_a_lull = received.is_none();
        let event = received.unwrap_or_else(|| Some(Event::Text(self.answer.text.clone())))?;
        let has_written = matches!(event, Event::Text(_)) && !self.is_in_a_lull;
        self.lull_at = has_written.then(|| Instant::now() + LULL);
        self.just_took_back = false;
        self.note(&event);
        self.answer.apply(event.clone());
        Some(event)
    }

    /// Waits for a write under way, so that its receipt shows. A second call waits for nothing.
    pub fn cancel(&mut self) {
        if self.is_cancelled {
            self.task.abort();
        }
        self.stop();
    }

    /// Like [`Self::cancel`], but it always waits for a write.
    pub fn stop(&mut self) {
        self.is_cancelled = true;
        self.agent
            .stop(self.attempt.record().id, terminal_caller().asker);
    }

    pub fn is_finishing_a_write(&self) -> bool {
        self.is_cancelled && self.is_writing
    }

    /// For when [`Self::next`] has run dry.
    pub async fn end(&mut self) -> Ending {
        match (&mut self.task).await {
            Ok(Ok(())) => {
                self.closed = self.answer.text.len();
                Ending::Answered
            }
            Ok(Err(TurnError::Cancelled(_))) | Err(_) => Ending::Cancelled,
            Ok(Err(stopped)) => Ending::Stopped(stopped),
        }
    }

    /// As much of her text as may go where it cannot be taken back: a pipe, the scrollback, the air.
    pub fn sure_text(&self) -> &str {
        match self.may_think_aloud.load(Ordering::Relaxed) && !self.is_past_reasoning {
            true => &self.answer.text[..self.closed],
            false => &self.answer.text,
        }
    }

    /// Whether the sure text ends where a reply ended, so that its last sentence is whole.
    pub fn is_between_replies(&self) -> bool {
        self.sure_text().len() == self.closed
    }

    fn note(&mut self, event: &Event) {
        let before = &self.answer.text;
        match event {
            Event::Text(text) if !text.starts_with(before) => {
                (self.just_took_back, self.is_past_reasoning) = (true, true);
                if !text.starts_with(&before[..self.closed]) {
                    self.closed = 0;
                }
            }
            Event::Text(_) | Event::Face(_) => {}
            _ => (self.closed, self.is_past_reasoning) = (before.len(), false),
        }
        // It may be saying that another model, of which nothing is known here, has taken over.
        if self.has_fallback_model && matches!(event, Event::Notice(_)) {
            self.may_think_aloud.store(true, Ordering::Relaxed);
        }
        match event {
            Event::Writing => self.is_writing = true,
            Event::ToolUsed(_) => self.is_writing = false,
            _ => {}
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The other wire formats keep reasoning in blocks of its own.
async fn reasons_in_its_text(services: &Services) -> bool {
    match &services.model() {
        Ok(model) if matches!(model.api(), Api::Chat | Api::Ollama) => {
            model.capabilities().await.reasoning
        }
        _ => false,
    }
}
