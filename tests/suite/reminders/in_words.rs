//! Listing, changing and snoozing in words, rules, channels and time zones.

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde_json::json;

use super::{FAR, list};
use crate::{
    assert_holds,
    harness::Magpie,
    stand_ins::discord::{GENERAL, GUEST, OWNER, SEND_MESSAGES, dm},
};

fn on_the_clock(moment: Timestamp, zone: &str) -> String {
    let time = TimeZone::get(zone).unwrap().to_datetime(moment);
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

#[tokio::test]
async fn reminders_are_listed_cancelled_and_moved_in_words() {
    let magpie = Magpie::start().await;
    let receipt = magpie.sets(magpie.owner(), "order pizza").await;
    assert_holds!(receipt.content, "I will send you these words");
    magpie.sets(magpie.owner(), "call the vet").await;

    magpie
        .has_called(
            magpie.owner(),
            "what reminders do I have?",
            "list_reminders",
            json!({}),
        )
        .await;
    assert_holds!(
        magpie.model.last_tool_result(),
        "#1 “order pizza”",
        "#2 “call the vet”"
    );

    let cancel = json!({ "id": 1, "cancel": true });
    let cancelled = magpie
        .has_called(
            magpie.owner(),
            "cancel the pizza reminder",
            "change_reminder",
            cancel,
        )
        .await;
    assert_holds!(cancelled.content, "✓ Reminder #1 cancelled");
    let to_seven = json!({ "id": 2, "at": "2070-01-01T19:00Z" });
    magpie
        .has_called(
            magpie.owner(),
            "move the vet one to 7",
            "change_reminder",
            to_seven,
        )
        .await;

    assert_eq!(magpie.count("reminders"), 1);
    assert_eq!(on_the_clock(magpie.due_of(2), "UTC"), "2070-01-01 19:00");
}

#[tokio::test]
async fn the_command_cancels_by_text_if_that_names_one() {
    let magpie = Magpie::start().await;
    for text in ["order pizza", "call the vet", "call mum"] {
        magpie.sets(magpie.owner(), text).await;
    }
    for (typed, answer) in [
        ("call", "2 reminders hold"),
        ("sushi", "No reminder of yours holds"),
        ("Pizza", "Cancelled reminder #1"),
    ] {
        magpie
            .owner()
            .expecting(answer)
            .runs("reminders", [("cancel", typed.into())])
            .await;
    }
    assert_eq!(magpie.count("reminders"), 2);
    let choices = magpie
        .owner()
        .person
        .autocompletes("reminders", "cancel", "VET")
        .await;
    assert_eq!((choices.len(), &choices[0]["value"]), (1, &json!("2")));
}

#[tokio::test]
async fn snooze_that_brings_one_arrival_back_and_leaves_the_series() {
    let magpie = Magpie::start().await;
    let daily = json!({ "text": "take the pills", "at": "2020-01-01T09:00Z", "every": "day" });
    magpie
        .has_called(magpie.owner(), "remind me daily", "set_reminder", daily)
        .await;
    magpie.make_due(0);
    magpie.reminded_in(dm(OWNER)).await;
    let next = magpie.due_of(1);

    for hours in [1, 2] {
        let (snooze, asked) = (
            json!({ "id": 1, "snooze": format!("PT{hours}H") }),
            Timestamp::now(),
        );
        let answer = magpie
            .has_called(magpie.owner(), "snooze that", "change_reminder", snooze)
            .await;

        assert_holds!(answer.content, "✓ Reminder #2", "take the pills");
        assert!(
            (asked - 1.second()..=Timestamp::now()).contains(&(magpie.due_of(2) - hours.hours()))
        );
        assert_eq!((magpie.count("reminders"), magpie.due_of(1)), (2, next));
    }
    assert_holds!(
        magpie.model.last_request().text,
        "a reminder that fell due",
        "that reminder, #1"
    );
    assert_holds!(
        magpie.model.second_readings()[0].text,
        "take the pills",
        "last came"
    );
    assert_eq!(magpie.count("reminders WHERE every = 'day'"), 1);

    magpie.make_due(600);
    assert_eq!(magpie.reminded_in(dm(OWNER)).await.len(), 3);
    assert_eq!(
        magpie.count("turns WHERE instr(answer, 'that reminder, #1')"),
        1
    );
}

#[tokio::test]
async fn a_guest_snoozes_and_finishes_with_the_buttons() {
    let magpie = Magpie::start().await;
    magpie.sets(magpie.guest(), "water the fern").await;
    magpie.make_due(0);
    let (first, guest) = (
        magpie.reminded_in(dm(GUEST)).await.remove(0),
        magpie.chatter(GUEST, dm(GUEST)),
    );

    let guest = guest.expecting("Snoozed");
    guest.presses(&first, "Snooze 10 min").await;
    assert_eq!(
        magpie.count("reminders WHERE due - at BETWEEN 590 AND 600"),
        1
    );
    assert_eq!(magpie.reminders_in(dm(GUEST))[0].controls().count(), 0);

    magpie.make_due(0);
    let second = magpie.reminded_in(dm(GUEST)).await.remove(1);
    assert_holds!(second.content, "water the fern");
    guest.person.clicks(second.id, "Done").response().await;
    assert_eq!(magpie.count("reminders WHERE id = 2 AND text = ''"), 1);
    assert_eq!(magpie.reminders_in(dm(GUEST))[1].controls().count(), 0);
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn raid_night_is_posted_in_the_channel_and_the_owner_can_cancel_it() {
    let magpie = Magpie::start().await;
    let raid = json!({ "text": "raid night @everyone", "at": "2070-01-03T19:00[Europe/Berlin]", "every": "friday", "here": true });
    let receipt = magpie
        .has_called(
            magpie.guest(),
            "remind all of us every friday at 7",
            "set_reminder",
            raid,
        )
        .await;
    assert!(receipt.content.contains("in the channel") && !receipt.content.contains("by DM"));
    magpie.sets(magpie.guest(), "water the fern").await;
    magpie.make_due(0);

    let posted = magpie.reminded_in(GENERAL).await;
    assert_eq!((posted.len(), magpie.reminders_in(dm(GUEST)).len()), (1, 1));
    assert_holds!(posted[0].content, "raid night");
    let pings = &posted[0].allowed_mentions;
    assert_eq!(
        (&pings["users"], &pings["parse"]),
        (&json!([GUEST.to_string()]), &json!([]))
    );
    assert_holds!(
        list(magpie.owner()).await.content,
        "raid night",
        &format!("<#{GENERAL}>")
    );

    magpie.discord.deny(SEND_MESSAGES, GENERAL);
    magpie.make_due(600);
    assert_holds!(magpie.reminded_in(dm(GUEST)).await[1].content, "raid night");
    // Nothing was posted, so this is no follow-up.
    magpie.discord.person(GUEST, GENERAL).says("who is coming?");

    let cancel = json!({ "id": 1, "cancel": true });
    let answer = magpie
        .has_called(
            magpie.owner(),
            "cancel raid night",
            "change_reminder",
            cancel,
        )
        .await;
    assert_holds!(answer.content, "✓ Reminder #1 cancelled");
    let requests = magpie.model.requests();
    assert!(requests.iter().all(|it| !it.text.contains("who is coming")));
    assert_eq!(
        magpie.count("reminders WHERE id = 1")
            + magpie.count("writes WHERE instr(written, 'raid')"),
        0
    );
}

#[tokio::test]
async fn rules_are_set_and_shown_in_words() {
    let magpie = Magpie::new().await;
    magpie.json(&["memory", "time-zone", "berlin"]).await;
    for (id, (rule, words, first)) in (1..).zip([
        (
            "RRULE:FREQ=MONTHLY;BYDAY=1TU",
            "every month on the 1st Tuesday",
            "2070-01-07 09:00",
        ),
        (
            "FREQ=DAILY;COUNT=5",
            "every day, 5 times in all",
            "2070-01-01 09:00",
        ),
        (
            "freq=daily;until=20700101",
            "every day until 2070-01-01",
            "2070-01-01 09:00",
        ),
        (
            "FREQ=MONTHLY;BYMONTHDAY=-1;BYHOUR=18",
            "on the last day",
            "2070-01-31 18:00",
        ),
    ]) {
        magpie.will_set(json!({ "text": "bins", "at": "2070-01-01T09:00", "every": rule }));
        assert_holds!(magpie.json(&["ask", "remind me"]).await["steps"][0], words);
        assert_eq!(on_the_clock(magpie.due_of(id), "Europe/Berlin"), first);
    }
    for (rule, cause) in [
        ("FREQ=MINUTELY", "every 5 minutes at most"),
        ("FREQ=DAILY;BYMINUTE=0,1", "every 5 minutes at most"),
        ("FREQ=SECONDLY", "too often"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "has no time"),
        ("FREQ=DAILY;UNTIL=20200101", "has no time"),
        ("FREQ=DAILY;EXDATE=20700102", "is no part"),
        ("FREQ=WEEKLY;BYDAY=1TU", "ordinal"),
        ("FREQ=DAILY;COUNT=0", "COUNT must be"),
    ] {
        magpie.will_set(json!({ "text": "bins", "at": FAR, "every": rule }));
        assert_holds!(
            magpie.json(&["ask", "remind me"]).await["steps"][0],
            "No reminder was set",
            cause
        );
    }

    // Two of the five have come, so moving the series leaves three.
    let two_days_on = "UPDATE reminders SET due = due + 2 * 86400 WHERE id = 2";
    magpie.database().execute(two_days_on, []).unwrap();
    magpie
        .model
        .calls(
            "change_reminder",
            json!({ "id": 2, "at": "2070-01-03T07:00" }),
        )
        .then_says("So.");
    assert_holds!(
        magpie.json(&["ask", "make it 7"]).await["steps"][0],
        "07:00",
        "3 times in all"
    );
}

#[tokio::test]
async fn the_computers_zone_is_not_taken_for_a_guests() {
    let magpie = Magpie::start().await;
    let call = json!({ "text": "call", "at": "2070-01-03T19:00[Pacific/Marquesas]" });
    for (tool, arguments) in [("set_reminder", call), ("list_reminders", json!({}))] {
        let asked = "remind me to call on Friday at 19:00, Marquesas time";
        magpie
            .has_called(magpie.guest(), asked, tool, arguments)
            .await;
    }
    let listed = magpie.model.last_tool_result();
    assert_holds!(listed, "19:00 (UTC-09:30)");
    assert!(!listed.contains("speaker's zone"), "{listed}");

    let rent = json!({ "text": "rent", "at": "2070-01-03T09:00" });
    magpie.owner_in_channel().says("hello").await;
    magpie
        .has_called(
            magpie.guest(),
            "remind me of the rent",
            "set_reminder",
            rent,
        )
        .await;
    let asked = String::from_iter(magpie.model.second_readings().into_iter().map(|it| it.text));
    assert_holds!(asked, "Their own zone is not known.");
    assert!(!asked.contains("in their zone"), "{asked}");
}

#[tokio::test]
async fn a_guest_abroad_is_asked_for_their_zone_and_gets_their_own_nine() {
    let magpie = Magpie::start().await;
    let at_nine = |day: &str| {
        (
            "set_reminder",
            json!({ "text": "stretch", "at": format!("2070-{day}T09:00"), "every": "day" }),
        )
    };
    magpie
        .model
        .calls_together(&[at_nine("01-01")])
        .calls_together(&[at_nine("01-01")])
        .then_says("So.");
    let question = magpie
        .guest()
        .says("every day at 9, remind me to stretch")
        .await;
    assert_eq!(
        question
            .content
            .matches("until I know your time zone")
            .count(),
        1
    );
    assert_eq!(magpie.count("reminders"), 0);

    let zone = ("set_time_zone", json!({ "zone": "America/New_York" }));
    magpie
        .model
        .calls_together(&[at_nine("01-01"), zone])
        .calls_together(&[at_nine("07-01")])
        .then_says("So.");
    let answer = magpie.guest().says("New York").await;
    assert_holds!(answer.content, "Your time zone is America/New");
    assert_eq!(on_the_clock(magpie.due_of(1), "UTC"), "2070-01-01 14:00");
    assert_eq!(on_the_clock(magpie.due_of(2), "UTC"), "2070-07-01 13:00");

    magpie.guest().says("what time is it?").await;
    assert_holds!(
        magpie.model.last_request().text,
        "in their zone, America/New_York"
    );
    magpie.owner().says("and here?").await;
    assert!(!magpie.model.last_request().text.contains("New_York"));

    let (guest, tokyo) = (magpie.guest(), json!({ "zone": "Asia/Tokyo" }));
    let later = magpie
        .has_called(guest, "I moved to Tokyo", "set_time_zone", tokyo)
        .await;
    magpie
        .has_called(magpie.guest(), "what is due?", "list_reminders", json!({}))
        .await;
    assert_holds!(
        magpie.model.last_tool_result(),
        "09:00 (UTC-05:00), then every day · which is Wed 2070-01-01 23:00 (UTC+09:00) in the speaker's zone"
    );
    for (receipt, outcome, zone) in [
        (&answer, "no longer be undone", "= 'Asia/Tokyo'"),
        (&later, "as it was", "= 'America/New_York'"),
    ] {
        let guest = magpie.guest().expecting(outcome);
        let done = guest.presses(receipt, "Undo time zone").await;
        assert!(!done.content.contains("America") && !done.content.contains("Asia"));
        let rows = format!("people WHERE person != 'owner' AND time_zone {zone}");
        assert_eq!(magpie.count(&rows), 1);
    }
    assert_eq!(magpie.count("writes WHERE instr(written, 'Tokyo')"), 0);
}

#[tokio::test]
async fn a_channel_and_earlier_turns_are_read_on_the_askers_clock() {
    let magpie = Magpie::start().await;
    let zone = "Pacific/Kiritimati";
    magpie.json(&["memory", "time-zone", zone]).await;
    let friend = magpie.discord.person(GUEST, GENERAL);
    friend.writes("old news").minutes_ago(90).send();
    friend.says("fresh news");
    let hour_ago = on_the_clock(Timestamp::now() - jiff::SignedDuration::from_hours(1), zone);

    let (owner, since) = (magpie.owner_in_channel(), json!({ "since": hour_ago }));
    magpie
        .has_called(owner, "any walrus?", "read_channel", since)
        .await;

    let read = magpie.model.last_tool_result();
    assert!(
        read.contains("fresh news") && !read.contains("old news"),
        "{read}"
    );

    // This is already the next day there.
    let noon = "UPDATE turns SET at = unixepoch('now', 'start of day', '-12 hours') RETURNING at";
    let at = magpie.database().query_row(noon, [], |row| row.get(0));
    let time = on_the_clock(Timestamp::from_second(at.unwrap()).unwrap(), zone);
    let day = json!({ "query": "walrus", "from": time[..10], "to": time[..10] });
    magpie
        .has_called(
            magpie.owner_in_channel(),
            "when?",
            "search_conversations",
            day,
        )
        .await;
    assert_holds!(magpie.model.last_tool_result(), &time);
}

#[tokio::test]
async fn the_zone_is_asked_for_once_and_never_for_a_duration() {
    let magpie = Magpie::start().await;
    for (at, answer) in [
        ("PT20M", "✓ Reminder #1"),
        ("2070-01-01T09:00", "until I know your time zone"),
        ("2070-01-01T09:00", "I do not know your time zone"),
    ] {
        let arguments = json!({ "text": "tea", "at": at });
        assert_holds!(
            magpie
                .has_called(magpie.guest(), "remind me", "set_reminder", arguments)
                .await
                .content,
            answer
        );
    }
    assert_eq!(magpie.count("reminders"), 2);
}

#[tokio::test]
async fn the_zone_is_set_shown_and_erased_with_the_memory() {
    let magpie = Magpie::start().await;
    let choices = magpie
        .owner()
        .person
        .autocompletes("memory", "time-zone", "toky")
        .await;
    assert_eq!(choices[0]["value"], "Asia/Tokyo");
    for (typed, answer) in [
        ("+09:00", "not a time zone"),
        ("Asia/Tokyo", "Your time zone is"),
    ] {
        magpie
            .owner()
            .expecting(answer)
            .runs("memory", [("time-zone", typed.into())])
            .await;
    }
    magpie
        .owner()
        .expecting("Asia/Tokyo")
        .runs("memory", [])
        .await;
    assert_eq!(
        magpie.json(&["memory", "export"]).await["time_zone"],
        "Asia/Tokyo"
    );

    magpie.json(&["memory", "erase", "--yes"]).await;
    assert!(!magpie.disk_holds("data", "Tokyo"));
}

#[tokio::test]
async fn a_guest_is_asked_for_their_zone_when_a_change_brings_the_first_clock_time() {
    let magpie = Magpie::start().await;
    magpie
        .model
        .calls("set_reminder", json!({ "text": "tea", "at": "PT1H" }))
        .then_says("So.");
    magpie.guest().says("tea in an hour").await;

    magpie
        .model
        .calls(
            "change_reminder",
            json!({ "id": "1", "at": "2070-01-01T09:00", "every": "day" }),
        )
        .then_says("Where?");
    let answer = magpie.guest().says("make it every day at 9").await;

    assert_holds!(answer.content, "until I know your time zone");
    assert_eq!(magpie.count("reminders WHERE every IS NULL"), 1);
}

#[tokio::test]
async fn undoing_a_new_text_does_not_bring_an_arrival_back_and_a_cancel_reaches_its_snooze() {
    let magpie = Magpie::start().await;
    let change = async |arguments| {
        magpie
            .model
            .calls("change_reminder", arguments)
            .then_says("So.");
        magpie.owner().says("change it").await
    };
    for every in ["day", ""] {
        magpie
            .model
            .calls(
                "set_reminder",
                json!({ "text": "pill", "at": "PT1H", "every": every }),
            )
            .then_says("So.");
        magpie.owner().says("pill in an hour").await;
    }
    let renamed = change(json!({ "id": "1", "text": "tablets" })).await;
    let have_come =
        "UPDATE reminders SET came = unixepoch(), due = due + 86400, is_over = every IS NULL";
    magpie.database().execute(have_come, []).unwrap();
    let due = magpie.due_of(1);

    magpie
        .owner()
        .expecting("as it was")
        .presses(&renamed, "Undo reminder #1")
        .await;
    assert!(magpie.due_of(1) == due && magpie.count("reminders WHERE text = 'pill'") == 2);

    change(json!({ "id": "2", "snooze": "PT1H" })).await;
    assert_holds!(
        change(json!({ "id": "2", "cancel": true })).await.content,
        "#3 cancelled"
    );
}
