//! The one DM that greets a new owner.

use std::time::Duration;

use jiff::Timestamp;
use tokio::{sync::Mutex, time::timeout};

use crate::{
    agent::Answer,
    base::{access::UserId, text::moment},
    front_ends::discord::{
        Bot,
        connection::rest::RestError,
        messages::listing::Listing,
        outgoing::{
            buttons, layout,
            outlet::{Destination, Extras, Outlet},
            timestamps::with_timestamps,
        },
    },
    people::history,
};

const TEXT: &str = "Hello! Here are three things to try, in your own words and language:
- Send me a photo, and I look up what you would want to know about it.
- Send a picture and say \"keep this\". Later, ask me for it in a few words.
- Say \"remind me in ten minutes to stretch\".";
const ABOUT_THE_SCREEN: &str = "I can also look at your screen when you ask about it. That sends \
    one picture of it to the model, so it is off until you turn it on.";
/// Her start waits this long at most for a look at the owner's DMs.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Welcome {
    is_due: Mutex<bool>,
}

impl Welcome {
    /// It is due if she has never written on Discord. This is settled before she connects, so that
    /// an answer to a waiting message does not count.
    pub async fn decide(&self, bot: &Bot) {
        let has_talked = bot.services.store.glance(history::has_discord_turns);
        if bot.channels.has_posted() || has_talked.unwrap_or(true) {
            return;
        }
        // The data folder may be new while the bot is not.
        for (account, _) in bot.owners.accounts() {
            if let Ok(Ok(true)) = timeout(PATIENCE, has_written_to(bot, account)).await {
                return;
            }
        }
        *self.is_due.lock().await = true;
    }

    /// Discord allows the DM only once she shares a server with the owner, so this is tried at each
    /// connection and in each server that she joins.
    pub async fn send_if_due(&self, bot: &Bot) {
        let mut is_due = self.is_due.lock().await;
        if !*is_due {
            return;
        }
        bot.held.until_caught_up().await;
        for (account, _) in bot.owners.accounts() {
            match send(bot, account).await {
                Ok(()) => {
                    *is_due = false;
                    return;
                }
                Err(error) => tracing::debug!("the welcome was not delivered yet: {error}"),
            }
        }
    }
}

async fn has_written_to(bot: &Bot, account: UserId) -> Result<bool, RestError> {
    let listing = Listing::fetch(bot, bot.rest.dm_with(account).await?, None, |_| false).await?;
    let mut messages = listing.messages.iter();
    Ok(messages.any(|it| it.author.id == bot.application.user.0))
}

async fn send(bot: &Bot, account: UserId) -> Result<(), RestError> {
    let (mut answer, mut extras) = (Answer::notice(TEXT), Extras::default());
    if bot.services.settings_now().is_ok_and(|it| !it.screen) {
        answer.notices.push(ABOUT_THE_SCREEN.to_owned());
        extras.buttons = buttons::turn_screen_on();
    }
    // A catch-up never takes a message with a dated heading for an answer.
    let heading = with_timestamps(&format!("Connected {}", moment(Timestamp::now())));
    let destination = Destination::dm(bot, account, format!("hi{account}")).await?;
    Outlet::new(bot, destination)
        .show(&layout::messages(Some(&heading), &answer), &extras)
        .await
}
