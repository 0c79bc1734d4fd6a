//! What people, other programs and the power supply do, and what each is owed afterwards.

use std::{collections::BTreeMap, time::Duration};

use rand::{Rng, seq::IndexedRandom};
use tokio::time::sleep;

use super::{
    Sequence,
    checks::{Role, Shown},
    model::{Note, questions_in},
    question::{Question, Speaker, Wish},
};
use crate::{
    harness::pictures::photo,
    stand_ins::{
        discord::{Attachment, BOT, GENERAL, Message, OWNER, Person, State, dm},
        model::Seen,
    },
    suite::exchanges::{
        busy_store::lock_database,
        labels_on,
        receipts::{Kind, Thing, receipts_on, stored_things},
        require,
        undoing::undo_buttons,
        until_heard, until_right,
    },
};

/// Edits and deletions meet one of this many last questions.
const RECENT: usize = 5;
/// One lock in this many outlasts her patience, which takes real seconds.
const LONG_LOCK_RARITY: u32 = 25;
const FORGET: &str = "Forget 1 picture";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Ask,
    MoveToDm,
    Edit,
    Delete,
    Retry,
    Stop,
    Press,
    Undo,
    Lock,
    Kill,
    Restart,
    /// The model answers the turn that it has held up.
    Release,
}

/// Each with its weight among those that are possible at the time.
const OPERATIONS: [(Operation, u32); 12] = [
    (Operation::Ask, 22),
    (Operation::MoveToDm, 7),
    (Operation::Edit, 16),
    (Operation::Delete, 8),
    (Operation::Retry, 14),
    (Operation::Stop, 12),
    (Operation::Press, 14),
    (Operation::Undo, 7),
    (Operation::Lock, 6),
    (Operation::Kill, 6),
    (Operation::Restart, 60),
    (Operation::Release, 20),
];

impl Sequence {
    /// Draws operations until one is possible, and carries that out.
    pub(super) async fn step(&mut self) -> Operation {
        loop {
            let (operation, _) = *OPERATIONS
                .choose_weighted(&mut self.random, |it| it.1)
                .unwrap();
            if self.attempt(operation).await.is_some() {
                return operation;
            }
        }
    }

    /// Lets her finish all that is open.
    pub(super) async fn wind_up(&mut self) {
        for operation in [Operation::Restart, Operation::Release] {
            self.attempt(operation).await;
        }
    }

    /// `None` if it is not possible now, and nothing was done.
    async fn attempt(&mut self, operation: Operation) -> Option<()> {
        let is_idle = self.is_running && self.paused.is_none();
        match operation {
            Operation::Ask => {
                let number = self.ask_at_random();
                self.maybe_pause(number, is_idle).await;
            }
            Operation::MoveToDm if is_idle => {
                let mut wishes = self.draw_wishes(Speaker::OwnerInChannel);
                wishes.push(Wish::OpenPlan);
                let number = self.ask(Speaker::OwnerInChannel, wishes);
                self.maybe_pause(number, true).await;
            }
            Operation::Edit => {
                let number = self.edit()?;
                let is_owed = self.questions[number].is_owed_after.is_some();
                self.maybe_pause(number, is_idle && is_owed).await;
                self.release_if_cancelled(number, is_idle).await;
            }
            Operation::Delete => {
                let number = self.delete()?;
                self.release_if_cancelled(number, is_idle).await;
            }
            Operation::Retry if is_idle => self.retry().await?,
            Operation::Stop => self.stop().await?,
            Operation::Press if is_idle => self.press().await?,
            Operation::Undo if is_idle => self.undo().await?,
            Operation::Lock if is_idle => self.lock().await,
            Operation::Kill if self.is_running => {
                if is_idle && self.random.random_bool(0.6) {
                    self.ask_at_random();
                    sleep(Duration::from_millis(self.random.random_range(0..120))).await;
                }
                self.kill().await;
            }
            Operation::Restart if !self.is_running => {
                self.diary.push("restart".to_owned());
                self.magpie.restart().await;
                self.is_running = true;
            }
            Operation::Release => {
                let (number, hold) = self.paused.take()?;
                self.diary.push(format!("the model goes on with {number}"));
                until_heard(&self.magpie).await;
                hold.release();
            }
            _ => return None,
        }
        Some(())
    }

