//! Adding probes and mutants to source code, in every language that has them.
//!
//! A *probe* is a call that reports that its place in the code was reached. A *mutant* is a small edit. It is put in
//! beside the original code, behind a switch, so that one build serves all of a file's mutants. Both only insert text,
//! and so they work through any compiler or bundler that the project uses.

mod dialect;
mod insertion;
mod mutations;
mod sites;

pub use self::dialect::Dialect;
pub use self::insertion::{Insertion, insert};
pub use self::mutations::{Mutation, mutations};
pub use self::sites::{Site, SiteMap};
