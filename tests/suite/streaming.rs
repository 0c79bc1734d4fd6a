//! A long answer arrives whole, at a cost that grows only with its length.

use crate::harness::{Magpie, binary};

/// Counted in bytes allocated, which a busy machine does not change.
async fn bytes_allocated_for(magpie: &Magpie, answer: &str) -> u64 {
    magpie.model.says(answer);
    let mut counted = magpie.command("memusage");
    let ran = counted
        .arg(binary())
        .args(["ask", "go on"])
        .output()
        .await
        .unwrap();
    assert!(ran.stdout.starts_with(answer.trim().as_bytes()));
    let report = String::from_utf8(ran.stderr).unwrap();
    let total = report.split("heap total: ").nth(1).unwrap();
    total.split(',').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn an_answer_ten_times_as_long_is_copied_about_ten_times_as_much() {
    let magpie = Magpie::new().await;
    magpie.json(&["settings", "set", "history-days", "0"]).await;
    let words = |kilobytes: usize| "Some more words here".repeat(50 * kilobytes);

    let short = bytes_allocated_for(&magpie, &words(10)).await;
    let long = bytes_allocated_for(&magpie, &words(100)).await;

    assert!(long < 15 * short, "{short} and {long} bytes");
}
