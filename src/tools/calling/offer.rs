//! Offers: what the model may not do by itself, and the asker can have done with one press.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        access::{ChannelId, Conversation},
        fence, links,
        store::Store,
        text::{counted, moment, quoted, quoted_whole},
    },
    engines::model::ModelSearch,
    people::{offers, settings::Source},
    tools::{Context, Presented, Tool, ToolError, WatchPlan},
};

/// As many buttons as one row of Discord holds.
const MOST_A_TURN: usize = 5;
/// An offer shows all that it would store, and nobody reads more than this before pressing.
const LONGEST_SHOWN: usize = 500;
/// Without this, the person would read the offer twice.
const ONCE: &str = "(the program words it in full, so do not repeat or announce it)";

/// What a person orders by a phrase, a command or an offer. No model output can start one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    ScreenPictures(bool),
    TakePicture,
    RememberScreen {
        about: String,
    },
    /// No source means the one in the settings.
    SendScreenshot(Option<Source>),
    /// Sends the marked frame that is held in memory under this id.
    SendMarked(u32),
    Watch(WatchPlan),
    ListWatches,
    /// Takes back the receipt that begins with this write.
    Undo(i64),
    /// "Stop", said when none of their turns is open.
    Stop,
    /// Posts the pictures of a private answer in the channel where it was asked for.
    Post(Post),
    /// A typed "no". It has the offers that it turned down, as the history words them.
    Decline(String),
    /// A tool's call, made as the person's own act.
    Call {
        tool: String,
        arguments: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Offered {
    Action(Action),
    /// Looks at the screen, and then answers the same message again.
    Look(Option<Source>),
    /// Makes these calls, and then answers the same message again.
    Send(Vec<OutgoingCall>),
    Erase(Erasing),
    /// Turns on web search with the model's key, and then answers the same message again.
    ModelSearch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub channel: ChannelId,
    pub kept: Vec<i64>,
    /// It names the other pictures, which are held in memory only.
    pub preview: Option<u32>,
}

/// What counts as accepting an offer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Consent {
    /// The asker's press, or their plain yes.
    #[default]
    Yes,
    /// The asker's press. It posts or erases something.
    Press,
    /// The owner's press or yes, for what a guest asked.
    Owners,
}

/// The part of a stored offer that tools can read.
#[derive(Serialize, Deserialize)]
pub struct OfferTerms {
    pub what: Offered,
    #[serde(default)]
    pub consent: Consent,
}

impl OfferTerms {
    pub fn waiting_in(store: &Store, conversation: Conversation) -> impl Iterator<Item = Self> {
        let open = store.glance(|db| offers::open_in(db, conversation));
        open.unwrap_or_default().into_iter().map(|(.., it)| it.0)
    }
}

/// An erasure that a command or a button asks about first. It is no turn, and may cancel others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Erasing {
    Conversation,
    Memory,
    Keepsake(i64),
}

/// A lookup or a link that was held, since its words could be private.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutgoingCall {
    pub tool: String,
    pub arguments: String,
    /// A clause with all the words that it would send.
    pub shown: String,
}

/// Its words are written by the program, from the action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub what: Offered,
    pub consent: Consent,
    pub turns_screen_on: bool,
    /// A few words for a button. They leave the details to the question.
    pub label: String,
    /// The exact action, as a question.
    pub question: String,
    /// What the history says in its place, if its words must not outlast an erasure.
    pub in_history: Option<&'static str>,
}

impl Offer {
    fn of(action: Action, label: &str, question: String) -> Self {
        Self {
            what: Offered::Action(action),
            consent: Consent::Yes,
            turns_screen_on: false,
            in_history: None,
            label: label.to_owned(),
            question,
        }
    }

    pub fn screenshot(source: Option<Source>) -> Self {
        let question = format!("Send you a screenshot of {}?", in_words(source.as_ref()));
        Self::of(Action::SendScreenshot(source), "Send screenshot", question)
    }

    pub fn marked(frame: u32, places: usize) -> Self {
        let places = counted(places, "place");
        let question = format!("Send you the picture that I saw, with {places} marked?");
        Self::of(Action::SendMarked(frame), "Show me", question)
    }

    pub fn screen_pictures() -> Self {
        let question = "Let me look at your screen whenever you ask about it?";
        Self::of(
            Action::ScreenPictures(true),
            "Turn on screen pictures",
            question.to_owned(),
        )
    }

