//! The backlog screen: the changes that wait, the most pressing first.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::action::Action;
use super::console::{Console, Ui, moved};
use super::diff::tree::size_spans;
use super::message::{Effect, Outbox};
use super::overlay::{Editor, Picker};
use super::paint::{
    frame, inside, padded, paragraph, placeholder, put, put_all, put_apart, width, window,
};
use super::review::check_mark;
use super::theme::{StyleRole, Theme};
use crate::app::backlog;
use crate::app::backlog::{Backlog, BacklogQuery};
use crate::app::now;
use crate::domain::backlog::{BacklogRow, Mergeable, Need};
use crate::domain::ids::ChangeKey;
use crate::domain::target::Target;
use crate::domain::text::{age, count, one_line};

const FILTERS: [&str; 9] = [
    "",
    "is:moved",
    "is:requested",
    "is:new",
    "-is:draft",
    "is:failing",
    "is:passing",
    "is:conflicts",
    "is:mine",
];

pub struct BacklogScreen {
    choice: BacklogQuery,
    backlog: Backlog,
    query: String,
    /// Positions in the backlog.
    listed: Vec<usize>,
    selected: usize,
    /// Until the maintainer moves, the selection stays on the first row as rows arrive.
    has_moved: bool,
    is_refreshing: bool,
    prefetched: Vec<ChangeKey>,
}

fn reply(outbox: &Outbox, change: impl FnOnce(&mut BacklogScreen, &mut Ui) + Send + 'static) {
    outbox.console(|console| {
        console
            .backlog
            .as_mut()
            .map_or((), |screen| change(screen, &mut console.ui))
    });
}

impl BacklogScreen {
    pub fn new(choice: BacklogQuery, cached: Backlog, ui: &mut Ui) -> Self {
        let mut screen = Self {
            choice,
            backlog: Backlog::default(),
            query: String::new(),
            listed: Vec::new(),
            selected: 0,
            has_moved: false,
            is_refreshing: false,
            prefetched: Vec::new(),
        };
        screen.show(cached);
        screen.refresh(ui);
        screen
    }

    fn show(&mut self, backlog: Backlog) {
        let selected = self
            .current()
            .filter(|_| self.has_moved)
            .map(|row| row.key.clone());
        self.backlog = backlog;
        self.listed = (0..self.backlog.rows.len())
            .filter(|at| self.backlog.rows[*at].matches(&self.query))
            .collect();
        let position = self
            .rows()
            .position(|row| Some(&row.key) == selected.as_ref());
        self.selected = position.unwrap_or(0);
    }

    fn narrow(&mut self, query: &str) {
        self.query = query.trim().into();
        let backlog = self.backlog.clone();
        self.show(backlog);
    }

    fn rows(&self) -> impl Iterator<Item = &BacklogRow> {
        self.listed.iter().map(|at| &self.backlog.rows[*at])
    }

    fn current(&self) -> Option<&BacklogRow> {
        self.rows().nth(self.selected)
    }

    fn refresh(&mut self, ui: &mut Ui) {
        if std::mem::replace(&mut self.is_refreshing, true) {
            return;
        }
        let choice = self.choice.clone();
        ui.app_job(move |app, outbox| {
            let refreshed = backlog::refresh_backlog(
                app,
                &choice,
                Some(&|so_far| reply(outbox, |screen, _| screen.show(so_far))),
            );
            reply(outbox, |screen, ui| {
                screen.is_refreshing = false;
                screen.show(refreshed.unwrap_or_else(|error| Backlog {
                    failure: Some(error),
                    ..screen.backlog.clone()
                }));
                screen.prefetch(screen.selected, ui);
            });
            Ok(())
        });
    }

    /// Takes up decisions made since, from the store alone.
    pub fn reload(&mut self, ui: &mut Ui) {
        let choice = self.choice.clone();
        ui.app_job(move |app, outbox| {
            let cached = backlog::cached_backlog(app, &choice)?;
            reply(outbox, move |screen, _| {
                if !screen.is_refreshing {
                    screen.show(Backlog {
                        failure: screen.backlog.failure.clone(),
                        gaps: screen.backlog.gaps.clone(),
                        ..cached
                    });
                }
            });
            Ok(())
        });
    }

