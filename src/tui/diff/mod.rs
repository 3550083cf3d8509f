//! The diff pane: every file in one scroll.
//!
//! A position is a file and a row within it, so nothing needs to know the length of the whole. Files are read as
//! they come near the screen, and forgotten when they are far from it.

mod draw;
mod file;
mod loading;
mod moving;
mod search;
pub mod tree;
mod words;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::Rect;

use self::file::{CONTEXT, Content, Hook};
pub use self::file::{File, Row};
pub use self::search::Search;
use crate::app::viewing::{CommitRange, ListedFile};
use crate::config::file::ConsoleSettings;
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::conversation::Thread;
use crate::domain::diff::{DiffSize, FileDiff};
use crate::domain::path::RepoPath;

/// How many lines one press of Enter shows at each end of a gap.
const EXPANSION: u32 = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub file: usize,
    pub row: usize,
}

/// Where to go once a file has been read.
#[derive(Clone, Debug)]
enum Destination {
    Anchor(Anchor),
    EndOf(usize),
}

pub struct DiffView {
    pub span: CommitRange,
    /// The part of the change that is shown, if not all of it.
    pub part: Option<String>,
    /// The changed files, and after them the unchanged ones that findings point to.
    pub files: Vec<File>,
    by_path: HashMap<RepoPath, usize>,
    pub cursor: Position,
    top: Position,
    /// The other end of the selected range.
    pub range_from: Option<Position>,
    destination: Option<Destination>,
    pub search: Option<Search>,
    pub is_split: bool,
    pub wraps: bool,
    shift: usize,
    tab_width: usize,
    area: Rect,
    viewed: HashMap<RepoPath, String>,
    pub threads: Vec<Thread>,
    /// The files that have been read and are not yet forgotten.
    loaded: Vec<usize>,
    /// The lines last asked to be coloured, so that they are not asked for again.
    colouring: Vec<(usize, Side, u32)>,
}

impl DiffView {
    pub fn new(span: CommitRange, listed: Vec<ListedFile>, settings: &ConsoleSettings) -> Self {
        let mut view = Self {
            span,
            part: None,
            files: Vec::new(),
            by_path: HashMap::new(),
            cursor: Position::default(),
            top: Position::default(),
            range_from: None,
            destination: None,
            search: None,
            is_split: settings.split,
            wraps: settings.wrap,
            shift: 0,
            tab_width: settings.tab_width.into(),
            area: Rect::default(),
            viewed: HashMap::new(),
            threads: Vec::new(),
            loaded: Vec::new(),
            colouring: Vec::new(),
        };
        view.set_listing(listed);
        view
    }

    /// Replaces the list of files, as when renames have been found. What is known of the rest is kept.
    pub fn set_listing(&mut self, listed: Vec<ListedFile>) {
        let path_at = |at: Position| {
            self.files
                .get(at.file)
                .map(|file| (file.change.path.clone(), at.row))
        };
        let places = [path_at(self.cursor), path_at(self.top)];
        let (outside, known): (Vec<File>, Vec<File>) = std::mem::take(&mut self.files)
            .into_iter()
            .partition(|file| file.is_outside);
        let mut known: HashMap<_, _> = known
            .into_iter()
            .map(|file| (file.change.clone(), file))
            .collect();
        self.files = listed
            .into_iter()
            .map(|listed| {
                known
                    .remove(&listed.file)
                    .unwrap_or_else(|| File::new(listed))
            })
            .chain(outside)
            .collect();
        self.by_path = self
            .files
            .iter()
            .enumerate()
            .map(|(at, file)| (file.change.path.clone(), at))
            .collect();
        self.loaded = (0..self.files.len())
            .filter(|at| self.files[*at].diff().is_some())
            .collect();
        [self.cursor, self.top] = places.map(|place| {
            let Some((path, row)) = place else {
                return Position::default();
            };
            let file = self.by_path.get(&path).copied().or_else(|| {
                self.files
                    .iter()
                    .position(|file| file.change.old_path() == path)
            });
            file.map_or_else(Position::default, |file| Position {
                file,
                row: row.min(self.files[file].rows.len() - 1),
            })
        });
        self.range_from = None;
        self.colouring.clear();
        self.destination = self.destination.take().map(|to| {
            if let Destination::EndOf(_) = to {
                Destination::EndOf(self.files.len().saturating_sub(1))
            } else {
                to
            }
        });
        let (viewed, threads) = (
            std::mem::take(&mut self.viewed),
            std::mem::take(&mut self.threads),
        );
        self.set_viewed(viewed);
        self.set_threads(threads);
    }