    /// With an `about`, the picture is kept too.
    pub fn capture(about: Option<String>) -> Self {
        let question = "Take a picture of your screen now";
        match about {
            Some(about) => {
                let question = format!("{question}, and keep it as {}?", quoted_whole(&about));
                Self::of(Action::RememberScreen { about }, "Keep my screen", question)
            }
            None => Self::of(
                Action::TakePicture,
                "Take a picture",
                format!("{question}?"),
            ),
        }
    }

    /// `name` is the channel's.
    pub fn post(post: Post, name: Option<&str>) -> Self {
        let label = name.map_or("Post in the channel".to_owned(), |name| {
            format!("Post in #{name}")
        });
        let question = format!("Post it in <#{}>, for all there to see?", post.channel);
        Self {
            consent: Consent::Press,
            ..Self::of(Action::Post(post), &label, question)
        }
    }

    pub fn look(source: Option<Source>) -> Self {
        let label = format!("Look at {}", in_words(source.as_ref()));
        Self {
            question: format!("{label}, and ask again?"),
            label,
            what: Offered::Look(source),
            consent: Consent::Yes,
            turns_screen_on: false,
            in_history: None,
        }
    }

    pub fn watch(plan: WatchPlan) -> Self {
        let (what, until) = (in_words(plan.source.as_ref()), quoted_whole(&plan.until));
        let question = format!("Watch {what} until {until}, for up to {}?", plan.length());
        Self::of(Action::Watch(plan), "Watch", question)
    }

    pub fn model_search(search: &ModelSearch) -> Self {
        let limits = match search.quotes_pages() {
            true => "",
            false => {
                " Its cards have no price or rating, and its terms limit how results may be shown."
            }
        };
        Self {
            what: Offered::ModelSearch,
            consent: Consent::Yes,
            turns_screen_on: false,
            in_history: None,
            label: "Turn it on".to_owned(),
            question: format!(
                "{} sells web search with the model's key, at about ${} a search and its tokens.{limits} \
                 I ask only once; `magpie setup` asks again. Use it for prices, reviews and other lookups from now on?",
                search.vendor(),
                search.rounded_fee()
            ),
        }
    }

    pub fn reset(turns: u32, since: Timestamp) -> Self {
        let (turns, since) = (counted(turns as usize, "turn"), moment(since));
        let question = format!("Erase our private conversation, with its {turns} since {since}?");
        Self::erase(Erasing::Conversation, "Erase it", question)
    }

    pub fn erase_memory() -> Self {
        let question = "Erase all that I know about you, your reminders, and your turns in every conversation? This cannot be undone.";
        Self::erase(Erasing::Memory, "Erase it all", question.to_owned())
    }

    /// For the offer to forget some pictures.
    pub fn with_capture(mut self, takes_a_capture: bool) -> Self {
        if takes_a_capture {
            self.question += " Any identical capture goes too.";
        }
        self
    }

    pub fn forget_picture(id: i64) -> Self {
        Self::erase(
            Erasing::Keepsake(id),
            "Forget it",
            format!("Forget picture #{id} for good?"),
        )
    }

    fn erase(what: Erasing, label: &str, question: String) -> Self {
        Self {
            what: Offered::Erase(what),
            consent: Consent::Press,
            turns_screen_on: false,
            in_history: None,
            label: label.to_owned(),
            question,
        }
    }

    /// `question` must show every argument.
    pub fn call<T: Tool>(label: &str, question: String, arguments: &T::Arguments) -> Self {
        let arguments = serde_json::to_string(arguments).unwrap_or_default();
        let tool = T::NAME.to_owned();
        Self {
            consent: T::CONSENT,
            in_history: (T::CONSENT == Consent::Press).then_some("Forget something for good?"),
            ..Self::of(Action::Call { tool, arguments }, label, question)
        }
    }

    fn send(calls: Vec<OutgoingCall>) -> Self {
        let clauses = Vec::from_iter(calls.iter().map(|call| call.shown.as_str()));
        Self {
            question: format!(
                "This could hold something private. Shall I {}?",
                clauses.join(", and ")
            ),
            label: "Look it up".to_owned(),
            what: Offered::Send(calls),
            consent: Consent::Yes,
            turns_screen_on: false,
            in_history: None,
        }
    }

    /// The same offer, for when screen pictures are off.
    pub fn turning_screen_on(self) -> Self {
        let after_that = |mut words: String| {
            words[..1].make_ascii_lowercase();
            format!("Turn on screen pictures and {words}")
        };
        Self {
            turns_screen_on: true,
            label: after_that(self.label),
            question: after_that(self.question),
            ..self
        }
    }

    /// As the history words it.
    pub fn described(&self) -> String {
        fence::defuse(self.in_history.unwrap_or(&self.question))
    }