    fn draw_wishes(&mut self, speaker: Speaker) -> Vec<Wish> {
        let mut kinds = Vec::from(Kind::ALL);
        kinds.retain(|&kind| {
            self.random.random_bool(0.4) && (kind != Kind::Picture || speaker != Speaker::Guest)
        });
        kinds.into_iter().map(Wish::Write).collect()
    }

    fn ask_at_random(&mut self) -> usize {
        let speaker = *Speaker::ALL.choose(&mut self.random).unwrap();
        let mut wishes = self.draw_wishes(speaker);
        let kept = self
            .questions
            .iter()
            .rev()
            .find_map(|it| it.stored.get(&Kind::Picture));
        if let (Speaker::OwnerInDm, Some(&id), true) = (speaker, kept, self.random.random_bool(0.4))
        {
            wishes.push(Wish::ForgetPicture(id));
        }
        self.ask(speaker, wishes)
    }

    pub(super) fn ask(&mut self, speaker: Speaker, wishes: Vec<Wish>) -> usize {
        let number = self.questions.len();
        self.notebook.open().questions.push(Note {
            wishes: wishes.clone(),
            channel: speaker.channel(),
            merged: vec![number],
            wordings: BTreeMap::new(),
        });
        let mut question = Question {
            number,
            speaker,
            message: 0,
            wishes,
            version: 0,
            is_deleted: false,
            is_owed_after: Some(0),
            may_be_explained: false,
            stored: BTreeMap::new(),
            removed: Vec::new(),
        };
        let mut post = speaker.chatter(&self.magpie).writes(&question.text());
        if question.wishes.contains(&Wish::Write(Kind::Picture)) {
            post = post.attaching(Attachment::new(
                &format!("p{number}.jpg"),
                photo(number as u8),
            ));
        }
        question.message = post.send();
        self.diary
            .push(format!("{speaker:?} asks {number}: {}", question.text()));
        self.questions.push(question);
        self.latest.insert(speaker, number);
        number
    }

    /// Sometimes holds up the turn that is about to start, at its first request or after a call.
    async fn maybe_pause(&mut self, number: usize, is_possible: bool) {
        self.magpie.model.clear();
        if !(is_possible && self.random.random_bool(0.3)) {
            return;
        }
        let question = &self.questions[number];
        // Only these are sure to make a call.
        let calls = question.wishes.contains(&Wish::OpenPlan)
            || (question.version == 0
                && question.stored.is_empty()
                && question.removed.is_empty()
                && !question.wishes.is_empty());
        let is_after_a_call = calls && self.random.random_bool(0.6);
        let fits = move |seen: &Seen| {
            questions_in(seen).contains(&number) && seen.tool_results.is_empty() != is_after_a_call
        };
        let hold = self.magpie.model.holds_when(fits);
        self.diary
            .push(format!("  held up; after a call: {is_after_a_call}"));
        let has_come = || self.magpie.model.requests().iter().any(fits);
        until_right(|| require(has_come(), format!("the model was not asked {number}"))).await;
        self.paused = Some((number, hold));
    }

    fn merged_with(&self, number: usize) -> Vec<usize> {
        let mut merged = self.notebook.open().questions[number].merged.clone();
        merged.retain(|&it| !self.questions[it].is_deleted);
        merged
    }

    /// An edit or a deletion of one of its lines ends the turn that the model held up.
    async fn release_if_cancelled(&mut self, changed: usize, was_idle: bool) {
        let holds_it = |paused: &mut (usize, _)| {
            !was_idle
                && self.notebook.open().questions[paused.0]
                    .merged
                    .contains(&changed)
        };
        if let Some(_hold) = self.paused.take_if(holds_it) {
            until_heard(&self.magpie).await;
        }
    }

    fn owe_an_answer_to(&mut self, number: usize) {
        let replies = self.notebook.open().replies;
        for line in self.merged_with(number) {
            let question = &mut self.questions[line];
            (question.is_owed_after, question.may_be_explained) = (Some(replies), false);
        }
    }

    fn draw_recent(&mut self) -> Option<usize> {
        let standing = self.questions.iter().rev().filter(|it| !it.is_deleted);
        let recent = Vec::from_iter(standing.take(RECENT).map(|it| it.number));
        recent.choose(&mut self.random).copied()
    }

