//! Applying findings' suggestions to the head's files.

use std::collections::BTreeMap;
use std::ops::Range;

use super::open_change::OpenChange;
use crate::domain::anchor::Lines;
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::path::RepoPath;
use crate::domain::suggestion::SuggestedEdit;
use crate::error::Result;
use crate::git::FileEdits;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Bytes of a file, and what replaces them.
struct Splice {
    range: Range<usize>,
    bytes: Vec<u8>,
    /// The lines that the suggestion was written for.
    lines: Lines,
    /// It only replaces letters with letters, as the correction of a spelling does.
    is_spelling: bool,
}

impl Splice {
    /// Two fixes of the same code can each be right, and yet be wrong together, as `i < n` and `i <= n - 1` are.
    fn can_go_before(&self, later: &Self) -> bool {
        let shares_no_line = self.lines.end < later.lines.start;
        self.range.end < later.range.start
            && (shares_no_line || (self.is_spelling && later.is_spelling))
    }

    fn is_same_edit(&self, other: &Self) -> bool {
        self.range == other.range && self.bytes == other.bytes
    }
}

/// The files with every suggestion applied that still fits its lines and overlaps no other, and those suggestions' findings.
pub(super) fn apply_suggestions(
    open: &OpenChange,
    findings: &[&Finding],
) -> Result<(FileEdits, Vec<FindingId>)> {
    let suggested: Vec<_> = findings
        .iter()
        .filter_map(|finding| Some((finding.edit_to_apply()?, &finding.id)))
        .collect();
    apply_edits(open, &suggested)
}

/// The head's files with each edit that overlaps no other, and those edits' findings.
pub(super) fn apply_edits(
    open: &OpenChange,
    suggested: &[(SuggestedEdit, &FindingId)],
) -> Result<(FileEdits, Vec<FindingId>)> {
    let mut by_file: BTreeMap<&RepoPath, Vec<_>> = BTreeMap::new();
    for (edit, id) in suggested {
        by_file
            .entry(&edit.path)
            .or_default()
            .push((edit.lines, edit.code.as_str(), *id));
    }
    let mut edits = FileEdits::new();
    let mut applied = Vec::new();
    for (path, suggestions) in by_file {
        let head = &open.change.head;
        let text = open
            .repo
            .read(head, path)?
            .filter(|bytes| !bytes.contains(&0));
        let (Some(entry), Some(mut bytes)) = (open.repo.entry(head, path)?, text) else {
            continue;
        };
        let mut splices: Vec<_> = suggestions
            .into_iter()
            .filter_map(|(lines, code, id)| Some((splice(&bytes, lines, code)?, id)))
            .collect();
        // From the end backwards, so that each splice leaves the places of the remaining ones as they are.
        splices.sort_by_key(|(splice, _)| std::cmp::Reverse(splice.range.start));
        let mut last_applied: Option<&Splice> = None;
        for (splice, id) in &splices {
            if last_applied.is_none_or(|last| splice.can_go_before(last)) {
                bytes.splice(splice.range.clone(), splice.bytes.iter().copied());
                last_applied = Some(splice);
            }
            if last_applied.is_some_and(|last| last.is_same_edit(splice)) {
                applied.push((*id).clone());
            }
        }
        edits.insert(path.clone(), Some((entry.mode, bytes)));
    }
    Ok((edits, applied))
}

/// Only what differs is replaced, so that corrections of different words on one line can all be applied.
fn splice(file: &[u8], lines: Lines, code: &str) -> Option<Splice> {
    let file_lines: Vec<&[u8]> = file.split_inclusive(|byte| *byte == b'\n').collect();
    let first = lines.start as usize - 1;
    let old = file_lines.get(first..lines.end as usize)?.concat();
    let ending = if file_lines[0].ends_with(b"\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mark = if old.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        BYTE_ORDER_MARK
    } else {
        ""
    };
    let new: String = [mark]
        .into_iter()
        .chain(code.lines().flat_map(|line| [line, ending]))
        .collect();
    let new = if old.ends_with(b"\n") {
        &new
    } else {
        new.trim_end_matches(ending)
    }
    .as_bytes();

    let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let same_end = old[same_start..]
        .iter()
        .rev()
        .zip(new[same_start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let offset: usize = file_lines[..first].iter().map(|line| line.len()).sum();
    let removed = &old[same_start..old.len() - same_end];
    let inserted = &new[same_start..new.len() - same_end];
    Some(Splice {
        range: offset + same_start..offset + old.len() - same_end,
        bytes: inserted.to_vec(),
        lines,
        is_spelling: removed.iter().chain(inserted).all(u8::is_ascii_alphabetic),
    })
}
