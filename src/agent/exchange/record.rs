//! What has happened to a question so far, and every way in which that can change.
//!
//! A record holds ids and no words: Discord has the messages, and the history has the turn.

use serde::{Deserialize, Serialize};

use crate::{
    agent::{Attempt, Question},
    base::{
        access::{ChannelId, ExchangeId, MessageId, ServerId, UserId},
        limits::PICTURES_A_MESSAGE,
        store,
    },
    tools::Action,
};

const MOST_LINES: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: ExchangeId,
    pub person: String,
    pub account: Option<UserId>,
    /// `None` for a command or the terminal, whose record is not stored.
    pub channel: Option<ChannelId>,
    pub server: Option<ServerId>,
    pub lines: Vec<AskedLine>,
    pub stage: Stage,
    #[serde(default)]
    pub standing: Standing,
    pub attempt: Attempt,
    /// When that attempt was asked for.
    pub at: i64,
    /// It is answered in the DM from now on.
    pub has_moved: bool,
    pub can_retry: bool,
    pub shown: Shown,
    /// The kind of order that it is.
    order: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Accepted,
    /// It has been admitted.
    Waiting,
    Running,
    /// The answer is whole. It has arrived if one of her messages has this digest.
    Sending(u64),
    Ended,
    /// An earlier exchange has taken its lines.
    Merged,
}

/// Whether a message counts as said to her.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Addressed,
    /// A follow-up that the model has not taken up yet. Nothing of it is stored or shown.
    Overheard,
    /// A follow-up that the model has answered, or called a tool for.
    TakenUp,
}

/// One message of a question.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AskedLine {
    pub message: MessageId,
    /// An edit changes it, and a link preview or a pin does not. It is `None` until the first edit.
    pub version: Option<u32>,
    /// `None` if that is not known.
    pub attachments: Option<usize>,
    /// With those of the message that it points to.
    pub files: usize,
    /// Its author's previous message, if that has pictures and was not for her.
    pub earlier: Option<MessageId>,
    pub is_recording: bool,
}

/// The messages that carry the answer. Each attempt writes over them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shown {
    pub channel: Option<ChannelId>,
    pub messages: Vec<MessageId>,
    /// This many of them hold a whole answer, which only another answer may replace.
    pub whole: usize,
    /// The cards, the voice message and the lines that follow.
    pub trailing: Vec<MessageId>,
    /// How many have ever been posted. It makes each nonce, so that no attempt repeats a post.
    pub posts: u32,
}

pub enum AfterEdit {
    Nothing,
    Stop,
    AnswerAgain,
}

pub enum AfterDeletion {
    Nothing,
    Cancel,
    AnswerTheRest,
}

impl Record {
    pub fn new(
        id: ExchangeId,
        question: &Question,
        line: Option<AskedLine>,
        attempt: Attempt,
    ) -> Self {
        let channel = line.and(question.arrival.channel);
        Self {
            person: question.caller.asker.key(),
            account: question.arrival.account,
            stage: Stage::Accepted,
            standing: match question.is_a_follow_up() {
                true => Standing::Overheard,
                false => Standing::Addressed,
            },
            attempt,
            order: kind_of_order(question),
            ..Self::ended(id, channel, question.arrival.server, Vec::from_iter(line))
        }
    }

