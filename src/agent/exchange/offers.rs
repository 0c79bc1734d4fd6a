//! Making offers, and carrying one out when its asker accepts it.

use serde::{Deserialize, Serialize};

use super::queue::Lane;
use crate::{
    agent::{
        Agent, Arrival, Delivery, Event, File, NamedChannel, Question, Recipient, ShownOffer, Task,
        TurnError, question::request::AcceptedOffer, turn::running::RunningTurn,
    },
    base::{
        access::{
            Asker, Caller, ChannelId, Conversation, ExchangeId, MessageId, Owner, Place,
            Whereabouts,
        },
        store::Weight,
    },
    engines::picture::Budget,
    people::{
        history,
        offers::{self, Unavailable},
        said::Said,
        settings,
    },
    tools::{Consent, Erasing, Offer, OfferTerms, Offered},
};

pub const DM_FORGOTTEN: &str = "I have forgotten our private conversation.";
const SWITCHED_SINCE: &str = "you have switched screen pictures since, so I left them as they are";

/// The owner may not be there when a guest asks them to keep a picture.
const OWNERS_SECONDS: i64 = 86_400;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredOffer {
    #[serde(flatten)]
    pub terms: OfferTerms,
    /// In seconds, where it is not the usual one.
    lifetime: Option<i64>,
    #[serde(default)]
    pub described: String,
    /// The message or the press that it answers.
    pub answers: Option<MessageId>,
    asked_in: Option<NamedChannel>,
    turns_screen_on: bool,
    pub exchange: Option<ExchangeId>,
    place: Whereabouts,
    speaker: String,
    /// For a look or a lookup, the question that is then answered again. The history has its files.
    lines: Vec<(Option<MessageId>, String)>,
    channel: Option<ChannelId>,
    /// The hashes of that question's pictures.
    pictures: Vec<String>,
}

impl StoredOffer {
    /// `person` was made the offer.
    pub fn allows(&self, person: &str, asker: Asker) -> Result<(), Unavailable> {
        match (self.terms.consent, asker) {
            (Consent::Owners, Asker::Owner(_)) => Ok(()),
            (Consent::Owners, Asker::Guest(_)) => Err(Unavailable::OwnersAlone),
            _ if person == asker.key() => Ok(()),
            _ => Err(Unavailable::NotTheirs),
        }
    }
}

/// An offer that has been used up, and is still to be carried out.
pub struct TakenOffer {
    pub caller: Caller,
    stored: StoredOffer,
}

pub enum Acceptance {
    /// It takes a turn.
    Ask(Box<Question>),
    /// It is done, as this sentence says.
    Done(String),
}

impl Agent {
    /// Adds a turn's offers to its answer. Private ones that arose in a channel go to the DM.
    /// Returns what the history should say of them.
    pub(in crate::agent) async fn make_offers(
        &self,
        offers: Vec<Offer>,
        turn: &RunningTurn<'_>,
    ) -> Option<String> {
        let (asked, exchange) = (turn.question, Some(turn.exchange));
        let is_shared = asked.caller.place() == Place::Shared;
        let (for_dm, here): (Vec<_>, _) = offers
            .into_iter()
            .partition(|it| is_shared && it.is_private());
        let elsewhere = for_dm
            .first()
            .map(|_| "Something private, in their DM.".to_owned());
        let described = Vec::from_iter(here.iter().map(Offer::described).chain(elsewhere));
        let for_history = described.first().map(|_| {
            format!(
                "(Offered, and not accepted unless a later turn says so: {})",
                described.join(" ")
            )
        });
        for offer in here {
            turn.steps.note_offer();
            turn.events
                .send(Event::Offer(self.open_offer(offer, asked, exchange)));
        }
        let (Some(caller), Some(account), Conversation::Channel(channel), false) = (
            asked.caller_in_dm(),
            asked.arrival.account,
            asked.caller.conversation,
            for_dm.is_empty(),
        ) else {
            return for_history;
        };
        let in_dm = asked.moved_to(caller);
        let delivery = Delivery {
            offers: for_dm
                .into_iter()
                .map(|offer| self.open_offer(offer, &in_dm, exchange))
                .collect(),
            ..Delivery::new(
                Recipient::Dm(account),
                format!("You asked in <#{channel}>, and the rest is private."),
            )
        };
        if self.deliver(delivery).await.is_err() {
            turn.events.send(Event::Notice(
                "I could not DM you the button, so ask me with /ask.".to_owned(),
            ));
        }
        for_history
    }

