//! What the owner changes while she runs. The one change that a model can make is to turn screen
//! pictures off.
//!
//! Settings are read from the database at each use: a change made by another process, such as
//! `magpie settings set screen off`, holds at once.

mod blocklist;
mod model;
mod screen_switch;
mod source;
mod talk_key;

use std::{collections::BTreeSet, path::PathBuf};

pub use blocklist::Blocklist;
pub use model::SwitchableModel;
use rusqlite::{Connection, Transaction, params};
pub use screen_switch::ScreenSwitch;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use source::Source;

use crate::{
    base::{
        access::{Asker, ChannelId, NotAnId, Owner, ServerId, parse_ids},
        disk, limits, store,
        store::Store,
        text,
        text::quoted,
    },
    people::{audit, audit::Outcome},
};

pub const SCREEN_LABEL: &str = "Let the model look at the screen";
const SEARCH_OFFERED: &str = "search-offered";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    pub screen: bool,
    pub source: Source,
    pub blocklist: Blocklist,
    /// The key for push to talk. Only [`Self::set_talk_key`] sets it from words.
    pub talk_key: Option<String>,
    /// Folders added to the Files library.
    pub folders: BTreeSet<PathBuf>,
    /// Servers where guests are answered.
    pub servers: BTreeSet<ServerId>,
    /// Channels and threads where she answers everything.
    pub channels: BTreeSet<ChannelId>,
    /// Whether she reads the talk above a message that addresses her.
    pub channel_context: bool,
    /// Whether she takes a line after her answer, or one that opens with her name, without a mention.
    pub follow_ups: bool,
    pub guest_dms: bool,
    /// Whether a guest's links are opened, which shows the owner's address to the site.
    pub guest_links: bool,
    /// Turns a guest an hour.
    pub guest_rate: u32,
    /// Tokens a day, for all guests together.
    pub guest_cap: u32,
    /// Dollars a day, for everyone.
    pub daily_spend: f64,
    pub history_days: u32,
    pub footer: FooterLength,
    /// [`SwitchableModel::choose`] sets it, since the name is checked with the server.
    pub model: Option<model::ModelChoice>,
}

/// How much stands under an answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FooterLength {
    /// `Full` in private, and `Off` in a shared place.
    Auto,
    Full,
    Short,
    Off,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            screen: false,
            source: Source::Auto,
            blocklist: Blocklist::default(),
            talk_key: None,
            folders: BTreeSet::new(),
            servers: BTreeSet::new(),
            channels: BTreeSet::new(),
            channel_context: true,
            follow_ups: true,
            guest_dms: false,
            guest_links: false,
            guest_rate: limits::GUEST_RATE,
            guest_cap: limits::GUEST_TOKENS,
            daily_spend: limits::DAILY_SPEND,
            history_days: 30,
            footer: FooterLength::Auto,
            model: None,
        }
    }
}

/// What she may see: a source, less the windows on the blocklist.
#[derive(Clone, PartialEq)]
pub struct View {
    pub source: Source,
    pub blocklist: Blocklist,
}

