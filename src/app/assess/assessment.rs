//! The assessment of a repository's default branch.

use serde::Serialize;

use super::follow_ups::{FollowUp, follow_ups};
use super::survey::{ci_commands, source_files, untested_files};
use crate::app::application::App;
use crate::app::open::rules_at;
use crate::app::verify::host_of;
use crate::config::Rules;
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::RunKind;
use crate::domain::text::count;
use crate::error::{ErrorKind, Result};
use crate::verify::plan::{detected_projects, projects_to_test};
use crate::verify::{FileTree, Host, ecosystems};

const COMMITS_READ: usize = 200;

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

pub fn assess(app: &App) -> Result<Assessment> {
    let repo = app.clone_here()?;
    let branch = match repo.default_branch() {
        Err(error) if error.kind == ErrorKind::Input => "HEAD".into(),
        branch => branch?,
    };
    let (_, tip) = repo.resolve(&branch)?;
    let files = FileTree::of(&repo, &tip)?;
    let rules = rules_at(app, &repo, &tip, None)?;
    let runners = found_runners(&files, &rules, &host_of(app, Some(&repo))?)?;
    let ci = ci_commands(&files)?;
    let sources = source_files(&files);
    let untested = untested_files(&files, &sources)?;
    let commits = repo.commits(None, &tip, COMMITS_READ)?;
    let follow_ups = follow_ups(&repo, &commits)?;

    let is_ready = runners.iter().any(|runner| runner.problem.is_none());
    let has_test_files = files
        .paths_in("")
        .any(|path| FileRole::of(path) == FileRole::Test);
    let has_tests = !runners.is_empty()
        && (!rules.tests.is_empty() || untested.len() < sources.len() || has_test_files);
    let about_tests = if !has_tests {
        "No tests were found, so only proofs and commands set under [[verify.tests]] could run."
    } else if is_ready {
        "Its tests can run here, on both sides of a change."
    } else {
        "Its runners cannot run on this machine yet; `tribunal doctor` says what is missing."
    };
    let about_ci = if ci
        .iter()
        .any(|command| pattern!(r"test|jest|tox|nox").is_match(command))
    {
        "Its CI runs tests, so Tribunal adds most through proofs and reverted fixes, which CI does not run."
    } else {
        "No CI was found that runs its tests, so Tribunal may be the only thing that does."
    };
    let reasons = vec![
        about_tests.into(),
        about_ci.into(),
        format!(
            "{} of {} have no test tied to them; a finding there needs a proof.",
            untested.len(),
            count(sources.len(), "source file")
        ),
        format!(
            "{} of its last {} needed a follow-up fix.",
            follow_ups.len(),
            count(commits.len(), "change")
        ),
    ];
    Ok(Assessment {
        worth_running: is_ready && has_tests,
        reasons,
        runners,
        ci,
        source_files: sources.len(),
        untested,
        commits_read: commits.len(),
        follow_ups,
    })
}

fn found_runners(files: &FileTree, rules: &Rules, host: &Host) -> Result<Vec<FoundRunner>> {
    let mut runners = Vec::new();
    for project in projects_to_test(&detected_projects(files, files)?, files, rules, None)? {
        let ecosystem = ecosystems::ALL
            .iter()
            .find(|ecosystem| ecosystem.name() == project.ecosystem());
        let problem = ecosystem
            .and_then(|ecosystem| {
                ecosystem
                    .add_host_tools(host, &mut Default::default())
                    .err()
            })
            .map(|error| error.to_string());
        for suite in project
            .suites(files, None)?
            .iter()
            .filter(|suite| suite.kind == RunKind::Tests && suite.variant.is_none())
        {
            runners.push(FoundRunner {
                name: suite.title(project.root()),
                problem: problem.clone(),
            });
        }
    }
    Ok(runners)
}
