//! The one place where a lookup meets the network, and the only one that sends a key.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use reqwest::{
    Client, RequestBuilder, StatusCode,
    header::ACCEPT,
    multipart::{Form, Part},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};
use url::{Position, Url};

use super::{
    service::{Body, Fault, ProviderRequest, SentAs, Service},
    wikimedia_allowance::{Allowance, is_contact, used_up},
};
use crate::base::{
    limits::TOOL_RESULT_BYTES,
    net::{Reach, USER_AGENT, body_within, network_cause},
    refusal, text,
};

const MAX_CAUSE_CHARS: usize = 200;

/// A service with its address and key.
pub struct Endpoint {
    /// Whom the request is meant for, even when a proxy carries it.
    pub host: String,
    service: &'static Service,
    base: Url,
    key: Option<SecretString>,
    rejected: AtomicBool,
}

impl Endpoint {
    pub fn hosted(service: &'static Service, base: Url, key: Option<SecretString>) -> Self {
        Self {
            host: service.host.into(),
            service,
            base,
            key,
            rejected: AtomicBool::new(false),
        }
    }

    pub fn own(service: &'static Service, base: Url) -> Self {
        Self {
            host: base[Position::BeforeHost..Position::AfterPort].into(),
            ..Self::hosted(service, base, None)
        }
    }

    pub fn is_paid(&self) -> bool {
        self.key.is_some()
    }

    /// The owner set it up, with a key or a server of their own.
    pub fn is_dedicated(&self) -> bool {
        self.is_paid() || self.service.host.is_empty()
    }

    pub fn time_limit(&self) -> Duration {
        self.service.time_limit
    }

    pub fn is_rejected(&self) -> bool {
        self.rejected.load(Ordering::Relaxed)
    }

    /// One line: provider, cause, fix.
    pub fn explain(&self, fault: &Fault) -> String {
        let mut cause = fault.to_string();
        // A service may quote the request in its error.
        if let Some(key) = &self.key {
            cause = refusal::without_masked_key(&cause.replace(key.expose_secret(), "[key]"), key);
        }
        let cause = text::shorten(&text::one_line(&cause), MAX_CAUSE_CHARS);
        format!(
            "{}: {cause}; {}",
            self.service.name,
            fault.fix(self.service)
        )
    }

    fn prepare(&self, client: &Client, request: ProviderRequest) -> RequestBuilder {
        let url = format!(
            "{}{}",
            self.base.as_str().trim_end_matches('/'),
            request.path
        );
        let (mut parameters, mut header) = (request.parameters, None);
        if let Some((key, secret)) = self.service.key.as_ref().zip(self.key.as_ref()) {
            match key.sent_as {
                SentAs::Header(name) => header = Some((name, secret.expose_secret())),
                SentAs::Parameter(name) => parameters.push((name, secret.expose_secret().into())),
            }
        }
        let builder = match request.body {
            Body::None => client.get(url).query(&parameters),
            Body::Json(body) => client.post(url).query(&parameters).json(&body),
            Body::Jpeg(jpeg) => {
                let file = Part::bytes(jpeg).file_name("image.jpg");
                let file = file.mime_str("image/jpeg").expect("a valid type");
                let fields = parameters.into_iter();
                let form = fields.fold(Form::new(), |form, (name, value)| form.text(name, value));
                client.post(url).multipart(form.part("image", file))
            }
        };
        let builder = builder.header(ACCEPT, "application/json");
        match header {
            Some((name, secret)) => builder.header(name, secret),
            None => builder,
        }
    }
}

#[derive(Default)]
pub struct Http {
    /// Wikimedia and MusicBrainz ask for a way to reach whoever runs a client.
    contact: Option<String>,
    /// Built on first use, as loading the system's certificates would slow every start.
    clients: Mutex<HashMap<Reach, Client>>,
    next_turns: Mutex<HashMap<&'static str, Arc<Mutex<Instant>>>>,
    wikimedia: Mutex<Allowance>,
}

impl Http {
    pub fn new(contact: Option<String>) -> Self {
        Self {
            contact,
            ..Self::default()
        }
    }

