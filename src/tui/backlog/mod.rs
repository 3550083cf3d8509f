//! The backlog screen: the changes that wait for a review, the most urgent first.

mod draw;
mod preview;
mod result_text;
mod screen;
mod table;
mod verification;

pub use self::screen::BacklogScreen;