    /// The label alone gives the exact action, so a button needs no question beside it.
    pub fn is_told_by_label(&self) -> bool {
        matches!(
            self.what,
            Offered::Look(_)
                | Offered::Action(
                    Action::SendScreenshot(None)
                        | Action::TakePicture
                        | Action::ScreenPictures(_)
                        | Action::Post(_)
                )
        )
    }

    /// It concerns the owner's screen or money, so it appears in a private place only.
    pub fn is_private(&self) -> bool {
        !matches!(self.what, Offered::Action(Action::Call { .. }))
    }
}

fn in_words(source: Option<&Source>) -> String {
    source.map_or("your screen".to_owned(), Source::in_words)
}

impl Context {
    /// Adds an offer to the turn's answer, and returns a clause that tells the model of it.
    pub fn offer(&self, mut offer: Offer) -> Result<String, ToolError> {
        if self.exposure().could_leak() {
            offer.question = links::unclickable(&offer.question, |_| false);
        }
        if offer.question.chars().nth(LONGEST_SHOWN).is_some() {
            return Err(ToolError::refused("that is too long to offer; shorten it"));
        }
        let label = quoted(&offer.label);
        let accepts = match offer.consent {
            Consent::Owners => "the owner accepts",
            Consent::Yes | Consent::Press => "they accept",
        };
        let clause = match self.caller.conversation {
            Conversation::Channel(_) if offer.is_private() => {
                "a button is sent to their DM (say only that it is there)".to_owned()
            }
            Conversation::Terminal => {
                format!("the program asks them below your answer: {label} {ONCE}")
            }
            _ => format!("a button {label} stands below your answer {ONCE}"),
        };
        self.slots.with(|offers: &mut Vec<Offer>| {
            if !offers.contains(&offer) {
                if offers.len() == MOST_A_TURN {
                    return Err(ToolError::refused(format!(
                        "one answer holds at most {MOST_A_TURN} offers"
                    )));
                }
                offers.push(offer);
            }
            Ok(())
        })?;
        Ok(format!("{clause}, and nothing happens until {accepts} it"))
    }

    /// The result of a tool that does nothing but offer.
    pub fn present_offer(&self, offer: Offer) -> Result<Presented, ToolError> {
        Ok(Presented {
            for_model: format!("It is offered: {}.", self.offer(offer)?),
            ..Presented::default()
        })
    }

    /// A refusal that comes with an offer, where one can be made.
    pub fn refuse_with(&self, reason: &str, offer: Offer) -> ToolError {
        match self.offer(offer) {
            Ok(clause) => ToolError::Offered {
                reason: reason.to_owned(),
                for_model: format!("{reason}; {clause}"),
            },
            Err(_) => ToolError::refused(reason),
        }
    }

    /// The refusal of a held write, with the offer to make it.
    pub fn hold_write(&self, offer: Offer) -> ToolError {
        self.refuse_with(
            "their own words do not spell this out, so it needs their yes",
            offer,
        )
    }

    /// The refusal of a held lookup or link. One offer covers as many of them as it can show.
    pub fn hold_outgoing<T: Tool>(&self, shown: String, arguments: &T::Arguments) -> ToolError {
        let call = OutgoingCall {
            tool: T::NAME.to_owned(),
            arguments: serde_json::to_string(arguments).unwrap_or_default(),
            shown,
        };
        let joined = self.slots.with(|offers: &mut Vec<Offer>| {
            let (at, joined) = offers.iter().enumerate().rev().find_map(|(at, offer)| {
                let Offered::Send(calls) = &offer.what else {
                    return None;
                };
                let new = Some(call.clone()).filter(|call| !calls.contains(call));
                let joined = Offer::send(calls.iter().cloned().chain(new).collect());
                let length = links::unclickable(&joined.question, |_| false)
                    .chars()
                    .count();
                (length <= LONGEST_SHOWN).then_some((at, joined))
            })?;
            offers.remove(at);
            Some(joined)
        });
        let reason = "you have seen something private, so nothing is sent out without their yes";
        self.refuse_with(reason, joined.unwrap_or_else(|| Offer::send(vec![call])))
    }

    pub fn withdraw_offers_of(&self, name: &str) {
        let is_of_it = |offer: &Offer| matches!(&offer.what, Offered::Action(Action::Call { tool, .. }) if tool == name);
        self.slots
            .with(|offers: &mut Vec<Offer>| offers.retain(|offer| !is_of_it(offer)));
    }

    pub fn take_offers(&self) -> Vec<Offer> {
        self.slots.with(std::mem::take)
    }
}
