//! What the buttons under an answer or a reminder do.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use jiff::{Timestamp, ToSpan};
use serde_json::json;
use serenity::all::{ComponentInteraction, InteractionContext, MessageFlags};

use super::interaction::Interaction;
use crate::{
    agent::{Acceptance, Question},
    app::receipts,
    base::access::{Caller, Conversation, ExchangeId},
    front_ends::discord::{
        Bot,
        incoming::{
            asking,
            history::History,
            responder::{self, Enclosures},
        },
        outgoing::{buttons, reply::DiscordReply},
    },
    people::reminders::{self, snoozing},
    tools::Action,
};

/// One press of a button under an answer. `id` is what the button acts on.
pub struct Press<'a> {
    pub interaction: &'a Interaction<'a>,
    pub click: &'a ComponentInteraction,
    pub id: u64,
}

impl Press<'_> {
    pub async fn stop(&self) -> Result<()> {
        let Interaction { bot, caller, .. } = self.interaction;
        ensure!(
            bot.agent.stop(ExchangeId(self.id), caller.asker),
            "that answer has ended, or it is someone else's to stop"
        );
        Ok(self.interaction.acknowledge().await?)
    }

    pub async fn retry(&self, bot: &Arc<Bot>) -> Result<()> {
        // After a kill, only catching up tells her which messages the answer is.
        bot.held.until_caught_up().await;
        let record = bot.agent.record(ExchangeId(self.id));
        let question = record.and_then(|it| asking::question_of(bot, &it));
        let question = question.context("that answer is too old to retry; ask me again")?;
        ensure!(
            question.caller.asker == self.interaction.caller.asker,
            "only the person who asked can have it answered again"
        );
        self.remove_button().await?;
        responder::answer(bot, bot.agent.retry(ExchangeId(self.id), question)?);
        Ok(())
    }

    pub async fn accept(&self, bot: &Arc<Bot>) -> Result<()> {
        let (interaction, agent) = (self.interaction, &self.interaction.bot.agent);
        let offer = agent.take_offer(self.id, interaction.caller.asker).await?;
        let conversation = offer.caller.conversation;
        let (removed, accepted) = tokio::join!(
            self.remove_button(),
            agent.carry_out(offer, interaction.arrival())
        );
        removed?;
        match accepted? {
            Acceptance::Ask(mut question) => {
                History::lend(bot, &self.click.message, &mut question);
                interaction
                    .run_with(*question, self.reply(conversation), Enclosures::Nothing)
                    .await
            }
            Acceptance::Done(sentence) => interaction.follow_up(true).end_with(sentence).await,
        }
        Ok(())
    }

    /// It is answered where its receipt stands, so that the history there knows of it.
    pub async fn undo(&self) -> Result<()> {
        let (interaction, write) = (self.interaction, self.id.cast_signed());
        let Interaction {
            bot, caller, venue, ..
        } = *interaction;
        ensure!(
            bot.agent.may_undo(write, caller.asker),
            "that has been undone already, is too old, or is someone else's to undo"
        );
        interaction.acknowledge().await?;
        let caller = match venue.filter(|_| !self.was_ephemeral()) {
            Some((server, channel)) => {
                Caller::in_channel(caller.asker, bot.directory.venue(server, channel))
            }
            None => caller,
        };
        let mut question = Question::new(caller, interaction.speaker.clone(), "undo")
            .ordering(Action::Undo(write));
        question.arrival = interaction.arrival();
        interaction
            .run_with(
                question,
                self.reply(caller.conversation),
                Enclosures::Nothing,
            )
            .await;
        // It stays for another try if the database was busy.
        if !bot.agent.is_still_undoable(write, caller.asker) {
            self.remove_button().await?;
        }
        Ok(())
    }

    pub async fn turn_screen_on(&self) -> Result<()> {
        let interaction = self.interaction;
        interaction.owner()?;
        self.remove_button().await?;
        let order = interaction
            .request("turn on screen pictures")
            .ordering(Action::ScreenPictures(true));
        let reply = self.reply(order.caller.conversation);
        interaction
            .run_with(order, reply, Enclosures::Nothing)
            .await;
        Ok(())
    }

    /// Only the person sees its receipt, since a changed client can send this id from any channel.
    pub async fn snooze(&self) -> Result<()> {
        let Interaction { bot, caller, .. } = self.interaction;
        let (store, id) = (&bot.services.store, self.id.cast_signed());
        let is_a_task = store
            .read(move |db| reminders::by_id(db, id))
            .await?
            .is_some_and(|it| it.kind.is_task());
        ensure!(!is_a_task, snoozing::SnoozeError::NotArrived);
        let until = Timestamp::now() + buttons::SNOOZE_MINUTES.minutes();
        let again = snoozing::snooze(store, caller.asker, id, until, None).await?;
        self.remove_reminder_buttons().await?;
        let receipt = format!("Snoozed. {}.", receipts::scheduled(&again, "set"));
        self.interaction.follow_up(true).end_with(receipt).await;
        Ok(())
    }

    pub async fn finish_reminder(&self) -> Result<()> {
        let Interaction { bot, caller, .. } = self.interaction;
        ensure!(
            snoozing::finish(&bot.services.store, caller.asker, self.id.cast_signed()).await?,
            "only the person who set that reminder can mark it done"
        );
        self.remove_reminder_buttons().await
    }

    async fn remove_reminder_buttons(&self) -> Result<()> {
        self.remove_buttons(
            &[buttons::SNOOZE, buttons::DONE].map(|kind| format!("{kind}:{}", self.id)),
        )
        .await
    }

    /// It waits behind no turn, and works for as long as its watch runs.
    pub async fn stop_watch(&self) -> Result<()> {
        let owner = self.interaction.owner()?.owner();
        let stopped = self.interaction.bot.agent.stop_watch(owner, Some(self.id));
        self.remove_button().await?;
        let mut reply = self.reply(self.interaction.caller.conversation);
        reply
            .end_with(stopped.unwrap_or("That watch has ended already.".to_owned()))
            .await;
        Ok(())
    }

    async fn remove_button(&self) -> Result<()> {
        self.remove_buttons(std::slice::from_ref(&self.click.data.custom_id))
            .await
    }

    async fn remove_buttons(&self, ids: &[String]) -> Result<()> {
        if self.click.message.components.is_empty() {
            return Ok(self.interaction.acknowledge().await?);
        }
        let rows = self.click.message.components.iter().filter_map(|row| {
            let controls = row.components.iter().map(|control| json!(control));
            let rest =
                Vec::from_iter(controls.filter(|it| ids.iter().all(|id| it["custom_id"] != **id)));
            (!rest.is_empty()).then(|| json!({ "type": 1, "components": rest }))
        });
        Ok(self
            .interaction
            .edit_pressed(buttons::only(rows.collect()))
            .await?)
    }

    /// Others see the answer only if the press came from the very place that `conversation` is. A changed
    /// client can send any id from any message.
    fn reply(&self, conversation: Conversation) -> DiscordReply<'_> {
        let is_there = match conversation {
            Conversation::Channel(channel) => channel.0 == self.click.channel_id.get(),
            Conversation::Dm(_) => self.click.context == Some(InteractionContext::BotDm),
            Conversation::Terminal => false,
        };
        self.interaction
            .follow_up(self.was_ephemeral() || !is_there)
    }

    fn was_ephemeral(&self) -> bool {
        self.click
            .message
            .flags
            .is_some_and(|it| it.contains(MessageFlags::EPHEMERAL))
    }
}
