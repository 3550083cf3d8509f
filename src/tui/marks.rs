//! Small coloured marks that both screens show.

use ratatui::text::Span;

use super::theme::{StyleRole, Theme};
use crate::domain::conversation::CheckState;
use crate::domain::diff::DiffSize;

pub fn check_mark(state: CheckState, theme: &Theme) -> Span<'static> {
    match state {
        CheckState::Passing => theme.span(StyleRole::Good, "✓"),
        CheckState::Failing => theme.span(StyleRole::Error, "✗"),
        CheckState::Pending => theme.span(StyleRole::Warning, "◐"),
        CheckState::Unknown => theme.span(StyleRole::Warning, "?"),
        CheckState::None | CheckState::Skipped => theme.span(StyleRole::Dim, "-"),
    }
}

/// The numbers of added and removed lines, as in `+12 -3`.
pub fn size_spans(size: DiffSize, theme: &Theme) -> [Span<'static>; 2] {
    [
        theme.span(StyleRole::Added, format!("+{}", size.added)),
        theme.span(StyleRole::Removed, format!(" -{}", size.removed)),
    ]
}

/// The arrow before the selected row of a list, or a space before any other row.
pub fn selection_mark(is_selected: bool, theme: &Theme) -> Span<'static> {
    theme.span(StyleRole::Accent, if is_selected { "▸" } else { " " })
}
