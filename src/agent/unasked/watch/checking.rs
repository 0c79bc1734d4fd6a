//! The loop of one watch: compare frames, and ask the model when the picture has changed.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{
    app::services::Services,
    base::{access::OwnerInPrivate, egress, fence, store, text::shorten},
    engines::{
        model::{Cost, Image, Message, Model, ModelRequest, Part, Usage},
        picture::shrunk,
    },
    people::{
        settings::{Source, View},
        spending::{self, Meter},
    },
    sight::screen::{Changes, Feed, Masked},
    tools::WatchPlan,
};

/// Enough for a picture that moves throughout the usual two hours.
pub const MOST_CHECKS: u32 = 250;
/// What a check is taken to use, at most: its picture, its prompt, and a short reply after some thought.
const CHECK_TOKENS: (u64, u64) = (2200, 300);
const BETWEEN_FRAMES: Duration = Duration::from_secs(2);
/// On a large screen or a slow machine, frames are spaced so that all watches together take this part of the time.
const BUSY_SHARE: f64 = 0.025;
/// Even then, an end is noticed within 15 seconds.
const MOST_BETWEEN_FRAMES: Duration = Duration::from_millis(3500);
/// A fade to black or a window in motion passes, so only this many failures in a row end a watch.
const MOST_FAILURES: u32 = 3;
/// A window that is only dragged across is not worth a message.
const COVERED_FRAMES: u32 = 3;
const AFTER_A_FAILED_CHECK: Duration = Duration::from_secs(30);
const BETWEEN_SETTING_READS: Duration = Duration::from_millis(250);
const LONGEST_SENTENCE: usize = 500;

pub struct Watch {
    pub services: Arc<Services>,
    pub model: Arc<Model>,
    pub owner: OwnerInPrivate,
    pub plan: WatchPlan,
    /// The very monitor or window of the first frame.
    pub source: Source,
    pub meter: Meter,
    pub checks: u32,
    pub ends_at: i64,
    /// The owner is told once that a part of the source cannot be seen.
    pub has_said_covered: bool,
}

pub enum Ending {
    /// With the model's sentence, which is untrusted.
    Happened(String),
    /// With the reason, as a clause.
    Stopped(String),
    /// The source can no longer be seen, for this reason.
    LostSight(String),
    ShuttingDown,
}

/// `None` for a free model.
pub fn highest_cost(model: &Model) -> Option<Cost> {
    model.cost(&Usage {
        input_tokens: CHECK_TOKENS.0 * u64::from(MOST_CHECKS),
        output_tokens: CHECK_TOKENS.1 * u64::from(MOST_CHECKS),
        ..Usage::default()
    })
}

impl Watch {
    pub async fn run(&mut self, feed: &Feed, say_covered: &(impl Fn() + Sync)) -> Ending {
        let services = Arc::clone(&self.services);
        let (length, ends_at) = (self.plan.length(), self.ends_at);
        // These hold even while a picture is with the model.
        let outside_reason = async {
            loop {
                sleep(BETWEEN_SETTING_READS).await;
                if services
                    .settings()
                    .await
                    .is_ok_and(|settings| !settings.screen)
                {
                    return "screen pictures were turned off".to_owned();
                }
                if store::now() >= ends_at {
                    return format!("its {length} ran out");
                }
            }
        };
        tokio::select! {
            biased;
            () = services.activity.stop_requested() => Ending::ShuttingDown,
            reason = outside_reason => Ending::Stopped(reason),
            ending = self.follow(feed, say_covered) => ending.unwrap_or_else(|error| Ending::Stopped(error.to_string())),
        }
    }

