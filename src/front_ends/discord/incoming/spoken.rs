//! Push to talk under the bot. She answers aloud, and the words of both go to the owner's DM.
//!
//! The turn and her voice never wait for Discord, which is written to by a task of its own.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::{
    Mutex,
    mpsc::{UnboundedSender, unbounded_channel},
};

use crate::{
    agent::{Acceptance, Arrival, AttemptHandle, Cancellation, Delivered, Event, Question},
    base::{
        access::{Caller, ChannelId, ExchangeId, MessageId, UserId},
        store::folder::presence::FrontEnd,
        text::sentence,
    },
    front_ends::{
        discord::{
            Bot,
            connection::rest::RestError,
            outgoing::{outlet::Destination, reply::DiscordReply},
        },
        sound::{Heard, PushToTalk, Sound},
        turn::{Ending, Turn},
    },
};

/// An id is the milliseconds since this second, above 22 other bits.
const DISCORD_EPOCH: i64 = 1_420_070_400;
const NOT_WRITTEN: &str = "My last answer did not reach your DM, which may be closed to me.";

struct SpokenTalk {
    bot: Arc<Bot>,
    dm: Arc<Dm>,
    push_to_talk: PushToTalk,
    sound: Sound,
    last_id: u64,
    has_thought_aloud: bool,
    /// She has said that the DM fails, and it has not worked since.
    has_told_of_dm: bool,
}

struct Dm {
    account: UserId,
    channel: OnceLock<ChannelId>,
    /// Answers are written in turn. The last is kept, so that a yes can take its buttons off.
    last_answer: Mutex<Option<AttemptHandle>>,
    /// The last answer did not arrive.
    is_failing: AtomicBool,
}

pub fn start(bot: &Arc<Bot>) {
    let owners = Vec::from_iter(bot.owners.accounts().iter().map(|it| it.0));
    let account = match owners.first() {
        Some(&first) if !owners.contains(&bot.application.owner) => first,
        _ => bot.application.owner,
    };
    let talk = SpokenTalk {
        bot: Arc::clone(bot),
        dm: Arc::new(Dm {
            account,
            channel: OnceLock::new(),
            last_answer: Mutex::default(),
            is_failing: AtomicBool::new(false),
        }),
        push_to_talk: PushToTalk::start(&bot.services, FrontEnd::Discord),
        sound: Sound::new(&bot.services),
        last_id: 0,
        has_thought_aloud: false,
        has_told_of_dm: false,
    };
    tokio::spawn(talk.run());
}

impl SpokenTalk {
    async fn run(mut self) {
        loop {
            tokio::select! {
                biased;
                () = self.push_to_talk.presses.next() => {
                    self.sound.cut_off();
                    let (bot, dm) = (Arc::clone(&self.bot), Arc::clone(&self.dm));
                    // A failure shows when the answer is written.
                    tokio::spawn(async move { dm.channel(&bot).await.is_ok() });
                }
                Some(heard) = self.push_to_talk.heard.recv() => Box::pin(self.answer(heard)).await,
                problem = self.sound.until_quiet() => if let Some(problem) = problem {
                    let _ = self.write(None, None, None).send(Event::Notice(problem));
                },
            }
        }
    }

    async fn answer(&mut self, Heard { words, mut speech }: Heard) {
        let is_failing = self.dm.is_failing.load(Ordering::Relaxed);
        if !std::mem::replace(&mut self.has_told_of_dm, is_failing) && is_failing {
            speech.say(NOT_WRITTEN.to_owned());
        }
        self.sound.speak_through(speech);
        let words = match words {
            Ok(words) => words,
            Err(problem) => return self.remark(None, &problem.to_string()),
        };
        let mut question = match self.read(&words).await {
            Ok(Acceptance::Ask(question)) => *question,
            Ok(Acceptance::Done(said)) => return self.remark(Some(words), &said),
            Err(error) => return self.remark(Some(words), &error.to_string()),
        };
        if self.sound.has_obeyed(&question) {
            return self.sound.end_with([]);
        }
        question.is_spoken = true;
        let is_stoppable = question.order().is_none();
        let mut turn = Turn::start(&self.bot.agent, question, self.has_thought_aloud);
        let stoppable = is_stoppable.then(|| turn.attempt.record().id);
        let written = self.write(Some(words), Some(turn.attempt.clone()), stoppable);
        loop {
            tokio::select! {
                biased;
                () = self.push_to_talk.presses.next() => {
                    self.sound.cut_off();
                    turn.stop();
                }
                event = turn.next() => {
                    let Some(event) = event else { break };
                    self.has_thought_aloud |= turn.just_took_back;
                    self.sound.follow(&turn, &event);
                    let _ = written.send(event);
                }
            }
        }
        let ending = turn.end().await;
        self.sound.finish(&turn, &ending);
        let reason = match ending {
            Ending::Answered => return,
            Ending::Cancelled => {
                let _ = written.send(Event::Restarted);
                Cancellation::Asked.to_string()
            }
            Ending::Stopped(error) => {
                tracing::warn!("a spoken turn stopped: {error}");
                error.to_string()
            }
        };
        let _ = written.send(Event::Notice(sentence(&reason)));
    }

