//! The MCP front end: her keepsakes and the owner's memory, for the owner's other programs.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
        ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::Value;

use crate::{
    app::services::Services,
    base::{access::identity::terminal_caller, egress, fence, priority::Priority, text::quoted},
    engines::{picture, picture::Fit},
    people::audit::Outcome,
    tools::{
        AnyTool, Context, Kind, MemoryRead, MemoryWrite, Origin, Presented, RecallImage, Recalled,
        RememberImage, ToolError,
    },
};

/// No other tool can be named from here, so the screen is out of reach whatever its setting.
const SERVED: &[&dyn AnyTool] = &[&RememberImage, &RecallImage, &MemoryRead, &MemoryWrite];
const CLIENT: &str = "an MCP client";

struct Server {
    services: Arc<Services>,
    instructions: String,
}

/// Serves on stdin and stdout until the client leaves.
pub async fn serve(services: Arc<Services>) -> Result<()> {
    tokio::spawn(Priority::Background.scope(services.keepsakes.clone().index_for_ever()));
    tokio::spawn(Priority::Background.scope(services.keepsakes.clone().survey_for_ever()));
    let server = Server {
        instructions: services.persona.load().await.text("mcp").to_owned(),
        services,
    };
    let running = server.serve(rmcp::transport::stdio()).await;
    let running = running.context("no MCP session began; have an MCP client run `magpie mcp`")?;
    running.waiting().await?;
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("magpie", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (context, persona) = (self.context(), self.services.persona.load().await);
        let listed = SERVED
            .iter()
            .filter(|tool| tool.is_offered(&context))
            .filter_map(|tool| {
                let spec = tool.spec(&persona);
                let hints = ToolAnnotations::new()
                    .read_only(matches!(tool.kind(), Kind::Read { .. }))
                    .destructive(false)
                    .open_world(false);
                let schema = spec.parameters.as_object()?.clone();
                Some(model::Tool::new(spec.name, spec.description, schema).with_annotations(hints))
            });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = SERVED.iter().find(|tool| tool.name() == request.name) else {
            let unknown = format!("there is no tool {} here", quoted(&request.name));
            return Err(ErrorData::invalid_params(unknown, None));
        };
        let arguments = Value::Object(request.arguments.unwrap_or_default()).to_string();
        Ok(match self.call(*tool, &arguments).await {
            Ok(content) => CallToolResult::success(content),
            Err(error) => {
                let reason = fence::untrusted("the reason", &error.to_string());
                let content = vec![said(error.outcome(), &reason)];
                match error {
                    ToolError::NotFound(_) => CallToolResult::success(content),
                    _ => CallToolResult::error(content),
                }
            }
        }
        .into())
    }
}

impl Server {
    /// Whoever can start the binary is the owner.
    fn context(&self) -> Context {
        Context {
            origin: Origin::Mcp,
            ..Context::for_person(&self.services, terminal_caller())
        }
    }

    async fn call(
        &self,
        tool: &dyn AnyTool,
        arguments: &str,
    ) -> Result<Vec<ContentBlock>, ToolError> {
        let (context, persona) = (self.context(), self.services.persona.load().await);
        let Presented {
            for_model,
            recalled,
            guesses,
            ..
        } = tool.call(&context, &persona, arguments).await?;
        if let Kind::Read { .. } = tool.kind() {
            let what = format!("what {} found", tool.name());
            egress::record(&self.services.store, CLIENT.to_owned(), what).await?;
        }
        let mut content = vec![said(Outcome::Done, &for_model)];
        for hit in recalled.iter().filter(|hit| hit.copies.is_some()) {
            let picture = scaled_copy(hit).await;
            let picture = picture.map_err(|error| ToolError::Failed(error.to_string()))?;
            let caption = format!("Kept picture #{}:", hit.keepsake.id);
            content.extend([ContentBlock::text(caption), picture]);
        }
        for guess in guesses {
            content.extend([ContentBlock::text(guess.caption), image(guess.copy)]);
        }
        Ok(content)
    }
}

fn said(outcome: Outcome, text: &str) -> ContentBlock {
    ContentBlock::text(format!("{}: {text}", outcome.in_words()))
}

/// It is bound for a model, so it is small and has no EXIF.
async fn scaled_copy(hit: &Recalled) -> Result<ContentBlock> {
    let original = tokio::fs::read(&hit.keepsake.path).await?;
    Ok(image(picture::scaled(&original, Fit::MODEL).await?))
}

fn image(jpeg: picture::Jpeg) -> ContentBlock {
    ContentBlock::image(BASE64_STANDARD.encode(jpeg.bytes), "image/jpeg")
}
