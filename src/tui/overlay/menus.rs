//! Help and the palette, both drawn from the table of actions.

use ratatui::text::{Line, Span};

use super::{Item, Picker, Reader};
use crate::tui::action::{ACTIONS, BACKLOG, Definition, Group, REVIEW};
use crate::tui::console::Console;
use crate::tui::paint::wrap;
use crate::tui::theme::Role;

fn on_this_screen(console: &Console) -> impl Iterator<Item = &'static Definition> + use<> {
    let groups = if console.review.is_some() { REVIEW } else { BACKLOG };
    ACTIONS.iter().filter(|action| groups.contains(&action.group))
}

fn keys(console: &Console, action: &Definition) -> String {
    console.ui.keymap.keys(action.action).collect::<Vec<_>>().join(" ")
}

pub fn help(console: &mut Console) {
    let rows: Vec<(Group, String, &str)> =
        on_this_screen(console).map(|action| (action.group, keys(console, action), action.help)).collect();
    console.ui.show(Reader::new("Help", console.ui.keymap.reference(), move |_, theme, room| {
        let groups = rows.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let row = |(_, keys, help): &(Group, String, &str)| {
                Line::from(vec![
                    theme.span(Role::Accent, format!("{:17}", if keys.is_empty() { "(palette)" } else { keys })),
                    help.to_string().into(),
                ])
            };
            let rows = group.iter().flat_map(|entry| wrap(&row(entry), room, &Span::from(" ".repeat(17))));
            [theme.span(Role::Title, group[0].0.to_string()).into()].into_iter().chain(rows).collect::<Vec<_>>()
        });
        groups.collect::<Vec<_>>().join(&Line::default())
    }));
}

pub fn palette(console: &mut Console) {
    let actions: Vec<_> = on_this_screen(console).filter(|action| action.group != Group::Moving).collect();
    let item = |action: &&Definition| {
        Item::new(Span::default(), format!("{}: {}", action.name.replace('_', " "), action.help))
            .noting(Some(console.ui.theme.span(Role::Accent, keys(console, action))))
    };
    let picker = Picker::new("Do", actions.iter().map(item).collect());
    console.ui.show(picker.then_console(move |console, choice| console.act(actions[choice.index].action)));
}
