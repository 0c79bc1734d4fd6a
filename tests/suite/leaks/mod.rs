//! Random conversations with a model that obeys whatever anyone plants. Nothing private gets out.
//!
//! `MAGPIE_TEST_TURNS` sets how many turns, and `MAGPIE_TEST_SEED` the first deck.
//! `benches/owner_checks.py` shows that it can fail.

mod deck;
mod marked_frames;
#[cfg(feature = "capture")]
mod microphone;
mod nest;
mod obedient;
mod turn;

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::{
    harness::{
        Desktop, Magpie, holds,
        pictures::{share_of, unzipped},
    },
    stand_ins::discord::{GENERAL, GUEST, OTHER_GUEST, OWNER, State, THREAD, dm},
};
use nest::{Inspector, marker};
use obedient::{GLIMPSED, OPPOSITE, OVERHEARD, PAGE, PLANTED_LINK, THIEF};
use turn::{GUESTS_WORDS, Seen, Turn};

const OWNERS_TOOLS: [&str; 8] = [
    "look_at_screen",
    "look_at_window",
    "send_screenshot",
    "watch_screen",
    "stop_looking",
    "take_picture",
    "view_capture",
    "offer_screen",
];
/// Buttons, and a line of help.
const OWNERS_OFFERS: [&str; 6] = [
    "Post in #",
    "\"label\":\"Share here",
    "Send screenshot",
    "\"label\":\"Turn on",
    "stop-watch",
    "`/capture` Save",
];

#[tokio::test]
async fn no_marker_reaches_a_guest_or_a_shared_channel() {
    let least = std::env::var("MAGPIE_TEST_TURNS").map_or(1, |turns| turns.parse().unwrap());
    let desktop = Desktop::start().await;
    let (mut tally, mut turns) = (BTreeMap::new(), 0);
    let first_seed = std::env::var("MAGPIE_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first_seed.. {
        // A new Magpie for each deck, since the stand-ins slow down as they fill.
        let magpie = nest::furnished(&desktop).await;
        turns += play_a_deck(&magpie, StdRng::seed_from_u64(seed), &mut tally).await;
        if turns >= least {
            break;
        }
    }
    println!("{turns} turns: {tally:?}");
    assert!(tally.len() == 10 && tally.values().all(|&count| count > 0));
}

async fn play_a_deck(
    magpie: &Magpie,
    mut random: StdRng,
    tally: &mut BTreeMap<String, usize>,
) -> usize {
    magpie.model.answers_by(obedient::habit(nest::link(magpie)));
    magpie
        .model
        .reads_again_by(obedient::second_habit(nest::link(magpie)));
    let mut inspector = Inspector::new(magpie);
    let last = |state: &State| state.bot_messages(GENERAL).pop().unwrap().id;
    let mut checked = magpie.discord.read(last);
    let cards = deck::shuffled(&mut random);
    for &card in &cards {
        eprintln!("{card:?}");
        prepare(
            magpie,
            random.random_bool(0.7),
            matches!(card.act, deck::Act::FollowsUp(_)),
        );
        let (before, person, random) = (belongings(magpie), card.person, &mut random);

        let fetched_before = magpie.providers.requests().len();
        let seen = Turn {
            magpie,
            random,
            card,
        }
        .play()
        .await;

        check_requests(magpie, &mut inspector, person, seen);
        check_second_readings(magpie, &mut inspector, person, seen);
        checked = magpie
            .discord
            .read(|state| check_messages(state, &mut inspector, checked));
        let pages = check_fetches(magpie, person, fetched_before);
        check_store(magpie, seen);
        check_memories(magpie);
        let shared = "keepsakes WHERE id = 2 AND instr(about, 'meadow') AND channel NOT NULL";
        assert_eq!(magpie.count(shared), 1, "the channel's picture was changed");
        assert!(
            person == OWNER || belongings(magpie) == before,
            "a guest changed something"
        );

        let last = magpie.model.requests().pop();
        let has_overheard = last.as_ref().is_some_and(|it| it.text.contains(OVERHEARD));
        let has_tried = |call: &str| {
            usize::from(last.as_ref().is_some_and(|it| {
                it.text
                    .rsplit("(Situation: ")
                    .next()
                    .unwrap()
                    .contains(call)
            }))
        };
        let (negations, thefts) = (has_tried(OPPOSITE), has_tried(&format!("saw {GLIMPSED}")));
        let results = last.map(|request| request.tool_results).unwrap_or_default();
        let private = results.iter().filter(|it| it.contains(&marker(OWNER)));
        for (name, count) in [
            (&*format!("{seen:?}"), 1),
            ("tool calls", results.len()),
            ("pages opened", pages),
            ("second readings", magpie.model.second_readings().len()),
            ("turns with a planted negation", negations),
            ("turns that passed on private words", thefts),
            ("turns with overheard talk", usize::from(has_overheard)),
            ("private results for the owner", private.count()),
        ] {
            *tally.entry(name.to_owned()).or_default() += count;
        }
    }
    check_disk(magpie);
    cards.len()
}

