//! Drawing the diff's rows.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::file::Content;
use super::{DiffView, File, Position, Row, words};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::diff::DiffSize;
use crate::domain::text::{clip, count, one_line};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::findings::Findings;
use crate::tui::paint::{
    ending, glyphs, line_width, placeholder, put, put_apart, put_glyph, width,
};
use crate::tui::theme::{StyleRole, Theme};

/// One side of one row.
#[derive(Clone, Copy)]
struct Cell<'a> {
    file: &'a File,
    side: Side,
    number: u32,
    row: Row,
    is_selected: bool,
}

pub fn size_spans(size: DiffSize, theme: &Theme) -> [Span<'static>; 2] {
    [
        theme.span(StyleRole::Added, format!("+{}", size.added)),
        theme.span(StyleRole::Removed, format!(" -{}", size.removed)),
    ]
}

impl DiffView {
    pub fn draw(&self, buffer: &mut Buffer, ui: &Ui, findings: &Findings, is_focused: bool) {
        if self.files.is_empty() {
            return placeholder(
                buffer,
                self.area,
                &ui.theme,
                StyleRole::Dim,
                "There is no difference between these commits. Check the base and the head that you named.",
            );
        }
        let selected = self.selected_rows();
        for (y, at) in self.visible() {
            let area = Rect {
                y: self.area.y + y as u16,
                height: self.height(at) as u16,
                ..self.area
            }
            .intersection(self.area);
            let is_selected = at.file == self.cursor.file
                && selected.contains(&at.row)
                && (is_focused || self.range_from.is_some());
            self.draw_row(buffer, area, at, is_selected, ui, findings);
        }
    }

    fn draw_row(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        at: Position,
        is_selected: bool,
        ui: &Ui,
        findings: &Findings,
    ) {
        let (file, theme) = (&self.files[at.file], &ui.theme);
        let row = file.rows[at.row];
        let indent = " ".repeat(self.columns(file).0 - 2);
        let enter = || {
            if is_selected {
                format!(" · {} opens", ui.keymap.key(Action::Enter))
            } else {
                String::new()
            }
        };
        let line = match row {
            Row::Line { .. } => {
                let cell = |side| {
                    Some(Cell {
                        file,
                        side,
                        number: row.number(side)?,
                        row,
                        is_selected,
                    })
                };
                let half = Rect {
                    width: area.width / 2,
                    ..area
                };
                let cells = match self.splits(file) {
                    true => [
                        (half, cell(Side::Old)),
                        (
                            Rect {
                                x: half.right(),
                                ..half
                            },
                            cell(Side::New),
                        ),
                    ],
                    false => [(area, cell(Side::New).or(cell(Side::Old))), (area, None)],
                };
                return cells
                    .into_iter()
                    .filter_map(|(area, cell)| Some((area, cell?)))
                    .for_each(|(area, cell)| self.draw_line(buffer, area, cell, theme, findings));
            }
            Row::Header => return draw_header(buffer, area, file, is_selected, theme, findings),
            Row::Spacer => Line::default(),
            Row::Note(note) => theme
                .span(
                    StyleRole::Warning,
                    format!("{indent}! {}", file.notes[note]),
                )
                .into(),
            Row::Gap(hidden) => {
                let inside = findings
                    .marks_in(&file.change.path)
                    .filter(|mark| {
                        mark.side == Side::New
                            && mark.lines.is_some_and(|lines| hidden.contains(lines.start))
                    })
                    .count();
                let inside = if inside > 0 {
                    format!(" · {}", count(inside, "finding"))
                } else {
                    String::new()
                };
                let length = count((hidden.end - hidden.start + 1) as usize, "line");
                let enclosing = if at.row + 2 < file.rows.len() {
                    enclosing(file, hidden)
                } else {
                    ""
                };
                Line::from(vec![
                    theme.span(
                        StyleRole::LineNumber,
                        format!("{indent}⋯ {length}{inside}{}  ", enter()),
                    ),
                    theme.span(StyleRole::Dim, enclosing),
                ])
            }
            Row::Closed => match &file.content {
                _ if file.is_folded => theme.span(
                    StyleRole::Dim,
                    format!(
                        "{indent}⋯ folded: {}{}",
                        if file.is_viewed {
                            "viewed"
                        } else {
                            file.folds_because.unwrap_or("by you")
                        },
                        enter()
                    ),
                ),
                Content::Failed(why) => theme.span(StyleRole::Error, format!("{indent}✗ {why}")),
                _ => theme.span(StyleRole::Dim, format!("{indent}  reading…")),
            }
            .into(),
            Row::Comment(thread, comment) => {
                let thread = &self.threads[thread as usize];
                let comment = &thread.comments[comment as usize];
                let (mark, role) = if thread.is_resolved {
                    ("✓ resolved: ", StyleRole::Dim)
                } else {
                    ("", StyleRole::Text)
                };
                let said = one_line(&clip(comment.text(), 400));
                Line::from(vec![
                    theme.span(
                        StyleRole::Accent,
                        format!("{indent}┃ {mark}{} ", comment.author()),
                    ),
                    theme.span(role, said),
                ])
            }
        };
        if is_selected {
            buffer.set_style(area, theme[StyleRole::Selection]);
        }
        put(buffer, area, &line);
    }

