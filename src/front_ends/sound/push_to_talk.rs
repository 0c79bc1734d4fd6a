//! Listens while the talk key is held, or between `magpie talk start` and `stop`.
//!
//! It runs as a task of its own, so a busy front end cannot keep the microphone open.

use std::{convert::Infallible, fs::File, future::pending, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use tokio::{
    sync::{
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        watch,
    },
    time::{Instant, sleep, timeout},
};

use super::{
    key::KeyWatch,
    recording::Recording,
    speech::{Beep, Speech},
};
use crate::{
    app::services::Services,
    base::{
        limits::LONGEST_PRESS,
        store::folder::{
            presence::{self, FrontEnd},
            talk_orders::TalkOrder,
        },
    },
};

/// A shorter press only stops her.
const TAP: Duration = Duration::from_millis(300);
/// She may be started before the display is.
const BETWEEN_KEY_TRIES: Duration = Duration::from_secs(30);
const TIME_IS_UP: &str = "I listen for a minute at most.";
const NOT_OPEN_YET: &str = "the microphone was not open yet; wait for the beep before you speak";
const DOWNLOADING: &str = "I am downloading a model, once, before I can listen.";

pub struct PushToTalk {
    pub presses: Presses,
    pub heard: UnboundedReceiver<Heard>,
}

pub struct Presses(watch::Receiver<()>);

pub struct Heard {
    pub words: Result<String>,
    /// It is open since the press, so the answer does not wait for the speakers.
    pub speech: Speech,
}

type Words = BoxFuture<'static, Result<String>>;

struct Listener {
    services: Arc<Services>,
    front_end: FrontEnd,
    orders: UnboundedReceiver<TalkOrder>,
    presses: watch::Sender<()>,
    claim: Option<File>,
}

impl PushToTalk {
    /// Nothing is ever heard.
    pub fn off() -> Self {
        Self {
            presses: Presses(watch::channel(()).1),
            heard: unbounded_channel().1,
        }
    }

    pub fn start(services: &Arc<Services>, front_end: FrontEnd) -> Self {
        let ((order, orders), (hear, heard)) = (unbounded_channel(), unbounded_channel());
        let (presses, key_changes) = (watch::Sender::new(()), watch::Sender::new(()));
        let push_to_talk = Self {
            presses: Presses(presses.subscribe()),
            heard,
        };
        let key = follow_key(services.clone(), key_changes.subscribe(), order.clone());
        let watcher = TalkOrder::follow(&services.data_folder, move |sent| match sent {
            TalkOrder::ReadKey => key_changes.send_replace(()),
            _ => drop(order.send(sent)),
        });
        if let Err(error) = &watcher {
            tracing::warn!("`magpie talk` and a new talk-key will not reach her: {error}");
        }
        let listener = Listener {
            services: services.clone(),
            front_end,
            orders,
            presses,
            claim: None,
        };
        tokio::spawn(async move {
            let _watcher = watcher;
            tokio::join!(key, listener.run(hear));
        });
        push_to_talk
    }
}

impl Presses {
    /// Ends when she starts to listen, and so must stop. Safe to drop in a `select!`.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            pending().await
        }
    }
}

/// Turns the presses of whichever key is `talk-key` into orders.
async fn follow_key(
    services: Arc<Services>,
    mut changes: watch::Receiver<()>,
    orders: UnboundedSender<TalkOrder>,
) {
    loop {
        let key = services.settings_now().unwrap_or_default().talk_key;
        let Some(key) = key else {
            match changes.changed().await {
                Ok(()) => continue,
                Err(_) => return,
            }
        };
        let keep_watching = async {
            let mut last_problem = String::new();
            loop {
                let Err(problem) = pass_on(&services, &key, &orders).await;
                if problem.to_string() != last_problem {
                    last_problem = problem.to_string();
                    tracing::warn!("the talk key does not work: {problem}");
                }
                sleep(BETWEEN_KEY_TRIES).await;
            }
        };
        tokio::select! {
            Ok(()) = changes.changed() => {}
            never = keep_watching => never,
        }
    }
}

