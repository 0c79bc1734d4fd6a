//! The four wire formats. Each turns a request into JSON and events into a draft, and does no I/O.

mod anthropic;
mod cache_marks;
mod chat;
mod draft;
mod ollama;
mod reading;
mod responses;
mod tool_schema;

use serde_json::{Value, json};

use self::tool_schema::schema;
pub(super) use self::{draft::Draft, ollama::as_events};
use super::{Api, Capabilities, ModelRequest, Part, Provider, ToolResult, Usage, catalog};

impl Api {
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
            Self::Ollama => "api/chat",
        }
    }

    pub(super) fn request(self, mut request: ModelRequest, dialect: &Dialect) -> Value {
        if !request.may_call_tools && !dialect.heeds_tool_choice {
            request.tools = &[];
        }
        let mut body = match self {
            Self::Chat => chat::request(request, dialect),
            Self::Responses => responses::request(request, dialect),
            Self::Anthropic => anthropic::request(request, dialect),
            Self::Ollama => ollama::request(request, dialect),
        };
        if self == Self::Anthropic || (self == Self::Chat && dialect.is_of_family("claude")) {
            cache_marks::for_claude(&mut body, request, dialect);
        } else if self == Self::Responses && catalog::takes_cache_breakpoints(dialect.model) {
            cache_marks::for_gpt(&mut body, request, dialect);
        }
        if let Some(schema) = request.reply_schema
            && dialect.sends(Optional::ReplySchema)
        {
            self.ask_for(schema, &mut body);
        }
        body["model"] = dialect.model.into();
        body["stream"] = true.into();
        // Anthropic has withdrawn the temperature.
        if dialect.sends(Optional::Temperature)
            && !dialect.capabilities.reasoning
            && !dialect.is_of_family("claude")
        {
            match self {
                Self::Ollama => body["options"]["temperature"] = 0.into(),
                _ => body["temperature"] = 0.into(),
            }
        }
        body
    }

    fn ask_for(self, schema: &Value, body: &mut Value) {
        let mut named = json!({ "name": "reply", "strict": true, "schema": schema });
        match self {
            Self::Chat => {
                body["response_format"] = json!({ "type": "json_schema", "json_schema": named });
            }
            Self::Responses => {
                named["type"] = "json_schema".into();
                body["text"]["format"] = named;
            }
            Self::Anthropic => {
                body["output_config"]["format"] =
                    json!({ "type": "json_schema", "schema": schema });
            }
            Self::Ollama => body["format"] = schema.clone(),
        }
    }
}

/// How one server and model want their format spoken.
pub(super) struct Dialect<'a> {
    pub(super) model: &'a str,
    pub(super) capabilities: Capabilities,
    /// Local servers drop or reject a picture inside a tool result, and need it in a user message.
    pub(super) reads_pictures_in_results: bool,
    pub(super) heeds_tool_choice: bool,
    pub(super) provider: Option<&'static Provider>,
    pub(super) omitted: Vec<Optional>,
}

impl Dialect<'_> {
    pub(super) fn sends(&self, field: Optional) -> bool {
        !self.omitted.contains(&field)
    }

    /// Gateways put a prefix before the name.
    fn is_of_family(&self, family: &str) -> bool {
        self.model.to_lowercase().contains(family)
    }
}

/// A part of a request that is left out if the server objects to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Optional {
    Temperature,
    StreamOptions,
    EncryptedReasoning,
    CacheControl,
    /// Anthropic rejects them once anything before them has changed, such as the list of tools.
    ThinkingBlocks,
    ReplySchema,
    /// A user's message straight after a tool's or another user's. Mistral's templates reject it.
    UserAfterTool,
    /// Gemma's older templates have no such role, so the persona goes in a user's message.
    SystemRole,
}

impl Optional {
    pub(super) const ALL: [Self; 8] = [
        Self::Temperature,
        Self::StreamOptions,
        Self::EncryptedReasoning,
        Self::CacheControl,
        Self::ThinkingBlocks,
        Self::ReplySchema,
        Self::UserAfterTool,
        Self::SystemRole,
    ];

    /// How servers refer to it in an error.
    pub(super) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Temperature => &["temperature"],
            Self::StreamOptions => &["stream_options", "include_usage"],
            Self::EncryptedReasoning => &["encrypted content is not supported", "'include'"],
            Self::CacheControl => &["cache_control", "prompt_cache_breakpoint"],
            Self::UserAfterTool => &["role 'user' after role 'tool'", "roles must alternate"],
            Self::SystemRole => &["system role not supported"],
            Self::ThinkingBlocks => &["bound to a different conversation"],
            Self::ReplySchema => &[
                "response_format",
                "response format",
                "json_schema",
                "json schema",
                "json mode",
                "text.format",
                "output_config",
                "output format",
                "structured output",
                "grammar",
                "extra inputs are not permitted",
            ],
        }
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Servers reject empty text.
fn sendable<'a>(parts: impl IntoIterator<Item = &'a Part>) -> impl Iterator<Item = &'a Part> {
    parts
        .into_iter()
        .filter(|part| !matches!(part, Part::Text(text) if is_blank(text)))
}

fn attachments(results: &[ToolResult]) -> impl Iterator<Item = &Part> {
    sendable(results.iter().flat_map(|result| &result.attachments))
}

fn result_text(result: &ToolResult) -> &str {
    if is_blank(&result.text) {
        "(no output)"
    } else {
        &result.text
    }
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The token counts in a reply that was not streamed.
pub(super) fn usage_in(api: Api, body: &Value) -> Usage {
    let mut draft = Draft::new(api);
    draft.read_whole(body);
    draft.usage
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{
        super::{ModelReply, capabilities::Facts},
        *,
    };

    pub(super) const EMPTY: ModelRequest = ModelRequest {
        system: "",
        messages: &[],
        tools: &[],
        may_call_tools: true,
        reply_schema: None,
    };

    pub(super) fn dialect() -> Dialect<'static> {
        Dialect {
            model: "test",
            capabilities: Facts::default().or_assumed(),
            reads_pictures_in_results: false,
            heeds_tool_choice: true,
            provider: None,
            omitted: Vec::new(),
        }
    }

    pub(super) fn reply_to(api: Api, events: &[Value]) -> ModelReply {
        let mut draft = Draft::new(api);
        events.iter().for_each(|event| draft.read_event(event));
        draft.into_reply(EMPTY)
    }

    #[test]
    fn values_of_the_wrong_type_never_panic() {
        let kinds = [
            "message_start",
            "content_block_start",
            "content_block_delta",
            "message_delta",
            "response.output_item.done",
            "response.completed",
        ];
        for odd in [
            json!(null),
            json!(u64::MAX),
            json!("é"),
            json!([7]),
            json!({ "type": 1 }),
        ] {
            let inner = json!({
                "content": odd, "tool_calls": [odd, { "function": odd, "index": odd }], "output": odd,
                "reasoning_details": odd, "type": "text_delta", "text": odd,
                "usage": { "input_tokens": odd, "cache_read_input_tokens": odd },
            });
            for value in [&odd, &inner] {
                let events = kinds.map(|kind| {
                    json!({
                        "type": kind, "index": odd, "content_block": value, "delta": value,
                        "item": value, "message": value, "response": value, "usage": value,
                        "choices": [{ "delta": value }],
                    })
                });
                for api in [Api::Chat, Api::Responses, Api::Anthropic, Api::Ollama] {
                    assert!(reply_to(api, &events).calls.is_empty());
                    Draft::new(api).read_whole(value);
                }
            }
        }
    }
}
