//! What opens above a screen. Overlays are a stack, and the top one takes every key.

mod composer;
pub mod conversation;
mod editor;
pub mod menus;
mod picker;
pub mod queue;
mod reader;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::{Clear, Widget};

pub use self::composer::Composer;
pub use self::editor::Editor;
pub use self::picker::{Item, Picker};
pub use self::reader::Pager;
use super::action::Action;
use super::console::{Console, Ui};
use super::paint;

pub trait Layer {
    /// Takes a key. Returns itself unless it has closed.
    fn press(self: Box<Self>, key: KeyEvent, console: &mut Console) -> Option<Overlay>;

    fn draw(&self, buffer: &mut Buffer, ui: &Ui, is_on_top: bool);

    /// Lays itself out for the screen's size.
    fn fit(&mut self, _ui: &Ui) {}

    /// Whether a key should wait for something that it is still reading.
    fn is_unready_for(&self, _key: &KeyEvent, _ui: &Ui) -> bool {
        false
    }

    fn paste(&mut self, _text: &str, _console: &mut Console) {}

    /// Forgets its text, before a paste that replaces it.
    fn clear(&mut self) {}

    fn scroll(&mut self, _action: Action) {}

    fn as_composer(&mut self) -> Option<&mut Composer> {
        None
    }
}

pub type Overlay = Box<dyn Layer>;

pub fn press(console: &mut Console, key: KeyEvent) {
    let Some(top) = console.ui.overlays.pop() else {
        return;
    };
    // Whatever it opens goes above it.
    let place = console.ui.overlays.len();
    if let Some(kept) = top.press(key, console) {
        console
            .ui
            .overlays
            .insert(place.min(console.ui.overlays.len()), kept);
    }
}

pub fn paste(console: &mut Console, text: &str) {
    if let Some(mut top) = console.ui.overlays.pop() {
        top.paste(&text.replace("\r\n", "\n").replace('\r', "\n"), console);
        console.ui.overlays.push(top);
    }
}

fn replace_text(console: &mut Console, text: &str) {
    console
        .ui
        .overlays
        .last_mut()
        .into_iter()
        .for_each(|top| top.clear());
    paste(console, text);
}

pub fn fit_all(ui: &mut Ui) {
    let mut overlays = std::mem::take(&mut ui.overlays);
    overlays.iter_mut().for_each(|overlay| overlay.fit(ui));
    ui.overlays = overlays;
}

/// A box in the middle of the screen, no larger than this.
fn centred(ui: &Ui, width: u16, height: u16) -> Rect {
    ui.body()
        .centered(Constraint::Max(width), Constraint::Max(height))
}

/// Clears `area` and frames it. Returns the room for text.
fn open_box(buffer: &mut Buffer, area: Rect, ui: &Ui, title: &str, detail: &str) -> Rect {
    // A wide character just left of the box would reach into its border.
    for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
        if let Some(cell) = buffer
            .cell_mut((area.x - 1, y))
            .filter(|cell| paint::width(cell.symbol()) > 1)
        {
            cell.set_symbol(" ");
        }
    }
    Clear.render(area, buffer);
    paint::padded(paint::frame(buffer, area, &ui.theme, true, title, detail))
}
