//! Reads a request into a form that is the same for every format, and applies the rules that they
//! share. It reads on after a fault, so that a test sees all that was sent.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Instant,
};

use axum::http::HeaderMap;
use base64::{Engine, engine::general_purpose::STANDARD};
use image::ImageFormat;
use serde_json::Value;

use super::{
    Format, Traits, anthropic,
    cache::{self, Prefix},
    chat,
    fault::Fault,
    responses,
    script::signature_of,
};

/// Anthropic's limits, which are the strictest.
const PICTURE_BASE64_BYTES: usize = 5 << 20;
const PICTURE_EDGE: u32 = 8000;

#[derive(Clone, Debug)]
pub struct Seen {
    pub body: Value,
    pub system: String,
    /// The system prompt, messages, call arguments and tool results, in order, a line each.
    pub text: String,
    /// The names of the offered tools.
    pub tools: Vec<String>,
    /// Their argument schemas, in the same order.
    pub schemas: Vec<Value>,
    pub tool_results: Vec<String>,
    /// JPEG or PNG files.
    pub pictures: Vec<Vec<u8>>,
    /// The schema that the reply is held to, or null.
    pub reply_schema: Value,
    pub temperature: Option<f64>,
    pub may_call_tools: bool,
    pub input_tokens: u64,
    /// How many of them were read from the cache, and how many were written to it.
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub(super) prefixes: Vec<Prefix>,
    pub arrived: Instant,
    pub rejection: Option<String>,
}

impl Seen {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }
}

pub struct Inspection {
    seen: Seen,
    fault: Option<Fault>,
    call_ids: Vec<String>,
    unanswered: Vec<String>,
    /// Of all that was read so far.
    hasher: DefaultHasher,
}

pub fn inspect(
    format: Format,
    traits: Traits,
    headers: &HeaderMap,
    bytes: &[u8],
) -> (Seen, Option<Fault>) {
    let body: Value = serde_json::from_slice(bytes).unwrap_or_default();
    let mut inspection = Inspection::of(&body);
    inspection.headers(format, headers);
    inspection.require(
        traits.workspace.is_none_or(|id| {
            headers
                .get("anthropic-workspace-id")
                .is_some_and(|it| it == id)
        }),
        "anthropic-workspace-id is required when authenticating with an identity-linked API key",
    );
    inspection.require(
        body.is_object(),
        "We could not parse the JSON body of your request.",
    );
    inspection.require(
        !text(&body["model"]).is_empty(),
        "You must provide a model parameter.",
    );
    match format {
        Format::Chat => chat::inspect(&mut inspection, &body),
        Format::Responses => responses::inspect(&mut inspection, &body),
        Format::Anthropic => anthropic::inspect(&mut inspection, &body),
    }
    inspection.end_of_results();
    inspection.tool_choice(&body["tool_choice"]);
    inspection.require(
        cache::count_marks(&body) <= cache::MOST_MARKS,
        "A maximum of 4 blocks with cache_control may be provided.",
    );
    inspection.limits(format, traits);

    let Inspection {
        mut seen, fault, ..
    } = inspection;
    seen.rejection = fault.as_ref().map(|fault| fault.message.clone());
    (seen, fault)
}

impl Inspection {
    fn of(body: &Value) -> Self {
        let seen = Seen {
            body: body.clone(),
            system: String::new(),
            text: String::new(),
            tools: Vec::new(),
            schemas: Vec::new(),
            tool_results: Vec::new(),
            pictures: Vec::new(),
            reply_schema: Value::Null,
            temperature: body["temperature"].as_f64(),
            may_call_tools: false,
            input_tokens: 0,
            cache_read_tokens: 0,
            cache_write_tokens: 0,
            prefixes: Vec::new(),
            arrived: Instant::now(),
            rejection: None,
        };
        Self {
            seen,
            fault: None,
            call_ids: Vec::new(),
            unanswered: Vec::new(),
            hasher: DefaultHasher::new(),
        }
    }

    pub fn reject(&mut self, message: impl Into<String>) {
        self.fault.get_or_insert(Fault::new(400, message));
    }

    pub fn require(&mut self, holds: bool, otherwise: &str) {
        if !holds {
            self.reject(otherwise);
        }
    }

    /// `known` is separated by spaces.
    pub fn only_fields(&mut self, object: &Value, known: &str) {
        for field in object
            .as_object()
            .into_iter()
            .flat_map(|object| object.keys())
        {
            if !known.split_whitespace().any(|name| name == field) {
                self.reject(format!("Unknown parameter: '{field}'."));
            }
        }
    }

