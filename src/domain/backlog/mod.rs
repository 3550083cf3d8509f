//! The backlog's rows, and what each row's runs show.

mod result;
mod row;
mod row_results;

pub use self::result::{RowResult, RowStatus, tally};
pub use self::row::{BacklogRow, Mergeable, Need, PREVIEW_LENGTH, Undecided, sort};
pub use self::row_results::RowResults;
