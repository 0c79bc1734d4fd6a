//! `forget_pictures`: erases keepsakes. The model can only offer it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::numbered;
use crate::{
    base::text::{counted, one_line, quoted_whole, shorten},
    people::persona::{Face, Persona},
    sight::keepsakes::Numbers,
    tools::{
        Call, Consent, Context, Kind, Lines, Offer, Origin, Presented, Tool, ToolError,
        calling::loose::Loose,
    },
};

/// The question describes this many, and gives the numbers of the rest.
const MOST_DESCRIBED: usize = 6;
const LONGEST_DESCRIPTION: usize = 40;

pub struct ForgetPictures;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    #[schemars(with = "String")]
    pictures: Loose,
}

impl Tool for ForgetPictures {
    const NAME: &'static str = "forget_pictures";
    /// An offer changes nothing, and the erasing writes audit rows of its own.
    const KIND: Kind = Kind::Read {
        status: "finding those pictures…",
    };
    const LINES: Lines = Lines {
        before: "Let me find those.",
        heartbeat: None,
        success: "There.",
        failure: "I couldn't find those.",
        starting_face: Face::Serious,
        failing_face: Face::Puzzled,
    };
    /// It may remove thousands of files.
    const TIMEOUT: Duration = Duration::from_secs(600);
    const IS_CORE: bool = false;

    const CONSENT: Consent = Consent::Press;

    type Arguments = Arguments;
    type Output = Presented;

    fn is_offered(context: &Context) -> bool {
        context.caller.owner().is_ok()
    }

    async fn run(
        Call { context, .. }: Call<'_>,
        Arguments {
            pictures: Loose(numbers),
        }: Arguments,
    ) -> Result<Presented, ToolError> {
        let owner = context.caller.owner()?;
        let ids = numbered::all(context, &numbers).await?;
        if context.origin != Origin::Person {
            return context.present_offer(offer(context, ids).await?);
        }
        let keepsakes = &context.services.keepsakes;
        let (receipt, _) = keepsakes.forget(context.caller, owner, ids).await?;
        Ok(Presented {
            change: Some(receipt),
            ..Presented::default()
        })
    }

    fn present(presented: Presented, _: &Persona) -> Presented {
        presented
    }
}

/// It holds the exact numbers, so a picture that is kept before the press is safe.
async fn offer(context: &Context, ids: Vec<i64>) -> Result<Offer, ToolError> {
    let (first, rest) = ids.split_at(ids.len().min(MOST_DESCRIBED));
    let described = context
        .services
        .keepsakes
        .get(context.caller, first.to_vec())
        .await?;
    let mut names = Vec::from_iter(described.iter().map(|kept| {
        let about = shorten(&one_line(&kept.description.about), LONGEST_DESCRIPTION);
        format!("#{} {}", kept.id, quoted_whole(&about))
    }));
    if !rest.is_empty() {
        names.push(format!(
            "and {} more: {}",
            rest.len(),
            Numbers::of(rest.iter().copied())
        ));
    }
    let takes_a_capture = context
        .services
        .keepsakes
        .takes_a_capture(ids.clone())
        .await?;
    let (count, names) = (counted(ids.len(), "picture"), names.join(", "));
    let arguments = Arguments {
        pictures: Loose(Numbers::of(ids).to_string()),
    };
    let question = format!("Forget {count} for good: {names}?");
    Ok(
        Offer::call::<ForgetPictures>(&format!("Forget {count}"), question, &arguments)
            .with_capture(takes_a_capture),
    )
}
