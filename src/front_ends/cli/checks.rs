//! Live checks of Discord and the model, shared by set-up and `doctor`.

use anyhow::{Result, anyhow};
use image::{Rgb, RgbImage, metadata::Orientation};
use serde::Serialize;
use serde_json::json;

use crate::{
    app::config::DiscordConfig,
    base::{
        egress,
        jobs::QueueState,
        store::{Store, StoreError},
        text::{one_line, quoted},
    },
    engines::{
        model::{
            Api, Bill, Message, Model, ModelError, ModelReply, ModelRequest, Part, Pricing,
            TEMPLATE_FIX, ToolSpec,
        },
        picture::{self, Fit, Jpeg},
    },
    front_ends::discord::{Application, MESSAGE_CONTENT_FIX, Rest},
    people::spending::{self, Meter, Purpose},
};

/// Her prompt, a picture and a short history need about this much.
const ENOUGH_CONTEXT: u32 = 8000;
pub const LIMIT_REACHED: &str = "today's spending limit is reached";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// She runs, with something missing.
    Warn,
    Fail,
    /// It depends on a check that did not pass.
    Skipped,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    /// What was found and, unless all is well, the fix.
    pub detail: String,
    /// The figures of a background queue, as they were before its failed jobs were requeued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueState>,
}

impl Check {
    pub fn new(name: &'static str, status: Status, detail: impl ToString) -> Self {
        Self {
            name,
            status,
            detail: one_line(&detail.to_string()),
            queue: None,
        }
    }

    pub fn line(&self) -> String {
        let mark = match self.status {
            Status::Ok => "ok",
            Status::Warn => "warn",
            Status::Fail => "FAIL",
            Status::Skipped => "-",
        };
        format!("{mark:<4}  {:<13}  {}", self.name, self.detail)
    }
}

pub async fn application(config: &DiscordConfig) -> Result<Application> {
    Ok(Application::fetch(&Rest::new(config)?).await?)
}

pub fn intents(application: &Application) -> Check {
    if application.reads_all_messages {
        return Check::new("intents", Status::Ok, "Message Content is granted");
    }
    Check::new(
        "intents",
        Status::Warn,
        format!("in servers she reads only mentions; {MESSAGE_CONTENT_FIX}"),
    )
}

/// Whether `daily-spend` forbids asking this model now.
pub async fn is_resting(model: &Model, store: &Store) -> bool {
    if !matches!(store.read(spending::limit_reached).await, Ok(Some(_))) {
        return false;
    }
    // Only the server can say that it is Ollama, LM Studio or llama.cpp.
    model.capabilities().await;
    !model.is_free()
}

pub async fn answers(model: &Model, store: Option<&Store>) -> Check {
    if let Err(error) = ask(
        model,
        store,
        vec![Part::Text("Reply with the word: ready".to_owned())],
        &[],
    )
    .await
    {
        return Check::new("model", Status::Fail, error);
    }
    let found = format!(
        "{} answers at {} ({} API)",
        model.name(),
        model.host(),
        model.api()
    );
    let capabilities = model.capabilities().await;
    if capabilities.context_is_known && capabilities.context_tokens < ENOUGH_CONTEXT {
        let fix = match model.api() {
            Api::Ollama => "raise MAGPIE_MODEL_CONTEXT, or choose a model that takes more",
            _ => {
                "give the server 16384 or more (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp)"
            }
        };
        let tokens = capabilities.context_tokens;
        return Check::new(
            "model",
            Status::Warn,
            format!(
                "{found}, but its context is {tokens} tokens, so she leaves out some tools and pictures; {fix}"
            ),
        );
    }
    Check::new("model", Status::Ok, found)
}

/// How each model counts toward `daily-spend`. Each comes with the variable that names it.
pub async fn prices(models: &[(&str, &Model)]) -> Check {
    let (mut status, mut found) = (Status::Ok, Vec::new());
    for (variable, model) in models {
        // Only the server can say that it is Ollama, LM Studio or llama.cpp.
        model.capabilities().await;
        let counts = match model.pricing() {
            Pricing::Free => "is free".to_owned(),
            Pricing::Known(price) => format!("costs {price}"),
            Pricing::Reported => "costs what its server reports".to_owned(),
            Pricing::Unknown(price) => {
                status = Status::Warn;
                format!(
                    "has no known price, so daily-spend counts it at a cautious estimate of \
                     {price}; set {variable}_PRICE to the real price, or to 0,0 if it is free"
                )
            }
        };
        found.push(format!("{} {counts}", model.name()));
    }
    Check::new("price", status, found.join("; "))
}

