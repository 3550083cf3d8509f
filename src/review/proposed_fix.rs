//! Turns the fix that a model proposes into an edit of exact lines.
//!
//! A model quotes better than it counts, so it gives the old lines and the new ones, and no numbers.

use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::diff::Text;
use crate::domain::path::RepoPath;
use crate::domain::suggestion::SuggestedEdit;

pub struct ProposedFix {
    pub path: RepoPath,
    pub old: String,
    pub new: String,
}

impl ProposedFix {
    /// `None` if `file` does not have the old lines, or the fix changes nothing. `finding` chooses among equal passages.
    pub fn edit_in(&self, file: &Text, finding: &Anchor) -> Option<SuggestedEdit> {
        let own_lines = match finding {
            Anchor::Lines(path, Side::New, lines) if *path == self.path => Some(*lines),
            _ => None,
        };
        let old: Vec<&str> = self.old.trim_matches('\n').lines().collect();
        let length = old.len() as u32;
        let (passage, indent) = (1..=(file.len() + 1).checked_sub(length.max(1))?)
            .map(|start| Lines::new(start, start + length.max(1) - 1))
            .filter_map(|lines| Some((lines, missing_indent(file.lines(lines), &old)?)))
            .min_by_key(|(lines, _)| own_lines.map(|own| own.distance(*lines)))?;

        let indented = |line: &str| {
            if line.trim().is_empty() {
                String::new()
            } else {
                format!("{indent}{line}")
            }
        };
        let mut new: Vec<String> = self.new.trim_matches('\n').lines().map(indented).collect();
        let mut lines = passage;
        while lines.count() > 1 && new.last().is_some_and(|last| last == file.line(lines.end)) {
            new.pop();
            lines.end -= 1;
        }
        while lines.count() > 1
            && new
                .first()
                .is_some_and(|first| first == file.line(lines.start))
        {
            new.remove(0);
            lines.start += 1;
        }
        if file.lines(lines).eq(new.iter().map(String::as_str)) {
            return None;
        }

        // An edit within the finding's own lines is widened to them, and is then an ordinary suggestion.
        if let Some(own) =
            own_lines.filter(|own| own.contains(lines.start) && own.contains(lines.end))
        {
            let kept = |number: u32| file.line(number).to_owned();
            new = (own.start..lines.start)
                .map(kept)
                .chain(new)
                .chain((lines.end + 1..=own.end).map(kept))
                .collect();
            lines = own;
        }
        Some(SuggestedEdit {
            path: self.path.clone(),
            lines,
            code: new.join("\n"),
        })
    }
}

/// The indentation that every one of the `quoted` lines lacks, since a prompt shows some code without it.
/// `None` if they are other lines than the `real` ones.
fn missing_indent<'a>(real: impl Iterator<Item = &'a str>, quoted: &[&str]) -> Option<&'a str> {
    let mut indent = None;
    for (real, quoted) in real
        .map(str::trim_end)
        .zip(quoted.iter().map(|line| line.trim_end()))
    {
        if real.is_empty() && quoted.is_empty() {
            continue;
        }
        let own = real
            .strip_suffix(quoted)
            .filter(|own| own.trim().is_empty())?;
        if *indent.get_or_insert(own) != own {
            return None;
        }
    }
    indent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_found_by_its_text_and_cut_to_what_it_changes() {
        let file = Text::new(
            "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 1\n"
                .into(),
        );
        let cases = [
            (
                "a.py:5",
                "return 1",
                "return 2",
                Some((6, 6, "        return 2")),
            ),
            (
                "a.py:1",
                "def g(self):\n    return 1\n",
                "def g(self):\n    x = 1\n    return x\n",
                Some((6, 6, "        x = 1\n        return x")),
            ),
            (
                "a.py:2-3",
                "        return 1",
                "        return 2",
                Some((2, 3, "    def f(self):\n        return 2")),
            ),
            ("a.py:3", "return 1", "", Some((3, 3, ""))),
            ("a.py:3", "def f(self):\nreturn 1", "x", None),
            ("a.py:3", "turn 1", "turn 2", None),
            ("a.py:3", "return 1", "return 1", None),
            ("a.py:3", "", "x", None),
        ];
        for (place, old, new, expected) in cases {
            let fix = ProposedFix {
                path: "a.py".into(),
                old: old.into(),
                new: new.into(),
            };
            let edit = fix.edit_in(&file, &Anchor::parse(place));
            let found = edit
                .as_ref()
                .map(|edit| (edit.lines.start, edit.lines.end, edit.code.as_str()));
            assert_eq!(found, expected, "{old}");
        }
    }
}
