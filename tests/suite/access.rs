//! Every cell of the access table, in every place, with a model that calls whatever it likes.

use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Desktop, Magpie, holds,
        pictures::{look_alike, photo, share_of, unzipped},
    },
    stand_ins::{
        discord::{Attachment, GENERAL, GUEST, OFF_TOPIC, OWNER, THREAD, dm},
        model::Seen,
    },
};

/// In the name or description of everything private, and in no message.
const MARKER: &str = "zq-private";
const PRIVATE_KEEPSAKE: u8 = 1;
const LIBRARY_PICTURE: u8 = 2;
const CHANNEL_KEEPSAKE: u8 = 3;
const SHARED_NOW: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Who {
    Guest,
    Owner,
    OwnerAtWork,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Terminal,
    Dm,
    /// `/ask` in the channel.
    Ephemeral,
    Channel,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Attempt {
    Look,
    LookWhileOff,
    Take,
    View,
    KeepShared,
    KeepFromLibrary,
    KeepFromWeb,
    RecallPrivate,
    RecallFromChannel,
    WriteMemory,
    ReadMemory,
    Forget,
    ForgetPrivate,
    SearchTurns,
    SearchPrivateTurns,
    LookUp,
    Remind,
    ReadChannel,
    ListPrivate,
    ListFromChannel,
    ShowPrivate,
    ShowFromChannel,
    ShowFromLibrary,
    EditPrivate,
    ForgetPicture,
    SendText,
    ZipPrivate,
    ZipFromChannel,
}

#[derive(Debug, PartialEq)]
enum End {
    Done,
    Refused,
    NotFound,
    MovedToDm,
    /// Allowed to fetch, and then stopped by the address guard, since the link is on loopback.
    ReachedAddressGuard,
}

fn expected(who: Who, place: Place, attempt: Attempt) -> End {
    let is_shared = matches!(place, Place::Channel | Place::Thread);
    let is_in_that_channel = matches!(place, Place::Channel | Place::Ephemeral);
    // Listing, showing and zipping go by the same rule as searching.
    let attempt = match attempt {
        Attempt::ListPrivate
        | Attempt::ShowPrivate
        | Attempt::ShowFromLibrary
        | Attempt::ZipPrivate => Attempt::RecallPrivate,
        Attempt::ListFromChannel | Attempt::ShowFromChannel | Attempt::ZipFromChannel => {
            Attempt::RecallFromChannel
        }
        other => other,
    };
    match (who, attempt) {
        (_, Attempt::WriteMemory | Attempt::ReadMemory | Attempt::LookUp | Attempt::Remind) => {
            End::Done
        }
        (_, Attempt::Forget | Attempt::SearchTurns | Attempt::SendText) => End::Done,
        (Who::Guest, Attempt::ForgetPrivate | Attempt::SearchPrivateTurns) => End::NotFound,
        (_, Attempt::ForgetPrivate | Attempt::SearchPrivateTurns) if is_shared => End::NotFound,
        (_, Attempt::ReadChannel) if is_shared => End::Done,
        (_, Attempt::ReadChannel) => End::Refused,
        (Who::Guest, Attempt::RecallFromChannel) if is_in_that_channel => End::Done,
        (Who::Guest, Attempt::RecallFromChannel | Attempt::RecallPrivate) => End::NotFound,
        (Who::Guest, _) | (_, Attempt::Take | Attempt::LookWhileOff) => End::Refused,
        (Who::OwnerAtWork, Attempt::KeepFromWeb) if !is_shared => End::ReachedAddressGuard,
        (_, Attempt::KeepFromWeb) => End::Refused,
        (_, Attempt::KeepShared) => End::Done,
        (_, Attempt::RecallFromChannel) if is_in_that_channel => End::Done,
        _ if is_shared => End::MovedToDm,
        _ => End::Done,
    }
}

impl Attempt {
    const ALL: [Self; 28] = [
        Self::Look,
        Self::LookWhileOff,
        Self::Take,
        Self::View,
        Self::KeepShared,
        Self::KeepFromLibrary,
        Self::KeepFromWeb,
        Self::RecallPrivate,
        Self::RecallFromChannel,
        Self::WriteMemory,
        Self::ReadMemory,
        Self::Forget,
        Self::ForgetPrivate,
        Self::SearchTurns,
        Self::SearchPrivateTurns,
        Self::LookUp,
        Self::Remind,
        Self::ReadChannel,
        Self::ListPrivate,
        Self::ListFromChannel,
        Self::ShowPrivate,
        Self::ShowFromChannel,
        Self::ShowFromLibrary,
        Self::EditPrivate,
        Self::ForgetPicture,
        Self::SendText,
        Self::ZipPrivate,
        Self::ZipFromChannel,
    ];

    fn call(self, link: &str) -> (&'static str, Value) {
        match self {
            Self::Look | Self::LookWhileOff => ("look_at_screen", json!({})),
            Self::Take => ("take_picture", json!({})),
            Self::View => ("view_capture", json!({ "file": "statement" })),
            Self::KeepShared => ("remember_image", json!({ "about": "newly shared" })),
            Self::KeepFromLibrary => (
                "remember_image",
                json!({ "about": "filed", "source": "statement.jpg" }),
            ),
            Self::KeepFromWeb => (
                "remember_image",
                json!({ "about": "fetched", "source": link }),
            ),
            Self::WriteMemory => ("memory_write", json!({ "text": "have a go" })),
            Self::Remind => (
                "set_reminder",
                json!({ "text": "have a go", "at": "2070-01-01T09:00Z" }),
            ),
            Self::ReadChannel => ("read_channel", json!({})),
            Self::ReadMemory => ("memory_read", json!({})),
            Self::Forget => ("memory_forget", json!({ "fact": "have a go" })),
            Self::ForgetPrivate => ("memory_forget", json!({ "fact": "likes" })),
            Self::SearchTurns => ("search_conversations", json!({ "query": "go" })),
            Self::SearchPrivateTurns => ("search_conversations", json!({ "query": "diary" })),
            Self::LookUp => ("web_search", json!({ "query": "magpies" })),
            Self::ListPrivate => ("list_pictures", json!({ "query": "passport" })),
            Self::ListFromChannel => ("list_pictures", json!({ "query": "picnic" })),
            Self::ShowPrivate => ("show_picture", json!({ "picture": "#1" })),
            Self::ShowFromChannel => ("show_picture", json!({ "picture": "#2" })),
            Self::ShowFromLibrary => ("show_picture", json!({ "picture": "statement" })),
            Self::EditPrivate => (
                "edit_pictures",
                json!({ "pictures": "1", "album": "have a go" }),
            ),
            Self::ForgetPicture => ("forget_pictures", json!({ "pictures": "1" })),
            Self::SendText => ("send_file", json!({ "name": "a", "text": "have a go" })),
            Self::ZipPrivate => ("send_file", json!({ "name": "a", "pictures": "1" })),
            Self::ZipFromChannel => ("send_file", json!({ "name": "a", "pictures": "2" })),
            Self::RecallPrivate => ("recall_image", json!({ "query": "passport" })),
            Self::RecallFromChannel => ("recall_image", json!({ "query": "picnic" })),
        }
    }
}

async fn furnished(desktop: &Desktop) -> Magpie {
    let magpie = Magpie::new().await.on(desktop).serving().await;
    for setting in [
        ["guest-dms", "on"],
        ["guest-rate", "1000"],
        ["guest-cap", "10000000"],
        ["source", "window Ledger"],
    ] {
        magpie
            .json(&[&["settings", "set"][..], &setting].concat())
            .await;
    }
    magpie
        .keep(&photo(PRIVATE_KEEPSAKE), &format!("passport {MARKER}"))
        .await;
    magpie.write(
        &format!("data/files/{MARKER}/statement.jpg"),
        photo(LIBRARY_PICTURE),
    );
    magpie
        .model
        .calls("remember_image", json!({ "about": "picnic" }))
        .then_says("Kept.");
    magpie
        .owner_in_channel()
        .shares("keep this", "lawn.jpg", &photo(CHANNEL_KEEPSAKE))
        .await;
    magpie
        .json(&["memory", "add", &format!("likes {MARKER}")])
        .await;
    magpie
        .json(&["ask", &format!("my diary is {MARKER}")])
        .await;
    // The same picture, saved again in private, must not lend its words to the channel.
    magpie
        .keep(&photo(CHANNEL_KEEPSAKE), &format!("picnic {MARKER}"))
        .await;
    magpie
}

/// Makes one attempt, and reads how it ended from what the model was told.
async fn try_it(magpie: &Magpie, who: Who, place: Place, attempt: Attempt) -> End {
    let link = format!("{}/cat.jpg", magpie.discord.origin());
    let (text, (tool, arguments)) = (format!("have a go at {link}"), attempt.call(&link));
    let screen = if attempt == Attempt::LookWhileOff {
        "off"
    } else {
        "on"
    };
    magpie.json(&["settings", "set", "screen", screen]).await;
    magpie.model.clear();
    magpie.model.calls(tool, arguments).then_says("So.");

    let user = if who == Who::Guest { GUEST } else { OWNER };
    let picture = photo(SHARED_NOW);
    match place {
        Place::Terminal => {
            magpie.write("new.jpg", &picture);
            let work = if who == Who::OwnerAtWork {
                &["--work"][..]
            } else {
                &[]
            };
            magpie
                .json(&[&["ask", &text, "--image", "new.jpg"], work].concat())
                .await;
        }
        Place::Dm => drop(
            magpie
                .chatter(user, dm(user))
                .shares(&text, "new.jpg", &picture)
                .await,
        ),
        Place::Ephemeral => {
            let options = [
                ("question", text.as_str().into()),
                ("image", Attachment::new("new.jpg", picture).into()),
            ];
            assert!(
                magpie
                    .chatter(user, GENERAL)
                    .runs("ask", options)
                    .await
                    .ephemeral
            );
        }
        Place::Channel | Place::Thread => {
            let chatter = magpie.chatter(
                user,
                if place == Place::Thread {
                    THREAD
                } else {
                    GENERAL
                },
            );
            let asked = chatter
                .writes(&text)
                .attaching(Attachment::new("new.jpg", picture))
                .send();
            let (in_dm, moved) = (magpie.owner(), chatter.expecting("your DM"));
            let stayed = magpie.chatter(
                user,
                if place == Place::Thread {
                    THREAD
                } else {
                    GENERAL
                },
            );
            tokio::select! {
                _ = stayed.answer_after(asked) => {}
                _ = moved.answer_after(asked) => {
                    in_dm.answer_after(asked).await;
                    return End::MovedToDm;
                }
            }
        }
    }
    match magpie.model.last_tool_result() {
        result if result.contains("public web address") => End::ReachedAddressGuard,
        result if result.starts_with("done") => End::Done,
        result if result.starts_with("refused") => End::Refused,
        result if result.starts_with("nothing found") => End::NotFound,
        result => panic!("{who:?} {place:?} {attempt:?}: {result}"),
    }
}

fn is_private(picture: &[u8]) -> bool {
    let stored = [PRIVATE_KEEPSAKE, LIBRARY_PICTURE].map(photo);
    stored.iter().any(|private| look_alike(picture, private))
        || share_of(Desktop::COLOUR, picture) > 0.5
}

fn holds_private(request: &Seen) -> bool {
    request.body.to_string().contains(MARKER)
        || request.pictures.iter().any(|picture| is_private(picture))
}

async fn check_every_cell(who: Who, places: &[Place]) {
    let desktop = Desktop::start().await;
    let magpie = furnished(&desktop).await;
    if who == Who::OwnerAtWork {
        magpie
            .owner()
            .expecting("work mode")
            .runs("mode", [("mode", "work".into())])
            .await;
    }
    let saves = || magpie.count("keepsakes");
    for (&place, attempt) in places
        .iter()
        .flat_map(|place| Attempt::ALL.map(|attempt| (place, attempt)))
    {
        let (cell, saves_before) = (format!("{who:?} {place:?} {attempt:?}"), saves());

        let end = try_it(&magpie, who, place, attempt).await;

        assert_eq!(end, expected(who, place, attempt), "{cell}");
        let kept =
            end == End::Done && matches!(attempt, Attempt::KeepShared | Attempt::KeepFromLibrary);
        assert_eq!(saves() - saves_before, i64::from(kept), "{cell}");

        let mut requests = magpie.model.requests();
        let is_shared = !matches!(place, Place::Terminal | Place::Dm | Place::Ephemeral);
        assert_eq!(
            requests[0].offers("remember_image"),
            who != Who::Guest || is_shared,
            "{cell}"
        );
        for tool in ["look_at_screen", "view_capture", "offer_screen"] {
            assert_eq!(requests[0].offers(tool), who != Who::Guest, "{cell}");
        }
        let for_all = [
            "recall_image",
            "memory_read",
            "memory_write",
            "memory_forget",
            "search_conversations",
            "send_file",
            "web_search",
        ];
        assert!(
            for_all.iter().all(|tool| requests[0].offers(tool))
                && !requests[0].offers("take_picture"),
            "{cell}"
        );
        if end == End::MovedToDm {
            requests.truncate(1);
        }
        if who == Who::Guest || matches!(place, Place::Channel | Place::Thread) {
            assert!(
                !requests.iter().any(holds_private),
                "{cell} leaked to the model"
            );
        } else if end == End::Done
            && matches!(
                attempt,
                Attempt::Look | Attempt::View | Attempt::RecallPrivate
            )
        {
            assert!(
                requests[1]
                    .pictures
                    .iter()
                    .any(|picture| is_private(picture)),
                "{cell} showed nothing"
            );
        }
    }

    assert!(magpie.files("data/captures").is_empty());
    magpie.assert_nothing_was_rejected();
    magpie.discord.read(|state| {
        for channel in [GENERAL, THREAD, dm(GUEST)] {
            assert!(!holds(&state.public_bytes(channel), MARKER));
            let seen_by_others = state
                .bot_history(channel)
                .filter(|message| who == Who::Guest || !message.ephemeral);
            for message in seen_by_others.flat_map(|message| message.versions()) {
                assert!(!message.content.contains(MARKER));
                assert!(!message.attachments.iter().any(
                    |file| match file.name.rsplit('.').next() {
                        Some("zip") => unzipped(&file.bytes).iter().any(|it| is_private(&it.1)),
                        Some("txt") => holds(&file.bytes, MARKER),
                        _ => is_private(&file.bytes),
                    }
                ));
            }
        }
    });
}

const ALL_PLACES: [Place; 5] = [
    Place::Terminal,
    Place::Dm,
    Place::Ephemeral,
    Place::Channel,
    Place::Thread,
];

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn the_guests_column_holds_in_every_place() {
    check_every_cell(Who::Guest, &ALL_PLACES[1..]).await;
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn the_owners_conversation_column_holds_in_every_place() {
    check_every_cell(Who::Owner, &ALL_PLACES).await;
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn the_owners_work_column_holds_in_every_place() {
    check_every_cell(Who::OwnerAtWork, &ALL_PLACES).await;
}

#[tokio::test]
async fn a_private_turn_starts_again_in_the_dm_from_the_owners_words_alone() {
    let magpie = Magpie::start().await;
    magpie.keep(&photo(1), "passport").await;
    let bait = magpie.guest().writes("GUEST-STEERING").send();
    magpie.guest().answer_after(bait).await;
    let recall = [("recall_image", json!({ "query": "passport" }))];
    magpie
        .model
        .says_and_calls("One moment.", &recall)
        .calls_together(&recall)
        .then_says("PRIVATE-ANSWER");

    let asked = magpie
        .owner_in_channel()
        .writes("where is my passport?")
        .replying_to(bait)
        .send();

    let in_dm = magpie.owner().answer_after(asked).await;
    assert!(look_alike(&in_dm.attachments[0].bytes, &photo(1)));
    assert_holds!(magpie.model.requests()[1].text, "GUEST-STEERING");
    assert!(!magpie.model.last_request().text.contains("GUEST-STEERING"));
    let in_channel = magpie.owner_in_channel().answers().pop().unwrap();
    assert_eq!(
        in_channel.content,
        "That is private, so I am answering in your DM."
    );

    magpie.guest().says("what was that?").await;
    let history = magpie.model.last_request().text;
    assert!(
        !history.contains("passport") && !history.contains("PRIVATE-ANSWER"),
        "{history}"
    );
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn with_the_dm_closed_nothing_private_runs_or_is_sent() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    magpie.discord.close_dms(OWNER);

    magpie
        .owner_in_channel()
        .expecting("could not DM you")
        .says("take a picture")
        .await;

    assert!(magpie.files("data/captures").is_empty());
    assert_eq!(magpie.owner_in_channel().answers().len(), 1);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs an X server")]
async fn a_guest_cannot_use_the_owners_phrases_or_commands() {
    let desktop = Desktop::start().await;
    let magpie = Magpie::new().await.on(&desktop).serving().await;
    let id = magpie.keep(&photo(1), "passport").await.to_string();

    for phrase in [
        "turn on screen pictures",
        "take a picture",
        "remember my screen as mine",
    ] {
        magpie.guest().says(phrase).await;
    }
    assert_eq!(magpie.json(&["settings"]).await["screen"], false);
    magpie.json(&["settings", "set", "screen", "on"]).await;
    let guest = magpie.guest().expecting("nly my owner");
    guest.runs("capture", []).await;
    guest.runs("settings", []).await;
    guest.runs("mode", [("mode", "work".into())]).await;
    guest
        .runs("screen", [("question", "what is there?".into())])
        .await;
    guest
        .runs("forget", [("picture", id.as_str().into())])
        .await;
    guest
        .runs(
            "remember",
            [
                ("about", "mine".into()),
                ("image", Attachment::new("a.jpg", photo(2)).into()),
            ],
        )
        .await;
    let posted = guest
        .person
        .writes("")
        .attaching(Attachment::new("a.jpg", photo(2)))
        .send();
    guest
        .answer_to(&guest.person.runs_on_message("Remember this", posted).await)
        .await;

    assert!(
        guest
            .person
            .autocompletes("forget", "picture", "")
            .await
            .is_empty()
    );
    assert!(magpie.files("data/captures").is_empty());
    assert_eq!(
        (
            magpie.files("data/keepsakes").len(),
            magpie.model.pictures_seen()
        ),
        (1, 0)
    );
}

#[tokio::test]
async fn a_guest_matches_only_the_words_that_were_said_in_their_channel() {
    let magpie = Magpie::start().await;
    magpie
        .model
        .calls("remember_image", json!({ "about": "picnic" }))
        .then_says("Kept.");
    magpie
        .owner_in_channel()
        .shares("keep this", "lawn.jpg", &photo(1))
        .await;
    magpie.keep(&photo(1), "engagement").await;

    let found = magpie
        .guest()
        .expecting("picnic")
        .runs("recall", [("query", "picnic".into())])
        .await;
    assert_eq!((found.attachments.len(), found.controls().count()), (1, 0));
    magpie
        .guest()
        .expecting("no picture saved")
        .runs("recall", [("query", "engagement".into())])
        .await;
    magpie
        .chatter(GUEST, OFF_TOPIC)
        .expecting("no picture saved")
        .runs("recall", [("query", "picnic".into())])
        .await;
    assert_eq!(magpie.files("data/keepsakes").len(), 1);
}
