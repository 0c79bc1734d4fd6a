//! The chat's slash commands.

use anyhow::{Context, Result, bail};

use super::{browsing, chat::Chat, open_file, open_picture, request};
use crate::{
    agent::{File, Question},
    base::{
        access::{
            Conversation, Mode,
            identity::{terminal_caller, terminal_owner},
        },
        disk,
        store::Erasure,
        text::quoted,
    },
    people::{
        history, reminders,
        settings::{Source, as_typed},
    },
    tools::{Action, WatchPlan},
};

const FILES_LISTED: usize = 15;

/// Each one's name, what may follow it, and what it does.
pub const COMMANDS: [(&str, &str, &str); 14] = [
    ("/image", "PATH", "Attach a picture to your next message"),
    ("/attach", "PATH", "Attach a file"),
    (
        "/files",
        "[NAME]",
        "List the Files library, or attach from it",
    ),
    (
        "/screenshot",
        "[SOURCE]",
        "Show your screen here; no model sees it",
    ),
    (
        "/watch",
        "[UNTIL|stop]",
        "Watch your screen, or list or end the watches",
    ),
    ("/mode", "[conversation|work]", "Show or change the mode"),
    ("/settings", "[NAME VALUE]", "List or change settings"),
    (
        "/reminders",
        "[cancel NUMBER]",
        "List your reminders, or cancel one",
    ),
    (
        "/pictures",
        "[WORDS]",
        "List kept pictures; add from:, to: or album:",
    ),
    ("/recall", "WORDS", "Find kept pictures"),
    ("/memory", "", "Show what she knows about you"),
    ("/reset", "", "Erase this conversation; kept pictures stay"),
    ("/help", "", "List the commands and the keys"),
    ("/quit", "", "Leave"),
];

pub enum Obeyed {
    /// Something changed, as this sentence says.
    Done(String),
    /// The conversation is erased.
    Reset(Erasure),
    /// Labels and their values.
    Listing(Vec<(String, String)>),
    /// It takes a turn.
    Ordered(Box<Question>),
    Help,
    Quit,
}

pub async fn obey(chat: &mut Chat, order: &str) -> Result<Obeyed> {
    match first_word(order) {
        ("/image", "") => bail!("/image needs a path, as in /image ~/Pictures/bird.jpg"),
        ("/attach", "") => bail!("/attach needs a path, as in /attach ~/Documents/manual.pdf"),
        (command @ ("/image" | "/attach"), path) => {
            let here = std::env::current_dir().context("the current folder cannot be read")?;
            let path = disk::resolve(&here, path.trim_matches(['"', '\'']));
            chat.attached.push(match command {
                "/image" => File::Picture(open_picture(&path).await?),
                _ => open_file(&path).await?,
            });
            Ok(attached())
        }
        ("/files", name) => files(chat, name).await,
        ("/screenshot", source) => Ok(ordered(
            order,
            Action::SendScreenshot(Source::named(source)),
        )),
        ("/watch", "stop") => {
            let stopped = chat.agent.stop_watch(terminal_owner().owner(), None);
            Ok(Obeyed::Done(
                stopped.context("this chat is watching nothing")?,
            ))
        }
        ("/watch", "") => Ok(ordered(order, Action::ListWatches)),
        ("/watch", until) => {
            let until = until
                .strip_prefix("until")
                .map_or(until, |rest| rest.trim_start_matches([':', ' ']));
            Ok(ordered(
                order,
                Action::Watch(WatchPlan::new(until, None, None)?),
            ))
        }
        ("/pictures", typed) => Ok(Obeyed::Listing(
            browsing::pictures(&chat.services, typed).await?,
        )),
        ("/recall", typed) => Ok(Obeyed::Listing(
            browsing::recall(&chat.services, typed).await?,
        )),
        ("/memory", "") => Ok(Obeyed::Listing(browsing::memory(&chat.services).await?)),
        ("/mode", wanted) => mode(chat, wanted).await,
        ("/settings", change) => settings(chat, change).await,
        ("/reminders", order) => list_or_cancel_reminders(chat, order).await,
        ("/reset", "") => {
            let reset = chat
                .agent
                .reset(terminal_caller().asker, Conversation::Terminal);
            Ok(Obeyed::Reset(reset.await?))
        }
        ("/help" | "/" | "/?", _) => Ok(Obeyed::Help),
        ("/quit" | "/exit", "") => Ok(Obeyed::Quit),
        (name @ ("/memory" | "/reset" | "/quit" | "/exit"), _) => {
            bail!("{name} takes nothing after it")
        }
        (name, _) => bail!("there is no command {}; /help lists them", quoted(name)),
    }
}

