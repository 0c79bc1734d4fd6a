//! What a released Magpie stored must open whole in this one.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::{assert_holds, harness::Magpie, suite::memory::photos::sorting_photos_under};

/// A data folder as the release of that format left it.
pub async fn with_fixture(format: u32) -> Magpie {
    let magpie = Magpie::new().await;
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"));
    for file in walkdir::WalkDir::new(&fixture)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let relative = Path::new("data").join(file.path().strip_prefix(&fixture).unwrap());
        magpie.write(relative.to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    magpie
}

#[tokio::test]
async fn format_1_opens_whole() {
    let magpie = with_fixture(1).await;

    let hits = magpie.json(&["recall", "kites"]).await;
    assert_eq!(
        (&hits[0]["id"], &hits[0]["name"], &hits[0]["about"]),
        (&json!(1), &json!("kite.png"), &json!("a green kite"))
    );
    assert!(fs::exists(hits[0]["path"].as_str().unwrap()).unwrap());
    assert_eq!(magpie.recalled("windy").await, ["a green kite"]);
    assert_eq!(magpie.recalled("skylrak").await, ["a green kite"]);
    assert_eq!(magpie.count("vectors"), 1);
    let settings = magpie.json(&["settings"]).await;
    assert_eq!(
        (&settings["screen"], &settings["source"]),
        (&json!(true), &json!("window Ledger"))
    );
    assert_eq!(
        (&settings["servers"], &settings["history-days"]),
        (&json!(["200"]), &json!(100_000))
    );
    assert_eq!(magpie.json(&["audit"]).await[0]["tool"], "remember_image");
    magpie.json(&["ask", "hello again"]).await;
    assert_holds!(magpie.model.last_request().text, "turn on screen pictures");
}

#[tokio::test]
async fn format_2_opens_whole() {
    let magpie = with_fixture(2).await;

    let memory = magpie.json(&["memory", "show"]).await;
    let fact = &memory["observations"][0];
    assert_eq!(
        (&fact["text"], &fact["earlier"][0]["text"]),
        (&json!("Flies box kites"), &json!("Flies kites"))
    );
    assert_eq!(
        (&memory["profile"], &memory["focus"]),
        (&json!("Knows kites well"), &json!("Choosing a line"))
    );
    assert_eq!(magpie.json(&["memory", "search", "kite"]).await[0]["id"], 1);
    assert_eq!(magpie.recalled("skylark").await, ["a green kite"]);
}

#[tokio::test]
async fn format_3_opens_whole() {
    let magpie = with_fixture(3).await;

    assert_eq!(magpie.json(&["settings"]).await["daily-spend"], 1.5);
    assert_eq!(magpie.count("spending WHERE dollars = 0.25"), 1);
    assert_eq!(magpie.json(&["memory", "search", "kite"]).await[0]["id"], 1);
    assert_eq!(magpie.recalled("skylark").await, ["a green kite"]);
}

#[tokio::test]
async fn format_4_opens_whole() {
    let magpie = with_fixture(4).await;

    assert_eq!(magpie.json(&["memory", "search", "kite"]).await[0]["id"], 1);
    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
    assert_eq!(magpie.json(&["memory", "learn"]).await["jobs"], 0);
    magpie.json(&["export", "all.zip"]).await;
    fs::remove_dir_all(magpie.path("data")).unwrap();
    // A database that has only been opened is no obstacle to a restore.
    magpie.json(&["settings"]).await;
    magpie.json(&["restore", "all.zip"]).await;

    assert_eq!(magpie.count("clock"), 1);
    assert_holds!(
        magpie.upkeep().await,
        "database ok",
        "write-back warn: 1 message waiting",
        "rejected the request",
        "OCR queue warn: 1 picture waiting",
        "Tesseract was killed"
    );
}

#[tokio::test]
async fn format_5_opens_whole() {
    let magpie = with_fixture(5).await;

    let reminder = &magpie.json(&["reminders"]).await[0];
    assert_eq!(
        (&reminder["text"], &reminder["every"]),
        (&json!("check the kite's line"), &json!("week"))
    );
    assert_holds!(reminder["due"], "2070-01-01T09:00");
    assert_eq!(magpie.json(&["memory", "search", "kite"]).await[0]["id"], 1);
    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
}

#[tokio::test]
async fn format_6_opens_whole() {
    let magpie = with_fixture(6).await.serving().await;
    assert_eq!(
        (magpie.count("recent_documents"), magpie.count("repeats")),
        (1, 1)
    );
    assert_eq!(magpie.json(&["settings"]).await["footer"], "short");

    let deleted = json!({ "ids": ["6001", "6002"], "channel_id": "1" });
    magpie.discord.dispatch("MESSAGE_DELETE_BULK", deleted);

    magpie
        .until(|| !magpie.disk_holds("data", "sled kite"))
        .await;
    assert_eq!(magpie.count("recent_documents"), 0);
    assert_eq!(magpie.facts().await, ["Flies box kites"]);
}

#[tokio::test]
async fn format_7_opens_whole() {
    let magpie = with_fixture(7).await;

    assert_eq!(
        magpie.recalled("8842").await,
        ["a green kite, model KT-8842X"]
    );
    assert_eq!(magpie.recalled("skylark").await.len(), 1);
    assert_eq!(
        magpie.count("albums WHERE name = 'Kites' AND keepsake = 3"),
        1
    );
    assert_eq!(magpie.count("followed_folders"), 1);
    assert_holds!(
        magpie.upkeep().await,
        "database ok",
        "/home/owner/Screenshots"
    );
    magpie.write(
        "in/a.png",
        include_bytes!("../fixtures/pictures/palette.png"),
    );
    assert_eq!(magpie.json(&["import", "in"]).await["forgotten"], 1);
}

#[tokio::test]
async fn codes_that_an_older_format_stored_match_in_part() {
    let magpie = with_fixture(3).await;
    let older = "UPDATE printed SET words = 'Model No. VT-8842RW'";
    magpie.database().execute_batch(older).unwrap();

    assert_eq!(magpie.recalled("vt8842").await, ["a green kite"]);
}

#[tokio::test]
async fn turns_from_before_the_index_are_found() {
    let magpie = with_fixture(6).await;

    let found = magpie
        .searches_turns(json!({ "query": "sled kites" }))
        .await;

    assert_holds!(found, "They: I own a sled kite");
}

#[tokio::test]
async fn format_8_opens_whole() {
    let magpie = with_fixture(8).await;
    // An old photo's subject would expire as soon as it was learned.
    let today = "UPDATE sayings SET at = unixepoch() WHERE text = ''";
    magpie.database().execute(today, []).unwrap();
    magpie
        .memory_model
        .answers_by(sorting_photos_under("kites"));

    magpie.learn().await;

    assert_eq!(magpie.memory_model.pictures_seen(), 1);
    let interest = json!([{ "subject": "kites", "photos": 2, "days": 2 }]);
    assert_eq!(
        magpie.json(&["memory", "show"]).await["photo_interests"],
        interest
    );
    assert_holds!(
        magpie.searches_turns(json!({ "query": "sled" })).await,
        "sled kite"
    );
    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
    assert_holds!(magpie.upkeep().await, "database ok");
}

#[tokio::test]
async fn format_9_opens_whole() {
    let mut magpie = with_fixture(9).await;
    magpie.set("MAGPIE_MODEL_URL", "http://127.0.0.1:9/v1");

    assert_eq!(magpie.json(&["settings"]).await["model"], "other");
    assert_eq!(
        magpie.count("spending WHERE purpose = 'turns' AND dollars > 0 AND output_tokens > 0"),
        1
    );
    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
}

#[tokio::test]
async fn format_10_opens_whole() {
    let magpie = with_fixture(10).await;

    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
    assert_eq!(magpie.json(&["reminders"]).await[0]["text"], "fly the kite");
    // The bot reads every stored exchange as it starts, and logs one that it cannot read.
    let magpie = magpie.serving().await;
    magpie.owner().expecting("Hello").says("hello again").await;
    assert!(magpie.count("exchanges") > 1 && !magpie.disk_holds("log", "cannot be read"));
}

#[tokio::test]
async fn format_11_opens_whole() {
    let magpie = with_fixture(11).await;

    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
    let last = &magpie.json(&["reminders"]).await[2];
    assert_eq!(
        (&last["every"], &last["kind"]),
        (&json!("Saturday, Sunday"), &json!("plain"))
    );
}

#[tokio::test]
async fn format_12_opens_whole() {
    let magpie = with_fixture(12).await;

    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
    let memory = magpie.json(&["memory", "export"]).await;
    assert_eq!(memory["time_zone"], "Europe/Berlin");
    let task = &memory["reminders"][2];
    assert_eq!(
        (&task["every"], &task["kind"]),
        (&json!("FREQ=MONTHLY;BYDAY=1TU"), &json!("task"))
    );
}

#[tokio::test]
async fn format_15_opens_whole() {
    let magpie = with_fixture(15).await;

    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
    assert_eq!(magpie.recalled("groesste").await, ["Größte Rechnung"]);
    assert_eq!(magpie.listed_ids(&["Porto"]).await, [2]);
    for month in ["2026-03", "2026-04"] {
        assert_eq!(
            magpie.listed_ids(&["--from", month, "--to", month]).await,
            [2]
        );
    }
}

#[tokio::test]
async fn a_database_from_a_newer_magpie_is_refused_untouched() {
    let magpie = with_fixture(1).await;
    magpie
        .database()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    let before = fs::read(magpie.path("data/magpie.db")).unwrap();

    assert_holds!(magpie.error(&["recall", "kite"]).await, "update Magpie");
    assert_holds!(magpie.error(&["export"]).await, "update Magpie");
    assert_holds!(magpie.upkeep().await, "update Magpie", "database skipped");

    assert!(fs::read(magpie.path("data/magpie.db")).unwrap() == before);
}

fn format_of(database: &Path) -> u32 {
    let database = rusqlite::Connection::open(database).unwrap();
    database
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap()
}

#[tokio::test]
async fn a_migration_backs_up_first_and_an_erasure_reaches_the_backup_too() {
    let magpie = with_fixture(1).await;
    let (backup, own) = (
        magpie.path("data/backups/format-1.db"),
        magpie.write("data/backups/mine.txt", "mine"),
    );

    magpie.json(&["settings"]).await;

    assert_eq!(format_of(&backup), 1);
    let downgraded = with_fixture(1).await;
    downgraded.write("data/magpie.db", fs::read(&backup).unwrap());
    assert_eq!(downgraded.recalled("skylark").await, ["a green kite"]);
    magpie.json(&["memory", "pause"]).await;
    magpie.error(&["memory", "forget", "7"]).await;
    assert!(backup.exists(), "nothing was erased yet");

    magpie.json(&["forget", "1"]).await;

    assert!(!magpie.disk_holds("data", "green kite") && own.exists() && backup.exists());
}

#[tokio::test]
async fn a_backup_goes_after_thirty_days_and_a_new_database_needs_none() {
    let magpie = Magpie::new().await;
    magpie.json(&["settings"]).await;
    assert!(!magpie.path("data/backups").exists());
    let backups = [29, 31].map(|days| {
        let backup = magpie.write(&format!("data/backups/format-{days}.db"), "");
        let made = SystemTime::now() - Duration::from_secs(days * 86_400);
        fs::File::create(&backup)
            .unwrap()
            .set_modified(made)
            .unwrap();
        backup
    });

    magpie.json(&["settings"]).await;

    assert_eq!(backups.map(|backup| backup.exists()), [true, false]);
}

#[tokio::test]
async fn a_backup_that_cannot_be_made_stops_the_migration() {
    let magpie = with_fixture(1).await;
    let in_the_way = magpie.write("data/backups", "a file");

    assert_holds!(
        magpie.error(&["recall", "kite"]).await,
        "not upgraded",
        "backups",
        "free some space"
    );

    assert_eq!(format_of(&magpie.path("data/magpie.db")), 1);
    fs::remove_file(in_the_way).unwrap();
    assert_eq!(magpie.recalled("kite").await, ["a green kite"]);
}

#[cfg(unix)]
pub fn mode(path: &Path) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o7777
}

#[cfg(unix)]
#[tokio::test]
async fn her_data_and_keys_end_up_readable_by_their_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let set =
        |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let mut magpie = with_fixture(2).await;
    let (folder, keys) = (
        magpie.path("data"),
        magpie.write("data/.env", "MAGPIE_LOG=info"),
    );
    set(&folder, 0o755);
    set(&folder.join("magpie.db"), 0o644);

    magpie.restart().await;

    assert_eq!(mode(&folder), 0o700);
    for file in ["magpie.db", "magpie.db-wal", "magpie.db-shm"] {
        assert_eq!(mode(&folder.join(file)), 0o600, "{file}");
    }
    set(&keys, 0o644);
    magpie.upkeep().await;
    assert_eq!(mode(&keys), 0o600);
    assert_holds!(magpie.upkeep().await, "permissions ok");

    set(&folder, 0o1777);
    assert_holds!(
        magpie.upkeep().await,
        "permissions warn",
        "meant for all users"
    );
    assert_eq!(mode(&folder), 0o1777);
}
