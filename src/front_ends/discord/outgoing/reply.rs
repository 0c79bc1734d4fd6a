//! Draws a turn on Discord while it runs.

use std::time::Duration;

use serenity::all::{Attachment, CreateActionRow};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, interval, sleep_until},
};

use super::{
    buttons, cards, files, layout,
    markdown::{literal, own_sentence},
    outlet::{Destination, Extras, Outlet},
    split,
};
use crate::{
    agent::{Answer, Event},
    base::{
        access::{Caller, ChannelId, ExchangeId, ServerId, UserId},
        text::{sentence, shorten},
    },
    engines::voice::VoiceError,
    front_ends::discord::{
        Bot,
        connection::{permissions::Permission, rest::RestError},
        messages::voice_message,
    },
    tools::Upload,
};

/// An answer that is finished by then goes out as one message, with no draft.
const FIRST_DRAFT: Duration = Duration::from_millis(400);
/// Discord allows about five writes in five seconds in a channel.
const BETWEEN_DRAFTS: Duration = Duration::from_millis(1300);
/// An answer that takes this long gets a Stop button.
const SLOW: Duration = Duration::from_secs(3);
const BETWEEN_TYPING: Duration = Duration::from_secs(8);
const LONGEST_HEARD: usize = 600;

/// Discord's codes for a command that can no longer be answered, as after 15 minutes.
const EXPIRED: [i64; 2] = [50027, 10015];

pub struct DiscordReply<'a> {
    pub bot: &'a Bot,
    pub outlet: Outlet<'a>,
    pub heading: Option<String>,
    pub buttons: Buttons,
    pub answer: Answer,
    /// Whose DM gets the answer if its command has expired, and the nonce to send it with.
    pub if_expired: Option<(UserId, String)>,
    /// The server channel of the message that it answers.
    pub venue: Option<(ServerId, ChannelId)>,
    /// It is not the answer, but says where that will come.
    pub is_a_pointer: bool,
    /// The turn that its drafts have a Stop button for.
    stoppable: Option<ExchangeId>,
}

pub enum Buttons {
    /// "Share here", for each recalled picture.
    Sharing,
    These(Vec<CreateActionRow>),
}

