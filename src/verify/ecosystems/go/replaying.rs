//! Behaviour differences in a Go module, for its plain functions.

use std::collections::BTreeMap;

use super::probing::write_in_package;
use super::project::GoModule;
use crate::domain::path::{RepoPath, below, folder_of};
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::ecosystems::plain_calls::{FunctionTable, finish_replay};
use crate::verify::file_tree::FileTree;
use crate::verify::probing::{CallBatch, Probing, Replaying, TestRef};
use crate::verify::project::{Project, Suite};
use crate::verify::step::Step;

const EMPTY_TABLE: &str = "map[string]interface{}{}";

/// A file with a build constraint may not be part of its package here.
fn function_table(files: &FileTree, product: &[&RepoPath]) -> Result<FunctionTable> {
    let mut paths = Vec::new();
    for path in product {
        let source = files.text(path)?;
        if !source.contains("//go:build")
            && super::constraints::other_system(path, &source).is_none()
        {
            paths.push(path.as_str());
        }
    }
    FunctionTable::of(files, paths)
}

impl Replaying for GoModule {
    fn has_calls_to_try(&self, files: &FileTree, product: &[&RepoPath]) -> Result<bool> {
        Ok(!function_table(files, product)?.0.is_empty())
    }

    fn record_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        _tests: &[TestRef],
        product: &[&RepoPath],
    ) -> Result<()> {
        let table = function_table(context.files(), product)?;
        self.install_probes(
            context,
            &table.0.iter().map(|(path, _)| path).collect::<Vec<_>>(),
        )?;
        table.insert_recording(context, |number, function| {
            let names: Vec<&str> = function
                .parameters
                .iter()
                .map(|(name, _)| name.as_str())
                .collect();
            format!("tribunalRecord({number}, {}); ", names.join(", "))
        })?;
        self.run(context, suite)?;
        table.finish_recording(context.workspace())
    }

    fn replay_calls(
        &self,
        context: &mut RunContext<'_>,
        _suite: &Suite,
        batch: &CallBatch<'_>,
        _test_file: &RepoPath,
    ) -> Result<()> {
        let table = FunctionTable::for_batch(context.files(), batch)?;
        let mut packages: BTreeMap<&str, (&RepoPath, String)> = BTreeMap::new();
        for (number, (path, function)) in table.0.iter().enumerate() {
            packages
                .entry(folder_of(path))
                .or_insert((path, String::new()))
                .1 += &format!("\"{number}\": {}, ", function.name);
        }
        let mut step = Step::new(
            self.root(),
            ["go", "test", "-count=1", "-run=^TestTribunalReplay$"],
        );
        for (folder, (path, entries)) in packages {
            self.install_probes(context, &[path])?;
            let driver = include_str!("adapters/replay_test.go").replacen(
                EMPTY_TABLE,
                &format!("map[string]interface{{}}{{{entries}}}"),
                1,
            );
            write_in_package(context, path, "tribunal_replay_test.go", &driver)?;
            step = step.arg(format!("./{}", below(self.root(), folder).unwrap_or("")));
        }
        table.write_batch(context.workspace(), batch)?;
        context.run(step)?;
        finish_replay(context.workspace())
    }
}
