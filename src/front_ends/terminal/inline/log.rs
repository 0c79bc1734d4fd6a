//! Takes the log off stderr while the chat is drawn, so that its lines can go above the prompt.

use std::io::{self, Write};

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tracing::{Dispatch, dispatcher, subscriber::DefaultGuard};
use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt};

/// Holds for the async thread until the guard is dropped, at the level that was already set.
pub fn divert() -> (DefaultGuard, UnboundedReceiver<String>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let usual = dispatcher::get_default(Dispatch::clone);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(move || Diverted(sender.clone()))
        .with_target(false)
        .without_time();
    let subscriber = tracing_subscriber::registry()
        .with(lines)
        .with(filter_fn(move |entry| usual.enabled(entry)));
    (tracing::subscriber::set_default(subscriber), receiver)
}

struct Diverted(UnboundedSender<String>);

impl Write for Diverted {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(entry).trim().to_owned();
        self.0.send(text).map_err(io::Error::other)?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
