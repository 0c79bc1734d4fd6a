//! A change to many rows, made so that nothing else waits long for the database.

use std::{sync::Arc, time::Instant};

use rusqlite::Transaction;

use super::{LONGEST_HOLD, PAUSE, Result, Store, full_text::IndexErasure};

impl Store {
    /// Runs `each` on every item, in short transactions that each end with `close`. If it fails or is
    /// killed, the earlier transactions stand.
    pub async fn in_batches<T: Send + 'static, R: Send + 'static>(
        &self,
        items: Vec<T>,
        erasure: IndexErasure,
        each: impl Fn(&Transaction, T) -> Result<R> + Send + Sync + 'static,
        close: impl Fn(&Transaction) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Vec<R>> {
        let (steps, mut rest, mut results) =
            (Arc::new((each, close)), items.into_iter(), Vec::new());
        loop {
            let steps = Arc::clone(&steps);
            let batch = self.write_durably(move |tx| {
                let ((each, close), started) = (&*steps, Instant::now());
                erasure.run(tx, || {
                    for item in rest.by_ref() {
                        results.push(each(tx, item)?);
                        if started.elapsed() > LONGEST_HOLD {
                            break;
                        }
                    }
                    close(tx)
                })?;
                Ok((rest, results))
            });
            (rest, results) = batch.await?;
            if rest.len() == 0 {
                return Ok(results);
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}
