//! Reading and colouring what is on screen and just past it, and forgetting what is far away.

use std::collections::HashMap;
use std::sync::Arc;

use super::file::Content;
use super::{DiffView, Position};
use crate::app::viewing::CommitRange;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::diff::{DiffSize, FileChange};
use crate::domain::path::RepoPath;
use crate::tui::console::Ui;
use crate::tui::highlight::{Coloured, Wanted};
use crate::tui::message::{AFTER_FIRST_COLOURS, Effect, Outbox};

const SCREENS_AHEAD: usize = 3;
const FILES_AROUND: usize = 3;
const FILES_KEPT: usize = 40;

/// Applies `change` to the diff, unless it has gone on to another part of the change.
pub(super) fn reply(
    outbox: &Outbox,
    span: &CommitRange,
    change: impl FnOnce(&mut DiffView) + Send + 'static,
) {
    let span = span.clone();
    outbox.review(move |review, _| {
        if review.diff.span == span {
            change(&mut review.diff);
        }
    });
}

impl DiffView {
    /// Asks for what the screen needs. `also` are places that are shown outside the scroll.
    pub fn request(&mut self, also: &[Anchor], ui: &mut Ui) {
        let rows = usize::from(self.area.height);
        let mut wanted: Vec<usize> = self
            .onwards(self.top)
            .take(rows * SCREENS_AHEAD)
            .map(|at| at.file)
            .collect();
        wanted.dedup();
        // A file that is not read yet counts as two rows, so a few are enough to start with.
        let unread = wanted
            .iter()
            .enumerate()
            .filter(|(_, index)| self.files[**index].is_waiting());
        wanted.truncate(
            unread
                .map(|(at, _)| at + 1)
                .nth(FILES_AROUND * 2)
                .unwrap_or(wanted.len()),
        );
        let (first, last, count) = (
            self.top.file,
            wanted.last().copied().unwrap_or(0),
            self.files.len(),
        );
        let current = (count > 0).then_some(self.cursor.file);
        let pinned: Vec<usize> = also
            .iter()
            .filter_map(Anchor::path)
            .map(|path| self.include(path))
            .chain(current)
            .collect();
        let around = (last..last + FILES_AROUND)
            .chain(first.saturating_sub(FILES_AROUND)..first)
            .chain(count.saturating_sub(FILES_AROUND)..count);
        let ahead: Vec<usize> = around
            .filter(|index| *index < count && !self.files[*index].is_folded)
            .collect();
        wanted.retain(|index| !self.files[*index].is_folded);
        wanted.extend(pinned);
        for files in [&ahead, &wanted] {
            self.read(files, ui);
        }
        while self.loaded.len() > FILES_KEPT {
            let is_held = |index: usize| {
                wanted.contains(&index)
                    || ahead.contains(&index)
                    || self.range_from.is_some_and(|from| from.file == index)
            };
            let Some(at) = self.loaded.iter().position(|index| !is_held(*index)) else {
                break;
            };
            let index = self.loaded.remove(at);
            self.alter(index, |file| {
                (file.content, file.colours) = (Content::Unread, [].into())
            });
        }
        self.colour(also, ui);
    }

    fn read(&mut self, indices: &[usize], ui: &mut Ui) {
        let mut files: Vec<(FileChange, bool)> = Vec::new();
        for index in indices {
            let file = &mut self.files[*index];
            if matches!(file.content, Content::Unread) {
                file.content = Content::Requested;
                files.push((file.change.clone(), file.is_outside));
            }
        }
        if files.is_empty() {
            return;
        }
        let span = self.span.clone();
        ui.effect(Effect::Read(Box::new(move |reader, outbox| {
            for (change, is_outside) in files {
                let read = if is_outside {
                    reader.unchanged(&span, &change.path)
                } else {
                    reader.diff(&change)
                };
                reply(outbox, &span, move |diff| {
                    diff.take_diff(
                        &change,
                        read.map(Arc::new).map_err(|error| error.to_string()),
                    )
                });
            }
            Ok(())
        })));
    }

