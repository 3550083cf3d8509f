//! A finding's proof: a test that fails on the head, and passes on the base or with the finding's suggested fix.

use super::fix::{self, FixToTry, try_fix};
use crate::domain::ids::digest;
use crate::domain::suggestion::FixTrial;
use std::sync::Arc;

use crate::domain::claim::ProofFile;
use crate::domain::diff::FileMode;
use crate::domain::ids::FindingId;
use crate::domain::path::{RepoPath, is_inside_checkout};
use crate::domain::role::{FileRole, is_test_settings};
use crate::domain::run::{Outcome, Run, RunKind, TestStatus};
use crate::domain::text::some_of;
use crate::error::{Error, Result};
use crate::git::FileEdits;
use crate::verify::execute::TestedSide;
use crate::verify::file_tree::FileTree;
use crate::verify::judge::{Control, ProofVerdict, compare, excerpt, judge_proof};
use crate::verify::plan::{detected_projects, holders, projects_to_test};
use crate::verify::project::{Project, Suite};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::test_split::{TestSplit, content_of};
use crate::verify::verifier::{Verifier, record_reports};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// A test file. One that is not placed goes wherever the runner keeps such tests.
    File { file: ProofFile, is_placed: bool },
    /// One of the head's own tests, by the name that runs report.
    Existing(String),
}

/// The finding that a proof is about.
pub struct ProofSubject<'a> {
    pub finding: &'a FindingId,
    pub path: Option<&'a str>,
    /// They are tried in this order, until one works.
    pub fixes: Vec<FixToTry>,
}

struct ProofPlan<'a> {
    project: Arc<dyn Project>,
    proof: &'a Proof,
    /// The file that holds the proof. `None` for an existing test whose name does not say.
    path: Option<RepoPath>,
    base: FileTree,
    head: FileTree,
}

/// Where a new proof for a finding in `near` would go, and the runner that would run it.
pub fn proof_place(
    verifier: &Verifier<'_>,
    near: Option<&str>,
) -> Result<Option<(RepoPath, String)>> {
    let Some((project, near)) = nearest_project(verifier, near, None) else {
        return Ok(None);
    };
    let runner = project
        .suites(&verifier.head, Some(&[near.into()]))?
        .into_iter()
        .next()
        .map(|suite| project.proof_form().map_or(suite.runner, String::from));
    Ok(runner.map(|runner| (project.proof_path(&verifier.head, near, None), runner)))
}

/// The project that holds the finding's file, or else a changed one, and that could run a proof called `name`.
fn nearest_project<'a>(
    verifier: &'a Verifier<'_>,
    near: Option<&'a str>,
    name: Option<&'a str>,
) -> Option<(&'a Arc<dyn Project>, &'a str)> {
    let mut paths = near
        .into_iter()
        .chain(verifier.changed.iter().map(|file| file.path.as_str()))
        .chain(name);
    paths.find_map(|path| {
        let project = holders(&verifier.projects, path)
            .into_iter()
            .find(|project| name.is_none_or(|name| project.is_source(name)))?;
        Some((project, path))
    })
}

pub fn prove(verifier: &Verifier<'_>, subject: &ProofSubject<'_>, proof: &Proof) -> Result<Run> {
    let plan = match proof {
        Proof::File { file, is_placed } => plan_file(verifier, subject, proof, file, *is_placed)?,
        Proof::Existing(name) => plan_existing(verifier, proof, name)?,
    };
    let reach: Vec<RepoPath> = plan.path.iter().cloned().collect();
    let suites = plan
        .project
        .suites(&plan.head, (!reach.is_empty()).then_some(&reach))?;
    let mut first_run: Option<Run> = None;
    // A proof may need a feature or a build tag, which only a later suite turns on.
    for suite in suites.iter().filter(|suite| !suite.is_build_only()) {
        let run = run_proof(
            verifier,
            subject,
            &plan,
            &suite.restricted_to(reach.clone()),
        )?;
        if run.outcome != Outcome::Inconclusive || run.wants_fetch.is_some() {
            return Ok(run);
        }
        first_run.get_or_insert(run);
    }
    first_run.ok_or_else(|| Error::input("this project has no suite that could run a proof"))
}

