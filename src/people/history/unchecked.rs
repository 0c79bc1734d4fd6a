//! The stored messages that may have been edited or deleted while she was away. None of them goes
//! to a model until it has been compared with Discord's. The table is this process's own.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;

use crate::base::{
    access::{ChannelId, MessageId},
    store::{Json, Result, Store, column},
};

/// Marks every stored message, and returns them by channel, oldest first. Each person's latest
/// question counts even if it left no turn, since an edit of it gets a new answer.
pub async fn mark_all(store: &Store) -> Result<BTreeMap<ChannelId, Vec<MessageId>>> {
    let mark = "INSERT OR IGNORE INTO unchecked
                SELECT message, channel FROM turn_messages WHERE channel NOT NULL
                UNION ALL SELECT message, channel FROM exchange_messages JOIN exchanges ON id = exchange
                WHERE is_open OR id IN (
                    SELECT max(id) FROM exchange_messages JOIN exchanges ON id = exchange
                    WHERE person != '' GROUP BY channel, person
                ) OR CAST(message AS TEXT) IN (
                    SELECT message FROM sayings UNION ALL SELECT message FROM observations
                    UNION ALL SELECT message FROM earlier_versions UNION ALL SELECT message FROM repeats
                )";
    let all =
        "SELECT json_array(channel, message) FROM unchecked ORDER BY CAST(message AS INTEGER)";
    store
        .read(move |db| {
            db.execute(mark, [])?;
            let mut channels = BTreeMap::<_, Vec<_>>::new();
            for Json((channel, message)) in column(db, all, [])? {
                channels.entry(channel).or_default().push(message);
            }
            Ok(channels)
        })
        .await
}

pub async fn unmark(store: &Store, messages: Vec<MessageId>) -> Result<()> {
    let unmark = "DELETE FROM unchecked WHERE message IN (SELECT value FROM json_each(?))";
    store
        .read(move |db| Ok(db.execute(unmark, [Json(messages)]).map(drop)?))
        .await
}

/// The turns that hold or quote such a message.
pub fn turns(db: &Connection) -> Result<HashSet<i64>> {
    let turns = "SELECT turn FROM unchecked CROSS JOIN turn_messages USING (message)";
    Ok(HashSet::from_iter(column(db, turns, [])?))
}
