//! Commands from the settings: tests that write JUnit XML, and checks that only pass or fail.

use std::sync::Arc;

use super::{Project, Runner, cargo, go, node_modules, pytest, words};
use crate::config::Rules;
use crate::domain::run::{RunKind, TestStatus};
use crate::error::Result;
use crate::git::Repo;
use crate::git::folding::path_patterns;
use crate::sandbox::JobEnd;
use crate::verify::bench::Bench;
use crate::verify::layout::FileTree;
use crate::verify::report::{Report, WHOLE};
use crate::verify::scratch::Workspace;
use crate::verify::toolchain::{Found, Toolchain, Tools};
use crate::verify::{Suite, junit};

struct Configured {
    name: String,
    command: String,
    junit: Option<String>,
}

fn suite(name: &str, command: &str, junit: Option<&str>) -> Suite {
    let runner = Configured {
        name: name.into(),
        command: command.into(),
        junit: junit.map(String::from),
    };
    Suite::whole(
        Arc::new(runner),
        String::new(),
        "a command from the settings".into(),
    )
}

/// A command that must simply succeed.
pub fn gate_suite(command: &str) -> Suite {
    suite(command, command, None)
}

pub(super) fn suites(rules: &Rules, changed: Option<&[&str]>) -> Vec<Suite> {
    let applies = |paths: &[String]| {
        let patterns =
            path_patterns(paths.iter().map(|pattern| ("", pattern.as_str()))).unwrap_or_default();
        paths.is_empty()
            || changed.is_none_or(|changed| changed.iter().any(|path| patterns.is_match(path)))
    };
    let tests = rules.tests.iter().filter(|test| applies(&test.paths));
    let tests = tests.map(|test| {
        suite(
            test.name.as_ref().unwrap_or(&test.command),
            &test.command,
            test.junit.as_deref(),
        )
    });
    tests
        .chain(
            rules
                .checks
                .iter()
                .map(|(name, command)| suite(name, command, None)),
        )
        .collect()
}

/// A command can use any toolchain that the user has.
pub fn any_toolchain(tools: &Tools) -> Toolchain {
    let mut all = Toolchain::default();
    for found in [tools.python(""), tools.node(""), tools.rust(), tools.go()]
        .into_iter()
        .flatten()
    {
        all.absorb(found);
    }
    all
}

/// Readies a freshly laid tree for every toolchain.
pub fn ready_all(
    toolchain: &mut Toolchain,
    workspace: &Workspace,
    repo: &Repo,
    layout: &FileTree,
) -> Result<()> {
    cargo::ready(toolchain, workspace)?;
    go::ready(toolchain, workspace);
    pytest::ready(toolchain, workspace, layout, "", None);
    repo.work_tree().map_or(Ok(()), |source| {
        node_modules::link(toolchain, workspace, layout, source)
    })
}

impl Runner for Configured {
    fn name(&self) -> &str {
        &self.name
    }

    fn kind(&self) -> RunKind {
        if self.junit.is_some() {
            RunKind::Tests
        } else {
            RunKind::Check
        }
    }

    fn identity(&self) -> String {
        format!("{}\n{:?}", self.command, self.junit)
    }

    fn claims(&self, _path: &str) -> bool {
        true
    }

    fn toolchain(&self, tools: &Tools, _root: &str) -> Found {
        let mut toolchain = any_toolchain(tools);
        // A program of the user's own, outside the system's folders, is opened by itself.
        for program in shlex::split(&self.command)
            .into_iter()
            .flatten()
            .filter(|word| !word.contains('/'))
            .filter_map(|word| crate::files::program(&word))
        {
            toolchain.path.extend(program.parent().map(Into::into));
            toolchain.readable.push(program);
        }
        Ok(toolchain)
    }

    fn run(&self, bench: &mut Bench<'_>, _suite: &Suite) -> Result<Report> {
        ready_all(
            &mut bench.toolchain,
            &bench.workspace,
            bench.repo,
            bench.layout,
        )?;
        let file = self
            .junit
            .as_ref()
            .map(|path| bench.workspace.tree().join(path.trim_start_matches("./")));
        // A report that the change commits must not be taken for the run's.
        if let Some(committed) = file
            .as_ref()
            .filter(|file| bench.workspace.read(file).is_ok())
        {
            std::fs::remove_file(committed)?;
        }
        let end = bench.execute(
            ("", &words(["/bin/sh", "-c", &self.command])),
            "",
            [&[], &[]],
            |line| Some(line.into()),
        )?;
        bench.report_as(&self.command);
        let mut report = Report::default();
        match (
            file.map(|file| {
                bench
                    .workspace
                    .read(&file)
                    .and_then(|bytes| junit::parse(&bytes))
            }),
            &end,
        ) {
            (Some(Ok(cases)), _) => {
                for case in cases {
                    let scope = if case.class.is_empty() {
                        case.suites.join("::")
                    } else {
                        case.class
                    };
                    report.add(
                        if scope.is_empty() {
                            case.name
                        } else {
                            format!("{scope}::{}", case.name)
                        },
                        case.status,
                        &case.detail,
                    );
                }
            }
            (Some(Err(why)), JobEnd::Exit(_)) => report.add_crash(
                WHOLE,
                &format!("the runner {end}, and {why}\n{}", bench.tail()),
            ),
            (None, JobEnd::Exit(0)) => report.add(self.name.clone(), TestStatus::Pass, ""),
            // The shell's own codes for a command that it cannot find or start.
            (None, JobEnd::Exit(126 | 127)) => {
                report.add(self.name.clone(), TestStatus::Broken, &bench.tail())
            }
            (None, JobEnd::Exit(..128)) => {
                report.add(self.name.clone(), TestStatus::Fail, &bench.tail())
            }
            _ => {}
        }
        report.account_for(&end, &[0], &bench.tail());
        Ok(report)
    }

    fn proof_suite(
        self: Arc<Self>,
        _project: &Project<'_>,
        root: String,
        path: &str,
    ) -> (Suite, Vec<String>) {
        super::file_suite(self, root, path)
    }
}
