//! Starts workers when there is work, gives them to the most urgent caller, and ends idle ones.

use std::{io, time::Duration};

use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    process::Command,
    sync::{Semaphore, SemaphorePermit, oneshot},
    time::{Instant, sleep_until},
};

use super::{
    process::{Worker, WorkerError},
    wire::Parts,
};
use crate::base::priority::Priority;

pub struct Pool {
    command: fn(Priority) -> io::Result<Command>,
    /// The priority that its workers run at.
    priority: Priority,
    reply_bytes: u64,
    idle_limit: Duration,
    /// One for each request that may run at once.
    places: Semaphore,
    waiting: Mutex<Vec<(Priority, oneshot::Sender<Place>)>>,
    /// Each with the time at which it is ended.
    idle: Mutex<Vec<(Worker, Instant)>>,
}

/// The right to send one request.
pub struct Place {
    pool: &'static Pool,
    _permit: SemaphorePermit<'static>,
}

impl Pool {
    pub const fn new(
        command: fn(Priority) -> io::Result<Command>,
        priority: Priority,
        places: usize,
        reply_bytes: u64,
        idle_limit: Duration,
    ) -> Self {
        Self {
            command,
            priority,
            reply_bytes,
            idle_limit,
            places: Semaphore::const_new(places),
            waiting: Mutex::new(Vec::new()),
            idle: Mutex::new(Vec::new()),
        }
    }

    pub fn add_places(&self, count: usize) {
        self.places.add_permits(count);
    }

    /// Waits behind the callers that are more urgent, and those as urgent that came earlier.
    pub async fn place(&'static self, urgency: Priority) -> Place {
        let (sender, place) = oneshot::channel();
        self.waiting.lock().push((urgency, sender));
        // Each caller has one place fetched, which goes to whoever is first in line by then.
        tokio::spawn(async move {
            if let Ok(_permit) = self.places.acquire().await {
                let (pool, mut waiting) = (self, self.waiting.lock());
                waiting.sort_by_key(|(urgency, _)| *urgency);
                let _ = waiting.remove(0).1.send(Place { pool, _permit });
            }
        });
        place.await.expect("a sender leaves the line only to send")
    }

    /// Starts a worker ahead of a request. A failure is left for that request to report.
    pub fn warm_up(&'static self) {
        if self.places.available_permits() > 0
            && let Ok(worker) = self.take()
        {
            self.put_back(worker);
        }
    }

    fn take(&self) -> Result<Worker, WorkerError> {
        while let Some((mut worker, _)) = self.idle.lock().pop() {
            if worker.is_running() {
                return Ok(worker);
            }
        }
        let mut command = (self.command)(self.priority).map_err(WorkerError::Start)?;
        // Ctrl-C goes to a whole group, and a turn is given time to finish after it.
        #[cfg(unix)]
        command.process_group(0);
        Worker::start(&mut command, self.priority, self.reply_bytes)
    }

    fn put_back(&'static self, worker: Worker) {
        let ends_at = Instant::now() + self.idle_limit;
        self.idle.lock().push((worker, ends_at));
        tokio::spawn(async move {
            sleep_until(ends_at).await;
            self.idle.lock().retain(|(_, its_end)| *its_end > ends_at);
        });
    }
}

impl Place {
    /// Dropping the future kills the worker.
    pub async fn ask<Reply: DeserializeOwned>(
        self,
        request: &impl Serialize,
        parts: &[&[u8]],
        limit: Duration,
    ) -> Result<(Reply, Parts), WorkerError> {
        self.ask_for(None, request, parts, limit).await
    }

    async fn ask_for<Reply: DeserializeOwned>(
        self,
        caller: Option<oneshot::Receiver<()>>,
        request: &impl Serialize,
        parts: &[&[u8]],
        limit: Duration,
    ) -> Result<(Reply, Parts), WorkerError> {
        let mut worker = self.pool.take()?;
        worker.caller = caller;
        let (reply, parts, worker) = worker.ask(request, parts, limit).await?;
        self.pool.put_back(worker);
        Ok((reply, parts))
    }

    /// If the future is dropped, the worker is kept. It is told, and may end its work early.
    pub async fn ask_to_the_end<Reply: DeserializeOwned + Send + 'static>(
        self,
        request: impl Serialize + Send + Sync + 'static,
        part: Vec<u8>,
        limit: Duration,
    ) -> Result<(Reply, Parts), WorkerError> {
        let (_waiting, caller) = oneshot::channel();
        let asked =
            tokio::spawn(
                async move { self.ask_for(Some(caller), &request, &[&part], limit).await },
            );
        (asked.await).map_err(|error| WorkerError::Crashed(error.to_string()))?
    }
}

