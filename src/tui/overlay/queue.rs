//! The landing queue.

use crate::tui::console::Ui;

pub fn show(_ui: &mut Ui) {}