/// Shows it a colour, since some servers take a picture and drop it without a word.
pub async fn vision(model: &Model, store: Option<&Store>) -> Check {
    let check = |status, detail: String| Check::new("vision", status, detail);
    if !model.capabilities().await.vision {
        return check(
            Status::Warn,
            ModelError::NoVision {
                model: model.name().to_owned(),
                said: None,
            }
            .to_string(),
        );
    }
    let red = red_square().for_model();
    let question = Part::Text("What colour is this picture? Answer in one word.".to_owned());
    match ask(model, store, vec![Part::Image(red), question], &[]).await {
        Ok(reply) if reply.text.to_lowercase().contains("red") => {
            check(Status::Ok, "it reads pictures".to_owned())
        }
        Ok(reply) => {
            let said = quoted(&reply.text);
            check(
                Status::Warn,
                format!("shown a red square, it said {said}; set MAGPIE_MODEL to a vision model"),
            )
        }
        Err(error) => check(status_of(&error), error.to_string()),
    }
}

pub fn red_square() -> Jpeg {
    let pixels = RgbImage::from_pixel(224, 224, Rgb([230, 0, 0]));
    let square = picture::render(&pixels, Orientation::NoTransforms, Fit::MODEL);
    square.expect("a plain square encodes")
}

pub async fn tool_calls(model: &Model, store: Option<&Store>) -> Check {
    let check = |status, detail: String| Check::new("tool calls", status, detail);
    let tools = [ToolSpec {
        name: "ping",
        description: "Confirms that tool calls work.".to_owned(),
        parameters: json!({ "type": "object", "properties": {}, "additionalProperties": false })
            .into(),
    }];
    let lacks_tools = ModelError::NoTools {
        model: model.name().to_owned(),
        said: None,
    };
    if !model.capabilities().await.tools {
        return check(Status::Warn, lacks_tools.to_string());
    }
    match ask(
        model,
        store,
        vec![Part::Text("Call the ping tool now.".to_owned())],
        &tools,
    )
    .await
    {
        Ok(reply) if reply.call_in_text.is_some() => check(
            Status::Warn,
            format!("its calls come as text, and only whole ones can be run. {TEMPLATE_FIX}"),
        ),
        Ok(reply) if !reply.calls.is_empty() => check(Status::Ok, "it calls tools".to_owned()),
        Ok(_) => check(Status::Warn, lacks_tools.to_string()),
        Err(error) => check(status_of(&error), error.to_string()),
    }
}

/// She runs with a model that lacks tools or sight.
pub fn status_of(error: &anyhow::Error) -> Status {
    match error.downcast_ref() {
        Some(ModelError::NoTools { .. } | ModelError::NoVision { .. }) => Status::Warn,
        _ => Status::Fail,
    }
}

async fn ask(
    model: &Model,
    store: Option<&Store>,
    parts: Vec<Part>,
    tools: &[ToolSpec],
) -> Result<ModelReply> {
    let request = ModelRequest {
        system: "Be brief.",
        messages: &[Message::User(parts)],
        tools,
        may_call_tools: true,
        reply_schema: None,
    };
    send(model, store, request).await
}

/// The request is logged and counted. Where no store can be opened, the model is checked all the same.
pub async fn send(
    model: &Model,
    store: Option<&Store>,
    request: ModelRequest<'_>,
) -> Result<ModelReply> {
    let Some(store) = store else {
        return Ok(model
            .stream(request, &mut |_| {}, &mut Bill::default())
            .await?);
    };
    let unrecorded = |error: StoreError| anyhow!("the test message cannot be recorded: {error}");
    let logged = egress::record(store, model.host(), "a test message".to_owned());
    logged.await.map_err(unrecorded)?;
    let mut meter = Meter::new(store, Purpose::Turns, None);
    let reply = meter.stream(model, request, &mut |_| {}).await;
    Ok(reply.map_err(unrecorded)??)
}
