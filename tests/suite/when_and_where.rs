//! When and where kept pictures are from: dates in names and in print, and places from GPS.

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};

use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{encode, photo, printed, with_location, with_position},
    },
    suite::stored_data::with_fixture,
};

const CAMDEN: [f64; 2] = [51.5406, -0.1433];
const FRANKFURT: [f64; 2] = [50.1155, 8.6842];
const PORTO: [f64; 2] = [41.1496, -8.611];
const EIFFEL_TOWER: [f64; 2] = [48.8584, 2.2945];
const TIMES_SQUARE: [f64; 2] = [40.758, -73.9855];
const NICE: [f64; 2] = [43.7, 7.266];
const MID_ATLANTIC: [f64; 2] = [30.0, -45.0];

impl Magpie {
    /// In ascending order.
    pub async fn listed_ids(&self, filter: &[&str]) -> Vec<i64> {
        let page = self.json(&[&["list"], filter].concat()).await;
        let pictures = page["pictures"].as_array().unwrap().iter();
        let mut ids = Vec::from_iter(pictures.map(|it| it["id"].as_i64().unwrap()));
        ids.sort_unstable();
        ids
    }

    /// Leaves this text as an earlier release would have stored it.
    fn has_read(&self, picture: i64, text: &str) {
        let db = self.database();
        db.execute(
            "INSERT INTO printed (rowid, words) VALUES (?, ?)",
            (picture, text),
        )
        .unwrap();
        db.execute("INSERT INTO unsurveyed_pictures VALUES (?)", [picture])
            .unwrap();
    }

    async fn result_of(&self, tool: &str, arguments: Value) -> String {
        self.outcome_of(tool, arguments).await;
        self.model.last_tool_result()
    }
}

#[tokio::test]
async fn a_date_in_a_name_comes_before_the_files_time() {
    let mut magpie = Magpie::new().await;
    magpie.set("TZ", "UTC");
    let names = [
        ("IMG-20230714-WA0003.jpg", "2023-07-14T12:00:00Z"),
        ("signal-2022-01-05-153012.jpg", "2022-01-05T15:30:12Z"),
        ("signal-2022-01-06-15-30-12-345.jpg", "2022-01-06T15:30:12Z"),
        (
            "Screenshot 2021-11-02 at 3.04.05\u{202f}PM.jpg",
            "2021-11-02T15:04:05Z",
        ),
        (
            "Screenshot_20200229-080910_Maps.jpg",
            "2020-02-29T08:09:10Z",
        ),
        ("PXL_20190715_120001123.jpg", "2019-07-15T12:00:01Z"),
        ("20180304050607_1.jpg", "2018-03-04T05:06:07Z"),
    ];
    let undated = [
        "order 201803041.jpg",
        "IMG_20231399.jpg",
        "trip 2090-01-01.jpg",
    ];
    for (name, number) in names.iter().map(|it| it.0).chain(undated).zip(1..) {
        magpie.write(&format!("in/{name}"), photo(number));
    }

    magpie.json(&["import", "in"]).await;

    let page = magpie.json(&["list", "--to", "2024"]).await;
    let rows = page["pictures"].as_array().unwrap().iter();
    let rows = rows.map(|it| (it["name"].as_str().unwrap(), it["time"].as_str().unwrap()));
    let mut newest_first = names;
    newest_first.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
    assert_eq!(Vec::from_iter(rows), newest_first);
    assert_eq!(magpie.count("pictures WHERE taken IS NULL"), 3);

    // When a picture was kept goes by the asker's clock, and when it was taken by the camera's.
    let kept = "UPDATE keepsakes SET at = unixepoch('2025-03-01 20:00') WHERE name LIKE 'signal-2022-01-05%'";
    magpie.database().execute(kept, []).unwrap();
    magpie.json(&["memory", "time-zone", "tokyo"]).await;
    for day in ["2025-03-02", "2022-01-05"] {
        for tool in ["list_pictures", "recall_image"] {
            let search = json!({ "query": "signal", "from": day, "to": day });
            let result = magpie.result_of(tool, search).await;
            assert_holds!(result, "from 2025-03-02 05:00", "taken 2022-01-05 15:30");
        }
    }
    let rows = magpie.run(&["list"], "").await.stdout;
    assert_holds!(rows, "2025-03-02 05:00", "2021-11-02 15:04");
    // An imported photo stays on the day that it was taken, though Tokyo had begun the next.
    for (day, count) in [("2021-11-02", 1), ("2021-11-03", 0)] {
        let found = magpie.listed_ids(&["--from", day, "--to", day]).await;
        assert_eq!(found.len(), count, "{day}");
    }
    let search = json!({ "from": "2021", "to": "2021" });
    let result = magpie.result_of("list_pictures", search).await;
    assert_holds!(result, "from 2021-11-02 15:04");
}

