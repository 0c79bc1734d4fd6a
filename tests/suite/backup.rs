//! `export` and `restore`, `doctor`'s repairs, and what outlasts a kill.

mod kills;
mod repairs;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{Cursor, Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::process::Child;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    assert_holds,
    harness::{
        Magpie, holds,
        pictures::{photo, printed},
    },
};

type Entries = BTreeMap<String, Vec<u8>>;

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn original(jpeg: &[u8]) -> String {
    format!("keepsakes/{}.jpg", sha256(jpeg))
}

fn set_age(file: &Path, seconds: u64) {
    let file = File::options().write(true).open(file).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds))
        .unwrap();
}

fn entries_of(archive: &Path) -> Entries {
    let mut zip = ZipArchive::new(File::open(archive).unwrap()).unwrap();
    let count = zip.len();
    let entry = |at| {
        let (mut entry, mut bytes) = (zip.by_index(at).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().unwrap().into_owned(), bytes)
    };
    (0..count).map(entry).collect()
}

fn zipped(entries: &Entries) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(name, stored).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn json_in(entries: &Entries, name: &str) -> Value {
    serde_json::from_slice(&entries[name]).unwrap()
}

/// Adds or replaces an entry, with the hash that a restore expects of it.
fn put_listed(entries: &mut Entries, name: &str, bytes: &[u8]) {
    let mut manifest = json_in(entries, "manifest.json");
    manifest["entries"][name] = json!({ "sha256": sha256(bytes), "bytes": bytes.len(), "modified": "2026-01-01T00:00:00Z" });
    entries.insert("manifest.json".into(), manifest.to_string().into());
    entries.insert(name.into(), bytes.into());
}

impl Magpie {
    /// Two pictures, a fact, a turn, a setting, a capture, a file and a persona.
    async fn lived_in() -> Self {
        let magpie = Self::new().await;
        magpie.keep(&photo(1), "my red bicycle").await;
        magpie.keep(&photo(2), "Zoë's \"boiler\" label").await;
        magpie.json(&["memory", "add", "Keeps bees"]).await;
        magpie.json(&["settings", "set", "guest-rate", "7"]).await;
        magpie.model.says("Hello yourself.");
        magpie.json(&["ask", "hello there"]).await;
        magpie.write("data/captures/capture-2026-01-02-030405.jpg", photo(3));
        set_age(
            &magpie.write("data/files/trips/año 1.jpg", photo(4)),
            999_999,
        );
        magpie.write("data/persona/rules.md", "Speak in rhyme.");
        magpie
    }

    fn erase_data(&self) {
        fs::remove_dir_all(self.path("data")).unwrap();
    }

    /// The files in the data folder, without the empty ones that are only there to be locked.
    fn stored_files(&self) -> Vec<PathBuf> {
        let files = self.files("data").into_iter();
        files
            .filter(|file| file.extension().is_none_or(|extension| extension != "lock"))
            .collect()
    }

    async fn searches(&self, queries: &str) -> [String; 2] {
        let pictures = self.run(&["recall", "-", "--json"], queries).await;
        let facts = self
            .run(&["memory", "search", "-", "--json"], queries)
            .await;
        assert!(
            pictures.succeeded && facts.succeeded,
            "{}{}",
            pictures.stderr,
            facts.stderr
        );
        [pictures.stdout, facts.stdout]
    }

    fn spawn(&self, arguments: &[&str]) -> Child {
        let mut command = self.command(crate::harness::binary());
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command.spawn().unwrap()
    }

