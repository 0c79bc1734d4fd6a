//! Reads Discord's JSON into serenity's models.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::text::quoted;

/// `None`, with a warning that names the event, if the data does not fit the model.
///
/// All models are read from a `Value`, since each other deserializer builds their parsers again.
pub fn parse<T: DeserializeOwned>(event: &str, data: Value) -> Option<T> {
    let warn = |error: &serde_json::Error| {
        let cause = quoted(&error.to_string());
        tracing::warn!("Discord's {event} event could not be parsed and was skipped: {cause}");
    };
    serde_json::from_value(data).inspect_err(warn).ok()
}

/// `None` if the field is missing or does not fit, so that an odd one costs nothing else.
pub fn field<T: DeserializeOwned>(object: &Value, name: &str) -> Option<T> {
    serde_json::from_value(object.get(name)?.clone()).ok()
}
