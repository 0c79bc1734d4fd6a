//! The background queues: jobs fit, a failure holds nothing else up, and `doctor` shows and requeues.

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::Magpie,
    stand_ins::model::{Format, ScriptedModel, Traits},
};

impl Magpie {
    /// Write-back's model finds one fact for each word such as `fact7` in the messages.
    async fn learning_with(traits: Traits) -> Self {
        let mut magpie = Self::new().await;
        magpie.memory_model = ScriptedModel::start(Format::Chat, traits).await;
        magpie.set("MAGPIE_MEMORY_MODEL_URL", magpie.memory_model.url());
        let marks = Regex::new(r"fact\d+").unwrap();
        magpie.memory_model.answers_by(move |seen| {
            let found = marks
                .find_iter(&seen.text)
                .map(|mark| json!({ "text": mark.as_str() }));
            let count = seen.text.matches(r#"{"candidate":"#).count();
            // The system prompt holds one as an example.
            let added = (1..count).map(|number| json!({ "candidate": number, "action": "ADD" }));
            let reply = json!({
                "focus": "Facts",
                "candidates": found.collect::<Vec<_>>(),
                "decisions": added.collect::<Vec<_>>(),
                "profile": "Likes facts",
            });
            (reply.to_string(), Vec::new())
        });
        magpie
    }

    fn learned(&self) -> i64 {
        self.count("observations WHERE text LIKE 'fact%'")
    }

    /// One of `doctor`'s rows. Running it requeues.
    async fn doctors_row(&self, name: &str) -> Value {
        let ran = self.run(&["doctor", "--json"], "").await;
        let checks: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
        checks
            .into_iter()
            .find(|check| check["name"] == name)
            .expect(&ran.stdout)
    }
}

#[tokio::test]
async fn long_messages_and_a_full_memory_fit_a_small_context_whether_or_not_it_is_known() {
    for revealed in [true, false] {
        let traits = Traits {
            context: 4096,
            revealed,
            ..Traits::default()
        };
        let magpie = Magpie::learning_with(traits).await;
        let notes = (0..12).map(|number| format!("note {number} {}\n", "long ".repeat(390)));
        assert!(
            magpie
                .run(&["memory", "add", "-"], &notes.collect::<String>())
                .await
                .succeeded
        );
        for number in 0..10 {
            magpie
                .json(&["ask", &format!("fact{number} {}", "café".repeat(373))])
                .await;
        }

        magpie.json(&["memory", "learn"]).await;

        assert_eq!(magpie.learned(), 10);
        assert_eq!(
            magpie.json(&["memory", "show"]).await["profile"],
            "Likes facts"
        );
        assert_eq!(magpie.memory_model.rejections().is_empty(), revealed);
    }
}

#[tokio::test]
async fn a_message_that_does_not_fit_alone_is_read_in_pieces() {
    let magpie = Magpie::learning_with(Traits {
        context: 1024,
        ..Traits::default()
    })
    .await;
    magpie
        .json(&["ask", &format!("fact1 {} fact2", "喜鹊".repeat(700))])
        .await;

    magpie.json(&["memory", "learn"]).await;

    assert_eq!(magpie.learned(), 2);
    assert_eq!(magpie.memory_model.rejections(), [""; 0]);
}

#[tokio::test]
async fn only_the_message_that_is_always_rejected_is_set_aside_until_doctor_requeues_it() {
    let magpie = Magpie::learning_with(Traits::default()).await;
    magpie.memory_model.always_fails_on("TABOO", 400);
    for text in ["fact1", "fact2 TABOO", "fact3", "fact4"] {
        magpie.json(&["ask", text]).await;
    }

    let ran = magpie.run(&["memory", "learn"], "").await;

    assert_eq!(magpie.learned(), 3);
    assert_holds!(ran.stdout, "Set 1 message aside");
    assert_holds!(ran.stderr, "HTTP 400");
    magpie.memory_model.clear();
    magpie.json(&["ask", "fact5"]).await;
    assert_eq!(magpie.json(&["memory", "learn"]).await["set_aside"], 0);
    assert_eq!(magpie.learned(), 4);
    assert!(
        magpie
            .memory_model
            .requests()
            .iter()
            .all(|seen| !seen.text.contains("TABOO"))
    );

    let row = magpie.doctors_row("write-back").await;
    assert_eq!(
        (&row["status"], &row["queue"]["set_aside"]),
        (&json!("warn"), &json!(1))
    );
    assert_holds!(
        row["detail"],
        "the oldest since 20",
        "requeued 1",
        "HTTP 400"
    );
    magpie.memory_model.always_fails_on("other words", 400);
    magpie.json(&["memory", "learn"]).await;
    assert_eq!(magpie.learned(), 5);
}

#[tokio::test]
async fn a_message_that_always_breaks_the_server_ends_up_alone_and_then_aside() {
    let magpie = Magpie::learning_with(Traits::default()).await;
    magpie.memory_model.always_fails_on("TABOO", 500);
    for text in ["fact1", "fact2 TABOO", "fact3"] {
        magpie.json(&["ask", text]).await;
    }

    for learned in [0, 0, 2, 2, 2, 2] {
        assert_holds!(magpie.error(&["memory", "learn"]).await, "HTTP 500");
        assert_eq!(magpie.learned(), learned);
    }

    assert_eq!(magpie.json(&["memory", "learn"]).await["set_aside"], 1);
}

#[tokio::test]
async fn a_stored_fact_that_is_always_rejected_stops_neither_new_facts_nor_the_profile() {
    let magpie = Magpie::learning_with(Traits::default()).await;
    magpie.memory_model.always_fails_on("TABOO", 400);
    magpie.json(&["memory", "add", "Says TABOO things"]).await;
    for number in 0..5 {
        magpie.json(&["ask", &format!("fact{number}")]).await;
    }

    let ran = magpie.run(&["memory", "learn"], "").await;

    assert_eq!((magpie.learned(), magpie.count("sayings")), (5, 0));
    assert_holds!(
        ran.stderr,
        "without being compared",
        "without the stored facts"
    );
}

#[tokio::test]
async fn one_persons_failure_does_not_hold_up_anothers_and_an_outage_sets_nothing_aside() {
    let magpie = Magpie::learning_with(Traits::default())
        .await
        .serving()
        .await;
    magpie.memory_model.always_fails_on("TABOO", 402);
    magpie.owner().says("fact1 TABOO").await;
    magpie.guest().says("fact2").await;

    for _ in 0..8 {
        assert_holds!(magpie.error(&["memory", "learn"]).await, "out of credit");
        assert_eq!(magpie.learned(), 1);
    }

    magpie.memory_model.always_fails_on("other words", 402);
    magpie.json(&["memory", "learn"]).await;
    assert_eq!(magpie.learned(), 2);
}

#[tokio::test]
async fn the_bot_tries_a_passing_failure_again_by_itself() {
    let mut magpie = Magpie::learning_with(Traits::default()).await;
    magpie.set("MAGPIE_MEMORY_DELAY", 0);
    magpie.memory_model.sends_broken_json();
    let magpie = magpie.serving().await;

    magpie.owner().says("fact1").await;

    magpie.until(|| magpie.learned() == 1).await;
}

#[tokio::test]
async fn the_owners_write_back_does_not_wait_for_a_guests_that_hangs() {
    let mut magpie = Magpie::learning_with(Traits::default()).await;
    magpie.set("MAGPIE_MEMORY_DELAY", 0);
    let _never = magpie.memory_model.holds();
    let magpie = magpie.serving().await;
    magpie.guest().says("fact1").await;
    magpie.memory_model.wait_for_requests(1).await;

    magpie.owner().says("fact2").await;

    magpie
        .until(|| magpie.count("observations WHERE person = 'owner'") == 1)
        .await;
}

#[cfg(target_os = "linux")]
mod indexing {
    use std::{fs, process::Stdio};

