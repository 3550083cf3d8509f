//! Syntax colours, found on a thread of their own. The results are style roles and not colours, so a change of theme
//! costs nothing.
//!
//! A line is first coloured by parsing from a nearby definition. That *guess* is quick and nearly always right. Once
//! the user pauses, the line is coloured again by parsing from the top of its file, which is *exact*.

mod code;
mod markdown;
mod request;
mod start_line;
mod worker;

pub use self::request::{ColourRequest, ColouredLines, LineRoles};
pub use self::worker::serve;
