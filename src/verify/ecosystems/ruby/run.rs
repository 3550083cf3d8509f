//! What running RSpec and running minitest have in common.

use super::detect::gemfile;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::formats::events::{ADAPTERS_FOLDER, install_adapters};
use crate::verify::step::Step;

pub const MINITEST_ADAPTER: &str = "run_minitest.rb";
const ADAPTERS: &[(&str, &str)] = &[
    ("loaded_files.rb", include_str!("adapters/loaded_files.rb")),
    (MINITEST_ADAPTER, include_str!("adapters/run_minitest.rb")),
];

/// Starts a `ruby` command that has the project's gems and records the files that it loads.
pub fn ruby_step(context: &RunContext<'_>, root: &str) -> Result<Step> {
    let workspace = context.workspace();
    install_adapters(workspace, ADAPTERS)?;
    let mut options = "-rloaded_files".to_owned();
    if gemfile(context.files(), root).is_some() {
        options += " -rbundler/setup";
    }
    Ok(Step::new(root, ["ruby"])
        .env("RUBYLIB", workspace.sandbox_path(ADAPTERS_FOLDER))
        .env("RUBYOPT", options))
}

/// `command` as the maintainer would type it.
pub fn typed_command(context: &RunContext<'_>, root: &str, command: &str) -> String {
    if gemfile(context.files(), root).is_some() {
        format!("bundle exec {command}")
    } else {
        command.into()
    }
}
