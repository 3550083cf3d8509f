//! Probes, mutants and recorded calls in a Python project.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::detect::PythonRunner;
use super::project::PythonProject;
use super::run::python_step;
use crate::domain::claim::ProofFile;
use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::events::{ADAPTERS_FOLDER, install_adapters};
use crate::verify::probing::{
    Call, CallBatch, CallResult, Ending, Import, PROBES_FOLDER, Probing, Replaying, TestRef, Trial,
    TrialEnd, switch_mutants_on, take_files, write_json,
};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;

const ADAPTERS: [(&str, &str); 6] = [
    (
        "tribunal_probes.py",
        include_str!("adapters/tribunal_probes.py"),
    ),
    (
        "tribunal_pytest_probes.py",
        include_str!("adapters/tribunal_pytest_probes.py"),
    ),
    (
        "tribunal_record.py",
        include_str!("adapters/tribunal_record.py"),
    ),
    (
        "tribunal_replay.py",
        include_str!("adapters/tribunal_replay.py"),
    ),
    (
        "tribunal_tasks.py",
        include_str!("adapters/tribunal_tasks.py"),
    ),
    (
        "tribunal_values.py",
        include_str!("adapters/tribunal_values.py"),
    ),
];

impl PythonProject {
    /// Has the runner collect `suite`, and then carry out `task` in place of running it.
    fn run_task(&self, context: &mut RunContext<'_>, suite: &Suite, task: &Value) -> Result<()> {
        let workspace = context.workspace();
        install_adapters(workspace, &ADAPTERS)?;
        switch_mutants_on(workspace, None)?;
        write_json(workspace, "task.json", task)?;
        self.run(context, suite)?;
        workspace.remove(format!("{PROBES_FOLDER}/task.json"))
    }
}

fn as_json(context: &RunContext<'_>, tests: &[TestRef]) -> Vec<Value> {
    let path_of = |test: &TestRef| {
        context
            .workspace()
            .sandbox_tree_path(test.file.as_deref().unwrap_or(""))
    };
    tests
        .iter()
        .map(|test| json!([path_of(test), test.name]))
        .collect()
}

impl Probing for PythonProject {
    fn install_probes(
        &self,
        context: &mut RunContext<'_>,
        _files: &[&RepoPath],
    ) -> Result<PathBuf> {
        install_adapters(context.workspace(), &ADAPTERS)?;
        Ok(context.workspace().sandbox_path(ADAPTERS_FOLDER))
    }

    fn run_trials(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        _baseline: &Report,
        trials: &[Trial],
    ) -> Result<Vec<TrialEnd>> {
        let files: BTreeSet<RepoPath> = trials
            .iter()
            .flat_map(|trial| &trial.tests)
            .filter_map(|test| test.file.clone())
            .collect();
        let describe = |trial: &Trial| json!({ "mutants": trial.mutant.as_slice(), "tests": as_json(context, &trial.tests), "limit_seconds": trial.limit_seconds });
        let task = json!({ "trials": trials.iter().map(describe).collect::<Vec<_>>() });
        self.run_task(context, &suite.restricted_to(files), &task)?;
        let ends = take_files(context.workspace(), "ends")?.concat();
        Ok(ends
            .lines()
            .map_while(|line| serde_json::from_str(line).ok())
            .collect())
    }
}

impl Replaying for PythonProject {
    fn record_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        tests: &[TestRef],
        product: &[&RepoPath],
    ) -> Result<()> {
        let product: Vec<PathBuf> = product
            .iter()
            .map(|path| context.workspace().sandbox_tree_path(path))
            .collect();
        self.run_task(
            context,
            suite,
            &json!({ "record": as_json(context, tests), "product": product }),
        )
    }

    fn replay_calls(
        &self,
        context: &mut RunContext<'_>,
        _suite: &Suite,
        batch: &CallBatch<'_>,
        _test_file: &RepoPath,
    ) -> Result<()> {
        install_adapters(context.workspace(), &ADAPTERS)?;
        let step = python_step(context, self.root()).args(["-m", "tribunal_replay"]);
        context.run(step.env("PYTHONHASHSEED", batch.hash_seed.to_string()))?;
        Ok(())
    }

    fn write_test(
        &self,
        files: &FileTree,
        test_file: &RepoPath,
        call: &Call,
        result: &CallResult,
    ) -> Result<Option<ProofFile>> {
        let is_unittest =
            self.runner == PythonRunner::Unittest || files.text(test_file)?.contains("TestCase):");
        let mut imports: BTreeSet<String> = call.imports.iter().map(import_statement).collect();
        let mut body: Vec<String> = call
            .definitions
            .iter()
            .chain(&call.statements)
            .cloned()
            .collect();
        match (result.ending, &result.view) {
            (Ending::Returns, Some(view)) => {
                let (actual, expected) = (
                    view.of_call.replacen("{}", &call.expression, 1),
                    &view.equals,
                );
                body.push(match (is_unittest, expected.as_str()) {
                    (true, _) => format!("self.assertEqual({actual}, {expected})"),
                    (false, "True" | "False" | "None") => {
                        format!("assert ({actual}) is {expected}")
                    }
                    (false, _) => format!("assert {actual} == {expected}"),
                });
            }
            (Ending::Raises, _) => {
                let error = &result.type_name;
                imports.extend(
                    result
                        .module
                        .as_ref()
                        .map(|module| format!("from {module} import {error}")),
                );
                imports.extend((!is_unittest).then(|| "import pytest".into()));
                body.truncate(call.definitions.len());
                body.push(format!(
                    "with {}({error}):",
                    if is_unittest {
                        "self.assertRaises"
                    } else {
                        "pytest.raises"
                    }
                ));
                body.extend(
                    call.statements
                        .iter()
                        .chain([&call.expression])
                        .map(|line| format!("    {line}")),
                );
            }
            _ => return Ok(None),
        }
        let (heading, indentation) = if is_unittest {
            imports.insert("import unittest".into());
            (
                "class BehaviourTest(unittest.TestCase):\n    def test_result_is_unchanged(self):",
                "        ",
            )
        } else {
            ("def test_result_is_unchanged():", "    ")
        };
        let mut imports = Vec::from_iter(imports);
        imports.sort_by_key(|statement| statement.starts_with("from"));
        let content = format!(
            "{}\n\n\n{heading}\n{}\n",
            imports.join("\n"),
            textwrap::indent(&body.join("\n"), indentation)
        );
        Ok(Some(ProofFile {
            path: self.proof_path(files, test_file, Some("behaviour")),
            content,
        }))
    }
}

fn import_statement(
    Import {
        module,
        member,
        local,
        ..
    }: &Import,
) -> String {
    match member {
        Some(member) => format!("from {module} import {member}"),
        None if local == module => format!("import {module}"),
        None => format!("import {module} as {local}"),
    }
}
