//! Keeps stored turns in step with the Discord messages that they came from.

use rusqlite::{Connection, Transaction, params};

use super::{NewTurn, index::fold_words};
use crate::{
    base::{
        access::{Caller, MessageId},
        store::{Json, Result, column},
        words,
    },
    people::said::Said,
};

const DELETED: &str = "(Something stood here that has since been deleted.)";
const EDITED: &str = "(Something stood here that has since been edited.)";

pub fn append(tx: &Transaction, id: i64, turn: &NewTurn) -> Result<()> {
    let own = turn
        .lines
        .iter()
        .filter_map(|it| Some((it.key()?, Some(&it.words), turn.channel)));
    let quoted = turn
        .quoted
        .iter()
        .map(|(channel, message)| (message.to_string(), None, Some(*channel)));
    for (message, words, channel) in own.chain(quoted) {
        tx.prepare_cached("INSERT INTO turn_messages VALUES (?, ?, ?, ?)")?
            .execute(params![id, message, words, channel.map(String::from)])?;
    }
    Ok(())
}

/// The last few messages that a person sent in a conversation, oldest first.
pub fn latest_of(db: &Connection, caller: Caller) -> Result<Vec<Said>> {
    let latest = "SELECT json_array(message, words) FROM turn_messages WHERE words NOT NULL AND turn IN
                  (SELECT id FROM turns WHERE conversation = ? AND person = ? ORDER BY id DESC LIMIT 4) ORDER BY turn";
    let lines = column(db, latest, [caller.conversation.key(), caller.asker.key()])?;
    Ok(lines
        .into_iter()
        .map(|Json((message, words))| Said { message, words })
        .collect())
}

/// The turns that answered any of these messages.
pub fn answers_to(db: &Connection, messages: &[MessageId]) -> Result<Vec<i64>> {
    let turns = "SELECT turn FROM turn_messages
                 WHERE message IN (SELECT value FROM json_each(?)) AND words NOT NULL";
    column(db, turns, [Json(messages)])
}

/// Erases those turns, and returns whether there were any.
pub fn erase_answers(tx: &Transaction, messages: &[MessageId]) -> Result<bool> {
    let turns = answers_to(tx, messages)?;
    for turn in &turns {
        tx.execute("DELETE FROM turns WHERE id = ?", [turn])?;
    }
    Ok(!turns.is_empty())
}

/// Returns whether a turn held other words for this message.
pub fn reword(tx: &Transaction, said: &Said) -> Result<bool> {
    let answered = "SELECT json_array(turn, words, answer) FROM turn_messages JOIN turns ON id = turn WHERE message = ? AND words != ?";
    for Json::<(i64, String, String)>((turn, before, answer)) in
        column(tx, answered, params![said.key(), said.words])?
    {
        if words::repeats_removed(&answer, &before, &said.words) {
            tx.execute(
                "UPDATE turns SET answer = ? WHERE id = ?",
                params![EDITED, turn],
            )?;
        }
    }
    let change =
        "UPDATE turn_messages SET words = ?2 WHERE message = ?1 AND words != ?2 RETURNING turn";
    let turns = column(tx, change, params![said.key(), said.words])?;
    turns.iter().try_for_each(|&turn| join_words(tx, turn))?;
    Ok(!turns.is_empty())
}

/// Erases the files and quotes of the turns up to `stored_by` that quoted an edited message, or of
/// all that held it if it `has_lost_files`. Returns whose turns those are.
pub fn erase_enclosed(
    tx: &Transaction,
    message: MessageId,
    has_lost_files: bool,
    stored_by: i64,
) -> Result<Vec<String>> {
    let turns = "SELECT turn FROM turn_messages JOIN turns ON id = turn
                 WHERE message = ?1 AND (words IS NULL OR ?2) AND at <= ?3";
    let keys = params![message.to_string(), has_lost_files, stored_by];
    for table in ["recent_pictures", "recent_documents"] {
        tx.execute(
            &format!("DELETE FROM {table} WHERE turn IN ({turns})"),
            keys,
        )?;
    }
    let blank = format!(
        "UPDATE turns SET enclosed = '{EDITED}'
         WHERE id IN ({turns}) AND enclosed NOT IN ('', '{EDITED}') RETURNING person"
    );
    column(tx, &blank, keys)
}

/// One turn that held a deleted message.
pub struct Holder {
    pub person: String,
    pub is_author: bool,
}

/// A turn goes with its last own message. One that had others, or only quoted this one, stays
/// without its files and quotes, which cannot be told apart.
pub fn erase(tx: &Transaction, message: MessageId) -> Result<Vec<Holder>> {
    let mut unlink = tx.prepare_cached(
        "DELETE FROM turn_messages WHERE message = ?
         RETURNING turn, words NOT NULL, (SELECT person FROM turns WHERE id = turn)",
    )?;
    let found = unlink.query_map([message.to_string()], |row| row.try_into())?;
    let found: Vec<(i64, bool, String)> = found.collect::<rusqlite::Result<_>>()?;
    let mut holders = Vec::new();
    for (turn, is_author, person) in found {
        tx.execute("DELETE FROM recent_pictures WHERE turn = ?", [turn])?;
        tx.execute("DELETE FROM recent_documents WHERE turn = ?", [turn])?;
        // Her answer to the author may repeat their words.
        let blank = "UPDATE turns SET enclosed = ?1, answer = iif(?2, ?1, answer) WHERE id = ?3";
        tx.execute(blank, params![DELETED, is_author, turn])?;
        match is_author {
            true => join_words(tx, turn)?,
            false => fold_words(tx, turn)?,
        }
        holders.push(Holder { person, is_author });
    }
    Ok(holders)
}

fn join_words(tx: &Transaction, turn: i64) -> Result<()> {
    let own = "SELECT words FROM turn_messages WHERE turn = ? AND words NOT NULL ORDER BY rowid";
    let lines: Vec<String> = column(tx, own, [turn])?;
    let typed = Said::joined(&Vec::from_iter(lines.iter().map(|it| Said::typed(it))));
    match lines.is_empty() {
        true => tx.execute("DELETE FROM turns WHERE id = ?", [turn])?,
        false => tx.execute(
            "UPDATE turns SET typed = ? WHERE id = ?",
            params![typed, turn],
        )?,
    };
    fold_words(tx, turn)
}
