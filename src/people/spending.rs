//! What the models have cost today, against the owner's limit.

use rusqlite::{Connection, params};

use crate::{
    base::store::{Result, Store},
    people::settings::Settings,
};

/// `None` is a model whose price is unknown. It counts as free, as a local one is.
pub async fn charge(store: &Store, dollars: Option<f64>) -> Result<()> {
    let Some(dollars) = dollars.filter(|&dollars| dollars > 0.0) else {
        return Ok(());
    };
    let add =
        "INSERT INTO spending VALUES (?1, ?2) ON CONFLICT DO UPDATE SET dollars = dollars + ?2";
    store
        .write(move |tx| Ok(tx.execute(add, params![today(), dollars]).map(drop)?))
        .await
}

/// The limit in dollars, if today's spending has reached it.
pub fn limit_reached(db: &Connection) -> Result<Option<f64>> {
    let mut sum = db.prepare_cached("SELECT total(dollars) FROM spending WHERE day = ?")?;
    let spent: f64 = sum.query_row([today()], |row| row.get(0))?;
    let limit = Settings::read(db)?.daily_spend;
    Ok((spent > 0.0 && spent >= limit).then_some(limit))
}

fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}
