//! Discord's REST API, with its rate limits honoured.
//!
//! Serenity's own client cannot be used here: pointed at another origin it must run without its
//! rate limiter, and it then hides how long a 429 asks to wait. One client serves both cases, so
//! the path that is tested is the path that ships.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use jiff::fmt::rfc2822::DateTimeParser;
use parking_lot::Mutex;
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode,
    multipart::{Form, Part},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::{
    backoff::Backoff,
    buckets::{Buckets, Limited},
};
use crate::{
    app::config::DiscordConfig,
    base::{
        access::{ChannelId, UserId},
        net::{Reach, network_cause},
        refusal, store, text,
    },
    engines::{
        download::{self, DownloadError},
        picture::Refetch,
    },
    tools::Upload,
};

const DISCORD: &str = "https://discord.com";
const CDN_HOST: &str = "cdn.discordapp.com";
const MEDIA_HOST: &str = "media.discordapp.net";
/// The last two serve Discord's copies of pictures from other sites.
const ATTACHMENT_HOSTS: [&str; 4] = [
    CDN_HOST,
    MEDIA_HOST,
    "images-ext-1.discordapp.net",
    "images-ext-2.discordapp.net",
];
pub(super) const USER_AGENT: &str = concat!(
    "DiscordBot (https://crates.io/crates/magpie-bot, ",
    env!("CARGO_PKG_VERSION"),
    ")"
);
/// For a request that carries a file.
const TIMEOUT: Duration = Duration::from_secs(60);
/// For the first try of any other, since a connection that died in an outage shows only by its
/// silence. It doubles with each try, so that a slow Discord still gets through.
const SHORT_TIMEOUT: Duration = Duration::from_secs(15);
/// Tries after a lost connection or a 5xx. Waiting out a 429 is bounded by `LONGEST_WAIT` instead.
const MOST_RETRIES: u32 = 3;
/// A message with no file is tried for this long instead, since nothing else can explain its loss. Discord
/// remembers a nonce for a few minutes. While no connection can be made at all, there is no limit.
const MESSAGE_PATIENCE: Duration = Duration::from_secs(300);
/// Discord's own refusals are JSON with a message.
const NOT_DISCORDS_OWN: &str = "check for a proxy, firewall or sign-in page on the way";
const DM_CHANNELS: &str = "/users/@me/channels";
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum RestError {
    #[error(
        "Discord rejected the token; copy a new one from the Developer Portal's Bot page into DISCORD_TOKEN"
    )]
    BadToken,
    #[error(
        "Discord at {host} cannot be reached ({cause}); check the network and MAGPIE_DISCORD_API"
    )]
    Unreachable { host: String, cause: String },
    #[error("Discord answered {status}: {message} (code {code})")]
    Rejected {
        status: StatusCode,
        code: i64,
        message: String,
    },
    #[error("Discord's answer lacks {0}; check MAGPIE_DISCORD_API")]
    Lacks(&'static str),
}

impl RestError {
    pub fn is_unknown_message(&self) -> bool {
        matches!(self, Self::Rejected { code: 10008, .. })
    }

    /// Whether the same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Rejected { status, .. } => is_passing(*status),
            Self::Unreachable { .. } => true,
            Self::BadToken | Self::Lacks(_) => false,
        }
    }
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

/// Repeats a request for as long as Discord is out of reach, and says so once with `meanwhile`.
pub async fn outlast_outage<T, Request: Future<Output = Result<T, RestError>>>(
    meanwhile: &str,
    request: impl Fn() -> Request,
) -> Result<T, RestError> {
    let mut backoff = Backoff::default();
    loop {
        match request().await {
            Err(error) if error.is_passing() => {
                if backoff.failures() == 0 {
                    tracing::warn!("{meanwhile} until Discord answers: {error}");
                }
                backoff.wait().await;
            }
            ended => return ended,
        }
    }
}

pub struct Rest {
    client: Client,
    token: SecretString,
    origin: Url,
    is_discord_itself: bool,
    buckets: Mutex<Buckets>,
    /// Seconds by which Discord's clock is ahead of this computer's.
    clock_lead: AtomicI64,
}

impl Rest {
    pub fn new(config: &DiscordConfig) -> anyhow::Result<Self> {
        let origin = config
            .origin
            .clone()
            .map_or_else(|| Url::parse(DISCORD), Ok)?;
        let client = Reach::of(&origin)
            .client()
            .user_agent(USER_AGENT)
            .connect_timeout(Duration::from_secs(10))
            .timeout(TIMEOUT);
        Ok(Self {
            client: client.build()?,
            token: config.token.clone(),
            origin,
            is_discord_itself: config.origin.is_none(),
            buckets: Mutex::default(),
            clock_lead: AtomicI64::new(0),
        })
    }

    pub fn host(&self) -> String {
        self.origin[url::Position::BeforeHost..url::Position::AfterPort].to_owned()
    }

    /// Seconds since 1970 by Discord's clock, which dates its messages.
    pub fn now(&self) -> i64 {
        store::now() + self.clock_lead.load(Ordering::Relaxed)
    }

