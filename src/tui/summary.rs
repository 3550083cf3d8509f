//! The lists that sum up a change, in its overview and in the backlog's preview.

use super::markdown;
use std::sync::Arc;

use ratatui::text::Line;

use super::findings::state_mark;
use super::marks::size_spans;
use super::runs::headline;
use super::text::{line_width, shorten_start, width};
use super::theme::{StyleRole, Theme};
use crate::domain::change::Change;
use crate::domain::diff::DiffSize;
use crate::domain::finding::Finding;
use crate::domain::run::Run;
use crate::domain::text::{clip, one_line};

const DESCRIPTION_LIMIT: usize = 4_000;
const TEXT_LIMIT: usize = 300;
/// The cells for a file's added and removed lines.
const SIZE_WIDTH: usize = 13;

pub struct FileSummary {
    pub path: String,
    pub size: Option<DiffSize>,
    pub note: String,
}

pub fn file_lines(files: &[FileSummary], theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let longest = |text_of: fn(&FileSummary) -> &str| {
        files
            .iter()
            .map(|file| width(text_of(file)))
            .max()
            .unwrap_or(0)
    };
    let path_room = room
        .saturating_sub(SIZE_WIDTH + longest(|file| &file.note) + 2)
        .max(room / 2);
    let path_width = longest(|file| &file.path).min(path_room);
    let pad = |line: &mut Line<'static>, to: usize| {
        line.push_span(" ".repeat(to.saturating_sub(line_width(line)).max(1)))
    };
    let line_of = |file: &FileSummary| {
        let mut line = Line::from(shorten_start(&file.path, path_width));
        pad(&mut line, path_width + 2);
        line.extend(
            file.size
                .into_iter()
                .flat_map(|size| size_spans(size, theme)),
        );
        if !file.note.is_empty() {
            pad(&mut line, path_width + 2 + SIZE_WIDTH);
            line.push_span(theme.span(StyleRole::Note, &file.note));
        }
        line
    };
    files.iter().map(line_of).collect()
}

/// A commit message is wrapped by hand, so its lines are joined before they are wrapped again.
pub fn description_lines(
    text: &str,
    is_commit_message: bool,
    theme: &Theme,
    room: usize,
) -> Vec<Line<'static>> {
    let render = if is_commit_message {
        markdown::render_joining_lines
    } else {
        markdown::render
    };
    render(&clip(text, DESCRIPTION_LIMIT), theme, room)
}

pub fn finding_line(finding: &Finding, theme: &Theme) -> Line<'static> {
    Line::from(vec![
        state_mark(finding, theme),
        theme.span(
            StyleRole::Dim,
            format!(" {} {} ", finding.severity, finding.anchor.brief()),
        ),
        one_line(&clip(finding.title(), TEXT_LIMIT)).into(),
    ])
}

pub fn run_lines(runs: &[Arc<Run>], change: &Change, theme: &Theme) -> Vec<Line<'static>> {
    let line_of = |run: &Arc<Run>| {
        let mut line = headline(run, change, theme);
        if run.is_for(change) && !line.to_string().ends_with(&run.summary) {
            line.push_span(theme.span(
                StyleRole::Dim,
                format!("  {}", one_line(&clip(&run.summary, TEXT_LIMIT))),
            ));
        }
        line
    };
    runs.iter().map(line_of).collect()
}

/// Cuts `lines` down to `rows`. The last row then says how many of `total` lines are left out.
pub fn shortened(
    mut lines: Vec<Line<'static>>,
    total: usize,
    rows: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    lines.truncate(rows);
    if total > lines.len() && lines.len() > 1 {
        lines.pop();
        lines.push(theme.line(StyleRole::Dim, format!("⋯ {} more", total - lines.len())));
    }
    lines
}
