//! A new gateway session is not sent what came before it, so she fetches that herself.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use serenity::all::Message;
use tokio::{
    sync::{Semaphore, oneshot, watch},
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use super::{
    asking::{self, Incoming},
    comparing, events, missed, responder,
    unanswered::{Unanswered, Unfinished},
};
use crate::{
    agent::{Attempt, LATE_SECONDS, Record},
    base::{
        access::{ChannelId, MessageId, ServerId, UserId},
        store,
    },
    front_ends::discord::{
        Bot,
        connection::rest::{id_of, outlast_outage},
        messages::{
            listing::{Listing, id},
            whole_message::WholeMessage,
        },
    },
    people::history::unchecked,
};

/// New messages wait this long at most for the missed ones to get in line before them.
const LONGEST_HOLD: Duration = Duration::from_secs(3);
/// A longer outage ends the session too, and the next session catches up afresh.
const PATIENCE: Duration = Duration::from_secs(600);
/// Long enough for the gateway to deliver whatever in a listing was sent since it connected.
const SETTLE: Duration = Duration::from_secs(1);
/// Discord describes her servers just after the session begins.
const DIRECTORY_PATIENCE: Duration = Duration::from_secs(2);
/// Missed messages wait this long for the other channels to be read, where a stop may stand.
const OTHERS_PATIENCE: Duration = Duration::from_secs(2);
/// A channel where she has answered nothing for this many seconds is searched for a stop alone.
const LATELY: i64 = 7 * 86_400;
/// Turns wait this long at most for her stored messages to be compared with Discord's.
const COMPARING_PATIENCE: Duration = Duration::from_secs(10);
const CHANNELS_AT_ONCE: usize = 8;

/// The messages that the gateway has brought during a catch-up, if one is under way.
#[derive(Default)]
pub struct Held {
    messages: Mutex<Option<Vec<WholeMessage>>>,
    is_caught_up: watch::Sender<bool>,
    is_compared: watch::Sender<bool>,
    /// They end the waits. A new session replaces them, so that an old one cannot end its waits.
    timers: Mutex<JoinSet<()>>,
}

impl Held {
    /// A message that she posts before then can pass for the answer to one that she missed.
    pub async fn until_caught_up(&self) {
        let _ = self.is_caught_up.subscribe().wait_for(|&is| is).await;
    }

    /// A turn that starts before then goes without the history that is not compared yet.
    pub async fn until_compared(&self) {
        let _ = self.is_compared.subscribe().wait_for(|&is| is).await;
    }

    /// Gives the message back if nothing is being held, or if it must not wait.
    pub fn hold(
        &self,
        message: WholeMessage,
        is_urgent: impl Fn(&WholeMessage) -> bool,
    ) -> Option<WholeMessage> {
        match &mut *self.messages.lock() {
            Some(held) if !is_urgent(&message) => held.push(message),
            _ => return Some(message),
        }
        None
    }

    pub fn holds(&self, message: &Message) -> bool {
        self.messages
            .lock()
            .iter()
            .flatten()
            .any(|it| it.id == message.id)
    }
}

struct CatchUp {
    bot: Arc<Bot>,
    /// When the session began. A message's age is counted up to then, however slow the fetch is.
    began: Instant,
    began_by_discords_clock: OnceLock<i64>,
    servers: Vec<ServerId>,
    /// Each channel's oldest and newest exchange as the session began, oldest first.
    bounds: Vec<Record>,
    requests: Semaphore,
}

#[derive(Clone, Copy)]
struct Visit {
    channel: ChannelId,
    server: Option<ServerId>,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    OwnersDm(UserId),
    Answer,
    FindAStop,
}

/// For a new session only: a resumed one is sent what it missed.
pub fn start(bot: Arc<Bot>, ready: &Value) {
    bot.held.messages.lock().get_or_insert_default();
    bot.held.is_caught_up.send_replace(false);
    bot.held.is_compared.send_replace(false);
    bot.changes.note_time_away();
    let servers = ready["guilds"].as_array().into_iter().flatten();
    let catch_up = CatchUp {
        bot: Arc::clone(&bot),
        began: Instant::now(),
        began_by_discords_clock: OnceLock::new(),
        servers: servers.flat_map(id_of).map(ServerId).collect(),
        bounds: bot.agent.bounds(),
        requests: Semaphore::new(CHANNELS_AT_ONCE),
    };
    // A stop waits for the held messages, and not for the network.
    let busy = bot.services.activity.begin();
    let waiting = Arc::clone(&bot);
    let (mut timers, (on_compared, compared)) = (JoinSet::new(), oneshot::channel());
    timers.spawn(async move {
        let _ = timeout(COMPARING_PATIENCE, compared).await;
        waiting.held.is_compared.send_replace(true);
    });
    let catching_up = tokio::spawn(async move {
        if timeout(PATIENCE, catch_up.run(on_compared)).await.is_err() {
            tracing::warn!(
                "Discord did not list all of her channels, so she may have missed messages"
            );
        }
    });
    let holding = Arc::clone(&bot);
    timers.spawn(async move {
        let _ = timeout(LONGEST_HOLD, catching_up).await;
        holding.held.is_caught_up.send_replace(true);
        let held = holding.held.messages.lock().take();
        for message in held.into_iter().flatten() {
            events::created(&holding, &message, Attempt::First);
        }
        drop(busy);
    });
    *bot.held.timers.lock() = timers;
}

impl CatchUp {
    async fn run(&self, on_compared: oneshot::Sender<()>) {
        let bot = &self.bot;
        let stored = unchecked::mark_all(&bot.services.store)
            .await
            .unwrap_or_else(|error| {
                tracing::error!("her stored messages were not compared with Discord's: {error}");
                BTreeMap::new()
            });
        let (dms, others): (Vec<_>, Vec<_>) = self
            .visits()
            .await
            .into_iter()
            .partition(|it| matches!(it.purpose, Purpose::OwnersDm(_)));
        // A missed stop or a deletion must hold before any missed message is answered.
        let reading = watch::Sender::new(stored.len() + others.len());
        let until_read = async || {
            drop(
                timeout(
                    OTHERS_PATIENCE,
                    reading.subscribe().wait_for(|&left| left == 0),
                )
                .await,
            )
        };
        let comparisons = join_all(Vec::from_iter(stored.into_iter().map(
            async |(channel, messages)| {
                let _permit = self.requests.acquire().await;
                comparing::compare(bot, channel, messages).await;
                reading.send_modify(|left| *left -= 1);
            },
        )));
        let (has_read_dms, reading) = (&watch::Sender::new(false), &reading);
        let in_dms = async {
            let listings = join_all(Vec::from_iter(dms.iter().map(|&dm| self.list(dm)))).await;
            has_read_dms.send_replace(true);
            until_read().await;
            join_all(Vec::from_iter(
                dms.iter()
                    .zip(listings)
                    .map(|(&dm, listing)| self.answer(dm, listing)),
            ))
            .await
        };
        let elsewhere = join_all(Vec::from_iter(others.into_iter().map(async |visit| {
            let listing = self.list(visit).await;
            reading.send_modify(|left| *left -= 1);
            drop(has_read_dms.subscribe().wait_for(|&has| has).await);
            until_read().await;
            self.answer(visit, listing).await;
        })));
        let compared = async {
            comparisons.await;
            let _ = on_compared.send(());
        };
        tokio::join!(in_dms, elsewhere, compared);
    }

    /// The owner's DMs, where she was lately active, and where she answers everything. While screen
    /// pictures are on, also wherever else something was said.
    async fn visits(&self) -> Vec<Visit> {
        let (bot, mut visits) = (&self.bot, Vec::new());
        for (account, _) in bot.owners.accounts() {
            match outlast_outage("catching up waits", || bot.rest.dm_with(account)).await {
                Ok(channel) => visits.push(Visit {
                    channel,
                    server: None,
                    purpose: Purpose::OwnersDm(account),
                }),
                Err(error) => {
                    tracing::warn!("the owner's DM was not checked for missed messages: {error}")
                }
            }
        }
        // Her role there, and who can read a channel, decide how a message is answered.
        let knows_servers = || self.servers.iter().all(|&id| bot.directory.knows(id));
        while !knows_servers() && self.began.elapsed() < DIRECTORY_PATIENCE {
            sleep(Duration::from_millis(10)).await;
        }
        let settings = bot.services.settings_now().unwrap_or_else(|error| {
            tracing::warn!("some channels were not checked for missed messages: {error}");
            Default::default()
        });
        let active = self
            .bounds
            .iter()
            .rev()
            .filter(|it| it.at > store::now() - LATELY);
        let active = active.filter_map(|it| Some((it.channel?, it.server, Purpose::Answer)));
        let always = settings
            .channels
            .iter()
            .filter_map(|&id| Some((id, Some(bot.directory.server_of(id)?), Purpose::Answer)));
        let busy = bot
            .directory
            .busy_since(self.newest(None))
            .into_iter()
            .filter(|_| settings.screen);
        let busy = busy.map(|(id, server)| (id, Some(server), Purpose::FindAStop));
        for (channel, server, purpose) in active.chain(always).chain(busy) {
            if visits.iter().all(|known| known.channel != channel) {
                visits.push(Visit {
                    channel,
                    server,
                    purpose,
                });
            }
        }
        visits
    }

    /// Fetches what she may have missed, and obeys any order to stop looking in it, however old.
    async fn list(&self, visit: Visit) -> Listing {
        let (
            bot,
            Visit {
                channel,
                server,
                purpose,
            },
        ) = (&self.bot, visit);
        let newest = self.newest((purpose != Purpose::FindAStop).then_some(channel));
        let may_look = bot.services.settings_now().is_ok_and(|it| it.screen);
        let wants_more = |listed: &[WholeMessage]| {
            let is_bounded = newest.is_none()
                && listed
                    .iter()
                    .any(|it| it.author.id == bot.application.user.0);
            listed.first().is_some_and(|oldest| {
                Some(id(oldest)) > newest
                    && !is_bounded
                    && (may_look || server.is_none() || self.is_fresh(oldest))
            })
        };
        let _permit = self.requests.acquire().await;
        let fetch = || Listing::fetch(bot, channel, server, wants_more);
        let listing = outlast_outage("catching up waits", fetch)
            .await
            .unwrap_or_else(|error| {
                if purpose != Purpose::FindAStop {
                    tracing::warn!(
                        "channel {channel} was not checked for missed messages: {error}"
                    );
                }
                Listing::default()
            });
        let Unanswered {
            unseen, unstored, ..
        } = self.unanswered(visit, &listing);
        for message in unstored
            .into_iter()
            .filter(|it| events::stops_looking(bot, it))
        {
            bot.agent.heed(Incoming::new(bot, message).question());
        }
        for message in unseen {
            match (events::stops_looking(bot, message), purpose) {
                // It is confirmed with the other messages there.
                (true, Purpose::OwnersDm(_)) => {
                    bot.agent.heed(Incoming::new(bot, message).question())
                }
                (true, _) => events::created(bot, message, Attempt::Missed),
                (false, _) => {}
            }
        }
        listing
    }

    async fn answer(&self, visit: Visit, listing: Listing) {
        let (
            bot,
            Visit {
                channel,
                server,
                purpose,
            },
        ) = (&self.bot, visit);
        let Unanswered {
            mut unseen,
            answered,
            unfinished,
            ..
        } = self.unanswered(visit, &listing);
        bot.agent.dismiss(channel, server, &answered);
        for it in unfinished.into_iter().filter(|it| !it.is_running) {
            self.take_up(it).await;
        }
        if purpose == Purpose::FindAStop {
            return;
        }
        if let Purpose::OwnersDm(account) = purpose
            && unseen.iter().any(|it| !self.is_fresh(it))
        {
            sleep(SETTLE).await;
            let stale = Vec::from_iter(
                unseen
                    .extract_if(.., |it| !self.is_fresh(it))
                    .filter(|it| !bot.held.holds(it) && bot.recent.is_new(it.id)),
            );
            missed::acknowledge(bot, account, channel, &stale, listing.is_cut).await;
        }
        for message in &listing.messages {
            if self.is_fresh(message) && unseen.iter().any(|it| it.id == message.id) {
                events::created(bot, message, Attempt::Missed);
            } else if !bot.recent.has_seen(message.id) && !bot.held.holds(message) {
                // A picture that its author posted before it is no longer their previous message.
                bot.recent
                    .forget_pictures(message.channel_id, message.author.id);
            }
        }
        if listing.is_cut && listing.messages.first().is_some_and(|it| self.is_fresh(it)) {
            let (place, count) = (
                bot.directory.describe_place(channel),
                listing.messages.len(),
            );
            bot.tell_owner(format!("Too many messages came in {place} while I was away, so I read only the last {count}.")).await;
        }
    }

    async fn take_up(
        &self,
        Unfinished {
            mut record,
            has_arrived,
            ..
        }: Unfinished,
    ) {
        let bot = &self.bot;
        if has_arrived {
            record.shown.whole = record.shown.messages.len();
            return bot.agent.note_arrived(record.id, record.shown);
        }
        let first = match record.channel.zip(record.lines.first()) {
            Some((channel, line)) => bot
                .changes
                .fetch(&bot.rest, (channel, record.server), line.message)
                .await
                .unwrap_or_default(),
            None => None,
        };
        let question = first
            .map(|it| Incoming::new(bot, &it).question())
            .or_else(|| asking::question_of(bot, &record));
        if let Some(turn) = question.and_then(|it| bot.agent.resume(record.id, it, record.shown)) {
            responder::answer(bot, turn);
        }
    }

    fn unanswered<'a>(
        &self,
        Visit {
            channel, purpose, ..
        }: Visit,
        listing: &'a Listing,
    ) -> Unanswered<'a> {
        let oldest = self.bounds.iter().find(|it| it.channel == Some(channel));
        let floor = match purpose {
            Purpose::FindAStop => self.newest(None),
            _ => oldest.map(|it| MessageId(it.id.0)),
        };
        let mut found = Unanswered::find(&self.bot, channel, &listing.messages, floor);
        // The gateway brings everything from the first held message on.
        let first_held = found.unseen.iter().position(|it| self.bot.held.holds(it));
        found.unseen.truncate(first_held.unwrap_or(usize::MAX));
        found.unseen.retain(|it| !self.bot.recent.has_seen(it.id));
        found
    }

    /// The newest question that she knew of, in one channel or in any.
    fn newest(&self, channel: Option<ChannelId>) -> Option<MessageId> {
        let known = self
            .bounds
            .iter()
            .rfind(|it| channel.is_none() || it.channel == channel);
        known.map(|it| MessageId(it.id.0))
    }

    fn is_fresh(&self, message: &Message) -> bool {
        // This is worked out once, so that a message cannot be first fresh and then stale.
        let began = self
            .began_by_discords_clock
            .get_or_init(|| self.bot.rest.now() - self.began.elapsed().as_secs() as i64);
        began - message.timestamp.unix_timestamp() < LATE_SECONDS.start
    }
}
