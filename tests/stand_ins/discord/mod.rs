//! A loopback Discord, REST and gateway, that the unmodified bot connects to.
//!
//! It refuses what Discord refuses, so a test cannot pass on a request that would fail for real.

mod changes;
mod faults;
mod gateway;
mod interactions;
mod limits;
mod messages;
mod network;
mod people;
mod rejection;
mod rejects;
mod rest;
mod shapes;
mod state;
#[cfg(target_os = "linux")]
mod tls;
mod world;

use std::sync::Arc;
use std::time::Duration;

use axum::{Router, extract::DefaultBodyLimit, routing::get, serve::ListenerExt};
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

pub use faults::{Fault, Writes};
pub use messages::{Attachment, Message};
pub use network::{Network, Outage};
pub use people::{Argument, Interaction, Person, Post};
pub use rejection::Rejection;
pub use shapes::{StickerFormat, poll};
pub use state::State;
#[cfg(target_os = "linux")]
pub use tls::Tls;
pub use world::*;

/// An answer may wait for a model to be downloaded.
pub fn patience() -> Duration {
    let seconds = std::env::var("MAGPIE_TEST_PATIENCE").map_or(300, |it| it.parse().unwrap());
    Duration::from_secs(seconds)
}

/// How the application is set up in the developer portal.
#[derive(Clone, Copy)]
pub struct Options {
    pub message_content: bool,
    pub team_owned: bool,
    pub user_install: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            message_content: true,
            team_owned: false,
            user_install: true,
        }
    }
}

/// The state sits in a watch channel so that every change wakes the tests that wait on it.
#[derive(Clone)]
struct Shared(Arc<watch::Sender<State>>);

impl Shared {
    fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.0.borrow())
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = None;
        self.0.send_modify(|state| outcome = Some(change(state)));
        outcome.unwrap()
    }

    async fn wait_for<T>(&self, description: &str, mut look: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.0.subscribe();
        let mut found = None;
        let appears = changes.wait_for(|state| {
            found = look(state);
            found.is_some()
        });
        drop(tokio::time::timeout(patience(), appears).await);
        found.unwrap_or_else(|| {
            panic!(
                "gave up waiting for {description}\n{}",
                self.read(State::dump)
            )
        })
    }
}

pub struct Discord {
    shared: Shared,
    server: JoinHandle<()>,
}

impl Discord {
    pub async fn start(options: Options) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let shared = Shared(Arc::new(watch::Sender::new(State::new(options, origin))));
        let routes = Router::new()
            .route("/", get(gateway::upgrade))
            .route("/resume", get(gateway::upgrade))
            .fallback(rest::serve)
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        // Without this, the second of two events in a row waits 40 ms for an acknowledgement.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { shared, server }
    }

    pub fn origin(&self) -> String {
        self.read(|state| state.origin.clone())
    }

    pub fn person(&self, user: u64, channel: u64) -> Person {
        Person {
            shared: self.shared.clone(),
            user,
            channel,
        }
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        self.shared.read(look)
    }

    pub async fn wait_for<T>(&self, description: &str, look: impl FnMut(&State) -> Option<T>) -> T {
        self.shared.wait_for(description, look).await
    }

    /// Each call needs a fresh identify or resume: a killed bot's socket can linger.
    pub async fn wait_until_connected(&self) {
        self.wait_for("the bot to connect", |state| {
            state.gateway.newly_connected.then_some(())
        })
        .await;
        self.shared
            .change(|state| state.gateway.newly_connected = false);
    }

    /// Closes the socket in a way that lets the bot resume.
    pub fn drop_connection(&self) {
        self.shared.change(|state| state.gateway.hang_up());
    }

    /// As after a long sleep: the bot cannot resume, and is not sent what it missed.
    pub fn end_session(&self) {
        self.shared.change(|state| state.gateway.end_session());
    }

    pub fn close_gateway(&self, code: u16) {
        self.shared.change(|state| state.gateway.close(code));
    }

    /// The socket stays as it is, but the session can no longer be resumed.
    pub fn forget_session(&self) {
        self.shared.change(|state| state.gateway.forget_session());
    }

    /// The socket stays open, and brings neither events nor acknowledgements.
    pub fn go_silent(&self) {
        self.shared.change(|state| state.gateway.go_silent());
    }

    /// For the connections that follow.
    pub fn ask_for_heartbeats_every(&self, milliseconds: u64) {
        self.shared
            .change(|state| state.gateway.heartbeat_interval = Some(milliseconds));
    }

    pub fn drop_next_ack(&self) {
        self.shared.change(|state| state.gateway.acks_to_drop = 1);
    }

    /// Closes every login and resume with this code, until it is `None` again.
    pub fn turn_away_with(&self, code: Option<u16>) {
        self.shared
            .change(|state| state.gateway.turns_away_with = code);
    }

    pub fn send_frame(&self, text: &str) {
        self.shared.read(|state| state.gateway.send_raw(text));
    }

    pub fn dispatch(&self, event: &str, data: serde_json::Value) {
        self.shared
            .change(|state| state.gateway.dispatch(event, data));
    }

    pub fn redeliver(&self, message: u64) {
        self.shared.change(|state| state.announce(message));
    }

    pub fn close_dms(&self, user: u64) {
        self.shared.change(|state| state.closed_dms.push(dm(user)));
    }

    pub fn open_dms(&self) {
        self.shared.change(|state| state.closed_dms.clear());
    }

    /// Takes Send Voice Messages from the bot there.
    pub fn forbid_voice_messages(&self, channel: u64) {
        self.shared.change(|state| state.voiceless.push(channel));
    }

    /// Takes permissions from the bot there.
    pub fn deny(&self, permissions: u64, channel: u64) {
        self.shared
            .change(|state| state.denied.push((channel, permissions)));
    }

    /// Lets a second answer show, which a nonce would hide.
    pub fn forget_nonces(&self) {
        self.shared.change(|state| state.forgets_nonces = true);
    }

    pub fn fail_listings(&self, fail: bool) {
        self.shared.change(|state| state.listings_fail = fail);
    }

    pub fn speed_up_clock(&self, speed: u32) {
        self.shared
            .change(|state| state.fast_clock = Some((jiff::Timestamp::now(), speed)));
    }

    /// Kills every link handed out so far. Fetching a message again gives fresh ones.
    pub fn expire_attachment_links(&self) {
        self.shared.change(|state| state.link_signature += 1);
    }

    /// As 15 minutes do.
    pub fn expire_interactions(&self) {
        self.shared.change(|state| {
            for exchange in &mut state.exchanges {
                exchange.has_expired = true;
            }
        });
    }

    pub fn lift_rate_limit(&self) {
        self.shared.change(|state| state.rate_limited = false);
    }

    pub fn impose_rate_limit(&self) {
        self.shared.change(|state| state.rate_limited = true);
    }
}

impl Drop for Discord {
    fn drop(&mut self) {
        self.server.abort();
    }
}