#[cfg(all(test, unix))]
mod tests {
    use tokio::time::{sleep, timeout};

    use super::*;

    /// Replies with its process id, the request, and how many requests it has read.
    const STAND_IN: &str = r#"
        while IFS='"' read -r _ request _; do
            [ -z "$request" ] && continue
            count=$((count + 1))
            case $request in
                crash) exit 3 ;;
                hang) exec sleep 30 ;;
                slow) sleep 0.3 ;;
                patient) read -r _ ;;
                large) echo '[[0, ""], [101]]'; continue ;;
                long) printf '%0101d\n' 0; continue ;;
            esac
            echo "[[$$, \"$request $count\"], []]"
            [ "$request" = last ] && exit
        done"#;
    const LONG: Duration = Duration::from_secs(20);

    fn pool(idle_limit: Duration) -> &'static Pool {
        let command = |_| {
            let mut command = Command::new("sh");
            command.args(["-c", STAND_IN]);
            Ok(command)
        };
        let pool = Pool::new(command, Priority::Owner, 1, 100, idle_limit);
        Box::leak(Box::new(pool))
    }

    async fn ask(pool: &'static Pool, request: &'static str, urgency: Priority) -> (u32, String) {
        let place = pool.place(urgency).await;
        let asked = place.ask_to_the_end(request, Vec::new(), LONG).await;
        asked.unwrap().0
    }

    #[tokio::test]
    async fn a_crash_a_hang_or_a_reply_over_the_limit_costs_one_error() {
        let pool = pool(LONG);
        for (request, cause) in [
            ("crash", "exit status: 3"),
            ("hang", "Hung(2s)"),
            ("large", "too large"),
            ("long", "too large"),
        ] {
            let place = pool.place(Priority::Owner).await;
            let asked = place.ask::<(u32, String)>(&request, &[], Duration::from_secs(2));
            let error = format!("{:?}", asked.await.unwrap_err());
            assert!(error.contains(cause), "{error}");
            assert_eq!(ask(pool, "next", Priority::Owner).await.1, "next 1");
        }
    }

    #[tokio::test]
    async fn a_worker_that_died_between_requests_costs_nothing() {
        let pool = pool(LONG);
        ask(pool, "last", Priority::Owner).await;
        while pool.idle.lock()[0].0.is_running() {
            sleep(Duration::from_millis(20)).await;
        }
        assert_eq!(ask(pool, "next", Priority::Owner).await.1, "next 1");
    }

    #[tokio::test]
    async fn a_caller_that_gives_up_leaves_the_worker_running_and_in_step() {
        let pool = pool(LONG);
        let slow = ask(pool, "slow", Priority::Owner);
        assert!(timeout(Duration::from_millis(100), slow).await.is_err());
        assert_eq!(ask(pool, "next", Priority::Owner).await.1, "next 2");

        // This one is answered only once the worker is told that it was abandoned.
        let patient = ask(pool, "patient", Priority::Owner);
        assert!(timeout(Duration::from_millis(100), patient).await.is_err());
        assert_eq!(ask(pool, "next", Priority::Owner).await.1, "next 4");
    }

    #[tokio::test]
    async fn the_owner_overtakes_guests_and_guests_overtake_background_work() {
        let pool = pool(LONG);
        let busy = pool.place(Priority::Background).await;
        let (index, first, second, owner, ()) = tokio::join!(
            ask(pool, "index", Priority::Background),
            ask(pool, "first", Priority::Guest),
            ask(pool, "second", Priority::Guest),
            ask(pool, "owner", Priority::Owner),
            async { drop(busy) },
        );
        let replies = [owner.1, first.1, second.1, index.1];
        assert_eq!(replies, ["owner 1", "first 2", "second 3", "index 4"]);
    }

    #[tokio::test]
    async fn an_idle_worker_is_ended_and_another_starts_on_demand() {
        let pool = pool(Duration::from_millis(50));
        let (process, _) = ask(pool, "first", Priority::Owner).await;

        let mut probe = Command::new("sh");
        probe.args(["-c", &format!("kill -0 {process}")]);
        let ended = async {
            while probe.output().await.unwrap().status.success() {
                sleep(Duration::from_millis(20)).await;
            }
        };
        timeout(LONG, ended).await.expect("it was never ended");
        assert_eq!(ask(pool, "next", Priority::Owner).await.1, "next 1");
    }
}