fn plan_file<'a>(
    verifier: &Verifier<'_>,
    subject: &ProofSubject<'_>,
    proof: &'a Proof,
    file: &ProofFile,
    is_placed: bool,
) -> Result<ProofPlan<'a>> {
    let refuse_place = |path: &str| {
        Error::input(format!("a proof cannot be laid at {path}"))
            .hint("Make it a test file of its own, inside the repository.")
    };
    // A copy of a product file would take the head's code along to the base.
    let is_product = |path: &str| {
        (verifier.head.has(path) || verifier.base.has(path)) && FileRole::of(path) != FileRole::Test
    };
    if is_placed && (is_product(&file.path) || !is_inside_checkout(&file.path)) {
        return Err(refuse_place(&file.path));
    }
    let own_project = holders(&verifier.projects, &file.path)
        .into_iter()
        .find(|project| {
            let usual_place =
                || project.proof_path(&verifier.head, subject.path.unwrap_or_default(), None);
            is_placed && (project.is_test_file(&file.path) || file.path == usual_place())
        });
    let (project, path) = match (
        own_project,
        nearest_project(verifier, subject.path, Some(&file.path)),
    ) {
        (Some(project), _) => (project.clone(), file.path.clone()),
        (None, Some((project, near))) => (
            project.clone(),
            project.proof_path(&verifier.head, near, Some(&file.path)),
        ),
        (None, None) => return plan_first_test(verifier, proof, file),
    };
    if is_product(&path) || !is_inside_checkout(&path) {
        return Err(refuse_place(&path));
    }
    let edits = FileEdits::from([(
        path.clone(),
        Some((FileMode::File, file.content.clone().into_bytes())),
    )]);
    let (base, head) = (
        verifier.edited(&verifier.base, &edits)?,
        verifier.edited(&verifier.head, &edits)?,
    );
    Ok(ProofPlan {
        project,
        proof,
        path: Some(path),
        base,
        head,
    })
}

/// In a repository with no tests in the proof's language, the proof itself makes the project.
fn plan_first_test<'a>(
    verifier: &Verifier<'_>,
    proof: &'a Proof,
    file: &ProofFile,
) -> Result<ProofPlan<'a>> {
    let no_runner = || {
        Error::input(format!("no test runner here takes {}", file.path))
            .hint("Write the proof for the runner that the project uses, and name its file as that runner names tests.")
    };
    if !is_inside_checkout(&file.path) || verifier.head.has(&file.path) {
        return Err(no_runner());
    }
    let edits = FileEdits::from([(
        file.path.clone(),
        Some((FileMode::File, file.content.clone().into_bytes())),
    )]);
    let (base, head) = (
        verifier.edited(&verifier.base, &edits)?,
        verifier.edited(&verifier.head, &edits)?,
    );
    let projects = detected_projects(&base, &head)?;
    let project = holders(&projects, &file.path)
        .into_iter()
        .find(|project| project.is_test_file(&file.path))
        .ok_or_else(no_runner)?;
    Ok(ProofPlan {
        project: project.clone(),
        proof,
        path: Some(file.path.clone()),
        base,
        head,
    })
}

fn plan_existing<'a>(
    verifier: &Verifier<'_>,
    proof: &'a Proof,
    name: &str,
) -> Result<ProofPlan<'a>> {
    let (project, path) = find_test(verifier, name)?.ok_or_else(|| {
        Error::input(format!("the head has no test `{name}`"))
            .hint("Give a name as `tribunal verify --format json` prints it.")
    })?;
    let reverting =
        TestSplit::of_change(verifier)?.reverting_edits(verifier.repo, &verifier.changed)?;
    let base = verifier.edited(&verifier.head, &reverting)?;
    Ok(ProofPlan {
        project,
        proof,
        path,
        base,
        head: FileTree::of(verifier.repo, &verifier.head.commit)?,
    })
}

type FoundTest = (Arc<dyn Project>, Option<RepoPath>);

/// A name that starts with a test file says where the test is. Any other is looked up in the head's reports.
fn find_test(verifier: &Verifier<'_>, name: &str) -> Result<Option<FoundTest>> {
    let unit = name.split_once("::").map_or(name, |(unit, _)| unit);
    if verifier.head.has(unit)
        && let Some(project) = holders(&verifier.projects, unit)
            .into_iter()
            .find(|project| project.is_source(unit))
    {
        return Ok(Some((project.clone(), Some(unit.into()))));
    }
    let changed = verifier.changed_paths();
    for project in projects_to_test(
        &verifier.projects,
        &verifier.head,
        verifier.rules,
        Some(&changed),
    )? {
        for suite in project
            .suites(&verifier.head, Some(&changed))?
            .iter()
            .filter(|suite| suite.kind == RunKind::Tests)
        {
            let report = verifier
                .executor
                .report(project.as_ref(), suite, verifier.head_side())?;
            if let Some((_, case)) = report.cases.iter().find(|(id, _)| is_named(id, name)) {
                return Ok(Some((project.clone(), case.file.clone())));
            }
        }
    }
    Ok(None)
}

/// Whether `name` is the test `id`, or its function, class or unit.
fn is_named(id: &TestId, name: &str) -> bool {
    id.to_string()
        .strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '[', '/']))
}

impl ProofPlan<'_> {
    /// Runs one side, and keeps only the proof's own tests and whatever kept them from running.
    fn report(
        &self,
        verifier: &Verifier<'_>,
        suite: &Suite,
        side: TestedSide<'_>,
    ) -> Result<Report> {
        let mut report = verifier.confirmed_report(self.project.as_ref(), suite, side)?;
        let is_the_proof = |id: &TestId, case: &TestCase| match self.proof {
            Proof::Existing(name) => is_named(id, name),
            Proof::File { .. } => case.file.is_none() || case.file == self.path,
        };
        let has_run = report
            .cases
            .iter()
            .any(|(id, case)| is_the_proof(id, case) && case.status != TestStatus::Broken);
        report.cases.retain(|id, case| match case.status {
            TestStatus::Broken => !has_run || case.has_crashed(),
            _ => is_the_proof(id, case),
        });
        Ok(report)
    }
}