enum Files {
    Attached,
    LeftOut,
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
            venue: None,
            is_a_pointer: false,
            stoppable: None,
        }
    }

    /// Transcribes a voice message.
    pub async fn listen(&mut self, recording: &Attachment) -> Result<String, VoiceError> {
        self.while_listening(voice_message::hear(self.bot, recording))
            .await
    }

    /// She types until `work` ends, and says so if Whisper must be fetched first.
    pub async fn while_listening<T>(&mut self, work: impl Future<Output = T>) -> T {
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
            heard = work => heard,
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
                Err(error) if Permission::SendVoiceMessages.explains(&error) => {
                    self.outlet.missing.insert(Permission::SendVoiceMessages);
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
        if let Err(error) = self.outlet.add_text(&format!("-# {line}")).await {
            tracing::debug!("the lack of a voice message was not explained: {error}");
            // She cannot write here at all, so the voice message's refusal showed nothing.
            self.outlet.missing.remove(&Permission::SendVoiceMessages);
        }
        self.report_missing_permissions().await;
    }

    pub async fn end_with(&mut self, sentence: impl ToString) {
        self.answer.notices.push(sentence.to_string());
        self.send().await;
    }

    /// Sends the answer as it stands, for good, and returns false if it is worth trying again.
    pub async fn send(&mut self) -> bool {
        self.answer.status = None;
        let mut sent = self.write_what_is_allowed().await;
        if let (Err(_), Some((_, channel))) = (&sent, self.venue) {
            self.bot.follow_ups.note_silence(channel);
        }
        let is_over = !sent.as_ref().is_err_and(RestError::is_passing);
        if sent.is_ok() && !self.answer.cards.is_empty() {
            sent = self.add_cards().await;
        }
        if let Err(error) = &sent {
            tracing::error!("an answer was not delivered: {error}");
            let needed = [Permission::ViewChannel, Permission::SendMessages];
            let missing = needed.into_iter().filter(|it| it.explains(error));
            self.outlet.missing.extend(missing);
        }
        self.report_missing_permissions().await;
        is_over
    }

    /// For a message that its sender tries again. Cards that fail do not make it count as lost.
    pub async fn try_to_send(&mut self) -> Result<(), RestError> {
        self.answer.status = None;
        self.write_what_is_allowed().await?;
        if !self.answer.cards.is_empty()
            && let Err(error) = self.add_cards().await
        {
            tracing::error!("an answer's cards were not delivered: {error}");
        }
        Ok(())
    }

    pub async fn draft(&mut self) -> Result<(), RestError> {
        // A whole answer gives way only to the words of another.
        if self.outlet.has_whole_answer() && self.answer.text.is_empty() {
            return Ok(());
        }
        let mut messages = layout::messages(self.heading.as_deref(), &self.answer);
        messages.truncate(self.outlet.most_messages());
        if messages.is_empty() && self.stoppable.is_some() {
            messages.push("-# thinking…".to_owned());
        }
        let buttons = self.stoppable.map(buttons::stop).unwrap_or_default();
        self.outlet
            .show(
                &messages,
                &Extras {
                    files: Vec::new(),
                    buttons,
                },
            )
            .await
    }

    /// Shows drafts of the answer until the events end. `turn` is what a Stop button would cancel,
    /// which is none for an order.
    pub async fn follow(
        &mut self,
        mut events: UnboundedReceiver<Event>,
        mut turn: Option<ExchangeId>,
    ) {
        let (slow_at, is_an_order) = (Instant::now() + SLOW, turn.is_none());

        let mut typing = interval(BETWEEN_TYPING);
        // A follow-up is drawn only once it has its first words or its first call.
        let has_begun = !self.answer.text.is_empty() || self.answer.status.is_some();
        let (mut next_draft, mut is_stale) = (Instant::now() + FIRST_DRAFT, has_begun);
        self.outlet.show_typing().await;
        typing.reset();
        loop {
            tokio::select! {
                biased;
                event = events.recv() => {
                    let Some(event) = event else { return };
                    self.answer.apply(event);
                    // Only the final message has the footer: it says that nothing is still to come.
                    // An order's words are final too, and its picture must come with them.
                    is_stale = self.answer.footer.is_empty() && (!is_an_order || self.answer.text.is_empty());
                }
                () = sleep_until(next_draft), if is_stale => {
                    if let Err(error) = self.draft().await {
                        tracing::debug!("a draft was not shown: {error}");
                    }
                    (next_draft, is_stale) = (Instant::now() + BETWEEN_DRAFTS, false);
                }
                () = sleep_until(slow_at), if turn.is_some() => {
                    (self.stoppable, is_stale) = (turn.take(), self.answer.footer.is_empty());
                }
                _ = typing.tick() => self.outlet.show_typing().await,
            }
        }
    }

    async fn write_what_is_allowed(&mut self) -> Result<(), RestError> {
        let mut sent = self.write(Files::Attached).await;
        if matches!(sent, Err(RestError::Rejected { code, .. }) if EXPIRED.contains(&code))
            && let Some((asker, nonce)) = self.if_expired.take()
        {
            sent = self.write_in_dm(asker, nonce).await;
        }
        let refusal = match sent {
            Ok(()) => {
                files::send_the_rest(&mut self.outlet, &self.answer).await;
                return Ok(());
            }
            Err(refusal) if self.has_files() => refusal,
            other => return other,
        };
        tracing::warn!("an answer goes without its files: {refusal}");
        let lacks_permission = Permission::AttachFiles.explains(&refusal);
        if !self.answer.pictures.is_empty() {
            for hit in &mut self.answer.pictures {
                hit.copies = None;
            }
            self.answer.notices.push(match lacks_permission {
                true => {
                    "Discord did not take the pictures; I may lack Attach Files here.".to_owned()
                }
                false => format!("Discord did not take the pictures ({refusal})."),
            });
        }
        if !std::mem::take(&mut self.answer.uploads).is_empty() {
            let notice =
                format!("The picture is not attached, since Discord did not take it ({refusal}).");
            self.answer.notices.push(notice);
        }
        if !self.answer.files.is_empty() {
            let (first, rest) = files::divide(&self.answer);
            let notice = files::not_taken(&[first, rest].concat(), &refusal);
            self.answer.notices.push(notice);
            self.answer.files.clear();
        }
        self.write(Files::LeftOut).await?;
        if lacks_permission {
            self.outlet.missing.insert(Permission::AttachFiles);
        }
        Ok(())
    }

    fn has_files(&self) -> bool {
        let messages = layout::messages(self.heading.as_deref(), &self.answer);
        !self.answer.pictures.is_empty()
            || !self.answer.uploads.is_empty()
            || !self.answer.files.is_empty()
            || messages.len() > self.outlet.most_messages()
    }

    async fn add_cards(&mut self) -> Result<(), RestError> {
        let embeds = self.answer.cards.iter().map(cards::embed).collect();
        match self.outlet.add_embeds(embeds).await {
            Err(refusal) if Permission::EmbedLinks.explains(&refusal) => {}
            other => return other,
        }
        let lines = self.answer.cards.iter().map(cards::text);
        for message in split::pack(lines.map(split::Block::Line).collect()) {
            self.outlet.add_text(&message).await?;
        }
        self.outlet.missing.insert(Permission::EmbedLinks);
        Ok(())
    }

    /// The owner hears of each permission once for each channel of a server that they allow.
    async fn report_missing_permissions(&self) {
        let (bot, Some((server, channel))) = (self.bot, self.venue) else {
            return;
        };
        for &permission in &self.outlet.missing {
            // Otherwise a stranger in any server could fill the owner's DM.
            let is_allowed = bot
                .services
                .settings_now()
                .is_ok_and(|it| it.servers.contains(&server));
            if is_allowed
                && !bot.channels.was_reported(channel, permission)
                && bot
                    .tell_owner(permission.report(&bot.directory.describe_place(channel)))
                    .await
            {
                bot.channels.note_reported(channel, permission);
            }
        }
    }

    async fn write_in_dm(&mut self, asker: UserId, nonce: String) -> Result<(), RestError> {
        self.outlet = Outlet::new(self.bot, Destination::dm(self.bot, asker, nonce).await?);
        self.heading = Some("Your command expired before I was done".to_owned());
        self.buttons = Buttons::These(Vec::new());
        self.write(Files::Attached).await
    }

    async fn write(&mut self, with: Files) -> Result<(), RestError> {
        let attached = self
            .answer
            .pictures
            .iter()
            .filter_map(|hit| Some((hit.keepsake.id, hit.upload()?.clone())));
        let (ids, mut files): (Vec<_>, Vec<_>) = attached.unzip();
        let share = |&id: &i64| buttons::share(id, ids.len() == 1);
        files.extend(self.answer.uploads.clone());
        files.extend(files::divide(&self.answer).0.into_iter().cloned());
        let mut buttons = match &self.buttons {
            Buttons::Sharing => buttons::rows(ids.iter().map(share)),
            Buttons::These(rows) => rows.clone(),
        };
        buttons.extend(buttons::of_answer(&self.answer));
        let mut extras = Extras { files, buttons };

        let mut messages = layout::messages(self.heading.as_deref(), &self.answer);
        let most = self.outlet.most_messages();
        if messages.len() > most {
            let text = match with {
                Files::Attached if extras.files.len() < Upload::MOST_FILES => {
                    extras.files.push(Upload {
                        name: "answer.md".to_owned(),
                        bytes: self.answer.text.clone().into_bytes(),
                    });
                    "… The whole answer is in the file."
                }
                _ => "… The rest is cut, since Discord did not take it as a file.",
            };
            let rest = Answer {
                text: text.to_owned(),
                ..self.answer.clone()
            };
            let ending = layout::messages(None, &rest);
            messages.truncate(most.saturating_sub(ending.len()));
            messages.extend(ending);
        }
        if let Some(last) = messages.last().filter(|_| !self.is_a_pointer) {
            self.outlet.announce(last).await;
        }
        self.outlet.show(&messages, &extras).await
    }
}
