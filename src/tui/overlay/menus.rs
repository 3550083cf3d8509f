//! Help and the palette, both drawn from the table of actions.

use ratatui::text::{Line, Span};

use super::{Item, Pager, Picker};
use crate::tui::action::{ACTIONS, BACKLOG, Definition, Group, REVIEW};
use crate::tui::console::Console;
use crate::tui::paint::{line_width, wrap};
use crate::tui::theme::StyleRole;

/// The cells that help gives to an action's keys.
const KEYS: usize = 17;
const NARROWEST_COLUMN: usize = 66;
const GAP: usize = 3;
/// Three columns in which little wraps.
const WIDEST: u16 = 250;

fn on_this_screen(console: &Console) -> impl Iterator<Item = &'static Definition> + use<> {
    let groups = if console.review.is_some() {
        REVIEW
    } else {
        BACKLOG
    };
    ACTIONS
        .iter()
        .filter(|action| groups.contains(&action.group))
}

fn keys(console: &Console, action: &Definition) -> String {
    console
        .ui
        .keymap
        .keys(action.action)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn help(console: &mut Console) {
    let rows: Vec<(Group, String, &str)> = on_this_screen(console)
        .map(|action| (action.group, keys(console, action), action.help))
        .collect();
    let help = Pager::new(
        "Help",
        console.ui.keymap.reference(),
        move |_, theme, room| {
            let columns = (room / NARROWEST_COLUMN).max(1);
            let width = (room + GAP) / columns - GAP;
            let groups = rows.chunk_by(|a, b| a.0 == b.0).map(|group| {
                let row = |(_, keys, help): &(Group, String, &str)| {
                    Line::from(vec![
                        theme.span(
                            StyleRole::Accent,
                            format!("{:KEYS$}", if keys.is_empty() { "(palette)" } else { keys }),
                        ),
                        help.to_string().into(),
                    ])
                };
                let rows = group
                    .iter()
                    .flat_map(|entry| wrap(&row(entry), width, &Span::from(" ".repeat(KEYS))));
                [theme.span(StyleRole::Title, group[0].0.to_string()).into()]
                    .into_iter()
                    .chain(rows)
                    .collect()
            });
            side_by_side(groups.collect(), columns, width + GAP)
        },
    );
    console.ui.show(help.up_to(WIDEST));
}

/// Deals `blocks`, whole and in order, into columns of about one height that start `step` cells apart.
fn side_by_side(
    blocks: Vec<Vec<Line<'static>>>,
    columns: usize,
    step: usize,
) -> Vec<Line<'static>> {
    let total: usize = blocks.iter().map(Vec::len).sum();
    let (mut dealt, mut before) = (vec![Vec::new(); columns], 0);
    for block in blocks {
        let middle = before + block.len() / 2;
        before += block.len();
        dealt[middle * columns / total].push(block);
    }
    let mut lines: Vec<Line<'static>> = Vec::new();
    for (at, blocks) in dealt.iter().enumerate() {
        let column = blocks.join(&Line::default());
        lines.resize(lines.len().max(column.len()), Line::default());
        for (line, part) in lines.iter_mut().zip(column) {
            line.push_span(" ".repeat((at * step).saturating_sub(line_width(line))));
            line.spans.extend(part.spans);
        }
    }
    lines
}

pub fn palette(console: &mut Console) {
    let actions: Vec<_> = on_this_screen(console)
        .filter(|action| action.group != Group::Moving)
        .collect();
    let item = |action: &&Definition| {
        Item::new(
            Span::default(),
            format!("{}: {}", action.name.replace('_', " "), action.help),
        )
        .noting(Some(
            console
                .ui
                .theme
                .span(StyleRole::Accent, keys(console, action)),
        ))
    };
    let picker = Picker::new("Do", actions.iter().map(item).collect());
    console.ui.show(
        picker.then_console(move |console, choice| console.act(actions[choice.index].action)),
    );
}
