//! Removes conversations, on request or with age, from both the history and the write-back queue.

use std::time::Duration;

use rusqlite::Transaction;

use super::{history, memory};
use crate::base::{
    access::{Asker, Conversation},
    store::{Result, Store},
};

/// Erases a conversation: `only` one person's turns in it, or everyone's.
pub async fn reset(store: &Store, conversation: Conversation, only: Option<Asker>) -> Result<()> {
    store
        .write(move |tx| {
            history::erase_conversation(tx, conversation, only)?;
            memory::forget_conversation(tx, conversation, only)
        })
        .await?;
    store.scrub().await
}

pub fn expire(tx: &Transaction) -> Result<()> {
    history::expire(tx)?;
    memory::expire(tx, history::oldest_kept(tx)?)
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
