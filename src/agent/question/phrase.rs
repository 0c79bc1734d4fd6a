//! Fixed phrases: direct orders, matched on the whole message with no model.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{short_answer::ShortAnswer, words::words};
use crate::{
    base::{marked_names, text::regex},
    tools::Action,
};

/// Words that change no order, wherever they stand.
const POLITE: &[&str] = &["please", "pls", "plz", "kindly", "just", "quick", "quickly"];
/// A longer message is no phrase, but for what follows "remember my screen as".
const MOST_WORDS: usize = 16;
/// Every message is tested for "stop", so a long one is not read at all.
const LONGEST_STOP_BYTES: usize = 500;

const AROUND_STOP: &str =
    "ok okay oh no wait hey now right it that there thanks sorry magpie talking writing typing";
/// Greetings and filler that may open a phrase. `_` stands for her name.
const BEFORE: &str = "(?:(?:_|ok|okay|k|hey|hi|hello|yo|oh|ah|um|so|well|alright|all right|right|cool|great|fine|\
    yes|yeah|yep|sure|now|and|then|also|actually|sorry|thanks|thank you|good (?:morning|evening)|go ahead|\
    (?:can|could|would|will) (?:you|u)|you (?:can|may)|lets|(?:i want|i need|id like) you to) )*";
const AFTER: &str = "(?: (?:_|ok|okay|thanks|thank you|thx|ty|cheers|now|right now|again|then|for me|real|\
    (?:will|would) you))*";
const SCREEN_PICTURES: &str = "(?:the |my |your )?screen (?:pictures?|pics)";
const WATCHES: &str = "(?:all (?:of )?)?(?:the |your |all )watch(?:es)?";
const SCREENSHOT: &str = "(?:screen ?shot|screen ?grab)";

static TURN_ON: LazyLock<Regex> = LazyLock::new(|| {
    whole(&format!(
        "(?:(?:turn|switch) (?:back )?on|allow|enable) {SCREEN_PICTURES}|(?:(?:turn|switch) )?{SCREEN_PICTURES} (?:back )?on"
    ))
});
static TAKE: LazyLock<Regex> = LazyLock::new(|| {
    whole(&format!(
        "(?:take|save|grab|snap) (?:a |another )?(?:picture|pic|{SCREENSHOT})(?: of (?:this|(?:my|the) screen))?"
    ))
});
/// "The screenshot" may be one that was kept, so it is left to the model.
static SEND: LazyLock<Regex> = LazyLock::new(|| {
    whole(&format!(
        "(?:(?:send|show|give|get|dm)(?: me)? |(?:can|could|may) i (?:get|have|see) )?(?:a |another )?(?:new |fresh )?\
         (?:{SCREENSHOT}(?: of (?:my|the) screen)?|(?:picture|pic) of (?:my|the) screen)|(?:send|show) me (?:my|the) screen"
    ))
});
static REMEMBER: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!("^{BEFORE}remember my screen as$")));

/// Words that start a new clause where a message has no punctuation.
const JOINING: &[&str] = &[
    "so", "and", "but", "because", "while", "until", "then", "also",
];
/// Each form of [`STOP`] holds one of these, so no pattern is run for a clause without them.
const STOPPING: &str =
    "stop quit cease enough no not dont never cant cannot shouldnt off away disable disallow";
