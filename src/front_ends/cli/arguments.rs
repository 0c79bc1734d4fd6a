//! The command line's shape. A doc comment here is the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::eval;
use crate::engines::picture::Region;

/// A Discord companion that looks at your screen when asked, keeps pictures and finds them again.
///
/// With no command: set-up on the first run, then the bot, or terminal chat if there is no token.
#[derive(Parser)]
#[command(name = "magpie", version)]
pub struct Arguments {
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Read the variables from this file, in place of the .env in her home
    #[arg(long, global = true, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Choose the model and the Discord token, and check both
    Setup,
    /// Run the Discord bot
    Serve,
    /// Talk to her in this terminal
    Chat {
        /// Speak her answers, and listen on push-to-talk
        #[arg(long)]
        voice: bool,
    },
    /// Push to talk from a shortcut, while the bot or the chat runs
    Talk {
        #[command(subcommand)]
        command: super::talk::Command,
    },
    /// Serve her pictures and your memory to an MCP client, over stdio
    Mcp,
    /// Ask one thing, as the owner
    Ask {
        /// The message; `-` reads it from stdin
        text: Vec<String>,
        /// A picture to send with it; may be repeated
        #[arg(long, value_name = "FILE")]
        image: Vec<PathBuf>,
        /// A document, a zip or a picture to send with it; may be repeated
        #[arg(long, value_name = "FILE")]
        file: Vec<PathBuf>,
        /// The part of the first picture to look at: left, top, width and height, in pixels or
        /// percent
        #[arg(long, value_name = "L,T,W,H")]
        region: Option<Region>,
        /// Work mode: she may fetch an image link that you typed
        #[arg(long)]
        work: bool,
    },
    /// Keep a picture
    Remember {
        file: PathBuf,
        /// What it shows, in the words you would ask for it by
        #[arg(long, allow_hyphen_values = true)]
        about: String,
        /// Anything else to keep with it
        #[arg(long, allow_hyphen_values = true)]
        note: Option<String>,
        /// One word, such as photo, receipt or screenshot
        #[arg(long)]
        kind: Option<String>,
    },
    /// Keep and index every picture under a folder; run it again to resume
    Import(Import),
    /// Find kept pictures
    Recall(Recall),
    /// List kept pictures, newest first
    List(List),
    /// Erase kept pictures by their numbers, such as 3 7-9, or a capture by its file name
    Forget {
        #[arg(required = true)]
        id: Vec<String>,
    },
    /// Save a picture of the screen to the Files library
    Capture,
    /// See, search, correct, export, pause or erase what she knows about you
    Memory {
        #[command(subcommand)]
        command: Option<MemoryCommand>,
    },
    /// List your reminders, or cancel one
    Reminders {
        #[command(subcommand)]
        command: Option<RemindersCommand>,
    },
    /// List the settings, or change one
    Settings {
        #[command(subcommand)]
        change: Option<SettingsChange>,
    },
    /// Show the model, the spending, the queues, the library's size and the uptime
    Status,
    /// Show what leaves this machine, and to whom
    Privacy,
    /// Show the latest writes: who asked, and how each ended
    Audit {
        /// The most rows to show
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Check the token, the model, capture and the data folder, name each fix, and requeue failed jobs
    Doctor {
        /// Also try a whole tool call, each lookup and a DM. It may cost a few cents, and its report
        /// is safe to share
        #[arg(long)]
        live: bool,
    },
    #[command(flatten)]
    Upkeep(super::upkeep::Command),
    /// Print the script that completes her commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Measure what memory, visual context and lookups each add to her answers
    Eval(eval::Arguments),
}

#[derive(Args)]
pub struct Import {
    pub folder: PathBuf,
    /// Also keep the pictures that appear in it later, while the bot or the chat runs
    #[arg(long)]
    pub follow: bool,
    /// Stop following it, and import nothing
    #[arg(long, conflicts_with = "follow")]
    pub unfollow: bool,
}

#[derive(Args)]
pub struct Recall {
    /// A few words; `-` reads one query a line from stdin
    #[arg(required_unless_present = "image")]
    pub query: Vec<String>,
    /// Find pictures that look like this one
    #[arg(long, value_name = "FILE")]
    pub image: Option<PathBuf>,
    /// Not before this day, month or year, such as 2026-03
    #[arg(long, value_name = "DATE")]
    pub from: Option<String>,
    /// Not after this day, month or year
    #[arg(long, value_name = "DATE")]
    pub to: Option<String>,
    /// The most pictures to list
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
}

#[derive(Args)]
pub struct List {
    /// Only those that match these words, or were taken in this town, region or country
    pub query: Vec<String>,
    /// Not before this day, month or year, such as 2026-03
    #[arg(long, value_name = "DATE")]
    pub from: Option<String>,
    /// Not after this day, month or year
    #[arg(long, value_name = "DATE")]
    pub to: Option<String>,
    /// Only those in this album
    #[arg(long, value_name = "NAME")]
    pub album: Option<String>,
    /// Only copies of one another, in groups that start with the largest
    #[arg(long)]
    pub duplicates: bool,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub page: u32,
    /// The pictures on a page
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
}

#[derive(Subcommand)]
pub enum SettingsChange {
    /// Such as: screen on, source window Firefox, model NAME, folders add ~/Pictures/Screenshots
    Set {
        name: String,
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum RemindersCommand {
    /// Cancel one by its number
    Cancel { id: String },
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// The profile, the focus, and each fact with where it came from
    Show,
    /// Store a fact as given; `-` reads one a line from stdin
    Add {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Find facts; `-` reads one query a line from stdin
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// The most facts to list
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Reword a fact
    Correct {
        id: i64,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Take back the last change to a fact
    Undo { id: i64 },
    /// Erase one fact for good
    Forget { id: i64 },
    /// Print all of it as JSON
    Export,
    /// Neither learn nor use it
    Pause,
    /// Learn and use it again
    Resume,
    /// Learn your interests from the photos that you send, or stop and erase what was inferred
    Photos {
        #[arg(value_parser = ["on", "off"])]
        switch: String,
    },
    /// Set your time zone, such as Europe/Berlin, or none for the computer's
    TimeZone { name: String },
    /// Run the waiting write-back now
    Learn,
    /// Erase all of it, your reminders and your turns, for good
    Erase {
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
}
