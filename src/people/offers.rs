//! The offers that wait for a press. The agent says what one does.

use rusqlite::{Connection, OptionalExtension, Params, Transaction, params};
use serde::{Serialize, de::DeserializeOwned};

use crate::base::{
    access::{Asker, Caller, Conversation, ExchangeId},
    store::{self, Json, Result, column, note_erasure},
};

/// An offer's own `lifetime` field takes the place of this.
const LIFETIME_SECONDS: i64 = 15 * 60;
const LAPSED: &str = "abs(at - ?1) >= coalesce(offer ->> 'lifetime', ?2)";
/// A person's older offers give way to newer ones beyond this many.
const MOST_A_PERSON: u32 = 25;

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error(
        "that offer has been used or has expired: each works once, and most end after 15 minutes or a reset. Ask me again"
    )]
    Lapsed,
    #[error("only the person who was made that offer can accept it")]
    NotTheirs,
    #[error("only my owner can keep a picture")]
    OwnersAlone,
}

pub fn add(
    tx: &Transaction,
    id: i64,
    to: Caller,
    exchange: Option<ExchangeId>,
    offer: &impl Serialize,
) -> Result<()> {
    let person = to.asker.key();
    tx.execute(
        "DELETE FROM offers WHERE id IN
             (SELECT id FROM offers WHERE person = ? ORDER BY number DESC LIMIT -1 OFFSET ?)",
        params![person, MOST_A_PERSON - 1],
    )?;
    tx.execute(
        "INSERT OR REPLACE INTO offers (id, person, conversation, exchange, at, offer) VALUES (?, ?, ?, ?, ?, ?)",
        params![id, person, to.conversation.key(), exchange, store::now(), Json(offer)],
    )?;
    Ok(())
}

/// Uses an offer up, if `may_take` allows that for the person who was made it.
pub fn take<T: DeserializeOwned>(
    tx: &Transaction,
    id: i64,
    may_take: impl Fn(&str, &T) -> std::result::Result<(), Unavailable>,
) -> Result<std::result::Result<T, Unavailable>> {
    expire(tx)?;
    let find = "SELECT person, offer FROM offers WHERE id = ?";
    let Some((person, Json(offer))): Option<(String, Json<T>)> =
        tx.query_row(find, [id], |row| row.try_into()).optional()?
    else {
        return Ok(Err(Unavailable::Lapsed));
    };
    if let Err(refusal) = may_take(&person, &offer) {
        return Ok(Err(refusal));
    }
    tx.execute("DELETE FROM offers WHERE id = ?", [id])?;
    Ok(Ok(offer))
}

/// Those that wait in a conversation, each with its id and the person who was made it.
pub fn open_in<T: DeserializeOwned>(
    db: &Connection,
    conversation: Conversation,
) -> Result<Vec<(i64, String, Json<T>)>> {
    let mut open = db.prepare_cached(&format!(
        "SELECT id, person, offer FROM offers WHERE NOT {LAPSED} AND conversation = ?3"
    ))?;
    let open = open.query_map(
        params![store::now(), LIFETIME_SECONDS, conversation.key()],
        |row| row.try_into(),
    )?;
    Ok(open.collect::<rusqlite::Result<_>>()?)
}

pub fn withdraw_of_exchange(tx: &Transaction, exchange: ExchangeId) -> Result<()> {
    withdraw(tx, "exchange = ?", [exchange])
}

/// `only` one person's, or everyone's.
pub fn withdraw_in(
    tx: &Transaction,
    conversation: Conversation,
    only: Option<Asker>,
) -> Result<()> {
    let covered = "conversation = ?1 AND (?2 IS NULL OR person = ?2)";
    withdraw(
        tx,
        covered,
        params![conversation.key(), only.map(Asker::key)],
    )
}

pub fn erase_person(tx: &Transaction, asker: Asker) -> Result<()> {
    withdraw(tx, "person = ?", [asker.key()])
}

/// An offer may hold a person's words, so withdrawing it is an erasure.
fn withdraw(tx: &Transaction, condition: &str, values: impl Params) -> Result<()> {
    let withdraw = format!("DELETE FROM offers WHERE {condition} RETURNING person");
    let people: Vec<String> = column(tx, &withdraw, values)?;
    people
        .iter()
        .try_for_each(|person| note_erasure(tx, person, None))
}

pub fn expire(tx: &Transaction) -> Result<()> {
    let mut old = tx.prepare_cached(&format!("DELETE FROM offers WHERE {LAPSED}"))?;
    old.execute([store::now(), LIFETIME_SECONDS])?;
    Ok(())
}