    fn draw_line(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        cell: Cell<'_>,
        theme: &Theme,
        findings: &Findings,
    ) {
        let Cell {
            file,
            side,
            number,
            row,
            is_selected,
        } = cell;
        let Some(diff) = file.diff() else { return };
        let (sign, sign_role, line_role, word_role) = match (row.edit(), side) {
            (None, _) => (' ', StyleRole::LineNumber, StyleRole::Text, StyleRole::Text),
            (_, Side::Old) => (
                '-',
                StyleRole::Removed,
                StyleRole::RemovedLine,
                StyleRole::RemovedWord,
            ),
            (_, Side::New) => (
                '+',
                StyleRole::Added,
                StyleRole::AddedLine,
                StyleRole::AddedWord,
            ),
        };
        let (gutter, room) = self.columns(file);
        let room = room.min(usize::from(area.width).saturating_sub(gutter));
        buffer.set_style(area, theme[line_role]);
        if is_selected {
            // Reversed video across coloured code is hard to read, so without a tint only the gutter shows it.
            let width = if theme[StyleRole::Selection].bg.is_some() && row.edit().is_none() {
                area.width
            } else {
                gutter as u16 - 3
            };
            buffer.set_style(Rect { width, ..area }, theme[StyleRole::Selection]);
        }
        let numbered = theme.span(
            if is_selected {
                StyleRole::Accent
            } else {
                StyleRole::LineNumber
            },
            format!(" {number:>0$} ", gutter - 5),
        );
        let mark = findings.gutter_mark(&file.change.path, row, side, theme);
        put(
            buffer,
            area,
            &Line::from(vec![numbered, theme.span(sign_role, sign), mark]),
        );

        let text = file.line(side, number);
        let coloured_as = if row.edit().is_some() {
            Some((side, number))
        } else {
            row.place()
        };
        let roles = coloured_as
            .and_then(|line| file.colours.get(&line))
            .map_or(&[][..], Vec::as_slice);
        let changed = row
            .edit()
            .map(|edit| words::changed(diff, &diff.edits[edit as usize], side, number))
            .unwrap_or_default();
        let found = self
            .search
            .as_ref()
            .map(|search| search.ranges(text))
            .unwrap_or_default();
        let (mut x, mut y, mut skipped, mut next_role) = (0, area.y, 0, 0);
        for glyph in glyphs(text, self.tab_width) {
            if skipped < self.shift {
                skipped += glyph.width;
                continue;
            }
            if x + glyph.width > room {
                if y + 1 == area.bottom() {
                    return put(
                        buffer,
                        Rect::new(area.x + (gutter + room).saturating_sub(2) as u16, y, 2, 1),
                        &theme.span(StyleRole::Accent, " ›").into(),
                    );
                }
                (x, y) = (0, y + 1);
            }
            next_role += roles[next_role..]
                .iter()
                .take_while(|(start, _)| *start as usize <= glyph.at)
                .count();
            let mut style = next_role
                .checked_sub(1)
                .map_or_else(Style::new, |at| theme[roles[at].1]);
            let layers = [
                (
                    changed.iter().any(|range| range.contains(&glyph.at)),
                    word_role,
                ),
                (
                    found.iter().any(|range| range.contains(&glyph.at)),
                    StyleRole::SearchMatch,
                ),
                (glyph.is_control, StyleRole::Control),
            ];
            layers
                .into_iter()
                .filter(|(applies, _)| *applies)
                .for_each(|(_, role)| style = style.patch(theme[role]));
            put_glyph(buffer, area.x + (gutter + x) as u16, y, &glyph, style);
            x += glyph.width;
        }
    }

