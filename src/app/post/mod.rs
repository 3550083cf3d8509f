//! Posting a verdict, in three steps.
//!
//! 1. [`gather()`] reads everything that the post depends on into a [`PostContext`].
//! 2. [`PostPlan::new`] turns that and the maintainer's [`Draft`] into the exact writes. It does no I/O.
//! 3. [`post`] gathers and plans once more under a lock, and sends each write at most once.

mod context;
mod draft;
mod gather;
pub(super) mod journal;
mod overlap;
mod pending;
mod plan;
mod send;
mod supersession;
mod wording;
mod write;

pub use self::context::{PostCheck, PostContext};
pub use self::draft::{Draft, PostOption, draft, keep_draft};
pub use self::gather::gather;
pub(super) use self::gather::require_seen_head;
pub use self::journal::{Receipt, WriteKind};
pub use self::plan::PostPlan;
pub use self::send::{Posted, post, post_without_preview, send};
pub use self::write::ForgeWrite;