    fn prefetch(&mut self, position: usize, ui: &mut Ui) {
        let wanted = self.rows().nth(position).filter(|row| {
            row.url.is_some()
                && self.backlog.failure.is_none()
                && !self.prefetched.contains(&row.key)
        });
        if let Some((key, target)) = wanted.map(|row| (row.key.clone(), row.target.clone())) {
            self.prefetched.push(key);
            // If it fails, opening the change tries again and says why.
            ui.app_job(move |app, _| backlog::prefetch(app, &target).or(Ok(())));
        }
    }

    /// Selects the next change that still needs a review, once `done` has had its own.
    pub fn select_after(&mut self, done: &ChangeKey, ui: &mut Ui) -> Option<Target> {
        for row in self.backlog.rows.iter_mut().filter(|row| row.key == *done) {
            (row.reviewed, row.review_requested) = (Some(row.head.clone()), false);
        }
        let waiting: Vec<usize> = self
            .rows()
            .enumerate()
            .filter(|(_, row)| row.need() < Need::Draft)
            .map(|(at, _)| at)
            .collect();
        (self.selected, self.has_moved) = (
            *waiting
                .iter()
                .find(|at| **at > self.selected)
                .or(waiting.first())?,
            true,
        );
        self.prefetch(self.selected + 1, ui);
        self.current().map(|row| row.target.clone())
    }

    fn areas(ui: &Ui) -> [Rect; 2] {
        let body = ui.body();
        if body.width >= 160 {
            body.layout(&Layout::horizontal([
                Constraint::Fill(1),
                Constraint::Length(52),
            ]))
        } else {
            body.layout(&Layout::vertical([
                Constraint::Fill(1),
                Constraint::Length(body.height / 3),
            ]))
        }
    }

    fn first_shown(&self, ui: &Ui) -> usize {
        window(
            self.selected,
            self.listed.len(),
            usize::from(inside(Self::areas(ui)[0]).height).saturating_sub(1),
        )
    }

    pub fn draw(&self, buffer: &mut Buffer, ui: &Ui) {
        let (theme, [list, preview]) = (&ui.theme, Self::areas(ui));
        let state = match (self.is_refreshing, self.backlog.read_at) {
            (true, Some(at)) => format!("from {} ago, refreshing… ", age(now() - at)),
            (true, None) => "reading… ".into(),
            _ => format!("{} ", count(self.backlog.rows.len(), "change")),
        };
        put_apart(
            buffer,
            Rect {
                height: 1,
                ..ui.area
            },
            &theme
                .span(StyleRole::Accent, format!(" {}", self.backlog.title))
                .into(),
            &theme.span(StyleRole::Dim, state).into(),
        );
        let position = self
            .current()
            .map(|_| format!("{}/{}  ", self.selected + 1, self.listed.len()))
            .unwrap_or_default();
        let inner = frame(
            buffer,
            list,
            theme,
            ui.overlays.is_empty(),
            "Backlog",
            format!("{position}{}", self.query).trim(),
        );
        let key = |action| ui.keymap.key(action);
        match (self.backlog.staleness(), self.backlog.rows.is_empty()) {
            _ if self.current().is_some() => self.draw_rows(buffer, inner, ui),
            (_, false) => placeholder(
                buffer,
                inner,
                theme,
                StyleRole::Dim,
                &format!(
                    "No change matches the filter. {} changes it.",
                    key(Action::Search)
                ),
            ),
            _ if self.is_refreshing => {
                placeholder(buffer, inner, theme, StyleRole::Dim, "Reading the backlog…")
            }
            (Some(why), _) => placeholder(
                buffer,
                inner,
                theme,
                StyleRole::Error,
                &format!("{why}\n{} tries again.", key(Action::Refresh)),
            ),
            (None, _) => placeholder(
                buffer,
                inner,
                theme,
                StyleRole::Dim,
                "Nothing waits for review. `tribunal main...topic` opens any two commits.",
            ),
        }
        if let Some(warning) = self.warning() {
            put(
                buffer,
                Rect::new(2, list.bottom() - 1, list.width - 4, 1),
                &Line::from(theme.span(StyleRole::Warning, format!(" ! {warning} ")))
                    .style(ratatui::style::Style::reset()),
            );
        }
        let inner = padded(frame(buffer, preview, theme, false, "Preview", ""));
        if let Some(row) = self.current() {
            let facts = format!(
                "{} by {} into {} · {} · checks: {} · merge: {}",
                row.target,
                row.author,
                row.base_name,
                count(row.files, "file"),
                row.checks,
                row.mergeable
            );
            let room = inner.width.into();
            put_all(
                buffer,
                inner,
                &[
                    paragraph(&row.title, theme[StyleRole::Title], room),
                    paragraph(&facts, theme[StyleRole::Dim], room),
                    vec![Line::default()],
                    super::markdown::render(&row.preview, theme, room),
                ]
                .concat(),
            );
        }
        let has_page = self.current().is_some_and(|row| row.url.is_some());
        let offers = [
            (Action::Enter, self.current().is_some()),
            (Action::Search, true),
            (Action::Narrow, true),
            (Action::Browse, has_page),
            (Action::Refresh, !self.is_refreshing),
            (Action::Back, true),
            (Action::Stats, true),
            (Action::Queue, true),
            (Action::Help, true),
        ];
        let label = |action| if action == Action::Back { "quit" } else { "" };
        ui.draw_footer(
            buffer,
            &offers
                .into_iter()
                .filter(|(_, works)| *works)
                .map(|(action, _)| (action, label(action)))
                .collect::<Vec<_>>(),
        );
    }

