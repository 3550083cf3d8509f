//! The preview of the backlog's selected change.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::result_text::ResultText;
use crate::app::backlog::RowPreview;
use crate::domain::backlog::{BacklogRow, Mergeable};
use crate::domain::change::Change;
use crate::domain::conversation::CheckState;
use crate::domain::ids::ChangeKey;
use crate::domain::text::count;
use crate::tui::summary::{
    FileSummary, description_lines, file_lines, finding_line, run_lines, shortened,
};
use crate::tui::text::paragraph;
use crate::tui::theme::{StyleRole, Theme};

/// What has been read for the preview. One job runs at a time, so that scrolling starts few.
#[derive(Default)]
pub struct PreviewState {
    /// The change that was last asked for. It is cleared when the store changes.
    pub requested: Option<ChangeKey>,
    pub is_loading: bool,
    pub loaded: Option<RowPreview>,
}

/// Some lines, and how many there would be if there were room for all.
struct PreviewSection {
    lines: Vec<Line<'static>>,
    total: usize,
}

impl From<Vec<Line<'static>>> for PreviewSection {
    fn from(lines: Vec<Line<'static>>) -> Self {
        Self {
            total: lines.len(),
            lines,
        }
    }
}

impl PreviewState {
    pub(super) fn lines(
        &self,
        row: &BacklogRow,
        result: &ResultText,
        theme: &Theme,
        area: Rect,
    ) -> Vec<Line<'static>> {
        let room = usize::from(area.width);
        let is_for_row = |change: &Change| change.key == row.key && change.head == row.head;
        let loaded = self
            .loaded
            .as_ref()
            .filter(|loaded| is_for_row(&loaded.change));
        let mut lines = paragraph(&row.title, theme[StyleRole::Title], room);
        lines.extend(paragraph(&facts(row), theme[StyleRole::Dim], room));
        lines.extend(paragraph(&result.sentence(), theme[result.role], room));
        let description = loaded.map_or(&row.preview, |loaded| &loaded.change.description);
        let mut sections =
            vec![description_lines(description, row.url.is_none(), theme, room).into()];
        let rows = usize::from(area.height).saturating_sub(lines.len());
        if let Some(loaded) = loaded {
            let files = loaded
                .files
                .iter()
                .take(rows)
                .map(|(path, size)| FileSummary {
                    path: path.to_string(),
                    size: Some(*size),
                    note: String::new(),
                });
            sections.extend([
                PreviewSection {
                    lines: loaded
                        .findings
                        .iter()
                        .take(rows)
                        .map(|finding| finding_line(finding, theme))
                        .collect(),
                    total: loaded.finding_count,
                },
                run_lines(&loaded.runs, &loaded.change, theme).into(),
                PreviewSection {
                    lines: file_lines(&files.collect::<Vec<_>>(), theme, room),
                    total: loaded.files.len(),
                },
            ]);
        }
        lines.extend(share_rows(sections, rows, theme));
        lines
    }
}

fn facts(row: &BacklogRow) -> String {
    let mut facts = format!(
        "{} by {} into {} · {}",
        row.target,
        row.author,
        row.base_name,
        count(row.files, "file")
    );
    if row.checks != CheckState::None {
        facts += &format!(" · checks {}", row.checks);
    }
    facts
        + match row.mergeable {
            Mergeable::Clean => " · merges cleanly",
            Mergeable::Conflicts => " · has conflicts",
            Mergeable::Unknown => "",
        }
}

/// Gives each section an equal share of `rows`, and what a short one leaves to the others.
fn share_rows(mut sections: Vec<PreviewSection>, rows: usize, theme: &Theme) -> Vec<Line<'static>> {
    sections.retain(|section| !section.lines.is_empty());
    let has_gaps = rows >= sections.len() * 3;
    let rows = if has_gaps {
        rows - sections.len()
    } else {
        rows
    };
    let used_with = |share: usize| {
        sections
            .iter()
            .map(|section| section.lines.len().min(share))
            .sum::<usize>()
    };
    let share = (1..=rows)
        .take_while(|share| used_with(*share) <= rows)
        .last()
        .unwrap_or(1);
    let mut lines = Vec::new();
    for section in sections {
        if has_gaps {
            lines.push(Line::default());
        }
        lines.extend(shortened(section.lines, section.total, share, theme));
    }
    lines
}
