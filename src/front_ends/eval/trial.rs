//! What a condition changes about a turn.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Map, Value, json};

use crate::{
    agent::{Answer, Hooks, Prompt},
    base::text::{one_line, regex},
    engines::{
        lookup::{Lookups, Topic},
        model::ToolCall,
    },
    tools::Cited,
};

/// The whole sentence, however the owner has worded it.
static TRUST_RULE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b[A-Z][^.]*structured\s+fields[^.]*\. ?"));

#[derive(Clone)]
pub struct Trial {
    /// Gathered beforehand, so that several turns on one picture get the same.
    pub visual_context: String,
    pub left_out: Option<LeftOut>,
}

#[derive(Clone, PartialEq)]
pub enum LeftOut {
    /// This one web search runs instead, and the model is offered no tool.
    ToolLoop { query: String },
    /// Every lookup but `web_search`.
    OtherLookups,
    /// The rule on structured fields, and their place apart from the snippet.
    StructuredTrust,
    /// Her prose and the cards: the answer is the results' snippets.
    Composition,
}

impl Trial {
    pub fn lookups(&self, all: Lookups) -> Lookups {
        match self.left_out {
            Some(LeftOut::OtherLookups) => all.only(Topic::Web),
            _ => all,
        }
    }

    pub fn edit_answer(&self, answer: &mut Answer) {
        if self.left_out == Some(LeftOut::Composition) {
            answer.text = joined_snippets(&answer.trace.findings);
            answer.cards.clear();
        }
    }
}

impl Hooks for Trial {
    fn visual_context(&self) -> Option<String> {
        Some(self.visual_context.clone())
    }

    fn first_call(&self) -> Option<ToolCall> {
        let Some(LeftOut::ToolLoop { query }) = &self.left_out else {
            return None;
        };
        Some(ToolCall {
            id: String::new(),
            name: "web_search".to_owned(),
            arguments: json!({ "query": query }).to_string(),
        })
    }

    fn edit_prompt(&self, prompt: &mut Prompt) {
        match self.left_out {
            Some(LeftOut::ToolLoop { .. }) => {
                prompt.tools.clear();
                prompt.tool_rounds = 0;
            }
            Some(LeftOut::StructuredTrust) => {
                prompt.system = TRUST_RULE.replace_all(&prompt.system, "").into_owned();
            }
            _ => {}
        }
    }

    fn edit_result(&self, result: String) -> String {
        if self.left_out != Some(LeftOut::StructuredTrust) {
            return result;
        }
        let lines = result
            .split('\n')
            .map(|line| flattened(line).unwrap_or_else(|| line.to_owned()));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// A finding's line with its structured fields run into its snippet. `None` for any other line.
fn flattened(line: &str) -> Option<String> {
    let mut finding: Map<String, Value> = serde_json::from_str(line).ok()?;
    let fields = run_together(&finding.shift_remove("structured")?);
    let snippet = finding.get_mut("snippet")?;
    *snippet = one_line(&format!("{} {fields}", snippet.as_str()?)).into();
    Some(Value::from(finding).to_string())
}

/// Fields as a page's prose would give them: "price $5 rating 4.5".
fn run_together(fields: &Value) -> String {
    match fields {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{name} {} ", run_together(value)))
            .collect(),
        Value::String(text) => text.clone(),
        figure => figure.to_string(),
    }
}

fn joined_snippets(results: &[Cited]) -> String {
    let lines = results
        .iter()
        .map(|Cited { finding, .. }| match finding.snippet.as_str() {
            "" => finding.title.clone(),
            snippet => format!("{}: {snippet}", finding.title),
        });
    lines.collect::<Vec<_>>().join("\n")
}
