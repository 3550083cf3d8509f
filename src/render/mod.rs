//! The text that Tribunal posts: reviews, issues and the sticky comment. Nothing here does I/O.

pub mod decisions;
pub mod defuse;
mod evidence;
pub mod finding;
pub mod issue;
pub mod review;
pub mod sticky;
