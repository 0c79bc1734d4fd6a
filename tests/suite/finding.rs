//! Finding a picture by a code, such as a serial number or a price, and by a guess.

use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{decode, large_photo, look_alike, photo},
    },
};

#[tokio::test]
async fn a_code_matches_in_part_and_without_separators_and_no_other_number_does() {
    let magpie = Magpie::new().await;
    let abouts @ [boiler, error, plumber, lunch] = [
        "boiler VT8842RW",
        "update failed with 0x80070005",
        "plumber, 07-350 7405",
        "lunch for 33.90",
    ];
    for (about, number) in abouts.into_iter().zip(0..) {
        magpie.keep(&photo(number), about).await;
    }

    for (query, found) in [
        ("VT8842", &[boiler][..]),
        ("vt-8842-rw", &[boiler]),
        ("VT 8842", &[boiler]),
        ("boiler 8842", &[boiler]),
        ("80070005", &[error]),
        ("073507405", &[plumber]),
        ("33,90", &[lunch]),
        ("VT8843", &[]),
        ("80070006", &[]),
        ("07-350 7406", &[]),
        ("3390", &[]),
        ("33.99", &[]),
    ] {
        assert_eq!(magpie.recalled(query).await, found, "{query}");
    }

    magpie.json(&["forget", "1"]).await;
    assert!(!magpie.disk_holds("data", "vt8842"));
    assert_eq!(magpie.count("described_codes"), 3);
}

#[tokio::test]
async fn the_model_may_judge_the_nearest_and_the_person_gets_only_one_that_it_shows() {
    let magpie = Magpie::start().await;
    magpie.keep(&large_photo(1), "red apple").await;
    magpie
        .model
        .calls("remember_image", json!({ "about": "red barn" }))
        .then_says("Kept.");
    magpie
        .owner_in_channel()
        .shares("keep this", "a.jpg", &photo(2))
        .await;
    let query = "red racing bicycle";
    let nearest = json!({ "query": query, "nearest": true });
    magpie
        .model
        .calls("recall_image", json!({ "query": query }))
        .calls("recall_image", nearest.clone())
        .calls("show_picture", json!({ "picture": "2" }))
        .then_says("This one?");

    let answer = magpie.owner().says("my bike?").await;

    let [.., missed, guessed, _] = &magpie.model.requests()[..] else {
        panic!("too few requests");
    };
    assert_holds!(missed.tool_results[0], "nothing found", "nearest: true");
    assert_holds!(
        guessed.tool_results[1],
        "only guesses",
        "red apple",
        "red barn"
    );
    assert_eq!((missed.pictures.len(), guessed.pictures.len()), (0, 2));
    assert!(guessed.pictures.iter().all(|it| decode(it).width() < 800));
    assert!(answer.attachments.len() == 1 && look_alike(&answer.attachments[0].bytes, &photo(2)));

    for chatter in [magpie.guest(), magpie.owner_in_channel()] {
        magpie
            .model
            .calls("recall_image", nearest.clone())
            .then_says("No.");
        let answer = chatter.says("the bike?").await;
        let request = magpie.model.last_request();
        assert_holds!(magpie.model.last_tool_result(), "only guesses", "red barn");
        assert!(answer.attachments.is_empty() && !request.text.contains("apple"));
        assert!(request.pictures.iter().all(|it| look_alike(it, &photo(2))));
    }
}
