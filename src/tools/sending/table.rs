//! Rows as a CSV that Excel opens with a double click. Text stays text, and no cell is a formula.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::base::text::regex;

/// Where these are spoken, Excel has a decimal comma and so expects a semicolon between cells.
const DECIMAL_COMMA_LANGUAGES: &str =
    "bg ca cs da de el es et fi fr hr hu id is it lt lv nb nl nn pl pt ro ru sk sl sr sv tr uk vi";

/// A number's digits and marks, between its sign and its unit.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(-?[$€£¥]?|[$€£¥] )(\d[\d.,]*\d)( ?[%$€£¥]?)$"));
static WITH_A_POINT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?$"));
static WITH_A_COMMA: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?$"));
static NEGATIVE_AMOUNT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^-[$€£¥]?[.,]?\d[\d.,]* ?[%$€£¥]?$"));
/// Excel would drop the leading zeros or the last digits of these, or make a date or a power of them.
static CONVERTED: LazyLock<Regex> = LazyLock::new(|| {
    let months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
    regex(&format!(
        r"(?i)^(?:0\d+|\d{{12,}}|\d+e\d+|\d+[-/]\d+|\d\d?[-/]\d\d?[-/]\d+|\d\d?\.\d\d?\.\d|(?:{months})[a-z]*-?\d+)$"
    ))
});
/// A program that expects another separator starts a new cell at each of these marks.
static INNER_FORMULA: LazyLock<Regex> = LazyLock::new(|| regex(r#"([,;\t\r\n]"*)([-=+@])"#));

/// How a spreadsheet program expects cells and numbers to be written.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Commas,
    Semicolons,
    SemicolonsAndDecimalCommas,
}

/// The decimal mark of the model's numbers, which it writes as the person's language does.
#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Point,
    Comma,
}

impl Dialect {
    /// `locale` is such as `de_DE.UTF-8` or `de-CH`. A server's `C` names no language.
    fn of(locale: &str) -> Option<Self> {
        let mut parts = locale.split(['_', '-', '.', '@']);
        let (language, region) = (parts.next().unwrap_or_default(), parts.next());
        Some(match region {
            _ if ["", "C", "POSIX"].contains(&language) => return None,
            _ if !DECIMAL_COMMA_LANGUAGES.split(' ').any(|it| it == language) => Self::Commas,
            Some("MX" | "US" | "PR" | "DO" | "GT" | "HN" | "NI" | "PA" | "SV") => Self::Commas,
            Some("CH" | "LI") => Self::Semicolons,
            _ => Self::SemicolonsAndDecimalCommas,
        })
    }
}

impl Notation {
    /// By the first cell that reads only one way. "1.250" reads both ways, and "1,2" may be a list.
    fn of<'a>(mut cells: impl Iterator<Item = &'a Value>) -> Option<Self> {
        cells.find_map(|value| {
            let Value::String(text) = value else {
                return value.is_f64().then_some(Self::Point);
            };
            let text = text.trim().replacen('−', "-", 1);
            let digits = &NUMBER.captures(&text)?[2];
            let (_, last) = digits.rsplit_once(['.', ','])?;
            match (WITH_A_POINT.is_match(digits), WITH_A_COMMA.is_match(digits)) {
                (true, false) if digits.contains('.') => Some(Self::Point),
                (false, true) if last.len() == 2 => Some(Self::Comma),
                _ => None,
            }
        })
    }

    /// A number in this notation, with the dialect's decimal mark and no mark between thousands.
    fn rewrite(self, number: &str, dialect: Dialect) -> Option<String> {
        let (form, thousands, decimal) = match self {
            Self::Point => (&WITH_A_POINT, ',', '.'),
            Self::Comma => (&WITH_A_COMMA, '.', ','),
        };
        let mark = match dialect {
            Dialect::SemicolonsAndDecimalCommas => ",",
            Dialect::Commas | Dialect::Semicolons => ".",
        };
        let parts = NUMBER.captures(number)?;
        (parts[2].contains(['.', ',']) && form.is_match(&parts[2])).then(|| {
            let digits = parts[2].replace(thousands, "").replace(decimal, mark);
            format!("{}{digits}{}", &parts[1], &parts[3])
        })
    }
}

/// It starts with a byte order mark, without which Excel does not read UTF-8.
pub fn csv(rows: &[Vec<Value>], locale: &str) -> String {
    let usual = Notation::of(rows.iter().flatten());
    let dialect = Dialect::of(locale).unwrap_or(match usual {
        Some(Notation::Comma) => Dialect::SemicolonsAndDecimalCommas,
        _ => Dialect::Commas,
    });
    let columns = 0..rows.iter().map(Vec::len).max().unwrap_or_default();
    let notation = |at| Notation::of(rows.iter().filter_map(|row| row.get(at))).or(usual);
    let notations = Vec::from_iter(columns.map(|at: usize| notation(at)));
    let separator = if dialect == Dialect::Commas { "," } else { ";" };
    let field =
        |(value, notation): (&Value, &Option<Notation>)| match cell(value, *notation, dialect) {
            cell if cell.contains(separator) || cell.contains(['"', ';', '\t', '\r', '\n']) => {
                format!("\"{}\"", cell.replace('"', "\"\""))
            }
            cell => cell,
        };
    let line = |row: &Vec<Value>| {
        Vec::from_iter(row.iter().zip(&notations).map(field)).join(separator) + "\r\n"
    };
    format!("\u{feff}{}", String::from_iter(rows.iter().map(line)))
}

/// The schema asks for strings, so a string that is a number counts as one. If neither the cell
/// nor its neighbours show its notation, it stays as it was written.
fn cell(value: &Value, neighbours: Option<Notation>, dialect: Dialect) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace(|c: char| c.is_control() && !c.is_whitespace(), ""),
        other => other.to_string(),
    };
    let number = text.trim().replacen('−', "-", 1);
    let notation = Notation::of([value].into_iter()).or(neighbours);
    if let Some(number) = notation.and_then(|it| it.rewrite(&number, dialect)) {
        return number;
    }
    // A lone dash stands for an empty cell, and is no formula.
    if value.is_number() || number == "-" || NEGATIVE_AMOUNT.is_match(&number) {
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
