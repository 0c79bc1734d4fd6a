//! An erasure removes what it should and no more, and says so when it must finish later.

use std::fs;

use super::stored_data::with_fixture;
use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
};

#[cfg(target_os = "linux")]
const MINUTES_A_DAY: u32 = 24 * 60;

#[tokio::test]
async fn a_file_that_cannot_be_removed_is_reported_and_removed_later() {
    let magpie = Magpie::new().await;
    let id = magpie.keep(&photo(1), "a receipt").await.to_string();
    let original = magpie.files("data/keepsakes").remove(0);
    // Root ignores a read-only folder, but nobody can remove a folder as if it were a file.
    let set_aside = magpie.path("set-aside");
    fs::rename(&original, &set_aside).unwrap();
    fs::create_dir(&original).unwrap();

    let ran = magpie.run(&["forget", &id], "").await;

    assert_holds!(
        ran.stdout,
        "Forgot picture #1.",
        "still on the disk",
        "keepsakes/"
    );
    assert!(!magpie.disk_holds("data", "a receipt"));
    assert_holds!(
        magpie.run(&["settings"], "").await.stderr,
        "still unfinished"
    );

    fs::remove_dir(&original).unwrap();
    fs::rename(&set_aside, &original).unwrap();
    magpie.json(&["settings"]).await;

    assert!(!magpie.disk_holds("data", photo(1)));
    assert!(!magpie.disk_holds("data", original.file_stem().unwrap().as_encoded_bytes()));
}

#[tokio::test]
async fn an_erasure_that_a_reader_holds_up_is_finished_by_the_running_bot() {
    let magpie = Magpie::start().await;
    magpie.owner().says("SECRET-WORDS").await;
    let reader = magpie.database();
    reader
        .execute_batch("BEGIN; SELECT count(*) FROM turns;")
        .unwrap();

    let answer = magpie
        .owner()
        .expecting("forgotten")
        .runs("reset", [])
        .await;

    assert_holds!(answer.content, "still on the disk", "another program");
    reader.execute_batch("COMMIT").unwrap();
    magpie
        .until(|| magpie.count("unfinished_erasures") == 0)
        .await;
    assert!(!magpie.disk_holds("data", "SECRET-WORDS"));
}

#[tokio::test]
async fn a_guests_erasure_takes_their_rows_out_of_the_owners_backup_and_leaves_the_rest() {
    let magpie = with_fixture(2).await;
    let guests_rows = "
        INSERT INTO turns VALUES (900, 'channel:201', 'guest:102', 'a guest', unixepoch(), 'GUEST-WORDS', '', 'So.');
        INSERT INTO observations (id, person, circle, text, tags, source, at) VALUES (900, 'guest:102', 'private', 'GUEST-FACT', '', '', 0);
        INSERT INTO earlier_versions VALUES (900, 900, 'private', 'GUEST-OLD-FACT', '', '', 0);";
    magpie.database().execute_batch(guests_rows).unwrap();
    let magpie = magpie.serving().await;
    let backup = magpie.path("data/backups/format-2.db");
    let made = backup.metadata().unwrap().modified().unwrap();
    assert!(magpie.disk_holds("data/backups", "GUEST-OLD-FACT"));

    let guest = magpie.guest().expecting("cannot be undone");
    let question = guest.runs("memory", [("action", "erase".into())]).await;
    let click = guest.person.clicks(question.id, "Erase it all");
    magpie.guest().expecting("Erased").answer_to(&click).await;

    assert!(!magpie.disk_holds("data", "GUEST-"));
    assert!(magpie.disk_holds("data/backups", "a green kite"));
    assert_eq!(backup.metadata().unwrap().modified().unwrap(), made);
}

