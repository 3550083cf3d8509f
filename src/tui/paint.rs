//! Putting text into cells. Everything shown passes through [`glyphs`], so nobody's text can send the terminal a
//! control, and every terminal agrees on where each cell is.

use std::borrow::Cow;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_width::UnicodeWidthChar;

use super::theme::{StyleRole, Theme};
use crate::domain::text::stand_in;

/// How many combining marks one cell may carry.
const MARKS: usize = 4;
const PROSE_TAB: usize = 4;

pub struct Glyph<'a> {
    /// Where it starts in the text.
    pub at: usize,
    pub symbol: Cow<'a, str>,
    /// One or two cells.
    pub width: usize,
    pub is_control: bool,
}

/// The cells of one line. Terminals disagree on the width of a joined emoji, so it is shown as its parts.
pub fn glyphs(text: &str, tab_width: usize) -> impl Iterator<Item = Glyph<'_>> {
    let mut chars = text.char_indices().peekable();
    let (mut column, mut queued, mut queued_at, mut queued_is_control) = (0, Vec::new(), 0, false);
    std::iter::from_fn(move || {
        while queued.is_empty() {
            let (at, c) = chars.next()?;
            let replacement = match c {
                ' '..='~' => None,
                '\t' => Some(" ".repeat(tab_width - column % tab_width)),
                _ => stand_in(c)
                    .or_else(|| (c.width() == Some(0)).then(|| format!("<U+{:04X}>", c as u32))),
            };
            if let Some(replacement) = replacement {
                (queued, queued_at, queued_is_control) =
                    (replacement.chars().rev().collect(), at, c != '\t');
                continue;
            }
            let mut end = at + c.len_utf8();
            let is_joiner =
                |c: char| matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}');
            let combines = |(_, mark): &(usize, char)| {
                !mark.is_ascii()
                    && mark.width() == Some(0)
                    && stand_in(*mark).is_none()
                    && !(c.is_ascii() && matches!(mark, '\u{200c}' | '\u{200d}'))
            };
            for (next, mark) in std::iter::from_fn(|| chars.next_if(combines)).take(MARKS) {
                end += if next == end && !is_joiner(mark) {
                    mark.len_utf8()
                } else {
                    0
                };
            }
            let width = if c.is_ascii() {
                1
            } else {
                c.width().unwrap_or(1).min(2)
            };
            column += width;
            return Some(Glyph {
                at,
                symbol: text[at..end].into(),
                width,
                is_control: false,
            });
        }
        column += 1;
        queued.pop().map(|c: char| Glyph {
            at: queued_at,
            symbol: c.to_string().into(),
            width: 1,
            is_control: queued_is_control,
        })
    })
}

pub fn width(text: &str) -> usize {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        text.len()
    } else {
        glyphs(text, PROSE_TAB).map(|glyph| glyph.width).sum()
    }
}

pub fn line_width(line: &Line<'_>) -> usize {
    line.spans.iter().map(|span| width(&span.content)).sum()
}

/// The end of `text` that fits `room`, since a path's last part says most.
pub fn ending(text: &str, room: usize) -> String {
    let Some(mut over) = width(text).checked_sub(room).filter(|over| *over > 0) else {
        return text.into();
    };
    let mut kept = glyphs(text, PROSE_TAB).skip_while(|glyph| {
        let is_cut = over > 0;
        over = over.saturating_sub(glyph.width);
        is_cut
    });
    kept.next();
    ["…".into()]
        .into_iter()
        .chain(kept.map(|glyph| glyph.symbol))
        .collect()
}

pub fn put_glyph(buffer: &mut Buffer, x: u16, y: u16, glyph: &Glyph<'_>, style: Style) {
    if let Some(cell) = buffer.cell_mut((x, y)) {
        cell.set_symbol(&glyph.symbol).set_style(style);
    }
}

/// Draws one line at the top of `area`, with an ellipsis if it does not fit.
pub fn put(buffer: &mut Buffer, area: Rect, line: &Line<'_>) {
    let (mut x, right) = (area.x, area.right());
    let cells = line.spans.iter().flat_map(|span| {
        glyphs(&span.content, PROSE_TAB).map(|glyph| (glyph, line.style.patch(span.style)))
    });
    let mut cells = cells.peekable();
    while let Some((glyph, style)) = cells.next().filter(|_| x < right && area.height > 0) {
        let end = x + glyph.width as u16;
        if end > right || (end == right && cells.peek().is_some()) {
            return put_glyph(
                buffer,
                x,
                area.y,
                &Glyph {
                    symbol: "…".into(),
                    ..glyph
                },
                style,
            );
        }
        put_glyph(buffer, x, area.y, &glyph, style);
        x = end;
    }
}

