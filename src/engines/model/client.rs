//! The model as the rest of Magpie sees it: ask what it can do, and stream a reply.

use std::{ops::Add, time::Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;

use super::{
    Api, Bill, Capabilities, Cost, Listing, ModelConfig, ModelError, ModelReply, ModelRequest,
    Pricing, Usage,
    bill::events_in,
    capabilities::Facts,
    catalog,
    detect::{SMALLEST_DEFAULT_CONTEXT, detect},
    http::{Failure, Http},
    picture_limit::without_oldest_pictures,
    pricing::is_ollama_cloud,
    provider::{ANTHROPIC, OLLAMA},
    receive::receive,
    rejection::quote,
    retry::Retries,
    text_calls, think_tags,
    wire::{Dialect, Draft, Optional, as_events},
};
use crate::base::net::is_loopback;

/// Room for all her tools, several pictures and a history. More would crowd a modest computer.
const CONTEXT_ASKED_OF_OLLAMA: u32 = 16_384;
/// When Ollama decides what to drop from a prompt, it counts this for each picture.
const OLLAMAS_PICTURE_TOKENS: u32 = 768;

pub struct Model {
    http: Http,
    knowledge: Mutex<Knowledge>,
    detecting: tokio::sync::Mutex<()>,
}

/// What this run has found out about the server.
#[derive(Default)]
struct Knowledge {
    detected: Facts,
    detected_at: Option<Instant>,
    is_settled: bool,
    reports_costs: bool,
    learned_from_errors: Facts,
    rejected_fields: Vec<Optional>,
    most_pictures: Option<usize>,
    has_let_ollama_choose: bool,
    /// The most context that Ollama may have the memory for.
    affordable_context: Option<u32>,
}

impl Model {
    pub fn new(config: ModelConfig) -> Result<Self, ModelError> {
        Ok(Self {
            http: Http::new(config)?,
            knowledge: Mutex::default(),
            detecting: Default::default(),
        })
    }

    /// Another model on the same server. What the owner said of this one may not hold for it.
    pub fn sibling(&self, name: &str) -> Result<Self, ModelError> {
        let config = self.http.config.clone();
        let is_hosted = config
            .provider()
            .is_some_and(|it| it.key_variable.is_some());
        // A price on this computer means a paid proxy, which the daily limit must go on covering.
        let would_count_as_free = is_loopback(&config.url) && !catalog::is_vendors_name(name);
        Self::new(ModelConfig {
            name: name.to_owned(),
            vision: None,
            reasoning: None,
            // On their own server these two describe the machine.
            context_tokens: config.context_tokens.filter(|_| !is_hosted),
            price: config
                .price
                .filter(|_| self.is_free() || would_count_as_free),
            ..config
        })
    }

    pub async fn siblings(&self) -> Option<Listing> {
        Listing::fetch(&self.http).await
    }

    pub fn name(&self) -> &str {
        &self.http.config.name
    }

    pub fn host(&self) -> String {
        self.http.config.host()
    }

    pub fn is_local(&self) -> bool {
        let config = &self.http.config;
        is_loopback(&config.url) && !is_ollama_cloud(config, self.knowledge.lock().detected.runner)
    }

    /// Whether it runs on the owner's own hardware, where one request slows or blocks another.
    pub fn is_self_hosted(&self) -> bool {
        self.is_local() || matches!(self.pricing(), Pricing::Free)
    }

    pub fn api(&self) -> Api {
        let config = &self.http.config;
        match self.knowledge.lock().detected.ollama {
            Some(_) if !config.api_is_chosen => Api::Ollama,
            _ => config.api,
        }
    }

    /// A server on another computer counts as paid until [`Self::capabilities`] has asked it.
    pub fn pricing(&self) -> Pricing {
        let knowledge = self.knowledge.lock();
        Pricing::of(
            &self.http.config,
            knowledge.detected.runner,
            knowledge.reports_costs,
        )
    }

    pub fn is_free(&self) -> bool {
        match self.pricing() {
            Pricing::Free => true,
            Pricing::Known(price) => price.input == 0.0 && price.output == 0.0,
            Pricing::Reported | Pricing::Unknown(_) => false,
        }
    }

    /// `None` for a free model. The owner's price outranks what the server reports.
    pub fn cost(&self, usage: &Usage) -> Option<Cost> {
        match (self.http.config.price, usage.reported_cost) {
            (None, Some(dollars)) => Some(Cost {
                dollars,
                is_estimate: false,
            }),
            _ => self.pricing().cost(usage),
        }
    }

    /// `None` for a free model, and if the server took no attempt.
    pub fn cost_of_bill(&self, bill: &Bill) -> Option<Cost> {
        let costs = bill.attempts().filter_map(|usage| self.cost(&usage));
        let fees = (bill.search_fees > 0.0).then_some(Cost {
            dollars: bill.search_fees,
            is_estimate: false,
        });
        let mut total = costs.chain(fees).reduce(Add::add)?;
        total.is_estimate |= bill.has_estimates();
        Some(total)
    }

    pub async fn capabilities(&self) -> Capabilities {
        let asked_at = Instant::now();
        let _only_one = self.detecting.lock().await;
        let is_current = {
            let knowledge = self.knowledge.lock();
            knowledge.is_settled || knowledge.detected_at > Some(asked_at)
        };
        if !is_current {
            let answer = detect(&self.http).await;
            let mut knowledge = self.knowledge.lock();
            knowledge.detected_at = Some(Instant::now());
            if let Ok(facts) = answer {
                knowledge.detected = facts;
                let asks_for_context = facts.ollama.is_some() && !self.http.config.api_is_chosen;
                knowledge.is_settled = asks_for_context || facts.context_until_loaded.is_none();
            }
        }
        self.known_capabilities()
    }

    /// Streams one reply. `on_text` gets the whole visible text each time it changes; it shrinks
    /// when what was shown turns out to have been reasoning. Every attempt goes on `bill`.
    pub async fn stream(
        &self,
        request: ModelRequest<'_>,
        on_text: &mut (dyn FnMut(&str) + Send),
        bill: &mut Bill,
    ) -> Result<ModelReply, ModelError> {
        let mut dialect = self.dialect().await;
        if self.learn_ollamas_own_context().await {
            dialect = self.dialect().await;
        }
        let mut retries = Retries::default();
        let mut shown = ShownText {
            on_text,
            text: String::new(),
            has_shown: false,
        };
        let mut most_pictures = self.knowledge.lock().most_pictures;
        loop {
            let pictures_left_out =
                most_pictures.map_or(0, |most| request.picture_count().saturating_sub(most));
            let fewer = (pictures_left_out > 0)
                .then(|| without_oldest_pictures(request.messages, pictures_left_out));
            let request = ModelRequest {
                messages: fewer.as_deref().unwrap_or(request.messages),
                ..request
            };
            let error = match self.attempt(request, &dialect, &mut shown, bill).await {
                Ok(draft) => {
                    self.remember_what_was_left_out(&dialect, most_pictures);
                    let reply = ModelReply {
                        pictures_left_out,
                        ..draft.into_reply(request)
                    };
                    bill.finish(reply.usage);
                    self.knowledge.lock().reports_costs |= reply.usage.reported_cost > Some(0.0);
                    shown.show(reply.text.clone());
                    return Ok(reply);
                }
                Err(Failure::Broke(error)) => error,
                Err(Failure::Rejected(rejection)) => {
                    let blamed = Optional::ALL
                        .into_iter()
                        .filter(|&it| it != Optional::ReplySchema || request.reply_schema.is_some())
                        .find(|&field| dialect.sends(field) && rejection.blames(field));
                    if let Some(field) = blamed.filter(|_| !shown.has_shown) {
                        tracing::debug!(?field, "the model's server rejects an optional field");
                        dialect.omitted.push(field);
                        continue;
                    }
                    let is_fewer = |most: &usize| (1..request.picture_count()).contains(most);
                    if let Some(most) = rejection.picture_limit().filter(is_fewer)
                        && !shown.has_shown
                    {
                        most_pictures = Some(most);
                        continue;
                    }
                    rejection.explain(&self.http.config, request)
                }
            };
            let Some(wait) = retries.after(&error).filter(|_| !shown.has_shown) else {
                self.learn_from(&error);
                return Err(error);
            };
            // Not the error itself: a server's message can quote the request.
            tracing::debug!(?wait, "asking the model again");
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        request: ModelRequest<'_>,
        dialect: &Dialect<'_>,
        shown: &mut ShownText<'_>,
        bill: &mut Bill,
    ) -> Result<Draft, Failure> {
        let used = bill.begin(request);
        let api = self.api();
        let response = match self.http.post(api, &api.request(request, dialect)).await {
            Ok(response) => response,
            // A server that is silent may be working, and will charge for it.
            Err(silent @ Failure::Broke(ModelError::Silent { .. })) => return Err(silent),
            Err(refused) => {
                bill.waive();
                return Err(refused);
            }
        };
        let is_in_lines = api == Api::Ollama;
        let body = stream::iter(is_in_lines.then(|| Ok("\n".into())))
            .chain(response.bytes_stream())
            .map_ok(|chunk| match is_in_lines {
                true => as_events(&chunk).into(),
                false => chunk,
            })
            .inspect_ok(|chunk| used.events += events_in(chunk));
        let mut on_text = |text: &str| {
            used.text_bytes = text.len();
            let text = think_tags::visible_so_far(text);
            shown.show(text_calls::before_any_call(&text, request.tools).to_owned());
        };
        let config = &self.http.config;
        let draft = receive(body, api, config, &mut on_text).await?;
        // Other servers that speak Anthropic's format have their own words for a finished reply.
        match draft
            .unknown_stop
            .as_ref()
            .filter(|_| config.provider() == Some(&ANTHROPIC))
        {
            Some(reason) => Err(ModelError::Void {
                host: config.host(),
                reason: quote(reason, config),
            }
            .into()),
            None => Ok(draft),
        }
    }

    /// Ollama tells the context that the owner set for it only once it has loaded the model. Asking
    /// for a size before that could lower it. `false` if there was nothing to learn.
    async fn learn_ollamas_own_context(&self) -> bool {
        let (http, api) = (&self.http, self.api());
        let is_unknown = {
            let mut knowledge = self.knowledge.lock();
            api == Api::Ollama
                && http.config.context_tokens.is_none()
                && knowledge.detected.context_until_loaded.is_some()
                && !std::mem::replace(&mut knowledge.has_let_ollama_choose, true)
        };
        if is_unknown {
            // A request without messages only loads the model. The real one reports any failure.
            let load = http.ask(
                http.beside_base(api.path()),
                Some(json!({ "model": self.name() })),
            );
            let _ = tokio::time::timeout(http.config.silence, load).await;
            self.knowledge.lock().is_settled = false;
            self.capabilities().await;
        }
        is_unknown
    }

    async fn dialect(&self) -> Dialect<'_> {
        // A server that left one probe unanswered should not delay every round of a turn.
        let has_probed = self.knowledge.lock().detected_at.is_some();
        let capabilities = if has_probed {
            self.known_capabilities()
        } else {
            self.capabilities().await
        };
        let heeds_tool_choice = self.knowledge.lock().detected.ollama.is_none();
        Dialect {
            heeds_tool_choice,
            model: self.name(),
            capabilities,
            reads_pictures_in_results: catalog::is_hosted(self.name()),
            provider: self.http.config.provider(),
            omitted: self.knowledge.lock().rejected_fields.clone(),
        }
    }

    /// As far as they are known without asking the server.
    pub fn known_capabilities(&self) -> Capabilities {
        let config = &self.http.config;
        let (api, knowledge) = (self.api(), self.knowledge.lock());
        let by_owner = Facts {
            vision: config.vision,
            reasoning: config.reasoning,
            context_tokens: config.context_tokens,
            ..Facts::default()
        };
        // An Ollama that was too busy to describe itself still cuts a prompt in silence.
        let by_address = Facts {
            context_until_loaded: (config.provider() == Some(&OLLAMA))
                .then_some(SMALLEST_DEFAULT_CONTEXT),
            ..Facts::default()
        };
        let mut found = by_owner
            .or(knowledge.learned_from_errors)
            .or(knowledge.detected)
            .or(catalog::facts(self.name()))
            .or(by_address)
            .or_assumed();
        if let Some(ollama) = knowledge.detected.ollama {
            match (api, config.context_tokens) {
                (Api::Ollama, Some(_)) => {}
                (Api::Ollama, None) => {
                    let wanted = found.context_tokens.max(CONTEXT_ASKED_OF_OLLAMA);
                    found.context_tokens =
                        wanted.min(knowledge.affordable_context.unwrap_or(wanted));
                }
                _ => found.least_picture_tokens = OLLAMAS_PICTURE_TOKENS,
            }
            let most = ollama.trained_context.unwrap_or(u32::MAX);
            found.context_tokens = found.context_tokens.min(most);
        }
        found
    }

    /// Called after a success, which proves that leaving it out was the cure. It only adds, since
    /// another request may have learned more while this one ran.
    fn remember_what_was_left_out(&self, dialect: &Dialect, most_pictures: Option<usize>) {
        let mut knowledge = self.knowledge.lock();
        knowledge.most_pictures = most_pictures.or(knowledge.most_pictures);
        for &field in &dialect.omitted {
            if field != Optional::ThinkingBlocks && !knowledge.rejected_fields.contains(&field) {
                knowledge.rejected_fields.push(field);
            }
        }
    }

    fn learn_from(&self, error: &ModelError) {
        let context = self.known_capabilities().context_tokens;
        let mut knowledge = self.knowledge.lock();
        match error {
            ModelError::OutOfMemory { .. } => {
                knowledge.affordable_context = Some((context / 2).max(SMALLEST_DEFAULT_CONTEXT));
            }
            ModelError::NoVision { .. } => knowledge.learned_from_errors.vision = Some(false),
            ModelError::NoTools { .. } => knowledge.learned_from_errors.tools = Some(false),
            ModelError::ContextOverflow { .. } => knowledge.is_settled = false,
            // The server may come back with another model.
            ModelError::NotRunning { .. } | ModelError::UnknownModel { .. } => {
                *knowledge = Knowledge::default();
            }
            _ => {}
        }
    }
}

struct ShownText<'a> {
    on_text: &'a mut (dyn FnMut(&str) + Send),
    text: String,
    /// Once someone has read part of an answer, a retry would give them a second one.
    has_shown: bool,
}

impl ShownText<'_> {
    fn show(&mut self, text: String) {
        if text != self.text {
            (self.on_text)(&text);
            self.text = text;
            self.has_shown = true;
        }
    }
}
