//! A spinner for long work. It shows only on a terminal, so a pipe stays plain.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::domain::text::visible_line;

const FRAME_TIME: Duration = Duration::from_millis(100);

pub fn spinner(message: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
        .expect("the template is valid");
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    spinner.set_message(visible_line(message));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(FRAME_TIME);
    }
    spinner
}

/// Runs `work`, and shows a spinner meanwhile if it may be slow.
pub fn while_waiting<T>(may_be_slow: bool, message: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = may_be_slow.then(|| spinner(message));
    work()
}
