//! Which model to use and where it is, from whichever variables the owner has set.

use std::{fmt, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::{Api, PROVIDERS, Provider, usage::Price};
use crate::base::{net::is_loopback, text::switch};

const MODEL: &str = "MAGPIE_MODEL";
const URL: &str = "MAGPIE_MODEL_URL";
const KEY: &str = "MAGPIE_MODEL_KEY";
pub(super) const WORKSPACE: &str = "ANTHROPIC_WORKSPACE_ID";

/// A model on a CPU can read a long prompt for minutes before its first token.
const DEFAULT_SILENCE: Duration = Duration::from_secs(600);
const HOSTED_SILENCE: Duration = Duration::from_secs(180);
const LEAST_CONTEXT_TOKENS: u32 = 512;

/// llama.cpp serves one model and ignores its name.
const UNNAMED_MODEL: &str = "local-model";

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone)]
pub struct ModelConfig {
    pub name: String,
    /// The base, such as `https://api.openai.com/v1`. It may hold credentials: never show it.
    pub url: Url,
    pub key: Option<SecretString>,
    pub api: Api,
    /// The owner named the format, so it holds whatever the server turns out to be.
    pub(super) api_is_chosen: bool,
    pub vision: Option<bool>,
    pub reasoning: Option<bool>,
    pub context_tokens: Option<u32>,
    /// Where the key came from, so that an error can name it.
    pub(super) key_variable: &'static str,
    /// An Anthropic key that spans workspaces must name one.
    pub(super) workspace: Option<String>,
    pub(super) price: Option<Price>,
    /// How long the server may send nothing.
    pub(super) silence: Duration,
}

/// None of these repeats a value: it may be a key that was pasted on the wrong line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelConfigError {
    #[error("{variable} is not valid: set it to {expected}")]
    Invalid {
        variable: &'static str,
        expected: &'static str,
    },
    #[error("{provider} needs a key: set {variable}, or set {URL} to use another server")]
    NoKey {
        provider: &'static str,
        variable: &'static str,
    },
    #[error("cannot tell which service runs the model: set {URL} to its address")]
    NoUrl,
    #[error("no model is named: set {MODEL} to one that the server at {URL} offers")]
    NoName,
}

impl ModelConfig {
    /// `get` returns trimmed values that are not empty. `None` means that no model is set up.
    pub fn from_variables(get: Variables) -> Result<Option<Self>, ModelConfigError> {
        let address = match get(URL) {
            Some(address) => address,
            None => match implied_provider(get)? {
                Some(provider) => provider.url.to_owned(),
                None => return Ok(None),
            },
        };
        let (url, pasted_api) = base_url(&address).ok_or(ModelConfigError::Invalid {
            variable: URL,
            expected: "an address such as http://localhost:11434/v1",
        })?;
        let provider = Provider::at(&url);
        let (key, key_variable) = key_for(provider, get)?;
        let name = get(MODEL)
            .or_else(|| provider?.default_model.map(str::to_owned))
            .or_else(|| is_loopback(&url).then(|| UNNAMED_MODEL.to_owned()))
            .ok_or(ModelConfigError::NoName)?;
        let is_hosted = provider.is_some_and(|provider| provider.key_variable.is_some());

        let api = read(
            get,
            "MAGPIE_MODEL_API",
            "chat, responses or anthropic",
            |api| api.parse().ok(),
        )?;
        let silence = read(get, "MAGPIE_MODEL_TIMEOUT", "a number of seconds", seconds)?;
        Ok(Some(Self {
            name,
            url,
            key,
            key_variable,
            workspace: get(WORKSPACE),
            api_is_chosen: api.or(pasted_api).is_some(),
            api: api
                .or(pasted_api)
                .or(provider.map(|provider| provider.api))
                .unwrap_or(Api::Chat),
            vision: read(get, "MAGPIE_MODEL_VISION", "true or false", switch)?,
            reasoning: read(get, "MAGPIE_MODEL_REASONING", "true or false", switch)?,
            context_tokens: read(get, "MAGPIE_MODEL_CONTEXT", "512 tokens or more", tokens)?,
            price: read(
                get,
                "MAGPIE_MODEL_PRICE",
                "dollars for a million input and output tokens, such as 2,10",
                price,
            )?,
            silence: silence.unwrap_or(if is_hosted {
                HOSTED_SILENCE
            } else {
                DEFAULT_SILENCE
            }),
        }))
    }

    /// Behind a proxy, the key tells the provider.
    pub fn provider(&self) -> Option<&'static Provider> {
        Provider::at(&self.url)
            .or_else(|| Provider::that_issued(self.key.as_ref()?.expose_secret()))
    }

    pub(super) fn host(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        self.url
            .port()
            .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
    }
}

