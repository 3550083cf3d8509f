//! Reading a repository with git2, and fetching and pushing with the `git` program.
//!
//! Nothing here touches the work tree, the index or a branch. Tribunal's refs live under `refs/tribunal/`.

mod bulk_reader;
mod content;
mod credential;
mod diff_notes;
pub mod folding;
mod history;
mod ids;
pub mod jj;
pub mod locator;
mod merging;
mod patch_text;
mod program;
mod remote;
mod repo;
mod snapshot;
mod trees;
pub mod trust;
mod writing;

pub use self::content::diff_texts;
pub use self::credential::Credential;
pub use self::patch_text::hunk_headers;
pub use self::program::git;
pub use self::repo::{Repo, trust_stored_objects};
pub use self::writing::FileEdits;
