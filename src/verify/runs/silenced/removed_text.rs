//! The text of the tests that a change removes, in any language. Runners name a test, and do not say where it ends.

use std::collections::{HashMap, HashSet};

use super::choosing::own_name;
use crate::domain::definition_lines::indentation;
use crate::domain::diff::FileDiff;
use crate::domain::lines::{Lines, Side};
use crate::domain::path::RepoPath;
use crate::domain::role::is_code;
use crate::domain::run::NotRun;
use crate::error::Result;
use crate::verify::judge::Compared;
use crate::verify::verifier::Verifier;

pub type CodeDiffs<'a> = Vec<(&'a RepoPath, FileDiff)>;

pub fn code_diffs<'a>(verifier: &'a Verifier<'_>) -> Result<CodeDiffs<'a>> {
    let files = verifier.changed.iter().filter(|file| is_code(&file.path));
    files
        .map(|file| Ok((&file.path, verifier.repo.diff(file)?)))
        .collect()
}

/// Each file's removed lines, in blocks.
pub struct RemovedText<'a>(HashMap<&'a RepoPath, Vec<String>>);

impl<'a> RemovedText<'a> {
    pub fn of(diffs: &CodeDiffs<'a>) -> Self {
        Self(
            diffs
                .iter()
                .map(|(path, diff)| (*path, removed_blocks(diff)))
                .collect(),
        )
    }

    /// The blocks that may be `test`, since they have its name.
    pub fn blocks_of(&self, test: &Compared) -> Vec<&str> {
        let blocks: Vec<&String> = match &test.result.file {
            Some(file) => self.0.get(file).into_iter().flatten().collect(),
            None => self.0.values().flatten().collect(),
        };
        blocks
            .into_iter()
            .map(String::as_str)
            .filter(|block| has_words(block, own_name(test)))
            .collect()
    }
}

/// A test seems to have moved when another file gains one of its name. If its own file stays, and half of its lines
/// arrive nowhere, this marks it as deleted and the other as added.
pub fn undo_false_moves(verifier: &Verifier<'_>, tests: &mut [Compared]) -> Result<()> {
    let has_left_its_file = |test: &Compared| {
        test.result.not_run == Some(NotRun::Moved)
            && test
                .result
                .file
                .as_ref()
                .is_some_and(|file| verifier.head.has(file))
    };
    if !tests.iter().any(has_left_its_file) {
        return Ok(());
    }
    let diffs = code_diffs(verifier)?;
    let removed = RemovedText::of(&diffs);
    let added: HashSet<&str> = diffs
        .iter()
        .flat_map(|(_, diff)| diff.changed_lines())
        .filter(|(side, ..)| *side == Side::New)
        .map(|(.., line)| line.trim())
        .collect();
    let mut deleted = HashSet::new();
    for test in tests.iter_mut().filter(|test| has_left_its_file(test)) {
        let has_arrived = |block: &&str| {
            let body = block.lines().filter(|line| {
                line.contains(char::is_alphanumeric) && !line.contains(own_name(test))
            });
            let (arrived, lost): (Vec<&str>, Vec<&str>) =
                body.partition(|line| added.contains(line.trim()));
            if arrived.is_empty() && lost.is_empty() {
                added.contains(block.trim())
            } else {
                arrived.len() > lost.len()
            }
        };
        let blocks = removed.blocks_of(test);
        if !blocks.is_empty() && !blocks.iter().any(has_arrived) {
            test.result.set_not_run(NotRun::Deleted);
            deleted.insert(test.id.clone());
        }
    }
    for test in tests {
        test.is_added |= test
            .moved_from
            .take_if(|old_id| deleted.contains(old_id))
            .is_some();
    }
    Ok(())
}

/// Whether `text` has `words`, other than as part of a longer name.
fn has_words(text: &str, words: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(words).any(|(start, _)| {
        !text[..start].ends_with(is_in_name) && !text[start + words.len()..].starts_with(is_in_name)
    })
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
