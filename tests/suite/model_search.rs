//! Lookups with no key but the model's.

use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
    stand_ins::{
        discord::{GENERAL, GUEST, OWNER, Options, dm},
        lookups::KEY,
        model::{
            ScriptedModel, Traits,
            search::{self, GOOGLES_LINK, Goes, MODELS_PRICE, PRICE, SHOP, Vendor},
        },
    },
};

async fn searching_at(vendor: Vendor) -> Magpie {
    let mut magpie = Magpie::with(vendor.format(), Traits::default(), Options::default()).await;
    magpie.set("MAGPIE_MODEL_KEY", vendor.key());
    magpie.set("MAGPIE_MODEL_SEARCH", "on");
    magpie
}

fn lumen() -> Value {
    json!({ "query": "Lumen X2" })
}

async fn photo_of_a_product(magpie: &Magpie) -> Value {
    magpie
        .json(&["memory", "add", "Shoots weddings on primes"])
        .await;
    magpie.write("camera.jpg", photo(1));
    magpie
        .model
        .calls("search_price", lumen())
        .then_says("Here [r1].");
    magpie.json(&["ask", "--image", "camera.jpg"]).await
}

#[tokio::test]
async fn a_photo_of_a_product_ends_in_a_card_with_the_price_that_its_page_states() {
    for (vendor, name) in [
        (Vendor::Anthropic, "Anthropic"),
        (Vendor::OpenAi, "OpenAI"),
        (Vendor::OpenRouter, "OpenRouter"),
    ] {
        let magpie = searching_at(vendor).await;

        let answer = photo_of_a_product(&magpie).await;

        let card = &answer["cards"][0];
        assert_eq!(card["facts"][0], json!(["Price", PRICE]), "{name}");
        assert_eq!(card["facts"][1], json!(["Rating", "4.6 from 212"]));
        assert_eq!(card["url"], SHOP);
        assert_eq!(card["source"], format!("shop.example via {name}"));
        assert!(!magpie.model.last_tool_result().contains(MODELS_PRICE));
        assert!(!magpie.model.last_tool_result().contains("[r2]"));
        let [search] = &magpie.model.searches()[..] else {
            panic!("{name} was not asked exactly once");
        };
        let search = search.to_string();
        assert_holds!(search, "\"Lumen X2 price\"");
        assert!(
            search.len() < 1000 && !search.contains("weddings"),
            "{search}"
        );
        assert!(magpie.providers.requests().is_empty());
        magpie.assert_nothing_was_rejected();
    }
}

#[tokio::test]
async fn gemini_quotes_no_page_so_its_card_has_a_source_and_no_figure() {
    let magpie = searching_at(Vendor::Gemini).await;

    let answer = photo_of_a_product(&magpie).await;

    let card = &answer["cards"][0];
    assert_eq!(
        (&card["url"], &card["facts"]),
        (&json!(GOOGLES_LINK), &json!([]))
    );
    assert_eq!(card["source"], "shop.example via Gemini");
    assert_holds!(
        magpie.model.last_tool_result(),
        "not the page's words",
        MODELS_PRICE
    );
    assert!(magpie.providers.requests().is_empty());
}

#[tokio::test]
async fn a_search_counts_in_the_footer_and_toward_the_days_limit() {
    let tokens = (search::INPUT_TOKENS + search::OUTPUT_TOKENS) as f64 / 1e6;
    for (vendor, price, for_the_search) in [
        (Vendor::Anthropic, "1,1", 0.01 + tokens),
        (Vendor::OpenAi, "1,1", 0.01 + tokens),
        (Vendor::Gemini, "1,1", 2.0 * 0.014 + tokens),
        (Vendor::OpenRouter, "", search::REPORTED_COST),
    ] {
        let mut magpie = searching_at(vendor).await;
        magpie.set("MAGPIE_MODEL_PRICE", price);
        magpie
            .model
            .calls("search_reviews", lumen())
            .then_says("Good.");

        let answer = magpie.json(&["ask", "any good?"]).await;

        let replies = magpie
            .model
            .requests()
            .into_iter()
            .filter(|_| !price.is_empty());
        let tokens: u64 = replies
            .map(|it| it.input_tokens + ScriptedModel::OUTPUT_TOKENS)
            .sum();
        let dollars = for_the_search + tokens as f64 / 1e6;
        let total = "SELECT total(dollars) FROM spending";
        let spent: f64 = magpie
            .database()
            .query_row(total, [], |row| row.get(0))
            .unwrap();
        assert!(
            (spent - dollars).abs() < 1e-9,
            "{vendor:?}: {spent}, not {dollars}"
        );
        let shown = answer["footer"]
            .as_str()
            .unwrap()
            .rsplit_once('$')
            .unwrap()
            .1;
        assert!(
            (shown.parse::<f64>().unwrap() - dollars).abs() < 1e-4,
            "{shown}"
        );
    }
}

#[tokio::test]
async fn searching_stops_at_six_a_turn_and_at_the_days_limit() {
    let magpie = searching_at(Vendor::Anthropic).await;
    magpie.json(&["settings", "set", "daily-spend", "1"]).await;
    magpie
        .model
        .calls_together(&vec![("search_price", lumen()); 8])
        .then_says("So.");
    let answer = magpie.json(&["ask", "compare them"]).await;
    assert_eq!(magpie.model.searches().len(), 6);
    assert_holds!(answer["caveat"], "at most 6 searches");

    magpie
        .json(&["settings", "set", "daily-spend", "0.05"])
        .await;
    assert_eq!(magpie.outcome_of("search_price", lumen()).await, "failed");
    assert_holds!(magpie.model.last_tool_result(), "spending limit");
    assert_eq!(magpie.model.searches().len(), 6);
}

