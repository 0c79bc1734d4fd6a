//! What comes with a message: its files, and the messages that it replies to or forwards.

use futures_util::future::join_all;
use serenity::all::{Attachment, Embed, Message};

use super::{Bot, MESSAGE_CONTENT_FIX, attachments::Reader, rest::id_of, voice_message};
use crate::{
    agent::{File, Quote, TurnRequest},
    base::text::paragraphs,
};

/// Adds the message's files and what it quotes, or else the pictures posted just before it.
pub async fn enclose(
    reader: &Reader<'_>,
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
    (request.files, request.quotes) =
        tokio::join!(reader.files(attached), forwarded(reader, message));
    if let Some(replied_to) = &message.referenced_message {
        let mut quotes = of(reader, replied_to).await;
        quotes[0].is_askers = replied_to.author.id == message.author.id;
        let is_blank = quotes
            .iter()
            .all(|quote| quote.text.is_empty() && quote.files.is_empty());
        if is_blank && !reader.bot.application.reads_all_messages {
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
            files: reader.files(earlier).await,
        });
    }
}

/// A message that someone pointed her to, with whatever it forwards.
pub async fn of(reader: &Reader<'_>, message: &Message) -> Vec<Quote> {
    let is_hers = message.author.id == reader.bot.application.user.0;
    let source = match is_hers {
        true => "an earlier message of yours".to_owned(),
        false => format!("a message from {}", message.author.display_name()),
    };
    // What she said aloud is in the history already.
    let (text, files) = match voice_message::recording(message) {
        Some(_) if is_hers => ("(one of your answers, read aloud)".to_owned(), Vec::new()),
        _ => (
            words(&message.content, &message.embeds),
            reader.files(&message.attachments).await,
        ),
    };
    let own = Quote {
        source,
        is_hers,
        is_askers: false,
        text,
        files,
    };
    [vec![own], forwarded(reader, message).await].concat()
}

async fn forwarded(reader: &Reader<'_>, message: &Message) -> Vec<Quote> {
    let quotes = message.message_snapshots.iter().map(|snapshot| async {
        Quote {
            source: "a forwarded message".to_owned(),
            is_hers: !snapshot.attachments.is_empty()
                && may_forward_hers(reader.bot, message).await,
            is_askers: false,
            text: words(&snapshot.content, &snapshot.embeds),
            files: reader.files(&snapshot.attachments).await,
        }
    });
    join_all(quotes).await
}

/// A forward does not say who wrote it, so the original is fetched, if a reverse-image search
/// depends on the answer. One that she cannot read, or that is a forward itself, may be hers.
async fn may_forward_hers(bot: &Bot, forward: &Message) -> bool {
    let author = async {
        bot.services.lookups.reverse_image_host()?;
        let source = forward.message_reference.as_ref()?;
        let route = format!(
            "/channels/{}/messages/{}",
            source.channel_id, source.message_id?
        );
        let original = bot.rest.get(&route).await.ok()?;
        original["attachments"].get(0)?;
        id_of(&original["author"]).ok()
    };
    author
        .await
        .is_none_or(|author| author == bot.application.user.0)
}

/// Other bots often say everything in embeds.
fn words(content: &str, embeds: &[Embed]) -> String {
    let embedded = embeds
        .iter()
        .flat_map(|embed| [embed.title.clone(), embed.description.clone()]);
    paragraphs([content.to_owned()].into_iter().chain(embedded.flatten()))
}
