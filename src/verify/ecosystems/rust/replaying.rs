//! Behaviour differences in a Rust project, for its libraries' plain functions.

use super::project::RustProject;
use super::run::CargoRun;
use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::syntax::plain_functions::{PlainFunction, PlainType};
use crate::verify::context::RunContext;
use crate::verify::ecosystems::plain_calls::{FunctionTable, finish_replay};
use crate::verify::file_tree::FileTree;
use crate::verify::probing::{CallBatch, PROBES_FOLDER, Replaying, TestRef, write_runtime};
use crate::verify::project::{Project, Suite};
use crate::verify::step::Step;
use crate::verify::workspace::TREE;

/// Returns the item that makes the adapter a module.
fn install_adapter(context: &RunContext<'_>) -> Result<String> {
    let path = write_runtime(
        context.workspace(),
        &format!("{PROBES_FOLDER}/calls.rs"),
        include_str!("adapters/calls.rs"),
    )?;
    Ok(format!(
        "#[allow(warnings, unused)] #[path = {path:?}] mod __tribunal_calls;"
    ))
}

impl RustProject {
    /// Runs the tests that need no build of their own, as documentation tests do.
    fn run_cargo_test(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        arguments: &[&str],
    ) -> Result<()> {
        if let Ok(cargo) = CargoRun::new(context, self.root(), suite)? {
            let packages = cargo.package_arguments(context)?;
            context.run(
                Step::new(self.root(), ["cargo", "test", "--no-fail-fast"])
                    .args(packages)
                    .args(arguments),
            )?;
        }
        Ok(())
    }
}

impl Replaying for RustProject {
    fn has_calls_to_try(&self, files: &FileTree, product: &[&RepoPath]) -> Result<bool> {
        Ok(
            !FunctionTable::of(files, product.iter().map(|path| path.as_str()))?
                .0
                .is_empty(),
        )
    }

    fn record_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        _tests: &[TestRef],
        product: &[&RepoPath],
    ) -> Result<()> {
        let table = FunctionTable::of(context.files(), product.iter().map(|path| path.as_str()))?;
        let module = install_adapter(context)?;
        table.insert_recording(context, |number, function| {
            let arguments: Vec<String> = function
                .parameters
                .iter()
                .map(|(name, _)| format!("&{name}"))
                .collect();
            format!(
                "{module} __tribunal_calls::record({number}, &[{}]); ",
                arguments.join(", ")
            )
        })?;
        self.run_cargo_test(context, suite, &["--tests"])?;
        table.finish_recording(context.workspace())
    }

    fn replay_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        batch: &CallBatch<'_>,
        _test_file: &RepoPath,
    ) -> Result<()> {
        let (table, workspace) = (
            FunctionTable::for_batch(context.files(), batch)?,
            context.workspace(),
        );
        let module = install_adapter(context)?;
        // Each file gets a test of its own, since its module may be private.
        for (path, functions) in table.by_file() {
            let file = format!("{TREE}/{path}");
            workspace.overwrite(
                &file,
                workspace.read_text(&file)? + &replay_test(&module, &functions),
            )?;
        }
        table.write_batch(workspace, batch)?;
        self.run_cargo_test(context, suite, &["--lib", "tribunal_replay"])?;
        finish_replay(workspace)
    }
}

fn replay_test(module: &str, functions: &[(usize, &PlainFunction)]) -> String {
    let argument = |(index, (_, kind)): (usize, &(String, PlainType))| match kind {
        PlainType::Text => format!("arguments[{index}].as_str().into()"),
        _ => format!("arguments[{index}].parse().ok()?"),
    };
    let mut arms = String::new();
    for (
        number,
        PlainFunction {
            name, parameters, ..
        },
    ) in functions
    {
        let arguments: Vec<String> = parameters.iter().enumerate().map(argument).collect();
        arms += &format!(
            "{number} => (&&&&__tribunal_calls::Shown({name}({}))).outcome(),\n",
            arguments.join(", ")
        );
    }
    let numbers: Vec<usize> = functions.iter().map(|(number, _)| *number).collect();
    format!(
        "\n#[cfg(test)] {module}\n#[test] #[allow(warnings, unused)] fn tribunal_replay() {{\n\
         use self::__tribunal_calls::{{ShowDebug, ShowDebugResult, ShowNothing, ShowResult}};\n\
         __tribunal_calls::replay(&{numbers:?}, |function, arguments| match function {{\n{arms}_ => None }}); }}\n"
    )
}