#[tokio::test]
async fn printed_dates_are_read_as_receipts_write_them_in_many_languages() {
    let magpie = Magpie::new().await;
    let cases: &[(&str, &[&str])] = &[
        ("Date:25/12/2018 8:13:39 PM", &["2018-12-25"]),
        ("12/25/18 20:13", &["2018-12-25"]),
        ("05/03/2018", &["2018-03-05", "2018-05-03"]),
        ("14.03.201810:30", &["2018-03-14"]),
        ("2018-03-0510:30", &["2018-03-05"]),
        ("14.(?) 3. 2018(?)", &["2018-03-14"]),
        ("No 20180304", &["2018-03-04"]),
        ("2018 年 3 月 5 日", &["2018-03-05"]),
        ("領 収 書 18/03/25", &["2025-03-18", "2018-03-25"]),
        ("FRIED RICE 炒 飯 25/03/18", &["2018-03-25"]),
        ("05MAR18 GATE 4", &["2018-03-05"]),
        ("March 5th, 2018", &["2018-03-05"]),
        ("5. MÄRZ 2018", &["2018-03-05"]),
        ("5 de marzo de 2018", &["2018-03-05"]),
        ("1er aout 2018", &["2018-08-01"]),
        ("5 марта 2018 г.", &["2018-03-05"]),
        ("2018. március 5.", &["2018-03-05"]),
        ("5 listopada 2018", &["2018-11-05", "2018-10-05"]),
        ("version 1.2.24, host 10.11.12.13, tel 01-12-13-14-15", &[]),
        ("02 SET 12.50 and 05 MAR 18:30 on 31/02/2018", &[]),
    ];
    for number in 1..=cases.len() {
        magpie.write(&format!("in/{number:02}.jpg"), photo(number as u8));
    }
    magpie.json(&["import", "in"]).await;
    for ((text, _), picture) in cases.iter().zip(1..) {
        magpie.has_read(picture, text);
    }
    // A picture whose place cannot be looked up still gets its dates, and is tried again later.
    let first = "SELECT 'data/keepsakes/' || file FROM pictures WHERE id = 1";
    let file = magpie
        .database()
        .query_row(first, [], |row| row.get::<_, String>(0));
    let unreadable = magpie.path(&file.unwrap());
    std::fs::remove_file(&unreadable).unwrap();
    std::fs::create_dir(&unreadable).unwrap();

    let march = magpie
        .listed_ids(&["--from", "2018-03", "--to", "2018-03"])
        .await;

    assert_eq!(magpie.count("unsurveyed_pictures"), 1);
    for ((text, days), picture) in cases.iter().zip(1..) {
        let rows = format!("printed_dates WHERE picture = {picture}");
        assert_eq!(magpie.count(&rows), days.len() as i64, "{text}");
        for day in *days {
            assert_eq!(
                magpie.count(&format!("{rows} AND day = '{day}'")),
                1,
                "{text}"
            );
        }
        let is_in_march = days.iter().any(|day| day.starts_with("2018-03"));
        assert_eq!(march.contains(&picture), is_in_march, "{text}");
    }
    assert_eq!(
        magpie
            .listed_ids(&["--from", "2018-05-03", "--to", "2018-05-03"])
            .await,
        [3]
    );
    let resting = "job_failures WHERE queue = 'place' AND not_before > unixepoch()";
    assert_eq!(magpie.count(resting), 1);
    for (is_set_aside, said) in [
        (true, "`magpie doctor` tries again"),
        (false, "I have yet to"),
    ] {
        let change = "UPDATE job_failures SET is_set_aside = ? WHERE queue = 'place'";
        magpie.database().execute(change, [is_set_aside]).unwrap();
        let listed = magpie.run(&["list", "--from", "2018-03"], "").await;
        assert_holds!(listed.stderr, said);
    }

    std::fs::remove_dir(&unreadable).unwrap();
    std::fs::write(&unreadable, with_location(&photo(1))).unwrap();
    magpie
        .database()
        .execute("UPDATE job_failures SET not_before = 0", [])
        .unwrap();
    assert_eq!(magpie.listed_ids(&["Lisbon"]).await, [1]);
    assert_eq!(
        magpie.count("unsurveyed_pictures") + magpie.count("job_failures"),
        0
    );
}

