//! One folding of words serves the searches of pictures, memory and conversations.

use serde_json::json;

use crate::{
    harness::{Magpie, pictures::photo},
    suite::stored_data::with_fixture,
};

/// What is stored, and the queries that must find it and nothing else.
const CASES: [(&str, &[&str]); 9] = [
    ("Stromrechnung", &["Rechnung", "Strom"]),
    ("Straße Grüße", &["strasse", "STRASSE", "gruesse", "grusse"]),
    ("Fussball Mueller", &["Fußball", "Müller"]),
    ("الْكِتَابُ مدرسة", &["كتاب", "الكتاب", "المَدْرَسَة"]),
    ("Plzeň Łódź", &["Plzen", "Plzen\u{30c}", "lodz"]),
    (
        "IllegalStateException",
        &["illegal state", "illegalstateexception"],
    ),
    ("Αθήνα ёлка שָׁלוֹם", &["ΑΘΗΝΑ", "елка", "שלום"]),
    ("Krankenversicherungskarte", &["Versicherung", "Karte"]),
    ("vegetable poet", &["vegetables"]),
];
/// An English ending is no part of a compound, and "oe" stands for "ö" but not for "o".
const ABSENT: [&str; 2] = ["table", "pot"];

/// Each query, with the one text that it must find.
fn queries() -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let present = CASES
        .into_iter()
        .flat_map(|(text, queries)| queries.iter().map(move |&query| (query, Some(text))));
    present.chain(ABSENT.map(|query| (query, None)))
}

impl Magpie {
    /// Runs every query through a command that reads them line by line.
    async fn finds_each_case(&self, command: &[&str], field: &str) {
        let lines = String::from_iter(queries().map(|(query, _)| format!("{query}\n")));
        let ran = self
            .run(&[command, &["-", "--json"]].concat(), &lines)
            .await;
        assert_eq!(
            ran.stdout.lines().count(),
            queries().count(),
            "{}",
            ran.stderr
        );
        for ((query, text), line) in queries().zip(ran.stdout.lines()) {
            let hits: Vec<serde_json::Value> = serde_json::from_str(line).unwrap();
            let found = Vec::from_iter(hits.iter().map(|hit| hit[field].as_str().unwrap()));
            assert_eq!(found, text.as_slice(), "{query}");
        }
    }

    async fn finds_each_case_among_turns(&self) {
        for some in Vec::from_iter(queries()).chunks(10) {
            let search =
                |(query, _): &(&str, _)| ("search_conversations", json!({ "query": query }));
            self.model
                .calls_together(&Vec::from_iter(some.iter().map(search)))
                .then_says("So.");
            self.json(&["ask", "well?"]).await;
            let results = self.model.last_request().tool_results;
            assert_eq!(results.len(), some.len());
            for ((query, text), result) in some.iter().zip(results) {
                let texts = CASES.iter().map(|case| case.0);
                let found = Vec::from_iter(texts.filter(|text| result.contains(text)));
                assert_eq!(found, text.as_slice(), "{query}");
            }
        }
    }
}

#[tokio::test]
async fn a_picture_is_found_however_its_words_are_written_and_forgotten_in_every_form() {
    let magpie = Magpie::new().await;
    for ((text, _), number) in CASES.into_iter().zip(1..) {
        magpie.keep(&photo(number), text).await;
    }

    magpie.finds_each_case(&["recall"], "about").await;

    magpie.keep(&photo(20), "alte Rechnung").await;
    assert_eq!(
        magpie.recalled("Rechnung").await,
        ["alte Rechnung", "Stromrechnung"]
    );
    assert!(magpie.disk_holds("data", "gruess"));
    magpie.json(&["forget", "1-10"]).await;
    for form in ["gruess", "rechnung", "lodz"] {
        assert!(!magpie.disk_holds("data", form), "{form}");
    }
}

#[tokio::test]
async fn a_fact_is_found_however_its_words_are_written() {
    let magpie = Magpie::new().await;
    let facts = CASES.map(|case| case.0).join("\n");
    assert!(magpie.run(&["memory", "add", "-"], &facts).await.succeeded);

    magpie.finds_each_case(&["memory", "search"], "text").await;
}

#[tokio::test]
async fn a_turn_is_found_however_its_words_are_written_and_erased_in_every_form() {
    let magpie = Magpie::start().await;
    let (owner, mut messages) = (magpie.owner(), Vec::new());
    for (text, _) in CASES {
        messages.push(owner.person.says(text));
        owner.answer_after(messages[messages.len() - 1]).await;
    }

    magpie.finds_each_case_among_turns().await;

    let is_on_disk = |form| magpie.disk_holds("data", form);
    assert!(is_on_disk("gruess") && is_on_disk("lodz"));
    magpie.discord.edit(messages[1], "Köln");
    magpie.discord.delete(messages[4]);
    magpie
        .until(|| !is_on_disk("gruess") && !is_on_disk("lodz"))
        .await;
    let found = magpie.searches_turns(json!({ "query": "koeln" })).await;
    assert!(found.contains("Köln"), "{found}");
}

#[tokio::test]
async fn what_an_older_format_stored_is_found_in_the_same_ways() {
    let magpie = with_fixture(12).await;
    let db = magpie.database();
    for ((text, _), id) in CASES.into_iter().zip(100..) {
        // Every third one is printed in its picture. Those with short parts are descriptions.
        let index = if id % 3 == 0 { "printed" } else { "described" };
        db.execute_batch(&format!(
            "INSERT INTO pictures (id, file, width, height) VALUES ({id}, '{id}.png', 1, 1);
             INSERT INTO keepsakes (id, picture, name, about, at) VALUES ({id}, {id}, '', '{text}', 0);
             INSERT INTO {index} (rowid, words) VALUES ({id}, '{text}');
             INSERT INTO turns (conversation, person, speaker, at, typed, enclosed, answer)
             VALUES ('dm:1', 'owner', '', unixepoch(), 'so?', '', '{text}')"
        ))
        .unwrap();
    }

    magpie.finds_each_case(&["recall"], "about").await;
    magpie.finds_each_case_among_turns().await;
}
