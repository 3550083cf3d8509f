//! Which words of a changed line changed.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::domain::anchor::Side;
use crate::domain::diff::{Edit, FileDiff};

const LINE_LIMIT: usize = 400;
/// How many lines from where it would stand a line's counterpart is looked for.
const DRIFT: u32 = 4;

/// The changed bytes of a line of `edit`. None if the line has no counterpart that it mostly shares its text with.
pub fn changed(diff: &FileDiff, edit: &Edit, side: Side, number: u32) -> Vec<Range<usize>> {
    let (own, other, other_text) = if side == Side::Old {
        (&edit.old, &edit.new, &diff.new)
    } else {
        (&edit.new, &edit.old, &diff.old)
    };
    let line = diff.text(side).line(number);
    let level = other.start + (number - 1 - own.start);
    let drift = if own.len() == other.len() { 0 } else { DRIFT };
    let candidates = (level.saturating_sub(drift).max(other.start)
        ..(level + drift + 1).min(other.end))
        .map(|index| other_text.line(index + 1));
    let counterpart = candidates
        .filter(|candidate| line.len().max(candidate.len()) <= LINE_LIMIT)
        .max_by_key(|candidate| shared_ends(line.trim(), candidate.trim()));
    let Some(counterpart) = counterpart else {
        return Vec::new();
    };

    let (mine, theirs) = (tokens(line), tokens(counterpart));
    let offset = |index: usize| mine[..index].iter().map(|token| token.len()).sum::<usize>();
    let operations = capture_diff_slices(Algorithm::Myers, &mine, &theirs);
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for tokens in operations
        .iter()
        .filter(|operation| operation.tag() != DiffTag::Equal)
        .map(similar::DiffOp::old_range)
        .filter(|tokens| !tokens.is_empty())
    {
        let (start, end) = (offset(tokens.start), offset(tokens.end));
        match ranges
            .last_mut()
            .filter(|last| line[last.end..start].trim().is_empty())
        {
            Some(last) => last.end = end,
            None => ranges.push(start..end),
        }
    }
    let kept = line.trim().len().saturating_sub(
        ranges
            .iter()
            .map(|range| line[range.clone()].trim().len())
            .sum(),
    );
    if kept * 5 >= line.trim().len().max(counterpart.trim().len()) * 2 {
        ranges
    } else {
        Vec::new()
    }
}

fn shared_ends(one: &str, other: &str) -> usize {
    let same = |(a, b): &(u8, u8)| a == b;
    one.bytes().zip(other.bytes()).take_while(same).count()
        + one
            .bytes()
            .rev()
            .zip(other.bytes().rev())
            .take_while(same)
            .count()
}

/// Words, runs of spaces, and every other character by itself.
fn tokens(line: &str) -> Vec<&str> {
    let class = |c: char| (c.is_alphanumeric() || c == '_', c == ' ');
    let mut rest = line;
    std::iter::from_fn(|| {
        let first = rest.chars().next()?;
        let end = if class(first) == (false, false) {
            first.len_utf8()
        } else {
            rest.find(|c| class(c) != class(first))
                .unwrap_or(rest.len())
        };
        let token;
        (token, rest) = rest.split_at(end);
        Some(token)
    })
    .collect()
}
