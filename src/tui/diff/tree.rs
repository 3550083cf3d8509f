//! The file tree beside the diff. It has no cursor of its own: the diff's file is the selected one.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

pub use super::draw::size_spans;
use super::{DiffView, File};
use crate::domain::path::{file_name, folder_of};
use crate::tui::findings::Findings;
use crate::tui::paint::put_apart;
use crate::tui::theme::{StyleRole, Theme};

/// A letter for what happened to a file, or a tick once it is viewed.
pub fn status(file: &File, theme: &Theme) -> Span<'static> {
    let (role, letter) = match () {
        () if file.is_viewed => (StyleRole::Good, "✓ "),
        () if file.is_outside => (StyleRole::Dim, "· "),
        () if file.change.old.is_none() => (StyleRole::Added, "A "),
        () if file.change.new.is_none() => (StyleRole::Removed, "D "),
        () if file.change.renamed_from.is_some() => (StyleRole::Note, "R "),
        () => (StyleRole::Warning, "M "),
    };
    theme.span(role, letter)
}

/// The rows around the current file: a depth, and a file's index or a folder's name.
pub fn rows(diff: &DiffView, height: usize) -> Vec<(usize, Result<usize, &str>)> {
    let first = diff.cursor.file.saturating_sub(height);
    let (mut rows, mut open): (Vec<_>, Vec<&str>) = (Vec::new(), Vec::new());
    for (index, file) in diff
        .files
        .iter()
        .enumerate()
        .skip(first)
        .take(height * 2 + 1)
    {
        let folders: Vec<&str> = folder_of(&file.change.path)
            .split('/')
            .filter(|name| !name.is_empty())
            .collect();
        let shared = folders
            .iter()
            .zip(&open)
            .take_while(|(a, b)| a == b)
            .count();
        rows.extend(
            folders
                .iter()
                .enumerate()
                .skip(shared)
                .map(|(depth, name)| (depth, Err(*name))),
        );
        rows.push((folders.len(), Ok(index)));
        open = folders;
    }
    let selected = rows
        .iter()
        .position(|(_, row)| *row == Ok(diff.cursor.file))
        .unwrap_or(0);
    rows.drain(..crate::tui::paint::window(selected, rows.len(), height));
    rows
}

pub fn draw(buffer: &mut Buffer, area: Rect, diff: &DiffView, findings: &Findings, theme: &Theme) {
    for (area, (depth, row)) in area.rows().zip(rows(diff, area.height.into())) {
        let indent = Span::from(" ".repeat(1 + depth.min(8)));
        match row.map(|index| (index, &diff.files[index])) {
            Err(folder) => put_apart(
                buffer,
                area,
                &Line::from(vec![
                    indent,
                    theme.span(StyleRole::Dim, format!("{folder}/")),
                ]),
                &Line::default(),
            ),
            Ok((index, file)) => {
                if index == diff.cursor.file {
                    buffer.set_style(area, theme[StyleRole::Selection]);
                }
                let name = theme.span(
                    if file.is_viewed {
                        StyleRole::Dim
                    } else {
                        StyleRole::Text
                    },
                    file_name(&file.change.path),
                );
                put_apart(
                    buffer,
                    area,
                    &Line::from(vec![indent, status(file, theme), name]),
                    &findings
                        .open_count(&file.change.path, theme)
                        .unwrap_or_default()
                        .into(),
                );
            }
        }
    }
}
