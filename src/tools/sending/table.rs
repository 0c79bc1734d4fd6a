//! Rows as a CSV that Excel opens with a double click. Text stays text, and no cell is a formula.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::base::text::regex;

/// Where these are spoken, Excel has a decimal comma and so expects a semicolon between cells.
const DECIMAL_COMMA_LANGUAGES: &str =
    "bg ca cs da de el es et fi fr hr hu id is it lt lv nb nl nn pl pt ro ru sk sl sr sv tr uk vi";

static DECIMAL: LazyLock<Regex> = LazyLock::new(|| regex(r"^-?\d+\.\d+$"));
static NEGATIVE_AMOUNT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^-[$€£¥]?[.,]?\d[\d.,]* ?[%$€£¥]?$"));
/// Excel would drop the leading zeros or the last digits of these, or make a date or a power of them.
static CONVERTED: LazyLock<Regex> = LazyLock::new(|| {
    let months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
    regex(&format!(
        r"(?i)^(?:0\d+|\d{{12,}}|\d+e\d+|\d+[-/]\d+|\d\d?[-/]\d\d?[-/]\d+|(?:{months})[a-z]*-?\d+)$"
    ))
});
/// A program that expects another separator starts a new cell at each of these marks.
static INNER_FORMULA: LazyLock<Regex> = LazyLock::new(|| regex(r#"([,;\t\r\n]"*)([-=+@])"#));

/// How a spreadsheet program expects cells and numbers to be written.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Commas,
    Semicolons,
    SemicolonsAndDecimalCommas,
}

impl Dialect {
    /// `locale` is such as `de_DE.UTF-8` or `de-CH`.
    pub fn of(locale: &str) -> Self {
        let mut parts = locale.split(['_', '-', '.', '@']);
        let (language, region) = (parts.next().unwrap_or_default(), parts.next());
        match region {
            _ if !DECIMAL_COMMA_LANGUAGES.split(' ').any(|it| it == language) => Self::Commas,
            Some("MX" | "US" | "PR" | "DO" | "GT" | "HN" | "NI" | "PA" | "SV") => Self::Commas,
            Some("CH" | "LI") => Self::Semicolons,
            _ => Self::SemicolonsAndDecimalCommas,
        }
    }
}

/// It starts with a byte order mark, without which Excel does not read UTF-8.
pub fn csv(rows: &[Vec<Value>], dialect: Dialect) -> String {
    let separator = if dialect == Dialect::Commas { "," } else { ";" };
    let field = |value: &Value| match cell(value, dialect) {
        cell if cell.contains(separator) || cell.contains(['"', ';', '\t', '\r', '\n']) => {
            format!("\"{}\"", cell.replace('"', "\"\""))
        }
        cell => cell,
    };
    let line = |row: &Vec<Value>| Vec::from_iter(row.iter().map(field)).join(separator) + "\r\n";
    format!("\u{feff}{}", String::from_iter(rows.iter().map(line)))
}

/// The schema asks for strings, so a string that is a number counts as one.
fn cell(value: &Value, dialect: Dialect) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace(|c: char| c.is_control() && !c.is_whitespace(), ""),
        other => other.to_string(),
    };
    let number = text.trim().replacen('−', "-", 1);
    if DECIMAL.is_match(&number) && dialect == Dialect::SemicolonsAndDecimalCommas {
        return number.replace('.', ",");
    }
    if value.is_number() || NEGATIVE_AMOUNT.is_match(&number) {
        return number;
    }
    let text = INNER_FORMULA.replace_all(&text, "$1 $2");
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
    if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
        format!("'{text}")
    } else if CONVERTED.is_match(&number) {
        // A tab does not show, and keeps Excel from converting the cell.
        format!("{text}\t")
    } else {
        text.into_owned()
    }
}
