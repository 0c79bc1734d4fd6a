//! Sends the agent's unasked messages on Discord.

use std::{sync::Weak, time::Duration};

use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::{
    buttons,
    outlet::{Destination, Extras, Outlet},
    reply::{Buttons, DiscordReply},
    timestamps::with_timestamps,
};
use crate::{
    agent::{Courier, Delivered, Delivery, Once, Recipient, Undelivered},
    base::{
        access::{Caller, ChannelId, UserId},
        store::{self, folder::presence::FrontEnd},
    },
    front_ends::discord::{
        Bot,
        connection::rest::RestError,
        messages::{listing::Listing, whole_message::WholeMessage},
    },
    tools::Upload,
};

/// Discord's codes for a person who takes no DMs from her.
pub const CLOSED_DM: [i64; 2] = [50007, 50278];
/// Discord remembers a nonce for only a few minutes. A send that must arrive once is given up well
/// before that, and its next try looks for the message first.
const ONCE_PATIENCE: Duration = Duration::from_secs(20);
/// The gateway can be down while messages still go through.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(10);
/// An earlier try is looked for this many seconds further back than its noted time.
const CLOCK_SLACK: i64 = 600;

pub const SHARED_BY_OWNER: &str = "-# Shared by my owner";
const STOPPING: &str = "I am stopping";
const SILENT: &str = "Discord does not answer";

pub struct DiscordCourier(pub Weak<Bot>);

impl Courier for DiscordCourier {
    fn front_end(&self) -> FrontEnd {
        FrontEnd::Discord
    }

    fn post(
        &self,
        channel: ChannelId,
        files: Vec<Upload>,
    ) -> BoxFuture<'_, Result<(), Undelivered>> {
        Box::pin(async move {
            let bot = self.0.upgrade().ok_or_else(|| delayed(STOPPING))?;
            let destination = Destination::Channel {
                channel,
                nonce: rand::random::<u64>().to_string(),
                reply_to: None,
            };
            let extras = Extras {
                files,
                buttons: Vec::new(),
            };
            Ok(Outlet::new(&bot, destination)
                .show(&[SHARED_BY_OWNER.to_owned()], &extras)
                .await?)
        })
    }

    fn private_places(&self, account: Option<UserId>) -> Vec<Caller> {
        let Some(bot) = self.0.upgrade() else {
            return Vec::new();
        };
        let owners = || bot.owners.accounts().iter().map(|it| it.0).collect();
        let accounts: Vec<_> = account.map_or_else(owners, |account| vec![account]);
        let place = |account| Caller::in_private(bot.owners.identify(account), account, None);
        accounts.into_iter().map(place).collect()
    }

    fn has_arrived<'a>(
        &'a self,
        account: UserId,
        once: &'a Once,
    ) -> BoxFuture<'a, Result<bool, Undelivered>> {
        Box::pin(async move {
            let bot = self.0.upgrade().ok_or_else(|| delayed(STOPPING))?;
            let found = async { has_arrived(&bot, bot.rest.dm_with(account).await?, once).await };
            Ok(timeout(ONCE_PATIENCE, found)
                .await
                .map_err(|_| delayed(SILENT))??)
        })
    }

    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, Result<(), Undelivered>> {
        Box::pin(async move {
            let bot = self.0.upgrade().ok_or_else(|| delayed(STOPPING))?;
            if delivery.once.is_none() {
                let sent = send(&bot, &delivery).await;
                return sent.inspect_err(|error| tracing::warn!("a DM was not delivered: {error}"));
            }
            let _ = timeout(CATCH_UP_PATIENCE, bot.held.until_caught_up()).await;
            let sent = timeout(ONCE_PATIENCE, send(&bot, &delivery)).await;
            sent.unwrap_or_else(|_| Err(delayed(SILENT)))
        })
    }
}

fn delayed(reason: &str) -> Undelivered {
    Undelivered::Delayed(reason.to_owned())
}