impl fmt::Debug for ModelConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ModelConfig({} at {}, {})",
            self.name,
            self.host(),
            self.api
        )
    }
}

/// The key's issuer outranks the model's name, so that a key never goes to a rival service.
fn implied_provider(get: Variables) -> Result<Option<&'static Provider>, ModelConfigError> {
    let (name, key) = (get(MODEL), get(KEY));
    let has_key = |provider: &&Provider| provider.key_variable.and_then(get).is_some();
    let provider = key
        .as_deref()
        .and_then(Provider::that_issued)
        .or_else(|| name.as_deref().and_then(Provider::that_serves))
        .or_else(|| PROVIDERS.iter().find(has_key).filter(|_| key.is_none()));
    if provider.is_none() && (name.is_some() || key.is_some()) {
        return Err(ModelConfigError::NoUrl);
    }
    Ok(provider)
}

fn key_for(
    provider: Option<&Provider>,
    get: Variables,
) -> Result<(Option<SecretString>, &'static str), ModelConfigError> {
    let usual = provider.and_then(|provider| Some((provider.label, provider.key_variable?)));
    let (key, variable) = match (get(KEY), usual) {
        (Some(key), _) => (key, KEY),
        (None, Some((provider, variable))) => (
            get(variable).ok_or(ModelConfigError::NoKey { provider, variable })?,
            variable,
        ),
        (None, None) => return Ok((None, KEY)),
    };
    let key = key.strip_prefix("Bearer ").unwrap_or(&key);
    if !key.chars().all(|character| character.is_ascii_graphic()) {
        let expected = "the key alone, with no spaces or unusual characters";
        return Err(ModelConfigError::Invalid { variable, expected });
    }
    Ok((Some(key.into()), variable))
}

/// The base URL that someone meant, and the format if they pasted a whole endpoint.
fn base_url(address: &str) -> Option<(Url, Option<Api>)> {
    let mut url = if address.contains("://") {
        Url::parse(address).ok()?
    } else {
        with_scheme(address)?
    };
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    // Servers print the address that they listen on, which Windows cannot connect to.
    if url.host_str() == Some("0.0.0.0") {
        url.set_host(Some("127.0.0.1")).ok()?;
    }

    let typed = url.path().trim_end_matches('/').to_owned();
    let (path, api) = [Api::Chat, Api::Responses, Api::Anthropic]
        .into_iter()
        .find_map(|api| {
            Some((
                typed.strip_suffix(api.path())?.strip_suffix('/')?,
                Some(api),
            ))
        })
        .unwrap_or((&typed, None));
    let usual = Provider::at(&url).and_then(|provider| Url::parse(provider.url).ok());
    url.set_path(match &usual {
        Some(usual) if usual.path().starts_with(path) => usual.path(),
        _ if path.is_empty() && api.is_none() => "/v1",
        _ => path,
    });
    Some((url, api))
}

fn with_scheme(address: &str) -> Option<Url> {
    let plain = Url::parse(&format!("http://{address}")).ok()?;
    let is_nearby = match plain.host()? {
        Host::Domain(name) => {
            !name.contains('.')
                || [".local", ".lan", ".internal"]
                    .iter()
                    .any(|s| name.ends_with(s))
        }
        Host::Ipv4(_) | Host::Ipv6(_) => true,
    };
    if is_nearby {
        Some(plain)
    } else {
        Url::parse(&format!("https://{address}")).ok()
    }
}

fn read<T>(
    get: Variables,
    variable: &'static str,
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<Option<T>, ModelConfigError> {
    let invalid = ModelConfigError::Invalid { variable, expected };
    get(variable)
        .map(|value| parse(&value.to_lowercase()).ok_or(invalid))
        .transpose()
}

fn seconds(value: &str) -> Option<Duration> {
    let seconds: f64 = value.trim_end_matches('s').trim().parse().ok()?;
    Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|duration| !duration.is_zero())
}

fn tokens(value: &str) -> Option<u32> {
    let digits = value.replace([',', '_'], "");
    let tokens = match digits.strip_suffix('k') {
        Some(thousands) => thousands.parse::<u32>().ok()?.checked_mul(1000)?,
        None => digits.parse().ok()?,
    };
    (tokens >= LEAST_CONTEXT_TOKENS).then_some(tokens)
}

