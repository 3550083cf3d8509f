//! One run for each linter that the change gives something to read.

use crate::domain::path::below;
use std::collections::HashMap;

use super::difference::ChangedFiles;
use super::project::LintProject;
use super::settings::trusted_settings;
use crate::domain::anchor::Anchor;
use crate::domain::diagnostic::Diagnostic;
use crate::domain::diff::Text;
use crate::domain::ids::digest;
use crate::domain::run::{Outcome, Run, RunKind};
use crate::domain::text::{count, some_of};
use crate::error::{ErrorKind, Result};
use crate::git::locator::{CommitRange, Locator};
use crate::verify::ecosystems::{self, command, shell};
use crate::verify::execute::TestedSide;
use crate::verify::linter::Linter;
use crate::verify::project::Project;
use crate::verify::report::Report;
use crate::verify::verifier::{Verifier, record_reports};

const MOST_DIAGNOSTICS: usize = 20_000;

/// Gives each run to `publish` as soon as it is known, and returns them all.
pub fn lint_change(
    verifier: &Verifier<'_>,
    publish: &mut dyn FnMut(&Run) -> Result<()>,
) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for linter in linters(verifier)? {
        if !is_reached(verifier, &linter) {
            continue;
        }
        let title = LintProject(&linter).suite().title(&linter.folder);
        let mut run =
            verifier.new_run(RunKind::Lint, format!("lint: {title}"), linter.name.clone());
        if !linter.folder.is_empty() {
            run.selection = format!("the files in {}", linter.folder);
        }
        match compare_sides(verifier, &linter, &mut run) {
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            // The other runs stand whatever goes wrong here.
            Err(error) => run.summary = format!("{} could not finish: {error}", linter.name),
            Ok(()) => {}
        }
        publish(&run)?;
        runs.push(run);
    }
    Ok(runs)
}

/// Those that the trusted commit sets up, and those of the settings. One in the settings replaces its namesakes.
fn linters(verifier: &Verifier<'_>) -> Result<Vec<Linter>> {
    let (trusted, configured) = (verifier.executor.trusted(), &verifier.rules.linters);
    let mut linters = Vec::new();
    for ecosystem in ecosystems::ALL {
        linters.extend(ecosystem.linters(trusted)?);
    }
    linters.extend(shell::linter(trusted)?);
    linters.retain(|linter| !configured.contains_key(&linter.name));
    for (name, text) in configured
        .iter()
        .filter(|(_, text)| !text.trim().is_empty())
    {
        linters.push(Linter {
            environment: Some(command::project_with_every_tool(&verifier.projects)),
            complete_exits: None,
            ..Linter::new(name, "", text.clone())
        });
    }
    Ok(linters)
}

fn is_reached(verifier: &Verifier<'_>, linter: &Linter) -> bool {
    let project = LintProject(linter);
    let is_input = |path: &str| {
        project.is_source(path) || (linter.reads_dependencies && project.is_manifest(path))
    };
    let is_in_reach = |path: &str| {
        linter
            .reach
            .iter()
            .any(|folder| below(folder, path).is_some())
    };
    verifier.options.every_project
        || verifier
            .changed
            .iter()
            .any(|file| is_in_reach(&file.path) && is_input(&file.path))
}

fn compare_sides(verifier: &Verifier<'_>, linter: &Linter, run: &mut Run) -> Result<()> {
    let mut trees = Vec::new();
    for files in [&verifier.base, &verifier.head] {
        let edits = trusted_settings(&linter.settings, verifier.executor.trusted(), files)?;
        let edited_by_change: Vec<_> = edits
            .keys()
            .filter(|path| verifier.changes_file(path))
            .collect();
        if !edited_by_change.is_empty() && files.commit == verifier.head.commit {
            run.notes.push(format!(
                "The change edits the settings in {}, and the base's were used.",
                some_of(&edited_by_change)
            ));
        }
        trees.push(if edits.is_empty() {
            None
        } else {
            Some(verifier.edited(files, &edits)?)
        });
    }
    let sides = [
        (verifier.base_side(), &trees[0]),
        (verifier.head_side(), &trees[1]),
    ]
    .map(|(side, edited)| TestedSide {
        files: edited.as_ref().unwrap_or(side.files),
        dependencies_of: if linter.reads_dependencies {
            side.dependencies_of
        } else {
            verifier.executor.trusted()
        },
        ..side
    });
    let project = LintProject(linter);
    let [base, head] = verifier
        .executor
        .reports(&project, &project.suite(), sides)?;
    record_reports(run, &[&base, &head]);
    judge(verifier, &base, &head, run)
}

