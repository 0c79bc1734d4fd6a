//! `search_conversations`: the asker's earlier turns, as far as their memory is in view from here.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        fence,
        text::{counted, local_time_in, one_line},
        words::folding::spellings,
        words::written as words_in,
    },
    people::{
        memory::{EarlierTurn, EarlierTurns, search_terms},
        persona::{Face, Persona},
    },
    sight::keepsakes::Period,
    tools::{Call, Context, Exposure, Kind, Lines, Presented, Tool, ToolError},
};

const MOST_TERMS: usize = 32;
const EXCERPT_CHARACTERS: usize = 500;
/// The start of a word, which its other forms share.
const ROOT_CHARACTERS: usize = 5;

pub struct SearchConversations;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    query: Option<String>,
    from: Option<String>,
    to: Option<String>,
}

impl Tool for SearchConversations {
    const NAME: &'static str = "search_conversations";
    const KIND: Kind = Kind::Read {
        status: "looking back through our conversations…",
    };
    const LINES: Lines = Lines {
        before: "Let me look back.",
        heartbeat: None,
        success: "Here it is.",
        failure: "I can't find that.",
        starting_face: Face::Thinking,
        failing_face: Face::Puzzled,
    };
    const IS_CORE: bool = false;

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        Arguments { query, from, to }: Arguments,
    ) -> Result<Presented, ToolError> {
        let (memory, caller) = (&context.services.memory, context.caller);
        if memory.state(caller).await?.is_paused {
            return Err(ToolError::refused(
                "their memory is paused; /memory resumes it",
            ));
        }
        let terms = search_terms(&query.unwrap_or_default());
        if terms.len() > MOST_TERMS {
            return Err(ToolError::refused(format!(
                "the query has over {MOST_TERMS} words; give a few"
            )));
        }
        let zone = context.zone().await?;
        let period = Period::parse(&zone, from.as_deref(), to.as_deref());
        let period = period.map_err(ToolError::refused)?;
        let seconds = period.map_or(i64::MIN..i64::MAX, |period| period.seconds());
        let limit = if context.model_has_room() { 8 } else { 4 };
        let found = memory.search_turns(caller, terms.clone(), seconds, limit);
        let EarlierTurns { best, matching } = found.await?;
        if best.is_empty() {
            let days = context.services.settings().await?.history_days;
            return Err(ToolError::NotFound(format!(
                "no turn of theirs that may be used here matches; try other words. Turns are kept for {}",
                counted(days as usize, "day")
            )));
        }
        let turns = Vec::from_iter(best.iter().map(|turn| written(turn, &zone, &terms)));
        let mut result = fence::untrusted("earlier turns with the speaker", &turns.join("\n\n"));
        result += "\nThe best come first, and … marks a cut.";
        if matching > best.len() {
            let read = format!("{} of {matching} earlier turns", best.len());
            result += &format!(" These are {read} that match; other words or dates find the rest.");
            context.add_caveat(format!("I read {read} that match."));
        }
        Ok(Presented {
            for_model: result,
            exposure: caller
                .owner_in_private()
                .map_or(Exposure::NONE, |_| Exposure::PRIVATE_RETOLD),
            ..Presented::default()
        })
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

fn written(turn: &EarlierTurn, zone: &TimeZone, terms: &[String]) -> String {
    let typed = match turn.typed.as_str() {
        "" => "(no words)".to_owned(),
        typed => excerpt(typed, terms),
    };
    let time = local_time_in(turn.at, zone);
    let answer = excerpt(&turn.answer, terms);
    format!("{time}\nThey: {typed}\nYou: {answer}")
}

/// The part of a long text where the most terms stand together.
fn excerpt(text: &str, terms: &[String]) -> String {
    let text = Vec::from_iter(one_line(text).chars());
    let root = |spelling: String| String::from_iter(spelling.chars().take(ROOT_CHARACTERS));
    let roots = Vec::from_iter(terms.iter().flat_map(|term| spellings(term)).map(root));
    let last_start = text.len().saturating_sub(EXCERPT_CHARACTERS);
    let part = |start: usize| String::from_iter(text[start..].iter().take(EXCERPT_CHARACTERS));
    let missing = |&start: &usize| {
        let part = Vec::from_iter(words_in(&part(start)).flat_map(spellings)).join(" ");
        roots.iter().filter(|root| !part.contains(*root)).count()
    };
    let starts = (0..last_start).step_by(EXCERPT_CHARACTERS / 2);
    let start = starts.chain([last_start]).min_by_key(missing).unwrap_or(0);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &part(start), mark(start < last_start)].concat()
}