    pub fn system(&mut self, prompt: &Value) {
        let start = self.seen.text.len();
        self.content(prompt, |it, block| it.words(&block["text"]));
        self.seen.system += self.seen.text[start..]
            .strip_suffix('\n')
            .unwrap_or_default();
        let so_far = self.seen.prefixes.iter_mut();
        so_far.for_each(|prefix| prefix.reaches_messages = false);
    }

    pub fn words(&mut self, words: &Value) {
        let words = text(words);
        self.require(!words.trim().is_empty(), "text content must be non-empty");
        self.seen.text.extend([words, "\n"]);
        self.end_block(words, words.len().div_ceil(4) as u64);
    }

    fn end_block(&mut self, content: &str, tokens: u64) {
        content.hash(&mut self.hasher);
        self.seen.input_tokens += tokens;
        self.seen.prefixes.push(Prefix {
            hash: self.hasher.finish(),
            tokens: self.seen.input_tokens,
            is_marked: false,
            reaches_messages: true,
        });
    }

    /// Called when `block` has been read.
    pub fn note_cache_mark(&mut self, block: &Value) {
        if let Some(last) = self.seen.prefixes.last_mut() {
            last.is_marked |= block["cache_control"]["type"] == "ephemeral";
        }
    }

    pub fn picture_url(&mut self, url: &Value) {
        match text(url)
            .strip_prefix("data:")
            .and_then(|rest| rest.split_once(";base64,"))
        {
            Some((media_type, data)) => self.picture(media_type, data),
            None => self.reject("Invalid image URL: expected a base64 data URL."),
        }
    }

    pub fn picture(&mut self, media_type: &str, data: &str) {
        self.require(
            data.len() <= PICTURE_BASE64_BYTES,
            "image exceeds 5 MB maximum",
        );
        let bytes = STANDARD.decode(data).unwrap_or_default();
        let decoded = ImageFormat::from_mime_type(media_type)
            .filter(|format| matches!(format, ImageFormat::Jpeg | ImageFormat::Png))
            .and_then(|format| image::load_from_memory_with_format(&bytes, format).ok());
        self.seen.pictures.push(bytes);
        let Some(picture) = decoded else {
            return self.reject("Could not process image");
        };
        let (width, height) = (picture.width(), picture.height());
        self.require(
            width.max(height) <= PICTURE_EDGE,
            "image dimensions exceed 8000 pixels",
        );
        self.end_block(data, (u64::from(width) * u64::from(height)).div_ceil(750));
    }

    pub fn tool(&mut self, name: &Value, description: &Value, schema: &Value) {
        let name = text(name);
        let is_plain = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        self.require(
            is_plain && (1..=64).contains(&name.len()),
            "Invalid tool name.",
        );
        self.require(!self.seen.offers(name), "Tool names must be unique.");
        self.require(
            schema["type"] == "object" && schema["properties"].is_object(),
            "Invalid schema for function: expected an object schema with properties.",
        );
        let definition = format!("{}{schema}", text(description));
        self.end_block(&definition, definition.len() as u64 / 4);
        self.seen.tools.push(name.into());
        self.seen.schemas.push(schema.clone());
    }

    /// `format` has the type, and `holder` the schema. They are one object in some formats.
    pub fn reply_format(&mut self, format: &Value, holder: &Value) {
        if !format.is_null() {
            self.require(format["type"] == "json_schema", "Invalid type of format.");
            self.require(
                holder["schema"]["type"] == "object",
                "The root must be an object.",
            );
            self.strict_schema(&holder["schema"]);
            self.seen.reply_schema = holder["schema"].clone();
        }
    }

    fn strict_schema(&mut self, schema: &Value) {
        self.only_fields(
            schema,
            "type properties required additionalProperties items enum",
        );
        self.require(schema["type"].is_string(), "Each part must have one type.");
        if schema["type"] == "array" {
            self.strict_schema(&schema["items"]);
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            self.require(
                schema["additionalProperties"] == false,
                "'additionalProperties' is required to be supplied and to be false.",
            );
            self.require(
                list(&schema["required"]).iter().any(|it| it == name),
                "'required' must include every key in properties.",
            );
            self.strict_schema(property);
        }
    }

