//! Ruby: RSpec and minitest, under Bundler where the project has a Gemfile.

mod detect;
mod failure;
mod install;
mod minitest;
mod project;
mod rspec;
mod run;

pub use self::project::Ruby;
