//! Probes, mutants and recorded calls in a Python project.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::detect::PythonRunner;
use super::project::PythonProject;
use super::run::python_step;
use crate::domain::claim::ProofFile;
use crate::domain::path::RepoPath;
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::events::{ADAPTERS_FOLDER, install_adapters};
use crate::verify::probing::{
    Call, CallBatch, CallEnding, CallResult, Import, PROBES_FOLDER, Probing, Replaying, TestRef,
    Trial, TrialEnd, switch_mutants_on, take_files, write_json,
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
        base: &CallResult,
        head: &CallResult,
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
        let Some(view) = &base.view else {
            return Ok(None);
        };
        let (mut actual, mut expected) = (
            view.of_call.replacen("{}", &call.expression, 1),
            view.equals.clone(),
        );
        imports.extend(
            view.of_call
                .contains("asyncio.")
                .then(|| "import asyncio".into()),
        );
        let assert_equal = |actual: &str, expected: &str| match expected {
            _ if is_unittest => format!("self.assertEqual({actual}, {expected})"),
            "True" | "False" | "None" => format!("assert ({actual}) is {expected}"),
            _ => format!("assert {actual} == {expected}"),
        };
        if base.ending == CallEnding::Returns {
            if expected == base.text && may_compare_equal(&base.text, &head.text) {
                (actual, expected) = (format!("repr({actual})"), json!(expected).to_string());
            }
            body.push(assert_equal(&actual, &expected));
        } else {
            let error = &base.type_name;
            let (raises, caught) = if is_unittest {
                ("self.assertRaises", "caught.exception")
            } else {
                ("pytest.raises", "caught.value")
            };
            let raises_on_both = head.ending == CallEnding::Raises;
            imports.extend(
                base.module
                    .as_ref()
                    .map(|module| format!("from {module} import {error}")),
            );
            imports.extend((!is_unittest).then(|| "import pytest".into()));
            body.truncate(call.definitions.len());
            body.push(format!(
                "with {raises}({error}){}:",
                if raises_on_both { " as caught" } else { "" }
            ));
            body.extend(
                call.statements
                    .iter()
                    .chain([&actual])
                    .map(|line| format!("    {line}")),
            );
            if raises_on_both {
                body.push(assert_equal(
                    &format!("(type({caught}), str({caught}))"),
                    &format!("({error}, {expected})"),
                ));
            }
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

/// Python takes `1`, `1.0` and `True` for equal, and a mapping for equal in any order and of any class.
fn may_compare_equal(one: &str, other: &str) -> bool {
    let characters = |text: &str| {
        let numbers = text
            .replace("True", "1")
            .replace("False", "0")
            .replace(".0", "")
            .replace("-0", "0");
        let mut characters: Vec<char> = numbers.chars().collect();
        characters.sort_unstable();
        characters
    };
    characters(one) == characters(other) || pattern!(r"^[\w.]+\(|^<").is_match(other)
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
