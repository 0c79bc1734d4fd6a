//! Whether a model is free, and at what price it counts if it is not.

use std::ops::Add;

use super::{ModelConfig, Usage, capabilities::Runner, catalog, usage::Price};
use crate::base::net::is_loopback;

/// The price of OpenAI's `-pro` models. The catalog lists any model that is known to cost more.
const ASSUMED_PRICE: Price = Price {
    input: 30.0,
    output: 180.0,
    cache_read: 30.0,
    cache_write: 30.0,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pricing {
    Free,
    /// The owner's or the catalog's.
    Known(Price),
    /// The server says what each reply cost. One that breaks off counts at [`ASSUMED_PRICE`].
    Reported,
    /// It counts at the highest price of its family, or else at [`ASSUMED_PRICE`].
    Unknown(Price),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub dollars: f64,
    /// The price was assumed, or a reply broke off before its count.
    pub is_estimate: bool,
}

impl Pricing {
    pub(super) fn of(config: &ModelConfig, runner: Option<Runner>, reports_costs: bool) -> Self {
        match (config.price, catalog::price(&config.name)) {
            (Some(price), _) => Self::Known(price),
            _ if !reports_costs && is_self_hosted(config, runner) => Self::Free,
            (None, Some(price)) => Self::Known(price),
            (None, None) if reports_costs => Self::Reported,
            (None, None) => {
                Self::Unknown(catalog::family_price(&config.name).unwrap_or(ASSUMED_PRICE))
            }
        }
    }

    pub(super) fn cost(self, usage: &Usage) -> Option<Cost> {
        let (price, is_estimate) = match self {
            Self::Free => return None,
            Self::Known(price) => (price, false),
            Self::Reported => (ASSUMED_PRICE, true),
            Self::Unknown(price) => (price, true),
        };
        Some(Cost {
            dollars: price.of(usage),
            is_estimate,
        })
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            dollars: self.dollars + other.dollars,
            is_estimate: self.is_estimate || other.is_estimate,
        }
    }
}

/// Ollama passes a cloud model's requests on to its own servers, which also take them directly.
pub(super) fn is_ollama_cloud(config: &ModelConfig, runner: Option<Runner>) -> bool {
    let (name, host) = (config.name.to_lowercase(), config.url.host_str());
    runner == Some(Runner::OllamaCloud)
        || [":cloud", "-cloud"].iter().any(|tag| name.ends_with(tag))
        || host.is_some_and(|host| host == "ollama.com" || host.ends_with(".ollama.com"))
}

/// A vendor's name on this computer is a proxy to that vendor, unless a runner owns up to the name.
fn is_self_hosted(config: &ModelConfig, runner: Option<Runner>) -> bool {
    let has_own_name = !catalog::is_vendors_name(&config.name);
    match runner {
        _ if is_ollama_cloud(config, runner) => false,
        Some(Runner::HasThisModel) => true,
        Some(Runner::TakesAnyName) => has_own_name,
        Some(Runner::OllamaCloud) | None => has_own_name && is_loopback(&config.url),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_model_that_the_owner_runs_is_free() {
        let (has_it, any_name) = (Some(Runner::HasThisModel), Some(Runner::TakesAnyName));
        for (url, name, runner, is_free) in [
            ("localhost:4000", "qwen3-8b", None, true),
            ("localhost:4000", "openai/gpt-oss-20b", None, true),
            ("localhost:4000", "google/gemma-4-12b", None, true),
            ("localhost:4000", "gpt-5.5-pro", None, false),
            ("localhost:4000", "O3-pro", None, false),
            ("localhost:4000", "us.anthropic.claude-x-v1:0", None, false),
            ("localhost:4000", "groq/llama-3.3-70b", None, false),
            ("localhost:4000", "azure-gpt-4o", None, false),
            ("localhost:4000", "zai/glm-4.6", None, false),
            ("localhost:4000", "deepseek-chat", None, false),
            ("192.168.1.4:4000", "qwen3-8b", None, false),
            ("192.168.1.4:8080", "qwen3-8b", any_name, true),
            ("localhost:8080", "gpt-5.5-pro", any_name, false),
            ("192.168.1.4:11434", "gpt-4o", has_it, true),
            ("localhost:11434", "gpt-oss:120b-cloud", has_it, false),
            ("localhost:11434", "glm-5:CLOUD", None, false),
            ("localhost:11434", "mine", Some(Runner::OllamaCloud), false),
            ("ollama.com", "gpt-oss:120b", has_it, false),
        ] {
            let pairs = [("MAGPIE_MODEL_URL", url), ("MAGPIE_MODEL", name)];
            let config = ModelConfig::from_pairs(&pairs).unwrap().unwrap();
            let pricing = Pricing::of(&config, runner, false);
            assert_eq!(pricing == Pricing::Free, is_free, "{name} at {url}");
            assert_ne!(Pricing::of(&config, runner, true), Pricing::Free);
        }
    }
}
