//! Progress bars on stderr, for downloads and indexing. Without a terminal they draw nothing.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    app::services::Services,
    base::store,
    engines::inference::Inference,
    sight::keepsakes::{Pace, Pass},
};

const SURVEYS_AN_INDEXING: u32 = 50;

pub fn bar(title: &'static str, length: u64) -> ProgressBar {
    styled(title, length, "{pos}/{len}")
}

fn styled(title: &'static str, length: u64, count: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {count}, {{eta}} left"));
    let bar = ProgressBar::new(length).with_style(style.expect("a valid template"));
    bar.with_message(title)
        .with_finish(ProgressFinish::AndClear)
}

/// Announces and draws each model download, for as long as the program runs.
pub async fn show_downloads(inference: Inference) {
    let (mut progress, mut bar) = (inference.download_progress(), None);
    while progress.changed().await.is_ok() {
        let Some((done, all)) = *progress.borrow_and_update() else {
            bar = None;
            continue;
        };
        let bar = bar.get_or_insert_with(|| {
            tracing::info!(
                "downloading a local model, once ({} MB); MAGPIE_LOCAL_MODELS=off skips this",
                all / 1_000_000
            );
            styled("Downloading", all, "{bytes}/{total_bytes}")
        });
        bar.set_position(done);
    }
}

/// Indexes the `most` newest waiting pictures, and returns why any was not indexed. The
/// pictures are kept either way, and wait for the next chance.
pub async fn index(services: &Services, most: u32) -> Vec<String> {
    let unsurveyed = survey(services, most).await.err();
    let bar = bar("Indexing pictures", 0);
    let run = async |pass| {
        let waiting = services.keepsakes.pending(pass).await.unwrap_or_default();
        bar.inc_length(waiting.min(most).into());
        match services
            .keepsakes
            .index(pass, Pace::Full, most, || bar.inc(1))
            .await
        {
            Ok(run) => run.last_failure,
            Err(outage) => Some(outage.to_string()),
        }
    };
    // Each pass fills the cores that the other leaves idle.
    let (looks, text) = tokio::join!(run(Pass::Looks), run(Pass::Text));
    let mut causes = Vec::from_iter(
        looks
            .into_iter()
            .chain(text)
            .chain(unsurveyed.map(|it| it.to_string())),
    );
    causes.dedup();
    causes
}

/// Works out waiting pictures' dates and places, in about the time that indexing `most` would take.
pub async fn survey(services: &Services, most: u32) -> store::Result<()> {
    let most = most.saturating_mul(SURVEYS_AN_INDEXING);
    let waiting = services.keepsakes.count_unsurveyed().await?;
    let bar = bar("Finding dates and places", waiting.min(most).into());
    services.keepsakes.survey(most, || bar.inc(1)).await
}

pub async fn index_or_say_why(services: &Services, most: u32) {
    for cause in index(services, most).await {
        eprintln!("Kept, but not fully indexed, since {cause}.");
    }
}
