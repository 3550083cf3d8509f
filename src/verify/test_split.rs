//! Telling a change's tests from its product code, even where one file holds both.

use std::collections::HashSet;

use crate::domain::diff::{FileChange, FileMode, TreeEntry};
use crate::domain::ids::BlobId;
use crate::domain::path::{RepoPath, extension};
use crate::domain::role::FileRole;
use crate::error::Result;
use crate::git::{FileEdits, Repo};
use crate::syntax::doc_examples::{examples, with_examples_of};
use crate::syntax::rust_tests::split;
use crate::verify::verifier::Verifier;

/// A change's files, by whether their tests or their product code changed. One file can be in both lists.
#[derive(Default)]
pub struct TestSplit {
    pub tests: Vec<RepoPath>,
    pub product: Vec<RepoPath>,
}

impl TestSplit {
    pub fn of(repo: &Repo, files: &[FileChange]) -> Result<Self> {
        Self::by_role(repo, files, |path| Ok(FileRole::of(path)))
    }

    /// Also asks the change's projects which files hold tests.
    pub(in crate::verify) fn of_change(verifier: &Verifier<'_>) -> Result<Self> {
        Self::by_role(verifier.repo, &verifier.changed, |path| {
            verifier.role_of(path)
        })
    }

    fn by_role(
        repo: &Repo,
        files: &[FileChange],
        role_of: impl Fn(&str) -> Result<FileRole>,
    ) -> Result<Self> {
        let mut found = Self::default();
        let deleted: HashSet<BlobId> = files
            .iter()
            .filter(|file| file.new.is_none())
            .filter_map(|file| Some(file.old?.blob))
            .collect();
        for file in files {
            let path = &file.path;
            let (has_changed_tests, has_changed_product) = match role_of(path)? {
                // A file that only moved has no new test.
                FileRole::Test => (
                    file.new.is_some_and(|new| !deleted.contains(&new.blob)),
                    false,
                ),
                FileRole::Source if matches!(extension(path), "rs" | "py") => {
                    let (old, new) = (text_of(repo, file.old)?, text_of(repo, file.new)?);
                    let (old_tests, new_tests) =
                        (inline_tests(path, &old), inline_tests(path, &new));
                    if new_tests == old_tests || new_tests.is_empty() {
                        (false, true)
                    } else {
                        (
                            true,
                            !with_tests_of(path, &old, &new)
                                .split_whitespace()
                                .eq(new.split_whitespace()),
                        )
                    }
                }
                FileRole::Source | FileRole::Other => (false, true),
                FileRole::Document => (false, is_among_code(path)),
                FileRole::TestSetUp | FileRole::Manifest => (false, false),
            };
            if has_changed_tests {
                found.tests.push(path.clone());
            }
            if has_changed_product {
                found.product.push(path.clone());
            }
        }
        Ok(found)
    }

    /// The edits that take the product code of `files` back to the base, and keep their tests.
    pub(super) fn reverting_edits(&self, repo: &Repo, files: &[FileChange]) -> Result<FileEdits> {
        let mut edits = FileEdits::new();
        for file in files
            .iter()
            .filter(|file| self.product.contains(&file.path))
        {
            let content = match file.old {
                Some(old) if self.tests.contains(&file.path) => {
                    let mixed = with_tests_of(
                        &file.path,
                        &text_of(repo, file.old)?,
                        &text_of(repo, file.new)?,
                    );
                    Some((old.mode, mixed.into_bytes()))
                }
                Some(old) if old.mode == FileMode::Submodule => continue,
                None if file.new.is_some_and(|new| new.mode == FileMode::Submodule) => continue,
                old => content_of(repo, old)?,
            };
            edits.insert(file.path.clone(), content);
        }
        Ok(edits)
    }
}

/// A template or a picture can ship with the code, though its name says that it is documentation.
fn is_among_code(path: &str) -> bool {
    path.split('/')
        .rev()
        .skip(1)
        .any(|folder| matches!(folder, "src" | "lib" | "templates"))
}

fn text_of(repo: &Repo, entry: Option<TreeEntry>) -> Result<String> {
    match entry {
        Some(entry) => Ok(repo.text(entry)?.content().into()),
        None => Ok(String::new()),
    }
}

/// A file as [`FileEdits`] holds it.
pub fn content_of(repo: &Repo, entry: Option<TreeEntry>) -> Result<Option<(FileMode, Vec<u8>)>> {
    entry
        .map(|entry| Ok((entry.mode, repo.blob(entry.blob)?.content().to_vec())))
        .transpose()
}

/// The tests in a file of product code: Rust's test items, and examples in documentation.
fn inline_tests(path: &str, source: &str) -> String {
    let items = if extension(path) == "rs" {
        split(source).tests
    } else {
        String::new()
    };
    items + &examples(path, source)
}

/// The product code of `product_from`, with the inline tests of `tests_from`.
pub fn with_tests_of(path: &str, product_from: &str, tests_from: &str) -> String {
    let documented = with_examples_of(path, product_from, tests_from);
    if extension(path) != "rs" {
        return documented;
    }
    format!(
        "{}\n\n{}",
        split(&documented).product,
        split(tests_from).tests
    )
}
