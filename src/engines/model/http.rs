//! The one place that sends anything to the model's server.

use std::{io, time::Duration};

use jiff::Timestamp;
use reqwest::{
    Client, Response, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::{sync::OnceCell, time::timeout};
use url::Url;

use super::{
    Api, ModelConfig, ModelError, Provider,
    config::WORKSPACE,
    provider::ANTHROPIC,
    rejection::{Rejection, quote},
    retry::retry_after,
};
use crate::base::net::{Reach, body_within, causes, network_cause, went_through_a_proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// An error, which may quote the request, or a server's page about itself.
const BODY_BYTES: usize = 4 << 20;
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// A failed attempt. A rejection is kept whole because the request may be mendable.
pub(super) enum Failure {
    Rejected(Rejection),
    Broke(ModelError),
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::Broke(error)
    }
}

/// The server is down, loading or busy, so its silence says nothing about the model.
pub(super) struct NoAnswer;

pub(super) struct Http {
    pub(super) config: ModelConfig,
    headers: HeaderMap,
    /// Built on first use: reading the system's certificates would slow every start.
    client: OnceCell<Client>,
}

impl Http {
    pub(super) fn new(config: ModelConfig) -> Result<Self, ModelError> {
        Ok(Self {
            headers: headers(&config)?,
            config,
            client: OnceCell::new(),
        })
    }

    /// For an API that takes the key in this header, and in no other.
    pub(super) fn with_key_in(
        header: &'static str,
        config: ModelConfig,
    ) -> Result<Self, ModelError> {
        let mut headers = HeaderMap::new();
        if let Some(key) = &config.key {
            headers.insert(header, secret(key.expose_secret())?);
        }
        Ok(Self {
            headers,
            config,
            client: OnceCell::new(),
        })
    }

    /// Sends a request for a reply, and returns once the server has accepted it.
    pub(super) async fn post(&self, api: Api, body: &Value) -> Result<Response, Failure> {
        let url = match api {
            Api::Ollama => self.beside_base(api.path()),
            _ => self.under_base(api.path()),
        };
        self.post_to(url, body).await
    }

    pub(super) async fn post_to(&self, url: Url, body: &Value) -> Result<Response, Failure> {
        let config = &self.config;
        let request = self.client().await?.post(url).json(body);
        let response = timeout(config.silence, request.send())
            .await
            .map_err(|_| ModelError::Silent {
                host: config.host(),
                limit: config.silence,
            })?
            .map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let wait = retry_after(response.headers(), Timestamp::now());
        let body = timeout(ERROR_BODY_TIMEOUT, body_within(response, BODY_BYTES)).await;
        let body = body.ok().and_then(|read| read.ok()?).unwrap_or_default();
        Err(Failure::Rejected(Rejection::from_response(
            status.as_u16(),
            &body,
            wait,
        )))
    }

    /// Asks the server about itself, by POST if there is a body. `Null` if it has no such page.
    pub(super) async fn ask(&self, url: Url, body: Option<Value>) -> Result<Value, NoAnswer> {
        let client = self.client().await.map_err(|_| NoAnswer)?;
        let request = match body {
            Some(body) => client.post(url).json(&body),
            None => client.get(url),
        };
        let response = request.send().await.map_err(|_| NoAnswer)?;
        match response.status() {
            StatusCode::OK => {
                let body = body_within(response, BODY_BYTES).await;
                let body = body.map_err(|_| NoAnswer)?.unwrap_or_default();
                Ok(serde_json::from_slice(&body).unwrap_or_default())
            }
            status if matches!(status.as_u16(), 408 | 429 | 502..) => Err(NoAnswer),
            _ => Ok(Value::Null),
        }
    }

    pub(super) fn under_base(&self, path: &str) -> Url {
        self.url(self.base_path(), path)
    }

    /// Servers keep their own routes beside `/v1`, not under it.
    pub(super) fn beside_base(&self, path: &str) -> Url {
        self.url(self.base_path().trim_end_matches("/v1"), path)
    }

    pub(super) fn base_path(&self) -> &str {
        self.config.url.path().trim_end_matches('/')
    }

    pub(super) fn url(&self, folder: &str, path: &str) -> Url {
        let mut url = self.config.url.clone();
        url.set_path(&format!("{folder}/{path}"));
        url
    }

    async fn client(&self) -> Result<&Client, ModelError> {
        let build = || async {
            let builder = Reach::of(&self.config.url)
                .client()
                .default_headers(self.headers.clone())
                .connect_timeout(CONNECT_TIMEOUT);
            builder.build().map_err(|error| ModelError::Setup {
                cause: self.root_cause(error),
            })
        };
        self.client.get_or_try_init(build).await
    }

    fn unreachable(&self, error: reqwest::Error) -> ModelError {
        let host = self.config.host();
        let was_refused = causes(&error)
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|cause| cause.kind() == io::ErrorKind::ConnectionRefused);
        if was_refused && !went_through_a_proxy(&error) {
            ModelError::NotRunning { host }
        } else {
            ModelError::Unreachable {
                host,
                cause: self.root_cause(error),
            }
        }
    }

    fn root_cause(&self, error: reqwest::Error) -> String {
        quote(&network_cause(error), &self.config)
    }
}

fn secret(text: &str) -> Result<HeaderValue, ModelError> {
    let mut value = HeaderValue::from_str(text).map_err(|_| ModelError::Setup {
        cause: "the key has a stray character".into(),
    })?;
    value.set_sensitive(true);
    Ok(value)
}

fn headers(config: &ModelConfig) -> Result<HeaderMap, ModelError> {
    let mut headers = HeaderMap::new();
    let is_anthropic_format = config.api == Api::Anthropic;
    if is_anthropic_format {
        headers.insert(
            "anthropic-version",
            HeaderValue::from_static(ANTHROPIC_VERSION),
        );
    }
    if let Some(workspace) = config
        .workspace
        .as_ref()
        .filter(|_| config.provider() == Some(&ANTHROPIC))
    {
        let value = HeaderValue::from_str(workspace).map_err(|_| ModelError::Setup {
            cause: format!("{WORKSPACE} has a stray character"),
        })?;
        headers.insert("anthropic-workspace-id", value);
    }
    if let Some(key) = &config.key {
        if is_anthropic_format {
            headers.insert("x-api-key", secret(key.expose_secret())?);
        }
        // Other servers that speak Anthropic's format often read only a bearer token.
        if !(is_anthropic_format && Provider::at(&config.url) == Some(&ANTHROPIC)) {
            headers.insert(
                AUTHORIZATION,
                secret(&format!("Bearer {}", key.expose_secret()))?,
            );
        }
    }
    Ok(headers)
}
