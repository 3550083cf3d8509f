//! JavaScript and TypeScript: a package's own `test` script, with a report from whichever runner it starts.

mod borrowed_modules;
mod install;
mod linters;
mod manager;
mod package;
mod probing;
mod project;
mod results;
mod run;
mod test_source;
mod tracking;
mod types;

pub use self::project::Node;