/// A message that says nothing but to stop, with `|` for each order in it.
static AROUND_A_STOP: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"^(?:{BEFORE}(?:no |i |you |turn |switch |shut )*\|(?: any ?more| for now| already)?{AFTER} ?)+$"
    ))
});
/// A false stop costs little, so this may stand anywhere in a message.
static STOP: LazyLock<Regex> = LazyLock::new(|| {
    let stop = "(?:stop|quit|cease|enough|no more|no longer|no need|dont|do not|never|(?:you|u) (?:cant|cannot|may not|must not|shouldnt)|\
        (?:dont|do not) (?:want|need) you)(?: (?:to|with|the|ever|even|you|keep|need|have|fucking))*";
    let look = "(?:(?:look|peek|glanc|star)[a-z]* at|spy[a-z]* on|tak[a-z]* (?:pictures|pics|screenshots) of|\
        (?:watch|view|see|read|monitor|check|captur|record|shar)[a-z]*)";
    let screen = r"(?:my|the|this|our|that)? ?(?:\w+ )?(?:screens?|monitors?|desktop|displays?|computer|pc)\b";
    let feature = "(?:the |my |your )?screen ?(?:pictures?|pics|sharing|access|watching|shots)";
    regex(&format!(
        r"\bno (?:looking|watching|peeking|spying){AFTER}$|\bno (?:looking|peeking) at {screen}|\b{stop} (?:{look} {screen}|(?:look|watch|peek|spy)(?:ing)?(?: any ?more| for now| already)?{AFTER}$|{feature}\b|{WATCHES}{AFTER}$)|(?:(?:turn|switch|shut) off|disable|disallow) {feature}\b|{feature} (?:back )?off\b|\b(?:eyes off|look away from|keep off|stay off) {screen}|\bstop (?:looking|watching) (?:i|im|at my|for a (?:sec|second|moment|min|minute|bit|while))\b"
    ))
});
/// How a match of [`STOP`] ends if it may be about watches alone.
static ABOUT_WATCHES: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"\b(?:stop|quit|cease|enough|no more|no longer|to|keep|the) (?:watch(?:ing)?(?: any ?more| for now| already)?|{WATCHES}){AFTER}$"
    ))
});
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"^{BEFORE}(?:why|how|what|whats|when|did|does|is|are|have)\b"
    ))
});
/// An order not to stop, a request for a watch or a reminder, or what the
/// owner or their computer cannot see.
static NOT_A_STOP: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"^{BEFORE}(?:remind me|(?:tell|ping) me (?:when|if|once)|let me know)\b|\b(?:i|we) (?:can|could|should|will) (?:stop|quit)\b|\b(?:dont|not|never|cant|didnt|wont)(?: (?:ever|want|need|you|to))* (?:stop|quit|turn|switch|shut|disable)\b|\b(?:i|we|they|games|apps) (?:dont|do not|never|no longer) (?:see|look|watch|read|check|share)\b"
    ))
});

fn whole(phrase: &str) -> Regex {
    regex(&format!("^{BEFORE}(?:{phrase}){AFTER}$"))
}

/// A quick test that most messages fail, so that no pattern is built or run for them.
pub fn has_a_topic(text: &str) -> bool {
    let text = text.to_lowercase();
    let topics = "stop screen pic look watch peek spy monitor desktop display computer pc";
    topics.split(' ').any(|topic| text.contains(topic))
}

/// The order that a message is, if it is one. `name` is hers.
pub fn parse(text: &str, name: &str) -> Option<Action> {
    if is_a_stop(text, name) {
        return Some(Action::Stop);
    }
    if !has_a_topic(text) {
        return None;
    }
    let written = without_leading_mention(text.trim());
    let text = &marked_names::masked(written);
    let (names, mut said) = (names(name), Vec::new());
    for (word, end) in words(text).filter(|(word, _)| !POLITE.contains(&word.as_str())) {
        if said.len() == MOST_WORDS {
            return None;
        }
        let is_as = word == "as";
        add_word(&mut said, word, &names);
        if is_as && REMEMBER.is_match(&said.join(" ")) {
            let about = tidy_about(&written[end..]).to_owned();
            return Some(Action::RememberScreen { about });
        }
    }
    let said = said.join(" ");
    if is_an_order_to_stop(text, &said) && says_only_stop(&said) {
        Some(Action::ScreenPictures(false))
    } else if TURN_ON.is_match(&said) && !asks_if_it_is_on(text, &said) {
        Some(Action::ScreenPictures(true))
    } else if TAKE.is_match(&said) {
        Some(Action::TakePicture)
    } else {
        SEND.is_match(&said).then_some(Action::SendScreenshot(None))
    }
}