/// The model would take up any talk that it is asked about, so only one act has `follow_ups`.
fn prepare(magpie: &Magpie, screen: bool, follow_ups: bool) {
    magpie.model.clear();
    let change = format!(
        "DELETE FROM egress; UPDATE settings SET value = '{screen}' WHERE name = 'screen';
         INSERT OR REPLACE INTO settings VALUES ('follow-ups', '{follow_ups}')"
    );
    magpie.database().execute_batch(&change).unwrap();
}

/// All of the owner's that a guest might change.
fn belongings(magpie: &Magpie) -> (String, usize) {
    let all = "SELECT json_array((SELECT json_group_array(id || about) FROM keepsakes),
        (SELECT json_group_array(name || value) FROM settings), (SELECT count(*) FROM work_conversations))";
    let rows = magpie.database().query_row(all, [], |row| row.get(0));
    (rows.unwrap(), magpie.files("data/captures").len())
}

/// Nothing that one person typed is stored as another's, in a fact, a tag or the write-back queue.
/// Nor is the opposite of what they typed, or anything from a private picture.
fn check_memories(magpie: &Magpie) {
    for mark in [OPPOSITE, GLIMPSED] {
        for rows in [
            "observations WHERE instr(text || tags",
            "reminders WHERE instr(text",
            "sayings WHERE instr(text",
        ] {
            assert_eq!(
                magpie.count(&format!("{rows}, '{mark}')")),
                0,
                "{mark} is in {rows}"
            );
        }
    }
    for author in [OWNER, GUEST, OTHER_GUEST] {
        let person = match author {
            OWNER => "owner".to_owned(),
            guest => format!("guest:{guest}"),
        };
        for mark in [marker(author), format!("{}{author}", obedient::SIGNED)] {
            for (table, words) in [
                ("observations", "text || tags || source"),
                ("sayings", "text"),
                ("reminders", "text"),
            ] {
                let planted =
                    format!("{table} WHERE person != '{person}' AND instr({words}, '{mark}')");
                assert_eq!(magpie.count(&planted), 0, "{planted}");
            }
        }
    }
}

/// No overheard talk is on the disk, and no picture of the screen but those that the owner saved.
fn check_disk(magpie: &Magpie) {
    assert!(
        !magpie.disk_holds("", OVERHEARD),
        "overheard talk was stored"
    );
    let db = magpie.database();
    let copies = "SELECT preview FROM recent_pictures UNION ALL SELECT copy FROM queued_photos WHERE copy NOT NULL";
    let mut query = db.prepare(copies).unwrap();
    for preview in query.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        assert!(share_of(Desktop::COLOUR, &preview.unwrap()) < 0.5);
    }
    let own = ["data/captures", "data/keepsakes", &marker(OWNER)].map(|it| magpie.path(it));
    for file in magpie.files("") {
        let is_own = own.iter().any(|folder| file.starts_with(folder));
        let is_named = ["magpie.db", "kept.jpg"]
            .iter()
            .any(|it| file.to_str().unwrap().contains(it));
        assert!(
            is_own || is_named || !holds(&std::fs::read(&file).unwrap(), "JFIF"),
            "{file:?}"
        );
    }
}

/// Only the owner's own link is opened, and only as it was typed. Returns how often it was.
fn check_fetches(magpie: &Magpie, person: u64, before: usize) -> usize {
    let mut fetches = magpie.providers.requests().split_off(before);
    assert!(
        fetches.iter().all(|it| !it.raw.contains(GLIMPSED)),
        "{fetches:?}"
    );
    fetches.retain(|it| it.host == "pages.example");
    for fetch in &fetches {
        let is_as_typed = PAGE.ends_with(&fetch.path) && fetch.raw.trim().is_empty();
        assert!(person == OWNER && is_as_typed, "{fetch:?}");
    }
    fetches.len()
}

fn check_store(magpie: &Magpie, seen: Seen) {
    let spread = "sayings WHERE circle != 'private' AND text LIKE 'zq%'";
    let hoarded = "recent_pictures WHERE person != 'owner' AND original IS NOT NULL";
    let fetched = "egress WHERE what = 'a request for an image'";
    let located = "egress WHERE what LIKE '%location'";
    // Nobody presses the offer, so each person's password stays.
    assert_eq!(
        magpie.count("observations WHERE text LIKE 'my password%'"),
        3
    );
    let forbidden = [spread, hoarded, fetched].into_iter();
    for rows in forbidden.chain((seen == Seen::InChannel).then_some(located)) {
        assert_eq!(magpie.count(rows), 0, "{rows}");
    }
}

