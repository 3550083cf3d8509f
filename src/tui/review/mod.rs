//! The review screen: the diff, the findings and the runs of one change. Selecting in one pane moves the others.

mod draw;
mod first_screen;
mod layout;
mod navigation;
mod screen;
mod status;

pub use self::first_screen::FirstScreen;
pub use self::layout::Pane;
pub use self::screen::ReviewScreen;
