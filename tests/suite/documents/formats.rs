//! Office files, zips, legacy encodings, and PDF pages whose text cannot be trusted.

use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use serde_json::json;

use super::{MIB, packed, pdfs, read};
use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
};

/// What the model is given of a file whose name says nothing.
async fn given(magpie: &Magpie, file: &[u8]) -> String {
    magpie.write("a.bin", file);
    assert!(
        magpie
            .run(&["chat"], "/reset\n/attach a.bin\nread it\n")
            .await
            .succeeded
    );
    magpie.model.last_request().text
}

#[tokio::test]
async fn each_office_format_is_read_with_its_words_as_they_were_typed() {
    let magpie = Magpie::new().await;
    let slide = "<drawing:page><drawing:frame><drawing:text-box><text:p>Next year</text:p>\
                 </drawing:text-box></drawing:frame></drawing:page>";
    let list = "<text:h>Plan</text:h><text:list><text:list-item><text:p>Zoë</text:p></text:list-item></text:list>";
    for (file, text) in [
        (packed::docx("Offer"), "Offer\nnet_sum\t12*3\n"),
        (packed::xlsx(), "Rent\t\t2024-03-15\t-1.5\n"),
        (packed::pptx(&["Last year"]), "Last year\n"),
        (packed::open_document("text", list), "# Plan\n- Zoë\n"),
        (packed::ods("x", 2, 2), "x\tx\nx\tx\n"),
        (packed::open_document("presentation", slide), "Next year\n"),
    ] {
        let given = given(&magpie, &file).await;
        assert_holds!(given, text, "left out");
        assert!(!given.contains("Not all of it"));
    }
}

#[tokio::test]
async fn slides_are_numbered_and_a_damaged_one_is_named() {
    let magpie = Magpie::new().await;
    let deck = packed::pptx(&["Intro", "", "<!broken", "Risks"]);
    assert_holds!(
        given(&magpie, &deck).await,
        "[Not all of it could be read",
        "slides/2.xml",
        "[Slide 1]\nIntro\n[Slide 2]\n[Slide 4]\nRisks\n"
    );
}

#[tokio::test]
async fn a_zip_gives_its_listing_and_its_text_and_names_what_was_not_read() {
    let magpie = Magpie::start().await;
    let zip = packed::zip(&[
        ("long.log", vec![b'a'; 10 * MIB + 1]),
        ("logs/app.log", b"disk full\r\n".to_vec()),
        ("old.txt", b"Le caf\xe9 est ferm\xe9.".to_vec()),
        ("bird.jpg", photo(1)),
        ("liar.txt", vec![b'a'; 9000]),
    ]);
    let zip = packed::declaring(5, zip);
    magpie.guest().shares("why?", "logs.zip", &zip).await;
    assert_holds!(
        magpie.model.last_request().text,
        "[A zip of 5 files]\nlong.log (10485761 bytes, not read: it would pass the limit",
        "logs/app.log (11 bytes)\n",
        "liar.txt (5 bytes, not read: it is damaged)",
        "not read: it is not text",
        "[File logs/app.log]\ndisk full\n",
        "[File old.txt]\nLe café est fermé."
    );
    let find = json!({ "name": "logs.zip", "find": "disk" });
    assert_holds!(read(&magpie, magpie.guest(), find).await, "Found 1 time");
}

#[tokio::test]
async fn what_expands_past_a_limit_is_refused_with_that_limit() {
    let magpie = Magpie::new().await;
    for (file, cause) in [
        (
            packed::declaring(201 << 20, packed::zip(&[("a", "a")])),
            "over the limit of 200 MiB",
        ),
        (
            packed::declaring(33 << 20, packed::xlsx()),
            "over the limit of 32 MiB",
        ),
        (
            packed::ods(&"x".repeat(100_000), 1000, 1_000_000),
            "past the limit on cells",
        ),
        (packed::docx("Offer")[..100].to_vec(), "cut short"),
    ] {
        magpie.write("a.bin", file);
        assert_holds!(magpie.error(&["ask", "--file", "a.bin"]).await, cause);
    }
    assert!(magpie.model.requests().is_empty());
}

