//! The text in pictures, with the real model and Tesseract: at any angle, in any language, and at little cost.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use image::{GrayImage, ImageFormat, Luma, Rgb, RgbImage};

use super::stored_data::with_fixture;
use crate::{
    assert_holds,
    harness::{
        Magpie,
        pictures::{decode, encode, printed},
    },
    stand_ins::{
        discord::Options,
        model::{Format, Traits},
    },
};

impl Magpie {
    /// There is no picture model. Her Tesseract runs `first` before each reading.
    pub fn with_tesseract(mut self, first: &str) -> Self {
        let script =
            format!("#!/bin/sh\nif [ \"$1\" = stdin ]; then {first}; fi\nexec tesseract \"$@\"\n");
        let program = self.write("programs/tesseract", script);
        fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
        self.set("MAGPIE_TESSERACT", program.display());
        self.set("MAGPIE_LOCAL_MODELS", "programs");
        self
    }

    /// There is no picture model, and no Tesseract unless the test has set one.
    pub fn with_ocr_model(mut self) -> Self {
        for graph in ["det", "rec"] {
            let name = format!("PP-OCRv6_small_{graph}_onnx");
            let revision = fs::read_dir(test_files().join("models").join(&name));
            let revision = revision.expect("needs scripts/ocr-test-files").next();
            let folder = self.path(&format!("programs/{name}"));
            fs::create_dir_all(self.path("programs")).unwrap();
            symlink(revision.unwrap().unwrap().path(), folder).unwrap();
        }
        self.set(
            "MAGPIE_TESSERACT",
            self.path("programs/tesseract").display(),
        );
        self.set("MAGPIE_LOCAL_MODELS", "programs");
        self
    }

    fn counting_readings(self) -> Self {
        self.with_tesseract("nice >> readings")
    }

    /// The niceness of each reading so far.
    fn readings(&self) -> Vec<i32> {
        let lines = fs::read_to_string(self.path("readings")).unwrap_or_default();
        lines.lines().map(|line| line.parse().unwrap()).collect()
    }
}

fn test_files() -> PathBuf {
    let folders = directories::BaseDirs::new().unwrap();
    folders.cache_dir().join("magpie")
}

/// A PNG that ImageMagick draws from these arguments, among which `TEXT` stands for the text.
pub fn drawn(text: &str, arguments: &str) -> Vec<u8> {
    let label = format!("label:{text}");
    let drawn = Command::new("convert")
        .args(["-font", "DejaVu-Sans"])
        .args(
            arguments
                .split(' ')
                .map(|word| word.replace("TEXT", &label)),
        )
        .arg("png:-")
        .output();
    drawn.expect("needs ImageMagick").stdout
}

/// Paper that is turned clockwise on a grey table.
fn paper(text: &str, degrees: i32) -> Vec<u8> {
    let draw = "-pointsize 20 TEXT -bordercolor white -border 30 -background gray70 -rotate";
    drawn(text, &format!("{draw} {degrees}"))
}

fn receipt(shop: &str, degrees: i32) -> Vec<u8> {
    let text = format!("{shop} Stores\nGarden hose 12.50\nPaint brush 4.20");
    paper(&text, degrees)
}

#[tokio::test]
async fn text_is_read_in_order_at_each_quarter_turn_and_at_a_tilt() {
    let magpie = Magpie::new().await.with_ocr_model();
    let shops = [
        ("Wrenfield", 0),
        ("Ashgrove", 90),
        ("Kingfisher", 180),
        ("Marlowe", -90),
        ("Pemberton", 20),
        ("Thornbury", -25),
        ("Oakhurst", 8),
        ("Lindqvist", 200),
        ("Castellan", -75),
    ];
    for (shop, degrees) in shops {
        magpie.write(&format!("in/{degrees}.png"), receipt(shop, degrees));
    }

    magpie.json(&["import", "in"]).await;

    for (shop, degrees) in shops {
        assert_eq!(magpie.recalled(shop).await, [degrees.to_string()]);
    }
    let in_order = "printed WHERE words LIKE '% Stores Garden hose 12.50 Paint brush 4.20'";
    assert_eq!(magpie.count(in_order), 9);
}

