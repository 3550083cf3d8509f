//! Drawing one line of code: its gutter, its syntax colours, its changed words and its search matches.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::file::DiffFile;
use super::geometry::GUTTER_EXTRA;
use super::rows::DiffRow;
use super::view::DiffView;
use super::words;
use crate::domain::anchor::Side;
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

/// How a line looks, by whether it was added, removed or kept.
struct ChangeLook {
    sign: char,
    sign_role: StyleRole,
    line_role: StyleRole,
    word_role: StyleRole,
}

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
        let gutter = view.column_widths(self.file).gutter;
        buffer.set_style(area, theme[self.look().line_role]);
        if self.is_selected {
            // Reversed video, or a second tint, would make the code hard to read. Then only the number is marked.
            let has_tint = theme[StyleRole::Selection].bg.is_some();
            let number_width = (gutter - GUTTER_EXTRA + 2) as u16;
            let width = if has_tint && !self.is_changed() {
                area.width
            } else {
                number_width
            };
            buffer.set_style(Rect { width, ..area }, theme[StyleRole::Selection]);
        }
        put(
            buffer,
            area,
            &self.gutter(gutter - GUTTER_EXTRA, findings, theme),
        );
        self.draw_code(buffer, area, view, theme);
    }

    fn is_changed(&self) -> bool {
        self.row.edit().is_some()
    }

    fn look(&self) -> ChangeLook {
        if !self.is_changed() {
            return ChangeLook {
                sign: ' ',
                sign_role: StyleRole::LineNumber,
                line_role: StyleRole::Text,
                word_role: StyleRole::Text,
            };
        }
        match self.side {
            Side::Old => ChangeLook {
                sign: '-',
                sign_role: StyleRole::Removed,
                line_role: StyleRole::RemovedLine,
                word_role: StyleRole::RemovedWord,
            },
            Side::New => ChangeLook {
                sign: '+',
                sign_role: StyleRole::Added,
                line_role: StyleRole::AddedLine,
                word_role: StyleRole::AddedWord,
            },
        }
    }

    fn gutter(&self, digits: usize, findings: &FindingsPane, theme: &Theme) -> Line<'static> {
        let look = self.look();
        let number_role = if self.is_selected {
            StyleRole::Accent
        } else {
            StyleRole::LineNumber
        };
        // An unchanged line is the same on both sides, so it shows the findings of both.
        let only_side = self.is_changed().then_some(self.side);
        let missed_lines = findings.index.missed_lines(&self.file.change.path);
        let is_missed =
            only_side == Some(Side::New) && missed_lines.binary_search(&self.number).is_ok();
        Line::from(vec![
            theme.span(number_role, format!(" {:>digits$}", self.number)),
            if is_missed {
                theme.span(StyleRole::Warning, MISSED_MARK)
            } else {
                theme.span(number_role, " ")
            },
            theme.span(look.sign_role, look.sign),
            findings.gutter_mark(&self.file.change.path, self.row.numbers(), only_side, theme),
        ])
    }

    fn styles(&self, text: &str, view: &DiffView) -> CodeStyles<'_> {
        let mut styles = CodeStyles {
            syntax: &[],
            changed_words: Vec::new(),
            word_role: self.look().word_role,
            matches: Vec::new(),
        };
        let coloured_as = if self.is_changed() {
            Some((self.side, self.number))
        } else {
            self.row.main_line()
        };
        if let Some(roles) = coloured_as.and_then(|line| self.file.colours.get(&line)) {
            styles.syntax = roles;
        }
        if let Some(diff) = self.file.diff()
            && let Some(edit) = self.row.edit()
        {
            styles.changed_words =
                words::changed(diff, &diff.edits[edit as usize], self.side, self.number);
        }
        if let Some(search) = &view.search {
            styles.matches = search.ranges(text);
        }
        styles
    }

    /// Wraps onto the rows of `area`. If those run out, the last one ends in an arrow.
    fn draw_code(&self, buffer: &mut Buffer, area: Rect, view: &DiffView, theme: &Theme) {
        let widths = view.column_widths(self.file);
        let gutter = widths.gutter;
        let room = widths
            .code
            .min(usize::from(area.width).saturating_sub(gutter));
        let text = self.file.line(self.side, self.number);
        let styles = self.styles(text, view);
        let mut skipped = 0;
        let mut column = 0;
        let mut y = area.y;
        for glyph in glyphs(text, view.tab_width) {
            if skipped < view.left_offset {
                skipped += glyph.width;
                continue;
            }
            if column + glyph.width > room {
                if y + 1 == area.bottom() {
                    let x = area.x + (gutter + room).saturating_sub(2) as u16;
                    put(
                        buffer,
                        Rect::new(x, y, 2, 1),
                        &theme.line(StyleRole::Accent, " ›"),
                    );
                    return;
                }
                column = 0;
                y += 1;
            }
            let x = area.x + (gutter + column) as u16;
            put_glyph(buffer, x, y, &glyph.symbol, styles.of(&glyph, theme));
            column += glyph.width;
        }
    }
}
