//! The head, with some of its files as the base has them.

use std::collections::{BTreeSet, HashSet};

use crate::domain::path::{RepoPath, folder_of};
use crate::domain::role::FileRole;
use crate::error::Result;
use crate::git::FileEdits;
use crate::syntax::test_names::declared_tests;
use crate::verify::execute::TestedSide;
use crate::verify::judge::Compared;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::test_split::{content_of, with_tests_of};
use crate::verify::verifier::Verifier;

/// The base's versions of the changed files that hold `silenced`. A file with product code gets only its tests back.
pub fn test_files_as_on_base(
    verifier: &Verifier<'_>,
    base: &Report,
    silenced: &[&Compared],
) -> Result<FileEdits> {
    let files = silenced.iter().map(|test| {
        base.cases
            .get(&test.id)
            .and_then(|case| case.file.as_ref())
            .or(test.result.file.as_ref())
    });
    let named: BTreeSet<&RepoPath> = files.clone().flatten().collect();
    let is_any_unknown = files.clone().any(|file| file.is_none());
    let mut edits = FileEdits::new();
    for file in verifier.changed.iter().filter(|file| file.old.is_some()) {
        let is_test = FileRole::of(&file.path) == FileRole::Test;
        if is_test && (is_any_unknown || named.contains(&file.path)) {
            edits.insert(file.path.clone(), content_of(verifier.repo, file.old)?);
        } else if named.contains(&file.path)
            && let Some(entry) = file.new
        {
            let mixed = with_tests_of(
                &file.path,
                &verifier.head.text(&file.path)?,
                &verifier.base.text(&file.path)?,
            );
            edits.insert(file.path.clone(), Some((entry.mode, mixed.into_bytes())));
        }
    }
    edits.extend(base_versions(
        verifier,
        &files_that_took_tests(verifier, &named)?,
    )?);
    Ok(edits)
}

/// The files beside `restored` to which the change moves some of their tests. A package cannot declare a test twice.
fn files_that_took_tests(
    verifier: &Verifier<'_>,
    restored: &BTreeSet<&RepoPath>,
) -> Result<Vec<RepoPath>> {
    let mut restored_tests = HashSet::new();
    for path in restored {
        let names = declared_tests(path, &verifier.base.text(path)?);
        restored_tests.extend(names.into_iter().map(|name| (folder_of(path), name)));
    }
    let mut files = Vec::new();
    for path in verifier.changed.iter().map(|file| &file.path) {
        if FileRole::of(path) == FileRole::Test
            && declared_tests(path, &verifier.head.text(path)?)
                .into_iter()
                .any(|name| restored_tests.contains(&(folder_of(path), name)))
        {
            files.push(path.clone());
        }
    }
    Ok(files)
}

pub fn base_versions(verifier: &Verifier<'_>, paths: &[RepoPath]) -> Result<FileEdits> {
    paths
        .iter()
        .map(|path| {
            Ok((
                path.clone(),
                content_of(verifier.repo, verifier.base.entry(path))?,
            ))
        })
        .collect()
}

pub fn run_with(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    edits: &FileEdits,
) -> Result<Report> {
    let files = verifier.edited(&verifier.head, edits)?;
    let side = TestedSide {
        label: "head with the base's tests",
        files: &files,
        ..verifier.head_side()
    };
    verifier.executor.report(project, suite, side)
}
