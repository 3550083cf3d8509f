//! Where commands come from.

use std::sync::Arc;

use super::makefile;
use super::project::CommandProject;
use crate::config::Rules;
use crate::domain::run::RunKind;
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::project::{CommandLine, Project, Suite};

fn suite(kind: RunKind, name: &str, command: CommandLine) -> Suite {
    Suite {
        kind,
        command: Some(command),
        ..Suite::new(name)
    }
}

fn plain(command: &str) -> CommandLine {
    CommandLine {
        text: command.into(),
        ..CommandLine::default()
    }
}

/// The test commands and checks of the settings.
pub fn configured_project(rules: &Rules, detected: &[Arc<dyn Project>]) -> Arc<dyn Project> {
    let mut suites = Vec::new();
    for test in &rules.tests {
        let command = CommandLine {
            text: test.command.clone(),
            junit: test.junit.clone(),
            coverage: test.coverage.clone(),
            paths: test.paths.clone(),
        };
        suites.push(suite(
            RunKind::Tests,
            test.name.as_ref().unwrap_or(&test.command),
            command,
        ));
    }
    suites.extend(
        rules
            .checks
            .iter()
            .map(|(name, command)| suite(RunKind::Check, name, plain(command))),
    );
    Arc::new(CommandProject::new(suites, detected))
}

/// The commands that stand in for the tests before a push or a merge.
pub fn pre_push_project(commands: &[String], detected: &[Arc<dyn Project>]) -> Arc<dyn Project> {
    let suites = commands
        .iter()
        .map(|command| suite(RunKind::Check, command, plain(command)));
    Arc::new(CommandProject::new(suites.collect(), detected))
}

/// A project with no suite, for a program that may use any tool.
pub fn project_with_every_tool(detected: &[Arc<dyn Project>]) -> Arc<dyn Project> {
    Arc::new(CommandProject::new(Vec::new(), detected))
}

/// The `test` or `check` target of the repository's Makefile.
pub fn make_project(
    files: &FileTree,
    detected: &[Arc<dyn Project>],
) -> Result<Option<Arc<dyn Project>>> {
    let Some((command, _)) = makefile::test_target(files)? else {
        return Ok(None);
    };
    Ok(Some(Arc::new(CommandProject::new(
        vec![suite(RunKind::Tests, &command, plain(&command))],
        detected,
    ))))
}
