//! Notes on a changed file, for what its lines do not show: modes, submodules, line endings and the like.

use super::ids::blob_oid;
use crate::domain::diff::{FileChange, FileDiff, FileMode};
use crate::domain::text::count;

/// The notes that need only the file's tree entries.
pub(super) fn entry_notes(file: &FileChange) -> Vec<String> {
    let mut notes = Vec::new();
    if let (Some(old), Some(new)) = (file.old, file.new)
        && old.mode != new.mode
    {
        notes.push(format!("mode changed: {} → {}", old.mode, new.mode));
    }
    let mut commits = Vec::new();
    for entry in [file.old, file.new].into_iter().flatten() {
        if entry.mode == FileMode::Submodule {
            commits.push(format!("{:.7}", blob_oid(entry.blob).to_string()));
        }
    }
    if !commits.is_empty() {
        notes.push(format!("submodule at {}", commits.join(" → ")));
    }
    match latest_mode(file) {
        Some(FileMode::Symlink) => notes.push("symlink; the line is its target".into()),
        Some(FileMode::Executable) if file.old.is_none() => notes.push("executable".into()),
        _ => {}
    }
    notes
}

fn latest_mode(file: &FileChange) -> Option<FileMode> {
    Some(file.new.or(file.old)?.mode)
}

/// The notes that need the file's text.
pub(super) fn text_notes(diff: &FileDiff, file: &FileChange) -> Vec<String> {
    let mut notes = line_ending_notes(diff);
    if diff.old.has_escaped_bytes() || diff.new.has_escaped_bytes() {
        notes.push(r"bytes that are not UTF-8 are written as \xNN".into());
    }
    if let Some(note) = final_newline_note(diff, file) {
        notes.push(note.into());
    }
    if let Some(note) = empty_diff_note(diff, file) {
        notes.push(note.into());
    }
    notes
}

fn line_ending_notes(diff: &FileDiff) -> Vec<String> {
    let mut to_crlf = 0;
    let mut to_lf = 0;
    for edit in &diff.edits {
        for (old_index, new_index) in edit.old.clone().zip(edit.new.clone()) {
            let old = diff.old.raw_line(old_index + 1);
            let new = diff.new.raw_line(new_index + 1);
            if ends_with_bare_lf(old) && new.ends_with("\r\n") {
                to_crlf += 1;
            } else if old.ends_with("\r\n") && ends_with_bare_lf(new) {
                to_lf += 1;
            }
        }
    }
    let mut notes = Vec::new();
    for (lines, direction) in [(to_crlf, "LF → CRLF"), (to_lf, "CRLF → LF")] {
        if lines > 0 {
            let lines = count(lines, "line");
            notes.push(format!("line endings changed, {direction}, on {lines}"));
        }
    }
    notes
}

fn ends_with_bare_lf(line: &str) -> bool {
    line.ends_with('\n') && !line.ends_with("\r\n")
}

fn final_newline_note(diff: &FileDiff, file: &FileChange) -> Option<&'static str> {
    let touches_the_end = diff.edits.last()?.new.end == diff.new.len();
    if !touches_the_end || latest_mode(file) == Some(FileMode::Symlink) {
        None
    } else if diff.new.lacks_final_newline() {
        Some("no newline at the end of the file")
    } else if diff.old.lacks_final_newline() && file.new.is_some() {
        Some("the newline at the end of the file was missing, and is added")
    } else {
        None
    }
}

/// Explains a diff that would otherwise show nothing at all.
fn empty_diff_note(diff: &FileDiff, file: &FileChange) -> Option<&'static str> {
    if !diff.edits.is_empty() || !diff.notes.is_empty() {
        return None;
    }
    let (Some(old), Some(new)) = (file.old, file.new) else {
        return Some("empty file");
    };
    if old.blob != new.blob {
        Some("only the encoding or byte-order mark changed")
    } else if file.renamed_from.is_some() {
        Some("content unchanged")
    } else {
        None
    }
}
