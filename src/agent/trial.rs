//! What `magpie eval` changes about a turn, and what it is told of one.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::Regex;

use crate::{engines::model::Usage, tools::Cited};

/// The whole sentence, however the owner has worded it.
static TRUST_RULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b[A-Z][^.]*structured\s+fields[^.]*\. ?").expect("a valid regex")
});

/// The default changes nothing.
#[derive(Clone, Default)]
pub struct Trial {
    /// Gathered beforehand, so that several turns on one picture get the same.
    pub visual_context: Option<String>,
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

/// What it took to reach an answer.
#[derive(Clone, Default)]
pub struct Trace {
    /// Replies from the model.
    pub rounds: u32,
    pub usage: Usage,
    /// As the model read them.
    pub tool_results: Vec<String>,
}

impl Trial {
    pub(super) fn lacks(&self, part: LeftOut) -> bool {
        self.left_out == Some(part)
    }

    pub(super) fn fixed_query(&self) -> Option<&str> {
        match &self.left_out {
            Some(LeftOut::ToolLoop { query }) => Some(query),
            _ => None,
        }
    }

    pub(super) fn rules<'a>(&self, rules: &'a str) -> Cow<'a, str> {
        match self.lacks(LeftOut::StructuredTrust) {
            true => TRUST_RULE.replace_all(rules, ""),
            false => rules.into(),
        }
    }
}

pub(super) fn joined_snippets(results: &[Cited]) -> String {
    let lines = results
        .iter()
        .map(|Cited { finding, .. }| match finding.snippet.as_str() {
            "" => finding.title.clone(),
            snippet => format!("{}: {snippet}", finding.title),
        });
    lines.collect::<Vec<_>>().join("\n")
}
