//! Quick guesses at which lines were only reformatted or renamed. They save parsing most files, and decide nothing.
//!
//! The *outline* of some code is its text without the characters that a formatter adds and removes.

use std::ops::Range;

use super::Rename;
use crate::domain::diff::{Edit, FileDiff, Text};

/// A diff can pair a lone bracket with the wrong one, which splits a reformatted statement into several edits.
const MAX_EDITS_IN_GROUP: usize = 30;
const MAX_LINES_BETWEEN_EDITS: u32 = 6;
/// An edit that replaces more names than this is no rename.
const MAX_RENAMES_IN_EDIT: usize = 3;

fn is_up_to_formatter(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b',' | b';' | b'(' | b')' | b'\'' | b'"' | b'\\')
}

fn outline(code: &str) -> impl DoubleEndedIterator<Item = u8> {
    code.bytes().filter(|byte| !is_up_to_formatter(*byte))
}

/// The parts of the diff whose two sides have the same outline, in order and as small as they can be.
pub fn formatting(diff: &FileDiff) -> Vec<Edit> {
    let outline_length =
        |text: &Text, indices: &Range<u32>| outline(text.slice(indices)).count() as isize;
    let growths: Vec<isize> = diff
        .edits
        .iter()
        .map(|edit| outline_length(&diff.new, &edit.new) - outline_length(&diff.old, &edit.old))
        .collect();
    let mut candidates = Vec::new();
    let mut index = 0;
    while index < diff.edits.len() {
        match group_with_same_outline(diff, &diff.edits[index..], &growths[index..]) {
            Some((group, length)) if length > 1 => {
                candidates.push(group);
                index += length;
            }
            _ => {
                candidates.extend(matching_parts(diff, &diff.edits[index]));
                index += 1;
            }
        }
    }
    candidates
}

/// The fewest of `edits`, from the first on, that together keep their outline, and how many they are.
fn group_with_same_outline(
    diff: &FileDiff,
    edits: &[Edit],
    growths: &[isize],
) -> Option<(Edit, usize)> {
    let mut group = edits[0].clone();
    let mut growth = 0;
    for (index, edit) in edits.iter().enumerate().take(MAX_EDITS_IN_GROUP) {
        if edit.new.start > group.new.end + MAX_LINES_BETWEEN_EDITS {
            break;
        }
        group.old.end = edit.old.end;
        group.new.end = edit.new.end;
        growth += growths[index];
        if growth == 0
            && outline(diff.old.slice(&group.old)).eq(outline(diff.new.slice(&group.new)))
        {
            return Some((group, index + 1));
        }
    }
    None
}

/// A place at which a side of an edit can be cut: the start of a line, or the end of the edit.
#[derive(Clone, Copy)]
struct CutPoint {
    /// The length of the outline before it.
    offset: usize,
    line_index: u32,
}

/// A line with no outline, such as a closing bracket, stays with the line above it.
fn cut_points(text: &Text, indices: &Range<u32>) -> Vec<CutPoint> {
    let mut points = Vec::new();
    let mut offset = 0;
    for line_index in indices.clone() {
        let length = outline(text.raw_line(line_index + 1)).count();
        if length > 0 {
            points.push(CutPoint { offset, line_index });
        }
        offset += length;
    }
    points.push(CutPoint {
        offset,
        line_index: indices.end,
    });
    points
}

/// The parts at the start and at the end of `edit` whose outlines match.
fn matching_parts(diff: &FileDiff, edit: &Edit) -> Vec<Edit> {
    let (old, new) = (diff.old.slice(&edit.old), diff.new.slice(&edit.new));
    let same_start = outline(old)
        .zip(outline(new))
        .take_while(|(a, b)| a == b)
        .count();
    let is_all_same =
        outline(old).nth(same_start).is_none() && outline(new).nth(same_start).is_none();
    if same_start == 0 && is_all_same {
        return vec![edit.clone()];
    }
    if edit.old.is_empty() || edit.new.is_empty() {
        return Vec::new();
    }
    let old_points = cut_points(&diff.old, &edit.old);
    let new_points = cut_points(&diff.new, &edit.new);
    let old_length = old_points[old_points.len() - 1].offset;
    let new_length = new_points[new_points.len() - 1].offset;
    let in_both = |old_offsets: Range<usize>, new_first: usize| -> Vec<(u32, u32)> {
        let old_points = old_points
            .iter()
            .filter(|point| old_offsets.contains(&point.offset));
        let pairs = old_points.filter_map(|point| {
            let wanted = point.offset - old_offsets.start + new_first;
            let index = new_points
                .binary_search_by_key(&wanted, |point| point.offset)
                .ok()?;
            Some((point.line_index, new_points[index].line_index))
        });
        pairs.collect()
    };
    let mut cuts_at_start = in_both(0..same_start + 1, 0);
    // Blank lines at the start of the edit belong to its first part.
    cuts_at_start[0] = (edit.old.start, edit.new.start);
    let same_end = outline(old)
        .rev()
        .zip(outline(new).rev())
        .take_while(|(a, b)| a == b)
        .count();
    let same_end = same_end.min(old_length.min(new_length) - same_start);
    let cuts_at_end = in_both(old_length - same_end..old_length + 1, new_length - same_end);
    let parts = cuts_at_start.windows(2).chain(cuts_at_end.windows(2));
    parts
        .map(|ends| Edit {
            old: ends[0].0..ends[1].0,
            new: ends[0].1..ends[1].1,
        })
        .collect()
}

pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The words of `code`, and each other character of its outline by itself.
fn words_and_signs(code: &str) -> impl Iterator<Item = &str> {
    let mut rest = code;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c.is_ascii() && is_up_to_formatter(c as u8));
        let first = rest.chars().next()?;
        let length = rest.find(|c| !is_name_character(c)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length.max(first.len_utf8()));
        rest = after;
        Some(word)
    })
}

/// The names that are replaced, if nothing else in the outline differs.
pub fn replaced_names(old: &str, new: &str) -> Option<Vec<Rename>> {
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let mut renames: Vec<Rename> = Vec::new();
    let mut new_words = words_and_signs(new);
    for from in words_and_signs(old) {
        let to = new_words.next()?;
        if from == to
            || renames
                .iter()
                .any(|known| known.from == from && known.to == to)
        {
            continue;
        }
        if !is_name(from) || !is_name(to) || renames.len() == MAX_RENAMES_IN_EDIT {
            return None;
        }
        renames.push(Rename {
            from: from.into(),
            to: to.into(),
        });
    }
    new_words.next().is_none().then_some(renames)
}

/// Whether the file had only the old name, and now has only the new one. Otherwise both names mean something, and
/// choosing between them is a real edit.
pub fn is_whole_rename(diff: &FileDiff, rename: &Rename) -> bool {
    !has_word(diff.old.content(), &rename.to) && !has_word(diff.new.content(), &rename.from)
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(is_name_character)
            && !text[start + word.len()..].starts_with(is_name_character)
    })
}