    /// `asked` is what the offer answers.
    pub fn open_offer(
        &self,
        offer: Offer,
        asked: &Question,
        exchange: Option<ExchangeId>,
    ) -> ShownOffer {
        let asks_again = matches!(
            offer.what,
            Offered::Look(_) | Offered::Send(_) | Offered::ModelSearch
        );
        let lines = asked.lines.iter().filter(|_| asks_again);
        let pictures = asked.stored_pictures().into_iter().filter(|_| asks_again);
        if offer.what == Offered::ModelSearch {
            let store = &self.services.store;
            store.write_when_possible(Weight::Routine, settings::note_search_offered);
        }
        let is_told_by_label = offer.is_told_by_label();
        let stored = StoredOffer {
            pictures: pictures.map(|it| it.hash().to_owned()).collect(),
            lines: lines
                .map(|line| (line.message, line.words.clone()))
                .collect(),
            described: offer.described(),
            lifetime: (offer.consent == Consent::Owners).then_some(OWNERS_SECONDS),
            answers: asked.arrival.id,
            asked_in: asked.arrival.asked_in.clone(),
            terms: OfferTerms {
                what: offer.what,
                consent: offer.consent,
            },
            turns_screen_on: offer.turns_screen_on,
            exchange,
            place: asked.caller.whereabouts(),
            speaker: asked.speaker.clone(),
            channel: asked.arrival.channel,
        };
        let (id, to) = (rand::random_range(0..1 << 40), asked.caller);
        let add = move |tx: &rusqlite::Transaction| offers::add(tx, id, to, exchange, &stored);
        self.services
            .store
            .write_when_possible(Weight::Routine, add);
        ShownOffer {
            id: id.cast_unsigned(),
            label: offer.label,
            question: offer.question,
            is_told_by_label,
        }
    }

    /// Uses an offer up, if it is this person's. Of two presses only one gets it.
    pub async fn take_offer(&self, id: u64, asker: Asker) -> Result<TakenOffer, TurnError> {
        let take = self.services.store.write(move |tx| {
            offers::take(tx, id.cast_signed(), |person, it: &StoredOffer| {
                it.allows(person, asker)
            })
        });
        let mut stored = take
            .await?
            .map_err(|error| TurnError::Plainly(error.to_string()))?;
        // What the owner then writes is their own, and no part of the guest's exchange.
        if stored.terms.consent == Consent::Owners {
            (stored.exchange, stored.speaker) = (None, "the owner".to_owned());
        }
        Ok(TakenOffer {
            caller: Caller::at(asker, stored.place),
            stored,
        })
    }

    /// Screen pictures go on now, and not when the turn starts, so that a later "stop looking" has
    /// the last word.
    pub async fn carry_out(
        &self,
        TakenOffer { caller, stored }: TakenOffer,
        press: Arrival,
    ) -> anyhow::Result<Acceptance> {
        let mut question = Question::new(caller, stored.speaker, "yes");
        question.task = match stored.terms.what {
            Offered::Erase(what) => return Ok(Acceptance::Done(self.erase(caller, what).await?)),
            Offered::Action(action) => Task::Order(action),
            Offered::Look(source) => Task::Look(source),
            Offered::Send(calls) => Task::Send(calls),
            Offered::ModelSearch => {
                self.services.turn_model_search_on(caller.owner()?)?;
                Task::Talk
            }
        };
        if question.order().is_none() {
            let lines = stored.lines.into_iter();
            question.set_lines(
                lines
                    .map(|(message, words)| Said { message, words })
                    .collect(),
            );
            question.files = self
                .pictures_again(caller.owner()?, stored.pictures)
                .await?;
        }
        if stored.turns_screen_on {
            let mut in_order = self.queue.join(Lane::ScreenSwitch, caller.asker);
            in_order.wait().await;
            anyhow::ensure!(
                press.id.is_none_or(|id| self.is_latest_switch(id)),
                SWITCHED_SINCE
            );
            self.services.screen_switch.turn_on(caller.owner()?).await?;
        }
        question.accepts = Some(AcceptedOffer {
            described: stored.described,
            exchange: stored.exchange,
            has_turned_screen_on: stored.turns_screen_on,
        });
        question.arrival = Arrival {
            channel: stored.channel,
            asked_in: stored.asked_in,
            ..press
        };
        Ok(Acceptance::Ask(Box::new(question)))
    }

    async fn pictures_again(&self, owner: Owner, hashes: Vec<String>) -> anyhow::Result<Vec<File>> {
        let mut files = Vec::new();
        for hash in hashes {
            files.push(
                match history::pictures::original_of(&self.services.store, owner, hash).await? {
                    Some((name, bytes)) => File::read(name, bytes, &mut Budget::endless()).await,
                    None => File::Unread("I no longer have a picture of that message.".to_owned()),
                },
            );
        }
        Ok(files)
    }

    async fn erase(&self, caller: Caller, what: Erasing) -> anyhow::Result<String> {
        Ok(match what {
            Erasing::Conversation => self
                .reset(caller.asker, caller.conversation)
                .await?
                .report(DM_FORGOTTEN),
            Erasing::Memory => self.erase_memory(caller.asker).await?,
            Erasing::Keepsake(id) => {
                self.services
                    .keepsakes
                    .forget(caller, caller.owner()?, vec![id])
                    .await?
                    .0
            }
        })
    }
}