pub fn help() -> Vec<(String, String)> {
    let row =
        |(name, rest, purpose): (&str, &str, &str)| (format!("{name} {rest}"), purpose.to_owned());
    COMMANDS.map(row).into()
}

pub fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

fn ordered(typed: &str, action: Action) -> Obeyed {
    Obeyed::Ordered(Box::new(request(typed, Vec::new()).ordering(action)))
}

fn attached() -> Obeyed {
    Obeyed::Done("It goes with your next message. Enter alone sends it.".to_owned())
}

async fn files(chat: &mut Chat, name: &str) -> Result<Obeyed> {
    let services = &chat.services;
    let owner = terminal_owner().owner();
    let library = services.library(owner).await?;
    if !name.is_empty() {
        chat.attached.push(File::Picture(library.open(name).await?));
        return Ok(attached());
    }
    let folders = library.folders().iter();
    let folders = folders.map(|folder| folder.display().to_string()).collect();
    let mut newest = library.newest(FILES_LISTED).await;
    if newest.is_empty() {
        newest.push("none yet; add a folder with /settings folders add PATH".to_owned());
    }

    let under = |label: &'static str, values: Vec<String>| {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        labels.map(str::to_owned).zip(values)
    };
    let rows = under("folders", folders).chain(under("newest", newest));
    Ok(Obeyed::Listing(rows.collect()))
}

async fn list_or_cancel_reminders(chat: &Chat, order: &str) -> Result<Obeyed> {
    let (store, owner) = (&chat.services.store, terminal_caller().asker);
    match first_word(&order.to_lowercase()) {
        ("" | "list", "") => {}
        ("cancel", number) => {
            return Ok(Obeyed::Done(reminders::cancel(store, owner, number).await?));
        }
        _ => bail!("/reminders lists them, and /reminders cancel 3 cancels number 3"),
    }
    let all = reminders::list(store, owner).await?;
    let rows = all.iter().map(|it| (format!("#{}", it.id), it.summary()));
    let last = match all.is_empty() {
        true => ("reminders", "none yet; to set one, just ask me"),
        false => ("", "/reminders cancel NUMBER cancels one"),
    };
    let last = (last.0.to_owned(), last.1.to_owned());
    Ok(Obeyed::Listing(rows.chain([last]).collect()))
}

async fn mode(chat: &Chat, wanted: &str) -> Result<Obeyed> {
    let (store, here) = (&chat.services.store, Conversation::Terminal);
    let set = |mode| history::set_mode(store, terminal_owner(), here, mode);
    match wanted.to_lowercase().as_str() {
        "conversation" => set(Mode::Conversation).await?,
        "work" => set(Mode::Work).await?,
        "" => {}
        _ => bail!("{} is no mode; give conversation or work", quoted(wanted)),
    }
    let (name, meaning) = match history::mode(store, here).await? {
        Mode::Conversation => ("Conversation mode", "I do not fetch image links."),
        Mode::Work => ("Work mode", "I may fetch an image link that you type."),
    };
    Ok(match wanted {
        "" => Obeyed::Listing(vec![(name.to_owned(), meaning.to_owned())]),
        _ => Obeyed::Done(format!("{name}: {meaning}")),
    })
}

async fn settings(chat: &Chat, change: &str) -> Result<Obeyed> {
    let (name, value) = first_word(change.strip_prefix("set ").unwrap_or(change).trim());
    let name = name.to_lowercase().replace('_', "-");
    if !value.is_empty() {
        chat.services
            .change_setting(terminal_caller(), name.clone(), value.to_owned())
            .await?;
    }
    let all = chat.services.settings().await?.values().into_iter();
    let rows: Vec<_> = all
        .filter(|(listed, _)| name.is_empty() || *listed == name)
        .map(|(name, value)| (name, as_typed(&value)))
        .collect();
    match &rows[..] {
        [] => bail!(
            "there is no setting {}; /settings lists them",
            quoted(&name)
        ),
        [(name, now)] if !value.is_empty() => Ok(Obeyed::Done(format!("{name} is now {now}."))),
        _ => Ok(Obeyed::Listing(rows)),
    }
}
