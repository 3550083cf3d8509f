//! Linters' and compilers' own output: their JSON, their text, and Checkstyle's XML.

pub(super) mod cargo;
pub(super) mod checkstyle;
mod complaint;
pub(super) mod json;
pub(super) mod notebooks;
#[cfg(test)]
mod properties;
pub(super) mod severity;
pub(super) mod text;

pub use self::complaint::UNNAMED_LINTER;
