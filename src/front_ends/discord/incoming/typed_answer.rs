//! A typed "yes" or "no", which does what a press does.

use std::sync::Arc;

use super::{
    history::History,
    responder::{DiscordResponder, Enclosures, remove_retries},
};
use crate::{
    agent::{Acceptance, Question},
    base::{access::MessageId, text::sentence},
    front_ends::discord::{
        Bot,
        messages::whole_message::WholeMessage,
        outgoing::{outlet::Destination, reply::DiscordReply},
    },
};

/// Returns whether the message answers an offer. It is then dealt with here.
pub fn receive(bot: &Arc<Bot>, message: &WholeMessage, question: &Question) -> bool {
    let replied_to = message.parent().map(|id| MessageId(id.get()));
    let Some(answer) = bot
        .agent
        .typed_answer(question, replied_to, || {
            bot.recent.last_delivery(message.address().0)
        })
        .filter(|_| message.file_count() == 0)
    else {
        return false;
    };
    let ((channel, id), server) = (message.address(), question.arrival.server);
    bot.agent.dismiss(channel, server, &[id]);

    let (message, question) = (message.plain.clone(), question.clone());
    bot.spawn(|bot| async move {
        let destination = Destination::Channel {
            channel,
            nonce: id.to_string(),
            reply_to: server.map(|_| id.0),
        };
        let mut reply = DiscordReply::new(&bot, destination);
        reply.venue = server.map(|server| (server, channel));
        let (mut question, used) = match bot.agent.follow_typed_answer(answer, question).await {
            Ok((Acceptance::Ask(question), used)) => (question, used),
            Ok((Acceptance::Done(said), _)) => return reply.end_with(said).await,
            Err(error) => return reply.end_with(sentence(&error.to_string())).await,
        };
        History::lend(&bot, &message, &mut question);
        remove_retries(&bot, used);
        let turn = bot.agent.accept(*question);
        let attempt = turn.handle().clone();
        Box::pin(turn.answer(&mut DiscordResponder {
            reply,
            attempt,
            enclosures: Enclosures::Nothing,
        }))
        .await;
    });
    true
}
