mod access;
mod background;
mod backup;
mod browsing;
mod catch_up;
mod chat;
mod command_line;
mod commands;
mod connection;
mod content_search;
mod control;
mod copies;
mod documents;
mod erasing;
mod eval;
mod faults;
#[cfg(target_os = "linux")]
mod figures;
mod finding;
mod follow_ups;
mod following;
mod forgetting;
mod game;
mod guests;
mod import;
mod interruptions;
mod keepsakes;
mod layers;
mod library;
mod links;
mod live_doctor;
mod lookup_limits;
mod lookups;
mod media;
mod memory;
mod message_content;
mod model_search;
mod models;
mod money;
mod overheard;
mod permissions;
mod persona;
mod phone;
mod picture_files;
mod posted_pictures;
mod private_words;
mod providers;
mod quiet;
mod real_model;
mod receipts;
mod reminders;
mod revisions;
mod second_reading;
mod sending;
mod setup;
mod small_contexts;
mod small_models;
mod status;
mod stored_data;
mod supervision;
mod tidying;
mod typed_answers;
mod welcome;
mod when_and_where;
mod words;

// These lean on an X server, a Unix shell or other programs that `scripts/test` installs.
#[cfg(target_os = "linux")]
mod configuration;
#[cfg(target_os = "linux")]
mod confinement;
#[cfg(target_os = "linux")]
mod decoding;
#[cfg(target_os = "linux")]
mod exchanges;
#[cfg(target_os = "linux")]
mod first_contact;
#[cfg(target_os = "linux")]
pub mod gateway_faults;
#[cfg(target_os = "linux")]
mod home;
#[cfg(target_os = "linux")]
mod install;
#[cfg(target_os = "linux")]
mod leaks;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod mcp;
#[cfg(target_os = "linux")]
mod reading;
#[cfg(target_os = "linux")]
mod release;
#[cfg(target_os = "linux")]
mod screen;
#[cfg(target_os = "linux")]
mod sharing;
#[cfg(target_os = "linux")]
mod streaming;
#[cfg(all(target_os = "linux", feature = "capture"))]
mod talk;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(target_os = "linux")]
mod voice;
#[cfg(target_os = "linux")]
mod wrong_clock;

#[cfg(all(windows, feature = "capture"))]
mod windows;
