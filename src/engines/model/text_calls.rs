//! Tool calls that a server left in a reply's text, because its template does not fit the model.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Deserializer, Map, Value};

use super::{CallInText, Message, ModelRequest, Part, ToolSpec, think_tags};
use crate::base::text::regex;

pub const TEMPLATE_FIX: &str = "The server's tool template is at fault: update the server, give it the model's own chat template (for llama.cpp, --jinja), or choose another model.";

/// What the families of models open a call with.
const MARKS: [&str; 7] = [
    "<tool_call>",
    "<function_calls>",
    "<function=",
    "<invoke name=",
    "<|python_tag|>",
    "<|tool_call",
    "[TOOL_CALLS]",
];

const BROKEN: CallInText = CallInText::Left("it could not be read");
const NOT_OFFERED: CallInText = CallInText::Left("that tool was not on offer");
const QUOTED: CallInText =
    CallInText::Left("it only repeats one in the text that the model was given");

pub(super) struct Found {
    /// The reply without its calls.
    pub(super) text: String,
    /// Names and arguments. It is empty unless they are taken.
    pub(super) calls: Vec<Call>,
    pub(super) fate: CallInText,
}

type Call = (String, Value);

/// `raw` is a finished reply that made no call in the proper way.
pub(super) fn find(raw: &str, request: ModelRequest) -> Option<Found> {
    let text = think_tags::with_tool_calls(raw);
    let is_offered = |(name, _): &Call| request.tools.iter().any(|tool| tool.name == name);
    let (start, end, calls) = match first_mark(&text) {
        Some(start) => {
            let (length, calls) = marked_calls(&text[start..]);
            (start, start + length, calls)
        }
        // With no tools, JSON is what was asked for.
        None if request.tools.is_empty() => return None,
        None if is_in_python_form(&text, request.tools) => (0, text.len(), Vec::new()),
        None => {
            let (start, calls) = trailing_json(&text)?;
            // Other JSON with a name and arguments may be an example that someone asked for.
            if !calls.iter().any(is_offered) && !text.starts_with(['{', '[']) {
                return None;
            }
            (start, text.len(), calls)
        }
    };
    let fate = if calls.is_empty() {
        BROKEN
    } else if calls.iter().any(|call| is_quoted(call, request)) {
        QUOTED
    } else if !request.may_call_tools || !calls.iter().all(is_offered) {
        NOT_OFFERED
    } else {
        CallInText::Taken
    };
    let words = match fate {
        QUOTED => text.clone(),
        _ => format!("{} {}", text[..start].trim_end(), text[end..].trim_start()),
    };
    Some(Found {
        text: think_tags::visible(&words),
        calls: if fate == CallInText::Taken {
            calls
        } else {
            Vec::new()
        },
        fate,
    })
}

/// The part of a text that is still arriving which comes before anything that may be a call.
pub(super) fn before_any_call<'a>(text: &'a str, tools: &[ToolSpec]) -> &'a str {
    let opens_call = |&(at, _): &(usize, &str)| {
        let rest = &text[at..];
        let agrees =
            |start: &str, whole: &str| start.starts_with(whole) || whole.starts_with(start);
        if rest.starts_with('{') {
            let start: String = rest
                .chars()
                .take(80)
                .filter(|c| !c.is_whitespace())
                .collect();
            let name = start.strip_prefix(r#"{"name":""#);
            return r#"{"name":""#.starts_with(&start)
                || name.is_some_and(|name| tools.iter().any(|tool| agrees(name, tool.name)));
        }
        !is_in_backticks(text, at) && MARKS.iter().any(|mark| agrees(rest, mark))
    };
    let start = text.match_indices(['<', '[', '{']).find(opens_call);
    start.map_or(text, |(at, _)| text[..at].trim_end())
}

/// Whether the whole text is such as `[look(at="a cat")]`. That form is explained, and not read.
fn is_in_python_form(text: &str, tools: &[ToolSpec]) -> bool {
    let call = text
        .trim()
        .strip_prefix('[')
        .and_then(|it| it.strip_suffix(")]"));
    let name = call.and_then(|it| it.split_once('('));
    name.is_some_and(|(name, _)| tools.iter().any(|tool| tool.name == name))
}

fn first_mark(text: &str) -> Option<usize> {
    let marks = MARKS.iter().flat_map(|mark| text.match_indices(mark));
    marks
        .map(|(at, _)| at)
        .filter(|&at| !is_in_backticks(text, at))
        .min()
}

/// Such a mark is being talked about.
fn is_in_backticks(text: &str, at: usize) -> bool {
    text[..at].ends_with('`') && !text[..at].ends_with("```")
}

