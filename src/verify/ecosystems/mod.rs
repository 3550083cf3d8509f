//! The ecosystems. Each is one folder, and owns its detection, its install step, its runners and their reports.

pub mod command;
mod go;
mod list;
mod node;
mod optional_code;
mod python;
mod rust;

pub use self::list::ALL;
