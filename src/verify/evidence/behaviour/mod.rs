//! Calls that give one result on the base and another on the head.
//!
//! The tests' calls into the project are recorded as [scripts](script). Their literals are varied, and both sides make
//! the same calls. Whatever differs is grouped by cause, shrunk, tried again, and ranked.

mod causes;
mod conclusion;
mod recording;
mod refine;
mod replay;
mod script;
mod search;
mod seeds;
mod shrink;
mod vary;
mod vocabulary;

pub use self::conclusion::find_differences;
pub use self::seeds::product_files;
