//! Finds which words of a changed line changed, by comparing it with its *counterpart*: the most similar line on the
//! other side of the same edit.

use crate::domain::folds::candidates::is_name_character;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::domain::anchor::Side;
use crate::domain::diff::{Edit, FileDiff};

/// Longer lines are not compared.
const MAX_LINE_BYTES: usize = 400;
/// How far from the same place in the edit a counterpart is looked for.
const MAX_DISTANCE: u32 = 4;
/// If less of the text is kept, the whole line counts as changed and no word is marked.
const MIN_KEPT_PERCENT: usize = 40;

/// The changed bytes of one line of `edit`.
pub fn changed(diff: &FileDiff, edit: &Edit, side: Side, number: u32) -> Vec<Range<usize>> {
    match counterpart(diff, edit, side, number) {
        Some(other) => changed_ranges(diff.text(side).line(number), other),
        None => Vec::new(),
    }
}

fn counterpart<'a>(diff: &'a FileDiff, edit: &Edit, side: Side, number: u32) -> Option<&'a str> {
    let (own, other, other_text) = match side {
        Side::Old => (&edit.old, &edit.new, &diff.new),
        Side::New => (&edit.new, &edit.old, &diff.old),
    };
    let line = diff.text(side).line(number);
    // An edit counts lines from 0.
    let same_place = other.start + (number - 1 - own.start);
    let distance = if own.len() == other.len() {
        0
    } else {
        MAX_DISTANCE
    };
    let first = same_place.saturating_sub(distance).max(other.start);
    let end = (same_place + distance + 1).min(other.end);
    (first..end)
        .map(|index| other_text.line(index + 1))
        .filter(|candidate| line.len().max(candidate.len()) <= MAX_LINE_BYTES)
        .max_by_key(|candidate| shared_ends(line.trim(), candidate.trim()))
}

/// How many bytes two lines share at their start and at their end.
fn shared_ends(one: &str, other: &str) -> usize {
    let forwards = one.bytes().zip(other.bytes());
    let backwards = one.bytes().rev().zip(other.bytes().rev());
    forwards.take_while(|(a, b)| a == b).count() + backwards.take_while(|(a, b)| a == b).count()
}

/// The bytes of `line` that `other` lacks.
pub fn changed_ranges(line: &str, other: &str) -> Vec<Range<usize>> {
    if line.len().max(other.len()) > MAX_LINE_BYTES {
        return Vec::new();
    }
    let own_tokens = tokens(line);
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &own_tokens, &tokens(other)) {
        let changed = operation.old_range();
        if operation.tag() == DiffTag::Equal || changed.is_empty() {
            continue;
        }
        let start = total_length(&own_tokens[..changed.start]);
        let end = total_length(&own_tokens[..changed.end]);
        match ranges.last_mut() {
            // Changes with only spaces between them are marked as one.
            Some(last) if line[last.end..start].trim().is_empty() => last.end = end,
            _ => ranges.push(start..end),
        }
    }
    let changed_bytes: usize = ranges
        .iter()
        .map(|range| line[range.clone()].trim().len())
        .sum();
    let kept_bytes = line.trim().len().saturating_sub(changed_bytes);
    let longer = line.trim().len().max(other.trim().len());
    if kept_bytes * 100 < longer * MIN_KEPT_PERCENT {
        ranges.clear();
    }
    ranges
}

fn total_length(tokens: &[&str]) -> usize {
    tokens.iter().map(|token| token.len()).sum()
}

/// Words, runs of spaces, and every other character by itself.
fn tokens(line: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let after = if is_name_character(first) {
            rest.trim_start_matches(is_name_character)
        } else if first == ' ' {
            rest.trim_start_matches(' ')
        } else {
            &rest[first.len_utf8()..]
        };
        tokens.push(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_splits_into_words_spaces_and_signs() {
        assert_eq!(tokens("a_1  += é("), ["a_1", "  ", "+", "=", " ", "é", "("]);
    }

    #[test]
    fn only_words_of_similar_lines_are_marked() {
        let cases: [(&str, &str, &[&str]); 3] = [
            (
                "total = price * count",
                "total = price * amount",
                &["count"],
            ),
            (
                "let the_result = big red;",
                "let the_result = small blue;",
                &["big red"],
            ),
            ("return None", "raise Error(message)", &[]),
        ];
        for (line, other, expected) in cases {
            let marked: Vec<&str> = changed_ranges(line, other)
                .into_iter()
                .map(|range| &line[range])
                .collect();
            assert_eq!(marked, expected, "{line}");
        }
    }
}
