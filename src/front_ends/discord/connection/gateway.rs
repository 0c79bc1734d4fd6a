//! Keeps one gateway session alive for as long as she runs.
//!
//! Serenity's own loop is not used. It gives up a session that could be resumed after a failed
//! connection or a missed heartbeat, and it spins on some close codes.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use futures_util::{SinkExt, StreamExt};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::all::GatewayIntents;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_tungstenite::tungstenite::{Message as Frame, protocol::CloseFrame};
use url::Url;

use super::{
    backoff::Backoff,
    close_codes::{self, Remedy},
    logins::Logins,
    socket::{self, Socket},
};
use crate::{app::config::DiscordConfig, base::text::quoted};

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;
const HEARTBEAT_ACK: u64 = 11;

/// For connecting, for Hello, for one write, and for the answer to a heartbeat or a resume.
const PATIENCE: Duration = Duration::from_secs(10);
/// Discord may be slow to issue a session during an outage, and asking again spends a login.
const LOGIN_PATIENCE: Duration = Duration::from_secs(120);
/// A connection that has lasted this long was working, whatever ends it.
const STEADY: Duration = Duration::from_secs(10);
const AFTER_RATE_LIMIT: Duration = Duration::from_secs(2);
/// After this many failures in a row, a resume address or a session is doubted.
const TRIES: u32 = 3;

/// Any close code but 1000 and 1001 leaves the session open to be resumed.
const RECONNECTING: u16 = 4000;
const LEAVING: u16 = 1000;

pub struct Gateway {
    client: reqwest::Client,
    url: Url,
    token: SecretString,
    intents: GatewayIntents,
    /// Behind a proxy, an address in an event may still be one of Discord's own.
    keeps_to_one_host: bool,
    session: Option<Session>,
    logins: Logins,
}

struct Session {
    id: String,
    resume_url: Url,
    sequence: u64,
    /// Resumes in a row that were neither accepted nor plainly refused.
    failed_resumes: u32,
}

struct Connection {
    socket: Socket,
    /// The heartbeat's interval, and when the next is due. Hello starts it.
    heartbeat: Option<(Duration, Instant)>,
    ack_due: Option<Instant>,
    /// When the next step of the handshake is due. `None` once an event has come.
    handshake_due: Option<Instant>,
    has_carried_a_message: bool,
    /// Discord closed it. A reply would echo its code, and some codes end the session.
    was_closed: bool,
}

/// Why a connection ended.
enum End {
    /// The network failed, which says nothing about the session.
    Lost(String),
    Refused(String, Remedy),
}

/// What can be read of a payload even when its data cannot.
#[derive(Deserialize)]
struct Header {
    op: u64,
    s: Option<u64>,
    t: Option<String>,
}

impl Gateway {
    /// `details` is Discord's answer to `GET /gateway/bot`.
    pub fn new(config: &DiscordConfig, details: &Value, intents: GatewayIntents) -> Result<Self> {
        let url = address(&details["url"])
            .context("Discord named no gateway; check MAGPIE_DISCORD_API")?;
        Ok(Self {
            client: socket::client(&url)?,
            url,
            token: config.token.clone(),
            intents,
            keeps_to_one_host: config.origin.is_some(),
            session: None,
            logins: Logins::new(&details["session_start_limit"]),
        })
    }

    /// Logs in once, and leaves as soon as Discord has given a session.
    pub async fn try_login(mut self) -> Result<()> {
        ensure!(
            self.logins.not_before() <= Instant::now(),
            "Discord allows her no more logins for now; try again tomorrow"
        );
        let failed = |cause| {
            anyhow!(
                "Discord's gateway gave no session ({cause}); check the network, and any proxy or firewall"
            )
        };
        let mut connection = self.connect(0).await.map_err(failed)?;
        let ready = Notify::new();
        let mut on_event = |_: &str, _| ready.notify_one();
        tokio::select! {
            () = ready.notified() => {}
            end = self.converse(&mut connection, &mut on_event) => return Err(match end {
                End::Refused(_, Remedy::Stop(error)) => error,
                End::Refused(cause, _) | End::Lost(cause) => failed(cause),
            }),
        }
        connection.close(LEAVING).await;
        Ok(())
    }

