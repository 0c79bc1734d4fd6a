//! The tools as the model meets them: names, schemas, and arguments as JSON text.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{
    Context, Guard, Kind, Lines, Presented, TOOLS, Tool, ToolError, as_json, invoke_as_written,
    permit_in_task,
};
use crate::{
    base::store::Weight,
    engines::model::ToolSpec,
    people::{
        persona::Persona,
        writes::{self, CallDigest, WriteScope, Written},
    },
};

/// In a smaller context, all the schemas would leave no room for the conversation.
const ROOM_FOR_ALL_TOOLS: u32 = 8000;

pub trait AnyTool: Sync {
    fn name(&self) -> &'static str;
    fn kind(&self) -> Kind;
    fn is_core(&self) -> bool;
    fn guard(&self) -> Option<Guard>;
    fn reconcile(&self, first: &str, own: Option<&str>) -> Option<String>;
    fn lines(&self) -> Lines;
    fn explain(&self, error: &ToolError) -> String;
    fn is_offered(&self, context: &Context) -> bool;
    fn spec(&self, persona: &Persona) -> ToolSpec;
    fn digest(&self, arguments: &str) -> CallDigest;
    fn call<'a>(
        &self,
        context: &'a Context,
        persona: &'a Persona,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<Presented, ToolError>>;
}

impl<T: Tool + 'static> AnyTool for T {
    fn name(&self) -> &'static str {
        T::NAME
    }

    fn kind(&self) -> Kind {
        T::KIND
    }

    fn is_core(&self) -> bool {
        T::IS_CORE
    }

    fn guard(&self) -> Option<Guard> {
        T::GUARD
    }

    fn reconcile(&self, first: &str, own: Option<&str>) -> Option<String> {
        let parse = |arguments| serde_json::from_value(as_json(arguments)).ok();
        serde_json::to_string(&T::reconcile(parse(first)?, own.and_then(parse))?).ok()
    }

    fn lines(&self) -> Lines {
        T::LINES
    }

    fn explain(&self, error: &ToolError) -> String {
        T::undone(error)
    }

    fn is_offered(&self, context: &Context) -> bool {
        // A task is told of a look that it may not take, so that it can say why it took none.
        T::is_offered(context)
            && (T::GUARD == Some(Guard::Look) || permit_in_task::<T>(context).is_ok())
    }

    /// Of the arguments as parsed, so that their order and spacing do not count.
    fn digest(&self, arguments: &str) -> CallDigest {
        let parsed = serde_json::from_str::<T::Arguments>(arguments).ok();
        CallDigest::of(T::NAME, &json!(parsed).to_string())
    }

    fn spec(&self, persona: &Persona) -> ToolSpec {
        static SCHEMAS: Mutex<BTreeMap<&str, Arc<Value>>> = Mutex::new(BTreeMap::new());
        let derive = || Arc::new(schema::<T::Arguments>());
        ToolSpec {
            name: T::NAME,
            description: persona.text(&format!("tools/{}", T::NAME)).to_owned(),
            parameters: Arc::clone(SCHEMAS.lock().entry(T::NAME).or_insert_with(derive)),
        }
    }

    fn call<'a>(
        &self,
        context: &'a Context,
        persona: &'a Persona,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<Presented, ToolError>> {
        let json = match arguments.trim() {
            "" | "null" => "{}",
            json => json,
        };
        let parsed = serde_json::from_str(json).map_err(|error| {
            let error = crate::base::text::shorten(&error.to_string(), 200);
            ToolError::refused(format!(
                "the arguments do not fit the tool's schema ({error})"
            ))
        });
        let scope = context
            .exchange
            .map(|it| WriteScope::new(it, context.caller, self.digest(json)));
        Box::pin(async move {
            let store = &context.services.store;
            if let Some(WriteScope { exchange, call, .. }) = scope
                && matches!(T::KIND, Kind::Write { .. })
                && store
                    .read(move |db| writes::of_exchange(db, exchange))
                    .await?
                    .iter()
                    .any(|it| it.call == Some(call) && it.is_whole())
            {
                return Ok(Presented {
                    for_model: "An earlier call did exactly this, so it was not done twice."
                        .to_owned(),
                    ..Presented::default()
                });
            }
            let output = invoke_as_written::<T>(context, json.to_owned(), parsed, scope).await?;
            let presented = T::present(output, persona);
            if let Some((scope, change)) = scope.zip(presented.change.clone()) {
                store.write_when_possible(Weight::Routine, move |tx| {
                    scope.note(tx, Written::Change(change.clone()))
                });
            }
            Ok(presented)
        })
    }
}

/// Finds a tool whether or not it was offered.
pub fn find(name: &str) -> Option<&'static dyn AnyTool> {
    TOOLS.iter().copied().find(|tool| tool.name() == name)
}

/// Every tool, and whether a context of this size has room for it.
pub fn all(context_tokens: u32) -> impl Iterator<Item = (&'static dyn AnyTool, bool)> {
    let has_room = context_tokens >= ROOM_FOR_ALL_TOOLS;
    TOOLS
        .iter()
        .map(move |&tool| (tool, has_room || tool.is_core()))
}

/// In the plain subset of JSON Schema that every provider takes: no `$schema`, title or type lists.
fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let derived = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    let mut properties = derived["properties"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        property.shift_remove("format");
        if let Some(first) = property.get("type").and_then(|types| types.get(0)).cloned() {
            property.insert("type".to_owned(), first);
        }
    }
    let mut schema = json!({ "type": "object", "properties": properties });
    // Models keep to a list of arguments, and saying so for every tool would cost 200 tokens.
    if properties.is_empty() {
        schema["additionalProperties"] = false.into();
    }
    if let Some(required) = derived.get("required") {
        schema["required"] = required.clone();
    }
    schema
}