/// The calls in a text that starts with a mark, and how much of it they take. There are none if any
/// of them is broken, and then they take all of it.
fn marked_calls(text: &str) -> (usize, Vec<Call>) {
    static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:[\s;]|</?(?:tool_call|function_calls)>|<\|(?:python_tag|eom_id|/?tool_calls?\w*)\|>|\[TOOL_CALLS\])+",
        )
    });
    let (mut rest, mut calls) = (text, Vec::new());
    loop {
        let wrapper = WRAPPER.find(rest).map_or("", |it| it.as_str());
        rest = &rest[wrapper.len()..];
        if let Some((more, length)) = json_calls(rest).or_else(|| named_call(rest)) {
            calls.extend(more);
            rest = &rest[length..];
            continue;
        }
        let has_opened_another = MARKS.iter().any(|mark| wrapper.trim_end().ends_with(mark));
        if calls.is_empty() || has_opened_another {
            return (text.len(), Vec::new());
        }
        let Some(next) = first_mark(rest) else {
            return (text.len() - rest.len(), calls);
        };
        if next == 0 {
            return (text.len(), Vec::new());
        }
        rest = &rest[next..];
    }
}

/// Calls with no mark count only at the very end, bare or as a code block, and from a line's start.
fn trailing_json(text: &str) -> Option<(usize, Vec<Call>)> {
    /// Each try may read to the end of the text.
    const MOST_TRIES: usize = 32;
    let body = text.strip_suffix("```").unwrap_or(text).trim_end();
    if !body.ends_with(['}', ']']) {
        return None;
    }
    let starts = body.match_indices(['{', '[']).map(|(at, _)| at);
    let starts = starts.filter(|&at| {
        let before = body[..at].trim_end_matches(' ');
        before.is_empty() || before.ends_with(['\n', '.', '!', ':', ']'])
    });
    starts.take(MOST_TRIES).find_map(|start| {
        let (mut rest, mut calls) = (&body[start..], Vec::new());
        while !rest.is_empty() {
            let (more, length) = json_calls(rest)?;
            calls.extend(more);
            rest = rest[length..].trim_start_matches([' ', '\n', ';']);
        }
        let before = body[..start].trim_end();
        let fence = before
            .strip_suffix("json")
            .unwrap_or(before)
            .strip_suffix("```");
        Some((fence.map_or(start, str::len), calls))
    })
}

/// The JSON value at the start of a text, and its length.
fn leading_json(text: &str) -> Option<(Value, usize)> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    Some((value, values.byte_offset()))
}

/// `{"name": …, "arguments": …}`, or a list of those.
fn json_calls(text: &str) -> Option<(Vec<Call>, usize)> {
    let (value, length) = leading_json(text)?;
    let call = |value: &Value| {
        let call = value.get("function").unwrap_or(value);
        let arguments = call.get("arguments").or(call.get("parameters"))?;
        // A tool's definition has parameters too.
        let is_definition = call.get("description").is_some();
        let name = call["name"].as_str().filter(|_| !is_definition)?;
        Some((name.to_owned(), arguments.clone()))
    };
    let calls = match value.as_array() {
        Some(list) => list.iter().map(call).collect::<Option<Vec<_>>>()?,
        None => vec![call(&value)?],
    };
    (!calls.is_empty()).then_some((calls, length))
}

/// A name, and then its arguments as JSON or as a tag each.
fn named_call(text: &str) -> Option<(Vec<Call>, usize)> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"^(?:<function=([\w.-]+)>|<invoke name="([\w.-]+)">|([\w.-]+)(?:\[ARGS\])?)\s*"#)
    });
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?s)^\s*(?:<parameter(?:=| name=")(\w+)"?>|<arg_key>(\w+)</arg_key>\s*<arg_value>)(.*?)</(?:parameter|arg_value)>"#,
        )
    });
    static CLOSING: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^\s*</(?:function|invoke|tool_call)>"));
    let opening = NAME.captures(text)?;
    let name = opening.iter().skip(1).flatten().next()?.as_str().to_owned();
    let mut length = opening[0].len();
    let json = leading_json(&text[length..]).filter(|(value, _)| value.is_object());
    let is_whole = json.is_some();
    let (mut arguments, json_length) = json.unwrap_or((Map::new().into(), 0));
    length += json_length;
    while let Some(argument) = ARGUMENT.captures(&text[length..]) {
        let key = argument.get(1).or(argument.get(2))?.as_str();
        arguments[key] = argument[3].trim().into();
        length += argument[0].len();
    }
    match CLOSING.find(&text[length..]) {
        Some(closing) => length += closing.end(),
        None if is_whole => {}
        None => return None,
    }
    Some((vec![(name, arguments)], length))
}

