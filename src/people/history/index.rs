//! What triggers cannot do for the full-text index of turns: fold words, and erase many at once.

use rusqlite::{Connection, Transaction, types::Value};

use crate::base::{
    access::{Asker, Conversation},
    store::{IndexErasure, Json, Result, Store, column, word_forms},
};

pub const INDEX: &str = "turn_words";
/// Each statement leaves a segment in the index, which must be merged later.
const TURNS_A_STATEMENT: usize = 1000;

/// Call this whenever a turn gets new words. A trigger erases the old ones.
pub fn fold_words(tx: &Transaction, turn: i64) -> Result<()> {
    let text = "SELECT typed || ' ' || answer FROM turns WHERE id = ?";
    let text = column::<String>(tx, text, [turn])?.pop();
    word_forms::set(tx, INDEX, turn, &text.unwrap_or_default())
}

/// Which turns to erase.
#[derive(Clone)]
pub enum Covered {
    /// With only one person's turns, or everyone's.
    Conversation(Conversation, Option<Asker>),
    Person(Asker),
    /// Those from this time or before.
    Until(i64),
    /// Those that nobody asked for, and that have this answer.
    Unasked(Conversation, String),
}

impl Covered {
    /// The SQL for them, with its two values.
    fn condition(&self) -> (&'static str, [Value; 2]) {
        match self {
            Self::Conversation(conversation, only) => (
                "conversation = ?1 AND (?2 IS NULL OR person = ?2)",
                [conversation.key().into(), only.map(Asker::key).into()],
            ),
            Self::Person(asker) => (
                "person = ?1 AND ?2 IS NULL",
                [asker.key().into(), Value::Null],
            ),
            Self::Until(time) => ("at <= ?1 AND ?2 IS NULL", [(*time).into(), Value::Null]),
            Self::Unasked(conversation, answer) => (
                "conversation = ?1 AND typed = '' AND answer = ?2",
                [conversation.key().into(), answer.clone().into()],
            ),
        }
    }

    fn ids(&self, db: &Connection) -> Result<Vec<i64>> {
        let (condition, values) = self.condition();
        let mut ids = column(
            db,
            &format!("SELECT id FROM turns WHERE {condition}"),
            values,
        )?;
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn erase(&self, tx: &Transaction) -> Result<()> {
        match self.ids(tx)? {
            ids if ids.is_empty() => Ok(()),
            ids => erasure_of(&ids).run(tx, || self.erase_among(tx, &ids)),
        }
    }

    /// If they are many, this erases them in short transactions. [`Self::erase`] takes the rest.
    pub async fn erase_bulk(self, store: &Store) -> Result<()> {
        let covered = self.clone();
        let ids = store.read(move |db| covered.ids(db)).await?;
        let erasure = erasure_of(&ids);
        if erasure.is_large() {
            let parts = Vec::from_iter(ids.chunks(TURNS_A_STATEMENT).map(<[i64]>::to_vec));
            let erase = move |tx: &Transaction, ids: Vec<i64>| self.erase_among(tx, &ids);
            store.in_batches(parts, erasure, erase, |_| Ok(())).await?;
        }
        Ok(())
    }

    /// An id may have been given to another turn since it was read, so each is checked again.
    fn erase_among(&self, tx: &Transaction, ids: &[i64]) -> Result<()> {
        let (condition, [first, second]) = self.condition();
        let erase = format!(
            "DELETE FROM turns NOT INDEXED WHERE {condition} AND id IN (SELECT value FROM json_each(?3))"
        );
        tx.prepare_cached(&erase)?
            .execute((first, second, Json(ids)))?;
        Ok(())
    }
}

fn erasure_of(turns: &[i64]) -> IndexErasure {
    IndexErasure {
        indexes: &[INDEX, "turn_words_forms"],
        rows: turns.len(),
    }
}
