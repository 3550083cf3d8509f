//! Reads the Markdown and HTML that bots write. Their markup is often invalid, so no strict parser is used.

mod cleaning;
mod comment;
mod labels;
mod places;
mod structure;

pub use self::cleaning::{plain_title, readable, without_suggestion};
pub use self::comment::{badge_severity, plain_finding, reason_for_no_review, titled};
pub use self::places::{anchor_from, permalinks};
pub use self::structure::{Details, details_in, entries, unquoted};
