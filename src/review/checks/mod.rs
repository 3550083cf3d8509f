//! Checks that need no model. Each one prefers to miss a case over raising a false alarm.

mod leftovers;
mod removed;
mod rule;
mod run;
mod test_code;
mod toggles;
mod weakened_tests;

pub use self::rule::{FINDINGS_PER_CHECK, SOURCE};
pub use self::run::run;
