//! Help and the palette. Both are made from the table of actions.

use super::palette_words::relevance;
use ratatui::text::{Line, Span};

use super::pager::Pager;
use super::picker::{Picker, PickerItem};
use crate::tui::action::{ACTIONS, Action, Definition, Group};
use crate::tui::console::Console;
use crate::tui::keymap::Keymap;
use crate::tui::text::{line_width, wrap};
use crate::tui::theme::{StyleRole, Theme};

/// The cells that help gives to an action's keys.
const KEYS_WIDTH: usize = 17;
const MIN_COLUMN_WIDTH: usize = 66;
const COLUMN_GAP: usize = 3;
/// Enough for three columns in which few lines wrap.
const MAX_HELP_WIDTH: u16 = 250;

struct HelpRow {
    definition: &'static Definition,
    keys: String,
}

fn actions_on_screen(console: &Console) -> Vec<&'static Definition> {
    let groups = console.action_groups();
    ACTIONS
        .iter()
        .filter(|definition| groups.contains(&definition.group))
        .collect()
}

fn all_keys(keymap: &Keymap, action: Action) -> String {
    keymap.keys(action).collect::<Vec<_>>().join(" ")
}

pub fn help(console: &Console) -> Pager {
    let keymap = &console.ui.window.keymap;
    let rows: Vec<HelpRow> = actions_on_screen(console)
        .into_iter()
        .map(|definition| HelpRow {
            definition,
            keys: all_keys(keymap, definition.action),
        })
        .collect();
    let pager = Pager::new("Help", keymap.reference(), move |_, theme, room| {
        help_lines(&rows, theme, room)
    });
    pager.with_max_width(MAX_HELP_WIDTH)
}

fn help_lines(rows: &[HelpRow], theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let columns = (room / MIN_COLUMN_WIDTH).max(1);
    let column_width = (room + COLUMN_GAP) / columns - COLUMN_GAP;
    let indent = Span::from(" ".repeat(KEYS_WIDTH));
    let mut blocks = Vec::new();
    for group in rows.chunk_by(|a, b| a.definition.group == b.definition.group) {
        let mut block = vec![theme.line(StyleRole::Title, group[0].definition.group.to_string())];
        for HelpRow { definition, keys } in group {
            let keys = if keys.is_empty() { "(palette)" } else { keys };
            let line = Line::from(vec![
                theme.span(StyleRole::Accent, format!("{keys:KEYS_WIDTH$}")),
                definition.help.into(),
            ]);
            block.extend(wrap(&line, column_width, &indent));
        }
        blocks.push(block);
    }
    side_by_side(blocks, columns, column_width + COLUMN_GAP)
}

/// Puts `blocks`, whole and in order, into columns of similar height that start `step` cells apart.
fn side_by_side(
    blocks: Vec<Vec<Line<'static>>>,
    column_count: usize,
    step: usize,
) -> Vec<Line<'static>> {
    let total: usize = blocks.iter().map(Vec::len).sum();
    let mut columns = vec![Vec::new(); column_count];
    let mut lines_before = 0;
    for block in blocks {
        let middle = lines_before + block.len() / 2;
        lines_before += block.len();
        columns[middle * column_count / total].push(block);
    }
    let mut lines: Vec<Line<'static>> = Vec::new();
    for (index, blocks) in columns.iter().enumerate() {
        let column = blocks.join(&Line::default());
        lines.resize(lines.len().max(column.len()), Line::default());
        for (line, part) in lines.iter_mut().zip(column) {
            let padding = (index * step).saturating_sub(line_width(line));
            line.push_span(" ".repeat(padding));
            line.spans.extend(part.spans);
        }
    }
    lines
}

/// A list of the screen's actions by name. `act` is called with the chosen one.
pub fn palette(console: &Console, act: fn(&mut Console, Action)) -> Picker {
    let window = &console.ui.window;
    let mut definitions = actions_on_screen(console);
    definitions.retain(|definition| definition.group != Group::Moving);
    let mut items = Vec::new();
    for definition in &definitions {
        let text = format!("{}: {}", definition.name.replace('_', " "), definition.help);
        let keys = window.theme.span(
            StyleRole::Accent,
            all_keys(&window.keymap, definition.action),
        );
        items.push(PickerItem::plain(text).with_note(keys));
    }
    let ranked = definitions.clone();
    Picker::new("Do", items)
        .ranked_by(move |index, query| relevance(ranked[index], query))
        .on_choice(move |console, choice| act(console, definitions[choice.index].action))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_stay_whole_in_their_columns() {
        let blocks = [vec!["a", "b", "c"], vec!["d"], vec!["e"]];
        let blocks = blocks.map(|block| block.into_iter().map(Line::from).collect());
        let lines: Vec<String> = side_by_side(blocks.into(), 2, 4)
            .iter()
            .map(Line::to_string)
            .collect();
        assert_eq!(lines, ["a   d", "b   ", "c   e"]);
    }
}