fn judge(verifier: &Verifier<'_>, base: &Report, head: &Report, run: &mut Run) -> Result<()> {
    if let Some(reason) = &head.not_ready {
        run.summary.clone_from(reason);
        return Ok(());
    }
    if let Some(reason) = &base.not_ready {
        run.summary = format!("the base could not be checked: {reason}");
        return Ok(());
    }
    let tool = run.runner.clone();
    let changed = ChangedFiles::of(verifier, &base.diagnostics, &head.diagnostics)?;
    let mut new = changed.new_diagnostics(&base.diagnostics, &head.diagnostics);
    let old = head.diagnostics.len() - new.len();
    let mut has_doubt = head.has_stopped_early;
    if base.has_stopped_early {
        let unplaced = new
            .extract_if(.., |diagnostic| !changed.is_on_changed_line(diagnostic))
            .count();
        if unplaced > 0 {
            has_doubt = true;
            run.notes.push(format!("{tool} stops early on the base, so {} outside the changed lines may be old, and were left out.", count(unplaced, "complaint")));
        }
    }
    (run.outcome, run.summary) = match (new.len(), has_doubt) {
        (0, true) => (
            Outcome::Inconclusive,
            format!("{tool} stops at an old error, before it has checked everything"),
        ),
        (0, false) => (Outcome::Pass, format!("{tool} has no new complaint")),
        (number, _) => (
            Outcome::Regression,
            format!("{tool} has {}", count(number, "new complaint")),
        ),
    };
    if old > 0 {
        run.summary += &format!("; the base has {old} already");
    }
    if new.len() > MOST_DIAGNOSTICS {
        new.truncate(MOST_DIAGNOSTICS);
        run.notes
            .push(format!("Only the first {MOST_DIAGNOSTICS} are kept."));
    }
    name_and_place(verifier, &mut new)?;
    run.diagnostics = new;
    Ok(())
}

/// Gives each diagnostic its key, and its lines in the change's own head, which may have been merged with the base.
fn name_and_place(verifier: &Verifier<'_>, diagnostics: &mut [Diagnostic]) -> Result<()> {
    let (repo, mut locator) = (verifier.repo, Locator::default());
    let tested = CommitRange {
        base: verifier.base.commit.clone(),
        head: verifier.head.commit.clone(),
    };
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for diagnostic in diagnostics.iter_mut() {
        let text = locator.text(repo, &tested, &diagnostic.anchor)?;
        let code = Option::zip(text.as_deref(), diagnostic.line())
            .map_or("", |(text, line)| Text::line(text, line).trim());
        let path = diagnostic.anchor.path().unwrap_or("");
        let name = digest([path, &diagnostic.wording(), code]);
        let repeat = repeats.entry(name.clone()).or_default();
        diagnostic.key = format!("{name} {repeat}");
        *repeat += 1;

        let pin = locator.pin(repo, &tested, diagnostic.anchor.clone())?;
        let shown = locator.follow(repo, &pin, &CommitRange::of(verifier.change))?;
        if shown.code != pin.code {
            diagnostic.suggestion = None;
        }
        if shown.anchor.path().is_some()
            && locator
                .text(repo, &CommitRange::of(verifier.change), &shown.anchor)?
                .is_none()
        {
            // The base has gained that file since the change began.
            diagnostic.title = format!("{}: {}", diagnostic.anchor, diagnostic.title);
            diagnostic.anchor = Anchor::Change;
        } else {
            diagnostic.anchor = shown.anchor;
        }
    }
    diagnostics.sort_by(|one, other| one.key.cmp(&other.key));
    Ok(())
}