    /// Starts an export that stops at the first picture until its bytes are written to the pipe
    /// that has taken its place.
    async fn export_held_at(&self, first: &[u8]) -> (Child, PathBuf, File) {
        let path = self.path("data").join(original(first));
        fs::remove_file(&path).unwrap();
        assert!(
            self.command("mkfifo")
                .arg(&path)
                .status()
                .await
                .unwrap()
                .success()
        );
        let (export, pipe) = (self.spawn(&["export", "all.zip", "--json"]), path.clone());
        let (opened, when_opened) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || opened.send(File::create(pipe).unwrap()));
        let pipe = tokio::time::timeout(Duration::from_secs(120), when_opened).await;
        (
            export,
            path,
            pipe.expect("the export read no picture").unwrap(),
        )
    }
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs python3")]
async fn an_archive_opens_without_her_and_holds_no_key() {
    let magpie = Magpie::lived_in().await;
    magpie.write("data/.env", "MAGPIE_MODEL_KEY=sk-the-secret-key");
    magpie.write("data/files/.env.old", "MAGPIE_MODEL_KEY=sk-the-secret-key");
    let later = "CREATE TABLE added_later (name TEXT); INSERT INTO added_later VALUES ('held too')";
    magpie.database().execute_batch(later).unwrap();

    let exported = magpie.json(&["export"]).await;

    let archive = Path::new(exported["path"].as_str().unwrap());
    assert_eq!(
        (&exported["pictures"], &exported["files"]),
        (&json!(2), &json!(3))
    );
    assert_holds!(exported["warnings"], ".env.old was left out");
    assert!(!holds(&fs::read(archive).unwrap(), "sk-the-secret-key"));
    let mut python = magpie.command("python3");
    assert!(
        python
            .args(["-m", "zipfile", "-e"])
            .arg(archive)
            .arg("opened")
            .status()
            .await
            .unwrap()
            .success()
    );
    let read = |name: &str| fs::read(magpie.path("opened").join(name)).unwrap();
    let json = |name| serde_json::from_slice::<Value>(&read(name)).unwrap();
    let label = &json("keepsakes.json")[1];
    assert_eq!(label["about"], "Zoë's \"boiler\" label");
    assert_eq!(read(label["path"].as_str().unwrap()), photo(2));
    assert_eq!(read("files/trips/año 1.jpg"), photo(4));
    assert_eq!(json("tables/observations.json")[0]["text"], "Keeps bees");
    assert_eq!(json("tables/turns.json")[0]["answer"], "Hello yourself.");
    assert_eq!(json("tables/settings.json")[0]["name"], "guest-rate");
    assert_eq!(json("tables/audit.json")[0]["tool"], "remember_image");
    assert_eq!(json("tables/added_later.json")[0]["name"], "held too");
    let manifest = json("manifest.json");
    let listed = manifest["entries"].as_object().unwrap();
    assert_eq!(listed.len() + 1, magpie.files("opened").len());
    for (name, entry) in listed {
        assert_eq!(entry["sha256"], sha256(&read(name)), "{name}");
    }
    #[cfg(unix)]
    assert_eq!(super::stored_data::mode(archive), 0o600);
}

