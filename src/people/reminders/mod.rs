//! Reminders: setting and listing them. `sending.rs` keeps track of their delivery.

mod changing;
mod repeat;
mod rule;
mod schedule;
pub mod sending;
pub mod snoozing;
#[cfg(test)]
mod tests;
mod time;

use std::str::FromStr;

pub use changing::{cancel, cancel_anothers, cancel_in_exchange, change, put_back};
use jiff::{Timestamp, tz::TimeZone};
pub use repeat::Repeat;
use rusqlite::{Connection, Params, Row, Transaction, params};
pub use schedule::Schedule;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::writes::{ReminderEffect, WriteScope, Written};
use crate::base::{
    access::{Asker, Caller, ChannelId, Conversation, Place, Sent, ServerId, UserId},
    store,
    store::{Result, Store},
    text::{moment_in, quoted_whole},
};

/// Escaped for Discord, a reminder still fits one message.
const TEXT_CHARACTERS: usize = 800;
const OWNER_LIMITS: Limits = Limits {
    reminders: 1000,
    shortest_period: 5,
};
const GUEST_LIMITS: Limits = Limits {
    reminders: 20,
    shortest_period: 60,
};
/// In minutes. Each run of a task is paid for.
const SHORTEST_TASK_PERIOD: i64 = 60;

struct Limits {
    reminders: usize,
    /// In minutes.
    shortest_period: i64,
}

/// What happens when its time comes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReminderKind {
    /// Its text is sent to the person.
    Plain,
    /// Its text is posted in the channel where it was set.
    Channel,
    /// Its text is run as a turn, and the answer is sent.
    Task,
    /// A task that may look at the screen.
    ScreenTask,
}

impl ReminderKind {
    pub fn is_task(self) -> bool {
        matches!(self, Self::Task | Self::ScreenTask)
    }

    /// A clause for an offer, a receipt or a list.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Plain => "I will send you these words",
            Self::Channel => "I will post these words in the channel",
            Self::Task => "I will do it as a task, and may not look at your screen",
            Self::ScreenTask => "I will do it as a task, and may look at your screen",
        }
    }
}

#[derive(Clone)]
pub struct Reminder {
    pub id: i64,
    pub person: String,
    pub text: String,
    pub schedule: Schedule,
    pub kind: ReminderKind,
    /// Whose DM it goes to. `None` if it was set in the terminal.
    pub account: Option<UserId>,
    pub server: Option<ServerId>,
    /// The server channel where it was set.
    pub channel: Option<ChannelId>,
    /// Its text may not be posted in that channel.
    pub is_private: bool,
    /// Why it could not be delivered, as a clause.
    pub failure: Option<String>,
    pub attempt: Option<sending::Attempt>,
    /// When it last arrived.
    pub came: Option<i64>,
    /// It has come for the last time. Its text stays for a while, so that it can be snoozed.
    pub is_over: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum OverLimit {
    #[error("a reminder's text must have from 1 to {TEXT_CHARACTERS} characters")]
    Text,
    #[error("you may have {0} reminders, and have that many; cancel one with /reminders")]
    Count(usize),
    #[error("your reminders may repeat every {0} at most; give a longer period")]
    Period(Repeat),
    #[error("a task may repeat every hour at most; give a longer period")]
    TaskPeriod,
}

impl Reminder {
    /// Such as "Sun 2026-12-27 09:00 (UTC+01:00), then every day".
    pub fn when(&self) -> String {
        self.schedule.in_words()
    }

    /// A channel may see only those that were set in it openly.
    pub fn may_be_shown_to(&self, caller: Caller) -> bool {
        caller.place() == Place::Private || (!self.is_private && self.channel == caller.channel())
    }

