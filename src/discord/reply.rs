//! Draws a turn on Discord while it runs.

use std::time::Duration;

use serenity::all::CreateActionRow;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, interval, sleep_until},
};

use super::{
    Bot, cards, components, layout,
    outlet::{Destination, Extras, Outlet},
    rest::RestError,
};
use crate::{
    agent::{self, Answer, Event, Events, Request, Stopped},
    tools::Upload,
};

/// An answer that is finished by then goes out as one message, with no draft.
const FIRST_DRAFT: Duration = Duration::from_millis(400);
/// Discord allows about five writes in five seconds in a channel.
const BETWEEN_DRAFTS: Duration = Duration::from_millis(1300);
const BETWEEN_TYPING: Duration = Duration::from_secs(8);

pub struct Reply<'a> {
    bot: &'a Bot,
    outlet: Outlet<'a>,
    pub heading: Option<String>,
    pub buttons: Buttons,
    pub answer: Answer,
}

pub enum Buttons {
    /// "Share here", for each recalled picture.
    Sharing,
    These(Vec<CreateActionRow>),
}

/// The turn must start again in the owner's DM. Nothing has been said about it yet.
pub struct MustMove;

impl<'a> Reply<'a> {
    pub fn new(bot: &'a Bot, destination: Destination) -> Self {
        Self {
            bot,
            outlet: Outlet::new(bot, destination),
            heading: None,
            buttons: Buttons::These(Vec::new()),
            answer: Answer::default(),
        }
    }

    /// Runs the turn, and sends its answer or the reason that it has none. `held` is dropped as
    /// soon as the turn itself is over, even if Discord is slow to take the answer.
    pub async fn run(&mut self, request: &Request, held: impl Send) -> Result<(), MustMove> {
        let (events, receiver) = Events::channel();
        let services = &self.bot.services;
        let turn = async move {
            let ended = agent::run(services, request, events).await;
            drop(held);
            ended
        };
        match tokio::join!(turn, self.follow(receiver)).0 {
            Ok(()) => self.send().await,
            Err(Stopped::NeedsPrivacy) => return Err(MustMove),
            Err(stopped) => {
                tracing::warn!("a turn stopped: {stopped}");
                self.end_with(stopped.explain(request)).await;
            }
        }
        Ok(())
    }

    pub async fn end_with(&mut self, sentence: impl ToString) {
        self.answer.notices.push(sentence.to_string());
        self.send().await;
    }

    /// Sends the answer as it stands, for good.
    pub async fn send(&mut self) {
        self.answer.status = None;
        let mut sent = self.write_with_files().await;
        if matches!(sent, Err(RestError::Rejected { .. })) && !self.answer.pictures.is_empty() {
            self.answer
                .pictures
                .iter_mut()
                .for_each(|hit| hit.copies = None);
            self.answer.notices.push(
                "Discord did not take the pictures; I may lack Attach Files here.".to_owned(),
            );
            sent = self.write_with_files().await;
        }
        if sent.is_ok() && !self.answer.cards.is_empty() {
            sent = self
                .outlet
                .add_embeds(self.answer.cards.iter().map(cards::embed).collect())
                .await;
        }
        if let Err(error) = sent {
            tracing::error!("an answer was not delivered: {error}");
        }
    }

    pub async fn draft(&mut self) -> Result<(), RestError> {
        let mut messages = layout::messages(self.heading.as_deref(), &self.answer);
        messages.truncate(self.outlet.most_messages());
        self.outlet.show(&messages, &Extras::default()).await
    }

    async fn follow(&mut self, mut events: UnboundedReceiver<Event>) {
        let mut typing = interval(BETWEEN_TYPING);
        let (mut next_draft, mut is_stale) = (Instant::now() + FIRST_DRAFT, false);
        self.outlet.show_typing().await;
        typing.reset();
        loop {
            tokio::select! {
                biased;
                event = events.recv() => {
                    let Some(event) = event else { return };
                    self.answer.apply(event);
                    is_stale = true;
                }
                () = sleep_until(next_draft), if is_stale => {
                    if let Err(error) = self.draft().await {
                        tracing::debug!("a draft was not shown: {error}");
                    }
                    (next_draft, is_stale) = (Instant::now() + BETWEEN_DRAFTS, false);
                }
                _ = typing.tick() => self.outlet.show_typing().await,
            }
        }
    }

    async fn write_with_files(&mut self) -> Result<(), RestError> {
        let attached = self
            .answer
            .pictures
            .iter()
            .filter_map(|hit| Some((hit.keepsake.id, hit.copies.as_ref()?.upload.clone()?)));
        let (ids, files): (Vec<_>, Vec<_>) = attached.unzip();
        let sharing = ids
            .iter()
            .map(|&id| components::share_button(id, ids.len() == 1));
        let buttons = match &self.buttons {
            Buttons::Sharing if ids.is_empty() => Vec::new(),
            Buttons::Sharing => vec![CreateActionRow::Buttons(sharing.collect())],
            Buttons::These(rows) => rows.clone(),
        };
        let mut extras = Extras { files, buttons };

        let mut messages = layout::messages(self.heading.as_deref(), &self.answer);
        let most = self.outlet.most_messages();
        if messages.len() > most {
            let bytes = self.answer.text.clone().into_bytes();
            extras.files.push(Upload {
                name: "answer.md".to_owned(),
                bytes,
            });
            let rest = Answer {
                text: "… The whole answer is in the file.".to_owned(),
                ..self.answer.clone()
            };
            let ending = layout::messages(None, &rest);
            messages.truncate(most.saturating_sub(ending.len()));
            messages.extend(ending);
        }
        self.outlet.show(&messages, &extras).await
    }
}
