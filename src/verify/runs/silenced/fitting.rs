//! Whether a deleted test is for code that the change takes away, when its file no longer builds or loads.
//!
//! One such test breaks its whole file, so a run cannot tell it from the others. Their text has to.

use std::collections::HashSet;

use super::choosing::own_name;
use super::removed_text::{CodeDiffs, RemovedText, code_diffs};
use crate::domain::path::{RepoPath, stem};
use crate::domain::run::NotRun;
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::syntax::symbols::{SymbolKind, is_name_node, symbols};
use crate::syntax::{Language, descendants};
use crate::verify::judge::Compared;
use crate::verify::test_split::TestSplit;
use crate::verify::verifier::Verifier;

/// Those of the `deleted` tests that name nothing which the change removes or declares anew.
/// `tests` are all of the run's.
pub fn tests_that_may_still_fit<'a>(
    verifier: &Verifier<'_>,
    mut deleted: Vec<&'a Compared>,
    tests: &[Compared],
) -> Result<Vec<&'a Compared>> {
    // A file that goes with all its tests, and no longer loads, is about what went with it.
    let moved = tests
        .iter()
        .filter(|test| test.result.not_run == Some(NotRun::Moved));
    let renamed_files: HashSet<&RepoPath> =
        moved.filter_map(|test| test.result.file.as_ref()).collect();
    deleted.retain(|test| {
        test.result
            .file
            .as_ref()
            .is_none_or(|file| verifier.head.has(file) || renamed_files.contains(file))
    });
    if deleted.is_empty() {
        return Ok(deleted);
    }
    let diffs = code_diffs(verifier)?;
    let withdrawn = withdrawn_names(&diffs, &TestSplit::of_change(verifier)?.product);
    let removed = RemovedText::of(&diffs);
    deleted.retain(|test| {
        // A test's own name also goes from a file that holds both code and tests.
        let is_withdrawn = |word: &str| word != own_name(test) && withdrawn.contains(word);
        removed
            .blocks_of(test)
            .iter()
            .any(|block| !identifiers(block).any(is_withdrawn))
    });
    Ok(deleted)
}

/// The product's modules and outer names that are gone, and its definitions whose first line is edited.
fn withdrawn_names(diffs: &CodeDiffs<'_>, product: &[RepoPath]) -> HashSet<String> {
    let mut names = HashSet::new();
    for (path, diff) in diffs.iter().filter(|(path, _)| product.contains(path)) {
        if diff.new.is_empty() {
            names.insert(stem(path).into());
        }
        let Some(language) = Language::of(path) else {
            continue;
        };
        let (old, new) = (diff.old.content(), diff.new.content());
        let kept = names_outside_functions(language, new);
        names.extend(
            names_outside_functions(language, old)
                .difference(&kept)
                .map(ToString::to_string),
        );
        let edited = symbols(language, old)
            .into_iter()
            .filter(|symbol| diff.new_line_of(symbol.lines.start).is_err());
        names.extend(edited.map(|symbol| symbol.name));
    }
    names
}

/// Such as fields, variants and re-exports, which a test can use.
fn names_outside_functions(language: Language, source: &str) -> HashSet<&str> {
    let Some(tree) = language.parse(source) else {
        return HashSet::new();
    };
    let functions = symbols(language, source)
        .into_iter()
        .filter(|symbol| symbol.kind == SymbolKind::Function);
    let in_functions: HashSet<u32> = functions
        .flat_map(|function| function.lines.start..=function.lines.end)
        .collect();
    descendants(tree.root_node())
        .filter(|node| {
            is_name_node(*node) && !in_functions.contains(&(node.start_position().row as u32 + 1))
        })
        .map(|node| &source[node.byte_range()])
        .collect()
}
