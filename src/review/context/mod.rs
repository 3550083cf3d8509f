//! Finds the unchanged code that a change uses or affects, within a budget of bytes.
//!
//! Code is related by the names in it. `name_changes` notes what the change does to each name on a changed line.
//! `ranking` scores every other line by the names on it. `finder` then picks the best lines, and `budget` turns each
//! into an excerpt of the definition around it.

mod budget;
mod definitions;
mod excerpt;
mod finder;
mod name_changes;
mod ranking;
mod requests;

pub use self::definitions::definitions_in_line;
pub use self::excerpt::{Excerpt, RelatedCode};
pub use self::finder::{ContextFinder, ContextRoom};
pub use self::requests::{definitions_named, users_of};
