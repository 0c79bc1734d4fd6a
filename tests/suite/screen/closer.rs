//! `look_closer`: parts of pictures, from their full-size pixels.

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};

use super::{
    allowed_to_look,
    legibility::{TEXT, word_accuracy},
};
use crate::{
    assert_holds,
    harness::{
        Desktop, Magpie,
        pictures::{decode, encode, share_of},
    },
    stand_ins::discord::{GUEST, OFF_TOPIC},
};

const SPOT: [u8; 3] = [0, 160, 255];
const AT_THE_SPOT: &str = "1800,1200,40,30";

/// Too large to be shown whole, with one small spot.
fn spotted() -> Vec<u8> {
    let pixel = |x, y| match (1800..1840).contains(&x) && (1200..1230).contains(&y) {
        true => Rgb(SPOT),
        false => Rgb([250, 250, 250]),
    };
    encode(RgbImage::from_fn(2000, 1500, pixel), ImageFormat::Png)
}

fn closer(picture: &str) -> Value {
    json!({ "region": AT_THE_SPOT, "picture": picture })
}

#[track_caller]
fn assert_saw_the_spot(magpie: &Magpie) {
    let last = magpie
        .model
        .last_request()
        .pictures
        .pop()
        .expect("a picture");
    assert!(
        share_of(SPOT, &last) > 0.95,
        "{}",
        magpie.model.last_tool_result()
    );
    assert_eq!(decode(&last).width(), 40);
}

#[tokio::test]
async fn ten_point_text_on_a_4k_screen_is_read_from_the_frame_that_was_already_taken() {
    let desktop = Desktop::bare("3840x2160x24").await;
    let magpie = allowed_to_look(&desktop).await.serving().await;
    let frame = magpie.path("frame.bmp");
    let file = frame.to_str().unwrap();
    let drawing = "-size 3840x2160 xc:white -fill #202020 -font DejaVu-Sans -density 96 -pointsize 10 \
                   -interline-spacing 4 -depth 8 -annotate +2000+1200";
    desktop
        .run(
            "convert",
            &Vec::from_iter(drawing.split(' ').chain([TEXT, file])),
        )
        .await;
    desktop.run("display", &["-window", "root", file]).await;
    std::fs::remove_file(&frame).unwrap();
    magpie.model.calls("look_at_screen", json!({}));
    let hold = magpie.model.holds();
    magpie
        .model
        .calls("look_closer", json!({ "region": "50%,50%,25%,25%" }));

    let asked = magpie
        .owner()
        .writes("what does the small text say?")
        .send();
    magpie.model.wait_for_requests(2).await;
    desktop
        .run("display", &["-window", "root", "-size", "8x8", "xc:red"])
        .await;
    hold.release();
    magpie.owner().answer_after(asked).await;

    let request = magpie.model.last_request();
    assert_holds!(
        request.text,
        "shrunk to 37% of its 3840×2160",
        "960×540 pixels, from 1920,1080"
    );
    let whole = decode(&request.pictures[0]);
    assert_eq!((whole.width(), whole.height()), (1454, 818));
    assert!(!magpie.disk_holds("", "JFIF"));
    let part = magpie.write("part.jpg", &request.pictures[1]);
    assert!(word_accuracy(&desktop, &part).await >= 0.95);

    magpie.model.calls("look_closer", closer("screen"));
    magpie.owner().says("and the corner?").await;
    assert_holds!(magpie.model.last_tool_result(), "refused", "look first");
}

#[tokio::test]
async fn a_region_is_in_percent_even_without_the_signs() {
    let desktop = Desktop::full_hd().await;
    let magpie = allowed_to_look(&desktop).await;
    magpie
        .model
        .calls("look_at_screen", json!({}))
        .calls("look_closer", json!({ "region": [50, 0, 25, 30] }));

    magpie.json(&["ask", "read it"]).await;

    assert_holds!(
        magpie.model.last_request().text,
        "480×324 pixels, from 960,0"
    );
}

#[tokio::test]
async fn a_turn_has_four_closer_looks_and_a_bad_region_costs_none() {
    let desktop = Desktop::full_hd().await;
    let magpie = allowed_to_look(&desktop).await;
    let part = |region: &str| ("look_closer", json!({ "region": region }));
    let good = part("300,300,100,100");
    magpie
        .model
        .calls_together(&[("look_at_screen", json!({})), good.clone()]);
    magpie
        .model
        .calls_together(&[part("top left"), part("5000,0,10,10")]);
    magpie.model.calls_together(&vec![good; 4]);

    let turn = magpie.json(&["ask", "read it"]).await;

    let request = magpie.model.last_request();
    assert_eq!(request.pictures.len(), 5, "{turn}");
    assert!(share_of(Desktop::COLOUR, &request.pictures[4]) > 0.99);
    assert_holds!(
        request.text,
        "such as 25%",
        "outside the picture's 1920×1080",
        "at most 4 closer looks"
    );
}

#[tokio::test]
async fn shared_kept_and_library_pictures_are_cut_from_their_originals() {
    let magpie = Magpie::start().await;
    let latest = json!({ "region": AT_THE_SPOT });
    magpie.model.calls("look_closer", latest.clone());
    magpie
        .owner()
        .shares("what is that dot?", "wall.png", &spotted())
        .await;
    assert_holds!(
        magpie.model.last_request().text,
        "shrunk to 61% of its 2000×1500"
    );
    assert_saw_the_spot(&magpie);

    magpie.model.calls("look_closer", latest.clone());
    magpie.owner().says("look again").await;
    assert_saw_the_spot(&magpie);

    magpie.write("data/files/plan.png", spotted());
    magpie.keep(&spotted(), "white wall").await;
    for name in ["#1", "plan"] {
        assert_eq!(magpie.outcome_of("look_closer", closer(name)).await, "done");
        assert_saw_the_spot(&magpie);
    }
    magpie
        .model
        .calls("recall_image", json!({ "query": "wall" }));
    magpie.outcome_of("look_closer", latest).await;
    assert_saw_the_spot(&magpie);
}

#[tokio::test]
async fn a_guest_looks_closer_only_at_what_they_may_see() {
    let magpie = Magpie::start().await;
    magpie.write("data/files/plan.png", spotted());
    magpie.keep(&spotted(), "private wall").await;
    magpie
        .model
        .calls("remember_image", json!({ "about": "wall" }));
    magpie
        .owner_in_channel()
        .shares("keep this wall", "wall.png", &spotted())
        .await;

    for (name, outcome) in [
        ("#1", "nothing found"),
        ("#9", "nothing found"),
        ("plan", "refused"),
        ("screen", "refused"),
    ] {
        magpie.model.calls("look_closer", closer(name));
        magpie.guest().says("closer").await;
        assert!(
            magpie.model.last_tool_result().starts_with(outcome),
            "{name}"
        );
    }
    let elsewhere = magpie.chatter(GUEST, OFF_TOPIC);
    magpie.model.calls("look_closer", closer("#2"));
    elsewhere.says("closer").await;
    assert!(magpie.model.last_request().pictures.is_empty());

    magpie.model.calls("look_closer", closer("#2"));
    magpie.guest().says("closer").await;
    assert_saw_the_spot(&magpie);
    magpie.model.calls("look_closer", closer("mine.png"));
    elsewhere.shares("and mine?", "mine.png", &spotted()).await;
    assert_saw_the_spot(&magpie);
}