impl View {
    /// With another source, if one is given.
    pub fn at(self, source: Option<Source>) -> Self {
        Self {
            source: source.unwrap_or(self.source),
            ..self
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadSetting {
    #[error("there is no setting {0}; `magpie settings` lists them")]
    Unknown(String),
    #[error("{got} is not a value for this setting; give {wanted}")]
    Value { got: String, wanted: &'static str },
    #[error(transparent)]
    Id(#[from] NotAnId),
}

impl BadSetting {
    pub fn value(got: &str, wanted: &'static str) -> Self {
        let got = quoted(got);
        Self::Value { got, wanted }
    }
}

impl Settings {
    pub async fn load(store: &Store) -> store::Result<Self> {
        store.read(Self::read).await
    }

    pub fn read(db: &Connection) -> store::Result<Self> {
        let all = "SELECT json_group_object(name, json(value)) FROM settings";
        let json: String = db.prepare_cached(all)?.query_row([], |row| row.get(0))?;
        let unreadable =
            |error| std::io::Error::other(format!("a stored setting is damaged: {error}"));
        Ok(serde_json::from_str(&json).map_err(unreadable)?)
    }

    /// Applies `change` to the present settings, and audits each value that it altered.
    pub async fn update<T: Send + 'static>(
        store: &Store,
        owner: Owner,
        change: impl FnOnce(&mut Self) -> T + Send + 'static,
    ) -> store::Result<T> {
        store
            .write_durably(move |tx| Self::update_in(tx, owner, change))
            .await
    }

    fn update_in<T>(
        tx: &Transaction,
        owner: Owner,
        change: impl FnOnce(&mut Self) -> T,
    ) -> store::Result<T> {
        let mut settings = Self::read(tx)?;
        let before = settings.values();
        let result = change(&mut settings);
        for (name, value) in settings.values() {
            if before.get(&name) != Some(&value) {
                let upsert = "INSERT OR REPLACE INTO settings VALUES (?, ?)";
                tx.execute(upsert, params![name, value.to_string()])?;
                let asker = Asker::Owner(owner);
                audit::record(
                    tx,
                    asker,
                    "settings",
                    &format!("{name} {value}"),
                    Outcome::Done,
                )?;
            }
        }
        Ok(result)
    }

    pub fn view(&self) -> View {
        View {
            source: self.source.clone(),
            blocklist: self.blocklist.clone(),
        }
    }

    /// Each setting by name.
    pub fn values(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(values)) => values,
            _ => unreachable!("settings are a struct, and their paths came from text"),
        }
    }

    /// Sets one value from typed words. A list is given whole, or changed by `add` and `remove`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), BadSetting> {
        let value = value.trim();
        match name.to_lowercase().replace('_', "-").as_str() {
            "screen" => self.screen = switch(value)?,
            "source" => {
                self.source = value
                    .parse()
                    .map_err(|wanted| BadSetting::value(value, wanted))?;
            }
            "blocklist" => {
                let edited = self.blocklist.edited(value);
                self.blocklist = edited.map_err(|wanted| BadSetting::value(value, wanted))?;
            }
            "folders" => edit_list(&mut self.folders, value, folder)?,
            "servers" => edit_list(&mut self.servers, value, |ids, _| Ok(parse_ids(ids)?))?,
            "channels" => edit_list(&mut self.channels, value, |ids, _| Ok(parse_ids(ids)?))?,
            "channel-context" => self.channel_context = switch(value)?,
            "follow-ups" => self.follow_ups = switch(value)?,
            "guest-dms" => self.guest_dms = switch(value)?,
            "guest-links" => self.guest_links = switch(value)?,
            "guest-rate" => self.guest_rate = count(value)?,
            "guest-cap" => self.guest_cap = count(value)?,
            "daily-spend" => self.daily_spend = dollars(value)?,
            "history-days" => self.history_days = count(value)?,
            "footer" => self.footer = footer_length(value)?,
            _ => return Err(BadSetting::Unknown(quoted(name))),
        }
        Ok(())
    }

    /// It is apart from [`Self::set`], since it may be set only at the computer.
    pub fn set_talk_key(&mut self, value: &str) -> Result<(), BadSetting> {
        let wanted = "off, or a key such as F9, RightCtrl, ScrollLock or Mouse4; `magpie setup` lets you press it";
        self.talk_key = match (talk_key::named(value), text::switch(value)) {
            (Some((name, _)), _) => Some(name.to_owned()),
            (None, Some(false)) => None,
            _ => return Err(BadSetting::value(value, wanted)),
        };
        Ok(())
    }
}

/// Web search with the model's key is offered once. The row that says so is none of the settings.
pub fn note_search_offered(tx: &Transaction) -> store::Result<()> {
    tx.execute(
        "INSERT OR IGNORE INTO settings VALUES (?, 'true')",
        [SEARCH_OFFERED],
    )?;
    Ok(())
}

pub fn was_search_offered(db: &Connection) -> store::Result<bool> {
    let find = "SELECT EXISTS (SELECT 1 FROM settings WHERE name = ?)";
    Ok(db.query_row(find, [SEARCH_OFFERED], |row| row.get(0))?)
}

/// A value as a person would type it.
pub fn as_typed(value: &Value) -> String {
    match value {
        Value::Bool(on) => on_or_off(*on).to_owned(),
        Value::Null => on_or_off(false).to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => items.iter().map(as_typed).collect::<Vec<_>>().join(", "),
        number => number.to_string(),
    }
}

pub fn on_or_off(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

fn switch(value: &str) -> Result<bool, BadSetting> {
    text::switch(value).ok_or_else(|| BadSetting::value(value, "on or off"))
}

fn footer_length(value: &str) -> Result<FooterLength, BadSetting> {
    match (value.to_lowercase().as_str(), text::switch(value)) {
        ("auto", _) => Ok(FooterLength::Auto),
        ("full", _) | (_, Some(true)) => Ok(FooterLength::Full),
        ("short", _) => Ok(FooterLength::Short),
        (_, Some(false)) => Ok(FooterLength::Off),
        _ => Err(BadSetting::value(value, "auto, full, short or off")),
    }
}

fn count(value: &str) -> Result<u32, BadSetting> {
    let wanted = "a whole number in digits alone, such as 20 or 500000";
    value.parse().map_err(|_| BadSetting::value(value, wanted))
}

fn dollars(value: &str) -> Result<f64, BadSetting> {
    let amount = value.trim_matches(['$', ' ']).parse().ok();
    let amount = amount.filter(|amount: &f64| amount.is_finite() && amount.is_sign_positive());
    amount.ok_or_else(|| BadSetting::value(value, "dollars with no comma, such as 25 or 0.50"))
}

/// `read` is told whether its items are being added, since only those need to exist.
fn edit_list<T: Ord>(
    list: &mut BTreeSet<T>,
    value: &str,
    read: impl Fn(&str, bool) -> Result<BTreeSet<T>, BadSetting>,
) -> Result<(), BadSetting> {
    match value.split_once(' ').unwrap_or((value, "")) {
        ("none" | "", "") => list.clear(),
        ("add" | "remove", "") => return Err(BadSetting::value(value, "what to add or remove")),
        ("add", items) => list.extend(read(items, true)?),
        ("remove", items) => {
            let gone = read(items, false)?;
            list.retain(|item| !gone.contains(item));
        }
        _ => *list = read(value, true)?,
    }
    Ok(())
}

fn folder(typed: &str, must_exist: bool) -> Result<BTreeSet<PathBuf>, BadSetting> {
    let here = std::env::current_dir().unwrap_or_default();
    let folder = disk::resolve(&here, typed.trim().trim_matches('"'));
    if must_exist && !(folder.is_dir() && folder.to_str().is_some()) {
        return Err(BadSetting::value(typed, "a folder that exists"));
    }
    Ok([folder].into())
}
