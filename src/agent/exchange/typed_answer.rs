//! A typed "yes" or "no" that answers an offer. It counts if it replies to the offer, or is the
//! asker's next message in private.

use super::offers::StoredOffer;
use crate::{
    agent::{Acceptance, Agent, Question, Record, ShortAnswer, short_answer},
    base::{
        access::{MessageId, Place},
        store::Json,
    },
    people::offers,
    tools::{Action, Consent},
};

/// A message that she sent unasked, such as a reminder, with the ids of its offers.
#[derive(Clone)]
pub struct Delivered {
    pub message: MessageId,
    pub offers: Vec<u64>,
}

pub struct TypedAnswer {
    is_yes: bool,
    /// At least one, each with its id.
    offers: Vec<(u64, StoredOffer)>,
}

impl Agent {
    /// `None` if the message is an ordinary one.
    pub fn typed_answer(
        &self,
        question: &Question,
        replied_to: Option<MessageId>,
        last_delivery: impl FnOnce() -> Option<Delivered>,
    ) -> Option<TypedAnswer> {
        let answer = short_answer(question.text())
            .filter(|&it| it != ShortAnswer::Stop && !question.is_a_follow_up())?;
        let (caller, sent) = (question.caller, question.arrival.id?);
        let latest = self.latest_of(&caller.asker.key(), question.arrival.channel?);
        let open = self
            .services
            .store
            .glance(|db| offers::open_in::<StoredOffer>(db, caller.conversation))
            .ok()?;
        let open = open.into_iter().filter(|(_, person, Json(it))| {
            it.allows(person, caller.asker).is_ok() && it.answers < Some(sent)
        });
        let open = open.map(|(id, _, Json(offer))| (id.cast_unsigned(), offer));

        let delivered = last_delivery();
        let delivered_in = |id: &u64| {
            delivered
                .as_ref()
                .filter(|it| it.offers.contains(id))
                .map(|it| it.message)
        };
        let messages_of = |(id, offer): &(u64, StoredOffer)| match delivered_in(id) {
            Some(message) => vec![message],
            None => offer
                .exchange
                .and_then(|id| self.record(id))
                .map(|it| it.shown.messages)
                .unwrap_or_default(),
        };
        let (replied, others): (Vec<_>, Vec<_>) =
            open.partition(|it| replied_to.is_some_and(|id| messages_of(it).contains(&id)));

        // Ids grow with time. After a reminder, "ok" answers that and no offer above it.
        let newest = latest
            .map(|id| MessageId(id.0))
            .max(delivered.as_ref().map(|it| it.message));
        let is_next = |open: &(u64, StoredOffer)| {
            let made = delivered_in(&open.0).or(open.1.answers);
            // The answer to a press or a command has no known message.
            let may_reply_to_it =
                |id| Some(id) > made && messages_of(open).iter().all(|&it| Some(it) < made);
            caller.place() == Place::Private
                && made.is_some()
                && made >= newest
                && replied_to.is_none_or(may_reply_to_it)
        };
        let offers = match replied.is_empty() {
            true => others.into_iter().filter(is_next).collect(),
            false => replied,
        };
        (!offers.is_empty()).then_some(TypedAnswer {
            is_yes: answer == ShortAnswer::Yes,
            offers,
        })
    }

    /// Returns what comes of it, and the answers whose offers have all been used.
    pub async fn follow_typed_answer(
        &self,
        TypedAnswer { is_yes, offers }: TypedAnswer,
        typed: Question,
    ) -> anyhow::Result<(Acceptance, Vec<Record>)> {
        let answers = Vec::from_iter(
            offers
                .iter()
                .filter_map(|(_, offer)| self.record(offer.exchange?)),
        );
        let (asker, say) = (typed.caller.asker, |sentence: &str| {
            Ok((Acceptance::Done(sentence.to_owned()), Vec::new()))
        });
        match (is_yes, &offers[..]) {
            (true, [(_, only)]) if only.terms.consent == Consent::Press => {
                say("That cannot be taken back, so it needs the button.")
            }
            (true, [(id, _)]) => {
                let taken = self.take_offer(*id, asker).await?;
                let mut accepted = self.carry_out(taken, typed.arrival).await?;
                if let Acceptance::Ask(question) = &mut accepted
                    && question.order().is_some()
                {
                    question.set_lines(typed.lines);
                }
                Ok((accepted, answers))
            }
            (true, _) => say("There are several offers, so press the one that you mean."),
            (false, _) => {
                for (id, _) in &offers {
                    self.take_offer(*id, asker).await?;
                }
                let described =
                    Vec::from_iter(offers.into_iter().map(|(_, offer)| offer.described));
                Ok((
                    Acceptance::Ask(Box::new(
                        typed.ordering(Action::Decline(described.join(" "))),
                    )),
                    answers,
                ))
            }
        }
    }
}