impl From<RestError> for Undelivered {
    fn from(error: RestError) -> Self {
        match error {
            RestError::Rejected { code, .. } if CLOSED_DM.contains(&code) => {
                Self::Refused("your DMs are closed to me".to_owned())
            }
            RestError::Rejected { .. } if !error.is_passing() => Self::Refused(error.to_string()),
            _ => Self::Delayed(error.to_string()),
        }
    }
}

async fn send(bot: &Bot, delivery: &Delivery) -> Result<(), Undelivered> {
    let accounts = match delivery.to {
        Recipient::InChannel(channel, _) => return Ok(post(bot, channel, delivery).await?),
        Recipient::Dm(account) => vec![account],
        Recipient::Owner => bot.owners.accounts().iter().map(|it| it.0).collect(),
    };
    let mut sent = Ok(());
    for account in accounts {
        let posted = async { post(bot, bot.rest.dm_with(account).await?, delivery).await };
        sent = posted.await.map_err(Undelivered::from);
        if !matches!(sent, Err(Undelivered::Refused(_))) {
            break;
        }
    }
    sent
}

async fn post(bot: &Bot, channel: ChannelId, delivery: &Delivery) -> Result<(), RestError> {
    let reply_to = delivery.reply_to.map(|message| message.0);
    let mut nonce = reply_to.unwrap_or_else(rand::random).to_string();
    let mut heading = None;
    if let Some(once) = &delivery.once {
        let shown = with_timestamps(&once.heading);
        if has_arrived(bot, channel, once).await? {
            return Ok(());
        }
        nonce = format!("{:.20x}", Sha256::digest(format!("{channel} {shown}")));
        heading = Some(shown);
    }
    let destination = Destination::Channel {
        channel,
        nonce,
        reply_to,
    };
    let (mut text, mut reply) = (delivery.text.clone(), DiscordReply::new(bot, destination));
    if let Recipient::InChannel(_, person) = delivery.to {
        (text, reply.outlet.pinged) = (format!("<@{person}> {text}"), Some(person));
    }
    (reply.heading, reply.answer) = (heading, (*delivery.answer).clone());
    reply.answer.notices.push(text);
    reply.answer.offers = delivery.offers.clone();
    reply.buttons = Buttons::These(
        delivery
            .reminder
            .map(buttons::of_reminder)
            .unwrap_or_default(),
    );
    if let Recipient::InChannel(_, person) = delivery.to {
        bot.follow_ups.note_answer(channel, person);
    }
    let sent = reply.try_to_send().await;
    sent.inspect_err(|_| bot.follow_ups.note_silence(channel))?;
    if let Some(&message) = reply.outlet.shown().messages.last() {
        let offers = delivery.offers.iter().map(|it| it.id).collect();
        bot.recent
            .note_delivery(channel, Delivered { message, offers });
    }
    Ok(())
}

/// Whether a message of hers may be one that was sent once, under a heading with its time.
pub fn is_dated(content: &str) -> bool {
    content
        .lines()
        .next()
        .is_some_and(|first| first.starts_with("-# ") && first.contains("<t:"))
}

/// Whether a message of hers opens with this heading. The model cannot write small print.
async fn has_arrived(bot: &Bot, id: ChannelId, once: &Once) -> Result<bool, RestError> {
    let Some(tried_at) = once.tried_at else {
        return Ok(false);
    };
    let heading = format!("-# {}", with_timestamps(&once.heading));
    let is_it = |it: &WholeMessage| {
        it.author.id == bot.application.user.0 && it.content.lines().next() == Some(&heading)
    };
    let wants_more = |messages: &[WholeMessage]| {
        let earliest = tried_at + bot.rest.now() - store::now() - CLOCK_SLACK;
        let is_recent = |it: &WholeMessage| it.timestamp.unix_timestamp() >= earliest;
        messages.first().is_some_and(is_recent) && !messages.iter().any(is_it)
    };
    let listing = Listing::fetch(bot, id, None, wants_more).await?;
    Ok(listing.messages.iter().any(is_it))
}
