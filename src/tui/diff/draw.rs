//! Drawing the diff's rows.

use super::packages;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use std::collections::BTreeSet;

use super::draw_code::{CodeLine, FormerLine};
use super::file::{DiffFile, FileContent};
use super::rows::DiffRow;
use super::view::{DiffView, RowPosition};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::definition_lines::{indentation, starts_definition};
use crate::domain::folds::MovedLines;
use crate::domain::path::file_name;
use crate::domain::text::{count, some_of};
use crate::tui::action::Action;
use crate::tui::findings::FindingsPane;
use crate::tui::marks::size_spans;
use crate::tui::paint::{placeholder, put, put_apart, put_glyph};
use crate::tui::text::{line_width, shorten_start, width};
use crate::tui::theme::MISSED_MARK;
use crate::tui::theme::StyleRole;
use crate::tui::window::Window;

/// How many lines above a hunk its enclosing definition is looked for.
const MAX_LINES_TO_DEFINITION: usize = 300;

pub struct DiffPainter<'a> {
    pub view: &'a DiffView,
    pub findings: &'a FindingsPane,
    pub window: &'a Window,
    /// What to say if no file differs.
    pub empty_text: &'a str,
}

impl DiffPainter<'_> {
    pub fn draw(&self, buffer: &mut Buffer, is_focused: bool) {
        let view = self.view;
        if view.files.is_empty() {
            let text = self.empty_text;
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
            DiffRow::Moved(index) => {
                self.moved_line(file, &file.folds.moves[index as usize], is_selected)
            }
            DiffRow::EditInMove(index) => {
                let verb = if file.folds.edits_in_moves[index as usize].new_length == 0 {
                    "removed"
                } else {
                    "edited"
                };
                theme.line(
                    StyleRole::Warning,
                    format!("{}! {verb} during the move", self.indent(file)),
                )
            }
            DiffRow::Former { edit, line } => {
                return FormerLine {
                    file,
                    edit,
                    line,
                    is_selected,
                }
                .draw(buffer, area, self.view, theme);
            }
            DiffRow::Comment { comment, row } => {
                let mut line = file.comment_rows[comment as usize][row as usize].clone();
                line.spans.insert(0, self.indent(file).into());
                line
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
                width: (area.width - 1) / 2,
                ..area
            };
            let right = Rect {
                x: left.right() + 1,
                ..left
            };
            let selected_side = is_selected.then(|| self.view.selection().side());
            self.draw_side(
                buffer,
                left,
                file,
                row,
                Side::Old,
                selected_side == Some(Side::Old),
            );
            self.draw_side(
                buffer,
                right,
                file,
                row,
                Side::New,
                selected_side == Some(Side::New),
            );
            for y in area.top()..area.bottom() {
                put_glyph(
                    buffer,
                    left.right(),
                    y,
                    "│",
                    self.window.theme[StyleRole::Border],
                );
            }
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
        let mut text = format!("{}⋯ {}", self.indent(file), count(hidden.count(), "line"));
        text += &rewrites_in(file, hidden);
        text += &self.findings_in(file, Side::New, hidden);
        text += &self.open_hint(is_selected);
        let theme = &self.window.theme;
        let mut line = theme.line(StyleRole::LineNumber, text + "  ");
        if has_hunk_below && let Some(definition) = enclosing_definition(file, hidden) {
            line.push_span(theme.span(StyleRole::Dim, definition));
        }
        line
    }

    /// Words to add to a row that hides these lines.
    fn findings_in(&self, file: &DiffFile, side: Side, hidden: Lines) -> String {
        let in_file = self.findings.index.covered_in(&file.change.path);
        match in_file
            .iter()
            .filter(|covered| covered.side == side && hidden.contains(covered.lines.start))
            .count()
        {
            0 => String::new(),
            findings => format!(" · {}", count(findings, "finding")),
        }
    }

    fn moved_line(&self, file: &DiffFile, moved: &MovedLines, is_selected: bool) -> Line<'static> {
        let theme = &self.window.theme;
        let hidden = moved.hidden.unwrap_or(moved.lines);
        let other_line = moved.other_line + (hidden.start - moved.lines.start);
        let other_place = if moved.other_path == file.change.path {
            format!("line {other_line}")
        } else if file_name(&moved.other_path) == file_name(&file.change.path) {
            format!("{}:{other_line}", moved.other_path)
        } else {
            format!("{}:{other_line}", file_name(&moved.other_path))
        };
        let (sign, direction) = match moved.side {
            Side::Old => ('«', "to"),
            Side::New => ('»', "from"),
        };
        let text = format!(
            "{}{sign} {} moved {direction} {other_place}",
            self.indent(file),
            count(hidden.count(), "line")
        );
        let extras = self.findings_in(file, moved.side, hidden) + &self.open_hint(is_selected);
        let first_code = (hidden.start..=hidden.end)
            .map(|number| file.line(moved.side, number).trim())
            .find(|line| !line.is_empty());
        Line::from(vec![
            theme.span(StyleRole::Note, text + &extras),
            theme.span(
                StyleRole::Dim,
                format!("  {}", first_code.unwrap_or_default()),
            ),
        ])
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
        if let Some(counts) = file.reading_counts().filter(|_| !file.folds.is_empty()) {
            spans.push(theme.span(StyleRole::Note, format!("{}  ", counts.folded_in_words())));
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

/// Words to add to a gap that hides reformatted or renamed lines.
fn rewrites_in(file: &DiffFile, hidden: Lines) -> String {
    let rewrites = file
        .folds
        .rewrites
        .iter()
        .filter(|rewrite| rewrite.touches(Side::New, hidden));
    let renames: BTreeSet<String> = rewrites
        .clone()
        .flat_map(|rewrite| &rewrite.renames)
        .map(ToString::to_string)
        .collect();
    let mut kinds = Vec::new();
    if !renames.is_empty() {
        kinds.push(format!("the rename {}", some_of(&Vec::from_iter(renames))));
    }
    if rewrites
        .into_iter()
        .any(|rewrite| rewrite.renames.is_empty())
    {
        kinds.push("changes of formatting".into());
    }
    if kinds.is_empty() {
        String::new()
    } else {
        format!(" · has only {}", kinds.join(" and "))
    }
}
