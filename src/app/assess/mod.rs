//! Whether verification is worth running on a repository, and why.

mod assessment;
mod follow_ups;
mod survey;

pub use self::assessment::{Assessment, assess};