    /// What the maintainer should know before trusting the list.
    pub fn warning(&self) -> Option<String> {
        let gap = self
            .backlog
            .gaps
            .first()
            .map(|gap| format!("some of it is missing: {gap}"));
        self.backlog
            .staleness()
            .or(gap)
            .filter(|_| !self.backlog.rows.is_empty())
    }

    fn draw_rows(&self, buffer: &mut Buffer, area: Rect, ui: &Ui) {
        let theme = &ui.theme;
        let is_one_repository = !self.backlog.title.contains([',', ':']);
        let name = |row: &BacklogRow| match &row.target {
            Target::Pull { number, .. } if is_one_repository => format!("#{number}"),
            Target::Range { head, .. } => head.clone(),
            target => target.to_string(),
        };
        let shown = || {
            self.rows()
                .enumerate()
                .skip(self.first_shown(ui))
                .take(area.height.into())
        };
        let name_width = shown()
            .map(|(_, row)| width(&name(row)))
            .max()
            .unwrap_or(0)
            .min(usize::from(area.width) / 5) as u16;
        let counts_width = shown().map(|(_, row)| undecided(row, theme).width()).max();
        let widths = [
            Constraint::Length(9),
            Constraint::Length(name_width),
            Constraint::Fill(1),
            Constraint::Length(if area.width >= 96 { 14 } else { 0 }),
            Constraint::Length(4),
            Constraint::Length(if area.width >= 90 { 13 } else { 6 }),
            Constraint::Length(3),
            Constraint::Length(counts_width.unwrap_or(0).max(9) as u16),
        ];
        let columns: [Rect; 8] = padded(area).layout(&Layout::horizontal(widths).spacing(1));
        let put_row = |buffer: &mut Buffer, y, cells: [Line<'_>; 8]| {
            columns.iter().zip(cells).for_each(|(column, cell)| {
                put(
                    buffer,
                    Rect {
                        y,
                        height: 1,
                        ..*column
                    },
                    &cell,
                )
            })
        };
        put_row(
            buffer,
            area.y,
            ["", "", "title", "author", "age", "size", "ok", "undecided"]
                .map(|heading| theme.span(StyleRole::Dim, heading).into()),
        );
        for (y, (at, row)) in (area.y + 1..area.bottom()).zip(shown()) {
            if at == self.selected {
                buffer.set_style(
                    Rect {
                        y,
                        height: 1,
                        ..area
                    },
                    theme[StyleRole::Selection],
                );
                put(
                    buffer,
                    Rect {
                        y,
                        height: 1,
                        ..area
                    },
                    &theme.span(StyleRole::Accent, "▸").into(),
                );
            }
            let need = row.need();
            let [added, removed] = size_spans(row.size, theme);
            let merges = match row.mergeable {
                Mergeable::Clean => Span::default(),
                Mergeable::Conflicts => theme.span(StyleRole::Error, " ≠"),
                Mergeable::Unknown => theme.span(StyleRole::Dim, " ?"),
            };
            put_row(
                buffer,
                y,
                [
                    theme
                        .span(
                            if need <= Need::Requested {
                                StyleRole::Warning
                            } else {
                                StyleRole::Dim
                            },
                            need.to_string(),
                        )
                        .into(),
                    theme.span(StyleRole::Accent, name(row)).into(),
                    theme
                        .span(
                            if need >= Need::Draft {
                                StyleRole::Dim
                            } else {
                                StyleRole::Text
                            },
                            one_line(&row.title),
                        )
                        .into(),
                    theme.span(StyleRole::Dim, &row.author).into(),
                    theme
                        .span(StyleRole::Dim, age(now() - row.created_at))
                        .into(),
                    if columns[5].width > 6 {
                        vec![added, removed].into()
                    } else {
                        theme
                            .span(
                                StyleRole::Dim,
                                format!("±{}", row.size.added + row.size.removed),
                            )
                            .into()
                    },
                    vec![check_mark(row.checks, theme), merges].into(),
                    undecided(row, theme),
                ],
            );
        }
    }
}

