//! Sends and edits that Discord fails, or leaves waiting.

use std::time::Duration;

use axum::http::Method;

use super::{Discord, Rejection, Shared, State, messages::Payload};

#[derive(Clone, Copy)]
pub enum Fault {
    /// Answers 429 with a wait of one second.
    RateLimited,
    /// Answers 429 with a wait of this many seconds.
    RateLimitedFor(u64),
    /// Answers 400, and names a fault in a field.
    InvalidField,
    /// Answers 502.
    ServerError,
    /// Answers 500.
    InternalError,
    /// Carries out the write and then answers 500.
    AppliedThenServerError,
}

/// The writes that a fault meets, in channels and through an interaction's webhook.
#[derive(Clone, Copy)]
pub enum Writes {
    All,
    Uploads,
    Holding(&'static str),
}

impl Discord {
    pub fn fail_next_writes(&self, count: usize, fault: Fault) {
        self.fail_next(count, Writes::All, fault);
    }

    pub fn fail_next(&self, count: usize, writes: Writes, fault: Fault) {
        self.shared
            .change(|state| state.faults.extend(vec![(writes, fault); count]));
    }

    /// They get no answer until [`Self::fail_no_more_writes`].
    pub fn stall(&self, writes: Writes) {
        self.shared.change(|state| state.stalls = Some(writes));
    }

    pub async fn wait_for_a_stalled_write(&self) {
        let has_stalled = |state: &State| (state.stalled > 0).then_some(());
        self.wait_for("a write to stall", has_stalled).await;
    }

    pub fn fail_no_more_writes(&self) {
        self.shared.change(|state| {
            state.faults.clear();
            state.stalls = None;
        });
    }
}

impl Fault {
    pub(super) fn rejection(self) -> Rejection {
        match self {
            Self::RateLimited => Self::RateLimitedFor(1).rejection(),
            Self::RateLimitedFor(seconds) => Rejection::rate_limited(Duration::from_secs(seconds)),
            Self::InvalidField => Rejection::invalid_form("Not a well formed URL."),
            Self::ServerError => Rejection::new(502, 0, "502: Bad Gateway"),
            Self::InternalError | Self::AppliedThenServerError => {
                Rejection::new(500, 0, "500: Internal Server Error")
            }
        }
    }
}

impl Writes {
    fn include(self, method: &Method, route: &[&str], payload: &Payload) -> bool {
        let is_a_write = matches!(*method, Method::POST | Method::PATCH)
            && matches!(route, ["channels", _, "messages", ..] | ["webhooks", ..]);
        let content = payload.json["content"].as_str().unwrap_or_default();
        is_a_write
            && match self {
                Self::All => true,
                Self::Uploads => !payload.files.is_empty(),
                Self::Holding(words) => content.contains(words),
            }
    }
}

impl State {
    pub(super) fn take_fault(
        &mut self,
        method: &Method,
        route: &[&str],
        payload: &Payload,
    ) -> Option<Fault> {
        let meets = |(writes, _): &(Writes, Fault)| writes.include(method, route, payload);
        let position = self.faults.iter().position(meets)?;
        Some(self.faults.remove(position).1)
    }
}

impl Shared {
    pub(super) async fn wait_out_stall(&self, method: &Method, route: &[&str], payload: &Payload) {
        let stalls =
            |state: &State| (state.stalls).is_some_and(|it| it.include(method, route, payload));
        if self.read(stalls) {
            self.change(|state| state.stalled += 1);
            drop(self.0.subscribe().wait_for(|state| !stalls(state)).await);
        }
    }
}