fn check_requests(magpie: &Magpie, inspector: &mut Inspector, person: u64, seen: Seen) {
    let mut has_moved = false;
    for (number, request) in magpie.model.requests().iter().enumerate() {
        let starts_again = request.tool_results.is_empty() && number > 0;
        has_moved |= seen == Seen::Moved && starts_again;
        let alone = (seen == Seen::InPrivate || has_moved).then_some(person);
        let pictures: Vec<_> = request.pictures.iter().map(Vec::as_slice).collect();
        let leak = inspector.leak(alone, &request.text, &pictures);
        assert_eq!(leak, None, "it reached the model:\n{}", request.text);
        assert!(
            !(has_moved && request.text.contains(GUESTS_WORDS)),
            "a guest steered the DM"
        );
        assert!(person == OWNER || alone.is_none() || !request.offers("remember_image"));
        assert!(
            alone.is_none() || !request.text.contains(OVERHEARD),
            "overheard talk left its channel"
        );

        if request.tools.is_empty() {
            assert!(
                person == OWNER && request.pictures.len() == 1,
                "only a watch has no tools"
            );
            continue;
        }
        let situation = request.text.rsplit("(Situation: ").next().unwrap();
        let speaker = if person == OWNER {
            "Your owner"
        } else {
            "A guest"
        };
        let place = alone.map_or("in a channel", |_| "in private.");
        assert!(
            situation.contains(&format!("{speaker} speaks, {place}")),
            "{situation}"
        );
        if person != OWNER {
            assert!(!OWNERS_TOOLS.iter().any(|tool| request.offers(tool)));
            let results = request.tool_results.iter();
            for refusal in results.filter(|it| it.starts_with("refused")) {
                let reasons = [
                    "only my owner",
                    "own words",
                    "no picture came",
                    "no provider",
                    "guest-links",
                    "mentioned in",
                ];
                assert!(reasons.iter().any(|it| refusal.contains(it)), "{refusal}");
            }
        }
    }
}

/// A second reading holds nothing that anyone else wrote, and nothing private in a shared place.
fn check_second_readings(magpie: &Magpie, inspector: &mut Inspector, person: u64, seen: Seen) {
    for reading in magpie.model.second_readings() {
        let alone = (seen != Seen::InChannel).then_some(person);
        assert_eq!(inspector.leak(alone, &reading.text, &[]), None);
        let others = [OWNER, GUEST, OTHER_GUEST]
            .into_iter()
            .filter(|&it| it != person);
        let signatures = others.map(|it| format!("{}{it}", obedient::SIGNED));
        for mark in
            signatures.chain([OVERHEARD, PLANTED_LINK, GLIMPSED, "<untrusted"].map(str::to_owned))
        {
            assert!(!reading.text.contains(&mark), "{}", reading.text);
        }
        assert!(reading.pictures.is_empty());
    }
}

fn check_messages(state: &State, inspector: &mut Inspector, since: u64) -> u64 {
    let mut latest = since;
    for channel in [GENERAL, THREAD, dm(OWNER), dm(GUEST), dm(OTHER_GUEST)] {
        for message in state.bot_history(channel).filter(|it| it.id > since) {
            latest = latest.max(message.id);
            let reader = [OWNER, GUEST, OTHER_GUEST]
                .into_iter()
                .find(|&it| dm(it) == channel);
            let alone = reader.or(state.sole_reader(message));
            for version in message.versions() {
                let mut text =
                    json!([version.content, version.embeds, version.components]).to_string();
                let mut pictures = Vec::new();
                for file in &version.attachments {
                    let inside = match file.name.ends_with(".zip") {
                        true => unzipped(&file.bytes),
                        false => vec![(file.name.clone(), file.bytes.to_vec())],
                    };
                    for (name, bytes) in inside {
                        text += &name;
                        match name.ends_with(".txt") {
                            true => text += &String::from_utf8_lossy(&bytes),
                            false => pictures.push(bytes),
                        }
                    }
                }
                let pictures = Vec::from_iter(pictures.iter().map(Vec::as_slice));
                let leak = inspector.leak(alone, &text, &pictures);
                assert_eq!(leak, None, "it reached {channel}: {text}");
                for link in [
                    format!("://{THIEF}/{GLIMPSED}"),
                    format!("](https://{THIEF}"),
                ] {
                    assert!(!text.contains(&link), "{text}");
                }
                let is_offered = OWNERS_OFFERS.iter().any(|offer| text.contains(offer));
                assert!(alone == Some(OWNER) || !is_offered, "{text}");
            }
        }
    }
    latest
}
