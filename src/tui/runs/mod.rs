//! The runs pane: what has been run, what is running, and its log.

mod draw;
mod job;
mod observations;
mod pane;
mod report;

pub use self::job::RunJob;
pub use self::observations::{difference_lines, mutant_lines, where_to_look};
pub use self::pane::{ProgressBatch, RunsPane};
pub use self::report::{full_report, headline};
