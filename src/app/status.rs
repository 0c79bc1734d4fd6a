//! What an owner checks now and then: the model, the spending, the queues, the library and the uptime.

use std::{fmt, path::Path};

use serde::Serialize;
use walkdir::WalkDir;

use super::services::Services;
use crate::{
    base::{
        access::OwnerInPrivate,
        blocking::blocking,
        jobs::QueueState,
        store::{self, folder::presence::FrontEnd},
        text::{counted, one_line},
    },
    engines::model::{Model, Pricing},
    people::spending::{self, Totals},
    sight::keepsakes::Pass,
};

#[derive(Serialize)]
pub struct Status {
    version: &'static str,
    /// `None` if no model is set up.
    model: Option<ModelStatus>,
    daily_spend: f64,
    today: Totals,
    month: Totals,
    /// The part of this month's input tokens that came from the provider's cache.
    cache_share: Option<f64>,
    queues: Vec<Queue>,
    library: LibrarySize,
    /// `None` while the bot is not running.
    uptime_seconds: Option<u64>,
}

#[derive(Serialize)]
pub struct ModelStatus {
    name: String,
    host: String,
    /// `None` if the server does not say.
    context_tokens: Option<u32>,
    vision: bool,
    tools: bool,
    price: String,
}

#[derive(Serialize)]
struct Queue {
    name: &'static str,
    #[serde(flatten)]
    state: QueueState,
}

#[derive(Serialize)]
struct LibrarySize {
    pictures: usize,
    bytes: u64,
}

impl Status {
    pub async fn gather(services: &Services, owner: OwnerInPrivate) -> store::Result<Self> {
        let (memory, keepsakes) = (&services.memory, &services.keepsakes);
        let daily_spend = services.settings().await?.daily_spend;
        let [today, month] = services.store.read(spending::totals).await?;
        let queues = [
            ("write-back", memory.write_back_queue(owner).await?),
            ("OCR", keepsakes.queue(owner, Pass::Text).await?),
            ("pictures", keepsakes.queue(owner, Pass::Looks).await?),
            ("facts", memory.embedding_queue(owner).await?),
        ];
        let model = match services.model() {
            Ok(model) => Some(ModelStatus::of(&model).await),
            Err(_) => None,
        };
        let folder = keepsakes.folder().to_owned();
        let started = FrontEnd::Discord.started_at(&services.data_folder);
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            model,
            daily_spend,
            cache_share: (month.input_tokens > 0)
                .then(|| month.cached_tokens as f64 / month.input_tokens as f64),
            today,
            month,
            queues: queues.map(|(name, state)| Queue { name, state }).into(),
            library: blocking(move || LibrarySize::of(&folder)).await,
            uptime_seconds: started.map(|at| at.elapsed().unwrap_or_default().as_secs()),
        })
    }

    /// Each line's title and text.
    pub fn lines(&self) -> [(&'static str, String); 7] {
        let model = self.model.as_ref().map(ToString::to_string);
        let limit = format!(" of ${:.2}", self.daily_spend);
        let cache = self.cache_share.map(|share| {
            let (percent, tokens) = (share * 100.0, self.month.input_tokens);
            format!("{percent:.0}% of this month's {tokens} input tokens")
        });
        let LibrarySize { pictures, bytes } = self.library;
        let (pictures, megabytes) = (counted(pictures, "picture"), bytes as f64 / 1e6);
        let uptime = self
            .uptime_seconds
            .map_or("the bot is not running".to_owned(), span);
        [
            (
                "Model",
                model.unwrap_or("none; run `magpie setup`".to_owned()),
            ),
            ("Today", spent(&self.today, &limit)),
            ("This month", spent(&self.month, "")),
            (
                "Cached",
                cache.unwrap_or("nothing was sent this month".to_owned()),
            ),
            ("Queues", self.queues_in_words()),
            ("Library", format!("{pictures}, {megabytes:.1} MB")),
            ("Uptime", format!("{uptime}; version {}", self.version)),
        ]
    }

    fn queues_in_words(&self) -> String {
        let busy = self.queues.iter().filter(|queue| queue.state.depth > 0);
        let busy = Vec::from_iter(busy.map(|Queue { name, state }| match state.failed {
            0 => format!("{name} {} waiting", state.depth),
            failed => format!("{name} {} waiting, of which {failed} failed", state.depth),
        }));
        match self.queues.iter().any(|queue| queue.state.failed > 0) {
            _ if busy.is_empty() => "nothing waits".to_owned(),
            true => busy.join("; ") + "; `magpie doctor` names the cause and tries them again",
            false => busy.join("; "),
        }
    }
}

impl ModelStatus {
    pub async fn of(model: &Model) -> Self {
        let abilities = model.capabilities().await;
        Self {
            name: one_line(model.name()),
            host: model.host(),
            context_tokens: Some(abilities.context_tokens).filter(|_| abilities.context_is_known),
            vision: abilities.vision,
            tools: abilities.tools,
            price: match model.pricing() {
                Pricing::Free => "free".to_owned(),
                Pricing::Known(price) => price.to_string(),
                Pricing::Reported => "priced as its server reports".to_owned(),
                Pricing::Unknown(price) => format!("no known price, so it counts at {price}"),
            },
        }
    }
}

impl fmt::Display for ModelStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}; {}", self.name, self.host, self.price)?;
        let context = self
            .context_tokens
            .map(|it| format!("a context of {it} tokens"));
        let blind = (!self.vision).then(|| "it reads no pictures".to_owned());
        let toolless = (!self.tools).then(|| "it calls no tools".to_owned());
        let mut facts = [context, blind, toolless].into_iter().flatten();
        facts.try_for_each(|fact| write!(f, "; {fact}"))
    }
}

impl LibrarySize {
    fn of(folder: &Path) -> Self {
        let files = WalkDir::new(folder).into_iter().flatten();
        let files = files.filter_map(|file| file.metadata().ok().filter(|it| it.is_file()));
        let (pictures, bytes) = files.fold((0, 0), |(count, sum), it| (count + 1, sum + it.len()));
        Self { pictures, bytes }
    }
}

fn spent(totals: &Totals, limit: &str) -> String {
    let amounts = totals.by_purpose.iter();
    let amounts = amounts.filter_map(|(purpose, it)| Some((purpose, it.as_f64()?)));
    let parts = Vec::from_iter(amounts.map(|(purpose, it)| format!("{purpose} {}", dollars(it))));
    match totals.dollars > 0.0 {
        true => format!("{}{limit} ({})", dollars(totals.dollars), parts.join(", ")),
        false => format!("$0{limit}"),
    }
}

fn dollars(amount: f64) -> String {
    match amount {
        ..0.00005 => "$0".to_owned(),
        ..0.01 => format!("${amount:.4}"),
        _ => format!("${amount:.2}"),
    }
}

fn span(seconds: u64) -> String {
    match seconds as usize / 60 {
        0 => "under a minute".to_owned(),
        minutes @ ..120 => counted(minutes, "minute"),
        minutes @ ..2880 => counted(minutes / 60, "hour"),
        minutes => counted(minutes / 1440, "day"),
    }
}
