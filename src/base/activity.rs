//! What is under way: a stop lets it finish, and an idle spell gives its memory back.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout},
};

use crate::base::{heap, store::Store};

/// What a turn gets to finish in after a stop, and then its answer to go out in. Together they are
/// under the ten seconds after which Docker kills.
const GRACE: Duration = Duration::from_secs(4);
const IDLE_AFTER: Duration = Duration::from_secs(1);
/// Indexing and write-back free memory too, and tell nobody.
const BETWEEN_RELEASES: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Activity {
    under_way: watch::Sender<usize>,
    ends_at: watch::Sender<Option<Instant>>,
}

/// Counts as under way until it is dropped.
pub struct Busy(watch::Sender<usize>);

impl Activity {
    pub fn begin(&self) -> Busy {
        self.under_way.send_modify(|count| *count += 1);
        Busy(self.under_way.clone())
    }

    pub fn is_idle(&self) -> bool {
        *self.under_way.borrow() == 0
    }

    pub async fn until_idle(&self) {
        let mut under_way = self.under_way.subscribe();
        let _ = under_way.wait_for(|&count| count == 0).await;
    }

    /// Returns once everything under way has been answered or explained.
    pub async fn wind_down(&self) {
        self.ends_at.send_replace(Some(Instant::now() + GRACE));
        let _ = timeout(GRACE * 2, self.until_idle()).await;
    }

    /// Returns as soon as she is told to stop.
    pub async fn stop_requested(&self) {
        let _ = self.ends_at.subscribe().wait_for(Option::is_some).await;
    }

    /// Returns when a stop's grace has run out.
    pub async fn time_is_up(&self) {
        let mut ends_at = self.ends_at.subscribe();
        let end = ends_at.wait_for(Option::is_some).await.map(|end| *end);
        sleep_until(end.ok().flatten().unwrap_or_else(Instant::now)).await;
    }

    pub async fn tidy_when_idle(self, store: Store) {
        let mut under_way = self.under_way.subscribe();
        loop {
            let _ = timeout(BETWEEN_RELEASES, under_way.changed()).await;
            while timeout(IDLE_AFTER, under_way.changed()).await.is_ok() {}
            let _ = store.tidy().await;
            heap::release();
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

/// Ctrl-C, or the system's own request to end.
pub async fn stop_signal() -> std::io::Result<()> {
    #[cfg(unix)]
    let mut end = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut end = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        interrupted = tokio::signal::ctrl_c() => interrupted,
        _ = end.recv() => Ok(()),
    }
}
