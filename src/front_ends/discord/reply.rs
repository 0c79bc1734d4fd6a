//! Draws a turn on Discord while it runs.

use std::time::Duration;

use serenity::all::{Attachment, CreateActionRow};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, interval, sleep_until},
};

use super::{
    Bot, cards, components, layout,
    markdown::{literal, own_sentence},
    outlet::{Destination, Extras, Outlet},
    rest::RestError,
    voice_message,
};
use crate::{
    agent::{Answer, Event},
    base::{
        access::{Caller, UserId},
        text::{sentence, shorten},
    },
    engines::voice::VoiceError,
    tools::Upload,
};

/// An answer that is finished by then goes out as one message, with no draft.
const FIRST_DRAFT: Duration = Duration::from_millis(400);
/// Discord allows about five writes in five seconds in a channel.
const BETWEEN_DRAFTS: Duration = Duration::from_millis(1300);
const BETWEEN_TYPING: Duration = Duration::from_secs(8);
const LONGEST_HEARD: usize = 600;
/// Discord's codes for a missing permission, and for a channel that takes no voice messages.
const MAY_NOT_SPEAK: [i64; 2] = [50013, 50173];

/// Discord's codes for a command that can no longer be answered, as after 15 minutes.
const EXPIRED: [i64; 2] = [50027, 10015];

pub struct DiscordReply<'a> {
    pub bot: &'a Bot,
    outlet: Outlet<'a>,
    pub heading: Option<String>,
    pub buttons: Buttons,
    pub answer: Answer,
    /// Whose DM gets the answer if its command has expired, and the nonce to send it with.
    pub if_expired: Option<(UserId, String)>,
}

pub enum Buttons {
    /// "Share here", for each recalled picture.
    Sharing,
    These(Vec<CreateActionRow>),
}

impl<'a> DiscordReply<'a> {
    pub fn new(bot: &'a Bot, destination: Destination) -> Self {
        Self {
            bot,
            outlet: Outlet::new(bot, destination),
            heading: None,
            buttons: Buttons::These(Vec::new()),
            answer: Answer::default(),
            if_expired: None,
        }
    }

    /// Transcribes a recording. She types meanwhile, and says so if Whisper must be fetched first.
    pub async fn listen(&mut self, recording: &Attachment) -> Result<String, VoiceError> {
        let bot = self.bot;
        let download = bot.services.inference.download_progress();
        let show_life = async {
            let mut typing = interval(BETWEEN_TYPING);
            loop {
                typing.tick().await;
                self.outlet.show_typing().await;
                if download.borrow().is_some() {
                    self.answer.status = Some("downloading a model, once, before I can listen…");
                    let _ = self.draft().await;
                }
            }
        };
        let heard = tokio::select! {
            heard = voice_message::hear(bot, recording) => heard,
            never = show_life => never,
        };
        self.answer.status = None;
        heard
    }

    /// Puts a transcript at the top in small print, so that a mishearing shows.
    pub fn show_heard(&mut self, words: &str) {
        let heard = format!("Heard: {}", literal(&shorten(words, LONGEST_HEARD)));
        let parts = self.heading.take().into_iter().chain([heard]);
        self.heading = Some(Vec::from_iter(parts).join(" · "));
    }

    /// Follows the text with a voice message, or with a line on why there is none.
    pub async fn speak(&mut self, caller: Caller) {
        let soul = self.bot.services.persona.soul().await;
        let voice = soul.voice.as_deref();
        let reason = match voice_message::speak(self.bot, &self.answer, voice).await {
            Ok(None) => return,
            Ok(Some(message)) => match self.outlet.add_voice(message).await {
                Ok(()) => return,
                Err(RestError::Rejected { code, .. }) if MAY_NOT_SPEAK.contains(&code) => {
                    "I lack the Send Voice Messages permission here".to_owned()
                }
                Err(error) => {
                    tracing::warn!("a voice message was not delivered: {error}");
                    "Discord did not take it".to_owned()
                }
            },
            Err(error) => {
                tracing::warn!("an answer was not spoken: {error}");
                error.explain(caller)
            }
        };
        let line = own_sentence(&sentence(&format!("No voice message: {reason}")));
        if let Err(error) = self.outlet.add_line(&format!("-# {line}")).await {
            tracing::debug!("the lack of a voice message was not explained: {error}");
        }
    }

    pub async fn end_with(&mut self, sentence: impl ToString) {
        self.answer.notices.push(sentence.to_string());
        self.send().await;
    }

    /// Sends the answer as it stands, for good, and returns whether Discord took it.
    pub async fn send(&mut self) -> bool {
        self.answer.status = None;
        let mut sent = self.write_with_files().await;
        if matches!(sent, Err(RestError::Rejected { code, .. }) if EXPIRED.contains(&code))
            && let Some((asker, nonce)) = self.if_expired.take()
        {
            sent = self.write_in_dm(asker, nonce).await;
        }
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
        sent.inspect_err(|error| tracing::error!("an answer was not delivered: {error}"))
            .is_ok()
    }

    pub async fn draft(&mut self) -> Result<(), RestError> {
        let mut messages = layout::messages(self.heading.as_deref(), &self.answer);
        messages.truncate(self.outlet.most_messages());
        self.outlet.show(&messages, &Extras::default()).await
    }

    /// Shows drafts of the answer until the events end.
    pub async fn follow(&mut self, mut events: UnboundedReceiver<Event>) {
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
                    // Only the final message has the footer: it says that nothing is still to come.
                    is_stale = self.answer.footer.is_empty();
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

    async fn write_in_dm(&mut self, asker: UserId, nonce: String) -> Result<(), RestError> {
        self.outlet = Outlet::new(self.bot, Destination::dm(self.bot, asker, nonce).await?);
        self.heading = Some("Your command expired before I was done".to_owned());
        self.buttons = Buttons::These(Vec::new());
        self.write_with_files().await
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
