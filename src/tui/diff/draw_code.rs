//! Drawing one line of code: its gutter, its syntax colours, its changed words and its search matches.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::file::DiffFile;
use super::geometry::ColumnWidths;
use super::rows::DiffRow;
use super::view::DiffView;
use super::words;
use super::wrapping::wrap_points;
use crate::domain::anchor::{Lines, Side};
use crate::tui::findings::FindingsPane;
use crate::tui::paint::{put, put_glyph};
use crate::tui::text::{Glyph, glyphs};
use crate::tui::theme::MISSED_MARK;
use crate::tui::theme::{StyleRole, Theme};

/// One side of one row.
pub struct CodeLine<'a> {
    pub file: &'a DiffFile,
    pub row: DiffRow,
    pub side: Side,
    pub number: u32,
    pub is_selected: bool,
}

/// How a line looks, by what the change did to it.
struct ChangeLook {
    sign: char,
    sign_role: StyleRole,
    line_role: StyleRole,
    word_role: StyleRole,
}

const REMOVED: ChangeLook = ChangeLook {
    sign: '-',
    sign_role: StyleRole::Removed,
    line_role: StyleRole::RemovedLine,
    word_role: StyleRole::RemovedWord,
};
const ADDED: ChangeLook = ChangeLook {
    sign: '+',
    sign_role: StyleRole::Added,
    line_role: StyleRole::AddedLine,
    word_role: StyleRole::AddedWord,
};
const KEPT: ChangeLook = ChangeLook {
    sign: ' ',
    sign_role: StyleRole::LineNumber,
    line_role: StyleRole::Text,
    word_role: StyleRole::Text,
};
const REWRITTEN: ChangeLook = ChangeLook { sign: '~', ..KEPT };
const MOVED_AWAY: ChangeLook = ChangeLook {
    sign: '«',
    sign_role: StyleRole::Note,
    ..KEPT
};
const MOVED_HERE: ChangeLook = ChangeLook {
    sign: '»',
    ..MOVED_AWAY
};

/// Everything that decides the style of a line's characters.
struct CodeStyles<'a> {
    syntax: &'a [(u32, StyleRole)],
    changed_words: Vec<Range<usize>>,
    word_role: StyleRole,
    matches: Vec<Range<usize>>,
}

impl CodeStyles<'_> {
    fn of(&self, glyph: &Glyph<'_>, theme: &Theme) -> Style {
        let started = self
            .syntax
            .partition_point(|(start, _)| *start as usize <= glyph.offset);
        let mut style = match self.syntax[..started].last() {
            Some((_, role)) => theme[*role],
            None => Style::new(),
        };
        if self
            .changed_words
            .iter()
            .any(|range| range.contains(&glyph.offset))
        {
            style = style.patch(theme[self.word_role]);
        }
        if self
            .matches
            .iter()
            .any(|range| range.contains(&glyph.offset))
        {
            style = style.patch(theme[StyleRole::SearchMatch]);
        }
        if glyph.is_control {
            style = style.patch(theme[StyleRole::Control]);
        }
        style
    }
}

impl CodeLine<'_> {
    pub fn draw(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        view: &DiffView,
        findings: &FindingsPane,
        theme: &Theme,
    ) {
        let widths = view.column_widths(self.file);
        let look = self.look();
        buffer.set_style(area, theme[look.line_role]);
        if self.is_selected {
            mark_selected(buffer, area, widths, look.line_role, theme);
        }
        put(buffer, area, &self.gutter(widths, findings, theme));
        let text = self.file.line(self.side, self.number);
        draw_text(
            buffer,
            area,
            text,
            &self.styles(text, view),
            widths,
            view,
            theme,
        );
    }

    fn is_changed(&self) -> bool {
        self.row.edit().is_some()
    }

    fn is_moved(&self) -> bool {
        self.is_changed() && self.file.folds.move_at(self.side, self.number).is_some()
    }

    fn is_rewritten(&self) -> bool {
        let line = Lines::new(self.number, self.number);
        self.row.number(Side::Old).is_none()
            && self
                .file
                .folds
                .rewrites
                .iter()
                .any(|rewrite| !rewrite.lines.new.is_empty() && rewrite.touches(Side::New, line))
    }

    fn look(&self) -> ChangeLook {
        match self.side {
            _ if !self.is_changed() && self.is_rewritten() => REWRITTEN,
            _ if !self.is_changed() => KEPT,
            Side::Old if self.is_moved() => MOVED_AWAY,
            Side::New if self.is_moved() => MOVED_HERE,
            Side::Old => REMOVED,
            Side::New => ADDED,
        }
    }

    fn gutter(
        &self,
        widths: ColumnWidths,
        findings: &FindingsPane,
        theme: &Theme,
    ) -> Line<'static> {
        let look = self.look();
        let number_role = if self.is_selected {
            StyleRole::Accent
        } else {
            look.sign_role
        };
        let digits = widths.digits;
        let number_on = |side| {
            format!(
                " {:>digits$}",
                self.row
                    .number(side)
                    .map(|number| number.to_string())
                    .unwrap_or_default()
            )
        };
        let numbers = if widths.has_two_numbers {
            number_on(Side::Old) + &number_on(Side::New)
        } else {
            number_on(self.side)
        };
        // An unchanged line is the same on both sides, so it shows the findings of both.
        let only_side = self.is_changed().then_some(self.side);
        let missed_lines = findings.index.missed_lines(&self.file.change.path);
        let is_missed =
            only_side == Some(Side::New) && missed_lines.binary_search(&self.number).is_ok();
        Line::from(vec![
            theme.span(number_role, numbers),
            if is_missed {
                theme.span(StyleRole::Warning, MISSED_MARK)
            } else {
                theme.span(number_role, " ")
            },
            theme.span(look.sign_role, look.sign),
            findings.gutter_mark(&self.file.change.path, self.row.numbers(), only_side, theme),
        ])
    }

    fn changed_words(&self, text: &str) -> Vec<Range<usize>> {
        let (Some(diff), Some(edit), false) = (self.file.diff(), self.row.edit(), self.is_moved())
        else {
            return Vec::new();
        };
        match self.file.folds.former_line(self.number) {
            Some(former) if self.side == Side::New => words::changed_ranges(text, former),
            _ => words::changed(
                diff,
                &self.file.shown_edits[edit as usize],
                self.side,
                self.number,
            ),
        }
    }

    fn styles(&self, text: &str, view: &DiffView) -> CodeStyles<'_> {
        let syntax = self
            .file
            .coloured_as(self.row, self.side)
            .and_then(|line| self.file.colours.get(&line));
        CodeStyles {
            syntax: syntax.map_or(&[], |roles| &roles[..]),
            changed_words: self.changed_words(text),
            word_role: self.look().word_role,
            matches: view
                .search
                .as_ref()
                .map(|search| search.ranges(text))
                .unwrap_or_default(),
        }
    }
}

