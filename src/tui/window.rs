//! The terminal window as drawing code sees it: its size, its theme, and the keys to name in hints.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::action::Action;
use super::keymap::Keymap;
use super::paint::{put, row_at};
use super::text::width;
use super::theme::{StyleRole, Theme};

pub struct Window {
    pub area: Rect,
    pub theme: Theme,
    pub keymap: Keymap,
}

/// One entry of the footer: a key, and what it does.
pub struct Hint {
    key: String,
    label: String,
}

impl Hint {
    pub fn new(key: impl Into<String>, label: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            label: label.into(),
        }
    }

    fn width(&self) -> usize {
        width(&self.key) + width(&self.label) + 3
    }
}

impl Window {
    pub fn header(&self) -> Rect {
        row_at(self.area, self.area.y)
    }

    /// The area between the header and the footer.
    pub fn body(&self) -> Rect {
        Rect {
            y: 1,
            height: self.area.height.saturating_sub(2),
            ..self.area
        }
    }

    /// The key of `action` for use in a sentence, where brackets tell it from a word.
    pub fn key(&self, action: Action) -> String {
        format!("[{}]", self.keymap.key(action))
    }

    pub fn hint(&self, action: Action) -> Hint {
        Hint::new(self.keymap.key(action), action.definition().label)
    }

    /// A hint for `action`, unless it has no key.
    pub fn hint_if_bound(&self, action: Action, label: &str) -> Option<Hint> {
        let key = self.keymap.keys(action).next()?;
        Some(Hint::new(key, label))
    }

    /// Offers those of `actions` that have a key.
    pub fn draw_actions(&self, buffer: &mut Buffer, actions: &[Action]) {
        let hints = actions
            .iter()
            .filter_map(|action| self.hint_if_bound(*action, action.definition().label));
        self.draw_footer(buffer, hints.collect());
    }

    /// Shows as many hints as fit, and always the last one.
    pub fn draw_footer(&self, buffer: &mut Buffer, mut hints: Vec<Hint>) {
        let room = usize::from(self.area.width);
        while hints.len() > 1 && hints.iter().map(Hint::width).sum::<usize>() > room {
            hints.remove(hints.len() - 2);
        }
        let mut spans: Vec<Span<'_>> = Vec::new();
        for Hint { key, label } in hints {
            spans.push(self.theme.span(StyleRole::Accent, format!(" {key}")));
            spans.push(self.theme.span(StyleRole::Dim, format!(" {label} ")));
        }
        let row = row_at(self.area, self.area.bottom() - 1);
        Clear.render(row, buffer);
        put(buffer, row, &Line::from(spans));
    }
}
