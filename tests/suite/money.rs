//! What counts toward `daily-spend` and `guest-cap`, and at what price.

use serde_json::json;

use crate::{
    assert_holds,
    harness::{Magpie, binary},
    stand_ins::{
        discord::Options,
        model::{Format, ScriptedModel, Traits},
    },
};

/// At this price a dollar is an input token.
const BY_INPUT: &str = "1000000,0";

impl Magpie {
    fn spent(&self) -> f64 {
        let total = "SELECT total(dollars) FROM spending";
        self.database()
            .query_row(total, [], |row| row.get(0))
            .unwrap()
    }

    async fn footer(&self) -> String {
        self.json(&["ask", "hi"]).await["footer"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    async fn priced_at(price: &str) -> Self {
        let mut magpie = Self::new().await;
        magpie.set("MAGPIE_MODEL_PRICE", price);
        magpie
            .json(&["settings", "set", "daily-spend", "100000"])
            .await;
        magpie
    }
}

#[tokio::test]
async fn a_vendors_model_with_no_known_price_is_estimated_and_capped() {
    let traits = Traits {
        revealed: false,
        ..Traits::default()
    };
    let mut magpie = Magpie::with(Format::Responses, traits, Options::default()).await;
    magpie.set("MAGPIE_MODEL", "gpt-5.5-max");
    magpie.json(&["settings", "set", "daily-spend", "1"]).await;

    let footer = magpie.footer().await;
    let input = magpie.model.last_request().input_tokens;
    let dollars = (input * 30 + ScriptedModel::OUTPUT_TOKENS * 180) as f64 / 1e6;
    assert_eq!(
        footer,
        format!("ANSWERED VIA GPT-5.5-MAX · ${dollars:.4} (ESTIMATE)")
    );
    assert!((magpie.spent() - dollars).abs() < 1e-9);

    let long = "word ".repeat(28_000);
    assert!(magpie.run(&["ask", "-"], &long).await.succeeded);
    assert_holds!(magpie.error(&["ask", "more"]).await, "limit of $1.00");
    assert_eq!(magpie.model.requests().len(), 2);
    assert_holds!(
        magpie.upkeep().await,
        "price warn: gpt-5.5-max has no known price",
        "$30 for a million input tokens and $180",
        "set MAGPIE_MODEL_PRICE",
        "cheaper is free",
        "spending warn"
    );
}

#[tokio::test]
async fn a_limit_of_nothing_stops_every_model_but_a_free_one() {
    let mut magpie = Magpie::new().await;
    magpie.json(&["settings", "set", "daily-spend", "0"]).await;

    for name in ["qwen3-8b", "gpt-oss:20b"] {
        magpie.set("MAGPIE_MODEL", name);
        assert_holds!(magpie.footer().await, "TOKENS");
    }
    for name in ["gpt-oss:120b-cloud", "claude-unheard-of", "gpt-4o"] {
        magpie.set("MAGPIE_MODEL", name);
        assert_holds!(magpie.error(&["ask", "hi"]).await, "limit of $0.00");
    }
    magpie.set("MAGPIE_MODEL_PRICE", "0,0");
    assert_holds!(magpie.footer().await, "$0.0000");
}

#[tokio::test]
async fn a_stream_that_is_retried_counts_and_a_refused_request_does_not() {
    let magpie = Magpie::priced_at(BY_INPUT).await;
    magpie.model.fails(401, None);
    magpie.error(&["ask", "hi"]).await;
    assert_eq!(magpie.count("spending WHERE dollars > 0"), 0);

    magpie
        .model
        .fails(429, Some(0))
        .cuts_stream_after("")
        .says("Whole.");
    let footer = magpie.footer().await;

    let each = magpie.model.last_request().input_tokens as f64;
    assert!(
        (2.0 * each..3.0 * each).contains(&magpie.spent()),
        "{footer}"
    );
    assert_holds!(footer, &format!("${:.4} (ESTIMATE)", magpie.spent()));
}

#[tokio::test]
async fn a_cancelled_turn_counts_what_was_sent_and_what_had_come_back() {
    // At this price a dollar is an output token.
    let magpie = Magpie::priced_at("0,1000000").await.serving().await;
    let _never = magpie.model.holds_midway(
        &format!("{}HALF-SAID ", "word ".repeat(200)),
        "and the rest.",
    );
    let asked = magpie.guest().writes("hello").send();
    magpie
        .guest()
        .expecting("HALF-SAID")
        .answer_after(asked)
        .await;

    magpie
        .guest()
        .expecting("forgotten")
        .runs("reset", [])
        .await;

    assert!(magpie.spent() >= 250.0);
    let used = magpie.model.last_request().input_tokens + 250;
    assert_eq!(
        magpie.count(&format!("guest_turns WHERE tokens >= {used}")),
        1
    );
}

#[tokio::test]
async fn a_request_counts_even_if_she_is_killed_while_she_waits() {
    let magpie = Magpie::priced_at(BY_INPUT).await;
    let _never = magpie.model.holds();
    let mut asking = magpie
        .command(binary())
        .args(["ask", "hi"])
        .env("MAGPIE_LOG", "warn")
        .spawn()
        .unwrap();
    magpie.model.wait_for_requests(1).await;

    asking.kill().await.unwrap();

    assert!(magpie.spent() >= magpie.model.last_request().input_tokens as f64);
}

#[tokio::test]
async fn the_fallback_and_memory_models_count_with_their_broken_replies() {
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_FALLBACK_MODEL", "grok-unheard-of");
    magpie.set("MAGPIE_MEMORY_MODEL", "gemini-unheard-of");
    magpie.model.fails(402, None);
    assert_holds!(magpie.footer().await, "GROK-UNHEARD-OF · $0.", "ESTIMATE");

    let mut spent = magpie.spent();
    magpie
        .memory_model
        .sends_broken_json()
        .says("No JSON here.");
    for cause in ["broken JSON", "not the JSON"] {
        assert_holds!(magpie.error(&["memory", "learn"]).await, cause);
        assert!(
            magpie.spent() > std::mem::replace(&mut spent, magpie.spent()),
            "{cause}"
        );
    }

    magpie
        .json(&["settings", "set", "daily-spend", "0.01"])
        .await;
    assert_eq!(magpie.json(&["memory", "learn"]).await["jobs"], json!(0));
    assert_holds!(
        magpie.run(&["memory", "learn"], "").await.stderr,
        "limit of $0.01"
    );
    assert_holds!(
        magpie.upkeep().await,
        "MAGPIE_FALLBACK_MODEL_PRICE",
        "MAGPIE_MEMORY_MODEL_PRICE"
    );
}

#[tokio::test]
async fn a_new_version_counts_at_its_familys_highest_price() {
    let traits = Traits {
        revealed: false,
        ..Traits::default()
    };
    let mut magpie = Magpie::with(Format::Chat, traits, Options::default()).await;
    for (name, input, output, ending) in [
        ("claude-sonnet-99", 3.0, 15.0, " (ESTIMATE)"),
        ("gemini-3.8-flash", 1.5, 7.5, ""),
    ] {
        magpie.set("MAGPIE_MODEL", name);

        let footer = magpie.footer().await;

        let seen = magpie.model.last_request();
        let input_tokens = seen.input_tokens as f64 + seen.cache_write_tokens as f64 / 4.0;
        let dollars = (input_tokens * input + ScriptedModel::OUTPUT_TOKENS as f64 * output) / 1e6;
        assert!(
            footer.ends_with(&format!("${dollars:.4}{ending}")),
            "{footer}"
        );
    }
}

#[tokio::test]
async fn doctors_questions_count_and_stop_at_the_limit() {
    let magpie = Magpie::priced_at(BY_INPUT).await;
    magpie.run(&["doctor"], "").await;
    let asked = magpie.model.requests();
    let tokens = asked.iter().map(|it| it.input_tokens as f64).sum::<f64>();
    assert_eq!((asked.len(), magpie.spent().round()), (3, tokens));
    assert_holds!(magpie.run(&["privacy"], "").await.stdout, "a test message");

    // The advance is stored and the true cost is not, which must not lead to a second request.
    let failing = "DELETE FROM spending;
        CREATE TRIGGER failing BEFORE UPDATE ON spending BEGIN SELECT raise(ABORT, 'full'); END";
    magpie.database().execute_batch(failing).unwrap();
    assert_holds!(
        magpie.run(&["doctor"], "").await.stdout,
        "cannot be recorded"
    );
    assert_eq!(magpie.model.requests().len(), 4);

    magpie.json(&["settings", "set", "daily-spend", "1"]).await;
    let report = magpie.run(&["doctor"], "").await.stdout;

    assert_holds!(report, "spending limit is reached", "ok    price");
    assert_eq!(magpie.model.requests().len(), 4);
}
