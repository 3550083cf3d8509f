//! From reports to a verdict. Nothing here does I/O or reads a failure's text to decide anything.
//!
//! Unknown, failed or skipped never reads as passed.

mod cases;
mod compare;
mod conclude;
mod excerpt;
mod proof;
mod renamed;
mod repeat;
mod reverted;

pub use self::cases::{FailureCounts, function_key};
pub use self::compare::{Compared, compare, compare_with_deleted_files, has_new_failure};
pub use self::conclude::conclude;
pub use self::excerpt::{deciding_lines, excerpt};
pub use self::proof::{Control, ProofVerdict, judge_proof};
pub use self::repeat::merge_attempts;
pub use self::reverted::judge_reverted;
