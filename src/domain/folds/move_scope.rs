//! Whether moved code is still in the same surroundings. If it is not, the same lines do something else.

use super::moves::LineSummary;
use crate::domain::definition_lines::{indentation, starts_definition};
use crate::domain::diff::Text;
use crate::domain::lines::Lines;

const DECORATOR_STARTS: [&str; 2] = ["@", "#["];

/// One end of a move.
pub struct MoveEnd<'a> {
    pub text: &'a Text,
    /// The lines that the change removes from this text, or adds to it.
    pub changed: &'a [LineSummary],
    /// The move's first block.
    pub lines: Lines,
}

impl MoveEnd<'_> {
    fn is_changed(&self, number: u32) -> bool {
        self.changed
            .binary_search_by_key(&number, |line| line.number)
            .is_ok()
    }

    fn code_lines(&self, numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, &str)> {
        numbers
            .map(|number| (number, self.text.line(number)))
            .filter(|(_, line)| !line.trim().is_empty())
    }

    fn own_lines(&self) -> impl Iterator<Item = &str> {
        self.code_lines(self.lines.start..=self.lines.end)
            .map(|(_, line)| line)
    }

    fn lines_above(&self) -> impl Iterator<Item = (u32, &str)> {
        self.code_lines((1..self.lines.start).rev())
    }

    fn depth(&self) -> usize {
        self.own_lines().next().map_or(0, indentation)
    }

    /// The line that opens the class, the function or the block that the moved lines are in.
    fn header(&self) -> Option<(u32, &str)> {
        let depth = self.depth();
        // A header of several lines ends in a bracket that is no deeper than its start.
        let opens =
            |line: &str| indentation(line) < depth && !line.trim_start().starts_with([')', '{']);
        self.lines_above()
            .take_while(|_| depth > 0)
            .find(|(_, line)| opens(line))
    }

    fn is_under_unchanged_decorator(&self) -> bool {
        let is_decorator = |line: &str| {
            DECORATOR_STARTS
                .iter()
                .any(|start| line.trim_start().starts_with(start))
        };
        self.lines_above()
            .next()
            .is_some_and(|(number, line)| is_decorator(line) && !self.is_changed(number))
    }

    fn is_definition(&self) -> bool {
        let depth = self.depth();
        depth == 0
            || self
                .own_lines()
                .take_while(|line| indentation(line) >= depth)
                .any(|line| indentation(line) == depth && starts_definition(line))
    }
}

/// Surroundings may differ only where the diff shows that they do.
pub fn keeps_its_scope(from: &MoveEnd<'_>, to: &MoveEnd<'_>) -> bool {
    if from.is_under_unchanged_decorator() || to.is_under_unchanged_decorator() {
        return false;
    }
    let (Some((old_number, old_header)), Some((new_number, new_header))) =
        (from.header(), to.header())
    else {
        return from.depth() == 0;
    };
    if to.is_definition() {
        old_header == new_header || to.is_changed(new_number)
    } else {
        // Statements fold only if the whole function around them has moved too.
        from.is_changed(old_number) && to.is_changed(new_number)
    }
}