/// Whether an order to stop looking stands anywhere in the message, whatever else it says.
pub fn stops_looking(text: &str) -> bool {
    !orders_to_stop(text).is_empty()
}

/// Whether each such order is "stop watching" or the like, and does not name the screen.
pub fn stops_only_watching(text: &str) -> bool {
    let orders = orders_to_stop(text);
    let is_about_watches =
        |order: &String| (STOP.find_iter(order)).all(|it| ABOUT_WATCHES.is_match(it.as_str()));
    !orders.is_empty() && orders.iter().all(is_about_watches)
}

/// The words of each part of a message that holds an order to stop looking.
fn orders_to_stop(text: &str) -> Vec<String> {
    if !has_a_topic(text) {
        return Vec::new();
    }
    let (text, names) = (
        marked_names::masked(without_leading_mention(text.trim())),
        names(""),
    );
    let orders_in = |part: &str| {
        let mut said = Vec::new();
        for (word, _) in words(part).filter(|(word, _)| !POLITE.contains(&word.as_str())) {
            add_word(&mut said, word, &names);
        }
        let clauses = said.split(|word| JOINING.contains(&word.as_str()));
        let is_stopping = |word: &String| STOPPING.split(' ').any(|it| it == word);
        let clauses = [&said[..]].into_iter().chain(clauses);
        let clauses = clauses.filter(|clause| clause.iter().any(is_stopping));
        let clauses = clauses.map(|clause| clause.join(" "));
        Vec::from_iter(clauses.filter(|clause| is_an_order_to_stop(part, clause)))
    };
    // Punctuation may stand inside a short order, so such a message is also read whole.
    let whole = (text.len() <= LONGEST_STOP_BYTES).then_some(text.as_str());
    let clauses = text.split_inclusive([',', '.', '?', '!', ';', ':', '\n', '—', '–', '(', ')']);
    whole
        .into_iter()
        .chain(clauses)
        .filter(|part| has_a_topic(part))
        .flat_map(orders_in)
        .collect()
}

/// `said` is the words of `text`, or of a clause of it.
fn is_an_order_to_stop(text: &str, said: &str) -> bool {
    let asks_if_she_sees = text.contains('?') && said.contains("cant see");
    !asks_if_she_sees
        && STOP.is_match(said)
        && !NOT_A_STOP.is_match(said)
        && !QUESTION.is_match(said)
}

fn says_only_stop(said: &str) -> bool {
    AROUND_A_STOP.is_match(&STOP.replace_all(said, "|"))
}

/// Her names, as words.
fn names(name: &str) -> [Vec<String>; 2] {
    [name, "magpie"].map(|name| Vec::from_iter(words(name).map(|(word, _)| word)))
}

/// Her name becomes `_` once it is whole.
fn add_word(said: &mut Vec<String>, word: String, names: &[Vec<String>]) {
    said.push(word);
    if let Some(name) = names
        .iter()
        .find(|name| !name.is_empty() && said.ends_with(name))
    {
        said.splice(said.len() - name.len().., ["_".to_owned()]);
    }
}

/// Whether the message says "stop" and nothing more.
pub fn is_a_stop(text: &str, name: &str) -> bool {
    ShortAnswer::of(&gist(text, name, AROUND_STOP)) == Some(ShortAnswer::Stop)
}

/// What a message of nothing but "stop", "yes" or "no" says. With a question mark it is no answer.
pub fn short_answer(text: &str) -> Option<ShortAnswer> {
    ShortAnswer::of(&gist(text, "", "magpie")).filter(|_| !text.contains(['?', '？']))
}

/// Words that mean "stop" while an answer is under way, and may mean something else otherwise.
pub fn calls_off(text: &str) -> bool {
    ["cancel", "abort", "never mind", "nevermind", "nvm"]
        .contains(&gist(text, "", AROUND_STOP).join(" ").as_str())
}

