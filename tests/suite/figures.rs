//! Figures in listed pictures: read truly, marked when in doubt, and checked without being posted.

use serde_json::json;

use super::reading::drawn;
use crate::{
    assert_holds,
    harness::{Magpie, pictures::photo},
};

/// Small, faint and smudged print, as a till's is after a month in a pocket.
fn worn_receipt(total: &str) -> Vec<u8> {
    let wear =
        "-pointsize 13 -fill gray45 TEXT -bordercolor white -border 20 -blur 0x0.7 -rotate 2";
    drawn(&format!("Total        {total}"), wear)
}

#[tokio::test]
async fn the_totals_of_twelve_worn_receipts_are_listed_truly() {
    let magpie = Magpie::new().await.with_ocr_model();
    let totals = "54.50 60.30 33.90 80.90 30.90 327.00 112.45 26.60 86.00 8.20 189.75 593.10";
    for (number, total) in totals.split(' ').enumerate() {
        magpie.write(&format!("in/{number}.png"), worn_receipt(total));
    }
    magpie.json(&["import", "in"]).await;
    let model = magpie.model.calls("list_pictures", json!({}));
    model.then_says("You spent 1,603.20.");

    let answer = magpie.json(&["ask", "how much did I spend?"]).await;

    for total in totals.split(' ') {
        assert_holds!(magpie.model.last_tool_result(), &format!("Total {total}"));
    }
    assert_holds!(
        answer["caveat"],
        "Figures from 12 pictures: 12 read by machine, 0 by the model."
    );
}

#[tokio::test]
async fn a_doubted_figure_is_marked_and_the_model_checks_it_without_posting_it() {
    let mut magpie = Magpie::new().await.with_ocr_model();
    let clean = "-pointsize 20 TEXT -bordercolor white -border 20";
    let blotted = format!("{clean} ( -clone 0 -crop 14x30+84+18 -blur 0x4 ) -flatten");
    magpie.keep(&drawn("Total 12.50", clean), "bakery").await;
    magpie
        .keep(&drawn("Total 486.30", &blotted), "garage")
        .await;
    magpie.set("MAGPIE_LOCAL_MODELS", "off");
    magpie.keep(&photo(1), "a kite").await;
    let magpie = magpie.serving().await;
    let model = magpie.model.calls("list_pictures", json!({}));
    model.calls("show_picture", json!({ "picture": "2", "check": true }));
    model.then_says("You spent 498.80.");

    let answer = magpie.owner().says("how much did I spend?").await;

    let request = magpie.model.last_request();
    let list = &request.tool_results[0];
    let row = |about| list.lines().find(|row| row.contains(about)).unwrap();
    assert_holds!(row("garage"), "(?)");
    assert!(!row("bakery").contains("(?)"), "{list}");
    assert_holds!(list, "check=true");
    assert_eq!((request.pictures.len(), answer.attachments.len()), (1, 0));
    assert_holds!(
        answer.content,
        "Figures from 2 pictures: 1 read by machine, 1 by the model."
    );

    magpie.model.says("The bakery was 12.50.");
    let answer = magpie.owner().says("and the bakery alone?").await;
    assert_holds!(answer.content, "read by machine");

    let year = &jiff::Timestamp::now().to_string()[..4];
    for (said, has_line) in [
        (format!("You have 3 pictures, all from {year}."), false),
        ("About 86 euros.".to_owned(), true),
    ] {
        let model = magpie.model.calls("list_pictures", json!({}));
        model.then_says(&said);
        let answer = magpie.owner().says("what do I have?").await;
        assert_eq!(answer.content.contains("Figures"), has_line, "{said}");
    }

    let table = json!({ "name": "a", "rows": [["bakery", "12.50"]] });
    magpie.model.calls("send_file", table).then_says("Here.");
    let answer = magpie.owner().says("as a spreadsheet").await;
    assert_holds!(answer.content, "read by machine");
    assert_holds!(magpie.model.last_request().text, "(?) follows a figure");

    let model = magpie.model.calls("list_pictures", json!({}));
    model.then_says("Three.");
    magpie.owner().says("how many do I have?").await;
    magpie.model.says("In 1989.");
    let answer = magpie.owner().says("when did the Wall fall?").await;
    assert!(!answer.content.contains("Figures"), "{}", answer.content);
    magpie.assert_nothing_was_rejected();
}
