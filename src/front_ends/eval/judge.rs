//! Has a model score a turn. It gets the same four things in every condition, and is never told
//! which that was: the photo, the person's true memory, the lookups and the answer.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Attempt, Party, cost::Spent, turn::Turn};
use crate::{
    base::{fence, text::paragraphs},
    engines::{
        model::{ModelReply, Part},
        picture::Picture,
    },
    people::memory::Block,
};

pub const PROMPT: &str = "eval/judge";

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub reason: String,
    /// From 1 to 5, for each lookup.
    pub relevance: Vec<f64>,
    /// From 0 to 1.
    pub utility: f64,
    pub spent: Spent,
}

/// All that the judge reads, apart from its instructions.
pub fn question(person: &Block, turn: &Turn) -> String {
    let lookups = turn.lookups.iter().zip(1..);
    let lookups = lookups.map(|(it, number)| format!("{number}. {}: {}", it.tool, it.query));
    let cards = turn.cards.iter().map(|card| {
        let facts = card.facts.iter();
        let facts = facts.map(|(name, value)| format!("; {name}: {value}"));
        format!("Card: {}{}", card.title, facts.collect::<String>())
    });
    let answer = paragraphs([turn.answer.clone()].into_iter().chain(cards));
    paragraphs([
        fence::untrusted("the person", &json!(person).to_string()),
        fence::untrusted("the lookups", &lookups.collect::<Vec<_>>().join("\n")),
        fence::untrusted("the answer", &answer),
        format!("Lookups to score: {}.", turn.lookups.len()),
    ])
}

pub async fn ask(
    judge: &Party,
    instructions: &str,
    photo: &Picture,
    person: &Block,
    turn: &Turn,
) -> Attempt<Verdict> {
    let parts = vec![
        Part::Image(photo.previews(false)[0].for_model()),
        Part::Text(question(person, turn)),
    ];
    let asked = judge.ask_for(instructions, parts, |reply| read(reply, turn.lookups.len()));
    let ((reason, relevance, utility), spent) = asked.await?;
    Ok(Verdict {
        reason,
        relevance,
        utility,
        spent,
    })
}

/// A score that is missing or off its scale is never mended: that would be a guess.
fn read(reply: &ModelReply, lookups: usize) -> Result<(String, Vec<f64>, f64), String> {
    let scores: Value = reply.json().ok_or("it holds no JSON object")?;
    let within = |score: &Value, least: f64, most: f64| {
        let number = score.as_f64().or_else(|| score.as_str()?.parse().ok());
        number.filter(|number| (least..=most).contains(number))
    };
    let listed = scores["relevance"].as_array().into_iter().flatten();
    let relevance: Option<Vec<_>> = listed.map(|score| within(score, 1.0, 5.0)).collect();
    let relevance = relevance
        .filter(|scores| scores.len() == lookups)
        .ok_or("\"relevance\" must list one score from 1 to 5 for each lookup")?;
    let utility =
        within(&scores["utility"], 0.0, 1.0).ok_or("\"utility\" must be a number from 0 to 1")?;
    let reason = scores["reason"].as_str().unwrap_or_default();
    Ok((reason.to_owned(), relevance, utility))
}
