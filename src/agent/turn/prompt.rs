//! What the model is sent. The system text never varies, and what does comes last, so that
//! providers can cache the start.

mod exposure;
mod fitting;
mod present;

use std::{sync::Arc, time::Duration};

use jiff::{Timestamp, tz::TimeZone};

pub use self::present::enclosures;
use self::present::{Present, UNSEEN};
use super::{receipts::Steps, visual_context};
use crate::{
    agent::{
        Question,
        answer::{attached, listed},
    },
    app::services::Services,
    base::{
        access::{MessageId, Mode},
        fence, store,
        text::{counted, one_line, paragraphs, shorten},
    },
    engines::model::{Capabilities, Message, Part, ToolSpec, estimate_tokens},
    people::{
        history::{self, PastTurn},
        memory::{Room, Understanding},
        persona::Persona,
        time_zones::OwnClock,
    },
    sight::keepsakes::Listed,
    tools::{self, ReadChannel, Tool},
};

const MOST_TOOL_ROUNDS: u32 = 5;
/// A library on a slow or sleeping disk must not hold up the answer.
const LIBRARY_DEADLINE: Duration = Duration::from_secs(2);
/// Even in a huge context, old turns cost money on every new one.
const MOST_HISTORY_TOKENS: u32 = 16_000;
/// In fewer turns than this, each is worth more than the cache.
const LONG_HISTORY: usize = 16;
/// As a fraction of 2^64. Its multiples spread evenly.
const GOLDEN_RATIO: i64 = 0x61C8_8646_80B5_83EB;

const BYSTANDER: &str = "an earlier message from someone else";
const DISPLAY_NAME: &str = "the speaker's display name";
const GAME_STATE: &str = "the game state, as the game itself reports it";
const LIBRARY: &str = "newest pictures in the Files library";
const KEPT: &str = "kept pictures that share words with the message";

/// What is known before the model is asked.
pub struct Background {
    pub history: Vec<PastTurn>,
    /// Some turns are left out, since she could not compare them with Discord's messages.
    pub has_unchecked_turns: bool,
    /// What earlier attempts at this message have stored.
    earlier_writes: String,
    pub mode: Mode,
    clock: OwnClock,
    pub understanding: Understanding,
    library_names: Vec<String>,
    kept_pictures: String,
    /// The rows of the list that their last question was answered from.
    listed_pictures: String,
    pub listed_rows: Vec<Listed>,
    game_state: String,
    pub visual_context: String,
    reads_channels: bool,
}

impl Background {
    /// The earlier answer to the `replaced` messages is left out. `clues` is the visual context,
    /// if that has been gathered already.
    pub async fn gather(
        services: &Arc<Services>,
        request: &Question,
        replaced: Vec<MessageId>,
        steps: &Steps,
        persona: &Persona,
        clues: Option<String>,
    ) -> store::Result<Self> {
        let (store, caller) = (&services.store, request.caller);
        store.settle().await?;
        let library_names = async {
            let Ok(owner) = caller.owner_in_private() else {
                return Ok(Vec::new());
            };
            let newest = services
                .newest_names
                .get(services.library(owner.owner()).await?);
            Ok(tokio::time::timeout(LIBRARY_DEADLINE, newest)
                .await
                .unwrap_or_default())
        };
        let game_state = async {
            let Ok(owner) = caller.owner_in_private() else {
                return Ok(String::new());
            };
            Ok(services
                .games
                .state(owner)
                .await
                .unwrap_or_default()
                .summary)
        };
        // Memory is recalled against the message and against what its picture turns out to show.
        let insight = async {
            let context_tokens = async {
                match &services.model() {
                    Ok(model) => model.capabilities().await.context_tokens,
                    Err(_) => 0,
                }
            };
            let (visual_context, context_tokens) = tokio::join!(
                async {
                    match clues {
                        Some(clues) => clues,
                        None => visual_context::gather(services, request, persona).await,
                    }
                },
                context_tokens
            );
            let room = Room::in_prompt(context_tokens);
            let about = paragraphs([request.text().to_owned(), visual_context.clone()]);
            Ok((
                services.memory.understand(caller, &about, room).await?,
                visual_context,
            ))
        };
        let history = async {
            let mut history = history::load(store, caller.conversation, replaced).await?;
            attached::describe_shown(services, caller, &mut history.turns).await?;
            Ok(history)
        };
        let (settings, history, mode, library_names, game_state, (understanding, visual_context)) =
            tokio::try_join!(
                services.settings(),
                history,
                history::mode(store, caller.conversation),
                library_names,
                game_state,
                insight,
            )?;
        let (listed_pictures, listed_rows) =
            listed::rows_again(services, caller, request.text(), &history.turns).await?;
        Ok(Self {
            listed_pictures,
            listed_rows,
            history: history.turns,
            has_unchecked_turns: history.has_unchecked,
            earlier_writes: steps.for_model().await?,
            mode: request.mode.unwrap_or(mode),
            clock: OwnClock::of(store, caller.asker).await?,
            understanding,
            library_names,
            kept_pictures: kept_pictures(services, request).await?,
            game_state,
            visual_context,
            reads_channels: settings.channel_context,
        })
    }

