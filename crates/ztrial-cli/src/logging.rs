//! `ZTRIAL_LOG`: shows what ztrial's own crates log.

use std::time::Instant;

use log::{LevelFilter, Log, Metadata, Record};

use crate::terminal;

struct Logger {
    started: Instant,
}

/// Does nothing unless the variable is set, or if the program that calls this has a logger.
pub(crate) fn start() {
    let value = std::env::var("ZTRIAL_LOG").unwrap_or_default();
    if value.trim().is_empty() {
        return;
    }
    let Ok(level) = value.trim().parse::<LevelFilter>() else {
        terminal::warning(&format!("ZTRIAL_LOG is `{value}`; it takes a level, such as `debug`"));
        return;
    };
    if log::set_boxed_logger(Box::new(Logger { started: Instant::now() })).is_ok() {
        log::set_max_level(level);
    }
}

impl Log for Logger {
    /// Other people's crates may log a user's secrets.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("ztrial")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let level = record.level().as_str().to_lowercase();
            let seconds = self.started.elapsed().as_secs_f64();
            terminal::log(&format!("{level}: [{seconds:.3}s] {}", record.args()));
        }
    }

    fn flush(&self) {}
}