    pub fn changed_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().take_while(|file| !file.is_outside)
    }

    /// Unknown until every file has been measured.
    pub fn size(&self) -> Option<DiffSize> {
        self.changed_files().map(|file| file.size).sum()
    }

    pub fn file(&self) -> Option<&File> {
        self.files.get(self.cursor.file)
    }

    pub fn file_at(&self, path: &str) -> Option<&File> {
        self.by_path.get(path).map(|at| &self.files[*at])
    }

    pub fn row(&self) -> Option<Row> {
        self.file()?.rows.get(self.cursor.row).copied()
    }

    /// The index of `path`, which is added as an unchanged file if the change does not have it.
    pub fn include(&mut self, path: &str) -> usize {
        *self.by_path.entry(path.into()).or_insert_with(|| {
            self.files.push(File::outside(path));
            self.files.len() - 1
        })
    }

    /// Changes a file and makes its rows again. Positions in it stay on their lines.
    fn alter(&mut self, index: usize, change: impl FnOnce(&mut File)) {
        let file = &mut self.files[index];
        let positions = [
            Some(&mut self.cursor),
            Some(&mut self.top),
            self.range_from.as_mut(),
        ];
        let positions: Vec<_> = positions
            .into_iter()
            .flatten()
            .filter(|at| at.file == index)
            .map(|at| (file.rows[at.row], at))
            .collect();
        change(file);
        file.rebuild(self.is_split);
        for (was, at) in positions {
            let line = if let Row::Gap(hidden) = was {
                Some((Side::New, hidden.start))
            } else {
                was.place()
            };
            let same = line.map_or_else(
                || file.rows.iter().position(|row| *row == was),
                |(side, number)| file.row_of(side, number),
            );
            at.row = same.unwrap_or(1).min(file.rows.len() - 1);
        }
    }

    pub fn take_diff(
        &mut self,
        change: &crate::domain::diff::FileChange,
        read: Result<Arc<FileDiff>, String>,
    ) {
        let Some(index) = self
            .by_path
            .get(&change.path)
            .copied()
            .filter(|at| self.files[*at].change == *change && self.files[*at].diff().is_none())
        else {
            return;
        };
        let is_entered_from_below =
            self.top.file == index && self.top.row > 0 && self.cursor.file > index;
        self.alter(index, |file| match read {
            Ok(diff) => file.set_diff(diff),
            Err(why) => file.content = Content::Failed(why),
        });
        if is_entered_from_below {
            self.top.row = self.files[index].rows.len() - 1;
        }
        self.loaded.push(index);
        self.arrive();
    }

    pub fn set_viewed(&mut self, viewed: HashMap<RepoPath, String>) {
        for index in viewed
            .iter()
            .filter_map(|(path, version)| {
                self.by_path
                    .get(path)
                    .copied()
                    .filter(|at| self.files[*at].change.version() == *version)
            })
            .collect::<Vec<_>>()
        {
            if !self.files[index].is_viewed {
                self.alter(index, |file| {
                    (file.is_viewed, file.is_folded) = (true, true)
                });
            }
        }
        self.viewed = viewed;
    }

    /// Marks the current file as viewed and goes to the next, or takes the mark off. Returns the new mark.
    pub fn toggle_viewed(&mut self) -> bool {
        let index = self.cursor.file;
        let is_viewed = !self.files[index].is_viewed;
        self.alter(index, |file| {
            (file.is_viewed, file.is_folded) = (is_viewed, is_viewed)
        });
        self.viewed.remove(&self.files[index].change.path);
        if let Some(next) =
            (index..self.files.len()).find(|at| is_viewed && !self.files[*at].is_viewed)
        {
            self.go_to_file(next);
        }
        is_viewed
    }

    /// Threads that only bots have written in are findings, and are not shown twice.
    pub fn set_threads(&mut self, threads: Vec<Thread>) {
        let mut hooks: HashMap<usize, Vec<Hook>> = HashMap::new();
        for (at, thread) in threads
            .iter()
            .enumerate()
            .filter(|(_, thread)| thread.has_people() && self.part.is_none())
        {
            let Some(index) = thread.anchor.path().and_then(|path| self.by_path.get(path)) else {
                continue;
            };
            let line = thread
                .anchor
                .lines()
                .map(|lines| (thread.anchor.side(), lines.end));
            hooks.entry(*index).or_default().push(Hook {
                thread: at as u32,
                comments: if thread.is_resolved {
                    1
                } else {
                    thread.comments.len() as u32
                },
                line,
            });
        }
        for index in 0..self.files.len() {
            let hooks = hooks.remove(&index).unwrap_or_default();
            if hooks != self.files[index].hooks {
                self.alter(index, |file| file.hooks = hooks);
            }
        }
        self.threads = threads;
    }

    pub fn toggle_split(&mut self) {
        self.is_split ^= true;
        self.loaded
            .clone()
            .into_iter()
            .for_each(|index| self.alter(index, |_| {}));
    }

    pub fn toggle_whole_file(&mut self) {
        self.alter(self.cursor.file, |file| {
            (file.is_whole, file.is_folded, file.revealed) = (!file.is_whole, false, Vec::new())
        });
    }

    /// Opens what is under the cursor: a gap or a folded file. On a line, it widens the context.
    pub fn expand(&mut self) {
        let Some(row) = self.row() else { return };
        let is_gap = |row: &&Row| matches!(row, Row::Gap(_));
        let at = self.cursor.row;
        self.alter(self.cursor.file, |file| {
            if matches!(row, Row::Header | Row::Closed) {
                return file.is_folded ^= true;
            }
            let (above, below) = (
                file.rows[..=at].iter().rfind(is_gap),
                file.rows[at..].iter().find(is_gap),
            );
            if let Some(Row::Gap(hidden)) = above {
                file.revealed.push(Lines::new(
                    hidden.end.saturating_sub(EXPANSION - 1).max(hidden.start),
                    hidden.end,
                ));
            }
            if let Some(Row::Gap(hidden)) = below {
                file.revealed
                    .push(Lines::new(hidden.start, hidden.start + EXPANSION - 1));
            }
        });
    }

    /// Shows `anchor`, now or once its file has been read.
    pub fn go_to(&mut self, anchor: &Anchor) {
        let Some(index) = anchor.path().map(|path| self.include(path)) else {
            return;
        };
        if self.cursor.file != index {
            self.go_to_file(index);
        }
        self.alter(index, |file| file.is_folded = false);
        self.destination = Some(Destination::Anchor(anchor.clone()));
        self.arrive();
    }

    fn arrive(&mut self) {
        let index = match &self.destination {
            Some(Destination::EndOf(index)) => Some(*index),
            Some(Destination::Anchor(anchor)) => anchor
                .path()
                .and_then(|path| self.by_path.get(path))
                .copied(),
            None => None,
        };
        let Some(index) = index.filter(|index| {
            self.files
                .get(*index)
                .is_some_and(|file| !file.is_waiting())
        }) else {
            return;
        };
        match self.destination.take() {
            Some(Destination::Anchor(Anchor::Lines(_, side, lines))) => {
                let Some(diff) = self.files[index].diff() else {
                    return;
                };
                let start = if side == Side::New {
                    Some(lines.start)
                } else {
                    diff.new_line_of(lines.start).ok()
                };
                let around = start.map(|start| {
                    Lines::new(start, start.saturating_add(lines.end - lines.start))
                        .widened(CONTEXT)
                });
                self.alter(index, |file| {
                    file.revealed
                        .extend(around.filter(|around| !file.revealed.contains(around)))
                });
                self.centre_on(Position {
                    file: index,
                    row: self.files[index].row_of(side, lines.start).unwrap_or(0),
                });
            }
            Some(Destination::EndOf(_)) => {
                self.cursor = Position {
                    file: index,
                    row: self.files[index].rows.len() - 1,
                }
            }
            _ => self.go_to_file(index),
        }
    }

    /// The rows of the selected range, or the cursor's own. A range never leaves the cursor's file.
    fn selected_rows(&self) -> std::ops::RangeInclusive<usize> {
        let last = self.file().map_or(0, |file| file.rows.len() - 1);
        let other = self.range_from.unwrap_or(self.cursor).clamp(
            Position {
                row: 0,
                ..self.cursor
            },
            Position {
                row: last,
                ..self.cursor
            },
        );
        other.row.min(self.cursor.row)..=other.row.max(self.cursor.row)
    }

    /// What a comment made now is about.
    pub fn selection(&self) -> Anchor {
        let Some(file) = self.file() else {
            return Anchor::Change;
        };
        let rows = &file.rows[self.selected_rows()];
        let lines = [Side::New, Side::Old].into_iter().find_map(|side| {
            let mut numbers = rows.iter().filter_map(|row| row.number(side));
            let first = numbers.next()?;
            Some(Anchor::Lines(
                file.change.path.clone(),
                side,
                Lines::new(first, numbers.next_back().unwrap_or(first)),
            ))
        });
        lines.unwrap_or_else(|| Anchor::File(file.change.path.clone()))
    }

    /// The text of `anchor`'s lines, if its file has been read.
    pub fn text_of(&self, anchor: &Anchor) -> Option<String> {
        let diff = self.file_at(anchor.path()?)?.diff()?;
        Some(
            diff.text(anchor.side())
                .lines(anchor.lines()?)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}
