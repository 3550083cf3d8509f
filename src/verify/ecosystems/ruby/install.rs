//! Finding the user's Ruby, and installing a project's gems beside the user's own.

use std::path::{Path, PathBuf};

use super::detect::{RubyRunner, gemfile};
use crate::error::{Error, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::host::{host_command, output_of, required_program};
use crate::verify::step::Step;
use crate::verify::toolchain::Toolchain;
use crate::verify::workspace::BUILD;

const GET_RUBY: &str = "Install Ruby: `apt install ruby` or `brew install ruby`.";
/// Bundler comes with Ruby, but some systems leave out its `bundle` program.
const BUNDLE: [&str; 4] = [
    "ruby",
    "-e",
    "load Gem.activate_bin_path('bundler', 'bundle')",
    "--",
];

/// Returns the real `ruby`, since the one on `PATH` can be a version manager's wrapper.
pub fn add_ruby(toolchain: &mut Toolchain) -> Result<PathBuf> {
    let on_path = required_program("ruby", GET_RUBY)?;
    let output = output_of(host_command(on_path).args(["-e", "puts RbConfig.ruby, Gem.path"]))?;
    let lines: Vec<&str> = output.lines().collect();
    let Some((ruby, gem_folders)) = lines.split_first() else {
        return Err(Error::unfinished("ruby does not say where it is installed").hint(GET_RUBY));
    };
    let ruby = PathBuf::from(ruby);
    toolchain.add_program(&ruby);
    if let Some(prefix) = ruby.parent().and_then(Path::parent) {
        toolchain.add_prefix(prefix);
    }
    toolchain
        .readable
        .extend(gem_folders.iter().map(PathBuf::from));
    toolchain.set("GEM_PATH", gem_folders.join(":"));
    Ok(ruby)
}

/// New gems go into the workspace, so the user's own are never written to.
pub fn prepare_workspace(context: &mut RunContext<'_>) {
    let gems = context.workspace().sandbox_path(BUILD).join("gems");
    context.toolchain.set("GEM_HOME", gems);
}

pub fn install(context: &mut RunContext<'_>, root: &str, runners: &[RubyRunner]) -> Result<()> {
    add_ruby(&mut context.toolchain)?;
    prepare_workspace(context);
    if let Some(gemfile) = gemfile(context.files(), root) {
        let gemfile = context.workspace().sandbox_tree_path(&gemfile);
        context.toolchain.set("BUNDLE_GEMFILE", gemfile);
        return install_bundle(context, root);
    }
    for runner in runners {
        install_runner(context, root, *runner)?;
    }
    Ok(())
}

fn install_bundle(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    let install = Step::new(root, BUNDLE)
        .arg("install")
        .env("BUNDLE_SILENCE_ROOT_WARNING", "1");
    if context.run(install.clone().arg("--local"))? == JobEnd::Exit(0) {
        return Ok(());
    }
    // A Gemfile is code, so this is never only a download.
    context
        .run_required("install its gems", install.installing())
        .map_err(|error| error.hint("Check that `bundle install` works."))
}

fn install_runner(context: &mut RunContext<'_>, root: &str, runner: RubyRunner) -> Result<()> {
    let name = runner.to_string();
    if context.run(Step::new(root, ["ruby", "-r", &name, "-e", ""]))? == JobEnd::Exit(0) {
        return Ok(());
    }
    let install = Step::new(root, ["gem", "install", "--no-document", &name]).downloading();
    context
        .run_required(&format!("install {name}"), install)
        .map_err(|error| error.hint(format!("Run `gem install {name}`.")))
}