    /// Its entry in a list, after its number.
    pub fn summary(&self) -> String {
        let is_overdue = self.schedule.due < Timestamp::now();
        let is_the_bots = self.account.is_some() || self.attempt.is_some();
        let state = match &self.failure {
            Some(failure) => format!(" · not delivered, because {failure}"),
            None if is_overdue && is_the_bots => " · waiting to go out on Discord".to_owned(),
            None if is_overdue => " · waiting to go out".to_owned(),
            None => String::new(),
        };
        let whose = match (self.person == Asker::OWNER_KEY, self.account) {
            (false, Some(account)) => format!(" for <@{account}>"),
            _ => String::new(),
        };
        let kind = match (self.kind, self.channel) {
            (ReminderKind::Channel, Some(channel)) => format!(" · in <#{channel}>{whose}"),
            (ReminderKind::Plain, _) => String::new(),
            (kind, _) => format!(" · {}", kind.in_words()),
        };
        format!(
            "{} · {}{kind}{state}",
            quoted_whole(&self.text),
            self.when()
        )
    }

    /// Its entry for the model, which also says whether it has just come.
    pub fn for_model(&self, speakers_zone: Option<&TimeZone>) -> String {
        let mut summary = self.summary();
        let due = speakers_zone.map(|zone| moment_in(self.schedule.due, zone.clone()));
        if let Some(due) = due.filter(|due| !self.when().starts_with(due)) {
            summary += &format!(" · which is {due} in the speaker's zone");
        }
        let came = self.came.and_then(|came| Timestamp::from_second(came).ok());
        let came = came.map(|came| self.schedule.once_at(came).in_words());
        match (self.is_over, came) {
            (_, None) => format!("#{} {summary}", self.id),
            (false, Some(came)) => format!("#{} {summary} · last came {came}", self.id),
            (true, Some(came)) => {
                format!(
                    "#{} {} · came {came}, and is over",
                    self.id,
                    quoted_whole(&self.text)
                )
            }
        }
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        fn parsed<T: FromStr>(row: &Row, column: &str) -> rusqlite::Result<Option<T>> {
            let text: Option<String> = row.get(column)?;
            Ok(text.and_then(|text| text.parse().ok()))
        }
        let is_in_channel = row.get("is_sending_in_channel")?;
        let since: Option<i64> = row.get("sending_since")?;
        Ok(Self {
            id: row.get("id")?,
            person: row.get("person")?,
            text: row.get("text")?,
            schedule: Schedule {
                due: store::time_in(row, "due")?,
                first: row.get("first")?,
                every: parsed(row, "every")?,
            },
            kind: serde_json::from_value(row.get::<_, String>("kind")?.into())
                .unwrap_or(ReminderKind::Plain),
            account: parsed(row, "account")?,
            server: parsed(row, "server")?,
            channel: parsed(row, "channel")?,
            is_private: row.get("is_private")?,
            failure: row.get("failure")?,
            attempt: since.map(|since| sending::Attempt {
                since,
                is_in_channel,
            }),
            came: row.get("came")?,
            is_over: row.get("is_over")?,
        })
    }
}

impl Serialize for Reminder {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let every = self.schedule.every.as_ref().map(Repeat::written);
        json!({
            "id": self.id,
            "text": self.text,
            "due": self.schedule.due,
            "every": every,
            "kind": self.kind,
            "failure": self.failure,
        })
        .serialize(serializer)
    }
}

