//! Placing and drawing the box around an overlay.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::{Clear, Widget};

use crate::tui::paint::{frame, padded};
use crate::tui::text::width;
use crate::tui::theme::Theme;
use crate::tui::window::Window;

/// An area in the middle of the window, no larger than the given size.
pub fn centred(window: &Window, width: u16, height: u16) -> Rect {
    window
        .body()
        .centered(Constraint::Max(width), Constraint::Max(height))
}

/// Clears `area` and draws a border around it. Returns the area that is left for text.
pub fn draw_box(
    buffer: &mut Buffer,
    area: Rect,
    theme: &Theme,
    title: &str,
    subtitle: &str,
) -> Rect {
    if area.x > 0 {
        // A wide character just left of the box would reach into its border.
        for y in area.top()..area.bottom() {
            if let Some(cell) = buffer.cell_mut((area.x - 1, y))
                && width(cell.symbol()) > 1
            {
                cell.set_symbol(" ");
            }
        }
    }
    Clear.render(area, buffer);
    padded(frame(buffer, area, theme, true, title, subtitle))
}
