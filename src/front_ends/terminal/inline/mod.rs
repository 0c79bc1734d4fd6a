//! The chat in a real terminal. It draws in place, under the shell's own output, so that the
//! conversation stays in the scrollback.

mod completion;
mod dropped;
mod editor;
mod face;
mod graphics;
mod keyboard;
mod keys;
mod line;
mod log;
mod markdown;
mod messages;
mod prompt;
mod reply;
mod screen;
mod table;

use std::{collections::VecDeque, future::pending, pin::pin, time::Duration};

use anyhow::Result;
use editor::Editor;
use futures_util::{FutureExt, future::BoxFuture};
use graphics::Graphics;
use line::{ACCENT, BAD, DIM, Line, WARY};
use reply::TerminalReply;
use screen::Screen;
use tokio::time::{Instant, MissedTickBehavior};

use super::{
    chat::Chat,
    courier::{BELL, Incoming},
};
use crate::{
    agent::{Event, ShownOffer},
    app::config::Config,
    base::{
        access::{Conversation, Mode},
        activity::stop_signal,
        text::sentence,
    },
    engines::voice::{LONGEST_CLIP, VoiceError},
    front_ends::sound::Recording,
    people::{history, persona::Face},
};

const FRAME: Duration = Duration::from_millis(100);

struct InlineChat {
    chat: Chat,
    screen: Screen,
    graphics: Graphics,
    editor: Editor,
    activity: Activity,
    /// Sent while she was busy.
    queued: VecDeque<String>,
    mode: Mode,
    /// Bytes done and in all, while a local model is being downloaded.
    download: Option<(u64, u64)>,
    /// Under the prompt until the next key.
    tip: Option<String>,
    started: Instant,
    is_leaving: bool,
}

enum Activity {
    Idle,
    Listening(Box<Recording>),
    Transcribing(BoxFuture<'static, Result<String, VoiceError>>),
    Answering(Box<TerminalReply>),
}

enum Progress {
    RecordingStopped,
    Heard(Result<String, VoiceError>),
    /// `None` at its end.
    Turn(Option<Event>),
}

pub async fn run(config: &Config, chat: Chat) -> Result<()> {
    let chosen = Graphics::from_variables(config)?;
    let store = &chat.services.store;
    let past = history::load(store, Conversation::Terminal, Vec::new())
        .await?
        .turns;
    let mode = history::mode(store, Conversation::Terminal).await?;
    let mut downloads = chat.services.inference.download_progress();
    // Dying of a signal would leave the terminal in raw mode.
    let mut told_to_stop = pin!(stop_signal().fuse());

    let screen = Screen::open()?;
    let (_diversion, mut log) = log::divert();
    let (graphics, typed_ahead) = match chosen {
        Some(graphics) => (graphics, String::new()),
        None => match keyboard::ask_about_sixel().await.unwrap_or_default() {
            (true, typed) => (Graphics::Sixel, typed),
            (false, typed) => (Graphics::blocks(config), typed),
        },
    };
    let mut input = keyboard::listen(&typed_ahead);
    let mut session = InlineChat {
        chat,
        screen,
        graphics,
        editor: Editor::new(past.iter().map(|turn| turn.typed.clone())),
        activity: Activity::Idle,
        queued: VecDeque::new(),
        mode,
        download: None,
        tip: None,
        started: Instant::now(),
        is_leaving: false,
    };
    session.greet(past.len()).await;
    drop(past);

    let mut frames = tokio::time::interval(FRAME);
    frames.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut is_drawn = false;
    while !(session.is_leaving && session.is_idle()) {
        let is_busy = !session.is_idle();
        let is_answering = matches!(session.activity, Activity::Answering(_));
        let was_drawn = std::mem::take(&mut is_drawn);
        tokio::select! {
            biased;
            Ok(()) = &mut told_to_stop => session.leave(),
            event = input.recv() => match event {
                Some(event) => session.take_input(event).await?,
                None => break,
            },
            progress = session.activity.progress() => session.advance(progress).await,
            () = session.chat.push_to_talk.presses.next() => session.stop_to_listen(),
            Some(heard) = session.chat.push_to_talk.heard.recv(), if !is_busy => {
                session.answer_aloud(heard).await;
            }
            problem = session.chat.sound.until_quiet() => if let Some(problem) = problem {
                session.screen.print_text(&Line::new(&problem, WARY));
            },
            // It waits for the end of an answer, so that it does not land inside one.
            Some(incoming) = session.chat.inbox.recv(), if !is_answering => {
                session.print_delivery(incoming)?;
            }
            Some(entry) = log.recv() => session.screen.print_text(&Line::new(&entry, DIM)),
            Ok(()) = downloads.changed() => {
                session.download = *downloads.borrow();

            }
            // Last, so that a burst of events costs one frame.
            () = async {}, if !was_drawn => {
                session.draw()?;
                is_drawn = true;
            }
            _ = frames.tick(), if is_busy => {}
        }
        while session.is_idle()
            && !session.is_leaving
            && let Some(message) = session.queued.pop_front()
        {
            session.send(&message).await;
        }
    }
    Ok(())
}

impl InlineChat {
    fn is_idle(&self) -> bool {
        matches!(self.activity, Activity::Idle)
    }