    fn colour(&mut self, also: &[Anchor], ui: &mut Ui) {
        let rows = usize::from(self.area.height);
        let lines_at = |at: Position| {
            let row = self.files[at.file].rows[at.row];
            // An unchanged line has the colours of its new side.
            let sides = [Side::New, Side::Old]
                .into_iter()
                .filter(move |side| *side == Side::New || row.edit().is_some());
            sides.filter_map(move |side| Some((at.file, side, row.number(side)?)))
        };
        let elsewhere = also.iter().filter_map(|anchor| {
            Some((
                *self.by_path.get(anchor.path()?)?,
                anchor.side(),
                anchor.lines()?,
            ))
        });
        let elsewhere = elsewhere.flat_map(|(file, side, lines)| {
            (lines.start.saturating_sub(1).max(1)..lines.start + 6)
                .map(move |line| (file, side, line))
        });
        let is_plain = |(file, side, line): &(usize, Side, u32)| {
            let file = &self.files[*file];
            file.diff()
                .is_some_and(|diff| *line <= diff.text(*side).len())
                && !file.colours.contains_key(&(*side, *line))
        };
        let mut on_screen: Vec<_> = self
            .onwards(self.top)
            .take(rows)
            .flat_map(lines_at)
            .chain(elsewhere)
            .filter(is_plain)
            .collect();
        let mut next: Vec<_> = self
            .onwards(self.top)
            .skip(rows)
            .take(rows)
            .flat_map(lines_at)
            .filter(is_plain)
            .collect();
        if on_screen
            .iter()
            .chain(&next)
            .all(|line| self.colouring.binary_search(line).is_ok())
        {
            return;
        }
        let mut wanted = Vec::new();
        for (lines, is_visible) in [(&mut on_screen, true), (&mut next, false)] {
            lines.sort_unstable();
            lines.dedup();
            wanted.extend(
                lines
                    .chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))
                    .filter_map(|lines| {
                        let file = &self.files[lines[0].0];
                        Some(Wanted {
                            path: file.change.path.to_string(),
                            text: file.diff()?.text(lines[0].1).clone(),
                            lines: lines.iter().map(|line| line.2).collect(),
                            is_visible,
                        })
                    }),
            );
        }
        self.colouring = [on_screen, next].concat();
        self.colouring.sort_unstable();
        ui.effect(Effect::Colour(wanted));
    }

    pub fn take_colours(&mut self, coloured: &[Coloured]) {
        for index in &self.loaded {
            let file = &mut self.files[*index];
            let Some(diff) = file.diff().cloned() else {
                continue;
            };
            for side in [Side::Old, Side::New] {
                let lines = coloured
                    .iter()
                    .filter(|coloured| Arc::ptr_eq(&coloured.text, diff.text(side)))
                    .flat_map(|coloured| &coloured.lines);
                file.colours
                    .extend(lines.map(|(line, roles)| ((side, *line), roles.clone())));
            }
        }
    }

    /// Behind the first frame: finds renames, then measures every file.
    pub fn survey(&self, ui: &mut Ui) {
        let span = self.span.clone();
        ui.effect(Effect::Survey(Box::new(move |reader, outbox| {
            std::thread::sleep(AFTER_FIRST_COLOURS);
            let listed = reader.list(&span, true)?.files;
            if listed
                .iter()
                .any(|listed| listed.file.renamed_from.is_some())
            {
                reply(outbox, &span, |diff| diff.set_listing(listed));
            }
            let sizes: HashMap<RepoPath, DiffSize> = reader.sizes(&span)?.into_iter().collect();
            reply(outbox, &span, move |diff| {
                for file in diff.files.iter_mut().filter(|file| file.size.is_none()) {
                    file.size = Some(sizes.get(&file.change.path).copied().unwrap_or_default());
                }
            });
            Ok(())
        })));
    }
}
