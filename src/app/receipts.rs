//! What an exchange has stored, as it stands now, and undoing it.

use anyhow::Context;
use rusqlite::Connection;
use serde_json::Value;

use super::services::Services;
use crate::{
    base::{
        access::{Caller, ExchangeId, Place},
        store::Result,
        text::quoted,
    },
    people::{
        memory::{self, Edit},
        reminders::{self, Reminder},
        time_zones,
        writes::{self, CallDigest, ReminderEffect, Write, Written},
    },
    sight::keepsakes::{self, Numbers},
};

pub const CAPTURED: &str = "Took a picture";

/// One thing that was kept, noted, set or changed.
pub struct Receipt {
    /// The first and the last of the writes that it sums up.
    pub writes: (i64, i64),
    pub call: Option<CallDigest>,
    /// Other people could have steered its words.
    pub is_shared: bool,
    /// Its kind and its number, with nobody's words.
    pub brief: String,
    /// `None` if it has been removed since.
    pub text: Option<String>,
    pub subject: Subject,
}

pub enum Subject {
    Keepsakes(Vec<i64>),
    Fact {
        id: i64,
        is_new: bool,
    },
    Reminder {
        id: i64,
        undo: Option<ReminderUndo>,
        is_private: bool,
    },
    TimeZone {
        before: Option<String>,
        writes: Vec<i64>,
    },
    Other,
}

pub enum ReminderUndo {
    Cancel,
    /// The reminder as it was, and the writes that changed it.
    PutBack(Value, Vec<i64>),
}

pub fn kept(ids: &[i64], about: &str) -> String {
    format!(
        "Kept {}: {}",
        Numbers::of(ids.iter().copied()).named(),
        quoted(about)
    )
}

pub fn noted(id: i64, fact: &str) -> String {
    format!("Noted #{id}: {}", quoted(fact))
}

/// `state` is such as "set".
pub fn scheduled(reminder: &Reminder, state: &str) -> String {
    let (id, when, text) = (reminder.id, reminder.when(), quoted(&reminder.text));
    match reminder.is_over {
        true => format!("Reminder #{id} has come already"),
        false => format!(
            "Reminder #{id} {state} for {when}: {text} · {}",
            reminder.kind.in_words()
        ),
    }
}

impl Receipt {
    /// A reminder that was set in a channel may have been given other words in private since.
    pub fn may_be_shown_in(&self, place: Place) -> bool {
        let is_private = matches!(
            self.subject,
            Subject::Reminder {
                is_private: true,
                ..
            }
        );
        place == Place::Private || (self.is_shared && !is_private)
    }

    /// The label of its Undo button, if it can be undone.
    pub fn undo_label(&self) -> Option<String> {
        self.text.as_ref()?;
        match &self.subject {
            Subject::Keepsakes(ids) => Some(format!("Undo {}", Numbers::of(ids.clone()).named())),
            Subject::Fact { id, is_new: true } => Some(format!("Undo note #{id}")),
            Subject::Reminder {
                id, undo: Some(_), ..
            } => Some(format!("Undo reminder #{id}")),
            Subject::TimeZone { .. } => Some("Undo time zone".to_owned()),
            _ => None,
        }
    }
}

/// In the order in which the things were first written.
pub fn read(db: &Connection, exchange: ExchangeId) -> Result<Vec<Receipt>> {
    let mut groups: Vec<(Thing, Vec<Write>)> = Vec::new();
    for write in writes::of_exchange(db, exchange)? {
        let thing = match &write.written {
            Written::Keepsake(id) => {
                Thing::Pictures(write.call, keepsakes::description_of(db, *id)?)
            }
            Written::Fact { id, .. } => Thing::Fact(*id),
            Written::Reminder { id, .. } => Thing::Reminder(*id),
            Written::TimeZone { .. } => Thing::TimeZone(write.is_shared),
            Written::Capture => Thing::Other(CAPTURED.to_owned()),
            Written::Change(sentence) => Thing::Other(sentence.clone()),
        };
        match groups.iter_mut().find(|(known, _)| *known == thing) {
            Some((_, writes)) => writes.push(write),
            None => groups.push((thing, vec![write])),
        }
    }
    groups
        .into_iter()
        .map(|(thing, writes)| receipt(db, thing, &writes))
        .collect()
}

/// What writes have in common if they share a receipt.
#[derive(PartialEq)]
enum Thing {
    /// One call kept them, and they have this description unless they are gone.
    Pictures(Option<CallDigest>, Option<String>),
    Fact(i64),
    Reminder(i64),
    /// Whether it was set in a channel.
    TimeZone(bool),
    Other(String),
}

fn receipt(db: &Connection, thing: Thing, writes: &[Write]) -> Result<Receipt> {
    let (brief, text, subject) = match thing {
        Thing::Pictures(_, about) => {
            let ids = Vec::from_iter(writes.iter().filter_map(|it| match it.written {
                Written::Keepsake(id) => Some(id),
                _ => None,
            }));
            let brief = format!("Kept {}", Numbers::of(ids.clone()).named());
            (
                brief,
                about.map(|about| kept(&ids, &about)),
                Subject::Keepsakes(ids),
            )
        }
        Thing::Fact(id) => {
            let is_new = matches!(writes[0].written, Written::Fact { is_new: true, .. });
            let text = memory::text_of_fact(db, id)?.map(|fact| noted(id, &fact));
            (format!("Noted #{id}"), text, Subject::Fact { id, is_new })
        }
        Thing::Reminder(id) => of_reminder(id, reminders::by_id(db, id)?, writes),
        Thing::TimeZone(_) => {
            let [(before, _), (_, chosen)] =
                [0, writes.len() - 1].map(|at| match &writes[at].written {
                    Written::TimeZone { before, chosen } => (before.clone(), chosen.clone()),
                    _ => (None, None),
                });
            // A later choice may be private, so it is neither shown nor undone here.
            let stands = time_zones::name_of(db, &writes[0].person)? == chosen;
            let text = stands.then(|| time_zones::in_words(chosen.as_deref()));
            let writes = writes.iter().map(|it| it.id).collect();
            let subject = Subject::TimeZone { before, writes };
            ("Set the time zone".to_owned(), text, subject)
        }
        Thing::Other(sentence) => (sentence.clone(), Some(sentence), Subject::Other),
    };
    Ok(Receipt {
        writes: (writes[0].id, writes[writes.len() - 1].id),
        call: writes[0].call,
        is_shared: writes.iter().any(|it| it.is_shared),
        brief,
        text,
        subject,
    })
}

