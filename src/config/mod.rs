//! Settings. The first of these wins: flags, the environment, the user's file, and the repository's file on the base
//! branch.

mod environment;
pub mod file;
mod patterns;
mod repository_names;
mod rules;
mod secrets;
mod user;

pub use self::environment::{Folders, variable};
pub use self::file::{TestScope, check_floor};
pub use self::patterns::PathPatterns;
pub use self::repository_names::RepositoryNames;
pub use self::rules::{REPOSITORY_FILE, Rules};
pub use self::secrets::redact;
pub use self::user::{Overrides, UserSettings};
