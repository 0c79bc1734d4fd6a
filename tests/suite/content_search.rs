//! Finding pictures by what they show and say, with the real model and the real Tesseract. The
//! first run downloads the model.

use std::fs;

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{decode, encode, look_alike, photo, printed},
    },
};

/// A shape on white, for a model to recognise.
fn shape(colour: [u8; 3], is_inside: fn(f32, f32) -> bool) -> Vec<u8> {
    let pixel = |x, y| {
        if is_inside(x as f32 / 112.0 - 1.0, y as f32 / 112.0 - 1.0) {
            Rgb(colour)
        } else {
            Rgb([255; 3])
        }
    };
    encode(RgbImage::from_fn(224, 224, pixel), ImageFormat::Png)
}

fn red_circle() -> Vec<u8> {
    shape([220, 0, 0], |x, y| x.hypot(y) < 0.7)
}

/// A scrolling screenshot, 7,000 pixels tall, with one small line of text near its end.
fn tall_page(text: &str) -> Vec<u8> {
    let mut page = RgbImage::from_pixel(400, 7000, Rgb([255; 3]));
    image::imageops::overlay(&mut page, &decode(&printed(text)).into_rgb8(), 40, 6600);
    encode(page, ImageFormat::Png)
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs ImageMagick and Tesseract")]
async fn a_picture_is_found_by_what_it_shows_by_its_text_and_by_a_likeness() {
    let magpie = Magpie::new().await.with_local_models();
    magpie.write("in/1.png", red_circle());
    magpie.write(
        "in/2.png",
        shape([0, 0, 220], |x, y| x.abs() < 0.6 && y.abs() < 0.6),
    );
    magpie.write(
        "in/3.png",
        tall_page("Wrenfield Hardware invoice total 42.10"),
    );
    magpie.json(&["import", "in"]).await;

    let queries = "a red circle\na blue square\nwrenfeild invoices\na penguin on ice\n55821937";
    let ran = magpie.run(&["recall", "-", "--limit", "1"], queries).await;

    let found: Vec<_> = ran.stdout.lines().map(|line| &line[..2]).collect();
    assert_eq!(found, ["#1", "#2", "#3", "I ", "I "], "{}", ran.stderr);
    assert!(
        !ran.stderr.contains("I have yet") && !ran.stderr.contains("alone"),
        "{}",
        ran.stderr
    );
    magpie.write(
        "other.png",
        shape([200, 20, 20], |x, y| (x - 0.1).hypot(y) < 0.6),
    );
    assert_eq!(
        magpie.json(&["recall", "--image", "other.png"]).await[0]["id"],
        1
    );

    let beside_a_match = json!({ "query": "invoice", "nearest": true });
    assert_eq!(
        magpie.outcome_of("recall_image", beside_a_match).await,
        "done"
    );
    assert_holds!(
        magpie.model.last_tool_result(),
        "only guesses",
        "\n#1,",
        "\n#2,",
        "are #3."
    );

    magpie.json(&["forget", "3"]).await;
    assert!(!magpie.disk_holds("data", "renfield"));
    assert_eq!(magpie.count("vectors"), 2);
}

#[tokio::test]
async fn the_bot_indexes_what_waits_again_after_a_change_of_model_and_only_for_its_audience() {
    let mut magpie = Magpie::start().await;
    magpie.keep(&red_circle(), "one").await;
    magpie
        .model
        .calls("remember_image", json!({ "about": "two" }))
        .then_says("Kept.");
    let in_channel = shape([200, 20, 20], |x, y| x.hypot(y) < 0.5);
    magpie
        .owner_in_channel()
        .shares("keep this", "a.png", &in_channel)
        .await;
    let stale =
        "UPDATE pictures SET model = 'older'; INSERT INTO vectors VALUES (1, 1, 'older', 1, x'00')";
    magpie.database().execute_batch(stale).unwrap();

    magpie = magpie.with_local_models();
    magpie.restart().await;
    magpie
        .until(|| magpie.count("vectors WHERE model != 'older'") == 2)
        .await;

    let shown = magpie
        .guest()
        .expecting("#2")
        .runs("recall", [("query", "a red circle".into())])
        .await
        .attachments;
    assert!(shown.len() == 1 && look_alike(&shown[0].bytes, &in_channel));
    assert_eq!(magpie.recalled("a red circle").await.len(), 2);
}

#[tokio::test]
async fn with_models_off_or_out_of_reach_descriptions_still_work_and_she_says_what_is_off() {
    let mut magpie = Magpie::new().await;
    fs::create_dir(magpie.path("empty")).unwrap();
    // The stand-in answers 404 to a download.
    magpie.set("HF_ENDPOINT", magpie.discord.origin());
    for ((setting, cause), number) in [
        ("off", "models are off"),
        ("", "could not download"),
        ("empty", "has no"),
    ]
    .into_iter()
    .zip(1..)
    {
        magpie.set("MAGPIE_LOCAL_MODELS", setting);
        magpie.write("a.jpg", photo(number));

        let kept = magpie
            .run(&["remember", "a.jpg", "--about", "kite"], "")
            .await;
        magpie
            .model
            .calls("recall_image", json!({ "query": "kite" }))
            .then_says("Here.");
        let answer = magpie.json(&["ask", "my kite?"]).await;

        assert!(kept.succeeded);
        assert_eq!(
            answer["pictures"].as_array().unwrap().len(),
            usize::from(number)
        );
        for said in [
            kept.stderr,
            answer["caveat"].to_string(),
            magpie.model.last_tool_result(),
        ] {
            assert_holds!(said, cause);
        }
    }
    magpie.set("MAGPIE_TESSERACT", "no-such-program");
    assert_holds!(
        magpie
            .run(&["remember", "a.jpg", "--about", "kite"], "")
            .await
            .stderr,
        "Tesseract cannot be run"
    );
}

#[tokio::test]
async fn a_model_that_is_still_loading_does_not_block_the_reply() {
    let mut magpie = Magpie::new().await;
    magpie.keep(&photo(1), "kite").await;
    // A hub that accepts the connection and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    magpie.set(
        "HF_ENDPOINT",
        format!("http://{}", silent.local_addr().unwrap()),
    );
    magpie.set("MAGPIE_LOCAL_MODELS", "");
    magpie.set("MAGPIE_LOCAL_WAIT", 1);
    let magpie = magpie.serving().await;

    let answer = magpie
        .owner()
        .expecting("still loading")
        .runs("recall", [("query", "kite".into())])
        .await;

    assert_eq!(answer.attachments.len(), 1);
}
