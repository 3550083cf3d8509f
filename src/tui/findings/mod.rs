//! The findings pane: the list of findings, and the selected one in detail.

mod detail;
mod draw;
mod index;
mod pane;

pub use self::detail::FindingDetail;
pub use self::draw::{state_mark, summary_row};
pub use self::index::{FindingIndex, LineNumbers};
pub use self::pane::{FindingsPane, Loading};