/// Whether a message, a file or a result spells this call out, in any of the forms above.
fn is_quoted((name, arguments): &Call, request: ModelRequest) -> bool {
    let letters = |text: &str| -> String {
        let plain = text.replace("\\n", "").to_lowercase();
        plain.chars().filter(|c| c.is_alphanumeric()).collect()
    };
    let values = arguments.as_object().into_iter().flat_map(Map::values);
    let values: Vec<_> = values.filter_map(Value::as_str).map(letters).collect();
    let spells_it = |text: &str| {
        let mut names = text.match_indices(name.as_str());
        names.any(|(at, _)| text[..at].ends_with(['"', '\'', '“', '=', '>', ']'])) && {
            let text = letters(text);
            values.iter().all(|value| text.contains(value))
        }
    };
    let in_parts = |parts: &[Part]| {
        parts
            .iter()
            .any(|it| matches!(it, Part::Text(text) if spells_it(text)))
    };
    request.messages.iter().any(|message| match message {
        Message::User(parts) => in_parts(parts),
        Message::ToolResults(results) => results
            .iter()
            .any(|result| spells_it(&result.text) || in_parts(&result.attachments)),
        Message::Assistant(text) => spells_it(text),
        Message::Reply(_) => false,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CALL: &str = r#"{"name": "look", "arguments": {"at": "a cat"}}"#;

    fn tools() -> [ToolSpec; 1] {
        [ToolSpec {
            name: "look",
            description: String::new(),
            parameters: json!({}).into(),
        }]
    }

    fn found(reply: &str) -> Option<Found> {
        let request = ModelRequest {
            reply_schema: None,
            system: "",
            messages: &[],
            tools: &tools(),
            may_call_tools: true,
        };
        find(reply, request)
    }

    fn forms() -> [String; 11] {
        [
            format!("<tool_call>\n{CALL}\n</tool_call>"),
            format!("<tool_call>[{CALL}]"),
            format!("[TOOL_CALLS][{CALL}]"),
            format!("<|python_tag|>{}", CALL.replace("arguments", "parameters")),
            r#"[TOOL_CALLS]look[ARGS]{"at": "a cat"}"#.into(),
            r#"<function=look>{"at": "a cat"}</function>"#.into(),
            "<tool_call>\n<function=look>\n<parameter=at>\na cat\n</parameter>\n</function>\n</tool_call>".into(),
            r#"<function_calls><invoke name="look"><parameter name="at">a cat</parameter></invoke></function_calls>"#.into(),
            "<tool_call>look\n<arg_key>at</arg_key><arg_value>a cat</arg_value></tool_call>".into(),
            CALL.into(),
            format!("```json\n{CALL}\n```"),
        ]
    }

    #[test]
    fn a_call_is_read_in_each_familys_form() {
        for form in forms() {
            let found = found(&format!("<think>Hm.</think>Let me look.\n{form}")).expect(&form);
            assert_eq!(
                found.calls,
                [("look".to_owned(), json!({ "at": "a cat" }))],
                "{form}"
            );
            assert_eq!(found.text, "Let me look.");
        }
    }

    #[test]
    fn no_part_of_a_call_shows_while_it_streams_and_no_part_of_one_is_taken() {
        for form in forms().iter().filter(|form| !form.starts_with('`')) {
            let reply = format!("Yes. {form}");
            for end in 4..=reply.len() {
                let shown = think_tags::visible_so_far(&reply[..end]);
                assert_eq!(
                    before_any_call(&shown, &tools()).trim_end(),
                    "Yes.",
                    "{form}"
                );
            }
            let cut = &reply[..reply.find("cat").unwrap()];
            assert!(found(cut).is_none_or(|it| it.fate == BROKEN), "{cut}");
        }
    }

    #[test]
    fn several_calls_are_taken_together_or_not_at_all() {
        let whole = format!("<tool_call>{CALL}</tool_call>");
        assert_eq!(
            found(&format!("{whole}\nAnd:\n{whole}"))
                .unwrap()
                .calls
                .len(),
            2
        );
        let with_a_broken_one = format!("{whole}<tool_call>{{oops</tool_call>");
        assert_eq!(found(&with_a_broken_one).unwrap().fate, BROKEN);
    }

    #[test]
    fn a_call_after_a_colon_is_taken_and_one_in_pythons_form_is_explained() {
        assert_eq!(
            found(&format!("Let me look: {CALL}")).unwrap().calls.len(),
            1
        );
        assert_eq!(found(r#"[look(at="a cat")]"#).unwrap().fate, BROKEN);
    }

    #[test]
    fn reasoning_examples_and_other_json_are_no_calls() {
        for text in [
            format!("<think><tool_call>{CALL}</tool_call></think>No."),
            format!("A call looks like this:\n{CALL}\nThat is all."),
            format!("Send this:\n{}", CALL.replace("look", "get_weather")),
            "Qwen writes `<tool_call>` first.".to_owned(),
            r#"{"name": "Ada", "age": 36}"#.to_owned(),
        ] {
            assert!(found(&text).is_none(), "{text}");
        }
    }
}
