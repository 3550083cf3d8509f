//! Running one linter on one side, and reading what it prints.

use std::path::PathBuf;

use crate::domain::path::{RepoPath, below};
use crate::domain::run::RunKind;
use crate::domain::text::{clip, one_line};
use crate::error::Result;
use crate::files::program;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::diagnostics::read_diagnostics;
use crate::verify::host::Host;
use crate::verify::linter::{Linter, command_line};
use crate::verify::project::{CommandLine, Project, Suite, Variant};
use crate::verify::report::Report;
use crate::verify::step::Step;

const OUTPUT: &str = "run/lint.out";
const ERRORS: &str = "run/lint.err";
const COMPLAINT_LENGTH: usize = 400;

/// A linter as a project with one suite. It shares the installation of the project that brings it.
pub struct LintProject<'a>(pub &'a Linter);

impl LintProject<'_> {
    pub fn suite(&self) -> Suite {
        let Linter {
            name,
            folder,
            command,
            ..
        } = self.0;
        Suite {
            kind: RunKind::Lint,
            members: vec![folder.clone()],
            variant: self.0.variant.clone().map(|label| Variant {
                label,
                ..Variant::default()
            }),
            command: Some(CommandLine {
                text: command.clone(),
                ..CommandLine::default()
            }),
            ..Suite::new(name)
        }
    }

    fn environment(&self) -> Option<&dyn Project> {
        self.0.environment.as_deref()
    }

    /// `None` if it takes files, and this side has none for it.
    fn command(&self, files: &FileTree) -> Result<Option<String>> {
        let Linter {
            command,
            folder,
            takes_file,
            ..
        } = self.0;
        let Some(takes_file) = takes_file else {
            return Ok(files.paths_in(folder).next().map(|_| command.clone()));
        };
        let mut paths = Vec::new();
        for path in files.paths_in(folder) {
            if takes_file(files, path)? {
                paths.push(format!("./{}", below(folder, path).unwrap_or(path)));
            }
        }
        Ok((!paths.is_empty()).then(|| format!("{command} {}", command_line(paths))))
    }
}

impl Project for LintProject<'_> {
    fn ecosystem(&self) -> &'static str {
        self.environment()
            .map_or("the user's programs", Project::ecosystem)
    }

    fn root(&self) -> &str {
        self.environment().map_or("", Project::root)
    }

    fn is_source(&self, path: &str) -> bool {
        (self.0.reads)(path)
    }

    fn is_test_file(&self, _path: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &str) -> bool {
        self.environment()
            .is_some_and(|project| project.is_manifest(path))
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        self.environment()
            .map_or(Ok(String::new()), |project| project.dependencies(files))
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        match self.environment() {
            Some(project) => project.watched_paths(host),
            None => program(&self.0.name).into_iter().collect(),
        }
    }

    fn suites(&self, _files: &FileTree, _changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        Ok(vec![self.suite()])
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        self.environment()
            .map_or(Ok(()), |project| project.install(context))
    }

    fn build_ahead(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<()> {
        if self.0.has_cache {
            self.run(context, suite)?;
        }
        Ok(())
    }

    /// A side that does not build can still be read by a linter.
    fn activate(&self, context: &mut RunContext<'_>) -> Result<Option<Report>> {
        if let Some(project) = self.environment() {
            project.activate(context)?;
        }
        Ok(None)
    }

    fn run(&self, context: &mut RunContext<'_>, _suite: &Suite) -> Result<Report> {
        let (linter, workspace) = (self.0, context.workspace());
        let Some(command) = self.command(context.files())? else {
            return Ok(Report::default());
        };
        (linter.prepare)(context, self.root())?;
        context.add_programs_of(&command);
        // A report can be one line of many megabytes, so it goes to a file. So does a long list of paths.
        let script = workspace.write("run/lint.sh", &command)?;
        let step = Step::shell(&linter.folder, r#"/bin/sh "$0" >"$1" 2>"$2""#)
            .args([
                script,
                workspace.sandbox_path(OUTPUT),
                workspace.sandbox_path(ERRORS),
            ])
            .reported_as(&command, &[]);
        let code = match context.run(step)? {
            JobEnd::Exit(code) => code,
            end => return Ok(Report::not_ready(format!("{} {end}", linter.name))),
        };
        let (output, errors) = (workspace.read_text(OUTPUT)?, workspace.read_text(ERRORS)?);
        let read = |text: &str| read_diagnostics(context, &linter.name, &linter.folder, text);
        let mut diagnostics = read(&output)?;
        if diagnostics.is_empty() {
            diagnostics = read(&errors)?;
        }
        if diagnostics.is_empty() && code != 0 {
            let words = one_line(if errors.trim().is_empty() {
                &output
            } else {
                &errors
            });
            let reason = match code {
                127 => format!(
                    "{} is not installed: {}",
                    linter.name,
                    clip(&words, COMPLAINT_LENGTH)
                ),
                _ => format!(
                    "{} ended with code {code}, and named no place: {}",
                    linter.name,
                    clip(&words, COMPLAINT_LENGTH)
                ),
            };
            return Ok(Report::not_ready(reason));
        }
        Ok(Report {
            diagnostics,
            has_stopped_early: linter
                .complete_exits
                .is_some_and(|codes| !codes.contains(&code)),
            ..Report::default()
        })
    }
}
