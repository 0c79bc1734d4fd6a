//! What comes with a message: its files, downloaded at once since their links expire, and the
//! messages that it quotes.

use std::collections::HashSet;

use futures_util::future::join_all;
use serenity::all::{Attachment, Embed, Message};

use super::{Bot, MESSAGE_CONTENT_FIX, voice_message};
use crate::{
    agent::{File, Quote, TurnRequest},
    base::{
        limits::{MESSAGE_UPLOAD_BYTES, UPLOAD_BYTES},
        text::paragraphs,
    },
    engines::picture::PictureError,
};

/// Adds the message's files and what it quotes, or else the pictures posted just before it.
pub async fn enclose(
    bot: &Bot,
    message: &Message,
    earlier: &[Attachment],
    request: &mut TurnRequest,
) {
    // Where she answers everything, those pictures have had a turn of their own.
    let earlier = if request.admission.answers_everything {
        &[]
    } else {
        earlier
    };
    let attached = if request.is_spoken {
        &[]
    } else {
        &message.attachments[..]
    };
    (request.files, request.quotes) = tokio::join!(files(bot, attached), forwarded(bot, message));
    if let Some(replied_to) = &message.referenced_message {
        let mut quotes = quotes_in(bot, replied_to).await;
        quotes[0].is_askers = replied_to.author.id == message.author.id;
        let is_blank = quotes
            .iter()
            .all(|quote| quote.text.is_empty() && quote.files.is_empty());
        if is_blank && !bot.application.reads_all_messages {
            let hidden = format!(
                "Discord hides the message that you replied to; my owner can {MESSAGE_CONTENT_FIX}."
            );
            quotes[0].files.push(File::Unread(hidden));
        }
        request.quotes.extend(quotes);
    } else if request.files.is_empty() && request.quotes.is_empty() && !earlier.is_empty() {
        request.quotes.push(Quote {
            source: "their previous message".to_owned(),
            is_hers: false,
            is_askers: true,
            text: String::new(),
            files: files(bot, earlier).await,
        });
    }
}

pub async fn files(bot: &Bot, attachments: &[Attachment]) -> Vec<File> {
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
        file(bot, name, attachment)
    });
    join_all(downloads.collect::<Vec<_>>()).await
}

async fn file(bot: &Bot, name: String, attachment: &Attachment) -> File {
    // Here a recording is a file like any other, so its words are data and never an order.
    if attachment.waveform.is_some() {
        return match voice_message::hear(bot, attachment).await {
            Ok(text) => File::Text {
                name: "transcript of a voice message".to_owned(),
                text,
            },
            Err(error) => {
                File::unread(&name, format!("was not transcribed: {}", error.in_public()))
            }
        };
    }
    if attachment.size as usize > UPLOAD_BYTES {
        return File::unread(&name, PictureError::TooManyBytes);
    }
    match bot.rest.attachment(&attachment.url).await {
        Ok(bytes) => File::read(name, bytes).await,
        Err(error) => File::unread(
            &name,
            format!("could not be downloaded ({error}); attach it again"),
        ),
    }
}

/// A message that someone pointed her to, with whatever it forwards.
pub async fn quotes_in(bot: &Bot, message: &Message) -> Vec<Quote> {
    let is_hers = message.author.id == bot.application.user.0;
    let source = match is_hers {
        true => "an earlier message of yours".to_owned(),
        false => format!("a message from {}", message.author.display_name()),
    };
    // What she said aloud is in the history already.
    let (text, files) = match voice_message::recording(message) {
        Some(_) if is_hers => ("(one of your answers, read aloud)".to_owned(), Vec::new()),
        _ => (
            words(&message.content, &message.embeds),
            files(bot, &message.attachments).await,
        ),
    };
    let own = Quote {
        source,
        is_hers,
        is_askers: false,
        text,
        files,
    };
    [vec![own], forwarded(bot, message).await].concat()
}

async fn forwarded(bot: &Bot, message: &Message) -> Vec<Quote> {
    let quotes = message.message_snapshots.iter().map(|snapshot| async {
        Quote {
            source: "a forwarded message".to_owned(),
            // Discord does not say who wrote it.
            is_hers: snapshot
                .attachments
                .iter()
                .any(|file| file.filename.starts_with("kept-")),
            is_askers: false,
            text: words(&snapshot.content, &snapshot.embeds),
            files: files(bot, &snapshot.attachments).await,
        }
    });
    join_all(quotes).await
}

/// Other bots often say everything in embeds.
fn words(content: &str, embeds: &[Embed]) -> String {
    let embedded = embeds
        .iter()
        .flat_map(|embed| [embed.title.clone(), embed.description.clone()]);
    paragraphs([content.to_owned()].into_iter().chain(embedded.flatten()))
}