fn price(value: &str) -> Option<Price> {
    let dollars = |text: &str| {
        let dollars: f64 = text.trim().trim_start_matches('$').parse().ok()?;
        (dollars.is_finite() && dollars >= 0.0).then_some(dollars)
    };
    let (input, output) = value.split_once([',', '/'])?;
    let (input, output) = (dollars(input)?, dollars(output)?);
    Some(Price {
        input,
        output,
        cache_read: input,
        cache_write: input,
    })
}

#[cfg(test)]
impl ModelConfig {
    pub(super) fn from_pairs(pairs: &[(&str, &str)]) -> Result<Option<Self>, ModelConfigError> {
        Self::from_variables(&|wanted| {
            pairs
                .iter()
                .find(|(name, _)| *name == wanted)
                .map(|(_, value)| (*value).to_owned())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(pairs: &[(&str, &str)]) -> ModelConfig {
        ModelConfig::from_pairs(pairs).unwrap().unwrap()
    }

    #[test]
    fn no_variables_mean_no_model() {
        assert!(ModelConfig::from_pairs(&[]).unwrap().is_none());
    }

    #[test]
    fn a_key_alone_picks_its_provider_and_a_model() {
        for pair in [("OPENAI_API_KEY", "k"), (KEY, "sk-proj-k")] {
            let config = config(&[pair]);
            assert_eq!(
                (config.host().as_str(), config.api),
                ("api.openai.com", Api::Responses)
            );
            assert!(config.name.starts_with("gpt-"));
        }
    }

    #[test]
    fn both_kinds_of_geminis_keys_are_known() {
        for key in ["AIzaKey", "AQ.Key"] {
            let host = config(&[(KEY, key)]).host();
            assert_eq!(host, "generativelanguage.googleapis.com");
        }
    }

    #[test]
    fn a_known_name_picks_its_provider_over_another_providers_key() {
        assert_eq!(
            ModelConfig::from_pairs(&[(MODEL, "claude-opus-5"), ("OPENAI_API_KEY", "k")]).err(),
            Some(ModelConfigError::NoKey {
                provider: "Anthropic",
                variable: "ANTHROPIC_API_KEY"
            })
        );
        let local = config(&[(MODEL, "gpt-oss:20b"), ("OPENAI_API_KEY", "k")]);
        assert_eq!(local.host(), "127.0.0.1:11434");
    }

    #[test]
    fn a_providers_key_goes_to_no_other_address() {
        for url in [
            "http://localhost:9000",
            "http://api.openai.com/v1",
            "https://api.openai.co/v1",
            "https://api.openai.com.example/v1",
            "https://api.openai.com@example.com/v1",
        ] {
            let config = config(&[(URL, url), (MODEL, "gpt-5.5"), ("OPENAI_API_KEY", "k")]);
            assert!(config.key.is_none(), "{url}");
        }
    }

    #[test]
    fn addresses_are_read_as_they_were_meant() {
        for (typed, meant, api) in [
            ("localhost:11434", "http://localhost:11434/v1", None),
            ("http://0.0.0.0:8080/v1/", "http://127.0.0.1:8080/v1", None),
            (
                "192.168.1.4:1234/v1/chat/completions",
                "http://192.168.1.4:1234/v1",
                Some(Api::Chat),
            ),
            (
                "api.anthropic.com/v1/messages",
                "https://api.anthropic.com/v1",
                Some(Api::Anthropic),
            ),
            ("openrouter.ai", "https://openrouter.ai/api/v1", None),
            (
                "https://example.com/llm?version=2",
                "https://example.com/llm?version=2",
                None,
            ),
        ] {
            assert_eq!(
                base_url(typed),
                Some((Url::parse(meant).unwrap(), api)),
                "{typed}"
            );
        }
        assert_eq!(base_url("ftp://example.com"), None);
    }

    #[test]
    fn settings_are_read_in_their_everyday_spellings() {
        let config = config(&[
            (URL, "localhost:8080"),
            ("MAGPIE_MODEL_VISION", "Yes"),
            ("MAGPIE_MODEL_CONTEXT", "32K"),
            ("MAGPIE_MODEL_PRICE", "$0.5, $2"),
        ]);
        assert_eq!(
            (config.vision, config.context_tokens),
            (Some(true), Some(32_000))
        );
        assert_eq!(config.price.map(|price| price.output), Some(2.0));
    }

    #[test]
    fn a_bad_value_is_named_and_not_repeated() {
        let pairs = [(URL, "localhost"), ("MAGPIE_MODEL_API", "sk-secret")];
        assert_eq!(
            ModelConfig::from_pairs(&pairs).unwrap_err().to_string(),
            "MAGPIE_MODEL_API is not valid: set it to chat, responses or anthropic"
        );
    }
}
