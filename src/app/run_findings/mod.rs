//! The findings that runs raise.

mod observations;
mod results;

pub use self::observations::difference_of;
pub(super) use self::results::{
    findings_of, is_covered_by_known_finding, restate_from_current_run, source_and_key,
};
