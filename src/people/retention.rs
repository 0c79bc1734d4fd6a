//! Removes conversations and single messages, on request or with age, from both the history and
//! the write-back queue.

use std::{collections::BTreeSet, time::Duration};

use rusqlite::Transaction;

use super::{history, memory, memory::Memory, offers, said::Said, writes};
use crate::base::{
    access::{Asker, Caller, Conversation, MessageId},
    store::{Erasure, Result, Store, note_erasure, trusted_now},
};

pub async fn reset(store: &Store, asker: Asker, conversation: Conversation) -> Result<Erasure> {
    let only = whose_turns(asker);
    let turns = history::Covered::Conversation(conversation, only);
    turns.clone().erase_bulk(store).await?;
    store
        .write(move |tx| {
            turns.erase(tx)?;
            memory::forget_conversation(tx, conversation, only)?;
            offers::withdraw_in(tx, conversation, only)?;
            note_erasure(tx, &asker.key(), None)
        })
        .await?;
    Ok(store.finish_erasures().await)
}

/// What a person has done to a message after sending it.
#[derive(Clone)]
pub enum Revision {
    Deleted(MessageId),
    Edited(Edited),
}

#[derive(Clone)]
pub struct Edited {
    pub message: MessageId,
    /// Its author, where they wrote it.
    pub caller: Caller,
    pub words: String,
    /// Write-back is to read the new words.
    pub is_news: bool,
    pub has_lost_files: bool,
    /// A turn that was stored after this time read the message as it now stands.
    pub stale_until: i64,
}

impl Revision {
    pub fn message(&self) -> MessageId {
        match self {
            Self::Deleted(message) | Self::Edited(Edited { message, .. }) => *message,
        }
    }

    /// Erases what the message no longer holds, with what was learned from that alone. Doing so
    /// twice changes nothing.
    pub fn apply(&self, tx: &Transaction) -> Result<()> {
        let people = match self {
            Self::Deleted(message) => {
                let holders = history::messages::erase(tx, *message)?;
                let author = holders.iter().find(|it| it.is_author);
                let mut people = memory::unlearn(tx, *message, None, author.map(|it| &*it.person))?;
                people.extend(holders.into_iter().map(|it| it.person));
                people
            }
            Self::Edited(edit) => edit.apply(tx)?,
        };
        people
            .iter()
            .try_for_each(|person| note_erasure(tx, person, None))
    }
}

impl Edited {
    /// Returns whose data has lost something.
    fn apply(&self, tx: &Transaction) -> Result<BTreeSet<String>> {
        let (message, person) = (self.message, self.caller.asker.key());
        let said = Said::in_message(message, &self.words);
        let author = history::messages::reword(tx, &said)?.then_some(&*person);
        let mut people = memory::unlearn(tx, message, Some(&said.words), author)?;
        if self.is_news && !people.is_empty() {
            Memory::enqueue(tx, self.caller, &said, &[])?;
        }
        if self.has_lost_files {
            people.extend(memory::unlearn_photos(tx, message)?);
        }
        people.extend(history::messages::erase_enclosed(
            tx,
            message,
            self.has_lost_files,
            self.stale_until,
        )?);
        Ok(people)
    }
}

/// A guest's reset covers their own turns. The owner's covers everyone's, which is `None`.
pub fn whose_turns(asker: Asker) -> Option<Asker> {
    matches!(asker, Asker::Guest(_)).then_some(asker)
}

pub fn expire(tx: &Transaction) -> Result<()> {
    let now = trusted_now(tx)?;
    history::expire(tx, now)?;
    writes::expire(tx, now)?;
    offers::expire(tx)?;
    memory::expire_interests(tx, now)?;
    memory::expire(tx, history::oldest_kept(tx, now)?.min(now - history::DAY))
}

/// As [`expire`], for when much may have expired at once. The caller must finish the erasures.
pub async fn expire_in_bulk(store: &Store) -> Result<()> {
    let turns = store.write(|tx| history::expired(tx, trusted_now(tx)?));
    turns.await?.erase_bulk(store).await?;
    store.write(expire).await
}

pub async fn expire_all(store: &Store) -> Result<()> {
    expire_in_bulk(store).await?;
    // The indexes hold the words until then. The next start finishes what is left, and warns if it cannot.
    let _ = store.finish_erasures().await;
    Ok(())
}

pub async fn expire_hourly(store: Store) {
    loop {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        let expired = async {
            expire_all(&store).await?;
            store.empty_log().await
        };
        if let Err(error) = expired.await {
            tracing::warn!("old turns were not removed: {error}");
        }
    }
}
