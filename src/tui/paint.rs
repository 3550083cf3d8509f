//! Drawing lines, borders and messages into the screen's cells.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};

use super::text::{PROSE_TAB_WIDTH, glyphs, line_width, paragraph};
use super::theme::{StyleRole, Theme};
use crate::domain::text::count;

const MAX_PLACEHOLDER_WIDTH: usize = 70;

/// `area` less one cell on the left and on the right.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// `area` less its border.
pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

/// The row at `y`, as wide as `area`.
pub fn row_at(area: Rect, y: u16) -> Rect {
    Rect {
        y,
        height: 1,
        ..area
    }
}

/// `symbol` must come from [`glyphs`].
pub fn put_glyph(buffer: &mut Buffer, x: u16, y: u16, symbol: &str, style: Style) {
    if let Some(cell) = buffer.cell_mut((x, y)) {
        cell.set_symbol(symbol).set_style(style);
    }
}

/// Draws one line at the top of `area`, with an ellipsis if it does not fit.
pub fn put(buffer: &mut Buffer, area: Rect, line: &Line<'_>) {
    if area.is_empty() {
        return;
    }
    let styled = line.spans.iter().flat_map(|span| {
        let style = line.style.patch(span.style);
        glyphs(&span.content, PROSE_TAB_WIDTH).map(move |glyph| (glyph, style))
    });
    let mut styled = styled.peekable();
    let mut x = area.x;
    while let Some((glyph, style)) = styled.next() {
        let end = x + glyph.width as u16;
        let has_more = styled.peek().is_some();
        if end > area.right() || (end == area.right() && has_more) {
            put_glyph(buffer, x, area.y, "…", style);
            return;
        }
        put_glyph(buffer, x, area.y, &glyph.symbol, style);
        x = end;
    }
}

/// Draws `left` and `right` at the two ends of a row. If both do not fit, `left` is cut.
pub fn put_apart(buffer: &mut Buffer, area: Rect, left: &Line<'_>, right: &Line<'_>) {
    let right_width = (line_width(right) as u16).min(area.width);
    let gap = if right_width > 0 { 1 } else { 0 };
    let left_area = Rect {
        width: area.width.saturating_sub(right_width + gap),
        ..area
    };
    let right_area = Rect {
        x: area.right() - right_width,
        width: right_width,
        ..area
    };
    put(buffer, left_area, left);
    put(buffer, right_area, right);
}

/// Draws as many of `lines` as `area` has rows.
pub fn put_all<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        put(buffer, row, line);
    }
}

fn border_role(is_focused: bool) -> StyleRole {
    if is_focused {
        StyleRole::FocusedBorder
    } else {
        StyleRole::Border
    }
}

/// Draws a pane's border and title, and returns the area that is left for its content.
pub fn frame(
    buffer: &mut Buffer,
    area: Rect,
    theme: &Theme,
    is_focused: bool,
    title: &str,
    subtitle: &str,
) -> Rect {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme[border_role(is_focused)])
        .render(area, buffer);
    let title_role = if is_focused {
        StyleRole::Accent
    } else {
        StyleRole::Dim
    };
    let mut line = theme.line(title_role, format!(" {title} "));
    if !subtitle.is_empty() {
        line.push_span(theme.span(StyleRole::Dim, format!(" {subtitle} ")));
    }
    put(buffer, padded(area), &line.style(Style::reset()));
    inside(area)
}

/// Draws a line across a pane at the top of `inner`, and joins it to the pane's border on both sides.
pub fn divider(buffer: &mut Buffer, inner: Rect, theme: &Theme, is_focused: bool, label: &str) {
    let with_borders = Rect {
        x: inner.x.saturating_sub(1),
        width: inner.width + 2,
        ..inner
    };
    let rule = format!("├{}┤", "─".repeat(inner.width.into()));
    put(
        buffer,
        with_borders,
        &theme.line(border_role(is_focused), rule),
    );
    if !label.is_empty() {
        let label = theme.line(StyleRole::Dim, format!(" {label} "));
        put(buffer, inner, &label.style(Style::reset()));
    }
}

/// A label for the lines of a text that are scrolled out of view. It is empty if there are none.
pub fn more_below(lines: usize) -> String {
    if lines == 0 {
        return String::new();
    }
    format!("{} more below", count(lines, "line"))
}

/// Draws a message near the middle of an otherwise empty pane.
pub fn placeholder(buffer: &mut Buffer, area: Rect, theme: &Theme, role: StyleRole, text: &str) {
    let room = usize::from(area.width.saturating_sub(4)).min(MAX_PLACEHOLDER_WIDTH);
    let lines = paragraph(text, theme[role], room);
    let top_margin = area.height.saturating_sub(lines.len() as u16) / 3;
    for (row, line) in area.rows().skip(top_margin.into()).zip(&lines) {
        let margin = row.width.saturating_sub(line_width(line) as u16) / 2;
        let centred = Rect {
            x: row.x + margin,
            width: row.width - margin,
            ..row
        };
        put(buffer, centred, line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_left_text_gives_way_to_the_right() {
        let cases = [
            ("abc", "", "abc     "),
            ("abcdefgh", "", "abcdefgh"),
            ("abcdefghi", "", "abcdefg…"),
            ("abcdefgh", "xy", "abcd… xy"),
        ];
        for (left, right, expected) in cases {
            let area = Rect::new(0, 0, 8, 1);
            let mut buffer = Buffer::empty(area);
            put_apart(&mut buffer, area, &left.into(), &right.into());
            assert_eq!(buffer, Buffer::with_lines([expected]));
        }
    }
}