    /// Serenity's client, which poise's autocomplete needs.
    pub fn for_serenity(&self) -> serenity::http::Http {
        let http = serenity::http::HttpBuilder::new(self.token.expose_secret())
            .client(self.client.clone());
        match self.is_discord_itself {
            true => http.build(),
            false => http
                .proxy(self.origin.as_str())
                .ratelimiter_disabled(true)
                .build(),
        }
    }

    pub async fn get(&self, route: &str) -> Result<Value, RestError> {
        self.send(Method::GET, route, Value::Null, &[]).await
    }

    pub async fn post(&self, route: &str, body: Value) -> Result<Value, RestError> {
        self.send(Method::POST, route, body, &[]).await
    }

    pub async fn dm_with(&self, user: UserId) -> Result<ChannelId, RestError> {
        let recipient = json!({ "recipient_id": user });
        id_of(&self.post(DM_CHANNELS, recipient).await?).map(ChannelId)
    }

    pub async fn send(
        &self,
        method: Method,
        route: &str,
        body: Value,
        files: &[Upload],
    ) -> Result<Value, RestError> {
        // A POST that failed may still have been applied; only its nonce makes it safe to repeat.
        let has_nonce = body.get("nonce").is_some();
        let is_repeatable = method != Method::POST || has_nonce || route == DM_CHANNELS;
        let is_message = has_nonce || body.get("content").is_some();
        let (mut since, mut backoff) = (Instant::now(), Backoff::default());
        let limited = Limited::new(&method, route);
        loop {
            let refill = self.buckets.lock().refill(&limited);
            if let Some(refill) = refill {
                tokio::time::sleep_until(refill).await;
            }
            let timeout = match files {
                [] => TIMEOUT.min(SHORT_TIMEOUT * (1 << backoff.failures().min(2))),
                _ => TIMEOUT,
            };
            let request = self.request(method.clone(), route, &body, files);
            let (error, asked_wait) = match request.timeout(timeout).send().await {
                Ok(response) => match self.read(&method, &limited, response).await {
                    Ok(value) => return Ok(value),
                    Err(failure) => failure,
                },
                // Nothing was sent, so the message can wait for the network however long it takes.
                Err(error) if is_message && error.is_connect() => {
                    backoff.wait().await;
                    since = Instant::now();
                    continue;
                }
                Err(error) => (self.unreachable(error), None),
            };
            let has_patience = match is_message && files.is_empty() {
                true => since.elapsed() < MESSAGE_PATIENCE,
                false => backoff.failures() < MOST_RETRIES,
            };
            match asked_wait {
                Some(wait) if since.elapsed() + wait <= LONGEST_WAIT + Duration::from_secs(1) => {
                    tokio::time::sleep(wait).await;
                }
                None if error.is_passing() && is_repeatable && has_patience => backoff.wait().await,
                _ => return Err(error),
            }
        }
    }

    /// The link to a sticker or an emoji. GIF stickers are on the media host alone.
    pub fn media_link(&self, path: &str) -> String {
        match self.is_discord_itself {
            true if path.ends_with(".gif") => format!("https://{MEDIA_HOST}/{path}"),
            true => format!("https://{CDN_HOST}/{path}"),
            false => format!("{}/{path}", self.origin.origin().ascii_serialization()),
        }
    }

    /// Downloads from Discord's own attachment hosts, or from the origin that stands in for them.
    pub async fn attachment(&self, link: &str) -> Result<Vec<u8>, DownloadError> {
        let request = self.client.get(self.trusted(link)?);
        download::body(request.send().await?).await
    }

    /// The same download, for later.
    pub fn refetch(&self, link: &str) -> Refetch {
        let (client, url) = (self.client.clone(), self.trusted(link).ok());
        Arc::new(move || {
            let sent = url.clone().map(|url| client.get(url).send());
            Box::pin(async { download::body(sent?.await.ok()?).await.ok() })
        })
    }

    fn trusted(&self, link: &str) -> Result<Url, DownloadError> {
        let is_trusted = |url: &Url| match self.is_discord_itself {
            true => {
                url.scheme() == "https"
                    && ATTACHMENT_HOSTS.contains(&url.host_str().unwrap_or_default())
            }
            false => url.origin() == self.origin.origin(),
        };
        let url = Url::parse(link).ok().filter(is_trusted);
        url.ok_or_else(|| DownloadError::Network("its link is not Discord's".to_owned()))
    }

    fn request(
        &self,
        method: Method,
        route: &str,
        body: &Value,
        files: &[Upload],
    ) -> RequestBuilder {
        let url = format!(
            "{}/api/v10{route}",
            self.origin.as_str().trim_end_matches('/')
        );
        let request = self.client.request(method.clone(), url);
        let request = request.header(
            "authorization",
            format!("Bot {}", self.token.expose_secret()),
        );
        match (body, files) {
            (Value::Null, _) if method == Method::GET => request,
            (Value::Null, _) => request.header("content-length", 0),
            (_, []) => request.json(body),
            _ => request.multipart(form(body.clone(), files)),
        }
    }

