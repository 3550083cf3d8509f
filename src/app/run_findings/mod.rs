//! The findings that runs raise.

mod observations;
mod results;

pub use self::observations::difference_of;
pub(super) use self::observations::restate_missed_lines;
pub(super) use self::results::{
    findings_of, restate_from_newest_run, source_and_key, without_known_failures,
};
