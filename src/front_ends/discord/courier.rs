//! Sends the agent's unasked messages to a person's DM.

use std::sync::Weak;

use futures_util::future::BoxFuture;

use super::{Bot, outlet::Destination, reply::DiscordReply};
use crate::agent::{Courier, Delivery};

pub struct DmCourier(pub Weak<Bot>);

impl Courier for DmCourier {
    fn deliver(&self, Delivery { to, text, reply_to }: Delivery) -> BoxFuture<'_, bool> {
        Box::pin(async move {
            let Some(bot) = self.0.upgrade() else {
                return false;
            };
            let channel = match bot.rest.dm_with(to).await {
                Ok(channel) => channel,
                Err(error) => {
                    tracing::warn!("a DM could not be opened: {error}");
                    return false;
                }
            };
            let reply_to = reply_to.map(|message| message.0);
            let nonce = reply_to.unwrap_or_else(rand::random).to_string();
            let mut reply = DiscordReply::new(
                &bot,
                Destination::Channel {
                    channel,
                    nonce,
                    reply_to,
                },
            );
            reply.answer.notices.push(text);
            reply.send().await
        })
    }
}
