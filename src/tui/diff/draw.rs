//! Drawing the diff's rows.

use super::packages;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::draw_code::CodeLine;
use super::file::{DiffFile, FileContent};
use super::rows::DiffRow;
use super::view::{DiffView, RowPosition};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::conversation::Thread;
use crate::domain::text::{clip, count, one_line};
use crate::tui::action::Action;
use crate::tui::findings::FindingsPane;
use crate::tui::marks::size_spans;
use crate::tui::paint::{placeholder, put, put_apart};
use crate::tui::text::{line_width, shorten_start, width};
use crate::tui::theme::MISSED_MARK;
use crate::tui::theme::StyleRole;
use crate::tui::window::Window;

const COMMENT_LIMIT: usize = 400;
/// How many lines above a hunk its enclosing definition is looked for.
const MAX_LINES_TO_DEFINITION: usize = 300;
const DEFINITION_KEYWORDS: [&str; 12] = [
    "fn",
    "def",
    "class",
    "func",
    "function",
    "impl",
    "struct",
    "enum",
    "trait",
    "interface",
    "mod",
    "module",
];

pub struct DiffPainter<'a> {
    pub view: &'a DiffView,
    pub findings: &'a FindingsPane,
    pub window: &'a Window,
}

impl DiffPainter<'_> {
    pub fn draw(&self, buffer: &mut Buffer, is_focused: bool) {
        let view = self.view;
        if view.files.is_empty() {
            let text = "There is no difference between these commits. Check the base and the head that you named.";
            placeholder(buffer, view.area, &self.window.theme, StyleRole::Dim, text);
            return;
        }
        let shows_selection = is_focused || view.range_start.is_some();
        let selected_rows = view.selected_rows();
        for (y, position) in view.visible() {
            let area = Rect {
                y: view.area.y + y as u16,
                height: view.height(position) as u16,
                ..view.area
            };
            let is_selected = shows_selection
                && position.file == view.cursor.file
                && selected_rows.contains(&position.row);
            self.draw_row(buffer, area.intersection(view.area), position, is_selected);
        }
    }

    /// Draws a few lines from just above `anchor`, apart from the scrolling diff.
    pub fn draw_excerpt(&self, buffer: &mut Buffer, area: Rect, anchor: &Anchor) {
        let Some(file) = self.view.file_of(anchor) else {
            return;
        };
        let Some(diff) = file.diff() else { return };
        let side = anchor.side();
        let lines = anchor.lines().unwrap_or(Lines::new(1, 1));
        let numbers = lines.start.saturating_sub(1).max(1)..=diff.text(side).len();
        for (area, number) in area.rows().zip(numbers) {
            self.draw_side(
                buffer,
                area,
                file,
                DiffRow::single_line(side, number),
                side,
                lines.contains(number),
            );
        }
    }

    fn draw_row(&self, buffer: &mut Buffer, area: Rect, position: RowPosition, is_selected: bool) {
        let theme = &self.window.theme;
        let file = &self.view.files[position.file];
        let row = file.rows[position.row];
        let line = match row {
            DiffRow::Line { .. } => {
                return self.draw_code_row(buffer, area, file, row, is_selected);
            }
            DiffRow::Header => return self.draw_header(buffer, area, file, is_selected),
            DiffRow::Spacer => Line::default(),
            DiffRow::Note(index) => theme.line(
                StyleRole::Warning,
                format!("{}! {}", self.indent(file), file.notes[index]),
            ),
            DiffRow::Gap(hidden) => {
                let has_hunk_below = position.row + 1 < file.last_row();
                self.gap_line(file, hidden, has_hunk_below, is_selected)
            }
            DiffRow::Placeholder => self.placeholder_line(file, is_selected),
            DiffRow::Package(index) => packages::line(
                &file.packages.as_deref().unwrap_or_default()[index],
                &self.indent(file),
                theme,
            ),
            DiffRow::Comment { thread, comment } => {
                self.comment_line(file, &self.view.threads[thread as usize], comment as usize)
            }
        };
        if is_selected {
            buffer.set_style(area, theme[StyleRole::Selection]);
        }
        put(buffer, area, &line);
    }

    fn draw_code_row(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        file: &DiffFile,
        row: DiffRow,
        is_selected: bool,
    ) {
        if self.view.splits(file) {
            let left = Rect {
                width: area.width / 2,
                ..area
            };
            let right = Rect {
                x: left.right(),
                ..left
            };
            self.draw_side(buffer, left, file, row, Side::Old, is_selected);
            self.draw_side(buffer, right, file, row, Side::New, is_selected);
        } else if let Some((side, _)) = row.main_line() {
            self.draw_side(buffer, area, file, row, side, is_selected);
        }
    }

    fn draw_side(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        file: &DiffFile,
        row: DiffRow,
        side: Side,
        is_selected: bool,
    ) {
        if let Some(number) = row.number(side) {
            let line = CodeLine {
                file,
                row,
                side,
                number,
                is_selected,
            };
            line.draw(buffer, area, self.view, self.findings, &self.window.theme);
        }
    }

    /// The spaces before a row that is not code.
    fn indent(&self, file: &DiffFile) -> String {
        " ".repeat(self.view.column_widths(file).gutter - 2)
    }

    fn open_hint(&self, is_selected: bool) -> String {
        if is_selected {
            format!(" · {} opens", self.window.key(Action::Enter))
        } else {
            String::new()
        }
    }

    fn gap_line(
        &self,
        file: &DiffFile,
        hidden: Lines,
        has_hunk_below: bool,
        is_selected: bool,
    ) -> Line<'static> {
        let length = (hidden.end - hidden.start + 1) as usize;
        let mut text = format!("{}⋯ {}", self.indent(file), count(length, "line"));
        let in_file = self.findings.index.covered_in(&file.change.path);
        let hidden_findings = in_file
            .iter()
            .filter(|covered| covered.side == Side::New && hidden.contains(covered.lines.start))
            .count();
        if hidden_findings > 0 {
            text += &format!(" · {}", count(hidden_findings, "finding"));
        }
        text += &self.open_hint(is_selected);
        let theme = &self.window.theme;
        let mut line = theme.line(StyleRole::LineNumber, text + "  ");
        if has_hunk_below && let Some(definition) = enclosing_definition(file, hidden) {
            line.push_span(theme.span(StyleRole::Dim, definition));
        }
        line
    }

    fn placeholder_line(&self, file: &DiffFile, is_selected: bool) -> Line<'static> {
        let theme = &self.window.theme;
        let indent = self.indent(file);
        if file.is_folded {
            let reason = if file.is_viewed {
                "viewed"
            } else {
                file.fold_reason.unwrap_or("by you")
            };
            let totals = file
                .packages
                .as_deref()
                .map(packages::totals)
                .unwrap_or_default();
            theme.line(
                StyleRole::Dim,
                format!(
                    "{indent}⋯ folded: {reason}{totals}{}",
                    self.open_hint(is_selected)
                ),
            )
        } else if let FileContent::Failed(error) = &file.content {
            theme.line(StyleRole::Error, format!("{indent}✗ {error}"))
        } else {
            theme.line(StyleRole::Dim, format!("{indent}  reading…"))
        }
    }

    fn comment_line(&self, file: &DiffFile, thread: &Thread, index: usize) -> Line<'static> {
        let theme = &self.window.theme;
        let comment = &thread.comments[index];
        let (state, role) = if thread.is_resolved {
            ("✓ resolved: ", StyleRole::Dim)
        } else {
            ("", StyleRole::Text)
        };
        let author = format!("{}┃ {state}{} ", self.indent(file), comment.author());
        let text = one_line(&clip(comment.text(), COMMENT_LIMIT));
        Line::from(vec![
            theme.span(StyleRole::Accent, author),
            theme.span(role, text),
        ])
    }

    fn draw_header(&self, buffer: &mut Buffer, area: Rect, file: &DiffFile, is_selected: bool) {
        let theme = &self.window.theme;
        buffer.set_style(area, theme[StyleRole::FileHeader]);
        if is_selected {
            buffer.set_style(area, theme[StyleRole::Selection]);
        }
        let right = self.header_facts(file);
        let room = usize::from(area.width).saturating_sub(line_width(&right) + 4);
        let path = &file.change.path;
        let renamed = match &file.change.renamed_from {
            Some(old_path) => {
                let old_room = room.saturating_sub(width(path) + 3).max(room / 3);
                format!("{} → ", shorten_start(old_path, old_room))
            }
            None => String::new(),
        };
        let path = shorten_start(path, room.saturating_sub(width(&renamed)));
        let arrow = if file.is_folded { " ▸ " } else { " ▾ " };
        let left = vec![
            theme.span(StyleRole::Accent, arrow),
            theme.span(StyleRole::Dim, renamed),
            path.into(),
        ];
        put_apart(buffer, area, &left.into(), &right);
    }

    fn header_facts(&self, file: &DiffFile) -> Line<'static> {
        let theme = &self.window.theme;
        let mut spans = vec![self.findings.open_count_mark(&file.change.path, theme)];
        let missed = self.findings.index.missed_lines(&file.change.path).len();
        if missed > 0 {
            spans.push(theme.span(
                StyleRole::Warning,
                format!("{MISSED_MARK} {missed} not run  "),
            ));
        }
        if file.is_viewed {
            spans.push(theme.span(StyleRole::Good, "✓ viewed "));
        }
        if file.is_outside {
            spans.push(theme.span(StyleRole::Dim, "unchanged, outside the diff "));
        } else if file.change.old.is_none() {
            spans.push(theme.span(StyleRole::Dim, "new "));
        } else if file.change.new.is_none() {
            spans.push(theme.span(StyleRole::Dim, "deleted "));
        }
        if !file.is_outside
            && let Some(size) = file.size
        {
            spans.extend(size_spans(size, theme));
        }
        spans.push(" ".into());
        spans.into()
    }
}

/// The hidden line that starts the definition which the next hunk is in.
fn enclosing_definition(file: &DiffFile, hidden: Lines) -> Option<&str> {
    let first_shown = (hidden.end + 1..hidden.end + 5)
        .map(|number| file.line(Side::New, number))
        .find(|line| !line.trim().is_empty())?;
    for number in (hidden.start..=hidden.end)
        .rev()
        .take(MAX_LINES_TO_DEFINITION)
    {
        let line = file.line(Side::New, number);
        if indentation(line) < indentation(first_shown) && starts_definition(line) {
            return Some(line.trim());
        }
    }
    None
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn starts_definition(line: &str) -> bool {
    if !line.trim_start().starts_with(char::is_alphabetic) {
        return false;
    }
    indentation(line) == 0
        || line
            .split_whitespace()
            .take(3)
            .any(|word| DEFINITION_KEYWORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_start_a_definition() {
        let cases = [
            ("int main() {", true),
            ("    pub async fn run() {", true),
            ("    if ready {", false),
            ("}", false),
            ("    # def old():", false),
        ];
        for (line, expected) in cases {
            assert_eq!(starts_definition(line), expected, "{line}");
        }
    }
}
