//! Reading a change: its files and diffs, its parts, the marks on viewed files, and text that is not saved yet.

mod analysis;
mod drafts;
mod files;
mod line_history;
mod moved_code;
mod parts;
mod rewritten_code;
pub(super) mod typing;
mod viewed;

pub use self::analysis::{FileAnalysis, analyse};
pub use self::drafts::{Unsaved, pin_in, place_now, store_draft, unsaved};
pub use self::files::{FileReader, ListedFile};
pub use self::line_history::last_commit_of;
pub(super) use self::parts::COMMIT_LIMIT;
pub use self::parts::{ChangePart, anchors_in, commits, own_part, parts};
pub use self::typing::Typing;
pub use self::viewed::{ViewedFiles, set_viewed, viewed};
pub use crate::git::locator::CommitRange;
