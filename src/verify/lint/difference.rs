//! Which of the head's diagnostics the base does not have. Each of the base's is followed through the diff.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::domain::diagnostic::Diagnostic;
use crate::domain::diff::FileDiff;
use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::verify::verifier::Verifier;

/// The changed files that have a diagnostic on either side.
#[derive(Default)]
pub struct ChangedFiles {
    /// By the path on the head.
    diffs: HashMap<RepoPath, FileDiff>,
    /// The path on the head, by the path on the base.
    renames: HashMap<RepoPath, RepoPath>,
}

/// Where a diagnostic is, in terms that both sides share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SharedPlace {
    WholeFile,
    /// A line that the change leaves alone, by its number on the head.
    Line(u32),
    /// Lines that the change rewrites, by where they start on the head.
    Edit(u32),
}

struct Located<'a> {
    path: &'a str,
    place: SharedPlace,
    /// Its line without the indentation, if its file has changed.
    code: Option<&'a str>,
    wording: String,
    diagnostic: &'a Diagnostic,
}

impl ChangedFiles {
    pub fn of(verifier: &Verifier<'_>, base: &[Diagnostic], head: &[Diagnostic]) -> Result<Self> {
        let named: HashSet<&str> = base
            .iter()
            .chain(head)
            .filter_map(|diagnostic| diagnostic.anchor.path())
            .collect();
        let mut files = Self::default();
        if named.is_empty() {
            return Ok(files);
        }
        for file in verifier
            .repo
            .files_with_renames(&verifier.base.commit, &verifier.head.commit)?
        {
            if named.contains(file.old_path()) || named.contains(file.path.as_str()) {
                files
                    .diffs
                    .insert(file.path.clone(), verifier.repo.diff(&file)?);
                files
                    .renames
                    .extend(file.renamed_from.map(|old_path| (old_path, file.path)));
            }
        }
        Ok(files)
    }

    fn on_base<'a>(&'a self, diagnostic: &'a Diagnostic) -> Located<'a> {
        let old_path = diagnostic.anchor.path().unwrap_or("");
        let path = self
            .renames
            .get(old_path)
            .map_or(old_path, |path| path.as_str());
        let (diff, line) = (self.diffs.get(path), diagnostic.line());
        let place = match (diff, line) {
            (_, None) => SharedPlace::WholeFile,
            (None, Some(line)) => SharedPlace::Line(line),
            (Some(diff), Some(line)) => diff
                .new_line_of(line)
                .map_or_else(|edit| SharedPlace::Edit(edit.new.start), SharedPlace::Line),
        };
        let code = diff
            .zip(line)
            .map(|(diff, line)| diff.old.line(line).trim());
        Located {
            path,
            place,
            code,
            wording: diagnostic.wording(),
            diagnostic,
        }
    }

    fn on_head<'a>(&'a self, diagnostic: &'a Diagnostic) -> Located<'a> {
        let path = diagnostic.anchor.path().unwrap_or("");
        let (diff, line) = (self.diffs.get(path), diagnostic.line());
        let edit = diff
            .zip(line)
            .and_then(|(diff, line)| diff.edit_that_adds(line));
        let place = match (edit, line) {
            (Some(edit), _) => SharedPlace::Edit(edit.new.start),
            (None, Some(line)) => SharedPlace::Line(line),
            (None, None) => SharedPlace::WholeFile,
        };
        let code = diff
            .zip(line)
            .map(|(diff, line)| diff.new.line(line).trim());
        Located {
            path,
            place,
            code,
            wording: diagnostic.wording(),
            diagnostic,
        }
    }

    pub fn is_on_changed_line(&self, diagnostic: &Diagnostic) -> bool {
        matches!(self.on_head(diagnostic).place, SharedPlace::Edit(_))
    }

