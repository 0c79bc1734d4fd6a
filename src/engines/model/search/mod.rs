//! The web search that a model's vendor sells with the model's own key. It is a request of its own
//! to the model's server, and holds the query and nothing of the conversation.

mod anthropic;
mod gemini;
mod openai;
mod openrouter;

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::{
    Api, Bill, Message, Model, ModelConfig, ModelError, ModelRequest, Part, Provider, Usage,
    http::{Failure, Http},
    provider::GEMINI,
    rejection::{Rejection, quote},
};
use crate::base::{limits::TOOL_RESULT_BYTES, net::body_within};

/// A model reads the results and writes about them, which takes far longer than a search does.
const TIME_LIMIT: Duration = Duration::from_secs(45);
/// Reasoning counts against this too.
const MOST_OUTPUT_TOKENS: u32 = 4096;
/// About what one search adds to a prompt. It is counted when no count comes back.
const RESULT_TOKENS: u64 = 10_000;

const VENDORS: [&Vendor; 4] = [
    &anthropic::VENDOR,
    &openai::VENDOR,
    &gemini::VENDOR,
    &openrouter::VENDOR,
];

struct Vendor {
    provider: &'static Provider,
    /// Dollars a search with this model, from LiteLLM 1.115.1 unless the vendor's file says otherwise.
    fee: fn(model: &str) -> f64,
    /// Whether its replies hold the pages' own words.
    quotes_pages: bool,
    connect: fn(ModelConfig) -> Result<Http, ModelError>,
    request: fn(&Http, instructions: &str, query: &str) -> (Url, Value),
    read: fn(&Value) -> Reply,
}

#[derive(Default)]
struct Reply {
    /// Best first. A page may stand more than once.
    pages: Vec<CitedPage>,
    usage: Usage,
    /// How many searches are charged.
    searches: u64,
    /// The vendor's word for why a search failed.
    error: Option<String>,
}

#[derive(Debug, Default)]
pub struct CitedPage {
    pub url: String,
    pub title: String,
    /// The page's own words, as the vendor's search copied them.
    pub quotes: Vec<String>,
    /// What the model wrote about the page. No figure may be taken from it.
    pub summary: String,
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("it did not answer within {} s; try again later", TIME_LIMIT.as_secs())]
    Slow,
    #[error("it reported an error ({0}); try again later")]
    Reported(String),
    #[error("the model answered without searching; try other words")]
    NotSearched,
    #[error(
        "it refused (\"{0}\"); allow web search for this key and model, or set MAGPIE_MODEL_SEARCH=off"
    )]
    Refused(String),
    /// Gemini's reply does not tell a free key from a paid one that is over its limit.
    #[error(
        "{0} if the key is a paid one; a free Gemini key has no search, so it needs billing or MAGPIE_MODEL_SEARCH=off"
    )]
    NoQuota(ModelError),
}

pub struct ModelSearch {
    vendor: &'static Vendor,
    /// It prices the tokens.
    model: Model,
    http: Http,
}

impl ModelSearch {
    /// `None` if the model's vendor sells no search.
    pub fn of(config: ModelConfig) -> Result<Option<Self>, ModelError> {
        let provider = config.provider();
        let Some(vendor) = VENDORS.into_iter().find(|it| Some(it.provider) == provider) else {
            return Ok(None);
        };
        Ok(Some(Self {
            vendor,
            http: (vendor.connect)(config.clone())?,
            model: Model::new(config)?,
        }))
    }

    pub fn vendor(&self) -> &'static str {
        self.vendor.provider.label
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Dollars a search, before tokens.
    pub fn fee(&self) -> f64 {
        (self.vendor.fee)(self.model.name())
    }

    /// To a tenth of a cent, as people are told it.
    pub fn rounded_fee(&self) -> f64 {
        (self.fee() * 1000.0).round() / 1000.0
    }

    /// Without a page's own words, a card can have no price or rating.
    pub fn quotes_pages(&self) -> bool {
        self.vendor.quotes_pages
    }

    /// What a search counts as until its reply says what it used.
    pub fn estimate(&self, instructions: &str, query: &str) -> Bill {
        let messages = [Message::User(vec![Part::Text(query.to_owned())])];
        let request = ModelRequest {
            messages: &messages,
            ..bare_request(instructions)
        };
        Bill::for_searching(request, RESULT_TOKENS, self.fee())
    }

    /// Searches once, and never tries again, since each try is charged. `bill` starts as the
    /// [`Self::estimate`], and is corrected here.
    pub async fn search(
        &self,
        instructions: &str,
        query: &str,
        bill: &mut Bill,
    ) -> Result<Vec<CitedPage>, SearchError> {
        let reply = tokio::time::timeout(TIME_LIMIT, self.send(instructions, query, bill)).await;
        let reply = (self.vendor.read)(&reply.map_err(|_| SearchError::Slow)??);
        if reply.usage.total() > 0 {
            // A reported cost includes the searches, unless the owner's own price replaces it.
            let is_included =
                reply.usage.reported_cost.is_some() && self.http.config.price.is_none();
            let searches = if is_included { 0 } else { reply.searches };
            bill.search_fees = searches as f64 * self.fee();
            bill.finish(reply.usage);
        }
        match reply.error {
            _ if !reply.pages.is_empty() => Ok(merged(reply.pages)),
            Some(error) => Err(SearchError::Reported(quote(&error, &self.http.config))),
            None if reply.searches == 0 => Err(SearchError::NotSearched),
            None => Ok(Vec::new()),
        }
    }

