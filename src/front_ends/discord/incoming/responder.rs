//! Discord's side of one attempt: it fetches what the messages hold, and sends the answer.

use std::sync::Arc;

use serenity::all::Attachment;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    asking::Incoming,
    attachments::Reader,
    previews,
    quotes::{self, Enclosed},
    talk,
};
use crate::{
    agent::{
        AcceptedTurn, AttemptHandle, Cancellation, Ending, Event, Question, Record, Responder,
        Shown, TurnError,
    },
    base::access::{ChannelId, MessageId},
    engines::picture::Region,
    front_ends::discord::{
        Bot,
        connection::rest::RestError,
        messages::{voice_message, whole_message::WholeMessage},
        outgoing::{buttons, outlet::Destination, reply::DiscordReply},
    },
    people::persona::PersonaFiles,
};

pub struct DiscordResponder<'a> {
    pub reply: DiscordReply<'a>,
    pub attempt: AttemptHandle,
    pub enclosures: Enclosures<'a>,
}

/// Where a turn's files and quoted messages are to be fetched from.
pub enum Enclosures<'a> {
    Nothing,
    /// Ordinary messages once they have been read, each with its author's previous one if that counts.
    Messages(&'a Arc<Bot>, Vec<(WholeMessage, Option<WholeMessage>)>),
    /// A command's files, and the part of the first picture that it asks about.
    Files(&'a [Attachment], Option<Region>),
    /// The message that a menu command was used on.
    Quoted(&'a WholeMessage),
}

/// Answers an exchange that came as messages.
pub fn answer(bot: &Arc<Bot>, turn: AcceptedTurn) {
    bot.spawn(|bot| async move {
        let record = turn.handle().record();
        if let Some(channel) = record.shown.channel {
            let mut responder =
                DiscordResponder::in_channel(&bot, turn.handle(), channel, record.has_moved);
            turn.answer(&mut responder).await;
        }
    });
}

pub fn deleted(bot: &Arc<Bot>, messages: &[MessageId]) {
    messages
        .iter()
        .for_each(|&id| bot.changes.note_deletion(id));
    let (remainders, retired) = bot.agent.delete(messages);
    remainders.into_iter().for_each(|turn| answer(bot, turn));
    remove_retries(bot, retired);
}

/// No answer waits for this.
pub(super) fn remove_retries(bot: &Arc<Bot>, answers: Vec<Record>) {
    for record in answers {
        bot.spawn(|bot| async move { buttons::leave_only_undo(&bot, record).await });
    }
}

impl Responder for DiscordResponder<'_> {
    fn start(&mut self) {
        if let Enclosures::Messages(..) = self.enclosures {
            self.reply.outlet.take_over(self.attempt.clone());
        }
    }

    async fn listen(
        &mut self,
        question: &mut Question,
        persona: &PersonaFiles,
    ) -> Result<bool, TurnError> {
        let Some(line) = self
            .attempt
            .record()
            .lines
            .into_iter()
            .find(|it| it.is_recording)
        else {
            return Ok(false);
        };
        let message = self.message(line.message).await?;
        let Some(recording) = voice_message::recording(&message) else {
            return Ok(false);
        };
        let heard = self.reply.listen(recording).await;
        let words = heard.map_err(|error| TurnError::Plainly(error.explain(question.caller)))?;
        self.reply.show_heard(&words);
        question.set_spoken_words(line.message, &words, persona);
        Ok(true)
    }

    async fn read(&mut self, question: &mut Question) -> Result<(), TurnError> {
        if question.order().is_none() {
            self.reply.bot.held.until_compared().await;
        }
        let Enclosures::Messages(bot, _) = self.enclosures else {
            return Ok(());
        };
        let (record, mut messages) = (self.attempt.record(), Vec::new());
        for line in &record.lines {
            let earlier = match line.earlier.zip(record.channel) {
                Some((id, channel)) => {
                    bot.changes
                        .fetch(&bot.rest, (channel, record.server), id)
                        .await
                }
                None => Ok(None),
            };
            messages.push((
                self.message(line.message).await?,
                earlier.unwrap_or_default(),
            ));
        }
        let lines = Vec::from_iter(
            messages
                .iter()
                .map(|(message, _)| Incoming::new(bot, message)),
        );
        if let Some(first) = lines.first() {
            question.speaker = first.speaker();
        }
        if !question.is_spoken {
            question.set_lines(lines.iter().map(Incoming::said).collect());
        }
        self.enclosures = Enclosures::Messages(bot, messages);
        Ok(())
    }

    fn has_files(&self) -> bool {
        match &self.enclosures {
            Enclosures::Nothing => false,
            Enclosures::Messages(bot, messages) => messages.iter().any(|(message, earlier)| {
                let quoted = message.replied_to.as_deref().or(earlier.as_ref());
                previews::are_due(bot, message)
                    || [message]
                        .into_iter()
                        .chain(quoted)
                        .any(|it| it.file_count() > 0)
            }),
            Enclosures::Files(files, _) => !files.is_empty(),
            Enclosures::Quoted(message) => message.file_count() > 0,
        }
    }

    async fn enclose(
        &mut self,
        question: &mut Question,
        answers_everything: bool,
    ) -> Result<(), TurnError> {
        let (bot, asker) = (self.reply.bot, question.caller.asker);
        let reader = |file_count| Reader::new(bot, asker, file_count);
        match &self.enclosures {
            Enclosures::Nothing => {}
            Enclosures::Messages(bot, messages) => {
                let mut enclosed = Vec::<Enclosed>::new();
                for (message, earlier) in messages {
                    enclosed.push(
                        Enclosed::settle(
                            bot,
                            message,
                            earlier.as_ref(),
                            question,
                            answers_everything,
                        )
                        .await,
                    );
                }
                let reader = reader(enclosed.iter().map(Enclosed::file_count).sum());
                for enclosed in &enclosed {
                    Box::pin(enclosed.add_to(question, &reader)).await;
                }
                if let Some(((last, _), enclosed)) = messages.last().zip(enclosed.last())
                    && !self.attempt.record().has_moved
                {
                    for remark in Box::pin(talk::add_to(
                        question,
                        bot,
                        last,
                        enclosed.quoted(),
                        &reader,
                    ))
                    .await
                    {
                        self.reply.answer.apply(remark);
                    }
                }
            }
            Enclosures::Files(files, None) => {
                question.files = reader(files.len()).files(files).await
            }
            Enclosures::Files(files, Some(region)) => {
                let focused = reader(files.len())
                    .focus(files.first(), *region, question)
                    .await;
                focused.map_err(|error| TurnError::Plainly(error.to_string()))?;
            }
            Enclosures::Quoted(message) => {
                let gone = || TurnError::Plainly("that message has been deleted".to_owned());
                let message = bot.changes.current(message).ok_or_else(gone)?;
                question.quotes =
                    Box::pin(quotes::of(&reader(message.file_count()), &message)).await;
            }
        }
        Ok(())
    }

    async fn while_listening(&mut self, work: impl Future<Output = ()>) {
        self.reply.while_listening(work).await;
    }

    fn ignore(&self) {
        if let Some((_, channel)) = self.reply.venue {
            self.reply.bot.follow_ups.note_silence(channel);
        }
    }

    fn retire(&self, answers: Vec<Record>) {
        if let Enclosures::Messages(bot, _) = self.enclosures {
            remove_retries(bot, answers);
        }
    }

    fn apply(&mut self, event: Event) {
        self.reply.answer.apply(event);
    }

    async fn follow(&mut self, question: &Question, events: UnboundedReceiver<Event>) {
        if question.is_spoken {
            let services = self.reply.bot.services.clone();
            tokio::spawn(async move {
                let soul = services.persona.soul().await;
                services.voice.warm_up(soul.voice.as_deref()).await;
            });
        }
        let stoppable = question.order().is_none().then(|| self.attempt.record().id);
        self.reply.follow(events, stoppable).await;
    }

    async fn finish(&mut self, question: &Question, ending: Ending) -> bool {
        let reply = &mut self.reply;
        let is_answered = matches!(ending, Ending::Answered);
        match ending {
            Ending::Answered => {}
            Ending::Withdrawn => {
                reply.outlet.truncate(0).await;
                return true;
            }
            Ending::Moved(line) => {
                reply.is_a_pointer = true;
                reply.answer.notices.push(line.to_owned());
            }
            Ending::Stopped(error) => {
                match error {
                    TurnError::Cancelled(_) => reply.answer.withdraw(),
                    TurnError::Model(_) | TurnError::Store(_) | TurnError::Spent(_) => {
                        tracing::warn!("a turn stopped: {error}")
                    }
                    _ => {}
                }
                reply.outlet.spare_whole_answer().await;
                reply.answer.notices.push(error.explain(question.caller));
            }
        }
        // It is noted first, since their next line can come before the send has returned.
        if let (true, Some((_, channel)), Some(account)) =
            (is_answered, reply.venue, question.arrival.account)
        {
            reply.bot.follow_ups.note_answer(channel, account);
        }
        let is_over = reply.send().await;
        if is_answered {
            reply.outlet.note_whole();
            // After an order or a failure, the next turn still needs the talk above this one.
            if let (Enclosures::Messages(bot, messages), Some(_)) =
                (&self.enclosures, &question.channel)
                && let Some((last, _)) = messages.last()
            {
                bot.recent.note_turn(last);
            }
            if question.is_spoken {
                reply.speak(question.caller).await;
            }
        }
        is_over
    }

    /// A command's answer is private already, so only a message moves.
    async fn open_dm(&self, question: &Question) -> Option<(Self, Shown)> {
        let (Enclosures::Messages(bot, _), Some(account)) =
            (&self.enclosures, question.arrival.account)
        else {
            return None;
        };
        let opened = async {
            let mut in_dm =
                Self::in_channel(bot, &self.attempt, bot.rest.dm_with(account).await?, true);
            in_dm.reply.draft().await?;
            Ok::<_, RestError>(in_dm)
        };
        let warn =
            |error: &RestError| tracing::warn!("the owner's DM could not be opened: {error}");
        let mut in_dm = opened.await.inspect_err(warn).ok()?;
        if question.is_spoken {
            in_dm.reply.show_heard(question.text());
        }
        let shown = in_dm.reply.outlet.shown();
        Some((in_dm, shown))
    }
}

impl<'a> DiscordResponder<'a> {
    fn in_channel(
        bot: &'a Arc<Bot>,
        attempt: &AttemptHandle,
        channel: ChannelId,
        has_moved: bool,
    ) -> Self {
        let record = attempt.record();
        let server = record.server.filter(|_| !has_moved);
        let destination = Destination::Channel {
            channel,
            nonce: format!("{}{}", if has_moved { "d" } else { "" }, record.id),
            reply_to: server.and(record.lines.first()).map(|line| line.message.0),
        };
        let mut reply = DiscordReply::new(bot, destination);
        reply.venue = server.map(|server| (server, channel));
        reply.heading = record
            .channel
            .filter(|_| has_moved)
            .map(|asked| format!("You asked in <#{asked}>"));
        Self {
            reply,
            attempt: attempt.clone(),
            enclosures: Enclosures::Messages(bot, Vec::new()),
        }
    }

    async fn message(&self, id: MessageId) -> Result<WholeMessage, TurnError> {
        let record = self.attempt.record();
        let (Enclosures::Messages(bot, _), Some(channel)) = (&self.enclosures, record.channel)
        else {
            return Err(Cancellation::Deleted.into());
        };
        let fetched = bot
            .changes
            .fetch(&bot.rest, (channel, record.server), id)
            .await;
        let unread = |error| {
            TurnError::Plainly(format!(
                "I could not read your message again ({error}); ask me anew"
            ))
        };
        fetched.map_err(unread)?.ok_or_else(|| {
            deleted(bot, &[id]);
            Cancellation::Deleted.into()
        })
    }
}
