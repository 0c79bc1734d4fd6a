//! The owner's DMs that came while she was off or the computer slept.
//!
//! They are acknowledged and not obeyed: "take a picture" meant the screen as it was then.

use std::time::Duration;

use anyhow::Result;

use serenity::all::Message;

use super::{Bot, messages::is_written_by_a_person};
use crate::{
    agent::{Delivery, TurnRequest},
    base::{
        access::{Asker, Caller, MessageId, Owner, UserId},
        text::local_time,
    },
    people::settings::Settings,
};

/// Long enough for the gateway to deliver whatever in the listing was sent since it connected.
const SETTLE: Duration = Duration::from_secs(1);

/// For a new session only: a resumed one is sent what it missed.
pub async fn acknowledge(bot: &Bot) {
    for (account, owner) in bot.owners.accounts() {
        if let Err(error) = acknowledge_from(bot, account, owner).await {
            tracing::warn!("the owner's DM was not checked for missed messages: {error}");
        }
    }
}

async fn acknowledge_from(bot: &Bot, account: UserId, owner: Owner) -> Result<()> {
    let channel = bot.rest.dm_with(account).await?;
    let listed = bot
        .rest
        .get(&format!("/channels/{channel}/messages"))
        .await?;
    let newest_first: Vec<Message> = serde_json::from_value(listed)?;
    tokio::time::sleep(SETTLE).await;

    let unseen = newest_first.iter().filter(|it| !bot.recent.has_seen(it.id));
    let missed: Vec<_> = unseen
        .take_while(|message| message.author.id == account.0)
        .filter(|message| is_written_by_a_person(message) && bot.recent.is_new(message.id))
        .collect();
    let (Some(last), Some(first)) = (missed.first(), missed.last()) else {
        return Ok(());
    };
    let since = local_time(jiff::Timestamp::from_second(
        first.timestamp.unix_timestamp(),
    )?);
    let what = match missed.len() {
        1 => format!("your message of {since}"),
        count => format!("{count} messages from you since {since}"),
    };
    let mut text = format!(
        "I was away and missed {what}. I took no picture. Send again whatever you still want."
    );

    // The one order that is safe to obey late, and unsafe to drop.
    let caller = Caller::in_private(Asker::Owner(owner), account, None);
    let last_switch = missed.iter().find_map(|message| {
        let request = TurnRequest::new(caller, String::new(), &message.content);
        Some((message.id, request.screen_switch()?))
    });
    if let Some((message, false)) = last_switch
        && bot.agent.is_latest_switch(MessageId(message.get()))
    {
        Settings::update(&bot.services.store, owner, |settings| {
            settings.screen = false
        })
        .await?;
        text += "\nScreen pictures are now off, as you asked.";
    }
    let reply_to = Some(MessageId(last.id.get()));
    bot.agent
        .deliver(Delivery {
            to: account,
            text,
            reply_to,
        })
        .await;
    Ok(())
}
