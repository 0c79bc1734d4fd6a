//! What the models have cost today, against the owner's limit.

use std::ops::Add;

use rusqlite::{Connection, params};
use tokio::{runtime::Handle, task::JoinHandle};

use crate::{
    base::store::{Result, Store},
    engines::model::{Bill, Cost, Model, ModelError, ModelReply, ModelRequest, Usage},
    people::{guests::GuestTurn, settings::Settings},
};

/// Asks models on someone's behalf, and counts all that they use toward the daily limits.
pub struct Meter {
    store: Store,
    guest_turn: Option<GuestTurn>,
    pub usage: Usage,
    /// `None` while only free models were asked.
    pub cost: Option<Cost>,
}

/// One request's entry in the tables. Dropping it settles it, so a cancelled request counts too.
struct Charge<'a> {
    meter: &'a mut Meter,
    model: &'a Model,
    day: String,
    bill: Bill,
    stored_dollars: f64,
    stored_tokens: i64,
}

impl Meter {
    pub fn new(store: &Store, guest_turn: Option<GuestTurn>) -> Self {
        Self {
            store: store.clone(),
            guest_turn,
            usage: Usage::default(),
            cost: None,
        }
    }

    /// The prompt is charged before it is sent, so that it counts even if Magpie is killed, and
    /// turns that run together see each other's. The true amount replaces it afterwards.
    pub async fn stream(
        &mut self,
        model: &Model,
        request: ModelRequest<'_>,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<std::result::Result<ModelReply, ModelError>> {
        let mut charge = Charge {
            meter: self,
            model,
            day: today(),
            bill: Bill::for_sending(request),
            stored_dollars: 0.0,
            stored_tokens: 0,
        };
        let advance = charge.store();
        charge.bill = Bill::default();
        if let Err(error) = stored(advance).await {
            // Nothing was stored, so there is nothing to take back.
            (charge.stored_dollars, charge.stored_tokens) = (0.0, 0);
            return Err(error);
        }
        let reply = model.stream(request, on_text, &mut charge.bill).await;
        stored(charge.store()).await?;
        Ok(reply)
    }
}

impl Charge<'_> {
    /// Brings the tables in line with the bill, in a task that outlives a cancelled turn.
    fn store(&mut self) -> Option<JoinHandle<Result<()>>> {
        let dollars = self
            .model
            .cost_of_bill(&self.bill)
            .unwrap_or_default()
            .dollars;
        let tokens = i64::from(u32::try_from(self.bill.usage().total()).unwrap_or(u32::MAX));
        let more_dollars = dollars - std::mem::replace(&mut self.stored_dollars, dollars);
        let more_tokens = tokens - std::mem::replace(&mut self.stored_tokens, tokens);
        let guest_turn = self.meter.guest_turn.filter(|_| more_tokens != 0);
        if more_dollars == 0.0 && guest_turn.is_none() {
            return None;
        }
        let (store, day) = (self.meter.store.clone(), self.day.clone());
        let write = async move {
            let written = store.write(move |tx| {
                let add = "INSERT INTO spending VALUES (?1, ?2) ON CONFLICT DO UPDATE SET dollars = dollars + ?2";
                tx.execute(add, params![day, more_dollars])?;
                tx.execute("DELETE FROM spending WHERE day = ? AND dollars <= 0", [day])?;
                guest_turn.map_or(Ok(()), |turn| turn.charge(tx, more_tokens))
            });
            written
                .await
                .inspect_err(|error| tracing::warn!("a model's cost was not counted: {error}"))
        };
        Some(Handle::try_current().ok()?.spawn(write))
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        self.store();
        let costs = [self.meter.cost, self.model.cost_of_bill(&self.bill)];
        self.meter.cost = costs.into_iter().flatten().reduce(Add::add);
        self.meter.usage += self.bill.usage();
    }
}

async fn stored(write: Option<JoinHandle<Result<()>>>) -> Result<()> {
    match write {
        Some(write) => write.await.map_err(std::io::Error::from)?,
        None => Ok(()),
    }
}

pub fn spent_today(db: &Connection) -> Result<f64> {
    let mut sum = db.prepare_cached("SELECT total(dollars) FROM spending WHERE day = ?")?;
    Ok(sum.query_row([today()], |row| row.get(0))?)
}

/// The limit in dollars, if today's spending has reached it.
pub fn limit_reached(db: &Connection) -> Result<Option<f64>> {
    let limit = Settings::read(db)?.daily_spend;
    Ok((spent_today(db)? >= limit).then_some(limit))
}

fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}