    /// Picks only a question that is plainly open, plainly the latest, or plainly an older one.
    fn edit(&mut self) -> Option<usize> {
        let number = self.draw_recent()?;
        let (question, merged) = (&self.questions[number], self.merged_with(number));
        let is_open = question.is_owed_after.is_some();
        let is_latest = self.latest.get(&question.speaker) == Some(&number);
        let is_later = |it: &Question| {
            it.speaker == question.speaker
                && (self.is_running || it.is_owed_after.is_none())
                && !it.is_deleted
                && !merged.contains(&it.number)
                && self.channel_of(it.number) == self.channel_of(number)
        };
        let is_older = self.questions[number..].iter().any(is_later);
        if !(is_open || is_latest || is_older) {
            return None;
        }
        self.erase_words_of(number);
        if is_open || is_latest {
            self.owe_an_answer_to(number);
        }
        let question = &mut self.questions[number];
        question.version += 1;
        let mention = match question.speaker {
            Speaker::OwnerInDm => String::new(),
            _ => format!("<@{BOT}> "),
        };
        (self.magpie.discord).edit(question.message, &(mention + &question.text()));
        self.diary
            .push(format!("edit {number} to {}", question.secret()));
        Some(number)
    }

    fn delete(&mut self) -> Option<usize> {
        let number = self.draw_recent()?;
        self.erase_words_of(number);
        let question = &mut self.questions[number];
        question.is_deleted = true;
        // The receipts of a turn that it cancels stand with a line on why it ended.
        question.may_be_explained |= question.is_owed_after.is_some();
        question.stored.remove(&Kind::Fact);
        self.magpie.discord.delete(question.message);
        self.diary.push(format!("delete {number}"));
        Some(number)
    }

    fn erase_words_of(&mut self, number: usize) {
        self.assert_no_erased_word_was_sent();
        self.erased.push(self.questions[number].secret());
    }

    /// The asker of the first question that an answer names, where that answer stands.
    fn asker_of(&self, answer: &Shown) -> Option<(usize, Person)> {
        let Role::Answer(questions, _) = &answer.role else {
            return None;
        };
        let question = questions
            .iter()
            .map(|&it| &self.questions[it])
            .find(|it| !it.is_deleted)?;
        let person = (self.magpie.discord).person(question.speaker.user(), answer.message.channel);
        Some((question.number, person))
    }

    async fn retry(&mut self) -> Option<()> {
        let channel = *[GENERAL, dm(OWNER)].choose(&mut self.random)?;
        let last = self
            .shown()
            .into_iter()
            .rfind(|it| it.message.channel == channel)?;
        labels_on(&last.message).find(|&label| label == "Retry")?;
        let (number, asker) = self.asker_of(&last)?;
        let fails = self.random.random_bool(0.2);
        self.diary
            .push(format!("retry {number}; the model fails: {fails}"));
        self.owe_an_answer_to(number);
        asker.clicks(last.message.id, "Retry");
        if fails {
            self.magpie.model.fails(401, None);
            // The reply to an Undo may come first, and has no such button.
            let is_explanation = |it: &Message| {
                it.id > last.message.id && labels_on(it).any(|label| label == "Retry")
            };
            let chatter = self.magpie.chatter(OWNER, channel);
            self.magpie
                .until(|| chatter.answers().iter().any(is_explanation))
                .await;
            for line in self.merged_with(number) {
                let question = &mut self.questions[line];
                // The good answer must stand.
                (question.is_owed_after, question.may_be_explained) = (None, true);
            }
        }
        self.maybe_pause(number, !fails).await;
        Some(())
    }

    /// "Stop" cancels all of that person's open turns there.
    async fn stop(&mut self) -> Option<()> {
        let (number, _hold) = self.paused.take()?;
        let (user, channel) = (
            self.questions[number].speaker.user(),
            self.channel_of(number),
        );
        self.diary.push(format!("stop {number}"));
        for other in 0..self.questions.len() {
            let is_there = self.channel_of(other) == channel;
            let question = &mut self.questions[other];
            question.may_be_explained |=
                is_there && question.speaker.user() == user && question.is_owed_after.is_some();
        }
        self.latest.retain(|speaker, _| speaker.user() != user);
        let before = Vec::from_iter(
            self.shown()
                .into_iter()
                .map(|it| (it.message.id, it.message.content)),
        );
        self.magpie.chatter(user, channel).writes("stop").send();
        let is_new = |it: &Shown| {
            it.role == Role::Explanation
                && !before.contains(&(it.message.id, it.message.content.clone()))
        };
        until_right(|| {
            require(
                self.shown().iter().any(is_new),
                "the stop was not confirmed",
            )?;
            // Each stopped turn has its own explanation, whose receipts are true only for now.
            require(
                self.magpie.count("exchanges WHERE is_open") == 0,
                "a turn goes on",
            )
        })
        .await;
        Some(())
    }

