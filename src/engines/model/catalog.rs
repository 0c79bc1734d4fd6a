//! What is known of hosted models by name, from `data/models.tsv`.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{capabilities::Facts, usage::Price};
use crate::base::text::regex;

struct Listed {
    name: &'static str,
    input_tokens: u32,
    reasons: bool,
    takes_cache_breakpoints: bool,
    price: Price,
}

static MODELS: LazyLock<Vec<Listed>> = LazyLock::new(|| {
    let rows = include_str!("../../../data/models.tsv").lines();
    rows.filter(|row| !row.starts_with('#'))
        .map(|row| Listed::parse(row).expect("the table is well formed"))
        .collect()
});

/// Name prefixes whose unlisted members are taken to reason, with the least context among them.
const PREFIXES: &[(&str, u32)] = &[
    ("claude-", 200_000),
    ("gemini-", 128_000),
    ("gpt-5", 128_000),
    ("gpt-6", 128_000),
];

/// Models that only their vendors run, and the prefixes by which gateways name a hosted service.
static VENDORS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
        (^|[/.:_-]) (
            gpt-?[3-9]([^a]|$) | chatgpt | codex | o[1-9]($|-) | claude | gemini | grok | sonar
            | (sonnet|opus|haiku|fable)($|-\d) | nova-(micro|lite|pro|premier)
            | deepseek-(chat|reasoner) | qwen[\d.]*-(vl-|coder-)?(max|plus|turbo|flash)
            | (mi|mini|magi|code|dev|pix)s?tral-.*latest | mistral-(large|medium) | moonshot-v | kimi-latest
        )
        | ^(anthropic|azure|azure_ai|bedrock|cerebras|cohere|dashscope|deepinfra|fireworks_ai|groq
            |mistral|moonshot|openrouter|perplexity|together_ai|vertex_ai|x-?ai|z-?ai)/";
    regex(pattern)
});

impl Listed {
    fn parse(row: &'static str) -> Option<Self> {
        let mut cells = row.split('\t');
        let (name, input_tokens, traits) = (cells.next()?, cells.next()?, cells.next()?);
        let mut dollars = || cells.next()?.parse().ok();
        Some(Self {
            name,
            input_tokens: input_tokens.parse().ok()?,
            reasons: traits.contains("reasons"),
            takes_cache_breakpoints: traits.contains("breakpoints"),
            price: Price {
                input: dollars()?,
                output: dollars()?,
                cache_read: dollars()?,
                cache_write: dollars()?,
            },
        })
    }
}

pub(super) fn facts(name: &str) -> Facts {
    let name = canonical(name);
    let listed = find(&name).map(|model| (model.reasons, model.input_tokens));
    let (reasoning, context_tokens) = listed
        .or_else(|| Some((true, prefix_context(&name)?)))
        .unzip();
    Facts {
        reasoning,
        context_tokens,
        ..Facts::default()
    }
}

/// Only an exact name has a price: a sibling's can be ten times off.
pub(super) fn price(name: &str) -> Option<Price> {
    Some(find(&canonical(name))?.price)
}

/// The highest prices among the earlier versions of an unlisted model, such as `claude-opus-9`.
pub(super) fn family_price(name: &str) -> Option<Price> {
    earlier_versions(&canonical(name))
        .map(|model| model.price)
        .reduce(Price::highest)
}

pub(super) fn takes_cache_breakpoints(name: &str) -> bool {
    let name = canonical(name);
    match find(&name) {
        Some(model) => model.takes_cache_breakpoints,
        None => earlier_versions(&name).any(|model| model.takes_cache_breakpoints),
    }
}

pub(super) fn is_hosted(name: &str) -> bool {
    facts(name) != Facts::default()
}

pub(super) fn is_vendors_name(name: &str) -> bool {
    VENDORS_NAME.is_match(name)
}

/// A dated snapshot is listed only where it differs from its model.
fn find(name: &str) -> Option<&'static Listed> {
    [name, undated(name)]
        .into_iter()
        .find_map(|name| MODELS.iter().find(|model| model.name == name))
}

fn undated(name: &str) -> &str {
    let is_date =
        |rest: &str| rest.len() >= 6 && rest.chars().all(|c| c.is_ascii_digit() || c == '-');
    name.split_once("-20")
        .filter(|(_, rest)| is_date(rest))
        .map_or(name, |(model, _)| model)
}

fn earlier_versions(name: &str) -> impl Iterator<Item = &'static Listed> {
    let (family, version) = family_and_version(name);
    MODELS.iter().filter(move |model| {
        let listed = family_and_version(model.name);
        listed.0 == family && listed.1 < version
    })
}

/// `gpt-6.2-sol` gives `gpt` and `sol`, with 6 and 2.
fn family_and_version(name: &str) -> (Vec<&str>, Vec<u32>) {
    let parts = undated(name).split(['-', '.']);
    let words = parts.clone().filter(|part| part.parse::<u32>().is_err());
    (
        words.collect(),
        parts.filter_map(|part| part.parse().ok()).collect(),
    )
}

fn prefix_context(name: &str) -> Option<u32> {
    let known = PREFIXES.iter().find(|(prefix, _)| name.starts_with(prefix));
    known.map(|&(_, context)| context)
}

/// Gateways write `anthropic/claude-haiku-4.5` for `claude-haiku-4-5`.
fn canonical(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    if name.starts_with("claude-") {
        name.replace('.', "-")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dated_or_gateway_name_has_its_models_price() {
        for name in ["claude-haiku-4-5-20251001", "anthropic/claude-haiku-4.5"] {
            assert_eq!(price(name).map(|price| price.input), Some(1.0), "{name}");
        }
    }

    #[test]
    fn each_listed_model_is_a_vendors_and_has_its_own_price() {
        for model in MODELS.iter() {
            let name = model.name;
            assert!(is_vendors_name(name), "{name}");
            assert_eq!(price(name), Some(model.price), "{name}");
            for dearer in ["-fast", "-fast-2026-04-23", ":online"] {
                let name = format!("{name}{dearer}");
                assert_eq!(price(&name).or(family_price(&name)), None, "{name}");
            }
        }
    }

    #[test]
    fn only_a_later_version_has_its_familys_price() {
        let input = |name| family_price(name).map(|price| price.input);
        assert_eq!(facts("claude-opus-99").reasoning, Some(true));
        assert_eq!(input("claude-opus-99"), Some(5.0));
        assert_eq!(input("claude-3-opus-20240229"), None);
        assert_eq!(input("gpt-99-unheard-of"), None);
    }
}
