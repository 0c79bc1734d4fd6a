//! `send_file`, and the list of pictures that a file is often made from.

use std::fs;

use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Magpie, holds,
        pictures::{look_alike, photo, unzipped, with_location},
    },
    stand_ins::discord::{ATTACH_FILES, GENERAL, OWNER, State, dm},
};

impl Magpie {
    fn sends(&self, arguments: Value) {
        self.model.calls("send_file", arguments).then_says("Here.");
    }

    /// The name and the bytes of the one file that a turn in the terminal saves.
    async fn saves(&self, arguments: Value) -> (String, Vec<u8>) {
        self.sends(arguments);
        let answer = self.json(&["ask", "as a file, please"]).await;
        let path = answer["files"][0].as_str();
        let path = path.unwrap_or_else(|| panic!("{}", self.model.last_tool_result()));
        assert_holds!(answer["text"].as_str().unwrap(), path);
        let name = std::path::Path::new(path).strip_prefix(self.path("Downloads"));
        (name.unwrap().display().to_string(), fs::read(path).unwrap())
    }
}

#[tokio::test]
async fn in_a_spreadsheet_text_stays_text_and_a_negative_number_stays_a_number() {
    let magpie = Magpie::start().await;
    let cells = [
        (
            json!("Café, \"Süd\"\nLisboa"),
            "\"Café, \"\"Süd\"\"\nLisboa\"",
        ),
        (json!(-12.5), "-12.5"),
        (json!("-12.50"), "-12.50"),
        (json!("−3"), "-3"),
        (json!("-$4.20"), "-$4.20"),
        (json!("2026-03-14"), "2026-03-14"),
        (json!(null), ""),
        (json!("-"), "-"),
        (json!("1.250,00"), "1250.00"),
        (json!("1,2"), "\"1,2\""),
        (json!("=1+1"), "'=1+1"),
        (json!(" @SUM(A1)"), "' @SUM(A1)"),
        (json!("-2+3"), "'-2+3"),
        (json!("+49 30 123"), "'+49 30 123"),
        (json!("a;=1+1"), "\"a; =1+1\""),
        (json!("007"), "\"007\t\""),
        (json!("4111111111111111"), "\"4111111111111111\t\""),
        (json!("3-4"), "\"3-4\t\""),
    ];
    let rows = Vec::from_iter(cells.iter().map(|(cell, _)| json!(["x", cell])));
    magpie
        .sends(json!({ "name": "March receipts.xlsx", "rows": rows, "text": "", "pictures": "" }));

    let answer = magpie.owner().says("as a spreadsheet").await;

    let lines = String::from_iter(cells.iter().map(|(_, field)| format!("x,{field}\r\n")));
    assert_eq!(answer.attachments[0].name, "March-receipts.csv");
    assert_eq!(
        String::from_utf8_lossy(&answer.attachments[0].bytes),
        format!("\u{feff}{lines}")
    );
    assert!(!magpie.disk_holds("data", "Lisboa"));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
#[cfg_attr(
    windows,
    ignore = "Windows names the real Downloads folder, whatever the variables say"
)]
async fn the_terminal_saves_under_a_safe_name_and_over_no_other_file() {
    let mut magpie = Magpie::new().await;
    for (written, name) in [
        ("notes.md", "notes.md"),
        ("notes.md", "notes-2.md"),
        ("../../.bashrc", "bashrc.txt"),
        ("run.bat", "run-bat.txt"),
        ("COM1", "COM1-file.txt"),
        ("März\u{202e}\n14.03", "März-14-03.txt"),
        ("", "file.txt"),
    ] {
        let saved = magpie
            .saves(json!({ "name": written, "text": "Grüße" }))
            .await;
        assert_eq!(saved, (name.to_owned(), "Grüße".into()));
    }

    magpie.set("LANG", "de_DE.UTF-8");
    let (_, table) = magpie
        .saves(json!({ "name": "a", "rows": [["Brot, hell", "-2.50", 1.5]] }))
        .await;
    assert_eq!(table, "\u{feff}Brot, hell;-2,50;1,5\r\n".as_bytes());

    for (locale, rows, written) in [
        (
            "de_DE",
            json!([["Miete", "1.250"], ["Strom", "84"]]),
            "Miete;1.250\r\nStrom;84",
        ),
        (
            "de_DE",
            json!([["1.799", "1,250.00", "12.5%", "-4.20 €"]]),
            "1,799;1250,00;12,5%;-4,20 €",
        ),
        ("de_DE", json!([["1,250"], ["0.50"]]), "1250\r\n0,50"),
        ("en_US", json!([["1.250", "84,50"]]), "1250,84.50"),
        ("C", json!([["Jörg", "12,50"]]), "Jörg;12,50"),
    ] {
        magpie.set("LC_NUMERIC", locale);
        let (name, table) = magpie.saves(json!({ "name": "b", "rows": rows })).await;
        assert_eq!(
            String::from_utf8(table).unwrap(),
            format!("\u{feff}{written}\r\n")
        );
        fs::remove_file(magpie.path("Downloads").join(name)).unwrap();
    }

    magpie.keep(&with_location(&photo(1)), "tent").await;
    let (name, zip) = magpie
        .saves(json!({ "name": "trip", "pictures": [1, 9] }))
        .await;
    assert_eq!(name, "trip.zip");
    assert_eq!(
        unzipped(&zip),
        [("1-kept.jpg".to_owned(), with_location(&photo(1)))]
    );
    assert_holds!(
        magpie.model.last_tool_result(),
        "no such kept picture here: #9"
    );

    for arguments in [
        json!({ "name": "a" }),
        json!({ "name": "a", "text": "b", "rows": [["c"]] }),
        json!({ "name": "a.CSV", "text": "=1+1" }),
        json!({ "name": "a", "pictures": "the tent" }),
    ] {
        assert_eq!(magpie.outcome_of("send_file", arguments).await, "refused");
    }
    assert_eq!(magpie.files("Downloads").len(), 9);
}

