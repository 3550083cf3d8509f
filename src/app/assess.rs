//! Whether the verification lane is worth running on a repository, and why.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::App;
use crate::config::REPOSITORY_FILE;
use crate::domain::change::Commit;
use crate::domain::path::{extension, folder_of, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::RunKind;
use crate::domain::text::count;
use crate::error::Result;
use crate::git::Repo;
use crate::verify::layout::FileTree;
use crate::verify::runners::{Project, suites};
use crate::verify::selection::{imported_names, module_name, subject_of};
use crate::verify::toolchain::Tools;

const HISTORY: usize = 200;
/// A fix this soon after a change, on lines that the change wrote, counts as its follow-up.
const FOLLOW_UP_DAYS: i64 = 30;
const FILES_A_COMMIT: usize = 40;

#[derive(Debug, Serialize)]
pub struct Assessment {
    pub worth_running: bool,
    pub reasons: Vec<String>,
    pub runners: Vec<FoundRunner>,
    /// The test, lint and build commands of its CI.
    pub ci: Vec<String>,
    pub source_files: usize,
    pub untested: Vec<String>,
    pub commits_read: usize,
    pub follow_ups: Vec<FollowUp>,
}

#[derive(Debug, Serialize)]
pub struct FoundRunner {
    pub name: String,
    /// Why it cannot run on this machine.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct FollowUp {
    pub change: String,
    pub fix: String,
}

pub fn assess(app: &App) -> Result<Assessment> {
    let repo = app.clone_here()?;
    let (_, tip) = repo.resolve(&repo.default_branch().unwrap_or_else(|_| "HEAD".into()))?;
    let (layout, rules) = (
        FileTree::of(&repo, &tip)?,
        app.settings
            .rules(repo.read(&tip, REPOSITORY_FILE)?.as_deref())?,
    );
    let (project, tools) = (
        Project {
            repo: &repo,
            base: &layout,
            head: &layout,
        },
        Tools::new(Some(&repo), &layout, &layout),
    );
    let tests = suites(&project, &rules, None)
        .into_iter()
        .filter(|suite| suite.runner.kind() == RunKind::Tests);
    let runners: Vec<_> = tests
        .map(|suite| FoundRunner {
            name: suite.title(),
            problem: suite.runner.toolchain(&tools, &suite.root).err(),
        })
        .collect();
    let ci = ci_commands(&project);
    let (source_files, untested) = untested(&project);
    let commits = repo.commits(None, &tip, HISTORY)?;
    let follow_ups = follow_ups(&repo, &commits);

    let is_ready = runners.iter().any(|runner| runner.problem.is_none());
    let has_tests = !rules.tests.is_empty()
        || untested.len() < source_files
        || layout
            .iter()
            .any(|(path, _)| FileRole::of(path) == FileRole::Test);
    let ci_tests = ci
        .iter()
        .any(|command| pattern!(r"test|jest|tox|nox").is_match(command));
    let reasons = [
            match (runners.is_empty() || !has_tests, is_ready) {
                (true, _) => {
                    "No tests were found, so only proofs and commands set under [[verify.tests]] could run.".into()
                }
                (false, false) => {
                    "Its runners cannot run on this machine yet; `tribunal doctor` says how to mend that.".into()
                }
                (false, true) => "Its tests can run here, on both sides of a change.".to_owned(),
            },
            match ci_tests {
                true => {
                    "Its CI runs tests, so the lane adds most through proofs and reverted fixes, which CI does not run."
                        .into()
                }
                false => "No CI was found that runs its tests, so the lane may be the only thing that does.".to_owned(),
            },
            format!(
                "{} of {} have no test tied to them; a finding there needs a proof.",
                untested.len(),
                count(source_files, "source file")
            ),
            format!("{} of its last {} needed a follow-up fix.", follow_ups.len(), count(commits.len(), "change")),
        ];
    Ok(Assessment {
        worth_running: is_ready && has_tests,
        reasons: reasons.into(),
        runners,
        ci,
        source_files,
        untested,
        commits_read: commits.len(),
        follow_ups,
    })
}

fn ci_commands(project: &Project<'_>) -> Vec<String> {
    let is_ci = |path: &&str| {
        [
            ".github/workflows/",
            ".gitlab-ci",
            ".circleci/",
            ".travis",
            "azure-pipelines",
            ".buildkite/",
            ".ci/",
        ]
        .iter()
        .any(|start| path.starts_with(start))
    };
    let command = pattern!(
        r"(?x)
            (?m)^[\ \t-]*(?:run:\ *|script:\ *)?((?:[\w./-]+\ +)*?(?:cargo\ (?:\+\S+\ )?(?:test|nextest|clippy|build|check)|go\ (?:test|vet|build)|pytest|tox|nox|ruff|mypy
            |(?:npm|yarn|pnpm)(?:\ run)?\ (?:test|lint|build)|vitest|jest|eslint|tsc|node\ --test|make\ (?:test|check|lint)|mvn|gradle)\b.*)$"
    );
    let texts: Vec<String> = project
        .head
        .iter()
        .map(|(path, _)| path)
        .filter(is_ci)
        .map(|path| project.text(path))
        .collect();
    let commands = texts
        .iter()
        .flat_map(|text| command.captures_iter(text))
        .map(|found| found[1].trim().to_owned());
    commands
        .filter(|command| !command.contains("install"))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// How many source files there are, and those that no test is named after, imports or shares a package or file with.
fn untested(project: &Project<'_>) -> (usize, Vec<String>) {
    let with_role = |role| {
        project
            .head
            .iter()
            .map(|(path, _)| path)
            .filter(move |path| FileRole::of(path) == role && crate::domain::role::is_code(path))
    };
    let mut tested: HashSet<String> = HashSet::new();
    for test in with_role(FileRole::Test) {
        tested.insert(subject_of(test).into());
        match extension(test) {
            "go" => drop(tested.insert(format!("{}/", folder_of(test)))),
            "rs" => tested.extend(
                crate::domain::text::identifiers(&project.text(test)).map(str::to_lowercase),
            ),
            _ => tested.extend(imported_names(test, &project.text(test))),
        }
    }
    // Tests often import a package, whose index re-exports its modules.
    let indexes =
        with_role(FileRole::Source).filter(|path| matches!(stem(path), "__init__" | "index"));
    let indexes: Vec<&str> = indexes
        .filter(|path| tested.contains(module_name(path)))
        .collect();
    tested.extend(
        indexes
            .into_iter()
            .flat_map(|path| imported_names(path, &project.text(path))),
    );
    let is_tested = |path: &str| {
        tested.contains(module_name(path))
            || tested.contains(&format!("{}/", folder_of(path)))
            || (extension(path) == "rs" && project.text(path).contains("#[cfg(test)]"))
    };
    let sources: Vec<&str> = with_role(FileRole::Source)
        .filter(|path| !path.starts_with('.') && !path.contains(".config."))
        .filter(|path| {
            !path
                .split('/')
                .any(|folder| matches!(folder, "docs" | "examples" | "benches" | "scripts"))
        })
        .collect();
    (
        sources.len(),
        sources
            .into_iter()
            .filter(|path| !is_tested(path))
            .map(String::from)
            .collect(),
    )
}

/// `commits` are newest first.
fn follow_ups(repo: &Repo, commits: &[Commit]) -> Vec<FollowUp> {
    use crate::domain::anchor::Side;
    let lines = |commit: &Commit| {
        let files = commit
            .parent
            .as_ref()
            .and_then(|parent| repo.files(parent, &commit.id).ok())
            .filter(|files| files.len() <= FILES_A_COMMIT);
        let mut lines = [HashSet::new(), HashSet::new()];
        for file in files
            .into_iter()
            .flatten()
            .filter(|file| FileRole::of(&file.path) == FileRole::Source)
        {
            for (side, _, line) in repo
                .diff(&file)
                .unwrap_or_default()
                .changed_lines()
                .filter(|(.., line)| line.trim().len() >= 12)
            {
                lines[usize::from(side == Side::New)].insert(format!(
                    "{}\n{}",
                    file.path,
                    line.trim()
                ));
            }
        }
        lines
    };
    let edits: Vec<[HashSet<String>; 2]> = commits.iter().map(lines).collect();
    let is_tidying = pattern!(
        r"(?i)\b(autofix|(docs?|typos?|lint|style|formatting) fix(es)?|fix(e[sd])?:? (docs?|typos?|lint))\b"
    );
    let is_fix = |commit: &Commit| {
        !is_tidying.is_match(&commit.subject)
            && pattern!(r"(?i)\b(fix(e[sd])?|hotfix|revert|regression)\b").is_match(&format!(
                "{} {}",
                commit.subject,
                commit.body.lines().next().unwrap_or_default()
            ))
    };
    let name = |commit: &Commit| format!("{} {}", commit.id.short(), commit.subject);
    let follow_up = |(at, change): (usize, &Commit)| {
        let mends = |(fix, [removed, _]): &(&Commit, &[HashSet<String>; 2])| {
            fix.time - change.time <= FOLLOW_UP_DAYS * 86_400
                && !removed.is_disjoint(&edits[at][1])
                && is_fix(fix)
        };
        let (fix, _) = commits[..at].iter().zip(&edits).rfind(mends)?;
        Some(FollowUp {
            change: name(change),
            fix: name(fix),
        })
    };
    commits.iter().enumerate().filter_map(follow_up).collect()
}
