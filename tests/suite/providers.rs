//! What one provider needs and the others do not.

use std::time::Duration;

use serde_json::json;

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
    stand_ins::{
        discord::Options,
        model::{Format, Seen, Traits, search::Vendor},
        ollama::Ollama,
    },
};

#[tokio::test]
async fn gemini_is_sent_only_schemas_that_it_reads() {
    let mut magpie = Magpie::new().await;
    magpie.set("MAGPIE_MODEL", "gemini-3.8-flash");
    magpie.json(&["settings", "set", "screen", "on"]).await;

    let outcome = magpie.outcome_of("recall_image", json!({ "query": "kite" }));

    assert_eq!(outcome.await, "not_found");
    assert!(magpie.model.last_request().offers("look_closer"));
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn geminis_wait_is_read_from_its_error() {
    let magpie = Magpie::new().await;
    magpie.model.exceeds_geminis_quota_for(2).says("At last.");
    magpie.model.exceeds_geminis_quota_for(600);

    assert_eq!(magpie.json(&["ask", "hi"]).await["text"], "At last.");
    assert_holds!(magpie.error(&["ask", "hi"]).await, "again in 10 minutes");

    let requests = magpie.model.requests();
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(2));
}

#[tokio::test]
async fn openrouter_alone_is_told_how_long_a_reply_may_be() {
    let mut magpie = Magpie::new().await;
    magpie.json(&["ask", "hi"]).await;
    magpie.set("MAGPIE_MODEL_KEY", Vendor::OpenRouter.key());
    magpie.json(&["ask", "hi"]).await;

    let requests = magpie.model.requests();
    assert!(requests[0].body["max_tokens"].is_null());
    assert_eq!(requests[1].body["max_tokens"], 16_000);
}

#[tokio::test]
async fn ollama_is_asked_for_more_context_than_it_would_give_and_never_for_less() {
    for (default, affordable, loads) in [
        (4096, 100_000, &[4096, 16_384][..]),
        (32_768, 100_000, &[32_768]),
        (4096, 10_000, &[4096, 16_384, 8192]),
        (4096, 1000, &[4096, 16_384, 8192, 4096]),
    ] {
        let (mut magpie, ollama) = (
            Magpie::new().await,
            Ollama::start(default, affordable).await,
        );
        magpie.set("MAGPIE_MODEL_URL", &ollama.address);
        magpie.set("MAGPIE_MODEL_API", "");

        let ran = magpie.run(&["ask", "hi"], "").await;

        match affordable {
            1000 => assert_holds!(ran.stderr, "lacks the memory"),
            _ => assert_holds!(ran.stdout, "Hello."),
        }
        assert_eq!(ollama.loads(), loads);
    }
}

/// Claude directly, and through OpenRouter.
async fn each_way_to_claude() -> [Magpie; 2] {
    let mut direct = Magpie::with(Format::Anthropic, Traits::default(), Options::default()).await;
    direct.set("MAGPIE_MODEL", "claude-sonnet-5-5");
    let mut routed = Magpie::new().await;
    routed.set("MAGPIE_MODEL", "anthropic/claude-sonnet-5");
    routed.set("MAGPIE_MODEL_KEY", Vendor::OpenRouter.key());
    [direct, routed]
}

fn cached_share(requests: &[Seen]) -> f64 {
    let total = |tokens: fn(&Seen) -> u64| requests.iter().map(tokens).sum::<u64>() as f64;
    total(|it| it.cache_read_tokens) / total(|it| it.input_tokens)
}

#[tokio::test]
async fn most_of_a_conversation_with_claude_comes_from_its_cache() {
    for magpie in each_way_to_claude().await {
        magpie.keep(&photo(1), "a green kite").await;
        magpie.write("new.jpg", photo(2));

        for turn in 0..20 {
            if turn % 4 == 3 {
                let search = json!({ "query": "kite" });
                magpie.model.calls("recall_image", search);
            }
            magpie.model.says(&"An answer of some length. ".repeat(30));
            let question = format!("{turn}: {}", "a question about kites ".repeat(8));
            let picture = ["--image", "new.jpg"].into_iter().filter(|_| turn == 9);
            let arguments = Vec::from_iter(["ask", &question].into_iter().chain(picture));
            magpie.json(&arguments).await;
        }

        let share = cached_share(&magpie.model.requests());
        println!("cached share: {share:.3}");
        assert!(share >= 0.8, "{share}");
        magpie.assert_nothing_was_rejected();
    }
}

