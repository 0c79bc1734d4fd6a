//! `doctor`'s rows for the background queues. It requeues each job that has failed.

use crate::{
    app::services::{NO_MODEL, Services},
    base::{
        access::identity::terminal_owner,
        jobs::QueueState,
        store,
        text::{counted, local_time},
    },
    engines::{inference::InferenceError, places::CREDIT},
    front_ends::cli::checks::{Check, Status},
    sight::keepsakes::Pass,
};

pub const NAMES: [&str; 5] = [
    "write-back",
    "OCR queue",
    "picture queue",
    "fact queue",
    "places",
];

pub async fn checks(services: &Services) -> [Check; 5] {
    let (owner, memory, keepsakes) = (terminal_owner(), &services.memory, &services.keepsakes);
    let no_model = services
        .learner(Default::default())
        .is_none()
        .then(|| NO_MODEL.to_owned());
    let off = services
        .inference
        .is_off()
        .then(|| InferenceError::Off.to_string());
    let no_reader = services.ocr.expected_reader().await.err();
    let no_reader = no_reader.map(|error| error.to_string());
    let [write_back, ocr, pictures, facts, places] = NAMES;
    [
        check(
            write_back,
            ("message", "write-back or the profile"),
            requeued(
                memory.write_back_queue(owner),
                memory.requeue_write_back(owner),
            )
            .await,
            no_model,
        ),
        check(
            ocr,
            ("picture", "OCR"),
            requeued(
                keepsakes.queue(owner, Pass::Text),
                keepsakes.requeue(owner, Pass::Text),
            )
            .await,
            no_reader,
        ),
        check(
            pictures,
            ("picture", "embedding"),
            requeued(
                keepsakes.queue(owner, Pass::Looks),
                keepsakes.requeue(owner, Pass::Looks),
            )
            .await,
            off.clone(),
        ),
        check(
            facts,
            ("fact", "embedding"),
            requeued(
                memory.embedding_queue(owner),
                memory.requeue_embedding(owner),
            )
            .await,
            off,
        ),
        match keepsakes
            .requeue_survey()
            .await
            .and(keepsakes.count_unsurveyed().await)
        {
            Ok(waiting) => {
                let waiting = counted(waiting as usize, "picture");
                Check::new(
                    places,
                    Status::Ok,
                    format!("{waiting} waiting for a date and place; {CREDIT}"),
                )
            }
            Err(error) => Check::new(places, Status::Fail, error),
        },
    ]
}

/// The queue as it was before its failed jobs were requeued.
async fn requeued(
    state: impl Future<Output = store::Result<QueueState>>,
    requeue: impl Future<Output = store::Result<()>>,
) -> store::Result<QueueState> {
    let state = state.await?;
    requeue.await.map(|()| state)
}

/// `stopped_by` is why the queue cannot run at all.
fn check(
    name: &'static str,
    (job, work): (&str, &str),
    state: store::Result<QueueState>,
    stopped_by: Option<String>,
) -> Check {
    let state = match state {
        Ok(state) => state,
        Err(error) => return Check::new(name, Status::Fail, error),
    };
    let mut found = vec![format!(
        "{} waiting for {work}",
        counted(state.depth as usize, job)
    )];
    found.extend(
        state
            .oldest
            .map(|oldest| format!("the oldest since {}", local_time(oldest))),
    );
    if state.failed > 0 {
        found.push(format!(
            "requeued {} that had failed, of which {} had been set aside: {}",
            state.failed,
            state.set_aside,
            state.causes.join(" | ")
        ));
    }
    let stopped_by = stopped_by.filter(|_| state.depth > 0);
    let status = match state.failed > 0 || stopped_by.is_some() {
        true => Status::Warn,
        false => Status::Ok,
    };
    found.extend(stopped_by);
    let check = Check::new(name, status, found.join("; "));
    Check {
        queue: Some(state),
        ..check
    }
}