#[tokio::test]
async fn a_button_is_acknowledged_before_its_work_can_wait_for_the_database() {
    let magpie = Magpie::start().await;
    magpie.keep(&photo(1), "a kite").await;
    let owner = magpie.owner();
    let question = magpie
        .owner()
        .expecting("cannot be undone")
        .runs("memory", [("action", "erase".into())])
        .await;
    let found = magpie
        .owner()
        .expecting("a kite")
        .runs("recall", [("query", "kite".into())])
        .await;
    owner.person.clicks(found.id, "Forget #1");
    magpie
        .owner()
        .expecting("for good")
        .rewritten(found.id)
        .await;
    let writer = magpie.database();

    for (message, button, done) in [
        (found.id, "Forget it", "Forgot picture #1"),
        (question.id, "Erase it all", "Erased"),
    ] {
        writer.execute_batch("BEGIN IMMEDIATE").unwrap();
        let click = owner.person.clicks(message, button);
        assert_eq!(click.response().await["type"], 6, "{button}");
        writer.execute_batch("COMMIT").unwrap();
        magpie.owner().expecting(done).answer_to(&click).await;
    }
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn one_command_with_the_clock_far_ahead_deletes_nothing() {
    let magpie = Magpie::new().await.with_a_movable_clock();
    magpie.write("a.jpg", photo(1));
    magpie.json(&["ask", "OLD-WORDS", "--image", "a.jpg"]).await;
    let backup = magpie.write("data/backups/format-1.db", "");
    let stored = || ["turns", "recent_pictures", "sayings"].map(|table| magpie.count(table));

    magpie.move_clock_ahead(400 * MINUTES_A_DAY);
    magpie.json(&["settings"]).await;
    magpie.move_clock_ahead(0);

    assert_eq!((stored(), backup.exists()), ([1; 3], true));
    magpie.json(&["ask", "and now?"]).await;
    assert_holds!(magpie.model.last_request().text, "OLD-WORDS");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn turns_still_expire_after_a_real_absence() {
    let magpie = Magpie::new().await.with_a_movable_clock();
    magpie.json(&["ask", "OLD-WORDS"]).await;

    for (days, turns) in [(40, 1), (41, 0)] {
        magpie.move_clock_ahead(days * MINUTES_A_DAY);
        magpie.json(&["settings"]).await;
        assert_eq!(magpie.count("turns"), turns);
    }
}

#[tokio::test]
async fn forgetting_hundreds_of_pictures_leaves_no_word_and_the_rest_can_be_found() {
    let magpie = Magpie::new().await;
    magpie.json(&["settings"]).await;
    // Each statement adds a segment to an index.
    let mut fill = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 451)
        INSERT INTO pictures (id, file, width, height) SELECT n, printf('%016d%048d.jpg', n, 0), 1, 1 FROM numbers;
        INSERT INTO keepsakes (id, picture, name, about, at)
        SELECT id, id, 'a.jpg', CASE (id - 1) / 150 WHEN 0 THEN 'quokka' WHEN 1 THEN 'wombat' WHEN 2 THEN 'numbat' ELSE 'dingo' END, id
        FROM pictures;".to_owned();
    for (index, column) in [
        ("described", "words"),
        ("printed", "words"),
        ("printed_forms", "keys"),
    ] {
        for part in 0..3 {
            fill += &format!(
                "INSERT INTO {index} (rowid, {column}) SELECT id, about FROM keepsakes WHERE id % 3 = {part};"
            );
        }
    }
    // Without this setting, the test's own connection would leave copies of the rows in the file.
    let fill = format!("PRAGMA secure_delete = ON; {fill}");
    magpie.database().execute_batch(&fill).unwrap();

    for (numbers, word) in [
        ("1-150", "quokka"),
        ("151-300", "wombat"),
        ("301-450", "numbat"),
    ] {
        assert!(magpie.disk_holds("data", word));
        assert_eq!(magpie.json(&["forget", numbers]).await["finished"], true);
        assert!(!magpie.disk_holds("data", word), "{word}");
    }

    assert_eq!(magpie.json(&["list", "dingo"]).await["total"], 1);
    assert_eq!(magpie.count("unfinished_erasures"), 0);
    assert_eq!(
        magpie.count("pragma_integrity_check WHERE integrity_check = 'ok'"),
        1
    );
}

#[tokio::test]
async fn words_that_an_interrupted_erasure_left_in_an_index_go_at_the_next_start() {
    let magpie = Magpie::new().await;
    magpie.json(&["settings"]).await;
    let interrupted = "INSERT INTO printed (rowid, words) VALUES (1, 'quokka'), (2, 'dingo');
        INSERT INTO printed (printed, rank) VALUES ('secure-delete', 0);
        DELETE FROM printed WHERE rowid = 1;
        INSERT INTO printed (printed, rank) VALUES ('secure-delete', 1);
        INSERT INTO unfinished_erasures (person) VALUES ('printed')";
    let database = magpie.database();
    database.execute_batch("PRAGMA secure_delete = ON").unwrap();
    database.execute_batch(interrupted).unwrap();
    drop(database);
    assert!(magpie.disk_holds("data", "quokka"));

    // While a reader holds up the log, the index is written again once, and a note stays.
    let database = magpie.database();
    database
        .execute_batch("BEGIN; SELECT count(*) FROM turns;")
        .unwrap();
    magpie.json(&["settings"]).await;
    assert_eq!(magpie.count("unfinished_erasures"), 1);
    assert_eq!(
        magpie.count("unfinished_erasures WHERE person = 'printed'"),
        0
    );
    database.execute_batch("COMMIT").unwrap();
    magpie.json(&["settings"]).await;

    assert!(!magpie.disk_holds("data", "quokka"));
    assert_eq!(magpie.count("printed WHERE printed MATCH 'dingo'"), 1);
}

#[tokio::test]
async fn hundreds_of_turns_that_expire_leave_no_word_and_spare_the_copy_from_an_upgrade() {
    let magpie = with_fixture(2).await;
    let fill = "PRAGMA secure_delete = ON;
        WITH RECURSIVE numbers (n) AS (SELECT 900 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1050)
        INSERT INTO turns SELECT n, 'terminal', 'owner', 'owner', unixepoch(), 'quokka', '', 'So.' FROM numbers";
    magpie.database().execute_batch(fill).unwrap();

    magpie.json(&["settings", "set", "history-days", "0"]).await;

    assert_eq!(magpie.count("unfinished_erasures"), 0);
    assert!(magpie.disk_holds("data/backups", "quokka"));
    fs::remove_dir_all(magpie.path("data/backups")).unwrap();
    assert!(!magpie.disk_holds("data", "quokka"));
}