#[tokio::test]
async fn a_restore_brings_back_everything_but_the_consent_to_the_screen_and_the_talk_key() {
    let magpie = Magpie::lived_in().await;
    magpie.json(&["settings", "set", "talk-key", "F9"]).await;
    magpie.json(&["settings", "set", "screen", "on"]).await;
    let before = magpie.searches("bicylce\nboiler\nbees").await;
    let modified = || {
        magpie
            .path("data/files/trips/año 1.jpg")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let date = modified();
    magpie.json(&["export", "all.zip"]).await;
    magpie.erase_data();
    magpie.write("data/.env", "MAGPIE_LOG=info");
    magpie.error(&["forget", "1"]).await;

    let ran = magpie.run(&["restore", "all.zip"], "").await;

    assert_holds!(
        ran.stdout,
        "2 kept pictures and 3 other files",
        "are now off",
        "talk key is now off"
    );
    assert_eq!(magpie.searches("bicylce\nboiler\nbees").await, before);
    assert_holds!(before[0], "my red bicycle");
    let settings = magpie.json(&["settings"]).await;
    assert_eq!(
        (&settings["screen"], &settings["guest-rate"]),
        (&json!(false), &json!(7))
    );
    assert_eq!(settings["talk-key"], json!(null));
    assert_eq!(modified(), date);
    assert_eq!(
        fs::read(magpie.path("data").join(original(&photo(1)))).unwrap(),
        photo(1)
    );
    magpie.json(&["ask", "and again"]).await;
    assert_holds!(magpie.model.last_request().text, "hello there", "año 1.jpg");
    assert!(
        magpie.disk_holds("data/persona", "Speak in rhyme.")
            && magpie.disk_holds("data/.env", "info")
    );
    assert_eq!(magpie.keep(&photo(5), "a new one").await, 3);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs ImageMagick and Tesseract")]
async fn search_by_content_comes_back_without_indexing_again() {
    let magpie = Magpie::new().await.with_local_models();
    magpie.write("in/1.png", printed("Wrenfield Hardware invoice"));
    magpie.json(&["import", "in"]).await;
    magpie.json(&["memory", "add", "Keeps bees"]).await;
    let before = magpie.searches("wrenfield\nhoney").await;
    magpie.json(&["export", "all.zip"]).await;
    magpie.erase_data();

    magpie.json(&["restore", "all.zip"]).await;

    let learned = [
        "vectors",
        "printed",
        "pictures WHERE model != '' AND reader != ''",
        "observations WHERE vector IS NOT NULL",
    ];
    assert_eq!(learned.map(|rows| magpie.count(rows)), [1; 4]);
    assert_eq!(magpie.searches("wrenfield\nhoney").await, before);
    assert_holds!(before[0], "1.png");
}

#[tokio::test]
async fn an_archive_of_format_1_restores() {
    let magpie = Magpie::new().await;
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/archive-1.zip");

    let restored = magpie.json(&["restore", fixture]).await;

    assert_eq!(
        (&restored["pictures"], &restored["files"]),
        (&json!(1), &json!(1))
    );
    assert_eq!(magpie.recalled("skylark").await, ["a green kite"]);
    assert_eq!(
        magpie.json(&["memory", "search", "kite"]).await[0]["text"],
        "Flies box kites"
    );
    assert_eq!(magpie.count("vectors"), 1);
    assert!(magpie.disk_holds("data/files/notes.txt", "line"));
}

#[tokio::test]
async fn an_export_overwrites_nothing_and_says_where_it_cannot_write() {
    let magpie = Magpie::new().await;
    assert_holds!(
        magpie.error(&["export"]).await,
        "nothing of hers",
        "MAGPIE_DATA_DIR"
    );
    magpie.keep(&photo(1), "a bicycle").await;
    let taken = magpie.write("taken.zip", "mine");

    assert_holds!(
        magpie.error(&["export", "taken.zip"]).await,
        "never overwritten"
    );
    assert_holds!(
        magpie.error(&["export", "nowhere/a.zip"]).await,
        "cannot be written"
    );
    assert_holds!(
        magpie.error(&["export", "data/files"]).await,
        "inside the data folder"
    );

    assert_eq!(fs::read(taken).unwrap(), b"mine");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn an_export_that_runs_out_of_room_leaves_no_file() {
    let magpie = Magpie::lived_in().await;
    magpie.write("data/files/large.bin", vec![7; 5_000_000]);
    fs::create_dir(magpie.path("out")).unwrap();
    let limited = "trap '' XFSZ; ulimit -f 4000; MAGPIE_LOG=warn exec \"$0\" export out";

    let ran = magpie
        .command("sh")
        .args(["-c", limited])
        .arg(crate::harness::binary())
        .output()
        .await
        .unwrap();

    let said = String::from_utf8(ran.stderr).unwrap();
    assert_holds!(said, "was not written", "free space");
    assert_eq!(
        (said.lines().count(), magpie.files("out").len()),
        (1, 0),
        "{said}"
    );
    assert!(!magpie.path("data/exporting.db").exists());
}

#[tokio::test]
async fn a_lost_picture_does_not_stop_the_export_of_the_rest() {
    let magpie = Magpie::lived_in().await;
    fs::remove_file(magpie.path("data").join(original(&photo(1)))).unwrap();
    fs::write(magpie.path("data").join(original(&photo(2))), "rot").unwrap();

    let exported = magpie.json(&["export", "all.zip"]).await;

    assert_holds!(exported["warnings"][0], &original(&photo(1)), "left out");
    assert_holds!(exported["warnings"][1], &original(&photo(2)), "damaged");
    magpie.erase_data();
    assert_eq!(magpie.json(&["restore", "all.zip"]).await["files"], 3);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn what_is_forgotten_during_an_export_is_not_in_it() {
    let magpie = Magpie::start().await;
    magpie.keep(&photo(1), "a bicycle").await;
    magpie.keep(&photo(2), "the zebrawood secret").await;
    let (export, _, mut pipe) = magpie.export_held_at(&photo(1)).await;

    magpie
        .owner()
        .expecting("Forgot")
        .runs("forget", [("picture", "2".into())])
        .await;
    magpie.keep(&photo(3), "too late").await;
    assert_holds!(magpie.error(&["export", "other.zip"]).await, "under way");
    pipe.write_all(&photo(1)).unwrap();
    drop(pipe);

    let exported: Value =
        serde_json::from_slice(&export.wait_with_output().await.unwrap().stdout).unwrap();
    assert_eq!(
        (&exported["pictures"], &exported["warnings"]),
        (&json!(1), &json!([]))
    );
    assert!(!magpie.disk_holds("all.zip", "zebrawood"));
    let elsewhere = Magpie::new().await;
    elsewhere
        .json(&["restore", magpie.path("all.zip").to_str().unwrap()])
        .await;
    assert_eq!(elsewhere.count("keepsakes"), 1);
    assert_holds!(elsewhere.upkeep().await, "database ok", "pictures ok");
}

#[tokio::test]
#[cfg_attr(windows, ignore = "needs a Unix shell or pipe")]
async fn a_killed_export_leaves_no_archive_and_its_remains_are_cleared() {
    let magpie = Magpie::new().await;
    magpie.keep(&photo(1), "a bicycle").await;
    let (mut export, path, _pipe) = magpie.export_held_at(&photo(1)).await;
    let remains = || {
        magpie
            .files("")
            .iter()
            .filter(|file| {
                let name = file.file_name().unwrap().to_str().unwrap();
                name.contains("partial") || name == "exporting.db"
            })
            .count()
    };

    export.kill().await.unwrap();

    assert_eq!((magpie.path("all.zip").exists(), remains()), (false, 2));
    fs::remove_file(&path).unwrap();
    fs::write(path, photo(1)).unwrap();
    magpie.json(&["settings"]).await;
    assert_eq!(remains(), 1);
    magpie.json(&["export", "all.zip"]).await;
    assert_eq!(remains(), 0);
}

#[tokio::test]
async fn a_restore_refuses_a_folder_that_holds_anything_or_is_in_use() {
    let source = Magpie::lived_in().await;
    let exported = source.json(&["export"]).await;
    let restore = ["restore", exported["path"].as_str().unwrap()];
    let mut magpie = Magpie::new().await;

    let file = magpie.write("data/files/mine.txt", "mine");
    assert_holds!(magpie.error(&restore).await, "mine.txt", "MAGPIE_DATA_DIR");
    fs::remove_file(file).unwrap();
    magpie.json(&["memory", "add", "Lives in Porto"]).await;
    assert_holds!(magpie.error(&restore).await, "observations");
    assert_eq!(
        (magpie.count("observations"), magpie.count("keepsakes")),
        (1, 0)
    );
    magpie.write(
        "data/magpie.db",
        "damaged, but perhaps not beyond rescue by hand",
    );
    assert_holds!(magpie.error(&restore).await, "cannot be read");
    magpie.erase_data();
    magpie.set("MAGPIE_WELCOME", "");
    magpie.restart().await;
    assert_holds!(magpie.error(&restore).await, "stop it first");

    // A first run and a check leave only her own records.
    magpie.until(|| magpie.count("discord_channels") > 0).await;
    magpie.kill().await;
    magpie.run(&["doctor"], "").await;
    assert!(magpie.count("spending") > 0);
    magpie.json(&restore).await;
}

#[tokio::test]
async fn a_damaged_altered_or_newer_archive_restores_nothing() {
    let magpie = Magpie::lived_in().await;
    magpie.json(&["export", "all.zip"]).await;
    let (whole, entries) = (
        fs::read(magpie.path("all.zip")).unwrap(),
        entries_of(&magpie.path("all.zip")),
    );
    magpie.erase_data();
    let changed = |change: &dyn Fn(&mut Entries)| {
        let mut entries = entries.clone();
        change(&mut entries);
        zipped(&entries)
    };
    let with_file = |name: &str| changed(&|entries| put_listed(entries, name, b"planted"));
    let with_rows = |statement: &str| {
        let copy = magpie.write("copy.db", &entries["magpie.db"]);
        rusqlite::Connection::open(&copy)
            .unwrap()
            .execute_batch(statement)
            .unwrap();
        changed(&|entries| put_listed(entries, "magpie.db", &fs::read(&copy).unwrap()))
    };
    let mut flipped = whole.clone();
    flipped[1000] ^= 1;
    let mut cases = vec![
        (photo(1), "not a whole archive"),
        (whole[..whole.len() / 2].to_vec(), "not a whole archive"),
        (flipped, "does not match its hash"),
        (
            changed(&|entries| drop(entries.remove(&original(&photo(2))))),
            "is missing",
        ),
        (
            changed(&|entries| drop(entries.insert("files/extra".into(), vec![1]))),
            "does not list",
        ),
        (
            changed(&|entries| {
                drop(entries.insert("manifest.json".into(), br#"{"format":2}"#.into()))
            }),
            "update Magpie",
        ),
        (with_rows("PRAGMA user_version = 999"), "update Magpie"),
        (
            with_rows("UPDATE pictures SET file = '../../all.zip' WHERE id = 1"),
            "a picture is named",
        ),
    ];
    for name in ["magpie.db", "tables/turns.json", "persona/rules.md"] {
        cases.push((
            changed(&|entries| entries.get_mut(name).unwrap()[1] ^= 1),
            "does not match its hash",
        ));
    }
    let absolute = magpie.path("planted");
    for name in [
        "../planted",
        "files/../../../planted",
        absolute.to_str().unwrap(),
        ".env",
        "keepsakes/staging/a",
    ] {
        cases.push((with_file(name), "has no place"));
    }

    for (archive, why) in cases {
        magpie.write("bad.zip", archive);
        assert_holds!(
            magpie.error(&["restore", "bad.zip"]).await,
            "nothing was restored",
            why
        );
        assert_eq!(magpie.stored_files(), Vec::<PathBuf>::new(), "{why}");
    }
    assert!(!absolute.exists());
}

#[tokio::test]
async fn a_killed_restore_is_undone_or_completed_by_the_next_command() {
    let magpie = Magpie::lived_in().await;
    magpie.json(&["export", "all.zip"]).await;
    let mut entries = entries_of(&magpie.path("all.zip"));
    put_listed(&mut entries, "persona/slow to unpack", &vec![0; 30_000_000]);
    magpie.write("slow.zip", zipped(&entries));
    fs::rename(magpie.path("data"), magpie.path("unpacked")).unwrap();

    let mut restore = magpie.spawn(&["restore", "slow.zip"]);
    while !magpie.path("data/restoring/magpie.db").exists() && restore.try_wait().unwrap().is_none()
    {
        std::thread::yield_now();
    }
    restore.kill().await.unwrap();

    // On a very busy machine the kill may come after the commit.
    let found = magpie.recalled("bicycle").await.len();
    assert_eq!(magpie.disk_holds("data/keepsakes", photo(1)), found == 1);
    assert!(!magpie.path("data/restoring").exists());

    // As a kill leaves it between the commit and the last move.
    magpie.erase_data();
    fs::create_dir(magpie.path("data")).unwrap();
    fs::rename(magpie.path("unpacked"), magpie.path("data/restored")).unwrap();
    // No archive holds the lock, and Windows could not move a file over it.
    fs::remove_file(magpie.path("data/restored/magpie.lock")).unwrap();
    fs::rename(
        magpie.path("data/restored/magpie.db"),
        magpie.path("data/magpie.db"),
    )
    .unwrap();
    assert_holds!(magpie.upkeep().await, "pictures ok: checked 2 originals");
    assert!(
        magpie.path("data/files/trips/año 1.jpg").exists()
            && !magpie.path("data/restored").exists()
    );
}