    /// Each of `base` accounts for at most one of `head`, the closest matches first.
    pub fn new_diagnostics(&self, base: &[Diagnostic], head: &[Diagnostic]) -> Vec<Diagnostic> {
        let mut sides = [
            base.iter()
                .map(|diagnostic| self.on_base(diagnostic))
                .collect(),
            head.iter()
                .map(|diagnostic| self.on_head(diagnostic))
                .collect(),
        ];
        // The same words about the same code.
        remove_pairs(&mut sides, |one| {
            Some((
                one.path,
                one.place,
                one.code,
                &one.diagnostic.title,
                &one.diagnostic.rule,
            ))
        });
        // The same, apart from numbers.
        remove_pairs(&mut sides, |one| {
            Some((one.path, one.place, one.code, one.wording.clone()))
        });
        // Code that moved within its file.
        remove_pairs(&mut sides, |one| {
            Some((one.path, one.code?, one.wording.clone()))
        });
        // Code that was edited, and still has the fault.
        remove_pairs(&mut sides, |one| {
            Some((one.path, one.place, one.wording.clone()))
        });
        // Code that moved to another file.
        remove_pairs(&mut sides, |one| {
            matches!(one.place, SharedPlace::Edit(_)).then_some((one.code?, one.wording.clone()))
        });
        // A complaint about a whole file or block is made at its first line, and leaves that line when code is put above it.
        sides[0].retain(|one| !matches!(one.place, SharedPlace::Edit(_)) && one.code.is_some());
        remove_pairs(&mut sides, |one| Some((one.path, one.wording.clone())));
        let [_, new] = sides;
        new.into_iter().map(|one| one.diagnostic.clone()).collect()
    }
}

/// Removes one diagnostic from each side for as long as two have the same key.
fn remove_pairs<'a, K: Eq + Hash>(
    [base, head]: &mut [Vec<Located<'a>>; 2],
    key: impl Fn(&Located<'a>) -> Option<K>,
) {
    let mut unpaired: HashMap<K, Vec<usize>> = HashMap::new();
    for (index, one) in base.iter().enumerate() {
        if let Some(key) = key(one) {
            unpaired.entry(key).or_default().push(index);
        }
    }
    let mut is_paired = vec![false; base.len()];
    head.retain(|one| {
        let partner = key(one).and_then(|key| unpaired.get_mut(&key)?.pop());
        partner.inspect(|index| is_paired[*index] = true).is_none()
    });
    let mut is_paired = is_paired.into_iter();
    base.retain(|_| is_paired.next() == Some(false));
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::domain::anchor::Anchor;
    use crate::domain::diff::Text;
    use crate::git::diff_texts;

    /// A linter that complains of each `bad` on a line.
    fn lint(text: &str) -> Vec<Diagnostic> {
        let hits = (1..)
            .zip(text.lines())
            .flat_map(|(number, line)| line.matches("bad").map(move |_| number));
        hits.map(|line| Diagnostic {
            anchor: Anchor::on_line(&"a".into(), line),
            title: format!("bad on line {line}"),
            ..Diagnostic::default()
        })
        .collect()
    }

    fn new_lines(base: &str, head: &str) -> Vec<u32> {
        let diff = diff_texts(
            Arc::new(Text::new(base.into())),
            Arc::new(Text::new(head.into())),
        )
        .unwrap();
        let files = ChangedFiles {
            diffs: HashMap::from([("a".into(), diff)]),
            ..ChangedFiles::default()
        };
        files
            .new_diagnostics(&lint(base), &lint(head))
            .iter()
            .filter_map(Diagnostic::line)
            .collect()
    }

    #[test]
    fn only_what_the_change_adds_is_new() {
        assert_eq!(new_lines("x\nbad\n", "y\nz\nx\nbad\n"), [0; 0]);
        assert_eq!(new_lines("x\nbad(1)\n", "x\nbad(2)\n"), [0; 0]);
        assert_eq!(new_lines("x\nbad\n", "bad\nx\nbad\n"), [1]);
        assert_eq!(new_lines("x\nbad(1)\n", "x\nbad(0)\n  bad(1)\n"), [2]);
        assert_eq!(new_lines("bad\n", "bad bad\n"), [1]);
        // One is mended, and another appears elsewhere.
        assert_eq!(new_lines("bad(1)\nx\ny\n", "good\nx\ny\nbad(2)\n"), [4]);
    }

    #[test]
    fn a_complaint_about_a_whole_file_is_old_when_lines_are_added_above_it() {
        let diff = diff_texts(
            Arc::new(Text::new("x\n".into())),
            Arc::new(Text::new("y\nx\n".into())),
        )
        .unwrap();
        let files = ChangedFiles {
            diffs: HashMap::from([("a".into(), diff)]),
            ..ChangedFiles::default()
        };
        assert_eq!(files.new_diagnostics(&lint("bad"), &lint("bad")), []);
    }

    proptest! {
        #![proptest_config(crate::fuzzing::seeded())]

        #[test]
        fn moving_lines_about_causes_nothing(order in Just(Vec::from_iter(0..12)).prop_shuffle()) {
            let text = |order: &[i32]| -> String {
                order.iter().map(|number| format!("{} {}\n", if number % 3 == 0 { "bad" } else { "fine" }, number % 6)).collect()
            };
            prop_assert!(new_lines(&text(&Vec::from_iter(0..12)), &text(&order)).is_empty());
        }
    }
}
