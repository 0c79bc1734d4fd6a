//! A tool's schema in the form that one model takes.

use serde_json::{Value, json};

use super::Dialect;
use crate::engines::model::{ToolSpec, provider::GEMINI};

/// Gemini reads a subset of OpenAPI's schema, and rejects a request with any other keyword.
const GEMINIS_KEYWORDS: &[&str] = &[
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
];

pub(super) fn schema(tool: &ToolSpec, dialect: &Dialect) -> Value {
    let mut fields = tool.parameters.as_object().cloned().unwrap_or_default();
    fields.entry("type").or_insert("object".into());
    // OpenAI wants `properties` even when there are none.
    fields.entry("properties").or_insert(json!({}));
    let mut schema = fields.into();
    if dialect.provider == Some(&GEMINI) || dialect.is_of_family("gemini") {
        keep_what_gemini_reads(&mut schema);
    }
    schema
}

fn keep_what_gemini_reads(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else {
        return;
    };
    fields.retain(|keyword, _| GEMINIS_KEYWORDS.contains(&keyword.as_str()));
    for (keyword, value) in fields {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(keep_what_gemini_reads),
            ("items", item) => keep_what_gemini_reads(item),
            ("enum", Value::Array(choices)) => choices.retain(Value::is_string),
            _ => {}
        }
    }
}
