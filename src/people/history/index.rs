//! What triggers cannot do for the full-text index of turns: fold words, and erase many at once.

use rusqlite::{ToSql, Transaction};

use crate::base::store::{Result, column, word_forms};

pub const INDEX: &str = "turn_words";

/// Overwriting one turn's words in the index takes a millisecond or more. For more turns than
/// this, it is quicker to write the whole index again.
const MOST_ONE_BY_ONE: u32 = 200;

/// Call this whenever a turn gets new words. A trigger erases the old ones.
pub fn fold_words(tx: &Transaction, turn: i64) -> Result<()> {
    let text = "SELECT typed || ' ' || answer FROM turns WHERE id = ?";
    let text = column::<String>(tx, text, [turn])?.pop();
    word_forms::set(tx, INDEX, turn, &text.unwrap_or_default())
}

/// Either way, none of their words is left in the file.
pub fn erase_turns(tx: &Transaction, condition: &str, values: &[&dyn ToSql]) -> Result<()> {
    let mut count = tx.prepare_cached(&format!("SELECT count(*) FROM turns WHERE {condition}"))?;
    let erase = || tx.execute(&format!("DELETE FROM turns WHERE {condition}"), values);
    let command = |name: &str, value: Option<u8>| {
        [INDEX.to_owned(), format!("{INDEX}_forms")]
            .iter()
            .try_for_each(|table| {
                let command = format!("INSERT INTO {table} ({table}, rank) VALUES (?, ?)");
                tx.execute(&command, (name, value)).map(drop)
            })
    };
    match count.query_row(values, |row| row.get::<_, u32>(0))? {
        0 => {}
        1..=MOST_ONE_BY_ONE => drop(erase()?),
        _ => {
            command("secure-delete", Some(0))?;
            erase()?;
            command("optimize", None)?;
            command("secure-delete", Some(1))?;
        }
    }
    Ok(())
}