    pub fn has_contact(&self) -> bool {
        self.contact.as_deref().is_some_and(is_contact)
    }

    pub async fn send(
        &self,
        endpoint: &Endpoint,
        request: ProviderRequest,
    ) -> Result<Value, Fault> {
        if endpoint.is_rejected() {
            return Err(Fault::KeyRejected);
        }
        let client = &self.client(Reach::of(&endpoint.base)).await?;
        self.wait_for_turn(endpoint.service).await;
        let is_wikimedia = endpoint.service.is_wikimedia;
        if is_wikimedia {
            let mut allowance = self.wikimedia.lock().await;
            allowance.take(self.has_contact(), Instant::now())?;
        }
        let response = endpoint.prepare(client, request).send().await?;
        let status = response.status();
        if is_wikimedia && status == StatusCode::TOO_MANY_REQUESTS {
            return Err(used_up(self.has_contact()));
        }
        let body = body_within(response, TOOL_RESULT_BYTES).await?;
        let reply = read(endpoint.service, status, &body.ok_or(Fault::TooLarge)?);
        if reply == Err(Fault::KeyRejected) {
            endpoint.rejected.store(true, Ordering::Relaxed);
        }
        reply
    }

    async fn client(&self, reach: Reach) -> reqwest::Result<Client> {
        let about = self.contact.as_deref().unwrap_or("self-hosted Discord bot");
        let builder = reach.client().user_agent(format!("{USER_AGENT} ({about})"));
        Ok(match self.clients.lock().await.entry(reach) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(free) => free.insert(builder.build()?).clone(),
        })
    }

    /// Waiting holds the lock, so a lookup that gives up leaves no reserved turn behind.
    async fn wait_for_turn(&self, service: &Service) {
        let now = || Arc::new(Mutex::new(Instant::now()));
        let next_turn = self
            .next_turns
            .lock()
            .await
            .entry(service.host)
            .or_insert_with(now)
            .clone();
        let mut next_turn = next_turn.lock().await;
        sleep_until(*next_turn).await;
        *next_turn = Instant::now() + service.gap;
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(network_cause(error))
    }
}

fn read(service: &Service, status: StatusCode, body: &[u8]) -> Result<Value, Fault> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    match (service.fault)(status, &reply) {
        Some(fault) => Err(fault),
        None if status == StatusCode::TOO_MANY_REQUESTS => Err(Fault::Throttled),
        None if !status.is_success() => Err(Fault::Status {
            status,
            reason: refusal::reason_in(body),
        }),
        None if !reply.is_object() => Err(Fault::Unreadable),
        None => Ok(reply),
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::providers::{photon, serper},
        *,
    };

    #[test]
    fn a_reply_that_is_no_json_object_is_a_fault() {
        let read = |status, body| read(photon::PROVIDER.service, status, body);
        assert_eq!(read(StatusCode::OK, b"<html>"), Err(Fault::Unreadable));
        assert_eq!(
            read(StatusCode::FORBIDDEN, b"Set a user-agent.")
                .unwrap_err()
                .to_string(),
            "it answered 403 Forbidden: Set a user-agent."
        );
    }

    #[test]
    fn a_key_that_the_service_quotes_is_hidden() {
        let base = "https://example.com".parse().unwrap();
        let endpoint = Endpoint::hosted(serper::PROVIDER.service, base, Some("s3cret".into()));
        assert_eq!(
            endpoint.explain(&Fault::Reported("bad\ns3cret".into())),
            "Serper: it reported an error (bad [key]); try again later"
        );
    }

    #[test]
    fn a_key_that_the_service_quotes_with_its_middle_masked_is_hidden() {
        let (base, key) = (
            "https://example.com".parse().unwrap(),
            "abcd0123456789012345wxyz",
        );
        let endpoint = Endpoint::hosted(serper::PROVIDER.service, base, Some(key.into()));
        assert_eq!(
            endpoint.explain(&Fault::Reported("key abcd****wxyz is bad".into())),
            "Serper: it reported an error (key … is bad); try again later"
        );
    }
}