    /// Passes on each event's name and data, in order, until Discord turns her away for good.
    pub async fn run(mut self, mut on_event: impl FnMut(&str, Value)) -> anyhow::Error {
        let (mut backoff, mut is_waiting) = (Backoff::default(), false);
        loop {
            if self.session.is_none() {
                sleep_until(self.logins.not_before()).await;
            }
            let end = match self.connect(backoff.failures()).await {
                Ok(mut connection) => {
                    let opened = Instant::now();
                    let end = self.converse(&mut connection, &mut on_event).await;
                    if connection.is_established() {
                        is_waiting = false;
                        if connection.has_carried_a_message || opened.elapsed() >= STEADY {
                            backoff = Backoff::default();
                            self.logins.note_working_session();
                        }
                    } else if matches!(end, End::Refused(..)) {
                        self.note_failed_resume();
                    }
                    if !connection.was_closed {
                        connection.close(RECONNECTING).await;
                    }
                    end
                }
                Err(cause) => End::Lost(cause),
            };
            let (cause, remedy) = match end {
                End::Refused(_, Remedy::Stop(error)) => return error,
                End::Refused(cause, remedy) => (cause, remedy),
                End::Lost(cause) => (cause, Remedy::Resume),
            };
            // Discord drops connections as a matter of course, so one drop is no warning.
            match backoff.failures() {
                0 => tracing::info!("the connection to Discord ended ({cause}); she reconnects"),
                failures if is_waiting || failures == 1 => {
                    tracing::debug!("she is still not connected ({cause})");
                }
                _ => {
                    is_waiting = true;
                    tracing::warn!("she cannot connect to Discord ({cause}), and keeps trying");
                }
            }
            match remedy {
                Remedy::NewSession => self.session = None,
                Remedy::SlowDown => sleep(AFTER_RATE_LIMIT).await,
                Remedy::Resume | Remedy::Stop(_) => {}
            }
            backoff.wait().await;
        }
    }

    fn note_failed_resume(&mut self) {
        self.session.take_if(|session| {
            session.failed_resumes += 1;
            session.failed_resumes >= TRIES
        });
    }

    async fn connect(&self, failures: u32) -> Result<Connection, String> {
        let Some(Session { resume_url, .. }) = &self.session else {
            return Connection::open(&self.client, &self.url).await;
        };
        match Connection::open(&self.client, resume_url).await {
            // That one host may be gone. The first address resumes the session, or says it is over.
            Err(_) if failures >= TRIES && *resume_url != self.url => {
                Connection::open(&self.client, &self.url).await
            }
            opened => opened,
        }
    }

    async fn converse(
        &mut self,
        connection: &mut Connection,
        on_event: &mut impl FnMut(&str, Value),
    ) -> End {
        loop {
            let beat_due = connection.heartbeat.map(|(_, due)| due);
            // What has arrived is read before a deadline is judged, in case she was the slow one.
            let step = tokio::select! {
                biased;
                () = until(beat_due) => connection.beat(self.sequence()).await,
                frame = connection.socket.next() => match frame {
                    Some(Ok(frame)) => self.receive(connection, frame, on_event).await,
                    Some(Err(error)) => Err(End::Lost(error.to_string())),
                    None => Err(End::Lost("it was cut".to_owned())),
                },
                () = until(connection.ack_due) => {
                    Err(End::Lost("a heartbeat was not acknowledged".to_owned()))
                }
                () = until(connection.handshake_due) => Err(match beat_due {
                    None => End::Lost("it sent no greeting".to_owned()),
                    Some(_) => End::Refused("it gave no session".to_owned(), Remedy::Resume),
                }),
            };
            if let Err(end) = step {
                return end;
            }
        }
    }

    async fn receive(
        &mut self,
        connection: &mut Connection,
        frame: Frame,
        on_event: &mut impl FnMut(&str, Value),
    ) -> Result<(), End> {
        let refused = |cause: &str, remedy| Err(End::Refused(cause.to_owned(), remedy));
        connection.was_closed = frame.is_close();
        let bytes = match frame {
            Frame::Text(_) | Frame::Binary(_) => frame.into_data(),
            Frame::Close(Some(CloseFrame { code, reason })) => {
                let reason = quoted(&reason.replace(self.token.expose_secret(), "…"));
                let remedy = close_codes::remedy(code.into(), &reason, connection.is_established());
                return refused(&format!("close code {code}, {reason}"), remedy);
            }
            Frame::Close(None) => return Err(End::Lost("it was closed".to_owned())),
            Frame::Ping(_) | Frame::Pong(_) | Frame::Frame(_) => return Ok(()),
        };
        let Ok(header) = serde_json::from_slice::<Header>(&bytes) else {
            tracing::warn!("Discord sent something that is no gateway payload");
            return Ok(());
        };
        // Data that is not even JSON becomes null, which its reader reports under the event's name.
        let data = serde_json::from_slice::<Value>(&bytes)
            .ok()
            .and_then(|mut payload| payload.get_mut("d").map(Value::take))
            .unwrap_or_default();
        match header.op {
            DISPATCH => {
                let name = header.t.unwrap_or_default();
                connection.handshake_due = None;
                connection.has_carried_a_message |= name == "MESSAGE_CREATE";
                if name == "READY" {
                    self.session = self.session_in(&data);
                }
                if let Some(session) = &mut self.session {
                    session.sequence = header.s.unwrap_or(session.sequence);
                    session.failed_resumes = 0;
                }
                on_event(&name, data);
            }
            HEARTBEAT => return connection.beat(self.sequence()).await,
            RECONNECT => return refused("Discord asked her to", Remedy::Resume),
            INVALID_SESSION if data == true => return refused("a pause", Remedy::Resume),
            INVALID_SESSION => return refused("the session is over", Remedy::NewSession),
            HELLO if connection.heartbeat.is_none() => return self.greet(connection, &data).await,
            HEARTBEAT_ACK => connection.ack_due = None,
            other => tracing::debug!("the gateway's opcode {other} was ignored"),
        }
        Ok(())
    }

