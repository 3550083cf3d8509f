//! Whether a deleted test is for code that the change takes away, when its file no longer builds or loads.
//!
//! One such test breaks its whole file, so a run cannot tell it from the others. Their text has to.

use crate::domain::role::is_code;
use std::collections::{HashMap, HashSet};

use super::choosing::own_name;
use crate::domain::definition_lines::indentation;
use crate::domain::diff::FileDiff;
use crate::domain::lines::Lines;
use crate::domain::path::{RepoPath, stem};
use crate::domain::run::NotRun;
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::syntax::Language;
use crate::syntax::symbols::symbols;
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
    let mut diffs = Vec::new();
    for file in verifier.changed.iter().filter(|file| is_code(&file.path)) {
        diffs.push((&file.path, verifier.repo.diff(file)?));
    }
    let withdrawn = withdrawn_names(&diffs, &TestSplit::of_change(verifier)?.product);
    let blocks: HashMap<_, _> = diffs
        .iter()
        .map(|(path, diff)| (*path, removed_blocks(diff)))
        .collect();
    deleted.retain(|test| {
        let name = own_name(test);
        let mut candidates: Vec<&String> = match &test.result.file {
            Some(file) => blocks.get(file).into_iter().flatten().collect(),
            None => blocks.values().flatten().collect(),
        };
        candidates.retain(|block| block.contains(name));
        // A test's own name also goes from a file that holds both code and tests.
        let uses_withdrawn = |block: &&String| {
            identifiers(block).any(|word| word != name && withdrawn.contains(word))
        };
        !candidates.is_empty() && !candidates.iter().any(uses_withdrawn)
    });
    Ok(deleted)
}

/// The product's names that no changed file has any more, and those of its definitions whose first line is edited.
fn withdrawn_names(diffs: &[(&RepoPath, FileDiff)], product: &[RepoPath]) -> HashSet<String> {
    let kept: HashSet<&str> = diffs
        .iter()
        .flat_map(|(_, diff)| identifiers(diff.new.content()))
        .collect();
    let mut names = HashSet::new();
    for (path, diff) in diffs.iter().filter(|(path, _)| product.contains(path)) {
        let gone = identifiers(diff.old.content()).filter(|word| !kept.contains(word));
        names.extend(gone.map(String::from));
        if diff.new.is_empty() {
            names.insert(stem(path).into());
        }
        if let Some(language) = Language::of(path) {
            let edited = symbols(language, diff.old.content())
                .into_iter()
                .filter(|symbol| diff.new_line_of(symbol.lines.start).is_err());
            names.extend(edited.map(|symbol| symbol.name));
        }
    }
    names
}

/// The removed lines, split wherever a line starts at the outermost level of its edit.
fn removed_blocks(diff: &FileDiff) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    for edit in diff.edits.iter().filter(|edit| !edit.old.is_empty()) {
        let mut lines: Vec<&str> = diff
            .old
            .lines(Lines::new(edit.old.start + 1, edit.old.end))
            .collect();
        lines.retain(|line| !line.trim().is_empty());
        let outermost = lines.iter().map(|line| indentation(line)).min();
        let mut has_code = true;
        for (index, line) in lines.into_iter().enumerate() {
            let is_outermost = Some(indentation(line)) == outermost;
            let text = line.trim_start();
            let is_closing = text.starts_with([')', ']', '}']);
            if index == 0 || (is_outermost && has_code && !is_closing) {
                blocks.push(String::new());
                has_code = false;
            }
            // Decorators and attributes belong to what follows them.
            has_code |= is_outermost && text.starts_with(char::is_alphabetic);
            if let Some(block) = blocks.last_mut() {
                block.extend([line, "\n"]);
            }
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::domain::diff::{Edit, Text};

    #[test]
    fn removed_lines_split_at_each_outermost_test() {
        let expected = [
            "@mark(\n    Old,\n)\ndef test_a():\n    pass\n",
            "class TestB:\n    def test_b(self):\n        pass\n",
            "it('c', () => {\n  c();\n});\n",
        ];
        let old = Text::new(expected.join("\n"));
        let diff = FileDiff {
            edits: vec![Edit {
                old: 0..old.len(),
                new: 0..0,
            }],
            old: Arc::new(old),
            ..FileDiff::default()
        };
        assert_eq!(removed_blocks(&diff), expected);
    }
}
