//! The SQLite store that every console and command shares.

mod appended;
mod connection;
mod encoding;
mod outcomes;
mod slots;

pub use self::appended::Appended;
pub use self::connection::{NOTIFY_FILE, Store};
pub use self::outcomes::DecisionTally;
pub use self::slots::{Slot, Stored};