#[tokio::test]
async fn a_zip_holds_only_what_may_be_seen_there_and_no_exif_in_a_channel() {
    let magpie = Magpie::start().await;
    let located = with_location(&photo(2));
    magpie.keep(&photo(1), "passport").await;
    magpie
        .model
        .calls("remember_image", json!({ "about": "picnic" }))
        .then_says("Kept.");
    magpie
        .owner_in_channel()
        .shares("keep this", "lawn.jpg", &located)
        .await;
    let both = json!({ "name": "all", "pictures": "1-2" });

    for chatter in [magpie.guest(), magpie.owner_in_channel()] {
        magpie.sends(both.clone());
        let inside = unzipped(&chatter.says("zip them").await.attachments[0].bytes);
        assert_eq!((inside.len(), &*inside[0].0), (1, "kept-2.jpg"));
        assert!(look_alike(&inside[0].1, &located) && !holds(&inside[0].1, "Exif"));
    }

    magpie.sends(both.clone());
    let owner = magpie.owner_in_channel();
    let answer = owner.runs("ask", [("question", "zip them".into())]).await;
    let originals = [
        ("1-kept.jpg".to_owned(), photo(1)),
        ("2-lawn.jpg".to_owned(), located),
    ];
    assert!(answer.ephemeral && unzipped(&answer.attachments[0].bytes) == originals);

    magpie.discord.deny(ATTACH_FILES, GENERAL);
    magpie.sends(both);
    assert_holds!(
        magpie.guest().says("again").await.content,
        "Here.",
        "did not take",
        "all.zip"
    );
}

#[tokio::test]
async fn what_exceeds_discords_limit_is_split_scaled_or_named() {
    let magpie = Magpie::start().await;
    let padded = |number, bytes| [photo(number), vec![0; bytes]].concat();
    magpie.write("in/1.jpg", padded(1, 10_500_000));
    for number in 2..=7 {
        magpie.write(&format!("in/{number}.jpg"), padded(number, 5_000_000));
    }
    for number in 1..=7 {
        magpie
            .json(&["remember", &format!("in/{number}.jpg"), "--about", "trip"])
            .await;
    }
    magpie.sends(json!({ "name": "trip", "pictures": "1-7" }));

    let answer = magpie.owner().says("zip the trip").await;

    assert_holds!(
        answer.content.replace('\\', ""),
        "Discord's limit: #1",
        "ask again for: #7"
    );
    let all_five = |state: &State| {
        let messages = state.bot_messages(dm(OWNER)).into_iter();
        Some(Vec::from_iter(messages.flat_map(|it| it.attachments))).filter(|it| it.len() == 5)
    };
    let parts = magpie.discord.wait_for("five zips", all_five).await;
    assert_eq!(parts[4].name, "trip-5.zip");
    let inside = Vec::from_iter(parts.iter().flat_map(|part| unzipped(&part.bytes)));
    assert!(inside.len() == 6 && look_alike(&inside[0].1, &photo(1)));
    assert!(inside[5].1 == padded(6, 5_000_000));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_list_serves_the_next_question_without_what_was_forgotten() {
    let magpie = Magpie::start().await;
    for (about, number) in ["bakery", "chemist", "florist"].into_iter().zip(1..) {
        magpie.keep(&photo(number), about).await;
    }
    let printed = "INSERT OR REPLACE INTO printed (rowid, words) VALUES (1, 'TOTAL 12.30')";
    magpie.database().execute(printed, []).unwrap();
    magpie
        .model
        .calls("list_pictures", json!({}))
        .then_says("Three.");
    magpie.owner().says("how many do I have?").await;
    magpie.json(&["forget", "2"]).await;
    let link = "https://elsewhere.example/12.30";
    magpie.model.calls_together(&[
        ("send_file", json!({ "name": "a.md", "text": link })),
        ("web_search", json!({ "query": "12.30" })),
    ]);

    let answer = magpie.owner().says("as a file").await;

    let prompt = magpie.model.last_request().text;
    assert_holds!(
        prompt,
        "(Listed kept pictures #1–#3)",
        "bakery",
        "TOTAL 12.30",
        "florist"
    );
    assert!(!prompt.contains("chemist") && !magpie.disk_holds("data", "chemist"));
    // The rows are as private as they were in the turn that listed them.
    assert_holds!(answer.content, "could hold something private");
    assert!(!holds(&answer.attachments[0].bytes, link));

    magpie.owner().says("thanks a lot").await;
    let prompt = magpie.model.last_request().text;
    assert!(prompt.contains("(Sent a text file)") && !prompt.contains("florist"));
}
