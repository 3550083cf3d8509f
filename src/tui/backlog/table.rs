//! Drawing the backlog's table of changes.

use crate::domain::text::count;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::result_text::ResultText;
use super::screen::BacklogScreen;
use crate::app::now;
use crate::domain::backlog::{BacklogRow, Mergeable, Need};
use crate::domain::target::Target;
use crate::domain::text::{age, one_line};
use crate::tui::marks::{check_mark, selection_mark, size_spans};
use crate::tui::paint::{padded, put, row_at};
use crate::tui::text::width;
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::Window;

const COLUMNS: usize = 9;
const HEADINGS: [&str; COLUMNS] = [
    "state",
    "",
    "title",
    "author",
    "age",
    "size",
    "checks",
    "runs",
    "undecided",
];
const SHORT_SIZE_WIDTH: u16 = 6;
/// A narrower table shows one number for the size, and only a mark for the result of the runs.
const WIDTH_FOR_DETAIL: u16 = 100;
const WIDTH_FOR_AUTHOR: u16 = 114;

pub fn draw(buffer: &mut Buffer, area: Rect, screen: &BacklogScreen, window: &Window) {
    let theme = &window.theme;
    let first = screen.first_shown(window);
    let rows: Vec<&BacklogRow> = screen.rows().skip(first).take(area.height.into()).collect();
    let columns = column_areas(area, &rows, screen, theme);
    let has_detail = area.width >= WIDTH_FOR_DETAIL;

    put_cells(
        buffer,
        &columns,
        area.y,
        HEADINGS.map(|heading| theme.line(StyleRole::Dim, heading)),
    );
    for (y, (index, row)) in (area.y + 1..area.bottom()).zip((first..).zip(rows)) {
        if index == screen.selected {
            buffer.set_style(row_at(area, y), theme[StyleRole::Selection]);
            put(buffer, row_at(area, y), &selection_mark(true, theme).into());
        }
        put_cells(buffer, &columns, y, cells(row, screen, has_detail, theme));
    }
}

fn column_areas(
    area: Rect,
    rows: &[&BacklogRow],
    screen: &BacklogScreen,
    theme: &Theme,
) -> [Rect; COLUMNS] {
    let is_one_repository = screen.backlog.is_one_repository;
    let mut need_width = "state".len();
    let mut name_width = 0;
    let has_detail = area.width >= WIDTH_FOR_DETAIL;
    let mut checks_width = "checks".len();
    let mut result_width = "runs".len();
    let mut undecided_width = "undecided".len();
    for row in rows {
        need_width = need_width.max(row.need().to_string().len());
        name_width = name_width.max(width(&short_name(row, is_one_repository)));
        checks_width = checks_width.max(checks_cell(row, theme).width());
        result_width = result_width.max(width(&ResultText::of(row, screen).label(has_detail)));
        undecided_width = undecided_width.max(undecided_counts(row, theme).width());
    }
    let name_width = name_width.min(usize::from(area.width) / 5);
    let author_width = if area.width >= WIDTH_FOR_AUTHOR {
        14
    } else {
        0
    };
    let size_width = if has_detail { 13 } else { SHORT_SIZE_WIDTH };
    let widths = [
        Constraint::Length(need_width as u16),
        Constraint::Length(name_width as u16),
        Constraint::Fill(1),
        Constraint::Length(author_width),
        Constraint::Length(4),
        Constraint::Length(size_width),
        Constraint::Length(checks_width as u16),
        Constraint::Length(result_width as u16),
        Constraint::Length(undecided_width as u16),
    ];
    padded(area).layout(&Layout::horizontal(widths).spacing(1))
}

fn put_cells(buffer: &mut Buffer, columns: &[Rect; COLUMNS], y: u16, cells: [Line<'_>; COLUMNS]) {
    for (column, cell) in columns.iter().zip(cells) {
        put(buffer, row_at(*column, y), &cell);
    }
}

fn short_name(row: &BacklogRow, is_one_repository: bool) -> String {
    match &row.target {
        Target::Pull { number, .. } if is_one_repository => format!("#{number}"),
        Target::Range { head, .. } => head.clone(),
        target => target.to_string(),
    }
}

fn cells(
    row: &BacklogRow,
    screen: &BacklogScreen,
    has_detail: bool,
    theme: &Theme,
) -> [Line<'static>; COLUMNS] {
    let is_one_repository = screen.backlog.is_one_repository;
    let result = ResultText::of(row, screen);
    let need = row.need();
    let need_role = if need <= Need::Requested {
        StyleRole::Warning
    } else {
        StyleRole::Dim
    };
    let title_role = if need >= Need::Draft {
        StyleRole::Dim
    } else {
        StyleRole::Text
    };
    let size = if has_detail {
        Line::from(size_spans(row.size, theme).to_vec())
    } else {
        theme.line(
            StyleRole::Dim,
            format!("±{}", row.size.added + row.size.removed),
        )
    };
    [
        theme.line(need_role, need.to_string()),
        theme.line(StyleRole::Accent, short_name(row, is_one_repository)),
        theme.line(title_role, one_line(&row.title)),
        theme.line(StyleRole::Dim, &row.author),
        theme.line(StyleRole::Dim, age(now() - row.created_at)),
        size,
        checks_cell(row, theme),
        theme.line(result.role, result.label(has_detail)),
        undecided_counts(row, theme),
    ]
}

fn checks_cell(row: &BacklogRow, theme: &Theme) -> Line<'static> {
    let mut line = Line::from(check_mark(row.checks, theme));
    if row.mergeable == Mergeable::Conflicts {
        line.push_span(theme.span(StyleRole::Error, " conflict"));
    }
    line
}

/// The gravest kind of undecided finding in words, and then how many others there are.
fn undecided_counts(row: &BacklogRow, theme: &Theme) -> Line<'static> {
    let Some(undecided) = row.undecided else {
        return theme.line(StyleRole::Dim, "not opened");
    };
    let kinds = [
        (
            undecided.errors,
            count(undecided.errors, "error"),
            StyleRole::Error,
        ),
        (
            undecided.warnings,
            count(undecided.warnings, "warning"),
            StyleRole::Warning,
        ),
        (
            undecided.notes,
            count(undecided.notes, "note"),
            StyleRole::Note,
        ),
        (
            undecided.below_floor,
            format!("{} below floor", undecided.below_floor),
            StyleRole::Dim,
        ),
    ];
    let total: usize = kinds.iter().map(|(number, ..)| number).sum();
    let Some((number, words, role)) = kinds.into_iter().find(|(number, ..)| *number > 0) else {
        return theme.line(StyleRole::Dim, "none");
    };
    let mut line = theme.line(role, words);
    if total > number {
        line.push_span(theme.span(StyleRole::Dim, format!(" +{}", total - number)));
    }
    line
}