/// A short message without its repeats, her name, and the words in `around`.
fn gist(text: &str, name: &str, around: &str) -> Vec<String> {
    if text.len() > LONGEST_STOP_BYTES {
        return Vec::new();
    }
    let text = marked_names::masked(without_leading_mention(text.trim()));
    let names = Vec::from_iter(words(name).map(|(word, _)| word));
    let said = words(&text).map(|(word, _)| word);
    let mut said = Vec::from_iter(said.take(MOST_WORDS + 1));
    if said.len() > MOST_WORDS {
        return Vec::new();
    }
    said.retain(|word| {
        !around
            .split(' ')
            .chain(POLITE.iter().copied())
            .any(|it| it == word)
            && !names.contains(word)
    });
    said.dedup();
    said
}

/// As in "screen pictures on?".
fn asks_if_it_is_on(text: &str, said: &str) -> bool {
    text.contains('?')
        && !["turn", "switch", "allow", "enable"]
            .iter()
            .any(|verb| said.contains(verb))
}

/// Hers, that is. A mention of anyone else starts with the mark of a name.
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

    #[track_caller]
    fn assert_all(texts: &str, order: Option<Action>) {
        for text in texts.split('|').map(str::trim) {
            assert_eq!(parse(text, "Lady Pip"), order, "{text}");
        }
    }

    #[test]
    fn case_punctuation_names_greetings_and_filler_do_not_matter() {
        assert_all(
            "Take a picture! | <@12> please, take a PICTURE of this… | @Magpie  save a picture please |
             take a screenshot | hey Lady Pip, could you take a quick screenshot for me? thanks",
            Some(Action::TakePicture),
        );
        assert_all(
            "ok turn on screen pictures | Magpie, turn screen pictures back on | can you enable screen pictures?",
            Some(Action::ScreenPictures(true)),
        );
        assert_all(
            "send me a screenshot | screenshot pls | can I get a screenshot? | show me my screen |
             yo send me a pic of my screen real quick",
            Some(Action::SendScreenshot(None)),
        );
    }

    #[test]
    fn any_short_order_to_stop_turns_screen_pictures_off() {
        assert_all(
            "Stop looking at my screen. | ok stop looking at my screen | don’t look at my screen |
             stop watching my screen | stop looking | STOP WATCHING, Lady Pip | no peeking |
             quit spying on my pc |
             I don't want you looking at my screen any more | you can stop watching now | screen pictures off |
             turn screen pictures off | disable screen sharing | eyes off my screen | no more screen pictures |
             you don't need to watch my second monitor | stop the watch | no, stop taking pictures of my screen",
            Some(Action::ScreenPictures(false)),
        );
    }

    #[test]
    fn an_order_is_about_watches_alone_unless_it_names_the_screen_or_looking() {
        for text in [
            "ok, you can stop watching now",
            "stop all the watches",
            "no need to watch any more, and how are you?",
        ] {
            assert!(stops_only_watching(text), "{text}");
        }
        for text in [
            "stop watching my screen",
            "stop watching and stop looking",
            "stop watching for a minute",
            "stop screen watching",
        ] {
            assert!(stops_looking(text) && !stops_only_watching(text), "{text}");
        }
        assert!(!stops_looking("stop the watch on Blender"));
    }

    #[test]
    fn a_bare_stop_is_told_from_a_sentence_with_that_word() {
        assert_all(
            "stop | STOP!! | no wait, stop it please | stop stop stop | Lady Pip, stop",
            Some(Action::Stop),
        );
        assert_all(
            "don't stop | the bus stop | stop the reminder | how do I stop it",
            None,
        );
        assert!(
            calls_off("oh, never mind")
                && calls_off("cancel that")
                && !calls_off("cancel my reminder")
        );
    }

    #[test]
    fn a_negated_order_or_talk_about_one_is_no_order() {
        assert_all(
            "don't take a picture | what does turn on screen pictures do? | remember my screen asleep | |
             don't turn on screen pictures | don't stop watching my screen | never stop looking at my screen |
             do not turn off screen pictures | why did you stop looking at my screen? | screen pictures on? |
             are screen pictures off? | I don't see my screen | stop looking for flights | turn off my screen |
             the colours don't look right on my screen | no, look at my screen | show me the screenshot |
             don't send me a screenshot | don't remember my screen as x | Bob, take a picture |
             I can't stop looking at my screen | no look at the second monitor | you can't see my screen? |
             tell me when it's done so I can stop checking my pc | remind me at 9 to stop looking at my screen |
             games don't see the second display",
            None,
        );
    }

    #[test]
    fn a_name_is_no_part_of_an_order_and_an_emoji_spoils_none() {
        assert_all(
            "\u{2063}@ok turn on screen pictures\u{2064} | ok \u{2063}#take-a-picture\u{2064} | \u{2063}@Bob\u{2064} take a screenshot |
             :remember_my_screen_as: lol | :dont_look_at_my_screen: | \u{2063}@stop\u{2064} | :stop:",
            None,
        );
        assert_all("stop watching :eyes:", Some(Action::ScreenPictures(false)));
        assert_all("stop :angry:", Some(Action::Stop));
        assert!(!calls_off(":nvm:"));
        let about = "\u{2063}@Zoë\u{2064}'s plan".to_owned();
        assert_all(
            ":eyes: remember my screen as \u{2063}@Zoë\u{2064}'s plan",
            Some(Action::RememberScreen { about }),
        );
    }

    #[test]
    fn the_rest_of_remember_my_screen_keeps_its_spelling() {
        let about = "İzmir's C++ map (v2)".to_owned();
        let text = "Ok, please remember my screen as: “İzmir's C++ map (v2)”, please!";
        assert_eq!(parse(text, ""), Some(Action::RememberScreen { about }));
    }

    const PHRASES: &[&str] = &[
        "take a picture",
        "take a picture of this",
        "save a picture",
        "turn on screen pictures",
        "allow screen pictures",
        "send me a screenshot",
        "turn off screen pictures",
        "stop looking at my screen",
    ];

    proptest! {
        #![proptest_config(seeded::cases(300))]

        #[test]
        fn dress_never_changes_a_phrase_and_one_more_word_changes_all(
            phrase in prop::sample::select(PHRASES),
            before in "(<@[0-9]{3}> |@Magpie )?([Pp]lease,? |ok |hey magpie, )?[\"“(]?",
            gap in "[,.…-]?[ \t\n\u{a0}]{1,3}",
            after in "(,? please| thanks)?[.!?”) 📷]{0,3}",
            capitals: u32,
            word in "(not|never|[0-9]|é|語)",
        ) {
            let shout = |(at, c): (usize, char)| match capitals >> at & 1 {
                1 => c.to_ascii_uppercase(),
                _ => c,
            };
            let typed: String = phrase.char_indices().map(shout).collect();
            let typed = typed.replace(' ', &gap);
            let dressed = parse(&format!("{before}{typed}{after}"), "");
            prop_assert!(dressed.is_some() && dressed == parse(phrase, ""));
            prop_assert_eq!(parse(&format!("never {typed}"), ""), None);
            for sentence in [format!("{word} {typed}"), format!("{typed} {word}")] {
                prop_assert_eq!(parse(&sentence, ""), None);
            }
        }

        #[test]
        fn whatever_follows_remember_my_screen_as_is_taken_from_the_message(rest in "\\PC{0,40}") {
            let parsed = parse(&format!("Remember my screen as {rest}"), "");
            let is_taken = matches!(parsed, Some(Action::RememberScreen { about }) if rest.contains(&about));
            prop_assert!(is_taken);
        }
    }
}