    use super::*;
    use crate::harness::{
        binary,
        pictures::{photo, printed},
    };

    const KILLED_ONCE: &str = "mkdir killed 2> /dev/null && kill -KILL $$";

    #[tokio::test]
    async fn a_picture_whose_tesseract_was_killed_is_counted_and_read_again() {
        let magpie = Magpie::new().await.with_tesseract(KILLED_ONCE);
        magpie.write("a.png", printed("Wrenfield Hardware"));

        let kept = magpie
            .run(&["remember", "a.png", "--about", "paper"], "")
            .await;
        let row = magpie.doctors_row("OCR queue").await;

        assert_holds!(kept.stderr, "not fully indexed, since Tesseract was killed");
        assert_holds!(
            row["detail"],
            "1 picture waiting",
            "the oldest since 20",
            "requeued 1",
            "was killed"
        );
        assert_eq!(magpie.recalled("wrenfield").await, ["paper"]);
        let row = magpie.doctors_row("OCR queue").await;
        assert_eq!(
            (&row["status"], &row["queue"]["depth"]),
            (&json!("ok"), &json!(0))
        );
    }

    #[tokio::test]
    async fn the_bot_reads_it_again_by_itself() {
        let mut magpie = Magpie::new().await.with_tesseract(KILLED_ONCE);
        magpie.set("MAGPIE_LOCAL_MODELS", "off");
        magpie.keep(&printed("Wrenfield Hardware"), "paper").await;
        magpie.set("MAGPIE_LOCAL_MODELS", "programs");

        magpie.restart().await;

        magpie.until(|| magpie.count("printed") == 1).await;
        assert!(magpie.path("killed").exists());
        assert_eq!(magpie.count("job_failures"), 0);
    }