    /// `signature` is the one that came with the reply; only its first call is checked against it.
    pub fn call(&mut self, id: &Value, arguments: &str, signature: &Value) {
        let id = text(id).to_owned();
        self.require(
            !id.is_empty() && !self.call_ids.contains(&id),
            "Tool call ids must be unique.",
        );
        self.require(
            !self.unanswered.is_empty() || *signature == signature_of(&id),
            "The signature of a replayed tool call is missing or invalid.",
        );
        let is_object = serde_json::from_str::<Value>(arguments).is_ok_and(|json| json.is_object());
        self.require(is_object, "Tool call arguments must be a JSON object.");
        self.words(&arguments.into());
        self.call_ids.push(id.clone());
        self.unanswered.push(id);
    }

    /// Notes a result whose content `read` goes on to inspect.
    pub fn result(&mut self, id: &Value, read: impl FnOnce(&mut Self)) {
        match self.unanswered.iter().position(|call| id == call) {
            Some(position) => drop(self.unanswered.remove(position)),
            None => self.reject(format!("No tool call found for the result with id {id}.")),
        }
        let start = self.seen.text.len();
        read(self);
        self.seen
            .tool_results
            .push(self.seen.text[start..].trim_end().into());
    }

    /// Anything but a result may only follow once every call has one.
    pub fn end_of_results(&mut self) {
        if let Some(id) = self.unanswered.pop() {
            self.reject(format!("No tool result found for the call with id {id}."));
        }
    }

    pub fn has_calls_but_no_tools(&self) -> bool {
        !self.call_ids.is_empty() && self.seen.tools.is_empty()
    }

    fn headers(&mut self, format: Format, headers: &HeaderMap) {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let key = match format {
            Format::Anthropic => header("x-api-key"),
            _ => header("authorization").and_then(|value| value.strip_prefix("Bearer ")),
        };
        if !key.is_some_and(super::search::is_valid_key) {
            // Echoed, as careless servers do, so that a test can check that it goes no further.
            let message = format!("Incorrect API key provided: {}.", key.unwrap_or_default());
            self.fault = Some(Fault {
                code: Some("invalid_api_key"),
                ..Fault::new(401, message)
            });
        }
        self.require(
            format != Format::Anthropic || header("anthropic-version") == Some("2023-06-01"),
            "anthropic-version: header is required",
        );
    }

    fn tool_choice(&mut self, choice: &Value) {
        let has_tools = !self.seen.tools.is_empty();
        self.require(
            choice.is_null() || has_tools,
            "'tool_choice' is only allowed with 'tools'.",
        );
        self.seen.may_call_tools = has_tools && choice != "none" && choice["type"] != "none";
    }

    fn limits(&mut self, format: Format, traits: Traits) {
        if !traits.vision && !self.seen.pictures.is_empty() {
            // llama.cpp's status and words.
            self.fault
                .get_or_insert(Fault::new(500, "image input is not supported"));
        }
        self.require(
            traits.tools || self.seen.tools.is_empty(),
            "this model does not support tools",
        );
        self.require(
            traits.structured_output || self.seen.reply_schema.is_null(),
            "This response_format type is unavailable now",
        );
        self.require(
            !traits.reasoning || self.seen.temperature.is_none(),
            "Unsupported parameter: 'temperature' is not supported with this model.",
        );
        let most = traits.most_pictures;
        self.require(
            self.seen.pictures.len() <= most,
            &format!("At most {most} image(s) may be provided in one prompt."),
        );
        let is_user_after_tool =
            |pair: &[Value]| pair[0]["role"] == "tool" && pair[1]["role"] == "user";
        self.require(
            traits.takes_user_after_tool
                || !list(&self.seen.body["messages"])
                    .windows(2)
                    .any(is_user_after_tool),
            "Unexpected role 'user' after role 'tool'",
        );
        let (tokens, limit) = (self.seen.input_tokens, traits.context);
        if tokens > limit.into() {
            let message = match format {
                Format::Chat => format!("This model's maximum context length is {limit} tokens."),
                Format::Responses => "Your input exceeds the context window of this model.".into(),
                Format::Anthropic => {
                    format!("prompt is too long: {tokens} tokens > {limit} maximum")
                }
            };
            let code = Some("context_length_exceeded");
            self.fault.get_or_insert(Fault {
                code,
                ..Fault::new(400, message)
            });
        }
    }

    /// A string, or a list of parts that `read_part` inspects.
    pub fn content(&mut self, content: &Value, mut read_part: impl FnMut(&mut Self, &Value)) {
        match content.as_array() {
            Some(parts) => {
                self.require(!parts.is_empty(), "content must be non-empty");
                for part in parts {
                    read_part(self, part);
                    self.note_cache_mark(part);
                }
            }
            None => self.words(content),
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