    /// Starts the heartbeat, and resumes the session or logs in.
    async fn greet(&mut self, connection: &mut Connection, hello: &Value) -> Result<(), End> {
        let milliseconds = hello["heartbeat_interval"].as_f64().unwrap_or(40_000.0);
        let interval = Duration::from_secs_f64(milliseconds.clamp(100.0, 600_000.0) / 1000.0);
        let now = Instant::now();
        connection.heartbeat = Some((interval, now + interval.mul_f64(rand::random())));
        let token = self.token.expose_secret();
        let (opcode, data, patience) = match &self.session {
            Some(Session { id, sequence, .. }) => {
                let data = json!({ "token": token, "session_id": id, "seq": sequence });
                (RESUME, data, PATIENCE)
            }
            None => {
                self.logins.spend(now);
                let os = std::env::consts::OS;
                let data = json!({
                    "token": token, "intents": self.intents.bits(), "shard": [0, 1],
                    "properties": { "os": os, "browser": "magpie", "device": "magpie" },
                });
                (IDENTIFY, data, LOGIN_PATIENCE)
            }
        };
        connection.handshake_due = Some(now + patience);
        connection.send(opcode, data).await
    }

    fn session_in(&self, ready: &Value) -> Option<Session> {
        let resume_url = address(&ready["resume_gateway_url"])
            .filter(|url| !self.keeps_to_one_host || url.host() == self.url.host());
        Some(Session {
            id: ready["session_id"].as_str()?.to_owned(),
            resume_url: resume_url.unwrap_or_else(|| self.url.clone()),
            sequence: 0,
            failed_resumes: 0,
        })
    }

    fn sequence(&self) -> Option<u64> {
        self.session.as_ref().map(|session| session.sequence)
    }
}

impl Connection {
    async fn open(client: &reqwest::Client, url: &Url) -> Result<Self, String> {
        let socket = timeout(PATIENCE, socket::open(client, url))
            .await
            .map_err(|_| "it did not answer".to_owned())??;
        Ok(Self {
            socket,
            heartbeat: None,
            ack_due: None,
            handshake_due: Some(Instant::now() + PATIENCE),
            has_carried_a_message: false,
            was_closed: false,
        })
    }

    fn is_established(&self) -> bool {
        self.handshake_due.is_none()
    }

    async fn beat(&mut self, sequence: Option<u64>) -> Result<(), End> {
        if let Some((interval, due)) = &mut self.heartbeat {
            let now = Instant::now();
            *due = now + *interval;
            let patience = PATIENCE.min(interval.mul_f64(0.9));
            self.ack_due.get_or_insert(now + patience);
        }
        self.send(HEARTBEAT, json!(sequence)).await
    }

    async fn send(&mut self, opcode: u64, data: Value) -> Result<(), End> {
        let frame = Frame::text(json!({ "op": opcode, "d": data }).to_string());
        match timeout(PATIENCE, self.socket.send(frame)).await {
            Ok(sent) => sent.map_err(|error| End::Lost(error.to_string())),
            Err(_) => Err(End::Lost("it took no more data".to_owned())),
        }
    }

    async fn close(mut self, code: u16) {
        let frame = CloseFrame {
            code: code.into(),
            reason: "".into(),
        };
        let _ = timeout(Duration::from_secs(1), self.socket.close(Some(frame))).await;
    }
}

/// One of Discord's gateway addresses, with the version and encoding that she speaks.
fn address(given: &Value) -> Option<Url> {
    let mut url = Url::parse(given.as_str()?).ok()?;
    url.query_pairs_mut()
        .extend_pairs([("v", "10"), ("encoding", "json")]);
    matches!(url.scheme(), "ws" | "wss").then_some(url)
}

async fn until(due: Option<Instant>) {
    match due {
        Some(due) => sleep_until(due).await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behind_a_proxy_she_resumes_only_on_the_proxys_host() {
        let resume_host = |origin: Option<&str>, named: &str| {
            let config = DiscordConfig {
                welcomes: false,
                token: "token".into(),
                owners: [].into(),
                origin: origin.map(|origin| origin.parse().unwrap()),
            };
            let details = json!({ "url": "wss://first.test" });
            let gateway = Gateway::new(&config, &details, GatewayIntents::empty()).unwrap();
            let ready = json!({ "session_id": "s", "resume_gateway_url": named });
            let url = gateway.session_in(&ready).unwrap().resume_url;
            url.authority().to_owned()
        };
        let proxy = Some("https://first.test");
        assert_eq!(resume_host(None, "wss://other.test"), "other.test");
        assert_eq!(resume_host(proxy, "wss://other.test"), "first.test");
        assert_eq!(resume_host(proxy, "wss://first.test:81"), "first.test:81");
        assert_eq!(resume_host(None, "nonsense"), "first.test");
    }
}
