//! Removes conversations, on request or with age, from both the history and the write-back queue.

use std::time::Duration;

use rusqlite::Transaction;

use super::{history, memory};
use crate::base::{
    access::{Asker, Conversation},
    store::{Erasure, Result, Store, note_erasure, trusted_now},
};

pub async fn reset(store: &Store, asker: Asker, conversation: Conversation) -> Result<Erasure> {
    store
        .write(move |tx| {
            let only = whose_turns(asker);
            history::erase_conversation(tx, conversation, only)?;
            memory::forget_conversation(tx, conversation, only)?;
            note_erasure(tx, asker, None)
        })
        .await?;
    Ok(store.finish_erasures().await)
}

/// A guest's reset covers their own turns. The owner's covers everyone's, which is `None`.
pub fn whose_turns(asker: Asker) -> Option<Asker> {
    matches!(asker, Asker::Guest(_)).then_some(asker)
}

pub fn expire(tx: &Transaction) -> Result<()> {
    let now = trusted_now(tx)?;
    history::expire(tx, now)?;
    memory::expire(tx, history::oldest_kept(tx, now)?.min(now - history::DAY))
}

pub async fn expire_hourly(store: Store) {
    loop {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        let expired = async {
            store.write(expire).await?;
            store.empty_log().await
        };
        if let Err(error) = expired.await {
            tracing::warn!("old turns were not removed: {error}");
        }
    }
}
