//! Turns a linter's fix, which is given by lines and columns, into a suggestion that replaces whole lines.

use crate::domain::anchor::Lines;
use crate::domain::diff::Text;

/// Lines and columns count from 1. Line 0 means that the tool gave no line.
#[derive(Clone, Copy, Debug)]
pub struct TextPosition {
    pub line: u32,
    /// With no column, a replacement takes in the whole line.
    pub column: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Replacement {
    pub start: TextPosition,
    /// The character at this position is not replaced.
    pub end: TextPosition,
    pub text: String,
}

/// The last line of a range. A range that ends before the first column of a line does not include that line.
pub fn last_line(start: u32, end: u32, end_column: Option<u32>) -> u32 {
    if end > start && end_column == Some(1) {
        end - 1
    } else {
        end
    }
}

/// The new text of `lines`. `None` if the replacements overlap, reach outside the lines, or have unclear columns.
pub fn apply(replacements: &[Replacement], text: &Text, lines: Lines) -> Option<String> {
    if replacements.is_empty() {
        return None;
    }
    let mut result: String = text.lines(lines).flat_map(|line| [line, "\n"]).collect();
    // Tools count columns in bytes, characters or UTF-16 units, which agree only for ASCII.
    if !result.is_ascii() || text.has_escaped_bytes() {
        return None;
    }
    let mut edits = Vec::new();
    for Replacement {
        start,
        end,
        text: new_text,
    } in replacements
    {
        let end_of_line = text.line(end.line).len();
        edits.push((
            offset_of(*start, 0, text, lines)?,
            offset_of(*end, end_of_line, text, lines)?,
            new_text,
        ));
    }
    edits.sort();

    // From the last to the first, so that the remaining offsets stay valid.
    let mut untouched_length = result.len();
    for (start, end, new_text) in edits.into_iter().rev() {
        if start > end || end > untouched_length {
            return None;
        }
        result.replace_range(start..end, new_text);
        untouched_length = start;
    }
    if result.is_empty() {
        return Some(result);
    }
    // Without its final line break, the fix would join the next line, which a suggestion cannot do.
    result.strip_suffix('\n').map(String::from)
}

/// The offset of `position` from the start of `lines`. `default_index`, counted from 0, stands in for a missing column.
fn offset_of(
    position: TextPosition,
    default_index: usize,
    text: &Text,
    lines: Lines,
) -> Option<usize> {
    let index = match position.column {
        Some(column) => column.saturating_sub(1) as usize,
        None => default_index,
    };
    let is_inside = lines.contains(position.line) && index <= text.line(position.line).len();
    let is_just_after = position.line.checked_sub(1) == Some(lines.end) && index == 0;
    if !is_inside && !is_just_after {
        return None;
    }
    let lines_above: usize = (lines.start..position.line)
        .map(|number| text.line(number).len() + 1)
        .sum();
    Some(lines_above + index)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A position is a line and a column, where column 0 means none.
    fn replacement(start: (u32, u32), end: (u32, u32), text: &str) -> Replacement {
        let position = |(line, column)| TextPosition {
            line,
            column: (column > 0).then_some(column),
        };
        Replacement {
            start: position(start),
            end: position(end),
            text: text.into(),
        }
    }

    #[test]
    fn a_fix_inside_the_lines_becomes_their_new_text() {
        let text = Text::new("first\nx = old(1)\nlast\n".into());
        let rename = replacement((2, 5), (2, 8), "new");
        let cases = [
            (vec![rename.clone()], Some("x = new(1)")),
            (
                vec![rename.clone(), replacement((2, 1), (2, 2), "total")],
                Some("total = new(1)"),
            ),
            (vec![replacement((2, 0), (2, 0), "pass")], Some("pass")),
            (vec![replacement((2, 1), (3, 1), "")], Some("")),
            (vec![replacement((2, 5), (3, 1), "")], None),
            (vec![rename, replacement((2, 6), (2, 9), "")], None),
            (vec![replacement((1, 1), (1, 2), "")], None),
            (vec![replacement((0, 0), (0, 0), "")], None),
        ];
        for (replacements, expected) in cases {
            let suggestion = apply(&replacements, &text, Lines::new(2, 2));
            assert_eq!(suggestion.as_deref(), expected, "{replacements:?}");
        }
    }
}
