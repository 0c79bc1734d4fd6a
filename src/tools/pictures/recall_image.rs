//! `recall_image`: finds keepsakes, and shows them to the model and to the person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::nearest;
use crate::{
    base::text::paragraphs,
    engines::inference::Patience,
    people::persona::{Face, Persona},
    sight::keepsakes::{Found, Numbers, Period, Query},
    tools::{Call, Context, Kind, Lines, Origin, Presented, Recalled, Tool, ToolError},
};

pub const NONE_SAVED: &str = "I have no picture saved for that yet.";
const OTHER_DATES: &str =
    "None is from then, but some are from other dates; search again without dates for those.";
const IF_WRONG: &str = "If none of these is what they mean, ask again with nearest: true.";
const ASK_NEAREST: &str =
    "A broad word can miss. To judge the closest pictures yourself, ask again with nearest: true.";
pub const ONLY_HERE: &str = "These are only the pictures that were kept in this channel. For any others, the owner can ask in private.";
pub const MOST_PICTURES: usize = 3;

pub struct RecallImage;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct RecallArguments {
    /// A few words, with no dates.
    pub query: String,
    /// First day, YYYY-MM-DD. Only if they named a time.
    pub from: Option<String>,
    /// Last day.
    pub to: Option<String>,
    /// Find those like the one just shared, with any query or none.
    pub like_shared: Option<bool>,
    pub nearest: Option<bool>,
}

impl RecallArguments {
    async fn period(&self, context: &Context) -> Result<Option<Period>, ToolError> {
        let zone = context.zone().await?;
        Period::parse(&zone, self.from.as_deref(), self.to.as_deref()).map_err(ToolError::refused)
    }
}

impl RecallImage {
    /// The search itself, which `/recall` and `magpie recall` run for more hits than the model
    /// gets.
    pub async fn search(
        context: &Context,
        arguments: RecallArguments,
        limit: usize,
        patience: Patience,
    ) -> Result<Found, ToolError> {
        let like = match (arguments.like_shared, context.shared.first()) {
            (Some(true), None) if arguments.query.trim().is_empty() => {
                return Err(ToolError::refused(
                    "no picture came with this message; attach it, or reply to it",
                ));
            }
            (Some(true), shared) => shared.cloned(),
            _ => None,
        };
        let period = arguments.period(context).await?;
        if arguments.query.trim().is_empty() && like.is_none() {
            let advice = match context.origin {
                _ if period.is_none() => "give a few words for the picture",
                Origin::Model { .. } => {
                    "call list_pictures with those dates for all that are from then, or search for \"pictures\" to show a few"
                }
                Origin::Mcp | Origin::Person => {
                    "search for \"pictures\" to get all that are from those dates"
                }
            };
            return Err(ToolError::refused(format!("the query is empty; {advice}")));
        }
        let query = Query {
            words: arguments.query,
            like,
            period,
            limit,
            wants_guesses: arguments.nearest == Some(true),
        };
        let (keepsakes, caller) = (&context.services.keepsakes, context.caller);
        let mut found = keepsakes
            .search(caller.only_here(), query.clone(), patience)
            .await?;
        if found.hits.is_empty() && caller.may_move() {
            let anywhere = keepsakes.search(caller, query, patience).await?;
            // The guesses stay those of this channel.
            if !anywhere.hits.is_empty() {
                found = anywhere;
            }
        }
        for hit in &found.hits {
            context.caller.may_show(hit.keepsake.audience)?;
        }
        Ok(found)
    }
}

impl Tool for RecallImage {
    const NAME: &'static str = "recall_image";
    const KIND: Kind = Kind::Read {
        status: "finding the picture I kept…",
    };
    const LINES: Lines = Lines {
        before: "Let me look through my pictures.",
        heartbeat: None,
        success: "Found it.",
        failure: "I couldn't find that one.",
        starting_face: Face::Thinking,
        failing_face: Face::Puzzled,
    };

    /// Longer than the others, since it decodes three photos.
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(20);

    type Arguments = RecallArguments;
    type Output = Presented;

    fn is_offered(_: &Context) -> bool {
        true
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        arguments: RecallArguments,
    ) -> Result<Presented, ToolError> {
        let Found {
            hits,
            ranked,
            guesses,
            caveat,
        } = Self::search(context, arguments.clone(), MOST_PICTURES, Patience::Brief).await?;
        if let Some(caveat) = &caveat {
            context.add_caveat(caveat.clone());
        }
        let only_here = context.caller.may_move().then(|| ONLY_HERE.to_owned());
        if arguments.nearest == Some(true) && !guesses.is_empty() {
            let guesses = Vec::from_iter(guesses.into_iter().map(|hit| hit.keepsake));
            let matches = Numbers::of(hits.iter().map(|hit| hit.keepsake.id));
            let matches = (!matches.is_empty()).then(|| {
                format!("The best matches, which a call without nearest gives, are {matches}.")
            });
            let remarks = [matches, only_here, caveat].into_iter().flatten().collect();
            return nearest::present(context, &guesses, &arguments.query, remarks).await;
        }
        if hits.is_empty() {
            // Small models fill in dates that nobody gave.
            let has_dates = arguments.from.is_some() || arguments.to.is_some();
            let other_names = super::when_and_where::place_hint(context, &arguments.query);
            let undated = RecallArguments {
                from: None,
                to: None,
                ..arguments
            };
            let is_elsewhere = has_dates
                && Self::search(context, undated, 1, Patience::Brief)
                    .await
                    .is_ok_and(|found| !found.hits.is_empty());
            let reason = if is_elsewhere {
                OTHER_DATES
            } else {
                NONE_SAVED
            };
            let hint = (!guesses.is_empty()).then(|| ASK_NEAREST.to_owned());
            return Err(ToolError::NotFound(paragraphs(
                [reason.to_owned()]
                    .into_iter()
                    .chain(hint)
                    .chain(other_names)
                    .chain(caveat),
            )));
        }
        let rest = match context.origin {
            Origin::Model { .. } => "For a count or a total, get them all with list_pictures.",
            Origin::Mcp | Origin::Person => "Other words or dates find the rest.",
        };
        let cut = (ranked.len() > hits.len()).then(|| {
            format!(
                "These are the best {} of {} matches. {rest}",
                hits.len(),
                ranked.len()
            )
        });
        let hits = hits.into_iter().map(|hit| hit.keepsake).collect();
        let mut recalled = Recalled::load(context, hits, &arguments.query).await?;
        if let Some(period) = arguments.period(context).await? {
            recalled
                .iter_mut()
                .for_each(|hit| hit.circumstances.found_in(&period));
        }
        context.note_matches(&ranked, recalled.iter().map(|hit| hit.keepsake.id));
        let is_broad = arguments.query.split_whitespace().count() == 1;
        let if_wrong = (is_broad && arguments.nearest != Some(true)).then(|| IF_WRONG.to_owned());
        let remarks = [cut, if_wrong, only_here, caveat].into_iter().flatten();
        Ok(Recalled::present(context, recalled, remarks.collect()))
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}
