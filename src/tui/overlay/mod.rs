//! The boxes that open above a screen. They form a stack, and the top one takes every key.

mod composer;
mod composer_text;
mod editor;
mod frame;
pub mod menus;
mod pager;
mod palette_words;
mod picker;

pub use self::composer::{Composer, ComposerRequest, ComposerText};
pub use self::editor::{DraftPlace, Editor};
pub use self::pager::Pager;
pub use self::picker::{Picker, PickerItem};
