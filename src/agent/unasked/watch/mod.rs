//! Watching the screen until something happens: starting, stopping, and telling the owner of the end.

mod checking;

use std::{sync::Arc, time::Duration};

use checking::{Ending, MOST_CHECKS, Watch, highest_cost};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::delivery::Once;
use crate::{
    agent::{Agent, Delivery, Question, Recipient, TurnError, Undelivered},
    base::{
        access::{Caller, Conversation, Owner},
        fence,
        store::{self, folder::watch_marker::WatchMarker},
        text::{counted, moment, paragraphs, quoted_whole, sentence},
    },
    people::{
        history::{self, NewTurn},
        retention,
        settings::Source,
        spending::{self, Meter, Purpose},
    },
    sight::screen::{Feed, Masked, NewWatch},
    tools::{self, Offer, ToolError, WatchPlan},
};

const STARTED: &str = "I will tell you when it happens. The model sees a picture only when it has changed, and \"stop watching\" ends it at once.";
const COVERED: &str = "Another window covers a part of it, and on this desktop I cannot see underneath. I may miss what happens there, so move that window if you can.";
const STILL_ON: &str = "Screen pictures are still on; \"stop looking\" turns them off.";
const INTERRUPTED: &str = "I was watching your screen, and stopped because I was shut down or restarted. Ask me again if you are still waiting.";
/// Others read this, so it says nothing of the screen. The report is in the private history.
const NO_DM: &str = "I cannot DM you, so use /ask to hear how it went.";
const BETWEEN_DELIVERIES: Duration = Duration::from_secs(30);

/// When the last watch ended.
#[derive(Default)]
pub struct LastEnd(Mutex<Timestamp>);

pub struct StartedWatch {
    pub id: u64,
    pub receipt: String,
    pub explanation: String,
}

impl LastEnd {
    /// Now, but at least a second after the last end. Two reports with one time would count as one message.
    fn next(&self) -> Timestamp {
        let mut last = self.0.lock();
        *last = Timestamp::now().max(*last + Duration::from_secs(1));
        *last
    }
}

impl Agent {
    /// It takes a first frame, so that a watch which could not work is refused at once.
    pub async fn start_watch(
        self: &Arc<Self>,
        caller: Caller,
        plan: WatchPlan,
    ) -> Result<StartedWatch, ToolError> {
        let (owner, services) = (caller.owner_in_private()?, &self.services);
        let model = services.model().map_err(ToolError::Refused)?;
        if !model.capabilities().await.vision {
            let name = model.name();
            return Err(ToolError::refused(format!(
                "{name} does not read pictures; set MAGPIE_MODEL to one that does"
            )));
        }
        if let Some(limit) = services.store.read(spending::limit_reached).await?
            && !model.is_free()
        {
            return Err(ToolError::refused(TurnError::Spent(limit)));
        }
        let watches = &services.screen.watches;
        watches.require_room().map_err(ToolError::refused)?;
        let view = services.settings().await?.view().at(plan.source.clone());
        let frame = match services.screen.look_again(owner, &view, None).await {
            Ok(frame) => frame,
            Err(error) => {
                return Err(tools::explain_capture(
                    services,
                    owner,
                    &view,
                    plan.source.is_some(),
                    error,
                )
                .await);
            }
        };
        let (subject, source) = (frame.subject.clone(), frame.same.clone());
        let is_covered = frame.masked == Some(Masked::Covered);
        let ends_at = store::now() + i64::from(plan.minutes) * 60;
        let begun = watches.begin(frame, plan.until.clone(), ends_at);
        let NewWatch {
            id,
            number,
            feed,
            stopped,
        } = begun.map_err(ToolError::refused)?;

        let cost = match highest_cost(&model) {
            Some(cost) if cost.is_estimate => {
                format!("at most ${:.2} (estimate)", cost.dollars.max(0.01))
            }
            Some(cost) => format!("at most ${:.2}", cost.dollars.max(0.01)),
            None => "$0 with this model".to_owned(),
        };
        let (until, length) = (quoted_whole(&plan.until), plan.length());
        let receipt = format!(
            "Watching {subject} until {until} · up to {length} and {MOST_CHECKS} checks · {cost} · watch {number}"
        );
        let watch = Watch {
            services: Arc::clone(services),
            meter: Meter::new(&services.store, Purpose::Watches, None),
            checks: 0,
            has_said_covered: is_covered,
            source,
            ends_at,
            model,
            owner,
            plan,
        };
        tokio::spawn(Arc::clone(self).keep_watch(id, caller, watch, feed, stopped));
        let covered = is_covered.then(|| COVERED.to_owned());
        Ok(StartedWatch {
            id,
            receipt,
            explanation: paragraphs([STARTED.to_owned()].into_iter().chain(covered)),
        })
    }

    /// Stops the watch with this id, or all, and returns a sentence that says so.
    pub fn stop_watch(&self, owner: Owner, id: Option<u64>) -> Option<String> {
        let watches = &self.services.screen.watches;
        watches.end(owner, |watch| id.is_none_or(|id| id == watch.id))
    }

    /// While a watch runs, "stop watching" leaves screen pictures on.
    pub fn means_only_watches(&self, question: &Question) -> bool {
        self.services.screen.watches.count() > 0 && question.stops_only_watching()
    }

