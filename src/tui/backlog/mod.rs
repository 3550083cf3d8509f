//! The backlog screen: the changes that wait for a review, the most urgent first.

mod draw;
mod screen;
mod table;

pub use self::screen::BacklogScreen;