    async fn press(&mut self) -> Option<()> {
        let has_offer = |it: &Shown| labels_on(&it.message).any(|label| label == FORGET);
        let offered = self.shown().into_iter().rfind(has_offer)?;
        let Role::Answer(questions, _) = &offered.role else {
            return None;
        };
        let [number] = questions[..] else { return None };
        let (_, asker) = self.asker_of(&offered)?;
        let question = &self.questions[number];
        // An edit withdraws the offer under the answer to its old words.
        let (Some(&Wish::ForgetPicture(id)), 0) = (question.wishes.last(), question.version) else {
            return None;
        };
        self.diary.push(format!(
            "accept the offer of {number} to forget picture {id}"
        ));
        self.latest.retain(|speaker, _| speaker.user() != OWNER);
        let press = asker.clicks(offered.message.id, FORGET);
        let is_over = |state: &State| {
            let mut replies = press.messages(state).into_iter();
            replies.find(|it| it.id != offered.message.id && !it.content.ends_with('…'))
        };
        self.magpie
            .discord
            .wait_for("the press's reply", is_over)
            .await;
        let is_kept = || stored_things(&self.magpie).contains(&(Kind::Picture, id));
        until_right(|| require(!is_kept(), "the offer was not carried out")).await;
        self.allow_removal_of((Kind::Picture, id));
        Some(())
    }

    /// Presses an Undo whose answer has lost none of its writes since it was written.
    async fn undo(&mut self) -> Option<()> {
        let before = stored_things(&self.magpie);
        let mut answers = self.shown();
        answers.retain(|it| {
            let is_whole = receipts_on(&it.message)
                .iter()
                .all(|it| before.contains(it));
            is_whole && !undo_buttons(&it.message).is_empty()
        });
        let answer = answers.choose(&mut self.random)?;
        let (number, asker) = self.asker_of(answer)?;
        let button = undo_buttons(&answer.message)
            .choose(&mut self.random)?
            .clone();
        self.diary.push(format!("undo {button} of {number}"));
        asker.clicks(answer.message.id, &button).response().await;
        let has_changed = || stored_things(&self.magpie) != before;
        until_right(|| require(has_changed(), "nothing was undone")).await;
        let after = stored_things(&self.magpie);
        let undone = Vec::from_iter(before.into_iter().filter(|it| !after.contains(it)));
        let is_its_own = matches!(undone[..], [one] if receipts_on(&answer.message).contains(&one));
        assert!(
            is_its_own,
            "Undo took {undone:?}, under {:?}",
            answer.message
        );
        self.allow_removal_of(undone[0]);
        Some(())
    }

    fn allow_removal_of(&mut self, (kind, id): Thing) {
        for question in &mut self.questions {
            if question.stored.get(&kind) == Some(&id) {
                question.stored.remove(&kind);
                question.removed.push(kind);
            }
        }
    }

    /// Something happens while another program holds the database, and she may die before it ends.
    async fn lock(&mut self) {
        let lock = lock_database(&self.magpie);
        let is_long = self.random.random_ratio(1, LONG_LOCK_RARITY);
        self.diary.push(format!("lock; for long: {is_long}"));
        let changed = match self.random.random_range(0..3) {
            0 if !is_long => self.edit(),
            1 if !is_long => None,
            _ => self.delete(),
        };
        if is_long {
            let number = self.ask(Speaker::OwnerInDm, Vec::new());
            self.questions[number].may_be_explained = true;
            let owner = self.magpie.owner().expecting("locked the database");
            owner.answer_after(self.questions[number].message).await;
        } else {
            if changed.is_none() {
                self.ask_at_random();
            }
            sleep(Duration::from_millis(self.random.random_range(10..150))).await;
        }
        if !is_long && self.random.random_bool(0.2) {
            self.kill().await;
        }
        self.diary.push("unlock".to_owned());
        drop(lock);
    }

    async fn kill(&mut self) {
        self.diary.push("kill".to_owned());
        self.magpie.kill().await;
        (self.is_running, self.paused) = (false, None);
    }
}
