//! A server with OpenAI's `/audio/transcriptions` and `/audio/speech`.
//!
//! There is no default model: servers name theirs differently, and OpenAI retires its own. A
//! direction goes to the server only if its model is named.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::{
    Client, RequestBuilder, StatusCode,
    multipart::{Form, Part},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::{Position, Url};

use super::{Audio, SoundJob, VoiceError, wav};
use crate::{
    base::{
        blocking::blocking,
        egress,
        net::{Reach, network_cause},
        refusal,
        store::Store,
    },
    engines::{download, inference::Language},
};

const URL: &str = "MAGPIE_SPEECH_URL";
const KEY: &str = "MAGPIE_SPEECH_KEY";
const STT_MODEL: &str = "MAGPIE_SPEECH_STT_MODEL";
const TTS_MODEL: &str = "MAGPIE_SPEECH_TTS_MODEL";
const DEFAULT_VOICE: &str = "alloy";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
/// A transcription is given the clip's own length on top.
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct SpeechApi {
    url: Url,
    key: Option<SecretString>,
    stt_model: Option<String>,
    tts_model: Option<String>,
    /// Built on first use: reading the system's certificates would slow every start.
    client: OnceCell<Client>,
}

/// One direction, on the server.
pub struct Route<'a> {
    api: &'a SpeechApi,
    pub model: &'a str,
    /// What to check if the server takes the key but not the request.
    suspects: &'static str,
}

impl SpeechApi {
    pub fn from_variables(get: impl Fn(&str) -> Option<String>) -> anyhow::Result<Option<Self>> {
        let (key, stt_model, tts_model) = (get(KEY), get(STT_MODEL), get(TTS_MODEL));
        let has_model = stt_model.is_some() || tts_model.is_some();
        let Some(url) = get(URL) else {
            ensure!(
                !has_model,
                "a speech model is named, but no server; set {URL}"
            );
            return Ok(None);
        };
        let url = Url::parse(&url).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.with_context(|| format!("{URL} must be a URL, such as http://localhost:8000/v1"))?;
        ensure!(
            has_model,
            "{URL} is set, but no model; set {STT_MODEL}, {TTS_MODEL} or both"
        );
        ensure!(
            key.iter()
                .flat_map(|key| key.chars())
                .all(|c| c.is_ascii_graphic()),
            "{KEY} holds a space or an odd character; copy it again"
        );
        Ok(Some(Self {
            url,
            key: key.map(SecretString::from),
            stt_model,
            tts_model,
            client: OnceCell::new(),
        }))
    }

    pub fn host(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    pub fn for_listening(&self) -> Option<Route<'_>> {
        Some(Route {
            api: self,
            model: self.stt_model.as_deref()?,
            suspects: "MAGPIE_SPEECH_URL and MAGPIE_SPEECH_STT_MODEL",
        })
    }

    pub fn for_speaking(&self) -> Option<Route<'_>> {
        Some(Route {
            api: self,
            model: self.tts_model.as_deref()?,
            suspects: "MAGPIE_SPEECH_URL, MAGPIE_SPEECH_TTS_MODEL and the voice in SOUL.md",
        })
    }

    async fn client(&self) -> Result<&Client, VoiceError> {
        let builder = Reach::of(&self.url)
            .client()
            .connect_timeout(CONNECT_TIMEOUT);
        let built = self.client.get_or_try_init(|| blocking(|| builder.build()));
        built.await.map_err(|error| self.unreachable(error))
    }

    async fn post(&self, path: &str) -> Result<RequestBuilder, VoiceError> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        let request = self.client().await?.post(url);
        Ok(match &self.key {
            Some(key) => request.bearer_auth(key.expose_secret()),
            None => request,
        })
    }

    fn unreachable(&self, error: reqwest::Error) -> VoiceError {
        self.error(format!("did not answer ({})", network_cause(error)), URL)
    }

    fn error(&self, problem: String, variable: &'static str) -> VoiceError {
        VoiceError::Server {
            host: self.host().to_owned(),
            problem,
            variable,
        }
    }
}

impl Route<'_> {
    pub async fn transcribe(
        &self,
        store: &Store,
        audio: Audio,
        language: Option<Language>,
    ) -> Result<String, VoiceError> {
        let timeout = TIMEOUT + audio.duration();
        let file = Part::bytes(blocking(move || wav::encode(&audio)).await).file_name("speech.wav");
        let mut form = Form::new()
            .text("model", self.model.to_owned())
            .text("response_format", "json")
            .part("file", file.mime_str("audio/wav").expect("a valid type"));
        if let Some(language) = language {
            form = form.text("language", language.code());
        }
        let request = self.api.post("audio/transcriptions").await?;
        let request = request.multipart(form).timeout(timeout);
        let body = self
            .send(store, "a recording to transcribe", request)
            .await?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let text = reply["text"].as_str().map(str::to_owned);
        text.ok_or_else(|| self.odd("sent no transcript".to_owned()))
    }

    pub async fn speak(
        &self,
        store: &Store,
        sentence: &str,
        voice: Option<&str>,
    ) -> Result<Audio, VoiceError> {
        let body = json!({
            "model": self.model,
            "input": sentence,
            "voice": voice.unwrap_or(DEFAULT_VOICE),
            "response_format": "wav",
        });
        let request = self.api.post("audio/speech").await?;
        let request = request.json(&body).timeout(TIMEOUT);
        let bytes = self.send(store, "a sentence to speak", request).await?;
        let audio = SoundJob::Wav.decode(&bytes).await?;
        audio.map_err(|error| self.odd(format!("sent no WAV sound ({error})")))
    }

    pub async fn warm_up(&self) {
        let _ = self.api.client().await;
    }

    async fn send(
        &self,
        store: &Store,
        what: &str,
        request: RequestBuilder,
    ) -> Result<Vec<u8>, VoiceError> {
        let api = self.api;
        egress::record(store, api.host().to_owned(), what.to_owned()).await?;
        let response = request.send().await;
        let response = response.map_err(|error| api.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return download::body(response)
                .await
                .map_err(|error| self.odd(format!("broke off its answer ({error})")));
        }
        let mut reason = refusal::reason_of_response(response).await;
        if let Some(key) = &api.key {
            reason = refusal::without_masked_key(&reason.replace(key.expose_secret(), "…"), key);
        }
        let reason = refusal::after_comma(&reason);
        Err(match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                api.error(format!("refused the key{reason}"), KEY)
            }
            _ => self.odd(format!("answered {status}{reason}")),
        })
    }

    fn odd(&self, problem: String) -> VoiceError {
        self.api.error(problem, self.suspects)
    }
}
