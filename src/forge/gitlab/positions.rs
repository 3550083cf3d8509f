//! GitLab's description of where an inline comment is.

use serde::Deserialize;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use super::merge_requests::{DiffRefs, GitlabFileDiff};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::ids::CommitId;
use crate::domain::pattern::pattern;
use crate::domain::review::InlineComment;

/// A draft note that is on no code has one too, with every field null.
#[derive(Deserialize)]
pub struct NotePosition {
    pub head_sha: Option<CommitId>,
    old_path: Option<String>,
    new_path: Option<String>,
    old_line: Option<u32>,
    new_line: Option<u32>,
    #[serde(default)]
    line_range: Value,
}

impl NotePosition {
    pub fn anchor(&self) -> Option<Anchor> {
        let path = self.new_path.clone().or_else(|| self.old_path.clone())?;
        // A line's code is `DIGEST_OLD_NEW`.
        let (side, last, part_of_code) = match (self.new_line, self.old_line) {
            (None, Some(line)) => (Side::Old, Some(line), 1),
            (line, _) => (Side::New, line, 2),
        };
        let start_code = self.line_range["start"]["line_code"]
            .as_str()
            .unwrap_or_default();
        let first = start_code
            .split('_')
            .nth(part_of_code)
            .and_then(|line| line.parse().ok());
        Some(Anchor::new(Some(path), first.or(last), last).on_side(side))
    }
}

/// A line of a diff. Both counts are known, even for a line that is on one side only.
#[derive(Clone, Copy)]
struct PatchLine {
    sign: char,
    old: u32,
    new: u32,
}

impl PatchLine {
    fn find(patch: &str, side: Side, number: u32) -> Option<Self> {
        let (mut old, mut new) = (0, 0);
        for text in patch.split('\n') {
            if let Some(header) = pattern!(r"^@@ -(\d+)(?:,\d+)? \+(\d+)").captures(text) {
                old = header[1].parse().ok()?;
                new = header[2].parse().ok()?;
                continue;
            }
            let Some(sign @ ('+' | '-' | ' ')) = text.chars().next() else {
                continue;
            };
            let line = Self { sign, old, new };
            if line.number_on(side) == Some(number) {
                return Some(line);
            }
            old += u32::from(sign != '+');
            new += u32::from(sign != '-');
        }
        None
    }

    fn number_on(self, side: Side) -> Option<u32> {
        match side {
            Side::Old => (self.sign != '+').then_some(self.old),
            Side::New => (self.sign != '-').then_some(self.new),
        }
    }

    /// GitLab wants both numbers for an unchanged line, and only one for any other.
    fn numbers(self) -> Value {
        let mut fields = json!({});
        for (name, side) in [("old_line", Side::Old), ("new_line", Side::New)] {
            if let Some(number) = self.number_on(side) {
                fields[name] = number.into();
            }
        }
        fields
    }

    /// It has no line numbers of its own. GitLab turns those of a draft into text, and then refuses them.
    fn as_end_of_range(self, path: &str) -> Value {
        let mut fields = json!({ "line_code": format!("{}_{}_{}", hex::encode(Sha1::digest(path)), self.old, self.new) });
        match self.sign {
            '+' => fields["type"] = "new".into(),
            '-' => fields["type"] = "old".into(),
            _ => {}
        }
        fields
    }
}

/// `None` if the comment's lines are not in `files`.
pub fn position_of(
    comment: &InlineComment,
    files: &[GitlabFileDiff],
    refs: &DiffRefs,
) -> Option<Value> {
    let file = files.iter().find(|file| file.new_path == comment.path)?;
    let last = PatchLine::find(&file.diff, comment.side, comment.lines.end)?;
    let mut position = last.numbers();
    position["position_type"] = "text".into();
    position["base_sha"] = json!(refs.base_sha);
    position["start_sha"] = json!(refs.start_sha);
    position["head_sha"] = json!(refs.head_sha);
    position["old_path"] = json!(file.old_path);
    position["new_path"] = json!(file.new_path);
    if comment.is_on_range() {
        let first = PatchLine::find(&file.diff, comment.side, comment.lines.start)?;
        let path = &file.new_path;
        position["line_range"] =
            json!({ "start": first.as_end_of_range(path), "end": last.as_end_of_range(path) });
    }
    Some(position)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unchanged_line_has_both_numbers_and_any_other_has_one() {
        let patch = "@@ -4,3 +6,4 @@ def f():\n same\n-old\n+new\n+newer\n last\n\\ No newline at end of file\n";
        let cases = [
            (Side::New, 6, json!({ "old_line": 4, "new_line": 6 })),
            (Side::Old, 5, json!({ "old_line": 5 })),
            (Side::New, 8, json!({ "new_line": 8 })),
            (Side::New, 9, json!({ "old_line": 6, "new_line": 9 })),
            (Side::New, 10, Value::Null),
        ];
        for (side, number, expected) in cases {
            let found = PatchLine::find(patch, side, number).map(PatchLine::numbers);
            assert_eq!(found.unwrap_or_default(), expected, "{number}");
        }
    }
}
