//! The gateway: one session at a time, which a new identify replaces.

use axum::extract::ws::{CloseFrame, Message as Frame, WebSocket};
use axum::extract::{self, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::world::*;
use super::{Rejection, Shared, State};

const GUILDS: u64 = 1;
const GUILD_MEMBERS: u64 = 1 << 1;
const GUILD_PRESENCES: u64 = 1 << 8;
const GUILD_MESSAGES: u64 = 1 << 9;
const DIRECT_MESSAGES: u64 = 1 << 12;
const MESSAGE_CONTENT: u64 = 1 << 15;

type Socket = UnboundedSender<Frame>;

#[derive(Default)]
pub(super) struct Gateway {
    pub newly_connected: bool,
    /// In milliseconds, if not Discord's usual.
    pub heartbeat_interval: Option<u64>,
    /// How many of the next heartbeats go unacknowledged.
    pub acks_to_drop: usize,
    /// Every login or resume is closed with this code.
    pub turns_away_with: Option<u16>,
    session: Option<String>,
    socket: Option<Socket>,
    intents: u64,
    /// The session's events, kept so that a resume can replay the ones it missed.
    events: Vec<Value>,
}

impl Gateway {
    pub fn dispatch(&mut self, name: &str, data: Value) {
        let event = json!({ "op": 0, "s": self.events.len() + 1, "t": name, "d": data });
        if let Some(socket) = &self.socket {
            send(socket, &event);
        }
        self.events.push(event);
    }

    pub fn hang_up(&mut self) {
        self.close(4000);
    }

    pub fn close(&mut self, code: u16) {
        // These say that the session is over. 4003 may or may not.
        if matches!(code, 4007 | 4009) {
            self.session = None;
        }
        if let Some(socket) = self.socket.take() {
            close(&socket, code, "Closed.");
        }
    }

    pub fn send_raw(&self, text: &str) {
        if let Some(socket) = &self.socket {
            socket.send(Frame::text(text)).ok();
        }
    }

    /// Leaves the socket open, and sends nothing more on it.
    pub fn go_silent(&mut self) {
        self.socket = None;
    }

    pub fn forget_session(&mut self) {
        self.session = None;
    }

    pub fn end_session(&mut self) {
        self.hang_up();
        (self.session, self.newly_connected) = (None, false);
    }

    fn attach(&mut self, socket: &Socket) {
        self.hang_up();
        self.socket = Some(socket.clone());
        self.newly_connected = true;
    }

    fn is_attached(&self, socket: &Socket) -> bool {
        self.socket
            .as_ref()
            .is_some_and(|it| it.same_channel(socket))
    }

    fn wants(&self, intents: u64) -> bool {
        self.intents & intents != 0
    }
}

// Sends may fail: tests kill the bot.
fn send(socket: &Socket, payload: &Value) {
    socket.send(Frame::text(payload.to_string())).ok();
}

fn close(socket: &Socket, code: u16, reason: &str) {
    socket
        .send(Frame::Close(Some(CloseFrame {
            code,
            reason: reason.into(),
        })))
        .ok();
}

pub(super) async fn upgrade(
    extract::State(shared): extract::State<Shared>,
    address: Uri,
    headers: HeaderMap,
    request: WebSocketUpgrade,
) -> Response {
    // Cloudflare, which stands before Discord, may block a client that does not name itself.
    if !headers.contains_key("user-agent") {
        return StatusCode::FORBIDDEN.into_response();
    }
    shared.change(|state| state.connections.push(address.to_string()));
    request.on_upgrade(|connection| converse(shared, connection))
}

async fn converse(shared: Shared, mut connection: WebSocket) {
    let (socket, mut outgoing) = mpsc::unbounded_channel();
    let interval = shared.read(|state| state.gateway.heartbeat_interval.unwrap_or(41_250));
    send(
        &socket,
        &json!({ "op": 10, "d": { "heartbeat_interval": interval } }),
    );
    loop {
        tokio::select! {
            Some(frame) = outgoing.recv() => drop(connection.send(frame).await),
            incoming = connection.recv() => match incoming {
                Some(Ok(Frame::Text(text))) => shared.change(|state| state.receive(&socket, &text)),
                // A client that closes with one of these ends its session.
                Some(Ok(Frame::Close(Some(CloseFrame { code: 1000 | 1001, .. })))) => {
                    shared.change(|state| state.gateway.forget_session());
                }
                Some(Ok(_)) => {}
                _ => return,
            },
        }
    }
}

impl State {
    pub(super) fn gateway_url(&self) -> String {
        self.origin.replacen("http", "ws", 1)
    }

    fn receive(&mut self, socket: &Socket, text: &str) {
        let payload: Value = serde_json::from_str(text).unwrap_or_default();
        let data = &payload["d"];
        let token = data["token"]
            .as_str()
            .map(|token| token.trim_start_matches("Bot "));
        match payload["op"].as_u64() {
            Some(1) if self.gateway.acks_to_drop > 0 => self.gateway.acks_to_drop -= 1,
            Some(1) if self.gateway.is_attached(socket) => send(socket, &json!({ "op": 11 })),
            Some(1) => {}
            Some(2 | 6) if token != Some(TOKEN) => {
                self.refuse(socket, 4004, "Authentication failed.")
            }
            Some(opcode @ (2 | 6)) if let Some(code) = self.gateway.turns_away_with => {
                self.identifies += usize::from(opcode == 2);
                close(socket, code, "Turned away.");
            }
            Some(2) => self.identify(socket, data),
            Some(6) => self.resume(socket, data),
            // Presence, voice state and member requests.
            Some(3 | 4 | 8) => {}
            _ => self.refuse(socket, 4001, "Unknown opcode."),
        }
    }

    fn refuse(&mut self, socket: &Socket, code: u16, reason: &str) {
        let mut rejection = Rejection::new(code, 0, reason);
        rejection.request = "gateway".to_owned();
        self.rejections.push(rejection);
        close(socket, code, reason);
    }

    fn identify(&mut self, socket: &Socket, data: &Value) {
        self.identifies += 1;
        let intents = data["intents"].as_u64().unwrap_or(0);
        let ungranted_content = if self.options.message_content {
            0
        } else {
            MESSAGE_CONTENT
        };
        if intents & (GUILD_MEMBERS | GUILD_PRESENCES | ungranted_content) != 0 {
            return self.refuse(socket, 4014, "Disallowed intent(s).");
        }
        self.gateway.attach(socket);
        self.gateway.intents = intents;
        self.gateway.events.clear();
        self.gateway.session = Some(format!("session-{}", self.identifies));
        let ready = json!({
            "v": 10, "user": user_json(BOT), "shard": data["shard"],
            "session_id": self.gateway.session, "resume_gateway_url": self.gateway_url() + "/resume",
            "guilds": JOINED_SERVERS.map(|id| json!({ "id": snowflake(id), "unavailable": true })),
            "application": { "id": snowflake(BOT), "flags": application_json(self.options)["flags"] },
        });
        self.gateway.dispatch("READY", ready);
        if self.gateway.wants(GUILDS) {
            for server in JOINED_SERVERS {
                let mut event = guild_create_json(server);
                for list in ["channels", "threads"] {
                    let channels = items(&event[list]).iter().cloned();
                    event[list] = channels.map(|it| self.with_last_message(it)).collect();
                }
                self.gateway.dispatch("GUILD_CREATE", event);
            }
        }
    }

    fn resume(&mut self, socket: &Socket, data: &Value) {
        if self
            .gateway
            .session
            .as_ref()
            .is_none_or(|session| data["session_id"] != *session)
        {
            return send(socket, &json!({ "op": 9, "d": false }));
        }
        self.resumes += 1;
        self.gateway.attach(socket);
        let seen = data["seq"].as_u64().unwrap_or(0) as usize;
        for event in self.gateway.events.iter().skip(seen) {
            send(socket, event);
        }
        self.gateway.dispatch("RESUMED", json!({}));
    }

    /// Sends MESSAGE_CREATE, if the bot is there to see it and asked to.
    pub(super) fn announce(&mut self, id: u64) {
        self.announce_as("MESSAGE_CREATE", id);
    }

    /// An update carries the whole message too.
    pub(super) fn announce_as(&mut self, name: &str, id: u64) {
        let message = self.message(id);
        // Discord delivers an ephemeral message as it does a DM, without its server.
        let server = server_of(message.channel).filter(|_| !message.ephemeral);
        let intent = if server.is_some() {
            GUILD_MESSAGES
        } else {
            DIRECT_MESSAGES
        };
        if message.channel == FOREIGN_CHANNEL || !self.gateway.wants(intent) {
            return;
        }
        let mut event = self.message_json(id, self.gateway.wants(MESSAGE_CONTENT));
        if let Some(server) = server {
            event["guild_id"] = snowflake(server).into();
            if message.author != WEBHOOK {
                event["member"] = member_json(message.author, server);
                event["member"].as_object_mut().unwrap().remove("user");
            }
        }
        self.gateway.dispatch(name, event);
    }
}
