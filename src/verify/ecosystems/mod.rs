//! The ecosystems. Each is one folder, and owns its detection, its install step, its runners and their reports.

mod build_times;
mod cmake;
pub mod command;
mod first_error;
mod go;
mod jvm;
mod list;
mod node;
mod optional_code;
mod ownership;
mod plain_calls;
#[cfg(test)]
mod properties;
mod python;
mod ruby;
mod rust;
pub mod shell;

pub use self::list::ALL;