    #[tokio::test]
    async fn a_retry_that_a_wrong_clock_put_off_is_due_at_once() {
        let magpie = Magpie::new().await.with_tesseract(KILLED_ONCE);
        let magpie = magpie.with_a_movable_clock();
        magpie.move_clock_ahead(400 * 24 * 60);
        magpie.keep(&printed("Wrenfield Hardware"), "paper").await;
        assert_eq!(magpie.count("job_failures WHERE queue = 'ocr'"), 1);

        magpie.move_clock_ahead(0);

        assert_eq!(magpie.recalled("wrenfield").await, ["paper"]);
    }

    #[tokio::test]
    async fn a_damaged_picture_is_set_aside_and_the_rest_are_read() {
        let mut magpie = Magpie::new().await.with_tesseract("true");
        magpie.set("MAGPIE_LOCAL_MODELS", "off");
        magpie.keep(&printed("Wrenfield Hardware"), "paper").await;
        magpie.keep(&photo(1), "damaged").await;
        let files = magpie.files("data/keepsakes");
        let damaged = files
            .iter()
            .find(|file| fs::read(file).unwrap() == photo(1))
            .unwrap();
        fs::write(damaged, "no longer a picture").unwrap();
        magpie.set("MAGPIE_LOCAL_MODELS", "programs");

        assert_eq!(magpie.recalled("wrenfield").await, ["paper"]);

        assert_eq!(
            magpie.doctors_row("OCR queue").await["queue"]["set_aside"],
            1
        );
        magpie.recalled("wrenfield").await;
        assert_eq!(magpie.count("job_failures WHERE is_set_aside"), 2);
        magpie.json(&["forget", "2"]).await;
        assert_eq!(magpie.count("job_failures"), 0);
    }

    /// Runs a command, and kills the first inference worker that it starts.
    async fn run_killing_its_worker(magpie: &Magpie, arguments: &[&str]) {
        let mut command = magpie.command(binary());
        command
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let worker = loop {
            assert!(child.try_wait().unwrap().is_none(), "it started no worker");
            if let Some(id) = crate::harness::inference_worker_of(&child) {
                break id;
            }
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        };
        crate::harness::signal("-KILL", &worker);
        assert!(child.wait().await.unwrap().success());
    }

    #[tokio::test]
    async fn a_killed_embedding_costs_no_other_job_and_is_tried_again() {
        let magpie = Magpie::new().await;
        magpie
            .run(&["memory", "add", "-"], "Keeps bees\nFlies kites\n")
            .await;
        let magpie = magpie.with_local_models();
        magpie.write("a.jpg", photo(1));

        run_killing_its_worker(&magpie, &["memory", "learn"]).await;
        assert_eq!(magpie.count("observations WHERE vector NOT NULL"), 2);

        run_killing_its_worker(&magpie, &["remember", "a.jpg", "--about", "grass"]).await;
        assert_eq!(
            magpie.count("job_failures WHERE failure LIKE '%worker stopped%' AND NOT is_set_aside"),
            1
        );
        magpie.write("none/notes.txt", "no picture");
        magpie.json(&["import", "none"]).await;
        assert_eq!(
            (magpie.count("vectors"), magpie.count("job_failures")),
            (1, 0)
        );
    }
}

#[tokio::test]
async fn a_server_that_rejects_every_message_gets_none_set_aside() {
    let magpie = Magpie::new().await;
    for words in ["I keep bees", "I live in Porto"] {
        magpie.json(&["ask", words]).await;
    }
    // The batch, and then each half.
    for _ in 0..3 {
        magpie.memory_model.fails(400, None);
    }

    magpie.run(&["memory", "learn"], "").await;

    assert_eq!(
        magpie.count("sayings WHERE failure NOT NULL AND NOT is_set_aside"),
        2
    );
}

#[tokio::test]
async fn a_reply_that_the_length_limit_cut_is_asked_for_again() {
    let mut magpie = Magpie::learning_with(Traits::default()).await;
    magpie.set("MAGPIE_MEMORY_DELAY", 0);
    magpie
        .memory_model
        .stops_for("length", r#"{"focus": "Fa"#, &[]);
    let magpie = magpie.serving().await;

    magpie.owner().says("fact1").await;

    magpie.until(|| magpie.learned() == 1).await;
}