async fn pass_on(
    services: &Services,
    key: &str,
    orders: &UnboundedSender<TalkOrder>,
) -> Result<Infallible> {
    let mut watch = KeyWatch::start(&services.capture_worker, Some(key)).await?;
    tracing::debug!("the talk key is {key}");
    loop {
        // The worker reports a press and its release in turn.
        watch.next().await?;
        let _ = orders.send(TalkOrder::Start);
        let _held = HeldKey(orders);
        watch.next().await?;
    }
}

/// It counts as let go when it is dropped, so also when its watch fails or another key is set.
struct HeldKey<'a>(&'a UnboundedSender<TalkOrder>);

impl Drop for HeldKey<'_> {
    fn drop(&mut self) {
        let _ = self.0.send(TalkOrder::Stop);
    }
}

impl Listener {
    async fn run(mut self, heard: UnboundedSender<Heard>) {
        let (mut speech, mut words) = (None::<Speech>, None::<Words>);
        loop {
            tokio::select! {
                biased;
                Some(order) = self.orders.recv() => {
                    if order == TalkOrder::Stop || !self.is_the_one_to_listen() {
                        continue;
                    }
                    self.presses.send_replace(());
                    drop(speech.take());
                    let (opened, later) = self.listen().await;
                    // Words that she has not made out yet are the start of the same question.
                    words = match (words.take(), later) {
                        (Some(earlier), Some(later)) => Some(joined(earlier, later).boxed()),
                        (earlier, later) => earlier.or(later),
                    };
                    let speech = speech.insert(opened);
                    if words.is_none() {
                        speech.close();
                    }
                }
                Some(made_out) = OptionFuture::from(words.as_mut()) => {
                    words = None;
                    if let Some(speech) = speech.take() {
                        let _ = heard.send(Heard { words: made_out, speech });
                    }
                }
                else => return,
            }
        }
    }

    /// The bot answers if it runs. Otherwise the first chat to claim the microphone does.
    fn is_the_one_to_listen(&mut self) -> bool {
        let folder = &self.services.data_folder;
        if self.front_end == FrontEnd::Discord {
            return true;
        }
        if self.claim.is_none() {
            self.claim = presence::claim_listening(folder).ok().flatten();
        }
        self.claim.is_some() && !FrontEnd::Discord.is_running(folder)
    }

    /// Returns when the microphone is off again. A tap has no words.
    async fn listen(&mut self) -> (Speech, Option<Words>) {
        let (services, pressed) = (&self.services, Instant::now());
        let listening = services.voice.listen();
        let mut speech = Speech::prepare(services).await;
        let mut opened = None;
        let record = async {
            let started = Recording::start(&services.capture_worker, listening).await;
            if let Ok(recording) = opened.insert(started) {
                speech.beep(Beep::Listening);
                recording.up_to(LONGEST_PRESS).await;
            }
        };
        let until_released = async { while self.orders.recv().await == Some(TalkOrder::Start) {} };
        tokio::select! {
            _ = timeout(LONGEST_PRESS, record) => {}
            () = until_released => {}
        }
        if opened.is_none() && pressed.elapsed() < TAP {
            return (speech, None);
        }
        let recording = match opened.unwrap_or_else(|| Err(anyhow!(NOT_OPEN_YET))) {
            Ok(recording) => recording,
            Err(problem) => return (speech, Some(async { Err(problem) }.boxed())),
        };
        let length = recording.duration().max(pressed.elapsed());
        let words = recording.transcribe();
        speech.beep(Beep::Done);
        if length >= LONGEST_PRESS {
            speech.say(TIME_IS_UP.to_owned());
        }
        if services.inference.download_progress().borrow().is_some() {
            speech.say(DOWNLOADING.to_owned());
        }
        let words = async { Ok(words.await?) };
        (speech, (length >= TAP).then(|| words.boxed()))
    }
}

async fn joined(earlier: Words, later: Words) -> Result<String> {
    match (earlier.await, later.await) {
        (Ok(earlier), Ok(later)) => Ok(format!("{earlier} {later}")),
        (earlier, later) => earlier.or(later),
    }
}
