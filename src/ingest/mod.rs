//! Imports findings from other tools.
//!
//! [`read`] recognises the format of a file and parses it, and [`bots`] reads the comments of review bots. Both give
//! an [`ImportBatch`]. [`admit`] then checks a batch against the repository, and turns it into claims.

pub mod admit;
mod batch;
pub mod bots;
mod codex;
mod document;
mod fields;
mod file;
mod format;
mod linters;
mod merging;
mod message;
mod native;
mod paths;
mod placing;
mod prxref;
mod quoted_code;
mod rdjson;
mod repeats;
mod replacement;
mod sarif;
mod sarif_schema;

pub use self::batch::{ImportBatch, IncomingFinding};
pub use self::file::{FILE_LIMIT, read, read_output_of};
pub use self::linters::UNNAMED_LINTER;
pub use self::message::title_and_body;