#[tokio::test]
async fn march_finds_receipts_by_their_printed_dates_and_each_row_says_so() {
    let magpie = Magpie::new().await.with_local_models();
    magpie
        .keep(
            &printed("CORNER SHOP  Date 05/03/2018  TOTAL 12.50"),
            "receipt",
        )
        .await;
    let march = json!({ "from": "2018-03-01", "to": "2018-03-31" });
    let mut search = march.clone();

    search["query"] = json!("");
    assert_holds!(
        magpie.result_of("recall_image", search.clone()).await,
        "list_pictures"
    );
    search["query"] = json!("receipt");
    for (tool, arguments) in [("list_pictures", march), ("recall_image", search)] {
        assert_holds!(
            magpie.result_of(tool, arguments).await,
            "printed date: 2018-03-05 or 2018-05-03; matched by its printed date"
        );
    }
    let lately = magpie
        .result_of("list_pictures", json!({ "from": "2020" }))
        .await;
    assert_holds!(lately, "matched by when it was kept");

    let misread = "UPDATE printed_dates SET day = '2016' || substr(day, 5); UPDATE pictures SET reader = 'older'";
    magpie.database().execute_batch(misread).unwrap();
    assert_eq!(
        magpie
            .listed_ids(&["receipt", "--from", "2018", "--to", "2018"])
            .await,
        [1]
    );
    assert!(magpie.listed_ids(&["--to", "2017"]).await.is_empty());

    magpie.json(&["forget", "1"]).await;
    assert!(!magpie.disk_holds("data", "2018-05-03"));
}

#[tokio::test]
async fn photos_are_found_by_town_region_and_country_and_a_place_goes_with_its_last_photo() {
    let magpie = Magpie::new().await;
    magpie.write("in/1 tram.jpg", with_location(&photo(1)));
    magpie.write("in/2 dog.jpg", with_location(&photo(2)));
    magpie.write("in/3 dog.jpg", with_position(&photo(3), PORTO));
    magpie.write("in/4 market.jpg", with_position(&photo(4), CAMDEN));
    magpie.write("in/5 river.jpg", with_position(&photo(5), FRANKFURT));
    magpie.write("in/6 waves.jpg", with_position(&photo(6), MID_ATLANTIC));
    magpie.write("in/7 ticket to Porto.jpg", photo(7));
    magpie.write("in/8 tower.jpg", with_position(&photo(8), EIFFEL_TOWER));
    magpie.write("in/9 lights.jpg", with_position(&photo(9), TIMES_SQUARE));
    magpie.json(&["import", "in"]).await;

    for (query, ids) in [
        ("photos taken in Lisbon", &[1, 2][..]),
        ("portugal", &[1, 2, 3]),
        ("Lisbon, Portugal", &[1, 2]),
        ("Porto", &[3, 7]),
        ("Lisbon and London", &[1, 2, 4]),
        ("dog in Lisbon", &[2]),
        ("UK", &[4]),
        ("Frankfurt", &[5]),
        ("Deutschland", &[5]),
        ("Paris", &[8]),
        ("New York", &[9]),
        ("Spain", &[]),
    ] {
        assert_eq!(magpie.listed_ids(&[query]).await, ids, "{query}");
    }
    assert!(
        magpie
            .listed_ids(&["Lisbon", "--to", "2000"])
            .await
            .is_empty()
    );
    assert_eq!(magpie.count("keepsakes WHERE place IS NULL"), 2);
    assert_holds!(
        magpie
            .result_of("recall_image", json!({ "query": "photos from Lisbon" }))
            .await,
        "#1",
        "#2",
        "taken in or near Lisbon, Portugal"
    );
    assert_holds!(
        magpie
            .result_of("show_picture", json!({ "picture": 4 }))
            .await,
        "Camden Town, Greater London, England, United Kingdom"
    );
    let unposted = json!({ "picture": 4, "check": true });
    assert_holds!(
        magpie.result_of("show_picture", unposted).await,
        "Camden Town"
    );
    assert_holds!(magpie.upkeep().await, "places ok", "GeoNames");

    magpie.json(&["forget", "1, 4"]).await;
    assert!(!magpie.disk_holds("data", "Camden") && !magpie.disk_holds("data", "camden"));
    magpie.json(&["export", "all.zip"]).await;
    let other = Magpie::new().await;
    other
        .json(&["restore", magpie.path("all.zip").to_str().unwrap()])
        .await;
    let page = other.json(&["list", "Lisbon"]).await;
    assert_eq!(
        (&page["total"], &page["pictures"][0]["place"]["country"]),
        (&json!(1), &json!("PT"))
    );
}