    pub fn labels(&self) -> String {
        visual_context::labels(&self.visual_context)
    }
}

/// A small model does not think of searching, unless it is told that there is something to find.
async fn kept_pictures(services: &Services, request: &Question) -> store::Result<String> {
    let Ok(owner) = request.caller.owner_in_private() else {
        return Ok(String::new());
    };
    let mentioned = services.keepsakes.mentioned(owner, request.text()).await?;
    let lines = mentioned.best.iter().map(|kept| {
        format!(
            "#{} {}",
            kept.id,
            shorten(&one_line(&kept.description.about), 80)
        )
    });
    let more = mentioned.has_more.then(|| "and more".to_owned());
    Ok(Vec::from_iter(lines.chain(more)).join("\n"))
}

#[derive(Clone)]
pub struct Prompt {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// The replies and results of this turn so far.
    pub rounds: Vec<Message>,
    /// After this many rounds of tool calls, the model must answer with what it has.
    pub tool_rounds: u32,
    /// Earlier turns, as a question and an answer each.
    history: Vec<Message>,
    present: Present,
    /// The length of the part of `system` that is her own English.
    rules_bytes: usize,
}

impl Prompt {
    /// `attachments` are what was seen before the model was asked.
    pub fn new(
        request: &Question,
        context: &tools::Context,
        background: &Background,
        attachments: Vec<Part>,
        persona: &Persona,
        model: Capabilities,
    ) -> Self {
        let rules = persona.text("rules");
        let (offered, without_room): (Vec<_>, Vec<_>) = tools::all(model.context_tokens)
            .filter(|(tool, _)| model.tools && tool.is_offered(context))
            .filter(|(tool, _)| background.reads_channels || tool.name() != ReadChannel::NAME)
            .partition(|&(_, has_room)| has_room);
        let mut prompt = Self {
            system: format!("{}\n\n{rules}", persona.soul.character),
            tools: offered.iter().map(|(tool, _)| tool.spec(persona)).collect(),
            rounds: Vec::new(),
            tool_rounds: MOST_TOOL_ROUNDS,
            history: Vec::new(),
            present: Present::new(request, background, attachments, persona, model),
            rules_bytes: rules.len(),
        };

        prompt.present.tools_without_room = without_room.iter().map(|(it, _)| it.name()).collect();

        // A quarter of the context is left for tool results and the answer.
        let (most, fixed) = (model.context_tokens / 4 * 3, prompt.tokens(model));
        // If that leaves nothing, the tools may have to go. If they stay, fitting takes the room back.
        let room = most
            .checked_sub(fixed)
            .unwrap_or_else(|| (most + prompt.tool_tokens()).saturating_sub(fixed));
        let zone = background.clock.now.time_zone();
        let overheard = request.overheard.parts(model.vision, zone, room / 3 * 2);
        let room = room
            .saturating_sub(tokens(&overheard))
            .min(MOST_HISTORY_TOKENS);
        prompt.history = past_messages(request, &background.history, zone, model.vision, room);
        let present = &mut prompt.present;
        present.overheard = overheard;
        present.has_earlier_turns = background.has_unchecked_turns
            || has_turns_before(prompt.history.len() / 2, &background.history);
        let left_out = background.history.len() - prompt.history.len() / 2;
        context.expose(exposure::of(
            request,
            background,
            &background.history[left_out..],
        ));
        prompt
    }

    pub fn messages(&self) -> Vec<Message> {
        let present = [Message::User(self.present.parts())];
        [&self.history[..], &present, &self.rounds].concat()
    }

    /// `false` if there were none to drop.
    pub fn drop_pictures(&mut self) -> bool {
        let had_pictures = self.picture_count() > 0;
        for part in self.parts().filter(|part| matches!(part, Part::Image(_))) {
            *part = Part::Text(UNSEEN.to_owned());
        }
        had_pictures
    }

    pub fn picture_count(&mut self) -> usize {
        self.parts()
            .filter(|part| matches!(part, Part::Image(_)))
            .count()
    }

    fn parts(&mut self) -> impl Iterator<Item = &mut Part> {
        let present = &mut self.present;
        parts_in(&mut self.history)
            .chain(&mut present.overheard)
            .chain(&mut present.pictures)
            .chain(&mut present.attachments)
            .chain(parts_in(&mut self.rounds))
    }
}

fn parts_in(messages: &mut [Message]) -> impl Iterator<Item = &mut Part> {
    messages.iter_mut().flat_map(Message::parts_mut)
}

