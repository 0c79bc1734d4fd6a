//! Copies, renames and duplicates, and forgetting thousands at once.

use std::{fs, process::Stdio};

use image::{ImageFormat, codecs::jpeg::JpegEncoder};
use serde_json::json;

use crate::{
    assert_holds,
    harness::{
        Magpie, binary,
        pictures::{decode, encode, photo, printed},
    },
};

#[tokio::test]
async fn a_nas_folder_with_one_photo_gives_one_picture() {
    let magpie = Magpie::new().await;
    let files = [
        "photo.jpg",
        "@eaDir/photo.jpg/SYNOPHOTO_THUMB_M.jpg",
        "@eaDir/photo.jpg/SYNOPHOTO_THUMB_XL.jpg",
        "#recycle/old.jpg",
        "$Recycle.Bin/S-1-5-21/$R1.jpg",
    ];
    for (file, number) in files.into_iter().zip(1..) {
        magpie.write(&format!("in/{file}"), photo(number));
    }

    assert_eq!(magpie.json(&["import", "in"]).await["kept"], 1);
    assert_eq!(magpie.json(&["import", "in/#recycle"]).await["kept"], 1);
}

#[tokio::test]
async fn a_copy_is_skipped_and_a_rename_is_followed() {
    let magpie = Magpie::start().await;
    let first = magpie.write("in/trip/IMG_1.jpg", photo(1));
    let second = magpie.write("in/trip/IMG_2.jpg", photo(2));
    magpie.write("in/zoo/IMG_2 - Copy.jpg", photo(2));
    magpie.write("elsewhere/backup.jpg", photo(1));

    let tally = magpie.json(&["import", "in", "--follow"]).await;
    assert_eq!(
        (&tally["kept"], &tally["already_kept"]),
        (&json!(2), &json!(1))
    );
    assert_eq!(magpie.json(&["import", "elsewhere"]).await["kept"], 0);
    assert_eq!(magpie.recalled("trip").await.len(), 2);

    let edit = "UPDATE keepsakes SET about = 'our heron' WHERE id = 2";
    magpie.database().execute(edit, []).unwrap();
    fs::rename(first, magpie.path("in/zoo/lighthouse.jpg")).unwrap();
    fs::rename(second, magpie.path("in/trip/bird.jpg")).unwrap();

    let renamed = "keepsakes WHERE (id, name, about) IN (VALUES (1, 'lighthouse.jpg', 'zoo / lighthouse'), (2, 'bird.jpg', 'our heron'))";
    magpie.until(|| magpie.count(renamed) == 2).await;
    assert_eq!(magpie.count("keepsakes"), 2);
    assert_eq!(magpie.recalled("lighthouse").await, ["zoo / lighthouse"]);
    assert!(magpie.recalled("trip").await.is_empty());
}

#[tokio::test]
async fn duplicates_are_grouped_with_resized_copies_and_forgetting_them_is_an_offer() {
    let magpie = Magpie::new().await.with_local_models();
    let smaller = decode(&photo(1)).resize(240, 180, image::imageops::FilterType::Triangle);
    magpie.write("in/1 small.jpg", encode(smaller, ImageFormat::Jpeg));
    magpie.write("in/2 whole.jpg", photo(1));
    magpie.write(
        "in/3 bill.png",
        printed("CORNER SHOP on 14/03/2018 TOTAL 12.50"),
    );
    magpie.write(
        "in/4 bill.png",
        printed("CORNER SHOP on 21/04/2018 TOTAL 37.80"),
    );
    magpie.json(&["import", "in"]).await;
    magpie.keep(&photo(1), "again").await;

    let page = magpie.json(&["list", "--duplicates"]).await;
    let rows = page["pictures"].as_array().unwrap().iter();
    let rows = Vec::from_iter(rows.map(|it| json!([it["id"], it["copy_of"]])));
    assert_eq!(json!(rows), json!([[2, null], [5, 2], [1, 2]]));
    assert_holds!(
        magpie.run(&["list", "--duplicates"], "").await.stdout,
        "magpie forget 1,5"
    );

    magpie
        .outcome_of("list_pictures", json!({ "duplicates": true }))
        .await;
    assert_holds!(
        magpie.model.last_tool_result(),
        "1 group",
        "240×180; a copy of #2",
        "forget_pictures with #1, #5"
    );
    magpie
        .outcome_of("forget_pictures", json!({ "pictures": "#1, #5" }))
        .await;
    assert_eq!(magpie.count("keepsakes"), 5);

    magpie.json(&["forget", "1,5"]).await;
    assert_holds!(
        magpie.run(&["list", "--duplicates"], "").await.stdout,
        "no copies"
    );
}