#[tokio::test]
async fn a_word_that_is_also_a_place_still_finds_what_looks_like_it_elsewhere() {
    let magpie = Magpie::new().await.with_local_models();
    let red = RgbImage::from_pixel(320, 240, Rgb([220, 0, 0]));
    magpie.write("in/1.jpg", encode(red, ImageFormat::Jpeg));
    magpie.write("in/2 red colour.jpg", with_position(&photo(1), NICE));
    magpie.json(&["import", "in"]).await;

    assert_eq!(magpie.listed_ids(&["red colour in Nice"]).await, [2]);
    assert_holds!(
        magpie
            .result_of("list_pictures", json!({ "query": "Nice red colour" }))
            .await,
        "#1,",
        "#2,",
        "I found 1 by that place"
    );
    let nearest = json!({ "query": "Nice", "nearest": true });
    assert_holds!(magpie.result_of("recall_image", nearest).await, "#1");
}

#[tokio::test]
async fn a_place_is_never_searched_or_told_in_a_channel() {
    let magpie = Magpie::start().await;
    magpie
        .keep_in_channel(&with_location(&photo(1)), "tram")
        .await;
    magpie.until(|| magpie.count("places") == 1).await;

    for chatter in [magpie.guest(), magpie.owner_in_channel()] {
        for tool in ["recall_image", "list_pictures"] {
            for (query, is_found) in [("tram", true), ("Portugal", false)] {
                magpie
                    .model
                    .calls(tool, json!({ "query": query }))
                    .then_says("So.");
                chatter.says("look for it").await;
                let result = magpie.model.last_tool_result();
                assert_eq!(result.contains("#1"), is_found, "{result}");
                assert!(!result.contains("Lisbon"), "{result}");
            }
        }
    }
    let gallery = magpie.owner().expecting("Lisbon");
    gallery
        .runs("pictures", [("query", "Portugal".into())])
        .await;

    magpie.keep(&with_location(&photo(2)), "hotel").await;
    let search = json!({ "query": "Portugal" });
    let model = magpie.model.calls("recall_image", search.clone());
    model
        .calls("recall_image", search)
        .then_says("Here they are.");
    let asked = magpie
        .owner_in_channel()
        .writes("photos from Portugal?")
        .send();
    let in_private = magpie
        .owner()
        .expecting("Here they are")
        .answer_after(asked)
        .await;
    assert_eq!(in_private.attachments.len(), 2);
}

#[tokio::test]
async fn pictures_that_an_earlier_release_kept_gain_their_dates_and_places() {
    let magpie = with_fixture(12).await;
    let db = magpie.database();
    let first = "SELECT file FROM pictures WHERE id = 1";
    let file: String = db.query_row(first, [], |row| row.get(0)).unwrap();
    magpie.write(&format!("data/keepsakes/{file}"), with_location(&photo(1)));
    db.execute_batch(
        "UPDATE keepsakes SET name = 'IMG-20230714-WA0003.jpg', note = NULL, at = 1700000000; UPDATE pictures SET taken = NULL;
         UPDATE audit SET tool = 'import' WHERE keepsake = 1;
         INSERT OR REPLACE INTO printed (rowid, words) VALUES (1, 'valid on 14 March 2018')",
    )
    .unwrap();
    drop(db);

    let row = &magpie
        .json(&["list", "--from", "2018-03", "--to", "2018-03"])
        .await["pictures"][0];

    assert_eq!(row["printed_dates"], json!([["2018-03-14"]]));
    assert_eq!(row["place"]["town"], "Lisbon");
    assert_eq!(row["time"], "2023-11-14T22:13:20Z");
    let by_name = magpie
        .listed_ids(&["--from", "2023-07", "--to", "2023-07"])
        .await;
    assert!(by_name.contains(&1));
}
