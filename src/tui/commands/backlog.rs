//! The actions of the backlog screen.

use super::{backlog_loading, backlog_verifying, opening};
use crate::tui::action::Action;
use crate::tui::console::Console;
use crate::tui::message::Work;
use crate::tui::overlay::{Editor, Picker};

const COMMON_FILTERS: [&str; 12] = [
    "",
    "is:moved",
    "is:requested",
    "is:new",
    "-is:draft",
    "is:failing",
    "is:passing",
    "is:conflicts",
    "is:mine",
    "is:regression",
    "is:pass",
    "is:not-run",
];

pub fn act(console: &mut Console, action: Action) {
    let Some(screen) = &mut console.backlog else {
        return;
    };
    let ui = &mut console.ui;
    match action {
        Action::Enter => {
            screen.select(screen.selected);
            backlog_loading::prefetch(screen, ui, screen.selected + 1);
            if let Some(row) = screen.current() {
                let target = row.target.clone();
                opening::open(console, target);
            }
        }
        Action::Search => {
            let editor = Editor::line("Filter the backlog", &screen.filter)
                .with_help("words, author:NAME, is:moved, is:regression; a leading - negates");
            ui.show(editor.on_edit(set_filter));
        }
        Action::Narrow => {
            let names = COMMON_FILTERS.map(|filter| {
                if filter.is_empty() {
                    "everything"
                } else {
                    filter
                }
            });
            let picker = Picker::of_words("Show", &names);
            ui.show(
                picker
                    .on_choice(|console, choice| set_filter(console, COMMON_FILTERS[choice.index])),
            );
        }
        Action::VerifyBacklog => backlog_verifying::start(screen, ui),
        Action::Escape if !screen.filter.is_empty() => screen.set_filter(""),
        Action::Escape | Action::Cancel => screen.verification.cancel(),
        Action::Refresh => backlog_loading::refresh(screen, ui),
        Action::Browse => {
            if let Some(url) = screen.current().and_then(|row| row.url.clone()) {
                ui.start(Work::Browse(url));
            }
        }
        Action::Copy => {
            if let Some(row) = screen.current() {
                let name = row.url.clone().unwrap_or_else(|| row.target.to_string());
                ui.copy("its name", name);
            }
        }
        _ => screen.move_selection(action, &ui.window),
    }
}

fn set_filter(console: &mut Console, filter: &str) {
    console.with_backlog(|screen, _| screen.set_filter(filter));
}