/// A line of moved code as it was before the move.
pub struct FormerLine<'a> {
    pub file: &'a DiffFile,
    pub edit: u32,
    pub line: u32,
    pub is_selected: bool,
}

impl FormerLine<'_> {
    pub fn draw(&self, buffer: &mut Buffer, area: Rect, view: &DiffView, theme: &Theme) {
        let widths = view.column_widths(self.file);
        buffer.set_style(area, theme[REMOVED.line_role]);
        if self.is_selected {
            mark_selected(buffer, area, widths, REMOVED.line_role, theme);
        }
        put(
            buffer,
            area,
            &theme.line(
                REMOVED.sign_role,
                format!("{:>1$}", "was -", widths.gutter - 2),
            ),
        );
        let text = self.file.former_line(self.edit, self.line);
        let edit = &self.file.folds.edits_in_moves[self.edit as usize];
        let now = if self.line < edit.new_length {
            self.file.line(Side::New, edit.after_line + 1 + self.line)
        } else {
            ""
        };
        let styles = CodeStyles {
            syntax: &[],
            changed_words: words::changed_ranges(text, now),
            word_role: REMOVED.word_role,
            matches: Vec::new(),
        };
        draw_text(buffer, area, text, &styles, widths, view, theme);
    }
}

/// Reversed video, or a second tint, would make the code hard to read. Then only the numbers are marked.
fn mark_selected(
    buffer: &mut Buffer,
    area: Rect,
    widths: ColumnWidths,
    line_role: StyleRole,
    theme: &Theme,
) {
    let can_tint = theme[StyleRole::Selection].bg.is_some() && line_role == KEPT.line_role;
    let width = if can_tint {
        area.width
    } else {
        widths.gutter as u16 - 3
    };
    buffer.set_style(Rect { width, ..area }, theme[StyleRole::Selection]);
}

/// Wraps onto the rows of `area`. If those run out, the last one ends in an arrow.
fn draw_text(
    buffer: &mut Buffer,
    area: Rect,
    text: &str,
    styles: &CodeStyles<'_>,
    widths: ColumnWidths,
    view: &DiffView,
    theme: &Theme,
) {
    let gutter = widths.gutter;
    let room = widths
        .code
        .min(usize::from(area.width).saturating_sub(gutter));
    let points = if area.height > 1 {
        wrap_points(text, room, view.tab_width)
    } else {
        Vec::new()
    };
    let mut points = points.into_iter().peekable();
    let mut skipped = 0;
    let mut column = 0;
    let mut y = area.y;
    for (index, glyph) in glyphs(text, view.tab_width).enumerate() {
        if skipped < view.left_offset {
            skipped += glyph.width;
            continue;
        }
        if y + 1 < area.bottom() && points.next_if_eq(&index).is_some() {
            column = 0;
            y += 1;
        }
        if column + glyph.width > room {
            let x = area.x + (gutter + room).saturating_sub(2) as u16;
            put(
                buffer,
                Rect::new(x, y, 2, 1),
                &theme.line(StyleRole::Accent, " ›"),
            );
            return;
        }
        put_glyph(
            buffer,
            area.x + (gutter + column) as u16,
            y,
            &glyph.symbol,
            styles.of(&glyph, theme),
        );
        column += glyph.width;
    }
}