#[tokio::test]
async fn a_history_too_long_to_send_whole_is_still_cached() {
    let [magpie, _] = each_way_to_claude().await;

    for turn in 0..70 {
        magpie.model.says(&"An answer of some length. ".repeat(40));
        magpie.json(&["ask", &format!("question {turn}.")]).await;
    }

    let late = &magpie.model.requests()[50..];
    assert!(late.iter().all(|it| !it.text.contains("question 0.")));
    assert!(cached_share(late) >= 0.7, "{}", cached_share(late));
}

#[tokio::test]
async fn an_anthropic_key_that_spans_workspaces_works_once_one_is_named() {
    let traits = Traits {
        workspace: Some("wrkspc_01"),
        ..Traits::default()
    };
    let mut magpie = Magpie::with(Format::Anthropic, traits, Options::default()).await;
    magpie.set("MAGPIE_MODEL_KEY", Vendor::Anthropic.key());
    magpie.set("MAGPIE_MODEL", "claude-haiku-4-5");
    assert_holds!(
        magpie.error(&["ask", "hi"]).await,
        "identity-linked",
        "set ANTHROPIC_WORKSPACE_ID"
    );

    magpie.set("ANTHROPIC_WORKSPACE_ID", "wrkspc_01");
    magpie.model.says("Hello.");

    assert_eq!(magpie.json(&["ask", "hi"]).await["text"], "Hello.");
    assert_eq!(magpie.model.last_request().temperature, None);
}

#[tokio::test]
async fn a_reply_that_anthropic_voids_runs_no_call_and_is_asked_for_again() {
    let [mut magpie, _] = each_way_to_claude().await;
    magpie.set("MAGPIE_MODEL_KEY", Vendor::Anthropic.key());
    let call = [("recall_image", json!({ "query": "kite" }))];
    magpie
        .model
        .stops_for("schema_enforcement_failed", "", &call)
        .then_says("Afresh.");

    let answer = magpie.json(&["ask", "hi"]).await;

    assert_eq!(
        (&answer["text"], &answer["tools"]),
        (&json!("Afresh."), &json!([]))
    );
}

#[tokio::test]
async fn a_new_gpt_finds_the_last_turns_cache_mark_again() {
    let mut magpie = Magpie::with(Format::Responses, Traits::default(), Options::default()).await;
    let marked = |seen: &Seen| {
        let input = seen.body["input"].as_array().unwrap().iter().enumerate();
        let marked = input.filter(|(_, item)| item.to_string().contains("prompt_cache_breakpoint"));
        Vec::from_iter(marked.map(|(at, _)| at))
    };
    magpie.set("MAGPIE_MODEL", "gpt-6.2-sol");
    for question in ["one", "two", "three", "four"] {
        magpie.json(&["ask", question]).await;
    }
    magpie.set("MAGPIE_MODEL", "gpt-5.5");
    magpie.json(&["ask", "five"]).await;

    let requests = magpie.model.requests();
    let marks = Vec::from_iter(requests.iter().map(marked));
    assert_eq!(marks, [&[0][..], &[0, 1], &[0, 1, 3], &[0, 3, 5], &[]]);
    let start = |turn: usize| {
        Vec::from_iter((0..4).map(|at| &requests[turn].body["input"][at]["content"][0]["text"]))
    };
    assert_eq!(start(2), start(3));
    assert_eq!(requests[0].system, requests[4].system);
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn a_server_that_takes_one_picture_and_no_user_after_a_tool_says_each_only_once() {
    let traits = Traits {
        most_pictures: 1,
        takes_user_after_tool: false,
        ..Traits::default()
    };
    let magpie = Magpie::with(Format::Chat, traits, Options::default()).await;
    magpie.keep_several(2, "a green kite").await;
    let magpie = magpie.serving().await;

    for _ in 0..2 {
        magpie
            .model
            .calls("recall_image", json!({ "query": "kite" }))
            .then_says("Kites.");
        let answer = magpie.owner().says("my kites?").await;

        assert_holds!(answer.content, "Kites.", "I left out 1 earlier picture");
        let request = magpie.model.last_request();
        assert_eq!(request.pictures.len(), 1);
        assert_holds!(request.text, "A picture was left out");
        assert_eq!(magpie.model.rejections().len(), 2);
    }
}