/// Draws `left` and `right` at the two ends of a row. The left gives way.
pub fn put_apart(buffer: &mut Buffer, area: Rect, left: &Line<'_>, right: &Line<'_>) {
    let taken = (line_width(right) as u16).min(area.width);
    put(
        buffer,
        Rect {
            width: area.width.saturating_sub(taken + u16::from(taken > 0)),
            ..area
        },
        left,
    );
    put(
        buffer,
        Rect {
            x: area.right() - taken,
            width: taken,
            ..area
        },
        right,
    );
}

pub fn put_all<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        put(buffer, row, line);
    }
}

/// `area` less a cell on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(ratatui::layout::Margin::new(1, 0))
}

pub fn inside(area: Rect) -> Rect {
    area.inner(ratatui::layout::Margin::new(1, 1))
}

/// Draws a pane's border and title, and returns what is left for its content.
pub fn frame(
    buffer: &mut Buffer,
    area: Rect,
    theme: &Theme,
    is_focused: bool,
    title: &str,
    detail: &str,
) -> Rect {
    let (border, heading) = if is_focused {
        (StyleRole::FocusedBorder, StyleRole::Accent)
    } else {
        (StyleRole::Border, StyleRole::Dim)
    };
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme[border])
        .render(area, buffer);
    let detail = if detail.is_empty() {
        String::new()
    } else {
        format!(" {detail} ")
    };
    let title = Line::from(vec![
        theme.span(heading, format!(" {title} ")),
        theme.span(StyleRole::Dim, detail),
    ]);
    put(buffer, padded(area), &title.style(Style::reset()));
    inside(area)
}

/// A line across a framed pane, at the row of `inner` that it takes.
pub fn divider(buffer: &mut Buffer, inner: Rect, theme: &Theme, is_focused: bool, label: &str) {
    let border = if is_focused {
        StyleRole::FocusedBorder
    } else {
        StyleRole::Border
    };
    let whole = Rect {
        x: inner.x.saturating_sub(1),
        width: inner.width + 2,
        ..inner
    };
    put(
        buffer,
        whole,
        &theme
            .span(border, format!("├{}┤", "─".repeat(inner.width.into())))
            .into(),
    );
    if !label.is_empty() {
        put(
            buffer,
            inner,
            &Line::from(theme.span(StyleRole::Dim, format!(" {label} "))).style(Style::reset()),
        );
    }
}

/// Breaks `line` between words to fit `room`. Its later rows start with `indent`.
pub fn wrap(line: &Line<'_>, room: usize, indent: &Span<'static>) -> Vec<Line<'static>> {
    let room = room.max(width(&indent.content) + 4);
    let (mut rows, mut used) = (vec![Line::default()], 0);
    for span in &line.spans {
        let style = line.style.patch(span.style);
        let mut add = |piece: &str, needs: usize| {
            if used + needs > room && used > width(&indent.content) {
                rows.push(Line::from(indent.clone()));
                used = width(&indent.content);
            }
            let fitting = if used + width(piece) > room {
                piece.trim_end()
            } else {
                piece
            };
            used += width(piece);
            let row = rows.last_mut().expect("there is always a row");
            match row.spans.last_mut().filter(|last| last.style == style) {
                Some(last) => last.content.to_mut().push_str(fitting),
                None => row.push_span(Span::styled(fitting.to_owned(), style)),
            }
        };
        for word in span.content.split_inclusive(' ') {
            match width(word.trim_end()) {
                needs if needs <= room - width(&indent.content) => add(word, needs),
                _ => glyphs(word, PROSE_TAB).for_each(|glyph| add(&glyph.symbol, glyph.width)),
            }
        }
    }
    rows
}

/// Plain text, wrapped, in one style.
pub fn paragraph(text: &str, style: Style, room: usize) -> Vec<Line<'static>> {
    text.lines()
        .flat_map(|line| wrap(&Line::styled(line, style), room, &Span::default()))
        .collect()
}

/// The first row to show of a list, so that `selected` is in view, near the middle.
pub fn window(selected: usize, total: usize, room: usize) -> usize {
    selected
        .saturating_sub(room.saturating_sub(1) / 2)
        .min(total.saturating_sub(room))
}

/// A message in the middle of an otherwise empty pane.
pub fn placeholder(buffer: &mut Buffer, area: Rect, theme: &Theme, role: StyleRole, text: &str) {
    let lines = paragraph(
        text,
        theme[role],
        usize::from(area.width.saturating_sub(4)).min(70),
    );
    let top = area.height.saturating_sub(lines.len() as u16) / 3;
    for (row, line) in area.rows().skip(top.into()).zip(&lines) {
        let margin = row.width.saturating_sub(line_width(line) as u16) / 2;
        put(
            buffer,
            Rect {
                x: row.x + margin,
                width: row.width - margin,
                ..row
            },
            line,
        );
    }
}
