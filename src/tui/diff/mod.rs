//! The diff pane: every file of a change in one scroll.
//!
//! A position is a file and a row within it, so nothing needs to know the length of the whole diff. Files are read
//! as they come near the screen, and forgotten when they are far from it.

mod comments;
mod draw;
mod draw_code;
mod file;
mod folding;
mod geometry;
mod loading;
mod navigation;
mod packages;
mod row_builder;
mod rows;
mod search;
pub mod tree;
mod view;
mod words;
mod wrapping;

pub use self::comments::{CommentSource, InlineComment};
pub use self::draw::DiffPainter;
pub use self::file::DiffFile;
pub use self::loading::FileRequest;
pub use self::rows::DiffRow;
pub use self::search::Search;
pub use self::view::{DiffSource, DiffView};
