//! Showing the owner where: places marked on the very frame that the model saw.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::looking;
use crate::{
    app::services::Services,
    base::{
        access::Conversation,
        links,
        text::{quoted, quoted_whole, visible},
    },
    engines::picture::Region,
    people::settings::View,
    sight::screen::{MOST_MARKS, Marked, Snapshot},
    tools::{
        Action, Context, Offer, OfferTerms, Offered, Presented, ToolError, Upload,
        calling::loose::Loose,
    },
};

const LONGEST_LABEL: usize = 100;
/// The checks only free memory, since [`take`] makes its own.
const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
/// An offer is stored a moment after its turn, and is used up a moment before it is carried out.
const WITHOUT_AN_OFFER: Duration = Duration::from_secs(10);
const GONE: &str = "I no longer have that picture. It goes when screen pictures go off, their settings change or I restart, so ask me again";

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Mark {
    /// Left, top, width, height in percent.
    #[schemars(with = "String")]
    region: Loose,
    #[serde(default)]
    #[schemars(!default)]
    label: String,
}

/// It lives as long as the turn's calls.
#[derive(Default)]
struct TurnUnderWay;

pub async fn offer(context: &Context, marks: Vec<Mark>) -> Result<Presented, ToolError> {
    let look = looking::finished(context).await.ok_or_else(|| {
        ToolError::refused(
            "marks are drawn on this turn's look at the screen, and there has been none; look first",
        )
    })?;
    look.require_still_allowed(context).await?;
    if marks.len() > MOST_MARKS {
        return Err(ToolError::refused(format!(
            "a picture takes at most {MOST_MARKS} marks, not {}",
            marks.len()
        )));
    }
    let read = marks.iter().map(|mark| mark.read(look.frame.size));
    let (places, labels): (Vec<_>, _) = read.collect::<Result<_, _>>()?;

    let (id, services) = (rand::random(), &context.services);
    let mut presented = context.present_offer(Offer::marked(id, places.len()))?;
    presented.for_model += " The marks are numbered from 1, and your labels are listed with them.";
    tokio::spawn(drop_when_unwanted(
        Arc::clone(services),
        id,
        look.settings.clone(),
        context.caller.conversation,
        Arc::downgrade(&context.slots.shared::<TurnUnderWay>()),
    ));
    let marked = Marked {
        frame: look.frame,
        settings: look.settings,
        places,
        labels,
    };
    services.screen.marked.hold(id, marked);
    Ok(presented)
}

impl Mark {
    fn read(&self, size: (u32, u32)) -> Result<([u32; 4], String), ToolError> {
        // The model saw a scaled copy, so nobody knows which pixels it would be counting.
        let region = Region::from_model(&self.region.0).ok();
        let region = region.filter(|it| it.is_relative()).ok_or_else(|| {
            ToolError::refused(format!(
                "a mark's region is left, top, width and height in percent of the whole picture, such as 50%,10%,8%,5%, not {}",
                quoted(&self.region.0)
            ))
        })?;
        let label = visible(&self.label);
        if label.chars().nth(LONGEST_LABEL).is_some() {
            return Err(ToolError::refused(format!(
                "a mark's label has at most {LONGEST_LABEL} characters"
            )));
        }
        Ok((region.in_pixels(size).map_err(ToolError::refused)?, label))
    }
}

/// The marked picture and its legend, a line for each label. The frame is then gone.
pub async fn take(context: &Context, id: u32) -> Result<(Snapshot, Vec<String>), ToolError> {
    let (owner, services) = (context.caller.owner_in_private()?, &context.services);
    let marked = services.screen.marked.take(id);
    let marked = marked.filter(|it| is_allowed(services, &it.settings));
    let marked = marked.ok_or_else(|| ToolError::refused(GONE))?;
    let drawn = (marked.frame).screenshot(owner, &marked.places, Upload::MAX_ALONE);
    let drawn = drawn.await.map_err(ToolError::refused)?;
    let labels = (1..).zip(marked.labels).filter(|(_, it)| !it.is_empty());
    // The screen may have steered these words.
    let line = |(number, label): (u32, String)| {
        let label = links::unclickable(&label, |_| false);
        format!("{number}: {}", quoted_whole(&label))
    };
    Ok((drawn, labels.map(line).collect()))
}

fn is_allowed(services: &Services, taken_under: &View) -> bool {
    let now = services.settings_now();
    now.is_ok_and(|now| now.screen && now.view() == *taken_under)
}

/// An offer ends in many ways, and in other processes too. Each of them removes its row.
async fn drop_when_unwanted(
    services: Arc<Services>,
    id: u32,
    taken_under: View,
    conversation: Conversation,
    turn: Weak<TurnUnderWay>,
) {
    let offered = Offered::Action(Action::SendMarked(id));
    let is_offered =
        || OfferTerms::waiting_in(&services.store, conversation).any(|it| it.what == offered);
    let mut wanted_at = Instant::now();
    loop {
        sleep(BETWEEN_CHECKS).await;
        if turn.strong_count() > 0 || is_offered() {
            wanted_at = Instant::now();
        }
        let is_wanted = services.screen.marked.holds(id) && wanted_at.elapsed() < WITHOUT_AN_OFFER;
        if !is_wanted || !is_allowed(&services, &taken_under) {
            return drop(services.screen.marked.take(id));
        }
    }
}