    async fn name(&self) -> String {
        self.chat.services.persona.soul().await.name
    }

    async fn greet(&mut self, past_turns: usize) {
        let heading = face::with_name(Face::Warm, &self.name().await);
        self.screen.print([Line::default(), heading]);
        let line = match (&self.chat.services.model(), past_turns) {
            (Err(why), _) => Line::new(&sentence(why), WARY),
            (Ok(_), 0) => Line::new("Ask me anything, or drop a picture here.", DIM),
            (Ok(_), _) => Line::new("We carry on where we left off. /reset starts afresh.", DIM),
        };
        self.screen.print_text(&line);
    }

    async fn advance(&mut self, progress: Progress) {
        let activity = std::mem::replace(&mut self.activity, Activity::Idle);
        match (progress, activity) {
            (Progress::RecordingStopped, Activity::Listening(recording)) => {
                self.activity = Activity::Transcribing(recording.transcribe().boxed());
            }
            (Progress::Heard(Ok(words)), _) => self.send_heard(&words).await,
            (Progress::Heard(Err(error)), _) => self.complain(&error.into()),
            (Progress::Turn(Some(event)), Activity::Answering(mut reply)) => {
                self.chat.follow(&reply.turn, &event);
                reply.show(event, &mut self.screen, self.graphics).await;
                self.activity = Activity::Answering(reply);
            }
            (Progress::Turn(None), Activity::Answering(mut reply)) => {
                let ending = self.chat.end_turn(&mut reply.turn).await;
                let offers = reply.turn.answer.offers.clone();
                reply.finish(ending, &mut self.screen);
                self.ask_about(&offers);
            }
            (_, activity) => self.activity = activity,
        }
    }

    fn print_delivery(&mut self, incoming: Incoming) -> Result<()> {
        self.screen.print_gap();
        for line in incoming.lines() {
            self.screen.print_text(&Line::new(&line, ACCENT));
        }
        self.ask_about(&incoming.delivery.offers);
        self.draw()?;
        eprint!("{BELL}");
        incoming.confirm_printed();
        Ok(())
    }

    fn ask_about(&mut self, offers: &[ShownOffer]) {
        // What was typed before the question showed is no answer to it.
        if self.queued.is_empty() {
            for question in self.chat.questions.ask(offers) {
                self.screen.print_text(&Line::new(&question, ACCENT));
            }
        }
    }

    fn complain(&mut self, error: &anyhow::Error) {
        let line = Line::new(&sentence(&format!("{error:#}")), BAD);
        self.screen.print_text(&line);
    }
}

impl Activity {
    /// Safe to drop in a `select!`.
    async fn progress(&mut self) -> Progress {
        match self {
            Self::Idle => pending().await,
            Self::Listening(recording) => {
                recording.up_to(LONGEST_CLIP).await;
                Progress::RecordingStopped
            }
            Self::Transcribing(words) => Progress::Heard(words.await),
            Self::Answering(reply) => Progress::Turn(reply.turn.next().await),
        }
    }
}
