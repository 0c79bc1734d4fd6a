//! `magpie import`, and pictures in the formats that people really have.

use std::{fs, path::Path, process::Stdio, time::Duration};

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Magpie, binary,
        pictures::{decode, encode, photo},
    },
};

const JULY_2019: u64 = 1_563_192_000;

fn fixtures() -> Vec<(String, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pictures");
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap());
    files
        .map(|file| {
            (
                file.file_name().into_string().unwrap(),
                fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

#[tokio::test]
async fn every_format_comes_out_upright_in_its_colours_and_is_refused_when_cut() {
    let magpie = Magpie::new().await;
    for (name, bytes) in fixtures() {
        magpie.write("no-extension", &bytes);
        magpie.json(&["ask", "--image", "no-extension"]).await;

        let seen = decode(&magpie.model.last_request().pictures[0]).into_rgb8();
        assert_eq!(seen.dimensions(), (64, 48), "{name}");
        for ((x, y), colour) in [
            ((16, 12), [1, 0, 0]),
            ((48, 12), [0, 1, 0]),
            ((16, 36), [0, 0, 1]),
            ((48, 36), [1, 1, 1]),
        ] {
            assert_eq!(
                seen.get_pixel(x, y).0.map(|value| value / 128),
                colour,
                "{name} at {x},{y}"
            );
        }

        magpie.write("cut", &bytes[..bytes.len() * 3 / 4]);
        assert_holds!(
            magpie.error(&["remember", "cut", "--about", &name]).await,
            "cut short or damaged"
        );
    }
}

#[tokio::test]
async fn a_very_tall_picture_reaches_the_model_in_pages_at_its_own_width() {
    let magpie = Magpie::new().await;
    magpie.write(
        "chat.png",
        encode(
            RgbImage::from_fn(600, 5000, |_, y| Rgb([(y / 20) as u8, 0, 0])),
            ImageFormat::Png,
        ),
    );

    magpie.json(&["ask", "--image", "chat.png"]).await;

    let pages: Vec<_> = magpie
        .model
        .last_request()
        .pictures
        .iter()
        .map(|page| decode(page).into_rgb8())
        .collect();
    assert!(pages.len() == 5 && pages.iter().all(|page| page.width() == 600));
    assert!(pages[4].get_pixel(0, pages[4].height() - 1)[0] > 245);
    assert_eq!(
        magpie
            .outcome_of("remember_image", json!({ "about": "chat" }))
            .await,
        "done"
    );
    assert_eq!(magpie.model.last_request().pictures.len(), 5);
}

#[tokio::test]
async fn import_keeps_pictures_under_their_folders_names_and_says_why_it_skips() {
    let magpie = Magpie::new().await;
    magpie.write("in/Lisbon 2019/IMG_1.JPG", photo(1));
    magpie.write("in/no extension", photo(4));
    magpie.write("in/.thumbnails/small.jpg", photo(2));
    magpie.write("in/notes.jpg", "not a picture");
    magpie.write("in/cut.jpg", &photo(3)[..2000]);

    let tally = magpie.json(&["import", "in"]).await;

    assert_eq!((&tally["kept"], &tally["skipped"]), (&json!(2), &json!(2)));
    assert_holds!(
        tally["reasons"],
        "cut.jpg",
        "cut short",
        "notes.jpg",
        "not a picture"
    );
    assert_eq!(magpie.recalled("lisbon").await, ["Lisbon 2019 / IMG_1"]);
    assert_eq!(magpie.files("data/keepsakes").len(), 2);
    assert_eq!(magpie.json(&["import", "in"]).await["already_kept"], 2);
    assert_holds!(
        magpie.error(&["import", "in/cut.jpg"]).await,
        "not a folder"
    );
}

#[tokio::test]
async fn an_import_that_is_killed_and_run_again_loses_and_doubles_nothing() {
    let magpie = Magpie::new().await;
    for number in 0..60 {
        magpie.write(&format!("in/{number}.jpg"), photo(number));
    }
    magpie.json(&["settings"]).await;
    let saves = || magpie.count("keepsakes");

    for kill_at in [1, 15, 30] {
        let mut import = magpie
            .command(binary())
            .args(["import", "in"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while saves() < kill_at {
            assert!(
                import.try_wait().unwrap().is_none() || saves() >= kill_at,
                "the import ended early"
            );
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let _ = import.kill().await;
    }
    magpie.json(&["import", "in"]).await;

    let hits = magpie
        .json(&["recall", "pictures", "--from", "1970", "--limit", "100"])
        .await;
    assert_eq!((saves(), hits.as_array().unwrap().len()), (60, 60));
    for hit in hits.as_array().unwrap() {
        let number = hit["about"].as_str().unwrap().parse().unwrap();
        assert!(fs::read(hit["path"].as_str().unwrap()).unwrap() == photo(number));
    }
}

#[tokio::test]
async fn a_period_holds_what_was_kept_or_taken_in_it() {
    let magpie = Magpie::new().await;
    let (_, march_2021) = fixtures()
        .into_iter()
        .find(|(name, _)| name == "dated.jpg")
        .unwrap();
    magpie.keep(&march_2021, "old kite").await;
    magpie.keep(&photo(1), "new kite").await;
    let file = fs::File::options().write(true).open(magpie.write(
        "in/filed kite.png",
        encode(decode(&photo(2)), ImageFormat::Png),
    ));
    file.unwrap()
        .set_modified(std::time::UNIX_EPOCH + Duration::from_secs(JULY_2019))
        .unwrap();
    magpie.json(&["import", "in"]).await;

    for (from, to, ids) in [
        ("2021-03", "2021-03", &["#1"][..]),
        ("2019", "2020", &["#3"]),
        ("2025", "", &["#1", "#2"]),
    ] {
        magpie
            .outcome_of(
                "recall_image",
                json!({ "query": "kite", "from": from, "to": to }),
            )
            .await;
        let result = magpie.model.last_tool_result();
        assert_eq!(
            ["#1", "#2", "#3"]
                .into_iter()
                .filter(|id| result.contains(id))
                .collect::<Vec<_>>(),
            ids
        );
    }
    let too_early = json!({ "query": "kite", "to": "2000" });
    assert_eq!(
        magpie.outcome_of("recall_image", too_early).await,
        "not_found"
    );
    assert_holds!(magpie.model.last_tool_result(), "from other dates");
    assert_holds!(
        magpie
            .error(&["recall", "kite", "--from", "01/02/2024"])
            .await,
        "2026-03-14"
    );
}
