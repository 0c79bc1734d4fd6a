//! The office library skips a sheet, slide or chapter that it cannot read, and says so only in its log.

use std::cell::RefCell;

use log::{LevelFilter, Log, Metadata, Record};

use crate::base::text::{one_line, shorten};

const MOST_WARNINGS: usize = 10;

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// What `read` gives, and the library's first warnings while it ran.
pub fn during<T>(read: impl FnOnce() -> T) -> (T, Vec<String>) {
    if log::set_logger(&Collector).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
    WARNINGS.take();
    (read(), WARNINGS.take())
}

struct Collector;

impl Log for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("anydoc")
    }

    fn log(&self, record: &Record<'_>) {
        WARNINGS.with_borrow_mut(|warnings| {
            if self.enabled(record.metadata()) && warnings.len() < MOST_WARNINGS {
                warnings.push(shorten(&one_line(&record.args().to_string()), 100));
            }
        });
    }

    fn flush(&self) {}
}