fn undecided(row: &BacklogRow, theme: &Theme) -> Line<'static> {
    let Some(open) = row.undecided else {
        return theme.span(StyleRole::Dim, "·").into();
    };
    let counts = [
        (open.errors, 'E', StyleRole::Error),
        (open.warnings, 'W', StyleRole::Warning),
        (open.notes, 'N', StyleRole::Note),
        (open.below_floor, '○', StyleRole::Dim),
    ];
    counts
        .into_iter()
        .filter(|(number, ..)| *number > 0)
        .flat_map(|(number, letter, role)| {
            [" ".into(), theme.span(role, format!("{number}{letter}"))]
        })
        .skip(1)
        .collect()
}

fn narrow(console: &mut Console, query: &str) {
    console
        .backlog
        .iter_mut()
        .for_each(|screen| screen.narrow(query));
}

pub fn act(console: &mut Console, action: Action) {
    let (Some(screen), ui) = (&mut console.backlog, &mut console.ui) else {
        return;
    };
    match action {
        Action::Enter => {
            screen.has_moved = true;
            screen.prefetch(screen.selected + 1, ui);
            screen
                .current()
                .map(|row| row.target.clone())
                .into_iter()
                .for_each(|target| console.open(target, false));
        }
        Action::Search => ui.show(
            Editor::line("Filter the backlog", &screen.query)
                .hinting("words, author:NAME, is:moved, is:failing; a leading - negates")
                .followed_by(narrow),
        ),
        Action::Narrow => {
            let names = FILTERS.map(|filter| {
                if filter.is_empty() {
                    "everything"
                } else {
                    filter
                }
            });
            ui.show(
                Picker::of_words("Show", &names)
                    .then_console(|console, choice| narrow(console, FILTERS[choice.index])),
            );
        }
        Action::Escape => screen.narrow(""),
        Action::Refresh => screen.refresh(ui),
        Action::Browse => screen
            .current()
            .and_then(|row| row.url.clone())
            .into_iter()
            .for_each(|url| ui.effect(Effect::Browse(url))),
        Action::Copy => screen
            .current()
            .map(|row| row.url.clone().unwrap_or_else(|| row.target.to_string()))
            .into_iter()
            .for_each(|name| ui.copy("its name", name)),
        _ => {
            (screen.selected, screen.has_moved) = (
                moved(
                    screen.selected,
                    action,
                    screen.listed.len(),
                    ui.body().height.into(),
                ),
                true,
            )
        }
    }
}

/// A click selects a row, and a second one opens it.
pub fn click(console: &mut Console, y: u16) {
    let Some(screen) = &mut console.backlog else {
        return;
    };
    let list = inside(BacklogScreen::areas(&console.ui)[0]);
    let row = y
        .checked_sub(list.y + 1)
        .filter(|_| y < list.bottom())
        .map(|row| screen.first_shown(&console.ui) + usize::from(row));
    match row.filter(|row| *row < screen.listed.len()) {
        Some(row) if row == screen.selected => act(console, Action::Enter),
        Some(row) => (screen.selected, screen.has_moved) = (row, true),
        None => {}
    }
}