    async fn follow(
        &mut self,
        feed: &Feed,
        say_covered: &(impl Fn() + Sync),
    ) -> store::Result<Ending> {
        let (began, mut changes) = (Instant::now(), Changes::default());
        let (mut failed_frames, mut covered_frames, mut failed_checks) = (0, 0, 0);
        let mut seen_until = began;
        loop {
            let Some(view) = self.view().await? else {
                return Ok(Ending::Stopped(
                    "screen pictures were turned off".to_owned(),
                ));
            };
            let screen = &self.services.screen;
            let is_due = |cells| changes.is_due(cells, began.elapsed());
            let taken = feed.next(screen, self.owner, &view, seen_until, is_due);
            let (due, cost) = match taken.await {
                Ok(glimpse) => {
                    (failed_frames, seen_until) = (0, glimpse.taken_at);
                    let is_covered = glimpse.masked == Some(Masked::Covered);
                    covered_frames = if is_covered { covered_frames + 1 } else { 0 };
                    (glimpse.picture, glimpse.cost)
                }
                Err(error) if failed_frames + 1 == MOST_FAILURES => {
                    return Ok(Ending::LostSight(error.to_string()));
                }
                Err(_) => {
                    failed_frames += 1;
                    (None, Duration::ZERO)
                }
            };
            if covered_frames == COVERED_FRAMES && !self.has_said_covered {
                self.has_said_covered = true;
                say_covered();
            }
            let pause = cost.mul_f64(screen.watches.count() as f64 / BUSY_SHARE);
            let mut pause = pause.clamp(BETWEEN_FRAMES, MOST_BETWEEN_FRAMES);
            if let Some(picture) = due {
                if let Some(reason) = self.limit_reached().await? {
                    return Ok(Ending::Stopped(reason));
                }
                match self.check(picture, &view).await? {
                    Ok(Some(ending)) => return Ok(ending),
                    Ok(None) => {
                        failed_checks = 0;
                        changes.note_checked();
                    }
                    Err(reason) if failed_checks + 1 == MOST_FAILURES => {
                        return Ok(Ending::Stopped(format!(
                            "{MOST_FAILURES} checks in a row failed: {reason}"
                        )));
                    }
                    Err(_) => (failed_checks, pause) = (failed_checks + 1, AFTER_A_FAILED_CHECK),
                }
            }
            // An even beat could catch a blinking cursor in the same state each time.
            sleep(pause.mul_f64(rand::random_range(0.9..1.1))).await;
        }
    }

    /// `None` once screen pictures are off.
    async fn view(&self) -> store::Result<Option<View>> {
        let settings = self.services.settings().await?;
        Ok(settings
            .screen
            .then(|| settings.view().at(Some(self.source.clone()))))
    }

    async fn limit_reached(&self) -> store::Result<Option<String>> {
        if self.checks == MOST_CHECKS {
            return Ok(Some(format!("it has used its {MOST_CHECKS} checks")));
        }
        // A model that thinks at length uses up the promised sum before the checks.
        if let Some((most, spent)) = highest_cost(&self.model).zip(self.meter.cost)
            && spent.dollars * (1.0 + 2.0 / f64::from(self.checks.max(1))) > most.dollars
        {
            return Ok(Some(format!(
                "another check could take it past ${:.2}",
                most.dollars
            )));
        }
        let daily = self.services.store.read(spending::limit_reached).await?;
        let daily = daily.filter(|_| !self.model.is_free());
        Ok(daily.map(|limit| format!("today's spending has reached its limit of ${limit:.2}")))
    }

    /// One question to the model, with no tools, history or memory. The inner error is why it failed.
    async fn check(
        &mut self,
        picture: Image,
        view: &View,
    ) -> store::Result<Result<Option<Ending>, String>> {
        let room = self.model.known_capabilities().context_tokens / 2;
        let (picture, persona) = tokio::join!(shrunk(&picture, room), self.services.persona.load());
        let picture = match picture {
            Ok(picture) => picture,
            Err(error) => return Ok(Err(format!("the picture {error}"))),
        };
        let what = "a screen picture, for a watch".to_owned();
        egress::record(&self.services.store, self.model.host(), what).await?;
        // That write may have waited for the database.
        if self.view().await?.as_ref() != Some(view) {
            return Ok(Err("the settings changed".to_owned()));
        }
        let question = format!("I am waiting until: {}", fence::defuse(&self.plan.until));
        let request = ModelRequest {
            system: persona.text("watch"),
            messages: &[Message::User(vec![
                Part::Image(picture),
                Part::Text(question),
            ])],
            tools: &[],
            may_call_tools: false,
            reply_schema: None,
        };
        self.checks += 1;
        let reply = self.meter.stream(&self.model, request, &mut |_| {}).await?;
        Ok(reply
            .map(|reply| verdict(&reply.text))
            .map_err(|error| error.to_string()))
    }
}

fn verdict(reply: &str) -> Option<Ending> {
    let is_a_gap = |c: char| !c.is_alphanumeric();
    let reply = reply.trim_start_matches(is_a_gap);
    let (first_word, rest) = reply.split_at(reply.find(is_a_gap).unwrap_or(reply.len()));
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "*_.,:;!-–—".contains(c));
    match first_word.to_uppercase().as_str() {
        "YES" => Some(Ending::Happened(shorten(rest.trim(), LONGEST_SENTENCE))),
        "LOCKED" => Some(Ending::LostSight("the screen is locked".to_owned())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_word_of_yes_ends_a_watch() {
        for (reply, sentence) in [
            ("YES, it is done.", Some("it is done.")),
            ("**Yes** — “Done” is shown", Some("“Done” is shown")),
            ("yes", Some("")),
            ("Yesterday's render is still going.", None),
            ("NO. The screen says YES.", None),
            ("", None),
        ] {
            let said = verdict(reply).map(|ending| match ending {
                Ending::Happened(sentence) => sentence,
                _ => panic!("{reply}"),
            });
            assert_eq!(said.as_deref(), sentence, "{reply}");
        }
    }
}