#[tokio::test]
async fn the_best_copy_is_kept_and_what_only_looks_alike_is_no_copy() {
    let magpie = Magpie::new().await;
    let (whole, mut poor) = (decode(&photo(1)), Vec::new());
    let encoder = JpegEncoder::new_with_quality(&mut poor, 50);
    whole.to_rgb8().write_with_encoder(encoder).unwrap();
    let bill = "CORNER SHOP 12 High Street 14/03/2018 tel 555 0199 TOTAL";
    let chat = "Anna says that we will all meet at the old station on";
    let files = [
        ("1 poor", poor, Some(String::new())),
        ("2 whole", photo(1), Some(String::new())),
        (
            "3 grey",
            encode(whole.grayscale().to_rgb8(), ImageFormat::Jpeg),
            Some(String::new()),
        ),
        ("4 unread", photo(1), None),
        ("5 bill", photo(2), Some(format!("{bill} 12.50"))),
        ("6 bill", photo(2), Some(format!("{bill} 17.50"))),
        ("7 chat", photo(3), Some(format!("{chat} Monday"))),
        ("8 chat", photo(3), Some(format!("{chat} Friday"))),
        ("9a IMG_20230714_100001", photo(4), Some(String::new())),
        ("9b IMG_20230714_100002", photo(4), Some(String::new())),
    ];
    for (name, bytes, _) in &files {
        magpie.write(
            &format!("in/{name}.jpg"),
            [&bytes[..], name.as_bytes()].concat(),
        );
    }
    magpie.json(&["import", "in"]).await;
    // To the vectors they are all one picture.
    let db = magpie.database();
    db.execute_batch("DELETE FROM printed; UPDATE pictures SET reader = ''")
        .unwrap();
    db.execute(
        "INSERT INTO vectors (picture, model, scale, vector)
         SELECT id, 'siglip-base-patch16-224@7fd15f0/int8', ?, ? FROM pictures",
        (768_f64.sqrt().recip(), vec![1_u8; 768]),
    )
    .unwrap();
    for ((_, _, text), id) in files.iter().zip(1..) {
        if let Some(text) = text {
            db.execute(
                "INSERT INTO printed (rowid, words) VALUES (?, ?)",
                (id, text),
            )
            .unwrap();
        }
    }
    drop(db);

    magpie
        .outcome_of("list_pictures", json!({ "duplicates": true }))
        .await;

    assert_holds!(
        magpie.model.last_tool_result(),
        "1 group",
        "a copy of #2",
        "forget_pictures with #1."
    );
}

#[tokio::test]
async fn a_turn_is_answered_while_ten_thousand_pictures_are_forgotten() {
    let magpie = Magpie::start().await;
    magpie
        .database()
        .execute_batch(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
             INSERT INTO pictures (id, file, width, height) SELECT n, printf('%016d%048d.jpg', n, 0), 1, 1 FROM numbers;
             INSERT INTO keepsakes (id, picture, name, about, at) SELECT id, id, 'a.jpg', 'kite ' || id, id FROM pictures;
             INSERT INTO described (rowid, words) SELECT id, about FROM keepsakes",
        )
        .unwrap();
    let mut forget = magpie.command(binary());
    let forget = forget.args(["forget", "1-10000"]).stdout(Stdio::null());
    let mut forget = forget.spawn().unwrap();
    magpie.until(|| magpie.count("keepsakes") < 10_000).await;

    magpie.owner().says("hello").await;
    magpie.until(|| magpie.count("turns") == 1).await;

    forget.kill().await.unwrap();
    let left = magpie.count("keepsakes");
    assert!(left > 0, "the turn waited for the whole erasure");
    assert_eq!(
        [magpie.count("pictures"), magpie.count("described")],
        [left; 2]
    );
}
