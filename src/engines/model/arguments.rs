//! Mends a tool call's arguments where a small model or its server has encoded them twice.

use serde_json::Value;

use super::ToolSpec;

/// The arguments as a plain JSON object. Those that need no mending, or are beyond it, stay byte for
/// byte as they were written.
pub(super) fn mended(written: &str, tool: Option<&ToolSpec>) -> String {
    let Ok(given) = serde_json::from_str::<Value>(written) else {
        return written.to_owned();
    };
    let type_of = |name: &str| tool?.parameters["properties"][name]["type"].as_str();
    let mut arguments = decoded(&given);
    if let Some(inner) = arguments.get("arguments").map(decoded)
        && arguments.as_object().is_some_and(|all| all.len() == 1)
        && type_of("arguments").is_none()
    {
        arguments = inner;
    }
    let Some(fields) = arguments.as_object_mut() else {
        return written.to_owned();
    };
    for (name, value) in fields {
        match (type_of(name), value.as_str()) {
            (None | Some("string"), _) | (_, None) => {}
            // Templates that are written in Python print "True".
            (Some("boolean"), Some(word)) => *value = decoded(&word.to_lowercase().into()),
            _ => *value = decoded(value),
        }
    }
    match arguments == given {
        true => written.to_owned(),
        false => arguments.to_string(),
    }
}

/// What a string of JSON stands for, however often it was encoded.
fn decoded(value: &Value) -> Value {
    match value.as_str().map(serde_json::from_str::<Value>) {
        Some(Ok(inner)) => decoded(&inner),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_schema_wants_as_no_string_is_decoded() {
        let types = json!({ "q": { "type": "string" }, "tags": { "type": "array" }, "all": { "type": "boolean" } });
        let tool = ToolSpec {
            name: "find",
            description: String::new(),
            parameters: json!({ "properties": types }).into(),
        };
        for (written, meant) in [
            (r#""{\"q\":\"7\"}""#, r#"{"q":"7"}"#),
            (r#"{"arguments":"{\"q\":\"7\"}"}"#, r#"{"q":"7"}"#),
            (
                r#"{"tags":"[\"a\"]","all":"True"}"#,
                r#"{"tags":["a"],"all":true}"#,
            ),
            (r#"{ "q": "[1]" }"#, r#"{ "q": "[1]" }"#),
            (r#""cats""#, r#""cats""#),
            ("{oops", "{oops"),
        ] {
            assert_eq!(mended(written, Some(&tool)), meant);
        }
    }
}