    /// Ends every watch if that is all that the message stops, and returns the words that say so.
    pub fn end_watches_for(&self, question: &Question) -> Option<String> {
        let owner = question.caller.owner().ok();
        let owner = owner.filter(|_| self.means_only_watches(question))?;
        let ended = self.stop_watch(owner, None)?;
        let ended = match question.caller.owner_in_private() {
            Ok(_) => &ended,
            Err(_) => "I have stopped watching.",
        };
        Some(format!("{ended} {STILL_ON}"))
    }

    /// Tells the owner of a watch that a kill or a crash ended.
    pub async fn report_interrupted_watch(self: Arc<Self>) {
        let Some(marker) = WatchMarker::abandoned(&self.services.data_folder) else {
            return;
        };
        marker.clear();
        self.deliver_patiently("before ", || {
            Delivery::new(Recipient::Owner, INTERRUPTED.to_owned())
        })
        .await;
    }

    async fn keep_watch(
        self: Arc<Self>,
        id: u64,
        caller: Caller,
        mut watch: Watch,
        feed: Arc<Feed>,
        stopped: oneshot::Receiver<()>,
    ) {
        let _busy = self.services.activity.begin();
        let to = match caller.conversation {
            Conversation::Dm(account) => Recipient::Dm(account),
            Conversation::Terminal | Conversation::Channel(_) => Recipient::Owner,
        };
        let until = quoted_whole(&watch.plan.until);
        let say_covered = || {
            let agent = Arc::clone(&self);
            let text = format!("I am still waiting until {until}. {COVERED}");
            tokio::spawn(async move {
                if agent.deliver(Delivery::new(to, text)).await.is_err() {
                    tracing::warn!("the owner was not told that a watched window is covered");
                }
            });
        };
        let ending = tokio::select! {
            biased;
            _ = stopped => return,
            ending = watch.run(&feed, &say_covered) => ending,
        };
        // The report may wait through an outage, and the worker must not.
        drop(feed);
        let (text, offer) = report(&ending, &watch);
        let asked = Question::new(caller, String::new(), "");
        self.add_to_history(caller, &text).await;
        let delivery = || Delivery {
            offers: Vec::from_iter(
                offer
                    .clone()
                    .map(|offer| self.open_offer(offer, &asked, None)),
            ),
            ..Delivery::new(to, text.clone())
        };
        if !self.deliver_patiently("", delivery).await
            && let (Recipient::Dm(account), Some(channel)) = (to, caller.channel())
        {
            let ping = || Delivery::new(Recipient::InChannel(channel, account), NO_DM.to_owned());
            self.deliver_patiently("", ping).await;
        }
        self.services.screen.watches.forget(id);
    }

    /// Tries again through an outage, and sends it only once. `false` if it was refused. `qualifier` stands
    /// before the time in the heading, by which Discord tells one report from another.
    async fn deliver_patiently(&self, qualifier: &str, delivery: impl Fn() -> Delivery) -> bool {
        let heading = format!(
            "A watch ended {qualifier}{}",
            moment(self.last_watch_end.next())
        );
        let (began, mut tried_at) = (store::now(), None);
        loop {
            let heading = heading.clone();
            let once = Some(Once { heading, tried_at });
            match self.deliver(Delivery { once, ..delivery() }).await {
                Ok(()) => return true,
                Err(Undelivered::Refused(reason)) => {
                    tracing::warn!("the end of a watch was not reported: {reason}");
                    return false;
                }
                Err(Undelivered::Delayed(_)) => tried_at = Some(began),
            }
            tokio::time::sleep(BETWEEN_DELIVERIES).await;
        }
    }

    /// The owner's next message may answer this one. It is fenced, since the screen may have steered it.
    async fn add_to_history(&self, caller: Caller, text: &str) {
        let turn = NewTurn {
            caller,
            speaker: String::new(),
            lines: Vec::new(),
            channel: None,
            quoted: Vec::new(),
            enclosed: fence::untrusted("the report of a watch that has ended", text),
            answer: "(Sent the owner that report)".to_owned(),
            basis: history::Basis::PrivatePicture,
            pictures: Vec::new(),
            documents: Vec::new(),
        };
        let stored = self.services.store.write(move |tx| {
            history::append(tx, &turn)?;
            retention::expire(tx)
        });
        if let Err(error) = stored.await {
            tracing::error!("the end of a watch was not added to the history: {error}");
        }
    }
}

fn report(ending: &Ending, watch: &Watch) -> (String, Option<Offer>) {
    let until = quoted_whole(&watch.plan.until);
    let stopped =
        |reason: &str| sentence(&format!("I have stopped waiting until {until}: {reason}"));
    let same = Some(Offer::screenshot(Some(watch.source.clone())));
    let (text, offer) = match ending {
        Ending::Happened(said) if said.is_empty() => {
            (format!("What you waited for has happened: {until}."), same)
        }
        Ending::Happened(said) => (
            format!(
                "You waited until {until}. I now see: {}",
                quoted_whole(said)
            ),
            same,
        ),
        Ending::Stopped(reason) => (stopped(reason), same),
        Ending::LostSight(reason) => (
            stopped(reason),
            Some(Offer::screenshot(Some(Source::Monitor(None)))),
        ),
        Ending::ShuttingDown => (
            stopped("I am shutting down or restarting. Ask me again when I am back"),
            None,
        ),
    };
    let cost = watch
        .meter
        .cost
        .map(|cost| format!(" and ${:.4}", cost.dollars));
    let checks = counted(watch.checks as usize, "check");
    (
        format!("{text}\nIt took {checks}{}.", cost.unwrap_or_default()),
        offer,
    )
}
