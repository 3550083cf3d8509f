//! A suggested change as a small diff.

use ratatui::text::{Line, Span};

use super::text::wrap;
use super::theme::{StyleRole, Theme};

/// The indentation that all the lines share is left out.
pub fn suggestion_lines(
    old_code: &str,
    new_code: &str,
    theme: &Theme,
    room: usize,
) -> Vec<Line<'static>> {
    let indent = shared_indent(old_code.lines().chain(new_code.lines()));
    let sides = [
        (old_code, "- ", StyleRole::Removed, StyleRole::RemovedLine),
        (new_code, "+ ", StyleRole::Added, StyleRole::AddedLine),
    ];
    let mut lines = Vec::new();
    for (code, sign, sign_role, text_role) in sides {
        for text in code.lines() {
            // A blank line can be shorter than the indentation.
            let text = text.get(indent..).unwrap_or_default();
            let line = Line::from(vec![
                theme.span(sign_role, sign),
                theme.span(text_role, text),
            ]);
            lines.extend(wrap(&line, room, &Span::from("    ")));
        }
    }
    lines
}

/// The length of the shortest indentation among the lines that are not blank.
fn shared_indent<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    lines
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len())
        .min()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_lines_do_not_count_towards_the_shared_indentation() {
        for (code, expected) in [("    a\n\n      b", 4), ("\ta\nb", 0), ("", 0)] {
            assert_eq!(shared_indent(code.lines()), expected, "{code:?}");
        }
    }
}
