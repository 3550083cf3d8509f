//! A list of places in the code, each with a preview, from which the diff can jump to one.

use crate::tui::review::ReviewScreen;
use ratatui::text::Line;

use crate::app::review::Excerpt;
use crate::domain::anchor::Anchor;
use crate::domain::text::count;
use crate::tui::console::Ui;
use crate::tui::overlay::{Picker, PickerItem};
use crate::tui::theme::{StyleRole, Theme};

/// If the user has opened an overlay meanwhile, this only says how many places there are.
pub fn show_excerpts(ui: &mut Ui, title: &str, excerpts: Vec<Excerpt>) {
    if excerpts.is_empty() || !ui.overlays.is_empty() {
        ui.say(format!("{title}: {} found", count(excerpts.len(), "place")));
        return;
    }
    ui.show(excerpt_picker(title, excerpts, ReviewScreen::go_to));
}

pub fn excerpt_picker(
    title: &str,
    excerpts: Vec<Excerpt>,
    go_to: fn(&mut ReviewScreen, &Anchor),
) -> Picker {
    let anchors: Vec<Anchor> = excerpts.iter().map(Excerpt::anchor).collect();
    let items = excerpts
        .iter()
        .map(|excerpt| PickerItem::plain(format!("{}  {}", excerpt.anchor(), excerpt.reason)));
    Picker::new(title, items.collect())
        .with_preview(move |index, theme, _| numbered_lines(&excerpts[index], theme))
        .on_review_choice(move |review, _, choice| go_to(review, &anchors[choice.index]))
}

fn numbered_lines(excerpt: &Excerpt, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for (number, text) in (excerpt.lines.start..).zip(excerpt.text.lines()) {
        let number = theme.span(StyleRole::LineNumber, format!("{number:>4}  "));
        lines.push(Line::from(vec![number, text.to_owned().into()]));
    }
    lines
}