fn of_reminder(
    id: i64,
    now: Option<Reminder>,
    writes: &[Write],
) -> (String, Option<String>, Subject) {
    let effects = Vec::from_iter(writes.iter().filter_map(|write| match &write.written {
        Written::Reminder { effect, .. } => Some((write.id, effect)),
        _ => None,
    }));
    let changes = Vec::from_iter(effects.iter().filter_map(|(write, effect)| match effect {
        ReminderEffect::Changed(before) | ReminderEffect::Cancelled(before) => {
            Some((*write, before))
        }
        ReminderEffect::Set | ReminderEffect::SetAlready | ReminderEffect::CancelledForGood => None,
    }));
    let put_back = |from: usize| {
        let writes = changes[from..].iter().map(|(write, _)| *write).collect();
        Some(ReminderUndo::PutBack(changes[from].1.clone(), writes))
    };
    let (state, undo) = match (effects[0].1, effects[effects.len() - 1].1) {
        (_, ReminderEffect::CancelledForGood) => ("cancelled", None),
        (_, ReminderEffect::Cancelled(_)) => ("cancelled", put_back(changes.len() - 1)),
        (ReminderEffect::Set, _) => ("set", Some(ReminderUndo::Cancel)),
        _ if changes.is_empty() => ("was set already", None),
        _ => ("is now set", put_back(0)),
    };
    let brief = format!("Reminder #{id} {state}");
    let is_cancelled = matches!(
        effects[effects.len() - 1].1,
        ReminderEffect::Cancelled(_) | ReminderEffect::CancelledForGood
    );
    let text = match &now {
        Some(reminder) => Some(scheduled(reminder, state)),
        None => is_cancelled.then(|| brief.clone()),
    };
    let is_private = now.as_ref().is_some_and(|it| it.is_private);
    let undo = undo.filter(|_| now.is_none_or(|it| !it.is_over));
    (
        brief,
        text,
        Subject::Reminder {
            id,
            undo,
            is_private,
        },
    )
}

/// Takes back the receipt that begins with this write of the caller's, and returns a sentence that says so.
pub async fn undo(services: &Services, caller: Caller, write: i64) -> anyhow::Result<String> {
    let (store, asker) = (&services.store, caller.asker);
    let receipts = store.read(move |db| match writes::exchange_of(db, write, asker)? {
        Some(exchange) => read(db, exchange),
        None => Ok(Vec::new()),
    });
    let is_meant = |it: &Receipt| it.writes.0 == write && it.undo_label().is_some();
    let receipts = receipts.await?;
    let took_a_capture = receipts.iter().any(|it| it.brief == CAPTURED);
    let subject = receipts.into_iter().find(is_meant).map(|it| it.subject);
    match subject.context("that is gone already, or can no longer be undone")? {
        Subject::Keepsakes(ids) => Ok(services
            .keepsakes
            .take_back(caller, caller.owner()?, ids, took_a_capture)
            .await?),
        // The note may have replaced an older one, which then comes back.
        Subject::Fact { id, .. } => match services.memory.edit(asker, Edit::Undo(id)).await {
            Ok(done) => Ok(done),
            Err(_) => {
                services
                    .memory
                    .edit(asker, Edit::Forget(id, Vec::new()))
                    .await
            }
        },
        Subject::Reminder {
            id,
            undo: Some(ReminderUndo::PutBack(before, changes)),
            ..
        } => {
            let last = changes.last().copied().unwrap_or(write);
            let is_outdated = store
                .read(move |db| writes::has_changed_since(db, id, last))
                .await?;
            anyhow::ensure!(
                !is_outdated,
                "reminder #{id} has been changed again since; undo that change first"
            );
            let restored = store.write_durably(move |tx| {
                let is_restored = reminders::put_back(tx, &before)?;
                for &change in changes.iter().filter(|_| is_restored) {
                    writes::remove(tx, change)?;
                }
                Ok(is_restored)
            });
            anyhow::ensure!(
                restored.await?,
                "reminder #{id} has come since it was moved; tell me the time that you want"
            );
            Ok(format!("Reminder #{id} is as it was."))
        }
        Subject::Reminder { id, .. } => reminders::cancel(store, asker, &id.to_string()).await,
        Subject::TimeZone { before, writes } => {
            services.memory.edit(asker, Edit::TimeZone(before)).await?;
            let removed =
                store.write(|tx| writes.into_iter().try_for_each(|it| writes::remove(tx, it)));
            removed.await?;
            // The earlier zone may have been set in private.
            Ok("Your time zone is as it was.".to_owned())
        }
        Subject::Other => anyhow::bail!("that cannot be undone"),
    }
}
