//! Lenient reading of replies: a missing or odd field costs that field only.

use serde_json::Value;
use url::Url;

/// The longest address that a Discord embed takes.
const MAX_URL_BYTES: usize = 2048;

/// Fields by JSON pointer.
pub trait Fields {
    fn list(&self, at: &str) -> &[Value];
    /// A string that is not blank, or a number as it was written.
    fn field(&self, at: &str) -> Option<String>;

    fn text(&self, at: &str) -> String {
        self.field(at).unwrap_or_default()
    }

    fn number(&self, at: &str) -> Option<f64> {
        self.field(at)?
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite())
    }

    fn count(&self, at: &str) -> Option<u64> {
        self.field(at)?.parse().ok()
    }

    fn link(&self, at: &str) -> Option<Url> {
        web_url(&self.field(at)?)
    }

    /// Those of the named fields that are present.
    fn attributes(&self, names_and_pointers: &[(&str, &str)]) -> Vec<(String, String)> {
        let named = |&(name, at): &(&str, &str)| Some((name.into(), self.field(at)?));
        names_and_pointers.iter().filter_map(named).collect()
    }

    /// One field of each item of a list.
    fn each(&self, list: &str, at: &str) -> Vec<String> {
        self.list(list)
            .iter()
            .filter_map(|item| item.field(at))
            .collect()
    }

    /// Those of the fields that are present, as one text.
    fn joined(&self, pointers: &[&str], separator: &str) -> String {
        let parts: Vec<_> = pointers.iter().filter_map(|at| self.field(at)).collect();
        parts.join(separator)
    }
}

impl Fields for Value {
    fn list(&self, at: &str) -> &[Value] {
        self.pointer(at)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    fn field(&self, at: &str) -> Option<String> {
        match self.pointer(at)? {
            Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }
}

/// An http or https address. One that starts with `//` is taken as https.
pub fn web_url(text: &str) -> Option<Url> {
    let scheme = if text.starts_with("//") { "https:" } else { "" };
    let url = Url::parse(&format!("{scheme}{text}")).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_addresses_are_links() {
        assert_eq!(web_url("//example.com").unwrap().scheme(), "https");
        for other in ["javascript:alert(1)", "data:image/png;base64,AA", "/a", ""] {
            assert_eq!(web_url(other), None);
        }
    }
}