fn run_proof(
    verifier: &Verifier<'_>,
    subject: &ProofSubject<'_>,
    plan: &ProofPlan<'_>,
    suite: &Suite,
) -> Result<Run> {
    let mut run = verifier.new_run(
        RunKind::Proof,
        format!("proof: {}", subject.finding),
        suite.title(plan.project.root()),
    );
    run.finding = Some(subject.finding.clone());
    run.proof = Some(match plan.proof {
        Proof::File { file, .. } => digest([&file.content]),
        Proof::Existing(name) => digest([name]),
    });
    run.selection = match (plan.proof, &plan.path) {
        (Proof::Existing(name), _) => format!("the test {name}"),
        (Proof::File { file, .. }, path) => {
            format!("the proof {}", path.as_ref().unwrap_or(&file.path))
        }
    };
    let head_side = TestedSide {
        files: &plan.head,
        ..verifier.head_side()
    };
    let base_side = match plan.proof {
        Proof::File { .. } => TestedSide {
            files: &plan.base,
            ..verifier.base_side()
        },
        Proof::Existing(_) => TestedSide {
            label: "base",
            files: &plan.base,
            ..verifier.head_side()
        },
    };
    // Both sides start at once, and their reports are then read from the cache.
    verifier
        .executor
        .reports(plan.project.as_ref(), suite, [base_side, head_side])?;
    let base = plan.report(verifier, suite, base_side)?;
    let mut head = plan.report(verifier, suite, head_side)?;
    let mut failing_files = &plan.head;
    let unsilenced = if head.has_failures() {
        None
    } else {
        with_base_set_up(verifier, &plan.head)?
    };
    if let Some((files, set_up)) = &unsilenced {
        let report = plan.report(
            verifier,
            suite,
            TestedSide {
                label: "head with the base's set-up",
                files,
                ..head_side
            },
        )?;
        // Set-up that no longer fits the code, as after a rename, makes a test fail in other ways than this.
        if report
            .cases
            .values()
            .any(|case| case.status == TestStatus::Fail && case.failure == FailureKind::Ordinary)
        {
            run.notes.push(format!(
                "It fails with the base's test set-up; the change's own {set_up} silences it."
            ));
            head = report;
            failing_files = files;
        }
    }

    let code = subject.path.filter(|path| {
        plan.project.is_source(path)
            && verifier.head.has(path)
            && FileRole::of(path) == FileRole::Source
    });
    let mut verdict = judge_proof(&head, Control::Base(&base), code);
    let mut last_with_fix = None;
    let needs_control =
        verdict.outcome == Outcome::Inconclusive && head.cases.values().any(TestCase::has_failed);
    for fix in &subject.fixes {
        if !(needs_control || verdict.outcome == Outcome::Reproduces) || !fix.fits(verifier)? {
            continue;
        }
        let files = verifier.edited(failing_files, &fix.files)?;
        let side = TestedSide {
            label: fix::SIDE_LABEL,
            files: &files,
            ..head_side
        };
        let with_fix = plan.report(verifier, suite, side)?;
        if verdict.outcome == Outcome::Inconclusive {
            verdict = judge_proof(&head, Control::Fix(&with_fix), code);
        }
        if verdict.outcome == Outcome::Reproduces {
            run.fixes.push(try_fix(verifier, fix, &head, &with_fix)?);
        }
        last_with_fix = Some(with_fix);
        if run.fixes.iter().any(FixTrial::is_tested) {
            break;
        }
    }
    let mut reports = vec![&base];
    reports.extend(&last_with_fix);
    reports.push(&head);
    run.tests = compare(&base, &head)
        .into_iter()
        .map(|test| test.result)
        .collect();
    let ProofVerdict {
        outcome,
        summary,
        decisive,
    } = verdict;
    run.outcome = outcome;
    run.summary = summary;
    if let Some(id) = decisive {
        run.excerpt =
            excerpt([(id.to_string().as_str(), head.cases[&id].detail.as_str())].into_iter());
    }
    record_reports(&mut run, &reports);
    Ok(run)
}

/// `files` with the base's test set-up, and the names of the files that this puts back. `None` if the change edits none.
fn with_base_set_up(
    verifier: &Verifier<'_>,
    files: &FileTree,
) -> Result<Option<(FileTree, String)>> {
    let mut edits = FileEdits::new();
    for file in verifier
        .changed
        .iter()
        .filter(|file| is_test_settings(&file.path))
    {
        edits.insert(file.path.clone(), content_of(verifier.repo, file.old)?);
    }
    if edits.is_empty() {
        return Ok(None);
    }
    Ok(Some((
        verifier.edited(files, &edits)?,
        some_of(&edits.keys().collect::<Vec<_>>()),
    )))
}
