//! A linter's fix, given by lines and columns, as a suggestion that replaces whole lines.

use crate::domain::anchor::Lines;
use crate::domain::diff::Text;

/// Lines and columns count from 1, and the end column is exclusive. With no column, the whole line is meant.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub start: (u32, Option<u32>),
    pub end: (u32, Option<u32>),
    pub text: String,
}

/// The last line of a range: one that ends before the first column of a line does not include that line.
pub fn last_line(start: u32, end: u32, end_column: Option<u32>) -> u32 {
    if end > start && end_column == Some(1) {
        end - 1
    } else {
        end
    }
}

/// What `lines` become. `None` if a replacement reaches outside them, or if its columns are ambiguous.
pub fn apply(replacements: &[Replacement], text: &Text, lines: Lines) -> Option<String> {
    let mut result: String = text.lines(lines).flat_map(|line| [line, "\n"]).collect();
    // Tools count columns in bytes, characters or UTF-16 units, and agree only on ASCII.
    if replacements.is_empty() || !result.is_ascii() {
        return None;
    }
    let offset = |(line, column): (u32, Option<u32>), whole_line: usize| {
        let column = column.map_or(whole_line, |column| column.saturating_sub(1) as usize);
        let is_inside = (lines.contains(line) && column <= text.line(line).len())
            || (line - 1 == lines.end && column == 0);
        is_inside.then(|| {
            (lines.start..line)
                .map(|before| text.line(before).len() + 1)
                .sum::<usize>()
                + column
        })
    };
    let mut spans = (replacements.iter().filter(|r| r.start.0 > 0 && r.end.0 > 0))
        .map(|r| {
            Some((
                offset(r.start, 0)?,
                offset(r.end, text.line(r.end.0).len())?,
                &r.text,
            ))
        })
        .collect::<Option<Vec<_>>>()?;
    spans.sort();
    let mut limit = result.len();
    for (start, end, new) in spans.iter().rev() {
        if start > end || *end > limit {
            return None;
        }
        result.replace_range(start..end, new);
        limit = *start;
    }
    let ends_a_line = result.is_empty() || result.ends_with('\n');
    (ends_a_line && spans.len() == replacements.len())
        .then(|| result.strip_suffix('\n').unwrap_or("").into())
}