    /// The question that the words are, or what comes of them if they answer an offer.
    async fn read(&mut self, words: &str) -> anyhow::Result<Acceptance> {
        let (id, bot, account) = (self.next_id(), &self.bot, self.dm.account);
        let caller = Caller::in_private(bot.owners.identify(account), account, None);
        let mut question = Question::new(caller, String::new(), words);
        question.arrival = Arrival {
            id: Some(id),
            account: Some(account),
            channel: self.dm.channel.get().copied(),
            ..Arrival::default()
        };
        let answer = question.arrival.channel.and_then(|channel| {
            let last_delivery = || bot.recent.last_delivery(channel);
            let answer = bot.agent.typed_answer(&question, None, last_delivery);
            // No message stands for these words, yet a later yes must not reach past them.
            let (message, offers) = (id, Vec::new());
            bot.recent
                .note_delivery(channel, Delivered { message, offers });
            answer
        });
        let Some(answer) = answer else {
            return Ok(Acceptance::Ask(Box::new(question)));
        };
        let (accepted, used) = bot.agent.follow_typed_answer(answer, question).await?;
        super::responder::remove_retries(bot, used);
        Ok(accepted)
    }

    /// An id after those of all messages so far, and before that of the next. Discord's clock is
    /// known only to the second.
    fn next_id(&mut self) -> MessageId {
        let seconds = (self.bot.rest.now() - 1 - DISCORD_EPOCH).max(0);
        let newest = self.bot.recent.newest().max(self.last_id);
        self.last_id = ((seconds.cast_unsigned() * 1000) << 22).max(newest + 1);
        MessageId(self.last_id)
    }

    /// Says and writes one sentence of the program's own.
    fn remark(&mut self, heard: Option<String>, clause: &str) {
        let remark = sentence(clause);
        self.sound.end_with([&remark]);
        let _ = self.write(heard, None, None).send(Event::Notice(remark));
    }

    /// Draws the events in the DM, and sends the answer for good when the sender is dropped.
    fn write(
        &self,
        heard: Option<String>,
        attempt: Option<AttemptHandle>,
        stoppable: Option<ExchangeId>,
    ) -> UnboundedSender<Event> {
        let ((sender, events), dm) = (unbounded_channel(), Arc::clone(&self.dm));
        self.bot.spawn(|bot| async move {
            let mut last_answer = dm.last_answer.lock().await;
            let destination = match dm.channel(&bot).await {
                Ok(channel) => Destination::Channel {
                    channel,
                    nonce: rand::random::<u64>().to_string(),
                    reply_to: None,
                },
                Err(error) => {
                    dm.is_failing.store(true, Ordering::Relaxed);
                    return tracing::warn!("the owner's DM could not be opened: {error}");
                }
            };
            let mut reply = DiscordReply::new(&bot, destination);
            heard.iter().for_each(|words| reply.show_heard(words));
            reply.follow(events, stoppable).await;
            reply.send().await;
            let shown = reply.outlet.shown();
            dm.is_failing
                .store(shown.messages.is_empty(), Ordering::Relaxed);
            if let Some(attempt) = attempt {
                attempt.show(shown);
                *last_answer = Some(attempt);
            }
        });
        sender
    }
}

impl Dm {
    async fn channel(&self, bot: &Bot) -> Result<ChannelId, RestError> {
        if let Some(&channel) = self.channel.get() {
            return Ok(channel);
        }
        let channel = bot.rest.dm_with(self.account).await?;
        Ok(*self.channel.get_or_init(|| channel))
    }
}