    async fn send(
        &self,
        instructions: &str,
        query: &str,
        bill: &mut Bill,
    ) -> Result<Value, SearchError> {
        let (url, body) = (self.vendor.request)(&self.http, instructions, query);
        let response = match self.http.post_to(url, &body).await {
            Ok(response) => response,
            // A server that is silent may be working, and will charge for it.
            Err(Failure::Broke(silent @ ModelError::Silent { .. })) => return Err(silent.into()),
            Err(failure) => {
                *bill = Bill::default();
                return Err(match failure {
                    Failure::Broke(error) => error.into(),
                    Failure::Rejected(rejection) => self.explain(&rejection),
                });
            }
        };
        let host = self.http.config.host();
        let body = match body_within(response, TOOL_RESULT_BYTES).await {
            Ok(Some(body)) => body,
            Ok(None) => return Err(ModelError::TooLarge { host }.into()),
            Err(_) => return Err(ModelError::CutOff { host }.into()),
        };
        let reply = serde_json::from_slice(&body).map_err(|_| ModelError::BrokenJson { host })?;
        match Rejection::inside(&reply) {
            Some(rejection) => Err(self.explain(&rejection)),
            None => Ok(reply),
        }
    }

    fn explain(&self, rejection: &Rejection) -> SearchError {
        match rejection.explain(&self.http.config, bare_request("")) {
            ModelError::Rejected { said, .. } => SearchError::Refused(said),
            error @ ModelError::RateLimited { .. } if self.vendor.provider == &GEMINI => {
                SearchError::NoQuota(error)
            }
            error => error.into(),
        }
    }
}

fn bare_request(system: &str) -> ModelRequest<'_> {
    ModelRequest {
        reply_schema: None,
        system,
        messages: &[],
        tools: &[],
        may_call_tools: false,
    }
}

/// The owner may have chosen another of the vendor's formats for conversation.
fn speaking(api: Api, config: ModelConfig) -> Result<Http, ModelError> {
    Http::new(ModelConfig { api, ..config })
}

/// Each page once, at its first place, with all that was said of it.
fn merged(mentions: Vec<CitedPage>) -> Vec<CitedPage> {
    let mut pages: Vec<CitedPage> = Vec::new();
    for mention in mentions {
        let Some(page) = pages.iter_mut().find(|page| page.url == mention.url) else {
            pages.push(mention);
            continue;
        };
        if page.title.is_empty() {
            page.title = mention.title;
        }
        page.quotes.extend(mention.quotes);
        page.quotes.dedup();
        page.summary = format!("{} {}", page.summary, mention.summary)
            .trim()
            .to_owned();
    }
    pages
}

/// A page from an object with `url` and `title`, whose own words are in `quote_field`.
fn page(source: &Value, quote_field: &str) -> CitedPage {
    let quote = source[quote_field]
        .as_str()
        .filter(|it| !it.trim().is_empty());
    CitedPage {
        url: source["url"].as_str().unwrap_or_default().to_owned(),
        title: source["title"].as_str().unwrap_or_default().to_owned(),
        quotes: Vec::from_iter(quote.map(str::to_owned)),
        summary: String::new(),
    }
}

fn of_type<'a>(list: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    super::wire::items(list).filter(move |item| item["type"] == kind)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_four_vendors_sell_a_search() {
        let vendor = |pair| {
            let config = ModelConfig::from_pairs(&[pair]).unwrap().unwrap();
            ModelSearch::of(config).unwrap().map(|it| it.vendor())
        };
        assert_eq!(vendor(("OPENROUTER_API_KEY", "k")), Some("OpenRouter"));
        assert_eq!(vendor(("MAGPIE_MODEL_URL", "localhost:11434")), None);
    }

    #[test]
    fn each_vendor_is_asked_at_its_own_address() {
        let keys =
            ["ANTHROPIC", "OPENAI", "GEMINI", "OPENROUTER"].map(|it| format!("{it}_API_KEY"));
        let addresses = keys.map(|key| {
            let config = ModelConfig::from_pairs(&[(&key, "k"), ("MAGPIE_MODEL", "m")]);
            let search = ModelSearch::of(config.unwrap().unwrap()).unwrap().unwrap();
            (search.vendor.request)(&search.http, "", "").0.to_string()
        });
        assert_eq!(
            addresses,
            [
                "https://api.anthropic.com/v1/messages",
                "https://api.openai.com/v1/responses",
                "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
                "https://openrouter.ai/api/v1/chat/completions",
            ]
        );
    }

    #[test]
    fn replies_of_the_wrong_shape_cite_nothing() {
        for odd in [
            json!(7),
            json!({ "content": [1], "output": {}, "candidates": [[]], "choices": "" }),
        ] {
            assert!(VENDORS.iter().all(|it| (it.read)(&odd).pages.is_empty()));
        }
    }
}
