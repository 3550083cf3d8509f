//! The backlog: the changes that wait for a review. It can be listed, and verified as a whole.

mod branches;
mod listing;
mod preview;
mod results;
mod verifying;

pub use self::listing::{
    Backlog, BacklogQuery, cached_backlog, cached_backlog_with_results, prefetch, refresh_backlog,
};
pub use self::preview::{RowPreview, preview};
pub use self::results::current_results;
pub use self::verifying::{BacklogEvent, VerifiedRow, verify_backlog};