/// `rest` follows `WHERE`.
fn select(db: &Connection, rest: &str, parameters: impl Params) -> Result<Vec<Reminder>> {
    let mut query = db.prepare_cached(&format!("SELECT * FROM reminders WHERE {rest}"))?;
    let rows = query.query_map(parameters, Reminder::from_row)?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

/// One person's reminders, the next first.
pub fn of_person(db: &Connection, person: &str) -> Result<Vec<Reminder>> {
    select(db, "person = ? AND NOT is_over ORDER BY due, id", [person])
}

pub fn by_id(db: &Connection, id: i64) -> Result<Option<Reminder>> {
    Ok(select(db, "id = ?", [id])?.pop())
}

/// Those that a person may cancel: their own, and for the owner all that post in a channel.
pub async fn list(store: &Store, asker: Asker) -> Result<Vec<Reminder>> {
    store.read(move |db| in_reach(db, asker)).await
}

fn in_reach(db: &Connection, asker: Asker) -> Result<Vec<Reminder>> {
    let rest = "(person = ?1 OR (?2 AND kind = 'channel')) AND NOT is_over ORDER BY due, id";
    let is_owner = matches!(asker, Asker::Owner(_));
    select(db, rest, params![asker.key(), is_owner])
}

/// Those of [`list`], and then the person's latest that are over and can still be snoozed.
pub async fn list_with_recent(store: &Store, asker: Asker) -> Result<Vec<Reminder>> {
    let recent = "person = ? AND is_over AND text != '' ORDER BY came DESC, id DESC LIMIT 5";
    let read = move |db: &Connection| {
        Ok([in_reach(db, asker)?, select(db, recent, [asker.key()])?].concat())
    };
    store.read(read).await
}

fn limits_of(asker: Asker) -> Limits {
    match asker {
        Asker::Owner(_) => OWNER_LIMITS,
        Asker::Guest(_) => GUEST_LIMITS,
    }
}

/// Whether the text and the period are within the person's limits.
pub fn check(
    asker: Asker,
    text: &str,
    schedule: &Schedule,
    kind: ReminderKind,
) -> std::result::Result<(), OverLimit> {
    let shortest = limits_of(asker).shortest_period;
    if !(1..=TEXT_CHARACTERS).contains(&text.chars().count()) {
        Err(OverLimit::Text)
    } else if kind.is_task() && schedule.is_more_often_than(SHORTEST_TASK_PERIOD) {
        Err(OverLimit::TaskPeriod)
    } else if schedule.is_more_often_than(shortest) {
        Err(OverLimit::Period(Repeat::Minutes(shortest)))
    } else {
        Ok(())
    }
}

/// Stores a reminder that has passed [`check`], unless the person has it already.
pub async fn add(
    store: &Store,
    (caller, sent): (Caller, Sent),
    text: String,
    schedule: Schedule,
    kind: ReminderKind,
    scope: Option<WriteScope>,
) -> Result<std::result::Result<Reminder, OverLimit>> {
    let new = Reminder {
        id: 0,
        person: caller.asker.key(),
        text,
        schedule,
        kind,
        account: match caller.conversation {
            Conversation::Terminal => None,
            Conversation::Dm(account) => Some(account),
            Conversation::Channel(_) => sent.account,
        },
        server: sent.server,
        channel: caller.channel(),
        is_private: caller.place() == Place::Private,
        failure: None,
        attempt: None,
        came: None,
        is_over: false,
    };
    store
        .write_durably(move |tx| insert(tx, caller.asker, &new, scope))
        .await
}

fn insert(
    tx: &Transaction,
    asker: Asker,
    new: &Reminder,
    scope: Option<WriteScope>,
) -> Result<std::result::Result<Reminder, OverLimit>> {
    let (all, most) = (of_person(tx, &new.person)?, limits_of(asker).reminders);
    let is_the_same = |it: &&Reminder| {
        (&it.text, &it.schedule, it.kind) == (&new.text, &new.schedule, new.kind)
            && (it.kind != ReminderKind::Channel || it.channel == new.channel)
            && (new.is_private || !it.is_private)
    };
    let (id, effect) = match all.iter().find(is_the_same) {
        Some(same) => (same.id, ReminderEffect::SetAlready),
        None if all.len() >= most => return Ok(Err(OverLimit::Count(most))),
        None => {
            tx.execute(
                "INSERT INTO reminders (person, at, text, due, first, every, kind, account, server, channel, is_private)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    new.person,
                    store::now(),
                    new.text,
                    new.schedule.due.as_second(),
                    new.schedule.first,
                    new.schedule.every.as_ref().map(Repeat::written),
                    json!(new.kind).as_str(),
                    new.account.map(String::from),
                    new.server.map(String::from),
                    new.channel.map(String::from),
                    new.is_private,
                ],
            )?;
            (tx.last_insert_rowid(), ReminderEffect::Set)
        }
    };
    if let Some(scope) = scope {
        scope.note(tx, Written::Reminder { id, effect })?;
    }
    Ok(Ok(
        by_id(tx, id)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?
    ))
}

/// Returns whether any of them was still to come.
pub fn erase_person(tx: &Transaction, asker: Asker) -> Result<bool> {
    let had_any = !of_person(tx, &asker.key())?.is_empty();
    tx.execute("DELETE FROM reminders WHERE person = ?", [asker.key()])?;
    Ok(had_any)
}
