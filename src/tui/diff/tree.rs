//! The file tree beside the diff. It has no cursor of its own: the diff's current file is the selected one.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::file::DiffFile;
use super::view::DiffView;
use crate::domain::path::{file_name, folder_of};
use crate::tui::findings::FindingsPane;
use crate::tui::paint::{put, put_apart};
use crate::tui::scroll::first_visible;
use crate::tui::theme::{StyleRole, Theme};

/// Deeper folders are not indented further.
const MAX_INDENT: usize = 8;

#[derive(PartialEq)]
enum TreeNode<'a> {
    Folder(&'a str),
    /// An index into the diff's files.
    File(usize),
}

struct TreeRow<'a> {
    depth: usize,
    node: TreeNode<'a>,
}

/// A letter for what happened to a file, or a tick once it is viewed.
pub fn status_mark(file: &DiffFile, theme: &Theme) -> Span<'static> {
    if file.is_viewed {
        theme.span(StyleRole::Good, "✓ ")
    } else if file.is_outside {
        theme.span(StyleRole::Dim, "· ")
    } else if file.change.old.is_none() {
        theme.span(StyleRole::Added, "A ")
    } else if file.change.new.is_none() {
        theme.span(StyleRole::Removed, "D ")
    } else if file.change.renamed_from.is_some() {
        theme.span(StyleRole::Note, "R ")
    } else {
        theme.span(StyleRole::Warning, "M ")
    }
}

/// The rows from the top of the pane on. Only files near the current one are looked at, however many there are.
fn visible_rows(diff: &DiffView, height: usize) -> Vec<TreeRow<'_>> {
    let first_file = diff.cursor.file.saturating_sub(height);
    let end_file = diff.files.len().min(first_file + height * 2 + 1);
    let mut rows = Vec::new();
    let mut previous_folders: Vec<&str> = Vec::new();
    for (index, file) in diff
        .files
        .iter()
        .enumerate()
        .take(end_file)
        .skip(first_file)
    {
        let folder = folder_of(&file.change.path);
        let folders: Vec<&str> = folder.split('/').filter(|name| !name.is_empty()).collect();
        let shared = folders
            .iter()
            .zip(&previous_folders)
            .take_while(|(a, b)| a == b)
            .count();
        for (depth, name) in folders.iter().enumerate().skip(shared) {
            rows.push(TreeRow {
                depth,
                node: TreeNode::Folder(name),
            });
        }
        rows.push(TreeRow {
            depth: folders.len(),
            node: TreeNode::File(index),
        });
        previous_folders = folders;
    }
    let current = TreeNode::File(diff.cursor.file);
    let selected = rows.iter().position(|row| row.node == current).unwrap_or(0);
    rows.split_off(first_visible(selected, rows.len(), height))
}

/// The index of the file that is drawn `row` rows from the top of `area`.
pub fn file_at_row(diff: &DiffView, area: Rect, row: usize) -> Option<usize> {
    match visible_rows(diff, area.height.into()).get(row)?.node {
        TreeNode::File(index) => Some(index),
        TreeNode::Folder(_) => None,
    }
}

pub fn draw(
    buffer: &mut Buffer,
    area: Rect,
    diff: &DiffView,
    findings: &FindingsPane,
    theme: &Theme,
) {
    for (area, row) in area.rows().zip(visible_rows(diff, area.height.into())) {
        let indent = Span::from(" ".repeat(1 + row.depth.min(MAX_INDENT)));
        match row.node {
            TreeNode::Folder(name) => {
                let name = theme.span(StyleRole::Dim, format!("{name}/"));
                put(buffer, area, &Line::from(vec![indent, name]));
            }
            TreeNode::File(index) => {
                if index == diff.cursor.file {
                    buffer.set_style(area, theme[StyleRole::Selection]);
                }
                let file = &diff.files[index];
                let path = &file.change.path;
                let role = if file.is_viewed {
                    StyleRole::Dim
                } else {
                    StyleRole::Text
                };
                let left = vec![
                    indent,
                    status_mark(file, theme),
                    theme.span(role, file_name(path)),
                ];
                put_apart(
                    buffer,
                    area,
                    &left.into(),
                    &findings.open_count_mark(path, theme).into(),
                );
            }
        }
    }
}