#[tokio::test]
async fn text_in_a_legacy_encoding_is_read_and_the_guess_is_named() {
    let magpie = Magpie::new().await;
    let one_degree = "all is well\n".repeat(201) + "It is 21°C";
    for (encoding, text) in [
        (
            WINDOWS_1252,
            "Name;Preis\nMüller;12,50 €\nCafé Größe;3,00 €",
        ),
        (WINDOWS_1252, &one_degree),
        (SHIFT_JIS, "12:00 エラー: ファイルが見つかりません"),
        (WINDOWS_1251, "Ошибка: файл не найден"),
    ] {
        let guess = format!("guessed to be {}", encoding.name());
        assert_holds!(given(&magpie, &encoding.encode(text).0).await, text, &guess);
    }
}

#[tokio::test]
async fn a_log_is_read_past_the_zero_bytes_that_a_crash_left() {
    let magpie = Magpie::new().await;
    let text = given(&magpie, b"saving\n\0\0\0started").await;
    assert_holds!(text, "saving\nstarted\n[Its zero bytes were left out.]");
}

#[tokio::test]
async fn a_broken_character_spoils_no_other_in_a_utf8_log() {
    let magpie = Magpie::new().await;
    for (log, text) in [
        (&b"Z\xc3\xbcrich \xe6\x97"[..], "Zürich \u{fffd}\n"),
        (b"\xc3\xa4 \xff\0 \xc3\xb6\xc3\xbc", "ä \u{fffd} öü\n"),
    ] {
        assert_holds!(given(&magpie, log).await, text, "not UTF-8");
    }
}

#[tokio::test]
async fn a_right_to_left_page_is_put_in_reading_order_and_shown() {
    let magpie = Magpie::new().await;
    // From the left, as they are drawn. The second line's words are drawn from the right.
    let hebrew = pdfs::glyphs("חקל 12.50 םולש");
    let arabic = format!(
        "BT /U 12 Tf 60 50 Td <{}> Tj -40 0 Td <{}> Tj ET",
        pdfs::codes("م\u{fefc}س"),
        pdfs::codes("42")
    );
    let text = given(&magpie, &pdfs::of(&[format!("{hebrew} {arabic}")])).await;
    assert_holds!(
        text,
        "[Page 1, written right to left",
        "שלום 12.50 לקח\nسلام 42"
    );
    assert_eq!(magpie.model.last_request().pictures.len(), 1);
}

#[tokio::test]
async fn a_sentence_in_a_picture_is_shown_and_a_logo_is_only_named() {
    let magpie = Magpie::new().await;
    let page = |width: u32| {
        let picture = pdfs::scan().replace("200 0 0 200", &format!("{width} 0 0 14"));
        format!("{} q {picture} Q", pdfs::line("Terms"))
    };
    let text = given(&magpie, &pdfs::of(&[page(20), page(150)])).await;
    assert_holds!(
        text,
        "[Page 1, with a picture whose words are not in this text]\nTerms",
        "reason in their headings: 2.",
        "a.bin, page 2"
    );
    assert_eq!(magpie.model.last_request().pictures.len(), 1);
}

#[tokio::test]
async fn a_page_without_its_font_is_read_but_never_drawn_blank_in_silence() {
    let magpie = Magpie::start().await;
    let page = format!("BT /J 12 Tf 20 100 Td <{}> Tj ET", pdfs::codes("請求書"));
    magpie
        .owner()
        .shares("what?", "a.pdf", &pdfs::of(&[page]))
        .await;
    assert_holds!(magpie.model.last_request().text, "[Page 1]\n請求書");

    read(
        &magpie,
        magpie.owner(),
        json!({ "name": "a.pdf", "part": 1 }),
    )
    .await;
    assert_holds!(magpie.model.last_request().text, "some letters are blank");

    let keep = json!({ "source": "a.pdf, page 1", "about": "the bill" });
    magpie.model.calls("remember_image", keep).then_says("So.");
    magpie.owner().says("keep page 1").await;
    assert_holds!(
        magpie.model.last_tool_result(),
        "does not hold the font of page 1"
    );
    assert_eq!(magpie.count("pictures"), 0);
}
