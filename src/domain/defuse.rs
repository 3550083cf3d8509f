//! The old path of [`crate::render::defuse`].

pub use crate::render::defuse::{BREAK, fenced, foreign, own, plain};
