//! A faithful checkout of a commit: its line endings, submodules and LFS files, and a `.git` of its own.

mod git_command;
mod history;
mod lfs;
mod submodules;
mod tree;

pub use self::history::History;
pub use self::submodules::new_submodule_urls;
pub use self::tree::Checkout;