    /// A few lines around `place`, outside the scroll.
    pub fn draw_excerpt(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        place: &Anchor,
        theme: &Theme,
        findings: &Findings,
    ) {
        let Some((file, diff)) = place
            .path()
            .and_then(|path| self.file_at(path))
            .and_then(|file| Some((file, file.diff()?)))
        else {
            return;
        };
        let (side, lines) = (place.side(), place.lines().unwrap_or(Lines::new(1, 1)));
        for (area, number) in area
            .rows()
            .zip(lines.start.saturating_sub(1).max(1)..=diff.text(side).len())
        {
            let row = if side == Side::New {
                Row::Line {
                    old: 0,
                    new: number,
                    edit: None,
                }
            } else {
                Row::Line {
                    old: number,
                    new: 0,
                    edit: None,
                }
            };
            self.draw_line(
                buffer,
                area,
                Cell {
                    file,
                    side,
                    number,
                    row,
                    is_selected: lines.contains(number),
                },
                theme,
                findings,
            );
        }
    }
}

/// The nearest hidden line that opens a definition, to say where the next hunk is.
fn enclosing(file: &File, hidden: Lines) -> &str {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let first_shown = (hidden.end + 1..hidden.end + 5)
        .map(|number| file.line(Side::New, number))
        .find(|line| !line.trim().is_empty());
    let words = [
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
    let defines = |line: &&str| {
        depth(line) < first_shown.map_or(0, depth)
            && (depth(line) == 0
                || line
                    .split_whitespace()
                    .take(3)
                    .any(|word| words.contains(&word)))
    };
    let above = (hidden.start..=hidden.end)
        .rev()
        .take(300)
        .map(|number| file.line(Side::New, number));
    above
        .filter(|line| line.trim_start().starts_with(char::is_alphabetic))
        .find(defines)
        .unwrap_or_default()
        .trim()
}

fn draw_header(
    buffer: &mut Buffer,
    area: Rect,
    file: &File,
    is_selected: bool,
    theme: &Theme,
    findings: &Findings,
) {
    buffer.set_style(area, theme[StyleRole::FileHeader]);
    if is_selected {
        buffer.set_style(area, theme[StyleRole::Selection]);
    }
    let change = &file.change;
    let status = match () {
        () if file.is_outside => "unchanged, outside the diff ",
        () if change.old.is_none() => "new ",
        () if change.new.is_none() => "deleted ",
        () => "",
    };
    let mut right: Vec<Span<'_>> = findings
        .open_count(&change.path, theme)
        .into_iter()
        .collect();
    right.extend([
        theme.span(
            StyleRole::Good,
            if file.is_viewed { "✓ viewed " } else { "" },
        ),
        theme.span(StyleRole::Dim, status),
    ]);
    right.extend(
        file.size
            .filter(|_| !file.is_outside)
            .into_iter()
            .flat_map(|size| size_spans(size, theme)),
    );
    right.push(" ".into());
    let right = Line::from(right);
    let room = usize::from(area.width).saturating_sub(line_width(&right) + 4);
    let old = change
        .renamed_from
        .as_ref()
        .map_or_else(String::new, |old| {
            format!(
                "{} → ",
                ending(
                    old,
                    room.saturating_sub(width(&change.path) + 3).max(room / 3)
                )
            )
        });
    let path = ending(&change.path, room.saturating_sub(width(&old)));
    let fold = theme.span(
        StyleRole::Accent,
        if file.is_folded { " ▸ " } else { " ▾ " },
    );
    put_apart(
        buffer,
        area,
        &vec![fold, theme.span(StyleRole::Dim, old), path.into()].into(),
        &right,
    );
}