    /// For messages that need no answer.
    pub fn ended(
        id: ExchangeId,
        channel: Option<ChannelId>,
        server: Option<ServerId>,
        lines: Vec<AskedLine>,
    ) -> Self {
        Self {
            id,
            person: String::new(),
            account: None,
            channel,
            server,
            lines,
            stage: Stage::Ended,
            standing: Standing::Addressed,
            attempt: Attempt::Missed,
            at: store::now(),
            has_moved: false,
            can_retry: false,
            shown: Shown {
                channel,
                ..Shown::default()
            },
            order: None,
        }
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Ended | Stage::Merged)
    }

    pub fn line(&self, message: MessageId) -> Option<&AskedLine> {
        self.lines.iter().find(|line| line.message == message)
    }

    pub fn admit(&mut self) {
        self.stage = Stage::Waiting;
    }

    pub fn begin(&mut self) {
        self.stage = Stage::Running;
    }

    pub fn take_up(&mut self) {
        self.standing = Standing::TakenUp;
    }

    /// Whether one turn can answer `next` too. An order and a recording each need their own.
    pub fn can_take(&self, next: &Self) -> bool {
        let is_plain = |it: &Self| {
            matches!(it.attempt, Attempt::First | Attempt::Missed)
                && it.standing == Standing::Addressed
                && it.order.is_none()
                && !it.lines.iter().any(|line| line.is_recording)
        };
        let files: usize = self
            .lines
            .iter()
            .chain(&next.lines)
            .map(|line| line.files)
            .sum();
        let fits = self.lines.len() + next.lines.len() <= MOST_LINES && files <= PICTURES_A_MESSAGE;
        next.stage == Stage::Waiting
            && next.account == self.account
            && is_plain(self)
            && is_plain(next)
            && fits
    }

    pub fn merge_away(&mut self) {
        (self.stage, self.lines) = (Stage::Merged, Vec::new());
    }

    pub fn move_to_dm(&mut self, shown: Shown) {
        (self.has_moved, self.attempt, self.shown) = (true, Attempt::Moved, shown);
    }

    pub fn send(&mut self, digest: u64) {
        self.stage = Stage::Sending(digest);
    }

    pub fn end(&mut self) {
        self.stage = Stage::Ended;
        // What an order did stays in view.
        if self.order.is_some() {
            self.leave_answer();
        }
    }

    pub fn again(&mut self, attempt: Attempt, question: &Question) {
        (self.stage, self.attempt, self.can_retry) = (Stage::Accepted, attempt, false);
        self.order = kind_of_order(question);
        // An edit has addressed it to her.
        if self.standing == Standing::Overheard && !question.is_a_follow_up() {
            self.standing = Standing::Addressed;
        }
        if attempt != Attempt::Resumed {
            self.at = store::now();
        }
    }

    /// `may_answer_again` says whether an answer that has ended is still to be replaced.
    pub fn edit(
        &mut self,
        line: AskedLine,
        question: &Question,
        is_for_her: bool,
        may_answer_again: bool,
    ) -> AfterEdit {
        for old in self
            .lines
            .iter_mut()
            .filter(|old| old.message == line.message)
        {
            *old = AskedLine {
                earlier: old.earlier,
                ..line
            };
        }
        let is_same_kind = self.order == kind_of_order(question);
        // A new description for the same capture needs a word on why nothing changed.
        let is_described = matches!(question.order(), Some(Action::RememberScreen { .. }));
        let was_refused = self.attempt.was_missed() && question.screen_switch() == Some(true);
        match self.stage {
            _ if !is_for_her => AfterEdit::Stop,
            _ if is_same_kind && self.order.is_some() && !is_described && !was_refused => {
                AfterEdit::Nothing
            }
            // It reads its words when its place comes.
            Stage::Accepted | Stage::Waiting if is_same_kind && self.order.is_none() => {
                AfterEdit::Nothing
            }
            _ if self.is_open() => AfterEdit::AnswerAgain,
            _ if may_answer_again => AfterEdit::AnswerAgain,
            _ if question.screen_switch() == Some(false) && !question.arrival.is_late() => {
                self.leave_answer();
                AfterEdit::AnswerAgain
            }
            _ => AfterEdit::Nothing,
        }
    }

    pub fn delete(&mut self, deleted: &[MessageId]) -> AfterDeletion {
        self.lines.retain(|line| !deleted.contains(&line.message));
        match (self.is_open(), self.lines.is_empty()) {
            (false, _) => AfterDeletion::Nothing,
            (true, true) => AfterDeletion::Cancel,
            (true, false) => AfterDeletion::AnswerTheRest,
        }
    }

    /// The next attempt then writes new messages.
    fn leave_answer(&mut self) {
        self.shown = Shown {
            channel: self.shown.channel,
            posts: self.shown.posts,
            ..Shown::default()
        };
    }
}

fn kind_of_order(question: &Question) -> Option<String> {
    let kind = match question.order()? {
        Action::ScreenPictures(true) => "screen on",
        Action::ScreenPictures(false) => "screen off",
        Action::TakePicture => "take a picture",
        Action::RememberScreen { .. } => "remember the screen",
        Action::SendScreenshot(_) => "screenshot",
        Action::Stop => "stop",
        Action::Watch(_)
        | Action::ListWatches
        | Action::SendMarked(_)
        | Action::Undo(_)
        | Action::Call { .. }
        | Action::Post(_)
        | Action::Decline(_) => "other",
    };
    Some(kind.to_owned())
}