#[tokio::test]
async fn a_model_that_fails_its_check_leaves_the_reading_to_tesseract_until_it_is_mended() {
    let magpie = Magpie::new().await.counting_readings().with_ocr_model();
    let folder = magpie.path("programs/PP-OCRv6_small_rec_onnx");
    let sound = fs::read_link(&folder).unwrap();
    fs::remove_file(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    symlink(sound.join("inference.onnx"), folder.join("inference.onnx")).unwrap();
    let letters = fs::read_to_string(sound.join("inference.yml")).unwrap();
    let damaged = letters.replace("- '5'", "- '6'");
    fs::write(folder.join("inference.yml"), &damaged).unwrap();
    let turns = [("Wrenfield", 90), ("Ashgrove", 180), ("Marlowe", 270)];
    for (shop, degrees) in turns {
        magpie.keep(&receipt(shop, degrees), "paper").await;
    }

    for (shop, _) in turns {
        assert_eq!(magpie.recalled(shop).await, ["paper"], "{shop}");
    }
    let by_tesseract = "pictures WHERE reader LIKE 'tesseract%'";
    assert_eq!(magpie.count(by_tesseract), 3);
    assert_holds!(
        magpie.upkeep().await,
        "OCR warn",
        "misread its test picture"
    );

    fs::write(folder.join("inference.yml"), letters).unwrap();
    magpie.recalled("wrenfield").await;
    assert_eq!(magpie.count(by_tesseract), 0);

    fs::remove_dir_all(folder).unwrap();
    magpie.recalled("wrenfield").await;
    assert_eq!(magpie.count(by_tesseract), 0, "the better reading stays");
}

#[tokio::test]
async fn tesseract_reads_a_script_that_the_model_lacks_at_any_angle() {
    let magpie = Magpie::new().await.with_ocr_model();
    let russian = test_files().join("tessdata").display().to_string();
    let script = format!("#!/bin/sh\nTESSDATA_PREFIX='{russian}' exec tesseract \"$@\"\n");
    let program = magpie.write("programs/tesseract", script);
    fs::set_permissions(program, fs::Permissions::from_mode(0o700)).unwrap();

    let shop = "Магазин Ромашка\nМолоко 89.90\nСпасибо за покупку";
    magpie.keep(&paper(shop, 200), "russian").await;
    magpie.keep(&receipt("Wrenfield", 0), "english").await;

    assert_eq!(magpie.recalled("ромашка").await, ["russian"]);
    assert_eq!(magpie.recalled("wrenfield").await, ["english"]);

    fs::remove_file(magpie.path("programs/tesseract")).unwrap();
    assert_eq!(magpie.recalled("ромашка").await, ["russian"]);
    assert_eq!(magpie.count("pictures WHERE reader LIKE '%tesseract%'"), 0);
}

#[tokio::test]
async fn tesseract_turns_a_page_on_which_it_first_finds_nothing() {
    let blank_at_first = "[ -e tried ] || { touch tried; cat > /dev/null; exit; }";
    let magpie = Magpie::new().await.with_tesseract(blank_at_first);
    magpie.keep(&paper("Wrenfield", 180), "paper").await;
    assert_eq!(magpie.count("printed WHERE words = 'Wrenfield'"), 1);
}

#[tokio::test]
async fn tesseract_alone_does_not_replace_a_text_with_a_part_of_it() {
    let magpie = Magpie::new().await.counting_readings();
    magpie.keep(&paper("Wrenfield", 0), "paper").await;
    let earlier = "UPDATE pictures SET reader = 'tesseract:deu/2';
        UPDATE printed SET words = 'Wrenfield Stores, and the tilted lines below'";
    magpie.database().execute_batch(earlier).unwrap();

    magpie.recalled("wrenfield").await;

    assert_eq!(magpie.count("pictures WHERE reader = 'tesseract:deu/2'"), 0);
    assert_eq!(magpie.count("printed WHERE words LIKE '%tilted%'"), 1);
}

#[tokio::test]
async fn a_hub_that_refuses_the_model_leaves_the_reading_to_tesseract_and_is_not_asked_at_each_search()
 {
    let mut magpie = Magpie::new().await.counting_readings();
    let hub = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    magpie.set(
        "HF_ENDPOINT",
        format!("http://{}", hub.local_addr().unwrap()),
    );
    magpie.set("MAGPIE_LOCAL_MODELS", "");
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let refuse = move |uri: axum::http::Uri| async move {
        counter.fetch_add(uri.path().contains("PP-OCR").into(), Relaxed);
        axum::http::StatusCode::FORBIDDEN
    };
    tokio::spawn(axum::serve(hub, axum::Router::new().fallback(refuse)).into_future());

    magpie.keep(&receipt("Wrenfield", 0), "paper").await;

    assert_eq!(magpie.recalled("wrenfield").await, ["paper"]);
    assert_eq!(asked.load(Relaxed), 1);
}

#[tokio::test]
async fn tilted_text_is_read_when_it_is_faint_or_light_on_dark() {
    let magpie = Magpie::new().await.with_ocr_model();
    let mut faint = decode(&receipt("Wrenfield", 20)).into_luma8();
    let mut negative = decode(&receipt("Ashgrove", 20));
    negative.invert();
    faint.iter_mut().for_each(|grey| *grey = 195 + *grey / 5);
    let mut on_a_table =
        GrayImage::from_pixel(faint.width() + 200, faint.height() + 200, Luma([70]));
    image::imageops::replace(&mut on_a_table, &faint, 100, 100);

    magpie
        .keep(&encode(on_a_table, ImageFormat::Png), "faint")
        .await;
    magpie
        .keep(&encode(negative, ImageFormat::Png), "negative")
        .await;

    assert_eq!(magpie.recalled("wrenfield").await, ["faint"]);
    assert_eq!(magpie.recalled("ashgrove").await, ["negative"]);
}

#[tokio::test]
async fn upright_text_is_read_once_and_a_photo_without_text_is_not_read() {
    let magpie = Magpie::new().await.counting_readings();
    let grain = |x: u32, y: u32| {
        ((x * 400 + y).wrapping_mul(0x9E37_79B9) >> 13).wrapping_mul(0x85EB_CA6B) >> 27
    };
    let sky = RgbImage::from_fn(400, 300, |x, y| Rgb([(y / 2 + grain(x, y)) as u8; 3]));

    magpie.keep(&encode(sky, ImageFormat::Png), "sky").await;
    assert_eq!(magpie.readings().len(), 0);
    magpie.keep(&receipt("Wrenfield", 0), "paper").await;

    assert_eq!(magpie.readings().len(), 1);
    assert_eq!(magpie.count("pictures WHERE reader = ''"), 0);
}

#[tokio::test]
async fn a_description_and_the_printed_text_answer_a_query_between_them() {
    let magpie = Magpie::new().await.counting_readings();
    magpie
        .keep(&printed("Serial number VT8842RW"), "boiler label")
        .await;
    magpie
        .keep(&printed("Serial number 0x80070005"), "router")
        .await;

    for (query, found) in [
        ("boiler serial", &["boiler label"][..]),
        ("VT8842", &["boiler label"]),
        ("80070005", &["router"]),
        ("80070006", &[]),
    ] {
        assert_eq!(magpie.recalled(query).await, found, "{query}");
    }
}

#[tokio::test]
async fn a_followed_screenshot_is_read_at_the_lowest_priority() {
    let mut magpie = Magpie::new().await.counting_readings();
    magpie.set("MAGPIE_INDEXING_PRIORITY", "");
    fs::create_dir(magpie.path("shots")).unwrap();
    magpie.json(&["import", "shots", "--follow"]).await;
    magpie.restart().await;

    magpie.write("shots/a.png", printed("Wrenfield Hardware"));

    magpie.until(|| !magpie.readings().is_empty()).await;
    assert_eq!(magpie.readings()[0], 19);
    assert_eq!(magpie.recalled("wrenfield").await, ["a"]);
    magpie.set("MAGPIE_INDEXING_PRIORITY", "high");
    assert_holds!(magpie.error(&["recall", "a"]).await, "lowest or low");
}

#[tokio::test]
async fn a_photo_with_words_is_read_first_only_for_a_model_that_cannot_see() {
    for (vision, words, is_read) in [
        (true, "what is this?", false),
        (true, "", true),
        (false, "what is this?", true),
    ] {
        let traits = Traits {
            vision,
            ..Traits::default()
        };
        let mut magpie = Magpie::with(Format::Chat, traits, Options::default())
            .await
            .counting_readings();
        magpie.set("MAGPIE_LOCAL_WAIT", 600);
        magpie.restart().await;

        magpie
            .owner()
            .shares(words, "a.png", &printed("Wrenfield Hardware"))
            .await;

        assert_eq!(
            magpie.readings().len(),
            usize::from(is_read),
            "{vision} {words:?}"
        );
        assert_eq!(
            magpie.model.last_request().text.contains("Wrenfield"),
            is_read
        );
    }
}

#[tokio::test]
async fn doctor_says_when_she_does_not_read_the_locales_language() {
    let mut magpie = Magpie::new().await.counting_readings().with_ocr_model();
    magpie.set("MAGPIE_OCR_LANGUAGES", "eng");
    for (locale, advice) in [
        ("en_GB.UTF-8", "OCR ok"),
        ("C.UTF-8", "OCR ok"),
        ("zh_TW.UTF-8", "OCR ok"),
        ("ko_KR.UTF-8", "MAGPIE_OCR_LANGUAGES=eng+kor"),
    ] {
        magpie.set("LANG", locale);
        let report = magpie.upkeep().await;

        assert_holds!(report, advice);
        assert_eq!(report.contains("OCR warn"), advice != "OCR ok", "{locale}");
    }
}

#[tokio::test]
async fn a_format_3_folder_is_searchable_while_it_is_read_again() {
    let wait = "touch started; while [ -e hold ]; do sleep 0.1; done";
    let mut magpie = with_fixture(3).await.with_tesseract(wait);
    let hold = magpie.write("hold", "");
    magpie.restart().await;
    magpie.until(|| magpie.path("started").exists()).await;

    let found = magpie
        .owner()
        .expecting("a green kite")
        .runs("recall", [("query", "skylark".into())])
        .await;

    assert_eq!(found.attachments.len(), 1);
    let old = "pictures WHERE reader = 'tesseract:eng'";
    assert_eq!(magpie.count(old), 1);
    fs::remove_file(hold).unwrap();
    magpie.until(|| magpie.count(old) == 0).await;
    assert_eq!(magpie.recalled("skylark").await, ["a green kite"]);

    let mut magpie = magpie.with_ocr_model();
    magpie.restart().await;
    let by_tesseract = "pictures WHERE reader NOT LIKE 'pp-ocr%'";
    magpie.until(|| magpie.count(by_tesseract) == 0).await;
    assert_eq!(magpie.recalled("skylark").await, ["a green kite"]);
}
