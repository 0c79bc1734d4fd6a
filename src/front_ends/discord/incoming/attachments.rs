//! Downloads and reads a message's files. A guest's are read one at a time, within a budget.

use std::collections::HashSet;

use futures_util::future::join_all;
use serenity::all::Attachment;
use tokio::sync::{Mutex, MutexGuard};

use crate::{
    agent::{File, OVERHEARD_PREVIEW_BYTES, Question},
    base::{
        access::Asker,
        limits::{MESSAGE_UPLOAD_BYTES, UPLOAD_BYTES},
        priority::Priority,
    },
    engines::{
        decoding,
        picture::{Budget, PictureError, Region},
    },
    front_ends::discord::{
        Bot,
        messages::{content::Media, voice_message, whole_message::WholeMessage},
    },
};

const ATTACH_AGAIN: &str = "; attach it again";

/// Reads the files of a command that runs no turn.
pub async fn files(bot: &Bot, asker: Asker, attachments: &[Attachment]) -> Vec<File> {
    let reader = Reader::new(bot, asker, attachments.len());
    Priority::of(asker).scope(reader.files(attachments)).await
}

/// Reads all the files and pictures of the message that a menu command was used on.
pub async fn files_of(bot: &Bot, asker: Asker, message: &WholeMessage) -> Vec<File> {
    let reader = Reader::new(bot, asker, message.file_count());
    let read = async {
        let mut files = Vec::new();
        for content in message.contents() {
            files.extend(reader.files(&content.attachments).await);
            files.extend(reader.media(&content.media).await);
        }
        files
    };
    Priority::of(asker).scope(read).await
}

/// Reads the files of one message, and of the messages that it quotes.
pub struct Reader<'a> {
    pub bot: &'a Bot,
    /// It is locked while a file is read, so that other guests' files get their turns in between.
    guest_budget: Option<Mutex<Budget>>,
    /// Only the owner can keep a picture.
    keeps_originals: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bot: &'a Bot, asker: Asker, file_count: usize) -> Self {
        let is_guest = matches!(asker, Asker::Guest(_));
        Self {
            bot,
            guest_budget: is_guest.then(|| Mutex::new(Budget::for_guest(file_count))),
            keeps_originals: !is_guest,
        }
    }

    /// For one file that someone else posted.
    pub fn as_a_guests(bot: &'a Bot) -> Self {
        Self {
            bot,
            guest_budget: Some(Mutex::new(
                Budget::for_guest(1).with_preview_bytes(OVERHEARD_PREVIEW_BYTES),
            )),
            keeps_originals: false,
        }
    }

    /// For what others posted. It has what is left of a guest's budget, even when the owner asks.
    pub async fn for_overheard(&self) -> Self {
        let budget = match &self.guest_budget {
            Some(budget) => *budget.lock().await,
            None => Budget::for_guest(1),
        };
        Self {
            bot: self.bot,
            guest_budget: Some(Mutex::new(
                budget.with_preview_bytes(OVERHEARD_PREVIEW_BYTES),
            )),
            keeps_originals: false,
        }
    }

    pub async fn media(&self, media: &[Media]) -> Vec<File> {
        join_all(Vec::from_iter(media.iter().map(|it| self.medium(it)))).await
    }

    pub async fn medium(&self, media: &Media) -> File {
        let link = media.link(&self.bot.rest);
        self.within_budget(media.name.clone(), &link, "").await
    }

    pub async fn files(&self, attachments: &[Attachment]) -> Vec<File> {
        let sizes = attachments
            .iter()
            .map(|attachment| attachment.size as usize);
        if sizes.filter(|&size| size <= UPLOAD_BYTES).sum::<usize>() > MESSAGE_UPLOAD_BYTES {
            let limit = MESSAGE_UPLOAD_BYTES >> 20;
            return vec![File::Unread(format!(
                "The files are over {limit} MiB together; send them in several messages."
            ))];
        }
        let mut taken = HashSet::new();
        let downloads = attachments.iter().zip(1..).map(|(attachment, position)| {
            // Pasted pictures are all called image.png, and the model picks one by its name.
            let name = match taken.insert(&attachment.filename) {
                true => attachment.filename.clone(),
                false => format!("{position}-{}", attachment.filename),
            };
            self.file(name, attachment)
        });
        join_all(downloads.collect::<Vec<_>>()).await
    }

    /// Adds a picture and a region of it, which is cut while the original is still at hand.
    pub async fn focus(
        &self,
        attachment: Option<&Attachment>,
        region: Region,
        request: &mut Question,
    ) -> anyhow::Result<()> {
        let _slot = decoding::file_slot().await;
        if let Some(attachment) = attachment {
            let mut budget = match &self.guest_budget {
                Some(budget) => *budget.lock().await,
                None => Budget::endless(),
            };
            let name = attachment.filename.clone();
            request.files = vec![match refusal(&name, attachment) {
                Some(refused) => refused,
                None => {
                    self.download(name, &attachment.url, ATTACH_AGAIN, &mut budget)
                        .await
                }
            }];
        }
        let focused = request.focus_on(region).await;
        for (file, attachment) in request.files.iter_mut().zip(attachment) {
            self.drop_guests_original(file, &attachment.url);
        }
        focused
    }

    async fn file(&self, name: String, attachment: &Attachment) -> File {
        // Here a recording is a file like any other, so its words are data and never an order.
        if attachment.waveform.is_some() {
            let _one_at_a_time = self.lock_budget().await;
            return match voice_message::hear(self.bot, attachment).await {
                Ok(text) => File::Text {
                    name: "transcript of a voice message".to_owned(),
                    text,
                },
                Err(error) => {
                    File::unread(&name, format!("was not transcribed: {}", error.in_public()))
                }
            };
        }
        match refusal(&name, attachment) {
            Some(refused) => refused,
            None => {
                self.within_budget(name, &attachment.url, ATTACH_AGAIN)
                    .await
            }
        }
    }

    async fn lock_budget(&self) -> Option<MutexGuard<'_, Budget>> {
        Some(self.guest_budget.as_ref()?.lock().await)
    }

    async fn within_budget(&self, name: String, link: &str, fix: &str) -> File {
        let mut guest_budget = self.lock_budget().await;
        let _slot = decoding::file_slot().await;
        let mut endless = Budget::endless();
        let budget = guest_budget.as_deref_mut().unwrap_or(&mut endless);
        let mut file = self.download(name, link, fix, budget).await;
        self.drop_guests_original(&mut file, link);
        file
    }

    async fn download(&self, name: String, link: &str, fix: &str, budget: &mut Budget) -> File {
        decoding::warm_up();
        match self.bot.rest.attachment(link).await {
            Ok(bytes) => File::read(name, bytes, budget).await,
            Err(error) => File::unread(&name, format!("could not be downloaded ({error}){fix}")),
        }
    }

    fn drop_guests_original(&self, file: &mut File, link: &str) {
        if let (false, File::Picture(picture)) = (self.keeps_originals, file) {
            picture.drop_original(self.bot.rest.refetch(link));
        }
    }
}

/// Refuses what needs no download to refuse.
fn refusal(name: &str, attachment: &Attachment) -> Option<File> {
    (attachment.size as usize > UPLOAD_BYTES)
        .then(|| File::unread(name, PictureError::TooManyBytes))
}