/// Whether three recalled pictures, or a tall one in pages, fit its context.
pub fn has_room(model: Capabilities) -> bool {
    model.context_tokens >= 24_000
}

/// The latest whole turns that fit in `room` tokens.
fn past_messages(
    request: &Question,
    history: &[PastTurn],
    zone: &TimeZone,
    model_sees: bool,
    mut room: u32,
) -> Vec<Message> {
    let asker = request.caller.asker.key();
    let mut shows_pictures = model_sees && request.shared_pictures().is_empty();
    let (mut messages, mut next) = (Vec::new(), Timestamp::now());
    for turn in history.iter().rev() {
        let pause = pause_between(turn.at, std::mem::replace(&mut next, turn.at), zone);
        let words = match turn.typed.as_str() {
            "" => "(no words)".to_owned(),
            typed if turn.person == asker => fence::defuse(typed),
            typed => fence::untrusted(&format!("{BYSTANDER}, {}", turn.speaker), typed),
        };
        let mut parts = vec![Part::Text(paragraphs([
            pause,
            turn.enclosed.clone(),
            words,
        ]))];
        let Some(left) = room.checked_sub(tokens(&parts) + estimate_tokens(&turn.answer)) else {
            break;
        };
        room = left;

        let pictures: Vec<_> = turn
            .pictures
            .iter()
            .map(|jpeg| Part::Image(jpeg.for_model()))
            .collect();
        shows_pictures &= tokens(&pictures) <= room;
        if shows_pictures {
            room -= tokens(&pictures);
            parts.extend(pictures);
        }
        messages.extend([
            Message::Assistant(turn.answer.clone()),
            Message::User(parts),
        ]);
    }
    messages.reverse();
    let sent = &history[history.len() - messages.len() / 2..];
    if has_turns_before(sent.len(), history) {
        messages.drain(..2 * steady_start(sent));
    }
    messages
}

fn has_turns_before(last: usize, history: &[PastTurn]) -> bool {
    last < history.len() || history.len() >= history::MOST_TURNS as usize
}

/// Where a long history starts. A start that moved with every turn would make the provider's cache
/// useless, so it is the turn whose id hashes highest in the oldest quarter.
fn steady_start(turns: &[PastTurn]) -> usize {
    let hash = |&at: &usize| turns[at].id.wrapping_mul(GOLDEN_RATIO);
    let start = (0..turns.len() / 4).max_by_key(hash);
    start.filter(|_| turns.len() >= LONG_HISTORY).unwrap_or(0)
}

/// Dates the last turn before a pause, so that the model does not take it for the present.
fn pause_between(turn: Timestamp, next: Timestamp, zone: &TimeZone) -> String {
    let pause = match (next.as_second() - turn.as_second()) / 3600 {
        ..=0 => return String::new(),
        hours @ 1..48 => counted(hours as usize, "hour"),
        hours => counted(hours as usize / 24, "day"),
    };
    let time = zone.to_datetime(turn);
    let time = time.strftime("%A %Y-%m-%d %H:%M");
    format!("(Sent {time}, {pause} before the next message.)")
}

fn tokens(parts: &[Part]) -> u32 {
    parts.iter().map(Part::tokens).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::access::{Asker, identity::terminal_caller};

    proptest! {
        #![proptest_config(crate::base::seeded::cases(200))]

        #[test]
        fn history_is_the_most_whole_turns_from_its_end_that_fit(
            lengths in prop::collection::vec((1..300usize, 1..300usize), 0..12),
            room in 0..1000u32,
        ) {
            let turn = |(number, &(typed, answer)): (usize, &(usize, usize))| PastTurn {
                id: number as i64,
                at: Timestamp::now(),
                person: Asker::OWNER_KEY.to_owned(),
                speaker: String::new(),
                typed: format!("{number}{}", "q".repeat(typed)),
                enclosed: String::new(),
                answer: format!("{number}{}", "語".repeat(answer)),
                basis: history::Basis::OwnWords,
                pictures: Vec::new(),
            };
            let history: Vec<_> = lengths.iter().enumerate().map(turn).collect();
            let request = Question::new(terminal_caller(), String::new(), "and?");
            let sent = past_messages(&request, &history, &TimeZone::UTC, true, room);

            let first = history.len() - sent.len().div_ceil(2);
            let whole = history[first..].iter().flat_map(|turn| {
                let asked = Message::User(vec![Part::Text(turn.typed.clone())]);
                [asked, Message::Assistant(turn.answer.clone())]
            });
            prop_assert_eq!(format!("{sent:?}"), format!("{:?}", Vec::from_iter(whole)));
            let cost = |turn: &PastTurn| estimate_tokens(&turn.typed) + estimate_tokens(&turn.answer);
            let cost_from = |first: usize| history[first..].iter().map(cost).sum::<u32>();
            prop_assert!(cost_from(first) <= room && (first == 0 || cost_from(first - 1) > room));
        }
    }
}
