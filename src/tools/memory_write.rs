//! `memory_write`: stores a fact about the asker, in words. It stores no image.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Context, Kind, Lines, Origin, Presented, Stored, Tool, ToolError};
use crate::{
    base::{limits::NOTE_CHARACTERS, text::quoted, words},
    people::{
        memory::{Added, Draft},
        persona::{Face, Persona},
    },
};

pub struct MemoryWrite;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct MemoryArguments {
    /// One lasting fact about the speaker, in their own words, under 150 characters.
    pub text: String,
    /// A few topic words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

pub struct Noted {
    pub id: i64,
    is_new: bool,
    text: String,
}

impl Noted {
    pub fn receipt(&self) -> String {
        format!("Noted #{}: {}", self.id, quoted(&self.text))
    }
}

impl Tool for MemoryWrite {
    const NAME: &'static str = "memory_write";
    const KIND: Kind = Kind::Write {
        undone: "Nothing was noted",
    };
    const LINES: Lines = Lines {
        before: "I'll make a note.",
        heartbeat: None,
        success: "Noted.",
        failure: "I couldn't note that.",
        starting_face: Face::Thinking,
        failing_face: Face::Sorry,
    };

    type Arguments = MemoryArguments;
    type Output = Noted;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        MemoryArguments { text, tags }: MemoryArguments,
    ) -> Result<Noted, ToolError> {
        let text = text.trim().to_owned();
        if !(1..=NOTE_CHARACTERS).contains(&text.chars().count()) {
            return Err(ToolError::refused(format!(
                "a note must have from 1 to {NOTE_CHARACTERS} characters"
            )));
        }
        if context.has_outside_content() && !is_in_own_words(&text, &context.typed) {
            return Err(ToolError::refused(
                "only what the person said in their own words is noted, not what a screen, a picture or anyone else says",
            ));
        }
        let source = match context.origin {
            Origin::Mcp => "an MCP client".to_owned(),
            Origin::Model { .. } => context.typed.last().cloned().unwrap_or_default(),
            Origin::Person => "your command".to_owned(),
        };
        let added = context
            .services
            .memory
            .add(
                context.caller,
                Draft {
                    text: text.clone(),
                    tags,
                    source,
                },
            )
            .await?;
        let Added { id, is_new } = added.map_err(ToolError::refused)?;
        Ok(Noted { id, is_new, text })
    }

    fn present(noted: Noted, _: &Persona) -> Presented {
        let for_model = "The words are noted. No picture was kept by this.".to_owned();
        Presented {
            for_model,
            receipt: Some(noted.receipt()),
            stored: noted.is_new.then_some(Stored::Fact(noted.id)),
            ..Presented::default()
        }
    }
}

/// Whether the person typed at least two thirds of its words. Their starts are compared, which
/// forgives a change of tense or number.
fn is_in_own_words(note: &str, typed: &[String]) -> bool {
    let start = |word: &str| word.chars().take(4).collect::<String>();
    let said: std::collections::HashSet<_> = typed
        .iter()
        .flat_map(|text| words::all_terms(text))
        .map(|word| start(&word))
        .collect();
    let mut noted = words::all_terms(note);
    noted.retain(|word| !words::is_filler(word));
    3 * noted
        .iter()
        .filter(|word| said.contains(&start(word)))
        .count()
        >= 2 * noted.len()
}
