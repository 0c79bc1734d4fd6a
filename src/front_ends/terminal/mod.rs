//! The terminal front end. Whoever sits at it is the owner.

mod browsing;
mod chat;
mod commands;
mod courier;
mod inline;
mod plain;
mod printer;
mod questions;

use std::{
    io::{self, IsTerminal},
    path::Path,
    sync::Arc,
};

use anyhow::{Result, anyhow};
pub use browsing::page_rows;
use chat::Chat;

use crate::{
    agent::{Answer, File, Question},
    app::{config::Config, services::Services},
    base::{
        access::identity::{terminal_caller, terminal_owner},
        blocking::blocking,
        disk::file_name,
        store::folder::presence::FrontEnd,
        text::quoted,
    },
    engines::{picture, picture::Picture},
    front_ends::sound::PushToTalk,
};

pub fn request(text: &str, files: Vec<File>) -> Question {
    let mut request = Question::new(terminal_caller(), String::new(), text);
    request.files = files;
    request
}

pub async fn open_picture(path: &Path) -> Result<Picture> {
    let subject = quoted(&path.to_string_lossy());
    Picture::open(file_name(path), read(path).await?)
        .await
        .map_err(|error| anyhow!("{subject} {error}"))
}

/// A picture, a document, a recording or a clip.
pub async fn open_file(path: &Path) -> Result<File> {
    let budget = &mut picture::Budget::endless();
    match File::read(file_name(path), read(path).await?, budget).await {
        File::Unread(problem) => Err(anyhow!(problem)),
        file => Ok(file),
    }
}

async fn read(path: &Path) -> Result<Vec<u8>> {
    let (subject, file) = (quoted(&path.to_string_lossy()), path.to_owned());
    let bytes = blocking(move || picture::read_bounded(std::fs::File::open(file)?)).await;
    bytes.map_err(|error| anyhow!("{subject} cannot be read ({error}); check the path"))
}

/// Runs one turn, and prints it as it streams, or at its end as one line of JSON.
pub async fn ask(services: &Arc<Services>, request: &Question, as_json: bool) -> Result<Answer> {
    let mut chat = Chat::new(services);
    // Nothing stays to print a delivery, so its sender must not wait for that.
    chat.inbox.close();
    let answer = plain::answer(&mut chat, request.clone(), as_json).await?;
    for offer in &answer.offers {
        eprintln!(
            "{} To say yes, ask in `magpie chat`.",
            printable(&offer.question)
        );
    }
    Ok(answer)
}

pub async fn chat(
    config: &Config,
    services: &Arc<Services>,
    as_json: bool,
    speaks: bool,
) -> Result<()> {
    let mut chat = Chat::new(services);
    chat.push_to_talk = PushToTalk::start(services, FrontEnd::Terminal);
    if speaks {
        chat.turn_voice_on().await;
    }
    let agent = Arc::clone(&chat.agent);
    agent.start_background_work();
    let ended = if draws_in_place(config, as_json) {
        inline::run(config, chat).await
    } else {
        plain::run(chat, as_json).await
    };
    if let Some(stopped) = agent.stop_watch(terminal_owner().owner(), None) {
        eprintln!("{} A watch ends with its chat.", printable(&stopped));
    }
    // A reminder that has just been printed must be noted, or it would come again.
    services.activity.wind_down().await;
    ended
}

pub fn draws_in_place(config: &Config, as_json: bool) -> bool {
    let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
    is_attended && !as_json && config.get("TERM").as_deref() != Some("dumb")
}

/// Text from a model or a file, less the characters that would steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(steers, "")
}

/// C0 and C1 controls, and the overrides that make text read in another order than it is written.
fn steers(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