    /// The body, or the error and the wait that a 429 asks for.
    async fn read(
        &self,
        method: &Method,
        request: &Limited,
        response: Response,
    ) -> Result<Value, (RestError, Option<Duration>)> {
        let text = |name| response.headers().get(name)?.to_str().ok();
        let header = |name| text(name)?.parse::<f64>().ok();
        let date = response.headers().get("date");
        if let Some(Ok(date)) = date.map(|date| DateTimeParser::new().parse_timestamp(date)) {
            self.clock_lead
                .store(date.as_second() - store::now(), Ordering::Relaxed);
        }
        let seconds = |seconds: Option<f64>| Duration::try_from_secs_f64(seconds?).ok();
        let empty_for = seconds(header("x-ratelimit-reset-after"))
            .filter(|_| header("x-ratelimit-remaining") == Some(0.0))
            .map(|wait| wait.min(LONGEST_WAIT));
        self.buckets
            .lock()
            .note(request, text("x-ratelimit-bucket"), empty_for);
        let (status, retry_after) = (response.status(), header("retry-after"));
        let path = response.url().path().to_owned();
        let bytes = response.bytes().await;
        let bytes = bytes.map_err(|error| (self.unreachable(error), None))?;
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        // A sign-in page passes as an outage does. A page that refuses a write may be Discord's own 413.
        let is_a_page = bytes.trim_ascii_start().starts_with(b"<");
        let is_intercepted = status.is_redirection()
            || (is_a_page && !is_passing(status) && (status.is_success() || method == Method::GET));
        if status.is_success() && !is_intercepted {
            return Ok(body);
        }
        let code = body["code"].as_i64().unwrap_or_default();
        // An expired interaction is a 401 too, with a code of its own.
        if status == StatusCode::UNAUTHORIZED && code == 0 && !is_intercepted {
            return Err((RestError::BadToken, None));
        }
        let wait =
            seconds(body["retry_after"].as_f64().or(retry_after)).unwrap_or(Duration::from_secs(1));
        let wait = wait.clamp(Duration::from_millis(50), LONGEST_WAIT * 2);
        // A proxy may quote the path, and an interaction's holds its token.
        let reason = refusal::reason_in(&bytes).replace(&path, "…");
        let mut reasons = vec![reason];
        if !body["message"].is_string() && !is_passing(status) {
            reasons.push(NOT_DISCORDS_OWN.to_owned());
        }
        faults_in(&body["errors"], "", &mut reasons);
        reasons.retain(|it| !it.is_empty());
        let reasons = reasons.join("; ").replace(self.token.expose_secret(), "…");
        let message = match reasons.as_str() {
            "" => "no reason".to_owned(),
            reasons => text::shorten(&text::one_line(reasons), 400),
        };
        if is_intercepted {
            let (host, cause) = (self.host(), format!("the answer was {status}: {message}"));
            return Err((RestError::Unreachable { host, cause }, None));
        }
        Err((
            RestError::Rejected {
                status,
                code,
                message,
            },
            (status == StatusCode::TOO_MANY_REQUESTS).then_some(wait),
        ))
    }

    fn unreachable(&self, error: reqwest::Error) -> RestError {
        RestError::Unreachable {
            host: self.host(),
            cause: network_cause(error),
        }
    }
}

/// Lists what an `errors` object says, each after the path of its field, such as `.embeds.0.url`.
fn faults_in(errors: &Value, path: &str, found: &mut Vec<String>) {
    for (name, inner) in errors.as_object().into_iter().flatten() {
        match inner.as_array() {
            Some(faults) => found.extend(
                faults
                    .iter()
                    .filter_map(|it| Some(format!("{path}: {}", it["message"].as_str()?))),
            ),
            None => faults_in(inner, &format!("{path}.{name}"), found),
        }
    }
}

/// Whatever `body` already says about its attachments is kept.
fn form(mut body: Value, files: &[Upload]) -> Form {
    let listed = files.iter().enumerate().map(|(id, file)| {
        let mut entry = body["attachments"].get(id).cloned().unwrap_or_default();
        (entry["id"], entry["filename"]) = (json!(id.to_string()), json!(file.name));
        entry
    });
    body["attachments"] = listed.collect();
    let form = Form::new().text("payload_json", body.to_string());
    files.iter().enumerate().fold(form, |form, (id, file)| {
        // Discord heeds a waveform only on a part that is declared as sound.
        let kind = mime_guess::from_path(&file.name).first_or_octet_stream();
        let part = Part::bytes(file.bytes.clone()).file_name(file.name.clone());
        let part = part.mime_str(kind.as_ref()).expect("a valid type");
        form.part(format!("files[{id}]"), part)
    })
}

/// The id in one of Discord's JSON objects.
pub fn id_of(object: &Value) -> Result<u64, RestError> {
    object["id"]
        .as_str()
        .and_then(|id| id.parse().ok())
        .ok_or(RestError::Lacks("an id"))
}
