//! A spinner for long work. It shows only on a terminal, so a pipe stays plain.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub fn spinner(message: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    spinner.set_message(crate::domain::text::visible_line(message));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

/// Runs `work`, behind a spinner if it may be slow.
pub fn while_waiting<T>(may_be_slow: bool, message: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = may_be_slow.then(|| spinner(message));
    work()
}
