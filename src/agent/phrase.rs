//! Fixed phrases: the owner's direct orders, matched on the whole message and run without a model.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Event, Events, Narrator, Step, TurnError, TurnRequest, event::ToolUse};
use crate::{
    app::services::Services,
    base::access::Owner,
    people::{
        audit::Outcome,
        persona::{Face, Persona},
        settings::Settings,
    },
    tools::{
        self, Context, NoArguments, RememberArguments, RememberImage, TakePicture, Tool, ToolError,
    },
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phrase {
    ScreenPictures(bool),
    TakePicture,
    RememberScreen { about: String },
}

impl Phrase {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = without_leading_mention(text.trim());
        let pieces = text.split_inclusive(|c: char| !c.is_alphanumeric());
        let (mut words, mut read) = (Vec::new(), 0);
        for piece in pieces {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            if !word.is_empty() && !word.eq_ignore_ascii_case("please") {
                words.push(word.to_lowercase());
            }
            if words == ["remember", "my", "screen", "as"] {
                let about = tidy_about(&text[read + word.len()..]).to_owned();
                return Some(Self::RememberScreen { about });
            }
            read += piece.len();
        }
        match words.join(" ").as_str() {
            "turn on screen pictures" | "allow screen pictures" => Some(Self::ScreenPictures(true)),
            "turn off screen pictures" | "stop looking at my screen" => {
                Some(Self::ScreenPictures(false))
            }
            "take a picture" | "take a picture of this" | "save a picture" => {
                Some(Self::TakePicture)
            }
            _ => None,
        }
    }

    /// Carries it out, and returns the reply as the history should hold it.
    pub(super) async fn obey(
        self,
        owner: Owner,
        services: &Arc<Services>,
        request: &TurnRequest,
        persona: &Persona,
        events: &Events,
        narrator: Narrator<'_>,
    ) -> Result<String, TurnError> {
        let mut runner = PhraseRunner {
            context: Context {
                is_late: request.is_late,
                ..Context::for_person(services, request.caller)
            },
            persona,
            events,
            narrator,
            receipts: Vec::new(),
        };
        let reply = match self {
            Self::ScreenPictures(on) => switch_screen(services, owner, on).await?,
            Self::TakePicture => runner.take_picture(None).await?,
            Self::RememberScreen { about } => runner.take_picture(Some(about)).await?,
        };
        events.send(Event::Text(reply.clone()));
        Ok([reply]
            .into_iter()
            .chain(runner.receipts)
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

async fn switch_screen(services: &Services, owner: Owner, on: bool) -> Result<String, TurnError> {
    Settings::update(&services.store, owner, move |settings| settings.screen = on).await?;
    let reply = if on {
        "Screen pictures are on. I look when you ask about your screen, and send that one picture to \
         the model without storing it. Say \"turn off screen pictures\" to stop."
    } else {
        "Screen pictures are off. I will not look until you turn them on again."
    };
    Ok(reply.to_owned())
}

struct PhraseRunner<'a> {
    context: Context,
    persona: &'a Persona,
    events: &'a Events,
    narrator: Narrator<'a>,
    receipts: Vec<String>,
}

impl PhraseRunner<'_> {
    /// Takes a picture, and keeps it if there is an `about`.
    async fn take_picture(&mut self, about: Option<String>) -> Result<String, TurnError> {
        let keep = about.map(|about| RememberArguments {
            about,
            ..RememberArguments::default()
        });
        if let Some(Err(error)) = keep.as_ref().map(RememberArguments::description) {
            return Ok(TakePicture::undone(&error));
        }
        let take = tools::invoke::<TakePicture>(&self.context, NoArguments {});
        let capture = match self.narrator.during(&TakePicture, take).await {
            Ok(capture) => capture,
            Err(error) if error.needs_privacy() => return Err(error.into()),
            Err(error) => return Ok(self.missed::<TakePicture>(json!({}), &error)),
        };
        let taken = TakePicture::reply(&capture);
        let source = Some(format!("captures/{}", capture.name));
        self.done::<TakePicture>(json!({}), capture);

        let Some(keep) = keep else {
            return Ok(taken);
        };
        let keep = RememberArguments { source, ..keep };
        let arguments = json!(keep);
        let keep = tools::invoke::<RememberImage>(&self.context, keep);
        match self.narrator.during(&RememberImage, keep).await {
            Ok(keepsake) => self.done::<RememberImage>(arguments, keepsake),
            Err(error) => {
                return Ok(format!(
                    "{taken} {}",
                    self.missed::<RememberImage>(arguments, &error)
                ));
            }
        }
        Ok(taken)
    }

    fn done<T: Tool>(&mut self, arguments: Value, output: T::Output) {
        self.used::<T>(arguments, Outcome::Done);
        // No model speaks after a phrase, so no tag will end the starting face.
        self.events.send(Event::Face(Face::Neutral));
        if let Some(text) = T::present(output, self.persona).receipt {
            self.receipts.push(format!("({text})"));
            self.events.send(Event::Step(Step { done: true, text }));
        }
    }

    fn missed<T: Tool>(&self, arguments: Value, error: &ToolError) -> String {
        self.used::<T>(arguments, error.outcome());
        T::undone(error)
    }

    fn used<T: Tool>(&self, arguments: Value, outcome: Outcome) {
        self.events.send(Event::ToolUsed(ToolUse {
            name: T::NAME.to_owned(),
            arguments,
            outcome,
        }));
    }
}

fn without_leading_mention(text: &str) -> &str {
    let end = match text.as_bytes() {
        [b'<', b'@', ..] => text.find('>'),
        [b'@', ..] => text.find(char::is_whitespace),
        _ => None,
    };
    &text[end.unwrap_or(0)..]
}

fn tidy_about(rest: &str) -> &str {
    let trim =
        |text| str::trim_matches(text, |c: char| c.is_whitespace() || ":,.!…\"“”".contains(c));
    let rest: &str = trim(rest);
    match rest.rsplit_once([' ', ',']) {
        Some((before, last)) if last.eq_ignore_ascii_case("please") => trim(before),
        _ => rest,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::seeded;

    #[test]
    fn case_punctuation_mentions_and_please_do_not_matter() {
        for text in [
            "Take a picture!",
            "<@12> please, take a PICTURE of this…",
            "@Magpie  save a picture please",
        ] {
            assert_eq!(Phrase::parse(text), Some(Phrase::TakePicture), "{text}");
        }
        assert_eq!(
            Phrase::parse("Stop looking at my screen."),
            Some(Phrase::ScreenPictures(false))
        );
    }

    #[test]
    fn a_phrase_inside_a_sentence_is_not_an_order() {
        for text in [
            "don't take a picture",
            "what does turn on screen pictures do?",
            "remember my screen asleep",
            "",
        ] {
            assert_eq!(Phrase::parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_rest_of_remember_my_screen_keeps_its_spelling() {
        let about = "İzmir's C++ map (v2)".to_owned();
        let text = "Please remember my screen as: “İzmir's C++ map (v2)”, please!";
        assert_eq!(Phrase::parse(text), Some(Phrase::RememberScreen { about }));
    }

    const PHRASES: &[&str] = &[
        "take a picture",
        "take a picture of this",
        "save a picture",
        "turn on screen pictures",
        "allow screen pictures",
        "turn off screen pictures",
        "stop looking at my screen",
    ];

    proptest! {
        #![proptest_config(seeded::cases(300))]

        #[test]
        fn dress_never_changes_a_phrase_and_one_more_word_always_does(
            phrase in prop::sample::select(PHRASES),
            before in "(<@[0-9]{3}> |@Magpie )?([Pp]lease,? )?[\"“(]?",
            gap in "[,.…-]?[ \t\n\u{a0}]{1,3}",
            after in "(,? please)?[.!?”) 📷]{0,3}",
            capitals: u32,
            word in "(not|never|[0-9]|é|語)",
        ) {
            let shout = |(at, c): (usize, char)| match capitals >> at & 1 {
                1 => c.to_ascii_uppercase(),
                _ => c,
            };
            let typed: String = phrase.char_indices().map(shout).collect();
            let typed = typed.replace(' ', &gap);
            let dressed = Phrase::parse(&format!("{before}{typed}{after}"));
            prop_assert!(dressed.is_some() && dressed == Phrase::parse(phrase));
            for sentence in [format!("{word} {typed}"), format!("{typed} {word}")] {
                prop_assert_eq!(Phrase::parse(&sentence), None);
            }
        }

        #[test]
        fn whatever_follows_remember_my_screen_as_is_taken_from_the_message(rest in "\\PC{0,40}") {
            let parsed = Phrase::parse(&format!("Remember my screen as {rest}"));
            let is_taken = matches!(parsed, Some(Phrase::RememberScreen { about }) if rest.contains(&about));
            prop_assert!(is_taken);
        }
    }
}