#[tokio::test]
async fn a_guests_search_counts_toward_the_guests_cap() {
    let magpie = searching_at(Vendor::OpenAi).await;
    magpie.json(&["settings", "set", "guest-cap", "9000"]).await;
    let magpie = magpie.serving().await;
    magpie
        .model
        .calls("search_videos", lumen())
        .calls("search_price", lumen())
        .then_says("There.");

    let answer = magpie.chatter(GUEST, GENERAL).says("a video?").await;

    assert_holds!(answer.content, "guests have reached today's limit");
    assert_eq!(magpie.model.searches().len(), 1);
    assert_eq!(magpie.count("guest_turns WHERE tokens > 9100"), 1);
}

#[tokio::test]
async fn it_is_off_until_the_owner_agrees_and_a_search_key_outranks_it() {
    let mut magpie = searching_at(Vendor::Anthropic).await;
    magpie.set("MAGPIE_MODEL_SEARCH", "");
    assert_eq!(magpie.outcome_of("search_price", lumen()).await, "refused");
    let report = magpie.run(&["doctor"], "").await.stdout;
    assert_holds!(
        report,
        "for videos, prices, reviews, set MAGPIE_MODEL_SEARCH=on (Anthropic"
    );

    magpie.set("MAGPIE_MODEL_SEARCH", "on");
    magpie.set("BRAVE_API_KEY", KEY);
    assert_eq!(magpie.outcome_of("web_search", lumen()).await, "done");
    assert!(magpie.model.searches().is_empty());
    assert_eq!(magpie.outcome_of("search_price", lumen()).await, "done");
    assert_eq!(magpie.model.searches().len(), 1);
    assert_holds!(
        magpie.run(&["doctor"], "").await.stdout,
        "with the model's key at Anthropic"
    );

    magpie.set("MAGPIE_LOOKUPS", "off");
    assert_eq!(magpie.outcome_of("search_price", lumen()).await, "refused");
}

#[tokio::test]
async fn a_search_that_did_not_happen_says_why_and_has_no_fee() {
    let of_one = [
        (Vendor::Anthropic, Goes::Unavailable, "(unavailable)"),
        (
            Vendor::Gemini,
            Goes::NoQuota,
            "try again shortly if the key is a paid one; a free",
        ),
    ];
    let all = Vendor::ALL.into_iter().flat_map(|vendor| {
        [
            (vendor, Goes::Forbidden, "allow web search for this key"),
            (vendor, Goes::Unsearched, "without searching"),
        ]
    });
    for (vendor, goes, reason) in all.chain(of_one) {
        let mut magpie = searching_at(vendor).await;
        magpie.set("MAGPIE_MODEL_PRICE", "0,0");
        magpie.model.search_goes(goes);

        assert_eq!(magpie.outcome_of("search_price", lumen()).await, "failed");

        assert_holds!(magpie.model.last_tool_result(), reason);
        assert_eq!(magpie.count("spending WHERE dollars > 0"), 0, "{vendor:?}");
    }
}

async fn undecided() -> Magpie {
    let mut magpie = searching_at(Vendor::Anthropic).await;
    magpie.set("MAGPIE_MODEL_SEARCH", "");
    magpie.serving().await
}

#[tokio::test]
async fn the_first_question_about_a_price_offers_it_and_the_press_answers_that_question() {
    let magpie = undecided().await;
    magpie
        .model
        .calls_together(&[("search_price", lumen()), ("search_reviews", lumen())])
        .then_says("I can't yet.");

    let offered = magpie.owner().says("what does a Lumen X2 cost?").await;

    assert_holds!(offered.content, "Anthropic sells", "about $0.01 a search");
    assert_eq!(
        (offered.controls().count(), magpie.model.searches().len()),
        (1, 0)
    );

    magpie
        .model
        .calls("search_price", lumen())
        .then_says("Here [r1].");
    magpie.owner().presses(&offered, "Turn it on").await;

    assert_holds!(magpie.model.last_tool_result(), SHOP);
    assert_eq!(magpie.outcome_of("search_reviews", lumen()).await, "done");
    assert_eq!(magpie.model.searches().len(), 2);
    magpie.assert_nothing_was_rejected();
}

#[tokio::test]
async fn it_is_offered_once_to_the_owner_alone_and_never_once_it_is_set_to_off() {
    let mut magpie = undecided().await;
    let is_offered = async |magpie: &Magpie, user, channel| {
        magpie.model.calls("search_price", lumen()).then_says("So.");
        let answer = magpie.chatter(user, channel).says("the price?").await;
        answer.content.contains("sells web search")
    };
    assert!(!is_offered(&magpie, GUEST, GENERAL).await);
    magpie.set("MAGPIE_MODEL_SEARCH", "off");
    magpie.restart().await;
    assert!(!is_offered(&magpie, OWNER, dm(OWNER)).await);

    magpie.set("MAGPIE_MODEL_SEARCH", "");
    magpie.restart().await;
    assert!(is_offered(&magpie, OWNER, dm(OWNER)).await);
    assert!(!is_offered(&magpie, OWNER, dm(OWNER)).await);
    magpie.restart().await;
    assert!(!is_offered(&magpie, OWNER, dm(OWNER)).await);
    assert!(magpie.model.searches().is_empty());
}
